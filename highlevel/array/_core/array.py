"""The array: a strided view of device memory. Its methods are the functions of the namespace."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..._contexts.context import DeviceLike
from ..._data.memory import unlisted
from ..._data.strided import Strided
from ..._values.hints import TypeLike
from . import device as _device
from .device import Context, deferred_work
from .dtypes import INT64, NUMBERS, DType, Number, as_number
from .errors import ArrayMemoryError, ArrayTypeError, ArrayValueError
from .shapes import MAX_AXES, Shape, c_strides
from .table import COPY, FUNCTIONS

if TYPE_CHECKING:
    from ..._streams.future import Future

Routine = TypeVar("Routine", bound=Callable[..., Any])
HostArray = np.ndarray[Any, Any]
Axes = int | tuple[int, ...] | None
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class _Routines:
    """The functions that the methods stand for. They need the class, so they add themselves here, and it finds them."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Array]: ...


routines = _Routines()


def routine(function: Routine) -> Routine:
    setattr(routines, function.__name__, function)
    return function


def _operators(name: str) -> tuple[Callable[[Array, Any], Array], ...]:
    """The plain, the reflected and the in-place operator of an elementwise function."""
    function = FUNCTIONS[name]

    def plain(self: Array, other: Any, /) -> Array:
        if isinstance(other, _OPERANDS):
            return routines.apply(function, self, other)
        return NotImplemented  # type: ignore[no-any-return]

    def reflected(self: Array, other: Any, /) -> Array:
        if isinstance(other, _OPERANDS):
            return routines.apply(function, other, self)
        return NotImplemented  # type: ignore[no-any-return]

    def in_place(self: Array, other: Any, /) -> Array:
        return routines.apply(function, self, other, target=self)

    return plain, reflected, in_place


