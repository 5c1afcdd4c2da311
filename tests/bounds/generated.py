"""Seeded kernels and launches, right and wrong. None has a race, or arithmetic that C leaves undefined.

Run as a module under the sanitizer, it prints for each launch its sums, or null where an access is invalid.
"""

import json
import random
import sys

import numpy as np

import highlevel as hl

BLOCK = (4, 2)
STATEMENTS = 8
LAUNCHES = 40
PRELUDE = """
typedef struct { int first; int rest[3]; } record;
#ifndef GOES_ON
#define GOES_ON(s) 1
#endif
#define AT(p, i) (*((p) + (i)))
int fetch(__global const int *p, long i) { return p[i]; }
int twice(__global const int *p, int i) { if (i < 0) return 0; return fetch(p + 1, i) + fetch(p, i); }
__global const int *later(__global const int *p, int by) { return by > 2 ? p + by : p; }
void put(__global int *p, int i) { p[i] = 7; }
bool inside(int i, int n) { if (i < 0) return false; return i < n; }
"""
# `a`, `b` and `table` are read, and their numbers are small. All that is written to `w` is 7, and `counts` is atomic.
ACCESSES = [
    "sum += {r}[{i}];",
    "sum += AT({r}, {i});",
    "sum += ({i})[{r}];",
    "sum += table[{i}];",
    "real += {r}[{i}] * 0.3f + real * 0.7f;",
    "sum += fetch({r}, {i});",
    "sum += twice({r}, {i});",
    "sum += later({r}, {j})[{i}];",
    "{{ __global const int *p = {r} + {i}; sum += p[{j}] + *p; }}",
    "{{ __global const int *p = {c} ? a : b; sum += p[{i}]; }}",
    "{{ __global const int *p = {r}; for (int s = 0; s < m; s++, p += 2) sum += *p; }}",
    "for (__global const int *p = {r} + {j}; p < {r} + n; p++) sum += *p;",
    "{{ __global const int *p = a, *q = b, *t;"
    " for (int s = 0; s < m; s++) {{ sum += p[{i}]; t = p; p = q; q = t; }} }}",
    "sum += ((__global const uchar *){r})[{i} * 3];",
    "sum += ((__global const record *){r})[{j}].rest[({i}) & 1];",
    "sum += ((__global const record *){r} + {j})->first;",
    "sum += vload2({j}, {r} + {j}).y;",
    "sum += vload3({j}, {r}).z;",
    "real += vload_half({i}, (__global const half *){r});",
    "w[{i}] = 7;",
    "put(w + {j}, {i});",
    "vstore4((int4)(7), {j}, w);",
    "atomic_add(counts + {i}, 3);",
    "atomic_inc(&counts[{i}]);",
    "{{ int s = {j}; while ({r}[s] != 2 && GOES_ON(s)) s++; sum += s; }}",
    "{{ int s = {j}; again: if ({r}[s++] != 1 && GOES_ON(s)) goto again; sum += s; }}",
    "{{ int at = {j}; for (int s = 0; s != m; s++) for (int t = 0; t < 3; t++) if {c} sum += {r}[at++]; }}",
    "switch ({j}) {{ case 0: sum += a[{i}]; case 2: sum += b[{j}]; break; default: sum += a[{j}]; }}",
]
TOGETHER = [
    "{{ tile[l] = l; barrier(CLK_LOCAL_MEM_FENCE); int at = {j}, found = tile[at];"
    " if (at < 8) sum += found; barrier(CLK_LOCAL_MEM_FENCE); }}",  # The rest of the tile has no values.
    "{{ tile[l] = {r}[{i}]; for (int s = 4; s > 0; s >>= 1) {{ barrier(CLK_LOCAL_MEM_FENCE);"
    " if (l < s) tile[l] += tile[l + s]; }} barrier(CLK_LOCAL_MEM_FENCE); sum += *tile;"
    " barrier(CLK_LOCAL_MEM_FENCE); }}",
    "for (int s = m; {r}[s] != 3 && GOES_ON(s); s++) {{ sum += {r}[{i}]; barrier(CLK_LOCAL_MEM_FENCE); }}",
    "{{ event_t e = async_work_group_copy(tile, {r} + m, n & 7, 0); wait_group_events(1, &e); }}",
]
LOOPS = [
    "for (int {v} = 0; {v} < {e}; {v}++)",
    "for (int {v} = {e}; {v} <= n; {v} += 3)",
    "for (int {v} = {e}; {v} >= 0; {v}--)",
    "for (int {v} = 1; {v} < {e}; {v} *= 2)",
    "for (int {v} = {e}; {v} > 0; {v} >>= 1)",
    "for (int {v} = x; {v} < n; {v} += get_global_size(0))",
    "for (uchar {v} = 254; {v} != (uchar)m; {v}++)",
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = ["x", "x", "y", "l", "n", "m", "(int)get_group_id(0)"]

    def number(self, depth):
        pick = self.random.choice
        if depth <= 0:
            return pick([*self.names, *self.names, "1", "2", "5"])
        one, other, small = self.number(depth - 1), self.number(self.random.randrange(depth)), pick([2, 3, 4, 8])
        return pick([
            f"({one} + {other})", f"({one} + {other})", f"({one} - {other})", f"(y * m + {one})", f"({one} * {small})",
            f"({one} / {small})", f"({one} % {small})", f"({one} % (m + 1))", f"({one} >> 1)", f"({one} & {small - 1})",
            f"({one} ^ {small})", f"({one} | {other})", f"min({one}, {other})", f"max({one}, {other})",
            f"clamp({one}, 0, n)", f"(int)abs({one})", f"({self.condition(0)} ? {one} : {other})",
            f"mad24(y, m, {one})",
            f"(int)(uchar)({one} + 250)", f"(int)((uint){one} * 0x40000001u >> 28)", f"(int)((uint){one} + (uint)-2)",
            f"(a[{one}] & 3)", f"((int2)({one}, {other}) + 1).y",
        ])  # fmt: skip

    def index(self):
        number = self.number(self.random.choice([0, 1, 1, 2]))
        wide = [f"((uint){number} - 1u)", f"((size_t){number} - 1)", f"((uint){number} * 0x80000000u + x)"]
        return self.random.choice([number] * 12 + wide)

    def condition(self, depth):
        pick, one, other = self.random.choice, self.number(depth), self.number(0)
        simple = f"({one} {pick(['<', '<', '<=', '>', '>=', '==', '!='])} {other})"
        if not depth:
            return simple
        more = self.condition(depth - 1)
        return pick([simple, f"({simple} && {more})", f"({simple} || {more})", f"!{simple}", f"((uint){one} < n)"])

    def filled(self, pattern):
        parts = {"i": self.index(), "j": self.number(self.random.randrange(2)), "c": self.condition(0)}
        label = f"again{self.random.randrange(10**9)}"
        return pattern.replace("again", label).format(r=self.random.choice("ab"), **parts)

    def statement(self, depth):
        kind, name = self.random.randrange(8) if depth else 0, f"v{depth}"
        if kind < 2:
            return self.filled(self.random.choice(ACCESSES))
        first, condition = self.number(1), self.condition(1)
        self.names += [f"(int){name}"] * 4
        inner, test = self.statement(depth - 1), self.condition(0)
        del self.names[-4:]
        if kind < 4:
            way_out = self.random.choice(["", "", f"if {test} continue;", f"if {test} break;"])
            return f"{self.random.choice(LOOPS).format(v=name, e=first)} {{ {way_out} {inner} }}"
        forms = [f"if ({condition}) {inner}", f"if (inside({name}, n)) {inner}", f"if {test} {name} = m; {inner}"]
        forms += [f"do {{ {inner} }} while (++{name} < m);"]
        return f"{{ int {name} = {first}; {forms[kind - 4]} }}"


def source_of(seed):
    writer = Writer(seed)
    together = [writer.filled(writer.random.choice(TOGETHER))]
    statements = [*together, *(writer.statement(2) for _ in range(STATEMENTS - 1))]
    body = "\n".join(f"    if (which & {1 << at}) {one}" for at, one in enumerate(statements))
    return f"""{PRELUDE}
__kernel void k(__global const int *a, __global const int *b, __constant int *table, __global int *w,
                __global int *counts, __global float2 *out, __local int *tile, int n, int m, int which) {{
    int x = get_global_id(0), y = get_global_id(1), l = get_local_id(1) * get_local_size(0) + get_local_id(0), sum = 0;
    float real = 0.1f;
{body}
    out[y * get_global_size(0) + x] = (float2)(sum, real);
}}"""


def launches_of(seed):
    """Each is the contents of the five arrays, the other arguments, the threads, and whether `b` is `a`."""
    numbers = np.random.default_rng(seed)
    for at in range(LAUNCHES):
        most = numbers.choice([12, 30, 120])
        arrays = [numbers.integers(0, 4, numbers.integers(most // 3, most), np.int32) for _ in range(5)]
        threads = BLOCK[0] * int(numbers.integers(1, 4)), BLOCK[1] * int(numbers.integers(1, 3))
        local, n, m = (int(numbers.integers(*limits)) for limits in ((7, 14), (0, 14), (0, 5)))
        yield arrays, (hl.local(local), n, m, 1 << at % STATEMENTS), threads, at % 5 == 0


def run(function, memories, others, threads, is_aliased):
    a, b, *rest = memories
    return function(a, a if is_aliased else b, *rest, hl.out((*threads[::-1], 2)), *others, threads=threads).out


def sums_of(seed):
    # The simulator goes on after an invalid read, so it needs another end to a search. No array is so long.
    function, found = hl.load(f"#define GOES_ON(s) (s < 150)\n{source_of(seed)}", block=BLOCK, options="-w"), []
    for arrays, *rest in launches_of(seed):
        try:
            found.append(run(function, map(hl.Memory.load, arrays), *rest).ravel()[::2].tolist())
        except hl.DeviceError as error:
            if "Invalid" not in str(error):
                raise
            found.append(None)
    return found


if __name__ == "__main__":
    print(json.dumps(sums_of(int(sys.argv[1]))))
