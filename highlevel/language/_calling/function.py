"""The `Function` of a kernel that is written in Python."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from ..._cache import Cache
from ..._calls import starmap
from ..._calls.arguments import replaced
from ..._calls.bound import Launch
from ..._calls.function import Function
from ..._calls.outputs import Outputs
from ..._contexts.context import Context, DeviceLike
from ..._contexts.selection import choose_context
from ..._errors import ArgumentError
from ..._launch.geometry import Options
from ..._launch.kernel import NOTHING
from ..._streams.scope import host_queue
from ..._streams.timing import Timing
from .._reading import read_kernel
from .call import PythonCall
from .translations import Translations

if TYPE_CHECKING:
    from ..._streams.future import Future

_RECENT = 8  # shortcuts, for a kernel that is called with a few sizes in turn
_KEPT_OPTIONS = 64


class _Dispatch:
    """The way from a call to a launch. It is apart from its function, so that no circle keeps a context alive."""

    def __init__(self, shared: Translations, options: Options, context: Callable[[], Context | None]) -> None:
        self.shared, self.options, self.context = shared, options, context
        parameters = shared.source.signature.parameters
        self._arity = len(parameters)
        self._is_positional = all(one.kind is not one.KEYWORD_ONLY for one in parameters.values())
        self._free_options = set(Options._fields) - parameters.keys()  # those that no parameter hides
        self._recent: list[tuple[Callable[..., Outputs | None], Callable[..., Outputs]]] = []
        self._others: Cache[object, _Dispatch] = Cache(_KEPT_OPTIONS)
        self.owner: Callable[[], Any] = type(None)  # It gives the object whose `__call__` is the latest shortcut.

    def call(self, /, *values: Any, **named: Any) -> Outputs:
        return self._missed(values, named)

    def _missed(self, values: Sequence[Any], named: Mapping[str, Any]) -> Outputs:
        if named or len(values) != self._arity or (values and values[-1] is NOTHING) or not self._is_positional:
            values, options = self.arranged([one for one in values if one is not NOTHING], named)
            return self.using(options).in_order(values)
        return self.in_order(values)

    def in_order(self, values: Sequence[Any]) -> Outputs:
        for attempt, shortcut in self._recent:
            if (outputs := attempt(*values)) is not None:
                self._prefer(shortcut)
                return outputs
        call = PythonCall(self.shared, values, self.options, self.context())
        outputs = call.run()
        if made := call.shortcut():
            pair = made.maker(lambda *_: None), made.maker(self._missed)
            self._recent = [pair, *self._recent[: _RECENT - 1]]
            self._prefer(pair[1])
        return outputs

    def _prefer(self, shortcut: Callable[..., Outputs]) -> None:
        if self._is_positional and (owner := self.owner()) is not None:
            owner.__call__ = shortcut

    def using(self, given: Mapping[str, Any]) -> _Dispatch:
        if not (given := {name: value for name, value in given.items() if value is not None}):
            return self
        try:
            key = repr(given) if all(type(one) in (int, tuple) for one in given.values()) else None
            return self._others[key] or self._with(key, self.changed(given))
        except ArgumentError as error:
            raise ArgumentError(f"{self.shared.source.name}: {error}") from None

    def _with(self, key: object, options: Options) -> _Dispatch:
        made = self._others[options] or self._others.put(options, _Dispatch(self.shared, options, self.context))
        return self._others.put(key, made) if key else made

    def changed(self, given: Mapping[str, Any]) -> Options:
        if given.get("inplace") is False:
            raise ArgumentError("a Python kernel always writes into the arrays that it is given: pass a copy()")
        return replaced(self.options, given)

    def arranged(self, values: Sequence[Any], named: Mapping[str, Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        """The arguments in order, and the launch options by name."""
        options = {name: value for name, value in named.items() if name in self._free_options}
        if len(values) == self._arity and len(options) == len(named) and self._is_positional:
            return values, options
        if len(values) == self._arity + 1 and "threads" not in options:
            *values, options["threads"] = values
        source = self.shared.source
        try:
            bound = source.signature.bind(*values, **{name: x for name, x in named.items() if name not in options})
        except TypeError as error:
            raise ArgumentError(f"{source.name} takes ({', '.join(source.signature.parameters)}): {error}") from None
        bound.apply_defaults()
        return list(bound.arguments.values()), options

    def prepared(self, values: Sequence[Any], named: Mapping[str, Any]) -> PythonCall:
        values, options = self.arranged(values, named)
        return PythonCall(self.shared, values, self.using(options).options, self.context())


class PythonFunction(Function):
    # With a context it runs there, as a function from `load` does. Without, it runs where its data is.

    def __init__(
        self, shared: Translations, options: Options, context: Context | None = None, dispatch: _Dispatch | None = None
    ) -> None:
        source, self._fixed = shared.source, context
        self._dispatch = dispatch or _Dispatch(shared, options, weakref.ref(context) if context else type(None))
        self._dispatch.owner = weakref.ref(self)
        self.__name__ = self.__qualname__ = source.name
        self.__doc__, self.__signature__, self.__call__ = source.doc, source.signature, self._dispatch.call
        if source.function:
            self.__wrapped__, self.__module__ = source.function, source.function.__module__

    def bind(self, /, *values: Any, **named: Any) -> Launch:
        values, options = self._dispatch.arranged(values, named)  # type: ignore[assignment]
        return _PythonLaunch(self._using(options), list(values))

    def submit(self, /, *values: Any, **named: Any) -> Future[Outputs]:
        return self._dispatch.prepared(values, named).submit(self)

    def source(self, /, *values: Any, **named: Any) -> str:
        return self._dispatch.prepared(values, named).source()

    def starmap(
        self, argument_tuples: Iterable[Sequence[Any]], devices: DeviceLike | Iterable[DeviceLike] = None
    ) -> Iterator[Outputs]:
        if devices is None:
            return starmap.on_one_device(self._start, argument_tuples)
        made = functools.partial(PythonFunction, self._dispatch.shared, self._dispatch.options)
        return starmap.on_devices(lambda context: made(context).submit, argument_tuples, devices)

    @property
    def context(self) -> Context:
        return self._fixed or choose_context(None)

    @property
    def name(self) -> str:
        return self.__name__

    @property
    def arguments(self) -> NoReturn:
        raise AttributeError(f"the types of {self.name} are those of each call: source(*arguments) shows them")

    @property
    def information(self) -> dict[str, Any]:
        source, device = self._dispatch.shared.source, self.context.device
        return {
            "ID": id(self._dispatch.shared),
            "Function": source.name,
            "Source": inspect.cleandoc("\n" + "\n".join(source.lines.values())),
            "File": source.file,
            "BlockDimensions": self._dispatch.options.block,
            "Platform": device.platform,
            "Device": device,
            "UncheckedAccesses": [],
        }

    def _start(self, item: Sequence[Any]) -> Future[Outputs] | Outputs:
        call = self._dispatch.prepared(item, {})
        runtime = call.context._runtime
        return call.run() if runtime.device.type == "CPU" and not runtime.is_discrete else call.submit(self)

    def _using(self, given: dict[str, Any]) -> PythonFunction:
        dispatch = self._dispatch.using(given)
        return (
            self
            if dispatch is self._dispatch
            else PythonFunction(dispatch.shared, dispatch.options, self._fixed, dispatch)
        )

    def __reduce__(self) -> Any:
        return PythonFunction, (self._dispatch.shared, self._dispatch.options)

    def __repr__(self) -> str:
        where = f" on {self._fixed.device.name!r}" if self._fixed else ", which runs where its data is"
        return f"<Function {self.name}({', '.join(self.__signature__.parameters)}) in Python{where}>"


class _PythonLaunch(Launch):
    """Each launch still looks whether a global has changed."""

    def __init__(self, function: PythonFunction, values: list[Any]) -> None:
        self._set(function, values)

    def _set(self, function: PythonFunction, values: list[Any]) -> None:
        dispatch = function._dispatch
        call = PythonCall(dispatch.shared, values, dispatch.options, dispatch.context())
        call.prepare()
        self._function, self._values = PythonFunction(dispatch.shared, dispatch.options, call.context), values
        self.__call__ = functools.partial(self._python._dispatch.in_order, values)

    def set(self, /, **named: Any) -> Launch:
        function, names = self._python, self._python.__signature__.parameters
        for name in named.keys() - names.keys() - set(Options._fields):
            raise ArgumentError(f"{function.name} has no parameter '{name}', and that is no option of a launch")
        values = [named.get(name, old) for name, old in zip(names, self._values, strict=True)]
        if options := {name: value for name, value in named.items() if name not in names}:
            self._set(function._using(options), values)
        else:
            PythonCall(function._dispatch.shared, values, function._dispatch.options, function.context).prepare()
            self._values, self.__call__ = values, functools.partial(function._dispatch.in_order, values)
        return self

    def time(self) -> float:
        function = self._python
        queue = host_queue(function.context._runtime, "time()")
        timing = Timing(function.name, "kernel", queue)
        PythonCall(function._dispatch.shared, self._values, function._dispatch.options, function.context).run(timing)
        queue.finish()
        timing.read()
        return max(timing.end - timing.start, 0.0)

    @property
    def _python(self) -> PythonFunction:
        assert isinstance(self._function, PythonFunction)
        return self._function

    def __copy__(self) -> Launch:
        return _PythonLaunch(self._python, self._values)

    def __repr__(self) -> str:
        return f"<Launch of {self._python.name} on {self._python.context.device.name!r}>"


def python_kernel(
    function: FunctionType, options: Options, flags: str, precision: str | None, context: Context | None
) -> Function:
    return PythonFunction(Translations(read_kernel(function), flags, precision), options, context)
