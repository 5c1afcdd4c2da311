"""Each elementwise function against NumPy, on special values. One fused kernel holds many, to save builds."""

import itertools
import operator

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array._core.map import SMALL
from rawcl import c
from tests.array.common import DTYPES, check, sample
from tests.array.limits import needs_doubles

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="the rules are those of NumPy 2")

MATH = ["acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "expm1", "log", "log1p", "log2"]
MATH += ["log10", "exp2", "sin", "sinh", "sqrt", "tan", "tanh"]
ANY_UNARY = ["abs", "conj", "isfinite", "isinf", "isnan", "logical_not", "negative", "positive"]
ANY_UNARY += ["round", "sign", "square"]
ROUNDING = ["ceil", "floor", "trunc"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ANY_BINARY = [*COMPARISONS, "add", "subtract", "multiply", "maximum", "minimum", "logical_and", "logical_xor"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"]
REAL_BINARY = ["atan2", "copysign", "divide", "hypot", "logaddexp", "nextafter"]
MORE_UNARY = ["cbrt", "deg2rad", "rad2deg", "fabs", "rint", "spacing"]
MORE_BINARY = ["fmax", "fmin", "fmod", "heaviside", "logaddexp2"]


def special(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = [limits.min, limits.min + 1, -64, -7, -2, -1, 0, 1, 2, 3, 7, 8, 31, 32, 63, 64, limits.max]
        return np.array([value for value in values if value >= limits.min], dtype)
    limits = np.finfo(dtype)
    values = [0, limits.smallest_normal, 1e-9, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 17.25, 80, 1e10, limits.max, np.inf]
    return np.array([*values, *np.negative(values), np.nan], dtype)


def pairs(dtype, size):
    """All pairs of special values, cut or filled up with random ones."""
    a, b = (grid.ravel() for grid in np.meshgrid(special(dtype), special(dtype)))
    rng = np.random.default_rng(1)
    return [np.concatenate([one, sample(rng, SMALL + 3, dtype)])[:size] for one in (a, b)]


def compare(names, *operands, same=None):
    results = xp.fuse(lambda *arrays: [getattr(xp, name)(*arrays) for name in names])(*map(xp.asarray, operands))
    for name, result in zip(names, results, strict=True):
        expected, got = getattr(np, name)(*operands), result.get()
        assert got.dtype == expected.dtype, name
        wrong = ~(same or same_reals)(name, got, expected)
        assert not wrong.any(), (name, *(one[wrong][:6] for one in (*operands, got, expected)))


def same_reals(name, got, expected):
    if got.dtype.kind != "f":
        return got == expected
    limits = np.finfo(got.dtype)
    inexact = (
        name in (*MATH, "atan2", "hypot", "logaddexp", "logaddexp2", "pow", "cbrt", "rad2deg", "deg2rad")
        and name != "sqrt"
    )
    slack = limits.eps if name.startswith("logaddexp") else limits.smallest_normal
    close = np.isclose(got, expected, rtol=16 * limits.eps * inexact, atol=slack * inexact, equal_nan=True)
    if (
        name in ("nextafter", "spacing", "ldexp", "fmod")
        and not hl.current_device().information["SingleFpConfig"] & c.CL_FP_DENORM
    ):
        close |= abs(expected) <= limits.smallest_normal
    signed = np.isnan(expected) | (np.signbit(got) == np.signbit(expected))
    signed |= name == "nextafter" and got.itemsize == 2  # Between the two zeros, NumPy follows C from 2.5 on.
    return close & (signed | (name in ("maximum", "minimum", "fmax", "fmin")))


def same_complex(name, got, expected):
    if got.dtype.kind != "c":
        return same_reals("hypot", got, expected)
    limits = np.finfo(got.dtype)
    size = np.nan_to_num(np.maximum(abs(expected.real), abs(expected.imag)), nan=0, posinf=0)
    slack = 16 * limits.eps * size + limits.smallest_normal
    parts = [(got.real, expected.real), (got.imag, expected.imag)]
    return np.all([(abs(a - b) <= slack) | (a == b) | (np.isnan(a) & np.isnan(b)) for a, b in parts], axis=0)


SIZES = pytest.mark.parametrize("size", [SMALL - 1, 2 * SMALL - 61], ids=["scalars", "vectors"])


@pytest.mark.slow("float16-*")
@pytest.mark.sweep("float32-vectors", "float64-scalars", "float16-vectors")
@numpy_2
@SIZES
@pytest.mark.parametrize("dtype", [np.dtype("f2"), np.dtype("f4"), np.dtype("f8")], ids=str)
def test_real_functions(native, dtype, size):
    needs_doubles(dtype.name)
    a, b = pairs(dtype, size)
    compare([*MATH, *ANY_UNARY, *ROUNDING, "reciprocal", "signbit"], a)
    compare([*ANY_BINARY, *REAL_BINARY, "floor_divide", "remainder", "pow"], a, b)
    compare(MORE_UNARY, a)
    compare(MORE_BINARY, a, b)
    exponents = np.resize([0, 1, -1, 14, -30, 200, -1100, 2**31 - 1, -(2**31)], size)
    compare(["ldexp"], a, exponents.astype(np.int32))
    for name in ("frexp", "modf"):
        for got, expected in zip(getattr(xp, name)(a), getattr(np, name)(a), strict=True):
            assert got.dtype == expected.dtype and same_reals(name, got.get(), expected).all(), name


@pytest.mark.slow("uint64-*")
@pytest.mark.sweep("int8-vectors", "int32-scalars", "uint64-vectors")
@numpy_2
@SIZES
@pytest.mark.parametrize("dtype", [np.dtype(name) for name in ("i1", "u2", "i4", "i8", "u8")], ids=str)
def test_integer_functions(native, dtype, size):
    a, b = pairs(dtype, size)
    compare([*ANY_BINARY, *BITWISE, "floor_divide", "remainder", "fmod", "gcd", "lcm", "fmax"], a, b)
    compare([*ANY_UNARY, *ROUNDING, "bitwise_invert", "bitwise_count"], a)
    if size < SMALL:
        compare(["pow"], a, b & 127)


@numpy_2
def test_boolean_functions(native):
    needs_doubles()
    a, b = np.array([False, False, True, True] * SMALL), np.array([False, True, False, True] * SMALL)
    compare([*COMPARISONS, *BITWISE, "add", "multiply", "maximum", "minimum", "logical_or", "divide"], a, b)
    compare(["abs", "bitwise_invert", "logical_not", "isnan", "isfinite", "square", *ROUNDING], a)


@pytest.mark.slow("complex128")
@numpy_2
@pytest.mark.parametrize("dtype", [np.dtype("c8"), np.dtype("c16")], ids=str)
def test_complex_functions(native, dtype):
    needs_doubles(dtype.name)
    parts = pairs(np.empty(0, dtype).real.dtype, 2 * SMALL)
    z = np.stack(parts, axis=-1).view(dtype)[:, 0]

    def same(name, got, expected):
        if name in ("expm1", "log1p"):  # NumPy's lose their digits near 0, and differ from the standard at infinity.
            wide = z.astype(np.complex128)
            near = (abs(z) < 1e-8) & same_complex(name, got, z)
            far = (np.exp(wide) - 1 if name == "expm1" else np.log(1 + wide)).astype(dtype)
            right = same_complex(name, got, expected) | same_complex(name, got, far)
            return near | right | np.isclose(got, far, rtol=0, atol=1e-15)
        if name == "exp2":  # The rounding of z * log(2) grows with z.
            return ~(abs(z) < 4) | same_complex(name, got, expected)
        unspecified = (name in ("cosh", "sinh", "cos", "sin", "exp")) & ~np.isfinite(z) & np.isnan(expected)
        overflows = (name in ("sign", "square")) & ~(abs(z) < 1e30)
        return same_complex(name, got, expected) | (unspecified & np.isnan(got)) | overflows

    compare([*MATH, *ANY_UNARY], z, same=same)
    rng = np.random.default_rng(2)
    a, b = sample(rng, 200, dtype), sample(rng, 200, dtype)
    b[:20], b[20:40], a[40:50] = a[:20], np.arange(-10, 10), np.nan
    compare([*ANY_BINARY, "divide", "pow", "fmax", "fmin"], a, b, same=same_complex)


def test_a_large_element_does_not_spoil_its_neighbours(native):
    """PoCL's own vector functions would."""
    angles = np.resize(np.float32([0.5, 1e9, -2, 3]), 2 * SMALL)
    np.testing.assert_allclose(xp.sin(xp.asarray(angles)).get(), np.sin(angles), atol=1e-6)
    needs_doubles("float64")
    bases = np.resize([1.5, 1e300, 0.25, 7], 2 * SMALL)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose((xp.asarray(bases) ** 2.5).get(), bases**2.5, rtol=1e-14)


def test_a_branch_cut_follows_the_sign_of_zero(native):
    needs_doubles()
    z = np.array([complex(x, y) for x in (-2, 2, -0.0, 0.0) for y in (-0.0, 0.0, -2, 2)])
    results = xp.fuse(lambda x: [xp.sqrt(x), xp.log(x), xp.acos(x), xp.asinh(x), xp.atanh(x)])(xp.asarray(z))
    for result, function in zip(results, [np.sqrt, np.log, np.arccos, np.arcsinh, np.arctanh], strict=True):
        np.testing.assert_array_equal(np.signbit(result.get().view("f8")), np.signbit(function(z).view("f8")))


@pytest.mark.sweep("i1", "u8", "f4")
@pytest.mark.parametrize("source", ["?", "i1", "u8", "f4", "f8"])
def test_conversions(native, source):
    needs_doubles()
    host = np.resize(np.array([0, 1, 2.75, 100, 127.5, -0.0]), SMALL + 1).astype(source)
    targets = [dtype for dtype in DTYPES if dtype.kind != "c"]
    for result in xp.fuse(lambda x: [x.astype(dtype) for dtype in targets])(xp.asarray(host)):
        check(result, host.astype(result.dtype), rtol=0)


@numpy_2
def test_promotion_is_numpys(native):
    """Empty arrays have the dtype, and need no build."""
    needs_doubles()
    dtypes = [*DTYPES, np.dtype("f2")]
    others = [*(np.empty(0, dtype) for dtype in dtypes), True, 1, 1.0, 1j, np.float64(1), np.int16(1)]
    for ufunc in {one for one in vars(xp).values() if isinstance(one, xp.ufunc)}:
        for dtype, *rest in itertools.product(dtypes, *[others] * (ufunc.nin - 1)):
            given = [xp.asarray(one) if isinstance(one, np.ndarray) else one for one in (np.empty(0, dtype), *rest)]
            try:
                expected = getattr(np, ufunc.__name__)(np.empty(0, dtype), *rest)
            except TypeError:
                with pytest.raises(TypeError, match="is not defined for"):
                    pytest.fail(f"{ufunc} takes {dtype} and {rest}: {ufunc(*given)}")
                continue
            pairs = zip(*[one if ufunc.nout > 1 else [one] for one in (ufunc(*given), expected)], strict=True)
            assert all(ours.dtype == theirs.dtype for ours, theirs in pairs), (ufunc, dtype, rest)


def test_every_half_converts_as_in_numpy(native):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(xp.asarray(halves).astype(xp.float32).get(), halves.astype(np.float32))
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float64)
    ties = np.concatenate([finite, (finite[1:] + finite[:-1]) / 2, [65520, -65520, 1e30, np.inf, np.nan]])
    for dtype in (np.float32, np.float64):
        needs_doubles(np.dtype(dtype).name)
        host = np.concatenate(
            [np.nextafter(ties.astype(dtype), dtype(way)) for way in (-np.inf, np.inf)] + [ties.astype(dtype)]
        )
        np.testing.assert_array_equal(xp.asarray(host).astype(xp.float16).get(), host.astype(np.float16))


def test_dropping_imaginary_parts_warns_at_the_users_line(native):
    with pytest.warns(RuntimeWarning, match="loses its imaginary part") as caught:
        assert xp.asarray([1 + 2j], xp.complex64).astype(xp.float32).tolist() == [1]
    assert caught[0].filename == __file__


def test_integers_compare_exactly(native):
    signed, unsigned = np.array([-1, 0, 2**63 - 1, 2**62 + 1]), np.array([2**64 - 1, 0, 2**63, 2**62], np.uint64)
    operators = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
    both = xp.fuse(lambda a, b: [(test(a, b), test(b, a)) for test in operators])
    for test, (forwards, backwards) in zip(operators, both(xp.asarray(signed), xp.asarray(unsigned)), strict=True):
        assert forwards.tolist() == list(map(test, signed.tolist(), unsigned.tolist()))
        assert backwards.tolist() == list(map(test, unsigned.tolist(), signed.tolist()))
    small = xp.asarray([0, 255], dtype=xp.uint8)
    assert ((small > -1).tolist(), (small > 2**70).tolist()) == ([True, True], [False, False])


def test_a_repeated_call_reads_its_numbers_anew(native):
    x = xp.asarray([1, 2], dtype=xp.int8)
    assert [(x + n).tolist() for n in (1, 5, 126)] == [[2, 3], [6, 7], [127, -128]]
    assert (x + np.int32(1000)).tolist() == [1001, 1002]
    with pytest.raises(OverflowError, match="128 is out of bounds for int8"):
        x + 128
    assert (x**2).tolist() == [1, 4]
    with pytest.raises(ValueError, match="negative integer powers"):
        x**-1


def test_where_and_clip(native):
    host = np.array([-3, 0.5, np.nan, 7], np.float32)
    x = xp.asarray(host)
    check(xp.where(x > 0, x, 0), np.where(host > 0, host, np.float32(0)))
    check(xp.clip(x, 0, 1), np.clip(host, 0, 1))
    assert xp.clip(xp.asarray([0, 200], dtype=xp.uint8), -5, 100).tolist() == [0, 100]


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda x: operator.iadd(x, 0.5), TypeError, "float.*int32"),
        (lambda x: operator.itruediv(x, 2), TypeError, "float.*int32"),
        (lambda x: operator.iadd(x, xp.zeros((2, 3), dtype=x.dtype)), ValueError, r"\(2, 3\).*\(3,\)"),
        (lambda x: operator.iadd(x, 2**40), OverflowError, "int32"),
        (lambda x: operator.iadd(x, "1"), TypeError, "'1'"),
        (lambda x: operator.iadd(xp.broadcast_to(x, (2, 3)), 1), ValueError, "read-only"),
        (lambda x: x + x[:2], ValueError, r"\(3,\) \(2,\)"),
        (lambda x: x & 1.5, TypeError, "int32 and a Python float"),
        (lambda x: xp.sin(None), TypeError, "None"),
        (lambda x: operator.ipow(x, 1 - x), ValueError, "negative integer powers"),
        (lambda x: xp.errstate(divide="raise"), ValueError, "reports no floating-point errors"),
    ],
)
def test_bad_operands_change_nothing(native, action, kind, words):
    x = xp.asarray([1, 2, 3], dtype=xp.int32)
    with pytest.raises(kind, match=words) as caught:
        action(x)
    assert isinstance(caught.value, hl.Error)
    assert x.tolist() == [1, 2, 3]


