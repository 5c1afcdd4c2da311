"""Our annotations help a user's type checker: it accepts right code, and points at wrong code."""

import json
import re
import sys

import pytest

from tests.ecosystem.common import extra
from tests.support import ROOT, run_command

pytestmark = pytest.mark.once

PROGRAM = ROOT / "tests/typing/program.py"
WRONG = {number for number, line in enumerate(PROGRAM.read_text().splitlines(), 1) if line.endswith("# wrong")}


@pytest.mark.slow
def test_mypy(tmp_path):
    extra("mypy")
    options = ["--strict", "--follow-imports=silent", "--config-file=", f"--cache-dir={tmp_path}"]
    said = run_command("-m", "mypy", *options, PROGRAM, env={"MYPYPATH": ROOT}, cwd=tmp_path, timeout=280).stdout
    assert {int(number) for number in re.findall(r"program\.py:(\d+): error", said)} == WRONG, said


@pytest.mark.slow
def test_pyright(tmp_path):
    extra("pyright")
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    options = ["--outputjson", "--pythonpath", sys.executable]
    said = run_command("-m", "pyright", *options, PROGRAM, cwd=tmp_path, timeout=280).stdout
    errors = [one for one in json.loads(said)["generalDiagnostics"] if one["severity"] == "error"]
    assert {error["range"]["start"]["line"] + 1 for error in errors} == WRONG, said
