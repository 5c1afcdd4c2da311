"""A kernel that is called like a function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rawcl import c

from .._build.signature import KernelArg
from .._contexts.context import Context, DeviceLike
from .._errors import ArgumentError
from .._launch.prepared import PreparedLaunch
from .._values.hints import SizesLike
from . import hostcall, starmap
from .arguments import arrange, changed
from .bound import Launch
from .loading import LoadedKernel, Recipe
from .outputs import Outputs

if TYPE_CHECKING:
    from .._streams.future import Future


class Function:
    """A kernel, from `load` or a `Program`. Call it with arrays, numbers and `Memory`; it returns its outputs."""

    __module__ = "highlevel"
    # As a slot, `__call__` can be each function's own, and no method stands between the user and it.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Outputs]

    def __init__(self, loaded: LoadedKernel, launch: PreparedLaunch, context: Context, program: object = None) -> None:
        self._loaded, self._kernel, self._launch = loaded, loaded.kernel, launch
        self._context, self._program = context, program  # Both are kept alive.
        self.__name__, self.__doc__, self.__signature__ = loaded.kernel.name, loaded.doc, loaded.signature
        self.__call__ = loaded.caller(launch)

    def using(
        self,
        threads: SizesLike | None = None,
        block: SizesLike | None = None,
        offset: SizesLike | None = None,
        inplace: bool | None = None,
        checked: bool | None = None,
    ) -> Function:
        """The same kernel with other launch options. One that is left out stays as it is."""
        return self._using(
            {"threads": threads, "block": block, "offset": offset, "inplace": inplace, "checked": checked}
        )

    def bind(self, /, *values: Any, **named: Any) -> Launch:
        """Prepare a call whose pointers are all `Memory`, to be repeated at the least cost."""
        function = self._for(values, named)
        kernel = function._kernel
        arranged, options = arrange(kernel, values, named)
        return Launch(kernel, arranged, changed(kernel, function._launch.options, options), function)

    def submit(self, /, *values: Any, **named: Any) -> Future[Outputs]:
        """A call that returns as soon as its host data has been taken. The outputs are the future's result."""
        function = self._for(values, named)
        arranged, options = arrange(function._kernel, values, named)
        launch = function._loaded.launch(function._launch.options, options) if options else function._launch
        return hostcall.submit(function._kernel, launch, arranged, function)

    def source(self, /, *values: Any, **named: Any) -> str | None:
        """The OpenCL C that a call with these arguments runs, or None for a binary. Only a Python kernel needs them."""
        given = self._recipe().source.given
        return given if isinstance(given, str) else None

    def starmap(
        self, argument_tuples: Iterable[Sequence[Any]], devices: DeviceLike | Iterable[DeviceLike] = None
    ) -> Iterator[Outputs]:
        """Call it with each tuple, and yield the outputs in order. Transfers overlap kernels.

        Only a few items are in flight, so the data may be of any size. With `devices`, each item goes to a free one.
        """
        recipe = self._recipe()

        def load(context: Context) -> Callable[..., Future[Outputs]]:
            loaded = recipe.load(context._runtime)
            return Function(loaded, loaded.launch(recipe.options, {}), context).submit

        if recipe.options.inplace:
            raise ArgumentError(f"{self.__name__}: starmap returns its outputs, so it cannot take inplace=True")
        if devices is None:
            return starmap.on_one_device(self._start, argument_tuples)
        return starmap.on_devices(load, argument_tuples, devices)

    @property
    def context(self) -> Context:
        """Where it runs. For a function from `kernel`, that is the current context."""
        return self._context

    @property
    def name(self) -> str:
        """The kernel's name."""
        return self._kernel.name

    @property
    def arguments(self) -> tuple[KernelArg, ...]:
        """Each parameter, as the device's compiler sees it."""
        return tuple(parameter.public for parameter in self._kernel.parameters)

    @property
    def information(self) -> dict[str, Any]:
        """The source, the build and the kernel's limits, under OpenCLLink's names."""
        kernel, source, options = self._kernel, self._loaded.source, self._launch.options
        device, types = kernel.device, self._loaded.types
        return {
            "ID": id(self._loaded),
            "Function": kernel.name,
            "Source": source.given if isinstance(source.given, str) else None,
            "File": source.path and str(source.path),
            "BuildLog": kernel.build.log,
            "BuildOptions": kernel.build.options,
            "ArgumentTypes": [one.reflected.type_name for one in kernel.parameters] if types is None else list(types),
            "Options": {
                "CompileOptions": list(source.flags),
                "Defines": dict(source.defines),
                "IncludeDirectories": [str(folder) for folder in source.include_dirs],
                "TargetPrecision": "Double" if kernel.build.double else "Single",
            },
            "BlockDimensions": options.block or kernel.limits.required,
            "Platform": device.platform,
            "Device": device,
            "MaximumWorkGroupSize": kernel.promised_block,
            "PreferredWorkGroupSizeMultiple": kernel.ask(c.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
            "RequiredWorkGroupSize": kernel.limits.required,
            "LocalMemorySize": kernel.own_local_bytes,
            "PrivateMemorySize": kernel.ask(c.CL_KERNEL_PRIVATE_MEM_SIZE),
            "UncheckedAccesses": kernel.unchecked_accesses(),
        }

    def _for(self, values: Sequence[Any], named: Mapping[str, Any]) -> Function:
        """The function that takes these arguments."""
        return self

    def _start(self, item: Sequence[Any]) -> Future[Outputs] | Outputs:
        """One item of `starmap`. A processor has nothing to overlap, and a call that waits saves it some copies."""
        chosen = self._for(item, {})
        runtime = chosen._kernel.runtime
        return chosen(*item) if runtime.device.type == "CPU" and not runtime.is_discrete else chosen.submit(*item)

    def _using(self, given: dict[str, Any]) -> Function:
        return Function(self._loaded, self._loaded.launch(self._launch.options, given), self._context, self._program)

    def _recipe(self) -> Recipe:
        loaded = self._loaded
        return Recipe(loaded.source, self.name, loaded.types, loaded.outputs, self._launch.options)

    def __copy__(self) -> Function:
        return self  # It never changes, and a copy must stay in its context.

    def __deepcopy__(self, memo: object) -> Function:
        return self

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.declaration for parameter in self._kernel.parameters)
        return f"<Function {self.name}({parameters}) on {self._kernel.device.name!r}>"