def test_without_double_precision(single):
    integers = xp.arange(3)
    results = [integers / 2, xp.sqrt(integers), xp.zeros(2), xp.asarray([0.5]), xp.linspace(0, 1, 3)]
    results += [xp.ones(3) + integers, xp.ones(3) * np.float64(2), xp.ones(3) + np.ones(3), xp.arange(0.5, 2)]
    assert {result.dtype for result in results} == {np.dtype("f4")}
    assert (integers / 2).tolist() == [0, 0.5, 1]
    assert (integers * 1j).dtype == xp.asarray(1j).dtype == xp.complex64
    assert "double" not in xp.fuse(lambda x: xp.sqrt(x) / 3 + 0.1).source(integers)
    info = xp.__array_namespace_info__()
    assert info.default_dtypes()["real floating"] == xp.float32
    assert set(info.dtypes()) == {dtype.name for dtype in DTYPES} - {"float64", "complex128"}
    assert xp.result_type(integers, xp.float32) == xp.float32
    for ask in (lambda: xp.zeros(1, dtype=xp.float64), lambda: integers.astype("c16"), lambda: xp.asarray(np.ones(1))):
        with pytest.raises(TypeError, match="no double precision"):
            ask()


def test_without_double_precision_doubles_of_the_host_reach_integers_exactly(single):
    host, x, y = np.array([123456789.0, -16777217.5]), xp.zeros(2, xp.int32), xp.zeros(2, xp.int32)
    x[:] = host
    xp.copyto(y, host, "unsafe")
    assert x.tolist() == y.tolist() == host.astype(np.int32).tolist()
    with pytest.raises(TypeError):
        xp.copyto(y, host)


def test_without_double_precision_integers_stay_exact(single):
    host = np.array([123456789, 16777217, -16777217, 25], np.int32)
    x = xp.asarray(host)
    check(xp.round(x, -1), np.round(host, -1))
    check(xp.linspace(0, 10**9 + 7, 3, dtype=xp.int64), np.linspace(0, 10**9 + 7, 3, dtype=np.int64))
    check(xp.linspace(10**9, -5, 7, dtype=xp.int32), np.linspace(10**9, -5, 7, dtype=np.int32))
    for test, bound in itertools.product(
        [operator.eq, operator.lt, operator.le], [16777216.0, 16777216.5, -16777217.0, np.nan]
    ):
        check(test(x, bound), test(host, bound))
        check(test(bound, x), test(bound, host))
