"""How fast is `mersenne_twister` beside NumPy's own MT19937? Both sides start from a seed and end with a host array."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import highlevel as hl
from highlevel.examples import mersenne_twister


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks.twister", description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("-n", type=int, default=1 << 24, help="how many numbers")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    sides: dict[str, Callable[[int], NDArray[np.float64]]] = {
        "ours": lambda seed: mersenne_twister(options.n, seed),
        "NumPy": lambda seed: np.random.RandomState(seed).random_sample(options.n),
    }
    with hl.Context(options.device) as context:
        first, *rounds = (_round(sides, seed) for seed in range(options.rounds + 1))
    device = context.device
    print(f"{device.name}, {device.compute_units} compute units, {options.n} numbers, all equal to NumPy's")
    print(f"First call, with the build: {1e3 * first['ours']:.0f} ms")
    for name in sides:
        print(f"{name}: {1e3 * statistics.median(times[name] for times in rounds):.1f} ms")
    ratios = [times["ours"] / times["NumPy"] for times in rounds]
    spread, target = f"{min(ratios):.2f} to {max(ratios):.2f}", 0.25 if device.type == "GPU" else 1.0
    print(f"Ratio of our time to NumPy's: {statistics.median(ratios):.2f} ({spread}); the target is at most {target}")


def _round(sides: dict[str, Callable[[int], NDArray[np.float64]]], seed: int) -> dict[str, float]:
    """The seconds of each side. They take turns at going first."""
    times, results = {}, []
    for name in sorted(sides, reverse=bool(seed % 2)):
        start = time.perf_counter()
        results.append(sides[name](seed))
        times[name] = time.perf_counter() - start
    if not np.array_equal(results[0], results[1]):
        raise SystemExit(f"The numbers differ from NumPy's for the seed {seed}")
    return times


if __name__ == "__main__":
    main()
