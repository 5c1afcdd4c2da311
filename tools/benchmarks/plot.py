"""Draw the ratios of the group `sizes` against the size, with a panel for each saved output."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import Any

from matplotlib import pyplot

_ROW = re.compile(r"^\| (.+), 2\^(\d+) elements \| ([^|]+) \| [^|]+ \| [^|]+ \| ([\d.]+)", re.MULTILINE)
_MARKERS = "osD^v<>PX*hp"


def draw(panel: Any, output: str) -> None:
    """`output` is what the benchmarks printed. Its first line names the device."""
    lines: dict[str, dict[int, float]] = {}
    peers = set()
    for work, power, peer, ratio in _ROW.findall(output):
        if not peer.startswith("ours"):
            lines.setdefault(work.replace("`", ""), {})[int(power)] = max(float(ratio), 0.01)
            peers.add(peer)
    if not lines:
        raise SystemExit("The file has no rows of the group `sizes`.")
    for marker, (work, ratios) in zip(_MARKERS, lines.items(), strict=False):
        panel.plot(list(ratios), list(ratios.values()), marker=marker, markersize=5, linewidth=1.3, label=work)
    powers = sorted({power for ratios in lines.values() for power in ratios})
    panel.axhline(1, color="black", linewidth=1)
    panel.set_yscale("log")
    panel.yaxis.set_major_formatter("{x:g}")
    low, high = panel.get_ylim()
    panel.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if high / low < 100 and f"{y:e}"[0] in "25" else "")
    panel.set_xticks(powers, [f"$2^{{{power}}}$" for power in powers])
    panel.set(xlabel="elements", ylabel=f"our time over {' and '.join(sorted(peers))}'s")
    panel.set_title(output.partition(",")[0].removeprefix("pthread-"), fontsize=10)
    panel.grid(alpha=0.3)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks.plot", description=__doc__)
    parser.add_argument("outputs", nargs="+", type=Path, help="files with the output of `tools.benchmarks sizes`")
    parser.add_argument("--to", type=Path, default=Path("docs/pictures/sizes.svg"))
    options = parser.parse_args()
    pyplot.rcParams["svg.hashsalt"] = "sizes"  # The same figures then give the same file.
    count = len(options.outputs)
    figure, panels = pyplot.subplots(1, count, figsize=(2 + 4 * count, 4), squeeze=False, layout="constrained")
    for panel, path in zip(panels[0], options.outputs, strict=True):
        draw(panel, path.read_text(encoding="utf-8"))
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(options.to, metadata={"Date": None, "Creator": None} if options.to.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
