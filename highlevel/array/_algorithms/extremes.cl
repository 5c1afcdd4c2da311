// One pass of the search for extremes: of each chunk of each line, the extreme element and the first place that has it.
// A later pass goes through the extremes of the chunks, and looks their places up in `earlier`.
//
// is_beaten(a, b)  whether b is more extreme than a
// are_beaten       the same for WIDTH pairs, whose answers TO_INTS turns into the vector type Ints

#define OUTPUT_PARAMETERS __global const long *earlier, __global Total *extremes, __global long *places
// The place of the result is not needed here, so the host tells with it whether there was an earlier pass.
#define WRITE(line, extreme, position)              \
    extremes[OFFSET(IN_TOTALS, line, 0)] = extreme, \
    places[OFFSET(IN_TOTALS, line, 0)] = task.at[IN_RESULT] ? earlier[OFFSET(0, line, position)] : POSITION(position)

#if BLOCK == 1

#define RUN 16  // So many vectors are combined before it is noted whether they brought anything new.

// For processors, with vectors along the line.
__kernel void extremes_along(INPUT_PARAMETERS OUTPUT_PARAMETERS, VALUES) {
    const Places task = places_of(v.tasks, get_global_id(0));
    const int lines = LINES_HERE, span = SPAN_HERE, in_vectors = span / WIDTH * WIDTH;
    const bool dense = ARE_DENSE;
    for (int line = 0; line < lines; line++) {
        Totals best = 0;
        Ints starts = 0;  // of the run in which each lane found its best
        for (int first = 0; first < in_vectors; first += RUN * WIDTH) {
            Totals run = 0;
            COMBINE_RUN(run, line, first, min(first + RUN * WIDTH, in_vectors), dense);
            if (!first) best = run;
            starts = TO_INTS(are_beaten(best, run)) != 0 ? (Ints)first : starts;
            best = combine_vectors(best, run);
        }

        Total lanes[WIDTH];
        int lane_starts[WIDTH];
        STORE(best, 0, lanes);
        STORE(starts, 0, lane_starts);
        Total extreme = lanes[0];
        for (int i = 1; i < WIDTH; i++) extreme = combine(extreme, lanes[i]);
        // Each lane that has the extreme looks for it again, in one run.
        int place = span;
        for (int i = 0; in_vectors && i < WIDTH; i++) {
            if (is_beaten(lanes[i], extreme)) continue;
            int at = lane_starts[i] + i;
            while (at < place && at + WIDTH < in_vectors && is_beaten(ELEMENT(line, at), extreme)) at += WIDTH;
            place = min(place, at);
        }

        for (int position = in_vectors; position < span; position++) {
            const Total next = ELEMENT(line, position);
            if (!position || is_beaten(extreme, next)) extreme = next, place = position;
        }
        WRITE(line, extreme, place);
    }
}

// For processors, with vectors across the lines.
__kernel void extremes_across(INPUT_PARAMETERS OUTPUT_PARAMETERS, VALUES) {
    const Places task = places_of(v.tasks, get_global_id(0));
    const int lines = LINES_HERE, span = SPAN_HERE, in_vectors = lines / WIDTH * WIDTH;
    Total bests[MOST_LINES] __attribute__((aligned(64)));
    int found[MOST_LINES] __attribute__((aligned(64)));
    for (int first = 0; first < span; first += RUN) {
        const int end = min(first + RUN, span);
        for (int line = 0; line < in_vectors; line += WIDTH) {
            Totals best = first ? LOAD(0, bests + line) : (Totals)0;
            Ints at = first ? LOAD(0, found + line) : (Ints)0;
            for (int position = first; position < end; position++) {
                const Totals next = ELEMENTS_ACROSS(line, position);
                if (!position) best = next;
                at = TO_INTS(are_beaten(best, next)) != 0 ? (Ints)position : at;
                best = combine_vectors(best, next);
            }
            STORE(best, 0, bests + line);
            STORE(at, 0, found + line);
        }
        for (int line = in_vectors; line < lines; line++) {
            for (int position = first; position < end; position++) {
                const Total next = ELEMENT(line, position);
                if (!position || is_beaten(bests[line], next)) bests[line] = next, found[line] = position;
            }
        }
    }
    for (int line = 0; line < lines; line++) WRITE(line, bests[line], found[line]);
}

#else

#define BATCH 8  // how many loads of a work-item are under way at once

// For graphics cards. The lanes that share a line take turns along it.
__kernel void extremes_patch(INPUT_PARAMETERS OUTPUT_PARAMETERS, VALUES) {
    __local Total published[BLOCK];
    __local int published_places[BLOCK];
    const Places task = places_of(v.tasks, TASK);
    const int me = get_local_id(0), lines = LINES_HERE, span = SPAN_HERE, lanes = v.lanes;
    const Seat seat = seat_of(lanes, v.lines_are_near);

    for (int first_line = 0; first_line < lines; first_line += seat.abreast) {
        const int line = first_line + seat.line, end = line < lines ? span : 0;
        Total best = 0;
        int place = seat.lane;
#pragma unroll 1
        for (int next = seat.lane; next < end; next += BATCH * lanes) {
            // Beyond the end the first is read again, which cannot beat itself.
            Total coming[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) coming[i] = ELEMENT(line, next + i * lanes < end ? next + i * lanes : next);
            if (next == seat.lane) best = coming[0];
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (is_beaten(best, coming[i])) best = coming[i], place = next + i * lanes;
        }

        for (int distance = 1; distance < lanes; distance *= 2) {
            const int low_bits = seat.lane & (2 * distance - 1), other = me + distance * seat.to_next_lane;
            if (low_bits == distance) published[me] = best, published_places[me] = place;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (low_bits == 0 && seat.lane + distance < end) {
                const Total theirs = published[other];
                if (published_places[other] < place ? !is_beaten(theirs, best) : is_beaten(best, theirs))
                    best = theirs, place = published_places[other];
            }
        }
        if (line < lines && seat.lane == 0) WRITE(line, best, place);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#endif
