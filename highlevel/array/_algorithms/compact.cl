// Moves what a mask selects, in order. A task takes one chunk of the mask, and `ends` says how much is selected up to
// the end of each chunk.
//
// Kept  an unsigned type as wide as what is moved
//
// One of these is defined:
// KEEP         the selected elements of `whole` go to `kept`
// EXPAND       they come from there
// COORDINATES  their coordinates on one axis of the mask go to `kept`

typedef struct {
    long n, chunk, mask_offset;
    long offset, stride;  // of `whole`
    long kept_offset, kept_stride;
    long below, extent;  // the elements in one step along the axis, and its length
} Values;

#define MASK_PARAMETERS __global const uchar *mask, __global const long *ends
#if defined(KEEP)
#define PARAMETERS __global const Kept *whole, MASK_PARAMETERS, __global Kept *kept
#define FROM(i, place) whole[v.offset + (i) * v.stride]
#define TO(i, place) kept[place]
#elif defined(EXPAND)
#define PARAMETERS __global Kept *whole, MASK_PARAMETERS, __global const Kept *kept
#define FROM(i, place) kept[v.kept_offset + (place) * v.kept_stride]
#define TO(i, place) whole[v.offset + (i) * v.stride]
#else
#define PARAMETERS MASK_PARAMETERS, __global Kept *kept
#define FROM(i, place) (v.extent == v.n ? (i) : (i) / v.below % v.extent)
#define TO(i, place) kept[place]
#endif

#if BLOCK == 1

// For processors.
__kernel void compact(PARAMETERS, Values v) {
    const long task = get_global_id(0), end = ends[task];
    long i = task * v.chunk, place = task ? ends[task - 1] : 0;
    const long last = min(i + v.chunk, v.n);
    for (; place < end && i < last; i++) {
        const bool is_selected = mask[v.mask_offset + i] != 0;
#ifdef EXPAND
        if (is_selected) TO(i, place) = FROM(i, place);
#else
        TO(i, place) = FROM(i, place);  // It stays only if it is selected, so there is no branch to mispredict.
#endif
        place += is_selected;
    }
}

#else

// For graphics cards. The selected slots are listed in local memory, so that neighbours write to neighbouring places.
__kernel void compact(PARAMETERS, Values v) {
    __local ushort slots[BLOCK * ITEMS];
    __local uint room[BLOCK_SUM_WORDS];
    const long task = TASK, first = task * v.chunk, start = task ? ends[task - 1] : 0;
    const int me = get_local_id(0), length = min(v.chunk, v.n - first);
    mask += v.mask_offset + first;
    uint selected = 0, count;  // one bit for each element of this work-item's run
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (me * ITEMS + i < length) selected |= (uint)(mask[me * ITEMS + i] != 0) << i;
    uint place = sum_before(popcount(selected), room, &count);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (selected >> i & 1) slots[place++] = me * ITEMS + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint done = me; done < count; done += 4 * BLOCK) {
        Kept coming[4];
#pragma unroll
        for (uint i = 0, at = done; i < 4; i++, at += BLOCK)
            if (at < count) coming[i] = FROM(first + slots[at], start + at);
#pragma unroll
        for (uint i = 0, at = done; i < 4; i++, at += BLOCK)
            if (at < count) TO(first + slots[at], start + at) = coming[i];
    }
}

#endif
