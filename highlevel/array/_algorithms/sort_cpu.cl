// Sorting for processors. Each work-item is a task of its own.

// Up to this length, comparing all pairs in vectors costs less than setting up the tables of a radix sort.
#define FEW 96

// An element's place is the number of smaller ones, plus the number of equal ones before it.
static inline void sort_few(__global const Bits *source, __global Bits *sorted, WITH_INDICES(__global long *indices)
                            int n, long flip) {
    Key keys[FEW], smaller[FEW];
    uchar taken[FEW];
    for (int i = 0; i < n; i++) keys[i] = key_of(source[i], flip);
    for (int i = 0; i < n; i += 16) {
        const Key16 these = vload16(0, keys + i);
        Key16 count = 0;
        for (int j = 0; j < n; j++) count += AS_KEY16(keys[j] < these);  // True is -1.
        vstore16(-count, 0, smaller + i);
        vstore16((uchar16)0, 0, taken + i);
    }
    for (int i = 0; i < n; i++) {
        const int place = smaller[i] + taken[smaller[i]]++;
        sorted[place] = source[i];
        IF_INDICES(indices[place] = i;)
    }
}

// For the initializer of so large a table, Mesa's compiler takes minutes. `n` is positive, and hides the loop's length.
static inline void clear(uint *counts, int count, long n) {
    for (int i = 0; i < (n > 0 ? count : 0); i++) counts[i] = 0;
}

// The passes alternate between the result and the spare room, and end in the result.
static inline void sort_many(__global const Bits *source, __global Bits *sorted, __global Bits *spare,
                             WITH_INDICES(__global long *indices) WITH_INDICES(__global long *spare_indices)
                             int n, long flip) {
    uint next[sizeof(Bits)][DIGITS];
    clear((uint *)next, sizeof(Bits) * DIGITS, n);
    for (int i = 0; i < n; i++) {
        const Key key = key_of(source[i], flip);
#pragma unroll
        for (int pass = 0; pass < sizeof(Bits); pass++) next[pass][(key >> 8 * pass) % DIGITS]++;
    }
    IF_INDICES(__global const long *origins = indices;)
    for (int pass = 0; pass < sizeof(Bits); pass++) {
        for (uint digit = 0, total = 0; digit < DIGITS; digit++) {
            const uint count = next[pass][digit];
            next[pass][digit] = total;
            total += count;
        }
        const bool to_result = (sizeof(Bits) - pass) % 2;
        __global Bits *target = to_result ? sorted : spare;
        IF_INDICES(__global long *target_indices = to_result ? indices : spare_indices;)
#pragma unroll 2
        for (int i = 0; i < n; i++) {
            const Bits bits = source[i];
            const uint place = next[pass][digit_of(bits, flip, 8 * pass)]++;
            target[place] = bits;
            IF_INDICES(target_indices[place] = pass ? origins[i] : i;)
        }
        source = target;
        IF_INDICES(origins = target_indices;)
    }
}

// Whole rows, each of which fits the cache. The spare room has one row for each task.
__kernel void sort_rows(__global const Bits *source, __global Bits *sorted, __global Bits *spare,
                        WITH_INDICES(__global long *indices) WITH_INDICES(__global long *spare_indices) Values v) {
    const long task = get_global_id(0), end = min((task + 1) * v.share, v.rows) * v.n;
    source += v.offset;
    for (long start = task * v.share * v.n; start < end; start += v.n) {
        if (v.n <= FEW)
            sort_few(source + start, sorted + start, WITH_INDICES(indices + start) v.n, v.flip);
        else
            sort_many(source + start, sorted + start, spare + task * v.n,
                      WITH_INDICES(indices + start) WITH_INDICES(spare_indices + task * v.n) v.n, v.flip);
    }
}

#define BATCH 256

// In a loop of its own, this is done in vectors.
static inline void find_digits(uchar *digits, __global const Bits *source, int count, long flip, int shift) {
    for (int i = 0; i < count; i++) digits[i] = digit_of(source[i], flip, shift);
}

__kernel void count_digits(__global const Bits *source, __global long *counts, Values v) {
    const Part part = part_of(v, get_global_id(0));
    source += v.offset + part.row_start + part.first;
    // With several tables, a run of equal digits does not wait on one counter.
    uint tables[4][DIGITS];
    clear((uint *)tables, 4 * DIGITS, v.n);
    uchar digits[BATCH];
    for (long done = 0; done < part.length; done += BATCH) {
        const int count = min((long)BATCH, part.length - done);
        find_digits(digits, source + done, count, v.flip, v.shift);
        int i = 0;
        for (; i + 4 <= count; i += 4) {
#pragma unroll
            for (int j = 0; j < 4; j++) tables[j][digits[i + j]]++;
        }
        for (; i < count; i++) tables[0][digits[i]]++;
    }
    for (int digit = 0; digit < DIGITS; digit++) {
        const uint count = tables[0][digit] + tables[1][digit] + tables[2][digit] + tables[3][digit];
        counts[part.table + digit * v.parts] = count;
    }
}

// A processor does not foresee writes to 256 places at once, and would wait for each cache line.
#define FETCH_AHEAD(place) FETCH(place, 64, 1)

__kernel void move_by_digit(__global const Bits *source, __global const long *ends, __global Bits *sorted,
                            WITH_INDICES(__global const long *origins) WITH_INDICES(__global long *indices) Values v) {
    const Part part = part_of(v, get_global_id(0));
    const long start = part.row_start + part.first;
    long next[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++) {
        const long entry = part.table + digit * v.parts;
        next[digit] = entry ? ends[entry - 1] : 0;
    }
    source += v.offset + start;
    uchar digits[BATCH];
    for (long done = 0; done < part.length; done += BATCH) {
        const int count = min((long)BATCH, part.length - done);
        find_digits(digits, source + done, count, v.flip, v.shift);
#pragma unroll 2
        for (int i = 0; i < count; i++) {
            const long place = next[digits[i]]++;
            sorted[place] = source[done + i];
            FETCH_AHEAD(sorted + place);
            IF_INDICES(FETCH_AHEAD(indices + place);)
            IF_INDICES(indices[place] = v.shift ? origins[start + done + i] : part.first + done + i;)
        }
    }
}
