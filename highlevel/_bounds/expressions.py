"""Following expressions: the value of each as a formula, and the accesses that it makes."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from .. import _limits
from .._codegen.terms import Facts, Formula, Given, Rounds, Unknown, Whole, any_of, apply, both, negation, truth
from .._source.lexing import Unreadable
from .._source.parser import tree
from .._source.parser.library import AXIS_FUNCTIONS, is_builtin
from .._source.parser.tree import CExpression, CFunction, CSymbol
from .._source.parser.types import BOOL, INT, UNKNOWN, CArray, CScalar, CStruct, CType, CVector, decayed, target_of
from .._source.parser.unit import CUnit
from .._source.parser.walking import chain
from . import values
from .accesses import LOST, OWN, Access, Pointer, Visit
from .values import ArgumentPart, Lanes, Value, converted, is_integer, moved, pointer

_OWN = Pointer(frozenset([OWN]), 0)
_VECTOR = re.compile(r"v(load|store)(a?_half)?(\d*)(?:_rt[eznp])?")
_SECOND_RESULT = {"fract", "frexp", "lgamma_r", "modf", "remquo", "sincos"}  # through their last argument
_TOUCH_NOTHING = {"prefetch", "printf", "get_fence"}
_TOGETHER = ("barrier", "work_group_", "sub_group_", "async_work_group_", "wait_group_events")


class State:
    """The variables and the facts at one place. No work-item reaches one that `is_dead`."""

    __slots__ = ("facts", "is_dead", "variables")

    def __init__(self, variables: dict[CSymbol, Value], facts: Facts, is_dead: bool = False) -> None:
        self.variables, self.facts, self.is_dead = variables, facts, is_dead

    def given(self, condition: Whole) -> State:
        return State(self.variables.copy(), self.facts.given(condition), self.is_dead or condition == 0)

    def joined(self, other: State) -> State:
        if self.is_dead or other.is_dead:
            return other if self.is_dead else self
        shared = self.facts.shared_with(other.facts)
        ours, theirs = self._since(shared), other._since(shared)
        variables = {
            name: value if value is other.variables[name] else values.merged(ours, value, theirs, other.variables[name])
            for name, value in self.variables.items()
            if name in other.variables
        }
        return State(variables, shared.given(any_of(ours, theirs)))

    def _since(self, outer: Facts) -> Whole:
        condition: Whole = 1
        for step in self.facts.since(outer)[:16]:  # To know less is always safe.
            condition = both(condition, step.condition)
        return condition


RESULT = CSymbol("the result", UNKNOWN, -1)  # A function's or a branch's value is joined as a variable is.


class ExpressionFollower(ABC):
    state: State
    visit: Visit

    def __init__(self, unit: CUnit, has_generic_pointers: bool) -> None:
        self.unit, self._has_generic_pointers = unit, has_generic_pointers
        self.accesses: list[Access] = []
        self.givens: dict[tuple[Any, ...], Given] = {}
        self.computes_axes = self.has_atomics = False
        self.loops: list[Rounds] = []  # those around the current statement
        self.obstacle = ""  # to checks in the function that is being followed
        self.barriers = 0  # how many have been passed
        self.steps = 0

    @abstractmethod
    def statement(self, node: tree.CStatement) -> None: ...

    @abstractmethod
    def enter(self, call: tree.CCall, function: CFunction, arguments: list[Value]) -> Value: ...

    @abstractmethod
    def read(self, variable: CSymbol) -> Value: ...

    @abstractmethod
    def write(self, variable: CSymbol, value: Value) -> None: ...

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > _limits.FOLLOWED_STEPS:
            raise Unreadable("it is too long, with its functions in the place of their calls")

    def given(self, type_: CScalar, *key: object) -> Given:
        return self.givens.get(key) or self.givens.setdefault(key, Given(key, type_.least, type_.most))

    def argument(self, type_: CType, index: int, offset: int) -> Value:
        """What lies at this offset in an argument of the kernel."""
        if is_integer(type_) and type_.plain is not BOOL:
            return self.given(type_, "argument", index, offset, type_.size, type_.is_signed)
        if values.has_lanes(type_):
            lanes = [self.argument(type_.item, index, offset + at * type_.item.size) for at in range(type_.width)]
            return Lanes(tuple(values.whole(lane, type_.item) for lane in lanes))
        # An array in a struct can be changed through a pointer, with no `&` to show that.
        return (
            ArgumentPart(index, offset)
            if isinstance(type_, CStruct) and not _has_arrays(type_)
            else converted(None, type_)
        )

    def value(self, node: CExpression) -> Value:
        if node.value is not None:
            return node.value
        self.spend()
        if isinstance(node.type, CArray):
            return self._address(node)
        follow = _FOLLOW.get(type(node))
        return follow(self, node) if follow else self._anything(node)

    def condition(self, node: CExpression) -> Whole:
        return self._truth(self.value(node))

    def branch(self, condition: Whole, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        before, ends, learns = self.state, [], False
        for holds, follow in ((condition, then), (negation(condition), otherwise)):
            self.state = before.given(holds)
            facts, result = self.state.facts, follow()
            self.state.variables[RESULT] = result
            learns |= self.state.is_dead or self.state.facts is not facts
            ends.append(self.state)
        self.spend(len(before.variables) // 16)
        self.state = ends[0].joined(ends[1])
        if not learns:
            self.state.facts = before.facts
        return self.state.variables.pop(RESULT)

    def _truth(self, value: Value) -> Whole:
        if isinstance(value, Pointer) and len(value.origins) == 1 and min(value.origins) >= 0 and value.offset == 0:
            return negation(self.given(BOOL, "is_null", min(value.origins)))
        return truth(value if isinstance(value, (int, Formula)) else Unknown(0, 1))

    def _anything(self, node: CExpression) -> Value:
        for child in node.children():
            assert isinstance(child, CExpression)
            self.value(child)
        return converted(None, node.type)

    def _name(self, node: tree.CName) -> Value:
        return self.read(node.symbol) if node.symbol else converted(None, node.type)

    def _cast(self, node: tree.CCast) -> Value:
        return converted(self.value(node.operand), node.type)

    def _unary(self, node: tree.CUnary) -> Value:
        sign, operand = node.operator, node.operand
        if sign in "*&":
            return self._load(node) if sign == "*" else self._address(operand)
        value = self.value(operand)
        if sign == "!":
            return negation(self._truth(value)) if node.type is INT else None
        return values.binary("+" if sign == "+" else "-", -(sign == "~"), value, INT, operand.type)

    def _binary(self, node: tree.CBinary) -> Value:
        first, operations = chain(node)
        value = self.value(first)
        for one in operations:
            sign = one.operator
            if sign in ("&&", "||") and one.type is INT:
                value = self._logical(sign == "&&", self._truth(value), one.right)
            elif sign in ("&&", "||"):  # Vectors evaluate both sides, and a type that we do not know may be either.
                value = self.branch(truth(Unknown(0, 1)), lambda: self._anything_of(one.right), lambda: None)  # noqa: B023
            elif sign == ",":
                value = self.value(one.right)
            elif sign in ("==", "!=") and isinstance(value, Pointer) and self._is_null(one.right):
                value = self._truth(value) if sign == "!=" else negation(self._truth(value))
            else:
                value = values.binary(sign, value, self.value(one.right), one.left.type, one.right.type)
        return value

    def _anything_of(self, node: CExpression) -> None:
        self.value(node)

    def _is_null(self, node: CExpression) -> bool:
        while isinstance(node, tree.CCast):
            node = node.operand
        return node.value == 0 or (isinstance(node, tree.CName) and node.name == "NULL" and not node.symbol)

    def _logical(self, is_and: bool, left: Whole, right: CExpression) -> Whole:
        found: list[Whole] = []
        goes_on = left if is_and else negation(left)
        self.branch(goes_on, lambda: found.append(self.condition(right)), lambda: None)
        return both(left, found[0]) if is_and else negation(both(goes_on, negation(found[0])))

    def _conditional(self, node: tree.CConditional) -> Value:
        test = self.value(node.condition)

        def side(given: CExpression | None) -> Callable[[], Value]:
            return lambda: converted(self.assigned(given) if given else test, node.type)

        if isinstance(node.condition.type, CVector) or node.condition.type.plain is UNKNOWN:  # Both sides may run.
            sides = [self.branch(truth(Unknown(0, 1)), side(one), lambda: 0) for one in (node.then, node.otherwise)]
            is_pointer = any(isinstance(one, Pointer) for one in sides)
            return moved(values.merged(1, sides[0], 1, sides[1]), None, None) if is_pointer else None
        return self.branch(self._truth(test), side(node.then), side(node.otherwise))

    def assigned(self, node: CExpression) -> Value:
        """The value of what may be converted to a pointer."""
        return 0 if node.value is None and node.type.plain is UNKNOWN and self._is_null(node) else self.value(node)

    def _selection(self, node: tree.CSelection) -> Value:
        if len(node.items) == 1:
            return self.value(node.items[0])
        for item in node.items:
            self.branch(truth(Unknown(0, 1)), lambda: self._anything_of(item), lambda: None)  # noqa: B023
        return None

    def _statement_expression(self, node: tree.CStatementExpression) -> Value:
        for item in node.block.items[: -1 if node.result else None]:
            self.statement(item)
        return self.value(node.result) if node.result else None

    def _vector_literal(self, node: tree.CVectorLiteral) -> Value:
        items = [self.value(item) for item in node.items]
        if len(items) == 1 or not values.has_lanes(node.type):
            return converted(items[0] if len(items) == 1 else None, node.type)
        lanes = [lane for item in items for lane in (item.items if isinstance(item, Lanes) else [item])]
        return converted(Lanes(tuple(values.whole(lane, node.type.item) for lane in lanes)), node.type)

    def _member(self, node: tree.CMember) -> Value:
        if node.is_arrow or not isinstance(variable_of(node), tree.CVariable):
            return self._load(node)
        owner = self.value(node.base)
        if isinstance(owner, Lanes) and (places := values.lanes_named(node.name)) and max(places) < len(owner.items):
            return Lanes(tuple(owner.items[at] for at in places)) if len(places) > 1 else owner.items[places[0]]
        if isinstance(owner, ArgumentPart) and (offset := _offset_of(node)) is not None:
            return self.argument(node.type, owner.parameter, owner.offset + offset)
        return converted(None, node.type)

    def _load(self, node: CExpression) -> Value:
        self._touch(node, writes=False)
        return converted(None, node.type)

    def _assignment(self, node: tree.CAssignment) -> Value:
        return self._change(node.target, node.operator[:-1], self.assigned(node.source), node.source.type)[1]

    def _step(self, node: tree.CStep) -> Value:
        return self._change(node.target, node.operator[0], 1, INT)[node.is_prefix]

    def _change(self, target: CExpression, sign: str, value: Value, type_: CType) -> tuple[Value, Value]:
        """The target's value before and after."""
        variable = variable_of(target)
        if variable is None or isinstance(target, tree.CSubscript):
            self._touch(target, writes=True)
        old = self.value(target) if sign and isinstance(target, (tree.CName, tree.CMember)) and variable else None
        old = converted(old, target.type) if sign else None
        new = converted(values.binary(sign, old, value, target.type, type_) if sign else value, target.type)
        if isinstance(target, tree.CName) and variable:
            self.write(variable, new)
        elif variable:
            self.write(variable, self._with_lane(target, variable, new))
        return old, new

    def _with_lane(self, target: CExpression, variable: CSymbol, new: Value) -> Value:
        if not (isinstance(target, tree.CMember) and isinstance(target.base, tree.CName)):
            return None
        old = self.read(variable)
        if isinstance(old, Lanes) and isinstance(new, (int, Formula)) and (places := values.lanes_named(target.name)):
            return Lanes(tuple(new if at == places[0] else lane for at, lane in enumerate(old.items)))
        return None

    def _address(self, node: CExpression) -> Pointer:
        """Where an object is. It is not read."""
        self.spend()
        if isinstance(node, tree.CUnary) and node.operator == "*":
            return pointer(self.value(node.operand))
        if isinstance(node, tree.CSubscript):
            start = self._address(node.base) if isinstance(node.base.type, CVector) else self.value(node.base)
            return moved(start, self.value(node.index), node.type.size)
        if isinstance(node, tree.CMember):
            return moved(self.value(node.base) if node.is_arrow else self._address(node.base), _offset_of(node), 1)
        if isinstance(node, tree.CSelection) and len(node.items) == 1:
            return self._address(node.items[0])
        if isinstance(node, tree.CSelection):
            return pointer(self._selection(node))
        if isinstance(node.type, CArray):
            self._anything(node)
        elif not isinstance(node, tree.CName):
            self.value(node)
        return _OWN

    def _touch(self, node: CExpression, writes: bool) -> None:
        """Read or write an object. Of a vector, the compiler takes all, whichever components are meant."""
        while isinstance(node, (tree.CMember, tree.CSubscript)) and isinstance(node.base.type, CVector):
            if isinstance(node, tree.CSubscript):
                self.value(node.index)
            node = node.base
        if isinstance(node, tree.CMember) and isinstance(vector := target_of(node.base.type), CVector):
            self.note(node.base, "pointer", pointer(self.value(node.base)), vector, writes)
        else:
            address = self._address(node)
            if address is not _OWN:
                form = "element" if self._is_element(node) else "unaligned" if _may_be_unaligned(node) else "object"
                self.note(node, form, address, node.type, writes)

    def _is_element(self, node: CExpression) -> bool:
        if not (isinstance(node, tree.CSubscript) and isinstance(node.base, tree.CName) and node.type.size):
            return False
        start = self._name(node.base)
        return (
            node.base.start < node.bracket
            and isinstance(start, Pointer)
            and len(start.origins) == 1
            and start.offset == 0
        )

    def note(self, node: CExpression, form: str, at: Pointer, type_: CType | None, writes: bool) -> Access | None:
        type_ = type_ or UNKNOWN
        is_private = type_.space == "private" or not (type_.space or self._has_generic_pointers or type_ is UNKNOWN)
        if at.origins <= {OWN} or (is_private and max(at.origins) < 0):
            return None
        obstacle = self.obstacle
        if LOST in at.origins:
            obstacle = "the pointer comes from memory, or from an integer"
        elif OWN in at.origins:
            obstacle = "the pointer may also be to a variable of the source"
        elif type_.plain is UNKNOWN:
            obstacle = "its type is not known"
        elif (type_.size or 0) > _limits.CHECKED_BYTES:
            obstacle = f"it moves more than {_limits.CHECKED_BYTES} bytes at once"
        facts = self.state.facts.given(int(not self.state.is_dead))
        access = Access(node, form, at, type_.size or Unknown(1), writes, facts, obstacle, bool(self.loops))
        self.has_atomics |= type_.volatile
        self.accesses.append(access)
        self.visit.accesses.append(access)
        return access

    def _call(self, node: tree.CCall) -> Value:
        arguments = [self.assigned(one) for one in node.arguments]
        if node.function and node.function.definition:
            return self.enter(node, node.function, arguments)
        defined = [one for one in node.candidates if one.definition]
        if not defined:
            return self._builtin(node, arguments)
        outer, self.obstacle = self.obstacle, "it is not known which overload is called"
        for function in defined:
            self.branch(truth(Unknown(0, 1)), lambda: self.enter(node, function, arguments), lambda: None)  # noqa: B023
        if is_builtin(node.name):
            self._builtin(node, arguments)
        self.obstacle = outer
        return converted(None, node.type)

    def _builtin(self, node: tree.CCall, arguments: list[Value]) -> Value:
        name = node.name
        self.barriers += name.startswith(_TOGETHER)
        self.has_atomics |= name.startswith("atom")
        if name in AXIS_FUNCTIONS and arguments:
            return self._along(name[4:].replace("enqueued_", ""), arguments[0])
        if name in ("get_global_linear_id", "get_local_linear_id"):
            return self.given(self.unit.size_t, name[4:], 0)
        if name == "get_work_dim":
            self.computes_axes = True
        pointers = [at for at, one in enumerate(arguments) if isinstance(one, Pointer)]
        if (name.startswith(("atomic_", "atom_")) and "fence" not in name) or _VECTOR.fullmatch(name):
            pointers = pointers or [0 if name[0] == "a" else len(arguments) - 1][: len(arguments)]  # of unknown type
        if not pointers:
            return values.builtin(name, arguments, node.type)
        if name in ("to_global", "to_local", "to_private"):
            return moved(arguments[0], None, None)
        for at in pointers if name not in _TOUCH_NOTHING else ():
            self._pass(node, arguments, at)
        return converted(None, node.type)

    def _along(self, what: str, axis: Value) -> Value:
        if not isinstance(axis, int):
            self.computes_axes = True
            return converted(None, self.unit.size_t)
        return self.given(self.unit.size_t, what, axis) if 0 <= axis < 3 else converted(None, self.unit.size_t)

    def _pass(self, call: tree.CCall, arguments: list[Value], at: int) -> None:
        """Give a pointer to a built-in function."""
        name, node, start = call.name, call.arguments[at], pointer(arguments[at])
        target = target_of(decayed(node.type))
        size = target.size if target else None
        if (match := _VECTOR.fullmatch(name)) and at == len(arguments) - 1 > 0:
            width = int(match[3] or 1)
            stride = 4 if width == 3 and match[2] == "a_half" else width
            start = moved(start, arguments[at - 1], size and size * stride)
            if access := self.note(call, "vector", start, target, match[1] == "store"):
                access.size, access.argument, access.stride = apply("*", access.size, width), at, stride
        elif name in ("async_work_group_copy", "async_work_group_strided_copy") and at < 2 and len(arguments) > 3:
            count = values.whole(arguments[2], self.unit.size_t)
            is_strided = len(arguments) == 5 and target is not None and target.space == "global"
            stride_term = values.whole(arguments[3], self.unit.size_t) if is_strided else 1
            if access := self.note(call, "copy", start, target, at == 0):
                access.size = apply("*", access.size, apply("+", apply("*", apply("-", count, 1), stride_term), 1))
                access.facts, access.argument, access.stride = access.facts.given(truth(count)), at, is_strided
        else:
            access = self.note(node, "pointer", start, target, not name.startswith("atomic_load"))
            if access and not name.startswith(("atomic_", "atom_")) and name not in _SECOND_RESULT:
                access.size, access.obstacle = Unknown(1), f"it is not known what {name} does with a pointer"


