"""Rearranging arrays, against NumPy. Where NumPy gives a view, so must we."""

import itertools

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check, sample, strided

VIEWS = [
    lambda m, x: m.broadcast_to(x[:, :1], (5, 2, 3, 4))[1, :, 1],
    lambda m, x: m.expand_dims(x, (0, -1)),
    lambda m, x: m.flip(x),
    lambda m, x: m.flip(x, axis=(0, -1)),
    lambda m, x: m.moveaxis(x, (0, 1), (-1, 0)),
    lambda m, x: m.squeeze(x[:1], axis=0),
    lambda m, x: x.T,
    lambda m, x: x.reshape(-1, 2)[::2],
    lambda m, x: x[:, ::2].reshape(2, 2, 2, 2),
    lambda m, x: next(iter(x)),
]
COPIES = [
    lambda m, x: m.roll(x, 5),
    lambda m, x: m.roll(x, (1, -6, 2), axis=(0, 2, 2)),
    lambda m, x: m.roll(x, 1, axis=(0, 1)),
    lambda m, x: m.tile(x, (2, 1, 1, 3)),
    lambda m, x: m.tile(x, (0,)),
    lambda m, x: m.repeat(x, 2),
    lambda m, x: m.repeat(x, m.asarray([2, 0, 3]), axis=1),
    lambda m, x: m.repeat(x, m.asarray([2]), axis=-1),
    lambda m, x: m.stack([x, x[::-1]], axis=-2),
    lambda m, x: m.diff(x, n=2, axis=1, prepend=1, append=x[:, :2]),
    lambda m, x: m.diff(x, n=9),
    lambda m, x: m.reshape(x.T, (4, 6)),
    lambda m, x: getattr(m, "concat", np.concatenate)([x, x[:, :0], x[:, 1:] > 0], axis=1),
    lambda m, x: getattr(m, "concat", np.concatenate)([x, x[0]], axis=None),
]


@pytest.mark.parametrize("view", VIEWS)
def test_views(native, view):
    host = np.arange(24).reshape(2, 3, 4)
    x = xp.asarray(host)
    ours, expected = view(xp, x), view(np, host)
    x += 5
    host += 5
    check(ours, expected)


@pytest.mark.sweep("cpu-*")
@pytest.mark.parametrize("function", COPIES)
def test_copies(device, function):
    rng = np.random.default_rng(1)
    host = sample(rng, (2, 3, 4), "i8")
    check(function(xp, strided(rng, host)), function(np, host))


def test_reshape_copies_exactly_when_numpy_does(native):
    host = np.arange(48).reshape(2, 6, 4)
    x = xp.asarray(host)
    keys = [..., np.s_[:, ::2], np.s_[:, :, ::-2], np.s_[:, :3], np.s_[::-1, ::-1, ::-1], np.s_[:, None, :, 1]]
    for key, shape in itertools.product(keys, [(-1,), (2, -1), (-1, 2), (2, 3, -1), (1, -1, 1, 4), (3, -1)]):
        expected = host[key].reshape(shape)
        check(x[key].reshape(shape), expected)
        if np.shares_memory(expected, host):
            check(xp.reshape(x[key], shape, copy=False), expected)
        else:
            with pytest.raises(ValueError, match="without a copy"):
                xp.reshape(x[key], shape, copy=False)


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda x: x.reshape(4, -1), ValueError, r"\(2, 3\).*\(4, -1\)"),
        (lambda x: x.reshape(-2, -3), ValueError, r"\(-2, -3\)"),
        (lambda x: xp.broadcast_to(x, (3, 3)), ValueError, r"\(2, 3\).*\(3, 3\)"),
        (lambda x: xp.concat([x, x.T]), ValueError, r"\(2, 3\) and \(3, 2\)"),
        (lambda x: xp.concat([]), ValueError, "at least one"),
        (lambda x: xp.stack([x, x[0]]), ValueError, r"\(2, 3\) and \(3,\)"),
        (lambda x: xp.permute_dims(x, (0, 0)), ValueError, "repeated axis"),
        (lambda x: xp.permute_dims(x, (0,)), ValueError, r"\(2, 3\)"),
        (lambda x: xp.flip(x, axis=2), IndexError, "axis 2 is out of bounds for array of dimension 2"),
        (lambda x: xp.squeeze(x, 0), ValueError, "not 1"),
        (lambda x: xp.repeat(x, [1, -1], axis=0), ValueError, "-1"),
        (lambda x: xp.repeat(x, [1, 1], axis=1), ValueError, r"\(2,\).*\(2, 3\)"),
        (lambda x: x[0].mT, ValueError, r"\(3,\)"),
    ],
)
def test_bad_input(native, action, kind, words):
    with pytest.raises(kind, match=words) as caught:
        action(xp.empty((2, 3)))
    assert isinstance(caught.value, hl.Error)
