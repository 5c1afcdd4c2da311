"""What to do about a failed build whose text is CUDA, or lacks what its own host program would have given it."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .branches import defined_names
from .lexing import IDENTIFIER, Unreadable, mask
from .outline import Outline, calls_among
from .parser.types import DOUBLE, FLOAT, target_of
from .source import Source

_FIRST_ERROR = re.compile(r"^(?P<file>.+?):\d+:\d+: (?:fatal )?error: (?P<message>.*)", re.MULTILINE)
_HEADER = re.compile(r"'(.+)' file not found")
_UNDECLARED = re.compile(r"(?:undeclared identifier|unknown type name|(?:declaration of|undeclared) function) '(\w+)'")
_UNRESOLVED = re.compile(r"Unresolved extern function '(\w+)'")  # NVIDIA finds this only when it links.
_ATOMIC = re.compile(r"error: .*atom(?:ic)?_(add|sub|inc|dec)'")  # NVIDIA's atomic_add is a macro for atom_add.
_FOR_CUDA = {
    "__global__": "__kernel, with __global before the type of each pointer parameter",
    "__device__": "nothing",
    "__host__": "nothing",
    "__forceinline__": "inline",
    "__shared__": "__local",
    "__constant__": "__constant",
    "threadIdx": "get_local_id(0) for .x",
    "blockIdx": "get_group_id(0) for .x, and get_global_id(0) for blockIdx.x * blockDim.x + threadIdx.x",
    "blockDim": "get_local_size(0) for .x",
    "gridDim": "get_num_groups(0) for .x",
    "__syncthreads": "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    "atomicAdd": "atomic_add, atomic_add_float or atomic_add_double",
    "atomicCAS": "atomic_cmpxchg",
    "atomicExch": "atomic_xchg",
    "atomicMax": "atomic_max",
    "atomicMin": "atomic_min",
}


def advise(log: str, source: Source, outline: Callable[[], Outline | None]) -> str:
    """Advice on the first error of a rewritten log, from which the others often follow."""
    if advice := _for_cuda(log, mask(source.text)) or _for_atomics(log, outline):
        return advice
    error = _FIRST_ERROR.search(log)
    if not error:
        name = _UNRESOLVED.search(log)
        return _for_macro(name[1]) if name and name[1].isupper() else ""
    if header := _HEADER.match(error["message"]):
        return _for_header(header[1], error["file"], source)
    name = _UNDECLARED.search(error["message"])
    if name and name[1].isupper() and len(name[1]) > 1 and not name[1].startswith(("CL_", "CLK_")):
        return _for_macro(name[1])
    if name and "identifier" not in name[0] and "did you mean" not in error["message"]:
        return f"If another file defines {name[1]}, load a text that has an #include line for each file, in order."
    return ""


def _for_cuda(log: str, code: str) -> str:
    """The log must show one of the words, since a portable source has them in branches that are not compiled."""
    words = {*IDENTIFIER.findall(code)} - defined_names(code)
    used = [word for word in _FOR_CUDA if word in words]
    if {*IDENTIFIER.findall(log)}.isdisjoint([*used, *{"cuda", "cuda_runtime"} & words]):
        return ""
    spellings = [f"  {word}: {_FOR_CUDA[word]}" for word in used]
    spellings += ['  extern "C": nothing'] * ('extern "C"' in code)
    spellings += ["  CUDA's headers: nothing"] * bool({"cuda", "cuda_runtime"} & words)
    return "\n".join(["This is CUDA C, and a kernel must be OpenCL C. Write, in place of", *spellings])


def _for_atomics(log: str, outline: Callable[[], Outline | None]) -> str:
    refused = {f"{prefix}_{name}" for name in _ATOMIC.findall(log) for prefix in ("atom", "atomic")}
    found = outline() if refused else None
    for function in (one for overloads in found.functions.values() for one in overloads) if found else ():
        assert found
        with suppress(Unreadable):
            for call in calls_among(found.nodes(function)):
                target = target_of(call.arguments[0].type) if call.name in refused and call.arguments else None
                if target and target.plain in (FLOAT, DOUBLE):
                    real = "float" if target.plain is FLOAT else "double"
                    return f"{call.name} is for integers. To add to a {real}, call atomic_add_{real}(pointer, value)."
    return ""


def _for_macro(name: str) -> str:
    return f'If {name} is a macro that the host is to set, give it in defines={{"{name}": ...}}.'


def _for_header(header: str, includer: str, source: Source) -> str:
    beside = [] if includer == "<source>" else [Path(includer).parent]
    main = [source.path.parent] if source.path else []
    folders = dict.fromkeys(str(folder) for folder in [*beside, *source.include_dirs, *main] if folder != Path())
    wanted = 'the folder "cl" of the pyopencl package' if header.startswith("pyopencl-") else "its folder"
    return f"{header} is not in {' or '.join([*folders, 'the working folder'])}. Add {wanted} to include_dirs."
