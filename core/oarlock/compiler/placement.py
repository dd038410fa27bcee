"""Chooses a device and a kernel for each call. Sessions, queries and conformance all ask this code."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oarlock.compiler.targets import Target
from oarlock.errors import OarlockError, located
from oarlock.kernels.factory import Kernel, Refusal
from oarlock.kernels.graph import Call, Graph, needed_calls
from oarlock.kernels.rewriting import Rewriter
from oarlock.kernels.sizes import estimate
from oarlock.kernels.spec import KernelSpec
from oarlock.kernels.values import Value


class KernelUse(NamedTuple):
    """One kernel that an op uses."""

    name: str
    device: str
    #: "own" for the device's kernel, "reference" for the NumPy one, "decomposed" if other kernels stand in for it,
    #: "engine" if it is in a subgraph, and then `device` names the engine.
    how: str
    #: Why it left the session's device, or "" if it did not.
    fallback_reason: str = ""
    #: The kind of that reason: "no kernel", "dtype", "op list", "deny list" or "declined".
    cause: str = ""
    #: About how many elements it writes.
    elements: int = 0


def kernel_use(call: Call, device: str, how: str, refusal: Refusal | None = None) -> KernelUse:
    cause, text = refusal or ("", "")
    elements = sum(abs(math.prod(map(estimate, value.shape))) for value in call.outputs)
    return KernelUse(call.spec.name, device, how, text, cause, elements)


@dataclass(eq=False)
class Origin:
    """One lowering of one op, and the kernels that it turned out to use."""

    label: str
    #: None for a bare kernel call, which no op list governs.
    op_type: str | None
    dtype: str | None = None
    uses: list[KernelUse] = field(default_factory=list)
    #: The ops that share a kernel with it, itself included if there are any.
    fused: set[Origin] = field(default_factory=set, repr=False)

    def add(self, uses: Sequence[KernelUse]) -> None:
        for use in uses:
            if all(use[:-1] != known[:-1] for known in self.uses):
                self.uses.append(use)

    def __str__(self) -> str:
        return self.label


class Choice(NamedTuple):
    target: Target
    kernel: Kernel
    #: Why it is not the session's device.
    fallback: Refusal | None = None


class Placer:
    """Places the calls of one graph. Views have no kernel, and so no choice."""

    def __init__(self, graph: Graph, target: Target) -> None:
        self.graph, self.target = graph, target
        self.choices: dict[Call, Choice] = {}
        self._replaced: dict[Value, Value] = {}

    def resolve(self, value: Value) -> Value:
        """Return what computes `value` now that calls have been decomposed."""
        while value in self._replaced:
            value = self._replaced[value]
        return value

    def place(self, calls: Sequence[Call], target: Target, reason: Refusal | None = None) -> list[Call]:
        """Return the calls, some decomposed, each with an entry in `choices`. `reason` is why they fell back."""
        placed: list[Call] = []
        for call in calls:
            origin = call.origin
            try:
                barred = origin.op_type and not call.spec.view and target.bars(origin.op_type, origin.dtype)
                found = barred or self._keep_on(target, call, reason, ())
                if isinstance(found, Refusal):
                    found = self._fall_back(target, call, found)
            except Exception as error:
                raise located(error, str(origin)) from error
            placed += found[0]
            origin.add(found[1])
        return placed

    def _fall_back(self, target: Target, call: Call, reason: Refusal) -> tuple[list[Call], list[KernelUse]]:
        found = self._keep_on(target.backup, call, reason, ())
        if isinstance(found, Refusal):
            backup = target.backup.place
            raise OarlockError(f"it cannot run on {target.place} ({reason.text}), nor on {backup} ({found.text})")
        return found

    def _keep_on(
        self, target: Target, call: Call, reason: Refusal | None, enclosing: tuple[KernelSpec[Any], ...]
    ) -> tuple[list[Call], list[KernelUse]] | Refusal:
        """Place a call on one device, by its own kernel, the reference one or a decomposition; or say why not."""
        spec = call.spec
        call.inputs = tuple(None if value is None else self.resolve(value) for value in call.inputs)
        if spec.view or call in self.choices:
            return [call], []
        kernel, how = target.own_kernel(call), "own"
        if isinstance(kernel, Refusal) and kernel.cause == "deny list":
            return kernel
        if isinstance(kernel, Refusal) and target.type.host_memory and spec.reference_kernel:
            kernel, how = Kernel.from_numpy(spec.name, spec.reference_kernel, spec.dtypes), "reference"
        if not isinstance(kernel, Refusal):
            self.choices[call] = Choice(target, kernel, reason)
            return [call], [kernel_use(call, str(target.place), how, reason)]
        if spec.decompose is None or spec in enclosing:
            return kernel

        parts, replaced = self.graph.decompose(call)
        calls, uses = [], [kernel_use(call, str(target.place), "decomposed", reason)]
        for part in parts:
            found = self._keep_on(target, part, reason, (*enclosing, spec))
            if isinstance(found, Refusal):
                cause = found.cause if found.cause == "deny list" else kernel.cause
                both = Refusal(cause, f"{kernel.text}, and for its decomposition {found.text}")
                return kernel if found == kernel else both
            calls += found[0]
            uses += found[1]
        self._replaced.update(replaced)
        return calls, uses

    def optimize(self, calls: Sequence[Call], outputs: Sequence[Value]) -> list[Call]:
        """Run the plugins' passes over placed calls."""
        rewriter = Rewriter(calls, outputs, self)
        for name, run, _ in self.target.registry.passes:
            try:
                with self.graph.recording() as stray:
                    run(rewriter)
                if stray:
                    raise OarlockError(f"it called {stray[0].spec.name} on a tensor that is not a constant")
            except Exception as error:
                raise located(error, f"pass {name!r}") from error
        return needed_calls(list(rewriter), outputs)

    def has_kernel(self, call: Call, spec: KernelSpec[Any]) -> bool:
        return call in self.choices and spec.name in self.target.registry.kernels(self.choices[call].target.place.type)

    def accepts(self, new: Call, call: Call) -> bool:
        return call in self.choices and isinstance(self.choices[call].target.own_kernel(new), Kernel)

    def adopt(self, new: Call, chain: Sequence[Call]) -> bool:
        choices = [self.choices[call] for call in chain if call in self.choices]
        if not choices or any(choice.target is not choices[0].target for choice in choices):
            return False
        kernel = choices[0].target.own_kernel(new)
        if isinstance(kernel, Refusal):
            return False
        self.choices[new] = choices[0]._replace(kernel=kernel)
        for call in chain:  # what was to run in NumPy no longer does
            for index, use in enumerate(call.origin.uses):
                if (use.name, use.how) == (call.spec.name, "reference"):
                    call.origin.uses[index] = use._replace(name=new.spec.name, how="own")
        self.fuse([call.origin for call in chain])
        return True

    @staticmethod
    def fuse(origins: Sequence[Origin]) -> None:
        group = set(origins).union(*(origin.fused for origin in origins))
        for origin in group:
            origin.fused = group
