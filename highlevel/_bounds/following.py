"""Following a kernel from its first statement to its last, and through each call, once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .._codegen.terms import (
    HUGE,
    Carried,
    Facts,
    Formula,
    Given,
    Rounds,
    Unknown,
    Whole,
    apply,
    both,
    negation,
    unknowns_in,
)
from .._source.lexing import Unreadable
from .._source.parser import tree
from .._source.parser.operators import promoted
from .._source.parser.tree import CFunction, CNode, CSymbol, CVariable
from .._source.parser.types import CArray, CPointer, may_hold_pointers
from .._source.parser.unit import CUnit
from .._source.parser.walking import ladder, walk
from . import values
from .accesses import OWN, Pointer, Survey, Visit
from .expressions import RESULT, ExpressionFollower, State, variable_of
from .values import Value, converted, is_integer

_Origins = dict[tuple[object, ...], frozenset[int]]


def survey(unit: CUnit, name: str, has_generic_pointers: bool) -> Survey:
    """It raises `Unreadable` where the kernel cannot be followed."""
    kernels = [one for one in unit.functions.get(name, ()) if one.is_kernel]
    if len(kernels) != 1:
        raise Unreadable("its definition was not found")
    origins: _Origins = {}
    bodies: dict[CFunction, _Overview] = {}
    steps = 0
    try:
        while True:  # A loop may give a pointer an origin that its start has not reckoned with.
            follower = _Follower(unit, has_generic_pointers, origins, bodies)
            follower.spend(steps)
            found, steps = follower.kernel(kernels[0]), follower.steps
            if all(origins.get(key, seen) == seen for key, seen in follower.assumed.items()):
                return found
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


class _Overview:
    """What a look at a whole function tells."""

    def __init__(self, function: CFunction) -> None:
        self.block = function.body.block
        self.exposed: set[CSymbol | None] = set()  # the variables that can change with no assignment to them
        self.changes: list[tuple[int, CSymbol]] = []  # each assignment's token and variable
        self.labels: dict[str, int] = {}
        self.first_jump = self.block.end  # the first token of a goto or a label
        for node in walk(self.block):
            if isinstance(node, (tree.CAssignment, tree.CStep)):
                if variable := variable_of(node.target):
                    self.changes.append((node.start, variable))
                elif isinstance(node.target, tree.CSelection):
                    self._expose([node.target])
            elif isinstance(node, tree.CUnary) and node.operator == "&":
                self._expose([node.operand])
            elif isinstance(node, tree.CAssembly):
                self._expose(node.outputs)
            elif isinstance(node, tree.CMember) and isinstance(node.base, tree.CSelection):
                self._expose([node.base])
            elif isinstance(node, tree.CLabel) or (isinstance(node, tree.CJump) and node.label):
                self.first_jump = min(self.first_jump, node.start)
                self.labels |= {node.name: node.start} if isinstance(node, tree.CLabel) else {}

    def changed_in(self, start: int, end: int) -> list[CSymbol]:
        return list({variable: None for at, variable in self.changes if start <= at < end})

    def _expose(self, objects: Iterable[tree.CExpression]) -> None:
        for one in objects:
            self.exposed.add(variable_of(one))
            if isinstance(one, tree.CSelection):
                self._expose(one.items)


class _Frame:
    """One call that is being followed."""

    def __init__(self, body: _Overview, path: tuple[object, ...]) -> None:
        self.body, self.path = body, path
        self.returns: list[State] = []
        self.breaks: list[State] = []  # out of the innermost loop or switch
        self.continues: list[State] = []
        self.cases: dict[tree.CCase, State] = {}
        self.before_jumps: State | None = None  # what holds at every label


class _Follower(ExpressionFollower):
    _frame: _Frame

    def __init__(self, unit: CUnit, generic: bool, origins: _Origins, bodies: dict[CFunction, _Overview]) -> None:
        super().__init__(unit, generic)
        self._origins, self._bodies = origins, bodies  # Those of pointer variables are kept from pass to pass.
        self.assumed: _Origins = {}
        self._active: set[CFunction] = set()
        self._plain: dict[CFunction, Visit] = {}  # helpers that are the same for all calls

    def kernel(self, function: CFunction) -> Survey:
        start, visit = Facts(), Visit(function)
        self.state = State({}, start)
        arguments = [
            Pointer(frozenset([index]), 0) if isinstance(one.type, CPointer) else self.argument(one.type, index, 0)
            for index, one in enumerate(function.parameters)
        ]
        self._run(visit, (), arguments)
        return Survey(self.unit, visit, start, self.accesses, self.givens, self.computes_axes, self.has_atomics)

    def enter(self, call: tree.CCall, function: CFunction, arguments: list[Value]) -> Value:
        caller, frame, state, result = self.visit, self._frame, self.state, function.type.result
        # Most helpers compute reals from reals. Following those for each call would take long, and tell nothing.
        is_plain = not (is_integer(result) or values.has_lanes(result) or may_hold_pointers(result) or state.is_dead)
        reaches_parameters = any(isinstance(one, Pointer) and one.origins != {OWN} for one in arguments)
        if function in self._active and not reaches_parameters:  # It calls itself, with nothing that concerns us.
            return converted(None, result)
        is_plain &= not reaches_parameters
        if is_plain and function in self._plain:
            visit, value = self._plain[function], None
            self.barriers += visit.has_barriers
        else:
            visit, known = Visit(function, is_shared=is_plain), len(self.accesses)
            if is_plain:
                arguments = [one if isinstance(one, Pointer) else None for one in arguments]
            value = self._run(visit, (*frame.path, call, function), arguments)
            if is_plain and known == len(self.accesses):
                self._plain[function] = visit
            self.state = State(state.variables, state.facts if is_plain else self.state.facts, state.is_dead)
            self.visit, self._frame = caller, frame
        if not self.obstacle:
            caller.calls[call] = visit
        return value

    def read(self, variable: CSymbol) -> Value:
        if variable in self.state.variables:
            return self.state.variables[variable]
        if not self._is_followed(variable):
            return converted(None, variable.type)
        value = self.state.variables[variable] = self._any_value(variable)  # after a label
        return value

    def write(self, variable: CSymbol, value: Value) -> None:
        if self._is_followed(variable):
            value = self.state.variables[variable] = converted(value, variable.type)
            if isinstance(value, Pointer):
                self._widen((self._frame.path, variable), value)

    def statement(self, node: tree.CStatement) -> None:
        if not self.state.is_dead or self._frame.body.labels or isinstance(node, (tree.CCompound, tree.CCase)):
            self.spend()
            _FOLLOW[type(node)](self, node)

    def _run(self, visit: Visit, path: tuple[object, ...], arguments: list[Value]) -> Value:
        function, barriers = visit.function, self.barriers
        if function in self._active:
            raise Unreadable(f"{function.name} calls itself")
        self._active.add(function)
        body = self._bodies.get(function) or self._bodies.setdefault(function, _Overview(function))
        self.visit, self._frame = visit, _Frame(body, path)
        frame, self.state = self._frame, State({}, self.state.facts, self.state.is_dead)
        for parameter, value in zip(function.parameters, arguments, strict=False):
            self.write(parameter, value)
        for item in body.block.items:
            if item.end > body.first_jump and frame.before_jumps is None:
                frame.before_jumps = self.state.given(1)
                for variable in body.changed_in(item.start, body.block.end):
                    frame.before_jumps.variables.pop(variable, None)
            self.statement(item)
        self._leave(None)
        self._meet(frame.returns)
        self._active.discard(function)
        visit.has_barriers = self.barriers > barriers
        visit.open_ended |= {one: visit.has_barriers for one in visit.open_ended if isinstance(one, tree.CJump)}
        return self.state.variables.get(RESULT)

    def _is_followed(self, variable: CSymbol) -> bool:
        type_ = variable.type
        if not isinstance(variable, CVariable) or variable.storage not in ("automatic", "parameter"):
            return False
        is_private = type_.space in ("", "private") and not isinstance(type_, CArray)
        return is_private and variable not in self._frame.body.exposed

    def _widen(self, key: tuple[object, ...], value: Pointer) -> None:
        self._origins[key] = self._origins.get(key, frozenset()) | value.origins

    def _assume(self, key: tuple[object, ...]) -> frozenset[int]:
        origins = self._origins.setdefault(key, frozenset())
        self.assumed.setdefault(key, origins)
        return origins

    def _any_value(self, variable: CSymbol) -> Value:
        if isinstance(variable.type, CPointer):
            return Pointer(self._assume((self._frame.path, variable)), Unknown())
        return converted(None, variable.type)

    def _meet(self, states: list[State]) -> None:
        """Go on from where these ways and the current one meet."""
        for state in reversed(states):
            self.spend(1 + len(state.variables) // 16)
            self.state = state.joined(self.state)

    def _divert(self, to: list[State]) -> None:
        to.append(self.state)
        self.state = self.state.given(0)

    def _leave(self, value: Value) -> None:
        result = {RESULT: converted(value, self.visit.function.type.result)}
        self._frame.returns.append(State(result, self.state.facts, self.state.is_dead))
        self.state = self.state.given(0)

    def _compound(self, node: tree.CCompound) -> None:
        for item in node.items:
            self.statement(item)

    def _expression(self, node: tree.CExpressionStatement) -> None:
        if node.expression:
            self.value(node.expression)

    def _declaration(self, node: tree.CDeclaration) -> None:
        for one in node.declarators:
            if isinstance(one.symbol, CVariable):
                given = one.initializer
                if isinstance(given, tree.CInitializerList) and isinstance(one.symbol.type, CPointer) and given.items:
                    given = given.items[0]
                unset = 0 if isinstance(one.symbol.type, CPointer) else None
                self.write(one.symbol, self.assigned(given) if given else unset)

    def _return(self, node: tree.CReturn) -> None:
        self._leave(self.assigned(node.expression) if node.expression else None)

    def _if(self, node: tree.CIf) -> None:
        rungs, last = ladder(node)
        if len(rungs) == 1:
            condition = self.condition(node.condition)
            self.branch(condition, lambda: self.statement(node.then), lambda: self.statement(last) if last else None)
            return
        ends = []
        for rung in rungs:
            condition = self.condition(rung.condition)
            before, self.state = self.state, self.state.given(condition)
            self.statement(rung.then)
            ends.append(self.state)
            self.state = before.given(negation(condition))
        if last:
            self.statement(last)
        self._meet(ends)

    def _switch(self, node: tree.CSwitch) -> None:
        frame, type_, subject = self._frame, promoted(node.subject.type), self.value(node.subject)
        if not set(node.cases) <= set(_plain_items(node.body)):
            raise Unreadable(f"a case is inside another statement, in {self.visit.function.name}")
        no_case: Whole = 1
        for case in node.cases:
            matches: Whole = 1
            if case.low and case.high and is_integer(type_):
                low, at, high = (values.whole(one, type_) for one in (case.low.value, subject, case.high.value))
                matches = apply("==", at, low) if low == high else both(apply("<=", low, at), apply("<=", at, high))
                no_case = both(no_case, negation(matches))
            frame.cases[case] = self.state.given(matches)
        default = next((case for case in node.cases if case.low is None), None)
        outer, frame.breaks = frame.breaks, [] if default else [self.state.given(no_case)]
        if default:
            frame.cases[default] = self.state.given(no_case)
        self.state = self.state.given(0)
        self.statement(node.body)
        self._meet(frame.breaks)
        frame.breaks = outer

    def _case(self, node: tree.CCase) -> None:
        self._meet([self._frame.cases[node]])

    def _label(self, node: CNode) -> None:
        assert self._frame.before_jumps
        self.state = self._frame.before_jumps.given(1)

    def _jump(self, node: tree.CJump) -> None:
        frame = self._frame
        if not node.label:
            self._divert(frame.breaks if node.keyword == "break" else frame.continues)
        elif frame.body.labels.get(node.label, 0) < node.start:  # After a stray access, it is not taken.
            self.visit.open_ended[node] = False
        else:
            self.state = self.state.given(0)

    def _assembly(self, node: tree.CAssembly) -> None:
        for operand in node.children():
            assert isinstance(operand, tree.CExpression)
            value = self.value(operand)
            if isinstance(value, Pointer) and (access := self.note(operand, "pointer", value, None, True)):
                access.obstacle = "the pointer is given to assembly"

    def _loop(self, node: tree.CLoop) -> None:
        frame, barriers = self._frame, self.barriers
        if node.first:
            self.statement(node.first)
        has_label = any(node.start <= at < node.end for at in frame.body.labels.values())
        if has_label:
            self._label(node)
        self.state = self.state.given(1)
        self.loops.append(rounds := Rounds(self.state.facts))
        carried = {} if has_label else self._start_rounds(node, rounds)
        outer, frame.breaks, frame.continues = (frame.breaks, frame.continues), [], []
        tests = [self._test(node)] if node.keyword != "do" else []
        self.statement(node.body)
        self._meet(frame.continues)
        tests += [self._test(node)] if node.keyword == "do" else []
        if node.step:
            self.value(node.step)
        self._end_rounds(node, rounds, carried)
        if not _is_counted(tests[0], self.loops):
            self.visit.open_ended[node] = self.barriers > barriers
        self.loops.pop()
        self.state = self.state.given(0)
        self._meet(frame.breaks)
        self.state.facts = rounds.entry
        frame.breaks, frame.continues = outer

    def _test(self, node: tree.CLoop) -> Whole:
        """After a stray access a loop may end whatever its condition says, so nothing is concluded from its end."""
        self._frame.breaks.append(self.state.given(1))
        condition = self.condition(node.condition) if node.condition else 1
        if node.condition and self._frame.body.changed_in(node.condition.start, node.condition.end):
            self._frame.breaks.append(self.state.given(1))
        self.state = self.state.given(condition)
        return condition

    def _start_rounds(self, node: tree.CLoop, rounds: Rounds) -> dict[CSymbol, Carried]:
        carried, variables = {}, self.state.variables
        self.spend(len(self._frame.body.changes) // 16)
        for variable in self._frame.body.changed_in(node.first.end if node.first else node.start, node.end):
            if variable not in variables:
                continue
            first, type_ = variables[variable], variable.type
            if isinstance(first, Pointer):
                self._widen(key := (self._frame.path, node, variable), first)
                carried[variable] = Carried(rounds, first.offset, -HUGE, HUGE)
                variables[variable] = Pointer(self._assume(key), carried[variable])
            elif isinstance(first, (int, Formula)) and is_integer(type_):
                variables[variable] = carried[variable] = Carried(rounds, first, type_.least, type_.most)
            else:
                variables[variable] = converted(None, type_)
        return carried

    def _end_rounds(self, node: tree.CLoop, rounds: Rounds, carried: dict[CSymbol, Carried]) -> None:
        state = self.state
        if carried:
            rounds.again = rounds.entry.given(0) if state.is_dead else state.facts
        for variable, term in carried.items() if not state.is_dead else ():
            following = self.read(variable)
            if term.most == HUGE:
                self._widen((self._frame.path, node, variable), following := values.pointer(following))
                following = following.offset
            if isinstance(following, (int, Formula)):
                term.close(following)


_FOLLOW: dict[type, Callable[[Any, Any], None]] = {
    tree.CCompound: _Follower._compound,
    tree.CExpressionStatement: _Follower._expression,
    tree.CDeclaration: _Follower._declaration,
    tree.CReturn: _Follower._return,
    tree.CIf: _Follower._if,
    tree.CSwitch: _Follower._switch,
    tree.CCase: _Follower._case,
    tree.CLabel: _Follower._label,
    tree.CJump: _Follower._jump,
    tree.CAssembly: _Follower._assembly,
    tree.CLoop: _Follower._loop,
}


def _plain_items(node: tree.CStatement) -> list[tree.CStatement]:
    return (
        [inner for item in node.items for inner in _plain_items(item)] if isinstance(node, tree.CCompound) else [node]
    )


def _is_counted(condition: Whole, loops: list[Rounds]) -> bool:
    """Whether the innermost of these loops ends, or fails to, whatever memory holds."""
    if isinstance(condition, int):
        return not condition
    if condition.operator == "and":
        return any(_is_counted(part, loops) for part in condition.operands)
    unknowns = unknowns_in([condition])
    return loops[-1] in unknowns and all(isinstance(one, (Given, Carried)) or one in loops for one in unknowns)
