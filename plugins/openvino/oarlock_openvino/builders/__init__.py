"""One small builder for each kernel that OpenVINO takes. None of them imports it."""

from oarlock_openvino.builders import elementwise, images, movement, recurrent, reductions
from oarlock_openvino.builders.table import BUILDERS

__all__ = ["BUILDERS", "elementwise", "images", "movement", "recurrent", "reductions"]
