// Affine arithmetic along a piece of a ray.
//
// As u goes from -1 to 1 over the piece, a quantity stays within `error` of `center + slope * u`. Unlike intervals,
// this knows that x and x * x move together, so its bounds tighten with the square of the piece's length.

typedef float4 Range;
#define center x
#define slope y
#define error z
#define undefined w  // 1 where it has no value on all of the piece, like the root of a negative number

#define ROUNDING 1.2e-7f

float reach(Range a) { return (fabs(a.slope) + a.error) * (1.0f + 2.0f * ROUNDING); }

Range range_constant(float value) { return (Range)(value, 0.0f, 0.0f, 0.0f); }

Range rounded(float c, float s, float e, float missing) {
    return (Range)(c, s, e + ROUNDING * (fabs(c) + fabs(s) + 4.0f * e), missing);
}

Range range_negative(Range a) { return (Range)(-a.center, -a.slope, a.error, a.undefined); }

Range range_add(Range a, Range b) {
    return rounded(a.center + b.center, a.slope + b.slope, a.error + b.error, max(a.undefined, b.undefined));
}

Range range_subtract(Range a, Range b) { return range_add(a, range_negative(b)); }

Range range_multiply(Range a, Range b) {
    float bend = 0.5f * a.slope * b.slope;  // u * u is 1/2, give or take 1/2
    float e = fabs(bend) + a.error * (fabs(b.center) + reach(b)) + b.error * (fabs(a.center) + fabs(a.slope));
    float s = a.center * b.slope + a.slope * b.center;
    return rounded(a.center * b.center + bend, s, e, max(a.undefined, b.undefined));
}

// f(a), from f and f' at the center, a bound on |f''|, and two values that f stays between.
// It is the tangent, or those two values alone where they say more.
Range curve(Range a, float value, float derivative, float bending, float one, float other) {
    float e = fabs(derivative) * a.error + 0.5f * bending * reach(a) * reach(a), spread = 0.5f * fabs(one - other);
    // Built-in functions may be 16 units in the last place off.
    if (e < spread) return rounded(value, derivative * a.slope, e + 16.0f * ROUNDING * fabs(value), a.undefined);
    return rounded(0.5f * (one + other), 0.0f, spread + 16.0f * ROUNDING * (fabs(one) + fabs(other)), a.undefined);
}

float lowest(Range a) { return a.center - reach(a); }
float highest(Range a) { return a.center + reach(a); }
Range unbounded(Range a) { return (Range)(0.0f, 0.0f, INFINITY, a.undefined); }
Range nowhere(void) { return (Range)(0.0f, 0.0f, 0.0f, 1.0f); }

Range range_reciprocal(Range a) {
    float least = fabs(a.center) - reach(a), value = 1.0f / a.center;
    if (!(least > 0.0f)) return unbounded(a);
    return curve(a, value, -value * value, 2.0f / (least * least * least), 1.0f / lowest(a), 1.0f / highest(a));
}

Range range_divide(Range a, Range b) { return range_multiply(a, range_reciprocal(b)); }

// The built-in `pown` is slow on some devices.
float whole_power(float x, int n) {
    float result = 1.0f;
    for (uint bits = abs(n); bits; bits >>= 1, x *= x)
        if (bits & 1) result *= x;
    return n < 0 ? 1.0f / result : result;
}

Range range_pown(Range a, int n) {
    if (n == 0) return (Range)(1.0f, 0.0f, 0.0f, a.undefined);
    if (n < 0) a = range_reciprocal(a);
    Range result = a;
    int count = abs(n);
    for (int bit = 30 - clz(count); bit >= 0; bit--) {
        result = range_multiply(result, result);
        if (count >> bit & 1) result = range_multiply(result, a);
    }
    return result;
}

Range range_sqrt(Range a) {
    if (highest(a) < 0.0f) return nowhere();
    float least = sqrt(fmax(lowest(a), 0.0f)), value = sqrt(a.center);
    return curve(a, value, 0.5f / value, 0.25f / (least * least * least), least, sqrt(highest(a)));
}

Range range_exp(Range a) {
    float value = exp(a.center), most = exp(highest(a));
    return curve(a, value, value, most, exp(lowest(a)), most);
}

Range range_log(Range a) {
    if (highest(a) < 0.0f) return nowhere();
    float least = fmax(lowest(a), FLT_MIN);
    return curve(a, log(a.center), 1.0f / a.center, 1.0f / (least * least), log(least), log(highest(a)));
}

Range range_sin(Range a) { return curve(a, sin(a.center), cos(a.center), 1.0f, -1.0f, 1.0f); }
Range range_cos(Range a) { return curve(a, cos(a.center), -sin(a.center), 1.0f, -1.0f, 1.0f); }

Range range_atan(Range a) {
    if (!isfinite(a.center + reach(a))) return (Range)(0.0f, 0.0f, 1.571f, a.undefined);
    return curve(a, atan(a.center), 1.0f / (1.0f + a.center * a.center), 0.65f, atan(lowest(a)), atan(highest(a)));
}

Range range_tanh(Range a) {
    if (!isfinite(a.center + reach(a))) return (Range)(0.0f, 0.0f, 1.0f, a.undefined);
    float value = tanh(a.center);
    return curve(a, value, 1.0f - value * value, 0.77f, tanh(lowest(a)), tanh(highest(a)));
}

Range range_fabs(Range a) {
    if (fabs(a.center) >= reach(a)) return a.center < 0.0f ? range_negative(a) : a;
    float middle = 0.5f * (fabs(a.center) + reach(a));
    return rounded(middle, 0.0f, middle, a.undefined);
}

Range range_fmin(Range a, Range b) {
    if (a.undefined + b.undefined > 0.0f) return nowhere();
    Range gap = range_subtract(a, b);
    if (!isfinite(gap.center + reach(gap))) return unbounded(a);
    if (fabs(gap.center) >= reach(gap)) return gap.center < 0.0f ? a : b;
    return curve(a, 0.0f, 0.0f, INFINITY, fmin(lowest(a), lowest(b)), fmin(highest(a), highest(b)));
}

Range range_fmax(Range a, Range b) { return range_negative(range_fmin(range_negative(a), range_negative(b))); }

Range range_pow(Range a, Range b) { return range_exp(range_multiply(b, range_log(a))); }

// A power whose exponent is the same everywhere. If that is whole, the base may be negative.
Range range_pow_constant(Range a, float p) {
    if (p == rint(p) && fabs(p) < 1e6f) return range_pown(a, (int)p);
    if (highest(a) < 0.0f) return nowhere();
    float low = fmax(lowest(a), 0.0f), high = highest(a), value = pow(a.center, p);
    float bending = lowest(a) > 0.0f ? fabs(p * (p - 1.0f)) * pow(p < 2.0f ? low : high, p - 2.0f) : INFINITY;
    return curve(a, value, p * value / a.center, bending, pow(low, p), pow(high, p));
}
