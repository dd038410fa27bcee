"""Where a model would run, and what a device lacks to run all of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import oarlock
from oarlock import KernelUse, OpPlacement, Transfer
from oarlock_tools.models import Model, as_program


class Gap(NamedTuple):
    """Something that the device lacks: a kernel or, where a list keeps a whole op off it, the op."""

    name: str
    cause: str
    reasons: list[str]
    dtypes: list[str]
    #: How many ops need it, and how many of those lack nothing else.
    ops: int
    ops_freed: int
    #: The elements that it would write, and their share of what all the model's kernels write.
    elements: int
    share: float


def cause(op: OpPlacement) -> str:
    return next((use.cause for use in op.kernels if use.fallback_reason), "")


def byte_size(nbytes: int) -> str:
    power = min(max(nbytes.bit_length() - 1, 0) // 10, 3)
    return f"{nbytes / 1024**power:.1f} {' KMG'[power]}iB" if power else f"{nbytes} B"


def _elements(use: KernelUse) -> int:
    return 0 if use.how == "decomposed" else use.elements  # its parts are counted


def _gap(op: OpPlacement, use: KernelUse) -> tuple[str, str]:
    whole_op = use.fallback_reason.startswith(("not on the op list", "on the deny list"))
    # A layout change on the other device inherits the reason of the kernel that it serves, and is not itself missing.
    first = next(other for other in op.kernels if other.fallback_reason == use.fallback_reason)
    named = use if use.cause == "dtype" else first
    return op.type if whole_op else named.replaces or named.name, use.cause


@dataclass
class Report:
    """What `check` found."""

    program: oarlock.Program = field(repr=False)
    device: str
    ops: list[OpPlacement]
    transfers: list[Transfer]
    #: The engine, if there is one, and how many subgraphs it takes.
    engine: str | None = None
    subgraphs: int = 0

    @property
    def fallback(self) -> list[OpPlacement]:
        return [op for op in self.ops if op.fallback_reason]

    @property
    def summary(self) -> str:
        said = f"all {len(self.ops)} ops run on {self.device}" + (f" or {self.engine}" if self.engine else "")
        if self.fallback:
            said = f"{len(self.fallback)} of {len(self.ops)} ops would fall back from {self.device}"
        taken = sum(any(use.how == "engine" for use in op.kernels) for op in self.ops)
        subgraphs = f"{self.subgraphs} subgraph{'s' * (self.subgraphs != 1)}"
        return said + (f"; {self.engine} takes {taken} of them, as {subgraphs}" if self.engine else "")

    def where(self, op: OpPlacement) -> str:
        away = [use for use in op.kernels if use.fallback_reason] + [use for use in op.kernels if use.how == "engine"]
        return away[0].device if away else self.device

    def routes(self) -> list[tuple[str, str, int, int]]:
        """Return the source, target, number and bytes of the transfers, by route."""
        sizes = defaultdict(list)
        for transfer in self.transfers:
            sizes[transfer.source, transfer.target].append(transfer.nbytes)
        return [(*route, len(each), sum(each)) for route, each in sizes.items()]

    @cached_property
    def missing(self) -> list[Gap]:
        """What the device lacks, with what would bring most of the model onto it first."""
        total = sum(_elements(use) for op in self.ops for use in op.kernels) or 1
        needs: defaultdict[tuple[str, str], list[tuple[OpPlacement, list[KernelUse], bool]]] = defaultdict(list)
        for op in self.fallback:
            lacking = defaultdict(list)
            for use in op.kernels:
                if use.fallback_reason:
                    lacking[_gap(op, use)].append(use)
            for key, uses in lacking.items():
                needs[key].append((op, uses, len(lacking) == 1))
        gaps = []
        for key, found in needs.items():
            reasons = sorted({use.fallback_reason for _, uses, _ in found for use in uses})
            dtypes = sorted({op.dtype for op, _, _ in found if op.dtype})
            elements = sum(_elements(use) for _, uses, _ in found for use in uses)
            freed = sum(is_alone for _, _, is_alone in found)
            gaps.append(Gap(*key, reasons, dtypes, len(found), freed, elements, elements / total))
        return sorted(gaps, key=lambda gap: (-gap.elements, -gap.ops, gap.name))

    def as_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        ops = [
            op._asdict()
            | {"device": self.where(op), "cause": cause(op), "reason": op.fallback_reason}
            | {"kernels": [use._asdict() for use in op.kernels]}
            for op in self.ops
        ]
        return {
            "device": self.device,
            "fallback": len(self.fallback),
            "engine": self.engine,
            "subgraphs": self.subgraphs,
            "ops": ops,
            "transfers": [transfer._asdict() for transfer in self.transfers],
            "transfer_bytes": sum(transfer.nbytes for transfer in self.transfers),
            "missing": [gap._asdict() for gap in self.missing],
        }


def check(
    model: Model,
    device: str | None = None,
    *,
    deny: Collection[str] = (),
    engine: str | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> Report:
    """Find where each op would run and why, without weights and without running it. `shapes` is by input name."""
    program, place = as_program(model), oarlock.find_device(device)
    survey = oarlock.check(program, place, deny=deny, engine=engine, shapes=shapes)
    return Report(program, str(place), survey.ops, survey.transfers, engine, survey.subgraphs)
