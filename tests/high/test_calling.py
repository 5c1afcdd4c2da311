import array
import ctypes
import inspect

import numpy as np
import pytest

import highlevel as hl

from .kernels import ADD, copier, needs, same

pytestmark = pytest.mark.usefixtures("context")


def test_lists_in_and_an_array_out():
    result = hl.load(ADD)([1, 2, 3], [10, 20, 30], 3)
    (b,) = result
    same(b, [11, 22, 33])
    assert result.b is b
    assert b.dtype == np.float32


def test_a_call_changes_nothing_that_it_is_given():
    scribble = hl.load("__kernel void k(__global int *a, __global int *b) { a[0] = b[0] = 7; }", outputs=["b"])
    a, b, listed = np.zeros(4, np.int32), np.zeros(4, np.int32), [0, 0]
    assert len(scribble.using(threads=1)(a, listed)) == 1
    same(scribble(a, b, threads=1).b, [7, 0, 0, 0])
    assert not a.any()
    assert not b.any()
    assert listed == [0, 0]


def test_results_stay_as_they_are_while_later_calls_reuse_memory():
    copy, size = copier("float16"), 1 << 19
    views = [copy(np.full(size, value, np.float32), hl.out(size)).target[::1000] for value in range(3)]
    for value, view in enumerate(views):
        assert (view == value).all()


@pytest.mark.parametrize("size", [5, (1 << 19) + 3])
def test_out_is_zero_where_the_kernel_did_not_write(size):
    first = hl.load("__kernel void k(__global int *out, int at) { out[at] = 9; }").using(threads=1)
    first(np.full(size, -1, np.int32), 0)  # It leaves a used block behind.
    same(first(hl.out(size), 2).out, np.where(np.arange(size) == 2, 9, 0))


@pytest.mark.parametrize("size", [(1 << 19) - 1, 1 << 19, (1 << 22) - 1, (1 << 22) + 5])
def test_large_arrays_arrive_whole(size):
    data = np.arange(size, dtype=np.int32)
    touch = hl.load("__kernel void k(__global int *a, __global const int *b, int i) { a[0] = b[i]; }")
    same(touch(data, data[::-1], 0, threads=1).a, np.concatenate([[size - 1], data[1:]]))


def test_arguments_by_name():
    add = hl.load(ADD)
    same(add([1], n=1, b=[2]).b, [3])
    assert list(inspect.signature(add).parameters) == ["a", "b", "n"]


def test_a_parameter_may_be_named_like_an_option_a_keyword_or_a_method():
    function = hl.load(
        """__kernel void k(__global int *count, __global int *index, int offset, int lambda, int self) {
            count[get_global_id(0)] = offset; index[get_global_id(0)] = lambda + self; }"""
    )
    result = function(hl.out(2), hl.out(2), offset=5, lambda_=6, self=1, threads=1)
    same(result.count, [5, 0])
    same(result.index, [7, 0])


@pytest.mark.parametrize(
    ("values", "named", "message"),
    [
        (([1], [1]), {}, "lacks 'n'"),
        (([1], [1], 1, 1, 1), {}, "takes 3 arguments"),
        (([1], [1], 1), {"n": 1}, "'n' twice"),
        (([1], [1], 1, 1), {"threads": 1}, "'threads' twice"),
        (([1], [1], 1), {"size": 1}, "'size' is neither"),
        ((1.0, [1], 1), {}, "parameter 1 'a' is a float\\*, and it takes an array"),
        (("text", [1], 1), {}, "'a'"),
        (([[1], [1, 2]], [1], 1), {}, "not a regular array"),
        (([1, None], [1], 1), {}, "None is not a"),
        (([1j], [1], 1), {}, "complex"),
        (({1: 2}, [1], 1), {}, "'a'"),
        ((hl.out(1), [1], 1), {}, "cannot write"),
        ((hl.local(1), [1], 1), {}, "'a'"),
        ((np.ma.array([1, 2], mask=[0, 1]), [1], 1), {}, "masked"),
        (([np.ma.array([1, 2], mask=[0, 1])], [1], 1), {}, "masked"),
        (([1], [1], [1]), {}, "parameter 3 'n' is an int, and it takes one value"),
        (([1], [1], None), {}, "'n'"),
    ],
)
def test_a_wrong_call_is_refused_and_the_next_works(values, named, message):
    add = hl.load(ADD)
    with pytest.raises(hl.ArgumentError, match=message):
        add(*values, **named)
    same(add([1], [2], 1).b, [3])


