"""A Python kernel is a `Function`: how it takes its arguments, and when it is built."""

import copy
import gc
import inspect
import pickle
import types
import weakref

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
import highlevel.language as kl
from tests.language.common import builds_in, check, define, in_python


def axpy(out, x, a=2):
    """Add a multiple."""
    for y, k in kl.grid(out.shape):
        out[y, k] += a * x[y, k - 1]


def expected(out, x, a=2):
    return out + a * np.roll(x, 1, axis=1)


def arrays(shape=(3, 5)):
    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    return x % 7, x * 3


def test_numpys_arrays_ours_and_memory(forms):
    kernel, (out, x) = hl.kernel(axpy), arrays()
    assert (kernel.__name__, kernel.__doc__, str(inspect.signature(kernel))) == (
        "axpy",
        "Add a multiple.",
        "(out, x, a=2)",
    )
    for place in (np.array, xp.asarray, hl.Memory.load):
        for other in (np.array, xp.asarray):
            target = place(out)
            for _ in range(2):
                assert kernel(target, other(x), 1).out is target
            kernel(a=3, x=other(x), out=target)
            np.testing.assert_array_equal(np.asarray(target), expected(out, x, 5))
    np.testing.assert_array_equal(kernel(hl.out(x.shape, np.int32), x).out, expected(0, x))
    assert isinstance(kernel, hl.Function) and "axpy_quick" in kernel.source(out, x)


def test_strided_swapped_unaligned_and_empty_arrays(forms):
    kernel, (whole, x) = hl.kernel(axpy), arrays((6, 10))
    unaligned = np.zeros(whole.nbytes + 1, np.uint8)[1:].view(np.int32).reshape(whole.shape)
    for base in (whole.copy(), whole.astype(">i4"), unaligned, xp.asarray(whole)):
        base[...], wanted = whole, whole.copy()
        source = (xp if isinstance(base, xp.ndarray) else np).asarray(x)
        kernel(base[::-2, 1::3], source.T[:3, ::2])
        wanted[::-2, 1::3] = expected(whole[::-2, 1::3], x.T[:3, ::2])
        kernel(base[:0], source[:0])
        np.testing.assert_array_equal(np.asarray(base), wanted)


@pytest.mark.parametrize("place", [np.array, xp.asarray])
def test_overlapping_arguments_give_what_the_plain_loop_gives(forms, place):
    def following(out, a):
        for i in kl.grid(len(out)):
            out[i] = a[i] * 3 + 1

    kernel, wanted = hl.kernel(following), np.arange(300, dtype=np.uint32)
    found = place(wanted)
    for one, other in [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:], np.s_[:]),
        (np.s_[:99], np.s_[99:198]),
        (np.s_[9:108], np.s_[:99]),
    ] * 2:
        kernel(found[one], found[other])
        in_python(following, wanted[one], wanted[other])
    np.testing.assert_array_equal(np.asarray(found), wanted)


def test_many_sizes_and_values_take_one_build():
    def shifted(out, a, shift, scale):
        for i in kl.grid(len(out)):
            out[i] = a[i + shift] * scale

    with hl.Context(), hl.profile() as profile:
        kernel, a = hl.kernel(shifted), np.arange(5000, dtype=np.float32)
        for size, shift in [(10, 0), (1, 3), (4000, 7), (0, 0), (77, -5), *((33, shift) for shift in range(-9, 40))]:
            check(shifted, np.zeros(size, np.float32), a, shift, size / 8, kernel=kernel)
    assert builds_in(profile) == 1


def test_a_value_that_leaves_its_proven_range_is_caught():
    @hl.kernel
    def row_of(out, a, row):
        for i in kl.grid(len(out)):
            out[i] = a[row, i]

    out, a = hl.Memory.allocate(4, np.int32), hl.Memory.load(np.arange(400, dtype=np.int32).reshape(100, 4))
    for row in [*range(100), *range(99, -101, -1)]:
        assert row_of(out, a, row).out.get()[0] == row % 100 * 4
    for row in (100, -101, 1 << 40):
        with pytest.raises(hl.BoundsError, match=f"index {row} is out of bounds for axis 0"):
            row_of(out, a, row).out.get()


def test_a_value_that_reaches_an_index_only_through_the_rounds_of_loops_is_caught():
    @hl.kernel
    def mark(out, n):
        count = place = np.int32(0)
        for _ in range(n):
            count += 1
        for _ in range(count):
            place += 1
        out[place] = 1

    whole = np.zeros(64, np.int32)
    mark(whole[:8], 3)
    with pytest.raises(hl.BoundsError, match="index 50 is out of bounds"):
        mark(whole[:8], 50)
    assert not whole[8:].any()


def test_globals_closures_and_helpers_are_never_stale():
    outer = define(
        """
        def helper(): return 0
        def outer(inner):
            def kernel(out):
                own = kl.private_array(SIZE, np.int32)
                out[0] = WHOLE + REAL + inner + helper() + settings.value + TABLE[0] + PAIR[1] + len(own)
            return kernel
        """,
        **{"WHOLE": 1, "REAL": 0.5, "SIZE": 1, "PAIR": (0, 0), "TABLE": xp.zeros(1, dtype=np.float32)},
        settings=types.SimpleNamespace(value=0),
    )
    function, names, out = outer(0), outer.__globals__, xp.zeros(1, dtype=np.float32)
    kernel = hl.kernel(function)
    launch = kernel.bind(out)

    def total():
        return [float(call().out[0]) for call in (lambda: kernel(out), lambda: kernel(out), launch)]

    assert total() == [2.5] * 3
    names.update(WHOLE=2, REAL=1.5)
    assert total() == [4.5] * 3
    with hl.profile() as profile:
        for step in range(3, 9):
            names.update(WHOLE=step, REAL=step / 4, TABLE=xp.asarray(np.float32([step])))
            assert total() == [2.25 * step + 1] * 3
    assert builds_in(profile) == 0
    function.__closure__[0].cell_contents, names["settings"].value = 100, 1000
    names.update(PAIR=(0, 10), SIZE=3, helper=define("def helper(): return 20"), TABLE=np.float32([0]))
    assert float(kernel(out).out[0]) == 1143
    names["TABLE"][0] = 5
    assert float(kernel(out).out[0]) == 1148


