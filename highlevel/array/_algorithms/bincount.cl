// Counting how many elements each bin has. An element is the number of its bin, or with EDGES it lies between two of
// them. Those that have no bin are left out.

typedef struct {
    long offset, edges_offset, weight_offset;
    long stride, weight_stride;
    long n, chunk, bins;
} Values;

#if EDGES
#define EDGES_PARAMETER __global const Edge *edges,
#define READ_EDGES const Span span = span_of(edges += v.edges_offset, v.bins)
#define BIN(x) bin_of(x, guess_of(x, span), edges, span, v.bins)

typedef struct {
    Edge first, last;
    Real scale;  // bins for each unit, if they are of one width
    int last_guess;
} Span;

static inline Span span_of(__global const Edge *edges, long bins) {
    const Real scale = (Real)bins / ((Real)edges[bins] - (Real)edges[0]);
    const Span span = {edges[0], edges[bins], scale, min(bins - 1, (long)INT_MAX - 1)};
    return span;
}

// Only the edges decide on a bin. Arithmetic gives a guess, which spares the search if it is right.
static inline int guess_of(Edge x, Span span) {
    const Real place = ((Real)x - (Real)span.first) * span.scale;
    const int guess = (int)((place >= 0) & (place < 0x1p31f) ? place : 0);
    return guess < span.last_guess ? guess : span.last_guess;
}

static inline bool is_in(Edge x, __global const Edge *edges, int bin) {
    return (edges[bin] <= x) & (x < edges[bin + 1]);
}

// The last bin that begins at or before x.
static inline ulong bin_of(Edge x, int guess, __global const Edge *edges, Span span, long bins) {
    if (is_in(x, edges, guess)) return guess;
    if (!(x >= span.first && x <= span.last)) return bins;
    long low = 0;
    for (long choices = bins; choices > 1; choices -= choices / 2)
        low += -(long)(edges[low + choices / 2] <= x) & choices / 2;
    return low;
}
#else
#define EDGES_PARAMETER
#define READ_EDGES
#define BIN(x) (x)
#endif

#if WEIGHTED
#define WEIGHTS_PARAMETER __global const Count *weights,
#define WEIGHT(i) weights[v.weight_offset + (i) * v.weight_stride]
#else
#define WEIGHTS_PARAMETER
#define WEIGHT(i) 1
#endif

#if BLOCK == 1

// For processors. Each work-item fills a table of its own, and the host adds the tables.
#define RUN 32

__kernel void bincount(__global const Element *elements, EDGES_PARAMETER WEIGHTS_PARAMETER __global Count *tables,
                       Values v) {
    const long task = get_global_id(0), end = min((task + 1) * v.chunk, v.n);
    __global Count *table = tables + task * v.bins;
    READ_EDGES;
    long i = task * v.chunk;
#if EDGES
    // A run's guesses are made in vectors. All are checked before any bin is written, since a processor may hold loads
    // back until it knows where earlier stores go.
    for (; i + RUN <= end; i += RUN) {
        Edge values[RUN];
        int guesses[RUN], hits = 0;
        if (v.stride == 1)
            for (int j = 0; j < RUN; j++) values[j] = elements[v.offset + i + j];
        else
            for (int j = 0; j < RUN; j++) values[j] = elements[v.offset + (i + j) * v.stride];
        for (int j = 0; j < RUN; j++) guesses[j] = guess_of(values[j], span);
        for (int j = 0; j < RUN; j++) hits += is_in(values[j], edges, guesses[j]);
        if (hits == RUN) {
            for (int j = 0; j < RUN; j++) table[guesses[j]] += WEIGHT(i + j);
            continue;
        }
        ulong bins[RUN];
        for (int j = 0; j < RUN; j++) bins[j] = bin_of(values[j], guesses[j], edges, span, v.bins);
        for (int j = 0; j < RUN; j++)
            if (bins[j] < (ulong)v.bins) table[bins[j]] += WEIGHT(i + j);
    }
#endif
    for (; i < end; i++) {
        const Element x = elements[v.offset + i * v.stride];
        const ulong bin = BIN(x);
        if (bin < (ulong)v.bins) table[bin] += WEIGHT(i);
    }
}

#elif WEIGHTED

// For graphics cards. Each block fills a table of its own, of at most LOCAL_BINS, and the host adds the tables. Atomic
// additions of floats would round differently in each run. So each bin has one owner, who adds its weights in order.
#define WORDS (BLOCK / 32)

__kernel void bincount(__global const Element *elements, EDGES_PARAMETER WEIGHTS_PARAMETER __global Count *tables,
                       Values v) {
    __local Count table[LOCAL_BINS], offered[BLOCK];
    __local int bins[BLOCK];
    __local uint senders[WORDS][BLOCK];  // for each owner, a bit for each work-item that has a weight for it
    const int me = get_local_id(0);
    const long task = TASK, end = min((task + 1) * v.chunk, v.n);
    for (int bin = me; bin < v.bins; bin += BLOCK) table[bin] = 0;
    for (int word = 0; word < WORDS; word++) senders[word][me] = 0;
    READ_EDGES;
    for (long first = task * v.chunk; first < end; first += BLOCK) {
        const long i = min(first + me, end - 1);
        const Count weight = WEIGHT(i);
        const Element x = elements[v.offset + i * v.stride];
        const ulong bin = BIN(x);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (first + me < end && bin < (ulong)v.bins) {
            bins[me] = bin, offered[me] = weight;
            atomic_or(&senders[me / 32][bin % BLOCK], 0x80000000u >> me % 32);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int word = 0; word < WORDS; word++) {
            for (uint bits = senders[word][me]; bits; bits ^= 0x80000000u >> clz(bits)) {
                const int sender = 32 * word + clz(bits);
                table[bins[sender]] += offered[sender];
            }
            senders[word][me] = 0;
        }
    }
    for (int bin = me; bin < v.bins; bin += BLOCK) tables[task * v.bins + bin] = table[bin];
}

#else

// For graphics cards. Whole numbers add up alike in any order, so atomic additions give the same result each time.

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
        const Element x = elements[v.offset + i * v.stride];
        const ulong bin = BIN(x);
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
