"""`RNN`, `GRU` and `LSTM`. The usual forms are one kernel a direction, and the others are unrolled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from oarlock import Value, require
from oarlock_onnx.schemas import defines
from oarlock_ops import array_api as xp
from oarlock_ops.kernels import activations, movement
from oarlock_ops.kernels.recurrent import recurrence
from oarlock_ops.shapes import require_shape

_MAX_UNROLLED_STEPS = 2**12
#: Each activation, and the defaults of the alpha and beta that it takes. None stands for one that must be given.
_ACTIVATIONS: dict[str, tuple[Any, ...]] = {
    "sigmoid": (activations.sigmoid,),
    "tanh": (xp.tanh,),
    "relu": (activations.relu,),
    "softsign": (lambda x: x / (abs(x) + 1),),
    "softplus": (lambda x: xp.logaddexp(x, 0),),
    "leakyrelu": (lambda x, alpha: activations.leaky_relu(x, alpha=alpha), 0.01),
    "thresholdedrelu": (lambda x, alpha: xp.where(x > alpha, x, 0), 1.0),
    "elu": (lambda x, alpha: activations.elu(x, alpha=alpha), 1.0),
    "hardsigmoid": (lambda x, alpha, beta: activations.hard_sigmoid(x, slope=alpha, offset=beta), 0.2, 0.5),
    "affine": (lambda x, alpha, beta: x * alpha + beta, None, None),
    "scaledtanh": (lambda x, alpha, beta: xp.tanh(x * beta) * alpha, None, None),
}
#: By op: where each of the kernel's gates is among ONNX's, and the default activations.
_CELLS = {
    "RNN": ((0,), ("tanh",)),
    "GRU": ((1, 0, 2), ("sigmoid", "tanh")),
    "LSTM": ((0, 2, 3, 1), ("sigmoid", "tanh", "tanh")),
}


def _step(
    op: str, x: list[Value], weights: list[Value], biases: list[Value], state: list[Value], form: Any
) -> list[Value]:
    """The gates come in the kernel's order."""
    f, g, last = (form["functions"] * 3)[:3]
    h = state[0]
    sums = [part + h @ weight + bias for part, weight, bias in zip(x, weights, biases, strict=True)]
    if op == "RNN":
        return [f(sums[0])]
    if op == "GRU":
        reset, update = f(sums[0]), f(sums[1])
        met = (
            reset * (h @ weights[2] + biases[2])
            if form["linear_before_reset"]
            else (reset * h) @ weights[2] + biases[2]
        )
        return [(1 - update) * g(x[2] + met) + update * h]
    peep_in, peep_out, peep_forget = form["peepholes"]
    let_in = f(sums[0] + peep_in * state[1])
    c = (1 - let_in if form["input_forget"] else f(sums[1] + peep_forget * state[1])) * state[1] + let_in * g(sums[2])
    return [f(sums[3] + peep_out * c) * last(c), c]


def _unrolled(
    op: str, x: Value, weight: Value, bias: Value, first: Value, lengths: Any, reverse: bool, form: Any
) -> Any:
    require(0 < x.shape[0] <= _MAX_UNROLLED_STEPS, f"this form is unrolled, for 1 to {_MAX_UNROLLED_STEPS} steps")
    sizes, state, found = [weight.shape[0]] * len(_CELLS[op][0]), list(xp.unstack(first)), {}
    weights, biases = movement.pieces(weight, 1, sizes), movement.pieces(bias, 0, sizes)
    for step in range(x.shape[0])[:: -1 if reverse else 1]:
        new = _step(op, movement.pieces(x[step], 1, sizes), weights, biases, state, form)
        live = True if lengths is None else (lengths > step)[:, None]
        state, found[step] = [xp.where(live, *pair) for pair in zip(new, state, strict=True)], xp.where(live, new[0], 0)
    return xp.stack([found[step] for step in sorted(found)]), xp.stack(state)