def test_bind_submit_starmap_recording_and_profiles(forms):
    kernel, (out, x) = hl.load(axpy), arrays()
    target, source = xp.asarray(out), xp.asarray(x)
    launch = kernel.bind(target, source)
    launch()
    copy.copy(launch).set(a=1)()
    assert launch.time() >= 0
    with hl.record() as graph:
        kernel(target, source, 10)
    with hl.profile() as profile:
        graph(2)
    assert [one.name for one in profile.records if one.kind == "kernel"] == ["axpy"] * 2
    np.testing.assert_array_equal(target.get(), expected(out, x, 25))
    np.testing.assert_array_equal(kernel.submit(out.copy(), x).result().out, expected(out, x))
    for devices in (None, [forms]):
        results = kernel.starmap([(out.copy(), x, a) for a in range(5)], devices)
        np.testing.assert_array_equal([one.out for one in results], [expected(out, x, a) for a in range(5)])
    with pytest.raises(hl.BoundsError, match="axis 0 of 'x'"):
        kernel.submit(out, x[:2]).result()
    for call in (lambda: kernel.bind(out, source), lambda: launch.set(x=x)):
        with pytest.raises(hl.ArgumentError, match="on the device"):
            call()


def test_contexts():
    kernel, (out, x) = hl.kernel(axpy), arrays()
    context = hl.Context()
    target, source = (xp.asarray(one, device=context) for one in (out, x))
    kernel(target, source)
    with pytest.raises(hl.ArgumentError, match="another context"):
        kernel(target, xp.asarray(x))
    with pytest.raises(hl.ArgumentError, match="read-only"):
        kernel(xp.broadcast_to(target[0], x.shape), source)
    np.testing.assert_array_equal(target.get(), expected(out, x))
    gone = weakref.ref(context)
    del context, target, source
    gc.collect()
    assert gone() is None


def test_a_pickle_has_the_source_and_all_that_it_reads():
    function = define(
        """
        def helper(x, offset=OFFSET): return math.floor(x * FACTOR) + offset
        def kernel(out):
            for i in kl.grid(len(out)):
                out[i] = helper(i)
        """,
        FACTOR=2.5,
        OFFSET=1,
    )
    sent = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(hl.kernel(function)))))
    check(function, np.zeros(4, np.int32), kernel=sent)


@pytest.mark.parametrize("shape", [(5,), (70, 3), (2, 3, 300), (3, 2, 1, 4, 2)])
@pytest.mark.sweep("*shape1", "gpu-shape3")
def test_grids_of_any_rank(forms, shape):
    def doubled(out, a):
        for index in kl.grid(a.shape):
            out[index] += a[index] * 2

    check(doubled, np.ones(shape, np.int32), np.arange(np.prod(shape), dtype=np.int32).reshape(shape))


@pytest.mark.slow
def test_work_items_by_hand_and_the_options_of_a_load():
    def ids(out):
        x, y = kl.global_id(0), kl.global_id(1)
        out[y, x] = x + 10 * y + 100 * kl.global_size(0) + 1 / 3

    wanted = np.add.outer(10 * np.arange(3), np.arange(5)) + np.float32(500 + 1 / 3)
    kernel = hl.load(ids, precision="single")
    np.testing.assert_allclose(kernel(np.zeros((3, 5), np.float32)).out, wanted, rtol=1e-6)
    assert "double" not in kernel.source(np.zeros((3, 5), np.float32))
    with pytest.raises(hl.BoundsError, match=r"work-item \(5, "):
        kernel(np.zeros((3, 5), np.float32), threads=(6, 3))
    assert "hl_fail" not in kernel.using(checked=False).source(np.zeros((3, 5), np.float32), threads=(6, 3))


@pytest.mark.slow
def test_many_arguments_and_a_long_formula():
    """There are more bytes than a kernel's arguments may have, and more terms than Python can recurse over."""
    terms = " + ".join(f"tables[{at % 50}][i % 2, 1] * {at}" for at in range(600))
    function = define(f"def kernel(out, tables):\n    for i in kl.grid(len(out)):\n        out[i] = {terms}")
    check(function, np.zeros(3, np.int32), tuple(np.arange(200, dtype=np.int32).reshape(50, 2, 2)))


def test_what_comes_before_an_empty_grid_still_raises():
    @hl.kernel
    def kernel(out):
        assert out.size, "nothing to fill"
        for index in kl.grid(out.shape):
            out[index] = 1

    with pytest.raises(AssertionError, match=r"nothing to fill\n"):
        kernel(np.zeros((2, 0), np.int32))
    assert kernel(np.zeros((2, 1), np.int32)).out.all()


def test_what_follows_a_helper_that_always_raises():
    def require(holds):
        if not holds:
            raise ValueError("it takes a matrix")

    @hl.kernel
    def kernel(out):
        require(out.ndim == 2)
        for index in kl.grid(out.shape):
            out[index] = 1

    with pytest.raises(ValueError, match="it takes a matrix"):
        kernel(np.zeros(2, np.int32))
