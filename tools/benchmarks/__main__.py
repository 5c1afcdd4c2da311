"""Run the benchmarks, and print a Markdown table."""

from __future__ import annotations

import argparse
import platform

import numpy as np

from . import (
    arrays,
    bounds,
    footprint,
    fourier,
    fused,
    growth,
    language,
    launches,
    linalg,
    numpy_programs,
    operations,
    overhead,
    programs,
    shapes,
    sizes,
    solver,
    start,
    streams,
)
from .harness import Bench

GROUPS = {
    "launches": launches,
    "arrays": arrays,
    "overhead": overhead,
    "solver": solver,
    "streams": streams,
    "footprint": footprint,
    "operations": operations,
    "linalg": linalg,
    "fourier": fourier,
    "sizes": sizes,
    "fused": fused,
    "shapes": shapes,
    "programs": programs,
    "numpy_programs": numpy_programs,
    "start": start,
    "growth": growth,
    "bounds": bounds,
    "language": language,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="group", help=f"some of: {', '.join(GROUPS)}")
    parser.add_argument("--device")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the work, to check that the suite runs")
    options = parser.parse_args()
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"no such group: {', '.join(unknown)}")
    bench = Bench(options.device, options.rounds, options.scale)
    device = bench.ours.device
    print(f"{device.name}, {device.compute_units} compute units, driver {device.driver_version}")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, PyOpenCL {bench.cl.VERSION_TEXT}\n")
    print("| Work | Peer | Ours | Peer's | Ratio | Target |\n|---|---|---|---|---|---|")
    with bench.ours:
        for name in options.groups or GROUPS:
            for row in GROUPS[name].run(bench):
                print(f"| {' | '.join(row.cells(bench.gpu))} |", flush=True)


main()
