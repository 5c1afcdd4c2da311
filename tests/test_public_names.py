"""What has been released keeps working, so a change to a public name or signature must be a decision.

After adding to the interface, rewrite the list with `python -m tests.test_public_names`. Its diff may only add.
"""

import ctypes
import enum
import inspect
from pathlib import Path

import pytest

import highlevel as hl
import highlevel.array as xp
import rawcl
from highlevel import language, numba

LIST = Path(__file__).with_name("public_names.txt")


def signature(function):
    """Without annotations, whose text differs between versions of Python."""
    found = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(found.replace(parameters=parameters, return_annotation=found.empty))


def describe(name, thing, instances):
    if isinstance(thing, enum.EnumMeta):
        yield from (f"{name}.{member}" for member in thing.__members__)
    if isinstance(thing, type) and issubclass(thing, ctypes.Structure | ctypes.Union):
        yield f"{name} {' '.join(field[0] for field in getattr(thing, '_fields_', ()))}".strip()
    elif isinstance(thing, type) and not isinstance(thing, enum.EnumMeta):
        yield name
        ours = [base for base in thing.__mro__ if base.__module__.startswith(("highlevel", "rawcl"))]
        members = {key: value for base in reversed(ours) for key, value in vars(base).items()}
        members |= dict.fromkeys([*getattr(thing, "__dataclass_fields__", ()), *instances.get(thing, ())])
        for key, value in members.items():
            value = getattr(thing, key) if thing is xp.Array else getattr(value, "__func__", value)
            if not key.startswith("_") or (key == "__init__" and thing not in instances and inspect.isfunction(value)):
                yield f"{name}.{key}{signature(value) if inspect.isfunction(value) else ''}"
    else:
        yield name + (signature(thing) if inspect.isfunction(thing) and not name.startswith("rawcl.c.") else "")


def current():
    device, function = hl.current_device(), hl.load("__kernel void k(int n) {}")
    # Users get these from the package and do not make them, so their constructors are not public.
    made = [device, device.platform, function, function.bind(1, threads=1), hl.Memory.allocate(1, int)]
    instances = {type(one): vars(one) for one in made} | {
        hl.Image: (),
        hl.KernelArg: (),
        xp.Array: (),
        xp.flatiter: (),
        rawcl.Driver: ("c", "CL"),
    }
    instances |= dict.fromkeys([hl.Event, hl.Future, hl.Graph, hl.Profile], ())
    instances |= dict.fromkeys([hl.symbolic.Expression, hl.symbolic.Statement, hl.symbolic.Function], ())
    lines = {"highlevel.Context.device"} & {f"highlevel.Context.{key}" for key in vars(hl.Context())}
    for module in (
        rawcl,
        rawcl.c,
        hl,
        hl.symbolic,
        hl.examples,
        language,
        numba,
        numba.cuda,
        numba.cuda.random,
        xp,
        xp.fft,
        xp.lib.stride_tricks,
        xp.linalg,
        xp.random,
    ):
        for name in getattr(module, "__all__", None) or [name for name in dir(module) if not name.startswith("_")]:
            lines.update(describe(f"{module.__name__}.{name}", getattr(module, name), instances))
    return lines


@pytest.mark.once
def test_the_public_names_are_the_listed_ones():
    listed, found = set(LIST.read_text().splitlines()), current()
    assert sorted(listed - found) == [], "these were released, and have gone or changed"
    assert sorted(found - listed) == [], "these would become public: list them, or make them private"


@pytest.mark.once
def test_the_reference_has_words_for_every_name_that_we_wrote():
    bare = []
    for module in (
        hl,
        hl.symbolic,
        hl.examples,
        language,
        numba,
        numba.cuda,
        numba.cuda.random,
        xp,
        xp.fft,
        xp.lib.stride_tricks,
        xp.linalg,
        xp.random,
    ):
        for name in module.__all__:
            thing = getattr(module, name)
            members = inspect.getmembers(thing) if isinstance(thing, type) else []
            for key, one in [(name, thing), *[(f"{name}.{key}", value) for key, value in members if key[0] != "_"]]:
                is_ours = str(getattr(getattr(one, "fget", one), "__module__", "")).startswith("highlevel")
                bare += [key] if is_ours and not inspect.getdoc(one) else []
    assert bare == []


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in sorted(current())))
