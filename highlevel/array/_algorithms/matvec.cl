// A large matrix times a vector, which takes as long as reading the matrix does. Each line of the matrix gives one sum,
// and a task takes one part of some neighbouring lines. If there are several parts, the host adds their sums.
//
// Real   float or double
// LINES  how many lines share each load of the vector

// A product and a sum may be rounded as one, as in every BLAS.
#pragma OPENCL FP_CONTRACT ON
#define UNROLLED _Pragma("unroll")

typedef struct {
    long matrix_offset, vector_offset;
    long lines, n;                    // the number of lines, and their length
    long task_lines, part, bundles;   // what a task takes, and how many tasks take one part of all lines
    long across, along, vector_step;  // strides
} Values;

// Moves the pointers to a task's share, whose size is `lines` by `n`.
#define BEGIN(task)                                                                                       \
    const long part = (uint)(task) / (uint)v.bundles, first = ((task) - part * v.bundles) * v.task_lines; \
    const int lines = min(v.task_lines, v.lines - first), n = min(v.part, v.n - part * v.part);           \
    matrix += v.matrix_offset + first * v.across + part * v.part * v.along;                               \
    vector += v.vector_offset + part * v.part * v.vector_step;                                            \
    result += part * v.lines + first

#if BLOCK == 1

// For processors. Reals is a vector of WIDTH, and READ loads one from any address.

// The elements of a line lie side by side, and so do the vector's.
__kernel void matvec_along(__global const Real *matrix, __global const Real *vector, __global Real *result, Values v) {
    BEGIN(get_global_id(0));
    for (int line = 0; line < lines; line += LINES) {
        __global const Real *starts[LINES];  // Beyond the edge the last line is repeated.
        Reals sums[LINES][2];
        UNROLLED for (int r = 0; r < LINES; r++) {
            starts[r] = matrix + min(line + r, lines - 1) * v.across;
            sums[r][0] = sums[r][1] = 0;
        }
        long i = 0;
        for (; i + 2 * WIDTH <= n; i += 2 * WIDTH) {
            const Reals left = READ(vector + i), right = READ(vector + i + WIDTH);
            UNROLLED for (int r = 0; r < LINES; r++) {
                sums[r][0] += READ(starts[r] + i) * left;
                sums[r][1] += READ(starts[r] + i + WIDTH) * right;
            }
        }
        UNROLLED for (int r = 0; r < LINES; r++) {
            Real each[WIDTH];
            STORE(sums[r][0] + sums[r][1], 0, each);
            UNROLLED for (int count = WIDTH / 2; count > 0; count /= 2)
                UNROLLED for (int j = 0; j < count; j++) each[j] += each[j + count];
            Real sum = each[0];
            for (long j = i; j < n; j++) sum += starts[r][j] * vector[j];
            if (line + r < lines) result[line + r] = sum;
        }
    }
}

// The lines lie side by side. DEPTH elements of each are added up before its sum is touched.
#define DEPTH 8

__kernel void matvec_across(__global const Real *matrix, __global const Real *vector, __global Real *result, Values v) {
    BEGIN(get_global_id(0));
    Reals sums[MOST_LINES / WIDTH];
    const int vectors = lines / WIDTH;
    for (int q = 0; q < vectors; q++) sums[q] = 0;
    for (int line = vectors * WIDTH; line < lines; line++) result[line] = 0;
    long i = 0;
    for (; i + DEPTH <= n; i += DEPTH) {
        __global const Real *first = matrix + i * v.along;
        Real factors[DEPTH];
        UNROLLED for (int k = 0; k < DEPTH; k++) factors[k] = vector[(i + k) * v.vector_step];
        for (long q = 0; q < vectors; q++) {
            Reals sum = 0;
            UNROLLED for (int k = 0; k < DEPTH; k++) sum += READ(first + k * v.along + q * WIDTH) * factors[k];
            sums[q] += sum;
        }
        for (int line = vectors * WIDTH; line < lines; line++) {
            Real sum = 0;
            UNROLLED for (int k = 0; k < DEPTH; k++) sum += first[k * v.along + line] * factors[k];
            result[line] += sum;
        }
    }
    for (int q = 0; q < vectors; q++) STORE(sums[q], q, result);
    for (; i < n; i++)
        for (int line = 0; line < lines; line++) result[line] += matrix[i * v.along + line] * vector[i * v.vector_step];
}

#else

// For graphics cards. Neighbouring work-items take `abreast` neighbouring lines, and `lanes` of them share each line.
// Each has DEPTH loads under way from each of its lines.
#define DEPTH 4

__kernel void matvec(__global const Real *matrix, __global const Real *vector, __global Real *result, Values v) {
    __local Real published[LINES][BLOCK];
    BEGIN(TASK);
    const int me = get_local_id(0), abreast = (int)v.task_lines / LINES, bits = 31 - clz(abreast);
    const int line = me & (abreast - 1), lane = me >> bits, lanes = BLOCK >> bits;
    __global const Real *next[LINES];  // Beyond the edge the last line is repeated.
    Real sums[LINES];
    UNROLLED for (int r = 0; r < LINES; r++) {
        next[r] = matrix + min(line + r * abreast, lines - 1) * v.across + lane * v.along;
        sums[r] = 0;
    }
    vector += lane * v.vector_step;
    const long step = lanes * v.along, vector_step = lanes * v.vector_step;

    // A round multiplies what the one before has loaded, so that no load waits for another.
    Real factors[DEPTH] = {0}, entries[DEPTH][LINES] = {{0}};
#pragma unroll 1
    for (int left = n - lane; left > 0; left -= DEPTH * lanes) {
        UNROLLED for (int k = 0; k < DEPTH; k++)
            UNROLLED for (int r = 0; r < LINES; r++) sums[r] += entries[k][r] * factors[k];
        UNROLLED for (int k = 0; k < DEPTH; k++) {
            factors[k] = k * lanes < left ? *vector : 0;
            vector += vector_step;
            UNROLLED for (int r = 0; r < LINES; r++) {
                entries[k][r] = k * lanes < left ? *next[r] : 0;
                next[r] += step;
            }
        }
    }
    UNROLLED for (int k = 0; k < DEPTH; k++)
        UNROLLED for (int r = 0; r < LINES; r++) sums[r] += entries[k][r] * factors[k];

    UNROLLED for (int r = 0; r < LINES; r++) published[r][me] = sums[r];
    for (int count = BLOCK / 2; count >= abreast; count /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < count) UNROLLED for (int r = 0; r < LINES; r++) published[r][me] = sums[r] += published[r][me + count];
    }
    UNROLLED for (int r = 0; r < LINES; r++)
        if (lane == 0 && line + r * abreast < lines) result[line + r * abreast] = sums[r];
}

#endif
