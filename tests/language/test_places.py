"""The source of a kernel is found wherever Python code runs. `tests/ecosystem` has the notebook and PyInstaller."""

import importlib
import sys

import numpy as np
import pytest

import highlevel as hl
from tests.ecosystem.common import extra
from tests.language.common import define
from tests.support import output_of, run_command

pytestmark = pytest.mark.once

PROGRAM = """
import numpy as np, highlevel as hl, highlevel.language as kl

def square(x):
    return x * x

@hl.kernel
def squares(out):
    for i in kl.grid(len(out)):
        out[i] = square(i)

"""
PRINTING = "print(squares(np.zeros(4, np.int32)).out)\n"


def test_python_c():
    assert output_of(PROGRAM + PRINTING) == "[0 1 4 9]\n"


@pytest.mark.slow
def test_the_prompt():
    done = run_command("-i", input=PROGRAM + PRINTING)
    assert "[0 1 4 9]" in done.stdout if sys.version_info >= (3, 13) else "from version 3.13 on" in done.stderr


def test_a_function_without_source_or_with_a_changed_one(tmp_path, monkeypatch):
    names = {}
    exec("def kernel(a): a[0] = 1", names)
    with pytest.raises(hl.BuildError, match=r"the source of kernel, from <string>, cannot be found: put the function"):
        hl.kernel(names["kernel"])
    (file := tmp_path / "edited_kernel.py").write_text("def kernel(a):\n    a[0] += 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_kernel")
    file.write_text("def kernel(a):\n    a[0] -= 1\n")
    with pytest.raises(hl.BuildError, match="has changed since kernel was defined"):
        hl.kernel(module.kernel)


def test_lambdas_on_one_line_are_told_apart():
    function = define("pair = (lambda x: x + 1, lambda x: x * 7)\ndef kernel(a): a[0] = pair[1](pair[0](a[0]))")
    assert hl.kernel(function)(np.int32([2])).a[0] == 21


@pytest.mark.slow
def test_a_dask_worker_that_has_no_source():
    extra("distributed")
    script = """
import distributed
with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
    print(client.submit(squares, np.zeros(4, np.int32)).result().out)
"""
    assert output_of(PROGRAM + script) == "[0 1 4 9]\n"
