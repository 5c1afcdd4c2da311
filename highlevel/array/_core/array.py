"""The array: a strided view of device memory. Its methods are the functions of the namespace."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import GenericAlias, ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from ..._contexts.context import DeviceLike
from ..._data.memory import unlisted
from ..._data.strided import Strided, is_packed
from ..._streams.scope import deferral, diversions, running_queue
from . import buffers, device as _device
from .device import Context, choose_context, deferred_work
from .dtypes import INT64, NUMBERS, DType, as_number
from .errors import ArrayAttributeError, ArrayMemoryError, ArrayTypeError, ArrayValueError, ComplexWarning, warn
from .operators import operators
from .shapes import MAX_AXES, Shape, c_strides, reach_of
from .table import FUNCTIONS
from .tracing import note_new, traces

if TYPE_CHECKING:
    from ..._streams.future import Future

Routine = TypeVar("Routine", bound=Callable[..., Any])
Returned = TypeVar("Returned")
HostArray = np.ndarray[Any, Any]
Axes = int | tuple[int, ...] | None
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_NAMESPACE = "highlevel.array"


class _Routines:
    """The namespace's functions, which are found at their first use, and private ones that add themselves."""

    def __getattr__(self, name: str) -> Callable[..., Array]:
        found = getattr(sys.modules[_NAMESPACE], name, None)  # This may load more routines.
        if found is None and name not in vars(self):
            raise AttributeError(name)
        return vars(self).setdefault(name, found)  # type: ignore[no-any-return]


routines = _Routines()


def routine(function: Routine) -> Routine:
    setattr(routines, function.__name__, function)
    return function


class _Method(Generic[Returned]):
    """A routine, by default of the same name, whose first argument is the array."""

    def __init__(self, routine: str = "") -> None:
        self._routine = routine

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, array: Array | None, owner: type) -> Callable[..., Returned]:
        setattr(Array, self._name, getattr(routines, self._routine or self._name))
        return getattr(owner if array is None else array, self._name)  # type: ignore[no-any-return]


def _operators(name: str) -> tuple[Callable[[Array, Any], Array], ...]:
    return operators(routines, name)


def _on_the_host(name: str) -> Any:
    def refuse(self: Array) -> None:
        raise ArrayAttributeError(f"an array on a device has no `{name}`: get() gives a NumPy array, which has")

    return property(refuse, doc="Absent, since the memory is not the host's.")


