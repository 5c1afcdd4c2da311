"""Conversion that changes no value, beyond rounding a real.

Each error is a clause about the value. The caller puts before it what the value was given for.
"""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from .._errors import ArgumentError, show
from .elements import DType, Element, HostArray, fields
from .reading import as_host_array, supplies

_CHUNK = 1 << 14  # elements checked at a time, so that a check needs no array of the full size


def copy_converted(target: HostArray, source: HostArray) -> None:
    """Copy between arrays of one shape."""
    into, given = target.dtype, source.dtype
    if into == given:
        target[...] = source
    elif into.names:
        _assign_struct(target, source)
    elif given.kind == "O" and into.kind in "biufc":
        _assign_objects(target, source)
    elif given.kind in "biuf" and into.kind in "biu":
        _check_integers(source, into)
        np.copyto(target, source, casting="unsafe")
    elif (given.kind in "biuf" and into.kind in "fc") or given.kind == into.kind == "c":
        _assign_reals(target, source)
    elif into.kind == "V" and given.kind == "V" and into.itemsize == given.itemsize and not given.hasobject:
        np.copyto(target.view(given), source)  # Only the size of this struct is known.
    else:
        raise ArgumentError(f"it got {_values_of(given)}")


def components(source: HostArray, width: int) -> HostArray:
    """Vectors that are spelled as structs, as PyOpenCL's are, with their components along a last axis."""
    names = source.dtype.names or ()
    if len(names) not in (width, 4 if width == 3 else width):
        raise ArgumentError(f"it got {_values_of(source.dtype)}")
    if set(names[:width]) == set("xyzw"[:width]):
        names = tuple("xyzw")
    return np.stack([source[name] for name in names[:width]], axis=-1)


def pack(value: Any, element: Element) -> bytes:
    """The bytes of one element."""
    if value is None or isinstance(value, (str, bytes)):
        raise ArgumentError(f"it got {show(value)}")
    source = as_host_array(value, element.dtype)
    packed = np.zeros(element.lanes, element.dtype)
    if element.as_complex is not None and source.dtype.kind in ("biufc" if element.means_complex else "c"):
        target = packed.view(element.as_complex).reshape(())
    elif element.width == 1:
        target = packed.reshape(())
    else:
        target = packed[: element.width]
        source = components(source, element.width) if source.dtype.names else source
    if source.shape != target.shape:
        wanted = f"{element.width} components" if target.shape else "one value"
        raise ArgumentError(f"it takes {wanted}, not {show(value)}")
    copy_converted(target, source)
    return packed.tobytes()


def _assign_struct(target: HostArray, source: HostArray) -> None:
    given = source.dtype.names or ()
    if not supplies(given, target.dtype):
        advice = "" if given else f": give {_struct_forms(target.dtype)}"
        names = ", ".join(fields(target.dtype))
        raise ArgumentError(f"its fields are {names}, but it got {_values_of(source.dtype)}{advice}")
    for name in given:
        into, field = target[name], source[name]
        try:
            if into.ndim > field.ndim and field.dtype.names and not into.dtype.names:
                field = components(field, into.shape[-1])
            elif field.dtype.kind == "c" and into.shape == (*field.shape, 2):
                field = np.stack([field.real, field.imag], axis=-1)
            if into.shape == (*target.shape, 3) and field.shape == (*source.shape, 4) and _padded(name, target.dtype):
                field = field if field[..., 3].any() else field[..., :3]  # Only zeros are padding.
            if into.shape != field.shape:
                raise ArgumentError(f"it has the shape {into.shape[target.ndim :]}, not {field.shape[source.ndim :]}")
            copy_converted(into, field)
        except ArgumentError as error:
            raise ArgumentError(f"in its field '{name}' {error}") from None


def _struct_forms(struct: DType) -> str:
    records = "tuples, dicts or a structured array, which numpy.rec.fromarrays makes of columns"
    return records if Element(struct).as_complex is None else f"complex numbers, {records}"


def _padded(name: str, struct: DType) -> bool:
    """Whether a member of three components has room for a fourth, as a 3-vector has."""
    members = fields(struct)
    member, start = members[name]
    end = min((offset for _, offset in members.values() if offset > start), default=struct.itemsize)
    return end - start >= 4 * member.base.itemsize


def _assign_objects(target: HostArray, source: HostArray) -> None:
    kind = target.dtype.kind
    values: list[Any] = []
    for item in source.flat:
        item = item.item() if isinstance(item, np.generic) else item
        if not isinstance(item, numbers.Number) or (isinstance(item, complex) and kind != "c"):
            raise ArgumentError(f"{show(item)} is not a {'number' if kind == 'c' else 'real number'}")
        values.append(_integer(item, target.dtype) if kind in "biu" else _real(item, target.dtype))
    copy_converted(target, np.array(values, target.dtype if kind in "biu" else None).reshape(source.shape))


def _integer(number: Any, dtype: DType) -> int:
    try:
        whole = int(number)
    except (ValueError, OverflowError):
        whole = None
    if whole is None or whole != number:
        raise ArgumentError(f"{show(number)} is not a whole number")
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not low <= whole <= high:
        raise ArgumentError(f"{show(number)} is outside its range, {low} to {high}")
    return whole


def _real(number: Any, dtype: DType) -> complex:
    try:
        rounded = number if isinstance(number, complex) else float(number)
    except OverflowError:
        raise _too_large(number, dtype) from None
    if np.isinf(rounded) and rounded != number:
        raise _too_large(number, dtype)
    return rounded


def _check_integers(source: HostArray, dtype: DType) -> None:
    if not source.size or np.can_cast(source.dtype, dtype):
        return
    for extreme in (source.min(), source.max()):
        _integer(extreme.item(), dtype)
    if source.dtype.kind == "f":
        for chunk in _chunks(source):
            for fraction in chunk[chunk != np.trunc(chunk)][:1]:
                raise ArgumentError(f"{show(fraction)} is not a whole number")


def _assign_reals(target: HostArray, source: HostArray) -> None:
    try:
        with np.errstate(all="ignore", over="raise"):
            np.copyto(target, source, casting="unsafe")
    except FloatingPointError:
        with np.errstate(all="ignore"):
            for chunk in _chunks(source):
                for number in chunk[np.isinf(chunk.astype(target.dtype)) & ~np.isinf(chunk)][:1]:
                    raise _too_large(number, target.dtype) from None
        raise ArgumentError(f"a value is too large for {target.dtype}") from None


def _chunks(source: HostArray) -> Any:
    return np.nditer(source, ["external_loop", "buffered"], buffersize=_CHUNK)


def _too_large(number: Any, dtype: DType) -> ArgumentError:
    return ArgumentError(f"{show(number)} is outside its range, which ends at {float(np.finfo(dtype).max):.6g}")


def _values_of(dtype: DType) -> str:
    if dtype.names:
        return f"structs with the fields {', '.join(dtype.names)}"
    return {"c": "complex numbers", "U": "text", "S": "text"}.get(dtype.kind, f"values of type {dtype}")
