"""Overloads that stand in for a driver's vector functions where one lane can spoil the others."""

from __future__ import annotations

import re
from collections.abc import Collection

from .lexing import mask

# For each function: its element type, the type of a second argument, and when the driver's own function is right.
_SMALL = "!any(fabs(_x) >= 0x1p23f)"
_FUNCTIONS = {prefix + name: ("float", "", _SMALL) for prefix in ("", "half_") for name in ("sin", "cos", "tan")}
_FUNCTIONS |= {"pow": ("double", "double", "0"), "powr": ("double", "double", "0")}
_FUNCTIONS |= {"pown": ("double", "int", "0"), "rootn": ("double", "int", "0")}
_NAMED = re.compile(rf"\b({'|'.join(_FUNCTIONS)}|sincos)\b(\s*\([^()]*\)\s*(?:\{{|__attribute))?")

# Clang prefers an overload with `enable_if` to an equal one without. So no name changes, and no scalar call does.
_PREFERRED = 'static inline __attribute__((overloadable, unused, enable_if(1, "")))'
_BY_LANES = """static inline __attribute__((overloadable)) {type} highlevel_{name}({parameters}) {{
    if ({is_right}) return {name}({arguments});
    for (int _i = 0; _i < {width}; _i++) _x[_i] = {name}({lanes});
    return _x;
}}
{preferred} {type} {name}({parameters}) {{ return highlevel_{name}({arguments}); }}
"""
_SINCOS = "{preferred} {type} sincos({type} _x, {space} {type} *_y) {{ *_y = cos(_x); return sin(_x); }}\n"


def overloads_for(text: str, faulty_types: Collection[str]) -> str:
    """What goes before a text that names such functions. One that the text defines itself is left to it."""
    found = _NAMED.findall(mask(text)) if faulty_types and re.search("sin|cos|tan|pow|rootn", text) else []
    names = {name for name, _ in found}
    names |= {"sin", "cos"} if "sincos" in names else {f"half_{name}" for name in names if "half_" in text}
    names -= {name for name, body in found if body}
    code = ""
    for width in (2, 3, 4, 8, 16):
        for name, (element, second, is_right) in _FUNCTIONS.items():
            if name in names and element in faulty_types:
                parts = {"parameters": f"{element}{width} _x", "arguments": "_x", "lanes": "_x[_i]"}
                more = {"parameters": f", {second}{width} _y", "arguments": ", _y", "lanes": ", _y[_i]"}
                parts = {key: part + more[key] * bool(second) for key, part in parts.items()}
                parts |= {"preferred": _PREFERRED, "type": f"{element}{width}", "name": name, "is_right": is_right}
                code += _BY_LANES.format(width=width, **parts)
        for space in ("__private", "__local", "__global", "__generic") if "sincos" in names else ():
            line = _SINCOS.format(preferred=_PREFERRED, type=f"float{width}", space=space)
            code += f"#ifdef __opencl_c_generic_address_space\n{line}#endif\n" if space == "__generic" else line
    return code and f'#line 1 "highlevel_lanes.h"\n{code}#line 1 "<source>"\n'
