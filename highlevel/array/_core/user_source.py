"""Reading a user's OpenCL C function, so that it can be part of any generated kernel."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from contextlib import suppress
from functools import lru_cache, partial

from ..._build.build import Build, build
from ..._build.questions import compiled_values
from ..._build.screening import recursive, undefined
from ..._codegen.expressions import Value, call
from ..._codegen.operations import by_lanes
from ..._errors import BuildError
from ..._source import recursion, variables
from ..._source.lexing import Unreadable, mask
from ..._source.outline import Outline
from ..._source.parser.tree import CFunction
from ..._source.parser.types import CPointer
from ..._source.source import Source
from .device import Context
from .dtypes import BOOL, DOUBLES, DTYPES, FLOAT16, DType, c_type
from .errors import ArrayTypeError, ArrayValueError
from .graph import Operation
from .traits import traits


def read_operation(source: Source, name: str | None, context: Context) -> Operation:
    """The operation of a source's function, by default of its last."""
    fp64 = traits(context).fp64
    source = source if fp64 else dataclasses.replace(source, precision="single")
    built = build(source, context._runtime)
    if built.outline is None:
        raise BuildError(f"the functions of {source.name} cannot be told apart: write their heads out plainly")
    functions = {key: found[-1] for key, found in built.outline.functions.items() if not found[-1].is_kernel}
    if not functions or (name is not None and name not in functions):
        found = f"It has {', '.join(functions)}" if functions else "A kernel is none"
        raise ArrayValueError(f"{source.name} defines no function{f' {name!r}' if name else ''}. {found}")
    name = name or list(functions)[-1]
    if not functions[name].parameters:
        raise ArrayTypeError(f"{name} has no parameters, so there is nothing to apply it to")
    _refuse_crashes(source, built.outline, name)
    *inputs, result = _dtypes(built, functions[name], fp64)
    return _operation(built.text, _declared(built.outline), name, tuple(inputs), result)


def _refuse_crashes(source: Source, outline: Outline, name: str) -> None:
    """A compiler meets these only when a kernel calls the function, and some then end the process."""
    with suppress(Unreadable, RecursionError):
        if cycle := recursion.cycle_in(outline, name, only_certain=True):
            raise BuildError(f"{source.name}: {recursive(name, cycle)}")
        for variable in variables.undefined_in(outline, name):
            raise BuildError(f"{source.name}: {undefined(name, variable)}")


def _dtypes(built: Build, function: CFunction, fp64: bool) -> list[DType]:
    """The parameters' and the result's types, in the compiler's judgement."""
    assert built.outline
    name, parameters = function.name, built.outline.parameter_tokens(function.name)
    candidates = [dtype for dtype in DTYPES if (fp64 or dtype not in DOUBLES) and dtype != FLOAT16]
    spellings = [
        ("bool" if dtype == BOOL else c_type(dtype).name, number) for number, dtype in enumerate(candidates, 1)
    ]
    spellings.append(("signed char", 2))
    places = [f"the parameter `{' '.join(tokens)}`" for tokens in parameters] + ["the result"]
    for parameter, place in zip(function.parameters, places, strict=False):
        if not parameter.name or isinstance(parameter.type, CPointer):
            raise ArrayTypeError(f"{place} of {name} must be a number, passed by value")
    types = [_type_in(tokens, one.name) for tokens, one in zip(parameters, function.parameters, strict=True)]
    types.append(f"__typeof__({name}({', '.join(f'*({one} *)0' for one in types)}))")
    questions = [
        " + ".join(f"{number} * __builtin_types_compatible_p({one}, {spelling})" for spelling, number in spellings)
        for one in types
    ]
    numbers = compiled_values(built.runtime, built.source.flags, built.text, questions)
    if numbers is None:
        raise ArrayTypeError(f"the compiler cannot be asked about the types of {name}: write them out plainly")
    dtypes = []
    for number, place in zip(numbers, places, strict=True):
        if not number:
            allowed = ", ".join(spelling for spelling, _ in spellings[:-1])
            raise ArrayTypeError(f"{place} of {name} must have one of the types {allowed}")
        dtypes.append(candidates[number - 1])
    return dtypes


def _type_in(tokens: list[str], name: str) -> str:
    """That of a parameter, whose name only attributes can follow."""
    end = len(tokens) - 1 - tokens[::-1].index(name)
    return " ".join(token for token in tokens[:end] if token not in ("private", "__private"))


@lru_cache(maxsize=256)
def _operation(text: str, declared: frozenset[str], name: str, inputs: tuple[DType, ...], result: DType) -> Operation:
    """Two sources in one kernel may use the same names, so each one's are renamed, and its macros end with it."""
    prefix = f"xp_{hashlib.sha256(text.encode(errors='surrogateescape')).hexdigest()[:8]}_"
    code = mask(text)
    macros = set(re.findall(r"#[ \t]*(?:define|undef)[ \t]+(\w+)", code))
    members = set(re.findall(r"\.\s*(\w+)", code))  # A vector's `.x` must stay, whatever else is called x.
    renamed = sorted(declared - macros - members)
    saved = sorted({*macros, *renamed})
    lines = [f'#pragma push_macro("{one}")' for one in saved]
    lines += [f"#undef {one}\n#define {one} {prefix}{one}" for one in renamed]
    lines += [text, '#line 1 "<generated>"', *(f'#undef {one}\n#pragma pop_macro("{one}")' for one in saved)]
    called, needs = prefix * (name in renamed) + name, ((prefix, "\n".join(lines)),)

    def rule(*operands: Value) -> Value:
        return call(called, c_type(result), *operands, needs=needs)

    return Operation(name, inputs, result, partial(by_lanes, rule))


def _declared(outline: Outline) -> frozenset[str]:
    """The names of a source's functions, types, constants and enumerators."""
    names = (key.rpartition(" ")[2] for key, symbol in outline.unit.names.items() if symbol.at >= 0)
    return frozenset(filter(None, names))
