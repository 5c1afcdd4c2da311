"""Does `fuse` pay at every size?"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import highlevel.array as xp

from .harness import Bench, Row
from .libraries import ours, race
from .sizes import POWERS, inputs, repeats


def _formula(lib: Any, a: Any, b: Any) -> Any:
    return lib.sqrt(a * a + b * b) + 1


def _sum_of_squares(lib: Any, a: Any, b: Any) -> Any:
    difference = a - 0.5 * b
    return lib.sum(difference * difference)


WORKS: dict[str, Callable[..., Any]] = {
    "Fused `a + b`": lambda lib, a, b: a + b,
    "Fused `sqrt(a*a + b*b) + 1`": _formula,
    "Fused sum of squares": _sum_of_squares,
    "Fused `(a - a.mean()) / a.std()`": lambda lib, a, b: (a - a.mean()) / a.std(),
}


def run(bench: Bench) -> Iterator[Row]:
    library = ours()
    for power in POWERS:
        data = inputs(bench, power)
        hosts = data["a"], data["a"][::-1].copy()
        arrays = [library.put(host) for host in hosts]
        for title, work in WORKS.items():
            plain = functools.partial(work, xp)
            sides = {
                name: (library, functools.partial(function, *arrays))
                for name, function in (("fused", xp.fuse(plain)), ("plain", plain))
            }
            for _, call in sides.values():
                np.testing.assert_allclose(library.get(call()), work(np, *hosts), rtol=1e-4, atol=1e-4)
            times = race(bench, sides, repeats(bench, power))
            yield Row(f"{title}, 2^{power} elements", "ours, unfused", times["fused"], times["plain"], (1.0, 1.0))
