"""`check_op`: everything that can be checked about an op without knowing what it is meant to compute."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

import oarlock
from oarlock import (
    FLOATS,
    Array,
    AttrType,
    Builder,
    OarlockError,
    OarlockWarning,
    Operator,
    Session,
    TensorType,
    Value,
    blame,
    load,
    save,
    suggest,
)
from oarlock.examples import Example, Trial, draw, example_arguments, op_examples
from oarlock.extend import ResultError, explain, find_devices, registered
from oarlock_tools.testing.conformance import DTYPES, check_example, compare
from oarlock_tools.testing.gradients import NoGradient, NotFinite, check_call
from oarlock_tools.testing.inputs import listed
from oarlock_tools.testing.variations import Arguments, degenerate, other_attributes, other_sizes


class _Refused(OarlockError):
    """The op says, with an `OarlockError` of its own, that a call is not valid."""


class _Crashed(OarlockError):
    """The op's code raised something else."""


def check_op(op: str | Operator, devices: Collection[str] | None = None, **example: Any) -> None:
    """Raise `OarlockError`, saying what to fix, unless an op passes every check in docs/testing.md.

    `op` is an op type, or an `Operator`, which need not be registered. `devices` are by default all that are
    available. `example` is a call in the notation of `OpMaker.example`; by default each of the op's own is checked.
    """
    operator = oarlock.find_operator(op, example) if isinstance(op, str) else op
    if not isinstance(operator, Operator):
        raise OarlockError(f"expected an op type or an Operator, found a {type(op).__name__}")
    operator = operator.forward or operator
    if operator.is_control:
        raise OarlockError(f"{operator.type} is a control op, which runs only as part of a program: test it in one")
    backends = {device.name.partition(":")[0] for device in find_devices()}
    for backend, _ in operator.kernels:  # another name may be that of a device which is not installed
        if (
            backend not in backends
            and operator.spec
            and not (operator.spec.reference_kernel or operator.spec.decompose)
        ):
            raise OarlockError(f"{operator.type} has a kernel for the unknown {backend!r}{suggest(backend, backends)}")
    with registered(operator):
        names = oarlock.available_devices() if devices is None else [devices] if isinstance(devices, str) else devices
        checker = _Checker(operator, list(map(Trial, names)))
        for each in [example] if example else operator.info.examples:
            checker.check({**checker.version, **each})


def _show(item: Any) -> str:
    if isinstance(item, list):
        return f"[{', '.join(map(_show, item))}]"
    return f"array{item.shape}" if isinstance(item, np.ndarray) else "..." if callable(item) else repr(item)


