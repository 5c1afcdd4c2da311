"""Overloads that stand in for a driver's vector functions where one lane can spoil the others."""

from __future__ import annotations

import re
from collections.abc import Collection

from .lexing import mask

# For each function: its element type, the type of a second argument, and when the driver's own function is right.
_SMALL = "!any(fabs(_x) >= 0x1p23f)"
_FUNCTIONS = {prefix + name: ("float", "", _SMALL) for prefix in ("", "half_") for name in ("sin", "cos", "tan")}
_MODERATE = "all(fabs(convert_TYPE(_y)) * (fabs(logb(_x)) + 1) < 1000)"  # No lane is near the ends of the range.
_FUNCTIONS |= {"pow": ("double", "double", _MODERATE), "powr": ("double", "double", _MODERATE)}
_FUNCTIONS |= {"pown": ("double", "int", _MODERATE), "rootn": ("double", "int", "0")}
_NAMED = re.compile(rf"\b({'|'.join(_FUNCTIONS)}|sincos)\b(\s*\([^()]*\)\s*(?:\{{|__attribute))?")
_ENDINGS = [re.compile(rf"{name}\b") for name in ("sin", "cos", "tan", "pow[rn]?", "rootn")]  # far quicker to look for

# Among equal overloads, Clang prefers the one with more `enable_if`. So no name changes, and no scalar call does.
_PREFERRED = '__attribute__((enable_if(1, "")))'
_OWN = "__attribute__((overloadable, internal_linkage, unused))"  # OpenCL C 1.1 has no `static`.
_BY_LANES = """{own} {type} highlevel_{name}({parameters}) {{
    if ({is_right}) return {name}({arguments});
    _Pragma("unroll") for (int _i = 0; _i < {width}; _i++) _x[_i] = {name}({lanes});
    return _x;
}}
{own} {preferred} {type} {name}({parameters}) {{ return highlevel_{name}({arguments}); }}
"""
_SINCOS = "{own} {preferred} {type} sincos({type} _x, {space} {type} *_y) {{ *_y = cos(_x); return sin(_x); }}\n"


def overloads_for(text: str, faulty_types: Collection[str]) -> str:
    """What goes before a text that names such functions. One that the text defines itself is left to it."""
    if not faulty_types or not any(ending.search(text) for ending in _ENDINGS):
        return ""
    found = _NAMED.findall(mask(text))
    names = {name for name, _ in found}
    names |= {"sin", "cos"} if "sincos" in names else set()
    names |= {f"half_{name}" for name in names if "half_" in text}  # A macro may paste the two together.
    names -= {name for name, body in found if body}
    code = ""
    for width in (2, 3, 4, 8, 16):
        for name, (element, second, is_right) in _FUNCTIONS.items():
            if name in names and element in faulty_types:
                parts = {"parameters": f"{element}{width} _x", "arguments": "_x", "lanes": "_x[_i]"}
                more = {"parameters": f", {second}{width} _y", "arguments": ", _y", "lanes": ", _y[_i]"}
                parts = {key: part + more[key] * bool(second) for key, part in parts.items()}
                parts |= {"type": f"{element}{width}", "name": name}
                parts["is_right"] = is_right.replace("TYPE", parts["type"])
                code += _BY_LANES.format(own=_OWN, preferred=_PREFERRED, width=width, **parts)
        # A pointer without a space is a generic one, or else a second private one, which must not tie with the first.
        for space, rank in [("__private", 2), ("", 1), ("__local", 1), ("__global", 1)] if "sincos" in names else ():
            code += _SINCOS.format(own=_OWN, preferred=_PREFERRED * rank, type=f"float{width}", space=space)
    return code and f'#line 1 "highlevel_lanes.h"\n{code}#line 1 "<source>"\n'
