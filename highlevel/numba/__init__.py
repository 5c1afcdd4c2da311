"""Numba's CUDA kernels on any OpenCL device: `from highlevel.numba import cuda`. Numba itself is not needed."""

import sys as _sys

from . import _cuda as cuda, types as types
from .types import *  # noqa: F403

__all__ = ["cuda", "types"]
__all__ += types.__all__

# Where NVIDIA's numba-cuda is installed, its hook breaks the search for any module with "numba.cuda" in its name.
cuda.__name__, cuda.random.__name__ = f"{__name__}.cuda", f"{__name__}.cuda.random"
_sys.modules |= {cuda.__name__: cuda, cuda.random.__name__: cuda.random, f"{cuda.__name__}.types": types}
