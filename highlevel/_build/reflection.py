"""What a kernel's parameters are, by the word of the driver and its compiler."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rawcl import CL, CLResultCode, c

from .._driver import quirks
from .._driver.commands import outs_of
from .._source.lexing import Unreadable, tokenize
from .._source.outline import Outline
from .._source.parser.tree import CTypedef
from .._source.parser.types import UNKNOWN, CArray, COpaque, CPointer, CStruct, CType
from .._values.declarations import Defaults
from .._values.elements import Element, builtin
from .build import Build
from .probe import Question, ask
from .refusals import reason_against

_ARRAYS = re.compile(r"(\(\s*\*\s*\))?(\[\d+\])+$")  # A pointer to arrays takes what one to their items does.
_OBJECT = re.compile(r"\b(image\w+_t|sampler_t|queue_t|void)\b")


class AddressQualifier(enum.Enum):
    """Which memory a parameter is in. The longer names are PIOpenCL's."""

    Global = AddressGlobal = c.CL_KERNEL_ARG_ADDRESS_GLOBAL
    Local = AddressLocal = c.CL_KERNEL_ARG_ADDRESS_LOCAL
    Constant = AddressConstant = c.CL_KERNEL_ARG_ADDRESS_CONSTANT
    Private = AddressPrivate = c.CL_KERNEL_ARG_ADDRESS_PRIVATE


class AccessQualifier(enum.Enum):
    """What a kernel may do with an image. The longer names are PIOpenCL's."""

    ReadOnly = AccessReadOnly = c.CL_KERNEL_ARG_ACCESS_READ_ONLY
    WriteOnly = AccessWriteOnly = c.CL_KERNEL_ARG_ACCESS_WRITE_ONLY
    ReadWrite = AccessReadWrite = c.CL_KERNEL_ARG_ACCESS_READ_WRITE
    None_ = AccessNone = c.CL_KERNEL_ARG_ACCESS_NONE


class TypeQualifier(enum.IntFlag):
    """The qualifiers of a pointer. The longer names are PIOpenCL's."""

    None_ = TypeNone = c.CL_KERNEL_ARG_TYPE_NONE
    Const = TypeConst = c.CL_KERNEL_ARG_TYPE_CONST
    Restrict = TypeRestrict = c.CL_KERNEL_ARG_TYPE_RESTRICT
    Volatile = TypeVolatile = c.CL_KERNEL_ARG_TYPE_VOLATILE
    Pipe = c.CL_KERNEL_ARG_TYPE_PIPE


@dataclass(frozen=True)
class Reflected:
    """One parameter. `base` is the name of what it is or points to, with typedefs of OpenCL's objects resolved."""

    name: str
    type_name: str
    address: AddressQualifier
    access: AccessQualifier = AccessQualifier.None_
    qualifiers: TypeQualifier = TypeQualifier.None_
    base: str = ""
    element: Element | None = None


def reflect(build: Build, kernel: str) -> list[Reflected] | int:
    """A kernel's parameters, or only their number where the driver tells no more."""
    with build.reflecting:
        if kernel not in build.reflected:
            found = {kernel: _reported(build, kernel)}
            if any(_unresolved(found[kernel])):  # The compiler is asked once, for all the kernels.
                others = [name for name in build.names if name != kernel and not reason_against(build, name)]
                found |= {name: _reported(build, name) for name in others}
                _resolve(build, found)
            build.reflected |= found
        result: list[Reflected] | int = build.reflected[kernel]
        return result


def defaults(build: Build) -> Defaults:
    """What `mint` and `Real_t` are in this program, which may define them itself."""
    usual = Defaults.of(build.double)
    own = {
        name: Question(name, UNKNOWN, macro=True)
        for name in ("mint", "Real_t")
        if build.text and name not in build.predefined
    }
    found = {name: element.dtype for name, element in ask(build, own).items()}
    return Defaults(found.get("mint", usual.integer), found.get("Real_t", usual.real))


