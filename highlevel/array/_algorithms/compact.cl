// Keeps what a mask selects, in order. A task takes one chunk of the mask, and `ends` says how much is kept up to the
// end of each chunk.
//
// Kept         an unsigned type as wide as what is kept
// COORDINATES  1 to keep the selected elements' coordinates on one axis of the mask, and 0 to keep those of `source`

typedef struct {
    long n, chunk, mask_offset;
    long offset, stride;   // of the source
    long below, extent;    // the elements in one step along the axis, and its length
} Values;

#if COORDINATES
#define SOURCE_PARAMETER
#define KEPT(i) (v.extent == v.n ? (i) : (i) / v.below % v.extent)
#else
#define SOURCE_PARAMETER __global const Kept *source,
#define KEPT(i) source[v.offset + (i) * v.stride]
#endif

#if BLOCK == 1

// For processors. Each element is written, and stays only if it is selected, so there is no branch to mispredict.
__kernel void compact(SOURCE_PARAMETER __global const uchar *mask, __global const long *ends,
                      __global Kept *kept, Values v) {
    const long task = get_global_id(0), end = ends[task];
    long i = task * v.chunk, place = task ? ends[task - 1] : 0;
    const long last = min(i + v.chunk, v.n);
    for (; place < end && i < last; i++) {
        kept[place] = KEPT(i);
        place += mask[v.mask_offset + i] != 0;
    }
}

#else

// For graphics cards. The selected slots are listed in local memory, so that neighbours write to neighbouring places.
__kernel void compact(SOURCE_PARAMETER __global const uchar *mask, __global const long *ends,
                      __global Kept *kept, Values v) {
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
        for (int i = 0; i < 4; i++)
            if (done + i * BLOCK < count) coming[i] = KEPT(first + slots[done + i * BLOCK]);
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (done + i * BLOCK < count) kept[start + done + i * BLOCK] = coming[i];
    }
}

#endif
