"""A program works the same when it is zipped or frozen."""

import os
import subprocess
import zipfile

import numpy as np
import pytest

from tests.ecosystem.common import extra
from tests.support import ROOT, output_of, run_command

pytestmark = pytest.mark.once

PROGRAM = """
import highlevel as hl
import highlevel.array as xp
import rawcl

print(float(xp.sum(xp.sqrt(xp.asarray([9.0, 16.0])))))
print(hl.load("__kernel void k(__global int *a) { *a += 1; }")([1]).a[0], rawcl.DeviceType.Gpu.name)
print(hl.examples.mersenne_twister(1, seed=1)[0])
print(hl.examples.implicit_render_3d("x^2 + y^2 + z^2 - 1", 1.5, size=(8, 8)).shape)
"""
IN_PYTHON = """
from highlevel.numba import cuda

@cuda.jit(device=True)
def position():
    return cuda.grid(1)
"""
CALLING = """
import numpy
from package.kernels import position

@hl.kernel
def doubled(out):
    out[position()] = 2 * position()

print(doubled(numpy.zeros(3, "int32")).out)
"""
PRINTED = f"7.0\n2 Gpu\n{np.random.RandomState(1).random_sample()}\n(8, 8, 3)\n"


@pytest.mark.slow
def test_from_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        for path in [*ROOT.glob("highlevel/**/*.*"), *ROOT.glob("rawcl/**/*.*")]:
            archive.write(path, path.relative_to(ROOT))
    script = PROGRAM + "assert 'app.zip' in hl.__file__ and 'app.zip' in rawcl.__file__"
    assert output_of(script, env={"PYTHONPATH": tmp_path / "app.zip"}, cwd=tmp_path) == PRINTED


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_frozen_by_pyinstaller(tmp_path):
    extra("PyInstaller")
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "kernels.py").write_text(IN_PYTHON)
    (tmp_path / "app.py").write_text(PROGRAM + CALLING + "print(rawcl.drivers())")
    built = run_command("-m", "PyInstaller", "--log-level", "ERROR", "app.py", cwd=tmp_path, timeout=800)
    assert built.returncode == 0, built.stderr
    bundled = {path.name for path in (tmp_path / "dist").rglob("*")}
    assert {path.name for path in ROOT.glob("highlevel/**/*.cl")} <= bundled
    assert not bundled & {"IPython", "jedi", "pytest"}
    # Where it has a linker of its own, it gets none from the system.
    env = {"POCL_CACHE_DIR": str(tmp_path / "cache"), "PATH": "" if "zig" in bundled else os.environ["PATH"]}
    done = subprocess.run([tmp_path / "dist" / "app" / "app"], env=env, capture_output=True, text=True, timeout=200)
    assert done.stdout.startswith(f"{PRINTED}[0 2 4]\n"), done.stderr
    assert str(tmp_path / "dist") in done.stdout
    assert "Reinstall" not in done.stdout
