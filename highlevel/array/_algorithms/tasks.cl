// Where a task's work begins. Tasks form a grid of RANK axes, and the host chooses what each axis means: an axis of
// the arrays, or the tiles along one. A task has PLACES numbers, such as the offset of its first element in each
// array, and each of them moves by a fixed step along each axis. So one kernel serves every shape and all strides.

// A kernel's last parameter. Many arrays or axes take more bytes than a device allows a kernel's arguments.
#if VALUES_IN_MEMORY
#define VALUES __global const Values *values
#define v (*values)
#else
#define VALUES Values v
#endif

typedef struct {
    long start[PLACES];
    long count[RANK];  // the first axis varies fastest
    long step[RANK][PLACES];
} Tasks;

typedef struct {
    long at[PLACES];
} Places;

static inline Places places_of(const Tasks tasks, ulong task) {
    Places places;
#pragma unroll
    for (int place = 0; place < PLACES; place++) places.at[place] = tasks.start[place];
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        const ulong count = tasks.count[axis];
        if (count > 1) {
            // Dividing 64 bits is slow, and rarely needed.
            const ulong rest = (task | count) >> 32 ? task / count : (uint)task / (uint)count;
            const long index = task - rest * count;
#pragma unroll
            for (int place = 0; place < PLACES; place++) places.at[place] += index * tasks.step[axis][place];
            task = rest;
        }
    }
    return places;
}
