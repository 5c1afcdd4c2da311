"""The definitions that go before every source."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._codegen.types import NUMBER_NAME
from . import atomics
from .branches import AskCompiler
from .lexing import mask
from .options import define_lines, defined_by
from .outline import outline_of
from .parser.tree import CTypedef
from .parser.types import FLOAT
from .source import Source

_VENDORS = {"NVIDIA": r"\bnvidia\b", "AMD": r"\b(advanced micro devices|amd|ati|authenticamd)\b", "INTEL": r"intel\b"}
_DOUBLE = "USING_DOUBLE_PRECISIONQ"
# Ray tracers have a `mint` beside their `maxt`. No type can stand in these places.
_MINT_AS_A_VARIABLE = re.compile(rf"(?:\.|->|\b{NUMBER_NAME}\s)\s*mint\b|\bmint\s*=(?!=)")


def vendor_macro(vendor: str) -> str:
    found = (name for name, pattern in _VENDORS.items() if re.search(pattern, vendor, re.IGNORECASE))
    return "OPENCLLINK_USING_" + next(found, "GENERIC")


def prepare(
    source: Source, vendor: str, double: bool, extensions: Collection[str], ask_compiler: AskCompiler
) -> tuple[str, dict[str, str]]:
    """The text that the compiler gets, and the definitions in it that are ours."""
    defaults = {"USING_OPENCL_FUNCTION": "1", vendor_macro(vendor): "1", "mint": "long"}
    defaults |= {"Real_t": "double", _DOUBLE: "1"} if double else {"Real_t": "float"}
    given = defined_by(source.flags) | source.defines
    defaults = {name: text for name, text in defaults.items() if name not in given}
    if given.get("Real_t", "double") != "double":
        defaults.pop(_DOUBLE, None)
    _yield_to_source(defaults, define_lines(given), source.text, ask_compiler)
    pragma = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" if double else ""
    text = f'#line 1 "<defines>"\n{pragma}{define_lines(defaults | source.defines)}{source.text}'
    with_options = define_lines(defined_by(source.flags)) + text
    return atomics.definitions_for(with_options, source.name, extensions, ask_compiler) + text, defaults


def _yield_to_source(defaults: dict[str, str], given: str, text: str, ask_compiler: AskCompiler) -> None:
    """Drop the defaults that the source defines itself, in a branch that counts."""
    code = mask(text)
    if "mint" in code and _MINT_AS_A_VARIABLE.search(code):
        defaults.pop("mint", None)
    # Whatever could be a definition: after `#define`, or where a declarator ends.
    definition = r"define\s+{0}\b|\b{0}\s*(?:[;,]|__attribute)"
    doubtful = [name for name in defaults if name in code and re.search(definition.format(name), code)]
    if not doubtful:
        return
    certain = define_lines({name: value for name, value in defaults.items() if name not in doubtful})
    found = outline_of(f"{certain}{given}{text}\n;typedef Real_t highlevel_real;", ask_compiler)
    if found is None:
        return
    for name in doubtful:
        if name in found.unit.reading.macros or isinstance(found.unit.names.get(name), CTypedef):
            del defaults[name]
    if (real := found.unit.names.get("highlevel_real")) and real.type.plain is FLOAT:
        defaults.pop(_DOUBLE, None)
