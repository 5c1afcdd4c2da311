"""What arrays need to know of a device."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from rawcl import CL, c

from ..._cache import Cache
from ..._contexts.context import Context
from ..._streams.runtime import Runtime

_KEPT_PLANS = 8192


class Traits:
    """Tests set the two variables that are read here to take another kind of device's paths on a CPU."""

    def __init__(self, runtime: Runtime) -> None:
        device = runtime.device
        self.gpu = device.type != "CPU" or bool(os.environ.get("_HIGHLEVEL_GPU_ALGORITHMS"))
        self.fp64 = device.supports_double and not os.environ.get("_HIGHLEVEL_NO_FP64")
        self.real: np.dtype[Any] = np.dtype(np.float64 if self.fp64 else np.float32)
        self.complex: np.dtype[Any] = np.dtype(np.complex128 if self.fp64 else np.complex64)
        self.width = 4 if self.gpu else 8  # the lanes of the vector types that kernels write out
        # Math is twice as fast in AVX-512's full width. Short rows and strides would leave too many of its lanes idle.
        native = CL.GetDeviceInfo(device.handle, c.CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)[1] or 0
        self.native_width = 16 if native >= 16 else 8
        self.flat_width = self.width if self.gpu else self.native_width
        self.block = 1 << min(256, device.max_work_group_size, device.max_work_item_sizes[0]).bit_length() - 1
        arithmetic = int(CL.GetDeviceInfo(device.handle, c.CL_DEVICE_SINGLE_FP_CONFIG)[1] or 0)
        exact = arithmetic & c.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        self.options = "-cl-fp32-correctly-rounded-divide-sqrt" if exact else ""
        self.argument_bytes: int = device._ask(c.CL_DEVICE_MAX_PARAMETER_SIZE)
        self.plans: Cache[Any, Any] = Cache(_KEPT_PLANS)  # None of them may refer to the context.

    def release(self) -> None:
        self.plans.clear()


def traits(context: Context) -> Traits:
    return context._runtime.part(Traits)
