"""What does an operation's first call cost, and how do time and memory grow? Each measurement has its own process."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import highlevel as hl
import highlevel.array as xp

from .harness import Bench, Row, cupy
from .libraries import OURS, elements, libraries

WORKS: dict[str, Callable[[Any, Any], Any]] = {
    "`a + a`": lambda _, a: a + a,
    "`sum`": lambda lib, a: lib.sum(a),
    "`cumulative_sum`": lambda lib, a: lib.cumsum(a),
    "`a[a > 0.5]`": lambda _, a: a[a > 0.5],
    "`sort`": lambda lib, a: lib.sort(a),
}
CACHES = ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "XDG_CACHE_HOME")


def run(bench: Bench) -> Iterator[Row]:
    first: dict[str, list[dict[str, float]]] = {}
    for name in (name for name in libraries(bench) if name != "NumPy"):
        with tempfile.TemporaryDirectory() as cache:
            first[name] = [in_new_process(bench, dict.fromkeys(CACHES, cache), first_calls, name) for _ in range(2)]
    for peer in list(first)[1:]:
        for cache, ours, theirs in zip(("cold", "warm"), first[OURS], first[peer], strict=True):
            for title in ours:
                yield Row(f"First call of {title}, {cache} driver cache", peer, [ours[title]], [theirs[title]])

    if sys.platform != "linux" or (bench.gpu and not cupy()):  # There is then no way to ask for the memory in use.
        return
    for title in WORKS:
        small, large = (in_new_process(bench, {}, cost, title, times * elements(bench)) for times in (1, 10))
        yield Row(f"Time of {title}, ten times the size", "ten times the smaller", [large[0]], [10 * small[0]])
        yield Row(
            f"Memory of {title} and its input, likewise",
            "ten times the smaller",
            [large[1] / 1000],
            [small[1] / 100],
            unit="GB",
        )
    steps = bench.sized(2000)
    early, late = in_new_process(bench, {}, loop_memory, steps)
    yield Row(
        f"Memory in use after {10 * steps:,} steps of a loop", f"after {steps:,}", [late], [early], (1.01, 1.01), "MB"
    )


def first_calls(name: str) -> dict[str, float]:
    bench = Bench(None, 1, 1)
    with bench.ours:
        library, host, times = libraries(bench)[name], np.arange(4096, dtype=np.float32) % 7, {}
        a = library.put(host)
        for title, work in list(WORKS.items())[:3]:
            start = time.perf_counter()
            result = library.get(work(library.functions, a))
            times[title] = time.perf_counter() - start
            np.testing.assert_array_equal(result, work(np, host))
    return times


def cost(title: str, n: int) -> tuple[float, float]:
    """The seconds of one call, and the megabytes that it and its input took."""
    generator, times = xp.random.default_rng(0), []
    WORKS[title](xp, generator.random(min(n, 1 << 18), xp.float32))  # The compiler's memory is not the operation's.
    before = memory_in_use()
    a = generator.random(n, xp.float32)
    for _ in range(6):
        hl.synchronize()
        start = time.perf_counter()
        result = WORKS[title](xp, a)
        hl.synchronize()
        times.append(time.perf_counter() - start)
        grown = memory_in_use() - before
        del result
    return min(times), max(grown, 1e-3)


def loop_memory(steps: int) -> list[float]:
    generator, used = xp.random.default_rng(0), []
    for count in (steps, 9 * steps):
        for _ in range(count):
            a = generator.random(1 << 14, xp.float32)
            kept = a[a > a.mean()]  # Its size differs from step to step.
            assert float(xp.cumsum(kept * kept)[-1]) > 0
        used.append(memory_in_use())
    return used


def memory_in_use() -> float:
    """The megabytes that this process has on the host, and that are taken on a GPU."""
    hl.synchronize()
    free, total = cupy().cuda.runtime.memGetInfo() if hl.current_device().type == "GPU" else (0, 0)
    resident = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return (int(resident) * 1024 + total - free) / 1e6


def in_new_process(bench: Bench, variables: dict[str, str], function: Callable[..., Any], *arguments: Any) -> Any:
    script = (
        f"import json, {function.__module__} as module; print(json.dumps(module.{function.__name__}(*{arguments!r})))"
    )
    environment = {**os.environ, "HIGHLEVEL_DEVICE": bench.ours.device.name, **variables}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))
