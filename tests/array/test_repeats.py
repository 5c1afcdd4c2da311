"""A warm operation finds its launches by the layouts, and must still see new values, offsets and overlaps."""

import sys
import weakref

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._memory import spares
from highlevel.array._core.deferred import current_work, deferring
from highlevel.array._core.repeating import repeatable
from tests.array.common import check

HOST = np.random.default_rng(1).integers(-9, 10, (24, 12)).astype(np.float32)
ROUTINES = {
    "sum": lambda np, a, b: np.sum(a, axis=0),
    "std": lambda np, a, b: a.std(axis=1, keepdims=True),
    "argmax": lambda np, a, b: a.argmax(),
    "cumsum": lambda np, a, b: np.cumsum(a, 1),
    "sort": lambda np, a, b: np.sort(a),
    "dot": lambda np, a, b: a[0] @ b[1],
    "matmul": lambda np, a, b: a @ b.T,
    "outer": lambda np, a, b: np.outer(a[1], b[:, 0]),
    "concatenate": lambda np, a, b: np.concatenate([a, b, a], axis=1),
    "stack": lambda np, a, b: np.stack((b[0], a[:, 0][:1].repeat(12))),
    "arange": lambda np, a, b: np.arange(5, dtype="f4") + np.eye(5, dtype="f4") @ b[:, 0],
    "norm": lambda np, a, b: np.linalg.norm(a - b),
    "mean": lambda np, a, b: (a - a.mean(axis=0)) * b.mean(),
    "roll": lambda np, a, b: np.roll(a, 2, 1),
    "diff": lambda np, a, b: np.diff(a, axis=0),
    "pad": lambda np, a, b: np.pad(a, 1),
    "rows": lambda np, a, b: a[np.argsort(b[0, :4], stable=True) if np is xp else np.argsort(b[0, :4], kind="stable")],
}


@pytest.mark.parametrize("name", ROUTINES)
def test_other_offsets_and_other_arrays(native, name):
    x, y = xp.asarray(HOST), xp.asarray(-HOST)
    # The first call has one array twice, and later ones must not take that for granted.
    for first, second, whole, host in [(0, 0, x, HOST), (3, 7, x, HOST), (9, 9, x, HOST), (5, 1, y, -HOST)]:
        ours = ROUTINES[name](xp, x[first : first + 5], whole[second : second + 5])
        expected = ROUTINES[name](np, HOST[first : first + 5], host[second : second + 5])
        check(ours, expected)
        assert xp.isscalar(ours) == np.isscalar(expected)


def test_put_off_work_in_a_routine_tells_its_arguments_apart(native):
    @repeatable
    def difference(a, b):
        with deferring():
            return a - b + a

    x = xp.asarray(HOST)
    check(difference(x[0], x[0]), HOST[0])
    check(difference(x[0], x[1]), 2 * HOST[0] - HOST[1])


@pytest.mark.parametrize("name", ["sum", "dot", "matmul", "std", "norm", "mean"])
def test_a_reduction_in_a_fused_function_follows_its_arrays_and_numbers(native, name):
    def program(np, a, b, number):
        return ROUTINES[name](np, a * number, b), np.vdot(a, b), np.dot(number - a[0], b[0]), np.max(b)

    x, fused = xp.asarray(HOST), xp.fuse(program)
    for first, second, number in [(0, 0, 1.0), (0, 0, 2.0), (3, 7, 3.0), (3, 7, 4.0), (9, 5, 5.0), (1, 1, 6.0)]:
        ours = fused(xp, x[first : first + 5], x[second : second + 5], number)
        for one, right in zip(
            ours, program(np, HOST[first : first + 5], HOST[second : second + 5], number), strict=True
        ):
            check(one, right)


@pytest.mark.parametrize("name", ["sum", "sort", "matmul", "rows"])
def test_a_routine_in_a_fused_function_sees_the_updates_before_it_and_none_after(native, name):
    def program(np, a, b):
        a += 1
        results = ROUTINES[name](np, a, b), ROUTINES[name](np, a * 2, b)
        a += 1
        return results

    x, host, fused = xp.array(HOST), HOST.copy(), xp.fuse(program)
    for first, second in [(0, 0), (4, 8), (4, 8), (8, 12), (0, 0), (8, 4)]:
        ours = fused(xp, x[first : first + 5], x[second : second + 5])
        for one, right in zip(ours, program(np, host[first : first + 5], host[second : second + 5]), strict=True):
            check(one, right)


@pytest.mark.parametrize("name", ["argmax", "argmin", "cumsum", "count_nonzero"])
@pytest.mark.parametrize(("key", "axis"), [(0, None), (slice(5), 1)])
def test_other_single_passes_follow_an_operand_that_is_put_off(native, name, key, axis):
    def program(np, a, number):
        return getattr(np, name)(a * number, axis=axis)

    x, fused = xp.asarray(HOST), xp.fuse(program)
    for first, number in [(0, 1.0), (4, -2.0), (8, 3.0), (4, 0.0)]:
        check(fused(xp, x[first:][key], number), program(np, HOST[first:][key], number))


