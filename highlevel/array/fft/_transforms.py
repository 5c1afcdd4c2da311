"""The transforms, with NumPy's arguments."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._errors import show
from .._core.array import Array, describe_array
from .._core.assign import check_out, contiguous, converted, delivered, filled
from .._core.dtypes import COMPLEX64, FLOAT16, DType, check_cast, common_dtype, computed_as, real_of
from .._core.errors import ArrayIndexError, ArrayTypeError, ArrayValueError
from .._core.operands import as_array, context_of
from .._core.shapes import Shape, as_axis, as_integer, as_integers, merge_axes
from .._core.traits import traits
from ._passes import Stage
from ._plans import run

Lengths = Sequence[int] | None
_NORMS = {"backward": (0, 1), "ortho": (0.5, 0.5), "forward": (1, 0)}  # the powers of n that divide
_MOST_AXES = 12  # With more that cannot be joined, a kernel's arguments might not fit.


def fft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None) -> Array:
    """The transform along an axis, which is first cut or padded with zeros to `n`."""
    return _along_one("complex", False, a, n, axis, norm, out)


def ifft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `fft`."""
    return _along_one("complex", True, a, n, axis, norm, out)


def rfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None) -> Array:
    """The first `n // 2 + 1` frequencies of real input. The others are their conjugates."""
    return _along_one("real", False, a, n, axis, norm, out)


def irfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `rfft`: `n` reals, by default an even number of them."""
    return _along_one("hermitian", True, a, n, axis, norm, out)


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None) -> Array:
    """The `n` real frequencies of a signal whose second half mirrors the conjugate of `a`."""
    return _along_one("hermitian", False, a, n, axis, norm, out)


def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `hfft`."""
    return _along_one("real", True, a, n, axis, norm, out)


def fftn(a: Any, s: Lengths = None, axes: Lengths = None, norm: str | None = None, out: Array | None = None) -> Array:
    """`fft` along several axes, by default all. `s` has their lengths, where -1 keeps one as it is."""
    return _along_many("complex", False, a, s, axes, norm, out)


