// What every sorting kernel shares. The sort is by radix, from the lowest byte to the highest, and so it is stable.
// Elements move as plain bits, so that a NaN's payload and a zero's sign survive.
//
// INDICES  1 if the positions that elements came from are wanted too

// A statement, and a parameter or an argument before others, that only the sorts with indices have.
#if INDICES
#define IF_INDICES(statement) statement
#define WITH_INDICES(item) item,
#else
#define IF_INDICES(statement)
#define WITH_INDICES(item)
#endif

typedef struct {
    long offset;   // of the first element in the source, whose rows follow each other without gaps
    long rows, n;  // each row of n elements is sorted on its own
    long share;    // a task takes this many short rows, or this many elements of a long one
    long parts;    // how many tasks a long row has
    long shift;    // the lowest bit of this pass's digit
    long flip;     // the bits to invert: an integer's sign, and all for a descending sort
} Values;

// A task's part of a long row. The table of counts is laid out as [row][digit][part], so that its running total says
// where in the whole result each part's run of each digit ends.
typedef struct {
    long row_start, first, length, table;
} Part;

static inline Part part_of(Values v, long task) {
    const long row = task / v.parts, number = task % v.parts, first = number * v.share;
    const Part part = {row * v.n, first, min(v.share, v.n - first), row * DIGITS * v.parts + number};
    return part;
}
