"""The typed expression graph of single operations, `fuse` and `ufunc`, and its text in OpenCL C."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from string import Template
from typing import NamedTuple

from .dtypes import COMPLEX128, DOUBLES, DType, c_name


@dataclass(frozen=True, eq=False)
class Operation:
    """A function of elements of fixed dtypes. Each is made once, so it compares by identity.

    `template` is a C expression of $a, $b and so on. $T is the type of $a and $R that of the result. With integers,
    $U is the unsigned type of $a's size, and $W one in which arithmetic wraps. $all is `all` for vectors.
    """

    name: str
    inputs: tuple[DType, ...]
    dtype: DType
    template: str
    helpers: tuple[str, ...] = ()  # definitions that the template needs, each guarded against a second copy
    takes_vectors: bool | str = True  # or a template for when it does. Else it is applied to one lane after another.

    def text(self, operands: Sequence[str], width: int) -> str:
        whole = self._filled(self.template, operands, width)
        if width == 1 or self.takes_vectors is True:
            return whole
        each = (self.text([f"{operand}.s{lane:x}" for operand in operands], 1) for lane in range(width))
        lanes = f"({c_name(self.dtype, width)})({', '.join(each)})"
        if self.takes_vectors is False or width <= 4:  # A GPU computes lane by lane anyway.
            return lanes
        return f"{self._filled(self.takes_vectors, operands, width)} ? ({whole}) : {lanes}"

    def _filled(self, template: str, operands: Sequence[str], width: int) -> str:
        first, suffix = c_name(self.inputs[0], width), str(width) if width > 1 else ""
        return Template(template).substitute(
            dict(zip(operand_names(len(operands)), operands, strict=True)),
            T=first,
            R=c_name(self.dtype, width),
            U="u" + first.removeprefix("u"),
            W=("ulong" if self.inputs[0].itemsize == 8 else "uint") + suffix,
            N=suffix,
            all="all" if width > 1 else "",
        )


def operand_names(count: int) -> list[str]:
    return [chr(ord("a") + index) if index < 26 else f"operand{index}" for index in range(count)]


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
    def dtype(self) -> DType:
        """Of the first result."""
        return self.dtypes[self.results[0]]

    @property
    def vectorizes(self) -> bool:
        """A complex number is a vector of two already."""
        return all(dtype.kind != "c" for dtype in self.dtypes)

    @property
    def needs_fp64(self) -> bool:
        return any(dtype in DOUBLES for dtype in self.dtypes)

    @property
    def label(self) -> str:
        """What a profile calls its kernel."""
        names = list(dict.fromkeys(operation.name for operation, _ in self.steps)) or ["copy"]
        return ", ".join([name for name in names if name not in ("astype", "copy")] or names[:1])

    def name(self, value: int) -> str:
        """A value's variable. The prefix keeps it from hiding a user's function."""
        inputs, numbers = len(self.inputs), len(self.numbers)
        if value < inputs:
            return f"xp_in{value}"
        return f"xp_n{value - inputs}" if value < inputs + numbers else f"xp_t{value - inputs - numbers}"

    def helpers(self) -> str:
        return "".join(dict.fromkeys(text for operation, _ in self.steps for text in operation.helpers))

    def statements(self, width: int) -> list[str]:
        """One temporary for each step. The inputs and numbers must be in scope, as vectors of this width."""
        first = len(self.inputs) + len(self.numbers)
        return [
            f"const {c_name(operation.dtype, width)} {self.name(first + index)} = "
            f"{operation.text([self.name(operand) for operand in operands], width)};"
            for index, (operation, operands) in enumerate(self.steps)
        ]

    def function(self, name: str, width: int = 1) -> str:
        """The definition of a C function from the inputs and numbers to the first result."""
        leaves = enumerate([*self.inputs, *self.numbers])
        parameters = ", ".join(f"{c_name(dtype, width)} {self.name(value)}" for value, dtype in leaves)
        body = "".join(f"    {line}\n" for line in [*self.statements(width), f"return {self.name(self.results[0])};"])
        return f"{self.helpers()}{c_name(self.dtype, width)} {name}({parameters or 'void'})\n{{\n{body}}}\n"

    def number_fields(self) -> str:
        """The members of a struct that hold the numbers, as `pack_number` lays them out."""
        fields = []
        for index, dtype in enumerate(self.numbers):
            if dtype == COMPLEX128:  # A double2 would need more alignment than the other members.
                fields.append(f"double number{index}, imaginary{index};")
            else:
                fields.append(f"{c_name(dtype)} number{index} __attribute__((aligned(8)));")
        return " ".join(fields)

    def number_values(self, struct: str) -> list[str]:
        return [
            f"(double2)({struct}.number{index}, {struct}.imaginary{index})"
            if dtype == COMPLEX128
            else f"{struct}.number{index}"
            for index, dtype in enumerate(self.numbers)
        ]

    def call(self, name: str, loads: Sequence[str], struct: str) -> str:
        """A call of what `function` defines."""
        return f"{name}({', '.join([*loads, *self.number_values(struct)])})"


def preamble(fp64: bool) -> str:
    """The start of every program. Contraction is off, so that a fused expression rounds like the unfused one."""
    return "#pragma OPENCL FP_CONTRACT OFF\n" + "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" * fp64