def ifftn(a: Any, s: Lengths = None, axes: Lengths = None, norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `fftn`."""
    return _along_many("complex", True, a, s, axes, norm, out)


def rfftn(a: Any, s: Lengths = None, axes: Lengths = None, norm: str | None = None, out: Array | None = None) -> Array:
    """`rfft` along the last of `axes`, and `fft` along the others."""
    return _along_many("real", False, a, s, axes, norm, out)


def irfftn(a: Any, s: Lengths = None, axes: Lengths = None, norm: str | None = None, out: Array | None = None) -> Array:
    """The inverse of `rfftn`. `s` has the result's lengths."""
    return _along_many("hermitian", True, a, s, axes, norm, out)


def fft2(
    a: Any, s: Lengths = None, axes: Lengths = (-2, -1), norm: str | None = None, out: Array | None = None
) -> Array:
    """`fftn`, by default along the last two axes."""
    return fftn(a, s, axes, norm, out)


def ifft2(
    a: Any, s: Lengths = None, axes: Lengths = (-2, -1), norm: str | None = None, out: Array | None = None
) -> Array:
    """The inverse of `fft2`."""
    return ifftn(a, s, axes, norm, out)


def rfft2(
    a: Any, s: Lengths = None, axes: Lengths = (-2, -1), norm: str | None = None, out: Array | None = None
) -> Array:
    """`rfftn`, by default along the last two axes."""
    return rfftn(a, s, axes, norm, out)


def irfft2(
    a: Any, s: Lengths = None, axes: Lengths = (-2, -1), norm: str | None = None, out: Array | None = None
) -> Array:
    """The inverse of `rfft2`."""
    return irfftn(a, s, axes, norm, out)


class _Request(NamedTuple):
    stages: tuple[Stage, ...]
    shape: Shape  # of the result
    takes: DType  # what the input is converted to
    computes: DType
    gives: DType


def _along_one(kind: str, is_inverse: bool, a: Any, n: Any, axis: Any, norm: Any, out: Any) -> Array:
    x, length = as_array(a), None if n is None else as_integer(n, "n")
    facts = x._shape, x._dtype, traits(x._context).fp64
    return _done(_request(kind, is_inverse, (length,), (as_integer(axis, "an axis"),), _norm(norm), *facts), x, out)


def _along_many(kind: str, is_inverse: bool, a: Any, s: Any, axes: Any, norm: Any, out: Any) -> Array:
    x, norm = as_array(a), _norm(norm)
    given = () if s is None else s if isinstance(s, (tuple, list)) else as_integers(s, "a length")
    listed = tuple(range(-len(x._shape if s is None else given), 0)) if axes is None else as_integers(axes, "an axis")
    lengths: list[int | None] = [None] * len(listed)
    if s is not None and len(given) != len(listed):
        raise ArrayValueError(f"s and axes differ in length: {show(s)} and {show(axes)}")
    for number, n in enumerate(given):
        n = None if n is None else as_integer(n, "a length")
        lengths[number] = x._shape[as_axis(listed[number], x.ndim)] if n == -1 else n
    if listed:
        return _done(
            _request(kind, is_inverse, tuple(lengths), listed, norm, x._shape, x._dtype, traits(x._context).fp64),
            x,
            out,
        )
    if kind != "complex":
        raise ArrayIndexError("a real transform needs at least one axis")
    return x if out is None else delivered(x, out)


def _norm(norm: Any) -> str:
    if norm is not None and not (isinstance(norm, str) and norm in _NORMS):
        raise ArrayValueError(f'norm must be "backward", "ortho" or "forward", not {show(norm)}')
    return norm or "backward"


@functools.lru_cache(1024)
def _request(
    kind: str,
    is_inverse: bool,
    lengths: tuple[int | None, ...],
    axes: Shape,
    norm: str,
    shape: Shape,
    dtype: DType,
    fp64: bool,
) -> _Request:
    """Only the last of the axes is of this `kind`. It goes first where it takes reals, and last where it gives them."""
    if kind == "real" and dtype.kind == "c":
        raise ArrayTypeError(f"a real transform cannot take {dtype}: use fft, or take the real parts")
    stages = []
    for number, (n, one) in enumerate(zip(lengths, axes, strict=True), 1):
        axis, how = as_axis(one, len(shape)), kind if number == len(axes) else "complex"
        n = n if n is not None else 2 * shape[axis] - 2 if how == "hermitian" else shape[axis]
        if not 1 <= n < 1 << 63:
            raise ArrayValueError(f"invalid number of FFT data points ({show(n)}), for axis {axis} of shape {shape}")
        stages.append(Stage(how, axis, n, is_inverse, 1 / n ** _NORMS[norm][is_inverse]))
    stages = stages if kind == "hermitian" else stages[::-1]
    for stage in stages:
        shape = stage.result(shape)
    computes = common_dtype((COMPLEX64, dtype) if dtype.kind in "fc" else (complex,), fp64)
    takes = computes if dtype.kind == "c" or stages[0].kind == "hermitian" else real_of(computes)
    gives = computes if kind != "hermitian" else FLOAT16 if dtype == FLOAT16 and len(axes) == 1 else real_of(computes)
    return _Request(tuple(stages), shape, takes, computes, gives)


def _done(request: _Request, x: Array, out: Any) -> Array:
    context, gives = x._context, request.gives
    if out is not None:
        context_of([x, check_out(out, request.shape)])
        check_cast(gives, out._dtype, "same_kind", "the result")
    if 0 in x._shape:
        return delivered(filled(context, request.shape, 0, gives), out)
    x = converted(x, request.takes)
    if len(x._shape) > _MOST_AXES and len(merge_axes(x._shape, [x._strides])[0]) > _MOST_AXES:
        x = contiguous(x)
    result = describe_array(context, request.shape, computed_as(gives))
    if out is not None and _can_take(out, result, x):
        run(x, request.stages, request.computes, out._allocation)
        return out  # type: ignore[no-any-return]
    result._allocation = run(x, request.stages, request.computes)
    return converted(result, gives) if out is None else delivered(result, out)


def _can_take(out: Array, result: Array, x: Array) -> bool:
    """Whether the passes can write straight into it."""
    fits = out._dtype == result._dtype and out._offset == 0 and out._is_contiguous
    return fits and out._allocation is not x._allocation
