"""`jit` and `reduce`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, overload

import numpy as np

from .. import array as xp
from .._cache import Cache
from .._errors import ArgumentError, BuildError, show
from .._launch.geometry import Options, sizes
from ..language._calling.function import PythonFunction
from ..language._calling.translations import Translations
from ..language._reading import PythonSource, read_kernel
from . import types
from ._arrays import DeviceNDArray, on
from ._types import NumbaSignature, NumbaType

_BLOCK = 256  # for `forall`
_KEPT = 64
# These tune NVIDIA's compiler, or ask for what always holds here. None of them changes what a kernel means.
_HINTS = {"boundscheck", "cache", "debug", "forceinline", "inline", "launch_bounds", "lineinfo", "max_registers", "opt"}


class NumbaKernel:
    """A function from `jit`. `kernel[grid, block](...)` launches it, and another kernel can call it."""

    def __init__(
        self, function: FunctionType, signatures: Sequence[NumbaSignature], is_device: bool, flags: str
    ) -> None:
        self.py_func: Any = function
        self._signatures, self._is_device = signatures, is_device
        self._shared = Translations(
            PythonSource(function) if is_device else read_kernel(function), flags, is_numbas=True
        )
        self._configured: Cache[object, Callable[..., None]] = Cache(_KEPT)
        self.__name__, self.__doc__ = function.__name__, function.__doc__
        if len(signatures) == 1:  # For the compiler: the dtypes of the result and of the parameters that are numbers.
            result, parameters = signatures[0]
            self._signature_ = [
                x.dtype if x and x.rank is None and x != types.void else None for x in (result, *parameters)
            ]

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        try:
            return self._configured[configuration] or self._configured.put(configuration, self._launcher(configuration))
        except TypeError as error:
            if isinstance(error, ArgumentError):
                raise
            return self._launcher(configuration)  # It holds a list.

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
        """The kernel with at least so many threads, along one axis, in blocks of `tpb`."""
        return self[-(-ntasks // (tpb or _BLOCK)), tpb or _BLOCK, stream, sharedmem]

    def __call__(self, *arguments: Any) -> Any:
        if self._is_device:
            raise ArgumentError(f"{self.__name__} is a device function, which only a kernel can call")
        raise ArgumentError(f"{self.__name__} needs its grid and its block: write {self.__name__}[grid, block](...)")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "py_func": self._shared.source, "_configured": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _configured=Cache(_KEPT))

    def __repr__(self) -> str:
        return f"<{'device function' if self._is_device else 'kernel'} {self.__name__} from cuda.jit>"

    def _launcher(self, configuration: Any) -> Callable[..., None]:
        name, signatures = self.__name__, self._signatures
        if self._is_device or not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            self()
        given, stream, shared_bytes = configuration[:2], *(*configuration[2:], 0, 0)[:2]
        if shared_bytes:
            raise ArgumentError(f"{name}: dynamic shared memory is not supported: give cuda.shared.array its shape")
        grid, block = (
            (*(sizes(x, what) or ()), 1, 1)[:3] for x, what in zip(given, ("the grid", "the block"), strict=True)
        )
        threads = tuple(count * size for count, size in zip(grid, block, strict=True))
        function, scope = PythonFunction(self._shared, Options(threads, block)), on(stream)

        def launch(*arguments: Any) -> None:
            with scope:
                function(*(_declared(name, signatures, arguments) if signatures else arguments))

        return launch


def _declared(name: str, signatures: Sequence[NumbaSignature], arguments: Sequence[Any]) -> list[Any]:
    """The arguments for the first signature whose arrays fit, with the numbers converted."""
    given = [
        (x.dtype, len(x.shape)) if hasattr(x, "shape") and not isinstance(x, np.generic) else None for x in arguments
    ]
    for _, parameters in signatures:
        if given == [None if one.rank is None else (one.dtype, one.rank) for one in parameters]:
            return [
                x if one.rank is not None else np.asarray(x).astype(one.dtype)[()]
                for x, one in zip(arguments, parameters, strict=True)
            ]
    wanted = " or ".join(str(one.parameters) for one in signatures)
    raise ArgumentError(f"{name} takes {wanted}, and got ({', '.join(map(show, arguments))})")


def _signature_in(given: Any) -> NumbaSignature:
    found = _evaluated(given) or given
    if not isinstance(found, NumbaSignature):
        found = NumbaSignature(None, found if isinstance(found, tuple) else (found,))
    if not all(isinstance(one, NumbaType) for one in found.parameters):
        raise ArgumentError(f"{show(given)} is no signature: write one like 'void(float32[:], int32)'")
    return found


def _evaluated(text: Any) -> Any:
    """None unless it is text that has only the names of types."""
    if not isinstance(text, str):
        return None
    try:
        tree = ast.parse(text.strip(), mode="eval")
        is_plain = not any(isinstance(node, (ast.Attribute, ast.Lambda)) for node in ast.walk(tree))
        return eval(compile(tree, "<signature>", "eval"), {**vars(types), "__builtins__": {}}) if is_plain else None
    except (SyntaxError, NameError, TypeError):
        return None


@overload
def jit(func_or_sig: Callable[..., Any], device: bool = False, **options: Any) -> NumbaKernel: ...
@overload
def jit(
    func_or_sig: Any = None, device: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], NumbaKernel]: ...
def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Any:
    """Make a kernel of a function, or with `device=True` a function for kernels. Signatures may come first."""
    flags = "-cl-fast-relaxed-math" if options.pop("fastmath", False) else ""
    for name in [name for name, value in options.items() if name not in _HINTS and value]:
        raise BuildError(f"cuda.jit's {name}= needs CUDA's own compiler, and this is OpenCL: write that part in Python")
    if isinstance(func_or_sig, FunctionType):
        return NumbaKernel(func_or_sig, (), device, flags)
    listed = [] if func_or_sig is None else func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    return functools.partial(NumbaKernel, signatures=list(map(_signature_in, listed)), is_device=device, flags=flags)


def reduce(functor: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A reduction by a function of two numbers, which must be associative."""
    function = getattr(functor, "py_func", functor)
    combining = xp.ufunc(function, associative=True)

    def reduction(arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0) -> Any:
        """Of `init` and the first `size` elements. It returns the result, or puts it into `res[0]` on the device."""
        with on(stream):
            values = xp.asarray(arr._data if isinstance(arr, DeviceNDArray) else arr)
            if values.ndim != 1:
                raise ArgumentError(f"a reduction takes an array of one axis, not {show(arr)}")
            result = combining.reduce(values[:size], initial=values.dtype.type(init))
            if res is None:
                return result.get()[()]
            res[0] = result
            return None

    return reduction
