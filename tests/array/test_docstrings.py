"""NumPy's own examples. `docstrings.py` runs them, and lists what may differ."""

import pytest

from tests.array import docstrings
from tests.array.limits import needs_doubles
from tests.array.test_names import pytestmark as pytestmark

DOCUMENTED = docstrings.documented()


@pytest.mark.sweep("array", "reshape", "sum", "ufunc.at", "where")
@pytest.mark.parametrize("name", DOCUMENTED)
def test_an_example_agrees_or_cannot(native, name):
    needs_doubles()
    outcomes = docstrings.outcomes(name, DOCUMENTED[name])
    assert [(source, detail) for source, verdict, detail in outcomes if verdict == docstrings.DIFFERS] == []
