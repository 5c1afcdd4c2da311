// Selection by radix, from the highest byte of the keys to the lowest. The candidates for a rank are the elements whose
// keys begin with the bytes found so far. One kernel counts them by their next byte, and another chooses that byte.
// Once candidates are few, each task lists those of its part, and from then on reads only its list.

typedef struct {
    long offset;        // of the first element in the source, whose rows follow each other without gaps
    long rows, n;
    long share, parts;  // a row has so many parts, of so many elements
    long room;          // in each part's list
    long ranks;         // for each row
    long shift, flip;   // as for `digit_of`
} Values;

typedef struct {
    ulong prefix;  // the key, with zeros for the bytes that are not yet known
    ulong rank;    // among the candidates
    ulong candidates;
} Search;

#define IS_FIRST_PASS (v.shift == KEY_BITS - 8)
#define KNOWN_BITS (IS_FIRST_PASS ? 0 : ~(Key)0 << (v.shift + 8))
#define NO_LIST UINT_MAX

// Reads the prefix of each rank, and fills up with the first. The answer is whether few candidates are left.
static inline bool read_prefixes(Key *prefixes, __global const Search *searches, Values v) {
    ulong candidates = 0;
#pragma unroll
    for (int j = 0; j < MOST_RANKS; j++) {
        prefixes[j] = IS_FIRST_PASS ? 0 : searches[j < v.ranks ? j : 0].prefix;
        if (!IS_FIRST_PASS && j < v.ranks && (j == 0 || prefixes[j] != searches[j - 1].prefix))
            candidates += searches[j].candidates;
    }
    return !IS_FIRST_PASS && v.shift > 0 && candidates * LISTED <= v.n;
}

// Ranks with equal prefixes share the table of the first of them. Without any, it is MOST_RANKS.
static inline int table_of(Key prefix, const Key *prefixes) {
    int table = MOST_RANKS;
#pragma unroll
    for (int j = MOST_RANKS - 1; j >= 0; j--) table = prefix == prefixes[j] ? j : table;
    return table;
}

#if BLOCK == 1

#define RUN 32  // So many keys are made and tested at once, in vectors.
#define COPIES 4  // With several tables, a run of equal digits does not wait on one counter.

__kernel void count_candidates(__global const Bits *source, __global const Search *searches, __global uint *counts,
                               __global Bits *lists, __global uint *lengths, Values v) {
    const long task = get_global_id(0), row = task / v.parts, first = task % v.parts * v.share;
    Key prefixes[MOST_RANKS];
    const bool are_few = read_prefixes(prefixes, searches + row * v.ranks, v);
    const bool has_list = !IS_FIRST_PASS && lengths[task] != NO_LIST;
    __global Bits *list = lists + task * v.room;
    source = has_list ? list : source + v.offset + row * v.n + first;
    const long length = has_list ? lengths[task] : min(v.share, v.n - first);
    const Key known = KNOWN_BITS;
    const int shift = v.shift;
    int tables[MOST_RANKS], used = 0;
    uint digits[MOST_RANKS][COPIES][DIGITS];
    for (int j = 0; j < v.ranks; j++) {
        if (table_of(prefixes[j], prefixes) != j) continue;
        tables[used++] = j;
        for (int copy = 0; copy < COPIES; copy++)
            for (int digit = 0; digit < DIGITS; digit++) digits[j][copy][digit] = 0;
    }

    long kept = are_few && !has_list ? 0 : v.room + 1, start = 0;
    for (; start + RUN <= length; start += RUN) {
        Key keys[RUN];
        for (int i = 0; i < RUN; i++) keys[i] = key_of(source[start + i], v.flip);
        for (int k = 0; k < used; k++) {
            const int j = tables[k];
            uint hits = 0;
            for (int i = 0; i < RUN; i++) hits |= (uint)((keys[i] & known) == prefixes[j]) << i;
            if (hits == UINT_MAX && kept > v.room) {
#pragma unroll
                for (int i = 0; i < RUN; i++) digits[j][i % COPIES][(keys[i] >> shift) % DIGITS]++;
                continue;
            }
            for (; hits; hits &= hits - 1) {
                const int i = popcount(~hits & (hits - 1));
                digits[j][i % COPIES][(keys[i] >> shift) % DIGITS]++;
                if (kept++ < v.room) list[kept - 1] = source[start + i];
            }
        }
    }
    for (; start < length; start++) {
        const Key key = key_of(source[start], v.flip);
        const int j = table_of(key & known, prefixes);
        if (j == MOST_RANKS) continue;
        digits[j][0][(key >> shift) % DIGITS]++;
        if (kept++ < v.room) list[kept - 1] = source[start];
    }

    if (!has_list) lengths[task] = kept <= v.room ? kept : NO_LIST;
    for (int j = 0; j < v.ranks; j++) {
        const int table = table_of(prefixes[j], prefixes);
        for (int digit = 0; digit < DIGITS; digit++) {
            uint count = 0;
            for (int copy = 0; copy < COPIES; copy++) count += digits[table][copy][digit];
            if (count) atomic_add(counts + (row * v.ranks + j) * DIGITS + digit, count);
        }
    }
}

