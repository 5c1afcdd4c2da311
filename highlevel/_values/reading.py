"""Host data of any kind as an array, with no value changed. Errors are clauses, as in `conversion`."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import ArgumentError, show
from .elements import DType, Element, HostArray, fields

_AXES = 64  # the most that NumPy allows
_DLPACK_HOST = (1, 3)  # plain and pinned host memory


def as_host_array(value: Any, target: DType | None) -> HostArray:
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


def _refuse_mask(value: Any) -> None:
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and any(value.mask.tobytes()):
        raise ArgumentError("a masked array has no values under its mask: call its filled() first")


def _refuse_masks_inside(value: Any, depth: int) -> None:
    """NumPy drops the masks of the arrays in a list."""
    if not isinstance(value, (list, tuple, Mapping)):
        _refuse_mask(_computed(value) if hasattr(getattr(value, "_meta", None), "mask") else value)
        return
    if not depth:
        raise ValueError("it is nested too deeply")
    items = value.values() if isinstance(value, Mapping) else value
    if not set(map(type, items)) <= {int, float, complex, bool}:  # A row of numbers takes no loop of ours.
        for item in items:
            _refuse_masks_inside(item, depth - 1)


def _computed(value: Any) -> Any:
    """Dask's own conversion drops the mask of what it computes."""
    return value.compute() if hasattr(value, "__dask_graph__") else value


def is_view_of(value: Any, array: HostArray) -> bool:
    """Whether what `as_host_array` gave is the value's own memory. A table in several blocks gives a copy each time."""
    return array is value or not array.size or np.may_share_memory(array, as_host_array(value, array.dtype))


def _from_protocols(value: Any, target: DType | None) -> HostArray:
    if hasattr(value, "__dlpack_device__") and not hasattr(value, "_in_place"):  # Our own arrays download.
        if value.__dlpack_device__()[0] not in _DLPACK_HOST:
            raise ArgumentError(f"{show(value)} is on another device: copy it to the host first")
        return np.from_dlpack(value)
    if isinstance(value, (bytes, bytearray)):  # Bytes have no sign, so they fit `char` as they are.
        return np.frombuffer(value, np.int8 if target is not None and target == np.int8 else np.uint8)
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        _refuse_mask(array := np.asanyarray(_computed(value)))
        return np.asarray(array)
    try:
        view = memoryview(value)
    except TypeError:
        raise ArgumentError(f"it got {show(value)}") from None
    return np.asarray(view)


def _from_python(value: Any, target: DType | None) -> HostArray:
    try:
        if "numpy.ma" in sys.modules:
            _refuse_masks_inside(value, _AXES)
        if target is not None and target.names:
            return _from_records(value, target)
        array = np.array(value)
        # NumPy makes reals of a list that mixes large integers with others, which would round them.
        integral = target is None or target.kind in "iu"
        if integral and array.dtype.kind == "f" and array.size and float(np.abs(array).max()) >= 2**53:
            exact = np.array(value, object)
            return exact if any(isinstance(item, (int, np.integer)) for item in exact.flat) else array
        return array
    except ArgumentError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ArgumentError(f"{show(value)} is not a regular array: {error}") from None
    except MemoryError:
        raise ArgumentError(f"the host has no room for an array of {show(value)}") from None


def _from_records(value: Any, target: DType) -> HostArray:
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
    sample = _by_name(_first(list(sample) if dtype.shape and isinstance(sample, tuple) else sample), members)
    if isinstance(sample, tuple):
        sample = dict(zip(members if len(sample) == len(members) else _initialized(dtype.base), sample, strict=False))
    if not isinstance(sample, Mapping) or not supplies(list(sample), dtype.base):
        sample = dict.fromkeys(members)
    chosen = [(name, _loosened(member, sample[name])) for name, (member, _) in members.items() if name in sample]
    return np.dtype((np.dtype(chosen or object), dtype.shape))


def _by_name(value: Any, members: Mapping[str, object]) -> Any:
    names = getattr(value, "_fields", ()) if isinstance(value, tuple) else ()
    # A namedtuple whose names do not contradict the members' order is a tuple like any other.
    if any(name in members and name != member for name, member in zip(names, members, strict=False)):
        return dict(zip(names, value, strict=True))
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


def supplies(given: Sequence[str], struct: DType) -> bool:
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
    value = _by_name(value, members)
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
