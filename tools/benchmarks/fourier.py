"""How fast are Fourier transforms? Every side makes a new result, which is checked against NumPy's."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import math
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import highlevel.array as xp
from highlevel.array import fft
from highlevel.array._algorithms import convolve as direct

from .growth import CACHES, in_new_process, memory_in_use
from .harness import Bench, Row, cupy
from .libraries import OURS, libraries, ours, race

_POWERS, _OTHERS = (1.0, 1.3), (1.5, 2.0)  # the targets on a CPU and on a GPU


def works(bench: Bench) -> Iterator[tuple[str, tuple[int, ...], str, tuple[float, float]]]:
    """A function, the shape of its signal, its precision, and its targets."""
    points = bench.sized(1 << 25 if bench.gpu else 1 << 21)

    def batch(n: int) -> tuple[int, int]:
        return max(points // n, 1), n

    def shrunk(*shape: int) -> tuple[int, ...]:
        return tuple(n >> round(-math.log2(min(bench.scale, 1)) / len(shape)) for n in shape)

    for n in (256, 512, 1024, 2048, 4096):
        yield from ((name, batch(n), "float32", _POWERS) for name in ("fft", "rfft", "irfft"))
    yield from ((name, shrunk(1 << 24), "float32", _POWERS) for name in ("fft", "rfft", "irfft"))
    yield from ((name, shrunk(2048, 2048), "float32", _POWERS) for name in ("fft2", "rfft2", "irfft2"))
    others = [("fft", batch(1000)), ("fft2", shrunk(1080, 1920)), ("fft", batch(10007))]
    yield from ((prefix + name, shape, "float32", _OTHERS) for name, shape in others for prefix in ("", "r"))
    if bench.ours.device.supports_double:
        powers = [("fft", batch(1024)), ("rfft", batch(4096)), ("fft", shrunk(1 << 24)), ("fft2", shrunk(2048, 2048))]
        yield from ((name, shape, "float64", _POWERS) for name, shape in powers)
        yield from ((name, shape, "float64", _OTHERS) for name, shape in others)


def run(bench: Bench) -> Iterator[Row]:
    yield from _transforms(bench)
    yield from _convolutions(bench)
    yield from _first_calls_and_memory(bench)


def _transforms(bench: Bench) -> Iterator[Row]:
    known, random = libraries(bench), np.random.default_rng(0)
    peer = "CuPy" if "CuPy" in known else "NumPy"
    modules = {OURS: fft, peer: known[peer].functions.fft}
    for name, shape, real, targets in works(bench):
        host = _input(name, random.random(shape, np.float32).astype(real))
        sides = {
            side: (known[side], functools.partial(getattr(module, name), known[side].put(host)))
            for side, module in modules.items()
        }
        if not bench.gpu and importlib.util.find_spec("scipy"):
            function = getattr(importlib.import_module("scipy.fft"), name)
            sides["SciPy, on all cores"] = known["NumPy"], functools.partial(function, host, workers=-1)
        some = slice(None, None, 1 if name.endswith("2") or host.ndim == 1 else len(host) // 16 + 1)
        expected = getattr(np.fft, name)(host[some])
        for side, (library, call) in sides.items():
            error = np.linalg.norm(library.get(call()[some]) - expected) / np.linalg.norm(expected)
            assert error < 50 * np.finfo(real).eps, f"{name} of {shape}: {side}"
        times = race(bench, sides, 100 if bench.gpu else 1)  # A GPU's first call after a pause is slow.
        title = f"`{name}`, {' by '.join(f'{n:,}' for n in shape)}, {real}"
        yield from (
            Row(title, side, times[OURS], times[side], targets if side == peer else None) for side in list(sides)[1:]
        )


def _convolutions(bench: Bench) -> Iterator[Row]:
    library, random = ours(), np.random.default_rng(0)
    n, taps = map(bench.sized, (1 << 22, 1 << 17) if bench.gpu else (1 << 18, 1 << 15))
    for dtype in ("float32", "float64", "int64")[: 3 if bench.ours.device.supports_double else 1]:
        a, v = (xp.asarray(random.integers(-9, 10, size).astype(dtype)) for size in (n, taps))
        calls = functools.partial(xp.convolve, a, v), functools.partial(direct.convolved, a, v, 0, n + taps - 1)
        assert np.array_equal(calls[0]().get(), calls[1]().get()), dtype
        times = race(bench, {OURS: (library, calls[0]), "sums": (library, calls[1])}, 1)
        yield Row(f"`convolve` of {n:,} and {taps:,}, {dtype}", "our direct sums", times[OURS], times["sums"])


def _first_calls_and_memory(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        first, other = in_new_process(bench, dict.fromkeys(CACHES, cache), first_transforms, bench.sized(1 << 20))
    limit = None if bench.gpu else (1.0, 1.0)
    yield Row("A process's first transform, cold driver cache", "2 s", [first], [2.0], limit)
    yield Row("Then one of a prime length", "2 s", [other], [2.0], limit)
    if sys.platform == "linux" and (not bench.gpu or cupy()):
        data, working = in_new_process(bench, {}, working_memory, 1 << bench.sized(1 << 25).bit_length() - 1)
        yield Row("Working memory of a long `rfft`", "its input", [working], [data], (2.0, 2.0), "MB")


def _input(name: str, signal: Any) -> Any:
    if name.startswith("irfft"):  # CuPy's result is undefined unless the input is the spectrum of reals.
        spectrum = getattr(fft, name[1:])(xp.asarray(signal))
        return spectrum.get()
    return signal if name.startswith("r") else signal + 1j * np.roll(signal, 1)


def first_transforms(points: int) -> list[float]:
    times = []
    for n in (1000, 10007):
        x = xp.asarray(np.ones((points // n + 1, n), np.complex64))
        start = time.perf_counter()
        assert abs(fft.fft(x).get()[0, 0] - n) < 0.1
        times.append(time.perf_counter() - start)
    return times


def working_memory(n: int) -> tuple[float, float]:
    """The megabytes of the input, and those that a transform takes beyond its input and its result."""
    fft.rfft(xp.asarray(np.ones(n // 32, np.float32)))  # The compiler's memory is not the transform's.
    x = xp.ones(n, dtype=xp.float32)
    before = memory_in_use()
    result = fft.rfft(x)
    return x.nbytes / 1e6, max(memory_in_use() - before - result.nbytes / 1e6, 1e-3)
