"""A kernel's parameters as a caller sees them: reflection, joined with what `types` and `outputs` say."""

from __future__ import annotations

import enum
import keyword
from dataclasses import dataclass, replace
from typing import Any

from .._driver import quirks
from .._errors import ArgumentError, show
from .._values.declarations import Declaration, Direction, parse_declaration
from .._values.elements import SCALARS, DType, Element, fields
from . import refusals
from .build import Build
from .reflection import AccessQualifier, AddressQualifier, Reflected, TypeQualifier, defaults, reflect

_ACCESS = {
    AccessQualifier.ReadOnly: "__read_only",
    AccessQualifier.WriteOnly: "__write_only",
    AccessQualifier.ReadWrite: "__read_write",
}


class ArgType(enum.Enum):
    """The scalar type that a parameter is or points to. Vectors, structs and images are `Other`."""

    Char = "char"
    UChar = "uchar"
    Short = "short"
    UShort = "ushort"
    Int = "int"
    UInt = "uint"
    Long = "long"
    ULong = "ulong"
    Half = "half"
    Float = "float"
    Double = "double"
    Other = "other"


@dataclass(frozen=True)
class KernelArg:
    """One parameter of a kernel. `dtype` is that of one element, or None where the type has none or is unknown."""

    name: str
    type_name: str
    dtype: DType | None
    address: AddressQualifier
    access: AccessQualifier
    qualifiers: TypeQualifier
    direction: Direction
    type: ArgType


@dataclass(frozen=True)
class Parameter:
    """All that a call needs to know of one parameter."""

    index: int
    name: str  # in Python
    reflected: Reflected
    form: str  # "value", "buffer", "local", "image", "sampler" or "unsupported"
    element: Element | None
    writable: bool
    direction: Direction
    rank: int | None = None
    declared: bool = False

    @property
    def public(self) -> KernelArg:
        seen, element = self.reflected, self.element
        scalar = ArgType(str(element)) if str(element) in SCALARS else ArgType.Other
        dtype = element.stored if element else None
        return KernelArg(
            seen.name, seen.type_name, dtype, seen.address, seen.access, seen.qualifiers, self.direction, scalar
        )

    @property
    def declaration(self) -> str:
        """The parameter in C."""
        seen = self.reflected
        words = [f"__{seen.address.name.lower()}"] if self.form in ("buffer", "local") else []
        words += ["const"] if seen.qualifiers & TypeQualifier.Const and seen.address is AddressQualifier.Global else []
        words += [_ACCESS[seen.access]] if seen.access in _ACCESS else []
        return " ".join([*words, seen.type_name, seen.name])

    def blame(self, kernel: str, error: Exception) -> Exception:
        """An error about a value, with this parameter named before it."""
        return type(error)(f"{self.place(kernel)}, and {error}")

    def place(self, kernel: str) -> str:
        """How an error about this parameter starts."""
        type_name = self.reflected.type_name
        if self.element and self.element.dtype.kind != "V" and str(self.element) != type_name.removesuffix("*"):
            type_name += f" ({self.element})"
        type_name = f"__local {type_name}" if self.form == "local" else type_name
        article = "an" if type_name[0] in "aeio" else "a"
        return f"{kernel}: parameter {self.index + 1} '{self.name}' is {article} {type_name}"


def parameters_of(build: Build, kernel: str, types: Any, outputs: Any) -> tuple[Parameter, ...]:
    refusals.check(build, kernel)
    found = reflect(build, kernel)
    count = found if isinstance(found, int) else len(found)
    declarations = _declarations(build, kernel, types, count)
    if isinstance(found, int):
        if None in declarations:
            raise ArgumentError(f"{kernel}: the driver does not describe this binary's parameters, so `types` must")
        found = [_as_declared(index, declaration) for index, declaration in enumerate(declarations) if declaration]
    taken = {one.name for one in found}
    parameters = []
    for index, (reflected, declaration) in enumerate(zip(found, declarations, strict=True)):
        name = reflected.name.replace("$", "_")
        while keyword.iskeyword(name) or (name != reflected.name and name in taken):
            name += "_"
        taken.add(name)
        parameter = _as_reflected(index, name, reflected)
        hidden = parameter.form in ("image", "sampler") and reflected.base not in reflected.type_name
        if hidden and not quirks.sees_through_typedefs(build.device):
            raise ArgumentError(f"{parameter.place(kernel)}, and this driver needs it declared as {reflected.base}")
        parameters.append(_declared(parameter, declaration, kernel) if declaration else parameter)
    return tuple(parameters if outputs is None else _with_outputs(parameters, outputs, kernel))


