// Real distributions that take several words for a number. Most are made of gamma numbers.
//
// LOG_UNIT   a large power of two. Logarithms are counted in it, so that they stay finite for the tiniest shape.

// A trial for a normal number, by Leva's ratio of uniforms (1992). Two ellipses decide nearly all without a logarithm.
static inline bool try_normal(Real2 centred, Real *normal) {
    const Real u = uniform_from(centred.x), v = REAL(1.7156) * centred.y;
    const Real x = u - REAL(0.449871), y = fabs(v) + REAL(0.386595);
    const Real ellipse = x * x + y * (REAL(0.196) * y - REAL(0.25472) * x);
    *normal = v / u;
    return ellipse < REAL(0.27597) || (ellipse <= REAL(0.27846) && v * v <= -4 * log(u) * (u * u));
}

static inline Real normal_number(Source *source) {
    Real normal;
#pragma unroll 1
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        const Real4 centred = next_centred(source);
        if (try_normal(centred.xy, &normal) || try_normal(centred.zw, &normal)) break;
    }
    return normal;
}

// The number is `value * exp(log_factor * LOG_UNIT)`. With a tiny shape it is too small for a Real, though its ratio
// to another is not.
typedef struct {
    Real value, log_factor;
} Gamma;

static inline Real factor(Real log_factor) { return log_factor == 0 ? 1 : exp(log_factor * LOG_UNIT); }

// log(1 + t) without the first three terms of its series.
static inline Real rest_of_log(Real t) {
    if (fabs(t) > 0x1p-6f) return log1p(t) - t * (1 - t * (0.5f - t / 3));
    Real sum = 0;
#pragma unroll
    for (int power = 11; power >= 4; power--) sum = (Real)1 / power - t * sum;
    return -sum * (t * t) * (t * t);
}

// Marsaglia and Tsang (2000). The large terms of their test cancel, and are left out here, so it holds for any shape.
static inline Gamma gamma_number(Source *source, Real shape) {
    if (!(shape > 0) || isinf(shape)) return (Gamma){shape < 0 ? NAN : shape, 0};
    const Real d = shape + (shape < 1 ? REAL(2.0) / 3 : REAL(-1.0) / 3), c = 1 / (3 * sqrt(d));
    Real4 centred;
    Real x, t = 0;
#pragma unroll 1
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        centred = next_centred(source);
        if (!try_normal(centred.xy, &x)) continue;
        const Real u = uniform_from(centred.z);
        t = c * x;
        if (t > -1 && (u < 1 - REAL(0.0331) * (x * x) * (x * x) || log(u) < d * (3 * rest_of_log(t)))) break;
    }
    const Real value = t < -0.25f ? d * ((1 + t) * (1 + t) * (1 + t)) : d + d * (t * (3 + t * (3 + t)));
    // Below 1, it is a number of shape + 1 times u^(1 / shape).
    return (Gamma){value, shape < 1 ? -exponential_from(centred.w) / (shape * LOG_UNIT) : 0};
}

// Half a noncentral chi-squared number is a gamma number whose shape has grown by a Poisson count. If the first event
// of that count comes in time, it brings two degrees of freedom, and one of them can carry all that remains.
static inline Gamma off_centre(Source *source, Gamma central, Real noncentrality) {
    const Real4 centred = next_centred(source);
    const Real remaining = noncentrality / 2 - exponential_from(centred.x);
    if (remaining <= 0) return central;
    const Real radius = sqrt(exponential_from(centred.y)), angle = 2 * PI * centred.z;
    const Real along = radius * cos(angle) + sqrt(remaining), across = radius * sin(angle);
    return (Gamma){central.value * factor(central.log_factor) + along * along + across * across, 0};
}

static inline Real over_shape(Gamma g, Real shape) { return isinf(shape) ? 1 : g.value / shape; }

static inline Real of_gammas(Source *source, long distribution, Real a, Real b, Real c) {
    if (distribution == CHISQUARE || distribution == FISHER || distribution == STUDENT) a /= 2, b /= 2;
    Gamma g, h = {0, 0};
    // The first is made last. In a loop, the compiler makes its code once.
#pragma unroll 1
    for (int which = distribution == BETA || distribution == FISHER; which >= 0; which--) {
        g = gamma_number(source, which ? b : a);
        if (which) h = g;
    }
    if (c != 0) g = off_centre(source, g, c);
    const Real log_ratio = g.log_factor - h.log_factor;
    switch (distribution) {
    case BETA: {
        const Real smaller = factor(-fabs(log_ratio));
        const Real x = g.value * (log_ratio < 0 ? smaller : 1) / 2, y = h.value * (log_ratio < 0 ? 1 : smaller) / 2;
        return x <= y ? x / (x + y) : 1 - y / (x + y);
    }
    case FISHER: return over_shape(g, a) / over_shape(h, b) * factor(log_ratio);
    case LOG_GAMMA: return log(g.value) / LOG_UNIT + log_ratio;
    case STUDENT: return normal_number(source) / sqrt(over_shape(g, a)) * factor(-log_ratio / 2);
    default: return (distribution == CHISQUARE ? 2 : b) * (g.value * factor(log_ratio));
    }
}

// Best and Fisher (1979), in the tangent of half the angle, where neither a tiny nor a huge kappa cancels.
static inline Real von_mises(Source *source, Real mu, Real kappa) {
    if (isnan(kappa)) return kappa;
    const Real twice = fmin(2 * kappa, REAL_MAX / 16);
    const Real least = 0.5f + 0.5f / (hypot((Real)1, twice) + twice), narrowing = least / (least + twice);
    Real tangent;
#pragma unroll 1
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        const Real4 centred = next_centred(source);
        tangent = 1 / tan(PI * centred.x);
        const Real c = least + twice * narrowing / (1 / (tangent * tangent) + narrowing);
        if (uniform_from(centred.y) <= c * exp(1 - c)) break;
    }
    return remainder(mu + 2 * atan(sqrt(narrowing) * tangent), 2 * PI);
}

// Michael, Schucany and Haas (1976). The two roots are the mean times and over `ratio`.
static inline Real wald(Source *source, Real mean, Real scale) {
    const Real normal = normal_number(source), y = mean / scale * (normal * normal / 2);
    const Real ratio = 1 + (y + sqrt(y) * sqrt(y + 2));
    return uniform_from(next_centred(source).x) * (1 + ratio) < 1 ? mean * ratio : mean / ratio;
}

__kernel void draw(__global const State *stored, BUFFERS, __global Real *result, Request v) {
    const State state = *stored;
#pragma unroll 1
    for (int turn = 0; turn < GROUPS; turn++) {
        const long i = GROUP(turn);
        if (i >= v.count) break;
        Source source = source_of(state, v.stream, i);
        const Real a = REAL_PARAMETER(first, 0, i), b = REAL_PARAMETER(second, 1, i), c = REAL_PARAMETER(third, 2, i);
        result[v.stream.offset + i] = v.distribution == VON_MISES ? von_mises(&source, a, b)
                                      : v.distribution == WALD    ? wald(&source, a, b)
                                                                  : of_gammas(&source, v.distribution, a, b, c);
    }
}
