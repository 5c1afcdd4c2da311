"""Type inference for expressions. `assignments` and `statements` complete it."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ...array._core.dtypes import BOOL
from .._faults import PythonLine, Refused
from .._reading import ABSENT, PythonSource, built_in
from .._tree import Expr, constant
from . import library, subscripts
from .arithmetic import OPERATORS, negation, operate, truth
from .choices import choose
from .inputs import KernelInputs
from .values import NONE, Known, Numeric, Perhaps, Unusable, Window, describe, is_none, iterators_in, like, literal
from .writer import Writer

_FIXED_MODULES = ("numpy", "math", "cmath", "highlevel")  # Nobody changes what these hold.
_LONGEST_CHAIN = 16  # of operators in one expression of C
_ARRAYS = "use a tuple, or kl.private_array(shape, dtype) and a count of what it holds"
_ADVICE: dict[type[ast.AST], str] = {
    **dict.fromkeys([ast.List, ast.ListComp], f"a kernel has no lists: {_ARRAYS}"),
    **dict.fromkeys([ast.Dict, ast.DictComp], "a kernel has no dictionaries: look values up in an array"),
    **dict.fromkeys([ast.Set, ast.SetComp], "a kernel has no sets: use a tuple, or an array of flags"),
    ast.GeneratorExp: "a kernel has no generators: write a loop",
    ast.Lambda: "a kernel cannot make a function: define it outside, and call it",
    ast.JoinedStr: "a kernel has text only in print()",
}
_USED_UP = (
    "holds an iterator, which goes on from where its last use left it: "
    "write the zip, enumerate or reversed in each loop that runs over it"
)
Names = dict[str, Any]


class ExpressionInference:
    """It reads one call of one function. Each class of `ast` has a method of its name, such as `_BinOp`."""

    def __init__(self, out: Writer, inputs: KernelInputs, source: PythonSource, names: Names) -> None:
        self.out, self.inputs, self.source, self.names = out, inputs, source, names
        self._caller = out.line if out.calls else None
        self._renewed: list[list[str]] = []  # for each loop that is being read, the names that it assigns to

    def call_function(self, callee: Any, values: Sequence[Any], named: Names) -> Any:
        raise NotImplementedError

    def go_to(self, node: ast.stmt | ast.expr) -> None:
        source = self.source
        if not (source.is_ours and self._caller):
            self.out.line = PythonLine(source.file, node.lineno, source.name, source.line(node.lineno), self._caller)

    def value(self, node: ast.expr) -> Any:
        if node.lineno != self.out.line.number:
            self.go_to(node)
        if (method := getattr(self, f"_{type(node).__name__}", None)) is None:
            raise Refused(_ADVICE.get(type(node), f"a kernel cannot evaluate `{ast.unparse(node)}`"))
        return method(node)

    def values(self, nodes: Sequence[ast.expr]) -> list[Any]:
        """From left to right, although a call may change what an earlier one reads."""
        found: list[Any] = []
        for node in nodes:
            if found and has_call(node):
                found = [self.out.hold_loads(one) for one in found]
            if isinstance(node, ast.Starred):
                found += subscripts.items_of(self.out, self.value(node.value))
            else:
                found.append(self.value(node))
        return found

    def condition(self, node: ast.expr) -> Expr:
        """Here `and` and `or` need no type that holds both sides."""
        if isinstance(node, ast.Compare):
            return self._Compare(node, is_condition=True).expr  # type: ignore[no-any-return]
        if not isinstance(node, ast.BoolOp):
            return truth(self.out, self.value(node))
        tests = [functools.partial(lambda one: Numeric(self.condition(one), True), one) for one in node.values]
        return self._logical(isinstance(node.op, ast.And), tests).expr

    def _logical(self, is_and: bool, tests: Sequence[Callable[[], Numeric]]) -> Numeric:
        first = tests[0]()
        if len(tests) == 1:
            return first
        sides = [lambda: self._logical(is_and, tests[1:]), lambda: first.being(constant(not is_and, BOOL))]
        made: Numeric = self._chosen(first.expr, *(sides if is_and else sides[::-1]))
        return made

    def _chosen(self, condition: Expr, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        if condition.kind == "constant":
            return then() if condition.detail else otherwise()
        before, changed = dict(self.names), set[str]()

        def apart(side: Callable[[], Any]) -> Any:
            """What := sets on one side, the other must not see."""
            value = side()
            changed.update(name for name, one in self.names.items() if before.get(name) is not one)
            self.names = dict(before)
            return value

        made = choose(self.out, condition, lambda: apart(then), lambda: apart(otherwise))
        self.names |= dict.fromkeys(
            changed, Unusable("is set in a part of an expression that may not run: set it before")
        )
        return made

    def _Constant(self, node: ast.Constant) -> Any:
        return (
            literal(node.value, self.out.typing) if isinstance(node.value, (int, float, complex)) else Known(node.value)
        )

    def _Name(self, node: ast.Name) -> Any:
        name, source = node.id, self.source
        if name in source.locals:
            value = self.names.get(name, Unusable("has no value here: give it one before"))
            if isinstance(value, Unusable):
                raise Refused(f"'{name}' {value.reason}")
            self._use_up(name, value)
            return value
        holder, how = (source.cells[name], "cell") if name in source.cells else (source.globals, "global")
        value = self.inputs.captured(self.out, holder, name, how)
        if isinstance(value, Known) and value.value is ABSENT and (value := Known(built_in(name))).value is ABSENT:
            raise Refused(f"the name '{name}' is not defined")
        return value

    def _use_up(self, name: str, value: Any) -> None:
        """A loop here always starts at the beginning, so a variable may give its iterator away only once."""
        if iterators := iterators_in(value):
            if self._renewed and name not in self._renewed[-1]:
                raise Refused(f"'{name}' {_USED_UP}")
            holders = [key for key, one in self.names.items() if any(x in iterators for x in iterators_in(one))]
            self.names = self.names | dict.fromkeys(holders, Unusable(_USED_UP))

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        value = self.out.hold(self.value(node.value), node.target.id)
        self.names[node.target.id] = Unusable(_USED_UP) if iterators_in(value) else value
        return value

    def _Tuple(self, node: ast.Tuple) -> Any:
        return tuple(self.values(node.elts))

    def _Slice(self, node: ast.Slice) -> Any:
        return slice(*[part and self.out.hold(self.value(part)) for part in (node.lower, node.upper, node.step)])

    def _Subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.values([node.value, node.slice])
        found, keys = subscripts.subscript(self.out, owner, key), key if isinstance(key, tuple) else (key,)
        is_view = any(isinstance(one, Known) and one.value is ... for one in keys)  # even where no axis is left
        return found if is_view and not getattr(found, "shape", ()) else subscripts.loaded(self.out, found)

    def _BinOp(self, node: ast.BinOp) -> Any:
        chain = [node]  # A generated formula may be a sum of thousands of terms, too deep for recursion.
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        made = self.value(chain[-1].left)
        for count, link in enumerate(reversed(chain), 1):
            if not count % _LONGEST_CHAIN or has_call(link.right):
                made = self.out.hold_loads(made) if count % _LONGEST_CHAIN else self.out.hold(made)
            made = self.operator(link.op, made, self.value(link.right))
        return made

    def operator(self, sign: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(sign, ast.Add) and isinstance(left, tuple) and isinstance(right, tuple):
            return (*left, *right)
        if type(sign) not in OPERATORS:
            raise Refused("a kernel has no @: write the loop")
        return operate(self.out, OPERATORS[type(sign)][0], self.out.number(left), self.out.number(right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return Numeric(negation(self.condition(node.operand)), True)
        return operate(self.out, OPERATORS[type(node.op)][0], self.out.number(self.value(node.operand)))

    def _IfExp(self, node: ast.IfExp) -> Any:
        return self._chosen(self.condition(node.test), lambda: self.value(node.body), lambda: self.value(node.orelse))

    def _BoolOp(self, node: ast.BoolOp, start: int = 0) -> Any:
        first, is_and = self.value(node.values[start]), isinstance(node.op, ast.And)
        if start + 1 == len(node.values):
            return first
        if isinstance(first, Numeric) and first.dtype == BOOL:
            condition, first = first.expr, first.being(constant(not is_and, BOOL))
        else:
            condition = truth(self.out, first := self.out.hold(first))
        sides = [lambda: self._BoolOp(node, start + 1), lambda: first]
        return self._chosen(condition, *(sides if is_and else sides[::-1]))

    def _Compare(self, node: ast.Compare, is_condition: bool = False) -> Any:
        left = self.value(node.left)

        def link(number: int) -> Numeric:
            nonlocal left
            first = self.out.hold_loads(left) if has_call(node.comparators[number]) else left
            left = self.value(node.comparators[number])
            left = self.out.hold(left) if number + 1 < len(node.ops) else left
            made = self._compared(node.ops[number], first, left)
            return Numeric(made.expr, True) if is_condition else made

        return self._logical(True, [functools.partial(link, number) for number in range(len(node.ops))])

    def _compared(self, sign: ast.cmpop, left: Any, right: Any) -> Numeric:
        out, is_negated = self.out, isinstance(sign, (ast.IsNot, ast.NotIn, ast.NotEq))
        is_equality, are_known = isinstance(sign, (ast.Eq, ast.NotEq)), [isinstance(x, Known) for x in (left, right)]
        if isinstance(sign, (ast.In, ast.NotIn)):
            left, items = out.hold(left), subscripts.items_of(out, right)
            tests = [functools.partial(self._compared, ast.Eq(), left, item) for item in out.hold(items)]
            found = self._logical(False, tests or [lambda: literal(False, out.typing)]).expr
        elif is_equality and isinstance(left, tuple) and isinstance(right, tuple):
            tests = [
                functools.partial(self._compared, ast.Eq(), *x) for x in zip(*out.hold((left, right)), strict=False)
            ]
            is_settled = len(left) != len(right) or not left
            found = constant(left == right, BOOL) if is_settled else self._logical(True, tests).expr
        elif isinstance(left, Perhaps) and is_none(right) and (is_equality or isinstance(sign, (ast.Is, ast.IsNot))):
            found = negation(left.is_there.expr)
        elif isinstance(right, Perhaps) and (is_none(left) or (is_equality and not isinstance(left, Perhaps))):
            return self._compared(sign, right, left)
        elif isinstance(left, Perhaps) and is_equality:
            right = out.hold(right)
            sides = [functools.partial(self._compared, ast.Eq(), one, right) for one in (left.number, NONE)]
            found = choose(out, left.is_there.expr, *sides).expr
        elif isinstance(sign, (ast.Is, ast.IsNot)) or (
            is_equality and (all(are_known) or any(map(_equals_no_number, (left, right))))
        ):
            if not any(are_known):
                raise Refused("in a kernel `is` compares only with None: use ==")
            out.hold((left, right))
            is_same = all(are_known) and (left.value == right.value if is_equality else left.value is right.value)
            found = constant(bool(is_same), BOOL)
        else:
            operands = [out.number(one, "a comparison") for one in (left, right)]
            return operate(out, OPERATORS[type(sign)][0], *operands)
        return Numeric(negation(found) if is_negated else found, True)

    def _Attribute(self, node: ast.Attribute) -> Any:
        return subscripts.loaded(self.out, self.attribute(self.value(node.value), node.attr))

    def attribute(self, owner: Any, name: str) -> Any:
        if not isinstance(owner, Known):
            return subscripts.attribute(self.out, owner, name)
        holder = owner.value
        found = inspect.getattr_static(type(holder), name, None)
        if (
            isinstance(found, property)
            and isinstance(found.fget, FunctionType)
            and "numpy" not in type(holder).__module__
        ):
            effects, value = self.out.effects, self.call_function(found.fget, [owner], {})
            if self.out.effects > effects:  # Only around a call are the elements of an expression read in order.
                raise Refused(f"the property '{name}' writes or prints: make it a method")
            return value
        if isinstance(found, FunctionType) and name not in getattr(holder, "__dict__", ()):
            return subscripts.BoundMethod(self.inputs.captured(self.out, type(holder), name, "attribute"), owner)
        if reason := getattr(holder, "_refusal_", None) or getattr(getattr(holder, name, None), "_refusal_", None):
            raise Refused(reason)
        if not hasattr(holder, name):
            raise Refused(f"{describe(owner)} has no attribute '{name}'")
        home = (
            holder.__name__
            if isinstance(holder, ModuleType)
            else (holder if isinstance(holder, type) else type(holder)).__module__
        )
        if home.partition(".")[0] not in _FIXED_MODULES:
            return self.inputs.captured(self.out, holder, name, "attribute")
        return self.inputs.value(self.out, name, getattr(holder, name), (int, float, complex, np.generic))

    def _Call(self, node: ast.Call) -> Any:
        callee = self.value(node.func)
        if isinstance(callee, Known) and callee.value is print:
            return library.print_(self.out, node, self.values)
        if any(one.arg is None for one in node.keywords):
            raise Refused("a kernel has no dictionaries, so it cannot pass **keywords: name each")
        values = self.values([*node.args, *(one.value for one in node.keywords)])
        count = len(values) - len(node.keywords)
        named = {str(one.arg): value for one, value in zip(node.keywords, values[count:], strict=True)}
        self.go_to(node)
        if isinstance(callee, subscripts.BoundMethod):
            values, count, callee = [callee.owner, *values], count + 1, callee.function
        if not isinstance(callee, Known):
            raise Refused(f"{describe(callee)} cannot be called")
        function = callee.value
        if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
            return like(model := function(*values[:count], **named), [self._as_value(one) for one in model])
        if handler := library.handler_for(function):
            return library.call(self.out, function, handler, values[:count], named)
        return self.call_function(function, values[:count], named)

    def _as_value(self, item: Any) -> Any:
        """A named tuple's field may have taken its default."""
        is_ours = isinstance(item, (Numeric, Perhaps, Window, Known, tuple))
        return item if is_ours else self.inputs.value(self.out, "a default", item, (int, float, complex, np.generic))


def _equals_no_number(value: Any) -> bool:
    """An object with an `==` of its own, such as a Fraction, may equal one."""
    if not isinstance(value, Known):
        return False
    equals: object = type(value.value).__eq__
    return isinstance(value.value, (str, bytes, type(None), np.dtype)) or equals is object.__eq__


@functools.lru_cache(maxsize=4096)
def has_call(node: ast.AST) -> bool:
    return not isinstance(node, (ast.Name, ast.Constant)) and any(isinstance(one, ast.Call) for one in ast.walk(node))
