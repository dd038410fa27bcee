"""Turns a library's `PD_OpInfo` into an operator, whose signature calls a kernel spec of the same name."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import oarlock
from oarlock import GRAD, OarlockError
from oarlock_native import abi
from oarlock_native.calls import Functions, Port
from oarlock_native.declarations import declare, read_example, read_proto, serialize_attrs
from oarlock_native.gradients import make_grad_ops
from oarlock_native.shapes import SymbolicRule, require_alike


class NativeOp:
    """One op of a library. Its spec takes the tensors in a row, with their `slots`, and the `attrs` in order."""

    def __init__(self, entry: Any, earlier: Sequence[NativeOp], get_grad_descs: Any) -> None:
        self.entry = entry
        self._message = read_proto(abi.read_buffer(entry.proto, "an op's proto"))
        self._forward = next((op for op in earlier if op.entry == entry.forward), None)
        self._example: dict[str, Any] | None = None
        self.operator = oarlock.operator(self._declare, name=self._message.type, doc=self._message.comment)
        self._info = self.operator.info
        with oarlock.blame(f"op {self._info.type!r}"):
            self._functions = Functions(entry, self._info)
            self._check_entry()
        self._rule = SymbolicRule(lambda inputs, attrs: self._functions.infer(inputs, self._desc(attrs)))
        self.spec: oarlock.KernelSpec[Any] = oarlock.KernelSpec(
            self._info.type, self._infer, self._functions.kernels, side_effects=bool(entry.side_effects)
        )
        self.spec.reference(self._run)
        self.operator.signature(self._lower)
        if entry.stops_gradient:
            self.operator.grad_maker(oarlock.empty_grad_maker)
        elif entry.grad_maker:
            self.operator.grad_maker(partial(make_grad_ops, get_grad_descs, entry))

    def _declare(self, maker: oarlock.OpMaker) -> None:
        declare(maker, self._message, abi.read_pairs(self.entry.defaults, "its defaults"))
        if self.entry.side_effects:
            maker.side_effects()
        if self.entry.example:
            self._example = read_example(abi.read_text(self.entry.example, "its example"), self._message)
        elif self._forward:
            self._example = self._forward._gradient_example()
        if self._example is not None:
            maker.example(**self._example)

    def _check_entry(self) -> None:
        entry, slots = self.entry, [*self._info.inputs.values(), *self._info.outputs.values()]
        if not self._functions.kernels:
            raise OarlockError("it has no kernel")
        if entry.forward and not self._forward:
            raise OarlockError("its `forward` is not an earlier op of the library")
        if entry.stops_gradient and entry.grad_maker:
            raise OarlockError("it has both a grad op maker and `stops_gradient`")
        is_elementwise = self._info.inputs and not slots[0].is_optional and not entry.mixed_dtypes
        if not (entry.infer or self._forward) and (
            not is_elementwise or any(slot.is_list for slot in self._info.outputs.values())
        ):
            raise OarlockError("it needs a shape function, since its outputs cannot be like its first input")

    def _gradient_example(self) -> dict[str, Any] | None:
        """Return the example with its outputs and their gradients added, or None if it is not a valid call."""
        example, dtype = dict(self._info.examples[0]), min(self._functions.kernels)
        inputs = [
            Port(name, dtype, item) if isinstance(item, tuple) else Port(name, item.dtype.name, item.shape)
            for name, slot in self._info.inputs.items()
            if name in example
            for item in (example[name] if slot.is_list else [example[name]])
        ]
        try:
            attrs = self._info.check_attrs({name: x for name, x in example.items() if name in self._info.attrs})
            outputs = self._outputs(inputs, tuple(attrs[name] for name in self._info.explicit_attrs))
        except OarlockError:
            if self._example is not None:
                raise
            return None
        for name, slot in self._info.outputs.items():
            items = [
                port.shape if port.dtype == dtype else np.zeros(port.shape, port.dtype)
                for port in outputs
                if port.slot == name
            ]
            for key in [name, name + GRAD] if slot.is_result else [name]:
                if items:
                    example[key] = items if slot.is_list else items[0]
        return example

    def _lower(self, *given: Any, **named: Any) -> tuple[Any, ...]:
        tensors = [
            (name, value)
            for (name, slot), item in zip(self._info.inputs.items(), given, strict=True)
            for value in (item if slot.is_list else [item])
            if value is not None
        ]
        slots, values = tuple(name for name, _ in tensors), [value for _, value in tensors]
        attrs = tuple(named[name] for name in self._info.explicit_attrs)
        results = self.spec(*values, slots=slots, attrs=attrs)
        groups: dict[str, list[oarlock.Value]] = {name: [] for name in self._info.outputs}
        for port, result in zip(self._outputs(_ports(slots, values), attrs), results, strict=True):
            groups[port.slot].append(result)
        return tuple(group or None for group in groups.values())

    def _infer(self, *values: oarlock.Value, slots: tuple[str, ...], attrs: tuple[Any, ...]) -> Any:
        """A kernel of a library written in C."""
        return [oarlock.TensorType(port.shape, port.dtype) for port in self._outputs(_ports(slots, values), attrs)]

    def _run(self, *arrays: oarlock.Array, slots: tuple[str, ...], attrs: tuple[Any, ...]) -> list[oarlock.Array]:
        inputs = _ports(slots, arrays)
        return self._functions.run(inputs, arrays, self._outputs(inputs, attrs), self._desc(attrs))

    def _desc(self, attrs: tuple[Any, ...]) -> bytes:
        return serialize_attrs(self._info, attrs)

    def _outputs(self, inputs: Sequence[Port], attrs: tuple[Any, ...]) -> Sequence[Port]:
        """Check the inputs, so that a kernel can trust them, and return the outputs."""
        if self._forward:
            return self._forward._gradients(inputs, attrs)
        if not self.entry.mixed_dtypes and len({port.dtype for port in inputs}) > 1:
            raise OarlockError(f"its inputs must have one dtype, found {', '.join(map(str, inputs))}")
        if self.entry.infer:
            return self._rule(inputs, attrs)
        for port in inputs[1:]:
            require_alike(port, inputs[0])
        return [inputs[0]._replace(slot=name) for name in self._info.outputs]

    def _gradients(self, given: Sequence[Port], attrs: tuple[Any, ...]) -> list[Port]:
        """`_outputs` of this op's gradient op, which must be given what this op gives."""
        inputs = [port for port in given if port.slot in self._info.inputs]
        outputs = self._outputs(inputs, attrs)
        for name, slot in self._info.outputs.items():
            expected = [port for port in outputs if port.slot == name]
            for key in [name, name + GRAD] if slot.is_result else [name]:
                found = [port for port in given if port.slot == key]
                if found or "dispensable" not in slot.flags:
                    oarlock.require(
                        len(found) == len(expected), f"expected {len(expected)} tensors in {key}, found {len(found)}"
                    )
                    for port, wanted in zip(found, expected, strict=True):
                        require_alike(port, wanted)
        return [port._replace(slot=port.slot + GRAD) for port in inputs]


def _ports(slots: Sequence[str], tensors: Sequence[Any]) -> list[Port]:
    return [Port(slot, str(tensor.dtype), tensor.shape) for slot, tensor in zip(slots, tensors, strict=True)]
