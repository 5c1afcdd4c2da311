"""Asking the device's compiler what a type is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from .. import _limits
from .._source.branches import defined_names, undefine
from .._source.parser.types import UNKNOWN, CArray, CPointer, CStruct, CType
from .._codegen.types import WIDTHS
from .._values.elements import SCALARS, Element
from .build import Build
from .questions import compiled_values

# Each candidate's number is its place here, from 1.
_CANDIDATES = [
    (f"{name}{width if width > 1 else ''}", Element(dtype, width))
    for name, dtype in SCALARS.items()
    for width in WIDTHS
]
_CANDIDATES += [("signed char", Element(SCALARS["char"])), ("bool", Element(np.dtype(bool)))]
_NEEDS = {"double": "cl_khr_fp64", "half": "cl_khr_fp16"}
_KINDS = len(_CANDIDATES) + 1

Answers = list[tuple[int, int, int]]
_Reader = Callable[[Answers], Element]


class Question(NamedTuple):
    """A type as the source can spell it, and its members and levels as we read them. The compiler says the rest."""

    spelling: str
    shape: CType
    macro: bool = False  # The spelling may be one of the source's macros, unlike a name that the driver gives.


class _TooLarge(Exception):
    pass


def ask(build: Build, questions: Mapping[str, Question]) -> dict[str, Element]:
    """The element of each type that the compiler answers for."""
    if not questions:
        return {}
    probe = _Probe()
    readers = {key: probe.add(question) for key, question in questions.items()}
    expressions = [one for three in probe.expressions for one in three]
    values = compiled_values(build.runtime, build.source.flags, build.text + probe.text(build), expressions)
    if values is None:  # One bad question spoils the build, so find out which are good.
        keys = list(questions)
        halves = (keys[: len(keys) // 2], keys[len(keys) // 2 :]) if len(keys) > 1 else ()
        return {key: found for half in halves for key, found in ask(build, {k: questions[k] for k in half}).items()}
    answers = list(zip(values[0::3], values[1::3], values[2::3], strict=True))
    return {key: read(answers) for key, read in readers.items()}


class _Probe:
    def __init__(self) -> None:
        self.expressions: list[tuple[str, str, str]] = []  # size; kind; the alignment of a type or a member's offset
        self._typedefs: list[tuple[bool, str]] = []
        self._first = 0

    def add(self, question: Question) -> _Reader:
        name, self._first = f"highlevel_type_{len(self._typedefs)}", len(self.expressions)
        self._typedefs.append((question.macro, f"typedef {question.spelling} {name};"))
        try:
            return self._node(name, "", question.shape, 0)
        except _TooLarge:
            del self.expressions[self._first :]
            return self._node(name, "", UNKNOWN, 0)

    def text(self, build: Build) -> str:
        usable = [
            f"{number}*__builtin_types_compatible_p(T,{name})"
            for number, (name, element) in enumerate(_CANDIDATES, 1)
            if name == "half" or all(need in build.device.extensions for k, need in _NEEDS.items() if k in name)
        ]
        enabled = [need for need in _NEEDS.values() if need in build.device.extensions]
        lines = [f"#pragma OPENCL EXTENSION {extension} : enable" for extension in enabled]
        lines += [line for macro, line in self._typedefs if macro]
        lines += [undefine(defined_names(build.scanned or build.text))]
        lines += [line for macro, line in self._typedefs if not macro]
        lines += [f"#define HIGHLEVEL_KIND(T) ({'+'.join(usable)})"]
        return "\n".join(lines) + "\n"

    def _node(self, root: str, path: str, shape: CType, depth: int) -> _Reader:
        """Ask about one member, or with an empty path about the type itself. Its reader makes sense of the answers."""
        index = len(self.expressions)
        if depth > _limits.TYPE_DEPTH or index - self._first > _limits.TYPE_MEMBERS:
            raise _TooLarge
        spelled = f"__typeof__((*({root} *)0){path})" if path else root
        place = f"__builtin_offsetof({root}, {path[1:]})" if path else f"__alignof__({root})"
        self.expressions.append((f"sizeof({spelled})", f"HIGHLEVEL_KIND({spelled})", place))
        parts = {"[0]": shape.item} if isinstance(shape, CArray) else {}
        if isinstance(shape, CStruct):
            parts = {f".{name}": field.type for name, field in (shape.fields or {}).items()}
        members = {
            step: (len(self.expressions), self._node(root, path + step, part, depth + 1))
            for step, part in parts.items()
        }

        def read(answers: Answers) -> Element:
            size, kind, place = answers[index]
            start, alignment = (place, 1) if path else (0, place)
            if 0 < kind < _KINDS:
                return _CANDIDATES[kind - 1][1]
            if isinstance(shape, CPointer):
                return Element(np.dtype(f"u{size}"))
            found = {step[1:]: (answers[at][2] - start, reader(answers)) for step, (at, reader) in members.items()}
            if isinstance(shape, CArray):
                item = found["0]"][1]
                lengths = (size // max(item.size, 1), *item.stored.shape)
                return Element(np.dtype((item.stored.base, lengths)))
            return Element(_struct(found, size), 1, alignment)

        return read


def _struct(members: dict[str, tuple[int, Element]], size: int) -> np.dtype[np.void]:
    if not members:
        return np.dtype(f"V{size}")
    formats = [(member.dtype, (3,)) if member.width == 3 else member.stored for _, member in members.values()]
    offsets = [offset for offset, _ in members.values()]
    return np.dtype({"names": list(members), "formats": formats, "offsets": offsets, "itemsize": size})
