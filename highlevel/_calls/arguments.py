"""Sorting what a call was given into the kernel's arguments and the options of its launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import ArgumentError
from .._launch.geometry import Options, check_block, sizes
from .._launch.kernel import NOTHING
from .kernel import UserKernel

SWITCHES = ("inplace", "checked")  # the options that are no sizes


def arrange(kernel: UserKernel, values: Sequence[Any], named: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The arguments in order, and the launch options by name."""
    arranged, options = list(values), {}
    if len(arranged) == kernel.arity + 1:
        options["threads"] = arranged.pop()
    if len(arranged) > kernel.arity:
        raise ArgumentError(f"{_takes(kernel)}, and perhaps a thread count, but it got {len(values)}")
    arranged += [NOTHING] * (kernel.arity - len(arranged))
    for name, value in named.items():
        index = index_of_keyword(kernel, name)
        if name in options if index is None else arranged[index] is not NOTHING:
            raise ArgumentError(f"{kernel.name} got '{name}' twice")
        if index is None:
            options[name] = value
        else:
            arranged[index] = value
    if len(values) < kernel.arity:
        absent = [f"'{one.name}'" for one in kernel.parameters if arranged[one.index] is NOTHING]
        if absent:
            raise ArgumentError(f"{_takes(kernel)}, and the call lacks {', '.join(absent)}")
    return arranged, options


def index_of_keyword(kernel: UserKernel, name: str) -> int | None:
    """The index of the parameter that a keyword names, or None for a launch option."""
    index = kernel.indices.get(name)
    if index is None and name not in Options._fields:
        raise ArgumentError(f"{_takes(kernel)}, and '{name}' is neither one of them nor {', '.join(Options._fields)}")
    return index


def changed(kernel: UserKernel, options: Options, given: Mapping[str, Any]) -> Options:
    """The options with some replaced, and checked for a kernel."""
    try:
        options = replaced(options, given)
        if options.block:
            check_block(options.block, kernel.limits)
    except ArgumentError as error:
        raise ArgumentError(f"{kernel.name}: {error}") from None
    return options


def replaced(options: Options, given: Mapping[str, Any]) -> Options:
    """None leaves an option as it is."""
    for name, value in given.items():
        if name in SWITCHES and value not in (None, True, False):
            raise ArgumentError(f"{name} is True or False")
        if value is not None:
            options = options._replace(**{name: bool(value) if name in SWITCHES else sizes(value, name)})  # type: ignore[arg-type]
    return options


def _takes(kernel: UserKernel) -> str:
    return f"{kernel.name} takes {kernel.arity} arguments ({', '.join(kernel.indices)})"
