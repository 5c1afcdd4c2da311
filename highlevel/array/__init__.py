"""Arrays on any OpenCL device: the Python array API standard, fused functions, and your own operations."""

import typing as _typing
from math import e as e, inf as inf, nan as nan, pi as pi

from numpy import (
    bool_ as _bool,
    complex64 as complex64,
    complex128 as complex128,
    float32 as float32,
    float64 as float64,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)

from . import _numpy, _printing, random as random  # noqa: F401  # They add what some methods of `Array` stand for.
from ._binning import bincount as bincount
from ._core.array import Array as Array
from ._creation import (
    arange as arange,
    asarray as asarray,
    empty as empty,
    empty_like as empty_like,
    eye as eye,
    from_dlpack as from_dlpack,
    full as full,
    full_like as full_like,
    linspace as linspace,
    meshgrid as meshgrid,
    ones as ones,
    ones_like as ones_like,
    tril as tril,
    triu as triu,
    zeros as zeros,
    zeros_like as zeros_like,
)
from ._datatypes import (
    __array_namespace_info__ as __array_namespace_info__,
    astype as astype,
    can_cast as can_cast,
    finfo as finfo,
    iinfo as iinfo,
    isdtype as isdtype,
    result_type as result_type,
)
from ._elementwise import *  # noqa: F403
from ._fuse import fuse as fuse
from ._indexing import take as take, take_along_axis as take_along_axis
from ._manipulation import (
    broadcast_arrays as broadcast_arrays,
    broadcast_shapes as broadcast_shapes,
    broadcast_to as broadcast_to,
    concat as concat,
    diff as diff,
    expand_dims as expand_dims,
    flip as flip,
    matrix_transpose as matrix_transpose,
    moveaxis as moveaxis,
    permute_dims as permute_dims,
    reshape as reshape,
    roll as roll,
    squeeze as squeeze,
    stack as stack,
    tile as tile,
    unstack as unstack,
)
from ._products import dot as dot, matmul as matmul, tensordot as tensordot, vecdot as vecdot
from ._repeat import repeat as repeat
from ._searching import (
    argmax as argmax,
    argmin as argmin,
    count_nonzero as count_nonzero,
    nonzero as nonzero,
    searchsorted as searchsorted,
)
from ._sets import (
    isin as isin,
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
)
from ._sorting import argsort as argsort, sort as sort
from ._statistics import (
    all as all,
    any as any,
    cumsum as cumsum,
    cumulative_prod as cumulative_prod,
    cumulative_sum as cumulative_sum,
    max as max,
    mean as mean,
    min as min,
    prod as prod,
    std as std,
    sum as sum,
    var as var,
)
from ._ufunc import ufunc as ufunc

__array_api_version__ = "2025.12"
bool = _bool
newaxis = None

if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0].isalpha() or name.startswith("__array_")]
