"""Finding the names that a recording's block has bound to other device data, as `x = x + 1` and `a, b = b, a` do.

A replay runs no Python, so it would start from the old data each time.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import itertools
import sys
from collections.abc import Container, Iterable
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from .._data.resident import Resident
from .._data.strided import Strided
from .._memory.allocation import Allocation

_MOST_OBJECTS = 50_000  # The search goes from the block's own variables outwards, and ends after so many.
_LIBRARIES = sys.stdlib_module_names | {"highlevel", "numpy", "rawcl"}  # They hold none of the user's data.
_Path = tuple[str, ...]  # a variable, and then attributes and items as Python spells them


class Bindings:
    """The device data that the caller's code can reach by name, at the start of a block."""

    def __init__(self) -> None:
        frame = _users_frame()
        self._code, self._start, self._before = frame.f_code, frame.f_lasti, _reachable(frame)

    def rebound(self, used: Container[Allocation]) -> dict[str, Allocation]:
        """At the block's end: the names that had data which it has used, and that now have other data."""
        frame = _users_frame()
        before = {path: place for path, place in self._before.items() if place[0] in used}
        after = _reachable(frame) if before and frame.f_code is self._code else {}
        return {
            "".join(path): place[0]
            for path, place in before.items()
            if after.get(path, place) != place and not _is_set_first(self._code, path[0], self._start)
        }


def _users_frame() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("highlevel", "contextlib"):
        frame = frame.f_back
    return frame


def _is_set_first(code: CodeType, name: str, start: int) -> bool:
    """Whether a block gives a variable a value before it reads it, as it does a loop's."""
    import dis  # Importing it would delay every program's start.

    for instruction in dis.get_instructions(code):
        # One instruction may stand for two, as STORE_FAST_LOAD_FAST does.
        actions = [word for word in instruction.opname.split("_") if word in ("LOAD", "STORE")]
        names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
        if instruction.offset > start and not instruction.opname.endswith(("_CONST", "_ATTR", "_METHOD")):
            for action, named in zip(actions, names, strict=False):
                if named == name:
                    return action == "STORE"
    return False


def _reachable(frame: FrameType) -> dict[_Path, tuple[Any, ...]]:
    code, local = frame.f_code, frame.f_locals
    names = {*code.co_names, *code.co_varnames, *code.co_cellvars, *code.co_freevars}
    variables = collections.ChainMap(local, frame.f_globals)
    waiting: collections.deque[tuple[_Path, Any]] = collections.deque(
        ((name,), variables[name]) for name in sorted(names) if name in variables
    )
    if code.co_flags & inspect.CO_OPTIMIZED and type(local) is dict:
        local.clear()  # Before Python 3.13 this is a copy, which would keep every variable's value alive.
    found, seen, room = {}, set(), _MOST_OBJECTS
    while waiting:
        path, value = waiting.popleft()
        if issubclass(type(value), (Resident, Strided)):
            found[path] = value._allocation, value._offset, value._shape, getattr(value, "_strides", None)
        elif id(value) not in seen:
            seen.add(id(value))
            with contextlib.suppress(RuntimeError, ValueError):  # Another thread has changed it, or a cell is empty.
                parts = [((*path, step), part) for step, part in itertools.islice(_parts(value, names), room)]
                waiting += parts
                room -= len(parts)
    return found


def _parts(value: Any, names: set[str]) -> Iterable[tuple[str, Any]]:
    """What an object holds. None of the user's code runs."""
    kind = type(value)
    if issubclass(kind, dict):
        yield from (
            (f"[{key!r}]" if type(key) in (str, int, tuple) else f"[{id(key)}]", x) for key, x in dict.items(value)
        )
    elif base := next((one for one in (list, tuple, collections.deque) if issubclass(kind, one)), None):
        if type(next(base.__iter__(value), None)) not in (int, float, str):  # A table of numbers may be very long.
            yield from ((f"[{index}]", item) for index, item in enumerate(base.__iter__(value)))
    elif kind is MethodType:
        yield from ((".__self__", value.__self__), (".__func__", value.__func__))
    elif kind is functools.partial:
        yield from ((".func", value.func), (".args", value.args), (".keywords", value.keywords))
    elif kind is FunctionType and _is_the_users(value.__module__):
        code, cells = value.__code__, value.__closure__ or ()
        yield from ((f"'s {name}", value.__globals__[name]) for name in code.co_names if name in value.__globals__)
        yield from ((f"'s {name}", cell.cell_contents) for name, cell in zip(code.co_freevars, cells, strict=True))
    elif kind is ModuleType and _is_the_users(value.__name__):
        yield from ((f".{name}", vars(value)[name]) for name in sorted(names & vars(value).keys()))
    elif issubclass(kind, type) and _is_the_users(value.__module__):
        yield from ((f".{name}", part) for name, part in vars(value).items())
    elif kind is SimpleNamespace or _is_the_users(kind.__module__):
        slots = [one for cls in kind.__mro__ for one in vars(cls).values() if inspect.ismemberdescriptor(one)]
        with contextlib.suppress(AttributeError):
            yield from ((f".{name}", part) for name, part in object.__getattribute__(value, "__dict__").items())
        for slot in slots:
            with contextlib.suppress(AttributeError):
                yield f".{slot.__name__}", slot.__get__(value)
        yield ".__class__", kind
    elif callable(value):  # A decorator, such as `fuse`, leaves the user's function here.
        yield "", inspect.getattr_static(value, "__wrapped__", None)


def _is_the_users(module: object) -> bool:
    return not isinstance(module, str) or module == "__main__" or module.partition(".")[0] not in _LIBRARIES
