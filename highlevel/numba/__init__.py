"""Numba's CUDA kernels on any OpenCL device: `from highlevel.numba import cuda`. Numba itself is not needed."""

from . import cuda as cuda, types as types
from .types import *  # noqa: F403

__all__ = ["cuda", "types"]
__all__ += types.__all__
