"""How fast are operations on arrays of middle size, where a GPU takes less time than Python does to start it?"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .harness import Bench, Row
from .libraries import OURS, libraries, race

# Each takes a namespace, an array and indices into it.
WORKS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "`a + a`": lambda lib, a, indices: a + a,
    "`sum`": lambda lib, a, indices: lib.sum(a),
    "`cumulative_sum`": lambda lib, a, indices: lib.cumsum(a),
    "`argmax`": lambda lib, a, indices: lib.argmax(a),
    "`a[a > 0.5]`": lambda lib, a, indices: a[a > 0.5],
    "`a[indices]`": lambda lib, a, indices: a[indices],
    "`sort`": lambda lib, a, indices: lib.sort(a),
}


def run(bench: Bench) -> Iterator[Row]:
    known, random, n = libraries(bench), np.random.default_rng(0), bench.sized(1 << 18)
    peer = "CuPy" if "CuPy" in known else "NumPy"
    data = random.random(n, np.float32), random.integers(0, n, n)
    inputs = {name: (known[name].functions, *map(known[name].put, data)) for name in (OURS, peer)}
    for title, work in WORKS.items():
        sides = {name: (known[name], functools.partial(work, *inputs[name])) for name in inputs}
        for library, call in sides.values():
            np.testing.assert_allclose(library.get(call()), work(np, *data), rtol=1e-4)
        times = race(bench, sides, 20)
        yield Row(f"{title}, 2^18 elements", peer, times[OURS], times[peer])