#else

#define BATCH 8  // So many of a work-item's loads are under way at once.

__kernel void count_candidates(__global const Bits *source, __global const Search *searches, __global uint *counts,
                               __global Bits *lists, __global uint *lengths, Values v) {
    __local uint digits[MOST_RANKS * DIGITS], kept;
    const long task = TASK, row = task / v.parts, first = task % v.parts * v.share;
    Key prefixes[MOST_RANKS];
    const bool are_few = read_prefixes(prefixes, searches + row * v.ranks, v);
    const bool has_list = !IS_FIRST_PASS && lengths[task] != NO_LIST, makes_list = are_few && !has_list;
    __global Bits *list = lists + task * v.room;
    source = has_list ? list : source + v.offset + row * v.n + first;
    const int me = get_local_id(0), length = has_list ? lengths[task] : min(v.share, v.n - first), shift = v.shift;
    const Key known = KNOWN_BITS;
    for (int i = me; i < v.ranks * DIGITS; i += BLOCK) digits[i] = 0;
    if (me == 0) kept = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    for (int start = me; start < length; start += BATCH * BLOCK) {
        Bits mine[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) mine[i] = start + i * BLOCK < length ? source[start + i * BLOCK] : 0;
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const Key key = key_of(mine[i], v.flip);
            const int j = table_of(key & known, prefixes);
            if (start + i * BLOCK < length && j < MOST_RANKS) {
                atomic_inc(digits + j * DIGITS + (uint)(key >> shift) % DIGITS);
                const uint place = makes_list ? atomic_inc(&kept) : UINT_MAX;
                if (place < v.room) list[place] = mine[i];
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (me == 0 && !has_list) lengths[task] = makes_list && kept <= v.room ? kept : NO_LIST;
#pragma unroll
    for (int j = 0; j < MOST_RANKS; j++) {
        for (int digit = me; digit < DIGITS && j < v.ranks; digit += BLOCK) {
            const uint count = digits[table_of(prefixes[j], prefixes) * DIGITS + digit];
            if (count) atomic_add(counts + (row * v.ranks + j) * DIGITS + digit, count);
        }
    }
}

#endif

static inline Bits element_of(Key key, long flip) {
#ifdef INFINITY_BITS
    const Key sign = (Key)1 << (KEY_BITS - 1);
    return key >= sign ? key - sign : (sign - key) | sign;
#else
    return key ^ (Key)flip;
#endif
}

// A work-item takes one rank of one row. It leaves the counts at zero for the next pass.
__kernel void choose_digit(__global const long *ranks, __global Search *searches, __global uint *counts,
                           __global Bits *found, Values v) {
    const long me = get_global_id(0);
    if (me >= v.rows * v.ranks) return;
    counts += me * DIGITS;
    const uint rank = IS_FIRST_PASS ? ranks[me] : searches[me].rank;
    uint chosen = 0, before = 0, total = 0;
#pragma unroll 16
    for (int digit = 0; digit < DIGITS - 1; digit++) {
        total += counts[digit];
        chosen += total <= rank;
        before = total <= rank ? total : before;
    }
    const ulong prefix = (IS_FIRST_PASS ? 0 : searches[me].prefix) | (ulong)chosen << v.shift;
    const Search search = {prefix, rank - before, counts[chosen]};
    searches[me] = search;
    for (int digit = 0; digit < DIGITS; digit++) counts[digit] = 0;
    if (v.shift == 0) found[me] = element_of(prefix, v.flip);
}
