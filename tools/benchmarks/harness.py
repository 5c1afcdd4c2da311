"""Timing several sides in interleaved rounds, and reporting ratios."""

from __future__ import annotations

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import highlevel as hl

SOURCE = """
__kernel void axpy(__global const float *x, __global float *y, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}"""

Times = list[float]


@dataclass(frozen=True)
class Row:
    """One comparison. `targets` are the highest ratios aimed for, on a CPU and on a GPU."""

    work: str
    peer: str
    ours: Times
    theirs: Times
    targets: tuple[float, float] | None = None
    unit: str = "s"

    def cells(self, gpu: bool) -> list[str]:
        ratios = sorted(ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True))
        ratio, quarter = statistics.median(ratios), len(ratios) // 4
        spread = f" ({ratios[quarter]:.2f} to {ratios[-1 - quarter]:.2f})" if quarter else ""
        target = f"{self.targets[gpu]}{' missed' * (ratio > self.targets[gpu])}" if self.targets else ""
        sides = [_amount(statistics.median(values), self.unit) for values in (self.ours, self.theirs)]
        return [self.work, self.peer, *sides, f"{ratio:.2f}{spread}", target]


class Bench:
    """Our context, and PyOpenCL's view of it with a queue of its own."""

    def __init__(self, device: str | None, rounds: int, scale: float) -> None:
        import pyopencl

        self.rounds, self.scale = rounds, scale
        self.ours = hl.Context(device)
        self.gpu = self.ours.device.type == "GPU"
        self.cl: Any = pyopencl
        self.context = self.cl.Context.from_int_ptr(int(self.ours.handle))
        self.queue = self.cl.CommandQueue(self.context)

    def sized(self, count: int) -> int:
        return max(int(count * self.scale), 2)

    def kernel(self, source: str, name: str, scalars: list[Any] | None = None) -> Any:
        kernel = self.cl.Kernel(self.cl.Program(self.context, source).build(), name)
        if scalars:
            kernel.set_scalar_arg_dtypes(scalars)
        return kernel

    def buffer(self, array: Any) -> Any:
        flags = self.cl.mem_flags
        return self.cl.Buffer(self.context, flags.READ_WRITE | flags.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer: Any, shape: Any) -> Any:
        array = np.empty(shape, np.float32)
        self.cl.enqueue_copy(self.queue, array, buffer)
        return array

    def race(
        self,
        sides: Mapping[str, Callable[[], object]],
        count: int = 1,
        rounds: int = 1000,
        before: Callable[[str], object] = lambda name: None,
    ) -> dict[str, Times]:
        """The seconds of each side in each round, over `count`. One round warms up, and the order rotates.

        `before` is given a side's name just before its turn, and is not timed.
        """
        names = list(sides)
        times: dict[str, Times] = {name: [] for name in names}
        for number in range(min(self.rounds, rounds) + 1):
            gc.collect()
            for name in names[number % len(names) :] + names[: number % len(names)]:
                before(name)
                start = time.perf_counter()
                sides[name]()
                times[name].append((time.perf_counter() - start) / count)
        return {name: values[1:] for name, values in times.items()}


def cupy() -> Any:
    """CuPy, where it is installed."""
    try:
        import cupy  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        return None
    return cupy


def cupy_axpy() -> Any:
    source = """extern "C" __global__ void axpy(const float *x, float *y, float a, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }"""
    return cupy().RawKernel(source, "axpy")


def _amount(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:.3g} {unit}"
    scale, name = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {name}"
