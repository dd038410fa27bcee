// The transforms around the products of Winograd's method; see kernels/winograd.py. A work-item does `span` channels of
// one patch, which gives `side` by `side` outputs from two more inputs, or points, each way.

typedef struct {
    // `first` is the first patch of this batch.
    int side, first, span;
    // The scratch memory is [points, patches, channels]. Elements from one point to the next, and one patch to the next.
    int point_step, patch_step;
} Patches;

#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define ROLLED(i, n) _Pragma("unroll 1") for (int i = 0; i < (n); i++)

#define OPEN_PATCH(channels) \
    ITEM(item); \
    READ(T, x); \
    const int spans = ceil_div(channels, p.span), patch = p.first + item / spans, begin = item % spans * p.span; \
    const int columns = ceil_div(g.across.size, p.side), lines = ceil_div(g.down.size, p.side); \
    const int px = patch % columns * p.side, py = patch / columns % lines * p.side, image = patch / columns / lines; \
    const int end = least(begin + p.span, channels); \
    x += image * g.down.length * g.across.length * g.inputs; \
    points += item / spans * p.patch_step

// Turns a line of inputs into points. Callers pass a constant for `side`, here and below.
INLINE void line_to_points(const int side, const TV *d, TV *to) {
    if (side == 2) {
        to[0] = d[2] - d[0], to[1] = d[2] + d[1], to[2] = d[2] - d[1], to[3] = d[3] - d[1];
        return;
    }
    const T a = INNER * INNER, b = OUTER * OUTER;
    const TV inner_even = d[4] - b * d[2], inner_odd = d[3] - b * d[1];
    const TV outer_even = d[4] - a * d[2], outer_odd = d[3] - a * d[1];
    to[0] = inner_even - a * (d[2] - b * d[0]);
    to[1] = inner_even + INNER * inner_odd, to[2] = inner_even - INNER * inner_odd;
    to[3] = outer_even + OUTER * outer_odd, to[4] = outer_even - OUTER * outer_odd;
    to[5] = d[5] - b * d[3] - a * inner_odd;
}

INLINE void line_from_points(const int side, const TV *m, TV *to) {
    const TV even = m[1] + m[2], odd = m[1] - m[2];
    if (side == 2) {
        to[0] = m[0] + even, to[1] = odd + m[3];
        return;
    }
    const TV outer_even = m[3] + m[4], outer_odd = m[3] - m[4];
    to[0] = m[0] + even + outer_even;
    to[1] = INNER * odd + OUTER * outer_odd;
    to[2] = INNER * INNER * even + OUTER * OUTER * outer_even;
    to[3] = INNER * INNER * INNER * odd + (OUTER * OUTER * OUTER * outer_odd + m[5]);
}

INLINE void patch_to_points(const int side, global const T *x, global T *points, const Geometry g, int point_step, int top,
                            int left, int count) {
    TV line[6], across[6][6], done[6];
    ROLLED(i, side + 2) {
        const bool inside = below(top + i, g.down.length);
        UNROLLED(j, side + 2) {
            line[j] = 0;
            if (inside && below(left + j, g.across.length))
                line[j] = load_some(x + ((top + i) * g.across.length + left + j) * g.inputs, count, 0);
        }
        line_to_points(side, line, across[i]);
    }
    ROLLED(j, side + 2) {
        UNROLLED(i, side + 2) line[i] = across[i][j];
        line_to_points(side, line, done);
        UNROLLED(i, side + 2) *(global TV *)(points + (i * (side + 2) + j) * point_step) = done[i];
    }
}

kernel void winograd_input(IN(x), OUT(points), const Geometry g, const Patches p, int items) {
    WRITE(T, points);
    OPEN_PATCH(g.inputs);
    const int top = py - g.down.before, left = px - g.across.before;
    for (int c = begin; c < end; c += LANES) {
        if (p.side == 2) patch_to_points(2, x + c, points + c, g, p.point_step, top, left, g.inputs - c);
        else patch_to_points(4, x + c, points + c, g, p.point_step, top, left, g.inputs - c);
    }
}

// Returns whether the first `height` by `width` sums have kept their digits; see MAX_CONTRAST in the shared toolkit.
INLINE bool patch_from_points(const int side, global const T *points, int point_step, TV (*sums)[4], int height,
                              int width) {
    TV line[6], across[6][4], done[4], probe = 0, most = 0;
    ROLLED(i, side + 2) {
        UNROLLED(j, side + 2) line[j] = *(global const TV *)(points + (i * (side + 2) + j) * point_step);
        line_from_points(side, line, across[i]);
    }
    ROLLED(j, side) {
        UNROLLED(i, side + 2) line[i] = across[i][j];
        line_from_points(side, line, done);
        UNROLLED(i, side) {
            const TV size = fabs(done[i]);
            sums[i][j] = done[i], probe += done[i], most = size > most ? size : most;
        }
    }
    T lanes[LANES], bound = 0;
    JOIN(vstore, LANES)(most, 0, lanes);
    UNROLLED(i, LANES) bound = lanes[i] > bound ? lanes[i] : bound;
    bound /= MAX_CONTRAST;
    bool is_sound = all(probe - probe == 0);
    ROLLED(i, height) ROLLED(j, width) is_sound &= any(fabs(sums[i][j]) >= bound);
    return is_sound;
}

INLINE TV direct_sum(global const T *x, global const T *weight, const Geometry g, int top, int left) {
    TV sum = 0;
    ROLLED(tap, 9) {
        const int y = top + tap / 3, at = left + tap % 3;
        const bool inside = below(y, g.down.length) && below(at, g.across.length);
        ROLLED(k, g.inputs) {
            const T value = inside ? x[(y * g.across.length + at) * g.inputs + k] : 0;
            sum += value * *(global const TV *)(weight + (tap * g.inputs + k) * PANEL);
        }
    }
    return sum;
}

kernel void winograd_output(IN(x), IN(weight), IN(bias), IN(residual), OUT(out), IN(points), const Geometry g,
                            const Patches p, const Epilogue epilogue, int items) {
    READ(T, weight); READ(T, bias); READ(T, residual); WRITE(T, out); READ(T, points);
    OPEN_PATCH(g.outputs);
    const int height = least(p.side, g.down.size - py), width = least(p.side, g.across.size - px);
    const int target = image * g.image_size + py * g.down.out_step + px * g.outputs;
    for (int c = begin; c < end; c += LANES) {
        TV sums[4][4];
        const bool is_sound = p.side == 2 ? patch_from_points(2, points + c, p.point_step, sums, height, width)
                                          : patch_from_points(4, points + c, p.point_step, sums, height, width);
        if (!is_sound) {  // the transforms have spread an outlier, an infinity or a NaN over the patch
            global const T *factors = weight + c / PANEL * g.panel_size + c % PANEL;
            ROLLED(i, height) ROLLED(j, width)
                sums[i][j] = direct_sum(x, factors, g, py + i - g.down.before, px + j - g.across.before);
        }
        const TV added = bias ? load_some(bias + c, g.outputs - c, 0) : (TV)0;
        ROLLED(i, height) ROLLED(j, width)
            finish(sums[i][j] + added, epilogue, residual, out, target + i * g.down.out_step + j * g.outputs + c, g.outputs - c);
    }
}
