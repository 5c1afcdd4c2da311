// The matrix product for graphics cards. A block of SIDE by SIDE work-items makes a square tile of C, and each of them
// keeps QUADS by QUADS squares of 4 by 4 sums in registers.
//
// The block walks along the inner axis in slabs of SLAB. While it multiplies one pair of slabs in local memory, the
// next pair is on its way into registers, and then goes to a second place, so each step needs one barrier.

#define TILE (SIDE * QUADS * 4)
#define LOADS (TILE * SLAB / BLOCK)  // of each work-item, for one slab
#define PITCH (TILE + 4)             // the padding spreads a transposing copy over the banks

// One work-item's share in copying the slabs of a matrix. "Outer" is along A's rows, or B's columns.
typedef struct {
    __global const Element *next;
    long step, slab_step;  // to its next element of this slab, and to its first of the next one
    int outer, inner, outer_step, inner_step, outer_end;
} Reader;

// Neighbouring work-items read along the axis on which the matrix's elements are nearer to each other.
static inline Reader reader(__global const Element *matrix, long outer_stride, long inner_stride, long outer_left) {
    const int me = get_local_id(0);
    const bool along_inner = abs(inner_stride) < abs(outer_stride);
    Reader r;
    r.outer = along_inner ? me / SLAB : me % TILE;
    r.inner = along_inner ? me % SLAB : me / TILE;
    r.outer_step = along_inner ? BLOCK / SLAB : 0;
    r.inner_step = along_inner ? 0 : BLOCK / TILE;
    r.outer_end = min((long)TILE, outer_left);
    r.next = matrix + r.outer * outer_stride + r.inner * inner_stride;
    r.step = r.outer_step * outer_stride + r.inner_step * inner_stride;
    r.slab_step = SLAB * inner_stride;
    return r;
}

static inline void read_slab(Reader *r, Sum *into, int inner_left) {
    if (r->outer_end == TILE && inner_left >= SLAB) {
#pragma unroll
        for (int i = 0; i < LOADS; i++) into[i] = r->next[i * r->step];
    } else {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const int outer = r->outer + i * r->outer_step, inner = r->inner + i * r->inner_step;
            into[i] = outer < r->outer_end && inner < inner_left ? r->next[i * r->step] : 0;
        }
    }
    r->next += r->slab_step;
}

static inline void write_slab(const Reader *r, const Sum *from, __local Sum4 *slab) {
    __local Sum *first = (__local Sum *)slab + r->inner * PITCH + r->outer;
#pragma unroll
    for (int i = 0; i < LOADS; i++) first[i * (r->inner_step * PITCH + r->outer_step)] = from[i];
}

// Where a work-item's sums lie in the tile, and how many of each four are inside the matrix.
#define ROW(r) (((r) / 4 * SIDE + y) * 4 + (r) % 4)
#define COLUMN(q) (((q) * SIDE + x) * 4)
#define COUNT(r, q) (ROW(r) < a_reader.outer_end ? b_reader.outer_end - COLUMN(q) : 0)

#if UPDATE
#define PLACE(r, q) (task.at[IN_C] + ROW(r) * v.c_row + COLUMN(q) * v.c_column)

static inline Sum4 read_four(__global const Element *c, long at, long stride, int count) {
    if (count >= 4 && stride == 1 && at % 4 == 0) return *(__global const Sum4 *)(c + at);
    return (Sum4)(count > 0 ? c[at] : 0, count > 1 ? c[at + stride] : 0, count > 2 ? c[at + 2 * stride] : 0,
                  count > 3 ? c[at + 3 * stride] : 0);
}

static inline void write_four(Sum4 four, __global Element *c, long at, long stride, int count) {
    if (count >= 4 && stride == 1 && at % 4 == 0) {
        *(__global Sum4 *)(c + at) = four;
    } else {
        if (count > 0) c[at] = four.x;
        if (count > 1) c[at + stride] = four.y;
        if (count > 2) c[at + 2 * stride] = four.z;
        if (count > 3) c[at + 3 * stride] = four.w;
    }
}
#endif

__kernel void matmul(__global const Element *a, __global const Element *b, __global Element *c, VALUES) {
    __local Sum4 a_slabs[2][SLAB * PITCH / 4], b_slabs[2][SLAB * PITCH / 4];
    const Places task = places_of(v.tasks, TASK);
    const int inner = min(v.part, v.inner - task.at[FIRST_INNER]);
    Reader a_reader = reader(a + task.at[IN_A], v.a_row, v.a_inner, v.rows - task.at[FIRST_ROW]);
    Reader b_reader = reader(b + task.at[IN_B], v.b_column, v.b_inner, v.columns - task.at[FIRST_COLUMN]);
    // Neighbours form patches that are 8 wide, which need fewer different values than a whole row would.
    const int me = get_local_id(0), x = me % 8 + me / (8 * SIDE) * 8, y = me / 8 % SIDE;

    Sum4 sums[QUADS * 4][QUADS];
#pragma unroll
    for (int i = 0; i < QUADS * 4 * QUADS; i++) {
        const int r = i / QUADS, q = i % QUADS;
#if UPDATE
        // The sums start from C, so that its loads are on their way beside those of the first slabs.
        sums[r][q] = (Sum)v.sign * read_four(c, PLACE(r, q), v.c_column, v.keeps ? COUNT(r, q) : 0);
#else
        sums[r][q] = 0;
#endif
    }
    Sum a_coming[LOADS], b_coming[LOADS];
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
            Sum4 down[QUADS], across[QUADS];
#pragma unroll
            for (int q = 0; q < QUADS; q++) {
                down[q] = a_slabs[side][k * PITCH / 4 + q * SIDE + y];
                across[q] = b_slabs[side][k * PITCH / 4 + q * SIDE + x];
            }
#pragma unroll
            for (int i = 0; i < QUADS * QUADS; i++) {
                const int p = i / QUADS, q = i % QUADS;
                sums[4 * p + 0][q] = ADD_PRODUCT(sums[4 * p + 0][q], down[p].x, across[q]);
                sums[4 * p + 1][q] = ADD_PRODUCT(sums[4 * p + 1][q], down[p].y, across[q]);
                sums[4 * p + 2][q] = ADD_PRODUCT(sums[4 * p + 2][q], down[p].z, across[q]);
                sums[4 * p + 3][q] = ADD_PRODUCT(sums[4 * p + 3][q], down[p].w, across[q]);
            }
        }
    }

#pragma unroll
    for (int i = 0; i < QUADS * 4 * QUADS; i++) {
        const int r = i / QUADS, q = i % QUADS, count = COUNT(r, q);
#if UPDATE
        // Adding zero turns the -0 of a negated sum into the +0 that a subtraction gives.
        write_four((Sum)v.sign * sums[r][q] + 0, c, PLACE(r, q), v.c_column, count);
#else
        __global Element *target = c + task.at[IN_C] + ROW(r) * v.columns + COLUMN(q);
        if (count > 0) target[0] = sums[r][q].x;
        if (count > 1) target[1] = sums[r][q].y;
        if (count > 2) target[2] = sums[r][q].z;
        if (count > 3) target[3] = sums[r][q].w;
#endif
    }
}
