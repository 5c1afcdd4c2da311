"""The namespace against the standard's reference library, and what arrays cost in builds."""

import inspect

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._build.cache import BuildCache
from tests.array.common import DTYPES
from tests.array.limits import needs_doubles
from tests.support import missing, output_of


@pytest.fixture
def strict():
    try:
        import array_api_strict
    except ImportError:
        missing("array-api-strict is not installed")
    return array_api_strict


def is_unset(default):
    """NumPy has None, or a mark of its own, for some of the standard's defaults."""
    return default is not inspect.Parameter.empty and type(default) not in (bool, int, float, str)


def differences(ours, theirs):
    """Where a call that the reference takes could fail here, or mean something else."""
    mine = list(inspect.signature(ours).parameters.values())
    for place, wanted in enumerate(inspect.signature(theirs).parameters.values()):
        if wanted.kind is wanted.KEYWORD_ONLY:
            found = next((one for one in mine if one.name == wanted.name and one.kind is not one.POSITIONAL_ONLY), None)
        else:
            found = mine[place] if place < len(mine) else None
            named = wanted.kind is wanted.POSITIONAL_OR_KEYWORD and wanted.name not in ("self", "other")
            if found and (found.kind is found.KEYWORD_ONLY or (named and found.name != wanted.name)):
                found = None
        plain = wanted.default is None or type(wanted.default) in (bool, int, float, str)
        if found is None or (plain and found.default != wanted.default and not is_unset(found.default)):
            yield f"{theirs.__name__}: {wanted}"


@pytest.mark.once
def test_signatures(strict):
    own = {"Device", "__version__"}
    names = [name for name in strict.__all__ if name not in own and "strict" not in name.lower()]
    assert sorted(set(names) - set(xp.__all__)) == []
    pairs = [(getattr(xp, name), getattr(strict, name)) for name in names]
    for name in ("fft", "linalg"):
        pairs += [
            (getattr(getattr(xp, name), one), getattr(getattr(strict, name), one))
            for one in getattr(strict, name).__all__
        ]
    for ours, theirs in [
        (xp.Array, strict.asarray(0)),
        (xp.__array_namespace_info__(), strict.__array_namespace_info__()),
    ]:
        members = [name for name in vars(type(theirs)) if not name.startswith("_") or name.endswith("__")]
        members = [name for name in members if name not in ("__new__", "__buffer__", "__annotations__", "__dict__")]
        functions = [name for name in members if inspect.isfunction(getattr(type(theirs), name))]
        assert [name for name in members if not name.startswith("_") and not hasattr(ours, name)] == []
        kind = ours if isinstance(ours, type) else type(ours)
        pairs += [(getattr(kind, name), getattr(type(theirs), name)) for name in functions]
    functions = [(ours, theirs) for ours, theirs in pairs if inspect.isfunction(theirs) and type(ours) is not xp.ufunc]
    assert [one for ours, theirs in functions for one in differences(ours, theirs)] == []


def test_inspection(native):
    needs_doubles()
    info = xp.__array_namespace_info__()
    assert info.default_device() is native in info.devices()
    assert list(info.dtypes(kind=("bool", "unsigned integer"))) == ["bool", "uint8", "uint16", "uint32", "uint64"]
    assert set(info.dtypes().values()) == set(DTYPES)
    assert xp.empty(0).__array_namespace__(api_version="2025.12") is xp
    assert (xp.finfo(xp.complex64).eps, xp.iinfo(xp.empty(0, dtype=xp.int8)).min) == (2**-23, -128)
    assert xp.result_type(xp.float32, 1j, xp.int8) == xp.complex64
    assert xp.can_cast(xp.uint8, xp.int16) and not xp.can_cast(xp.int8, xp.uint64)
    assert xp.isdtype(xp.int8, ("real floating", xp.int8)) and not xp.isdtype(xp.bool, "numeric")


@pytest.mark.once
def test_importing_highlevel_leaves_arrays_out():
    assert output_of("import sys, highlevel; print('highlevel.array' in sys.modules)") == "False\n"


@pytest.mark.once
def test_the_rarer_routines_are_loaded_at_their_first_use():
    script = "import sys, highlevel.array as xp; print(*[any(name in one for one in sys.modules) for name in NAMES])"
    names = "NAMES = 'array._routines.sums', 'array._routines.sets', 'array.linalg', 'array.fft', 'array.random'\n"
    assert output_of(names + script) == "True False False False False\n"


def test_an_absent_name_says_what_to_do(native):
    for holder, name in [(xp, "datetime64"), (xp, "poly1d"), (xp, ""), (xp.zeros(1), "ctypes")]:
        with pytest.raises(AttributeError, match=r"get\(\)"):
            getattr(holder, name)


def test_a_hundred_shapes_take_a_handful_of_builds(native, monkeypatch):
    built, original = set(), BuildCache.get
    monkeypatch.setattr(BuildCache, "get", lambda cache, key, make: built.add(key) or original(cache, key, make))
    rng = np.random.default_rng(1)
    for _ in range(100):
        shape = tuple(rng.integers(1, 18, rng.integers(1, 4)))
        x = xp.empty(shape, dtype=xp.uint16)
        x[...] = value = int(rng.integers(100))
        assert ((x ^ x[0]).get() == value ^ value).all()
    assert 0 < len({key for key in built if "bitwise_xor" in repr(key)}) <= 5
    assert len(built) <= 2 * 8  # A kernel and its program have a key each.


def test_printing(native):
    assert repr(xp.asarray([[1, 2], [3, 4]])) == "Array([[1, 2],\n       [3, 4]], dtype=int64)"
    host = np.arange(3 * 7 * 900).reshape(3, 7, 900)
    assert [str(xp.asarray(one)) for one in (host, host.ravel(), 0.5)] == [str(host), str(host.ravel()), "0.5"]
    assert f"{xp.asarray(0.126):.2f}" == "0.13"


def test_python_numbers(native):
    x = xp.asarray([[3]])
    assert (x.item(), bool(x), len(x), [10, 11, 12, 13][x[0, 0]], float(x[0, 0]), 3 in x) == (3, True, 1, 13, 3.0, True)
    for action, kind in [
        (bool, ValueError),
        (float, TypeError),
        (xp.Array.item, ValueError),
        (lambda x: len(x[0]), TypeError),
    ]:
        with pytest.raises(kind) as caught:
            action(xp.asarray([1, 2]))
        assert isinstance(caught.value, hl.Error)
