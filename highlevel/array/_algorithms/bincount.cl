// Counting how often each bin is named. The host has checked that all names are below `bins`.

typedef struct {
    long offset, stride, n;
    long chunk, bins;
    long weight_offset, weight_stride;
} Values;

#if BLOCK == 1

// For processors. Each work-item fills a table of its own, and the host adds the tables.
#if WEIGHTED
#define WEIGHTS_PARAMETER __global const Count *weights,
#define WEIGHT(i) weights[v.weight_offset + (i) * v.weight_stride]
#else
#define WEIGHTS_PARAMETER
#define WEIGHT(i) 1
#endif

__kernel void bincount(__global const Name *names, WEIGHTS_PARAMETER __global Count *tables, Values v) {
    const long task = get_global_id(0), end = min((task + 1) * v.chunk, v.n);
    __global Count *table = tables + task * v.bins;
    for (long i = task * v.chunk; i < end; i++) table[names[v.offset + i * v.stride]] += WEIGHT(i);
}

#else

// For graphics cards. Whole numbers add up alike in any order, so atomic additions give the same result each time.
#define LOCAL_BINS (16 * BLOCK)

// Not every device has atomics of 64 bits, so the carry into the upper word is made by hand.
static inline void add_count(__global uint *counts, long bin, uint count) {
    if (atomic_add(counts + 2 * bin, count) + count < count) atomic_inc(counts + 2 * bin + 1);
}

__kernel void bincount(__global const Name *names, __global uint *counts, Values v) {
    // The first bins are counted in local memory. Usually that is all of them, or the busiest.
    __local uint table[LOCAL_BINS];
    const int me = get_local_id(0), local_bins = min((long)LOCAL_BINS, v.bins);
    const long first = TASK * v.chunk, end = min(first + v.chunk, v.n);
    for (int bin = me; bin < local_bins; bin += BLOCK) table[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // A later bin that is named again and again gets one addition for all those times.
    long held = 0;
    uint times = 0;
    for (long i = first + me; i < end; i += BLOCK) {
        const long bin = names[v.offset + i * v.stride];
        if (bin < local_bins) {
            atomic_inc(table + bin);
        } else {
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
