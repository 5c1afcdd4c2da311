"""The binaries that are kept on disk for the PoCL wheel."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._contexts import programs
from highlevel._driver import kept_binaries, quirks, short_header, wheel_binary
from highlevel._launch.generated import GeneratedKernel, KernelSource
from tests.support import output_of

pytestmark = [pytest.mark.once, pytest.mark.skipif(sys.platform != "linux", reason="the wheel is for Linux")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Only ours is new. The driver, which has started, keeps its own."""
    if not quirks.is_the_wheel(hl.current_device()):
        pytest.skip("binaries are kept only for the PoCL wheel")
    monkeypatch.setattr(kept_binaries, "folder", lambda: str(tmp_path))
    return tmp_path


@pytest.fixture
def adds_from_source(folder, monkeypatch):
    """A function that adds in a new context, and tells whether that needed a source."""
    sources, original = [], programs._created
    monkeypatch.setattr(programs, "_created", lambda runtime, text: sources.append(text) or original(runtime, text))

    def add():
        sources.clear()
        with hl.Context():
            x = xp.asarray(host := np.arange(100, dtype=np.float32))
            np.testing.assert_array_equal((x + x).get(), host + host)
        return bool(sources)

    return add


def test_a_source_is_built_once(adds_from_source, folder):
    assert [adds_from_source(), adds_from_source()] == [True, False]
    (entry,) = folder.iterdir()
    assert not entry.stat().st_mode & 0o077


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:99] + data[98:-1]])
def test_a_damaged_entry_is_made_anew(adds_from_source, folder, damage):
    adds_from_source()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [adds_from_source(), adds_from_source()] == [True, False]


def test_so_is_one_that_the_driver_refuses(adds_from_source, monkeypatch):
    with monkeypatch.context() as patch:
        joined = wheel_binary.joined
        patch.setattr(wheel_binary, "joined", lambda *given: (one := joined(*given))[:8] + bytes(8) + one[16:])
        adds_from_source()
    assert [adds_from_source(), adds_from_source()] == [True, False]


def test_a_folder_that_takes_no_file_does_no_harm(adds_from_source, folder):
    folder.rmdir()
    assert [adds_from_source(), adds_from_source()] == [True, True]


def test_another_draft_is_left_alone_until_it_is_old(adds_from_source, folder):
    adds_from_source()
    (entry,) = folder.iterdir()
    draft = entry.rename(f"{entry}.new")
    assert adds_from_source()
    assert list(folder.iterdir()) == [draft]
    os.utime(draft, (0, 0))
    assert [adds_from_source(), adds_from_source()] == [True, False]
    assert list(folder.iterdir()) == [entry]


@pytest.mark.parametrize(("local", "entries"), [("", 1), ("volatile __local int t[9]; t[v.n] = 1; *a = t[*b];", 0)])
def test_a_kept_kernel_is_described_like_a_built_one(folder, local, entries):
    text = f"""typedef struct {{ long n; }} Values;
    __kernel void one(__global int *a, __global const int *b, Values v) {{ {local} }}
    __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void two(__global const float *restrict v) {{}}"""

    def described(name):
        with hl.Context() as context:
            kernel = GeneratedKernel(context._runtime, KernelSource(text, name, name, lone_items=True))
            return wheel_binary._kernel(kernel.owned.handle, context.device), kernel.max_block, kernel.local_bytes

    for name in ("one", "two"):
        for entry in folder.iterdir():
            entry.unlink()
        assert described(name) == described(name)
        assert len(list(folder.iterdir())) == entries


def test_the_key_has_all_that_a_build_reads(monkeypatch):
    device = hl.current_device()
    keys = [wheel_binary.key_of(device, *given) for given in [("a", "-DA"), ("b", "-DA"), ("a", "-DB")]]
    monkeypatch.setitem(os.environ, "POCL_EXTRA_BUILD_FLAGS", "-DC")
    keys.append(wheel_binary.key_of(device, "a", "-DA"))
    assert len(set(keys)) == 4
    assert device.version.encode() in keys[0]
    assert all(Path(module.__file__).read_bytes() in keys[0] for module in (short_header, wheel_binary))
    assert [wheel_binary.key_of(device, text, "") for text in ('# include "a.h"', "__TIME__")] == [None, None]


def test_the_size_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_binaries, "PLACES", 3)
    keys = [bytes([number]) for number in range(30)]
    for key in keys:
        kept_binaries.save(str(tmp_path), key, key * 2)
    kept_binaries.save(str(tmp_path), b"large", bytes(kept_binaries.LARGEST_BYTES + 1))
    found = {key: binary for key in [*keys, b"large"] if (binary := kept_binaries.load(str(tmp_path), key))}
    assert found == {key: key * 2 for key in found}
    assert len(found) == len(list(tmp_path.iterdir())) == 3


def test_the_kernels_of_a_large_program_do_not_displace_each_other(tmp_path):
    for place in range(kept_binaries.PLACES):
        (tmp_path / str(place)).touch()
        os.utime(tmp_path / str(place), (1, 1))
    keys = [str(number).encode() for number in range(300)]
    for key in keys:
        kept_binaries.save(str(tmp_path), key, key)
    assert [kept_binaries.load(str(tmp_path), key) for key in keys] == keys


def test_only_a_folder_of_the_user_alone_is_used(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "POCL_CACHE_DIR", str(tmp_path))
    path = kept_binaries.folder()
    assert os.path.dirname(path) == str(tmp_path)
    assert os.stat(path).st_mode & 0o777 == 0o700
    for patched in [("POCL_KERNEL_CACHE", "0"), ("POCL_CACHE_DIR", os.devnull)]:
        with monkeypatch.context() as patch:
            patch.setitem(os.environ, *patched)
            assert kept_binaries.folder() is None
    with monkeypatch.context() as patch:
        patch.setattr(os, "getuid", lambda: os.stat(path).st_uid + 1)
        assert kept_binaries.folder() is None
    os.chmod(path, 0o770)
    assert kept_binaries.folder() is None
    os.rmdir(path)
    os.symlink(tmp_path, path)
    assert kept_binaries.folder() is None


@pytest.mark.slow
def test_later_processes_with_a_home_that_cannot_be_written_and_a_cache_that_has_lost_files(folder):
    script = "import highlevel.array as xp; x = xp.asarray([1.0, 2.0]); print((x + x).tolist())"
    env = {"HOME": "/proc/none", "XDG_CACHE_HOME": None, "POCL_CACHE_DIR": None, "TMPDIR": folder}
    env["HIGHLEVEL_DEVICE"] = hl.current_device().name
    assert output_of(script, env=env) == "[2.0, 4.0]\n"
    (entry,), (bitcode,) = folder.glob("*/highlevel-binaries/*"), folder.rglob("program.bc")
    written = entry.stat().st_ino
    for lose in (
        lambda: os.truncate(bitcode, 100),
        lambda: os.truncate(next(folder.rglob("xp_map.so")), 100),
        lambda: shutil.rmtree(bitcode.parent),
    ):
        lose()
        assert output_of(script, env=env) == "[2.0, 4.0]\n"
    assert entry.stat().st_ino == written
