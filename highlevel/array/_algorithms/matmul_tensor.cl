// The product of doubles on NVIDIA's tensor cores. OpenCL C has no words for them, so this has some lines of PTX.
//
// A block makes a tile of C, as in matmul_gpu.cl. Slabs go to local memory without passing through registers, and
// while one is multiplied, the next STAGES - 1 are on their way.
//
// GENERATION                    of the tensor cores: 8 or 9
// A_ALONG_INNER, B_ALONG_INNER  whether the matrix's elements are nearest to each other along the inner axis
// HAS_VECTORS                   whether both matrices consist of aligned pairs, in those directions

#define SLAB 8
#define HEIGHT (DOWN * ROWS)
#define WIDTH (ACROSS * COLUMNS)
#define UNROLLED _Pragma("unroll")

// A warp adds the product of 16 by 4 of A and 4 by 8 of B to its sums. Its work-items stand in 8 rows of 4. The one at
// (y, x) gives A[y][x], A[y + 8][x] and B[x][y], and has the sums in rows y and y + 8, columns 2x and 2x + 1.
static inline void add_products(double *s, double upper, double lower, double b) {
    __asm__ volatile(
#if GENERATION == 8
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};\n"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
#else
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
#endif
        : "+d"(s[0]), "+d"(s[1]), "+d"(s[2]), "+d"(s[3])
        : "d"(upper), "d"(lower), "d"(b));
}

// Starts to copy two elements. Only `count` of them are read, and the others become zero.
static inline void copy_pair(__local double *to, __global const double *from, long step, int count) {
    const uint at = (uint)(size_t)to;
#if HAS_VECTORS
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(at), "l"((ulong)from), "r"(8 * count));
#else
    UNROLLED for (int i = 0; i < 2; i++)
        __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;"
                         : : "r"(at + 8 * i), "l"((ulong)(from + i * step)), "r"(i < count ? 8 : 0));
#endif
}

// A slab lies in local memory the way round that its matrix does. "Outer" is along A's rows, or B's columns, and `side`
// is the tile's length there. Swapping runs of four, or the padding, spreads a warp's loads over the banks.
#define SLAB_SIZE(along_inner, side) (SLAB * ((side) + ((along_inner) ? 0 : 4)))

static inline int place_in_slab(bool along_inner, int side, int outer, int inner) {
    return along_inner ? outer * SLAB + (inner ^ (outer & 2) * 2) : inner * (side + 4) + outer;
}

// One work-item's share in copying the slabs of a matrix: a pair from each of several lines.
typedef struct {
    __global const double *next;
    long step, line_step, slab_step;
    int side, lines_apart, outer, inner, outer_left;
    bool along_inner;
} Reader;

static inline Reader reader(__global const double *matrix, bool along_inner, int side, long outer_stride,
                            long inner_stride, long outer_left) {
    const int pairs = (along_inner ? SLAB : side) / 2, line = get_local_id(0) / pairs, at = get_local_id(0) % pairs * 2;
    const long line_stride = along_inner ? outer_stride : inner_stride;
    Reader r;
    r.along_inner = along_inner, r.side = side, r.lines_apart = BLOCK / pairs;
    r.outer = along_inner ? line : at, r.inner = along_inner ? at : line;
    r.outer_left = min((long)side, outer_left) - r.outer;
    r.next = matrix + r.outer * outer_stride + r.inner * inner_stride;
    r.step = along_inner ? inner_stride : outer_stride;
    r.line_step = r.lines_apart * line_stride, r.slab_step = SLAB * inner_stride;
    return r;
}

static inline void copy_slab(Reader *r, __local double *slab, int inner_left) {
    inner_left -= r->inner;
    const int count = clamp(r->along_inner ? inner_left : r->outer_left, 0, 2);
    const int lines = r->along_inner ? r->outer_left : inner_left, pitch = r->along_inner ? SLAB : r->side + 4;
    slab += place_in_slab(r->along_inner, r->side, r->outer, r->inner);
    UNROLLED for (int i = 0; i < (HEIGHT > WIDTH ? HEIGHT : WIDTH) * SLAB / 2 / BLOCK; i++)
        if (i < r->side * SLAB / 2 / BLOCK)
            copy_pair(slab + i * r->lines_apart * pitch, r->next + i * r->line_step, r->step,
                      i * r->lines_apart < lines ? count : 0);
    r->next += r->slab_step;
}

#define COPY_SLABS(stage, inner_left)                 \
    copy_slab(&a_reader, a_slabs[stage], inner_left); \
    copy_slab(&b_reader, b_slabs[stage], inner_left); \
    __asm__ volatile("cp.async.commit_group;" : : : "memory")

