"""Arrays among other libraries: NumPy's protocols, DLPack and pickling."""

import copy
import ctypes
import fractions
import gc
import hashlib
import io
import operator
import pickle
import sys
import weakref

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array import _dispatch
from rawcl import CL, CLBuffer, c
from tests.array.common import check
from tests.support import missing

HOST = np.array([[3.0, 1.0, 2.0], [0.5, 3.0, 8.0]], np.float32)
numpy_2 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy has DLPack 1.0 from 2.1 on")

CALLS = [
    np.sin,
    lambda x: HOST + x,
    lambda x: np.float32(2) + x,
    lambda x: np.add(x, x, out=np.empty_like(x)),
    lambda x: np.sum(x, 0),
    lambda x: np.add.reduce(x),
    lambda x: np.multiply.outer(x, x),
    lambda x: np.matmul(x[0], x[1]),
    lambda x: np.concatenate([x, HOST], 1),
    lambda x: np.full_like(x, 2, shape=4),
    lambda x: np.ones(2, np.float32, like=x),
    lambda x: np.linalg.norm(x),
    lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 1),
]


@pytest.mark.parametrize("call", CALLS)
def test_numpys_functions_stay_on_the_device(native, call):
    check(call(xp.asarray(HOST)), call(HOST))


@pytest.mark.once
def test_numpys_functions_and_the_methods_find_the_one_definition():
    for ours, theirs in [(xp, np), (xp.fft, np.fft), (xp.linalg, np.linalg)]:
        for name in ours.__all__:
            function, own = getattr(theirs, name, None), getattr(ours, name)
            if (isinstance(function, np.ufunc) or hasattr(function, "_implementation")) and function is not own:
                assert _dispatch._counterpart(function) is own, name
    assert xp.Array.sum is xp.sum and xp.ndarray.argsort is xp.argsort


def test_numpys_questions(native):
    x = xp.asarray(HOST)
    assert (np.ndim(x), np.shape(x), np.size(x, 1), np.iscomplexobj(x), np.result_type(x, 1)) == (
        2,
        (2, 3),
        3,
        False,
        "f4",
    )
    assert (np.allclose(x, HOST + 1e-9), np.allclose(x, HOST + 1)) == (True, False)
    assert (np.array_equal(HOST, x), np.array_equal(x, HOST.T)) == (True, False)
    assert np.asarray(x, dtype=np.float64).tolist() == HOST.tolist()


@pytest.mark.parametrize("call", [np.isnat, np.emath.sqrt, np.frompyfunc(abs, 1, 1), HOST.copy().__iadd__])
def test_nothing_falls_back_to_the_host(native, call):
    with pytest.raises(TypeError, match=r"get\(\)") as caught:
        call(xp.asarray(HOST))
    assert isinstance(caught.value, hl.Error)


def test_a_write_that_cannot_reach_the_device_raises(native):
    x = xp.asarray(HOST)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 9
    for own in (np.array(x), x.get(), xp.asnumpy(x), np.asarray(x, np.int8)):
        own[0] = 9
    check(x, HOST)
    own = np.empty_like(HOST)
    assert xp.asnumpy(x, None, "F", out=own) is own and own.tolist() == HOST.tolist()


class Tracing(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return f"its {ufunc.__name__}.{method}"

    def __array_function__(self, function, types, arguments, options):
        return f"its {function.__name__}"


class Aloof(np.ndarray):
    __array_ufunc__ = None

    def __radd__(self, other):
        return "its own"


def test_other_arrays_are_deferred_to(native):
    x, tracing, aloof = xp.asarray(HOST), HOST.view(Tracing), HOST.view(Aloof)
    for add in (operator.add, operator.iadd, np.add, xp.add):
        assert add(x, tracing) == "its add.__call__"
    assert np.add(x, x, out=tracing) == xp.add(x, x, out=tracing) == "its add.__call__"
    assert xp.add.reduce(tracing) == xp.add.reduce(x, out=(tracing,)) == "its add.reduce"
    assert xp.add.accumulate(tracing) == xp.add.accumulate(x, out=tracing) == "its add.accumulate"
    assert xp.add.reduceat(tracing, [0]) == xp.add.reduceat(x, tracing) == "its add.reduceat"
    assert xp.add.outer(x, tracing) == xp.add.outer(x, x, out=tracing) == "its add.outer"
    assert xp.add.at(tracing, [0], x) == xp.add.at(x, [0], tracing) == "its add.at"
    assert xp.negative.at(tracing, [0]) == "its negative.at"
    assert xp.matmul(x, tracing) == xp.matmul(x, x, out=tracing) == "its matmul.__call__"
    with pytest.raises(TypeError, match="another library"):
        xp.ufunc("float both(float a, float b) { return a + b; }").accumulate(tracing)
    assert np.concatenate([x, tracing]) == "its concatenate"
    assert x + aloof == "its own"
    for refused in (lambda: np.add(x, aloof), lambda: operator.iadd(x, aloof), lambda: xp.concatenate([x, tracing])):
        with pytest.raises(TypeError):
            refused()
    with pytest.raises(TypeError, match="cannot be compared"):
        x == fractions.Fraction(1, 2)  # noqa: B015
    check(x, HOST)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="a class in Python cannot have a buffer")
