// The matrix product for graphics cards. A block of DOWN by ACROSS work-items makes a tile of C, and each of them keeps
// ROWS by COLUMNS sums in registers.
//
// The block walks along the inner axis in slabs of SLAB. While it multiplies one pair of slabs in local memory, the
// next pair is on its way into registers, and then goes to a second place, so each step needs one barrier.
//
// Run  a vector of RUN sums, which has 16 bytes. That is the most that local memory gives a work-item in one load.

#define HEIGHT (DOWN * ROWS)
#define WIDTH (ACROSS * COLUMNS)
// Of a slab whose outer side has this length: each work-item's loads, and the distance between its lines in local
// memory. The padding spreads a transposing copy over the banks.
#define LOADS(side) ((side) * SLAB / BLOCK)
#define PITCH(side) ((side) + RUN)
#define MOST_LOADS LOADS(HEIGHT > WIDTH ? HEIGHT : WIDTH)

// One work-item's share in copying the slabs of a matrix. "Outer" is along A's rows, or B's columns.
typedef struct {
    __global const Element *next;
    long step, slab_step;  // to its next element of this slab, and to its first of the next one
    int side, outer, inner, outer_step, inner_step, outer_end;
} Reader;

// Neighbouring work-items read along the axis on which the matrix's elements are nearer to each other.
static inline Reader reader(__global const Element *matrix, int side, long outer_stride, long inner_stride,
                            long outer_left) {
    const int me = get_local_id(0);
    const bool along_inner = abs(inner_stride) < abs(outer_stride);
    Reader r;
    r.side = side;
    r.outer = along_inner ? me / SLAB : me % side;
    r.inner = along_inner ? me % SLAB : me / side;
    r.outer_step = along_inner ? BLOCK / SLAB : 0;
    r.inner_step = along_inner ? 0 : BLOCK / side;
    r.outer_end = min((long)side, outer_left);
    r.next = matrix + r.outer * outer_stride + r.inner * inner_stride;
    r.step = r.outer_step * outer_stride + r.inner_step * inner_stride;
    r.slab_step = SLAB * inner_stride;
    return r;
}

static inline void read_slab(Reader *r, Sum *into, int inner_left) {
    if (r->outer_end == r->side && inner_left >= SLAB) {
#pragma unroll
        for (int i = 0; i < MOST_LOADS; i++)
            if (i < LOADS(r->side)) into[i] = r->next[i * r->step];
    } else {
#pragma unroll
        for (int i = 0; i < MOST_LOADS; i++) {
            const int outer = r->outer + i * r->outer_step, inner = r->inner + i * r->inner_step;
            if (i < LOADS(r->side)) into[i] = outer < r->outer_end && inner < inner_left ? r->next[i * r->step] : 0;
        }
    }
    r->next += r->slab_step;
}

static inline void write_slab(const Reader *r, const Sum *from, __local Run *slab) {
    __local Sum *first = (__local Sum *)slab + r->inner * PITCH(r->side) + r->outer;
#pragma unroll
    for (int i = 0; i < MOST_LOADS; i++)
        if (i < LOADS(r->side)) first[i * (r->inner_step * PITCH(r->side) + r->outer_step)] = from[i];
}

// Where a work-item's runs lie in the tile and in C, and how many sums of each are inside the matrix.
#define RUNS (COLUMNS / RUN)
#define ROW(r) (((r) / RUN * DOWN + y) * RUN + (r) % RUN)
#define COLUMN(q) (((q) * ACROSS + x) * RUN)
#define COUNT(r, q) (ROW(r) < a_reader.outer_end ? b_reader.outer_end - COLUMN(q) : 0)

static inline void write_each(Run run, __global Element *first, long stride, int count) {
    if (count > 0) first[0] = run.x;
    if (count > 1) first[stride] = run.y;
#if RUN == 4
    if (count > 2) first[2 * stride] = run.z;
    if (count > 3) first[3 * stride] = run.w;
#endif
}

#if UPDATE
#define PLACE(r, q) (task.at[IN_C] + ROW(r) * v.c_row + COLUMN(q) * v.c_column)

