// Random numbers from Philox 4x64-10 (Salmon, Moraes, Dror and Shaw, 2011), in the order of NumPy's generator.
// The stream is made of groups of four 64-bit words, and each group is a function of its number and the key alone.
//
// UNIFORM, NORMAL or INTEGERS   the distribution; or ADVANCE. With none, there is no kernel, and other files follow.
// Result                        the type of the numbers
// PER_GROUP                     how many a group gives: 8 from its half words, or 4. Results is a vector of so many.
// GROUPS                        how many groups a work-item makes

// NumPy rounds the product and the sum of `low + width * u` separately.
#pragma OPENCL FP_CONTRACT OFF

// It lives on the device, so that each replay of a recording goes on where the last one ended.
typedef struct {
    ulong key[2];
    ulong used;              // words of the stream
    ulong has_spare, spare;  // the upper half of a word whose lower half was used
} State;

typedef struct {
    long offset, n;
    long halves;  // whether a number takes half a word
    long paired;  // whether numbers are made of several words, and so begin with a fresh group
#if defined(UNIFORM) || defined(NORMAL)
    Result low, width;  // a standard number is scaled by `width`, and moved by `low`
#elif defined(INTEGERS)
    ulong low, largest;  // the numbers are `low` plus 0 to `largest`
#endif
} Values;

typedef struct {
    ulong lower, upper;
} Wide;

static inline Wide wide_product(ulong a, ulong b) {
#if defined(__SIZEOF_INT128__) && (defined(__x86_64__) || defined(__aarch64__))
    const unsigned __int128 product = (unsigned __int128)a * b;  // One instruction, where PoCL's mul_hi has many.
    return (Wide){product, product >> 64};
#else
    return (Wide){a * b, mul_hi(a, b)};
#endif
}

// Neighbouring work-items make neighbouring groups.
#define GROUP(turn) ((TASK * GROUPS + (turn)) * BLOCK + get_local_id(0))

// The stream itself is branch 0.
static inline ulong4 philox(const State state, ulong group, ulong branch) {
    ulong a = group + 1, b = branch, c = 0, d = 0, key0 = state.key[0], key1 = state.key[1];
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const Wide of_a = wide_product(0xD2E7470EE14C6C93, a), of_c = wide_product(0xCA5A826395121157, c);
        a = of_c.upper ^ b ^ key0, b = of_c.lower;
        c = of_a.upper ^ d ^ key1, d = of_a.lower;
        key0 += 0x9E3779B97F4A7C15, key1 += 0xBB67AE8584CAA73B;
    }
    return (ulong4)(a, b, c, d);
}

static inline ulong first_word(const State state, Values v) { return v.paired ? (state.used + 3) / 4 * 4 : state.used; }
static inline bool takes_spare(const State state, Values v) { return v.halves && !v.paired && state.has_spare; }

#if defined(UNIFORM) || defined(NORMAL)

#if PER_GROUP == 8
#define FRACTIONS(words) (convert_float8(as_int8(as_uint8(words) >> 8)) * 0x1p-24f)
#else
#define FRACTIONS(words) (convert_double4(as_long4((words) >> 11)) * 0x1p-53)
#endif

static inline Results numbers(ulong4 words, Values v) {
    Results x = FRACTIONS(words);
#ifdef NORMAL
    // Box and Muller's method. The radius takes all bits of its word, to reach far into the tails, and never 0.
#if PER_GROUP == 8
    const float4 radius = sqrt(-2 * log((convert_float4(as_uint8(words).even) + 0.5f) * 0x1p-32f));
#else
    const double2 radius = sqrt(-2 * log((convert_double2(words.even) + 0.5) * 0x1p-64));
#endif
    x = (Results)(radius * cospi(2 * x.odd), radius * sinpi(2 * x.odd));
#endif
    return v.low + v.width * x;
}

__kernel void draw(__global const State *stored, __global Result *result, Values v) {
    const State state = *stored;
    const ulong word = first_word(state, v);
    const int spares = takes_spare(state, v);
    if (spares && get_global_id(0) == 0) result[v.offset] = numbers((ulong4)state.spare, v).s0;
    const long offset = v.offset + spares, n = v.n - spares;
#pragma unroll 1
    for (int turn = 0; turn < GROUPS; turn++) {
        const long group = GROUP(turn), first = group * PER_GROUP - word % 4 * (PER_GROUP / 4);
        if (first >= n) break;
        const Results x = numbers(philox(state, word / 4 + group, 0), v);
        if (first < 0 || first + PER_GROUP > n) {
            Result each[PER_GROUP];
            STORE(x, 0, each);
#pragma unroll
            for (int i = 0; i < PER_GROUP; i++)
                if (first + i >= 0 && first + i < n) result[offset + first + i] = each[i];
        } else if (BLOCK > 1 && (offset + first) % PER_GROUP == 0) {
            // A graphics card stores a vector at once only if it knows it to be aligned.
            ((__global Results *)result)[(offset + first) / PER_GROUP] = x;
        } else {
            STORE(x, 0, result + offset + first);
        }
    }
}

#elif defined(INTEGERS)

// Lemire's method: the upper half of word * choices, unless the word is one of the few that would favour some results.
// Such a number draws again from a branch of the stream that is its own.
static inline ulong choose(const State state, ulong group, int place, ulong word, ulong largest) {
    const ulong choices = largest + 1;
    if (choices == 0) return word;
    for (ulong branch = 4 + place; word * choices < choices && word * choices < -choices % choices; branch += 4)
        word = philox(state, group, branch).s0;
    return wide_product(word, choices).upper;
}

#if OWN_BOUNDS
#define BOUNDS_PARAMETER __global const ulong *largest,
#define LARGEST(i) largest[i]
#else
#define BOUNDS_PARAMETER
#define LARGEST(i) v.largest
#endif

__kernel void draw(__global const State *stored, BOUNDS_PARAMETER __global Result *result, Values v) {
    const State state = *stored;
#pragma unroll 1
    for (int turn = 0; turn < GROUPS; turn++) {
        const long first = GROUP(turn) * 4;
        if (first >= v.n) break;
        const ulong group = (first_word(state, v) + first) / 4;
        ulong4 words = philox(state, group, 0);
        for (int i = 0; i < 4 && first + i < v.n; i++, words = words.s1230)
            result[v.offset + first + i] = v.low + choose(state, group, i, words.s0, LARGEST(first + i));
    }
}

#elif defined(ADVANCE)

// Runs after `draw`, on one work-item, and moves the state past what was drawn.
__kernel void advance(__global State *stored, Values v) {
    State state = *stored;
    const long n = v.n - takes_spare(state, v), words = v.halves ? (n + 1) / 2 : n;
    state.used = first_word(state, v) + (v.paired ? (words + 3) / 4 * 4 : words);
    if (v.halves && !v.paired) {
        const ulong last = state.used - 1;
        state.has_spare = n % 2;
        state.spare = shuffle(philox(state, last / 4, 0), (ulong2)(last % 4)).s0 >> 32;
    }
    *stored = state;
}

#endif
