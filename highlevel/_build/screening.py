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
from .._source.source import Source


def screen(source: Source, device: Device, text: str, outline: Callable[[], Outline | None]) -> None:
    """`outline` is called only for a text that a quick look finds suspect."""
    looks: dict[str, Callable[[], bool]] = {
        "undefined data": lambda: "extern" in text,
        "recursion": lambda: recursion.may_recurse(text),
        "program variables": lambda: asks_for_opencl_2(source.flags),
    }
    suspected = [fault for fault in quirks.crashes_in_a_build_on(device) if looks[fault]()]
    if suspected and (found := outline()):
        with suppress(Unreadable, RecursionError):
            for reason in _reasons(found, suspected, device):
                raise BuildError(f"{source.name}: {reason}")


def undefined(function: str, name: str) -> str:
    return f"{function} uses {name}, which is declared extern and defined nowhere: include its definition"


def recursive(function: str, cycle: list[str]) -> str:
    return f"OpenCL C has no recursion, and {function} reaches {' -> '.join(cycle)}: write it as a loop"


def _reasons(outline: Outline, suspected: list[str], device: Device) -> Iterator[str]:
    kernels = [name for name, (first, *_) in outline.functions.items() if first.is_kernel]
    for kernel in kernels:
        if "undefined data" in suspected:
            yield from (undefined(kernel, name) for name in variables.undefined_in(outline, kernel))
        cycle = recursion.cycle_in(outline, kernel) if "recursion" in suspected else []
        if cycle and all(len(outline.functions[name]) == 1 for name in cycle):  # An overload may call another.
            yield recursive(kernel, cycle)
    for variable in variables.variables_of(outline) if "program variables" in suspected else ():
        if variable.is_global and variables.users_of(outline, variable, kernels):
            yield f"{device.name} has no variables at program scope: make {variable.name} __constant, or an argument"
