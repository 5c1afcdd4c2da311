// What the three families of distributions share. It follows philox.cl.
//
// Real, Real4, TO_REAL4   the type in which they compute, and the conversion to its vector
// REAL(x)                 a literal of that type
// Lanes                   Real, or Real4 in the family that makes four numbers at once
//
// Each distribution's name is a macro for its number. A kernel must end whatever its parameters are, since a
// recording reports bad ones only afterwards.

typedef struct {
    Values stream;  // Its `n` counts words.
    long count, distribution;
    long offsets[3], steps[3];  // of each parameter in its buffer. Where the step is negative, it is one of these:
    long wholes[3];
    Real reals[4];
} Request;

#define BUFFERS __global const uchar *first, __global const uchar *second, __global const uchar *third
#define PARAMETER(Type, constants, buffer, k, i) \
    (v.steps[k] < 0 ? v.constants[k] : ((__global const Type *)buffer)[v.offsets[k] + (i) * v.steps[k]])
#define REAL_PARAMETER(buffer, k, i) PARAMETER(Real, reals, buffer, k, i)
#define WHOLE_PARAMETER(buffer, k, i) PARAMETER(long, wholes, buffer, k, i)

#define PI REAL(3.14159265358979323846)
// Each method accepts more than one trial in five, so fewer than one number in 10^24 would need more.
#define MOST_TRIALS 256

// A group of the stream, with its branches. However many words a number needs, it takes none of another's.
typedef struct {
    State state;
    ulong group, branch;
} Source;

static inline Source source_of(const State state, Values stream, long group) {
    return (Source){state, first_word(state, stream) / 4 + group, 0};
}

static inline ulong4 next_words(Source *source) { return philox(source->state, source->group, source->branch++); }

// Four "centred" numbers: uniform from -1/2 to 1/2, and never 0. Near 0 they are 2^-63 apart, also in single precision,
// so the tails of each distribution are made from there.
static inline Real4 next_centred(Source *source) { return TO_REAL4(as_long4(next_words(source) | 1)) * 0x1p-64f; }

static inline Real uniform_from(Real centred) { return 2 * fabs(centred); }

// -log(u), where u is either `small` or 1 - `small`. What that difference loses in rounding is added back.
static inline Lanes exponential_from(Lanes centred) {
    const Lanes small = fabs(centred), u = centred > 0 ? small : 1 - small;
    return fmax(small, (centred > 0 ? (Lanes)0 : small - (1 - u)) - log(u));
}
