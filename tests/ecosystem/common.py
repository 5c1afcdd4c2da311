"""What several of these tests use."""

import importlib
import re

from tests.support import ROOT, missing

AXPY = """
__kernel void axpy(float a, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}"""


def extra(name):
    """An optional package, or a skip."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(f"{name} is not installed")


def blocks(page, language):
    """The code blocks of one language on a page of the manual."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} block"
    return found
