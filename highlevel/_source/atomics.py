"""`atomic_add_float` and `atomic_add_double`, for a source that uses them and does not define them."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._errors import BuildError
from .branches import OURS, AskCompiler
from .lexing import mask
from .outline import outline_of

# For each type: the integer of its size, how to exchange one, and the extensions for both.
_REALS = {
    "float": ("uint", "atomic_cmpxchg", ()),
    "double": ("ulong", "atom_cmpxchg", ("cl_khr_fp64", "cl_khr_int64_base_atomics")),
}
# It compares bits, since a NaN equals nothing and -0.0 equals 0.0. Its first guess is no plain read, which would race.
_ADD = """__attribute__((overloadable)) {real} atomic_add_{real}(volatile {space} {real} *_p, {real} _x) {{
    {bits} _old, _seen = 0;
    do {{
        _old = _seen;
        _seen = {exchange}((volatile {space} {bits} *)_p, _old, as_{bits}(as_{real}(_old) + _x));
    }} while (_seen != _old);
    return as_{real}(_old);
}}
"""


def definitions_for(text: str, name: str, extensions: Collection[str], ask_compiler: AskCompiler) -> str:
    """What must go before a text, on a device with these extensions. `name` is the source's."""
    if "atomic_add_" not in text:
        return ""
    code, outline = "", outline_of(text, ask_compiler)
    for real, (bits, exchange, needed) in _REALS.items():
        function = f"atomic_add_{real}"
        if outline:
            is_wanted = function in outline.unit.reading.tokens and function not in outline.unit.names
        else:
            before = {*re.findall(rf"(\w*)\s*\b{function}\b", mask(text))}
            is_wanted = bool(before) and before <= {"", "return", "else", "do"}  # and not a type, or `define`
        if is_wanted:
            for lacking in (one for one in needed if one not in extensions):
                raise BuildError(
                    f"{name}: {function} needs doubles and 64-bit atomics, and this device lacks {lacking}: "
                    "use atomic_add_float, or add up within each work-group"
                )
            code += "".join(f"#pragma OPENCL EXTENSION {one} : enable\n" for one in needed)
            for space in ("__global", "__local"):
                code += _ADD.format(real=real, bits=bits, exchange=exchange, space=space)
    return code and f'#line 1 "{OURS}"\n{code}'
