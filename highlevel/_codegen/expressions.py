"""Typed expressions: immutable trees, built with Python's operators, which have C's meaning.

A Python number takes the type of what it is combined with. A tree that is ill typed raises TypeError as it is built.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from .._errors import ArgumentError
from .types import INT, SIZE_T, Type, signed, unsigned, values_of

_Node = TypeVar("_Node", bound="Operand")
Needs = tuple[tuple[str, str], ...]  # the names and texts of some definitions, each after those that it uses

_CONDITIONS = {"<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"}
_TESTS = {"isfinite", "isinf", "isnan", "signbit"}


def _operator(symbol: str, reflected: bool = False) -> Callable[[_Node, Any], _Node]:
    def apply(self: _Node, other: Any) -> _Node:
        logical = symbol in "&|" and is_condition(self) and is_condition(other)
        return self._binary(symbol * 2 if logical else symbol, *((other, self) if reflected else (self, other)))

    return apply


class Operand:
    """Python's operators for a tree. Between conditions, `&` and `|` are C's `&&` and `||`."""

    __slots__ = ()
    kind: str
    value: Any

    def _binary(self: _Node, symbol: str, left: Any, right: Any) -> _Node:
        raise NotImplementedError

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __xor__, __rxor__ = _operator("^"), _operator("^", True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __eq__ = _operator("==")  # type: ignore[assignment]
    __ne__ = _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__
    __array_ufunc__ = None  # A NumPy scalar on the left then reaches our operators, with its type.

    def __bool__(self) -> NoReturn:
        raise ArgumentError(
            "an expression has no truth value in Python: write &, | and ~ for and, or and not, and where() or if_()"
        )

    def __iter__(self) -> NoReturn:
        # Python would fall back on indexing, which never ends.
        raise ArgumentError("an expression cannot be iterated")


def is_condition(node: object) -> bool:
    return isinstance(node, Operand) and node.kind in ("unary", "binary") and node.value in _CONDITIONS


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Value(Operand):
    """A node of an expression. `kind` and `value` are those that docs/symbolic.md lists."""

    kind: str
    value: Any
    type: Type
    operands: tuple[Value, ...] = ()
    needs: Needs = ()  # what must be defined for a call

    def _binary(self, symbol: str, left: Any, right: Any) -> Value:
        # C widens an int beside any other scalar integer, so there a plain literal will do.
        number, is_integer = right if left is self else left, self.type.width == 1 and self.type.kind not in ("f", "c")
        like = INT if is_integer and isinstance(number, int) and abs(number) < 1 << 31 else self.type
        left, right = as_value(left, like), as_value(right, like)
        type = _common(left.type, right.type if symbol not in ("<<", ">>") else INT)
        return Value("binary", symbol, _truth_of(type) if symbol in _CONDITIONS else type, (left, right))

    def __neg__(self) -> Value:
        return Value("unary", "-", _common(self.type, INT), (self,))

    def __invert__(self) -> Value:
        return Value("unary", "!" if is_condition(self) else "~", _common(self.type, INT), (self,))

    def __getitem__(self, index: Value | int) -> Value:
        """An element, to be loaded or assigned to."""
        return Value("index", None, target_of(self), (self, as_value(index, INT)))

    def member(self, name: str) -> Value:
        return Value("member", name, dict(self.type.members)[name], (self,))

    def lane(self, number: int) -> Value:
        return Value("member", f"s{number:x}", self.type.lane, (self,))

    @property
    def real(self) -> Value:
        return Value("member", "x", self.type.part, (self,))

    @property
    def imag(self) -> Value:
        return Value("member", "y", self.type.part, (self,))


def _common(a: Type, b: Type) -> Type:
    """C's usual conversions. A pointer or a vector keeps its type, and narrow scalars become int."""
    if a is b and (a.size >= 4 or a.width > 1):
        return a
    if a.width > 1 and b.width > 1 and a.name != b.name:
        raise TypeError(f"{a.name} and {b.name} cannot be combined")
    return max(a, b, INT, key=lambda one: (not one.kind, one.width, one.kind in "fc", one.size, one.kind == "u"))


def _truth_of(type: Type) -> Type:
    """That of a comparison. True is 1 for scalars, and -1 in a vector's lanes."""
    return signed(type.size, type.width) if type.width > 1 else INT


def target_of(pointer: Value) -> Type:
    if pointer.type.target is None:
        raise TypeError(f"{pointer.type.name} is neither a pointer nor an array")
    return pointer.type.target


def as_value(value: Value | float, type: Type) -> Value:
    """A number as a constant of a type. A value stays what it is."""
    if isinstance(value, Value):
        return value
    if type.width > 1 or type.kind == "c":
        return vector(type, value, *[0] * (type.kind == "c"))
    if type.kind != "f" and not (isinstance(value, int) and value in values_of(type)):
        raise TypeError(f"{value} is no {type.name}")
    return Value("literal", float(value) if type.kind == "f" else int(value), type)


def variable(name: str, type: Type) -> Value:
    return Value("variable", name, type)


def vector(type: Type, *lanes: Value | float) -> Value:
    """A vector of its lanes, or of one for all; or a complex number of its parts."""
    return Value("vector", type.name, type, tuple([as_value(lane, _common(type.lane.part, INT)) for lane in lanes]))


def call(name: str, returns: Type, *arguments: Value | int, needs: Needs = ()) -> Value:
    return Value("call", name, returns, tuple([as_value(one, INT) for one in arguments]), needs)


def builtin(name: str, *arguments: Value | float) -> Value:
    """One of OpenCL C's functions whose arguments all have one type."""
    type = next(one.type for one in arguments if isinstance(one, Value))
    returns = _truth_of(type) if name in _TESTS else unsigned(type.size, type.width) if name == "abs" else type
    return call(name, returns, *[as_value(one, type) for one in arguments])


def cast(type: Type, value: Value) -> Value:
    """Of a scalar or a pointer."""
    return value if value.type == type else Value("cast", type.name, type, (value,))


def convert(type: Type, value: Value, how: str = "convert_{}") -> Value:
    """Each lane as a type. `how` may also be "convert_{}_sat", or "as_{}" to keep the bits."""
    type = type.vector(value.type.width)
    return value if value.type == type else call(how.format(type.name), type, value)


def where(condition: Value, then: Value | float, otherwise: Value | float) -> Value:
    """With a scalar condition only the chosen side is evaluated. A vector chooses lane by lane."""
    like = next(one.type for one in (then, otherwise) if isinstance(one, Value))
    then, otherwise = as_value(then, like), as_value(otherwise, like)
    type = _common(then.type, otherwise.type)
    if condition.type.width > 1 and condition.type != _truth_of(type):
        raise TypeError(f"{condition.type.name} cannot choose the lanes of {type.name}")
    return Value("where", None, type, (condition, then, otherwise))


def load(pointer: Value, width: int, aligned: bool = False) -> Value:
    """A vector from global memory. A GPU moves it at once only through a pointer that says it is aligned."""
    type = target_of(pointer).vector(width)
    return cast(type.pointer(const=True), pointer)[0] if aligned else call(f"vload{width}", type, 0, pointer)


def atomic(name: str, pointer: Value, *operands: Value | int) -> Value:
    """`atomic_add` and its like. It gives the old value."""
    type = target_of(pointer)
    return call(f"atomic_{name}", type, pointer, *[as_value(one, type) for one in operands])


def work_item(what: str, axis: int = 0) -> Value:
    """Its "global_id", "local_id", "group_id", "local_size" and so on."""
    return call(f"get_{what}", SIZE_T, axis)
