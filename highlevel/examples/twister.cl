// MT19937, as many streams side by side. Each work-group of LANES work-items has one stream.
//
// The generator is the recurrence x[k + 624] = x[k + 397] ^ f(x[k], x[k + 1]), and a state is 624 consecutive words.

#define N 624
#define M 397
#define PHASE 208  // so many new words need none of each other; LANES divides it
#define EACH(i, count) for (int step = 0, i = get_local_id(0); step < (count) / LANES; step++, i += LANES)

// Compute the 624 words that follow the lower half of the window, in its upper half.
void twist(__local uint *window) {
    for (int first = 0; first < N; first += PHASE) {
        barrier(CLK_LOCAL_MEM_FENCE);
        __local uint *x = window + first;
        EACH(i, PHASE) {
            uint joined = (x[i] & 0x80000000u) | (x[i + 1] & 0x7fffffffu);
            x[i + N] = x[i + M] ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfu);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

uint temper(uint y) {
    y ^= y >> 11;
    y ^= (y << 7) & 0x9d2c5680u;
    y ^= (y << 15) & 0xefc60000u;
    return y ^ (y >> 18);
}

// The bits of the double (high * 2^26 + low) / 2^53, made without double precision.
ulong fraction(uint high, uint low) {
    // Dropping every bit that has a set one above it keeps the conversion from rounding up to the next power of two.
    uint leading = high ? high : low;
    uint top = (as_uint((float)(int)(leading & ~(leading >> 1))) >> 23) - 127 + (high ? 26 : 0);
    // The leading bit lands on the exponent's lowest, and adds one to it.
    ulong bits = ((ulong)(top + 969) << 52) + (((ulong)high << 26 | low) << (52 - top));
    return leading ? bits : 0;
}

// Make the states from `known` on, each out of the one `known` places before it. The recurrence is linear, so the word
// J places on is the sum of the words `taps` places on, where `taps` are the exponents in t^J modulo its polynomial.
// They are in order, and `ends[b]` of them are below 624 (b + 1).
__kernel void jump(__global uint *states, int known, __global const int *taps, __global const int *ends) {
    __local uint window[2 * N];
    uint sum[N / LANES];
    __global uint *state = states + get_group_id(0) * N;
    EACH(i, N) {
        window[i] = state[i];
        sum[step] = 0;
    }
    for (int block = 0; block < 32; block++) {
        twist(window);
        int end = ends[block];
        for (int tap = block ? ends[block - 1] : 0; tap < end; tap++) {
            __local const uint *shifted = window + (taps[tap] - block * N);
            EACH(i, N) sum[step] ^= shifted[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(i, N) window[i] = window[i + N];
    }
    EACH(i, N) state[known * N + i] = sum[step];
}

// Write `count` numbers: `length` from each stream, beginning with the stream `first`.
__kernel void generate(__global const uint *states, int first, int length, int count, __global ulong *numbers) {
    __local uint window[2 * N];
    int stream = get_group_id(0), end = min(count, (stream + 1) * length);
    EACH(i, N) window[i] = states[(first + stream) * N + i];
    for (int start = stream * length; start < end; start += N / 2) {
        twist(window);
        int wanted = min(N / 2, end - start);
        for (int i = get_local_id(0); i < wanted; i += LANES)
            numbers[start + i] = fraction(temper(window[N + 2 * i]) >> 5, temper(window[N + 2 * i + 1]) >> 6);
        EACH(i, N) window[i] = window[i + N];
    }
}
