// What reductions and scans share. They see the data as lines, along which elements are combined. A task takes a
// patch: one chunk from each of some neighbouring lines. Its elements may be computed from several input arrays.
//
// Total, combine(a, b)       the elements' type, and an associative operation on it. No identity is needed.
// INPUTS, INPUT_PARAMETERS   how many input arrays there are, and their declarations
// ELEMENT(line, position)    an element of this task's patch
// Totals, combine_vectors    the same for WIDTH elements at once, with LOAD and STORE
// ELEMENTS_ALONG, _ACROSS    WIDTH elements from a line and position on, along the line or across the lines
// ARE_DENSE                  whether elements are cheap, and each input steps by 1 along the lines. For that case:
// DENSE_ELEMENTS, FETCH_RUNS ELEMENTS_ALONG, and FETCH_RUN for each input
// FLAT                       defined if a patch is known to lie in one piece in each array

// A task's places follow its offsets in the inputs. The totals are one for each chunk of each line.
enum { IN_RESULT = INPUTS, IN_TOTALS, FIRST_LINE, FIRST_POSITION };

typedef struct {
    Tasks tasks;
    long lines, n;             // the number of neighbouring lines, and their length
    long patch_lines, chunk;   // the size of a patch
    long lines_are_near;       // whether neighbouring lines are nearer in memory than a line's elements are
    long lanes, in_order;      // for reduce_gpu.cl
    long tile_span;            // for scan_gpu.cl
    long across[INPUTS + 2];   // the strides from line to line, of the inputs, the result and the totals
    long along[INPUTS + 2];    // and from position to position
    NUMBER_FIELDS
} Values;

#ifdef FLAT
#define ALONG(array) 1
#else
#define ALONG(array) v.along[array]
#endif
#define OFFSET(array, line, position) (task.at[array] + (line) * v.across[array] + (position) * ALONG(array))
#define POSITION(position) (task.at[FIRST_POSITION] + (position))
#define LINES_HERE ((int)min(v.patch_lines, v.lines - task.at[FIRST_LINE]))
#define SPAN_HERE ((int)min(v.chunk, v.n - task.at[FIRST_POSITION]))

#if BLOCK == 1
#define UNROLLED _Pragma("unroll")
// The compiler reorders a tree's loads, and the processor then no longer foresees them.
#define FETCH_RUN(first) UNROLLED for (int i = 0; i < RUN * WIDTH * sizeof(*(first)); i += 64) FETCH(first, 4096 + i, 0);

// Combines the vectors from one position up to another. A whole RUN of dense ones is a tree, in which no vector waits
// for the one before. Node i has the children 2i and 2i + 1.
#define COMBINE_RUN(totals, line, first, end, dense)                                                             \
    if ((dense) && (end) - (first) == RUN * WIDTH) {                                                             \
        FETCH_RUNS(line, first)                                                                                  \
        Totals nodes[2 * RUN];                                                                                   \
        UNROLLED for (int i = 0; i < RUN; i++) nodes[RUN + i] = DENSE_ELEMENTS(line, (long)(first) + i * WIDTH); \
        UNROLLED for (int i = RUN - 1; i > 0; i--) nodes[i] = combine_vectors(nodes[2 * i], nodes[2 * i + 1]);   \
        totals = nodes[1];                                                                                       \
    } else {                                                                                                     \
        for (int at = (first); at < (end); at += WIDTH) {                                                        \
            const Totals next = ELEMENTS_ALONG(line, at);                                                        \
            totals = at == (first) ? next : combine_vectors(totals, next);                                       \
        }                                                                                                        \
    }

static inline void write_vector(Totals x, __global Total *first, long stride) {
    if (stride == 1) {
        STORE(x, 0, first);
    } else {
        Total each[WIDTH];
        STORE(x, 0, each);
#pragma unroll
        for (int i = 0; i < WIDTH; i++) first[i * stride] = each[i];
    }
}
#else
// Where a work-item is in a block in which `lanes` of them share a line, and `abreast` lines are read at a time.
typedef struct {
    int abreast, line, lane, to_next_lane;
} Seat;

// Neighbouring work-items read what is near in memory. `lanes` is a power of two.
static inline Seat seat_of(int lanes, bool lines_are_near) {
    const int me = get_local_id(0), lane_bits = 31 - clz(lanes), abreast = BLOCK >> lane_bits;
    const Seat side_by_side = {abreast, me & (abreast - 1), me >> (31 - clz(abreast)), abreast};
    const Seat in_a_row = {abreast, me >> lane_bits, me & (lanes - 1), 1};
    return lines_are_near ? side_by_side : in_a_row;
}
#endif
