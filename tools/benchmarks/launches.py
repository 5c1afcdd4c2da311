"""What does one launch on device memory cost? Each round is many launches of 256 threads, and one wait."""

from __future__ import annotations

import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import highlevel as hl
import rawcl

from .harness import SOURCE, Bench, Row, cupy, cupy_axpy

N = 256
_LOOP = """
#include <stddef.h>
typedef int launch(void *, void *, unsigned, const size_t *, const size_t *, const size_t *, unsigned, void *, void *);
int loop(launch *enqueue, void *queue, void *kernel, size_t threads, int count) {
    int code = 0;
    while (count-- && !code) code = enqueue(queue, kernel, 1, NULL, &threads, NULL, 0, NULL, NULL);
    return code;
}"""


def run(bench: Bench) -> Iterator[Row]:
    count, queue = bench.sized(2000), bench.queue
    ones, zeros = np.ones(N, np.float32), np.zeros(N, np.float32)
    steady, changing = [1.0] * count, [float(2 * (i % 2)) for i in range(count)]
    axpy, x, y = hl.load(SOURCE), hl.Memory.load(ones), hl.Memory.load(zeros)
    launch = axpy.bind(x, y, 1.0, N)
    plain, typed = bench.kernel(SOURCE, "axpy"), bench.kernel(SOURCE, "axpy", [None, None, np.float32, np.int32])
    held = bench.kernel(SOURCE, "axpy")
    their_x, their_y, size, one, n = bench.buffer(ones), bench.buffer(zeros), (N,), np.float32(1), np.int32(N)
    held.set_args(their_x, their_y, one, n)

    def call(scalars: list[float]) -> None:
        for a in scalars:
            axpy(x, y, a, N)
        hl.synchronize()

    def bound() -> None:
        for _ in steady:
            launch()
        hl.synchronize()

    def their_call(kernel: Any, scalars: list[Any], length: Any) -> None:
        for a in scalars:
            kernel(queue, size, None, their_x, their_y, a, length)
        queue.finish()

    def their_bound() -> None:
        enqueue = bench.cl.enqueue_nd_range_kernel
        for _ in steady:
            enqueue(queue, held, size, None)
        queue.finish()

    ours: dict[str, Callable[[], object]] = {
        "call": lambda: call(steady),
        "changing": lambda: call(changing),
        "bound": bound,
    }
    theirs: dict[str, Callable[[], object]] = {
        "plain": lambda: their_call(plain, [one] * count, n),
        "typed": lambda: their_call(typed, steady, N),
        "typed changing": lambda: their_call(typed, changing, N),
        "held": their_bound,
    }
    theirs["ctypes"] = _ctypes_loop(queue, held, count)
    if shutil.which("cc"):
        theirs["C"] = _c_loop(queue, held, count)
    others = {"CuPy": _cupy_loop(count)} if bench.gpu and cupy() else {}
    times = bench.race(ours | theirs | others, count)
    for result, sides, changes in ((y.get(), ours, "changing"), (bench.read(their_y, N), theirs, "typed changing")):
        added = sum(sum(changing if name == changes else steady) for name in sides)
        np.testing.assert_array_equal(result, ones * added * (bench.rounds + 1))

    work, tuned = "Call on device memory", "PyOpenCL after `set_scalar_arg_dtypes`"
    yield Row(work, "PyOpenCL, plain call", times["call"], times["plain"], (0.25, 0.3))
    yield Row(work, tuned, times["call"], times["typed"], (1.0, 0.95))
    yield Row(f"{work}, one scalar changing", tuned, times["changing"], times["typed changing"], (1.4, 1.05))
    yield Row("Bound launch", tuned, times["bound"], times["typed"], (0.9, 0.8))
    yield Row("Bound launch", "PyOpenCL, arguments set once", times["bound"], times["held"])
    yield Row("Bound launch", "a bare ctypes call, arguments converted once", times["bound"], times["ctypes"])
    if "C" in times:
        yield Row("Bound launch", "a loop in C", times["bound"], times["C"])
    if "CuPy" in times:
        yield Row(work, "CuPy `RawKernel` (CUDA)", times["call"], times["CuPy"])


def _ctypes_loop(queue: Any, kernel: Any, count: int) -> Callable[[], None]:
    address = rawcl.address_of(rawcl.CLCommandQueue(queue.int_ptr), "clEnqueueNDRangeKernel")
    handles = [ctypes.c_void_p.from_param(one.int_ptr) for one in (queue, kernel)]
    arguments = *handles, 1, None, ctypes.byref(ctypes.c_size_t(N)), None, 0, None, None
    enqueue = ctypes.CFUNCTYPE(ctypes.c_int32)(address)

    def side() -> None:
        for _ in range(count):
            enqueue(*arguments)
        queue.finish()

    return side


def _c_loop(queue: Any, kernel: Any, count: int) -> Callable[[], None]:
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, "loop.so"))
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library], input=_LOOP.encode(), check=True)
        loop = ctypes.CDLL(library).loop
    loop.argtypes = [*[ctypes.c_void_p] * 3, ctypes.c_size_t, ctypes.c_int]
    enqueue = rawcl.address_of(rawcl.CLCommandQueue(queue.int_ptr), "clEnqueueNDRangeKernel")

    def side() -> None:
        assert loop(enqueue, queue.int_ptr, kernel.int_ptr, N, count) == 0
        queue.finish()

    return side


def _cupy_loop(count: int) -> Callable[[], None]:
    kernel, x = cupy_axpy(), cupy().ones(N, np.float32)

    def side() -> None:
        y = cupy().zeros(N, np.float32)
        arguments = x, y, np.float32(1), np.int32(N)
        for _ in range(count):
            kernel((1,), (N,), arguments)
        assert float(y[-1]) == count

    return side
