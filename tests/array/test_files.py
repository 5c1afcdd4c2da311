"""Arrays in files, and as text."""

import gzip

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp

from .common import check, strided

HOST = np.arange(12, dtype="f4").reshape(3, 4) / 4


def test_numpy_reads_what_we_save(native, tmp_path):
    x = strided(np.random.default_rng(0), HOST)
    xp.save(tmp_path / "one", x)
    xp.savez(tmp_path / "many", x, last=x[0, 1], title="a run")
    np.savez_compressed(tmp_path / "small", x)
    np.testing.assert_array_equal(np.load(tmp_path / "one.npy"), HOST)
    with np.load(tmp_path / "many.npz") as many, np.load(tmp_path / "small.npz") as small:
        np.testing.assert_equal(dict(many), {"arr_0": HOST, "last": 0.25, "title": "a run"})
        np.testing.assert_equal(dict(small), {"arr_0": HOST})


@pytest.mark.parametrize("name", ["table.txt", "table.gz"])
def test_text_has_numpys_bytes(native, tmp_path, name):
    written = []
    for namespace in (np, xp):
        namespace.savetxt(tmp_path / name, namespace.asarray(HOST), "%g", ",", header="\xe4\nb", encoding="utf-8")
        data = (tmp_path / name).read_bytes()
        written.append(gzip.decompress(data) if name.endswith("gz") else data)
    assert written[0] == written[1]
    for read in (xp.loadtxt, xp.genfromtxt):
        check(read(tmp_path / name, "f4", delimiter=",", encoding="utf-8"), HOST)


def test_an_archive_reads_each_array_when_it_is_asked_for(native, tmp_path):
    np.savez(tmp_path / "many", x=HOST.astype(">f4"), text=["a"], records=np.zeros(2, "i4,f4"))
    with xp.load(tmp_path / "many.npz") as many:
        assert list(many) == many.files == ["x", "text", "records"] and "text" in many
        check(x := many["x"], HOST)
        for name in ("text", "records"):
            with pytest.raises(TypeError, match=f"'{name}' gives {name}") as caught:
                many[name]
            assert isinstance(caught.value, hl.Error)
    with pytest.raises(ValueError, match="closed"):
        many["x"]
    check(x, HOST)


def test_a_map_of_a_file_is_never_written(native, tmp_path):
    np.save(path := tmp_path / "one.npy", HOST)
    with pytest.raises(ValueError, match="read-only"):
        xp.load(path, "r")[0] = 1
    xp.load(path, "c")[0] = 1
    for mode in ("r+", "w+"):
        with pytest.raises(ValueError, match="cannot reach the file"):
            xp.load(path, mode)
    check(xp.load(path, "r"), HOST)


@pytest.mark.parametrize(
    "save",
    [
        lambda path, x: xp.save(path("npy"), [[1], [1, 2]]),
        lambda path, x: xp.save(path("npy"), [x, None], allow_pickle=False),
        lambda path, x: xp.save(path("npy"), lambda: 0),
        lambda path, x: xp.savez(path("npz"), x, bad=[[1], [1, 2]]),
        lambda path, x: xp.savez_compressed(path("npz"), x, arr_0=x),
        lambda path, x: xp.savetxt(path("txt"), x[None]),
        lambda path, x: xp.savetxt(path("txt"), x, "%d %d"),
        lambda path, x: xp.savetxt(path("txt"), [1, np.nan], "%d"),
        lambda path, x: xp.savetxt(path("txt"), x, footer="\xe4", encoding="ascii"),
        lambda path, x: xp.savetxt(path("txt"), x, encoding="none such"),
    ],
)
def test_a_bad_argument_leaves_the_file_as_it_was(native, tmp_path, save):
    def path(suffix):
        (tmp_path / f"old.{suffix}").write_bytes(b"precious")
        return tmp_path / f"old.{suffix}"

    with pytest.raises((ValueError, TypeError, LookupError)):
        save(path, xp.asarray(HOST))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"precious"]


def test_files_without_doubles(single, tmp_path):
    check(xp.loadtxt(["0.5 2"]), np.array([0.5, 2], "f4"))
    check(xp.genfromtxt(["123456789 1"], None), np.array([123456789, 1]))
    HOST.astype(float).tofile(tmp_path / "raw")
    check(xp.fromfile(tmp_path / "raw"), HOST.ravel())
    np.save(tmp_path / "one", HOST.astype(float))
    for read in (lambda: xp.load(tmp_path / "one.npy"), lambda: xp.loadtxt(["1"], np.float64)):
        with pytest.raises(TypeError, match="no double precision"):
            read()


def test_only_what_is_shown_is_downloaded(native):
    """The whole would have 40 terabytes."""
    host, shape = np.arange(10, dtype="f4"), (10**6, 10**6, 10)
    x = xp.broadcast_to(xp.asarray(host), shape)
    assert xp.array2string(x, edgeitems=2) == np.array2string(np.broadcast_to(host, shape), edgeitems=2)
    assert xp.array_repr(x) == repr(x) and xp.array_str(x) == str(x) == str(np.broadcast_to(host, shape))
    assert xp.array_repr(x[0, 0, :2] / 3, precision=2) == "Array([0.  , 0.33], dtype=float32)"
