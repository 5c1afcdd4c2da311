// The keys by which elements are sorted and selected. Elements are plain bits here.
//
// Bits           the unsigned type as wide as an element
// Key            the same, but at least uint
// INFINITY_BITS  the bits of +inf, where elements are floats

#define DIGITS 256
#define KEY_BITS (8 * (int)sizeof(Bits))

// An unsigned integer that is smaller where the element comes earlier. Both zeros are equal, and NaNs come last.
static inline Key key_of(Bits bits, long flip) {
#ifdef INFINITY_BITS
    const Key sign = (Key)1 << (KEY_BITS - 1), magnitude = bits & ~sign;
    const Key key = bits & sign ? sign - magnitude : sign + magnitude;
    return magnitude > INFINITY_BITS ? ~(Key)0 : key ^ (Key)flip;
#else
    return (Bits)(bits ^ (Bits)flip);
#endif
}

static inline uint digit_of(Bits bits, long flip, int shift) { return (uint)(key_of(bits, flip) >> shift) % DIGITS; }
