"""Runs a model on the reference, and each op on the device as soon as the reference has its inputs and results."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import numpy.typing as npt

import oarlock
from oarlock import Array, OarlockError, Session
from oarlock_tools.diffing.comparing import Mismatch, atol_for, compare, default_rtol, is_inexact, largest
from oarlock_tools.diffing.pieces import Cutter, Piece, Seen, Site, check_case_folder
from oarlock_tools.models import Model, as_program, name_scope
from oarlock_tools.testing import ReferenceSession, make_up_inputs

# Rounding adds up along a model, so its outputs may be off by this many times what one op may.
_WHOLE_MODEL_ALLOWANCE = 10
# So may those of an engine's subgraph that has more ops than this.
_MANY_OPS = 16


class Suspect(NamedTuple):
    block: int
    position: int
    type: str
    outputs: list[str]
    scope: str
    kernels: list[str]


@dataclass
class Difference:
    """What `diff` found. It is true if there is a difference."""

    device: str
    #: "same"; "op" or "fused" if `ops` are to blame; "model" if the whole model's outputs differ although no op does;
    #: "device" if the device stopped working.
    verdict: str = "same"
    ops: list[Suspect] = field(default_factory=list)
    #: How the result differs, or else what the device raised.
    mismatch: Mismatch | None = None
    error: str | None = None
    #: How many ops were compared.
    compared: int = 0
    notes: list[str] = field(default_factory=list)
    saved: str | None = None

    def __bool__(self) -> bool:
        return self.verdict != "same"


class _Found(Exception):
    """Ends the reference's run."""


def _is_lost(device: str) -> bool:
    """Return whether even a wait fails. Then so would every op, and the first would be blamed."""
    try:
        oarlock.open_device(device).synchronize()
    except OarlockError:
        return True
    return False


def _first_mismatch(found: Sequence[Array], expected: Sequence[tuple[str, Array]], rtol: float) -> Mismatch | None:
    return next(filter(None, (compare(name, x, y, rtol) for x, (name, y) in zip(found, expected, strict=True))), None)


def _slack(piece: Piece) -> list[float]:
    """Return how far each result moves when the inputs are rounded differently. It matters where terms cancel."""
    rng, floats = np.random.default_rng(0), [x for x in piece.feed.values() if is_inexact(x)]
    with np.errstate(all="ignore"):
        nudged = {
            name: (x * (1 + float(ml_dtypes.finfo(x.real.dtype).eps) * rng.choice([-1, 1], x.shape))).astype(x.dtype)
            if is_inexact(x)
            else x
            for name, x in piece.feed.items()
        }
        # A step, as in `floor`, moves a result much further than rounding does, and must not excuse a fault.
        most = 10 * default_rtol(floats) * max(map(largest, floats), default=0)
        try:
            moved = ReferenceSession(piece.program).run(nudged)
        except OarlockError:
            return [0.0] * len(piece.expected)
        return [
            min(16 * largest(np.asarray(x - y)), most) if is_inexact(y) and x.shape == y.shape else 0.0
            for x, (_, y) in zip(moved, piece.expected, strict=True)
        ]


def _beyond_rounding(found: Sequence[Array], piece: Piece, rtol: float) -> Mismatch | None:
    if not _first_mismatch(found, piece.expected, rtol):
        return None
    results = zip(found, piece.expected, _slack(piece), strict=True)
    return next(filter(None, (compare(name, x, y, rtol, slack) for x, (name, y), slack in results)), None)


