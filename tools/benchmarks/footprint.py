"""How much memory does a call take, and how do time and memory grow? Each size has a process of its own (Linux)."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator

from .harness import SOURCE, Bench, Row

_SCRIPT = f"""
import re, sys, time, numpy as np, highlevel as hl

def status(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024

n, axpy = int(sys.argv[1]), hl.load({SOURCE!r}, block=256)
axpy(hl.Memory.allocate(1, "f4"), hl.Memory.allocate(1, "f4"), 2, 0, threads=n)  # A first launch compiles.
axpy([1], [1], 2, 1)
x, y = np.ones(n, np.float32), np.ones(n, np.float32)
before, kept, times = status("VmRSS"), [], []
for _ in range(3):  # Results are kept, so that no size gains from the pool.
    start = time.perf_counter()
    kept.append(axpy(x, y, 2, n).y)
    times.append(time.perf_counter() - start)
    grown = status("VmHWM") - before if len(kept) == 1 else grown
assert kept[0].min() == kept[0].max() == 3
print(sorted(times)[1], grown)
"""


def run(bench: Bench) -> Iterator[Row]:
    if sys.platform != "linux":
        return
    n = bench.sized(1 << 24)
    environment = {**os.environ, "HIGHLEVEL_DEVICE": bench.ours.device.name}
    small, large = (
        [
            float(word)
            for word in subprocess.check_output([sys.executable, "-c", _SCRIPT, str(size)], env=environment).split()
        ]
        for size in (n, 10 * n)
    )
    for work, size, (_, grown) in (("2^24 floats", n, small), ("ten times that", 10 * n, large)):
        targets = None if bench.gpu else (1.1, 1.1)
        yield Row(f"Peak host memory of a call, {work}", "its output", [grown / 1e6], [4 * size / 1e6], targets, "MB")
    yield Row("Time of that larger call", "ten times that of the smaller", [large[0]], [10 * small[0]])
