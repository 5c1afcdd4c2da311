// The matrix product for processors. Each work-item is a task of its own.
//
// A slab of B is copied to where it stays in the second cache, and a strip of A to where it stays in the first. The
// copies have fixed strides and are padded with zeros, so the innermost loop knows nothing of layouts and edges.
// It keeps STRIP rows of two vectors in registers.
//
// Vector              WIDTH of Sum, with LOAD, STORE, TO_VECTOR and TO_ELEMENTS
// TILE_COLUMNS, SLAB  the size of a slab of B

#define PANEL (2 * WIDTH)

// Copies `count` elements, and adds zeros up to `length`, which is a multiple of WIDTH.
static inline void copy_padded(Sum *to, __global const Element *from, long stride, int count, int length) {
    int i = 0;
    if (stride == 1)
        for (; i + WIDTH <= count; i += WIDTH) STORE(TO_VECTOR(LOAD(0, from + i)), 0, to + i);
    for (int j = i; j < length; j += WIDTH) STORE((Vector)0, 0, to + j);
    for (; i < count; i++) to[i] = from[i * stride];
}

static inline void write_sums(__global Element *c, Vector sums, int count, bool add) {
    if (count >= WIDTH) {
        STORE(TO_ELEMENTS(add ? ADD(TO_VECTOR(LOAD(0, c)), sums) : sums), 0, c);
    } else {
        Sum each[WIDTH];
        STORE(sums, 0, each);
        for (int i = 0; i < count; i++) c[i] = add ? ADD(c[i], each[i]) : each[i];
    }
}

#if UPDATE
static inline void update(__global Element *c, long stride, const Vector *sums, int count, Sum sign, bool keeps) {
    for (int i = 0; i < count; i++) c[i * stride] = (keeps ? c[i * stride] : 0) + sign * ((const Sum *)sums)[i];
}
#endif

__kernel void matmul(__global const Element *a, __global const Element *b, __global Element *c, VALUES) {
    const Places task = places_of(v.tasks, get_global_id(0));
    const int rows = min(v.tile_rows, v.rows - task.at[FIRST_ROW]);
    const int columns = min((long)TILE_COLUMNS, v.columns - task.at[FIRST_COLUMN]);
    const long inner = min(v.part, v.inner - task.at[FIRST_INNER]);
    a += task.at[IN_A], b += task.at[IN_B], c += task.at[IN_C];
    Vector slab[TILE_COLUMNS / PANEL][SLAB][2];
    Sum strip[STRIP][SLAB] __attribute__((aligned(64)));

    for (long done = 0; done < inner; done += SLAB) {
        const int depth = min((long)SLAB, inner - done);
        for (int k = 0; k < depth; k++)
            for (int column = 0; column < columns; column += PANEL)
                copy_padded((Sum *)slab[column / PANEL][k], b + (done + k) * v.b_inner + column * v.b_column,
                            v.b_column, min(PANEL, columns - column), PANEL);

        for (int row = 0; row < rows; row += STRIP) {
            // Beyond the edge the last row is repeated, and its sums are dropped.
            for (int r = 0; r < STRIP; r++)
                copy_padded(strip[r], a + min(row + r, rows - 1) * v.a_row + done * v.a_inner, v.a_inner, depth, 0);

            for (int column = 0; column < columns; column += PANEL) {
                Vector sums[STRIP][2];
#pragma unroll
                for (int r = 0; r < STRIP; r++) sums[r][0] = sums[r][1] = 0;
#pragma unroll 2
                for (int k = 0; k < depth; k++) {
                    const Vector left = slab[column / PANEL][k][0], right = slab[column / PANEL][k][1];
#pragma unroll
                    for (int r = 0; r < STRIP; r++) {
                        const Vector factor = strip[r][k];
                        sums[r][0] = ADD_PRODUCT(sums[r][0], factor, left);
                        sums[r][1] = ADD_PRODUCT(sums[r][1], factor, right);
                    }
                }
                Vector finished[STRIP][2];  // Only an array with constant indices can live in registers.
#pragma unroll
                for (int r = 0; r < STRIP; r++) finished[r][0] = sums[r][0], finished[r][1] = sums[r][1];
                for (int r = 0; r < min(STRIP, rows - row); r++) {
#if UPDATE
                    update(c + (row + r) * v.c_row + column * v.c_column, v.c_column, finished[r],
                           min(PANEL, columns - column), v.sign, v.keeps || done > 0);
#else
                    __global Element *target = c + (row + r) * v.columns + column;
                    write_sums(target, finished[r][0], columns - column, done > 0);
                    write_sums(target + WIDTH, finished[r][1], columns - column - WIDTH, done > 0);
#endif
                }
            }
        }
    }
}
