import os
import re
import shutil
import subprocess

import pytest

import highlevel as hl
from tests.support import missing, run_command


def doctor(*options, env=None):
    done = run_command("-m", "highlevel", "doctor", *options, env=env, timeout=280)
    assert "Traceback" not in done.stdout + done.stderr
    return done.returncode, done.stdout


@pytest.fixture
def fatal_driver(tmp_path):
    """Compiles a library that runs a statement when it is asked for its platforms, as no real driver here does."""
    compiler = shutil.which("gcc") or missing("gcc is not installed")

    def make(name, statement):
        library = tmp_path / f"lib{name}.so"
        source = f"#include <stdlib.h>\n#include <unistd.h>\nint clIcdGetPlatformIDsKHR(void) {{ {statement}; }}"
        subprocess.run([compiler, "-shared", "-fPIC", "-xc", "-", "-o", library], input=source.encode(), check=True)
        return str(library)

    return make


def test_a_working_machine():
    status, out = doctor()
    assert status == 0
    assert re.search(rf"OK: \d+:\d+ {re.escape(hl.current_device().name)} .* would be used", out)
    assert all(device.name in out for device in hl.devices())


@pytest.mark.once
def test_no_driver(tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    status, out = doctor(env={"RAWCL_DRIVERS": tmp_path / "text.so"})
    assert status == 1
    assert re.search(r"skipped: .*text\.so.*Reinstall", out)
    assert "Install an OpenCL driver" in out


@pytest.mark.once
def test_a_skipped_driver_and_a_broken_device_do_not_matter_beside_one_that_works(broken_beside_working):
    env = broken_beside_working | {"RAWCL_DRIVERS": broken_beside_working["RAWCL_DRIVERS"] + os.pathsep + "absent.so"}
    status, out = doctor(env=env)
    assert status == 0
    assert "skipped: absent.so" in out
    assert re.search("1:0 .*FAILED while building a kernel", out)
    assert "OK: 0:0 Oclgrind" in out


@pytest.mark.slow
@pytest.mark.once
def test_a_driver_that_aborts_in_a_launch(pocl, tmp_path):
    if "libpocl-" not in pocl["RAWCL_DRIVERS"]:
        pytest.skip("it is the PoCL wheel that runs the ld on the PATH")
    (tmp_path / "ld").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "ld").chmod(0o755)
    status, out = doctor(env=pocl | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    assert status == 1
    assert "FAILED while running a kernel" in out
    assert "crashed" in out
    assert "binutils" in out


@pytest.mark.slow
@pytest.mark.once
def test_the_chosen_device_decides(broken_beside_working):
    status, out = doctor("--device", "1:0", env=broken_beside_working)
    assert status == 1
    assert "1:0 would be used, and it does not work" in out
    assert "HIGHLEVEL_DEVICE=0:0" in out


@pytest.mark.slow
@pytest.mark.once
def test_drivers_that_end_the_search_are_named_and_the_rest_is_tried(fatal_driver, pocl):
    crashes, exits, good = fatal_driver("crashes", "abort()"), fatal_driver("exits", "exit(0)"), pocl["RAWCL_DRIVERS"]
    status, out = doctor(env=pocl | {"RAWCL_DRIVERS": os.pathsep.join([crashes, good, exits])})
    assert status == 1  # Any other program would die with them.
    assert re.search(r"libcrashes\.so\n.*\n  skipped: it crashed", out)
    assert re.search(r"libexits\.so\n.*\n  skipped: it exited with status 0", out)
    assert re.search("0:0 .*: works", out)
    assert out.endswith(f"set RAWCL_DRIVERS={good}\n")


@pytest.mark.slow
@pytest.mark.once
def test_a_driver_that_hangs_is_ended(fatal_driver):
    status, out = doctor("--timeout", "6", env={"RAWCL_DRIVERS": fatal_driver("hangs", "for (;;) pause()")})
    assert status == 1
    assert "skipped: it gave no answer within 6 s" in out


def test_rusticl_is_told_to_be_enabled():
    if hl.current_device().platform.name != "rusticl":
        pytest.skip("rusticl is not the driver in use")
    status, out = doctor(env={"RUSTICL_ENABLE": None})
    assert status == 1
    assert "note: rusticl lists only what RUSTICL_ENABLE names" in out