@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32"])
def test_an_array_gives_its_bytes_but_not_its_memory(native, dtype):
    host = np.arange(6, dtype=dtype)
    x = xp.asarray(host)
    for key in (..., slice(None, None, -2), None, 3, slice(0)):
        assert bytearray(x[key]) == bytearray(host[key])
    assert hashlib.sha256(x).digest() == hashlib.sha256(host).digest()
    with pytest.raises(TypeError, match="cannot become an index"):
        operator.index(x)
    with pytest.raises(TypeError, match=r"get\(\)"):
        memoryview(x)
    with pytest.raises(TypeError):
        io.BytesIO(bytes(24)).readinto(x)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(x, copy=False) if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else x.__array__(copy=False)
    np.testing.assert_array_equal(np.asarray(x), host, strict=True)


def test_what_overrides_only_ufuncs_is_data_elsewhere(native):
    class Column:
        def __array__(self, dtype=None, copy=None):
            return HOST

        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            return getattr(ufunc, method)(*[HOST if one is self else np.asarray(one) for one in inputs], **options)

    check(xp.where(Column(), Column(), 7), np.where(HOST, HOST, 7))


def test_matplotlib_draws_bars(native):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    bars = axes.bar(xp.arange(3), xp.arange(3) + 2, width=2, hatch="/")
    assert [(bar.get_x(), bar.get_height()) for bar in bars] == [(-1, 2), (0, 3), (1, 4)]
    _, settings = xp.broadcast_arrays(xp.arange(2), None)
    assert settings.tolist() == [None, None]


def test_a_method_has_its_own_name_in_errors(native):
    with pytest.raises(TypeError, match=r"^Array\.sort\(\) got an unexpected"):
        xp.empty(1).sort(reverse=True)


def test_resize_leaves_views_behind_only_if_told_to(native):
    x = alias = xp.arange(4)
    view = x[1:]
    with pytest.raises(ValueError, match="has views"):
        x.resize(6)
    check(x, np.arange(4))
    x.resize(6, refcheck=False)
    total, _ = x.sum(), x[2]
    x.resize(2)
    assert (alias.tolist(), view.tolist(), total) == ([0, 1], [1, 2, 3], 6)


def test_copies_and_pickles(native):
    x = xp.asarray(HOST).T
    with hl.Context() as other:
        deep, loaded = copy.deepcopy(x), pickle.loads(pickle.dumps(x))
        x[...] = 0
        assert (deep.device, loaded.device) == (native, other)
        assert deep.tolist() == loaded.tolist() == HOST.T.tolist()


def test_dask_holds_arrays_as_chunks(native):
    try:
        import dask.array as da
        from dask.sizeof import sizeof
    except ImportError:
        missing("dask is not installed")
    chunked = da.from_array(HOST, chunks=(1, 3)).map_blocks(xp.asarray, meta=xp.empty((0, 0), dtype=xp.float32))
    check((chunked + chunked).sum(axis=0).compute(), (HOST + HOST).sum(axis=0))
    chunked = da.from_array(xp.asarray(HOST), chunks=(1, 2), asarray=False)
    for work in (lambda x: x @ x.T, lambda x: x.argmax(axis=0), lambda x: x.std(axis=1), lambda x: x.cumsum(axis=1)):
        check(work(chunked).compute(), work(HOST))
    assert sizeof(xp.zeros(1000, xp.int8)) >= 1000


def test_xarray_holds_arrays(native):
    try:
        import xarray
    except ImportError:
        missing("xarray is not installed")
    for work in (lambda x: (x - x.mean("row")).max("column"), lambda x: xp.sqrt(x.where(x > 1, 0).T)):
        ours, theirs = (work(xarray.DataArray(data, dims=["row", "column"])) for data in (xp.asarray(HOST), HOST))
        check(ours.data, theirs.data)


def tensor_in(capsule):
    """The flags, and the fields of the DLTensor, at their offsets in dlpack.h."""
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = contents(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    flags, data, device, _, shape, strides, offset = (ctypes.c_uint64 * 7).from_address(address + 24)
    shape, strides = (tuple((ctypes.c_int64 * 2).from_address(one)) for one in (shape, strides))
    return flags, data, device & 0xFFFFFFFF, shape, strides, offset


@numpy_2
def test_dlpack_describes_the_devices_memory(native):
    x = xp.asarray(HOST)[:, 1:].T
    assert x.__dlpack_device__()[0] == 4
    capsule, alive = x.__dlpack__(max_version=(1, 0)), weakref.ref(x)
    del x
    flags, data, *rest = tensor_in(capsule)
    assert (flags, rest) == (0, [4, (2, 2), (1, 3), 4])
    assert CL.GetMemObjectInfo(CLBuffer(data), c.CL_MEM_CONTEXT)[1] == native.handle
    assert alive() is not None
    del capsule
    gc.collect()
    assert alive() is None


@numpy_2
def test_dlpack_gives_the_host_a_flagged_copy(native):
    x = xp.asarray(HOST)
    assert tensor_in(capsule := x.__dlpack__(max_version=(1, 0), dl_device=(1, 0)))[0] == 2 and capsule
    assert np.from_dlpack(x > 2, device="cpu").tolist() == (HOST > 2).tolist()
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(x)


def test_from_dlpack(native):
    class Foreign:
        def __dlpack__(self, **options):
            return HOST.__dlpack__(**options)

        def __dlpack_device__(self):
            return HOST.__dlpack_device__()

    x = xp.from_dlpack(Foreign())
    shared, copied = xp.from_dlpack(x), xp.from_dlpack(x, copy=True)
    x += x
    assert (shared.tolist(), copied.tolist()) == ((2 * HOST).tolist(), HOST.tolist())
    with pytest.raises(BufferError, match="without a copy"):
        xp.from_dlpack(HOST, copy=False)


@numpy_2
def test_an_empty_array_exports_no_memory(native):
    assert tensor_in(xp.zeros((0, 3), xp.int8).__dlpack__(max_version=(1, 0)))[1] == 0
