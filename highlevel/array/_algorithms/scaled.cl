// Products as a mantissa and a power of two, so that no grouping of the factors overflows or underflows on the way.
//
// Number  a real number, or a complex one if COMPLEX is 1
// Scaled  a vector of REAL, with a Number in its low half and the exponent in its high half

#if COMPLEX
#define SIZE_OF(m) fmax(fabs(m.x), fabs(m.y))
#define TIMES(a, b) (Number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)
#define TIMES_TWO_TO(m, n) (Number)(ldexp(m.x, n), ldexp(m.y, n))
#define EXPONENT(scaled) scaled.z
#else
#define SIZE_OF(m) fabs(m)
#define TIMES(a, b) (a * b)
#define TIMES_TWO_TO(m, n) ldexp(m, n)
#define EXPONENT(scaled) scaled.y
#endif

// The product of any two such mantissas is a normal float.
static inline Scaled NAME(scaled)(Number m, REAL exponent) {
    const REAL size = SIZE_OF(m);
    if ((size < 0x1p-40f && size != 0) || (size > 0x1p40f && isfinite(size))) {
        const int shift = ilogb(size);
        m = TIMES_TWO_TO(m, -shift), exponent += shift;
    }
    return (Scaled)(m, (Number)exponent);
}

static inline Scaled NAME(scale)(Number m) { return NAME(scaled)(m, 0); }

static inline Scaled NAME(multiply)(Scaled a, Scaled b) { return NAME(scaled)(TIMES(a.lo, b.lo), EXPONENT(a) + EXPONENT(b)); }

static inline Number NAME(unscale)(Scaled a) {
    const int exponent = (int)clamp(EXPONENT(a), (REAL)-2200, (REAL)2200);
    return exponent ? TIMES_TWO_TO(a.lo, exponent) : a.lo;
}

#undef SIZE_OF
#undef TIMES
#undef TIMES_TWO_TO
#undef EXPONENT
