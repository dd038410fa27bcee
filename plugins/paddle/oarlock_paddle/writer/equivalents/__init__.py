"""What Paddle must be told in other words.

Each function takes an op with all its attributes as Python values, changes it, and may add ops around it. An op that
Paddle 2.6.2 computes alike keeps its `op_version`, so that it means exactly the same when it is loaded again.
"""

from collections.abc import Callable

from oarlock import Op
from oarlock_paddle.conventions import INTERPOLATIONS
from oarlock_paddle.writer.draft import Draft
from oarlock_paddle.writer.equivalents import indexing, layers, maths, matrices, numbers, slicing

#: Restate for Paddle 2.6.2 what Paddle 3 defines otherwise, or raise `NeedsPaddle3`.
EQUIVALENTS: dict[str, Callable[[Draft, Op], None]] = {
    "ceil": numbers.floor_or_ceil,
    "floor": numbers.floor_or_ceil,
    "cumprod": numbers.cumprod,
    "digamma": maths.digamma,
    "equal_all": maths.equal_all,
    "trace": maths.trace,
    "elementwise_heaviside": maths.heaviside,
    "equal": numbers.equality,
    "not_equal": numbers.equality,
    "range": numbers.range_,
    "round": numbers.round_,
    "frobenius_norm": numbers.refuse_empty,
    **{
        f"reduce_{name}": numbers.refuse_empty
        for name in ("sum", "mean", "prod", "max", "min", "amax", "amin", "all", "any")
    },
    **{
        f"elementwise_{name}": numbers.refuse_empty
        for name in ("sub", "mul", "div", "max", "min", "pow", "mod", "floordiv")
    },
    "elementwise_add": numbers.add,
    "expand_as_v2": indexing.expand_as,
    "expand_v2": indexing.expand,
    "reshape": indexing.reshape,
    "reshape2": indexing.reshape,
    "gather": indexing.along_an_axis,
    "index_add": indexing.along_an_axis,
    "index_select": indexing.along_an_axis,
    "scatter": indexing.along_an_axis,
    "gather_nd": indexing.by_coordinates,
    "scatter_nd_add": indexing.by_coordinates,
    "put_along_axis": indexing.line_by_line,
    "take_along_axis": indexing.line_by_line,
    "set_value": slicing.set_value,
    "slice": slicing.slice_,
    "strided_slice": slicing.strided_slice,
    "batch_norm": layers.limit_epsilon,
    "hard_shrink": layers.hard_shrink,
    "thresholded_relu": layers.thresholded_relu,
    "grid_sampler": layers.grid_sampler,
    "kldiv_loss": layers.divergence,
    "matmul": layers.matmul,
    "swiglu": layers.swiglu,
    "angle": matrices.angle,
    "lstsq": matrices.lstsq,
    "lu": matrices.lu,
    "matrix_rank": matrices.matrix_rank,
    "matrix_rank_atol_rtol": matrices.matrix_rank_atol_rtol,
    "sigmoid_cross_entropy_with_logits": layers.logistic_loss,
    "quantize_linear": layers.grid_in_bits,
    "dequantize_linear": layers.grid_in_bits,
    **{f"{method}_interp{suffix}": layers.interpolation for method in INTERPOLATIONS for suffix in ("", "_v2")},
}

#: Give an op the form that every release's protobuf files need.
SPELLINGS: dict[str, Callable[[Draft, Op], None]] = {
    "assign_value": numbers.assign_value,
    "fill_any_like": numbers.fill_any_like,
    "fill_constant": numbers.fill_constant,
    "scale": numbers.scale,
    "reduce_amax": numbers.amax_or_amin,
    "reduce_amin": numbers.amax_or_amin,
    "split": indexing.split,
    "unstack": indexing.unstack,
    "set_value": slicing.state_values,
    "slice": slicing.state_flags,
    "strided_slice": slicing.state_flags,
    "batch_norm": layers.batch_norm,
    "fake_channel_wise_quantize_abs_max": layers.stored_scales,
    "quantize_linear": layers.state_grid,
    "dequantize_linear": layers.state_grid,
}
