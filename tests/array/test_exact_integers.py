"""Without doubles, integers are compared with floats exactly. Python's own comparisons are, so they are the measure."""

import math
import operator

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check

TESTS = {xp.equal: operator.eq, xp.not_equal: operator.ne, xp.less: operator.lt}
TESTS |= {xp.less_equal: operator.le, xp.greater: operator.gt, xp.greater_equal: operator.ge}
NEAR_POWERS = sorted(
    {s * 2**n + d for s in (1, -1) for n in (0, 24, 25, 31, 32, 62, 63, 64) for d in (-2, -1, 0, 1, 3)}
)
DOUBLES = np.array(
    [-math.inf, *sorted([*map(float, NEAR_POWERS), -0.5, 1e-60, 1 - 1e-12, 2**24 + 0.5, 1e300]), math.inf, math.nan]
)
with np.errstate(over="ignore"):
    SINGLES = DOUBLES.astype(np.float32)
ODD = 2**24 + 1


def integers(dtype):
    limits = np.iinfo(dtype)
    return np.array([one for one in NEAR_POWERS if limits.min <= one <= limits.max], dtype)


def table(test, rows, columns):
    return np.array([[test(a, b) for b in columns.tolist()] for a in rows.tolist()])


@pytest.mark.sweep("int32-device", "int64-host")
@pytest.mark.parametrize("side", ["device", "host"])
@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_comparisons(single, dtype, side):
    whole, reals = integers(dtype), SINGLES if side == "device" else DOUBLES
    x, y = xp.asarray(whole)[:, None], xp.asarray(reals) if side == "device" else reals
    both_ways = xp.fuse(lambda x: [(ours(x, y), ours(y, x)) for ours in TESTS])
    for (forwards, backwards), test in zip(both_ways(x), TESTS.values(), strict=True):
        check(forwards, table(test, whole, reals))
        check(backwards, table(test, reals, whole).T)


@pytest.mark.sweep
def test_comparisons_in_vectors(single):
    whole, reals = (np.tile(one.ravel(), 30) for one in np.meshgrid(integers("int64"), SINGLES))
    expected = np.array(list(map(operator.le, whole.tolist(), reals.tolist())))
    check(xp.asarray(whole) <= xp.asarray(reals), expected)


def test_numbers_and_keywords(single):
    host = np.array([ODD - 1, ODD, ODD + 1])
    x = xp.asarray(host)
    for other in (float(ODD), complex(ODD), complex(ODD, 1e-60), [float(ODD)], np.float64(ODD)):
        check(x == other, host == other)
    check(xp.equal(x, float(ODD), out=xp.zeros(3, bool), where=True), host == ODD)
    check(xp.less(x, 2**70, order="C"), host < 2**70)
    check(xp.equal.outer(x, [float(ODD)]), np.equal.outer(host, [float(ODD)]))
    assert not xp.equal(ODD, ODD - 1.0)
    assert xp.array_equal(x, host.astype(float))
    assert not xp.array_equal(x, x.astype(np.float32))
    assert not xp.array_equiv(x[1], ODD - 1.0)
    with hl.record() as step:
        found, place = x == float(ODD), xp.searchsorted(x, ODD + 0.5)
    step()
    assert (found.tolist(), place) == ([False, True, False], 2)


@pytest.mark.sweep("device")
@pytest.mark.parametrize("side", ["device", "host"])
def test_complex_numbers(single, side):
    whole = np.array([0, ODD - 1, ODD, ODD + 1], np.int32)
    values = [complex(real, imag) for real in (ODD - 1, ODD, ODD + 1, math.nan) for imag in (-1, 0, 1, math.nan)]
    host = np.sort(np.array(values, np.complex64 if side == "device" else complex))
    x, z = xp.asarray(whole), xp.asarray(host) if side == "device" else host
    with np.errstate(invalid="ignore"):
        check(x[:, None] == z, whole[:, None] == host)
        check(z < x[:, None], host < whole[:, None])
    for end in ("left", "right"):
        check(xp.searchsorted(x, z, end), np.searchsorted(whole, host, end))
        check(xp.searchsorted(z, x, end), np.searchsorted(host, whole, end))
    check(xp.isin(x, z), np.isin(whole, host))
    check(xp.isin(z, x), np.isin(host, whole))


@pytest.mark.sweep("int64")
@pytest.mark.parametrize("dtype", ["int32", "int64", "uint64"])
def test_searches_among_doubles_of_the_host(single, dtype):
    whole = integers(dtype)
    x, ordered = xp.asarray(whole), DOUBLES[:-1]
    for end, test in [("left", operator.lt), ("right", operator.le)]:
        check(xp.searchsorted(DOUBLES, x, end), table(test, DOUBLES, whole).sum(0))
        check(xp.searchsorted(x, DOUBLES, end), np.append(table(test, whole, ordered).sum(0), whole.size))
    check(
        xp.searchsorted(ordered[::-1], x, sorter=np.arange(ordered.size)[::-1]),
        table(operator.lt, ordered, whole).sum(0),
    )
    check(xp.isin(x, DOUBLES), table(operator.eq, whole, DOUBLES).any(1))
    check(xp.isin(DOUBLES, x), table(operator.eq, whole, DOUBLES).any(0))
    check(xp.setdiff1d(x, DOUBLES), whole[~table(operator.eq, whole, DOUBLES).any(1)])


@pytest.mark.sweep
def test_bins_whose_edges_are_doubles_of_the_host(single):
    host, edges = 1_700_000_000 + np.arange(0, 40, 3), np.linspace(1.7e9, 1.7e9 + 30, 5)
    x = xp.asarray(host)
    for right in (False, True):
        check(xp.digitize(x, edges, right), np.digitize(host, edges, right))
        check(xp.digitize(x, edges[::-1], right), np.digitize(host, edges[::-1], right))
        check(xp.digitize(edges, x[::-1], right), np.digitize(edges, host[::-1], right))
    check(xp.histogram(x, edges)[0], np.histogram(host, edges)[0])
    check(xp.histogram2d(x, x, edges)[0], np.histogram2d(host, host, edges)[0].astype("f4"))
    assert xp.intersect1d(x, edges, return_indices=True)[1].tolist() == [0, 5, 10]


@pytest.mark.sweep("floats", "integers")
@pytest.mark.parametrize(
    "other",
    [
        lambda np: np.asarray([ODD - 1, ODD + 1, math.inf, math.nan], np.float32),
        lambda np: np.asarray([ODD, ODD + 1, -ODD, 2**62]),
        lambda np: np.asarray([ODD - 1, ODD - 1 + 1j, 1, 0], np.complex64),
        lambda np: [ODD + 0.25, ODD + 0.5, 1e300, math.nan],
        lambda np: ODD + 1,
        lambda np: ODD + 0.25j,
    ],
    ids=["floats", "integers", "complex", "list", "int", "number"],
)
def test_closeness(single, other):
    host = np.array([ODD, ODD, ODD + 1, ODD - 1])
    x = xp.asarray(host)
    for atol in (0, 0.3, 1):
        check(xp.isclose(x, other(xp), 0, atol), np.isclose(host, other(np), 0, atol))
        check(xp.isclose(other(xp), x, 0, atol), np.isclose(other(np), host, 0, atol))
