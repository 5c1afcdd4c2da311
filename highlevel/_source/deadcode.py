"""The part of a function that can run, once the conditions that are constants have been decided."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from .objects import Parents, may_change
from .parser import operators
from .parser.library import AXIS_FUNCTIONS
from .parser.tree import (
    CAssignment,
    CBinary,
    CCall,
    CCase,
    CCast,
    CCompound,
    CConditional,
    CDeclarator,
    CExpression,
    CFunction,
    CIf,
    CJump,
    CLiteral,
    CLoop,
    CName,
    CNode,
    CReturn,
    CStatement,
    CStatementExpression,
    CStep,
    CSwitch,
    CSymbol,
    CUnary,
    CVariable,
)
from .parser.types import CScalar, CVector
from .parser.walking import bottom_up, walk

_LOGICAL = ("&&", "||")


class LiveCode:
    """`nodes` are the expressions and declarators that can run.

    `ask` gets each condition that has no variable and that we cannot compute, if what it guards could matter.
    """

    def __init__(self, function: CFunction, parents: Parents, tokens: list[str], ask: Callable[[str], bool]) -> None:
        self._parents, self._tokens, self._ask = parents, tokens, ask
        self._truths: dict[CExpression, bool | None] = {}
        self._fixed: dict[CSymbol | None, int] = {}  # the variables that keep a constant, without being const
        self._has_goto = any(isinstance(node, CJump) and node.label for node in parents)
        names = [node for node in parents if isinstance(node, CName)]
        declared = [node for node in parents if isinstance(node, CDeclarator)]
        self._note_fixed(declared, names)
        self._around_cases = self._enclosing([node for node in parents if isinstance(node, CCase)])
        self.nodes: list[CNode] = []
        self._statement(function.body.block)
        names += [node for root in function.body.unevaluated for node in walk(root) if isinstance(node, CName)]
        self._drop_unused_values({name.symbol for name in names})

    def value(self, expression: CExpression) -> int | None:
        if expression.value is not None or not self._is_closed(expression):
            return expression.value
        return bottom_up(expression, self._folded).value

    def _note_fixed(self, declared: list[CDeclarator], names: list[CName]) -> None:
        changed = {name.symbol for name in names if may_change(name, self._parents)}
        for node in sorted(declared, key=lambda node: node.start):
            variable = node.symbol
            if node.initializer and variable not in changed and not variable.type.volatile:
                value = operators.converted(self.value(node.initializer), variable.type)
                if value is not None:
                    self._fixed[variable] = value

    def _enclosing(self, cases: list[CCase]) -> set[CNode]:
        """The labels, and the statements that a switch can jump into."""
        found: set[CNode] = set()
        for case in cases:
            node: CNode | None = case
            while node and node not in found and not isinstance(node, CSwitch):
                found.add(node)
                node = self._parents.get(node)
        return found

    def _is_closed(self, expression: CExpression) -> bool:
        """Whether it has only constants: ours, or the driver's."""
        for node in walk(expression):
            if isinstance(node, CName):
                if node.symbol and node.value is None and node.symbol not in self._fixed:
                    return False
            elif not isinstance(node, (CLiteral, CBinary, CCast, CConditional, CUnary)) or _is_no_constant(node):
                return False
        return True

    def _folded(self, node: CNode, parts: Sequence[CExpression]) -> CExpression:
        assert isinstance(node, CExpression)
        value = node.value
        if isinstance(node, CName):
            value = self._fixed.get(node.symbol, value)
        elif isinstance(node, CBinary):
            value = operators.binary_value(node.operator, parts[0], parts[1], node.type)
        elif isinstance(node, CUnary):
            value = operators.unary(node.operator, parts[0])[1]
        elif isinstance(node, (CCast, CConditional)) and parts[0].value is not None:
            chosen = parts[0] if isinstance(node, CCast) else parts[-2] if parts[0].value else parts[-1]
            value = operators.converted(chosen.value, node.type)
        return CLiteral(node.start, node.end, node.type, value)

    def _truth(self, condition: CExpression | None, guarded: CNode) -> bool | None:
        """None, where it depends on a variable, or is not worth asking about."""
        if condition is None or isinstance(condition.type, CVector):
            return None
        operations = []
        while isinstance(condition, CBinary) and condition.operator in _LOGICAL and condition not in self._truths:
            operations.append(condition)
            condition = condition.left
        truth = self._truths[condition] if condition in self._truths else self._lone_truth(condition, guarded)
        for operation in reversed(operations):
            decisive = operation.operator == "||"
            if truth is not decisive:
                right = self._truth(operation.right, guarded)
                truth = right if right is decisive or truth is not None else None
            self._truths[operation] = truth
        return truth

    def _lone_truth(self, condition: CExpression, guarded: CNode) -> bool | None:
        if (value := self.value(condition)) is not None:
            return bool(value)
        if not self._is_closed(condition) or not any(map(_could_matter, walk(guarded))):
            return None
        tokens = self._tokens[condition.start : condition.end]
        for node in walk(condition):  # The compiler is asked at file scope, where a name may mean something else.
            if isinstance(node, (CName, CLiteral)) and isinstance(node.type, CScalar):
                spelled = None if (value := self.value(node)) is None else f"(({node.type.name}){value % (1 << 64)}ul)"
                if spelled:
                    first, length = node.start - condition.start, node.end - node.start
                    tokens[first : first + length] = [spelled, *[""] * (length - 1)]
        return self._ask(" ".join(tokens))

    def _statement(self, node: CNode) -> bool:
        """Keep what can run. True if control cannot pass beyond it."""
        if isinstance(node, CCompound):
            return self._items(node.items)
        if isinstance(node, CIf):
            return self._if(node)
        if isinstance(node, CSwitch):
            return self._switch(node)
        if isinstance(node, CLoop):
            if node.first:
                self._statement(node.first)
            self._expression(node.condition)
            if node.keyword == "do" or self._decided(node.condition, node) is not False:
                self._expression(node.step)
                self._statement(node.body)
            return False
        for child in node.children():
            self._expression(child)
        return isinstance(node, (CReturn, CJump))

    def _decided(self, condition: CExpression | None, statement: CNode) -> bool | None:
        """A jump into a statement passes its condition by."""
        return None if self._has_goto or statement in self._around_cases else self._truth(condition, statement)

    def _items(self, items: Sequence[CStatement]) -> bool:
        has_left = False
        for item in items:
            if not has_left or self._has_goto or item in self._around_cases:
                has_left = self._statement(item)
        return has_left

    def _if(self, first: CIf) -> bool:
        all_leave = True
        node: CStatement | None = first
        while isinstance(node, CIf):
            self._expression(node.condition)
            holds = self._decided(node.condition, node)
            all_leave &= holds is False or self._statement(node.then)
            if holds:
                return all_leave
            node = node.otherwise
        return node is not None and self._statement(node) and all_leave

    def _switch(self, node: CSwitch) -> bool:
        self._expression(node.subject)
        value, kind = self.value(node.subject), operators.promoted(node.subject.type)
        ranges = {
            case: (operators.converted(case.low.value, kind), operators.converted(case.high.value, kind))
            for case in node.cases
            if case.low and case.high
        }
        known = {case: (low, high) for case, (low, high) in ranges.items() if low is not None and high is not None}
        is_flat = all(self._parents[case] is node.body for case in node.cases) and len(known) == len(ranges)
        if value is None or self._has_goto or not is_flat or not isinstance(node.body, CCompound):
            self._statement(node.body)
            return False
        entries = [case for case, (low, high) in known.items() if low <= value <= high]
        entries += [case for case in node.cases if case not in ranges]
        may_break = False
        for item in node.body.items[node.body.items.index(entries[0]) :] if entries else ():
            may_break |= any(isinstance(one, CJump) and one.keyword == "break" for one in walk(item))
            if self._statement(item):
                return not may_break
        return False

    def _expression(self, root: CNode | None) -> None:
        waiting = [root]
        while waiting:
            if (node := waiting.pop()) is None:
                continue
            self.nodes.append(node)
            if isinstance(node, CConditional):
                holds = self._truth(node.condition, node)
                waiting += node.condition, None if holds is False else node.then, None if holds else node.otherwise
            elif isinstance(node, CBinary) and node.operator in _LOGICAL and not isinstance(node.type, CVector):
                is_decided = self._truth(node.left, node) is (node.operator == "||")
                waiting += node.left, None if is_decided else node.right
            elif isinstance(node, CStatementExpression):
                self._statement(node.block)
            else:
                waiting += node.children()

    def _drop_unused_values(self, named: set[CSymbol | None]) -> None:
        """Leave out the values of the variables that only dead code used."""
        uses = Counter(node.symbol for node in self.nodes if isinstance(node, CName))
        live, dropped = set(self.nodes), set()
        declared = [node for node in self.nodes if isinstance(node, CDeclarator) and node.symbol in named]
        for node in sorted(declared, key=lambda node: -node.start):  # A value can only use earlier variables.
            if node.initializer and not uses[node.symbol]:
                parts = [part for part in walk(node.initializer) if part in live]
                if not any(map(_has_effects, parts)):
                    dropped.update(parts)
                    uses.subtract(part.symbol for part in parts if isinstance(part, CName))
        self.nodes = [node for node in self.nodes if node not in dropped]


def _is_no_constant(node: CNode) -> bool:
    if isinstance(node, CUnary):
        return node.operator in ("*", "&")
    return isinstance(node, CBinary) and node.operator == ","


def _has_effects(node: CNode) -> bool:
    if isinstance(node, CCall):
        return node.name not in AXIS_FUNCTIONS
    return isinstance(node, (CAssignment, CStep, CStatementExpression))


def _could_matter(node: CNode) -> bool:
    """Asking takes a build. It is worth that for an axis, a helper, a program's variable, or a way out."""
    if isinstance(node, CCall):
        return bool(node.candidates) or node.name in AXIS_FUNCTIONS
    if isinstance(node, CName):
        return isinstance(node.symbol, CVariable) and node.symbol.storage in ("file", "extern")
    return isinstance(node, (CReturn, CJump))
