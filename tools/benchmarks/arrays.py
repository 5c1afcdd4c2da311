"""What does it cost to get arrays to the device and back? Every side leaves its inputs as they were."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import highlevel as hl

from .harness import SOURCE, Bench, Row, Times, cupy, cupy_axpy

_COPY = "PyOpenCL, copy into a new array"


def run(bench: Bench) -> Iterator[Row]:
    usual = "PyOpenCL: buffers from host, call, copy back"
    tuned = "PyOpenCL with kept buffers and pinned staging" if bench.gpu else "PyOpenCL with host pointers"
    for work, n, repeats, to_usual, to_tuned in (
        ("NumPy in and out, 256 floats", 256, bench.sized(200), (0.5, 0.5), None),
        ("NumPy in and out, 2^16 floats", bench.sized(1 << 16), 50, None, None),
        ("NumPy in and out, 2^18 floats", bench.sized(1 << 18), 20, None, None),
        ("NumPy in and out, 2^20 floats", bench.sized(1 << 20), 8, None, None),
        ("NumPy in and out, 2^24 floats", bench.sized(1 << 24), 2, (0.33, 0.33), (1.1, 1.1)),
    ):
        times = _in_and_out(bench, n, repeats)
        yield Row(work, usual, times["ours"], times["usual"], to_usual)
        yield Row(work, "The same after `set_scalar_arg_dtypes`", times["ours"], times["typed"])
        yield Row(work, tuned, times["ours"], times["tuned"], to_tuned)
        if "CuPy" in times:
            yield Row(work, "CuPy (CUDA)", times["ours"], times["CuPy"])
    for size, n, repeats, targets in (
        ("256 KB", 1 << 16, 50, None),
        ("4 MB", 1 << 20, 8, None),
        ("256 MB", 1 << 26, 1, (1.0, 0.25)),
    ):
        yield _download(bench, f"`Memory.get()`, {size}", bench.sized(n), repeats, targets)
    yield _download_and_keep(bench, bench.sized(1 << 26))


def _in_and_out(bench: Bench, n: int, repeats: int) -> dict[str, Times]:
    random = np.random.default_rng(0)
    x, y = random.random(n, np.float32), random.random(n, np.float32)
    axpy, kernel = hl.load(SOURCE), bench.kernel(SOURCE, "axpy", [None, None, np.float32, np.int32])

    plain = bench.kernel(SOURCE, "axpy")

    def usual(kernel: Any, *scalars: Any) -> Any:
        buffers = bench.buffer(x), bench.buffer(y)
        kernel(bench.queue, (n,), None, *buffers, *scalars)
        return bench.read(buffers[1], n)

    sides: dict[str, Callable[[], Any]] = {
        "ours": lambda: axpy(x, y, 2.0, n).y,
        "usual": lambda: usual(plain, np.float32(2), np.int32(n)),
        "typed": lambda: usual(kernel, 2.0, n),
    }
    sides["tuned"] = (_pinned if bench.gpu else _host_pointers)(bench, kernel, x, y)
    if bench.gpu and cupy():
        sides["CuPy"] = _with_cupy(x, y)

    def repeated(side: Callable[[], Any]) -> Callable[[], None]:
        def many() -> None:
            for number in range(repeats):
                x[0] = number  # We would not upload a small input again that has not changed.
                side()

        return many

    times = bench.race({name: repeated(side) for name, side in sides.items()}, repeats)
    for side in sides.values():
        np.testing.assert_array_equal(side(), y + 2 * x)
    return times


def _host_pointers(bench: Bench, kernel: Any, x: Any, y: Any) -> Callable[[], Any]:
    cl, flags = bench.cl, bench.cl.mem_flags

    def side() -> Any:
        result = y.copy()
        source = cl.Buffer(bench.context, flags.READ_ONLY | flags.USE_HOST_PTR, hostbuf=x)
        target = cl.Buffer(bench.context, flags.READ_WRITE | flags.USE_HOST_PTR, hostbuf=result)
        kernel(bench.queue, x.shape, None, source, target, 2.0, len(x))
        bench.queue.finish()
        return result

    return side


def _pinned(bench: Bench, kernel: Any, x: Any, y: Any) -> Callable[[], Any]:
    """Its result is the staging array itself, which the next call overwrites. That spares it a copy that we make."""
    cl, queue = bench.cl, bench.queue
    buffers = [bench.buffer(x), bench.buffer(y)]
    pinned = [cl.Buffer(bench.context, cl.mem_flags.ALLOC_HOST_PTR, x.nbytes) for _ in buffers]
    both = cl.map_flags.READ | cl.map_flags.WRITE
    stages = [cl.enqueue_map_buffer(queue, buffer, both, 0, x.shape, x.dtype)[0] for buffer in pinned]

    def side() -> Any:
        events = []  # Dropping one would wait for it.
        for array, stage, buffer in zip((x, y), stages, buffers, strict=True):
            np.copyto(stage, array)
            events.append(cl.enqueue_copy(queue, buffer, stage, is_blocking=False))
        kernel(queue, x.shape, None, *buffers, 2.0, len(x))
        cl.enqueue_copy(queue, stages[1], buffers[1])
        return stages[1]

    return side


def _with_cupy(x: Any, y: Any) -> Callable[[], Any]:
    kernel, cp = cupy_axpy(), cupy()

    def side() -> Any:
        target = cp.asarray(y)
        kernel((-(-len(x) // 256),), (256,), (cp.asarray(x), target, np.float32(2), np.int32(len(x))))
        return target.get()

    return side


def _download(bench: Bench, work: str, n: int, repeats: int, targets: tuple[float, float] | None) -> Row:
    data, sides = _readers(bench, n)
    times = bench.race({name: _repeated(read, repeats) for name, read in sides.items()}, repeats)
    for read in sides.values():
        np.testing.assert_array_equal(read(), data)
    return Row(work, _COPY, times["ours"], times["theirs"], targets)


def _download_and_keep(bench: Bench, n: int) -> Row:
    """While results are kept, no pooled block comes back, so each download writes to fresh pages."""
    data, sides = _readers(bench, n)
    ours, theirs = sides.values()
    kept = [ours(), ours()]
    times = bench.race({"ours": lambda: kept.append(ours()), "theirs": lambda: kept.append(theirs())}, rounds=5)
    for result in kept[-2:]:
        np.testing.assert_array_equal(result, data)
    return Row("`Memory.get()`, 256 MB, every result kept", _COPY, times["ours"], times["theirs"])


def _readers(bench: Bench, n: int) -> tuple[Any, dict[str, Callable[[], Any]]]:
    data = np.arange(n, dtype=np.float32)
    memory, buffer = hl.Memory.load(data), bench.buffer(data)
    hl.load(SOURCE)(memory, memory, 0.0, n)  # After this only the device has the contents.
    return data, {"ours": memory.get, "theirs": lambda: bench.read(buffer, n)}


def _repeated(action: Callable[[], Any], count: int) -> Callable[[], None]:
    def many() -> None:
        for _ in range(count):
            action()

    return many
