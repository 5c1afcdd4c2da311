"""Building the kernels in this folder."""

from __future__ import annotations

import functools
from importlib import resources
from typing import Any

from .. import _public as hl

_FOLDER = resources.files("highlevel.examples")


def example_program(file: str, device: Any, defines: dict[str, int] | None = None, appended: str = "") -> hl.Program:
    """A program in the context that `device` stands for at this moment. That context keeps its recent builds."""
    return hl.Program(
        _text(file) + appended, device=device, defines=defines, include_dirs=[_FOLDER], precision="single"
    )


@functools.cache
def _text(file: str) -> str:
    return (_FOLDER / file).read_text(encoding="utf-8")