def test_a_long_run_of_reductions_does_not_pile_up_in_a_sketch(native):
    x = xp.asarray(HOST)
    with deferring():
        doubled = x * 2
        for _ in range(600):
            x[0].cumsum(out=xp.empty(12, x.dtype))
        assert len(current_work().sketch.values) < 520
    check(doubled, HOST * 2)


def test_a_fused_loop_lets_go_of_large_arrays_that_it_has_read(native):
    @xp.fuse
    def program(x):
        for _ in range(12):
            x = xp.cumsum(x * 0)
            alive.append(weakref.ref(x))
        return sum(one() is not None for one in alive)

    alive = []
    assert program(xp.zeros(1 << 20, xp.int64)) <= 3


def test_a_fused_function_may_reduce_a_number(native):
    assert [int(xp.fuse(lambda: xp.sum(5))()) for _ in range(3)] == [5, 5, 5]


def test_a_debugger_does_not_make_a_held_result_look_unused():
    def look(frame, *_):
        return frame.f_locals is None or look  # Before Python 3.13 that leaves a copy of the variables.

    plain, before = spares._count_of_unused(), sys.gettrace()
    sys.settrace(look)
    try:
        assert spares._count_of_unused() == plain
    finally:
        sys.settrace(before)


def test_a_fused_function_warns_at_each_call(native):
    x, fused = xp.asarray(HOST), xp.fuse(lambda x: (x + x).var(ddof=x.size))
    for _ in range(3):
        with pytest.warns(RuntimeWarning, match="freedom"):
            fused(x)


def test_results_that_are_still_held_are_not_used_again(native):
    x = xp.asarray(HOST)
    holders = [lambda y: y, lambda y: y[1:], lambda y: y[2, 3], lambda y: y.T[::-1]]
    kept = [(hold(x + number), hold(HOST + number)) for number in range(6) for hold in holders]
    futures = [(x + number).fetch() for number in range(6)]
    for ours, right in kept:
        check(ours, right)
    np.testing.assert_array_equal([one.result() for one in futures], [HOST + number for number in range(6)])


def test_a_routine_without_arrays_goes_to_the_current_context(native):
    with hl.Context() as other:
        made = [xp.arange(3), xp.arange(3), xp.arange(3, device=native)]
    made += [xp.arange(3), xp.arange(3)]
    assert [one.device for one in made[2:]] == [native] * 3
    assert made[0].device is made[1].device is other
    check(made[-1], np.arange(3))


def test_parts_of_complex_numbers_follow_their_array(native):
    host = (HOST + 1j * HOST[::-1]).astype(np.complex64)
    x = xp.asarray(host)
    for row in (0, 4, 8):
        check(x[row : row + 12] @ x[:12], host[row : row + 12] @ host[:12])


def test_a_routine_in_which_the_host_has_a_part_runs_each_time(native):
    table, x = xp.asarray(HOST[0]), xp.asarray(HOST)
    routines = [
        lambda row: row * float(row[0]),
        lambda row: row + table,
        lambda row: row + HOST[0],
        lambda row: row[::-1],
        lambda row: row + xp.searchsorted(xp.sort(row), row).astype(xp.float32),
    ]
    for routine in routines:
        repeated = repeatable(routine)
        for row in x[:3]:
            table += 1
            assert repeated(row).tolist() == routine(row).tolist()
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="empty"):
            xp.mean(x[:0])


def test_a_repeat_can_be_recorded(native):
    x = xp.asarray(HOST)
    x.std(axis=0)
    with hl.record() as step:
        spread = x.std(axis=0)
    x *= 2
    step()
    check(spread, (2 * HOST).std(axis=0))


def test_views_of_one_shape_may_overlap_in_some_calls_only(native):
    host = HOST.copy()
    x = xp.asarray(host)
    for one in (x, host):
        for target, source in [(0, 12), (1, 0), (3, 3), (2, 4), (15, 1)]:
            one[target : target + 8] += one[source : source + 8]
            one[target : target + 8] = one[source : source + 8][::-1]
            one[:, target % 12] -= one[:, source % 12]
            column = one[:12, source % 12]
            one[target] = column if one is x else column.copy()  # NumPy reads such a vector while it writes.
    check(x, host)


def writes_of(indices):
    """Ways to put 99 at the first index."""
    poke = hl.load("__kernel void poke(__global long *x) { x[0] = 99; }")
    with hl.record() as replayed:
        indices[:1] = 99
    yield replayed
    yield lambda: indices.__setitem__(0, 99)
    yield lambda: indices.__iadd__(99)
    yield lambda: poke(indices, threads=1)
    yield poke.bind(indices, threads=1)


