// Running totals on a graphics card. A block goes along its patch in tiles of `v.tile_span` positions. It copies a tile
// to local memory, line after line, scans it there, and copies it out. So global memory is always read and written in
// the order in which it lies.
//
// Where lines have several chunks, `carries` holds their running totals. Up to FEW_CHUNKS, it holds their plain totals,
// which saves a launch. Where lines are longer than a tile, a patch has at most BLOCK of them, and a FLAT one only one.
//
// ITEMS  elements for each work-item. It is odd, so that work-items that read runs of them meet different banks.

// Declares the element that this work-item copies in its turn `i`.
#ifdef FLAT
#define FIND_ELEMENT(i)                              \
    const int line = 0, position = (i) * BLOCK + me; \
    const bool inside = position < used
#else
// Multiplying by the reciprocal is exact for numbers below 2^15, and much cheaper than dividing.
#define FIND_ELEMENT(i)                                                                         \
    const int number = (i) * BLOCK + me, slow = mul_hi(2u * number, 0x7fffffffu / fastest + 1); \
    const int fast = number - slow * fastest;                                                   \
    const int line = v.lines_are_near ? fast : slow, position = v.lines_are_near ? slow : fast; \
    const bool inside = line < lines && position < span
#endif

__kernel void scan_patch(INPUT_PARAMETERS __global const Total *carries, __global Total *result, VALUES) {
    __local Total tile[BLOCK * ITEMS], tails[2][BLOCK], line_carries[BLOCK];
    Places task = places_of(v.tasks, TASK);
    const int me = get_local_id(0), lines = LINES_HERE, start = me * ITEMS;
    bool carrying = task.at[FIRST_POSITION] > 0;
    Total carry = 0;  // of the line whose number is `me`
    if (carrying && me < lines) {
        __global const Total *own = carries + OFFSET(IN_TOTALS, me, 0);
        const int count = v.n <= FEW_CHUNKS * v.chunk ? (uint)task.at[FIRST_POSITION] / (uint)v.chunk : 1;
#pragma unroll 1
        for (int back = count; back > 0; back -= 8) {  // in groups, which keeps rounding errors small
            Total group = own[-back];
#pragma unroll
            for (int i = 1; i < 8; i++)
                if (i < back) group = combine(group, own[i - back]);
            carry = back == count ? group : combine(carry, group);
        }
    }

    for (int left = SPAN_HERE; left > 0; left -= v.tile_span) {
        // A transposing copy needs an odd distance between lines, or all of it would meet one bank.
        const int span = min(left, (int)v.tile_span), pitch = v.lines_are_near ? span | 1 : span;
        const int used = lines * pitch, fastest = v.lines_are_near ? lines : span;
        Total mine[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            FIND_ELEMENT(i);
            mine[i] = 0;
            if (inside) mine[i] = ELEMENT(line, position);
        }
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            FIND_ELEMENT(i);
            if (inside) tile[line * pitch + position] = mine[i];
        }
        line_carries[me] = carry;
        barrier(CLK_LOCAL_MEM_FENCE);

        // Each work-item scans a run of the tile, and starts again wherever a line does.
        const int start_position = (uint)start % (uint)pitch;
        int last_position = 0;
        Total tail = 0;
        if (start < used && start_position + ITEMS <= span) {
#pragma unroll
            for (int i = 0; i < ITEMS; i++) tile[start + i] = tail = i ? combine(tail, tile[start + i]) : tile[start];
            last_position = start_position + ITEMS - 1;
        } else {
#pragma unroll 1
            for (int slot = start, position = start_position; slot < min(start + ITEMS, used); slot++) {
                if (position < span)
                    tile[slot] = tail = slot > start && position ? combine(tail, tile[slot]) : tile[slot];
                last_position = position < span && slot == start + ITEMS - 1 ? position : 0;
                position = position + 1 == pitch ? 0 : position + 1;
            }
        }

        // Each run's last total reaches back twice as far in each step, until it meets the start of its line.
        int side = 0;
        tails[side][me] = tail;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int distance = 1; distance * ITEMS < span; distance *= 2) {
            if (distance * ITEMS <= last_position) tail = combine(tails[side][me - distance], tail);
            side ^= 1;
            tails[side][me] = tail;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (start < used && start_position) {
            const Total before = tails[side][me - 1];
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                if (start_position + i < span) tile[start + i] = combine(before, tile[start + i]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            FIND_ELEMENT(i);
            if (inside) {
                const Total total = tile[line * pitch + position];
                result[OFFSET(IN_RESULT, line, position)] = carrying ? combine(line_carries[line], total) : total;
            }
        }
        if (me < lines) carry = carrying ? combine(carry, tile[me * pitch + span - 1]) : tile[me * pitch + span - 1];
        carrying = true;
#pragma unroll
        for (int array = 0; array <= IN_RESULT; array++) task.at[array] += span * ALONG(array);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
