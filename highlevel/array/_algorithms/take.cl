// The elements of a vector at some indices, on a processor. Each work-item is a task.
//
// Element  an unsigned type as wide as the elements
// Index    an integer type whose values a long can hold

typedef struct {
    long offset, index_offset, flag_offset;
    long length, stride;  // of the vector
    long n, chunk;
} Values;

// Nearly all of the time would go to waiting for memory. So each element is asked for this many steps early.
#define AHEAD 64

__kernel void take(__global const Element *source, __global const Index *indices, __global uint *flag,
                   __global Element *result, Values v) {
    const long first = get_global_id(0) * v.chunk, last = min(first + v.chunk, v.n) - 1;
    const ulong length = v.length, bytes_apart = v.stride * sizeof(Element);
    source += v.offset, indices += v.index_offset;
    for (long i = first; i <= last; i++) {
        FETCH(source, indices[i + AHEAD < last ? i + AHEAD : last] * bytes_apart, 0);
        ulong at = indices[i];
        if (at >= length && (at += length) >= length) {
            atomic_or(flag + v.flag_offset, 1);
            result[i] = 0;
        } else {
            result[i] = source[(long)at * v.stride];
        }
    }
}