class Array(Strided):
    """An n-dimensional array on an OpenCL device. `asarray`, `zeros` and the like make one."""

    __module__ = "highlevel.array"
    __slots__ = ("__weakref__", "_node", "_work")
    __hash__ = None  # type: ignore[assignment]

    _node: Any  # These two are set while the array is deferred.
    _work: Any

    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise ArrayTypeError("an Array is made by a function such as xp.asarray(data) or xp.zeros(shape)")

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the elements."""
        return self._dtype

    @property
    def device(self) -> Context:
        """The context that holds the array."""
        return self._context

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes."""
        return math.prod(self._shape) * self._dtype.itemsize

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return self._view(self._shape[::-1], self._strides[::-1], self._offset)

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return routines.matrix_transpose(self)

    def _view(self, shape: Shape, strides: Shape, offset: int, dtype: DType | None = None) -> Array:
        if len(shape) > MAX_AXES:
            raise ArrayValueError(f"an array has at most {MAX_AXES} axes, not {len(shape)}")
        view = object.__new__(Array)
        view._allocation, view._context = self._allocation, self._context
        view._dtype = self._dtype if dtype is None else dtype
        view._shape, view._strides, view._offset = shape, strides, offset
        return view

    def _packed(self) -> Array:
        return routines.packed(self)

    def _unpack(self, packed: Any) -> None:
        routines.unpack(self, packed)

    @property
    def _extent(self) -> tuple[int, int]:
        """The allocation's bytes from the lowest element to the end of the highest."""
        if 0 in self._shape:
            return 0, 0
        spans = [(length - 1) * stride for length, stride in zip(self._shape, self._strides, strict=True)]
        low, high = sum(span for span in spans if span < 0), sum(span for span in spans if span > 0)
        return (self._offset + low) * self._dtype.itemsize, (self._offset + high + 1) * self._dtype.itemsize

    # The host

    def get(self) -> HostArray:
        """Wait, and return the values as a new NumPy array."""
        x = self._for_host()
        data = _device.download(x._allocation, x._extent[0], x.nbytes)
        return data.view(x._dtype).reshape(x._shape)

    def fetch(self) -> Future[HostArray]:
        """What `get()` would return at this point, without waiting."""
        x = self._for_host()
        return unlisted(x._context, x._allocation, x._shape, x._dtype, x._extent[0]).fetch()

    def _for_host(self) -> Array:
        if (work := deferred_work()) is not None and work.function:
            raise ArrayTypeError(
                f"{work.function} is fused, so it cannot read an array's values or branch on them: "
                "choose between values with xp.where(condition, a, b)"
            )
        _device.refuse_in_recording("reading an array's values, as get() does,")
        return self if self._is_contiguous else self._packed()

    def item(self) -> Number:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ArrayValueError(f"only an array of one element has an item(), not one of shape {self._shape}")
        return self.get().item()  # type: ignore[no-any-return]

    def tolist(self) -> Any:
        """Wait, and return the values as nested lists."""
        return self.get().tolist()

    def _scalar(self, kind: str, kinds: str) -> Any:
        if self._shape or self._dtype.kind not in kinds:
            raise ArrayTypeError(f"an array of shape {self._shape} and dtype {self._dtype} cannot become {kind}")
        return self.item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ArrayValueError(
                f"the truth value of an array of shape {self._shape} is ambiguous: use any() or all(), "
                "or xp.where(condition, a, b) to choose between values"
            )
        return bool(self.item())

    def __int__(self) -> int:
        value = self._scalar("an int", "biuf")
        return int(value) if math.isfinite(value) else int(as_number(value, INT64))  # type: ignore[arg-type]

    def __float__(self) -> float:
        return float(self._scalar("a float", "biuf"))

    def __complex__(self) -> complex:
        return complex(self._scalar("a complex", "biufc"))

    def __index__(self) -> int:
        return int(self._scalar("an index", "iu"))

    def __repr__(self) -> str:
        return str(routines.as_text(self, as_repr=True))

    def __str__(self) -> str:
        return str(routines.as_text(self, as_repr=False))

    def __format__(self, specification: str) -> str:
        return format(self._scalar("a formatted number", "biufc"), specification) if specification else str(self)

    # Copies and exchange

    def to_device(self, device: DeviceLike, /, stream: Any = None) -> Array:
        """The array in another context. It is this very array if it is there already."""
        if stream is not None:
            raise ArrayValueError("to_device takes no stream: call it inside `with stream:`")
        return routines.asarray(self, device=device)

    def copy(self) -> Array:
        """A new array in C order."""
        return routines.apply(COPY, self)

    def astype(self, dtype: TypeLike, *, copy: bool = True) -> Array:
        """`xp.astype` of this array."""
        return routines.astype(self, dtype, copy=copy)

    def reshape(self, *shape: Any, copy: bool | None = None) -> Array:
        """`xp.reshape` of this array."""
        return routines.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return routines.asarray, (self.get(),)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ArrayValueError(f"{api_version!r} is not one of the revisions {', '.join(API_VERSIONS)}")
        return sys.modules[Array.__module__]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ArrayValueError("the array is on a device, so NumPy cannot have it without a copy")
        return np.asarray(self.get(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return routines.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return routines.call_function(function, types, arguments, options)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return routines.dlpack_capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[Any, int]:
        return routines.dlpack_device(self)  # type: ignore[return-value]

    # Indexing

    def __getitem__(self, key: Any, /) -> Array:
        return routines.get_item(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        routines.set_item(self, key, value)

    def __len__(self) -> int:
        if not self._shape:
            raise ArrayTypeError("an array with no axes has no length, and cannot be iterated")
        return self._shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(routines.any(routines.apply(FUNCTIONS["equal"], self, value)))

    # Arithmetic

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __eq__ = _operators("equal")[0]  # type: ignore[assignment]
    __ne__ = _operators("not_equal")[0]  # type: ignore[assignment]
    __lt__ = _operators("less")[0]
    __le__ = _operators("less_equal")[0]
    __gt__ = _operators("greater")[0]
    __ge__ = _operators("greater_equal")[0]

    def __abs__(self, /) -> Array:
        return routines.apply(FUNCTIONS["abs"], self)

    def __neg__(self, /) -> Array:
        return routines.apply(FUNCTIONS["negative"], self)

    def __pos__(self, /) -> Array:
        return routines.apply(FUNCTIONS["positive"], self)

    def __invert__(self, /) -> Array:
        return routines.apply(FUNCTIONS["bitwise_invert"], self)

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        return other // self, other % self

    def __matmul__(self, other: Any, /) -> Array:
        return routines.matmul(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rmatmul__(self, other: Any, /) -> Array:
        return routines.matmul(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __imatmul__(self, other: Any, /) -> Array:
        return routines.apply_into(COPY, (routines.matmul(self, other),), self)

    # Reductions, with the arguments in NumPy's order

    def sum(self, axis: Axes = None, dtype: TypeLike | None = None, *, keepdims: bool = False) -> Array:
        """`xp.sum` of this array."""
        return routines.sum(self, axis=axis, dtype=dtype, keepdims=keepdims)

    def prod(self, axis: Axes = None, dtype: TypeLike | None = None, *, keepdims: bool = False) -> Array:
        """`xp.prod` of this array."""
        return routines.prod(self, axis=axis, dtype=dtype, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """`xp.min` of this array."""
        return routines.min(self, axis=axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """`xp.max` of this array."""
        return routines.max(self, axis=axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, dtype: TypeLike | None = None, *, keepdims: bool = False) -> Array:
        """`xp.mean` of this array."""
        return self._as(dtype, routines.mean(self._as(dtype, self), axis=axis, keepdims=keepdims))

    def std(
        self, axis: Axes = None, dtype: TypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Array:
        """`xp.std` of this array, with NumPy's `ddof` for `correction`."""
        return routines.std(self._as(dtype, self), axis=axis, correction=ddof, keepdims=keepdims)

    def var(
        self, axis: Axes = None, dtype: TypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Array:
        """`xp.var` of this array, with NumPy's `ddof` for `correction`."""
        return routines.var(self._as(dtype, self), axis=axis, correction=ddof, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """`xp.any` of this array."""
        return routines.any(self, axis=axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """`xp.all` of this array."""
        return routines.all(self, axis=axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        """`xp.argmin` of this array."""
        return routines.argmin(self, axis=axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Array:
        """`xp.argmax` of this array."""
        return routines.argmax(self, axis=axis, keepdims=keepdims)

    def cumsum(self, axis: int | None = None, dtype: TypeLike | None = None) -> Array:
        """`xp.cumsum` of this array."""
        return routines.cumsum(self, axis=axis, dtype=dtype)

    @staticmethod
    def _as(dtype: Any, x: Array) -> Array:
        return x if dtype is None else routines.astype(x, dtype, copy=False)


_OPERANDS = (Array, *NUMBERS, np.ndarray, np.number, np.bool_, list, tuple, range)


def describe_array(kind: type[Array], context: Context, shape: Shape, dtype: DType) -> Array:
    """An array in C order that has no memory yet."""
    if len(shape) > MAX_AXES:
        raise ArrayValueError(f"an array has at most {MAX_AXES} axes, not {len(shape)}")
    x = object.__new__(kind)
    x._context, x._dtype, x._shape, x._strides, x._offset = context, dtype, shape, c_strides(shape), 0
    return x


def checked_nbytes(x: Array) -> int:
    """An array's bytes, which the device must be able to allocate."""
    device = x._context.device
    if (nbytes := x.nbytes) > device.max_allocation_size:
        raise ArrayMemoryError(
            f"an array of shape {x._shape} and dtype {x._dtype} is too large: {device.name} allocates at most "
            f"{device.max_allocation_size} bytes in one piece"
        )
    return nbytes


def new_array(context: Context, shape: Shape, dtype: DType) -> Array:
    """An array in C order whose values are undefined."""
    x, nbytes = describe_array(Array, context, shape, dtype), math.prod(shape) * dtype.itemsize
    x._allocation = _device.allocate(
        context, nbytes if nbytes <= context.device.max_allocation_size else checked_nbytes(x)
    )
    return x
