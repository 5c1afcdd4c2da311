"""How fast are whole NumPy programs? Each is one function of a namespace, and runs unchanged on us and on the peer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .harness import Bench, Row
from .libraries import OURS, array_peer, ours, race


def substitution(lib: Any, lower: Any, b: Any) -> Any:
    """Solve a triangular system, one element after another."""
    x = lib.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


def orthogonalize(lib: Any, vectors: Any) -> Any:
    """The modified method of Gram and Schmidt, one row after another."""
    q = vectors.copy()
    for i in range(len(q)):
        q[i] /= lib.sqrt(lib.dot(q[i], q[i]))
        q[i + 1 :] -= lib.outer(q[i + 1 :] @ q[i], q[i])
    return q


def waves(lib: Any, start: Any, steps: int) -> Any:
    """A stencil: the wave equation on a membrane whose edge is held."""
    before, now = start.copy(), start.copy()
    for _ in range(steps):
        inner = now[1:-1, 1:-1]
        curvature = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:] - 4 * inner
        before[1:-1, 1:-1] = 2 * inner - before[1:-1, 1:-1] + 0.2 * curvature
        before, now = now, before
    return now


def network(lib: Any, x: Any, labels: Any, first: Any, second: Any, steps: int) -> Any:
    """Train a classifier with one hidden layer by gradient descent."""
    rows = lib.arange(len(x))
    for _ in range(steps):
        hidden = lib.tanh(x @ first)
        scores = hidden @ second
        error = lib.exp(scores - scores.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[rows, labels] -= 1
        error *= 0.5 / len(x)
        first = first - x.T @ ((error @ second.T) * (1 - hidden * hidden))
        second = second - hidden.T @ error
    return second


def jacobi(lib: Any, matrix: Any, b: Any) -> Any:
    """Solve a dense system by iteration. The host decides in each step whether to go on."""
    diagonal, x = matrix.diagonal(), lib.zeros_like(b)
    while True:
        residual = b - matrix @ x
        if float(lib.abs(residual).max()) < 1e-4:
            return x
        x += 0.25 * residual / diagonal


def run(bench: Bench) -> Iterator[Row]:
    known = {library.name: library for library in (ours(), array_peer(bench))}
    _, peer = known
    for title, program, hosts in _cases(bench):
        sides = {
            name: (library, functools.partial(program, library.functions, *map(library.put, hosts)))
            for name, library in known.items()
        }
        expected = program(np, *hosts)
        for library, call in sides.values():
            np.testing.assert_allclose(library.get(call()), expected, rtol=1e-3, atol=1e-3, err_msg=title)
        times = race(bench, sides, 1)
        yield Row(title, peer, times[OURS], times[peer], (1.0, 1.0) if bench.gpu else None)


def _cases(bench: Bench) -> Iterator[tuple[str, Callable[..., Any], list[Any]]]:
    random = np.random.default_rng(0)
    double = np.float64 if "cl_khr_fp64" in bench.ours.device.extensions else np.float32

    def normal(*shape: int, dtype: Any = double) -> Any:
        return random.standard_normal(shape).astype(dtype)

    def dominant(n: int) -> Any:
        return normal(n, n) / n + np.eye(n, dtype=double)

    n = bench.sized(500)
    yield f"Forward substitution, {n} unknowns", substitution, [np.tril(dominant(n)), normal(n)]
    n = bench.sized(200)
    yield f"Gram-Schmidt, {n} vectors of {5 * n:,}", orthogonalize, [normal(n, 5 * n)]
    n, steps = max(bench.sized(512), 16), bench.sized(50)
    yield f"Wave equation, {n} square, {steps} steps", functools.partial(waves, steps=steps), [normal(n, n)]
    n, steps = bench.sized(512), bench.sized(20)
    weights = [normal(*shape, dtype=np.float32) / 16 for shape in ((256, 512), (512, 10))]
    hosts = [normal(n, 256, dtype=np.float32), random.integers(0, 10, n), *weights]
    yield f"Training a small network, {steps} steps", functools.partial(network, steps=steps), hosts
    n = bench.sized(1500)
    yield f"Jacobi's iteration, {n:,} unknowns", jacobi, [dominant(n), normal(n)]
