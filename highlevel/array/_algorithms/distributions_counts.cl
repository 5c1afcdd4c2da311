// Distributions of integers.
//
// TRUSTED_BITS     how many leading bits of a computed Real are as random as they should be
// STIRLING_ERRORS  the logarithm of gamma(y) over Stirling's formula for it, for y from 1 to 15

// A large Real cannot tell neighbouring integers apart, so its last bits are drawn anew.
static inline long rounded_down(Source *source, Real x) {
    const long k = convert_long_sat(floor(x));
    const int doubtful = 64 - TRUSTED_BITS - (int)clz(k < 0 ? ~k : k);
    return doubtful <= 0 || k == LONG_MAX ? k : k ^ (long)(next_words(source).s0 >> (64 - doubtful));
}

// The number of trials up to the first success, where one fails with the probability exp(-rate).
static inline long geometric(Source *source, Real centred, Real rate) {
    return min(rounded_down(source, exponential_from(centred) / rate), LONG_MAX - 1) + 1;
}

// A geometric number has the logarithmic distribution if its rate is changed like this, after Kemp (1981).
static inline Real logarithmic_rate(Real centred, Real rate) {
    const Real log_success = -uniform_from(centred) * rate;
    return log_success < -1 ? -log1p(-exp(log_success)) : fabs(log(fabs(expm1(log_success))));
}

// Devroye (1986): a Pareto number is rounded down, and accepted or not. Like NumPy's, it is one that fits a long.
static inline long zipf(Source *source, Real a) {
    const Real power = a - 1, log_2 = REAL(0.693147180559945309), log_most = 63 * log_2;
    Real x;
#pragma unroll 1
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        const Real4 centred = next_centred(source);
        // Where most would be too large, only the part that fits is drawn from.
        const Real e = power * log_most < 1 ? -log1p(uniform_from(centred.x) * expm1(-power * log_most))
                                            : exponential_from(centred.x);
        x = floor(exp(e / power));
        if (x < 0x1p63f && uniform_from(centred.y) * x * expm1(-power * log1p(1 / x)) >= expm1(-power * log_2)) break;
    }
    return rounded_down(source, x);
}

// A binomial or Poisson distribution with a small mean.
typedef struct {
    long n;  // the trials, or -1 for Poisson's
    Real odds;
    Real none, some;  // the probabilities of 0, and of more
} Series;

// The probability of k + 1, from that of k.
static inline Real next_term(Series series, Real term, int k) {
    return term * (series.odds * (series.n < 0 ? 1 : (Real)(series.n - k)) / (k + 1));
}

// The first k that is exceeded with a probability of at most u.
static inline long count_up(Series series, Real u) {
    Real term = series.none, tail = series.some, last_exact = tail;
    int k = 0;
    for (; u < tail && k != series.n && k < MOST_TRIALS; k++) {
        term = next_term(series, term, k);
        tail -= term;
        if (tail < last_exact * (0x1p15f * REAL_EPSILON)) {  // Rounding has worn it down, so it is added up afresh.
            Real later = term;
            tail = 0;
            for (int j = k + 1; j < MOST_TRIALS && later > tail * REAL_EPSILON; j++) {
                later = next_term(series, later, j);
                tail += later;
            }
            last_exact = tail;
        }
    }
    return k;
}

__constant Real stirling_errors[] = {STIRLING_ERRORS};

static inline Real stirling_error(Real y) {
    if (y < 16) return stirling_errors[(int)y - 1];
    const Real inverse = 1 / y, s = inverse * inverse;
    return inverse * (REAL(1.0) / 12 - s * (REAL(1.0) / 360 - s * (REAL(1.0) / 1260 - s * (REAL(1.0) / 1680))));
}

// The logarithm of (x + d)! / (x! * (x + 1)^d). No two large terms cancel in it, so x may be as large as a long.
static inline Real log_rise(long x, long d) {
    const Real y = (Real)x + 1, z = (Real)(x + d) + 1, w = d / (y + z), errors = stirling_error(z) - stirling_error(y);
    if (fabs(w) > 0.125f) return (z - 0.5f) * log(z / y) - d + errors;
    Real sum = 0;  // log(z / y) is 2 * atanh(w), and this is the rest of that series.
#pragma unroll
    for (int power = 17; power >= 3; power -= 2) sum = (sum + (Real)1 / power) * (w * w);
    return w * (d - 1 + (2 * z - 1) * sum) + errors;
}

// Poisson, binomial and hypergeometric probabilities are all a power over the factorials of the cells of a table: one
// cell, two or four. As the first grows, the third does too, and the others shrink.
typedef struct {
    long4 at_mode;
    int cells;
    Real slope;  // A step of d from the mode multiplies the probability by exp(slope * d), over each cell's rise.
    Real mean_from_mode, variance;
} Table;

