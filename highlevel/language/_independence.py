"""Whether the steps of a grid keep out of each other's way, and the values of formulas on the host."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._codegen.terms import FOLDS, Carried, Formula, Given, Rounds, Whole, unknowns_in
from ._following import Findings, Touch
from ._tree import Stmt, Storage

_SAMPLED_STEPS = 4096
_SAMPLED_ROUNDS = 3
_UNORDERED = {"add": "+", "subtract": "+", "multiply": "*", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_ADVICE = "Write into a second array, or use +=, kl.atomic_max or their like"
_INT64 = range(-(1 << 63), 1 << 63)
Inputs = Mapping[tuple[Any, ...], Any]


class Evaluation:
    """Formulas for some inputs, which may be arrays of steps, in one round of every loop. None is not known."""

    def __init__(self, inputs: Inputs, rounds: int | None = None) -> None:
        self._inputs, self._rounds = inputs, rounds
        self._values: dict[Formula, Any] = {}

    def __call__(self, term: Whole) -> Any:
        if isinstance(term, int):
            return term
        if term not in self._values:
            try:
                self._values[term] = self._evaluate(term)
            except (
                ArithmeticError,
                ValueError,
                TypeError,
            ):  # Some number is too large for NumPy, or a divisor is zero.
                self._values[term] = None
        return self._values[term]

    def _evaluate(self, term: Formula) -> Any:
        if isinstance(term, Given):
            return self._inputs.get(term.key)
        if isinstance(term, Rounds):
            return self._rounds
        if isinstance(term, Carried):
            return self(term.first) if self._rounds == 0 else None
        sign, values = term.operator, list(map(self, term.operands))
        if sign == "either" and values[0] is not None and values[2] is not None:
            if np.all(values[0]) or not np.any(values[0]):
                return values[1 if np.all(values[0]) else 3]
            return None if values[1] is None or values[3] is None else np.where(values[0], values[1], values[3])
        if sign == "unknown" or any(one is None for one in values):
            return None
        a, b, are_arrays = values[0], values[-1], any(isinstance(one, np.ndarray) for one in values)
        if sign == "wrap":
            return a if are_arrays and b >= _INT64[-1] else (a - values[1]) % (b - values[1] + 1) + values[1]
        if sign in ("not", "and", "any"):
            return 1 * ((a == 0) if sign == "not" else (a != 0) & (b != 0) if sign == "and" else (a != 0) | (b != 0))
        if not are_arrays:
            return FOLDS[sign](a, b) if sign != "<<" or b < 64 else None
        if any(isinstance(one, int) and abs(one) >> 62 for one in (a, b)):
            a, b = np.asarray(a, object), np.asarray(b, object)
        if sign in ("/", "%"):
            rest = np.abs(a) % np.abs(b) * np.sign(a)
            return rest if sign == "%" else (a - rest) // b
        return 1 * {"min": np.minimum, "max": np.maximum, "<=": np.less_equal, "==": np.equal}.get(sign, FOLDS[sign])(
            a, b
        )


def own_positions(found: Findings, touch: Touch) -> dict[int, Whole] | None:
    """The indices by which each step has an element of its own, by their places. None if they do not show that."""
    written = [found.counted_from.get(one, one) for one in touch.indices]
    followed = [_followed(one) for one in written]
    if not all(step in followed for step in found.steps):
        return None
    return {place: written[place] for place in map(followed.index, found.steps)}


def _followed(index: Whole) -> Whole:
    """The index without a natural number that is added to it."""
    while isinstance(index, Formula) and index.operator in ("wrap", "+"):
        left, right = index.operands[:2]
        if index.operator == "wrap" and right == _INT64[0]:
            index = left
        elif index.operator == "+" and (amounts := [one for one in (left, right) if isinstance(one, int) and one >= 0]):
            index = left if right is amounts[0] else right
        else:
            break
    return index


def are_apart(found: Findings, touches: Iterable[Touch]) -> bool:
    """Whether no two steps can meet in these."""
    positions = [own_positions(found, one) if one.in_grid else None for one in touches]
    return all(one is not None and one == positions[0] for one in positions)


def touches_of(found: Findings, *storages: Storage) -> list[Touch]:
    return [one for one in found.touches if one.location.storage in storages]


def shared_updates(found: Findings) -> frozenset[Stmt]:
    """Those of `+=` and its like that several steps may make on one element."""
    shared: set[Stmt] = set()
    for storage in found.written:
        writes = [one for one in touches_of(found, storage) if one.how != "read"]
        shared.update(one.statement for one in writes if one.how == "update" and not are_apart(found, writes))
    return frozenset(shared)


def contested(found: Findings) -> list[Storage]:
    """The arguments in which one step may need another's result."""
    return [
        storage
        for storage in found.written
        if found.steps
        and not are_apart(found, touches := touches_of(found, storage))
        and any(_may_clash(one, other) for one in touches for other in touches)
    ]


def _may_clash(write: Touch, other: Touch) -> bool:
    if write.how in ("read", "atomic") or other.how == "atomic":  # Who writes atomic_add has thought about order.
        return False
    if write.how == other.how == "update":
        return _UNORDERED.get(write.statement.detail.name, 0) != _UNORDERED.get(other.statement.detail.name, 1)
    return not (write.is_steady and other.is_steady and write is other)


