"""The product kernel in the CPU shape, and what the GPU shape shares.

It does matrix products and dense convolutions, over packed weights.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import oarlock_lang as lang
from oarlock_lang import Part, Tracer, at_most, below, ceil_div, fma, unravel, where
from oarlock_lang.epilogues import Epilogue, Terms
from oarlock_lang.language.halves import computed_as
from oarlock_opencl.geometry import PANEL

routine = lang.routines_of("oarlock_opencl")

#: On a CPU, an item takes this many tiles of rows through one panel.
BLOCK_TILES = 8
_UNROLLED = 4


class Problem(NamedTuple):
    x: Any
    weight: Any
    out: Any
    epilogue: Epilogue
    #: For each product of a batch or group of a convolution: where its x, weights, output and bias start.
    starts: Any
    down: Any
    across: Any
    #: Output pixels in all; elements in an input pixel; inputs and outputs of one product.
    rows: Any
    channels: Any
    inputs: Any
    outputs: Any
    #: Elements in a panel of weights, and in an output image.
    panel_size: Any
    image_size: Any

    def pixel(self, image: Any, y: Any, x: Any) -> list[Any]:
        """Return the first row of an output pixel's image, its window's top and left, and its own offset."""
        down, across = self.down, self.across
        target = image * self.image_size + y * down.out_step + x * across.out_step
        return [image * down.length, y * down.stride - down.before, x * across.stride - across.before, target]


def finish(k: Tracer, epilogue: Epilogue, activation: Terms, out: Any, sums: Any, offset: Any, count: Part) -> None:
    """`sums` has the bias already."""
    total = k.var(sums)
    epilogue.add_residual(k, [total], [offset], [count])
    epilogue.activate(k, activation, [total])
    out.store(offset, total, count)


@routine
def product_on_cpu(k: Tracer, g: Problem, zeros: Any, *, height: int, activation: Terms) -> None:
    """The register tile is `height` rows of one panel. Without `zeros` to read outside the image, x is a matrix."""
    down, across, block_rows = g.down, g.across, BLOCK_TILES * height
    spilt, targets = k.local(computed_as(g.x.dtype), height * PANEL), k.local("index", height)
    images, tops, lefts, _ = tables = [*(k.local("index", height) for _ in range(3)), targets]
    for item in k.items():
        product, block, panel = unravel(item, ceil_div(g.rows, block_rows), ceil_div(g.outputs, PANEL))
        x_start, weight_start, out_start, bias_start = (g.starts[product, n] for n in range(4))
        x, weights = g.x.at(x_start), g.weight.at(weight_start + panel * g.panel_size)
        count = Part(g.outputs - panel * PANEL, PANEL)
        first, end = block * block_rows, at_most((block + 1) * block_rows, g.rows)
        (initial,) = g.epilogue.begin(k, bias_start + panel * PANEL, [count])
        # The tiles share the fetching of the next panel, which would otherwise stall its first tile.
        pace, fetched = ceil_div(PANEL, ceil_div(end - first, height)), k.var(g.panel_size)
        image, py, px = map(k.var, unravel(first, down.size, across.size))
        for top in k.range(first, end, height):
            sums = [k.var(initial) for _ in range(height)]

            def add_products(sources: list[Any], factors: Any, depth: Any) -> None:
                ahead, middle = weights.at(fetched), depth & -_UNROLLED
                for low, high, step in (0, middle, _UNROLLED), (middle, depth, 1):
                    for i in k.range(low, high, step):
                        k.prefetch(ahead.at(i * pace))
                        for n in range(step):
                            row = factors.at(i * PANEL).load(n * PANEL, PANEL)
                            for total, source in zip(sums, sources, strict=True):
                                total.set(fma(source.at(i)[n], row, total))
                fetched.set(fetched + depth * pace)

            if zeros is None:
                add_products([x.at(at_most(top + r, end - 1) * g.channels) for r in range(height)], weights, g.inputs)
            else:
                # If a row of the window is contiguous in both the image and the weights, it can be one long product.
                is_dense = (g.channels == g.inputs) & (across.dilation == 1)
                merged = k.var(is_dense & (across.weight_step == g.inputs * PANEL))
                for r in k.range(height):
                    for table, value in zip(tables, g.pixel(image, py, px), strict=True):
                        table[r] = value
                    merged &= (lefts[r] >= 0) & (lefts[r] + across.taps <= across.length)
                    px += top + r + 1 < end
                    for inner, size, outer in (px, across.size, py), (py, down.size, image):
                        outer += inner == size
                        inner.set(where(inner == size, 0, inner))
                for ty in k.range(down.taps):
                    for tx in k.range(where(merged, 1, across.taps)):
                        sources = []
                        for r in range(height):
                            y, left = tops[r] + ty * down.dilation, lefts[r] + tx * across.dilation
                            inside = below(y, down.length) & below(left, across.length)
                            source = x.at(((images[r] + y) * across.length + left) * g.channels)
                            sources.append(zeros.unless(inside, source))
                        factors = weights.at(ty * down.weight_step + tx * across.weight_step)
                        add_products(sources, factors, where(merged, across.taps, 1) * g.inputs)
            for r, total in enumerate(sums):
                spilt.store(r * PANEL, total, PANEL)
            for r in k.range(at_most(end - top, height)):
                target = (top + r) * across.out_step if zeros is None else targets[r]
                total = spilt.load(r * PANEL, PANEL)
                finish(k, g.epilogue, activation, g.out, total, out_start + target + panel * PANEL, count)