static inline Run read_run(__global const Element *c, long at, long stride, int count) {
    if (count >= RUN && stride == 1 && at % RUN == 0) return *(__global const Run *)(c + at);
    Run run = 0;
    if (count > 0) run.x = c[at];
    if (count > 1) run.y = c[at + stride];
#if RUN == 4
    if (count > 2) run.z = c[at + 2 * stride];
    if (count > 3) run.w = c[at + 3 * stride];
#endif
    return run;
}

static inline void write_run(Run run, __global Element *c, long at, long stride, int count) {
    if (count >= RUN && stride == 1 && at % RUN == 0) *(__global Run *)(c + at) = run;
    else write_each(run, c + at, stride, count);
}
#endif

__kernel void matmul(__global const Element *a, __global const Element *b, __global Element *c, VALUES) {
    __local Run a_slabs[2][SLAB * PITCH(HEIGHT) / RUN], b_slabs[2][SLAB * PITCH(WIDTH) / RUN];
    const Places task = places_of(v.tasks, TASK);
    const int inner = min(v.part, v.inner - task.at[FIRST_INNER]);
    Reader a_reader = reader(a + task.at[IN_A], HEIGHT, v.a_row, v.a_inner, v.rows - task.at[FIRST_ROW]);
    Reader b_reader = reader(b + task.at[IN_B], WIDTH, v.b_column, v.b_inner, v.columns - task.at[FIRST_COLUMN]);
    // Neighbours form patches that are up to 8 wide, which need fewer different values than a whole row would.
    const int me = get_local_id(0), wide = ACROSS < 8 ? ACROSS : 8;
    const int x = me % wide + me / (wide * DOWN) * wide, y = me / wide % DOWN;

    Run sums[ROWS][RUNS];
#pragma unroll
    for (int i = 0; i < ROWS * RUNS; i++) {
        const int r = i / RUNS, q = i % RUNS;
#if UPDATE
        // The sums start from C, so that its loads are on their way beside those of the first slabs.
        sums[r][q] = (Sum)v.sign * read_run(c, PLACE(r, q), v.c_column, v.keeps ? COUNT(r, q) : 0);
#else
        sums[r][q] = 0;
#endif
    }
    Sum a_coming[MOST_LOADS], b_coming[MOST_LOADS];
    read_slab(&a_reader, a_coming, inner);
    read_slab(&b_reader, b_coming, inner);

    for (int left = inner, side = 0; left > 0; left -= SLAB, side ^= 1) {
        write_slab(&a_reader, a_coming, a_slabs[side]);
        write_slab(&b_reader, b_coming, b_slabs[side]);
        barrier(CLK_LOCAL_MEM_FENCE);
        read_slab(&a_reader, a_coming, left - SLAB);
        read_slab(&b_reader, b_coming, left - SLAB);
#pragma unroll
        for (int k = 0; k < SLAB; k++) {
            Run across[RUNS];
#pragma unroll
            for (int q = 0; q < RUNS; q++) across[q] = b_slabs[side][k * PITCH(WIDTH) / RUN + q * ACROSS + x];
#pragma unroll
            for (int r = 0; r < ROWS; r += RUN) {
                const Run down = a_slabs[side][k * PITCH(HEIGHT) / RUN + r / RUN * DOWN + y];
#pragma unroll
                for (int q = 0; q < RUNS; q++) {
                    sums[r + 0][q] = ADD_PRODUCT(sums[r + 0][q], down.x, across[q]);
                    sums[r + 1][q] = ADD_PRODUCT(sums[r + 1][q], down.y, across[q]);
#if RUN == 4
                    sums[r + 2][q] = ADD_PRODUCT(sums[r + 2][q], down.z, across[q]);
                    sums[r + 3][q] = ADD_PRODUCT(sums[r + 3][q], down.w, across[q]);
#endif
                }
            }
        }
    }

#pragma unroll
    for (int i = 0; i < ROWS * RUNS; i++) {
        const int r = i / RUNS, q = i % RUNS, count = COUNT(r, q);
#if UPDATE
        // Adding zero turns the -0 of a negated sum into the +0 that a subtraction gives.
        write_run((Sum)v.sign * sums[r][q] + 0, c, PLACE(r, q), v.c_column, count);
#else
        write_each(sums[r][q], c + task.at[IN_C] + ROW(r) * v.columns + COLUMN(q), 1, count);
#endif
    }
}
