"""Check the project as its users get it. Needs git and uv.

install: build a wheel and an sdist, install each and a git URL afresh, and run them outside the checkout.
oldest:  run tests on the oldest Python, NumPy, Pillow and pytest that pyproject.toml allows.
newest:  the same on the newest. Further arguments of these two, such as --whole, go to pytest.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_PACKAGES = ("rawcl/", "highlevel/")
_UV = ["uv"] if shutil.which("uv") else [sys.executable, "-m", "uv"]

# An example and a sum read their kernels from files of the package, which the demo does not.
_EXAMPLE = """
import sys
from pathlib import Path

import highlevel
import highlevel.array as xp
from highlevel.examples import mersenne_twister

assert Path(highlevel.__file__).resolve().is_relative_to(Path(sys.prefix).resolve()), highlevel.__file__
numbers = mersenne_twister(10_000, seed=1)
assert numbers.shape == (10_000,) and 0 <= numbers.min() and numbers.max() < 1
assert abs(numbers.mean() - 1 / 2) < 0.02 and abs(numbers.var() - 1 / 12) < 0.01
assert int(xp.sum(xp.arange(101))) == 5050
print("mersenne_twister is uniform, and an array's sum is right")
"""
_PLUGIN_TEST = """
import highlevel

def test_device(cl_device):
    assert highlevel.current_device() is cl_device
"""


def check_install(scratch: Path) -> None:
    source, built, elsewhere = _snapshot(scratch / "source"), scratch / "dist", scratch / "elsewhere"
    # The wheel is built from the sdist, so it also shows what the sdist lacks.
    _run(*_UV, "build", "--quiet", "--python", sys.executable, "--out-dir", built, source, cwd=scratch)
    (wheel,), (sdist,) = built.glob("*.whl"), built.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as archive:
        lacking = {name for name in _files(source) if name.startswith(_PACKAGES)} - set(archive.namelist())
    if lacking:
        sys.exit(f"{wheel.name} lacks {', '.join(sorted(lacking))}")
    elsewhere.mkdir()
    (elsewhere / "test_plugin.py").write_text(_PLUGIN_TEST)
    for name, url in {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": f"git+{source.as_uri()}"}.items():
        python = _environment(scratch / name, sys.executable, f"rawcl @ {url}")
        _run(python, "-m", "highlevel", "demo", cwd=elsewhere)
        _run(python, "-c", _EXAMPLE, cwd=elsewhere)
        _run(python.with_name("highlevel"), "devices", cwd=elsewhere)
        _install(python, "pytest")  # Only now, to show that all the above needs no extra.
        _run(python, "-m", "pytest", "-q", cwd=elsewhere)


def check_versions(scratch: Path, oldest: bool, arguments: list[str]) -> None:
    declared = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    pythons = re.findall(r'"Programming Language :: Python :: (3\.\d+)"', declared)
    floors = dict(re.findall(r'"(numpy|pillow|pytest)>=([\d.]+)"', declared))
    if f'requires-python = ">={pythons[0]}"' not in declared:
        sys.exit(f"requires-python does not start at {pythons[0]}, as the classifiers do")
    source = _snapshot(scratch / "source")
    version = pythons[0] if oldest else pythons[-1]
    packages = [f"{name}=={floor}" if oldest else name for name, floor in floors.items()]
    base = _interpreter(version, scratch)
    python = _environment(scratch / version, base, str(source), *packages, "hypothesis", "pytest-timeout")
    _run(python, "-c", "import sys, numpy; print('Python', sys.version.split()[0], 'NumPy', numpy.__version__)")
    _run(python, "-m", "pytest", "-q", "--system=versions", *arguments, cwd=source)


def _snapshot(target: Path) -> Path:
    """The working tree as a repository of one commit. The checkout may be shallow, or have uncommitted changes."""
    for name in _files(ROOT):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, target / name)
    git = ["git", "-c", "user.name=check", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-verify", "--message=Snapshot"]):
        _run(*git, *arguments, cwd=target)
    return target


def _files(repository: Path) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = os.fsdecode(subprocess.check_output(command, cwd=repository)).split("\0")
    return [name for name in names if (repository / name).is_file()]


def _interpreter(version: str, scratch: Path) -> Path:
    """That Python from the PATH or pyenv, or else a new one from conda-forge."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for found in filter(None, [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]):
        # A pyenv shim is on the PATH even where its version is not selected.
        if subprocess.run([found, "--version"], capture_output=True, check=False).returncode == 0:
            return Path(found)
    if not shutil.which("micromamba"):
        sys.exit(f"Python {version} is needed: put python{version} on the PATH, or install micromamba")
    prefix = scratch / f"python{version}"
    channel = ["--override-channels", "--channel", "conda-forge"]
    _run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, *channel, f"python={version}")
    return prefix / "bin" / "python"


def _environment(folder: Path, base: str | Path, *requirements: str) -> Path:
    _run(*_UV, "venv", "--quiet", "--python", base, folder, cwd=folder.parent)
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    _install(python, *requirements)
    return python


def _install(python: Path, *requirements: str) -> None:
    _run(*_UV, "pip", "install", "--quiet", "--python", python, *requirements)


def _run(*command: str | Path, cwd: Path | None = None) -> None:
    shown = shlex.join("..." if "\n" in str(word) else str(word) for word in command)
    print(f"+ {shown}", flush=True)
    # These environments must not see the checkout, and lack most extras on purpose.
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "RAWCL_TEST_REQUIRE_TOOLS")}
    if status := subprocess.run(command, cwd=cwd, env=env, check=False).returncode:
        sys.exit(f"FAILED with status {status}: {shown}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["install", "oldest", "newest"])
    options, arguments = parser.parse_known_args()
    if options.mode == "install" and arguments:
        parser.error(f"install takes no {arguments[0]}")
    try:
        with tempfile.TemporaryDirectory(prefix="rawcl-") as scratch:
            if options.mode == "install":
                check_install(Path(scratch))
            else:
                check_versions(Path(scratch), options.mode == "oldest", arguments)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"FAILED: {error}")
    print("All passed.")


if __name__ == "__main__":
    main()
