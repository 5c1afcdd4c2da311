"""The lines of a source, and which branches of its #if directives the compiler takes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .lexing import CONTINUATION, Unreadable, mask

# Asks the compiler which of some conditions hold after a text. None means that they do not compile.
AskCompiler = Callable[[str, Sequence[str]], Sequence[bool] | None]
OPENERS = ("if", "ifdef", "ifndef")

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
_WITHOUT_EFFECT = ("", "pragma", "error", "warning", "line")
_NOT_FOLLOWED = re.compile(r"\b(?:push_macro|__VA_OPT__)\b|\?\?[=/'()!<>-]")
_DIGRAPH = re.compile(r""""(?:\\.|[^"\\\n])*"?|(<%|<:|%:)""")
_GUARD_NAME = re.compile(r"(?!cl_|CLK?_|_*OPENCL|_*POCL)\w*_(?:H|HH|HPP|CL|CLH|INC|INCLUDED|GUARD|ONCE_\d+)_*")
# Names that C keeps for the compiler, and those of OpenCL's own numbers.
_RESERVED = re.compile(r"(?:_|[a-z]|(?:CLK?|FP|M|FLT|DBL|HALF|HUGE|POCL|LLVM|CLANG|NV)_)\w*|\w+_(?:MAX|MIN|BIT)|NULL")
_NUMBER = re.compile(r"[\s(-]*\d[\w.]*[\s)]*")


class Line(NamedTuple):
    word: str  # the directive, or nothing for code
    rest: str


def lines_of(text: str) -> list[Line]:
    """The lines that can matter to what is compiled. An #if with only pragmas inside is not among them."""
    code = mask(CONTINUATION.sub("", text))
    if _NOT_FOLLOWED.search(code) or any(match[1] for match in _DIGRAPH.finditer(code)):
        raise Unreadable
    lines: list[Line] = []
    for line in code.split("\n"):
        directive = _DIRECTIVE.match(line)
        if not directive:
            lines += [Line("", line)] if line.strip() else []
        elif directive[1] not in _WITHOUT_EFFECT and not directive[1].isdigit():
            while directive[1] == "endif" and lines and lines[-1].word.startswith("el"):
                lines.pop()
            if directive[1] == "endif" and lines and lines[-1].word in OPENERS:
                lines.pop()
            else:
                lines.append(Line(directive[1], directive[2]))
    return lines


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
    tests = [index for index, line in enumerate(lines) if line.word in OPENERS or line.word.startswith("elif")]
    if any(re.search(r"\b__(?:LINE|COUNTER)__\b", lines[index].rest) for index in tests):
        raise Unreadable
    marks = {index: f"HIGHLEVEL_BRANCH_{number}" for number, index in enumerate(tests)}
    text = "".join(f"#define {mark} 0\n" for mark in marks.values())
    for index, (word, rest) in enumerate(lines):
        text += f"#{word}{rest}\n" if word and not word.startswith(("include", "import")) else ""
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
