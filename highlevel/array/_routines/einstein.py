"""Sums of products in Einstein's notation."""

from __future__ import annotations

import functools
import math
import operator
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._errors import show
from ..._values.hints import TypeLike
from .._algorithms.contraction import matrix_product, sum_of_products
from .._algorithms.matmul import suits
from .._algorithms.reduce import reduce_with
from .._core.array import Array, context_of
from .._core.assign import check_out, converted, copied, delivered, filled, owning, reshaped
from .._core.deferred import deferring
from .._core.dtypes import DType, as_dtype, check_cast, computed_as, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import array_in
from .._core.shapes import Shape, as_integer, as_integers, as_order
from .._core.table import operation
from .._core.views import stretched

__all__ = ["einsum", "einsum_path"]

# A label is a letter's place here. The axes that an ellipsis stands for are labelled from the last, which is -1.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_Labels = tuple[int, ...]
_Path = Sequence[Sequence[int]]  # Each step takes the terms at some places, and puts their product at the end.
_MOST_FOR_BEST_ORDER = 5  # terms. The search takes a time that grows as a factorial.


class _Notation(NamedTuple):
    inputs: tuple[_Labels, ...]
    output: _Labels
    lengths: dict[int, int]


class _Labelled(NamedTuple):
    """An array with a different label for each axis."""

    labels: _Labels
    array: Array

    def along(self, labels: Sequence[int]) -> Array:
        """A view with these axes. One that the term lacks has length 1."""
        x = self.array
        axes = dict(zip(self.labels, zip(x._shape, x._strides, strict=True), strict=True))
        found = [axes.get(label, (1, 0)) for label in labels]
        return x._view(tuple(length for length, _ in found), tuple(stride for _, stride in found), x._offset)


