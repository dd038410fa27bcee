"""Cuts ops out of a model, as small programs that use the kernels which the whole model does."""

from __future__ import annotations

import json
import os
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import oarlock
from oarlock import Array, AttrType, OarlockError, OpPlacement, Program
from oarlock_tools.testing import OpFlow, dataflow

#: An op's block and position.
Site = tuple[int, int]
#: The values that an op read, and those that it wrote, by name.
Seen = tuple[Mapping[str, Array], Mapping[str, Array]]

_CASE_MARK = "oarlock diff"


@dataclass
class Piece:
    """Some ops as a program, with the values that go in and those that should come out."""

    sites: Sequence[Site]
    program: Program
    feed: dict[str, Array]
    #: In the order of the program's outputs, each with its name in the model.
    expected: list[tuple[str, Array]]

    def save(self, folder: str | os.PathLike[str], rtol: float, atol: float) -> None:
        """Write it as a case."""
        path = Path(folder)
        oarlock.save(self.program, path)
        _write_arrays(path / "inputs.npz", self.feed)
        _write_arrays(path / "expected.npz", {f"out{index}": pair[1] for index, pair in enumerate(self.expected)})
        ops = sorted({op.type for op in self.program.blocks[0].ops})
        with oarlock.write_whole(path / "case.json") as file:
            file.write(json.dumps({"ops": ops, "rtol": rtol, "atol": atol, "source": _CASE_MARK}, indent=1).encode())


def check_case_folder(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder unless it is new, is empty or holds a case that was saved here."""
    path = Path(folder)
    about = path / "case.json"
    try:
        ours = about.is_file() and _CASE_MARK.encode() in about.read_bytes()
        if not ours and path.exists() and any(path.iterdir()):
            raise OarlockError(f"cannot save a case to {str(folder)!r}: the folder holds other files")
    except OSError as error:
        raise OarlockError(f"cannot save a case to {str(folder)!r}: {error.strerror}") from error


def _write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    # `np.savez` takes the names as keywords, and a model may call a variable "file".
    with oarlock.write_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if oarlock.attr_variables(value) is None:
        return value
    if value.type == AttrType.VAR:
        return value._replace(value=names.get(value.value, value.value))
    return value._replace(value=[names.get(name, name) for name in value.value])


def _renamed_slots(slots: Mapping[str, list[str]], names: Mapping[str, str]) -> dict[str, list[str]]:
    """Slots that hold none of the names are left out: the op makes no use of them."""
    return {slot: [names.get(name, name) for name in held] for slot, held in slots.items() if names.keys() & held}


class Cutter:
    """Knows, from where a device placed a model's ops, which must be run together and which inputs are constants."""

    def __init__(self, program: Program, placement: Iterable[OpPlacement]) -> None:
        self.program = program
        self.flows: dict[Site, OpFlow] = {(flow.block, flow.position): flow for flow in dataflow(program)}
        self.placed: dict[Site, OpPlacement] = {(op.block, op.position): op for op in placement}
        self._writers: defaultdict[str, list[Site]] = defaultdict(list)
        self._readers: defaultdict[tuple[int, int | None, str], set[Site]] = defaultdict(set)
        for site, flow in self.flows.items():
            for name in flow.writes:
                self._writers[name].append(site)
            for name, source in flow.sources.items():
                self._readers[flow.block, source, name].add(site)
        self._folded: set[Site] = set()
        for site, flow in self.flows.items():
            if (
                not self._computes(site)
                and not flow.is_control
                and all(self._is_constant(flow, x) for x in flow.sources)
            ):
                self._folded.add(site)

    def _computes(self, site: Site) -> bool:
        return site not in self.placed or bool(self.placed[site].kernels or self.placed[site].fused_with)

    def _is_constant(self, reader: OpFlow, name: str) -> bool:
        if (source := reader.sources[name]) is not None:
            return (reader.block, source) in self._folded
        if name in (self.program.inputs or ()):
            return False
        writers = self._writers[name]
        if name in self.program.params:
            return not writers
        return len(writers) == 1 and writers[0] in self._folded and not self.flows[writers[0]].sources

    def results(self, site: Site, within: Collection[Site] = ()) -> list[str]:
        """Return the variables that an op writes for the use of any op but those `within`."""
        flow = self.flows[site]
        return [x for x in flow.writes if x in flow.kept or self._readers[(*site, x)].difference(within)]

    def groups(self) -> list[list[Site]]:
        """Return the ops that use kernels: each alone, or with those that it is fused with."""
        joined = {site: {site} for site, flow in self.flows.items() if self._computes(site) and not flow.is_control}
        for site, op in self.placed.items():
            for other in ((op.block, position) for position in op.fused_with):
                if site in joined and other in joined and joined[site] is not joined[other]:
                    group = joined[site] | joined[other]
                    joined.update(dict.fromkeys(group, group))
        return [self._with_ops_between(group) for site, group in joined.items() if site == max(group)]

    def _with_ops_between(self, group: set[Site]) -> list[Site]:
        """Add the ops on paths from one member to another. Fusion reaches across one that does nothing."""
        (block, first), (_, last) = min(group), max(group)
        span = [site for position in range(first, last + 1) if (site := (block, position)) in self.flows]
        after, before = {position for _, position in group}, {position for _, position in group}
        for site in span:
            if not self.flows[site].is_control and after.intersection(self.flows[site].sources.values()):
                after.add(site[1])
        for site in reversed(span):
            if site[1] in before:
                before.update(source for source in self.flows[site].sources.values() if source is not None)
        return [site for site in span if site[1] in after and site[1] in before]

    def cut(self, sites: Sequence[Site], seen: Mapping[Site, Seen], every_result: bool = False) -> Piece:
        """Return some ops of a block as a program. A variable that is written twice gets two names in it."""
        block = oarlock.Block()
        piece = Piece(sites, Program([block]), {}, [])
        versions: dict[tuple[int | None, str], str] = {}

        def declare(source: int | None, name: str, like: Array | None, persistable: bool = False) -> str:
            own = name
            while own in block.variables:
                own += "_"
            dtype, shape = ("float32", ()) if like is None else (like.dtype.name, like.shape)
            block.variables[own] = oarlock.Variable(own, dtype, shape, persistable)
            versions[source, name] = own
            return own

        for site in sites:
            flow, op, (read, written) = self.flows[site], self.program.blocks[site[0]].ops[site[1]], seen[site]
            for name, source in flow.sources.items():
                if (source, name) not in versions:
                    constant = self._is_constant(flow, name)
                    values = piece.program.params if constant else piece.feed
                    values[declare(source, name, read[name], constant)] = read[name]
            reads = {name: versions[source, name] for name, source in flow.sources.items()}
            writes = {name: declare(flow.position, name, written.get(name)) for name in flow.writes}
            # An output that the op does not write, such as a stored mean, goes on naming its input.
            outputs = _renamed_slots(op.outputs, reads | writes)
            attrs = {name: _renamed(value, reads) for name, value in op.attrs.items()}
            block.ops.append(oarlock.Op(op.type, _renamed_slots(op.inputs, reads), outputs, attrs))
            for name in self.results(site, () if every_result else sites):
                if name in written:
                    piece.program.outputs.append(writes[name])
                    piece.expected.append((name, written[name]))
        piece.program.inputs = list(piece.feed)
        return piece