_FOLLOW: dict[type, Callable[[Any, Any], Value]] = {
    tree.CName: ExpressionFollower._name,
    tree.CCast: ExpressionFollower._cast,
    tree.CUnary: ExpressionFollower._unary,
    tree.CBinary: ExpressionFollower._binary,
    tree.CConditional: ExpressionFollower._conditional,
    tree.CSelection: ExpressionFollower._selection,
    tree.CStatementExpression: ExpressionFollower._statement_expression,
    tree.CVectorLiteral: ExpressionFollower._vector_literal,
    tree.CMember: ExpressionFollower._member,
    tree.CSubscript: ExpressionFollower._load,
    tree.CAssignment: ExpressionFollower._assignment,
    tree.CStep: ExpressionFollower._step,
    tree.CCall: ExpressionFollower._call,
}


def variable_of(node: CExpression) -> CSymbol | None:
    """The variable that an object is, or is a member or a component of."""
    while (isinstance(node, tree.CMember) and not node.is_arrow) or (
        isinstance(node, tree.CSubscript) and isinstance(node.base.type, CVector)
    ):
        node = node.base
    return node.symbol if isinstance(node, tree.CName) else None


def _owner_of(node: tree.CMember) -> CType | None:
    return target_of(node.base.type) if node.is_arrow else node.base.type


def _offset_of(node: tree.CMember) -> int | None:
    owner = _owner_of(node)
    return owner.fields[node.name].offset if isinstance(owner, CStruct) and node.name in (owner.fields or {}) else None  # type: ignore[index]


def _has_arrays(type_: CType) -> bool:
    if isinstance(type_, CStruct):
        return any(_has_arrays(field.type) for field in (type_.fields or {}).values())
    return isinstance(type_, CArray) or type_.plain is UNKNOWN


def _may_be_unaligned(node: CExpression) -> bool:
    """Whether it is in a packed struct. A plain pointer to it would promise the compiler too much."""
    while isinstance(node, tree.CMember) or (isinstance(node, tree.CSubscript) and isinstance(node.base.type, CArray)):
        if isinstance(node, tree.CMember):
            owner, offset, needed = _owner_of(node), _offset_of(node), node.type.alignment
            if (
                not (owner and owner.alignment and needed)
                or offset is None
                or offset % needed
                or owner.alignment % needed
            ):
                return True
            if node.is_arrow:
                break
        node = node.base
    return False
