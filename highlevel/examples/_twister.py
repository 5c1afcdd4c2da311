"""The Mersenne Twister. One sequence is cut into streams, whose starts are found by jumping ahead."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _public as hl
from ._checks import refusal, whole
from ._jumps import WORDS, jump_taps
from ._programs import example_program

_MOST = 1 << 32
_STREAM_DOUBLINGS = 20  # A stream has 2^20 numbers, of two words each.
_LAUNCH_STREAMS = 128
_MASK = 0xFFFFFFFF
_KEY_WORDS = 10_000


def mersenne_twister(
    n: int, seed: Any = None, *, device: hl.Device | hl.Context | str | None = None
) -> NDArray[np.float64]:
    """`n` numbers in [0, 1) from MT19937: bit for bit those of `numpy.random.RandomState(seed).random_sample(n)`.

    seed: a whole number below 2^32, a sequence of them, or None for the system's entropy.
    """
    n, state = whole(n, "n", 0, _MOST), _seeded(seed)
    states = hl.Memory.allocate((max(-(-n >> _STREAM_DOUBLINGS), 1), WORDS), np.uint32, device=device)
    states[:1].set(state[None])
    chosen = states.information["Device"]
    lanes = _lanes(chosen)
    program = example_program("twister.cl", device, {"LANES": lanes})

    streams, length = states.shape[0], 1 << _STREAM_DOUBLINGS
    for level in range((streams - 1).bit_length()):
        known = 1 << level
        taps, ends = jump_taps(_STREAM_DOUBLINGS + 1 + level)
        program["jump"](states, known, taps, ends, threads=min(known, streams - known) * lanes, block=lanes)

    def generate(start: int, count: int) -> NDArray[np.float64]:
        launch = program["generate"].using(threads=-(-count // length) * lanes, block=lanes)
        bits: NDArray[np.uint64] = launch(states, start // length, length, count, hl.out(count)).numbers
        return bits.view(np.float64)

    step = length * max(min(_LAUNCH_STREAMS, chosen.max_allocation_size // (8 * length)), 1)
    if n <= step:
        return generate(0, n)
    numbers = np.empty(n)
    for start in range(0, n, step):
        numbers[start : start + step] = generate(start, min(step, n - start))
    return numbers


def _lanes(device: hl.Device) -> int:
    """How many work-items share a stream. On a CPU one does best, because its loops are vectorized."""
    most = 1 if device.type == "CPU" else min(device.max_work_group_size, device.max_work_item_sizes[0])
    return next(lanes for lanes in (208, 104, 52, 16, 1) if lanes <= most)


def _seeded(seed: Any) -> NDArray[np.uint32]:
    if seed is None:
        words = [1 << 31, *np.frombuffer(os.urandom(4 * (WORDS - 1)), np.uint32)]
    elif isinstance(seed, (list, tuple, range)) or (isinstance(seed, np.ndarray) and seed.ndim):
        if not 1 <= len(seed[: _KEY_WORDS + 1]) <= _KEY_WORDS:
            raise refusal("a seed that is a sequence", f"of 1 to {_KEY_WORDS} numbers", seed)
        key = [whole(word, "each number of the seed", 0, _MASK) for word in seed]
        # NumPy takes an array of one number, though not a list of one, for that number.
        words = _from_word(key[0]) if isinstance(seed, np.ndarray) and len(key) == 1 else _from_key(key)
    else:
        words = _from_word(whole(seed, "seed", 0, _MASK))
    return np.array(words, np.uint32)


def _from_word(word: int) -> list[int]:
    words = [word]
    for index in range(1, WORDS):
        words.append((1812433253 * _spread(words[-1]) + index) & _MASK)
    return words


def _from_key(key: list[int]) -> list[int]:
    words = _from_word(19650218)
    keyed, previous = max(WORDS, len(key)), words[0]
    for turn in range(keyed + WORDS - 1):
        index, place = 1 + turn % (WORDS - 1), turn % len(key)
        factor, term = (1664525, key[place] + place) if turn < keyed else (1566083941, -index)
        words[index] = previous = ((words[index] ^ factor * _spread(previous)) + term) & _MASK
    return [1 << 31, *words[1:]]


def _spread(word: int) -> int:
    return word ^ (word >> 30)
