"""The host's side of tasks.cl."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from .kernels import Form, longs

_LEAST_RANK = 4  # Nearly all grids have no more axes, and so share one kernel.


class Axis(NamedTuple):
    extent: int
    steps: tuple[int, ...]


class Tasks(NamedTuple):
    number: int
    rank: int
    packed: bytes  # the struct, but for `start`


def grid(axes: Iterable[Axis], places: int) -> Tasks:
    """The first axis varies fastest."""
    used = [axis for axis in axes if axis.extent > 1]
    used += [Axis(1, (0,) * places)] * (_LEAST_RANK - len(used))
    counts = [axis.extent for axis in used]
    return Tasks(math.prod(counts), len(used), longs(*counts, *(step for axis in used for step in axis.steps)))


def task_defines(form: Form, rank: int, places: int, other_words: int) -> dict[str, int]:
    """The macros of tasks.cl, for a kernel whose other arguments take so many words of 8 bytes."""
    nbytes = 8 * (places + rank + rank * places + other_words)
    return {"RANK": rank, "PLACES": places, "VALUES_IN_MEMORY": int(nbytes > form.argument_bytes)}
