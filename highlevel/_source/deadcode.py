"""The part of a function that can run, once the conditions that are constants have been decided."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from .constants import evaluate
from .lexing import Unreadable, closing, is_name, split
from .syntax import Code, FunctionCode

TAKE_AN_AXIS = {
    "get_global_id",
    "get_global_size",
    "get_global_offset",
    "get_local_id",
    "get_local_size",
    "get_enqueued_local_size",
    "get_group_id",
    "get_num_groups",
}
_INTEGERS = {"int": "", "long": "", "short": "", "char": "", "bool": "", "uint": "u", "ulong": "u", "size_t": "u"}
_EXITS = {"return", "break", "continue"}
_PAIRS = ("(", "[", "{")


def constants_in(code: Code, known: dict[str, str]) -> dict[str, str]:
    """The known constants, and the small integers that this code declares with a value and never changes."""
    found = {name: value for name, value in known.items() if not any(map(code.may_change, code.places.get(name, ())))}
    for name, places in code.places.items():
        at = places[0]
        type_name = code[at - 2] if code[at - 1] == "const" else code[at - 1]
        if type_name in _INTEGERS and code[at + 1] == "=" and not any(map(code.may_change, places[1:])):
            with suppress(Unreadable):
                value = evaluate([found.get(token, token) for token in split(code.tokens[at + 2 : at + 66], ";")[0]])
                if 0 <= value < (2 if type_name == "bool" else 128) and name not in known:
                    found[name] = f"{value}{'u' if 'unsigned' in code.tokens[at - 3 : at] else _INTEGERS[type_name]}"
    return found


class LiveCode:
    """`ask` gets the conditions that have no variable and that we cannot compute, if they guard one of `wanted`."""

    def __init__(
        self,
        function: FunctionCode,
        constants: dict[str, str],
        variables: Iterable[str],
        wanted: Collection[str],
        ask: Callable[[list[str]], bool],
    ) -> None:
        self._code, self._wanted, self._ask = function, {*wanted, *_EXITS}, ask
        self._constants = constants_in(function, constants)
        for name in function.parameter_names:
            self._constants.pop(name, None)
        changed = [name for name, places in function.places.items() if any(map(function.may_change, places))]
        self._variables = {*variables, *function.parameter_names, *changed}
        self.tokens: list[str] = []
        if "goto" in function.places:  # Any statement may be reached.
            self._expression(function.tokens)
        else:
            self._block(0, len(function.tokens))
        while self._drop_a_value():
            pass

    def _drop_a_value(self) -> bool:
        """Leave out the value of one variable that only the dead code used."""
        live = Code(self.tokens)
        for name, places in live.places.items():
            at = places[0]
            is_declared = len(places) == 1 and live[at + 1] == "=" and live[at - 1] in (*_INTEGERS, "const", ",")
            if is_declared and len(self._code.places.get(name, ())) > 1:
                value = split(split(self.tokens[at + 2 :], ";")[0], ",")[0]
                called = {token for token, after in pairwise(value) if after == "(" and is_name(token)}
                if live[at + 2 + len(value)] and called <= TAKE_AN_AXIS and {"=", "++", "--"}.isdisjoint(value):
                    del self.tokens[at + 1 : at + 2 + len(value)]
                    return True
        return False

    def _block(self, start: int, end: int) -> bool:
        """Keep the statements that can run. True if control cannot pass beyond them."""
        left = False
        while start < end:
            stop = self._end_of(start)
            if not left or {"case", "default"} & {*self._code.tokens[start:stop]}:
                left = self._statement(start, stop)
            start = stop
        return left

    def _end_of(self, start: int) -> int:
        code, word = self._code, self._code[start]
        if word == "{":
            return code.partner[start] + 1
        if word in ("if", "for", "while", "switch") and code[start + 1] == "(":
            end = self._end_of(code.partner[start + 1] + 1)
            return self._end_of(end + 1) if word == "if" and code[end] == "else" else end
        if word == "do":
            return self._end_of(self._end_of(start + 1))
        is_label = word in ("case", "default") or code[start + 1] == ":"
        while code[start] != (":" if is_label else ";"):
            if not code[start]:
                raise Unreadable
            start = (code.partner[start] if code[start] in _PAIRS else start) + 1
        return start + 1

    def _statement(self, start: int, end: int) -> bool:
        code, word = self._code, self._code[start]
        if word == "{":
            return self._block(start + 1, end - 1)
        if word == "do":
            self._statement(start + 1, middle := self._end_of(start + 1))
            self._statement(middle, end)
            return False
        if word not in ("if", "for", "while", "switch") or code[start + 1] != "(":
            self._expression(code.tokens[start:end])
            return word in _EXITS
        body = code.partner[start + 1] + 1
        head, guarded = code.tokens[start + 2 : body - 1], code.tokens[body:end]
        self._expression(head)
        if word == "switch":
            return self._switch(head, body, end)
        holds = self._truth([*split(head, ";"), []][1] if word == "for" else head, guarded)
        middle = self._end_of(body)
        then = holds is False or self._statement(body, middle)
        otherwise = holds is True or (middle < end and self._statement(middle + 1, end))
        return word == "if" and then and otherwise

    def _switch(self, value: list[str], body: int, end: int) -> bool:
        code, starts = self._code, [body + 1]
        while code[body] == "{" and starts[-1] < end - 1:
            starts.append(self._end_of(starts[-1]))
        guarded = code.tokens[body:end]
        cases = {
            at: self._truth(["(", *value, ")", "==", "(", *code.tokens[at + 1 : self._end_of(at) - 1], ")"], guarded)
            for at in starts
            if code[at] == "case"
        }
        if None in cases.values() or not cases:
            self._statement(body, end)
            return False
        entries = [at for at in cases if cases[at]] + [at for at in starts if code[at] == "default"]
        first = len(self.tokens)
        for at in starts[starts.index(entries[0]) : -1] if entries else ():
            if self._statement(at, self._end_of(at)):
                return "break" not in self.tokens[first:]
        return False

    def _expression(self, tokens: list[str]) -> None:
        if not {"?", "&&", "||", "sizeof"} & {*tokens} or not any(map(is_name, tokens)):
            self.tokens += tokens
            return
        for sign in (";", ",", "?", "=", "||", "&&"):
            first, *others = split(tokens, sign)
            if others and sign == "?":
                self._choice(first, tokens[len(first) + 1 :])
                return
            if others:
                for part in (first, *others):
                    self._expression(part)
                    decides = sign in ("||", "&&") and self._truth(_operand(part), tokens) is (sign == "||")
                    if decides or part is others[-1]:
                        break
                    self.tokens.append(sign)
                return
        index = 0
        while index < len(tokens):
            self.tokens.append(tokens[index])
            if tokens[index] in _PAIRS:
                end = closing(tokens, index)
                self._expression([] if tokens[index - 1 : index] == ["sizeof"] else tokens[index + 1 : end])
                index = end - 1
            index += 1

    def _choice(self, before: list[str], after: list[str]) -> None:
        """`before ? after`."""
        length, unanswered = -1, 1
        for part in split(after, ":"):
            length += len(part) + 1
            unanswered += len(split(part, "?")) - 2
            if not unanswered:
                break
        holds = self._truth(_operand(before), after)
        for part, runs in ((before, True), (after[:length], holds is not False), (after[length + 1 :], not holds)):
            self._expression(part if runs else [])
            self.tokens.append(";")

    def _truth(self, condition: list[str], guarded: Sequence[str]) -> bool | None:
        """None, where it depends on a variable, or is not worth asking about."""
        if not condition:
            return None
        while condition[:1] == ["("] and closing(condition, 0) == len(condition) - 1:
            condition = condition[1:-1]
        plain = all(len(split(condition, sign)) == 1 for sign in "?,=")
        for sign, decisive in (("||", True), ("&&", False)):
            if plain and len(parts := split(condition, sign)) > 1:
                truths = [self._truth(part, guarded) for part in parts]
                return decisive if decisive in truths else None if None in truths else not decisive
        tokens = [{"true": "1", "false": "0"}.get(token) or self._constants.get(token, token) for token in condition]
        called = {token for token, after in pairwise(tokens) if after == "(" and is_name(token)}
        is_size = tokens[:2] == ["sizeof", "("] and not any(map(is_name, tokens[closing(tokens, 1) :]))
        reaches_in = not is_size and {"[", ".", "->"} & {*tokens}
        if called - {"sizeof", "vec_step"} or reaches_in or not self._variables.isdisjoint(tokens):
            return None
        try:
            return bool(evaluate(tokens))
        except Unreadable:
            return None if self._wanted.isdisjoint(guarded) else self._ask(tokens)


def _operand(tokens: list[str]) -> list[str]:
    """What is left of the start of a statement without its `return` or its assignment."""
    return [token for token in split(tokens, "=")[-1] if token != "return"]
