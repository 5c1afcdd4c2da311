"""Matrices that are hard in different ways, and the measures of a factorisation. All measuring is done on the host."""

import numpy as np
import pytest

from highlevel.array._core.traits import traits
from tests.array.common import sample
from tests.array.limits import needs_doubles, simulated

DTYPES = ["float32", "float64", "complex64", "complex128"]


def skip_slow_builds(context, dtype, kept=("float32", "complex128")):
    if traits(context).gpu and context.device.type == "CPU" and dtype not in kept:
        pytest.skip("a processor takes long to build a GPU's kernels, so it has only some dtypes of them")


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def wide(x):
    x = np.asarray(x)
    return x.astype(np.result_type(x, np.float64))


def with_values(rng, shape, values, dtype, hermitian=False):
    """A matrix with these singular values, or eigenvalues."""
    kind = np.result_type(dtype, np.float64)
    u, v = (np.linalg.qr(sample(rng, (n, min(shape)), kind))[0] for n in shape)
    return (u * values) @ adjoint(u if hermitian else v)


def extremes(dtype):
    limits = np.finfo(dtype)
    return float(limits.max) ** 0.9, float(limits.tiny) ** 0.7


def regular(rng, shape, dtype, hermitian=False):
    """A stack of full rank: well and badly conditioned, with repeated values, and very large and very small."""
    needs_doubles(dtype)
    n, (large, small) = min(shape), extremes(dtype)
    plain, graded = rng.uniform(1, 2, n), np.geomspace(1, 1000 * np.finfo(dtype).eps, n)
    spectra = [graded, plain * large, plain, np.ones(n), 1.0 + np.arange(n) % 2, plain * small]
    stack = [with_values(rng, shape, values, dtype, hermitian) for values in spectra[: 2 if simulated() else None]]
    return np.array(stack).astype(dtype)


def any_rank(rng, shape, dtype, hermitian=False):
    """Those, and matrices of lower rank, with exact zeros, and with entries of very different sizes."""
    n, stack = min(shape), regular(rng, shape, dtype, hermitian)
    signs = np.where(np.arange(n) % 3, 1, -1)
    rows, columns = (np.geomspace(1, 1e-12, length) for length in shape)
    random = with_values(rng, shape, signs * rng.uniform(0.5, 2, n), dtype, hermitian)
    others = [np.ones(shape), random, with_values(rng, shape, signs * (np.arange(n) < n // 2), dtype, hermitian)]
    others += [np.zeros(shape), np.eye(*shape), -np.eye(*shape)[::-1], random * rows[:, None] * columns]
    return np.concatenate([stack, np.array(others[: 1 if simulated() else None]).astype(dtype)])


def size(x):
    """The Frobenius norm of each matrix, which does not overflow."""
    x = np.abs(wide(x))
    scale = x.max(axis=(-2, -1), keepdims=True, initial=0)
    return scale[..., 0, 0] * np.sqrt(((x / np.where(scale, scale, 1)) ** 2).sum(axis=(-2, -1)))


def assert_small(error, scale, like):
    """The stated bound is 30 n epsilon. These matrices stay within a tenth of it, but for the very smallest."""
    n = max(like.shape[-2:])
    bound = (3 * n + 10) * float(np.finfo(like.dtype).eps) * np.asarray(scale)
    assert (size(error) <= bound).all(), (like.shape, size(error) / np.where(bound, bound, 1))


def assert_orthonormal(q, like):
    q = wide(q)
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), np.sqrt(q.shape[-1]), like)


def alike(ours, expected):
    """Our results on the host, once their shapes and dtypes are seen to be NumPy's."""
    ours, expected = ((x if isinstance(x, tuple) else (x,)) for x in (ours, expected))
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in expected]
    hosts = [wide(x) for x in ours]
    return hosts if len(hosts) > 1 else hosts[0]
