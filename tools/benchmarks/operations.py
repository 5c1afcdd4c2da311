"""How fast are operations on large arrays? Every side makes a new result, which is checked against NumPy's."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import highlevel.array as xp

from .harness import Bench, Row, Times
from .libraries import OURS, Library, elements, libraries, race

FORMULA = "`sqrt(a*a + b*b) * exp(-c) + 1`"


@dataclass(frozen=True)
class Work:
    title: str
    inputs: str  # the names of `_data`
    do: Callable[..., Any]  # from a namespace and the inputs
    traffic: float  # the least that it reads and writes, in large arrays; 0 where memory is not the limit
    to_pyopencl: tuple[float, float] | None  # the targets on a CPU and on a GPU; None if PyOpenCL cannot do it
    to_other: tuple[float, float]  # against NumPy on a CPU, and CuPy on a GPU
    ours: Callable[..., Any] | None = None  # from the inputs, if it differs


def formula(lib: Any, a: Any, b: Any, c: Any) -> Any:
    return lib.sqrt(a * a + b * b) * lib.exp(-c) + 1


@xp.fuse
def fused(a: Any, b: Any, c: Any) -> Any:
    return formula(xp, a, b, c)


WORKS = [
    Work("`a + b`", "a b", lambda _, a, b: a + b, 3, (0.1, 0.9), (1.0, 0.7)),
    Work(f"{FORMULA}, unfused", "a b c", formula, 18, (0.1, 0.9), (0.9, 0.7)),
    Work("The same fused, against their unfused", "a b c", formula, 4, (0.02, 0.2), (0.2, 0.15), fused),
    Work("A square matrix plus a row", "square row", lambda _, m, row: m + row, 2, None, (1.0, 1.0)),
    Work("A square matrix plus its transpose", "square", lambda _, m: m + m.T, 3, None, (1.0, 1.0)),
    Work("`sum`", "a", lambda lib, a: lib.sum(a), 1, (0.2, 0.7), (0.9, 1.1)),
    Work("`sum` of a square matrix, axis 0", "square", lambda lib, m: lib.sum(m, axis=0), 1, None, (1.0, 1.1)),
    Work("`sum` of a square matrix, axis 1", "square", lambda lib, m: lib.sum(m, axis=1), 1, None, (1.0, 1.1)),
    Work("`cumulative_sum`", "centred", lambda lib, a: lib.cumsum(a), 2, (0.25, 0.9), (0.4, 0.7)),
    Work("`a[a > 0.5]`", "a", lambda _, a: a[a > 0.5], 3, None, (0.4, 1.0)),
    Work("`sort`, a quarter as many uint32", "keys", lambda lib, keys: lib.sort(keys), 0.5, (0.1, 0.3), (3, 2.5)),
    Work("`median`", "a", lambda lib, a: lib.median(a), 1, None, (1.0, 1.0)),
    Work("`histogram`, 256 bins", "a", lambda lib, a: lib.histogram(a, 256, (0, 1))[0], 1, None, (1.0, 1.0)),
    Work("`matmul`", "left right", lambda _, a, b: a @ b, 0, None, (1.6, 1.7)),
]


def run(bench: Bench) -> Iterator[Row]:
    known, data, n = libraries(bench), _data(bench), elements(bench)
    other = "CuPy" if bench.gpu else "NumPy"
    repeats = 100 if bench.gpu else 3  # A GPU's first call after a pause costs as much as several others.
    on_device = functools.cache(lambda library, name: known[library].put(data[name]))
    copy = _device_copy(bench, n)

    def side(name: str, work: Work) -> tuple[Library, Callable[[], Any]]:
        do = work.ours if name == OURS and work.ours else functools.partial(work.do, known[name].functions)
        return known[name], functools.partial(do, *(on_device(name, one) for one in work.inputs.split()))

    for work in WORKS:
        targets = {"PyOpenCL": work.to_pyopencl, other: work.to_other}
        peers = [name for name in targets if targets[name] and name in known]
        sides = {name: side(name, work) for name in (OURS, *peers)}
        if work.ours:
            sides["kernel"] = known["PyOpenCL"], _by_hand(bench, *(on_device("PyOpenCL", one) for one in "abc"))
        _check(work, data, sides)
        times = race(bench, {**sides, "copy": (known["PyOpenCL"], copy)}, repeats)
        for peer in peers:
            yield Row(work.title, peer, times[OURS], times[peer], targets[peer])
        if work.ours:
            yield Row("The same fused", "PyOpenCL's `ElementwiseKernel`, by hand", times[OURS], times["kernel"])
        if work.traffic:
            yield _bandwidth(bench, work.title, work.traffic, times)

    peers = [name for name in ("PyOpenCL", other) if name in known]
    sides = {name: (known[name], functools.partial(known[name].random, n)) for name in (OURS, *peers)}
    for library, draw in sides.values():
        drawn = library.get(draw())
        assert drawn.dtype == np.float32 and 0 <= drawn.min() <= drawn.max() <= 1, library.name
        assert abs(drawn.mean(dtype=float) - 0.5) < 2 / math.sqrt(n), library.name
    times = race(bench, {**sides, "copy": (known["PyOpenCL"], copy)}, repeats)
    for peer in peers:
        yield Row("`random`", peer, times[OURS], times[peer], (1.0, 1.1) if peer == "PyOpenCL" else (1.2, 1.3))
    yield _bandwidth(bench, "`random`", 1, times)
    if other in known:
        yield from (_distribution(bench, known, other, *one) for one in [("gamma", 2.5), ("poisson", 30.0)])


def _distribution(bench: Bench, known: dict[str, Library], peer: str, method: str, mean: float) -> Row:
    """Both distributions have one parameter, which is their mean and their variance."""
    n, sides = max(elements(bench) // 16, 100), {}
    for name in (OURS, peer):
        draw = functools.partial(getattr(known[name].functions.random.default_rng(0), method), mean, size=n)
        assert abs(known[name].get(draw()).mean() - mean) < 5 * math.sqrt(mean / n), name
        sides[name] = known[name], draw
    times = race(bench, sides, 2)
    return Row(f"`{method}({mean:g})`, a sixteenth as many", peer, times[OURS], times[peer])


def _data(bench: Bench) -> dict[str, Any]:
    random, n = np.random.default_rng(0), elements(bench)
    side, product = math.isqrt(n), math.isqrt(bench.sized(1 << 24 if bench.gpu else 1 << 20))
    data: dict[str, Any] = {name: random.random(n, np.float32) for name in "abc"}
    data |= {name: random.random((product, product), np.float32) for name in ("left", "right")}
    data |= {"square": data["a"][: side * side].reshape(side, side), "row": data["b"][:side]}
    # Running sums of these are exact, in whatever order a library adds.
    return data | {"centred": np.round(2 * data["a"] - 1), "keys": random.integers(0, 2**32, n // 4 + 1, np.uint32)}


def _check(work: Work, data: dict[str, Any], sides: dict[str, tuple[Library, Callable[[], Any]]]) -> None:
    expected = work.do(np, *(data[name] for name in work.inputs.split()))
    for name, (library, call) in sides.items():
        got = library.get(call())
        assert got.dtype == expected.dtype and got.shape == expected.shape, f"{work.title}: {name}"
        assert np.allclose(got, expected, rtol=1e-4 if got.dtype.kind == "f" else 0, atol=0), f"{work.title}: {name}"


def _by_hand(bench: Bench, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    kernel = importlib.import_module("pyopencl.elementwise").ElementwiseKernel(
        bench.context,
        "float *y, const float *a, const float *b, const float *c",
        "y[i] = sqrt(a[i] * a[i] + b[i] * b[i]) * exp(-c[i]) + 1",
    )

    def call() -> Any:
        y = bench.cl.array.empty_like(a)
        kernel(y, a, b, c)
        return y

    return call


def _device_copy(bench: Bench, n: int) -> Callable[[], object]:
    """A copy that all compute units work on. A CPU driver's own copy takes one core."""
    source = """__kernel void copy(__global const float4 *x, __global float4 *y) {
        y[get_global_id(0)] = x[get_global_id(0)];
    }"""
    kernel, buffers = bench.kernel(source, "copy"), [bench.buffer(np.ones(n + 1024, np.float32)) for _ in range(2)]
    return lambda: kernel(bench.queue, (-(-n // 1024) * 256,), (256,), *buffers)


def _bandwidth(bench: Bench, title: str, traffic: float, times: dict[str, Times]) -> Row:
    unit, amount = ("TB/s", 4e-12 * elements(bench)) if bench.gpu else ("GB/s", 4e-9 * elements(bench))
    ours, copy = ([amount * arrays / time for time in times[name]] for name, arrays in ((OURS, traffic), ("copy", 2)))
    return Row(title, "the bandwidth of a copy", ours, copy, unit=unit)
