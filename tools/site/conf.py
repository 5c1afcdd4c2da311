"""Sphinx's settings. The site is the README, the pages of docs/, and a reference made from the docstrings.

From the project's root: sphinx-build -W -c tools/site . build/site
"""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

import numpy

project = html_title = "rawcl"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc, include_patterns = "README", ["README.md", "docs/**"]
exclude_patterns = [".*", "build"]  # Sphinx would walk them, and Wine's folder in .cache has a link to the root.
html_theme, html_show_copyright, html_copy_source = "furo", False, False
myst_heading_anchors = 3
default_role = "code"  # Docstrings mark code as Markdown does.
autodoc_default_options = {"undoc-members": True}
autodoc_member_order = "groupwise"
autodoc_preserve_defaults = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 90

_PAGE = re.compile(r"\]\((docs/[\w-]+)\.md\)")
_PARAMETER = re.compile(r"([a-z_]+(?:, [a-z_]+)*): (.*)")


def _add_contents(app: Any, name: str, source: list[str]) -> None:
    """The pages go in the order of the README's table, which so stays plain Markdown."""
    if name == root_doc:
        pages = "\n".join(dict.fromkeys(_PAGE.findall(source[0].partition("## Documentation")[2])))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: Manual\n{pages}\n```\n"
        source[0] += "\n```{toctree}\n:hidden:\n:glob:\n:caption: Reference\ndocs/reference/*\n```\n"


def _list_parameters(app: Any, what: str, name: str, thing: object, options: object, lines: list[str]) -> None:
    """A docstring gives each parameter a line, which would otherwise run together with the next."""
    for index, line in enumerate(lines[1:], 1):
        if (item := _PARAMETER.fullmatch(line)) and (not lines[index - 1] or lines[index - 1].startswith("- ")):
            lines[index] = f"- **{item[1]}**: {item[2]}"


def _skip_numpys(app: Any, what: str, name: str, thing: object, skip: bool, options: object) -> bool | None:
    """The namespace of arrays has some of NumPy's own objects, which NumPy's manual describes."""
    return True if what == "module" and any(thing is one for one in vars(numpy).values()) else None


def _add_front_page(app: Any, error: Exception | None) -> None:
    if error is None:
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Any) -> None:
    app.connect("source-read", _add_contents)
    app.connect("autodoc-process-docstring", _list_parameters)
    app.connect("autodoc-skip-member", _skip_numpys)
    app.connect("build-finished", _add_front_page)
