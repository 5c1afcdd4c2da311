"""Finding the names that a recording's block has bound to other device data, as `x = x + 1` and `a, b = b, a` do.

A replay runs no Python, so it would start from the old data each time.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import itertools
import math
import sys
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from .._data.resident import Resident
from .._data.strided import Strided
from .._memory.allocation import Allocation
from .._streams.recording import Recording

_MOST_OBJECTS = 50_000  # The search goes from the block's own variables outwards, and ends after so many.
_LIBRARIES = sys.stdlib_module_names | {"highlevel", "numpy", "rawcl"}  # They hold none of the user's data.
_Path = tuple[str, ...]  # a variable, and then attributes and items as Python spells them


class _Elements(NamedTuple):
    """Which elements of an allocation a name stands for, and in what order."""

    allocation: Allocation
    offset: int
    layout: object

    @staticmethod
    def of(data: Resident | Strided) -> _Elements:
        is_plain = isinstance(data, Resident) or data._is_contiguous
        layout = math.prod(data._shape) if is_plain else (data._shape, data._strides)  # type: ignore[union-attr]
        return _Elements(data._allocation, data._offset, layout)


class Bindings:
    """The device data that the caller's code can reach by name, at the start of a block."""

    def __init__(self) -> None:
        frame = _users_frame()
        self._code, self._start, self._before = frame.f_code, frame.f_lasti, _reachable(frame)

    def rebound(self, recording: Recording) -> dict[str, Allocation]:
        """At the block's end: the names that had data which it has used, and that now have other data."""
        frame, written_at, found = _users_frame(), recording.written_at, dict[Allocation, str]()
        before = {path: old for path, old in self._before.items() if old.allocation in recording.uses}
        after = _reachable(frame) if before and frame.f_code is self._code else {}
        for path, old in before.items():
            if (new := after.get(path, old)) != old and not _is_set_first(self._code, path[0], self._start):
                # A block that ends by storing its new data in the old place does iterate.
                is_stored_back = written_at.get(old.allocation, -1) > written_at.get(new.allocation, math.inf)
                if not (is_stored_back and new.allocation in recording.made):
                    found.setdefault(old.allocation, "".join(path))
        return {name: allocation for allocation, name in found.items()}


def _users_frame() -> FrameType:
    """The one with the `with` statement, which may be behind a context manager of the user's."""
    frame = sys._getframe()
    while (caller := frame.f_back) and (
        _package_of(frame) in ("highlevel", "contextlib")
        or (_package_of(caller) == "contextlib" and frame.f_code.co_flags & inspect.CO_GENERATOR)
        or frame.f_code.co_name in ("__enter__", "__exit__")
    ):
        frame = caller
    return frame


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_set_first(code: CodeType, name: str, start: int) -> bool:
    """Whether a block surely gives a variable a value before it reads it, as it does a loop's."""
    import dis  # Importing it would delay every program's start.

    skipped_to = 0  # Up to here, an `if` may leave instructions out.
    for instruction in [one for one in dis.get_instructions(code) if one.offset > start]:
        if "JUMP" in instruction.opname and "IF" in instruction.opname:
            skipped_to = max(skipped_to, instruction.argval)
        elif not instruction.opname.endswith(("_CONST", "_ATTR", "_METHOD")):
            # One instruction may stand for two, as STORE_FAST_LOAD_FAST does.
            actions = [word for word in instruction.opname.split("_") if word in ("LOAD", "STORE")]
            names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
            for action, named in zip(actions, names, strict=False):
                if named == name and (action == "LOAD" or instruction.offset >= skipped_to):
                    return action == "STORE"
    return False


def _reachable(frame: FrameType) -> dict[_Path, _Elements]:
    code, local = frame.f_code, frame.f_locals
    names = {*code.co_names, *code.co_varnames, *code.co_cellvars, *code.co_freevars}
    waiting: collections.deque[tuple[_Path, Any]] = collections.deque()
    for name in sorted(names):
        waiting.append(((name,), local[name] if name in local else frame.f_globals.get(name)))
    # Before Python 3.13 that is a copy, which would keep every value alive. The user may have it too, from `locals()`.
    if code.co_flags & inspect.CO_OPTIMIZED and type(local) is dict and sys.getrefcount(local) <= 3:
        local.clear()
    found, seen, room = {}, set(), _MOST_OBJECTS
    while waiting:
        path, value = waiting.popleft()
        if issubclass(type(value), (Resident, Strided)):
            found[path] = _Elements.of(value)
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
        items = list(base.__iter__(value))
        if len(items) < 100 or type(items[0]) not in (int, float, str):  # A table of numbers may be very long.
            yield from (("[-1]", last) for last in items[-1:])  # The block may append to it.
            yield from ((f"[{index}]", item) for index, item in enumerate(items))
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
