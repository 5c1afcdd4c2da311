// Complex functions of T, a vector of two REALs, with the special values and branch cuts of the array API standard.
// The inverse functions follow Kahan's "Branch cuts for complex elementary functions".

#define HALF ((REAL)0.5f)
#define ZERO ((REAL)0)
#define NO_NUMBER ((REAL)NAN)
// Beyond this, exp overflows although its product with a sine may not.
#define LARGE_EXPONENT ((REAL)(LIMIT(MAX_EXP) * 2 / 3))

// A product with i is a swap and a change of sign.
static T NAME(times_i)(T z) { return (T)(-z.y, z.x); }
static T NAME(over_i)(T z) { return (T)(z.y, -z.x); }

// Whether 1 is nothing beside z.
static bool NAME(is_large)(T z) { return fabs(z.x) > 1 / LIMIT(EPSILON) || fabs(z.y) > 1 / LIMIT(EPSILON); }

static T NAME(multiply)(T a, T b) { return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// Smith's method, which does not square b.
static T NAME(divide)(T a, T b)
{
    if (b.x == 0 && b.y == 0) return a / fabs(b);
    if (fabs(b.x) >= fabs(b.y)) {
        const REAL ratio = b.y / b.x;
        return (T)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
    }
    const REAL ratio = b.x / b.y;
    return (T)(a.x * ratio + a.y, a.y * ratio - a.x) / (b.y + b.x * ratio);
}

static T NAME(sign)(T z)
{
    if (isnan(z.x) || isnan(z.y)) return (T)(NO_NUMBER);
    if (isinf(z.x)) return isinf(z.y) ? (T)(NO_NUMBER) : (T)(copysign((REAL)1, z.x), ZERO);
    if (isinf(z.y)) return (T)(ZERO, copysign((REAL)1, z.y));
    if (z.x == 0 && z.y == 0) return (T)(ZERO);
    z /= fmax(fabs(z.x), fabs(z.y));
    return z / sqrt(z.x * z.x + z.y * z.y);
}

static T NAME(sqrt)(T z)
{
    if (isinf(z.y)) return (T)(fabs(z.y), z.y);
    if (isinf(z.x)) {
        const REAL nothing = isnan(z.y) ? z.y : ZERO;
        return z.x > 0 ? (T)(z.x, copysign(nothing, z.y)) : (T)(nothing, copysign(z.x, z.y));
    }
    if (z.x == 0 && z.y == 0) return (T)(ZERO, z.y);
    const REAL size = fmax(fabs(z.x), fabs(z.y));
    const REAL scale = size > LIMIT(MAX) / 4 ? HALF : size < LIMIT(MIN) * 4 ? 1 / LIMIT(EPSILON) : 1;
    const T scaled = z * (scale * scale);
    const REAL larger = sqrt((fabs(scaled.x) + hypot(scaled.x, scaled.y)) * HALF) / scale;
    const REAL smaller = fabs(z.y) / (2 * larger);
    return z.x >= 0 ? (T)(larger, copysign(smaller, z.y)) : (T)(smaller, copysign(larger, z.y));
}

static T NAME(log)(T z)
{
    const REAL larger = fmax(fabs(z.x), fabs(z.y)), smaller = fmin(fabs(z.x), fabs(z.y)), angle = atan2(z.y, z.x);
    if (larger > HALF && larger < 2 && !isnan(angle))
        return (T)(HALF * log1p(fma(smaller, smaller, (larger - 1) * (larger + 1))), angle);
    const int shift = larger > LIMIT(MAX) / 2 ? -1 : larger < LIMIT(MIN) ? LIMIT(MANT_DIG) : 0;
    return (T)(log(hypot(ldexp(z.x, shift), ldexp(z.y, shift))) - shift * CONSTANT(M_LN2), angle);
}

static T NAME(log2)(T z) { return NAME(log)(z) * CONSTANT(M_LOG2E); }
static T NAME(log10)(T z) { return NAME(log)(z) * CONSTANT(M_LOG10E); }

static T NAME(log1p)(T z)
{
    if (fabs(z.x) < HALF && fabs(z.y) < HALF)
        return (T)(HALF * log1p(fma(z.x, 2 + z.x, z.y * z.y)), atan2(z.y, 1 + z.x));
    return NAME(log)((T)(1 + z.x, z.y));
}

// factor * exp(x), which overflows only if the result does.
static T NAME(times_exp)(T factor, REAL x)
{
    if (!(x > LARGE_EXPONENT)) return factor * exp(x);
    const REAL root = exp(x / 4);
    return factor * root * root * root * root;
}

static T NAME(exp)(T z)
{
    if (z.y == 0) return (T)(exp(z.x), z.y);
    if (isinf(z.x) && !isfinite(z.y)) return z.x < 0 ? (T)(ZERO) : (T)(z.x, NO_NUMBER);
    return NAME(times_exp)((T)(cos(z.y), sin(z.y)), z.x);
}

static T NAME(exp2)(T z) { return NAME(exp)(z * CONSTANT(M_LN2)); }

static T NAME(expm1)(T z)
{
    if (z.y == 0) return (T)(z.x == 0 ? ZERO : expm1(z.x), z.y);
    const T power = NAME(exp)(z);
    if (!(fabs(z.x) < 1)) return (T)(power.x - 1, power.y);
    const REAL sine = sin(z.y * HALF);
    return (T)(expm1(z.x) * cos(z.y) - 2 * sine * sine, power.y);
}

static T NAME(pow)(T a, T b)
{
    if (b.x == 0 && b.y == 0) return (T)(1, 0);
    if (a.x == 0 && a.y == 0) return b.x > 0 ? (T)(ZERO) : (T)(NO_NUMBER);
    if (b.y != 0 || b.x != rint(b.x) || fabs(b.x) >= 100) return NAME(exp)(NAME(multiply)(b, NAME(log)(a)));
    // Small whole powers are exact where the products are.
    const int count = (int)fabs(b.x);
    T result = a;
    for (int bit = 30 - clz(count); bit >= 0; bit--) {
        result = NAME(multiply)(result, result);
        if (count >> bit & 1) result = NAME(multiply)(result, a);
    }
    return b.x < 0 ? NAME(divide)((T)(1, 0), result) : result;
}

static T NAME(cosh)(T z)
{
    if (z.y == 0) return (T)(cosh(z.x), copysign(ZERO, z.x) * z.y);
    if (!isfinite(z.y)) return (T)(isinf(z.x) ? fabs(z.x) : NO_NUMBER, z.x == 0 ? ZERO : NO_NUMBER);
    if (fabs(z.x) > LARGE_EXPONENT) return NAME(times_exp)((T)(HALF * cos(z.y), copysign(HALF, z.x) * sin(z.y)), fabs(z.x));
    return (T)(cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y));
}