def test_buffer_objects():
    copy = copier("short")
    for data in (array.array("d", [1, 2]), (ctypes.c_int * 2)(1, 2), b"\1\2", memoryview(b"\1\2"), range(1, 3), (1, 2)):
        same(copy(data, hl.out(2)).target, [1, 2])


def test_null_pointer():
    function = hl.load("__kernel void k(__global int *maybe, __global int *out) { *out = maybe ? *maybe : -1; }")
    assert function(None, hl.out(1)).maybe is None
    assert [function(value, hl.out(1)).out[0] for value in ([4], None, [5])] == [4, -1, 5]


def test_void_pointer_takes_anything():
    first = hl.load("__kernel void k(__global const void *p, __global uchar *out) { *out = *(__global uchar *)p; }")
    for data in (np.array([1.1]), np.array([258], ">u2"), hl.Memory.load(np.array([3], np.int8))):
        expected = np.asarray(data).astype(data.dtype.newbyteorder("=")).tobytes()[0]
        assert first(data, hl.out(1)).out[0] == expected


def test_local_memory():
    reverse = hl.load(
        """__kernel void k(__global int *a, __local int *tile) {
            int i = get_local_id(0), n = get_local_size(0);
            tile[i] = a[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            a[get_global_id(0)] = tile[n - 1 - i]; }""",
        block=4,
    )
    same(reverse(np.arange(8), hl.local(4)).a, np.arange(8).reshape(2, 4)[:, ::-1].ravel())
    with pytest.raises(hl.ArgumentError, match=r"local\(count\)"):
        reverse(np.arange(8), 4)
    limit = hl.current_device().local_memory_size
    with pytest.raises(hl.ArgumentError, match=rf"{4 * limit} bytes.* {limit}"):
        reverse(np.arange(8), hl.local(limit))


def test_local_memory_counts_together():
    function = hl.load("__kernel void k(__global int *o, __local char *a, __local char *b) { *o = a == b; }")
    limit = hl.current_device().local_memory_size
    with pytest.raises(hl.ArgumentError, match=rf"bytes of local memory.* {limit}"):
        function(hl.out(1), hl.local(limit), hl.local(limit))


def test_an_array_given_twice_is_two_copies_unless_in_place():
    function = hl.load("__kernel void k(__global int *a, __global int *b) { *a += 1; *b += 10; }")
    data = np.zeros(1, np.int32)
    assert [item[0] for item in function(data, data)] == [1, 10]
    assert all(item is data for item in function(data, data, inplace=True))
    same(data, [11])


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 2), slice(None, None, -1), slice(1, None)])
def test_in_place(rows):
    data, expected = np.arange(8, dtype=np.float32), np.arange(8, dtype=np.float32)
    view = data[rows]
    assert hl.load(ADD).using(inplace=True)(np.ones(len(view)), view, len(view)).b is view
    expected[rows] += 1
    same(data, expected)


def test_in_place_with_an_overlapping_input():
    data = np.arange(65, dtype=np.float32)
    expected = np.concatenate([[0], data[1:] + data[:-1]])
    hl.load(ADD)(data[:-1], data[1:], 64, inplace=True)
    same(data, expected)


def test_in_place_refuses_what_it_cannot_write_to():
    add, data = hl.load(ADD).using(inplace=True), np.zeros(4, np.float32)
    for target, message in ([[0.0], "not a list"], [np.zeros(1), "float32"], [np.broadcast_to(data, 4), "read-only"]):
        with pytest.raises(hl.ArgumentError, match=message):
            add([1], target, 1)
    with pytest.raises(hl.ArgumentError, match="overlaps"):
        hl.load("__kernel void k(__global float *a, __global float *b) { *a = *b; }")(data[:3], data[1:], inplace=True)


def test_a_refused_call_leaves_an_in_place_output_alone():
    add = hl.load(ADD, types=[("Float", "Input"), ("Float", "Output"), "Integer32"]).using(inplace=True)
    data = np.ones(2, np.float32)
    with pytest.raises(hl.ArgumentError):
        add([5, 5], data, 0.5)
    same(data, [1, 1])
    add([5, 5], data, 1)
    same(data, [5, 0])


