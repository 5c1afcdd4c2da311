"""A source's tokens as functions and declarations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from .lexing import Unreadable, closing, is_name, split

_OPERATORS = set("+-*/%&|^") | {"<<", ">>"}


class Code:
    """Tokens whose brackets match."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens

    def __getitem__(self, index: int) -> str:
        return self.tokens[index] if 0 <= index < len(self.tokens) else ""

    @cached_property
    def partner(self) -> dict[int, int]:
        """For each bracket, the index of the other one."""
        pairs: dict[int, int] = {}
        opened: list[int] = []
        for index, token in enumerate(self.tokens):
            if token in ("(", "[", "{"):
                opened.append(index)
            elif token in (")", "]", "}"):
                if not opened:
                    raise Unreadable
                pairs[index] = opened.pop()
                pairs[pairs[index]] = index
        if opened:
            raise Unreadable
        return pairs

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where each name stands, other than as a member's."""
        found: dict[str, list[int]] = {}
        for index, token in enumerate(self.tokens):
            if is_name(token) and self[index - 1] not in (".", "->"):
                found.setdefault(token, []).append(index)
        return found

    def arguments(self, call: int) -> list[list[str]]:
        """Those of the call whose function is named at this index."""
        return split(self.tokens[call + 2 : self.partner[call + 1]], ",") if self[call + 1] == "(" else []

    def is_group(self, index: int) -> bool:
        """Whether a parenthesis opens here that belongs to no call and no keyword."""
        return self[index] == "(" and (not is_name(self[index - 1]) or self[index - 1] in ("return", "else", "do"))

    def takes_address(self, index: int) -> bool:
        """Whether there is a `&` here that may have no left operand."""
        before = self[index - 1]
        return self[index] == "&" and (before == "return" or not (before == "]" or before.replace("_", "a").isalnum()))

    def whole_object(self, start: int, end: int) -> tuple[int, int]:
        """The first and last index of an operand with its subscripts, members and parentheses."""
        while True:
            if self[end + 1] == "[":
                end = self.partner[end + 1]
            elif self[end + 1] in (".", "->"):
                end += 2
            elif self.is_group(start - 1) and self[end + 1] == ")":
                start, end = start - 1, end + 1
            else:
                return start, end

    def is_set(self, start: int, end: int) -> bool:
        """Whether the operand from one index to the other is assigned to, or stepped."""
        sets = self[end + 1] == "=" or (self[end + 1] in _OPERATORS and self[end + 2] == "=")
        return sets or bool({self[start - 1], self[end + 1]} & {"++", "--"})

    def may_change(self, index: int) -> bool:
        """Whether the variable that is named here is set, or has its address taken."""
        start, end = self.whole_object(index, index)
        return self.is_set(start, end) or self.takes_address(start - 1)


class FunctionCode(Code):
    """One definition. Its tokens are those of its body."""

    def __init__(self, head: list[str], body: list[str]) -> None:
        super().__init__(body)
        start = Code(head).partner[len(head) - 1]
        self.name = head[start - 1]
        if not start or not is_name(self.name):
            raise Unreadable
        self.is_kernel = not {"kernel", "__kernel"}.isdisjoint(head)
        self.parameters = [tokens for tokens in split(head[start + 1 : -1], ",") if tokens not in ([], ["void"])]
        self.parameter_names = [declared_name(tokens) for tokens in self.parameters]


def declared_name(tokens: Sequence[str]) -> str:
    """The name in one declarator, with or without its type before it."""
    end = next((index for index, token in enumerate(tokens) if token in ("[", "=")), len(tokens))
    return next(filter(is_name, reversed(tokens[:end])), "")


def top_level(source: list[str]) -> Iterator[list[str] | FunctionCode]:
    """Each declaration and each function."""
    tokens = list(_without_attributes(source))
    start = index = 0
    while index < len(tokens):
        if tokens[index] == ";":
            yield tokens[start:index]
            start = index + 1
        elif tokens[index] == "{":
            end = closing(tokens, index)
            head, inside = tokens[start:index], tokens[index + 1 : end]
            if head[-1:] == [")"] and "=" not in head:
                yield FunctionCode(head, inside)
                start = end + 1
            elif "=" not in head and (not {"struct", "union", "enum"} & {*head} or (")", "{") in pairwise(inside)):
                raise Unreadable  # C++, or a function whose head is of no form that we know
            index = end
        index += 1


def _without_attributes(tokens: list[str]) -> Iterator[str]:
    index = 0
    while index < len(tokens):
        if tokens[index] in ("__attribute__", "__attribute", "_Pragma") and tokens[index + 1 : index + 2] == ["("]:
            index = closing(tokens, index + 1)
        else:
            yield tokens[index]
        index += 1
