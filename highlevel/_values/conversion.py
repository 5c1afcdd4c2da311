"""Conversion that changes no value, beyond rounding a real.

Each error is a clause about the value. The caller puts before it what the value was given for.
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import ArgumentError, show
from .elements import Array, DType, Element, fields

_CHUNK = 1 << 14  # elements checked at a time, so that a check needs no array of the full size
_AXES = 64  # the most that NumPy allows
_DLPACK_HOST = (1, 3)  # plain and pinned host memory


def as_array(value: Any, target: DType | None) -> Array:
    """Any host data as an array, without a copy where it is one already. `target` guides the reading of lists."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, (list, tuple, range, Mapping)):
        return _from_python(value, target)
    _refuse_mask(value)
    if isinstance(value, (np.ndarray, np.generic, numbers.Number)):
        return np.asarray(value)
    if type(value).__module__.startswith("pyopencl"):
        raise ArgumentError("PyOpenCL's memory must be adopted first, with Memory.from_handle")
    try:
        return _from_protocols(value, target)
    except ArgumentError:
        raise
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise ArgumentError(f"{show(value)} cannot be read as an array: {error}") from None


def assign(target: Array, source: Array) -> None:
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


def components(source: Array, width: int) -> Array:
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
    source = as_array(value, element.dtype)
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
    assign(target, source)
    return packed.tobytes()


def whole_number(value: Any, what: str) -> int:
    """A count or a size."""
    if isinstance(value, (float, np.floating)) and float(value).is_integer():
        value = int(value)
    try:
        if not isinstance(value, (bool, np.bool_)) and operator.index(value) >= 0:
            return operator.index(value)
    except TypeError:
        pass
    raise ArgumentError(f"{what} must be a whole number that is not negative, and {show(value)} is not")


def whole_numbers(value: Any, what: str) -> tuple[int, ...]:
    """A shape, or the sizes of a launch, from one number or several."""
    several = isinstance(value, (tuple, list)) or (isinstance(value, np.ndarray) and value.ndim > 0)
    if several and len(value) > 32:
        raise ArgumentError(f"{what} has {len(value)} axes, and the limit is 32")
    found = tuple(whole_number(item, what) for item in (value if several else [value]))
    if math.prod(filter(None, found)) >= 1 << 56:  # Its bytes could not be counted, even if one axis is empty.
        raise ArgumentError(f"{what} is too large: {show(value)}")
    return found


def _refuse_mask(value: Any) -> None:
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and any(value.mask.tobytes()):
        raise ArgumentError("a masked array has no values under its mask: call its filled() first")


def _from_protocols(value: Any, target: DType | None) -> Array:
    if hasattr(value, "__dlpack_device__"):
        if value.__dlpack_device__()[0] not in _DLPACK_HOST:
            raise ArgumentError(f"{show(value)} is on another device: copy it to the host first")
        return np.from_dlpack(value)
    if isinstance(value, (bytes, bytearray)):  # Bytes have no sign, so they fit `char` as they are.
        return np.frombuffer(value, np.int8 if target is not None and target == np.int8 else np.uint8)
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return np.asarray(value)
    try:
        view = memoryview(value)
    except TypeError:
        raise ArgumentError(f"it got {show(value)}") from None
    return np.asarray(view)


def _from_python(value: Any, target: DType | None) -> Array:
    try:
        if target is not None and target.names:
            return _from_records(value, target)
        for item in value if isinstance(value, (list, tuple)) and hasattr(_first(list(value[:1])), "mask") else ():
            _refuse_mask(item)
        array = np.array(value)
        # NumPy makes reals of a list that mixes large integers with others, which would round them.
        integral = target is None or target.kind in "iu"
        if integral and array.dtype.kind == "f" and array.size and np.abs(array).max() >= 2**53:
            exact = np.array(value, object)
            return exact if any(isinstance(item, (int, np.integer)) for item in exact.flat) else array
        return array
    except ArgumentError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ArgumentError(f"{show(value)} is not a regular array: {error}") from None
    except MemoryError:
        raise ArgumentError(f"the host has no room for an array of {show(value)}") from None


def _from_records(value: Any, target: DType) -> Array:
    first = _first(value)
    if isinstance(first, numbers.Number) and Element(target).as_complex is not None:
        array = np.array(value)
        if array.dtype.kind == "c":
            return array
    loose = _loosened(target, first)
    return np.array(_as_records(value, loose), loose)


def _first(value: Any) -> Any:
    """The first item inside nested lists."""
    for _ in range(_AXES):
        if not isinstance(value, list) or not value:
            break
        value = value[0]
    return value


