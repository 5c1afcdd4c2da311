// What every sorting kernel shares. The sort is by radix, from the lowest byte to the highest, and so it is stable.
// Elements move as plain bits, so that a NaN's payload and a zero's sign survive.
//
// Bits           the unsigned type as wide as an element
// Key            the same, but at least uint
// INFINITY_BITS  the bits of +inf, where elements are floats
// INDICES        1 if the positions that elements came from are wanted too

#define DIGITS 256
#define KEY_BITS (8 * (int)sizeof(Bits))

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

// An unsigned integer that is smaller where the element comes earlier. Both zeros are equal, and NaNs come last.
static inline Key key_of(Bits bits, long flip) {
#ifdef INFINITY_BITS
    const Key sign = (Key)1 << (KEY_BITS - 1), magnitude = bits & ~sign;
    const Key key = bits & sign ? sign - magnitude : sign + magnitude;
    return magnitude > INFINITY_BITS ? ~(Key)0 : key ^ (Key)flip;
#else
    return (Bits)(bits ^ (Bits)flip);
#endif
}

static inline uint digit_of(Bits bits, long flip, int shift) { return (uint)(key_of(bits, flip) >> shift) % DIGITS; }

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
