"""The expression graph of single operations, `fuse` and `ufunc`, and its statements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._codegen.expressions import Value, builtin, variable, vector
from ..._codegen.printer import Definition, define
from ..._codegen.statements import Body, Instruction, return_
from ..._codegen.types import Type
from .dtypes import DType, c_type
from .shapes import Shape


@dataclass(frozen=True, eq=False)
class Operation:
    """A function of elements of fixed dtypes. Each is made once, so it compares by identity."""

    name: str
    inputs: tuple[DType, ...]
    dtype: DType
    rule: Callable[..., Value | Instruction]  # It takes variables. One that only changes memory gives a statement.


Layout = tuple[Shape, Shape]  # a shape and its strides
# It checks a call, and gives its operation and its result's layout; or None, if the call depends on a number's value.
# It takes the context, the function, the operands, the target, and a layout that was asked for.
Choose = Callable[[Any, Any, Sequence[Any], Any, Any], tuple[Operation, Layout] | None]


class Dataflow(NamedTuple):
    """Steps that compute some results from the elements of arrays and from numbers. It holds no size and no value.

    Values are numbered: first the inputs, then the numbers, then each step's result.
    """

    inputs: tuple[DType, ...]
    numbers: tuple[DType, ...]
    steps: tuple[tuple[Operation, tuple[int, ...]], ...]
    results: tuple[int, ...]

    @staticmethod
    def of(operation: Operation) -> Dataflow:
        count = len(operation.inputs)
        return Dataflow(operation.inputs, (), ((operation, tuple(range(count))),), (count,))

    @property
    def dtypes(self) -> list[DType]:
        """Of all values."""
        return [*self.inputs, *self.numbers, *(operation.dtype for operation, _ in self.steps)]

    @property
    def vectorizes(self) -> bool:
        """A complex number is a vector of two already."""
        return all(dtype.kind not in "cV" for dtype in self.dtypes)

    @property
    def label(self) -> str:
        """What a profile calls its kernel."""
        names = list(dict.fromkeys(operation.name for operation, _ in self.steps)) or ["copy"]
        return ", ".join([name for name in names if name not in ("astype", "copy")] or names[:1])

    def compute(self, body: Body, leaves: Sequence[Value], width: int) -> list[Value]:
        """Add a variable for each step, and give those of the results. The prefix keeps them from hiding a function."""
        # Any byte but 0 is true, as in NumPy, and the operations count on 1.
        values = [builtin("min", leaf, 1) if leaf.type.kind == "b" else leaf for leaf in leaves]
        for index, (operation, operands) in enumerate(self.steps):
            made = operation.rule(*[values[operand] for operand in operands])
            if isinstance(made, Value):
                values.append(body.let(f"xp_t{index}", made, c_type(operation.dtype, width)))
            else:
                body.append(made)
                values.append(values[0])  # Nothing reads it.
        return [values[result] for result in self.results]

    def function(self, name: str, width: int = 1) -> Definition:
        """From the inputs and numbers to the first result."""
        leaves = [variable(f"xp_in{i}", c_type(dtype, width)) for i, dtype in enumerate(self.inputs + self.numbers)]
        result = self.compute(body := Body(), leaves, width)[0]
        return define(name, result.type, leaves, [body, return_(result)])

    def number_members(self) -> tuple[tuple[str, Type], ...]:
        """Where a struct has the numbers. Each is an array that fills whole words, as `pack_number` lays them out."""
        types = [c_type(dtype) for dtype in self.numbers]
        return tuple((f"number{i}", one.part.array(max(one.size, 8) // one.part.size)) for i, one in enumerate(types))

    def number_values(self, struct: Value) -> list[Value]:
        members = [(struct.member(f"number{i}"), c_type(dtype)) for i, dtype in enumerate(self.numbers)]
        return [vector(type, parts[0], parts[1]) if type.kind == "c" else parts[0] for parts, type in members]
