"""Sources that must not reach a driver, whose compiler would end the process over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from .._driver import quirks
from .._driver.devices import Device
from .._errors import BuildError
from .._source import recursion, variables
from .._source.lexing import Unreadable
from .._source.options import asks_for_opencl_2
from .._source.outline import Outline
from .._source.parser.tree import CFunction
from .._source.source import Source


def screen(source: Source, device: Device, outline: Callable[[], Outline | None]) -> None:
    """`outline` is called only for a driver that has such faults."""
    suspected = list(quirks.crashes_in_a_build_on(device))
    if suspected and (found := outline()):
        with suppress(Unreadable, RecursionError):
            for reason in _reasons(found, suspected, asks_for_opencl_2(source.flags), device):
                raise BuildError(f"{source.name}: {reason}")


def undefined(function: str, name: str) -> str:
    return f"{function} uses {name}, which is declared extern and defined nowhere: include its definition"


def recursive(function: str, cycle: list[CFunction]) -> str:
    path = " -> ".join(one.name for one in cycle)
    return f"OpenCL C has no recursion, and {function} reaches {path}: write it as a loop"


def _reasons(outline: Outline, suspected: list[str], has_variables: bool, device: Device) -> Iterator[str]:
    kernels = [name for name, (first, *_) in outline.functions.items() if first.is_kernel]
    for kernel in kernels:
        if "undefined data" in suspected:
            yield from (undefined(kernel, name) for name in variables.undefined_in(outline, kernel))
        if "recursion" in suspected and (cycle := recursion.cycle_in(outline, kernel, only_certain=True)):
            yield recursive(kernel, cycle)
    for variable in variables.variables_of(outline) if "program variables" in suspected and has_variables else ():
        if variable.is_global and variables.users_of(outline, variable, kernels):
            yield f"{device.name} has no variables at program scope: make {variable.name} __constant, or an argument"
