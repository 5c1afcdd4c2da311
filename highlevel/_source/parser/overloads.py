"""Which of a source's functions of one name a call means."""

from __future__ import annotations

from .library import is_builtin
from .tree import CCall, CFunction
from .types import UNKNOWN, CPointer, CStruct, CType, CVector, decayed, same_type


def resolve(call: CCall, named: CFunction) -> None:
    """Give a call its candidates, and its function and type as far as they are certain."""
    found, is_certain = [named], True
    if "overloadable" in named.attributes or len(named.overloads) > 1:
        given = [decayed(argument.type) for argument in call.arguments]
        found = [one for one in named.overloads if one.at < call.start and _may_take(one, given)]
        exact = [one for one in found if all(map(same_type, one.type.parameters, given))]
        found, is_certain = exact or found, bool(exact) or not is_builtin(call.name)
    call.candidates = found
    if found:
        result = found[0].type.result
        agree = is_certain and all(same_type(one.type.result, result) for one in found[1:])
        call.type = result.plain if agree else UNKNOWN
        call.function = found[0] if is_certain and len(found) == 1 else None


def _may_take(function: CFunction, given: list[CType]) -> bool:
    wanted = function.type.parameters
    fits = len(given) >= len(wanted) if function.type.is_variadic else len(given) == len(wanted)
    return fits and all(map(_may_convert, given, wanted))


def _may_convert(given: CType, wanted: CType) -> bool:
    if given is UNKNOWN or wanted.plain is UNKNOWN:
        return True
    if isinstance(given, CPointer) and isinstance(wanted, CPointer):
        return wanted.target.space in ("", "generic") or given.target.space in ("", wanted.target.space)
    if isinstance(given, (CVector, CStruct)) or isinstance(wanted, CStruct):
        return given is wanted.plain
    return True
