"""The lines of a source, and which branches of its #if directives the compiler takes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .lexing import Unreadable, logical_lines

# Asks the compiler which of some conditions hold after a text. None means that they do not compile.
AskCompiler = Callable[[str, Sequence[str]], Sequence[bool] | None]
OPENERS = ("if", "ifdef", "ifndef")
OURS = "<highlevel>"  # The code of this file is passed on like a directive, so its functions count as built-in ones.

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
_WITHOUT_EFFECT = ("", "error", "warning")
_LINE = re.compile(r'\s*(?:line\s+)?(\d{1,9})(?:\s+"((?:\\.|[^"\\])*)")?')
_NOT_FOLLOWED = re.compile(r"\b(?:push_macro|__VA_OPT__)\b|\?\?[=/'()!<>-]")
_DIGRAPH = re.compile(r""""(?:\\.|[^"\\\n])*"?|(<%|<:|%:)""")
_GUARD_NAME = re.compile(r"(?!cl_|CLK?_|_*OPENCL|_*POCL)\w*_(?:H|HH|HPP|CL|CLH|INC|INCLUDED|GUARD|ONCE_\d+)_*")
# Names that C keeps for the compiler, and those of OpenCL's own numbers.
_RESERVED = re.compile(r"(?:_|[a-z]|(?:CLK?|FP|M|FLT|DBL|HALF|HUGE|POCL|LLVM|CLANG|NV)_)\w*|\w+_(?:MAX|MIN|BIT)|NULL")
_NUMBER = re.compile(r"[\s(-]*\d[\w.]*[\s)]*")


class Line(NamedTuple):
    word: str  # the directive, or nothing for code
    rest: str
    place: tuple[str, int]  # its file and number
    is_passed_on: bool = False  # A pragma, or part of an #if around nothing else. We need not decide such an #if.


def lines_of(text: str) -> list[Line]:
    """The lines that can matter to what is compiled."""
    logical = logical_lines(text)
    _refuse_oddities("\n".join(logical))
    lines: list[Line] = []
    opened: list[list[int]] = []  # for each open conditional, the lines that are its own directives
    decisive = -1  # the last line that is neither passed on nor a directive of an open conditional
    file, following = "<source>", 1
    for line in logical:
        number, following = following, following + 1 + line.count("\r")
        directive = _DIRECTIVE.match(line) if "#" in line else None
        if not directive and file == OURS:
            lines.append(Line(OURS, line, (file, number), True))
            continue
        if not directive:
            for offset, part in enumerate(line.split("\r")):
                if part and not part.isspace():
                    decisive = len(lines)
                    lines.append(Line("", part, (file, number + offset)))
            continue
        word, rest = directive[1], directive[2].replace("\r", " ")
        if word == "line" or word.isdigit():
            if given := _LINE.match(word + rest):
                file, following = re.sub(r"\\(.)", r"\1", given[2] or "") or file, int(given[1])
        elif word not in _WITHOUT_EFFECT:
            lines.append(Line(word, rest, (file, number), word == "pragma"))
            if word in OPENERS:
                opened.append([len(lines) - 1])
            elif opened and (word.startswith("el") or word == "endif"):
                opened[-1].append(len(lines) - 1)
            elif word != "pragma":
                decisive = len(lines) - 1
            if opened and word == "endif" and (own := opened.pop())[0] > decisive:
                for index in own:
                    lines[index] = lines[index]._replace(is_passed_on=True)
    return lines


def _refuse_oddities(code: str) -> None:
    if any(word in code for word in ("push_macro", "__VA_OPT__", "??")) and (found := _NOT_FOLLOWED.search(code)):
        raise Unreadable(f"{found[0]} is not followed")
    if any(pair in code for pair in ("<%", "<:", "%:")) and any(match[1] for match in _DIGRAPH.finditer(code)):
        raise Unreadable("digraphs are not followed")


def is_reserved(name: str) -> bool:
    """Whether a driver has the right to define a macro of this name."""
    return _RESERVED.fullmatch(name) is not None and not _GUARD_NAME.fullmatch(name)


def is_guard(name: str, after: Sequence[Line]) -> bool:
    """Whether a test of this name, with these lines after it, starts a header. No driver has defined its guard."""
    return bool(_GUARD_NAME.fullmatch(name)) and _value(name, after) in ("", "1")


def is_default(name: str, after: Sequence[Line]) -> bool:
    """Whether a test of this name only gives it a number, in case the host has given it none."""
    alone = [line.word for line in after] == ["define", "endif"]
    return alone and not is_reserved(name) and _NUMBER.fullmatch(_value(name, after) or "") is not None


def _value(name: str, after: Sequence[Line]) -> str | None:
    words = after[0].rest.split(None, 1) if after and after[0].word == "define" else []
    return "".join(words[1:]).strip() if words[:1] == [name] else None


def taken_branches(lines: Sequence[Line], ask_compiler: AskCompiler) -> set[int]:
    """The lines whose branches are taken. The compiler gets the directives alone, with a mark in each branch."""
    directives = {index: line for index, line in enumerate(lines) if line.word and not line.is_passed_on}
    tests = [index for index, line in directives.items() if line.word in OPENERS or line.word.startswith("elif")]
    if any(re.search(r"\b__(?:LINE|COUNTER)__\b", lines[index].rest) for index in tests):
        raise Unreadable
    marks = {index: f"HIGHLEVEL_BRANCH_{number}" for number, index in enumerate(tests)}
    text = "".join(f"#define {mark} 0\n" for mark in marks.values())
    for index, (word, rest, _, _) in directives.items():
        text += f"#{word}{rest}\n" if not word.startswith(("include", "import")) else ""
        text += f"#undef {marks[index]}\n#define {marks[index]} 1\n" if index in marks else ""
    own = defined_names(text) - set(marks.values())
    answers = ask_compiler(text + undefine(own), list(marks.values()))
    if answers is None:
        raise Unreadable
    return {index for index, holds in zip(tests, answers, strict=True) if holds}


def defined_names(code: str) -> frozenset[str]:
    """The macros that a source defines anywhere."""
    return frozenset(re.findall(r"#[ \t]*define[ \t]+(\w+)", code))


def undefine(names: frozenset[str]) -> str:
    """What must come before any code of ours: a source may make a macro of any word, `long` included."""
    return "".join(f"#undef {name}\n" for name in sorted(names))
