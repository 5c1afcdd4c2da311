"""OpenCLLink's names for symbolic kernels. Dimensions count from 1 here.

`from highlevel import *` loads this module, so it imports `highlevel.symbolic` only at a call.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .. import symbolic
    from ..symbolic import Expression, Statement


def SymbolicOpenCLThreadIndex(d: int) -> Expression:
    """`get_local_id(d - 1)`."""
    from .. import symbolic

    return symbolic.local_id(_axis(d))


def SymbolicOpenCLBlockIndex(d: int) -> Expression:
    """`get_group_id(d - 1)`."""
    from .. import symbolic

    return symbolic.group_id(_axis(d))


def SymbolicOpenCLBlockDimension(d: int) -> Expression:
    """`get_local_size(d - 1)`."""
    from .. import symbolic

    return symbolic.local_size(_axis(d))


def SymbolicOpenCLKernelIndex(d: int) -> Expression:
    """`get_global_id(d - 1)`."""
    from .. import symbolic

    return symbolic.global_id(_axis(d))


def SymbolicOpenCLCalculateKernelIndex(d: int, pitch: Any = 1, depth: Any = 1) -> Expression:
    """`g0`, `g0 + pitch * g1` or `g0 + pitch * (g1 + depth * g2)`, of the global ids."""
    from .. import symbolic

    return symbolic.flat_index(d, pitch, depth)


def SymbolicOpenCLDeclareIndexBlock(d: int, pitch: Any = "width", depth: Any = "height") -> Statement:
    """Declare `mint index`: in 2 or 3 dimensions, after `xIndex`, `yIndex` and `zIndex`."""
    from .. import symbolic

    return symbolic.declare_index(d, pitch, depth)


def SymbolicOpenCLFunction(name: str, parameters: Any, body: Any = None) -> symbolic.Function:
    """`__kernel void name(...)`. A parameter is a (type, name) pair. No body gives a prototype."""
    from .. import symbolic

    return symbolic.kernel(name, parameters, body)


def _axis(d: int) -> int:
    from ..symbolic._indices import one_of

    return one_of(d, 1, "the dimension") - 1
