"""The examples of the manual run: each page's Python blocks as one script, in a folder of its own."""

import re

import pytest

from tests.high.kernels import simulated
from tests.support import ROOT, missing, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = ("PIL", "sympy", "pyopencl", "dask", "distributed", "IPython")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples(page, tmp_path):
    if simulated() and page.name in ("examples.md", "ecosystem.md"):
        pytest.skip("these examples are too large for a simulator")
    (tmp_path / "page.py").write_text("\n".join(BLOCK.findall(page.read_text())))
    done = run_command("page.py", cwd=tmp_path, timeout=280)
    absent = re.search(r"No module named '(\w+)", done.stderr)
    if done.returncode and absent and absent[1] in EXTRAS:
        missing(f"{absent[1]} is not installed")
    assert done.returncode == 0, done.stderr


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
