"""How fast is linear algebra, on many small matrices and on one large one? All is in single precision."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from highlevel.array import linalg

from .harness import Bench, Row
from .libraries import OURS, libraries, race

# The functions, the number of matrices, their sizes, and the targets against NumPy on a CPU and CuPy on a GPU.
WORKS = [
    ("solve inv det", 1 << 20, (3, 8), (0.5, 0.25)),
    ("eigh svd", 1 << 16, (3, 16), (0.7, 0.7)),
    ("solve cholesky qr", 1, (4096,), (1.1, 3.0)),
]


def run(bench: Bench) -> Iterator[Row]:
    known, peer = libraries(bench), "CuPy" if bench.gpu else "NumPy"
    if peer not in known:
        return
    for names, count, sizes, targets in WORKS:
        for n in sizes:
            shape = (bench.sized(count), n, n) if count > 1 else (math.isqrt(bench.sized(n * n)),) * 2
            data = _data(shape)
            for name in names.split():
                hosts = [data["hermitian" if name in ("eigh", "cholesky") else "general"]]
                hosts += [data["right"]] * (name == "solve")
                sides = {}
                for library, space in ((known[OURS], linalg), (known[peer], known[peer].functions.linalg)):
                    call = functools.partial(getattr(space, name), *map(library.put, hosts))
                    results = call()
                    results = results if isinstance(results, tuple) else [results]
                    _check(name, hosts, [library.get(one[:100] if count > 1 else one) for one in results])
                    sides[library.name] = library, call
                # A GPU's first call after a pause costs as much as several others.
                times = race(bench, sides, 1 if not bench.gpu else 20 if count > 1 else 3)
                title = f"2^{count.bit_length() - 1} matrices of {n} by {n}" if count > 1 else f"one matrix of {n}"
                yield Row(f"`{name}`, {title}", peer, times[OURS], times[peer], targets)


def _data(shape: tuple[int, ...]) -> dict[str, Any]:
    """The general matrices need pivoting. The Hermitian ones are positive definite."""
    random, n = np.random.default_rng(0), shape[-1]
    noise = random.random(shape, np.float32) - np.float32(0.5)
    shift = np.float32(math.sqrt(n) + 1) * np.eye(n, dtype=np.float32)
    return {
        "general": noise + shift[::-1],
        "hermitian": (noise + noise.swapaxes(-1, -2)) / 2 + shift,
        "right": random.random((*shape[:-1], 1), np.float32),
    }


def _check(name: str, hosts: list[Any], results: list[Any]) -> None:
    """Each factorisation is multiplied out on a vector, which costs far less than it did."""
    a, *right = (host[:100] if host.ndim > 2 else host for host in hosts)
    first, *others = results
    probe = np.linspace(1, 2, a.shape[-1])[:, None]
    sides: dict[str, Callable[[], tuple[Any, Any]]] = {
        "solve": lambda: (a @ first, right[0]),
        "inv": lambda: (a @ (first @ probe), probe),
        "det": lambda: (first, np.linalg.det(a)),
        "cholesky": lambda: (first @ (first.T @ probe), a @ probe),
        "qr": lambda: (first @ (others[0] @ probe), a @ probe),
        "eigh": lambda: (others[0] * first[..., None, :], a @ others[0]),
        "svd": lambda: ((first * others[0][..., None, :]) @ others[1], a),
    }
    found, expected = sides[name]()
    assert first.dtype == np.float32 and np.abs(found - expected).max() < 1e-3 * np.abs(expected).max(), name