def _loosened(dtype: DType, sample: Any) -> DType:
    """The fields that one struct gives, holding Python objects, so that NumPy itself converts nothing."""
    members = fields(dtype.base)
    sample = _by_name(_first(list(sample) if dtype.shape and isinstance(sample, tuple) else sample))
    if isinstance(sample, tuple):
        sample = dict(zip(members if len(sample) == len(members) else _initialized(dtype.base), sample, strict=False))
    if not isinstance(sample, Mapping) or not _supplies(list(sample), dtype.base):
        sample = dict.fromkeys(members)
    chosen = [(name, _loosened(member, sample[name])) for name, (member, _) in members.items() if name in sample]
    return np.dtype((np.dtype(chosen or object), dtype.shape))


def _by_name(value: Any) -> Any:
    if isinstance(value, np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    return value


def _initialized(struct: DType) -> list[str]:
    """The fields that C's braces would set: of a union, only the first member."""
    names, end = [], 0
    for name, (member, start) in fields(struct).items():
        if start >= end:
            names.append(name)
        end = max(end, start + member.itemsize)
    return names


def _supplies(given: Sequence[str], struct: DType) -> bool:
    """Whether these are the fields of a struct, where one member of a union stands for the others."""
    spans = {name: range(start, start + member.itemsize) for name, (member, start) in fields(struct).items()}

    def supplied(name: str) -> bool:
        return any(spans[name].start < spans[other].stop and spans[other].start < spans[name].stop for other in given)

    return bool(given) and spans.keys() >= set(given) and all(name in given or supplied(name) for name in spans)


def _as_records(value: Any, dtype: DType) -> Any:
    """Nested lists of structs, each given as a tuple or a mapping, with tuples throughout."""
    members = fields(dtype)
    if isinstance(value, list):
        return [_as_records(item, dtype) for item in value]
    value = _by_name(value)
    if isinstance(value, Mapping) and value.keys() == members.keys():
        value = tuple(value[name] for name in members)
    if not isinstance(value, tuple) or len(value) != len(members):
        advice = "" if isinstance(value, (tuple, Mapping)) else ": a struct is a tuple or a dict, and a list is an axis"
        raise ArgumentError(f"{show(value)} does not give its fields, which are {', '.join(members)}{advice}")
    record = []
    for item, (name, (member, _)) in zip(value, members.items(), strict=True):
        if member.base.names:
            item = _as_records(list(item) if member.shape else item, member.base)
        elif np.shape(item) != member.shape:  # NumPy would broadcast it.
            raise ArgumentError(f"its field '{name}' has the shape {member.shape}, and {show(item)} has not")
        record.append(item)
    return tuple(record)


def _assign_struct(target: Array, source: Array) -> None:
    given = source.dtype.names or ()
    if not _supplies(given, target.dtype):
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
            assign(into, field)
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


def _assign_objects(target: Array, source: Array) -> None:
    kind = target.dtype.kind
    values: list[Any] = []
    for item in source.flat:
        item = item.item() if isinstance(item, np.generic) else item
        if not isinstance(item, numbers.Number) or (isinstance(item, complex) and kind != "c"):
            raise ArgumentError(f"{show(item)} is not a {'number' if kind == 'c' else 'real number'}")
        values.append(_integer(item, target.dtype) if kind in "biu" else _real(item, target.dtype))
    assign(target, np.array(values, target.dtype if kind in "biu" else None).reshape(source.shape))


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


def _check_integers(source: Array, dtype: DType) -> None:
    if not source.size or np.can_cast(source.dtype, dtype):
        return
    for extreme in (source.min(), source.max()):
        _integer(extreme.item(), dtype)
    if source.dtype.kind == "f":
        for chunk in _chunks(source):
            for fraction in chunk[chunk != np.trunc(chunk)][:1]:
                raise ArgumentError(f"{show(fraction)} is not a whole number")


def _assign_reals(target: Array, source: Array) -> None:
    try:
        with np.errstate(all="ignore", over="raise"):
            np.copyto(target, source, casting="unsafe")
    except FloatingPointError:
        with np.errstate(all="ignore"):
            for chunk in _chunks(source):
                for number in chunk[np.isinf(chunk.astype(target.dtype)) & ~np.isinf(chunk)][:1]:
                    raise _too_large(number, target.dtype) from None
        raise ArgumentError(f"a value is too large for {target.dtype}") from None


def _chunks(source: Array) -> Any:
    return np.nditer(source, ["external_loop", "buffered"], buffersize=_CHUNK)


def _too_large(number: Any, dtype: DType) -> ArgumentError:
    return ArgumentError(f"{show(number)} is outside its range, which ends at {float(np.finfo(dtype).max):.6g}")


def _values_of(dtype: DType) -> str:
    if dtype.names:
        return f"structs with the fields {', '.join(dtype.names)}"
    return {"c": "complex numbers", "U": "text", "S": "text"}.get(dtype.kind, f"values of type {dtype}")
