// Python's division of the floating-point type T, and the parts of such a number.

// It has the sign of b.
static T NAME(remainder)(T a, T b)
{
    const T rest = fmod(a, b);
    if (rest == 0) return copysign((T)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

// floor(a / b) would be one too large where the quotient rounds up to a whole number.
static T NAME(floor_divide)(T a, T b)
{
    if (b == 0) return a / b;
    const T rest = fmod(a, b);
    const T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return copysign((T)0, a / b);
    const T whole = floor(quotient);
    return quotient - whole > (T)0.5f ? whole + 1 : whole;
}

static T NAME(mantissa)(T a)
{
    int exponent;
    return isfinite(a) && a != 0 ? frexp(a, &exponent) : a;
}

// As a T, which holds it exactly.
static T NAME(exponent)(T a)
{
    int exponent = 0;
    if (isfinite(a) && a != 0) frexp(a, &exponent);
    return exponent;
}
