// Counting how many elements each bin has. An element is the number of its bin, or with EDGES it lies between two of
// them. Those that have no bin are left out.

typedef struct {
    long offset, stride, n;
    long chunk, bins;
    long weight_offset, weight_stride;
} Values;

#if EDGES
#define EDGES_PARAMETER __global const Edge *edges,
#define READ_EDGES const Span span = span_of(edges, v.bins)
#define BIN(i) bin_of(elements[v.offset + (i) * v.stride], edges, span, v.bins)

typedef struct {
    Edge first, last;
    Real scale;  // bins for each unit, if they are of one width
} Span;

static inline Span span_of(__global const Edge *edges, long bins) {
    const Span span = {edges[0], edges[bins], (Real)bins / ((Real)edges[bins] - (Real)edges[0])};
    return span;
}

// The last bin that begins at or before x. Only the edges decide: arithmetic gives a guess, which spares the search.
static inline ulong bin_of(Edge x, __global const Edge *edges, Span span, long bins) {
    if (!(x >= span.first && x <= span.last)) return bins;
    const Real place = ((Real)x - (Real)span.first) * span.scale;
    const long guess = min(place >= 0 && place < 0x1p62f ? (long)place : 0, bins - 1);
    if ((edges[guess] <= x) & (x < edges[guess + 1])) return guess;
    long low = 0;
    for (long choices = bins; choices > 1; choices -= choices / 2)
        low += -(long)(edges[low + choices / 2] <= x) & choices / 2;
    return low;
}
#else
#define EDGES_PARAMETER
#define READ_EDGES
#define BIN(i) elements[v.offset + (i) * v.stride]
#endif

#if BLOCK == 1

// For processors. Each work-item fills a table of its own, and the host adds the tables.
#if WEIGHTED
#define WEIGHTS_PARAMETER __global const Count *weights,
#define WEIGHT(i) weights[v.weight_offset + (i) * v.weight_stride]
#else
#define WEIGHTS_PARAMETER
#define WEIGHT(i) 1
#endif

__kernel void bincount(__global const Element *elements, EDGES_PARAMETER WEIGHTS_PARAMETER __global Count *tables,
                       Values v) {
    const long task = get_global_id(0), end = min((task + 1) * v.chunk, v.n);
    __global Count *table = tables + task * v.bins;
    READ_EDGES;
    for (long i = task * v.chunk; i < end; i++) {
        const ulong bin = BIN(i);
        if (bin < (ulong)v.bins) table[bin] += WEIGHT(i);
    }
}

#else

// For graphics cards. Whole numbers add up alike in any order, so atomic additions give the same result each time.
#define LOCAL_BINS (16 * BLOCK)

// Not every device has atomics of 64 bits, so the carry into the upper word is made by hand.
static inline void add_count(__global uint *counts, long bin, uint count) {
    if (atomic_add(counts + 2 * bin, count) + count < count) atomic_inc(counts + 2 * bin + 1);
}

__kernel void bincount(__global const Element *elements, EDGES_PARAMETER __global uint *counts, Values v) {
    // The first bins are counted in local memory. Usually that is all of them, or the busiest.
    __local uint table[LOCAL_BINS];
    const int me = get_local_id(0), local_bins = min((long)LOCAL_BINS, v.bins);
    const long first = TASK * v.chunk, end = min(first + v.chunk, v.n);
    for (int bin = me; bin < local_bins; bin += BLOCK) table[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // A later bin that is named again and again gets one addition for all those times.
    READ_EDGES;
    ulong held = 0;
    uint times = 0;
    for (long i = first + me; i < end; i += BLOCK) {
        const ulong bin = BIN(i);
        if (bin < (ulong)local_bins) {
            atomic_inc(table + bin);
        } else if (bin < (ulong)v.bins) {
            if (times && bin != held) add_count(counts, held, times), times = 0;
            held = bin, times++;
        }
    }
    if (times) add_count(counts, held, times);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = me; bin < local_bins; bin += BLOCK)
        if (table[bin]) add_count(counts, bin, table[bin]);
}

#endif
