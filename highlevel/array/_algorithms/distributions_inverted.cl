// Distributions whose inverse has a formula. A number takes one word, so a group makes a vector of four.

static inline Real4 triangular(Real4 centred, Real4 left, Real4 mode, Real4 right) {
    const Real4 below = centred > 0 ? centred : 1 + centred, above = centred > 0 ? 1 - centred : -centred;
    const Real4 width = right - left, rising = (mode - left) / width, falling = (right - mode) / width;
    const Real4 x = below <= rising && above >= falling ? left + width * sqrt(below * rising)
                                                        : right - width * sqrt(above * falling);
    return x < left ? left : x > right ? right : x;
}

static inline Real4 invert(long distribution, Real4 centred, Real4 a, Real4 b, Real4 c) {
    const Real4 tail = fabs(centred);
    switch (distribution) {
    case CAUCHY: return cospi(centred) / sinpi(centred);
    case LAPLACE: return a + b * copysign(log(2 * tail), centred);
    case LOGISTIC: return a + b * copysign(log((1 - tail) / tail), centred);
    case TRIANGULAR: return triangular(centred, a, b, c);
    }
    const Real4 e = exponential_from(centred);
    switch (distribution) {
    case GUMBEL: return a - b * log(e);
    case PARETO: return expm1(e / a);
    case POWER: return exp(-e / a);
    case RAYLEIGH: return a * sqrt(2 * e);
    case WEIBULL: return a == 0 ? (Real4)0 : exp(log(e) / a);
    default: return a * e;
    }
}

// Lanes beyond the end repeat the last parameter.
#define FOUR(buffer, k)                                                                         \
    (Real4)(REAL_PARAMETER(buffer, k, i), REAL_PARAMETER(buffer, k, min(i + 1, v.count - 1)), \
            REAL_PARAMETER(buffer, k, min(i + 2, v.count - 1)), REAL_PARAMETER(buffer, k, min(i + 3, v.count - 1)))

__kernel void draw(__global const State *stored, BUFFERS, __global Real *result, Request v) {
    const State state = *stored;
#pragma unroll 1
    for (int turn = 0; turn < GROUPS; turn++) {
        const long i = GROUP(turn) * 4;
        if (i >= v.count) break;
        Source source = source_of(state, v.stream, GROUP(turn));
        Real4 x = invert(v.distribution, next_centred(&source), FOUR(first, 0), FOUR(second, 1), FOUR(third, 2));
        __global Real *place = result + v.stream.offset + i;
        if (i + 4 <= v.count) {
            vstore4(x, 0, place);
        } else {
            for (int lane = 0; i + lane < v.count; lane++, x = x.s1230) place[lane] = x.s0;
        }
    }
}
