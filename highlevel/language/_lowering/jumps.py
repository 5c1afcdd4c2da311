"""Jumps in C. Each is a "goto" to the end of a "block", until `tidied` finds a plainer statement for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._codegen.expressions import variable
from ..._codegen.statements import Instruction, if_
from ..._codegen.types import VOID

END = "done"  # the label of the outermost block
_RETURN = "the end of the function"


def goto(label: str) -> Instruction:
    return Instruction("goto", word=label)


def block(label: str, body: Sequence[Instruction]) -> Instruction:
    return Instruction("block", (), (tuple(body),), label)


def walk(body: Iterable[Instruction]) -> Iterator[Instruction]:
    for statement in body:
        yield statement
        for part in statement.bodies:
            yield from walk(part)


def tidied(body: Sequence[Instruction]) -> list[Instruction]:
    """The statements of a function, with `break`, `continue` and `return` for the jumps that these can make."""
    return _Tidying().run(body, {_RETURN}, set(), set())


class _Tidying:
    def __init__(self) -> None:
        self._used: set[str] = set()
        self._same: dict[str, set[str]] = {}  # for each label, those that are at the same place

    def run(
        self, body: Sequence[Instruction], ends: set[str], breaks: set[str], continues: set[str]
    ) -> list[Instruction]:
        """Each set has the labels that are reached that way: by running off the end, by `break`, and by `continue`."""
        made: list[Instruction] = []
        for position, statement in enumerate(body):
            following = body[position + 1] if position + 1 < len(body) else None
            after = ends if following is None else self._at(following.word) if following.kind == "goto" else set()
            kind, word = statement.kind, statement.word
            if kind == "block":
                self._same[word] = {word, *after}
                made += self.run(statement.bodies[0], self._same[word], breaks, continues)
                made += [Instruction("text", word=f"{word}:;")] * (word in self._used)
            elif kind == "goto":
                labels = self._at(word)
                if labels & ends:
                    break
                ways = {"return": {_RETURN}, "break": breaks, "continue": continues}
                plain = next((way for way, reached in ways.items() if labels & reached), "")
                self._used |= set() if plain else {word}
                made.append(Instruction(plain) if plain else Instruction("goto", (variable(word, VOID),)))
                break
            elif kind == "if":
                then, otherwise = (self.run(one, after, breaks, continues) for one in statement.bodies)
                condition = statement.values[0]
                made += [if_(condition, then, otherwise)] if then else [if_(~condition, otherwise)] if otherwise else []
            elif kind in ("for", "while"):
                made.append(self._loop(statement, after))
            else:
                made.append(statement)
        return made

    def _at(self, label: str) -> set[str]:
        return self._same.get(label, {label})

    def _loop(self, loop: Instruction, after: set[str]) -> Instruction:
        again = {f"again{id(loop)}"}
        body, values = self.run(loop.bodies[-1], again, after, again), loop.values
        if loop.kind == "while" and body and [[x.kind for x in part] for part in body[0].bodies] == [["break"], []]:
            leaves = body.pop(0).values[0]
            values = (leaves.operands[0] if leaves.kind == "unary" else ~leaves,)
        return loop._replace(values=values, bodies=(*loop.bodies[:-1], tuple(body)))
