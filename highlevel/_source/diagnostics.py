"""Build logs, rewritten to name the user's own files and lines in one format on every driver."""

from __future__ import annotations

import re

_LINE_DIRECTIVE = re.compile(r'\s*#\s*line\s+(\d{1,9})(?:\s+"((?:\\.|[^"\\])*)")?')
_SEVERITY = r"(?P<severity>fatal error|error|warning|note)"
_PLACE = r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+)"
_FORMATS = (
    re.compile(rf"{_SEVERITY}: {_PLACE}(?: <Spelling=.*?>)?: (?P<message>.*)"),
    re.compile(rf"{_PLACE}: {_SEVERITY}: (?P<message>.*)"),
)
_CARET = re.compile(r"[ \d|]*[ ~]*\^[ ~]*")
_WIDEST = 400


def rewrite(log: str, text: str) -> str:
    """A log of building `text`, with each diagnostic as `file:line:column: severity: message` above its line."""
    if not log.strip():
        return ""
    places = _places(text.split("\n"))
    shown = lines_by_place(text)
    files = {file for file, _ in places}
    result: list[str] = []
    entries = log.split("\n")[::-1]
    while entries:
        entry = entries.pop()
        match = next(filter(None, (form.fullmatch(entry[:4096]) for form in _FORMATS)), None)
        if not match:
            result.append(entry)
            continue
        file, number, column = match["file"], int(match["line"]), int(match["column"])
        if file not in files and file.replace("\\\\", "\\") in files:  # On Windows, escapes in a name may stay.
            file = file.replace("\\\\", "\\")
        # Some drivers ignore #line, and count the lines of the text under a name of their own.
        if file not in files and not file.endswith(".h") and 0 < number <= len(places):
            file, number = places[number - 1]
        result.append(f"{file}:{number}:{column}: {match['severity']}: {match['message']}")
        if (file, number) in shown:
            if len(entries) > 1 and _CARET.fullmatch(entries[-2][:_WIDEST]):
                del entries[-2:]
            result += excerpt(shown[file, number], column)
    return "\n".join(result).strip()


def lines_by_place(text: str) -> dict[tuple[str, int], str]:
    """The lines of a text, by the file and the line number that each came from."""
    lines = text.split("\n")
    # A line that a directive cut in two has two entries. The one with code in it is the one to show.
    return {place: line for place, line in zip(_places(lines), lines, strict=True) if line.strip() and place[1]}


def _places(lines: list[str]) -> list[tuple[str, int]]:
    """The file and line that each line came from. A #line directive itself has line 0."""
    places = []
    file, number = "<source>", 1
    for line in lines:
        if directive := _LINE_DIRECTIVE.match(line):
            places.append((file, 0))
            file, number = re.sub(r"\\(.)", r"\1", directive[2] or "") or file, int(directive[1])
        else:
            places.append((file, number))
            number += 1
    return places


def excerpt(line: str, column: int) -> list[str]:
    data = line.encode(errors="surrogateescape")  # Columns count bytes.
    line, before = data.decode(errors="replace"), data[: max(column - 1, 0)].decode(errors="replace")
    start = max(len(before) - _WIDEST // 2, 0)
    return [line[start : start + _WIDEST], re.sub(r"[^\t]", " ", before[start:]) + "^"]