def _declarations(build: Build, kernel: str, types: Any, count: int) -> list[Declaration | None]:
    if types is None:
        return [None] * count
    if not isinstance(types, (list, tuple)):
        raise ArgumentError(f"{kernel}: types is a list with an entry for each parameter, not {show(types)}")
    if len(types) != count:
        raise ArgumentError(f"{kernel} has {count} parameters, and types has {len(types)} entries")
    meanings, declarations = defaults(build), []
    for index, entry in enumerate(types):
        try:
            declarations.append(None if entry is None else parse_declaration(entry, meanings))
        except ArgumentError as error:
            raise ArgumentError(f"{kernel}: entry {index + 1} of types: {error}") from None
    return declarations


def _as_declared(index: int, declaration: Declaration) -> Reflected:
    address = {"value": AddressQualifier.Private, "local": AddressQualifier.Local}.get(declaration.form)
    type_name = str(declaration.element or "void") + "*" * (declaration.form != "value")
    return Reflected(f"arg{index}", type_name, address or AddressQualifier.Global)


def _as_reflected(index: int, name: str, seen: Reflected) -> Parameter:
    if seen.qualifiers & TypeQualifier.Pipe or seen.base == "queue_t":
        form = "unsupported"
    elif seen.base.startswith("image") and seen.base.endswith("_t") and not seen.element:
        form = "image"
    elif seen.base == "sampler_t":
        form = "sampler"
    else:
        form = {AddressQualifier.Private: "value", AddressQualifier.Local: "local"}.get(seen.address, "buffer")
    writable = (
        form == "buffer" and seen.address is AddressQualifier.Global and not seen.qualifiers & TypeQualifier.Const
    )
    writable |= form == "image" and seen.access in (AccessQualifier.WriteOnly, AccessQualifier.ReadWrite)
    return Parameter(
        index, name, seen, form, seen.element, writable, Direction.InputOutput if writable else Direction.Input
    )


def _declared(parameter: Parameter, declaration: Declaration, kernel: str) -> Parameter:
    def mismatch(what: str) -> ArgumentError:
        return ArgumentError(f"{parameter.place(kernel)}, and types declares {what}")

    if declaration.form != ("buffer" if parameter.form == "image" else parameter.form):
        raise mismatch({"value": "a scalar", "buffer": "a buffer", "local": "local memory"}[declaration.form])
    if declaration.direction is Direction.Output and not parameter.writable:
        raise mismatch("an output, which the kernel cannot write to")
    element, declared = parameter.element, declaration.element
    if element and declared and not _fits(declared, element, parameter.form):
        raise mismatch(f'{declared} (int and "Integer" mean mint; float and "Real" mean Real_t)')
    # What was declared stands where it says more: of an unknown type, of bare bytes, or that pairs are complex.
    if (
        not element
        or not declared
        or declared.dtype.kind == "c"
        or (element.dtype.kind == "V" and not element.dtype.names)
    ):
        element = declared
    direction = declaration.direction or (Direction.InputOutput if declaration.form == "buffer" else Direction.Input)
    return replace(parameter, element=element, direction=direction, rank=declaration.rank, declared=True)


def _fits(declared: Element, actual: Element, form: str) -> bool:
    if declared.dtype.kind == "c":
        return actual.as_complex is not None and actual.as_complex == declared.dtype
    if actual.dtype.names:
        return fields(declared.dtype).keys() == fields(actual.dtype).keys()
    if actual.dtype.kind == "V":
        return declared.size == actual.size
    return declared.dtype == actual.dtype and declared.width in (actual.width, 1 if form == "buffer" else 0)


def _with_outputs(parameters: list[Parameter], outputs: Any, kernel: str) -> list[Parameter]:
    names = list(outputs) if isinstance(outputs, (list, tuple, set, frozenset)) else [outputs]
    chosen = set()
    for name in names:
        named = [one for one in parameters if isinstance(name, str) and name in (one.name, one.reflected.name)]
        if not named:
            known = ", ".join(one.name for one in parameters)
            raise ArgumentError(f"{kernel}: outputs names {show(name)}, and the parameters are {known}")
        if not named[0].writable or named[0].direction is Direction.Input:
            raise ArgumentError(f"{named[0].place(kernel)} and an input, so it cannot be among the outputs")
        chosen.add(named[0].index)
    return [one if one.index in chosen else replace(one, direction=Direction.Input) for one in parameters]
