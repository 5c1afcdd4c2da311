// Binary search. All searches in one array take the same number of steps, so a work-item runs ITEMS of them side by
// side without branches, and their loads overlap.

typedef struct {
    long sorted_offset, sorted_stride, n;
    long wanted_offset, count;
    long right;  // whether a value goes after those that equal it
} Values;

// The order of a sort, in which NaNs come last.
#if COMPLEX
static inline bool before(Element a, Element b) {
    const int a_nans = 2 * (a.x != a.x) + (a.y != a.y), b_nans = 2 * (b.x != b.x) + (b.y != b.y);
    return a_nans != b_nans ? a_nans < b_nans : a.x < b.x || (!(a.x > b.x) && a.y < b.y);
}
#else
static inline bool before(Element a, Element b) { return (a < b) | ((b != b) & (a == a)); }
#endif

__kernel void search(__global const Element *sorted, __global const Element *wanted, __global long *places, Values v) {
    const long first = (TASK * BLOCK + get_local_id(0)) * ITEMS;
    if (first >= v.count) return;
    Element values[ITEMS];
    long low[ITEMS];
    for (int i = 0; i < ITEMS; i++) values[i] = wanted[v.wanted_offset + min(first + i, v.count - 1)], low[i] = 0;
    // The place is one of the `choices` from `low` on.
    for (long choices = v.n + 1; choices > 1; choices -= choices / 2) {
        for (int i = 0; i < ITEMS; i++) {
            const Element met = sorted[v.sorted_offset + (low[i] + choices / 2 - 1) * v.sorted_stride];
            const bool later = v.right ? !before(values[i], met) : before(met, values[i]);
            low[i] += -(long)later & choices / 2;
        }
    }
    for (int i = 0; i < ITEMS && first + i < v.count; i++) places[first + i] = low[i];
}
