// What a kernel with checks has before its own text. It is for OpenCL C 1.1 with the extensions of GNU C that
// compilers made from Clang have.

typedef struct {
    uint site;  // that of this work-item's first stray write, which is odd, or else of its first stray read
    long offset;
    __global char *spare;  // zeros to read, and then as much to write into
    HIGHLEVEL_FIELDS
} highlevel_state;

// Whether `size` bytes at `offset` lie within `room`.
#define highlevel_fits(offset, size, room) (((offset) >= 0) & ((offset) <= (long)(room) - (long)(size)))

// The first work-item of any launch to get here fills in the report, which the host reads when it waits.
#define highlevel_finish() \
    if (highlevel->site && !*(volatile __global uint *)highlevel_report \
        && !atomic_cmpxchg((volatile __global uint *)highlevel_report, 0u, highlevel->site)) { \
        highlevel_report[1] = highlevel_launch; \
        highlevel_report[2] = highlevel->offset; \
        for (uint highlevel_axis = 0; highlevel_axis < 3; highlevel_axis++) \
            highlevel_report[3 + highlevel_axis] = highlevel_axis < get_work_dim() ? get_global_id(highlevel_axis) : 0; \
    }

// A loop with barriers must end in the same round for a whole group. `first_round` is the earliest in which any of its
// work-items strayed. They all see that once a further round has passed.
#define highlevel_group_goes_on() (++highlevel->round - 1 <= *highlevel->first_round)
