"""Whether the steps of a grid keep out of each other's way."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..._codegen.terms import Carried, Formula, Rounds, Whole, unknowns_in
from ...array._core.dtypes import DType, real_of
from ...array._core.shapes import c_strides
from .._tree import Stmt, Storage
from .evaluation import Evaluation, Inputs
from .following import Findings, Touch

_SAMPLED_STEPS = 4096
_SAMPLED_ROUNDS = 3
_UNORDERED = {"add": "+", "subtract": "+", "multiply": "*", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_ADVICE = "Write into a second array, or use +=, kl.atomic_max or their like"
_INT64 = range(-(1 << 63), 1 << 63)


def _own_positions(found: Findings, touch: Touch) -> dict[int, Whole] | None:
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
    positions = [_own_positions(found, one) if one.in_grid else None for one in touches]
    return all(one is not None and one == positions[0] for one in positions)


def may_alias(one: Storage, other: Storage) -> bool:
    """A compiler of C takes pointers to different types never to meet, but for their signs and for bytes."""
    types, byte = (_c_types(one.dtype), _c_types(other.dtype)), ("i", 1)
    return one.dtype == other.dtype or {byte} in types or len((types[0] | types[1]) - {byte}) == 1


def _c_types(dtype: DType) -> set[tuple[str, int]]:
    if dtype.names is not None:
        return {one for name in dtype.names for one in _c_types(dtype[name].base)}
    return {("f" if dtype.char in "fdFD" else "i", real_of(dtype).itemsize)}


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


def terms_of(found: Findings, storages: Iterable[Storage]) -> list[Whole]:
    """The indices of all accesses to these, and the conditions under which they are made."""
    touches = touches_of(found, *storages)
    conditions = [step.condition for one in touches for step in one.facts.since(None)]
    return [*conditions, *(index for one in touches for index in one.indices)]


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
    counts = list(map(len, axes))
    picks = np.unravel_index(np.arange(min(math.prod(counts), 2 * _SAMPLED_STEPS)), counts)
    steps = np.array([np.take(axis, pick) for axis, pick in zip(axes, picks, strict=True)], np.int64).T
    given = {**inputs, **{step.key: steps[:, axis] for axis, step in enumerate(found.steps)}}
    has_loops = any(isinstance(one, Rounds) for one in unknowns_in(terms_of(found, [storage])))
    evaluations = [Evaluation(given, rounds) for rounds in range(_SAMPLED_ROUNDS if has_loops else 1)]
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
    strides = [one * storage.dtype.itemsize for one in c_strides(tuple(shape))]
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
