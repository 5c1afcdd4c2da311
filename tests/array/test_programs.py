"""Everyday NumPy programs give NumPy's results when only their import is changed."""

import numpy as np
import pytest

import highlevel.array as xp

from .limits import needs_doubles, needs_speed
from .programs import PROGRAMS


def assert_same(ours, expected, rtol, place):
    if isinstance(expected, (tuple, list)):
        assert type(ours) is type(expected), place
        for at, (one, other) in enumerate(zip(ours, expected, strict=True)):
            assert_same(one, other, rtol, f"{place}[{at}]")
        return
    if isinstance(ours, xp.Array):
        assert (ours.shape, ours.dtype) == (np.shape(expected), np.asarray(expected).dtype), place
        ours = ours.get()
    else:
        assert np.ndim(expected) == 0, f"{place} has left the device"
    if np.asarray(expected).dtype.kind in "fc":
        np.testing.assert_allclose(ours, expected, rtol, rtol * np.abs(expected).max(), err_msg=place)
    else:
        np.testing.assert_array_equal(ours, expected, err_msg=place)


@pytest.mark.slow
@pytest.mark.sweep("network", "cavity")
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_gives_numpys_results(native, program):
    needs_speed()
    needs_doubles()
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        pytest.skip("the programs are written for NumPy 2")
    rtol = 1e-4 if program.__name__ == "network" else 1e-9  # That one computes in single precision.
    assert_same(program(xp), program(np), rtol, program.__name__)
