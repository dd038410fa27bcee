"""Chooses a device and a kernel for each call. Sessions, queries and conformance all ask this code."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oarlock._compiler.rewriter import Rewriter
from oarlock._compiler.targets import Target
from oarlock._tracing.calls import needed_calls
from oarlock._tracing.graph import Graph
from oarlock_core.catalog import Plugin
from oarlock_core.errors import OarlockError, located
from oarlock_core.factory import Kernel, Refusal
from oarlock_core.sizes import estimate
from oarlock_core.spec import Call, KernelSpec
from oarlock_core.values import Value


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
    #: The distribution that it comes from, and that distribution's plugin.
    package: str = ""
    plugin: str = ""
    #: The kernel that the op called, if a pass has put this one in its place.
    replaces: str = ""


def kernel_use(call: Call, device: str, how: str, plugin: Plugin, refusal: Refusal | None = None) -> KernelUse:
    cause, text = refusal or ("", "")
    elements = 0
    for value in call.outputs:
        elements += abs(math.prod(map(estimate, value.shape)))
    return KernelUse(call.spec.name, device, how, text, cause, elements, plugin.package, plugin.name)


Uses = list[tuple[Call | None, KernelUse]]
Specs = tuple[KernelSpec[Any], ...]


@dataclass(eq=False)
class Origin:
    """The op that some calls came from, and the kernels that they turned out to use."""

    label: str
    #: None for a bare kernel call, which no op list governs.
    op_type: str | None
    dtype: str | None = None
    uses: Uses = field(default_factory=list)
    #: The ops that share a kernel with it, itself included if there are any.
    fused: set[Origin] = field(default_factory=set, repr=False)

    @property
    def kernels(self) -> tuple[KernelUse, ...]:
        """Each kernel that it uses, once."""
        first: dict[KernelUse, KernelUse] = {}
        for _, use in self.uses:
            first.setdefault(use._replace(elements=0), use)
        return tuple(first.values())

    def __str__(self) -> str:
        return self.label


class Choice(NamedTuple):
    target: Target
    kernel: Kernel
    plugin: Plugin
    #: Why it is not the session's device.
    fallback: Refusal | None = None

    @property
    def rank(self) -> tuple[int, bool]:
        return self.target.kernels.rank(self.kernel)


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
            origin.uses += found[1]
        return placed

    def _fall_back(self, target: Target, call: Call, reason: Refusal) -> tuple[list[Call], Uses]:
        found = self._keep_on(target.backup, call, reason, ())
        if isinstance(found, Refusal):
            backup = target.backup.place
            raise OarlockError(f"it cannot run on {target.place} ({reason.text}), nor on {backup} ({found.text})")
        return found

    def _keep_on(
        self, target: Target, call: Call, reason: Refusal | None, enclosing: Specs, by_reference: bool = True
    ) -> tuple[list[Call], Uses] | Refusal:
        """Place a call on one device, by its own kernel, a decomposition or the reference kernel; or say why not."""
        spec = call.spec
        if self._replaced:
            call.inputs = tuple(None if value is None else self.resolve(value) for value in call.inputs)
        if spec.view or call in self.choices:
            return [call], []
        kernel, how = target.own_kernel(call), "own"
        if isinstance(kernel, Refusal):
            if kernel.cause == "deny list":
                return kernel
            reference = spec.reference_kernel if target.type.host_memory and by_reference else None
            goes_first = not reference or (target.type.prefers_decompositions and not spec.unrolls)
            found: tuple[list[Call], Uses] | Refusal = kernel
            if spec.decompose and spec not in enclosing and goes_first:
                found = self._decompose(
                    target, call, reason, (*enclosing, spec), kernel, by_reference and not reference
                )
            if not (reference and isinstance(found, Refusal)):
                return found
            kernel, how = Kernel.from_numpy(spec.name, reference, spec.dtypes), "reference"
        plugin = target.kernels.owners[kernel] if how == "own" else self._owner(spec)
        self.choices[call] = Choice(target, kernel, plugin, reason)
        uses: Uses = [(call, kernel_use(call, str(target.place), how, plugin, reason))]
        return [call], uses

    def _decompose(
        self, target: Target, call: Call, reason: Refusal | None, enclosing: Specs, kernel: Refusal, by_reference: bool
    ) -> tuple[list[Call], Uses] | Refusal:
        """`kernel` is why the call has none."""
        spec = call.spec
        parts, replaced = self.graph.decompose(call)
        calls: list[Call] = []
        uses: Uses = [(call, kernel_use(call, str(target.place), "decomposed", self._owner(spec), reason))]
        for part in parts:
            found = self._keep_on(target, part, reason, enclosing, by_reference)
            if isinstance(found, Refusal):
                cause = found.cause if found.cause == "deny list" else kernel.cause
                both = Refusal(cause, f"{kernel.text}, and for its decomposition {found.text}")
                return kernel if found == kernel else both
            calls += found[0]
            uses += found[1]
        self._replaced.update(replaced)
        return calls, uses

    def _owner(self, spec: KernelSpec[Any]) -> Plugin:
        specs = self.target.registry.specs
        return specs.owner(spec.name) if spec.name in specs else Plugin("", "")

    def optimize(self, calls: Sequence[Call], outputs: Sequence[Value], arranged: bool) -> list[Call]:
        """Run the plugins' passes over placed calls, before or after they are arranged."""
        rewriter, self.graph.rewriting = Rewriter(calls, outputs, self), True
        for name, run, *_ in (item for item in self.target.registry.passes if item.arranged == arranged):
            try:
                with self.graph.recording() as stray:
                    run(rewriter)
                if stray:
                    raise OarlockError(f"it called {stray[0].spec.name} on a tensor that is not a constant")
            except Exception as error:
                raise located(error, f"pass {name!r}") from error
        self.graph.rewriting = False
        return needed_calls(list(rewriter), outputs)

    def has_kernel(self, call: Call, spec: KernelSpec[Any]) -> bool:
        choice = self.choices.get(call)
        highest = choice and choice.target.kernels.highest_rank(spec.name)
        return choice is not None and highest is not None and highest >= choice.rank

    def accepts(self, new: Call, call: Call) -> bool:
        return bool(self._choices_for([new], [call]))

    def traced(self, function: Callable[[], Value], chain: Sequence[Call]) -> list[Call]:
        with self.graph.recording(chain[0].origin) as calls:
            if (function(),) != calls[-1].outputs:
                raise OarlockError("the last call of an expansion must give its result")
        calls[-1].outputs = chain[-1].outputs
        return calls

    def adopt(self, calls: Sequence[Call], chain: Sequence[Call]) -> bool:
        if not (choices := self._choices_for(calls, chain)):
            return False
        self.choices |= choices
        new, choice = choices.popitem()
        about = {"name": new.spec.name, "how": "own", "package": choice.plugin.package, "plugin": choice.plugin.name}
        for origin in self.fuse([call.origin for call in chain]):
            origin.uses = [
                (new, use._replace(**about, replaces=use.replaces or use.name)) if call in chain else (call, use)  # type: ignore[arg-type]
                for call, use in origin.uses
            ]
        return True

    def _choices_for(self, calls: Sequence[Call], chain: Sequence[Call]) -> dict[Call, Choice]:
        """Return how some calls would run in place of others, unless that would swallow a kernel that outranks them."""
        old = [self.choices[call] for call in chain if call in self.choices]
        if len({choice.target for choice in old}) != 1:
            return {}
        target, found = old[0].target, {}
        for call in (call for call in calls if not call.spec.view):
            if isinstance(kernel := target.own_kernel(call), Refusal):
                return {}
            found[call] = old[0]._replace(kernel=kernel, plugin=target.kernels.owners[kernel])
        return found if any(new.rank >= max(choice.rank for choice in old) for new in found.values()) else {}

    @staticmethod
    def fuse(origins: Sequence[Origin]) -> set[Origin]:
        group = set(origins).union(*(origin.fused for origin in origins))
        for origin in group:
            origin.fused = group
        return group
