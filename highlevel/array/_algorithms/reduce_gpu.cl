// One pass of a reduction on a graphics card: each chunk of each line becomes one total. A block takes a patch.
// `v.lanes` work-items share a line, and the block goes through the patch's lines as many at a time as that allows.
// They take turns along the line, unless `v.in_order` forbids swapping operands: each then takes one stretch.
//
// BATCH  how many loads of a work-item are under way at once

__kernel void reduce_patch(INPUT_PARAMETERS __global Total *result, VALUES) {
    __local Total published[BLOCK];
    const Places task = places_of(v.tasks, TASK);
    const int me = get_local_id(0), lines = LINES_HERE, span = SPAN_HERE, vectors = span / WIDTH;
    const Seat seat = seat_of(v.lanes, v.lines_are_near);
    const int lanes = v.lanes, lane = seat.lane, stretch = (vectors + lanes - 1) >> (31 - clz(lanes));
    const int lane_step = v.in_order ? stretch : 1, step = v.in_order ? 1 : lanes;
    const int first = lane * lane_step, end = v.in_order ? min(first + stretch, vectors) : vectors;

    for (int first_line = 0; first_line < lines; first_line += seat.abreast) {
        const int line = first_line + seat.line;
        const bool working = line < lines && first < vectors;
        Total total = 0;
        if (working) {
            // A batch is combined in pairs, which keeps rounding errors small. Node i has the children 2i and 2i + 1.
            Totals totals = 0, tree[2 * BATCH];
            int next = first;
#pragma unroll 1
            for (; next + (BATCH - 1) * step < end; next += BATCH * step) {
#pragma unroll
                for (int i = 0; i < BATCH; i++) tree[BATCH + i] = ELEMENTS_ALONG(line, (next + i * step) * WIDTH);
#pragma unroll
                for (int i = BATCH - 1; i > 0; i--) tree[i] = combine_vectors(tree[2 * i], tree[2 * i + 1]);
                totals = next == first ? tree[1] : combine_vectors(totals, tree[1]);
            }
#pragma unroll 1
            for (; next < end; next += 4 * step) {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    if (next + i * step < end) tree[i] = ELEMENTS_ALONG(line, (next + i * step) * WIDTH);
#pragma unroll
                for (int i = 1; i < 4; i++)
                    if (next + i * step < end) tree[0] = combine_vectors(tree[0], tree[i]);
                totals = next == first ? tree[0] : combine_vectors(totals, tree[0]);
            }
#if WIDTH == 4
            total = combine(combine(totals.x, totals.y), combine(totals.z, totals.w));
#else
            total = totals;
#endif
        }

        // A lane publishes its total once, in the step in which the lane before it takes it over.
        for (int distance = 1; distance < lanes; distance *= 2) {
            const int low_bits = lane & (2 * distance - 1);
            if (low_bits == distance) published[me] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (low_bits == 0 && working && first + distance * lane_step < vectors)
                total = combine(total, published[me + distance * seat.to_next_lane]);
        }
        if (line < lines && lane == 0) {
            for (int position = vectors * WIDTH; position < span; position++) {
                const Total left_over = ELEMENT(line, position);
                total = position ? combine(total, left_over) : left_over;
            }
            result[OFFSET(IN_TOTALS, line, 0)] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
