import warnings

import numpy as np
import pytest

import highlevel as hl

from .kernels import ADD, copier, same

# Each kernel counts its work-items in out[0]. The atomics are in a helper, and the axes in macros.
COUNTERS = """
#define AXIS(n) get_global_id(n)
#define Z 2
size_t row(void) { return AXIS(1); }
void count(__global int *out, size_t x, size_t y, size_t z) {
    atomic_inc(out); atomic_max(out + 1, x + 1); atomic_max(out + 2, y + 1); atomic_max(out + 3, z + 1);
}
__kernel void one(__global const int *a, __global int *out) { count(out, AXIS(0), 0, 0); /* get_global_id(2) */ }
__kernel void two(__global const int *a, __global int *out) { count(out, AXIS(0), row(), 0); }
__kernel void three(__global const int *a, __global int *out) { count(out, AXIS(0), row(), AXIS(Z)); }
__kernel void free_axis(__global const int *a, __global int *out) { count(out, AXIS(*a), AXIS(*a + 1), 0); }
__kernel void wide(__global const int4 *a, __global int *out) { count(out, AXIS(0), row(), 0); }
__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void fixed(__global const int *a, __global int *out) { count(out, AXIS(0), 0, 0); }
#if 0
__kernel void chosen(__global const int *a, __global int *out) { count(out, AXIS(0), row(), 0); }
#else
__kernel void chosen(__global const int *a, __global int *out) { count(out, AXIS(0), 0, 0); }
#endif
__kernel void by_driver(__global const int *a, __global int *out) {
#if __OPENCL_VERSION__ >= 120 && !defined(__SOME_VENDOR__)
#ifdef CL_VERSION_1_1
    count(out, AXIS(0), row(), 0);
#endif
#else
    count(out, AXIS(0), 0, 0);
#endif
}
"""


@pytest.fixture(scope="module")
def program():
    return hl.Program(COUNTERS)


def launched(function, shape, *extra, **options):
    total, *sizes = function(np.zeros(shape, np.int32), hl.out(4), *extra, **options).out
    assert total == np.prod(sizes)
    return tuple(sizes)


@pytest.mark.parametrize(
    ("name", "shape", "options", "expected"),
    [
        ("one", (6,), {}, (6, 1, 1)),
        ("one", (2, 3), {}, (6, 1, 1)),
        ("one", (2, 3, 2, 2), {}, (24, 1, 1)),
        ("one", (2, 3), {"block": (4, 1, 1)}, (8, 1, 1)),
        ("chosen", (2, 3), {}, (6, 1, 1)),
        ("fixed", (2, 3), {}, (8, 1, 1)),
        ("two", (2, 3), {}, (3, 2, 1)),
        ("by_driver", (2, 3), {}, (3, 2, 1)),
        ("two", (2, 5, 3), {}, (5, 2, 1)),
        ("two", (3, 5), {"block": (2, 2)}, (6, 4, 1)),
        ("two", (3, 5), {"block": 2}, (6, 3, 1)),
        ("three", (2, 3, 4), {}, (4, 3, 2)),
        ("three", (2, 3), {}, (3, 2, 1)),
        ("wide", (2, 3, 4), {}, (3, 2, 1)),
        ("free_axis", (6,), {}, (6, 1, 1)),
        ("free_axis", (2, 3), {"block": (1, 1)}, (3, 2, 1)),
        ("two", (9,), {"threads": (2, 3)}, (2, 3, 1)),
        ("two", (9,), {"threads": [np.int64(3)], "block": (2, 2)}, (4, 2, 1)),
    ],
)
def test_threads(program, name, shape, options, expected):
    assert launched(program[name], shape, **options) == expected


def test_an_extra_argument_is_the_thread_count(program):
    assert launched(program["one"], 9, 5) == (5, 1, 1)


def test_options_accumulate_and_leave_the_original_alone(program):
    assert launched(program["one"].using(block=4).using(threads=5), 9) == (8, 1, 1)
    assert launched(program["one"], 9) == (9, 1, 1)


def test_threads_follow_the_memory_of_each_call():
    add = hl.load(ADD)
    for size in (3, 7, 3):
        same(add(hl.Memory.load(np.ones(size, "f4")), hl.Memory.allocate(size, "f4"), 99).b.get(), np.ones(size))


def test_offset():
    same(hl.load(ADD)([1] * 4, [0] * 4, 4, threads=2, offset=1).b, [0, 1, 1, 0])


@pytest.mark.parametrize(("name", "shape"), [("free_axis", (2, 3)), ("two", (2, 2, 2, 2))])
def test_in_doubt_the_error_asks_for_threads(program, name, shape):
    with pytest.raises(hl.ArgumentError, match="threads="):
        launched(program[name], shape)


def test_without_an_array_the_error_asks_for_threads():
    with pytest.raises(hl.ArgumentError, match="threads="):
        hl.load("__kernel void k(int n) {}")(1)


@pytest.mark.parametrize(
    "options",
    [{"threads": t} for t in (-1, 1.5, "4", (), (1, 1, 1, 1), 2**70, (2**40, 2**40))] + [{"block": 0}, {"offset": -1}],
)
def test_wrong_sizes(program, options):
    with pytest.raises(hl.ArgumentError, match="one: "):
        launched(program["one"], 4, **options)


def test_a_block_that_is_too_large_or_not_the_required_one(program):
    limit = program["one"]._kernel.limits.total
    with pytest.raises(hl.ArgumentError, match=f"{2 * limit} threads.* {limit}"):
        hl.load(COUNTERS, "one", block=(limit, 2))
    with pytest.raises(hl.ArgumentError, match=r"\(2,\).*\(4, 1, 1\)"):
        program["fixed"].using(block=2)


