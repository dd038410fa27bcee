// Matrix products and convolution, CPU shape: a work-item takes one panel of weights through a block of rows, with a
// register tile of ROWS by one vector. A tile that overhangs the last row repeats that row.

#define EACH_ROW _Pragma("unroll") for (int r = 0; r < ROWS; r++)

// Unlike OpenCL's prefetch, this may be given any address.
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define PREFETCH(address) __builtin_prefetch((const void *)(address), 0, 2)
#else
#define PREFETCH(address)
#endif

// Each step also fetches `pace` more bytes from the address `ahead` into the cache.
INLINE void add_products(TV *sums, global const T *const *sources, global const TV *weights, int depth, size_t *ahead,
                         int pace) {
#pragma unroll 1
    for (long k = 0; k < depth; k++) {
        PREFETCH(*ahead);
        *ahead += pace;
        const TV row = weights[k];
        EACH_ROW sums[r] += sources[r][k] * row;
    }
}

kernel void product(PRODUCT_PARAMETERS, int panels, int blocks) {
    const int item = get_global_id(0), panel = item % panels, block = item / panels % blocks;
    OPEN_PRODUCT(item / panels / blocks);
    READ(T, zeros);
    weight += panel * g.panel_size;
    const int column = panel * LANES, count = g.outputs - column;
    const int first = block * BLOCK_ROWS, end = first + least(BLOCK_ROWS, g.rows - first);
    const TV initial = bias ? load_some(bias + column, count, 0) : (TV)0;
    const Axis down = g.down, across = g.across;
    TV sums[ROWS];
    global const T *sources[ROWS];
    // The tiles share the fetching of the next panel, which would otherwise stall its first tile.
    const int pace = ceil_div(sizeof(TV), ceil_div(end - first, ROWS));
    size_t ahead = (size_t)(weight + g.panel_size);

    if (g.image_size == 0) {  // a plain matrix
        for (int top = first; top < end; top += ROWS) {
            EACH_ROW {
                sums[r] = initial;
                sources[r] = x + least(top + r, end - 1) * g.channels;
            }
            add_products(sums, sources, (global const TV *)weight, g.inputs, &ahead, pace);
            EACH_ROW if (top + r < end) finish(sums[r], epilogue, residual, out, (top + r) * across.out_step + column, count);
        }
        return;
    }

    // If a row of the window is contiguous in both the image and the weights, it can be one long product.
    const bool mergeable = g.channels == g.inputs && across.dilation == 1 && across.weight_step == g.inputs * LANES;
    int px = first % across.size, py = first / across.size % down.size, image = first / across.size / down.size;
    for (int top = first; top < end; top += ROWS) {
        int images[ROWS], tops[ROWS], lefts[ROWS], targets[ROWS];
        bool merged = mergeable;
        EACH_ROW {
            sums[r] = initial;
            images[r] = image * down.length;
            tops[r] = py * down.stride - down.before;
            lefts[r] = px * across.stride - across.before;
            targets[r] = image * g.image_size + py * down.out_step + px * across.out_step + column;
            merged &= lefts[r] >= 0 && lefts[r] + across.taps <= across.length;
            if (top + r + 1 < end && ++px == across.size) {
                px = 0;
                if (++py == down.size) py = 0, image++;
            }
        }
        for (int ty = 0; ty < down.taps; ty++) {
            for (int tx = 0; tx < (merged ? 1 : across.taps); tx++) {
                EACH_ROW {
                    const int y = tops[r] + ty * down.dilation, left = lefts[r] + tx * across.dilation;
                    const bool inside = below(y, down.length) && below(left, across.length);
                    sources[r] = inside ? x + ((images[r] + y) * across.length + left) * g.channels : zeros;
                }
                global const T *factors = weight + ty * down.weight_step + tx * across.weight_step;
                add_products(sums, sources, (global const TV *)factors, merged ? g.inputs * across.taps : g.inputs, &ahead, pace);
            }
        }
        EACH_ROW if (top + r < end) finish(sums[r], epilogue, residual, out, targets[r], count);
    }
}