class _Checker:
    def __init__(self, operator: Operator, devices: list[Trial]) -> None:
        self.operator, self.devices = operator, devices
        #: What selects this declaration among its op type's.
        self.version = {"op_version": operator.since} if operator.since else {}

    def call(self, example: Arguments, dtype: str) -> str:
        return f"{self.operator.type}({', '.join(f'{name}={_show(x)}' for name, x in example.items())}) in {dtype}"

    def check(self, example: Arguments) -> None:
        valid, refusals = [], []
        for dtype in DTYPES:
            with blame(self.call(example, dtype)):
                try:
                    self.run(example, dtype)
                    valid.append(dtype)
                except _Refused as refusal:
                    refusals.append(f"{self.call(example, dtype)}: {refusal}")
                except (ResultError, _Crashed) as error:
                    hint = f"; or, if {dtype} is not meant to work, leave it out of `dtypes`" * bool(valid)
                    raise OarlockError(f"{error}{hint}") from error
        if not valid:
            raise OarlockError(f"{refusals[0]} (no dtype makes this example valid; `op.example` declares one)")
        for dtype in valid:
            with blame(self.call(example, dtype)):
                self.on_devices(example, dtype)
        with blame(self.call(example, valid[0])):
            self.gradient(example, valid)
            self.save_and_load(example, valid[0])
        self.vary(example, valid)

    def vary(self, example: Arguments, valid: list[str]) -> None:
        seen = {self.call(example, valid[0])}
        for variations in other_attributes, other_sizes, degenerate:
            for varied in variations(self.operator, example):
                if (call := self.call(varied, valid[0])) in seen:
                    continue
                seen.add(call)
                with blame(call), suppress(_Refused, NotFinite):
                    try:
                        self.run(varied, valid[0])
                    except _Crashed as error:
                        # Sizes may no longer fit together. A signature that raises has refused, as NumPy would.
                        if variations is not degenerate or self.is_only_a_signature(varied, valid[0]):
                            continue
                        hint = "handle empty and 0-d tensors, or refuse them with `oarlock.require` in the shape rule"
                        raise OarlockError(f"{error}; {hint}") from error
                    self.on_devices(varied, valid[0])
                    self.gradient(varied, valid)

    def is_only_a_signature(self, example: Arguments, dtype: str) -> bool:
        """Whether a call fails while it is lowered, and the op has no kernel that an op function would run anyway."""
        with suppress(Exception):
            op_examples(self.operator, [example])[0].lower(dtype)
            return False
        return self.operator.spec is None

    def repeatable(self, example: Arguments, dtype: str) -> bool:
        """Whether two runs must agree, which they need not if a kernel draws random numbers."""
        (call,) = op_examples(self.operator, [example])
        return not self.operator.info.side_effects and not call.lower(dtype).has_side_effects

    def arguments(self, example: Arguments, dtype: str) -> dict[str, Any]:
        rng = np.random.default_rng(0)
        return dict(example_arguments(self.operator, example, lambda item: draw(item, dtype, rng).copy(), dtype))

    def run(self, example: Arguments, dtype: str) -> None:
        """Check the reference kernels' results against the shape rules, and the inputs against copies."""
        operator = self.operator
        given, before = self.arguments(example, dtype), self.arguments(example, dtype)
        hint = "compute into a new array, not with `+=` or `out=`"
        try:
            results = getattr(oarlock.ops, operator.type)(**given)
        except OarlockError as located:
            error = located.__cause__ or located
            while isinstance(error, OarlockError) and error.__cause__ and not isinstance(error, ResultError):
                error = error.__cause__
            if isinstance(error, ResultError):
                hint = "correct the kernel (`astype` for a dtype), or else the output's `like` or the shape rule"
                raise ResultError(f"{error}; {hint}") from error
            if "read-only" in str(error):
                raise OarlockError(f"its kernel changes an input; {hint}") from error
            raise (_Refused if isinstance(error, OarlockError) else _Crashed)(explain(error)) from error
        for name in operator.info.inputs.keys() & given.keys():
            if [x.tobytes() for x in listed(given[name])] != [x.tobytes() for x in listed(before[name])]:
                raise OarlockError(f"its kernel changes the input {name!r}; {hint}")
        slots = [slot for slot in operator.info.outputs.values() if slot.is_result]
        for slot, result in zip(slots, [results] if len(slots) == 1 else results, strict=True):
            for found, like in zip(listed(result), listed(given.get(slot.same_as or "")), strict=False):
                if (found.shape, found.dtype) != (like.shape, like.dtype):
                    types = [TensorType(x.shape, x.dtype.name) for x in (found, like)]
                    raise ResultError(
                        f"output {slot.name!r} is {types[0]}, but is declared like {slot.same_as!r}, {types[1]}"
                    )

    def on_devices(self, example: Arguments, dtype: str, operator: Operator | None = None) -> None:
        operator = operator or self.operator
        (call,) = op_examples(operator, [example])
        for trial in self.devices:
            where = f"{operator.type} on {trial.place}"
            status, detail = check_example(trial, call, dtype)
            if status == "failed":
                raise OarlockError(f"{where} differs from the reference: {detail}; correct that device's kernel")
            if status == "passed" and check_example(trial, _twice(call), dtype)[0] == "failed":
                raise OarlockError(f"{where} is wrong when called again on the same tensors: a kernel changes an input")

    def gradient(self, example: Arguments, valid: list[str]) -> None:
        precise = next((dtype for dtype in ("float64", "float32") if dtype in valid), None)
        if self.operator.make_gradient is None or precise is None or not self.repeatable(example, precise):
            return
        try:
            check_call(self.operator, example, precise)
        except NoGradient:
            return
        except OarlockError as error:
            hint = "; write it in op functions (`oarlock.ops`), not in NumPy" * ("'Value'" in str(error))
            raise type(error)(f"its gradient: {error}{hint}") from error
        if self.operator.grad_rule and valid[0] in FLOATS:
            grad_op = oarlock.find_operator(f"{self.operator.type}_grad", self.version)
            (call,) = op_examples(grad_op, [example])
            with blame("its gradient"):
                call.compute(valid[0])
            self.on_devices(example, valid[0], grad_op)

    def save_and_load(self, example: Arguments, dtype: str) -> None:
        kinds = {attr.type for attr in self.operator.info.attrs.values()}
        if kinds & {AttrType.TENSOR, AttrType.TENSORS} or dtype in ("uint16", "uint32", "uint64"):
            return  # the default format cannot hold these
        feed: dict[str, Array] = {}
        with blame("a save and load"), tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore", OarlockWarning)  # that Paddle lacks the op
            with Builder() as builder:

                def tensor(notation: Any) -> Any:
                    name = f"x{len(feed)}"
                    array = feed[name] = draw(notation, dtype, np.random.default_rng(len(feed)))
                    return builder.input(name, array.shape, array.dtype)

                results = builder.append(self.operator.type, **example_arguments(self.operator, example, tensor, dtype))
                builder.output(*(item for result in listed(results) for item in listed(result)))
            save(builder.program, folder)
            expected, found = (Session(program, "reference").run(feed) for program in (builder.program, load(folder)))
            pairs = zip(found, expected, strict=True) if self.repeatable(example, dtype) else ()
            for index, pair in enumerate(pairs):  # real attributes are stored as float32
                compare(f"out{index}", *(x.astype("float32") if x.dtype == "float64" else x for x in pair))


def _twice(call: Example) -> Example:
    """Make a call twice on the same tensors, so that the second sees whatever the first did to them."""

    def both(tensor: Any, dtype: str) -> tuple[list[Value], str | None]:
        made: list[Value] = []

        def keep(notation: Any) -> Value:
            made.append(tensor(notation))
            return made[-1]

        first, found = call.make(keep, dtype)
        return first + call.make(lambda notation: made.pop(0), dtype)[0], found

    return call._replace(make=both)
