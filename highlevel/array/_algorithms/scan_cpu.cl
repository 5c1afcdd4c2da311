// Running totals on a processor. Each work-item is a task. WIDTH is 8 or 1.
//
// Where lines have several chunks, `carries` holds their running totals. That of the chunk before is combined with
// each result last, so that small elements are not rounded away against it one by one.

#if WIDTH == 8
// The running totals within a vector: of pairs, then of fours, then of all.
static inline Totals scan_vector(Totals x) {
    Totals y = combine_vectors(x.s00224466, x);
    x = (Totals)(x.s0, y.s1, x.s2, y.s3, x.s4, y.s5, x.s6, y.s7);
    y = combine_vectors(x.s11115555, x);
    x = (Totals)(x.s01, y.s23, x.s45, y.s67);
    y = combine_vectors(x.s33333333, x);
    return (Totals)(x.lo, y.hi);
}
#endif

__kernel void scan_patch(INPUT_PARAMETERS __global const Total *carries, __global Total *result, VALUES) {
    const Places task = places_of(v.tasks, get_global_id(0));
    const int lines = LINES_HERE, span = SPAN_HERE;
    const bool carrying = task.at[FIRST_POSITION] > 0;
    if (v.lines_are_near) {
        Total totals[MOST_LINES], line_carries[MOST_LINES];
        const int in_vectors = WIDTH > 1 ? lines / WIDTH * WIDTH : 0;
        for (int line = 0; carrying && line < lines; line++)
            line_carries[line] = carries[OFFSET(IN_TOTALS, line, 0) - 1];
        for (int position = 0; position < span; position++) {
            for (int line = 0; line < in_vectors; line += WIDTH) {
                Totals x = ELEMENTS_ACROSS(line, position);
                if (position) x = combine_vectors(LOAD(0, totals + line), x);
                STORE(x, 0, totals + line);
                if (carrying) x = combine_vectors(LOAD(0, line_carries + line), x);
                write_vector(x, result + OFFSET(IN_RESULT, line, position), v.across[IN_RESULT]);
            }
            for (int line = in_vectors; line < lines; line++) {
                const Total next = ELEMENT(line, position);
                const Total total = totals[line] = position ? combine(totals[line], next) : next;
                result[OFFSET(IN_RESULT, line, position)] = carrying ? combine(line_carries[line], total) : total;
            }
        }
        return;
    }
    // Short lines are combined from left to right, exactly as NumPy does it.
    const int in_vectors = WIDTH > 1 && span >= 32 ? span / WIDTH * WIDTH : 0;
    for (int line = 0; line < lines; line++) {
        Total total = 0, carry = 0;
        if (carrying) carry = carries[OFFSET(IN_TOTALS, line, 0) - 1];
#if WIDTH == 8
        for (int position = 0; position < in_vectors; position += WIDTH) {
            const Totals within = scan_vector(ELEMENTS_ALONG(line, position));
            Totals x = position ? combine_vectors((Totals)total, within) : within;
            total = position ? combine(total, within.s7) : within.s7;
            if (carrying) x = combine_vectors((Totals)carry, x);
            write_vector(x, result + OFFSET(IN_RESULT, line, position), v.along[IN_RESULT]);
        }
#endif
        for (int position = in_vectors; position < span; position++) {
            const Total next = ELEMENT(line, position);
            total = position ? combine(total, next) : next;
            result[OFFSET(IN_RESULT, line, position)] = carrying ? combine(carry, total) : total;
        }
    }
}
