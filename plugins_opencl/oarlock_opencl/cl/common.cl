// What every program starts with. T is the element type, and TV a vector of LANES of them.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT ON

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define INLINE static inline __attribute__((always_inline))

// A tensor arrives as a buffer, which is null if it is absent, and an offset in bytes.
#define IN(name) global const char *name##_memory, ulong name##_offset
#define OUT(name) global char *name##_memory, ulong name##_offset
#define READ(type, name) global const type *name = name##_memory ? (global const type *)(name##_memory + name##_offset) : 0
#define WRITE(type, name) global type *name = (global type *)(name##_memory + name##_offset)

// Opens a kernel that has `items` to do, one for each work-item.
#define ITEM(item) if (get_global_id(0) >= (size_t)items) return; int item = get_global_id(0)

// A kernel that meets a bad index or divisor reports it and carries on safely; the host then raises.
#define FAULT OUT(fault), int fault_site
#define FAIL(value) report((global int *)(fault_memory + fault_offset), fault_site, value)
INLINE int report(global int *fault, int site, long value) {
    if (atomic_cmpxchg(fault, 0, site) == 0) *(global long *)(fault + 2) = value;
    return 0;
}

INLINE bool below(long index, int limit) { return (ulong)index < (ulong)limit; }
INLINE int least(int a, int b) { return a < b ? a : b; }
INLINE int ceil_div(int a, int b) { return a / b + (a % b != 0); }

#if LANES == 1
typedef T TV;
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#elif defined __clang__
// The same as vload and vstore, which some builds of PoCL do not inline.
typedef JOIN(T, LANES) TV;
typedef TV __attribute__((aligned(sizeof(T)))) LooseTV;
INLINE TV __attribute__((overloadable)) LOAD(global const T *pointer) { return *(global const LooseTV *)pointer; }
INLINE TV __attribute__((overloadable)) LOAD(const T *pointer) { return *(const LooseTV *)pointer; }
INLINE void __attribute__((overloadable)) STORE(TV value, global T *pointer) { *(global LooseTV *)pointer = value; }
INLINE void __attribute__((overloadable)) STORE(TV value, T *pointer) { *(LooseTV *)pointer = value; }
#else
typedef JOIN(T, LANES) TV;
#define LOAD(pointer) JOIN(vload, LANES)(0, pointer)
#define STORE(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#endif

// The first `count` elements of a vector, or all if there are that many. Nothing past them is touched.
INLINE TV load_some(global const T *pointer, int count, T filler) {
    if (count >= LANES) return LOAD(pointer);
    T lanes[LANES];
    for (int i = 0; i < LANES; i++) lanes[i] = i < count ? pointer[i] : filler;
    return LOAD(lanes);
}

INLINE void store_some(TV value, global T *pointer, int count) {
    if (count >= LANES) {
        STORE(value, pointer);
        return;
    }
    T lanes[LANES];
    STORE(value, lanes);
    // In halves, quarters and so on. A plain loop becomes a masked store, which is very slow on some processors.
#pragma unroll
    for (int piece = LANES / 2; piece > 0; piece /= 2) {
        const int start = count & -2 * piece;
        if (count & piece) {
#pragma unroll
            for (int i = 0; i < piece; i++) pointer[start + i] = lanes[start + i];
        }
    }
}

// As in NumPy, a NaN in either operand is the result.
#define MAXIMUM(a, b) (((a) > (b) || (a) != (a)) ? (a) : (b))
#define MINIMUM(a, b) (((a) < (b) || (a) != (a)) ? (a) : (b))
