"""What to do about a failed build whose text is sound, but lacks what its own host program would have given it."""

from __future__ import annotations

import re
from pathlib import Path

from .source import Source

_FIRST_ERROR = re.compile(r"^(?P<file>.+?):\d+:\d+: (?:fatal )?error: (?P<message>.*)", re.MULTILINE)
_HEADER = re.compile(r"'(.+)' file not found")
_UNDECLARED = re.compile(r"(?:undeclared identifier|unknown type name|(?:declaration of|undeclared) function) '(\w+)'")
_UNRESOLVED = re.compile(r"Unresolved extern function '(\w+)'")  # NVIDIA finds this only when it links.


def advise(log: str, source: Source) -> str:
    """Advice on the first error of a rewritten log, from which the others often follow."""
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


def _for_macro(name: str) -> str:
    return f'If {name} is a macro that the host is to set, give it in defines={{"{name}": ...}}.'


def _for_header(header: str, includer: str, source: Source) -> str:
    beside = [] if includer == "<source>" else [Path(includer).parent]
    main = [source.path.parent] if source.path else []
    folders = dict.fromkeys(str(folder) for folder in [*beside, *source.include_dirs, *main] if folder != Path())
    wanted = 'the folder "cl" of the pyopencl package' if header.startswith("pyopencl-") else "its folder"
    return f"{header} is not in {' or '.join([*folders, 'the working folder'])}. Add {wanted} to include_dirs."