def einsum(
    *operands: Any,
    out: Array | None = None,
    optimize: Any = False,
    dtype: TypeLike | None = None,
    order: str | None = "K",
    casting: str = "safe",
) -> Array:
    """Multiply arrays and sum over the axes that subscripts such as "ij,jk->ik" leave out of the result.

    It works pair by pair in a cheap order, also without `optimize`, which may give a path or a limit for the elements
    of a partial result. Where one array's axes are only rearranged, the result is a view.
    """
    subscripts, given = _subscripts_and_arrays(operands)
    context, order = context_of([*given, out]), as_order(order, default="K")
    arrays = [array_in(context, x) for x in given]
    notation = _read(subscripts, tuple(x._shape for x in arrays))
    shape = tuple(notation.lengths[label] for label in notation.output)
    dtypes = [x._dtype for x in (arrays if out is None else [*arrays, check_out(out, shape)])]
    wanted = promote(context, *dtypes) if dtype is None else as_dtype(dtype, context)
    # Promotion counts as safe, although without doubles it takes a wide integer to a single float.
    rule = "same_kind" if dtype is None and casting == "safe" else casting
    for number, x in enumerate(arrays):
        check_cast(x._dtype, wanted, rule, f"operand {number} of einsum")
    strategy = _strategy(optimize, len(arrays), context.device.max_allocation_size // computed_as(wanted).itemsize)
    terms = [_diagonal(labels, x) for labels, x in zip(notation.inputs, arrays, strict=True)]
    if len(terms) == 1 and len(terms[0].labels) == len(shape):
        result = terms[0].along(notation.output)
        if out is None and shape and wanted == result._dtype:
            return result
        result = copied(result, wanted, "K")
    elif 0 in notation.lengths.values():
        result = filled(context, shape, 0, wanted)
    else:
        result = _evaluated(terms, notation, wanted, strategy).along(notation.output)
        result = owning(result, shape, result._strides) if result._dtype == wanted else copied(result, wanted, "K")
    is_fortran = order == "F" or (order == "A" and all(x._is_fortran for x in arrays))
    if out is None and order != "K" and not (result._is_fortran if is_fortran else result._is_contiguous):
        result = copied(result, None, "F" if is_fortran else "C")
    return delivered(result, out, casting)


def einsum_path(*operands: Any, optimize: Any = "greedy", einsum_call: bool = False) -> tuple[list[Any], str]:
    """NumPy's order of the products for these shapes, which `einsum` takes as `optimize`, and a report of its cost."""
    if einsum_call:
        raise ArrayValueError("einsum_call serves only NumPy's own einsum")
    subscripts, given = _subscripts_and_arrays(operands)
    shapes = tuple(np.shape(x) for x in given)
    _read(subscripts, shapes)
    _strategy(optimize, len(shapes), 0)
    return np.einsum_path(subscripts, *map(_stand_in, shapes), optimize=optimize)


def _stand_in(shape: Shape) -> Any:
    """NumPy's search for an order reads only shapes."""
    return np.broadcast_to(False, shape)


def _subscripts_and_arrays(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if len(operands) < 2:
        raise ArrayValueError("einsum needs subscripts and arrays, or else each array followed by a list of labels")
    if isinstance(operands[0], (str, bytes)):
        return operands[0] if isinstance(operands[0], str) else operands[0].decode("latin-1"), operands[1:]

    def letter(label: Any) -> str:
        if not 0 <= (number := as_integer(label, "a label of einsum")) < len(_LETTERS):
            raise ArrayValueError(f"a label of einsum must be in [0, {len(_LETTERS)}), not {number}")
        return _LETTERS[number]

    def word(labels: Any) -> str:
        if not np.iterable(labels):
            raise ArrayTypeError(f"each array of einsum must be followed by a list of labels, not {show(labels)}")
        return "".join("..." if label is Ellipsis else letter(label) for label in labels)

    inputs = ",".join(map(word, operands[1::2]))
    return (f"{inputs}->{word(operands[-1])}", operands[:-1:2]) if len(operands) % 2 else (inputs, operands[::2])


def _labels(word: str, covered: int) -> _Labels:
    """An ellipsis covers so many axes."""
    before, ellipsis, after = word.partition("...")
    if strange := set(before + after) - set(_LETTERS):
        raise ArrayValueError(f"subscripts are letters and at most one '...', and {word!r} has {min(strange)!r}")
    return (*map(_LETTERS.index, before), *range(-covered if ellipsis else 0, 0), *map(_LETTERS.index, after))


@functools.lru_cache(256)
def _read(subscripts: str, shapes: tuple[Shape, ...]) -> _Notation:
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    if len(words := left.split(",")) != len(shapes):
        raise ArrayValueError(f"{subscripts!r} is for {len(words)} arrays, and there are {len(shapes)}")
    inputs: list[_Labels] = []
    lengths: dict[int, int] = {}
    for word, shape in zip(words, shapes, strict=True):
        if len(labels := _labels(word, len(shape) - len(word) + len("..."))) != len(shape):
            raise ArrayValueError(f"the subscripts {word!r} do not fit an array of shape {shape}")
        inputs.append(labels)
        own: dict[int, int] = {}
        for label, length in zip(labels, shape, strict=True):
            if own.setdefault(label, length) != length or (length != 1 and lengths.get(label, 1) not in (1, length)):
                name = "an axis of '...'" if label < 0 else repr(_LETTERS[label])
                raise ArrayValueError(f"in {subscripts!r}, {name} has different lengths in the shapes {shapes}")
            lengths[label] = lengths.get(label, 1) if length == 1 else length
    covered = sum(label < 0 for label in lengths)
    if not arrow:
        right = "..." + "".join(letter for letter in _LETTERS if left.count(letter) == 1)
    output = _labels(right, covered)
    if covered and "..." not in right:
        raise ArrayValueError(f"the result in {subscripts!r} needs a '...' for the axes that have no letter")
    if len(set(output)) < len(output) or not set(output) <= set(lengths):
        raise ArrayValueError(f"each letter of the result in {subscripts!r} must be an operand's, and be there once")
    return _Notation(tuple(inputs), output, lengths)


def _strategy(optimize: Any, count: int, limit: int) -> tuple[str, int] | list[Shape]:
    """The name of a search for an order with the most elements of a partial result, or else the user's own path."""
    name = optimize
    if isinstance(optimize, (list, tuple)) and optimize and optimize[0] == "einsum_path":
        path = [as_integers(step, "a place in a path") for step in optimize[1:]]
        for step in path:
            if not step or len(set(step) & set(range(count))) < len(step):
                raise ArrayValueError(f"the step {step} of the path must name some of the {count} arrays that are left")
            count -= len(step) - 1
        if count != 1:
            raise ArrayValueError(f"the path {path} leaves {count} arrays, not one")
        return path
    if isinstance(optimize, (list, tuple)) and len(optimize) == 2 and isinstance(optimize[1], (int, float)):
        name, limit = optimize[0], int(min(optimize[1], limit))
    if not isinstance(name, (bool, str, type(None))) or name not in (None, False, True, "greedy", "optimal"):
        raise ArrayTypeError(
            f"optimize must be a bool, 'greedy', 'optimal', such a name with a size, or a path, not {show(optimize)}"
        )
    return "optimal" if name == "optimal" or count <= _MOST_FOR_BEST_ORDER else "greedy", limit


@functools.lru_cache(256)
def _cheap_path(inputs: tuple[_Labels, ...], shapes: tuple[Shape, ...], output: _Labels, search: Any) -> _Path:
    letters = dict(zip(sorted({label for labels in inputs for label in labels}), _LETTERS, strict=False))
    if len(inputs) <= 2 or len(letters) == len(_LETTERS):
        return [(0, 1)] * (len(inputs) - 1)
    *words, result = ("".join(letters[label] for label in labels if label in letters) for labels in (*inputs, output))
    return np.einsum_path(f"{','.join(words)}->{result}", *map(_stand_in, shapes), optimize=search)[0][1:]


def _diagonal(labels: _Labels, x: Array) -> _Labelled:
    """The axes that share a label become one."""
    lengths, strides = dict(zip(labels, x._shape, strict=True)), dict.fromkeys(labels, 0)
    for label, stride in zip(labels, x._strides, strict=True):
        strides[label] += stride
    return _Labelled(tuple(lengths), x._view(tuple(lengths.values()), tuple(strides.values()), x._offset))


def _evaluated(terms: list[_Labelled], notation: _Notation, dtype: DType, strategy: Any) -> _Labelled:
    """A term with new memory. Halves are rounded only at the end."""
    inputs = {term.array._allocation for term in terms}

    def needed(others: Sequence[_Labelled]) -> _Labels:
        return tuple(dict.fromkeys([*notation.output, *(label for other in others for label in other.labels)]))

    # An axis of length 1 is broadcast, which is the same as not having it.
    for place, term in enumerate(terms):
        labels = tuple(label for label, length in zip(term.labels, term.array._shape, strict=True) if length != 1)
        terms[place] = _Labelled(labels, converted(converted(term.along(labels), dtype), computed_as(dtype)))
    for place, term in enumerate(terms):
        if not set(term.labels) <= set(kept := needed(terms[:place] + terms[place + 1 :])):
            terms[place] = _product([term], kept, notation.lengths)
    if not isinstance(path := strategy, list):
        shapes = tuple(term.array._shape for term in terms)
        path = _cheap_path(tuple(term.labels for term in terms), shapes, notation.output, strategy)
    for step in path:
        taken, terms = [terms[place] for place in step], [term for at, term in enumerate(terms) if at not in step]
        terms.append(taken[0] if len(taken) == 1 else _product(taken, needed(terms), notation.lengths))
    labels, result = terms[0]
    return _Labelled(labels, copied(result) if result._allocation in inputs else result)


def _product(terms: Sequence[_Labelled], needed: _Labels, lengths: dict[int, int]) -> _Labelled:
    """The product of some terms, summed over the labels that are not needed afterwards."""
    present = dict.fromkeys(label for term in terms for label in term.labels)
    kept = tuple(label for label in needed if label in present)
    summed = tuple(label for label in present if label not in needed)
    if len(terms) == 2 and summed and (tiled := _as_matrices(terms[0], terms[1], kept, summed, lengths)):
        return tiled
    shape = tuple(lengths[label] for label in (*kept, *summed))
    factors = [stretched(term.along((*kept, *summed)), shape) for term in terms]
    if len(terms) == 2 and summed:
        return _Labelled(kept, sum_of_products("einsum", factors[0], factors[1], len(summed)))
    add, axes = operation(factors[0]._context, "add", *[factors[0]._dtype] * 2), range(len(kept), len(shape))
    with deferring():
        if not summed:
            return _Labelled(kept, functools.reduce(operator.mul, factors))
        total = reduce_with(add, functools.reduce(operator.mul, factors), axes, in_order=False, label="einsum")
    return _Labelled(kept, total)


def _as_matrices(
    a: _Labelled, b: _Labelled, kept: _Labels, summed: _Labels, lengths: dict[int, int]
) -> _Labelled | None:
    """None where the matrices would be too thin."""
    batch = [label for label in kept if label in a.labels and label in b.labels]
    free = [label for label in kept if label not in batch]
    if free and free[0] in b.labels:  # Then the result more often comes out in C order.
        a, b = b, a
    rows, columns = ([label for label in free if label in term.labels] for term in (a, b))
    height, inner, width = (math.prod(lengths[label] for label in group) for group in (rows, summed, columns))
    if not suits(a.array._context, height, width):
        return None
    labels, batches = (*batch, *rows, *columns), tuple(lengths[label] for label in batch)
    left = reshaped(a.along([*batch, *rows, *summed]), (*batches, height, inner))
    right = reshaped(b.along([*batch, *summed, *columns]), (*batches, inner, width))
    return _Labelled(labels, owning(matrix_product(left, right, batches), tuple(lengths[label] for label in labels)))
