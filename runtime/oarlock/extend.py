"""What tools and transformations are built from. The training and tools plugins use nothing more private."""

from oarlock._cache import IMPORTED_AT
from oarlock._compiler.checking import CheckedOp, CheckedProgram
from oarlock._loading import OtherFormat, read_program
from oarlock._names import on_first_use
from oarlock._queries.installed import find_devices, find_op_info, format_ops, plugin_commands
from oarlock._queries.plugins import plugin_reports
from oarlock._queries.support import op_support
from oarlock._tracing.limits import check_shape, typical_shape
from oarlock._tracing.lowering import literal_dtype, lower_op
from oarlock_core.dtypes import ITEM_SIZE, to_array
from oarlock_core.errors import explain, listing, located
from oarlock_core.names import entry_points
from oarlock_core.operator import GradRule
from oarlock_core.registry import registered
from oarlock_core.sizes import estimate
from oarlock_core.spec import ResultError
from oarlock_core.values import Tracer, as_values, current_tracer, tracing

__all__ = [
    "IMPORTED_AT",
    "ITEM_SIZE",
    "CheckedOp",
    "CheckedProgram",
    "GradRule",
    "OtherFormat",
    "ResultError",
    "Tracer",
    "as_values",
    "check_shape",
    "current_tracer",
    "entry_points",
    "estimate",
    "explain",
    "find_devices",
    "find_op_info",
    "format_ops",
    "listing",
    "literal_dtype",
    "located",
    "lower_op",
    "on_first_use",
    "op_support",
    "plugin_commands",
    "plugin_reports",
    "read_program",
    "registered",
    "to_array",
    "tracing",
    "typical_shape",
]