static T NAME(sinh)(T z)
{
    if (z.y == 0) return (T)(sinh(z.x), z.y);
    if (!isfinite(z.y)) return (T)(z.x == 0 || isinf(z.x) ? z.x : NO_NUMBER, NO_NUMBER);
    if (fabs(z.x) > LARGE_EXPONENT) return NAME(times_exp)((T)(copysign(HALF, z.x) * cos(z.y), HALF * sin(z.y)), fabs(z.x));
    return (T)(sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y));
}

static T NAME(tanh)(T z)
{
    if (isinf(z.x)) return (T)(copysign((REAL)1, z.x), copysign(ZERO, z.y));
    if (z.y == 0) return (T)(tanh(z.x), z.y);
    if (!isfinite(z.y)) return (T)(z.x == 0 ? z.x : NO_NUMBER, NO_NUMBER);
    if (fabs(z.x) > 20) return (T)(copysign((REAL)1, z.x), 4 * sin(z.y) * cos(z.y) * exp(-2 * fabs(z.x)));
    const REAL tangent = tan(z.y), secant_squared = 1 + tangent * tangent, s = sinh(z.x);
    return (T)(secant_squared * sqrt(1 + s * s) * s, tangent) / (1 + secant_squared * s * s);
}

static T NAME(cos)(T z) { return NAME(cosh)(NAME(times_i)(z)); }
static T NAME(sin)(T z) { return NAME(over_i)(NAME(sinh)(NAME(times_i)(z))); }
static T NAME(tan)(T z) { return NAME(over_i)(NAME(tanh)(NAME(times_i)(z))); }

static T NAME(acos)(T z)
{
    if (NAME(is_large)(z)) {
        const T w = NAME(log)(z);
        return (T)(fabs(w.y), -copysign(w.x + CONSTANT(M_LN2), z.y));
    }
    if (z.x == 0 && isnan(z.y)) return (T)(CONSTANT(M_PI_2), z.y);
    const T below = NAME(sqrt)((T)(1 - z.x, -z.y)), above = NAME(sqrt)((T)(1 + z.x, z.y));
    return (T)(2 * atan2(below.x, above.x), asinh(above.x * below.y - above.y * below.x));
}

static T NAME(acosh)(T z)
{
    const T w = NAME(acos)(z);
    return (T)(fabs(w.y), copysign(w.x, z.y));
}

static T NAME(asin)(T z)
{
    if (NAME(is_large)(z)) {
        const T w = NAME(log)((T)(fabs(z.y), z.x));
        return (T)(w.y, copysign(w.x + CONSTANT(M_LN2), z.y));
    }
    if (z.x == 0 && isnan(z.y)) return z;
    const T below = NAME(sqrt)((T)(1 - z.x, -z.y)), above = NAME(sqrt)((T)(1 + z.x, z.y));
    return (T)(atan2(z.x, below.x * above.x - below.y * above.y), asinh(below.x * above.y - below.y * above.x));
}

static T NAME(asinh)(T z) { return NAME(asin)(z.yx).yx; }

static T NAME(atanh)(T z)
{
    const REAL x = fabs(z.x), y = z.y, quarter_turn = isnan(y) ? y : copysign(CONSTANT(M_PI_2), y);
    if (isinf(x) || isinf(y)) return (T)(copysign(ZERO, z.x), quarter_turn);
    if (isnan(x) || isnan(y)) return (T)(x == 0 ? z.x : NO_NUMBER, NO_NUMBER);
    if (NAME(is_large)(z)) {
        const REAL half_size = hypot(x * HALF, y * HALF);
        return (T)(z.x / 4 / half_size / half_size, quarter_turn);
    }
    // At x == 1 the square of a tiny y would vanish.
    const REAL real = x == 1 && fabs(y) < 1 ? HALF * (log(hypot((REAL)2, y)) - log(fabs(y)))
                                            : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return (T)(copysign(real, z.x), HALF * atan2(2 * y, (1 - x) * (1 + x) - y * y));
}

static T NAME(atan)(T z) { return NAME(atanh)(z.yx).yx; }

#undef HALF
#undef ZERO
#undef NO_NUMBER
#undef LARGE_EXPONENT
