import sys

import numpy as np
import pytest

import highlevel as hl
from tests.ecosystem.common import AXPY, blocks, extra


@pytest.fixture
def shell(tmp_path, monkeypatch):
    ipython = extra("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # A shell replaces it.
    config = extra("traitlets.config").Config({"HistoryManager": {"enabled": False}})
    made = ipython.InteractiveShell.instance(config=config)
    made.run_cell("%load_ext highlevel").raise_error()
    yield made
    made.cleanup()
    ipython.InteractiveShell.clear_instance()


def test_the_manuals_cells(shell):
    for cell in blocks("ecosystem.md", "ipython"):
        shell.run_cell(cell).raise_error()
    np.testing.assert_array_equal(shell.user_ns["result"], np.arange(4) * 3)


def test_every_kernel_is_defined_and_a_second_run_replaces_it(shell):
    for value in (1, 2):
        shell.user_ns["value"] = value
        cell = f"%%opencl -D 'VALUE=0 + {{value}}'\n{AXPY}\n__kernel void pass(__global int *a) {{ a[0] = VALUE; }}"
        shell.run_cell(cell).raise_error()
        assert shell.user_ns["pass_"]([0]).a[0] == value
    assert shell.user_ns["axpy"](2, [3], [4]).y[0] == 2 * 3 + 4


def test_a_build_error_counts_the_cells_lines_and_shows_no_traceback(shell, capsys):
    error = shell.run_cell("%%opencl\n__kernel void f(__global int *a) {\n    a[0] = nothing;\n}").error_in_exec
    assert isinstance(error, hl.BuildError)
    shown = capsys.readouterr().out
    assert ":3:12: error" in shown
    assert "Traceback" not in shown
    assert "f" not in shell.user_ns


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (f"%%opencl --fast{AXPY}", "unrecognized arguments: --fast"),
        (f"%%opencl -D 'open{AXPY}", "cannot be split"),
        (f"%%opencl --device abacus{AXPY}", "no device matches 'abacus'"),
        ("%%opencl\nint helper(void) { return 1; }", "the cell has no kernel"),
    ],
)
def test_a_bad_cell_names_its_cause(shell, cell, cause):
    error = shell.run_cell(cell).error_in_exec
    assert isinstance(error, hl.Error)
    assert cause in str(error)


def test_a_kernel_in_python_follows_the_cells_that_run_again(shell):
    shell.run_cell("import highlevel as hl, numpy as np\n@hl.kernel\ndef fill(a):\n    a[0] = value()").raise_error()
    for value in (1, 2):
        shell.run_cell(f"def value():\n    return {value}").raise_error()
        assert shell.run_cell("fill(np.zeros(1, np.int32)).a[0]").result == value
