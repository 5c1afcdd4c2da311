"""Generated kernels give what CPython gives, or raise where it raises."""

import os
import types

import numpy as np
import pytest

import highlevel as hl
from tests.language.common import define, in_python, needs_doubles, needs_numpy_2
from tests.language.generated import KernelWriter

SEEDS = int(os.environ.get("RAWCL_TEST_SEEDS", 40))


@needs_numpy_2
@pytest.mark.sweep(every=10)
@pytest.mark.slow("20", "30")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_kernels(seed, monkeypatch):
    needs_doubles()  # for Python's own floats
    if seed % 20 >= 10:
        monkeypatch.setitem(os.environ, "_HIGHLEVEL_GPU_ALGORITHMS", "1")
    function = define((writer := KernelWriter(seed)).text)
    with hl.Context():
        compare(writer, seed, function, hl.kernel(function))


@needs_numpy_2
@pytest.mark.sweep("0")
@pytest.mark.parametrize("seed", range(SEEDS // 8))
def test_generated_kernels_with_barriers_anywhere(seed):
    needs_doubles()
    writer = KernelWriter(seed, has_barriers=True)
    kernel, alone = hl.kernel(define(writer.text)).using(threads=24, block=8), define(writer.text)

    def each_work_item(*arguments):
        for i in range(24):
            alone.__globals__["kl"] = types.SimpleNamespace(global_id=lambda i=i: i, barrier=lambda: None)
            alone(*arguments)

    compare(writer, seed, each_work_item, kernel)


def compare(writer, seed, function, kernel):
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
