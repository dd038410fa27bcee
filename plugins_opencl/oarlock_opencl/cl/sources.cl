// Tensors made from nothing.

kernel void iota(OUT(out), int items) {
    ITEM(item);
    WRITE(long, out);
    out[item] = item;
}

// The finaliser of SplitMix64.
INLINE ulong scramble(ulong bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
    return bits ^ (bits >> 31);
}

// Each number is a hash of the seed's bytes and its own position. `uniform` is a keyword since OpenCL C 2.0.
kernel void draw_uniform(IN(seed), OUT(out), int seed_bytes, int items) {
    ITEM(item);
    READ(uchar, seed); WRITE(float, out);
    ulong key = 1;
    for (int i = 0; i < seed_bytes; i++) key = scramble(key + seed[i]);
    out[item] = (scramble(key + item * 0x9e3779b97f4a7c15UL) >> 40) * 0x1p-24f;
}

kernel void next_seed(OUT(seed)) {
    WRITE(ulong, seed);
    *seed += 1;
}
