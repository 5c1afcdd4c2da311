"""The simulator's reports of faults, retold in terms of the user's own source."""

from __future__ import annotations

import re

from .diagnostics import excerpt, lines_by_place

_ACCESS = re.compile(r"(Invalid \w+ of size \d+|\S+ data race) at (\w+) memory address \w+")
_WORK_ITEM = re.compile(r"Global\((\d+),(\d+),(\d+)\)")
_WORK_GROUP = re.compile(r"(?:Work-group: |entity: +Group|Entity: Group)\((\d+),(\d+),(\d+)\)")
_PLACE = re.compile(r"At line (\d+) \(column (\d+)\) of (.*):")
_OTHERS = "Previous work-items executed:"


def describe(log: str, kernel: str, text: str) -> str:
    """The first report in a log. `text` is the source that the kernel was built from."""
    # A report is a headline and its indented lines. One faulty line usually gives a report for each work-item.
    headline, *details = re.split(r"\n\n(?=\S)", log.strip("\n"), maxsplit=1)[0].split("\n")
    lines = [f"the sanitizer found a fault in {kernel}. {_kind(headline, details)}"]
    sources, who = lines_by_place(text), ""
    for detail in map(str.strip, details):
        if found := _WORK_ITEM.search(detail):
            who = f"work-item ({', '.join(found.groups())})"
        elif found := _WORK_GROUP.search(detail):
            who = f"work-group ({', '.join(found.groups())})"
        elif detail.startswith("Only "):
            who += f", where o{detail[1:]}"
        elif detail == _OTHERS:
            who = "the work-items before it"
        elif found := _PLACE.fullmatch(detail):
            number, column = int(found[1]), int(found[2])
            # The compiler shortens a path by what it shares with the working folder.
            files = [file for file, line in sources if line == number and file.endswith(found[3])]
            file = min(files, key=len, default=found[3])
            lines.append(f"{file}:{number}:{column}: {who}")
            lines += excerpt(sources[file, number], column) if files else []
            who = ""
    return "\n".join(filter(None, [*lines, who]))


def _kind(headline: str, details: list[str]) -> str:
    if access := _ACCESS.fullmatch(headline):
        # The simulator keeps constants in global memory. Only the instruction shows which was meant.
        space = "constant" if any("addrspace(2)*" in line for line in details) else access[2]
        return f"{access[1]}{' in' if 'race' in headline else ': out of bounds in'} {space} memory"
    if headline.startswith("Index ("):
        return f"{headline}: out of bounds"
    if headline.startswith("Work-group divergence detected (barrier)"):
        return "Divergent barrier: all work-items of a work-group must reach the same one"
    if headline.startswith("OCLGRIND FATAL ERROR"):
        return f"The simulator cannot run it: {' '.join(details[:1]).strip()}"
    return headline