class _Search:
    def __init__(
        self, program: oarlock.Program, whole: Session, options: Mapping[str, Any], rtol: float | None
    ) -> None:
        self.result = Difference(whole.device)
        self.culprit: Piece | None = None
        self.cutter = Cutter(program, whole.placement)
        self._options, self._rtol = options, rtol
        specs = oarlock.kernel_spec_map()
        self.random = {
            site
            for site, op in self.cutter.placed.items()
            if any(use.name in specs and specs[use.name].side_effects for use in op.kernels)
        }
        groups = self.cutter.groups()
        self.watched = {site: self.cutter.results(site) for group in groups for site in group}
        self._ending = {group[-1]: group for group in groups}
        self._needed_until = {site: group[-1] for group in groups for site in group}
        self._seen: dict[Site, Seen] = {}
        self._compared: set[Site] = set()
        self._in_loops: dict[object, Session] = {}

    def rtol(self, arrays: Sequence[Array]) -> float:
        return default_rtol(arrays) if self._rtol is None else self._rtol

    def piece_rtol(self, piece: Piece) -> float:
        rtol = self.rtol([*piece.feed.values(), *(array for _, array in piece.expected)])
        return rtol * _WHOLE_MODEL_ALLOWANCE if len(piece.sites) > _MANY_OPS else rtol

    def see(self, block: int, position: int, read: dict[str, Array], written: dict[str, Array]) -> None:
        self._seen[block, position] = read, written
        if group := self._ending.get((block, position)):
            self._examine(group)
            for site in group:
                if self._needed_until[site] == group[-1]:
                    del self._seen[site]

    def _examine(self, group: list[Site]) -> None:
        repeatable = [site for site in group if site not in self.random]
        self._compared.update(repeatable)
        self.result.compared = len(self._compared)
        piece = self.cutter.cut(group, self._seen)
        fault = self._judge(piece) if repeatable == group else None
        if len(group) > 1 and (fault or repeatable != group):
            for site in repeatable:
                alone = self.cutter.cut([site], self._seen)
                if own_fault := self._judge(alone):
                    self._blame(alone, own_fault)
            if isinstance(fault, Mismatch) and self._same_unfused(piece):
                return
        if fault:
            self._blame(piece, fault)

    def _session(self, piece: Piece) -> Session:
        """A piece goes to the engine, however small, exactly if it was there in the whole model."""
        placed, engine = [self.cutter.placed.get(site) for site in piece.sites], None
        if any(use.how == "engine" for op in placed if op for use in op.kernels):
            name, _, options = self._options["engine"].partition(":")
            engine = f"{name}:{options},min_ops=1"
        return Session(piece.program, self.result.device, deny=self._options["deny"], engine=engine)

    def _run(self, piece: Piece) -> list[Array]:
        kinds = [(x.ndim, x.dtype) for x in piece.feed.values()]
        key = (*piece.sites, *piece.program.outputs, *kinds)
        session = self._in_loops.get(key) or self._session(piece)
        if piece.sites[0][0] > 0:
            self._in_loops[key] = session
        return session.run(piece.feed)

    def _judge(self, piece: Piece) -> Mismatch | str | None:
        """Return how the device's results are wrong, or what it raised."""
        try:
            found, rtol = self._run(piece), self.piece_rtol(piece)
        except OarlockError as error:
            if _is_lost(self.result.device):
                self._blame(piece, str(error), "device")
            return str(error)
        return _beyond_rounding(found, piece, rtol)

    def _same_unfused(self, piece: Piece) -> bool:
        """Return whether ops that are each right give, one by one, what they give fused: a step amplified rounding."""
        apart = self.cutter.cut(piece.sites, self._seen, every_result=True)
        try:
            fused, unfused = self._run(piece), dict(zip(apart.program.outputs, self._run(apart), strict=True))
        except OarlockError:
            return False
        rtol, expected = self.piece_rtol(piece), [(name, unfused[name]) for name in piece.program.outputs]
        if _first_mismatch(fused, expected, rtol):
            return False
        cutter, values = Cutter(apart.program, ()), {**apart.program.params, **apart.feed, **unfused}
        return all(self.agrees_on(cutter, site, values) for site in cutter.flows)

    def agrees_on(self, cutter: Cutter, site: Site, values: Mapping[str, Array]) -> bool:
        """Return whether an op's results among `values` are the reference's for its inputs among them."""
        flow = cutter.flows[site]
        if flow.is_control or flow.sources.keys() - values.keys():
            return False
        piece = cutter.cut([site], {site: (values, values)})
        try:
            found = ReferenceSession(piece.program).run(piece.feed)
        except OarlockError:
            return False
        return not _first_mismatch(found, piece.expected, self.piece_rtol(piece))

    def _blame(self, piece: Piece, fault: Mismatch | str, verdict: str = "") -> None:
        self.culprit, result = piece, self.result
        result.verdict = verdict or ("op" if len(piece.sites) == 1 else "fused")
        result.mismatch, result.error = (None, fault) if isinstance(fault, str) else (fault, None)
        for site in piece.sites:
            op, placed = self.cutter.program.blocks[site[0]].ops[site[1]], self.cutter.placed.get(site)
            kernels = [f"{use.name} [{use.how}, {use.device}]" for use in placed.kernels] if placed else []
            result.ops.append(Suspect(*site, op.type, self.cutter.results(site), name_scope(op), kernels))
        if result.verdict == "fused" and result.mismatch:  # an error names its kernel itself
            with suppress(OarlockError):
                _, events = self._session(piece).profile(piece.feed)
                launched = dict.fromkeys(event.name for event in events if event.kind == "kernel")
                result.notes.append(f"together they launch: {', '.join(launched)}")
        if result.error:  # the piece numbers its ops from 0
            for index, suspect in reversed(list(enumerate(result.ops))):
                label = f"op {suspect.position} ({suspect.type})" + (f" of block {site[0]}" if site[0] else "")
                result.error = result.error.replace(f"op {index} ({suspect.type})", label)
        raise _Found

    def near_tie(self, whole: Session, feed: Mapping[str, Any], outputs: Sequence[Array]) -> str | None:
        """Return the op at which the two runs part, if it is a choice, such as a maximum, that rounding tipped."""
        cutter, program = self.cutter, self.cutter.program
        flows = [flow for site, flow in cutter.flows.items() if flow.block == 0]
        tensors = {name for name, x in program.blocks[0].variables.items() if x.kind == oarlock.VarKind.TENSOR}
        writes = [name for flow in flows for name in flow.writes]
        names = [x for f in flows if not f.is_control for x in cutter.results((0, f.position)) if x in tensors]
        names = [name for name in names if writes.count(name) == 1]
        try:
            found = Session(program, whole.device, **self._options).run(feed, [*names, *program.outputs])
            expected = ReferenceSession(program).run(feed, names)
        except OarlockError:
            return None
        rtol = _WHOLE_MODEL_ALLOWANCE * self.rtol(expected)
        parted = _first_mismatch(found[: len(names)], list(zip(names, expected, strict=True)), rtol)
        if not parted or _first_mismatch(found[len(names) :], list(zip(program.outputs, outputs, strict=True)), rtol):
            return None
        (flow,) = (flow for flow in flows if parted.variable in flow.writes)
        values = {**program.params, **{name: np.asarray(x) for name, x in feed.items()}}
        values.update(zip(names, found, strict=False))
        # A choice is discrete, or else moves few elements, as when `floor` meets a whole number.
        is_choice = not is_inexact(values[parted.variable]) or (parted.wrong or math.inf) <= (parted.size or 0) / 100
        tipped = is_choice and self.agrees_on(cutter, (0, flow.position), values)
        return f"op {flow.position} ({flow.type})" if tipped else None


