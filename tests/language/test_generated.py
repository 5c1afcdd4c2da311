"""Generated kernels give what CPython gives, or raise where it raises."""

import os

import numpy as np
import pytest

import highlevel as hl
from tests.language.common import define, in_python, needs_doubles, needs_numpy_2
from tests.language.generated import KernelWriter

SEEDS = int(os.environ.get("RAWCL_TEST_SEEDS", 60))


@needs_numpy_2
@pytest.mark.sweep(every=10)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_kernels(seed):
    needs_doubles()  # for Python's own floats
    writer = KernelWriter(seed)
    function = define(writer.text)
    kernel = hl.kernel(function)
    for trial in range(6):
        expected, found = writer.arguments([seed, trial]), writer.arguments([seed, trial])
        try:
            in_python(function, *expected)
        except (IndexError, ArithmeticError, ValueError):
            with pytest.raises(hl.DeviceError):
                kernel(*found)
            continue
        kernel(*found)
        for ours, theirs in zip(found[:2], expected, strict=False):
            np.testing.assert_array_equal(ours, theirs, err_msg=writer.text)
