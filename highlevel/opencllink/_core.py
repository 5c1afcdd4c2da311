"""OpenCLLink's names for queries, functions and memory. Platforms and devices count from 1 here."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import rawcl

from .._calls.function import Function
from .._contexts import selection
from .._data.memory import Memory
from .._data.resident import Resident
from .._driver import devices
from .._errors import ArgumentError, BuildError, NoDeviceError, show
from .._loading import load
from .._source.options import compiler_options, parse_options
from .._values.declarations import Defaults, parse_type
from .._values.elements import HostArray
from .._values.hints import CompilerOptions, Declarations, Defines, Folders, Precision, SizesLike, SourceLike
from .._values.reading import as_host_array

OpenCLFunction = Function
OpenCLMemory = Memory

_LONG_WORDS = {"Max": "Maximum", "Min": "Minimum", "Mem": "Memory", "Alloc": "Allocation", "Args": "Arguments"}


def OpenCLQ() -> bool:
    """Whether a device works. It never raises."""
    return selection.available()


def OpenCLInformation(*arguments: Any) -> Any:
    """`([platform[, device]][, property])`: a dict of properties, or one of them.

    With no platform it is a dict of all platforms by number. A platform's dict has its devices' dicts by number too.
    """
    numbers = list(arguments)
    name = numbers.pop() if numbers and isinstance(numbers[-1], str) else None
    if len(numbers) > 2:
        raise ArgumentError(f"OpenCLInformation takes a platform, a device and a property, not {show(arguments)}")
    if not numbers:
        rest = [] if name is None else [name]
        return {number: OpenCLInformation(number, *rest) for number in range(1, len(devices.platforms()) + 1)}
    platform = _numbered(devices.platforms(), numbers[0], "platform")
    if len(numbers) == 2:
        found = _device_properties(_numbered(platform.devices, numbers[1], "device"))
    else:
        found = _spaced(platform.information) | {"Name": platform.name, "Extensions": list(platform.extensions)}
        found |= {number: _device_properties(device) for number, device in enumerate(platform.devices, 1)}
    if name is not None and name not in found:
        raise ArgumentError(f"there is no property {show(name)}; there are {', '.join(map(str, found))}")
    return found if name is None else found[name]


def OpenCLPlatform(n: int | None = None) -> int:
    """The number of the current platform. With `n`, choose that one's first device."""
    if n is not None:
        selection.use(_device(n, None))
    return devices.platforms().index(selection.current_device().platform) + 1


def OpenCLDevice(n: int | None = None) -> int:
    """The number of the current device on its platform. With `n`, choose that one."""
    if n is not None:
        selection.use(_device(None, n))
    current = selection.current_device()
    return current.platform.devices.index(current) + 1


def OpenCLLinkPath() -> str:
    """The folder of this package."""
    return str(Path(__file__).parent.parent)


def OpenCLLinkLibraryPath() -> str:
    """The library through which the current device's driver is called."""
    platform = selection.current_device().platform
    return next((str(driver.library) for driver in rawcl.drivers() if platform.handle in driver.platforms), "")


def OpenCLFunctionLoad(
    source: SourceLike,
    name: str,
    types: Declarations,
    block: SizesLike,
    *,
    CompileOptions: CompilerOptions = (),
    Defines: Defines = None,
    IncludeDirectories: Folders = (),
    Platform: Any = None,
    Device: Any = None,
    TargetPrecision: str | None = None,
    ShellCommandFunction: Callable[[str], object] | None = None,
    ShellOutputFunction: Callable[[str], object] | None = None,
    **unknown: Any,
) -> OpenCLFunction:
    """`load`, with OpenCLLink's options. A source in a list, `[path]`, is a file."""
    if unknown:
        raise ArgumentError(f"OpenCLFunctionLoad has no option {', '.join(unknown)}")
    if isinstance(source, (list, tuple)) and len(source) == 1 and isinstance(source[0], (str, Path)):
        source = Path(source[0])
    if ShellCommandFunction:
        ShellCommandFunction(compiler_options(parse_options(CompileOptions)[0]))
    try:
        function = load(
            source,
            name,
            types,
            block,
            device=_device(Platform, Device),
            defines=Defines,
            include_dirs=IncludeDirectories,
            options=CompileOptions,
            precision=cast(Precision, None if TargetPrecision == "Automatic" else TargetPrecision),
        )
    except BuildError as error:
        if ShellOutputFunction:
            ShellOutputFunction(error.log)
        raise
    if ShellOutputFunction:
        ShellOutputFunction(function.information["BuildLog"])
    return function


