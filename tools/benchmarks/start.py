"""How long does a program of many different operations take in a new process, with cold caches and with warm ones?"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator

from . import thirty
from .growth import CACHES, in_new_process
from .harness import Bench, Row

ALLOWED = 0.5  # seconds more than the warm time, in a second process


def run(bench: Bench) -> Iterator[Row]:
    count = bench.sized(len(thirty.OPERATIONS))
    with tempfile.TemporaryDirectory() as cache:
        cold, *later = (
            in_new_process(bench, dict.fromkeys(CACHES, cache), thirty.seconds, count)
            for _ in range(1 + min(bench.rounds, 3))
        )
    opening, first, warm = ([times[name] for times in later] for name in ("opening", "first", "warm"))
    title = f"A program of {count} different operations"
    yield Row(f"{title}, cold caches", "its warm time", [cold["first"]], [cold["warm"]])
    yield Row(
        f"{title}, in a second process",
        f"its warm time and {ALLOWED} s",
        first,
        [t + ALLOWED for t in warm],
        (1.0, 1.0),
    )
    yield Row("Importing `highlevel.array` and opening the device, before that", "the program", opening, first)
