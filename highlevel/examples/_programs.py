"""Building the kernels in this folder."""

from __future__ import annotations

import functools
import threading
from pathlib import Path
from typing import Any

import highlevel as hl

_FOLDER = Path(__file__).parent
_KEPT = 16
_lock = threading.Lock()
_recent: dict[int, hl.Program] = {}  # by handle, the least recently used first


def build(file: str, device: Any, defines: dict[str, int] | None = None, appended: str = "") -> hl.Program:
    """A program in the context that `device` stands for at this moment.

    `highlevel` shares equal builds within a context while one is alive, so keeping the recent ones spares the compiler.
    """
    source = _text(file) + appended
    program = hl.Program(source, device=device, defines=defines, include_dirs=[_FOLDER], precision="single")
    key = int(program.handle)
    with _lock:
        earlier = _recent.pop(key, None)
        # The earlier one has its kernels ready, unless it was closed and the driver has given its handle out again.
        _recent[key] = program = earlier if earlier is not None and _is_open(earlier) else program
        if len(_recent) > _KEPT:
            del _recent[next(iter(_recent))]
    return program


@functools.cache
def _text(file: str) -> str:
    return (_FOLDER / file).read_text(encoding="utf-8")


def _is_open(program: hl.Program) -> bool:
    try:
        return bool(program.handle)
    except hl.UnloadedError:
        return False
