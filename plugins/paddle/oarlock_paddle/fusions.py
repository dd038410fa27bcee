"""Paddle's optimizer folds an activation into the op before it, as attributes for oneDNN. This takes them out again."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from oarlock import Attribute, AttrType, OarlockError, Op, Variable
from oarlock_paddle.attributes import READ, is_for_onednn

#: An op from X to Out: its type and attributes.
Step = tuple[str, dict[str, Any]]

_RESULTS = {"batch_norm": "Y", "conv2d": "Output", "conv3d": "Output", "depthwise_conv2d": "Output"}


def _plain(op_type: str, **attrs: Any) -> Callable[[float, float], list[Step]]:
    return lambda alpha, beta: [(op_type, dict(attrs))]


# The ops that compute each activation, given oneDNN's alpha and beta.
_ACTIVATIONS: dict[str, Callable[[float, float], list[Step]]] = {
    **{name: _plain(name) for name in ("abs", "gelu", "mish", "sigmoid", "sqrt", "tanh")},
    "gelu_erf": _plain("gelu"),
    "gelu_tanh": _plain("gelu", approximate=True),
    **dict.fromkeys(
        ("relu", "leaky_relu"), lambda alpha, beta: [("leaky_relu", {"alpha": alpha}) if alpha else ("relu", {})]
    ),
    **dict.fromkeys(("clip", "relu6"), lambda alpha, beta: [("clip", {"min": alpha, "max": beta})]),
    "hard_sigmoid": lambda alpha, beta: [("hard_sigmoid", {"slope": alpha, "offset": beta})],
}

# Those that multiply x by a gate, which these ops compute.
_GATES: dict[str, Callable[[float, float], list[Step]]] = {
    "swish": lambda alpha, beta: [("scale", {"scale": alpha}), ("sigmoid", {})],
    "hard_swish": _ACTIVATIONS["hard_sigmoid"],
}


def unfuse(op: Op, variables: dict[str, Variable]) -> list[Op]:
    """Return the ops that do what one does with oneDNN. New variables are added to its block's."""
    slot, read = _RESULTS.get(op.type, "Out"), READ.get(op.type, ())
    if not read or not is_for_onednn(op) or len(op.outputs.get(slot, ())) != 1:
        return [op]
    ops, (result,) = [op], op.outputs[slot]
    last = op.outputs[slot] = [result]

    def take(name: str, kind: AttrType, default: Any) -> Any:
        return Attribute(name, kind, "").check(op.attrs.pop(name, default))

    def follow(steps: list[Step], **more: list[str]) -> list[str]:
        """Add ops after the last, and return the slot from which the first reads."""
        nonlocal last
        first = last
        for op_type, attrs in steps:
            while (name := f"{last[0]}.{op_type}") in variables:
                last[0] = name
            like = variables.get(result, Variable(name))
            variables[name] = dataclasses.replace(like, name=name, persistable=False)
            last[0], source, last = name, last, [result]
            ops.append(Op(op_type, {"X": source, **more}, {"Out": last}, attrs))
        return first

    if "fuse_with_relu" in read and take("fuse_with_relu", AttrType.BOOLEAN, False):
        follow([("relu", {})])
    if "fuse_activation" in read and (name := take("fuse_activation", AttrType.STRING, "")):
        numbers = take("fuse_alpha", AttrType.FLOAT, 0), take("fuse_beta", AttrType.FLOAT, 0)
        if name in _GATES:
            follow([("elementwise_mul", {})], Y=follow(_GATES[name](*numbers)))
        elif name in _ACTIVATIONS:
            follow(_ACTIVATIONS[name](*numbers))
        else:
            known = ", ".join(sorted({*_ACTIVATIONS, *_GATES}))
            raise OarlockError(f"attribute 'fuse_activation' must be one of {known}, found {name!r}")
    if "fused_output_scale" in read and (factor := take("fused_output_scale", AttrType.FLOAT, 1)) != 1:
        follow([("scale", {"scale": factor})])
    if "fused_reshape2_shape" in read and (shape := take("fused_reshape2_shape", AttrType.INTS, ())):
        follow([("reshape2", {"shape": shape})])
    return ops