class Array(Strided):
    """NumPy's `ndarray` on an OpenCL device. `array`, `zeros` and the like make one."""

    __module__ = _NAMESPACE
    __slots__ = ("__weakref__", "_base", "_node", "_work")
    __hash__ = None  # type: ignore[assignment]
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    _base: Array | None
    _is_deferred = False
    _node: Any  # These two are set while the array is deferred.
    _work: Any

    def __init__(
        self,
        shape: int | Shape,
        dtype: Any = float,
        buffer: Any = None,
        offset: int = 0,
        strides: Shape | None = None,
        order: str | None = None,
    ) -> None:
        if buffer is not None or offset or strides is not None:
            raise ArrayTypeError("an array cannot be laid over a buffer: see xp.frombuffer, view() and as_strided")
        self._become(routines.empty(shape, dtype, order))

    def _become(self, other: Array) -> None:
        for field in ("_allocation", "_context", "_dtype", "_shape", "_strides", "_offset", "_writable", "_base"):
            setattr(self, field, getattr(other, field))
        if hasattr(self, "_memory"):
            del self._memory

    @property
    def shape(self) -> Shape:
        """The length of each axis. It can be set to what `reshape` makes without a copy."""
        return self._shape

    @shape.setter
    def shape(self, shape: int | Shape) -> None:
        routines.set_shape(self, shape)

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
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes."""
        return math.prod(self._shape) * self._dtype.itemsize

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next along each axis."""
        return tuple(stride * self._dtype.itemsize for stride in self._strides)

    @property
    def base(self) -> Array | None:
        """The array of which this is a view, or None."""
        return self._base

    @property
    def flags(self) -> Any:
        """NumPy's `c_contiguous`, `f_contiguous`, `owndata` and `writeable`. The last can be set."""
        return routines.Flags(self)

    @property
    def flat(self) -> Any:
        """The elements in C order, to be iterated, indexed or assigned to."""
        return routines.flatiter(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[:] = values

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return routines.real(self)

    @real.setter
    def real(self, values: Any) -> None:
        self.real[...] = values

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts. For a real array they are zeros, which cannot be written."""
        return routines.imag(self)

    @imag.setter
    def imag(self, values: Any) -> None:
        if self._dtype.kind != "c":
            raise ArrayTypeError(f"an array of {self._dtype} has no imaginary parts to set")
        self.imag[...] = values

    data, ctypes = _on_the_host("data"), _on_the_host("ctypes")
    __array_interface__ = _on_the_host("__array_interface__")  # Pillow's `fromarray` asks for it.

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return self if isinstance(self, Scalar) else self._view(self._shape[::-1], self._strides[::-1], self._offset)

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
        view._writable, view._base = self._writable, self if self._base is None else self._base
        return view

    def _freeze(self) -> None:
        self.__class__, self._writable = Scalar, False

    def _update(self, name: str, other: Any) -> Array:
        """An operator in place, by the long way."""
        return getattr(routines, name)(self, other, out=self)  # type: ignore[no-any-return]

    @property
    def _is_fortran(self) -> bool:
        return is_packed(self._shape[::-1], self._strides[::-1])

    def _packed(self) -> Array:
        return routines.packed(self)

    def _unpack(self, packed: Any) -> None:
        routines.unpack(self, packed)

    @property
    def _extent(self) -> tuple[int, int]:
        """The allocation's bytes from the lowest element to the end of the highest."""
        low, high, _ = reach_of(self._shape, self._strides)
        return (
            ((self._offset + low) * self._dtype.itemsize, (self._offset + high) * self._dtype.itemsize)
            if high
            else (0, 0)
        )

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

    def item(self, *index: Any) -> Any:
        """The only element, or the one at a flat index or at an index for each axis, as a Python number."""
        if index:
            key = index[0] if len(index) == 1 else index
            return (self if isinstance(key, tuple) else self.flat)[key].item()
        if self.size != 1:
            raise ArrayValueError(f"only an array of one element has an item(), not one of shape {self._shape}")
        return self._number()

    def _number(self) -> Any:
        """The only element. A loop that branches on values comes here at every step."""
        if deferral.get() is not None or diversions or traces:
            return self.get().item()
        allocation, host = self._allocation, np.empty((), self._dtype)
        allocation.read(running_queue(allocation.runtime), self._offset * host.itemsize, host)
        return host.item()

    def tolist(self) -> Any:
        """Wait, and return the values as nested lists."""
        return self.get().tolist()

    def _scalar(self, kind: str, kinds: str) -> Any:
        if self._shape or self._dtype.kind not in kinds:
            raise ArrayTypeError(f"an array of shape {self._shape} and dtype {self._dtype} cannot become {kind}")
        return self._number()

    def __bool__(self) -> bool:
        if self._shape and self.size != 1:
            raise ArrayValueError(
                f"the truth value of an array of shape {self._shape} is ambiguous: use any() or all(), "
                "or xp.where(condition, a, b) to choose between values"
            )
        return bool(self._number())

    def __int__(self) -> int:
        value = self._scalar("an int", "biuf")
        return int(value) if math.isfinite(value) else int(as_number(value, INT64))  # type: ignore[arg-type]

    def __float__(self) -> float:
        return float(self._scalar("a float", "biuf"))

    def __complex__(self) -> complex:
        return complex(self._scalar("a complex", "biufc"))

    def __index__(self) -> int:
        if self._shape or self._dtype.kind not in "iu":
            buffers.note_no_index(self)
        return int(self._scalar("an index", "iu"))

    def __buffer__(self, flags: int, /) -> memoryview:
        buffers.check_request(self, flags)
        return memoryview(self.tobytes())

    def __bytes__(self) -> bytes:
        return bytes(self.get())

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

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

    def __copy__(self) -> Array:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy("K")

    def __reduce__(self) -> tuple[Any, ...]:
        return routines.asarray, (self.__array__(copy=True),)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ArrayValueError(f"{api_version!r} is not one of the revisions {', '.join(API_VERSIONS)}")
        return sys.modules[_NAMESPACE]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ArrayValueError("the array is on a device, so NumPy cannot have it without a copy")
        host = self.T.get().T if self._is_fortran and not self._is_contiguous else self.get()
        # NumPy's caller takes this for the array's own memory, and what it wrote there would be lost.
        host.flags.writeable = bool(copy) or isinstance(self, Scalar)
        return np.asarray(host, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return routines.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return routines.call_function(self, function, types, arguments, options)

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

    if TYPE_CHECKING:

        def __getitem__(self, key: Any, /) -> Array: ...
        def __setitem__(self, key: Any, value: Any, /) -> None: ...

    else:
        __getitem__, __setitem__ = _Method("get_item"), _Method("set_item")

    def __delitem__(self, key: Any, /) -> None:
        raise ArrayValueError("an array's elements cannot be deleted: xp.delete makes a new one without them")

    def __len__(self) -> int:
        if not self._shape:
            raise ArrayTypeError("an array with no axes has no length, and cannot be iterated")
        return self._shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(routines.any(self == value))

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
        return routines.with_other("divmod", self, other, False)  # type: ignore[return-value]

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        return routines.with_other("divmod", self, other, True)  # type: ignore[return-value]

    def __matmul__(self, other: Any, /) -> Array:
        if isinstance(other, Array):
            return routines.matmul(self, other)
        return routines.with_other("matmul", self, other, False)

    def __rmatmul__(self, other: Any, /) -> Array:
        return routines.with_other("matmul", self, other, True)

    def __imatmul__(self, other: Any, /) -> Array:
        return self._update("matmul", other)

    # These are NumPy's functions of the same names.

    all: _Method[Array] = _Method()
    any: _Method[Array] = _Method()
    argmax: _Method[Array] = _Method()
    argmin: _Method[Array] = _Method()
    argpartition: _Method[Array] = _Method()
    argsort: _Method[Array] = _Method()
    astype: _Method[Array] = _Method()
    choose: _Method[Array] = _Method()
    clip: _Method[Array] = _Method()
    cumprod: _Method[Array] = _Method()
    cumsum: _Method[Array] = _Method()
    diagonal: _Method[Array] = _Method()
    dot: _Method[Array] = _Method()
    max: _Method[Array] = _Method()
    mean: _Method[Array] = _Method()
    min: _Method[Array] = _Method()
    prod: _Method[Array] = _Method()
    ravel: _Method[Array] = _Method()
    repeat: _Method[Array] = _Method()
    round: _Method[Array] = _Method()
    searchsorted: _Method[Array] = _Method()
    squeeze: _Method[Array] = _Method()
    std: _Method[Array] = _Method()
    sum: _Method[Array] = _Method()
    swapaxes: _Method[Array] = _Method()
    take: _Method[Array] = _Method()
    trace: _Method[Array] = _Method()
    var: _Method[Array] = _Method()
    nonzero: _Method[tuple[Array, ...]] = _Method()
    put: _Method[None] = _Method()

    # These have other arguments than the functions, or work in place.

    byteswap: _Method[Array] = _Method("array_byteswap")
    compress: _Method[Array] = _Method("array_compress")
    conj: _Method[Array] = _Method("array_conjugate")
    conjugate: _Method[Array] = _Method("array_conjugate")
    copy: _Method[Array] = _Method("array_copy")
    dump: _Method[None] = _Method("array_dump")
    dumps: _Method[bytes] = _Method("array_dumps")
    fill: _Method[None] = _Method("array_fill")
    flatten: _Method[Array] = _Method("array_flatten")
    partition: _Method[None] = _Method("array_partition")
    reshape: _Method[Array] = _Method("array_reshape")
    resize: _Method[None] = _Method("array_resize")
    setflags: _Method[None] = _Method("array_setflags")
    sort: _Method[None] = _Method("array_sort")
    tobytes: _Method[bytes] = _Method("array_tobytes")
    tofile: _Method[None] = _Method("array_tofile")
    transpose: _Method[Array] = _Method("array_transpose")
    view: _Method[Array] = _Method("array_view")


def _of_the_number(name: str, kinds: str) -> Any:
    def get(self: Array) -> Any:
        if self._dtype.kind not in kinds:
            raise ArrayAttributeError(f"a scalar of {self._dtype} has no `{name}`")
        return getattr(self.item(), name)

    return property(get, doc="That of the Python number. It waits for the value.")


class Scalar(Array):
    """What NumPy returns as a scalar: an array with no axes that cannot be changed, and acts as a number."""

    __slots__ = ()
    __iter__ = None  # type: ignore[assignment]

    def __init__(self, value: Any = 0) -> None:
        """Code such as `statistics.mean` makes its result by calling the type of the numbers that it was given."""
        self._become(
            routines.array(value if hasattr(value, "dtype") or type(value) in NUMBERS else float(value)).reshape(())
        )
        self._writable, self._base = False, None

    def _scalar(self, kind: str, kinds: str) -> Any:
        if self._dtype.kind == "c" and kind in ("an int", "a float"):
            warn(f"{self._dtype} becomes {kind}, and loses its imaginary part", ComplexWarning)
            return self.item().real
        return super()._scalar(kind, kinds)

    def _view(self, shape: Shape, strides: Shape, offset: int, dtype: DType | None = None) -> Array:
        """As in NumPy, it is a new array."""
        scale = self._dtype.itemsize // (dtype or self._dtype).itemsize
        view = self._packed()._view(shape, strides, offset - self._offset * scale, dtype)
        view._base = None
        return view

    def _update(self, name: str, other: Any) -> Array:
        return NotImplemented  # type: ignore[no-any-return]

    # `_update` would lead to these too, by a longer way.
    __iadd__, __isub__, __imul__, __itruediv__ = Array.__add__, Array.__sub__, Array.__mul__, Array.__truediv__

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._scalar("a rounded number", "biuf")) if ndigits is None else self.round(ndigits)

    def __trunc__(self) -> int:
        return int(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self[...], ())

    numerator, denominator, bit_count = (_of_the_number(one, "iu") for one in ("numerator", "denominator", "bit_count"))
    hex = _of_the_number("hex", "f")

    def is_integer(self) -> bool:
        """Whether it is a whole number."""
        return float(self).is_integer()

    def as_integer_ratio(self) -> tuple[int, int]:
        """Two integers whose quotient is exactly this number."""
        return self._scalar("a ratio", "biuf").as_integer_ratio()  # type: ignore[no-any-return]


def scalar_if_no_axes(new: Array) -> Array:
    """A result as NumPy returns it. Nothing else may refer to its memory."""
    if not new._shape:
        new._freeze()
        new._base = None
    return new


def context_of(operands: Iterable[Any]) -> Context:
    """The context of the arrays among some operands, or else the current one."""
    context = None
    for x in operands:
        if isinstance(x, Array) and x._context is not context:
            if context is not None:
                raise ArrayValueError(
                    f"the arrays are in two contexts, {context!r} and {x._context!r}: move one with to_device()"
                )
            context = x._context
    return context or choose_context(None)


def describe_array(context: Context, shape: Shape, dtype: DType, strides: Shape | None = None) -> Array:
    """An array that has no memory yet. Its strides leave no gaps, and are by default those of C order."""
    if len(shape) > MAX_AXES:
        raise ArrayValueError(f"an array has at most {MAX_AXES} axes, not {len(shape)}")
    x = object.__new__(Array)
    x._context, x._dtype, x._shape, x._strides, x._offset = context, dtype, shape, strides or c_strides(shape), 0
    x._writable, x._base = True, None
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


def new_array(context: Context, shape: Shape, dtype: DType, strides: Shape | None = None) -> Array:
    """An array whose values are undefined, by default in C order."""
    x, nbytes = describe_array(context, shape, dtype, strides), math.prod(shape) * dtype.itemsize
    x._allocation = _device.allocate(
        context, nbytes if nbytes <= context.device.max_allocation_size else checked_nbytes(x)
    )
    if traces:
        note_new(x._allocation)
    return x
