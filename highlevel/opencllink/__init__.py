"""OpenCLLink's names. Platforms, devices and dimensions count from 1 here, and options keep its spelling."""

from .._calls.function import Function as OpenCLFunction
from .._data.memory import Memory as OpenCLMemory
from ._core import (
    OpenCLDevice,
    OpenCLFunctionInformation,
    OpenCLFunctionLoad,
    OpenCLInformation,
    OpenCLLinkLibraryPath,
    OpenCLLinkPath,
    OpenCLMemoryAllocate,
    OpenCLMemoryCopyToDevice,
    OpenCLMemoryCopyToHost,
    OpenCLMemoryGet,
    OpenCLMemoryInformation,
    OpenCLMemoryLoad,
    OpenCLMemoryUnload,
    OpenCLPlatform,
    OpenCLQ,
)

__all__ = [
    "OpenCLDevice",
    "OpenCLFunction",
    "OpenCLFunctionInformation",
    "OpenCLFunctionLoad",
    "OpenCLInformation",
    "OpenCLLinkLibraryPath",
    "OpenCLLinkPath",
    "OpenCLMemory",
    "OpenCLMemoryAllocate",
    "OpenCLMemoryCopyToDevice",
    "OpenCLMemoryCopyToHost",
    "OpenCLMemoryGet",
    "OpenCLMemoryInformation",
    "OpenCLMemoryLoad",
    "OpenCLMemoryUnload",
    "OpenCLPlatform",
    "OpenCLQ",
]