def _reported(build: Build, name: str) -> list[Reflected] | int:
    kernel = build.create_kernel(name, to_describe=True)
    count: int = outs_of(CL.GetKernelInfo(kernel.handle, c.CL_KERNEL_NUM_ARGS), f"describing {name}")
    queries = [getattr(c, f"CL_KERNEL_ARG_{q}") for q in ("NAME", "TYPE_NAME", "ADDRESS_QUALIFIER", "ACCESS_QUALIFIER")]
    parameters = []
    for index in range(count):
        replies = [
            CL.GetKernelArgInfo(kernel.handle, index, query) for query in (*queries, c.CL_KERNEL_ARG_TYPE_QUALIFIER)
        ]
        if any(code == CLResultCode.KernelArgInfoNotAvailable for code, _ in replies):
            return count
        parameter, type_name, address, access, qualifiers = (outs_of(reply, f"describing {name}") for reply in replies)
        parameter = quirks.as_written(parameter, build.text)
        base = _ARRAYS.sub("", type_name.removesuffix("*")).strip()
        if "(" not in base and "*" not in base and (known := _OBJECT.search(base)):
            base = known[1]
        element = Element(np.dtype(np.uintp)) if base.endswith("*") else builtin(base.removeprefix("atomic_"))
        kinds = AddressQualifier(int(address)), AccessQualifier(int(access)), TypeQualifier(int(qualifiers))
        parameters.append(Reflected(parameter or f"arg{index}", type_name, *kinds, base, element))
    return parameters


def _unresolved(parameters: list[Reflected] | int) -> Iterable[tuple[int, Reflected]]:
    listed = parameters if isinstance(parameters, list) else []
    return [(index, one) for index, one in enumerate(listed) if not one.element and not _OBJECT.fullmatch(one.base)]


def _resolve(build: Build, kernels: dict[str, list[Reflected] | int]) -> None:
    if not build.text:
        return
    questions: dict[str, Question] = {}
    waiting: list[tuple[list[Reflected], int, str]] = []
    for name, parameters in kernels.items():
        for index, parameter in _unresolved(parameters):
            assert isinstance(parameters, list)
            question = _question(parameter, build.outline, name, index)
            if question and (base := _object_type(question.shape)):
                parameters[index] = replace(parameter, base=base)
            elif question and not (build.outline and _lacks_a_body(question.shape)):
                questions[question.spelling] = question
                waiting.append((parameters, index, question.spelling))
    answers = {spelling: element for spelling, element in ask(build, questions).items() if element.size}
    for parameters, index, spelling in waiting:
        parameters[index] = replace(parameters[index], element=answers.get(spelling))


def _question(parameter: Reflected, outline: Outline | None, kernel: str, index: int) -> Question | None:
    spelling, is_pointer = parameter.base, parameter.address is not AddressQualifier.Private
    stars = parameter.type_name.endswith("*") or "(*)" in parameter.type_name
    if "(" in spelling:  # The driver expanded a typedef into what cannot be written, so use the source's word.
        declared = outline.parameter_tokens(kernel)[index : index + 1] if outline else []
        names = outline.unit.names if outline else {}
        words = [word for tokens in declared for word in tokens if isinstance(one := names.get(word), CTypedef) and one.at >= 0]
        if not words:
            return None
        spelling, stars = words[0], "*" in declared[0]
    shape = _type_named(spelling, outline)
    if is_pointer and not stars and isinstance(shape, CPointer):
        spelling, shape = f"__typeof__(**({spelling} *)0)", shape.target
    elif is_pointer and not stars and not isinstance(shape, CArray) and not _object_type(shape):
        return None  # A pointer of which the source's outline knows nothing.
    while isinstance(shape, CArray):
        spelling, shape = f"__typeof__(**({spelling} *)0)", shape.item
    return Question(spelling, shape)


def _type_named(spelling: str, outline: Outline | None) -> CType:
    """A driver may name a struct by its tag alone."""
    if outline:
        for name in (spelling, f"struct {spelling}", f"union {spelling}"):
            if isinstance(symbol := outline.unit.names.get(name), CTypedef):
                return symbol.type
        with suppress(Unreadable):
            return outline.unit.type_named(tokenize(spelling))
    return UNKNOWN


def _object_type(shape: CType) -> str:
    """The name of an image or sampler type, or void, of which the compiler has no size."""
    return shape.name if isinstance(shape, COpaque) and _OBJECT.fullmatch(shape.name) else ""


def _lacks_a_body(shape: CType) -> bool:
    """Asking for the size of a struct that is only declared would fail, and make the driver say so."""
    return isinstance(shape, CStruct) and shape.fields is None