def diff(
    model: Model,
    device: str | None = None,
    feed: Mapping[str, npt.ArrayLike] | None = None,
    *,
    deny: Collection[str] = (),
    engine: str | None = None,
    rtol: float | None = None,
    save: str | os.PathLike[str] | None = None,
) -> Difference:
    """Find the first op, or group of fused ops, that leaves the reference when it is given the reference's inputs.

    `feed` is made up by default, and `rtol` follows the dtype. `save` is a folder for the failing ops as a case.
    Raises `OarlockError` if the reference cannot run the model on those inputs.
    """
    if rtol is not None and not 0 <= rtol < 1:
        raise OarlockError(f"rtol must be at least 0 and less than 1, found {rtol}")
    if save is not None:
        check_case_folder(save)
    program = as_program(model)
    whole = Session(program, device, deny=deny, engine=engine)
    if not whole.outputs:
        raise OarlockError("the model has no outputs (no fetch ops), so there is nothing to compare")
    feed = make_up_inputs(whole.inputs) if feed is None else feed
    try:
        outputs: list[Array] | str = whole.run(feed)
    except OarlockError as error:
        outputs = str(error)
        if _is_lost(whole.device):
            return Difference(whole.device, "device", error=outputs)

    search = _Search(program, whole, {"deny": deny, "engine": engine}, rtol)
    result = search.result
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", oarlock.OarlockWarning)  # the whole model has given them all
        try:
            expected = ReferenceSession(program, search.watched, search.see).run(feed)
        except OarlockError:
            if search.culprit is None:
                raise
        else:
            _compare_whole(search, whole, feed, outputs, expected)
    if not result and (away := [op.type for op in whole.placement if op.fallback_reason]):
        types = ", ".join(sorted(set(away)))
        result.notes.append(f"not tried on {whole.device}, as they fall back: {len(away)} of the ops ({types})")
    if save is not None and (piece := search.culprit):
        tolerance = search.piece_rtol(piece)
        atol = min((atol_for(x, tolerance) for _, x in piece.expected if is_inexact(x)), default=0)
        try:
            piece.save(save, tolerance, atol)
            result.saved = os.fspath(save)
        except OarlockError as error:  # the finding is worth more than the case
            result.notes.append(f"no case is saved: {error}")
    elif save is not None and result:
        result.notes.append("no case is saved, since no op is to blame")
    return result


def _compare_whole(
    search: _Search, whole: Session, feed: Mapping[str, Any], outputs: list[Array] | str, expected: list[Array]
) -> None:
    result = search.result
    if isinstance(outputs, str):
        result.verdict, result.error = "model", outputs
    elif search.random:
        types = ", ".join(sorted({search.cutter.placed[site].type for site in search.random}))
        result.notes.append(f"not compared, as no two runs need agree: {types}, and so the whole model's outputs")
    else:
        arrays = {name: np.asarray(x) for name, x in feed.items()}
        model = Piece((), search.cutter.program, arrays, list(zip(whole.outputs, expected, strict=True)))
        mismatch = _beyond_rounding(outputs, model, _WHOLE_MODEL_ALLOWANCE * search.piece_rtol(model))
        if mismatch and (tie := search.near_tie(whole, feed, outputs)):
            result.notes.append(f"the output {mismatch.variable!r} differs only as rounding tips a near tie in {tie}")
        elif mismatch:
            result.verdict, result.mismatch = "model", mismatch
