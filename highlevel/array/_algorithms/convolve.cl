// Direct convolution. Output i is the sum over k of signal[i + k - before] * taps[k], for the k at which the signal has
// an element. A work-item makes OUTPUTS neighbouring outputs. Where that leaves too few work-items, the taps are cut
// into parts too, each with outputs of its own, and the host adds those.
//
// Element  the type in memory. Signed integers are taken as unsigned ones, which wrap around alike.
// Sum      the type of the arithmetic, which is at least as wide as int
// Vector   WIDTH of those, with READ and WRITE
// BOOLEAN  1 if the sum is an "or" and the product an "and"
// STEP     the taps of one turn of the loop. They share most of their loads where WIDTH is 1.

// A product and a sum may be rounded as one, as in the matrix product.
#pragma OPENCL FP_CONTRACT ON

#define VECTORS 4
#define OUTPUTS (VECTORS * WIDTH)
#define RUN 256  // Only so many products are added one after the other, which keeps the rounding errors small.

#if BOOLEAN
#define ADD(x, y) ((x) | (y))
#define ADD_PRODUCT(sum, a, b) ((sum) | ((a) & (b)))
#else
#define ADD(x, y) ((x) + (y))
#define ADD_PRODUCT(sum, a, b) ((sum) + (a) * (b))
#endif

typedef struct {
    long signal_offset, length;
    long tap_offset, tap_stride, taps;
    long before, count;
    long tiles, parts, part;
} Values;

static inline void add_tap(Vector *sums, __global const Element *first, Sum tap) {
#pragma unroll
    for (int r = 0; r < VECTORS; r++) sums[r] = ADD_PRODUCT(sums[r], READ(first + r * WIDTH), (Vector)(tap));
}

__kernel void convolve(__global const Element *signal, __global const Element *taps, __global Element *out, Values v) {
    const long item = TASK * BLOCK + get_local_id(0), part = item / v.tiles, first = (item - part * v.tiles) * OUTPUTS;
    if (part >= v.parts) return;
    signal += v.signal_offset, taps += v.tap_offset, out += part * v.count + first;
    const long shift = first - v.before, from = part * v.part, to = min(from + v.part, v.taps);

    // These taps meet the signal for all of the outputs.
    const long low = clamp(-shift, from, to), high = clamp(v.length - shift - (OUTPUTS - 1), low, to);
    Vector totals[VECTORS];
#pragma unroll
    for (int r = 0; r < VECTORS; r++) totals[r] = (Vector)(0);
    for (long start = low; start < high; start += RUN) {
        __global const Element *x = signal + (shift + start), *tap = taps + start * v.tap_stride;
        const int run = (int)min(high - start, (long)RUN);
        Vector sums[VECTORS];
#pragma unroll
        for (int r = 0; r < VECTORS; r++) sums[r] = (Vector)(0);
        int k = 0;
        for (; STEP > 1 && k + STEP <= run; k += STEP) {
#pragma unroll
            for (int j = 0; j < STEP; j++) add_tap(sums, x + k + j, tap[(k + j) * v.tap_stride]);
        }
        for (; k < run; k++) add_tap(sums, x + k, tap[k * v.tap_stride]);
#pragma unroll
        for (int r = 0; r < VECTORS; r++) totals[r] = ADD(totals[r], sums[r]);
    }
    if (low == from && high == to && first + OUTPUTS <= v.count) {
#pragma unroll
        for (int r = 0; r < VECTORS; r++) WRITE(Element, totals[r], out + r * WIDTH);
        return;
    }

    // Near the ends, each output has a few more taps. Zeros in place of the missing signal would turn an infinite tap
    // into NaN.
    Sum each[OUTPUTS];
#pragma unroll
    for (int r = 0; r < VECTORS; r++) WRITE(Sum, totals[r], each + r * WIDTH);
    for (int i = 0; i < OUTPUTS && first + i < v.count; i++) {
        const long begin = max(from, -shift - i), end = min(to, v.length - shift - i);
        Sum sum = 0;
        for (long k = begin; k < min(low, end); k++)
            sum = ADD_PRODUCT(sum, (Sum)signal[shift + i + k], (Sum)taps[k * v.tap_stride]);
        for (long k = max(high, begin); k < end; k++)
            sum = ADD_PRODUCT(sum, (Sum)signal[shift + i + k], (Sum)taps[k * v.tap_stride]);
        out[i] = (Element)ADD(each[i], sum);
    }
}
