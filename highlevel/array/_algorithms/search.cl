// Binary search. All searches in one array take the same number of steps, so a work-item runs ITEMS of them side by
// side without branches, and their loads overlap.
//
// as_sorted  makes a Sorted of a Stored. Only the few elements that a search meets are converted.

typedef struct {
    long sorted_offset, sorted_stride, n;
    long wanted_offset, count;
    long right;  // whether a value goes after those that equal it
} Values;

// BEFORE is the order of a sort, in which NaNs come last.
#if COMPLEX_SORTED && COMPLEX_WANTED
static inline bool before(Sorted a, Sorted b) {
    const int a_nans = 2 * (a.x != a.x) + (a.y != a.y), b_nans = 2 * (b.x != b.x) + (b.y != b.y);
    return a_nans != b_nans ? a_nans < b_nans : a.x < b.x || (!(a.x > b.x) && a.y < b.y);
}
#define BEFORE before
#elif MIXED
// Two types, of which neither holds the other's values. Rounding to floats never swaps two numbers. If it makes them
// equal, they are whole and near to each other, so the lowest 64 bits give their difference.
static inline ulong low_bits(float a) { return a < 0 ? (ulong)(long)a : a < 0x1p64f ? (ulong)a : 0; }
#define LOW_BITS(a) (sizeof(a) == sizeof(float) ? low_bits(a) : (ulong)(a))
#define BEFORE(a, b) \
    ((float)(a) == (float)(b) ? as_long(LOW_BITS(a) - LOW_BITS(b)) < 0 : (a) == (a) && !((float)(a) > (float)(b)))
#else
#define BEFORE(a, b) (((a) < (b)) | (((b) != (b)) & ((a) == (a))))
#endif

// A complex number and an integer, which has no imaginary part and is never NaN.
#define COMPLEX_BEFORE(z, n) ((z).y == (z).y && (BEFORE((z).x, n) || (!BEFORE(n, (z).x) && (z).y < 0)))
#define BEFORE_COMPLEX(n, z) ((z).y != (z).y || BEFORE(n, (z).x) || (!BEFORE((z).x, n) && (z).y > 0))
#if COMPLEX_SORTED == COMPLEX_WANTED
#define SORTED_FIRST BEFORE
#define WANTED_FIRST BEFORE
#elif COMPLEX_SORTED
#define SORTED_FIRST COMPLEX_BEFORE
#define WANTED_FIRST BEFORE_COMPLEX
#else
#define SORTED_FIRST BEFORE_COMPLEX
#define WANTED_FIRST COMPLEX_BEFORE
#endif

__kernel void search(__global const Stored *sorted, __global const Wanted *wanted, __global long *places, Values v) {
    const long first = (TASK * BLOCK + get_local_id(0)) * ITEMS;
    if (first >= v.count) return;
    Wanted values[ITEMS];
    long low[ITEMS];
    for (int i = 0; i < ITEMS; i++) values[i] = wanted[v.wanted_offset + min(first + i, v.count - 1)], low[i] = 0;
    // The place is one of the `choices` from `low` on.
    for (long choices = v.n + 1; choices > 1; choices -= choices / 2) {
        for (int i = 0; i < ITEMS; i++) {
            const Sorted met = as_sorted(sorted[v.sorted_offset + (low[i] + choices / 2 - 1) * v.sorted_stride]);
            const bool later = v.right ? !WANTED_FIRST(values[i], met) : SORTED_FIRST(met, values[i]);
            low[i] += -(long)later & choices / 2;
        }
    }
    for (int i = 0; i < ITEMS && first + i < v.count; i++) places[first + i] = low[i];
}
