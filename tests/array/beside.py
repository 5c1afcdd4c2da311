"""Running one line of code on NumPy and on our arrays, and comparing all that a program could see of it.

A line has statements and then an expression, in which `np` is the namespace. Its one-letter names are the operands
below, which lie in memory in the same random way on both sides. A comment at its end has options:

    only=fc     it runs for dtypes of these kinds
    eps=100     floats may differ by so many roundings of the largest one, in place of 16
    refused     we raise on purpose where NumPy does not, for the reason that follows
    numpy=2.3   it needs this version
    doubles     its result depends on double precision, also for float32
    empty       the values are undefined
    unordered   the order of the values is not defined
    order       the result must also lie in memory as NumPy's does
"""

import ast
import linecache
import re
import warnings
import zlib
from typing import NamedTuple

import numpy as np

import highlevel as hl
import highlevel.array as xp

# Of the dtype under test. Integers are small, and reals are multiples of 1/4, so that values repeat and sums are exact.
SHAPES = {"a": (3, 4), "b": (3, 4), "c": (3,), "r": (4,), "s": (4, 4), "t": (2, 3, 4), "v": (7,), "w": (7,)}
SHAPES |= {"z": (), "e": (0, 4), "l": (2500,), "n": (3, 4), "p": (3, 4)}  # `n` has NaNs if it can, and `p` is positive.
# With `x` and `y`, the line runs for each of these shapes.
ANY_SHAPE = [(), (0,), (1,), (5,), (3, 4), (2, 0, 3), (2, 3, 4), (2, 1, 2, 3, 2)]
# `m` is a mask for `a`, `k` and `i` are indices below 3, and `o` is an array of zeros like `a`.
FIXED = {"m": ((3, 4), bool), "k": ((3, 4), np.int64), "i": ((5,), np.int64)}
KINDS = (IndexError, ValueError, TypeError, OverflowError, ZeroDivisionError, AttributeError, KeyError, RuntimeError)


class Case(NamedTuple):
    code: str
    options: dict

    @staticmethod
    def of(line):
        code, _, comment = line.partition("  # ")
        words = comment.partition(":")[0].split()
        return Case(code.strip(), dict(word.partition("=")[::2] for word in words))

    def suits(self, dtype):
        is_new_enough = np.lib.NumpyVersion(np.__version__) >= f"{self.options.get('numpy', '2.1')}.0"
        is_precise_enough = "doubles" not in self.options or hl.current_device().supports_double
        return is_new_enough and is_precise_enough and dtype.kind in self.options.get("only", "biufc")


def values(rng, name, shape, dtype):
    if name in FIXED:
        return rng.integers(0, 2 if name == "m" else 3, FIXED[name][0]).astype(FIXED[name][1])
    if name == "o":
        return np.zeros(SHAPES["a"], dtype)
    low = 1 if name == "p" else 0 if dtype.kind in "bu" else -9
    host = rng.integers(low, 2 if dtype.kind == "b" else 10, shape)
    if dtype.kind in "fc":
        host = (host + (1j * rng.integers(low, 10, shape) if dtype.kind == "c" else 0)) / 4
        if name == "n":
            host[0, 1] = host[1] = host[2, 3] = np.nan
    return np.asarray(host, dtype)


def both(rng, host):
    """The values on the host and on the device, as the same random view of a larger array."""
    is_plain = rng.random() < 0.4
    order = np.arange(host.ndim) if is_plain else rng.permutation(host.ndim)
    steps = [1 if is_plain else int(rng.choice([1, 1, 2, -1])) for _ in order]
    starts = [0 if is_plain else int(rng.integers(2)) for _ in order]
    lengths = [start + host.shape[axis] * abs(step) for axis, step, start in zip(order, steps, starts, strict=True)]
    inner, stepped = (*(slice(start, None) for start in starts), ...), (*(slice(None, None, s) for s in steps), ...)

    def view(whole):
        return whole[inner][stepped].transpose(tuple(np.argsort(order).tolist()))

    whole = np.zeros(lengths, host.dtype)
    view(whole)[...] = host
    return view(whole), view(xp.asarray(whole))


def run(code, namespace, operands):
    *statements, last = ast.parse(code).body
    file = f"<case {zlib.crc32(code.encode())}>"
    linecache.cache[file] = len(code), None, [code], file  # `vectorize` reads a function's source.
    names = {"np": namespace, "numpy": np, **operands}
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            exec(compile(ast.Module(statements, []), file, "exec"), names)
            return eval(compile(ast.Expression(last.value), file, "eval"), names)
    except Exception as error:
        return error