def _activation(name: str, clip: float | None, unused: list[Iterator[float]]) -> Callable[[Value], Value]:
    """One that has an alpha, or a beta, takes the next that is `unused`."""
    require(name in _ACTIVATIONS, f"the activation {name!r} is not known")
    function, *defaults = _ACTIVATIONS[name]
    numbers = [next(given, default) for given, default in zip(unused, defaults, strict=False)]
    require(None not in numbers, f"the activation {name!r} needs an alpha and a beta")
    return lambda x: function(x if clip is None else xp.clip(x, -clip, clip), *numbers)


def _layer(
    op: str,
    x: Value,
    w: Value,
    r: Value,
    b: Any,
    lengths: Any,
    h: Any,
    c: Any = None,
    p: Any = None,
    *,
    direction: str,
    layout: int = 0,
    **attrs: Any,
) -> tuple[Value, ...]:
    (order, usual), both = _CELLS[op], direction == "bidirectional"
    require(both or direction in ("forward", "reverse"), f"the direction {direction!r} is not known")
    require(x.ndim == w.ndim == r.ndim == 3, f"X, W and R must have rank 3, found {x}, {w} and {r}")
    require(attrs["hidden_size"] is None or attrs["hidden_size"] == r.shape[2], f"hidden_size does not fit R, {r}")
    require_shape(r, "R", (1 + both, len(order) * r.shape[2], r.shape[2]))
    x, h, c = (xp.swapaxes(each, 0, 1) if layout and each is not None else each for each in (x, h, c))
    zeros, names = xp.zeros((1 + both, x.shape[1], r.shape[2]), dtype=x.dtype), attrs["activations"] or usual * 2
    states = xp.stack([zeros if each is None else each for each in [h, c][: 1 + (op == "LSTM")]], axis=1)
    b = xp.zeros((1 + both, 2 * r.shape[1]), dtype=x.dtype) if b is None else b

    def gates(stored: Value) -> Value:
        parts = movement.pieces(stored, 0, [r.shape[2]] * len(order))
        return xp.concat([parts[gate] for gate in order])

    found, unused = [], [iter(attrs[name] or ()) for name in ("activation_alpha", "activation_beta")]
    for side in range(1 + both):
        chosen = tuple(name.lower() for name in names[side * len(usual) :][: len(usual)])
        require(len(chosen) == len(usual), f"expected {len(usual)} activations a direction, found {list(names)}")
        bias_in, bias = (gates(each) for each in movement.pieces(b[side], 0, [r.shape[1]] * 2))
        tensors, reverse = (
            (x @ gates(w[side]).T + bias_in, gates(r[side]).T, bias, states[side], lengths),
            side == 1 or direction == "reverse",
        )
        plain = (
            p is None
            and attrs["clip"] is None
            and not attrs.get("input_forget")
            and attrs.get("linear_before_reset", 1)
        )
        if plain and (chosen == usual or chosen == ("relu",)):
            found.append(recurrence(*tensors, cell=chosen[0] if op == "RNN" else op.lower(), reverse=reverse))
        else:
            peepholes = [0, 0, 0] if p is None else movement.pieces(p[side], 0, [r.shape[2]] * 3)
            functions = [_activation(name, attrs["clip"] if at < 2 else None, unused) for at, name in enumerate(chosen)]
            found.append(_unrolled(op, *tensors, reverse, attrs | {"functions": functions, "peepholes": peepholes}))
    outputs, last = (xp.stack(each, axis=1) for each in zip(*found, strict=True))
    if lengths is not None:  # an empty sequence has no last state
        last = xp.where((lengths > 0)[:, None], last, 0)
    if layout:
        return xp.moveaxis(outputs, 2, 0), *(xp.swapaxes(each, 0, 1) for each in xp.unstack(last))
    return outputs, *xp.unstack(last)


for _op, (_order, _) in _CELLS.items():
    _rows = 4 * len(_order)
    defines(_op, (3, 2, 5), (1, _rows, 5), (1, _rows, 4), linear_before_reset=1)(functools.partial(_layer, _op))
