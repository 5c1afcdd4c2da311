"""The methods of `Array` that differ from the function of their name, or that have none."""

from __future__ import annotations

import gc
import inspect
import math
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import show
from ..._memory.allocation import WRITE
from .._core.array import Array, Routine, Scalar, routine, routines, scalar_if_no_axes
from .._core.assign import assign, check_writable, copied, owning
from .._core.dtypes import UINT8, as_dtype, check_byte_order, real_of
from .._core.errors import ArrayAttributeError, ArrayTypeError, ArrayValueError
from .._core.shapes import Shape, as_axis, as_order, as_shape, overlaps_itself
from .._core.views import seen_in_order
from .creation import zeros
from .elementwise import conjugate
from .reshaping import ndim, reshape, transpose

__all__: list[str] = []


def _method(function: Routine) -> Routine:
    """Python names it in the error for a wrong argument."""
    function.__qualname__ = function.__name__.replace("array_", "Array.")
    return routine(function)


def _like(x: Array, new: Array) -> Array:
    """A scalar's methods give scalars."""
    return scalar_if_no_axes(new) if isinstance(x, Scalar) else new


@_method
def array_copy(self: Array, order: str | None = "C") -> Array:
    """A new array with the same values, by default in C order."""
    return _like(self, copied(self, None, as_order(order)))


@_method
def array_flatten(self: Array, order: str | None = "C") -> Array:
    """A copy with one axis."""
    return owning(copied(seen_in_order(self, as_order(order))), (self.size,))


@_method
def array_reshape(self: Array, *shape: Any, order: str | None = "C", copy: bool | None = None) -> Array:
    """`xp.reshape`, with the shape as a tuple or as several numbers."""
    if not shape:
        raise ArrayTypeError("reshape needs a shape")
    return reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@_method
def array_transpose(self: Array, *axes: Any) -> Array:
    """`xp.transpose`, with the axes as a tuple or as several numbers."""
    return transpose(self, axes[0] if len(axes) == 1 else axes or None)


@_method
def array_conjugate(self: Array) -> Array:
    """The complex conjugate. A real array is its own."""
    return conjugate(self) if self.dtype.kind == "c" else self


@_method
def array_compress(self: Array, condition: Any, axis: int | None = None, out: Array | None = None) -> Array:
    """`xp.compress` of this array."""
    return routines.compress(condition, self, axis, out)


@_method
def array_fill(self: Array, value: Any) -> None:
    """Set all elements to one number."""
    if ndim(value):
        raise ArrayValueError(f"fill takes one number, not {show(value)}")
    self[...] = value


@_method
def array_sort(
    self: Array, axis: int = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None
) -> None:
    """Sort in place."""
    check_writable(self)
    assign(self, routines.sort(self, as_axis(axis, self.ndim), kind, order, stable=stable))


@_method
def array_partition(self: Array, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None) -> None:
    """`xp.partition` in place."""
    check_writable(self)
    assign(self, routines.partition(self, kth, as_axis(axis, self.ndim), kind, order))