def test_indices_are_checked_again_after_any_write(native):
    x, indices = xp.asarray(HOST), xp.asarray([3, -24, 23])
    for write in writes_of(indices):
        for _ in range(2):
            indices[0], indices[1], indices[2] = 3, -24, 23
            for _ in range(2):
                check(x[indices], HOST[[3, -24, 23]])
            with pytest.raises(IndexError):
                x[:20][indices]
            write()
            with pytest.raises(IndexError):
                x[indices]
    indices[:] = 0
    x[indices]
    with pytest.raises(IndexError):
        xp.fuse(lambda: x[indices.__iadd__(99)])()


def test_a_repeated_scatter_follows_its_arrays_and_numbers(native):
    rng, host = np.random.default_rng(0), np.zeros((20, 4), "f4")
    x = xp.asarray(host)
    for start in (0, 4, 8, 9):
        places, values = rng.integers(-4, 4, (2, 20)), rng.random(20, "f4")
        for target, given, new in [(host, places, values), (x, xp.asarray(places), xp.asarray(values))]:
            part, (i, j) = target[start : start + 4], given[:, start : start + 8]
            part[i, j] = new[start : start + 8]
            part[j[:2], i[:2]] = start + 0.5
            part[j[2:4], i[2:4]] = part[i[:2], j[:2]]
        check(x, host)
        for target, given, new in [(host, places, values), (x, xp.asarray(places), xp.asarray(values))]:
            target[given[0, start : start + 6].reshape(2, 3)] = new[start : start + 4]
        check(x, host)
        j[7] = 4
        with pytest.raises(IndexError, match="index 4 is out of bounds for axis 1"):
            part[i, j] = new[start : start + 8]
        check(x, host)


@pytest.mark.parametrize("last", [23, 24, -25])
def test_a_loop_over_slices_of_indices_stops_waiting_if_all_are_in_range(native, last):
    x, places = xp.asarray(HOST), np.r_[np.arange(-24, 24), last]
    indices = xp.asarray(places)
    for start in range(0, 40, 2):
        check(x[indices[start : start + 2]], HOST[places[start : start + 2]])
    with hl.profile() as profile:
        x[indices[40:42]]
    assert any(record.kind == "download" for record in profile.records) == (last != 23)
    with pytest.raises(IndexError):
        (x[:23] if last == 23 else x)[indices[48:]]
    indices[44] = 24
    with pytest.raises(IndexError):
        x[indices[44:46]]


def test_a_check_of_some_indices_says_nothing_of_those_between(native):
    x, indices = xp.asarray(HOST), xp.asarray([3, 99, 5])
    check(x[indices[::2]], HOST[[3, 5]])
    with pytest.raises(IndexError):
        x[indices[:2]]


@pytest.mark.once
@pytest.mark.parametrize(
    "work", ["x.sum(0)", "x.argmax()", "x @ x[0]", "x[1, 2]", "x[1] = x[2]", "x[indices]", "x.mean()"]
)
def test_a_warm_operation_takes_few_calls_of_python(native, work):
    names, code, calls = {"x": xp.asarray(HOST), "indices": xp.asarray([1, 2])}, compile(work, "", "exec"), []
    for _ in range(3):
        exec(code, names)
    sys.setprofile(lambda frame, event, _: calls.append(frame) if event == "call" else None)
    try:
        exec(code, names)
    finally:
        sys.setprofile(None)
    assert len(calls) <= 25


@pytest.mark.once
@pytest.mark.parametrize("work", [lambda x, y: x @ y, lambda x, y: x @ (y * 2), lambda x, y: xp.sort(x)])
def test_a_warm_routine_in_a_fused_function_takes_few_calls_too(native, work):
    def calls_of(function):
        arguments, calls = (xp.asarray(HOST), xp.asarray(HOST[0])), []
        for _ in range(3):
            function(*arguments)
        sys.setprofile(lambda frame, event, _: calls.append(frame) if event == "call" else None)
        try:
            function(*arguments)
        finally:
            sys.setprofile(None)
        return len(calls)

    assert calls_of(xp.fuse(work)) <= calls_of(work) + 40


@pytest.mark.parametrize(
    "work", ["x[...] = z", "z.sum(dtype='f4')", "z.cumsum(dtype='f4')", "xp.add(z, z, out=x, casting='unsafe')"]
)
def test_each_loss_of_imaginary_parts_warns(native, work):
    names = {"xp": xp, "x": xp.zeros(2, xp.float32), "z": xp.asarray([1j, 2], xp.complex64)}
    for _ in range(3):
        with pytest.warns(Warning, match="imaginary"):
            exec(work, names)
