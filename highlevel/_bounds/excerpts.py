"""Parts of a source that are copied with changes, and joined into a new source."""

from __future__ import annotations

from .._source.lexing import Reading


class Excerpt:
    """Some tokens of a source. Each can be replaced by any text, and keeps its place, its file and its line."""

    def __init__(self, reading: Reading, start: int, end: int) -> None:
        self._reading, self.start, self.end, self.tokens = reading, start, end, reading.tokens[start:end]
        self.directives = {at: reading.directives[at] for at in range(start, end) if at in reading.directives}

    @property
    def is_changed(self) -> bool:
        return self.tokens != self._reading.tokens[self.start : self.end]

    def original(self, start: int, end: int) -> str:
        return " ".join(self._reading.tokens[start:end])

    def replace(self, at: int, text: str) -> None:
        self.tokens[at - self.start] = text

    def surround(self, start: int, end: int, before: str, after: str) -> None:
        """What is done later goes further out."""
        self.replace(start, f"{before} {self.tokens[start - self.start]}")
        self.replace(end - 1, f"{self.tokens[end - 1 - self.start]} {after}")

    def separators(self, end: int) -> list[int]:
        """For a call that ends here, the tokens of its parentheses and of the commas between its arguments."""
        tokens, found, depth, at = self._reading.tokens, [end - 1], 0, end - 1
        while depth >= 0:
            at -= 1
            depth += (tokens[at] in (")", "]", "}")) - (tokens[at] in ("(", "[", "{"))
            if depth < 0 or (not depth and tokens[at] == ","):
                found.append(at)
        return found[::-1]

    def clear(self) -> None:
        """Leave out a function. The pragmas about its loops and its arithmetic go with it."""
        self.tokens = [""] * len(self.tokens)
        for at, lines in self.directives.items():
            if at > self.start:
                self.directives[at] = [line for line in lines if not line.startswith("#pragma") or "EXTENSION" in line]

    def append_to(self, result: Reading) -> None:
        shift = len(result.tokens) - self.start
        result.directives.update({at + shift: lines for at, lines in self.directives.items() if lines})
        result.tokens.extend(self.tokens)
        result.places.extend(self._reading.places[self.start : self.end])