// Waits until only the latest few of those copies are still under way.
#define WAIT_FOR_ALL_BUT(few)                                           \
    __asm__ volatile("cp.async.wait_group %0;" : : "n"(few) : "memory"); \
    barrier(CLK_LOCAL_MEM_FENCE)

// What a work-item gives for four places of the inner axis.
typedef struct {
    double down[ROWS], across[COLUMNS / 2];
} Factors;

static inline Factors factors_at(__local const double *a, __local const double *b, int row, int column, int inner) {
    a += place_in_slab(A_ALONG_INNER, HEIGHT, row, inner), b += place_in_slab(B_ALONG_INNER, WIDTH, column, inner);
    Factors f;
    UNROLLED for (int r = 0; r < ROWS; r++) f.down[r] = a[8 * r * (A_ALONG_INNER ? SLAB : 1)];
    UNROLLED for (int q = 0; q < COLUMNS / 2; q++) f.across[q] = b[8 * q * (B_ALONG_INNER ? SLAB : 1)];
    return f;
}

static inline void multiply(double sums[ROWS / 2][COLUMNS / 2][4], const Factors *f) {
    UNROLLED for (int r = 0; r < ROWS / 2; r++)
        UNROLLED for (int q = 0; q < COLUMNS / 2; q++)
            add_products(sums[r][q], f->down[2 * r], f->down[2 * r + 1], f->across[q]);
}

__kernel void matmul(__global const double *a, __global const double *b, __global double *c, VALUES) {
    __local double a_slabs[STAGES][SLAB_SIZE(A_ALONG_INNER, HEIGHT)] __attribute__((aligned(128)));
    __local double b_slabs[STAGES][SLAB_SIZE(B_ALONG_INNER, WIDTH)] __attribute__((aligned(128)));
    const Places task = places_of(v.tasks, TASK);
    const int inner = min(v.part, v.inner - task.at[FIRST_INNER]);
    const int rows = min((long)HEIGHT, v.rows - task.at[FIRST_ROW]);
    const int columns = min((long)WIDTH, v.columns - task.at[FIRST_COLUMN]);
    Reader a_reader = reader(a + task.at[IN_A], A_ALONG_INNER, HEIGHT, v.a_row, v.a_inner, rows);
    Reader b_reader = reader(b + task.at[IN_B], B_ALONG_INNER, WIDTH, v.b_column, v.b_inner, columns);
    const int warp = get_local_id(0) / 32, y = get_local_id(0) / 4 % 8, x = get_local_id(0) % 4;
    const int top = warp / (ACROSS / 4) * 8 * ROWS, left = warp % (ACROSS / 4) * 4 * COLUMNS;
    c += task.at[IN_C];

    double sums[ROWS / 2][COLUMNS / 2][4] = {{{0}}};
    UNROLLED for (int stage = 0; stage < STAGES; stage++) {
        COPY_SLABS(stage, inner - stage * SLAB);
    }
    WAIT_FOR_ALL_BUT(STAGES - 1);
    // Each half of a slab is loaded while the half before is multiplied.
    Factors first = factors_at(a_slabs[0], b_slabs[0], top + y, left + y, x);
    for (int done = 0, stage = 0; done < inner; done += SLAB) {
        const Factors second = factors_at(a_slabs[stage], b_slabs[stage], top + y, left + y, 4 + x);
        multiply(sums, &first);
        WAIT_FOR_ALL_BUT(STAGES - 2);
        const int spent = stage;
        stage = stage == STAGES - 1 ? 0 : stage + 1;
        first = factors_at(a_slabs[stage], b_slabs[stage], top + y, left + y, x);
        multiply(sums, &second);
        COPY_SLABS(spent, inner - done - STAGES * SLAB);
    }
    // The last copies are only of zeros, but none may outlive the block.
    __asm__ volatile("cp.async.wait_all;" : : : "memory");

    UNROLLED for (int r = 0; r < ROWS; r++) {
        const int row = top + 8 * r + y;
#if UPDATE
        double old[COLUMNS];
        UNROLLED for (int q = 0; q < COLUMNS; q++) {
            const int column = left + q / 2 * 8 + 2 * x + q % 2;
            old[q] = v.keeps && row < rows && column < columns ? c[row * v.c_row + column * v.c_column] : 0;
        }
#endif
        UNROLLED for (int q = 0; q < COLUMNS; q++) {
            const int column = left + q / 2 * 8 + 2 * x + q % 2;
            const double sum = sums[r / 2][q / 2][r % 2 * 2 + q % 2];
#if UPDATE
            if (row < rows && column < columns) c[row * v.c_row + column * v.c_column] = old[q] + v.sign * sum;
#else
            if (row < rows && column < columns) c[row * v.columns + column] = sum;
#endif
        }
    }
}
