// What a kernel with checks has before its own text. The checks need statement expressions and `__typeof__`, which
// every compiler that is made from Clang has.

typedef struct {
    uint site;  // that of this work-item's first stray write, which is odd, or else of its first stray read
    long offset;
    uint index;  // in place of the offset, for a read that is checked in 32 bits
    __global ulong *report;  // Spare memory follows it: zeros to read, and then as much to write into.
    ulong launch;
    HIGHLEVEL_FIELDS
} highlevel_state;

// On a processor OpenCL's own atomic is a call, which keeps the loop over the work-items from being unrolled.
#if defined(__x86_64__) || defined(__aarch64__)
#define highlevel_exchange __sync_val_compare_and_swap
#else
#define highlevel_exchange atomic_cmpxchg
#endif

// A report has room for one read and one write. The first work-item of any launch to get here fills that in.
#define highlevel_report_it() { \
    __global ulong *highlevel_to = highlevel->report + (highlevel->site & 1) * 8; \
    volatile __global uint *highlevel_first = (volatile __global uint *)highlevel_to; \
    if (!*highlevel_first && !highlevel_exchange(highlevel_first, 0u, highlevel->site)) { \
        highlevel_to[1] = highlevel->launch; \
        highlevel_to[2] = highlevel->offset; \
        highlevel_to[3] = get_global_id(0); \
        highlevel_to[4] = get_global_id(1); \
        highlevel_to[5] = get_global_id(2); \
    } \
}

// A loop with barriers must end in the same round for a whole group. `first_round` is the earliest in which any of its
// work-items strayed. They all see that once a further round has passed.
#define highlevel_group_goes_on() (++highlevel->round - 1 <= *highlevel->first_round)
