"""OpenCLLink's names. Platforms, devices and dimensions count from 1 here, and options keep its spelling."""

import typing as _typing

from ._core import (
    OpenCLDevice as OpenCLDevice,
    OpenCLFunction as OpenCLFunction,
    OpenCLFunctionInformation as OpenCLFunctionInformation,
    OpenCLFunctionLoad as OpenCLFunctionLoad,
    OpenCLInformation as OpenCLInformation,
    OpenCLLinkLibraryPath as OpenCLLinkLibraryPath,
    OpenCLLinkPath as OpenCLLinkPath,
    OpenCLMemory as OpenCLMemory,
    OpenCLMemoryAllocate as OpenCLMemoryAllocate,
    OpenCLMemoryCopyToDevice as OpenCLMemoryCopyToDevice,
    OpenCLMemoryCopyToHost as OpenCLMemoryCopyToHost,
    OpenCLMemoryGet as OpenCLMemoryGet,
    OpenCLMemoryInformation as OpenCLMemoryInformation,
    OpenCLMemoryLoad as OpenCLMemoryLoad,
    OpenCLMemoryUnload as OpenCLMemoryUnload,
    OpenCLPlatform as OpenCLPlatform,
    OpenCLQ as OpenCLQ,
)
from ._examples import (
    OpenCLFractalRender3D as OpenCLFractalRender3D,
    OpenCLImplicitRender3D as OpenCLImplicitRender3D,
    OpenCLMersenneTwister as OpenCLMersenneTwister,
)
from ._symbolic import (
    SymbolicOpenCLBlockDimension as SymbolicOpenCLBlockDimension,
    SymbolicOpenCLBlockIndex as SymbolicOpenCLBlockIndex,
    SymbolicOpenCLCalculateKernelIndex as SymbolicOpenCLCalculateKernelIndex,
    SymbolicOpenCLDeclareIndexBlock as SymbolicOpenCLDeclareIndexBlock,
    SymbolicOpenCLFunction as SymbolicOpenCLFunction,
    SymbolicOpenCLKernelIndex as SymbolicOpenCLKernelIndex,
    SymbolicOpenCLThreadIndex as SymbolicOpenCLThreadIndex,
)

if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0].isalpha()]
