"""The oracle of Python kernels: the same function, run by CPython on NumPy arrays."""

import copy
import itertools
import linecache
import textwrap
import warnings

import numpy as np
import pytest

import highlevel as hl
from highlevel.array._core.traits import traits

_files = itertools.count()

needs_numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="the oracle is NumPy 2")


def has_doubles():
    return traits(hl.current_context()).fp64


def needs_doubles():
    if not has_doubles():
        pytest.skip("the device has no double precision")


def define(text, **names):
    """The last function of a text, as a notebook would define it."""
    text, file = textwrap.dedent(text).lstrip("\n"), f"<cell {next(_files)}>"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    exec("import cmath, math\nimport numpy as np\nimport highlevel.language as kl", names)
    exec(compile(text, file, "exec"), names)
    return [one for one in names.values() if getattr(getattr(one, "__code__", None), "co_filename", "") == file][-1]


def in_python(function, *arguments):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        function(*arguments)


def check(function, *arguments, rtol=0, kernel=None):
    """The arrays end as CPython leaves them. They are given back."""
    expected, found = copy.deepcopy(arguments), copy.deepcopy(arguments)
    in_python(function, *expected)
    (kernel or hl.kernel(function))(*found)
    for ours, theirs in zip(found, expected, strict=True):
        if isinstance(ours, np.ndarray) and rtol and ours.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=rtol)
        elif isinstance(ours, np.ndarray):
            np.testing.assert_array_equal(ours, theirs)
    return found


def builds_in(profile):
    return sum(one.kind == "build" for one in profile.records)
