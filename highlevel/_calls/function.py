"""A kernel that is called like a function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from rawcl import c

from .._kernels.signature import KernelArg
from .._text.source import Source
from .._values.declarations import Direction
from . import hostcall
from .arguments import arrange, changed
from .geometry import Options
from .kernel import Kernel, Plan
from .launch import Launch
from .outputs import Outputs

_KEPT_PLANS = 64


class _Program(Protocol):
    _source: Source


class Loaded:
    """What the functions that differ only in their launch options share. It does not keep its program alive."""

    def __init__(self, kernel: Kernel, types: Any, outputs: Any) -> None:
        self.kernel, self.types, self.outputs = kernel, types, outputs
        self.plans: dict[Any, Plan] = {}
        self._free_options = set(Options._fields) - kernel.indices.keys()  # those that no parameter hides

    def plan(self, options: Options, given: dict[str, Any]) -> Plan:
        """The plan for these options with some changed. Equal ones get the same plan, with its prepared launch."""
        key = options, *given.items()
        try:
            return self.plans[key]
        except KeyError:
            pass
        except TypeError:  # A list is no key, but the tuple that it becomes is.
            return self.plan(changed(self.kernel, options, given), {})
        if len(self.plans) >= _KEPT_PLANS:
            self.plans.clear()
        plan = self.plans[key] = Plan(changed(self.kernel, options, given))
        return plan

    def caller(self, plan: Plan) -> Callable[..., Outputs]:
        return self.kernel.make_call(self.kernel, plan, self._with_keywords, hostcall.call)

    def _with_keywords(self, plan: Plan, values: list[Any], named: dict[str, Any]) -> Outputs:
        if len(values) != self.kernel.arity or not named.keys() <= self._free_options:
            values, named = arrange(self.kernel, values, named)
        return self.caller(self.plan(plan.options, named) if named else plan)(*values)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in self.kernel.indices])

    @functools.cached_property
    def doc(self) -> str:
        kernel = self.kernel
        width = max(map(len, kernel.indices), default=0)
        returned = ", ".join(kernel.parameters[index].name for index in kernel.returned)
        lines = [f"{kernel.name}({', '.join(kernel.indices)}) -> ({returned})", "", "An OpenCL kernel.", ""]
        for one in kernel.parameters:
            direction = "" if one.direction is Direction.Input else f"  [{one.direction.value}]"
            lines.append(f"    {one.name:{width}}  {one.declaration}{direction}")
        return "\n".join(lines)


class Recipe(NamedTuple):
    """All that another process needs to load a function."""

    source: Source
    name: str
    types: Any
    outputs: Any
    options: Options


class Function:
    """A kernel, from `load` or a `Program`. Call it with arrays, numbers and `Memory`; it returns its outputs."""

    __module__ = "highlevel"
    # As a slot, `__call__` can be each function's own, and no method stands between the user and it.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Outputs]

    def __init__(self, loaded: Loaded, plan: Plan, program: _Program) -> None:
        self._loaded, self._kernel, self._plan, self._program = loaded, loaded.kernel, plan, program
        self.__name__, self.__doc__, self.__signature__ = loaded.kernel.name, loaded.doc, loaded.signature
        self.__call__ = loaded.caller(plan)

    def using(
        self, threads: Any = None, block: Any = None, offset: Any = None, inplace: bool | None = None
    ) -> Function:
        """The same kernel with other launch options. One that is left out stays as it is."""
        given = {"threads": threads, "block": block, "offset": offset, "inplace": inplace}
        return Function(self._loaded, self._loaded.plan(self._plan.options, given), self._program)

    def bind(self, /, *values: Any, **named: Any) -> Launch:
        """Prepare a call whose pointers are all `Memory`, to be repeated at the least cost."""
        arranged, options = arrange(self._kernel, values, named)
        return Launch(self._kernel, arranged, changed(self._kernel, self._plan.options, options), self._program)

    @property
    def name(self) -> str:
        return self._kernel.name

    @property
    def arguments(self) -> tuple[KernelArg, ...]:
        return tuple(parameter.public for parameter in self._kernel.parameters)

    @property
    def information(self) -> dict[str, Any]:
        """The source, the build and the kernel's limits, under OpenCLLink's names."""
        kernel, source, options = self._kernel, self._program._source, self._plan.options
        device, types = kernel.context.device, self._loaded.types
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
            "MaximumWorkGroupSize": kernel.limits.total,
            "PreferredWorkGroupSizeMultiple": kernel.ask(c.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
            "RequiredWorkGroupSize": kernel.limits.required,
            "LocalMemorySize": kernel.own_local_bytes,
            "PrivateMemorySize": kernel.ask(c.CL_KERNEL_PRIVATE_MEM_SIZE),
        }

    def __reduce__(self) -> Any:
        from .pickling import Pending  # It loads functions, so it comes after this module.

        loaded = self._loaded
        return Pending, (Recipe(self._program._source, self.name, loaded.types, loaded.outputs, self._plan.options),)

    def __copy__(self) -> Function:
        return self  # It never changes, and a copy must stay in its context.

    def __deepcopy__(self, memo: object) -> Function:
        return self

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.declaration for parameter in self._kernel.parameters)
        return f"<Function {self.name}({parameters}) on {self._kernel.context.device.name!r}>"