def test_empty_arrays():
    same(hl.load(ADD)([], [], 0).b, np.empty(0))
    same(hl.load(ADD)(np.empty((0, 3)), np.empty((0, 3)), 0).b, np.empty((0, 3)))
    same(copier("float4")([], []).target, np.empty(0))
    same(hl.load(ADD)([1], [2], 1, threads=0).b, [2])


def test_an_input_may_change_as_soon_as_a_call_returns():
    add, total, data = hl.load(ADD), hl.Memory.allocate(8, "f4"), np.zeros(8, np.float32)
    for value in range(20):
        data[:] = value
        add(data, total, 8)
    same(total.get(), np.full(8, sum(range(20))))


def test_a_cpu_device_reads_a_const_input_where_it_lies(context):
    needs(not context._runtime.is_discrete and "Portable" in context.device.platform.name, "host addresses in kernels")
    where = hl.load("__kernel void k(__global const float *a, __global ulong *out) { *out = (ulong)a; }")
    data = np.zeros(100, np.float32)
    assert where(data, hl.out(1), threads=1).out[0] == data.ctypes.data


@pytest.mark.parametrize(
    ("preamble", "pointer"),
    [
        ("", "(__global const float16 *)a"),
        ("", "(__global const float16 * restrict)a"),
        ("typedef __global const float16 *wide;", "(wide)a"),
        ("#define WIDE __global const float16 *", "(WIDE)a"),
    ],
)
def test_a_kernel_may_cast_its_pointer_to_a_wider_type(preamble, pointer):
    widen = hl.load(
        f"{preamble}\n__kernel void k(__global const float *a, __global float16 *out) {{ *out = *{pointer}; }}"
    )
    data = np.arange(64, dtype=np.float32)
    for start in range(8):
        same(widen(data[start:], hl.out(16), threads=1).out, data[start : start + 16])


def test_a_kernel_that_casts_const_away_still_changes_no_array():
    scribble, data = hl.load("__kernel void k(__global const int *a) { *(__global int *)a = 7; }"), np.zeros(64, "i4")
    for start in range(32):
        scribble(data[start:], threads=1)
    assert not data.any()


def test_an_allocation_that_is_too_large():
    limit = hl.current_device().max_allocation_size
    with pytest.raises(hl.DeviceError, match=rf"{4 * limit} bytes.* {limit}"):
        hl.load(ADD)([1], hl.out(limit), 1)


def test_unchanged_arguments_are_not_sent_again(context):
    sent, commands = [], context._runtime.commands
    real = commands.set_argument
    commands.set_argument = lambda kernel, index, *rest: sent.append(index) or real(kernel, index, *rest)
    add, a, b = hl.load(ADD), hl.Memory.load([1.0], "f4"), hl.Memory.load([0.0], "f4")
    for n in (1000, int("1000"), 1000.0):
        add(a, b, n)
        b.get()
    add(a, b, 1)
    assert sent == [0, 1, 2, 2]
    same(b.get(), [4])


def test_a_small_call_that_repeats_sees_every_change():
    function = hl.load(
        """__kernel void k(__global const int *a, __global int *b, __global int *c, __global const int *d, int at) {
            b[at] += a[at]; c[at] = d ? *d : -1; }"""
    ).using(threads=1)
    a, b, results, expected = np.zeros(8, np.int64), np.arange(8, dtype=np.int32), [], []
    extras = [None] * 4 + [hl.Memory.load([5], "i4"), [6], None, None]
    for at, extra in enumerate(extras):
        a[at] = at % 2
        results.append(function(a, b, hl.out(8), extra, at))
        here = np.arange(8) == at
        expected.append((b + here * a, here * (-1 if extra is None else np.asarray(extra)[0])))
    for result, wanted in zip(results, expected, strict=True):
        same(np.array(result), wanted)
    same(function(a[:4], b[::-2], hl.out(4), None, 1).b, [7, 6, 3, 1])
    for wrong in (a + 2**40, a + 0.5):
        with pytest.raises(hl.ArgumentError, match="'a'"):
            function(wrong, b, hl.out(8), None, 0)
    same(b, range(8))