def test_rounding_warns_once_where_the_kernel_reads_the_global_size(program):
    pitch = hl.load("__kernel void k(__global int *out) { *out = get_global_size(0); }", block=4)
    with pytest.warns(UserWarning, match="get_global_size") as caught:
        assert [pitch(hl.out(size)).out[0] for size in (4, 5, 9)] == [4, 8, 12]
        pitch.bind(hl.Memory.allocate(5, "i4"))
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        launched(program["one"], 5, block=4)


ROWS = "size_t row(void) { return get_global_id(1); }\n"


@pytest.mark.parametrize(
    ("preamble", "body"),
    [
        (ROWS + "int flat(void) { if (1) return 0; return row(); }", "a[flat() + X] += 1;"),
        (ROWS + "__constant int D = 1;", "a[(D == 2 ? row() * 5 : 0) + X] += 1;"),
        ("", "int x = X, y = get_global_id(1); a[0 ? y * 5 + x : x] += 1;"),
        ("", "int x = X, y = get_global_id(1); if (x < 5) a[1 ? y * 5 + x : x] += 1;"),
        (ROWS, "a[X] += sizeof(row()) > 0;"),
        (ROWS, "for (; 0;) a[row()] = 9; a[X] += 1;"),
        (ROWS, "int n = 0; n++; if (X < 5) a[(n ? row() * 5 : 0) + X] += 1;"),
        ("__typeof__(1) row(void) { return get_global_id(1); }", "if (X < 5) a[row() * 5 + X] += 1;"),
        ("", "if (X < 5) a[get_global_id(2 > 1 ? 1 : 0) * 5 + X] += 1;"),
        (ROWS + "enum { D = 2 };", "enum { D = 1 }; a[(D == 2 ? row() * 5 : 0) + X] += 1;"),
        (ROWS + "enum { D = 1 };", "enum { D = 2 }; if (X < 5) a[(D == 2 ? row() * 5 : 0) + X] += 1;"),
        (ROWS + "enum { D = 0 };", "int D = X < 99; if (X < 5) a[(D ? row() * 5 : 0) + X] += 1;"),
        (ROWS, "a[_Generic(*a, float: row() * 5, default: 0) + X] += 1;"),
        (ROWS, "a[__builtin_choose_expr(sizeof(*a) == 8, row() * 5, 0) + X] += 1;"),
        (ROWS, "const int n = 2; if (n * 0.5f > 1) a[row()] = 9; a[X] += 1;"),
        (ROWS, "int n = 1; switch (n) { case 0: a[row()] = 9; case 1 ... 2: a[X] += 1; }"),
        (ROWS, "if (X < 5) switch (X < 9) { case 0: if (0) { case 1: a[row() * 5 + X] += 1; } }"),
        ("#define Y \\ \n get_global_id(1)", "if (X < 5) a[Y * 5 + X] += 1;"),
    ],
)
def test_only_code_that_can_run_counts(preamble, body):
    source = f"#define X get_global_id(0)\n{preamble}\n__kernel void k(__global int *a) {{ {body} }}"
    function = hl.load(source, options="-w")
    same(function(hl.out((3, 5))).a, np.ones((3, 5)))


OVERLOADS = """__attribute__((overloadable)) size_t at(int n) { return get_global_id(0); }
    __attribute__((overloadable)) size_t at(float n) { return get_global_id(1); }
    __kernel void k(__global int *a) { a[at(ARGUMENT)] += 1; }"""


def test_only_the_overload_that_is_called_counts():
    same(hl.load(OVERLOADS, defines={"ARGUMENT": "1"})(hl.out((3, 5))).a, np.ones((3, 5)))
    with pytest.raises(hl.ArgumentError, match="threads="):  # Only the compiler knows this one's type.
        hl.load(OVERLOADS, defines={"ARGUMENT": "CLK_LOCAL_MEM_FENCE"})(hl.out((3, 5)))


@pytest.mark.parametrize(("name", "size"), [("two", 6), ("wide", 24)])
def test_flat_arrays_for_a_kernel_whose_rows_nothing_counts(program, name, size):
    assert launched(program[name], size, threads=6) == launched(program["one"], 6) == (6, 1, 1)
    with pytest.raises(hl.ArgumentError, match=rf"{name}: .*threads=\(x, y\)"):
        launched(program[name], size)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"threads": 1}, {"threads": True}),
        ({"threads": (1, 2)}, {"threads": (True, 2)}),
        ({"block": 1}, {"block": 1 + 0j}),
    ],
)
def test_an_option_is_refused_whatever_came_before(program, good, bad):
    launched(program["two"], (2, 2), **good)
    with pytest.raises(hl.ArgumentError, match="whole number"):
        launched(program["two"], (2, 2), **bad)


@pytest.mark.parametrize("shape", [(8,), (7,), (3, 4)])
def test_an_output_that_counts_components_beside_complex_data(shape):
    copy, x = copier("float2"), np.full(shape, 1 + 2j, np.complex64)
    same(copy(x, hl.out(shape, x.dtype)).target, x)
    if x.size % 2 == 0:
        assert copy(x, hl.out(shape), threads=x.size // 2).target.sum() == 3 * x.size // 2
    for given in (x, x.tolist(), hl.Memory.load(x)):
        with pytest.raises(hl.ArgumentError if x.size % 2 else hl.DeviceError, match="target"):
            copy(given, hl.out(shape))
