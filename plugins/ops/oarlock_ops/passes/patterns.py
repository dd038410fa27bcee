"""What several passes look for."""

from __future__ import annotations

from oarlock import FLOATS, Call, Rewriter, Value, is_static, likely
from oarlock_ops.kernels.activations import sigmoid
from oarlock_ops.kernels.elementwise import Elementwise, divide, exp, multiply
from oarlock_ops.kernels.functions import erf, tanh
from oarlock_ops.kernels.fused import Step

_MAX_STEPS = 16
# What they give hardly depends on their operand's last bit. That is not so of `floor` or a comparison.
_SMOOTH = erf, exp, sigmoid, tanh


def number_in(value: Value) -> float | None:
    return float(value.constant.item()) if value.constant is not None and value.size == 1 else None


def same_shape(a: Value, b: Value) -> bool:
    pairs = list(zip(a.shape, b.shape, strict=True))
    # A size that is always 1 is there to broadcast. Comparing it would have an input of size 1 lowered all over again.
    if any(is_static(m) and m == 1 and not is_static(n) for m, n in pairs):
        return False
    return all(likely(m == n) for m, n in pairs)


def scaling(call: Call) -> tuple[Value, float] | None:
    """Return the tensor and the factor, if a call multiplies or divides floats by one number."""
    if call.spec in (multiply, divide) and call.dtype in FLOATS:
        for x, other in [call.operands, call.operands[::-1]][: 1 + (call.spec is multiply)]:
            if number := number_in(other):
                return x, number if call.spec is multiply else 1 / number
    return None


def spelled_out(graph: Rewriter, x: Value) -> tuple[list[Call], tuple[Step, ...]] | None:
    """Return the calls that are all of a tensor's readers and make one function of it, as exporters write GELU."""
    calls, steps, positions = list[Call](), list[Step](), {x: 0}

    def fits(call: Call) -> bool:
        known = all(y in positions or number_in(y) is not None for y in call.operands)
        plain = isinstance(call.spec, Elementwise) and all(y.dtype == x.dtype for y in (*call.operands, *call.outputs))
        return call not in calls and plain and known and is_static(tuple(call.args.values()))

    while len(calls) < _MAX_STEPS and (
        call := next(filter(fits, (c for y in positions for c in graph.readers(y))), None)
    ):
        reader = graph.only_reader(call.outputs[0])
        if reader and reader.spec in _SMOOTH and (scaled := scaling(call)) and 1e-4 < abs(scaled[1]) < 1e4:
            steps.append(Step(multiply, (positions[scaled[0]], scaled[1])))  # a division is slow
        else:
            operands = tuple(positions[y] if y in positions else float(y.constant.item()) for y in call.operands)  # type: ignore[union-attr]
            steps.append(Step(call.spec, operands, tuple(call.args.items())))
        calls.append(call)
        if all(graph.is_read_only_by(y, calls) for y in positions):
            return calls, tuple(steps)
        positions[call.outputs[0]] = len(positions)
    return None