@_method
def array_view(self: Array, dtype: Any = None, type: Any = None) -> Array:
    """The same memory, perhaps as another dtype. One of another size changes the length of the last axis."""
    dtype, type = (None, dtype) if inspect.isclass(dtype) and issubclass(dtype, (Array, np.ndarray)) else (dtype, type)
    if type not in (None, Array):
        raise ArrayTypeError(f"an array on a device cannot be viewed as {show(type)}")
    wanted = self.dtype if dtype is None else as_dtype(dtype, self.device)
    check_byte_order(dtype)
    old, new, shape, steps = self.itemsize, wanted.itemsize, self.shape, self.strides
    if old != new:
        if not shape or (shape[-1] != 1 and self.size and steps[-1] != old) or shape[-1] * old % new:
            raise ArrayValueError(
                f"a view as {wanted} needs a last axis without gaps, whose bytes are a multiple of {new}"
            )
        shape, steps = (*shape[:-1], shape[-1] * old // new), (*steps[:-1], new)
        if self.size and any(
            step % new for step in (self._offset * old, *(s for s, n in zip(steps, shape, strict=True) if n > 1))
        ):
            raise ArrayValueError(f"a device needs each {wanted} at a multiple of {new} bytes: view a copy()")
    return _like(self, self._view(shape, tuple(step // new for step in steps), self._offset * old // new, wanted))


@_method
def array_byteswap(self: Array, inplace: bool = False) -> Array:
    """Each number with its bytes in reverse order."""
    swapped = copied(self, None, "A") if not inplace else self
    if inplace:
        check_writable(self)
    if self.dtype.itemsize > 1:
        each = swapped[..., None].view(real_of(self.dtype))[..., None].view(UINT8)
        assign(each, each[..., ::-1])
    return swapped if inplace else _like(self, swapped)


def _replace(x: Array, new: Array) -> None:
    if isinstance(x, Scalar):
        raise ArrayAttributeError("a scalar's shape cannot be changed")
    x._allocation.settle(WRITE)  # Work that was put off must see the array as it was.
    new._base, new._writable = x._base, x._writable
    x._become(new)


@routine
def set_shape(x: Array, shape: int | Shape) -> None:
    if (view := reshape(x, shape))._allocation is not x._allocation and not isinstance(x, Scalar):
        raise ArrayAttributeError(f"this view of shape {x.shape} cannot take shape {view.shape} in place: reshape() it")
    _replace(x, view)


def _has_views(x: Array) -> bool:
    x._allocation.settle(WRITE)  # Work that was put off holds views.
    if sys.getrefcount(x._allocation) <= 2:  # Only the array and this call hold it, so the slow search is needless.
        return False
    return any(isinstance(one, Array) and one._base is x for one in gc.get_referrers(x._allocation))


@_method
def array_resize(self: Array, *new_shape: Any, refcheck: bool = True) -> None:
    """Change the shape in place, and cut the elements or fill them up with zeros.

    Another size is refused while the array has views. Without `refcheck`, they keep the old memory.
    """
    shape = as_shape(new_shape[0] if len(new_shape) == 1 else new_shape or self.shape)
    count, order = math.prod(shape), "C" if self._is_contiguous else "F"
    if not (self._is_contiguous or self._is_fortran) or (count != self.size and self.base is not None):
        raise ArrayValueError("only an array that owns its memory, without gaps, can be resized: see xp.resize")
    if refcheck and count != self.size and _has_views(self):
        raise ArrayValueError(
            "cannot resize an array that has views, which would keep the old memory: use xp.resize, or refcheck=False"
        )
    line = self.reshape(-1, order=order)
    if count != self.size:
        line, old = zeros(count, self.dtype, device=self.device), line
        line[: old.size] = old[:count]
    _replace(self, line.reshape(shape, order=order))


@_method
def array_tobytes(self: Array, order: str | None = "C") -> bytes:
    """Wait, and return the elements' bytes."""
    return self.__array__().tobytes(order)  # type: ignore[arg-type]


@_method
def array_tofile(self: Array, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Write the elements to a file, as bytes or as text, through NumPy."""
    self.get().tofile(fid, sep, format)


@_method
def array_dumps(self: Array) -> bytes:
    """The array's pickle."""
    return pickle.dumps(self)


@_method
def array_dump(self: Array, file: Any) -> None:
    """Write the array's pickle to a file or a path."""
    data = pickle.dumps(self)
    Path(file).write_bytes(data) if isinstance(file, (str, os.PathLike)) else file.write(data)


@_method
def array_setflags(self: Array, write: bool | None = None, align: bool | None = None, uic: bool | None = None) -> None:
    """Make the array read-only, or writable again."""
    if uic or align is False:
        raise ArrayValueError("an array on a device is always aligned, and never written back")
    is_fixed = isinstance(self, Scalar) or (self._base is not None and not self._base._writable)
    if write and not self._writable and (is_fixed or overlaps_itself(self._shape, self._strides)):
        raise ArrayValueError("a scalar, a view of a read-only array, or one that repeats elements cannot be writable")
    self._writable = self._writable if write is None else bool(write)


@routine
class Flags:
    """What NumPy tells of an array's memory, as attributes or by keys such as "C_CONTIGUOUS"."""

    _KEYS = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
    __slots__ = ("_array",)
    aligned, writebackifcopy = True, False

    def __init__(self, array: Array) -> None:
        self._array = array

    c_contiguous = contiguous = property(lambda self: self._array._is_contiguous)
    f_contiguous = fortran = property(lambda self: self._array._is_fortran)
    fnc = property(lambda self: self.fortran and not self.contiguous)
    forc = property(lambda self: self.fortran or self.contiguous)
    owndata = property(lambda self: self._array._base is None)
    writeable = property(lambda self: self._array._writable, lambda self, value: array_setflags(self._array, value))

    def _name(self, key: str) -> str:
        name = next((one for one in self._KEYS if one[0] == key), key).lower()
        if not key.isupper() or not hasattr(self, name):
            raise KeyError(f"there is no flag {key!r}")
        return name

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._name(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._name(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {key} : {self[key]}\n" for key in self._KEYS)