def refuse_dependence(found: Findings, storage: Storage, inputs: Inputs, lengths: Sequence[int]) -> None:
    """Try some steps at the ends and in the middle of each axis, and raise if one of them needs another's result."""
    each = max(int(_SAMPLED_STEPS ** (1 / len(lengths))) // 3, 1)
    axes = [sorted({*range(n)[:each], *range(n)[max(n - each, 0) // 2 :][:each], *range(n)[-each:]}) for n in lengths]
    steps = np.array(list(itertools.islice(itertools.product(*axes), 2 * _SAMPLED_STEPS)), np.int64)
    given = {**inputs, **{step.key: steps[:, axis] for axis, step in enumerate(found.steps)}}
    evaluations = [Evaluation(given, rounds) for rounds in range(_SAMPLED_ROUNDS)]
    shape = [inputs["length", storage.number, axis] for axis in range(storage.rank)]
    with np.errstate(all="ignore"):
        _refuse_chance(found, storage, evaluations[0])
        reached = [(one, *_reached(one, evaluations, shape, len(steps))) for one in touches_of(found, storage)]
    for (write, keys, owners, is_sure), (other, other_keys, others, is_also_sure) in itertools.product(
        reached, repeat=2
    ):
        if not len(keys) or not _may_clash(write, other) or not (other.how == "read" or (is_sure and is_also_sure)):
            continue
        for side, shift in (("left", 0), ("right", 1)):  # the first and the last step that writes each element
            places = np.clip(np.searchsorted(keys, other_keys, side) - shift, 0, len(keys) - 1)  # type: ignore[call-overload]
            for at in np.flatnonzero((keys[places] == other_keys) & (owners[places] != others))[:1]:
                element = np.unravel_index(other_keys[at] // storage.dtype.itemsize, shape) if shape else ()
                named = [_shown(steps[others[at]]), _shown(steps[owners[places[at]]])]
                raise other.statement.line.refusal(_explained(write, other, element, *named))


def _refuse_chance(found: Findings, storage: Storage, evaluate: Evaluation) -> None:
    """Raise where data says which element a step reads or writes, as in `counts[k] = counts[k] + 1`.

    A loop over a stretch that data gives, such as a row of a sparse matrix, is taken to have that stretch to itself.
    """

    def is_by_data(touch: Touch) -> bool:
        unknown = [one for one in touch.indices if evaluate(one) is None]
        return bool(unknown) and not any(isinstance(one, (Rounds, Carried)) for one in unknowns_in(unknown))

    touches = touches_of(found, storage)
    for write, read in itertools.product(touches, repeat=2):
        if read.how == "read" and _may_clash(write, read) and (is_by_data(write) or is_by_data(read)):
            fixed = [[found.counted_from.get(x, x) for x in one.indices] for one in (write, read)]
            pairs = [(x, y) for x, y in zip(*fixed, strict=False) if isinstance(x, int) and isinstance(y, int)]
            differ = write.location != read.location or any(x != y and (x < 0) == (y < 0) for x, y in pairs)
            if not differ and not are_apart(found, [write, read]):
                raise read.statement.line.refusal(
                    f"data chooses the elements of '{storage.name}' that are read or written here, so one step of grid "
                    f"may need another's result. {_ADVICE}. If no two steps meet, take the index from kl.global_id"
                )


def _reached(
    touch: Touch, evaluations: Sequence[Evaluation], shape: Sequence[int], count: int
) -> tuple[Any, Any, bool]:
    """The bytes that it reaches, in order, and the step for each. It is sure if no condition depends on data."""
    storage, byte, inner = touch.location
    strides = [math.prod(shape[axis + 1 :]) * storage.dtype.itemsize for axis in range(len(shape))]
    keys, owners, is_sure = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], True
    for evaluate in evaluations:
        indices = list(map(evaluate, touch.indices))
        conditions = [evaluate(step.condition) for step in touch.facts.since(None)]
        if all(one is not None and (isinstance(one, np.ndarray) or one in _INT64) for one in indices):
            is_sure &= all(one is not None for one in conditions)
            tests = [one != 0 for one in conditions if one is not None]
            tests += [(index >= 0) & (index < length) for index, length in zip(indices, shape, strict=False)]
            chosen = np.flatnonzero(functools.reduce(np.logical_and, tests, np.ones(count, bool)))
            if len(chosen):
                key = sum(index * stride for index, stride in zip(indices, [*strides, *inner], strict=True)) + byte
                keys.append(np.broadcast_to(key, count)[chosen].astype(np.int64))
                owners.append(chosen)
    order = np.lexsort((all_owners := np.concatenate(owners), all_keys := np.concatenate(keys)))
    return all_keys[order], all_owners[order], is_sure


def _shown(step: Any) -> object:
    return int(step[0]) if len(step) == 1 else tuple(step.tolist())


def _explained(write: Touch, other: Touch, element: Sequence[Any], step: object, writer: object) -> str:
    name = f"{write.location.storage.name}[{', '.join(map(str, element)) or '()'}]"
    where = "" if write.statement.line == other.statement.line else f" in line {write.statement.line.number}"
    who = f"step {step} of grid" if other.in_grid else "what comes before grid"
    verb = {"read": "reads", "store": "writes", "update": "changes"}[other.how]
    return (
        f"{who} {verb} {name}, which step {writer} writes{where}, and the steps run at once. "
        f"{_ADVICE}, or loop over this axis with range"
    )
