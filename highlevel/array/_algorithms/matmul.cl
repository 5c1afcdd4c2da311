// What all forms of the matrix product share. A task makes one tile of one matrix C = A B, which is in C order.
// Where tiles are few, the inner axis is cut into parts too, each with a C of its own, and the host adds those.
//
// Element  the type in memory. Signed integers are taken as unsigned ones, which wrap around alike.
// Sum      the type of the arithmetic, which is at least as wide as int
// BOOLEAN  1 if the sum is an "or" and the product an "and"
// UPDATE   1 for C += A B or C -= A B in place, where C has any strides. The host may ask that C be taken as zero.

// A product and a sum may be rounded as one, as in every BLAS.
#pragma OPENCL FP_CONTRACT ON

enum { IN_A, IN_B, IN_C, FIRST_ROW, FIRST_COLUMN, FIRST_INNER };

typedef struct {
    Tasks tasks;
    long rows, columns, inner;
    long tile_rows, part;  // how many rows a task takes, and how much of the inner axis
    long a_row, a_inner, b_inner, b_column;  // strides
#if UPDATE
    long c_row, c_column, sign, keeps;
#endif
} Values;

#if BOOLEAN
#define ADD(x, y) ((x) | (y))
#define ADD_PRODUCT(sum, a, b) ((sum) | ((a) & (b)))
#else
#define ADD(x, y) ((x) + (y))
#define ADD_PRODUCT(sum, a, b) ((sum) + (a) * (b))
#endif
