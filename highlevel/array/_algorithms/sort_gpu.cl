// Sorting for graphics cards. A block holds a tile of elements in local memory, and puts tickets for them in order.
// A ticket has an element's digit in its upper half, and the element's slot in the tile in its lower half.
//
// ITEMS  elements for each work-item. It is odd, so that work-items that read runs of them meet different banks.

#define TILE (BLOCK * ITEMS)
#define TICKET(digit, slot) ((uint)(digit) << 16 | (slot))
#define DIGIT(ticket) ((ticket) >> 16)
#define SLOT(ticket) ((ticket) & 0xffff)
// Slots beyond the data get the last digit, and so stay behind it.
#define UNUSED (DIGITS - 1)
// Each work-item has 16 counters of 16 bits, in 8 words. A ninth, which stays zero, keeps the banks apart.
#define COUNTER_WORDS 9

// Sorts the tickets by their digit, four bits at a time. Each work-item must have written its own run of them.
static inline void sort_tickets(__local uint *tickets, __local uint *counters, __local uint *room) {
    const int me = get_local_id(0);
#pragma unroll 1
    for (int shift = 16; shift < 24; shift += 4) {
        // Count this run's values. Value v has the lower half of word v, and value v + 8 the upper half.
        uint mine[ITEMS];
#pragma unroll
        for (int word = 0; word < COUNTER_WORDS; word++) counters[word * BLOCK + me] = 0;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) mine[i] = tickets[me * ITEMS + i];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint value = mine[i] >> shift, half_shift = (value & 8) * 2;
            __local uint *counter = counters + (value & 7) * BLOCK + me;
            const uint seen = *counter;
            *counter = seen + (1 << half_shift);
            mine[i] |= seen >> half_shift << 24;  // The top byte is free to remember the equal ones before it.
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // A running total by value, then by work-item, turns each count into the place of its first ticket.
        uint counts[COUNTER_WORDS], sum = 0, total;
#pragma unroll
        for (int word = 0; word < COUNTER_WORDS; word++) sum += counts[word] = counters[me * COUNTER_WORDS + word];
        sum = sum_before(sum, room, &total);
        sum += total << 16;
#pragma unroll
        for (int word = 0; word < COUNTER_WORDS; word++) {
            counters[me * COUNTER_WORDS + word] = sum;
            sum += counts[word];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint value = mine[i] >> shift, first = counters[(value & 7) * BLOCK + me] >> (value & 8) * 2;
            tickets[(first & 0xffff) + (mine[i] >> 24)] = mine[i] & 0xffffff;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// As many whole rows as fit a tile. They are sorted as one by their keys, and then parted again by their row's number.
// Where rows have several parts, a task sorts one of those, as if it were a row.
__kernel void sort_rows(__global const Bits *source, __global Bits *sorted, WITH_INDICES(__global long *indices)
                        Values v) {
    __local Bits tile[TILE];
    __local uint tickets[TILE], counters[COUNTER_WORDS * BLOCK], room[BLOCK_SUM_WORDS];
    const bool whole = v.parts == 1;
    const Part part = part_of(v, TASK);
    const long first_row = TASK * v.share, start = whole ? first_row * v.n : part.row_start + part.first;
    const uint me = get_local_id(0), n = whole ? v.n : part.length, rows = whole ? min(v.share, v.rows - first_row) : 1;
    const uint length = rows * n;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const uint slot = i * BLOCK + me;
        if (slot < length) tile[slot] = source[v.offset + start + slot];
        tickets[slot] = slot;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int bits = KEY_BITS + 32 - clz(rows - 1);
#pragma unroll 1
    for (int shift = 0; shift < bits; shift += 8) {
        for (int i = 0; i < ITEMS; i++) {
            const uint slot = SLOT(tickets[me * ITEMS + i]);
            uint digit = UNUSED;
            if (slot < length && shift < KEY_BITS) digit = digit_of(tile[slot], v.flip, shift);
            if (slot < length && shift >= KEY_BITS) digit = (slot / n >> (shift - KEY_BITS)) % DIGITS;
            tickets[me * ITEMS + i] = TICKET(digit, slot);
        }
        sort_tickets(tickets, counters, room);
    }

    for (uint place = me; place < length; place += BLOCK) {
        const uint slot = SLOT(tickets[place]);
        sorted[start + place] = tile[slot];
        IF_INDICES(indices[start + place] = part.first + slot % n;)
    }
}

// Each row consists of sorted runs of `v.share`, and WAYS of those become one. A work-item finds the place of one
// element, by counting in each run those that come before it. That is more work than a radix sort, in fewer launches.
__kernel void merge_runs(__global const Bits *source, __global Bits *sorted,
                         WITH_INDICES(__global const long *origins) WITH_INDICES(__global long *indices) Values v) {
    const uint me = get_global_id(0), n = v.n, run = v.share;
    if (me >= v.rows * n) return;
    const uint position = me % n, first = position - position % (WAYS * run), mine = (position - first) / run;
    const uint start = me - position + first;
    const Bits bits = source[me];
    const Key key = key_of(bits, v.flip);
    // The searches take their steps together, so that their loads are under way at once.
    int before[WAYS], lengths[WAYS];
#pragma unroll
    for (int way = 0; way < WAYS; way++) {
        before[way] = 0;
        lengths[way] = way == mine ? 0 : min((int)run, (int)(n - first - way * run));
    }
#pragma unroll 1
    for (int step = 1 << (31 - clz(run)); step; step >>= 1) {
        Bits others[WAYS];
#pragma unroll
        for (int way = 0; way < WAYS; way++)
            others[way] = before[way] + step <= lengths[way] ? source[start + way * run + before[way] + step - 1] : 0;
#pragma unroll
        for (int way = 0; way < WAYS; way++) {
            const Key other = key_of(others[way], v.flip);
            if (before[way] + step <= lengths[way] && (way < mine ? other <= key : other < key)) before[way] += step;
        }
    }
    uint place = me - mine * run;
#pragma unroll
    for (int way = 0; way < WAYS; way++) place += before[way];
    sorted[place] = bits;
    IF_INDICES(indices[place] = origins[me];)
}

__kernel void count_digits(__global const Bits *source, __global long *counts, Values v) {
    __local uint table[DIGITS];
    const Part part = part_of(v, TASK);
    const int me = get_local_id(0), length = part.length;
    source += v.offset + part.row_start + part.first;
    Bits mine[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) mine[i] = i * BLOCK + me < length ? source[i * BLOCK + me] : 0;
    for (int digit = me; digit < DIGITS; digit += BLOCK) table[digit] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (i * BLOCK + me < length) atomic_inc(table + digit_of(mine[i], v.flip, v.shift));
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = me; digit < DIGITS; digit += BLOCK) counts[part.table + digit * v.parts] = table[digit];
}

// The tile is sorted first, so that neighbouring work-items write to neighbouring places.
__kernel void move_by_digit(__global const Bits *source, __global const long *ends, __global Bits *sorted,
                            WITH_INDICES(__global const long *origins) WITH_INDICES(__global long *indices) Values v) {
    __local Bits tile[TILE];
    __local uint tickets[TILE], counters[COUNTER_WORDS * BLOCK], room[BLOCK_SUM_WORDS];
    __local long distances[DIGITS];  // from a place in the sorted tile to the place in the result
    const Part part = part_of(v, TASK);
    const long start = part.row_start + part.first;
    const int me = get_local_id(0), length = part.length;
    source += v.offset + start;
    Bits mine[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) mine[i] = i * BLOCK + me < length ? source[i * BLOCK + me] : 0;
    for (int digit = me; digit < DIGITS; digit += BLOCK) {
        const long entry = part.table + digit * v.parts;
        distances[digit] = entry ? ends[entry - 1] : 0;
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int slot = i * BLOCK + me;
        tile[slot] = mine[i];
        tickets[slot] = TICKET(slot < length ? digit_of(mine[i], v.flip, v.shift) : UNUSED, slot);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    sort_tickets(tickets, counters, room);

    uint in_order[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int place = i * BLOCK + me;
        in_order[i] = tickets[place];
        if (place > 0 && DIGIT(tickets[place - 1]) != DIGIT(in_order[i])) distances[DIGIT(in_order[i])] -= place;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int place = i * BLOCK + me, slot = SLOT(in_order[i]);
        if (place < length) {
            const long target = distances[DIGIT(in_order[i])] + place;
            sorted[target] = tile[slot];
            IF_INDICES(indices[target] = v.shift ? origins[start + slot] : part.first + slot;)
        }
    }
}