def same_values(got, expected, options):
    if "unordered" in options:
        got, expected = np.sort(got, axis=None), np.sort(expected, axis=None)
    if expected.dtype.kind in "fc":
        sizes = np.abs(expected[np.isfinite(expected)])
        slack = float(options.get("eps", 16)) * float(np.finfo(expected.dtype).eps)
        np.testing.assert_allclose(got, expected, rtol=slack, atol=slack * float(sizes.max(initial=1)))
    else:
        np.testing.assert_array_equal(got, expected)


def as_the_device_can(expected):
    """Without doubles, what NumPy gives in double precision is in single precision."""
    narrower = {"float64": "float32", "complex128": "complex64"}.get(expected.dtype.name)
    with np.errstate(all="ignore"):
        return expected.astype(narrower) if narrower and not hl.current_device().supports_double else expected


def asks_for_missing_doubles(ours):
    return isinstance(ours, hl.Error) and not hl.current_device().supports_double and "double precision" in str(ours)


def compare(ours, theirs, pairs, options):
    if isinstance(ours, xp.Array):
        is_number = isinstance(theirs, (np.generic, bool, int, float, complex))
        assert is_number or isinstance(theirs, np.ndarray), f"an array for {theirs!r}"
        expected = np.asarray(theirs)
        narrowed = as_the_device_can(expected)
        assert (ours.shape, ours.dtype) == (expected.shape, narrowed.dtype), "shape and dtype"
        assert xp.isscalar(ours) == is_number, "one is a scalar"
        if "empty" not in options:
            same_values(ours.get(), narrowed, options)
        if not is_number:
            assert ours.flags.writeable == expected.flags.writeable, "writeable"
            for name, (host, device) in pairs.items():
                assert xp.shares_memory(ours, device) == np.shares_memory(expected, host), f"shares memory with {name}"
        if "order" in options and expected.size:
            steps = [
                [s / x.itemsize for s, n in zip(x.strides, x.shape, strict=True) if n > 1] for x in (ours, expected)
            ]
            assert steps[0] == steps[1], "strides"
    elif isinstance(theirs, (tuple, list)):
        assert isinstance(ours, tuple if isinstance(theirs, tuple) else list), f"{ours!r} for {theirs!r}"
        assert len(ours) == len(theirs), "the number of results"
        assert getattr(ours, "_fields", None) == getattr(theirs, "_fields", None)
        for one, other in zip(ours, theirs, strict=True):
            compare(one, other, pairs, options)
    else:
        assert not isinstance(theirs, np.ndarray) or "host" in options, f"{ours!r} for an array"
        np.testing.assert_equal(ours, theirs)


def check_once(case, dtype, shape):
    rng = np.random.default_rng(zlib.crc32(f"{case.code}{shape}".encode()))
    names = sorted(set(re.findall(r"(?<![\w.\"'])([a-z])(?![\w\"'])", case.code)) & {*SHAPES, *FIXED, "o", "x", "y"})
    pairs = {name: both(rng, values(rng, name, SHAPES.get(name, shape), dtype)) for name in names}
    before = {name: host.copy() for name, (host, _) in pairs.items()}
    theirs = run(case.code, np, {name: host for name, (host, _) in pairs.items()} | {"dtype": dtype})
    ours = run(case.code, xp, {name: device for name, (_, device) in pairs.items()} | {"dtype": dtype})
    if asks_for_missing_doubles(ours):
        return False
    if "refused" in case.options:
        assert isinstance(ours, hl.Error), f"it is not refused: {ours!r}"
    elif isinstance(theirs, Exception):
        kind = next(kind for kind in (*KINDS, type(theirs)) if isinstance(theirs, kind))
        assert isinstance(ours, kind) or (isinstance(theirs, ValueError) and isinstance(ours, ValueError)), (
            f"{ours!r} for {theirs!r}"
        )
    elif isinstance(ours, Exception):
        raise ours
    else:
        compare(ours, theirs, pairs, case.options)
    is_one_call = ";" not in case.code and not isinstance(ast.parse(case.code).body[0].value, ast.Tuple)
    for name, (host, device) in pairs.items():
        # Bad input changes nothing, although in NumPy it may.
        if not isinstance(ours, Exception) or is_one_call:
            same_values(
                device.get().ravel(), (before[name] if isinstance(ours, Exception) else host).ravel(), case.options
            )
    return isinstance(theirs, Exception)


def check(line, dtype=np.float64):
    """Raise AssertionError at a difference. The answer is whether NumPy raised for every shape."""
    case, dtype, raised = Case.of(line), np.dtype(dtype), []
    for shape in ANY_SHAPE if re.search(r"(?<![\w.\"'])[xy](?![\w\"'=])", case.code) else [None]:
        try:
            raised.append(check_once(case, dtype, shape))
        except Exception as error:
            where = "" if shape is None else f" for shape {shape}"
            raise AssertionError(f"{case.code}{where}: {type(error).__name__}: {error}") from error
    return all(raised)
