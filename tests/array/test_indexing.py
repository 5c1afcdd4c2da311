"""Indexing and assignment with random keys, against NumPy."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check, sample, strided
from tests.array.limits import affordable, needs_doubles


def random_key(rng, shape, arrays):
    """A key with slices, integers, None and an ellipsis, and at most so many arrays of indices."""
    key, axis = [], 0
    while axis < len(shape) and rng.random() < 0.9:
        length, kind = shape[axis], rng.choice(["slice", "int", "None", "...", "indices", "indices", "mask"])
        if kind == "None":
            key.append(None)
            continue
        if kind == "..." and not any(item is ... for item in key):
            key.append(...)
            return (*key, int(rng.integers(shape[-1])))
        if kind == "int":
            key.append(int(rng.integers(-length, length)))
        elif kind == "indices" and arrays > 0:
            key.append(rng.integers(-length, length, [(), (3,), (2, 1), (2, 3)][rng.integers(4)]))
            arrays -= 1
        elif kind == "mask" and arrays == 2:
            key.append(sample(rng, shape[axis : axis + rng.integers(1, 3)], bool))
            axis, arrays = axis + key[-1].ndim - 1, 0
        else:
            ends = [rng.choice([None, int(rng.integers(-6, 6))]) for _ in range(2)]
            key.append(slice(*ends, rng.choice([None, 2, -1, -3])))
        axis += 1
    return tuple(key)


def on_device(key):
    return tuple(xp.asarray(item) if isinstance(item, np.ndarray) else item for item in key)


@pytest.mark.slow("gpu")
def test_random_keys(device):
    rng = np.random.default_rng(1)
    for _ in range(120):
        host = sample(rng, tuple(rng.integers(1, 5, rng.integers(0, 4))), "i8")
        x, key = strided(rng, host), random_key(rng, host.shape, arrays=2)
        check(x[on_device(key)], host[key])
        value = sample(rng, host[key].shape[rng.integers(2) :], "i8")
        x[on_device(key)] = strided(rng, value)
        host[key] = value
        check(x, host)


@pytest.mark.parametrize(
    "key",
    [np.s_[[0, 1], :, [1, 2]], np.s_[0, :, [1, 2]], np.s_[:, 1, [1, 2]], np.s_[:, [0], ..., [1]],
     np.s_[:, [0], None, 1], True, np.s_[:, False], [], [True, False], np.s_[[[0], [1]], [True, False, True]]],
)  # fmt: skip
def test_where_the_indices_axes_go(native, key):
    host = np.arange(24).reshape(2, 3, 4)
    check(xp.asarray(host)[key], host[key])


def test_the_last_of_repeated_indices_counts(device):
    rng = np.random.default_rng(2)
    host, indices, values = np.zeros((50, 2), int), rng.integers(-50, 50, 3000), sample(rng, (3000, 2), "i8")
    x = xp.asarray(host)
    x[indices] = values
    host[indices] = values
    check(x, host)
    check(x[indices], host[indices])


def test_values_and_indices_may_be_the_array_itself(device):
    host = np.random.default_rng(3).permutation(2000)
    x = xp.asarray(host)
    x[x] = x[::-1]
    host[host.copy()] = host[::-1].copy()
    check(x, host)


@pytest.mark.sweep("cpu")
def test_one_value_through_a_mask(device):
    host = sample(np.random.default_rng(4), (4, 5, 6), "i8")
    x = xp.asarray(host)
    for one in (x, host):
        one[one > 0] = 1
        one[:, one[0, :, 0] < 0] = 2
        one[one[..., 0] == 2] = one[3, 4, 5]
    check(x, host)


@pytest.mark.slow("gpu")
def test_values_through_a_mask(device):
    rng = np.random.default_rng(3)
    for shape in affordable([(1,), (7, 9), (2, 4100), (140_000,)], 100):
        host, mask = sample(rng, shape, "float32"), rng.random(shape) < 0.6
        x, values = strided(rng, host), sample(rng, 2 * mask.sum() + 1, "float32")
        for target in (x, xp.asarray(host), xp.asarray(host[..., ::-1])[..., ::-1]):
            for part in (slice(1, None, 2), slice(-1, None), slice(mask.sum(), 0, -1)):
                target[xp.asarray(mask)], host[mask] = xp.asarray(values)[part], values[part]
                check(target, host)
        with pytest.raises(ValueError, match="broadcast"):
            target[xp.asarray(mask)] = xp.zeros(mask.sum() + 2, "float32")
        check(target, host)
    x = xp.asarray(host := np.arange(6, dtype="f4"))
    x[x > 1] = x[:4]
    check(x, np.r_[host[:2], host[:4]])


def test_a_mask_is_counted_once_until_it_is_written(native):
    host = np.arange(12, dtype="f4")
    x, mask = xp.asarray(host), xp.asarray(host < 5)
    x[mask]
    with hl.profile() as profile:
        x[mask] = x[mask]
        xp.nonzero(mask)
    assert not [record for record in profile.records if record.kind == "download"]
    for write in (
        lambda: mask.__setitem__(7, True),
        lambda: xp.logical_not(mask, out=mask),
        lambda: xp.fuse(lambda m: m.__setitem__(slice(3), True))(mask),
        lambda: mask.__setitem__(..., host > 9),
    ):
        write()
        for part in (slice(None), slice(6), slice(6, None), slice(None)):
            check(x[part][mask[part]], host[part][mask.get()[part]])


@pytest.mark.sweep("float32-int64")
@pytest.mark.parametrize(("dtype", "kind"), [("float32", "int64"), ("complex128", "int8"), ("bool", "uint32")])
def test_many_indices_into_a_vector(native, dtype, kind):
    needs_doubles(dtype)
    rng = np.random.default_rng(4)
    host, places = sample(rng, 201, dtype), rng.integers(-100 * (kind[0] == "i"), 100, (3, 8200)).astype(kind)
    x, indices = xp.asarray(host)[-2::-2], xp.asarray(places)
    check(x[indices[1:]], host[-2::-2][places[1:]])
    for bad in {100, np.iinfo(kind).max, np.iinfo(kind).min or 100, -101 if kind[0] == "i" else 100}:
        indices[2, -1] = bad
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            x[indices]


def test_an_element_is_a_copy_as_in_numpy(native):
    x = xp.asarray([1, 2])
    x[0], x[1] = x[1], x[0]
    x[0, ...][...] += 5
    assert x.tolist() == [7, 1]


def test_take(device):
    rng = np.random.default_rng(5)
    host = sample(rng, (3, 4, 5), "i8")
    x = strided(rng, host)
    for axis in (None, 0, -2):
        check(xp.take(x, xp.asarray([2, -1]), axis=axis), np.take(host, [2, -1], axis))
    for axis, shape in [(0, (7, 4, 5)), (1, (1, 2, 5)), (-1, (3, 4, 0))]:
        indices = rng.integers(-3, 3, shape)
        check(xp.take_along_axis(x, strided(rng, indices), axis=axis), np.take_along_axis(host, indices, axis))


@pytest.mark.parametrize(
    ("key", "kind", "words"),
    [
        (2, IndexError, "index 2 is out of bounds for axis 0 with size 2"),
        (np.s_[0, [0, -4]], IndexError, "index -4 is out of bounds for axis 1 with size 3"),
        (np.s_[[1, 2], :0], IndexError, "index 2 is out of bounds"),
        (np.array([2**64 - 1], np.uint64), IndexError, "index 18446744073709551615"),
        (np.s_[0, 0, 0], IndexError, r"too many indices.*\(2, 3\)"),
        (np.s_[..., ...], IndexError, "one ellipsis"),
        (np.s_[[0, 1], [0, 1, 2]], IndexError, r"\(2,\) \(3,\)"),
        ([True], IndexError, r"\(1,\).*\(2, 3\)"),
        ([0.0], IndexError, "float64"),
        (1.0, IndexError, "1.0 is no index"),
        (np.s_[::0], ValueError, "zero"),
        (np.s_[:1.5], TypeError, "1.5"),
    ],
)
def test_a_bad_key_writes_nothing(native, key, kind, words):
    x = xp.asarray([[1, 2, 3], [4, 5, 6]])
    for action in (lambda: x[key], lambda: x.__setitem__(key, 0)):
        with pytest.raises(kind, match=words) as caught:
            action()
        assert isinstance(caught.value, hl.Error)
    assert x.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_bad_value_writes_nothing(native):
    x = xp.asarray([1, 2, 3])
    for key in (np.s_[:2], [0, 1], np.array([True, True, False])):
        for value, kind in [(x, ValueError), (2**63, OverflowError), (1j, TypeError), (np.nan, ValueError)]:
            with pytest.raises(kind):
                x[key] = value
    assert x.tolist() == [1, 2, 3]