// Stadlober's ratio of uniforms (1990). It gives the first cell.
static inline long from_table(Source *source, Real4 centred, Table table) {
    const long4 room = table.at_mode;
    const long lowest = -(table.cells > 2 ? min(room.s0, room.s2) : room.s0);
    const long highest = table.cells > 2 ? min(room.s1, room.s3) : table.cells > 1 ? room.s1 : LONG_MAX - room.s0;
    const Real width = REAL(1.7155277699214135) * sqrt(table.variance + 0.5f) + REAL(0.8989161620588988);
#pragma unroll 1
    for (int trial = 0; trial < MOST_TRIALS; trial++, centred = centred.zwxy) {
        if (trial > 0 && trial % 2 == 0) centred = next_centred(source);
        const Real u = uniform_from(centred.x);
        const long d = rounded_down(source, table.mean_from_mode + 0.5f + width * centred.y / u);
        if (d < lowest || d > highest) continue;
        Real log_ratio = table.slope * d;
        long4 cells = room;
#pragma unroll 1
        for (int cell = 0; cell < table.cells; cell++, cells = cells.s1230)
            log_ratio -= log_rise(cells.s0, cell % 2 ? -d : d);
        // The first two tests are bounds on the third.
        if (u * (4 - u) - 3 <= log_ratio || (u * (u - log_ratio) < 1 && 2 * log(u) <= log_ratio)) return room.s0 + d;
    }
    return room.s0;
}

// Poisson's table, or with n >= 0 that of n trials with a probability of at most 1/2.
static inline Table table_of_trials(Real mean, long n, Real p) {
    const Real peak = mean + p, fraction = peak - floor(peak);
    const long mode = convert_long_sat(peak);
    Table table = {(long4)(mode, n - mode, 0, 0), n < 0 ? 1 : 2, 0, fraction - p, mean * (1 - p)};
    table.slope = log1p((fraction - 1) / ((Real)mode + 1)) - (n < 0 ? 0 : log1p(-fraction / ((Real)(n - mode) + 1)));
    return table;
}

// Fewer than 2^30 of each sort, so that the products are exact.
static inline Table table_of_urn(long good, long bad, long sample) {
    good = clamp(good, 0L, 1L << 30), bad = clamp(bad, 0L, 1L << 30), sample = clamp(sample, 0L, good + bad);
    const long all = max(good + bad, 1L), mode = (sample + 1) * (good + 1) / (good + bad + 2);
    const long4 cells = (long4)(mode, good - mode, bad - sample + mode, sample - mode);
    const long growing = (cells.s0 + 1) * (cells.s2 + 1), shrinking = (cells.s1 + 1) * (cells.s3 + 1);
    const Real larger = log1p((Real)abs(shrinking - growing) / min(shrinking, growing));
    const Real slope = shrinking < growing ? -larger : larger;
    const Real variance = (Real)(sample * good) / all * bad / all * (all - sample) / max(all - 1, 1L);
    return (Table){cells, 4, slope, (Real)(sample * good - mode * all) / all, variance};
}

// What follows from the parameters alone.
typedef struct {
    Table table;  // If it has no cells, the series is used.
    Series series;
    bool counts_failures;
    Real rate;
} Plan;

// Poisson's with n = -1 and p = 0.
static inline void plan_trials(Plan *plan, Real mean, long n, Real p) {
    plan->series.n = n, plan->table.cells = 0;
    if (mean >= 10) {
        plan->table = table_of_trials(mean, n, p);
    } else {
        const Real log_of_none = n < 0 ? -mean : n * log1p(-p);
        plan->series = (Series){n, n < 0 ? mean : p / (1 - p), exp(log_of_none), -expm1(log_of_none)};
    }
}

__kernel void draw(__global const State *stored, BUFFERS, __global long *result, Request v) {
    const State state = *stored;
    const long distribution = v.distribution;
    const bool parameters_vary = v.steps[0] > 0 || v.steps[1] > 0 || v.steps[2] > 0;
    Plan plan = {{(long4)0, 0, 0, 0, 0}, {0, 0, 0, 0}, false, 0};
#pragma unroll 1
    for (int turn = 0; turn < GROUPS; turn++) {
        const long i = GROUP(turn);
        if (i >= v.count) break;
        if (turn == 0 || parameters_vary) {
            if (distribution == HYPERGEOMETRIC) {
                const long good = WHOLE_PARAMETER(first, 0, i), bad = WHOLE_PARAMETER(second, 1, i);
                plan.table = table_of_urn(good, bad, WHOLE_PARAMETER(third, 2, i));
            } else if (distribution == BINOMIAL) {  // It has a weight for each outcome, and counts the rarer one.
                const Real success = REAL_PARAMETER(second, 1, i), failure = REAL_PARAMETER(third, 2, i);
                const Real rarer = fmin(success, failure), p = rarer > 0 ? rarer / (success + failure) : 0;
                const long n = max(WHOLE_PARAMETER(first, 0, i), 0L);
                plan.counts_failures = failure < success;
                plan_trials(&plan, n * p, n, p);
            } else if (distribution == POISSON) {
                plan_trials(&plan, REAL_PARAMETER(first, 0, i), -1, 0);
            } else if (distribution != ZIPF) {
                plan.rate = -log1p(-REAL_PARAMETER(first, 0, i));
            }
        }
        Source source = source_of(state, v.stream, i);
        long k;
        if (distribution == ZIPF) {
            k = zipf(&source, REAL_PARAMETER(first, 0, i));
        } else {
            const Real4 centred = next_centred(&source);
            if (distribution == GEOMETRIC || distribution == LOGSERIES) {
                const Real rate = distribution == GEOMETRIC ? plan.rate : logarithmic_rate(centred.y, plan.rate);
                k = geometric(&source, centred.x, rate);
            } else if (plan.table.cells > 0) {
                k = from_table(&source, centred, plan.table);
            } else {
                k = count_up(plan.series, uniform_from(centred.x));
            }
        }
        result[v.stream.offset + i] = plan.counts_failures ? plan.series.n - k : k;
    }
}
