"""The notebook of the manual runs in a real kernel, and its sliders draw."""

import os

import pytest

from tests.ecosystem.common import extra
from tests.support import ROOT

MOVE_THE_SLIDERS = """
changes = []
for function, name, value in ((mandelbulb, "iterations", 3), (torus, "thickness", 0.8)):
    before = np.asarray(function.widget.result)
    next(slider for slider in function.widget.children if slider.description == name).value = value
    changes.append((before.shape, bool((np.asarray(function.widget.result) != before).any())))
print(changes)
"""


@pytest.mark.slow
@pytest.mark.once
def test_the_notebook_runs(tmp_path, monkeypatch):
    nbformat, nbclient, _ = extra("nbformat"), extra("nbclient"), extra("ipywidgets")
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])))
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(MOVE_THE_SLIDERS))
    client = nbclient.NotebookClient(notebook)
    client.comm_open_handlers.clear()  # When nbclient answers a widget, it sometimes sleeps through the cell's reply.
    client.execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.get("data", {}) for output in outputs]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "array([50,  3, 50,  1], dtype=int32)" in [data.get("text/plain") for data in shown]
    assert "area is about 1.5" in printed  # The Mandelbrot set's is 1.5066.
    assert any("image/png" in data for data in shown)
    assert any("<td>escape</td>" in data.get("text/html", "") for data in shown)
    assert printed.count("(200, 200, 3), True") == 2
