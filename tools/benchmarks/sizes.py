"""How does an operation compare with its peer's from small arrays, where Python's time counts, to large ones?"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .harness import Bench, Row
from .libraries import OURS, array_peer, ours, race

POWERS = (10, 14, 18, 22)
ONE_ELEMENT = "`a[i, j] = x`"


def _set_element(lib: Any, target: Any) -> Any:
    target[1, 2] = 2.5
    return target


# The names of its inputs in `inputs`, and a function of a namespace and these.
WORKS: dict[str, tuple[str, Callable[..., Any]]] = {
    "`a + a`": ("a", lambda lib, a: a + a),
    "`sum`": ("a", lambda lib, a: lib.sum(a)),
    "`argmax`": ("a", lambda lib, a: lib.argmax(a)),
    "`cumsum`": ("whole", lambda lib, a: lib.cumsum(a)),
    "`sort`": ("a", lambda lib, a: lib.sort(a)),
    "`a[indices]`": ("a indices", lambda lib, a, indices: a[indices]),
    "`a[mask]`": ("a mask", lambda lib, a, mask: a[mask]),
    ONE_ELEMENT: ("matrix", _set_element),
    "Matrix times vector": ("matrix vector", lambda lib, matrix, vector: matrix @ vector),
}


def run(bench: Bench) -> Iterator[Row]:
    known = {library.name: library for library in (ours(), array_peer(bench))}
    _, peer = known
    for power in POWERS:
        data = inputs(bench, power)
        for title, (names, work) in WORKS.items():
            hosts = [data[name] for name in names.split()]
            sides = {
                name: (library, functools.partial(work, library.functions, *map(library.put, hosts)))
                for name, library in known.items()
            }
            expected = work(np, *map(np.copy, hosts))
            for library, call in sides.values():
                np.testing.assert_allclose(library.get(call()), expected, rtol=1e-4 * (title != "`argmax`"))
            times = race(bench, sides, repeats(bench, power), settles=True)
            has_target = bench.gpu or (power >= 18 and title != ONE_ELEMENT)
            yield Row(
                f"{title}, 2^{power} elements", peer, times[OURS], times[peer], (1.5, 1.5) if has_target else None
            )


def repeats(bench: Bench, power: int) -> int:
    """Enough calls that the one wait at their end counts for little."""
    return bench.sized(100 if bench.gpu else min(100, 1 << (23 - power)))


def inputs(bench: Bench, power: int) -> dict[str, Any]:
    random, n = np.random.default_rng(0), max(bench.sized(1 << power), 1024)
    a, side = random.random(n, np.float32), math.isqrt(n)
    matrix = a[: side * side].reshape(side, side)
    return {
        "a": a,
        "whole": np.round(2 * a - 1),  # Running sums of these are exact, in whatever order a library adds.
        "indices": random.integers(0, n, n),
        "mask": a > 0.5,
        "matrix": matrix,
        "vector": a[:side],
    }
