"""A call that comes again with the same forms and sizes, written out as Python code that tests for just that."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

from ..._data.memory import Memory
from ..._launch.kernel import NOTHING
from ...array._core.dtypes import real_of
from .._reading import ABSENT
from .._translation import Translation
from .._tree import Storage
from .placing import alignment_of, unit_of
from .plans import LaunchPlan

_TEMPLATE = """
def make({constants}):
    def maker(otherwise):
        def call({parameters} *more, **named):
            try:
                data = not more and not named and {tests} and pack({packed}) + layout
            except (ValueError, OverflowError, StructError):
                data = None
            if not data:
                return otherwise(({values} *more,), named)
            launch({allocations} data)
            return outputs(({returned}))

        return call

    return maker
"""
Call = Callable[..., Any]


class WarmCall:
    """`maker` takes what to call with the arguments of any other call, in which NOTHING stands for a missing one."""

    def __init__(
        self,
        translation: Translation,
        plan: LaunchPlan,
        forms: Sequence[Any],
        leaves: Sequence[Any],
        outputs: Callable[[Any], Any],
        returned: Sequence[int],
    ) -> None:
        self._translation, self._leaves = translation, leaves
        self._constants: list[Any] = []
        self._tests: list[str] = []
        self._packed: list[str] = []
        self._codes, self._count = "=", 0
        for number, form in enumerate(forms):
            self._test(f"value{number}", form)
        for number, (holder, name, how, _, form) in enumerate(translation.captures):
            owner, key = self._name(holder), self._name(name)
            read = {"global": f"{owner}.get({key}, ABSENT)", "cell": f"{owner}.cell_contents"}
            read["attribute"] = f"getattr({owner}, {key}, ABSENT)"
            if form[0] == "known":
                self._test(read[how], form)
            else:
                self._tests.append(f"(captured{number} := {read[how]}) is not ABSENT")
                self._test(f"captured{number}", form)
        self._tests += [f"{self._name(low)} <= leaf{at} <= {self._name(high)}" for at, (low, high) in plan.box.items()]
        self._test_sharing()
        values = [f"value{number}" for number in range(len(forms))]
        make = _compiled(
            constants=", ".join(
                ["launch", "pack", "layout", "outputs", *(f"c{at}" for at in range(len(self._constants)))]
            ),
            parameters="".join(f"{one}=NOTHING, " for one in values) + "/," * bool(values),
            tests=" and ".join(self._tests or ["True"]),
            packed=", ".join(self._packed),
            values="".join(f"{one}, " for one in values),
            allocations="".join(f"allocation{one.number}, " for one in translation.arrays),
            returned="".join(f"{values[at]}, " for at in returned),
        )
        pack = struct.Struct(self._codes + "8x" * (not leaves)).pack
        self.maker: Callable[[Call], Call] = make(plan.call, pack, plan.layout, outputs, *self._constants)

    def _name(self, constant: Any) -> str:
        self._constants.append(constant)
        return f"c{len(self._constants) - 1}"

    def _test(self, value: str, form: tuple[Any, ...]) -> None:
        kind, tests, name = form[0], self._tests, self._name
        if kind == "known":
            tests.append(f"{value} is {name(form[1].value)}")
        elif kind == "constant":
            tests.append(f"type({value}) is {name(form[1])} and {value} == {name(form[3])}")
        elif kind == "tuple":
            tests.append(f"type({value}) is {name(form[1])} and len({value}) == {len(form) - 2}")
            for place, inner in enumerate(form[2:]):
                self._test(f"{value}[{place}]", inner)
        else:
            number, self._count = self._count, self._count + 1
            leaf, described = f"leaf{number}", self._translation.leaves[number]
            tests.append(f"type({leaf} := {value}) is {name(type(self._leaves[number]))}")
            if isinstance(described, Storage):
                self._test_array(leaf, described, self._leaves[number])
            else:
                dtype = described[1]
                self._packed += [f"{leaf}.real", f"{leaf}.imag"] if dtype.kind == "c" else [leaf]
                code = real_of(dtype).char if dtype.kind in "bfc" else {1: "b", 2: "h", 4: "i", 8: "q"}[dtype.itemsize]
                code = code.upper() if dtype.kind == "u" else code
                self._codes += code * (1 + (dtype.kind == "c")) + "x" * (8 - dtype.itemsize)

    def _test_array(self, leaf: str, storage: Storage, array: Any) -> None:
        tests, name, unit = self._tests, self._name, unit_of(storage)
        if type(array) is Memory:
            tests.append(f"{leaf}._form == {name(array._form)} and not {leaf}._offset % {alignment_of(storage.dtype)}")
            self._packed.append(f"{leaf}._offset // {unit}")
        else:
            tests.append(f"{leaf}._shape == {name(array._shape)} and {leaf}._strides == {name(array._strides)}")
            tests.append(f"{leaf}._dtype is {name(array._dtype)}")
            tests += [f"{leaf}._writable"] * (storage in self._translation.found.written)
            self._packed.append(f"{leaf}._offset" + f" * {storage.dtype.itemsize}" * storage.has_fields)
        tests.append(f"(allocation{storage.number} := {leaf}._allocation).runtime is {name(array._allocation.runtime)}")
        self._codes += "q"

    def _test_sharing(self) -> None:
        """The arrays must overlap just as they did."""
        for one, other in self._translation.rivals:
            (a, b), (left, right) = (one.number, other.number), (self._leaves[one.number], self._leaves[other.number])
            self._tests.append(f"allocation{a} is{' not' * (left._allocation is not right._allocation)} allocation{b}")
            if left._allocation is right._allocation:
                sizes = [1 if type(x) is Memory else x._dtype.itemsize for x in (left, right)]
                distance = self._name(left._offset * sizes[0] - right._offset * sizes[1])
                self._tests.append(f"leaf{a}._offset * {sizes[0]} - leaf{b}._offset * {sizes[1]} == {distance}")


@functools.lru_cache(maxsize=512)
def _compiled(**parts: str) -> Call:
    """Nothing of a user's text goes into the code."""
    names = {"NOTHING": NOTHING, "ABSENT": ABSENT, "StructError": struct.error}
    exec(compile(_TEMPLATE.format(**parts), f"{__file__} (written out)", "exec"), names)
    return names["make"]  # type: ignore[no-any-return]
