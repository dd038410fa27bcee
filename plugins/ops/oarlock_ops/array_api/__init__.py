"""The array API standard's namespace for `Value`s: what `x.__array_namespace__()` returns. See docs/arrays.md.

Each function lowers to kernel specs. Where the standard leaves a choice, it does what NumPy does.
"""

from __future__ import annotations

import math

from oarlock_ops.array_api.creation import *  # noqa: F403
from oarlock_ops.array_api.dtypes import *  # noqa: F403
from oarlock_ops.array_api.elementwise import *  # noqa: F403
from oarlock_ops.array_api.indexing import *  # noqa: F403
from oarlock_ops.array_api.manipulation import *  # noqa: F403
from oarlock_ops.array_api.products import *  # noqa: F403
from oarlock_ops.array_api.searching import *  # noqa: F403
from oarlock_ops.array_api.statistics import *  # noqa: F403

__array_api_version__ = "2024.12"
e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None
