"""Making arrays, and their way back to the host."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import DTYPES, check, sample
from tests.array.limits import needs_doubles


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_there_and_back(device, dtype):
    needs_doubles(dtype.name)
    for shape in [(), (0, 3), (5,), (300, 70)]:
        host = sample(np.random.default_rng(1), shape, dtype)
        x, expected = xp.asarray(host.T), host.T.copy()
        host[...] = 0
        check(x, expected, rtol=0)
        x.get()[...] = 0
        check(x, expected, rtol=0)
        assert (x.size, x.ndim, x.nbytes, x.device) == (expected.size, expected.ndim, expected.nbytes, device)


@pytest.mark.parametrize(
    "data", [True, 1, 2**63, 0.5, 1j, [], [[1, 2.5]], range(3), np.int8(3), np.arange(3, dtype=">i4")]
)
def test_dtypes_are_inferred_as_in_numpy(native, data):
    needs_doubles(np.asarray(data).dtype.name)
    expected = np.asarray(data)
    check(xp.asarray(data), expected.astype(expected.dtype.newbyteorder("=")))


def test_sharing_and_copying(native):
    x = xp.asarray([1, 2, 3])
    assert xp.asarray(x) is xp.asarray(x, copy=False) is xp.astype(x, x.dtype, copy=False) is x.to_device(native) is x
    copies = [xp.asarray(x, copy=True), x.copy(), x.astype(x.dtype), xp.asarray([x, x])[0]]
    x[...] = 0
    assert [one.tolist() for one in copies] == [[1, 2, 3]] * 4


CALLS = [
    ("arange", (5,), {}),
    ("arange", (3, -20, -4), {"dtype": "i1"}),
    ("arange", (2**63 - 3, 2**63 - 1), {}),
    ("arange", (0.5, 300, 0.1), {}),
    ("arange", (5, 2), {}),
    ("linspace", (-1, 1, 7), {}),
    ("linspace", (0, 1, 1500), {"endpoint": False}),
    ("linspace", (2, 3, 1), {}),
    ("linspace", (0, 1j, 3), {}),
    ("linspace", (-3, 3, 5), {"dtype": "i8"}),
    ("eye", (3,), {}),
    ("eye", (40, 50), {"k": -3}),
    ("eye", (2, 2), {"k": 2**70 // 2**40}),
    ("full", ((2, 3), 7), {}),
    ("full", (3, -0.0), {}),
    ("full", ((2, 2), [1, 2]), {}),
    ("zeros", ((0, 2),), {}),
    ("ones", (1030,), {"dtype": "c16"}),
]


@pytest.mark.parametrize(("name", "arguments", "options"), CALLS)
def test_like_numpy(native, name, arguments, options):
    needs_doubles(getattr(np, name)(*arguments, **options).dtype.name)
    check(getattr(xp, name)(*arguments, **options), getattr(np, name)(*arguments, **options), atol=1e-15)


def test_triangles_and_grids(device):
    host = sample(np.random.default_rng(2), (2, 30, 41), "i8")
    for k in (-50, -1, 0, 3):
        check(xp.tril(xp.asarray(host), k=k), np.tril(host, k))
        check(xp.triu(xp.asarray(host[:, :3, :4]), k=k), np.triu(host[:, :3, :4], k))
    vectors = [np.arange(n) for n in (2, 3, 4)]
    for indexing in ("xy", "ij"):
        grids = xp.meshgrid(*map(xp.asarray, vectors), indexing=indexing)
        for ours, expected in zip(grids, np.meshgrid(*vectors, indexing=indexing), strict=True):
            check(ours, expected)


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda: xp.asarray([[1], [1, 2]]), ValueError, "inhomogeneous"),
        (lambda: xp.asarray(["1"]), TypeError, "with a dtype, it is read as numbers"),
        (lambda: xp.asarray([None], dtype=xp.int8), TypeError, "None is not a number"),
        (lambda: xp.asarray({1, 2}), TypeError, r"make a list\(\) of it"),
        (lambda: xp.mean({1: 2}.values()), TypeError, r"make a list\(\) of it"),
        (lambda: xp.empty(1).__array_interface__, AttributeError, r"get\(\) gives a NumPy array"),
        (lambda: xp.empty(1).view(np.matrix), TypeError, "cannot be viewed as"),
        (lambda: xp.where(True, 1, None), ValueError, "there is nan"),
        (lambda: xp.float, AttributeError, "Nor has NumPy"),
        (lambda: xp.asarray([2**64]), TypeError, "beyond 64 bits"),
        (lambda: xp.asarray([1, 300], dtype=xp.uint8), OverflowError, "300 is out of bounds for uint8"),
        (lambda: xp.asarray(np.zeros(1, "M8[s]")), TypeError, "datetime64"),
        (lambda: xp.asarray([1j], dtype=xp.float32), TypeError, "imaginary"),
        (lambda: xp.asarray(np.ma.array([1, 2], mask=[0, 1])), ValueError, "masked"),
        (lambda: xp.asarray(np.zeros(1), copy=False), ValueError, "without a copy"),
        (lambda: xp.zeros(-1), ValueError, "negative"),
        (lambda: xp.zeros(2.5), TypeError, "2.5"),
        (lambda: xp.zeros(1, dtype="real"), TypeError, "'real' is not a dtype"),
        (lambda: xp.zeros((2**40, 2**40)), MemoryError, r"\(1099511627776, 1099511627776\)"),
        (lambda: xp.full(1, 256, dtype=xp.uint8), OverflowError, "256"),
        (lambda: xp.arange(0, 1, 0), ValueError, "steps of 0"),
        (lambda: xp.arange(300, 302, dtype=xp.uint8), OverflowError, "300"),
        (lambda: xp.linspace(0, 1, -1), ValueError, "negative"),
        (lambda: xp.tril(xp.empty(())), ValueError, r"\(\)"),
        (lambda: xp.ndarray(1, buffer=bytes(8)), TypeError, "frombuffer"),
    ],
)
def test_bad_input(native, action, kind, words):
    with pytest.raises(kind, match=words) as caught:
        action()
    assert isinstance(caught.value, hl.Error)


def test_contexts_do_not_mix(native):
    x = xp.asarray([1, 2])
    with hl.Context() as other:
        y = xp.asarray([3, 4])
        assert (y.device, (x + np.ones(2, int)).device, xp.empty_like(x).device) == (other, native, native)
        for mix in (lambda: x + y, lambda: x[y], lambda: xp.concat([x, y]), lambda: x.__setitem__(..., y)):
            with pytest.raises(ValueError, match=r"two contexts.*to_device"):
                mix()
        moved = y.to_device(native)
    assert (x + moved).tolist() == [4, 6]
    with pytest.raises(hl.UnloadedError):
        y.get()
    assert "shape (2,)" in repr(y)
