"""Non-maximum suppression. A detection is known by the offset of its score."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock import Array, BoundCall, Kernel
from oarlock_lang.cache import routine
from oarlock_lang.kernels.common import PRECISE_FLOATS, execute
from oarlock_lang.kernels.sorting import sort_best
from oarlock_lang.language.functions import any_, at_least, at_most, exp, maximum, minimum, unravel
from oarlock_lang.language.tracer import Tracer
from oarlock_lang.language.values import Expr, cast, where
from oarlock_lang.routines import flat
from oarlock_ops.kernels.regions import check_counts

Box = Sequence[Expr]


def _sides(a: Box, b: Box) -> list[Expr]:
    return [minimum(a[n + 2], b[n + 2]) - maximum(a[n], b[n]) for n in (0, 1)]


def _overlap(a: Box, b: Box, extra: Any) -> Expr:
    def area(box: Box) -> Expr:
        width, height = box[2] - box[0], box[3] - box[1]
        return where((width < 0) | (height < 0), 0, (width + extra) * (height + extra))

    (width, height), apart = _sides(a, b), (b[0] > a[2]) | (b[1] > a[3]) | (b[2] < a[0]) | (b[3] < a[1])
    shared = (width + extra) * (height + extra)
    return where(apart, 0, shared / (area(a) + area(b) - shared))


class _Shelf:
    """Boxes that have been seen, with a row for each coordinate, so that a new one meets a vector of them at a time."""

    def __init__(self, k: Tracer, memory: Any, room: Any) -> None:
        self._k, self.rows, self.count = k, [memory.at(n * room) for n in range(5)], k.var(0)

    def add(self, *numbers: Expr) -> None:
        for row, number in zip(self.rows, numbers, strict=False):
            row[self.count] = number
        self.count += 1

    def each(self, rows: int = 4) -> Iterator[list[Expr]]:
        for j, count in self._k.vectors(self.count):
            yield [row.load(j, count) for row in self.rows[:rows]]

    def has(self, clashes: Callable[[Box], Expr]) -> Expr:
        found = self._k.var(self._k.zeros("bool"))
        for others in self.each():
            found |= clashes(others)
        return any_(found)


@routine
def suppress(k: Tracer, boxes: Any, memory: Any, out: Any, total: Any, threshold: Any) -> None:
    for _ in k.items():
        kept = _Shelf(k, memory, boxes.shape[0])
        for position in k.range(boxes.shape[0]):
            box = [boxes[position, n] for n in range(4)]

            def clashes(other: Box) -> Any:
                width, height = (maximum(side, 0) for side in _sides(box, other))
                first, second = ((x[2] - x[0]) * (x[3] - x[1]) for x in (other, box))
                return width * height / (first + second - width * height) > threshold

            with k.when(~kept.has(clashes)):
                out[kept.count] = position
                kept.add(*box)
        total[0] = kept.count


def _suppress(call: BoundCall) -> list[Array]:
    boxes: Any = call.inputs[0]
    count, empty = boxes.shape[0], call.device.empty
    out, total = empty((count,), "int64"), empty((1,), "int64")
    threshold = np.dtype(boxes.dtype).type(call.args["threshold"])
    execute(call, suppress(1, count**2, boxes, empty((5 * count,), boxes.dtype), out, total, threshold))
    return [out._replace(shape=(int(total.numpy()[0]),)).numpy()]


class Scene(NamedTuple):
    boxes: Any
    scores: Any
    #: The scores that detections end with.
    values: Any
    #: Where each image's boxes start, and the last one's end.
    firsts: Any
    classes: Any
    #: Lists of detections: room for each class of each image, and how many each has.
    lists: Any
    counts: Any

    def image(self, image: Any) -> tuple[Expr, Expr]:
        first, end = (cast(self.firsts[image + n], "index") for n in (0, 1))
        return first, end - first

    def identify(self, image: Any, entry: Any, by_box: bool) -> tuple[Expr, Expr]:
        """Return its class and box. Scores are [boxes, classes] if `by_box`, else [images, classes, boxes]."""
        if by_box:
            return unravel(entry, self.classes)[1], entry
        first, size = self.image(image)
        label, box = unravel(entry - first * self.classes, size)
        return label, first + box


@routine
def within_classes(
    k: Tracer, scene: Scene, memory: Any, limits: Any, numbers: Any, *, by_box: bool, decay: str
) -> None:
    """An item lists what one class of one image keeps."""
    (room, most, background), (lowest, extra, threshold, rate) = limits, numbers
    for item in k.items():
        image, label = unravel(item, scene.classes)
        (first, size), scores, found, listed = scene.image(image), scene.scores, k.var(0), k.var(0)
        entries = scene.lists.at(first * scene.classes + label * size)
        for box in k.range(where(label == background, 0, size)):
            entry = first * scene.classes + (box * scene.classes + label if by_box else label * size + box)
            with k.when(scores[entry] > lowest):
                entries[found] = entry
                found += 1

        def worse(a: Expr, b: Expr) -> Any:
            return scores[a] < scores[b] if decay else (scores[a] < scores[b]) | (scores[a] == scores[b]) & (a > b)

        sort_best(k, entries, at_most(found, room), found, worse)
        seen, bound = _Shelf(k, memory.at(item * 5 * room), room), k.var(threshold)
        for position in k.range(at_most(found, room)):
            entry = cast(entries[position], "index")
            corners = [scene.boxes[4 * scene.identify(image, entry, by_box)[1] + n] for n in range(4)]
            if decay:
                worst, factor = k.var(k.zeros(scores.dtype)), k.var(k.zeros(scores.dtype) + 1)
                for *other, own in seen.each(5):
                    overlap = _overlap(corners, other, extra)
                    worst.set(at_least(worst, overlap))
                    if decay == "gaussian":
                        factor.set(at_most(factor, exp((own * own - overlap * overlap) * rate)))
                    else:
                        factor.set(at_most(factor, (1 - overlap) / (1 - own)))
                seen.add(*corners, k.max(worst))
                scene.values[entry] = value = scores[entry] * k.reduce("min", factor)
                stays = value > threshold
            else:
                k.stop(listed >= most)
                stays = ~seen.has(lambda other: ~(_overlap(corners, other, extra) <= bound))
            with k.when(stays):
                entries[listed] = entry
                listed += 1
                if not decay:
                    seen.add(*corners)
                    bound.set(where((rate < 1) & (bound > 0.5), bound * rate, bound))
        scene.counts[item] = listed


@routine
def across_classes(k: Tracer, scene: Scene, totals: Any, most: Any, *, by_box: bool, by_score: bool) -> None:
    """An item lists the best detections of one image, in their final order."""
    for image in k.items():
        (first, size), found, values = scene.image(image), k.var(0), scene.values
        entries = scene.lists.at(first * scene.classes)
        for label in k.range(scene.classes):
            for position in k.range(scene.counts[image * scene.classes + label]):
                entries[found] = entries[label * size + position]
                found += 1

        def later(a: Expr, b: Expr, within: Expr) -> Expr:
            first, second = (scene.identify(image, entry, by_box)[0] for entry in (a, b))
            return (first > second) | (first == second) & within

        def worse(a: Expr, b: Expr) -> Any:
            is_lower = values[a] < values[b]
            return is_lower if by_score else is_lower | (values[a] == values[b]) & later(a, b, a > b)

        totals[image] = kept = at_most(found, most)
        sort_best(k, entries, kept, found, worse)
        if not by_score:
            sort_best(k, entries, kept, kept, lambda a, b: later(a, b, a > b if by_box else worse(a, b)))


@routine
def report(k: Tracer, scene: Scene, starts: Any, out: Any, indices: Any, *, by_box: bool) -> None:
    for image in k.items():
        for row in k.range(starts[image], starts[image + 1]):
            entry = cast(scene.lists[scene.image(image)[0] * scene.classes + row - starts[image]], "index")
            label, box = scene.identify(image, entry, by_box)
            indices[row, 0] = box
            out[row, 0], out[row, 1] = label, scene.values[entry]
            for n in range(4):
                out[row, 2 + n] = scene.boxes[4 * box + n]


def _limited(top_k: int, count: int) -> int:
    return int(min(top_k, count) if top_k >= 0 else count)


def _detect(call: BoundCall) -> list[Array]:
    inputs: Any = (*call.inputs, None)
    (boxes, scores, counts), args, empty = inputs[:3], call.args, call.device.empty
    by_box, classes, decays = counts is not None, scores.shape[1], call.spec.name == "decay_classes"
    if by_box:
        sizes = [x.stop - x.start for x in check_counts(counts.numpy(), boxes.shape[0])]
    else:
        sizes = [scores.shape[2]] * scores.shape[0]
    images, longest = len(sizes), max(sizes, default=0)
    room, most = _limited(args["nms_top_k"], longest), _limited(args["keep_top_k"], scores.size)
    values = empty((scores.size,), scores.dtype) if decays else flat(scores)
    lists = empty((scores.size,), "int64"), empty((images * classes,), "int64")
    scene = Scene(flat(boxes), flat(scores), values, np.cumsum([0, *sizes], dtype=np.int64), classes, *lists)
    rule = (args["post_threshold"], args["sigma"] or 0) if decays else (args["nms_threshold"], args["nms_eta"])
    numbers = tuple(np.array([args["score_threshold"], not args["normalized"], *rule], scores.dtype))
    decay = "" if not decays else "linear" if args["sigma"] is None else "gaussian"
    memory, totals = empty((images * classes * 5 * room,), scores.dtype), empty((images,), "int32")
    given = scene, memory, (room, most, int(args["background_label"])), numbers
    within = within_classes(images * classes, longest + 100 * room, *given, by_box=by_box, decay=decay)
    execute(call, within, across_classes(images, 100 * classes, scene, totals, most, by_box=by_box, by_score=decays))
    starts = np.cumsum([0, *(found := totals.numpy())], dtype=np.int64)
    out, indices = empty((int(starts[-1]), 6), scores.dtype), empty((int(starts[-1]), 1), "int32")
    execute(call, report(images, 100, scene, starts, out, indices, by_box=by_box))
    if args.get("mark_empty") and not out.size:
        return [np.full((1, 1), -1, out.dtype), indices.numpy(), np.ones(1, np.int32)]
    return [out.numpy(), indices.numpy(), found]


_RUNS = {"suppress": _suppress, "suppress_classes": _detect, "decay_classes": _detect}
KERNELS = [Kernel(name, run, PRECISE_FLOATS, eager=True) for name, run in _RUNS.items()]
