// Integer arithmetic as NumPy does it, for the type T. Nothing here traps or is undefined.

// The least signed integer over -1 overflows, and traps on a CPU.
static bool NAME(is_minus_one)(T b) { return b < 1 && b == (T)-1; }

static T NAME(floor_divide)(T a, T b)
{
    if (b == 0) return 0;
    if (NAME(is_minus_one)(b)) return (T)(0 - (ulong)a);
    const T quotient = a / b;
    return quotient - (quotient * b != a && (a < 1) != (b < 1));
}

// It has the sign of b.
static T NAME(remainder)(T a, T b)
{
    if (b == 0 || NAME(is_minus_one)(b)) return 0;
    const T rest = a % b;
    return rest != 0 && (rest < 1) != (b < 1) ? rest + b : rest;
}

// A negative exponent gives the whole part of the true power.
static T NAME(pow)(T a, T b)
{
    if (b < 1 && b != 0 && a != 1 && !NAME(is_minus_one)(a)) return 0;
    ulong result = 1, square = a;
    for (ulong bits = abs(b); bits; bits >>= 1, square *= square)
        if (bits & 1) result *= square;
    return (T)result;
}

// It has the sign of a.
static T NAME(fmod)(T a, T b) { return b == 0 || NAME(is_minus_one)(b) ? 0 : a % b; }

static T NAME(gcd)(T a, T b)
{
    ulong larger = abs(a);
    for (ulong smaller = abs(b); smaller;) {
        const ulong rest = larger % smaller;
        larger = smaller, smaller = rest;
    }
    return (T)larger;
}

static T NAME(lcm)(T a, T b)
{
    const ulong divisor = abs(NAME(gcd)(a, b));
    return divisor ? (T)(abs(a) / divisor * abs(b)) : 0;
}
