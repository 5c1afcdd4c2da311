"""The kernels that we write take the quickest way through the driver, and a slow build says what it is doing."""

import io
import os
import select
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._contexts import programs, slow_builds
from highlevel._driver import quirks, short_header
from tests.support import missing, output_of


@pytest.fixture
def wheel():
    with hl.Context() as context:
        if not quirks.is_the_wheel(context.device):
            pytest.skip("only the PoCL wheel has a quicker way")
        yield context


@pytest.fixture
def attempts(monkeypatch):
    """The name and the result of each build of a kernel of ours."""
    made, original = [], programs.compile_program

    def compile_program(runtime, program, options, name, **more):
        made.append((name, code := original(runtime, program, options, name, **more)))
        return code

    monkeypatch.setattr(programs, "compile_program", compile_program)
    return made


def test_arrays_build_at_the_first_attempt_and_in_silence(wheel, attempts, capfd):
    host = np.arange(5000.0)
    np.testing.assert_allclose(xp.sin(xp.asarray(host)).get(), np.sin(host), atol=1e-14)
    assert attempts == [("sin", 0)]
    assert capfd.readouterr().err == ""


def test_so_does_a_build_with_checks(wheel, attempts, capfd):
    source = """#define CONVERTED(type) convert_##type
    __kernel void count(__global int *counts, __global const float *keys) {
        atomic_inc(counts + CONVERTED(int)(ROUND(keys[get_global_id(0)])));
    }"""
    count = hl.load(source, options="-DROUND=floor")
    assert count([0, 0], [0.5, 1.5, 1.25], threads=3).counts.tolist() == [1, 2]
    with pytest.raises(hl.BoundsError):
        count([0, 0], [0.5, 1.5, 2.25], threads=3)
    assert attempts == [("count, with checks", 0)]
    assert capfd.readouterr().err == ""


def test_a_name_that_is_pasted_together_gets_the_whole_header(wheel, attempts):
    source = "#define CALL(start, end) start##end\n__kernel void k(__global float *x) { x[0] = CALL(cb, rt)(x[0]); }"
    assert programs.build_generated(wheel._runtime, source, "", "k", True)[1] == 0
    assert [bool(code) for _, code in attempts] == [True, False]


def test_the_short_header_loses_no_declaration(wheel):
    header = short_header._read("opencl-c.h")
    everything = short_header.shortened(" ".join(short_header._header()))

    def declarations(text):
        return [line for line in text.splitlines() if line.rstrip().endswith(";")]

    assert declarations(everything) == declarations(header)
    assert len(short_header.shortened("get_global_id")) < len(header) / 100


@pytest.mark.parametrize("value", ["min(v, v).s0", "min(v.lo, v.hi).x", "min(v.s01, v.s23).x", "min(v.s0, v.s1)"])
def test_the_short_header_has_the_widths_that_a_source_can_have(wheel, attempts, value):
    source = f"__kernel void k(__global int8 *x, __global int *y) {{ int8 v = *x; *y = {value}; }}"
    programs.build_generated(wheel._runtime, source, "-w", "k")
    assert attempts == [("k", 0)]
    assert "int4" not in short_header.shortened("int8 min")


def test_kernels_of_one_text_share_a_build(attempts):
    with hl.Context():
        x = xp.asarray(np.arange(100, dtype=np.float32))
        assert float(x.sum()) == 4950
        assert float(x.mean()) == 49.5
    assert "sum" in dict(attempts)
    assert "mean" not in dict(attempts)


@pytest.mark.slow
def test_a_kernel_is_compiled_once_with_its_built_in_functions_inside(wheel, tmp_path):
    if not shutil.which("nm"):
        missing("nm lists a library's functions")
    script = """
        import numpy, highlevel as hl, highlevel.array as xp
        a = xp.asarray(numpy.ones(10**5, "f4"))
        hl.load("__kernel void own(__global float *x) { vstore8(2 * vload8(0, x), 0, x); }")([1] * 8, threads=1)
        print((a + a).get().sum())
    """
    assert float(output_of(script, env={"POCL_CACHE_DIR": tmp_path, "HIGHLEVEL_DEVICE": wheel.device.name})) == 2e5
    (library,) = tmp_path.rglob("xp_map.so")
    listed = map(str.split, subprocess.check_output(["nm", "-S", library], text=True).splitlines())
    sizes = {words[3]: int(words[1], 16) for words in listed if len(words) == 4}
    assert sizes["_pocl_kernel_xp_map_workgroup"] < sizes["_pocl_kernel_xp_map"] / 2
    for each in (library, next(tmp_path.rglob("own.so"))):
        assert "vload" not in subprocess.check_output(["nm", each], text=True)


@pytest.fixture
def slow_driver(monkeypatch):
    """Each build takes at least 0.2 s, and none has been before."""
    monkeypatch.setattr(slow_builds, "_stretch", slow_builds._Stretch())
    with hl.Context() as context:
        commands = type(context._runtime.commands)
        original = commands.interruptibly
        monkeypatch.setattr(commands, "interruptibly", lambda *arguments: time.sleep(0.2) or original(*arguments))
        yield context


@pytest.fixture
def terminal():
    """A terminal, and a function that gives what has appeared on it."""
    if not hasattr(os, "openpty"):
        pytest.skip("this system makes no terminals")
    screen, device = os.openpty()
    with open(device, "w") as file:
        yield file, lambda: os.read(screen, 4096).decode() if select.select([screen], [], [], 0.2)[0] else ""
    os.close(screen)


def build(number):
    return hl.Program(f"__kernel void k(__global int *x) {{ x[0] = {number}; }}")


def test_a_slow_build_says_once_what_it_is_doing(slow_driver, terminal, monkeypatch, tmp_path):
    file, shown = terminal
    monkeypatch.setattr(slow_builds, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(sys, "stderr", file)
    (path := tmp_path / "slow.cl").write_text("__kernel void k(__global int *x) { x[0] = 0; }")
    hl.Program(path)
    build(1)
    (line,) = shown().splitlines()
    assert "compiling" in line
    assert slow_driver.device.name in line
    assert "slow.cl" in line


def test_many_short_builds_count_together_until_a_pause(terminal, monkeypatch):
    file, shown = terminal
    clock = [1000.0]
    monkeypatch.setattr(slow_builds, "_stretch", slow_builds._Stretch())
    monkeypatch.setattr(slow_builds, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(sys, "stderr", file)

    def shown_in_a_build(name, seconds):
        with slow_builds.told_if_slow(name, "a device"):
            clock[0] += seconds
            return shown()

    assert shown_in_a_build("first", 2) == shown_in_a_build("second", 2) == ""
    clock[0] += 60
    assert shown_in_a_build("third", 2) == shown_in_a_build("fourth", 2) == ""
    assert "fifth" in shown_in_a_build("fifth", 2)


@pytest.mark.parametrize("stderr", [io.StringIO(), None], ids=["a file", "none"])
def test_nothing_is_said_without_a_terminal(slow_driver, monkeypatch, capfd, stderr):
    monkeypatch.setattr(slow_builds, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(sys, "stderr", stderr)
    assert build(1)["k"]([0]).x.tolist() == [1]
    assert not (stderr and stderr.getvalue())
    assert capfd.readouterr() == ("", "")
