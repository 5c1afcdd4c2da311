"""The operations of scaled.cl."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from ..._codegen.expressions import call
from ..._codegen.printer import with_macros
from .._core.dtypes import DType, c_type, real_of
from .._core.graph import Operation
from .kernels import read_file


class Scaling(NamedTuple):
    scale: Operation
    multiply: Operation
    unscale: Operation


@functools.cache
def scaling(dtype: DType) -> Scaling:
    real, number = real_of(dtype), c_type(dtype)
    scaled = np.dtype([(f"lane{i}", real) for i in range(2 * dtype.itemsize // real.itemsize)])
    macros = {"Number": number, "Scaled": c_type(scaled), "REAL": number.part, "COMPLEX": int(dtype.kind == "c")}
    macros["NAME(f)"] = f"xp_scaled_{number.name}_##f"
    needs = ((f"scaled.cl for {number.name}", with_macros(macros, [read_file("scaled.cl")], end_them=True)),)

    def made(name: str, inputs: tuple[DType, ...], result: DType) -> Operation:
        rule = functools.partial(call, f"xp_scaled_{number.name}_{name}", c_type(result), needs=needs)
        return Operation("multiply", inputs, result, rule)

    return Scaling(
        made("scale", (dtype,), scaled), made("multiply", (scaled, scaled), scaled), made("unscale", (scaled,), dtype)
    )
