"""The methods of ufuncs on large arrays, and operations from a user's OpenCL C."""

import functools
import pickle

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check, strided
from tests.array.limits import needs_doubles

GCD = "int gcd(int a, int b) { while (b) { int t = a % b; a = b; b = t; } return a; }"


@pytest.mark.sweep("cpu")
def test_gcd(device):
    rng = np.random.default_rng(1)
    host = (rng.integers(1, 9, (45, 31)) * rng.integers(1, 9, 31)).astype(np.int32)
    gcd, m = pickle.loads(pickle.dumps(xp.ufunc(GCD, identity=0, associative=True))), strided(rng, host)
    check(gcd(m, 12), np.gcd(host, np.int32(12)))
    check(gcd.reduce(m), np.gcd.reduce(host))
    check(gcd.reduce(m[:0], axis=None), np.int32(0))
    check(gcd.accumulate(m), np.gcd.accumulate(host))


@pytest.mark.sweep("cpu")
def test_the_order_is_kept(device):
    """Each number is a map x -> a x + b of 16-bit integers, and the operation composes them."""
    source = "uint then(uint f, uint g) { return (f >> 16) * (g >> 16) << 16 | ((g >> 16) * f + g) & 0xffff; }"
    then = xp.ufunc(source, associative=True)
    maps = np.random.default_rng(2).integers(0, 2**32, 3001, np.uint32) | np.uint32(1 << 16)

    def composed(f, g):
        return ((f >> 16) * (g >> 16) & 0xFFFF) << 16 | ((g >> 16) * f + g) & 0xFFFF

    assert int(then.reduce(maps)) == int(then.accumulate(maps)[-1]) == functools.reduce(composed, maps.tolist())


@pytest.mark.sweep("cpu")
def test_what_may_not_be_associative_goes_from_left_to_right(device):
    minus, host = xp.ufunc("long f(long a, long b) { return a - b; }"), np.arange(30_000).reshape(-1, 3)
    assert type(minus) is type(xp.subtract)
    x = strided(np.random.default_rng(1), host)
    check(minus.reduce(x, axis=None), np.subtract.reduce(host.ravel()))
    check(minus.accumulate(x), np.subtract.accumulate(host))
    check(minus.reduceat(x, [5, 7000]), np.subtract.reduceat(host, [5, 7000]))
    check(minus(x[0], 1, out=x[1], where=x[0] > 0), np.subtract(host[0], 1, out=host[1], where=host[0] > 0))
    minus.at(x, ([0, 0], 1), 4), np.subtract.at(host, ([0, 0], 1), 4)
    check(x, host)


@pytest.mark.slow("gpu")
def test_at_gives_numpys_bits(device):
    rng = np.random.default_rng(3)
    places, values = rng.integers(-50, 50, 9000), rng.standard_normal((9000, 2), np.float32)
    np.add.at(expected := np.zeros((50, 2), np.float32), places, values)
    xp.add.at(sums := xp.zeros((50, 2), xp.float32), places, strided(rng, values))
    check(sums, expected, rtol=0)


@pytest.mark.slow("gpu")
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_a_product_does_not_overflow_on_the_way(device, dtype):
    swinging = np.tile(np.array([2.0**100, 2.0**-100, 2.0**-26, 2.0**26], dtype), 1500)
    for host in (swinging, np.arange(6000).astype(dtype)):
        check(xp.prod(host), np.prod(host))
        check(xp.cumprod(host), np.cumprod(host))


def test_sources_with_the_same_names_share_a_kernel(native):
    needs_doubles()
    source = """
        typedef T number;
        enum { ONE = 1 };
        __constant int table[] = {K, ONE};
        struct pair { number x; };
        static number scaled(const number a) { struct pair p = {a}; return p.x * table[0]; }
        number f(number a, bool negate) { return negate ? -scaled(a) : scaled(a); }
        bool odd(unsigned char a) { return a & ONE; }
    """
    twice = xp.ufunc(source, "f", defines={"T": "long", "K": 2})
    thrice = xp.ufunc(source, "f", defines={"T": "double", "K": 3})
    fused = xp.fuse(lambda x: thrice(twice(x, x > 1), False) + 0.5)
    check(fused(xp.asarray([1, 2])), [6.5, -11.5])
    assert fused.source(xp.asarray([1, 2])).count("__kernel") == 1
    check(xp.ufunc(source, defines={"T": "long", "K": 2})(xp.asarray([1, 2], dtype=xp.uint8)), [True, False])


def test_a_float2_is_a_complex_number(native):
    check(
        xp.ufunc("float2 swap(float2 z) { return z.yx; }")(xp.asarray([1 + 2j], dtype=xp.complex64)),
        np.complex64([2 + 1j]),
    )


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda x: xp.ufunc(GCD)(x, 1.5), TypeError, "operand 2 of gcd is a Python float"),
        (lambda x: xp.ufunc(GCD)(xp.asarray([1]), x), TypeError, "operand 1 of gcd is int64, which int32"),
        (lambda x: xp.ufunc(GCD)(x, 2**31), OverflowError, "int32"),
        (lambda x: xp.ufunc(GCD)(x), TypeError, "takes 2 operands"),
        (lambda x: xp.ufunc(GCD).reduce(x[:0]), ValueError, "no elements"),
        (lambda x: xp.ufunc(GCD, "lcm")(x, x), ValueError, "no function 'lcm'. It has gcd"),
        (lambda x: xp.ufunc("int f(int a)\n{ return b; }")(x), hl.BuildError, "<source>:2:.*'b'"),
        (lambda x: xp.ufunc("int f(int *a) { return *a; }")(x), TypeError, "int \\* a"),
        (lambda x: xp.ufunc("int f(int a) { return a < 2 ? a : f(a - 1) + f(a - 2); }")(x), hl.BuildError, "[Rr]ecurs"),
        (lambda x: xp.ufunc("void f(int a) {}")(x), TypeError, "the result of f"),
        (lambda x: xp.ufunc("long f(int a, int b) { return a; }").reduce(x), TypeError, "makes int64 of int32, int32"),
    ],
)
def test_bad_input(native, action, kind, words):
    with pytest.raises(kind, match=words) as caught:
        action(xp.asarray([4, 6], dtype=xp.int32))
    assert isinstance(caught.value, hl.Error)


def test_a_macro_may_paste_the_name_of_a_builtin(native):
    larger = xp.ufunc("#define REAL(name) f##name\nfloat larger(float a, float b) { return REAL(dim)(a, b) + b; }")
    assert larger(xp.asarray([1, 5], dtype=xp.float32), 3).tolist() == [3, 5]
