"""The folder that `oarlock exec` puts on the import path, so that `import onnxruntime` finds Oarlock."""

from __future__ import annotations
