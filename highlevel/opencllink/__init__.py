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
from ._examples import OpenCLFractalRender3D, OpenCLImplicitRender3D, OpenCLMersenneTwister
from ._symbolic import (
    SymbolicOpenCLBlockDimension,
    SymbolicOpenCLBlockIndex,
    SymbolicOpenCLCalculateKernelIndex,
    SymbolicOpenCLDeclareIndexBlock,
    SymbolicOpenCLFunction,
    SymbolicOpenCLKernelIndex,
    SymbolicOpenCLThreadIndex,
)

__all__ = [
    "OpenCLDevice",
    "OpenCLFractalRender3D",
    "OpenCLFunction",
    "OpenCLFunctionInformation",
    "OpenCLFunctionLoad",
    "OpenCLImplicitRender3D",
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
    "OpenCLMersenneTwister",
    "OpenCLPlatform",
    "OpenCLQ",
    "SymbolicOpenCLBlockDimension",
    "SymbolicOpenCLBlockIndex",
    "SymbolicOpenCLCalculateKernelIndex",
    "SymbolicOpenCLDeclareIndexBlock",
    "SymbolicOpenCLFunction",
    "SymbolicOpenCLKernelIndex",
    "SymbolicOpenCLThreadIndex",
]
