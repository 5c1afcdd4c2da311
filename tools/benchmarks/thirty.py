"""A program of 30 different operations, which times its own first and second run. `start` runs it in new processes."""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

# Each takes a namespace, a vector, a square matrix and indices into the vector.
OPERATIONS: list[Callable[[Any, Any, Any, Any], Any]] = [
    lambda lib, a, m, i: a + a,
    lambda lib, a, m, i: lib.sum(a),
    lambda lib, a, m, i: a * 2.5,
    lambda lib, a, m, i: m - m[0],
    lambda lib, a, m, i: m / m.T,
    lambda lib, a, m, i: lib.sqrt(a),
    lambda lib, a, m, i: lib.exp(a),
    lambda lib, a, m, i: lib.sin(a),
    lambda lib, a, m, i: lib.maximum(a, 1.5),
    lambda lib, a, m, i: a > 1.5,
    lambda lib, a, m, i: lib.where(a > 1.5, a, 0),
    lambda lib, a, m, i: i % 7,
    lambda lib, a, m, i: a.astype(lib.int32),
    lambda lib, a, m, i: lib.arange(1000),
    lambda lib, a, m, i: lib.ones(1000, dtype=lib.float32),
    lambda lib, a, m, i: lib.stack([a, a]),
    lambda lib, a, m, i: lib.roll(a, 3),
    lambda lib, a, m, i: lib.tril(m),
    lambda lib, a, m, i: lib.max(m, axis=0),
    lambda lib, a, m, i: lib.mean(m, axis=1),
    lambda lib, a, m, i: lib.std(a),
    lambda lib, a, m, i: lib.any(i == 3),
    lambda lib, a, m, i: lib.argmax(a),
    lambda lib, a, m, i: lib.cumsum(a),
    lambda lib, a, m, i: lib.sort(a),
    lambda lib, a, m, i: a[i],
    lambda lib, a, m, i: a[a > 1.5],
    lambda lib, a, m, i: lib.dot(a, a),
    lambda lib, a, m, i: m @ m[0],
    lambda lib, a, m, i: m @ m,
]


def program(lib: Any, hosts: list[Any], count: int) -> list[Any]:
    arrays = [lib.asarray(host) for host in hosts]
    results = [operation(lib, *arrays) for operation in OPERATIONS[:count]]
    return [np.asarray(result) for result in results]


def seconds(count: int) -> dict[str, float]:
    """Those of importing and opening the device, of the first run, and of the second."""
    random = np.random.default_rng(0)
    a = 1 + random.random(10_000, np.float32)
    hosts = [a, a.reshape(100, 100), random.integers(0, len(a), len(a))]
    start = time.perf_counter()
    xp = importlib.import_module("highlevel.array")
    xp.asarray(a)  # This opens the device, and builds nothing.
    times = {"opening": time.perf_counter() - start}
    for run in ("first", "warm"):
        start = time.perf_counter()
        results = program(xp, hosts, count)
        times[run] = time.perf_counter() - start
        for result, expected in zip(results, program(np, hosts, count), strict=True):
            np.testing.assert_allclose(result, expected, rtol=1e-4)
    return times


if __name__ == "__main__":
    print(json.dumps(seconds(int(sys.argv[1]) if sys.argv[1:] else len(OPERATIONS))))
