"""What Paddle 2.6.2 must be told in other words.

Each function takes an op with all its attributes as Python values, changes it, and may add ops around it. It resets a
`paddle3_` attribute that it has dealt with. Any that it leaves is then refused by name.
"""

from collections.abc import Callable

from oarlock import Op
from oarlock_paddle.conventions import INTERPOLATIONS
from oarlock_paddle.writer.draft import Draft
from oarlock_paddle.writer.equivalents import indexing, layers, numbers, slicing

EQUIVALENTS: dict[str, Callable[[Draft, Op], None]] = {
    "assign_value": numbers.assign_value,
    "ceil": numbers.floor_or_ceil,
    "cumprod": numbers.cumprod,
    "equal": numbers.equality,
    "not_equal": numbers.equality,
    "fill_any_like": numbers.fill_any_like,
    "fill_constant": numbers.fill_constant,
    "floor": numbers.floor_or_ceil,
    "range": numbers.range_,
    "reduce_amax": numbers.amax_or_amin,
    "reduce_amin": numbers.amax_or_amin,
    "frobenius_norm": numbers.refuse_empty,
    "round": numbers.round_,
    "scale": numbers.scale,
    **{f"reduce_{name}": numbers.refuse_empty for name in ("sum", "mean", "prod", "max", "min", "all", "any")},
    **{
        f"elementwise_{name}": numbers.refuse_empty
        for name in ("sub", "mul", "div", "max", "min", "pow", "mod", "floordiv")
    },
    "elementwise_add": numbers.add,
    "split": indexing.split,
    "expand_as_v2": indexing.expand_as,
    "expand_v2": indexing.expand,
    "gather": indexing.along_an_axis,
    "index_select": indexing.along_an_axis,
    "scatter": indexing.along_an_axis,
    "gather_nd": indexing.by_coordinates,
    "scatter_nd_add": indexing.by_coordinates,
    "put_along_axis": indexing.line_by_line,
    "take_along_axis": indexing.line_by_line,
    "unstack": indexing.unstack,
    "set_value": slicing.set_value,
    "slice": slicing.slice_,
    "strided_slice": slicing.strided_slice,
    "batch_norm": layers.batch_norm,
    "hard_shrink": layers.hard_shrink,
    "thresholded_relu": layers.thresholded_relu,
    "grid_sampler": layers.grid_sampler,
    **{f"{method}_interp_v2": layers.interpolation for method in INTERPOLATIONS},
}
