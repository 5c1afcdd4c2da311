"""The examples of the manual run: each page's Python blocks as one script, in a folder of its own."""

import importlib.util
import re

import pytest

import highlevel as hl
from tests.high.kernels import simulated
from tests.support import ROOT, missing, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = ("PIL", "sympy", "pyopencl", "dask", "distributed", "IPython")


@pytest.mark.slow(
    "README.md",
    "arrays.md",
    "ecosystem.md",
    "examples.md",
    "fft.md",
    "fusion.md",
    "language.md",
    "linalg.md",
    "memory.md",
    "random.md",
    "tutorial.md",
)
@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples(page, tmp_path):
    if simulated() and page.name in ("examples.md", "ecosystem.md"):
        pytest.skip("these examples are too large for a simulator")
    script = "\n".join(BLOCK.findall(page.read_text()))
    for name in set(re.findall(r"^\s*(?:import|from) (\w+)", script, re.MULTILINE)):
        if not importlib.util.find_spec(name) and name in EXTRAS:
            missing(f"{name} is not installed")
    (tmp_path / "page.py").write_text(script)
    done = run_command("page.py", cwd=tmp_path, timeout=280)
    assert done.returncode == 0, done.stderr


def test_the_readme_shows_the_error_that_its_wrong_call_gets():
    readme, names = (ROOT / "README.md").read_text(), {}
    exec(next(block for block in BLOCK.findall(readme) if "hl.load" in block).partition("\n(b,)")[0], names)
    call, shown = re.search(r"here from `(.*?)`.*?```text\nBoundsError: (.*?)\n```", readme, re.DOTALL).groups()
    with pytest.raises(hl.BoundsError) as caught:
        eval(call, names)
    assert str(caught.value) == shown


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
