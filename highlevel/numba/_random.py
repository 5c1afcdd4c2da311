"""Numba's random numbers for kernels, with the same streams: xoroshiro128+, by Blackman and Vigna."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from .. import language as kl
from .._calls.function import Function
from .._loading import kernel
from .._values.counts import whole_number
from .._values.elements import HostArray
from ._arrays import DeviceNDArray, device_array, on

__all__ = [
    "create_xoroshiro128p_states", "init_xoroshiro128p_states", "xoroshiro128p_dtype", "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64", "xoroshiro128p_uniform_float32", "xoroshiro128p_uniform_float64",
]  # fmt: skip

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
_MASK = (1 << 64) - 1


def _following(first: Any, second: Any) -> tuple[Any, Any]:
    mixed = first ^ second
    rotated = first << np.uint64(55) | first >> np.uint64(9)
    return rotated ^ mixed ^ mixed << np.uint64(14), mixed << np.uint64(36) | mixed >> np.uint64(28)


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """The next number of one stream, in [0, 1)."""
    state = states[index]
    first, second = state["s0"], state["s1"]
    state["s0"], state["s1"] = _following(first, second)
    return float(first + second >> np.uint64(11)) * 2.0**-53


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """The same, rounded to single precision."""
    return np.float32(xoroshiro128p_uniform_float64(states, index))


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """A number of the standard normal distribution. It takes two of the stream."""
    radius = math.sqrt(-2.0 * math.log(xoroshiro128p_uniform_float64(states, index)))
    return radius * math.cos(math.tau * xoroshiro128p_uniform_float64(states, index))


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """The same in single precision."""
    radius = np.sqrt(np.float32(-2) * np.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * np.cos(np.float32(math.tau) * xoroshiro128p_uniform_float32(states, index))


@functools.cache
def _jumps() -> HostArray:
    """A step is linear in the state. Entry [k, place, byte] is what 2**(64 + k) steps make of that byte alone."""
    bits = np.packbits(np.eye(128, dtype=np.uint8), axis=1, bitorder="little").view("<u8")
    stepped = np.stack(_following(bits[:, 0], bits[:, 1]), axis=1).astype("<u8")
    matrix, powers = np.unpackbits(stepped.view(np.uint8), axis=1, bitorder="little").astype(np.float32), []
    for _ in range(128):
        powers.append(np.packbits(matrix.astype(np.uint8), axis=1, bitorder="little").view("<u8"))
        matrix = matrix @ matrix % 2
    of_bits, table = np.array(powers[64:]).reshape(64, 16, 8, 2), np.zeros((64, 16, 1, 2), np.uint64)
    for bit in range(8):
        table = np.concatenate([table, table ^ of_bits[:, :, bit : bit + 1]], axis=2)
    return table


def _start(states: Any, jumps: Any, seed: Any, first_stream: Any) -> None:
    for i in kl.grid(len(states)):
        first, second, stream = seed, seed, first_stream + np.uint64(i)
        for power in range(len(jumps)):
            if stream >> power & 1:
                old, first, second = (first, second), np.uint64(0), np.uint64(0)
                for place in range(16):
                    part = jumps[power, place, old[place // 8] >> place % 8 * 8 & 255]
                    first, second = first ^ part[0], second ^ part[1]
        states[i] = first, second


@functools.cache
def _starting() -> Function:
    return kernel(_start)


def init_xoroshiro128p_states(states: DeviceNDArray, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    """Start each state 2**64 numbers after the one before."""
    mixed = int(seed) + 0x9E3779B97F4A7C15 & _MASK  # one round of SplitMix64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ mixed >> shift) * factor & _MASK
    first = whole_number(subsequence_start, "subsequence_start")
    with on(stream):
        _starting()(states, _jumps()[: (first + len(states)).bit_length() + 1], np.uint64(mixed), np.uint64(first))


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: Any = 0) -> DeviceNDArray:
    """The states of so many streams, one for each thread."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
