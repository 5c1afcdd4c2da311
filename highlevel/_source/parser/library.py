"""What OpenCL C has without a declaration: the names of its types, its constants, and what its functions return."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from .operators import promoted, truth_type
from .tree import CSymbol, CTypedef
from .types import (
    BOOL,
    CHAR,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    NUMBERS,
    SHORT,
    UCHAR,
    UINT,
    ULONG,
    UNKNOWN,
    USHORT,
    VOID,
    COpaque,
    CPointer,
    CScalar,
    CType,
    CVector,
    integer_of,
    target_of,
    vector_of,
)

_BY_AXIS = "global_id global_size global_offset local_id local_size enqueued_local_size group_id num_groups"
AXIS_FUNCTIONS = frozenset(f"get_{what}" for what in _BY_AXIS.split())
_IMAGES = "1d 1d_array 1d_buffer 2d 2d_array 2d_depth 2d_array_depth 2d_msaa 2d_array_msaa 2d_msaa_depth 3d"
_OBJECTS = "image2d_array_msaa_depth_t sampler_t event_t queue_t clk_event_t ndrange_t reserve_id_t atomic_flag"
_OPAQUE = {name: COpaque(name) for name in (*_OBJECTS.split(), *(f"image{kind}_t" for kind in _IMAGES.split()))}
_ATOMICS = {COpaque(f"atomic_{one.name}", one.size): one for one in (INT, UINT, LONG, ULONG, HALF, FLOAT, DOUBLE)}
_OF_THE_DRIVER = "memory_order memory_scope cl_mem_fence_flags kernel_enqueue_flags_t clk_profiling_info"
_MATH_CONSTANTS = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2"

CONSTANTS: dict[str, tuple[CType, int | None]] = {"true": (BOOL, 1), "false": (BOOL, 0), "CHAR_BIT": (INT, 8)}
for _name, _type in {"CHAR": CHAR, "SCHAR": CHAR, "SHRT": SHORT, "INT": INT, "LONG": LONG}.items():
    CONSTANTS |= {f"{_name}_MIN": (promoted(_type), _type.least), f"{_name}_MAX": (promoted(_type), _type.most)}
for _name, _type in {"UCHAR": UCHAR, "USHRT": USHORT, "UINT": UINT, "ULONG": ULONG}.items():
    CONSTANTS[f"{_name}_MAX"] = promoted(_type), _type.most
for _name in _MATH_CONSTANTS.split():
    CONSTANTS |= {f"M_{_name}_F": (FLOAT, None), f"M_{_name}": (DOUBLE, None)}
for _name in ("MAX", "MIN", "EPSILON"):
    CONSTANTS |= {f"FLT_{_name}": (FLOAT, None), f"DBL_{_name}": (DOUBLE, None)}
CONSTANTS["NULL"] = CPointer(VOID), None
CONSTANTS |= dict.fromkeys(("MAXFLOAT", "HUGE_VALF", "INFINITY", "NAN"), (FLOAT, None))


@lru_cache(maxsize=2)
def typedefs(size_t: CScalar) -> dict[str, CSymbol]:
    """The types whose names are no keywords, so that a source may use them for something else."""
    types: dict[str, CType] = {**NUMBERS, **_OPAQUE, **{one.name: one for one in _ATOMICS}}
    signed = integer_of(size_t.size, True)
    for name, type_ in {"size_t": size_t, "uintptr_t": size_t, "ptrdiff_t": signed, "intptr_t": signed}.items():
        types |= {name: type_, f"atomic_{name}": types[f"atomic_{type_.name}"]}
    types |= dict.fromkeys(_OF_THE_DRIVER.split(), UNKNOWN)
    return {name: CTypedef(name, type_, -1) for name, type_ in types.items()}


_Rule = Callable[[Sequence[CType]], CType]  # from the types of the arguments, of which there is at least one


def _item(type_: CType) -> CType:
    return type_.item if isinstance(type_, CVector) else type_


def _like(type_: CType, item: CType) -> CType:
    return vector_of(item, type_.width if isinstance(type_, CVector) else 1 if isinstance(type_, CScalar) else None)


def _shared(types: Sequence[CType]) -> CType:
    """The overload that these arguments choose: that of their vectors, or else of their reals, if they agree."""
    vectors: list[CType] = [one for one in types if isinstance(one, CVector)]
    reals: list[CType] = [one for one in types if isinstance(one, CScalar) and not one.is_integer]
    if not vectors and not all(isinstance(one, CScalar) for one in types):
        return UNKNOWN
    first, *others = vectors or reals or types
    return first if first is not BOOL and all(one is first for one in others) else UNKNOWN


def _real(types: Sequence[CType]) -> CType:
    item = _item(shared := _shared(types))
    return shared if isinstance(item, CScalar) and not item.is_integer else UNKNOWN


def _unsigned(types: Sequence[CType]) -> CType:
    item = _item(shared := _shared(types))
    return _like(shared, integer_of(item.size, False)) if isinstance(item, CScalar) and item.is_integer else UNKNOWN


def _of_24_bits(types: Sequence[CType]) -> CType:
    """There are only overloads for int and uint, so an argument of a wider type has no say."""
    return _shared([promoted(one) for one in types if one not in (LONG, ULONG)] or [UNKNOWN])


def _upsampled(types: Sequence[CType]) -> CType:
    item = _item(types[0])
    if isinstance(item, CScalar) and item.is_integer and item.size < 8 and _unsigned(types[:1]) is types[-1]:
        return _like(types[0], integer_of(2 * item.size, item.is_signed))
    return UNKNOWN


def _pointed_to(type_: CType) -> CType:
    target = (target_of(type_) or UNKNOWN).plain
    return _ATOMICS.get(target, UNKNOWN) if isinstance(target, COpaque) else target


def _in_space(space: str) -> _Rule:
    return lambda types: CPointer(target.qualified(space=space)) if (target := target_of(types[0])) else UNKNOWN


def _texel(item: CType) -> _Rule:
    return lambda types: (
        vector_of(item, 1 if "depth" in types[0].name else 4)
        if isinstance(types[0], COpaque) and types[0] is not UNKNOWN
        else UNKNOWN
    )


_FAST = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan"
_GROUPS: list[tuple[str, CType | _Rule]] = [
    (
        """acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc
        erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p logb mad maxmag
        minmag nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees
        radians mix step smoothstep sign cross normalize fast_normalize""",
        _real,
    ),
    ("fract frexp ldexp lgamma_r modf pown remquo rootn sincos", lambda types: _real(types[:1])),
    (
        " ".join(f"{kind}_{name}" for kind in ("half", "native") for name in _FAST.split()),
        lambda types: shared if _item(shared := _real(types)) is FLOAT else UNKNOWN,
    ),
    ("min max clamp add_sat sub_sat hadd rhadd clz ctz mad_hi mad_sat mul_hi rotate popcount bitselect", _shared),
    ("mul24 mad24", _of_24_bits),
    ("abs abs_diff", _unsigned),
    ("upsample", _upsampled),
    ("select", lambda types: _shared(types[:2])),
    ("shuffle shuffle2", lambda types: _like(types[-1], _item(types[0]))),
    ("ilogb", lambda types: _like(types[0], INT)),
    ("dot length distance fast_length fast_distance", lambda types: _item(_real(types))),
    (
        """isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal
        isordered isunordered signbit""",
        lambda types: truth_type(_shared(types)),
    ),
    (
        """any all printf get_image_width get_image_height get_image_depth get_image_channel_data_type
        get_image_channel_order work_group_all work_group_any sub_group_all sub_group_any""",
        INT,
    ),
    (
        """get_work_dim get_sub_group_size get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups
        get_sub_group_id get_sub_group_local_id""",
        UINT,
    ),
    (
        """barrier work_group_barrier sub_group_barrier mem_fence read_mem_fence write_mem_fence prefetch
        wait_group_events atomic_work_item_fence atomic_init atomic_store atomic_store_explicit atomic_flag_clear
        atomic_flag_clear_explicit write_imagef write_imagei write_imageui write_imageh""",
        VOID,
    ),
    ("async_work_group_copy async_work_group_strided_copy", _OPAQUE["event_t"]),
    ("__builtin_expect", LONG),
    ("nan get_image_dim get_fence", UNKNOWN),
    *((f"to_{space}", _in_space(space)) for space in ("global", "local", "private")),
    *((f"read_image{end}", _texel(item)) for end, item in (("f", FLOAT), ("i", INT), ("ui", UINT), ("h", HALF))),
]
_RULES = {name: rule for names, rule in _GROUPS for name in names.split()}
_SIZES = {*AXIS_FUNCTIONS, "get_global_linear_id", "get_local_linear_id", "get_image_array_size"}


@lru_cache(maxsize=1024)
def _rule(name: str, size_t: CScalar) -> CType | _Rule | None:
    if name in _RULES or name in _SIZES:
        return _RULES.get(name, size_t)
    family, _, rest = name.partition("_")
    if family in ("convert", "as"):
        named = typedefs(size_t).get(rest if family == "as" else rest.partition("_")[0])
        return named.type if named else None
    if family in ("atom", "atomic"):
        is_test = rest.startswith(("compare_exchange", "flag_test"))
        return BOOL if is_test else lambda types: _pointed_to(types[0])
    if name.startswith("vstore"):
        return VOID
    if name.startswith("vload") and (load := re.fullmatch(r"vload(a?_half)?(\d{0,2})", name)):
        width = int(load[2] or 1)
        return vector_of(FLOAT, width) if load[1] else lambda types: vector_of(_pointed_to(types[-1]), width)
    if name.startswith(("work_group_", "sub_group_")) and re.match(r"\w+?_group_(?:reduce|scan|broadcast)", name):
        return lambda types: types[0] if (_item(types[0]).size or 0) >= 4 else UNKNOWN
    return None


def is_builtin(name: str) -> bool:
    return _rule(name, ULONG) is not None


def result_type(name: str, arguments: Sequence[CType], size_t: CScalar) -> CType:
    """That of a call of a built-in function."""
    rule = _rule(name, size_t)
    if isinstance(rule, CType):
        return rule
    return rule([one.plain for one in arguments]) if rule and arguments else UNKNOWN
