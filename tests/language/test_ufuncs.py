"""`xp.ufunc` of a Python function, and `xp.vectorize`."""

import pickle

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.language.common import define, needs_numpy_2

pytestmark = needs_numpy_2


def collatz(n, most=50):
    steps = 0
    while n != 1 and steps < most:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps, n


def in_python(function, *operands):
    return np.array([function(*one) for one in np.broadcast(*operands)]).reshape(np.broadcast(*operands).shape)


def test_a_ufunc_broadcasts_fuses_and_reduces():
    def larger(a, b):
        return a if abs(a) >= abs(b) else b

    ufunc, a = xp.ufunc(larger, associative=True), np.float32([[3, -7, 2], [-4, 1, 6]])
    found = ufunc(xp.asarray(a), a[0, ::-1])
    assert found.dtype == np.float32 and (ufunc.nin, ufunc.nout, ufunc.__name__) == (2, 1, "larger")
    np.testing.assert_array_equal(found.get(), in_python(larger, a, a[0, ::-1]))
    np.testing.assert_array_equal(ufunc.reduce(xp.asarray(a), axis=1).get(), [-7, 6])
    fused = xp.fuse(lambda x: pickle.loads(pickle.dumps(ufunc))(x, -x * 2) + 1)
    np.testing.assert_array_equal(fused(xp.asarray(a)).get(), -a * 2 + 1)


@pytest.mark.slow
def test_vectorize_has_numpys_signature():
    n = np.arange(1, 30)
    for options, named in [({}, {}), ({"otypes": "fi", "excluded": ["most"], "doc": "Steps."}, {"most": 9})]:
        ours, theirs = xp.vectorize(collatz, **options), np.vectorize(collatz, **options)
        for found, wanted in zip(ours(xp.asarray(n), **named), theirs(n, **named), strict=True):
            assert found.dtype == wanted.dtype
            np.testing.assert_array_equal(found.get(), wanted)
    assert ours.__doc__ == "Steps." and isinstance(xp.vectorize(otypes=[int, int])(collatz), xp.ufunc)


def test_its_globals_are_never_stale():
    function = define("def scaled(x): return x * FACTOR", FACTOR=2)
    scaled, x = xp.vectorize(function), xp.asarray(np.float32([1, 2]))
    assert scaled(x).tolist() == [2, 4]
    function.__globals__["FACTOR"] = 0.5
    assert scaled(x).tolist() == [0.5, 1]


@pytest.mark.slow
def test_it_raises_where_python_does():
    pick, x = xp.vectorize(lambda i, j: (10, 20, 30)[i] + j), xp.asarray([0, -1, 3])
    assert pick(x[:2], 1).tolist() == [11, 31]
    with pytest.raises(IndexError, match="out of bounds for a tuple"):
        pick(x, 1)
    with pytest.raises(hl.BuildError, match="may raise IndexError"):
        pick.reduce(x)


@pytest.mark.once
def test_what_it_refuses():
    table, x = np.arange(3), xp.asarray([1])
    for call, error, words in [
        (lambda: xp.vectorize(lambda i: table[i])(x), hl.BuildError, "use a tuple, or hl.kernel"),
        (lambda: xp.vectorize(lambda i: print(i) or i)(x), hl.BuildError, "no effects"),
        (lambda: xp.vectorize(collatz, signature="(n)->()"), ValueError, "no signature"),
        (lambda: xp.vectorize(collatz, excluded=[1])(x, [1, 2]), ValueError, "is excluded"),
        (lambda: xp.vectorize(abs), TypeError, "written in Python"),
    ]:
        with pytest.raises(error, match=words):
            call()