def OpenCLFunctionInformation(function: OpenCLFunction) -> dict[str, Any]:
    """`function.information`."""
    if not isinstance(function, OpenCLFunction):
        raise ArgumentError(f"{show(function)} is not an OpenCLFunction")
    return function.information


def OpenCLMemoryInformation(memory: OpenCLMemory) -> dict[str, Any]:
    """`memory.information`."""
    return _memory(memory).information


def OpenCLMemoryLoad(
    data: Any, type: Any = None, *, Platform: Any = None, Device: Any = None, TargetPrecision: str | None = None
) -> OpenCLMemory:
    """`Memory.load`."""
    if type is None and TargetPrecision == "Single" and not hasattr(data, "dtype"):
        type = {"f": "Real", "c": "Complex"}.get(as_host_array(data, None).dtype.kind)
    return OpenCLMemory.load(data, _in_precision(type, TargetPrecision), device=_device(Platform, Device))


def OpenCLMemoryAllocate(
    type: Any, dims: SizesLike, *, Platform: Any = None, Device: Any = None, TargetPrecision: str | None = None
) -> OpenCLMemory:
    """`Memory.allocate`."""
    return OpenCLMemory.allocate(dims, _in_precision(type, TargetPrecision), device=_device(Platform, Device))


def OpenCLMemoryGet(memory: OpenCLMemory) -> HostArray:
    """`memory.get()`."""
    return _memory(memory).get()


def OpenCLMemoryCopyToHost(memory: OpenCLMemory) -> OpenCLMemory:
    """`memory.copy_to_host()`."""
    return _memory(memory).copy_to_host()


def OpenCLMemoryCopyToDevice(memory: OpenCLMemory) -> OpenCLMemory:
    """`memory.copy_to_device()`."""
    return _memory(memory).copy_to_device()


def OpenCLMemoryUnload(*memories: OpenCLMemory) -> None:
    """`memory.unload()`, for each."""
    for memory in [_memory(memory) for memory in memories]:
        memory.unload()


def _memory(memory: Any) -> OpenCLMemory:
    if not isinstance(memory, Resident):
        raise ArgumentError(f"{show(memory)} is not an OpenCLMemory")
    return memory  # type: ignore[return-value]


def _in_precision(type: Any, precision: str | None) -> Any:
    if precision not in (None, "Automatic", "Single", "Double"):
        raise ArgumentError(f'TargetPrecision is "Single", "Double" or "Automatic", not {show(precision)}')
    if type is None or precision in (None, "Automatic"):
        return type
    return parse_type(type, Defaults.of(precision == "Double"))


def _device(platform: Any, device: Any) -> devices.Device | None:
    platform, device = (None if number == "Automatic" else number for number in (platform, device))
    if isinstance(device, devices.Device) or (platform is None and device is None):
        return device
    if platform is None:
        platform = selection.current_device().platform
    elif not isinstance(platform, devices.Platform):
        platform = _numbered(devices.platforms(), platform, "platform")
    chosen: devices.Device = _numbered(platform.devices, 1 if device is None else device, "device")
    return chosen


def _numbered(items: Any, number: Any, what: str) -> Any:
    if isinstance(number, bool) or not hasattr(number, "__index__") or not 1 <= number <= len(items):
        raise NoDeviceError(f"there is no {what} {show(number)}: they count from 1, and there are {len(items)}")
    return items[number - 1]


def _device_properties(device: devices.Device) -> dict[Any, Any]:
    own = {"Name": device.name, "Type": device.type, "Compute Units": device.compute_units}
    return _spaced(device.information) | own | {"Extensions": list(device.extensions)}


def _spaced(information: dict[str, Any]) -> dict[Any, Any]:
    """Names as OpenCLLink writes them: MaxWorkGroupSize becomes "Maximum Work Group Size"."""
    words = {name: re.findall(r"\d+[A-Z]?(?![a-z])|\d+|[A-Z]+(?![a-z])|[A-Z][a-z]*", name) for name in information}
    return {" ".join(_LONG_WORDS.get(word, word) for word in words[name]): value for name, value in information.items()}
