"""Our arrays and their peers behind one face, so that a piece of work is written once for all."""

from __future__ import annotations

import functools
import importlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

import highlevel as hl
import highlevel.array as xp

from .harness import Bench, Times, cupy

OURS = "ours"


@dataclass(frozen=True)
class Library:
    name: str
    functions: Any  # a namespace like NumPy's
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]
    wait: Callable[[], object]
    random: Callable[[int], Any]  # so many float32 in [0, 1)


def elements(bench: Bench) -> int:
    """The size of the large arrays."""
    return bench.sized(1 << 26 if bench.gpu else 1 << 23)


def libraries(bench: Bench) -> dict[str, Library]:
    found = [ours(), _pyopencl(bench), _numpy(), *([_cupy()] if bench.gpu and cupy() else [])]
    return {library.name: library for library in found}


def ours() -> Library:
    generator = xp.random.default_rng(0)
    return Library(OURS, xp, xp.asarray, np.asarray, hl.synchronize, lambda n: generator.random(n, xp.float32))


def array_peer(bench: Bench) -> Library:
    """The library that a NumPy program would otherwise use on this device."""
    return _cupy() if bench.gpu and cupy() else _numpy()


def race(
    bench: Bench, sides: Mapping[str, tuple[Library, Callable[[], object]]], repeats: int, settles: bool = False
) -> dict[str, Times]:
    """The time of one call, in a loop that drops each result and waits at its end.

    A loop of a few milliseconds would feel the side before it: OpenBLAS's threads spin for a while after a call, a GPU
    has to change contexts, and the caches are cold. If it `settles`, each side first rests and runs a loop untimed.
    """

    def loop(library: Library, call: Callable[[], object]) -> None:
        for _ in range(repeats):
            call()
        library.wait()

    def settle(name: str) -> None:
        if settles:
            _wait_for_idle_threads()
            loops[name]()

    loops = {name: functools.partial(loop, *side) for name, side in sides.items()}
    return bench.race(loops, repeats, before=settle)


def _wait_for_idle_threads() -> None:
    for _ in range(100):
        start = time.process_time()
        time.sleep(0.005)
        if time.process_time() - start < 0.001:
            return


def _numpy() -> Library:
    generator = np.random.default_rng(0)
    return Library("NumPy", np, np.array, np.asarray, lambda: None, lambda n: generator.random(n, np.float32))


def _cupy() -> Library:
    cp = cupy()
    generator, wait = cp.random.default_rng(0), cp.cuda.Device().synchronize
    return Library("CuPy", cp, cp.asarray, cp.asnumpy, wait, lambda n: generator.random(n, np.float32))


def _pyopencl(bench: Bench) -> Library:
    array, math, random, algorithm, tools = (
        importlib.import_module(f"pyopencl.{name}") for name in ("array", "clmath", "clrandom", "algorithm", "tools")
    )
    queue, pool = bench.queue, tools.MemoryPool(tools.ImmediateAllocator(bench.queue))
    generator = random.PhiloxGenerator(bench.context, seed=0)

    @functools.cache
    def sorter() -> Any:
        return algorithm.RadixSort(bench.context, "unsigned *keys", key_expr="keys[i]", sort_arg_names=["keys"])

    def draw(n: int) -> Any:
        result = array.empty(queue, n, np.float32, allocator=pool)
        generator.fill_uniform(result)
        return result

    functions = SimpleNamespace(sqrt=math.sqrt, exp=math.exp, sum=array.sum, cumsum=array.cumsum, dot=array.dot)
    functions.sort = lambda keys: sorter()(keys, key_bits=32, queue=queue, allocator=pool)[0][0]
    put = functools.partial(array.to_device, queue, allocator=pool)
    return Library("PyOpenCL", functions, put, lambda x: x.get(), queue.finish, draw)
