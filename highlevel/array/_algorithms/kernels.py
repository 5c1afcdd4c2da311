"""Making kernels of this folder's files, in a form that the device can run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from typing import NamedTuple

from ..._codegen.printer import PREAMBLE, with_macros
from .._core.device import Context, KernelSource
from .._core.kernels import Built, built, planned
from .._core.tracing import packing
from .._core.traits import traits

_MOST_LOCAL_MEMORY = 48 << 10  # With more, too few blocks would run side by side.
# The number of a work-group's task. Very many tasks are launched in several parts, each with an offset.
_TASK = "(get_global_offset(0) / BLOCK + get_group_id(0))"


class Form(NamedTuple):
    """All that a plan may know of the device."""

    block: int  # 1 stands for a processor's algorithms, in which each work-item is a task of its own
    local_bytes: int  # for each work-item
    width: int  # the lanes of a processor's vectors
    compute_units: int
    options: str
    has_stacks: bool  # whether a work-item may have much private data, as on a processor
    argument_bytes: int  # the most that a kernel's arguments may have together

    @property
    def gpu(self) -> bool:
        return self.block > 1

    def items(self, most: int, each: int, besides: int = 0) -> int:
        """The largest odd number of items of `each` bytes for which a work-item has local memory."""
        return max(min(most, (self.local_bytes - besides) // each) - 1, 0) | 1


def forms_of(context: Context) -> list[Form]:
    """The forms to try, the best first. The last asks nothing of the device."""
    return planned(traits(context), "forms", lambda: _forms(context))


def _forms(context: Context) -> list[Form]:
    known, device = traits(context), context.device
    local_memory = min(device.local_memory_size, _MOST_LOCAL_MEMORY)
    blocks = [block for block in (256, 64) if known.gpu and block <= min(known.block, local_memory // 128)]
    facts = known.native_width, device.compute_units, known.options, not known.gpu, known.argument_bytes
    return [Form(block, local_memory // block, *facts) for block in [*blocks, 1]]


def build_fitting(
    context: Context, sources: Callable[[Form], Sequence[KernelSource]], block: Callable[[Form], int] | None = None
) -> tuple[Form, list[Built]]:
    """Some kernels, in the first form in which they all fit the device. They may have a smaller `block` than it."""
    for form in forms_of(context):
        size = form.block if block is None else block(form)
        made = [built(context, source, lambda: source, size) for source in sources(form)]  # noqa: B023
        if all(one.fits for one in made):
            break
    return form, made


def program(form: Form, defines: Mapping[str, object], *files: str) -> str:
    """Some files after their macros."""
    return PREAMBLE + with_macros({"BLOCK": form.block, "TASK": _TASK, **defines}, map(read_file, files))


@functools.cache
def read_file(file: str) -> str:
    return resources.files(__package__).joinpath(file).read_text(encoding="utf-8")


def vector_defines(width: int) -> dict[str, object]:
    """WIDTH, and LOAD and STORE, which are `vloadn` and `vstoren` also where that is 1."""
    if width == 1:
        return {"WIDTH": 1, "LOAD(i, from)": "(from)[i]", "STORE(value, i, to)": "((to)[i] = (value))"}
    return {"WIDTH": width, "LOAD": f"vload{width}", "STORE": f"vstore{width}"}


def longs(*values: int) -> bytes:
    return packing(len(values))(*values)


def pieces(total: int, each: int) -> int:
    """How many pieces of at most `each` a total takes."""
    return -(-total // each)


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()
