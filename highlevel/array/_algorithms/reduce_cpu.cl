// One pass of a reduction on a processor: each chunk of each line becomes one total. Each work-item is a task.

// Only this many are combined one after the other, which keeps rounding errors as small as in a pairwise sum.
#define RUN 16

// Vectors lie along the line. WIDTH is 1 if the order matters.
__kernel void reduce_along(INPUT_PARAMETERS __global Total *result, VALUES) {
    const Places task = places_of(v.tasks, get_global_id(0));
    const int lines = LINES_HERE, span = SPAN_HERE, vectors = span / WIDTH;
    const bool dense = ARE_DENSE;
    for (int line = 0; line < lines; line++) {
        // The runs' totals wait on a stack, and two are combined when they cover equally many runs.
        Totals waiting[32], totals = 0;
        int depth = 0;
        for (int first = 0; first < vectors; first += RUN) {
            COMBINE_RUN(totals, line, first * WIDTH, min(first + RUN, vectors) * WIDTH, dense);
            for (int done = first / RUN; done & 1; done >>= 1) totals = combine_vectors(waiting[--depth], totals);
            waiting[depth++] = totals;
        }
        for (int i = depth - 2; i >= 0; i--) totals = combine_vectors(waiting[i], totals);

        // The vector's elements are the leaves of a tree, in which node i has the children 2i and 2i + 1.
        Total tree[2 * WIDTH], total = 0;
        if (vectors) {
            STORE(totals, 0, tree + WIDTH);
#pragma unroll
            for (int i = WIDTH - 1; i > 0; i--) tree[i] = combine(tree[2 * i], tree[2 * i + 1]);
            total = tree[1];
        }
        for (int position = vectors * WIDTH; position < span; position++) {
            const Total next = ELEMENT(line, position);
            total = position ? combine(total, next) : next;
        }
        result[OFFSET(IN_TOTALS, line, 0)] = total;
    }
}

// Vectors lie across the lines. The host keeps a reduction's chunks to RUN runs.
__kernel void reduce_across(INPUT_PARAMETERS __global Total *result, VALUES) {
    const Places task = places_of(v.tasks, get_global_id(0));
    const int lines = LINES_HERE, span = SPAN_HERE, in_vectors = lines / WIDTH * WIDTH;
    Total totals[MOST_LINES] __attribute__((aligned(64)));
    for (int first = 0; first < span; first += RUN) {
        const int end = min(first + RUN, span);
        for (int line = 0; line < in_vectors; line += WIDTH) {
            Totals run = 0;
            for (int position = first; position < end; position++) {
                const Totals next = ELEMENTS_ACROSS(line, position);
                run = position == first ? next : combine_vectors(run, next);
            }
            if (first) run = combine_vectors(LOAD(0, totals + line), run);
            if (end < span) STORE(run, 0, totals + line);
            else write_vector(run, result + OFFSET(IN_TOTALS, line, 0), v.across[IN_TOTALS]);
        }
        for (int line = in_vectors; line < lines; line++) {
            Total run = 0;
            for (int position = first; position < end; position++) {
                const Total next = ELEMENT(line, position);
                run = position == first ? next : combine(run, next);
            }
            totals[line] = first ? combine(totals[line], run) : run;
        }
    }
    for (int line = in_vectors; line < lines; line++) result[OFFSET(IN_TOTALS, line, 0)] = totals[line];
}
