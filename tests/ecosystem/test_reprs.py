import inspect
import pickle
import pydoc
import re

import numpy as np

import highlevel as hl
from tests.ecosystem.common import AXPY


def test_devices_and_platforms():
    device = hl.current_device()
    assert all(str(part) in repr(device) for part in (device.name, device.type, device.compute_units))
    assert device.platform.name in repr(device.platform)


def test_functions_and_their_results():
    program = hl.Program(AXPY)
    axpy, device = program["axpy"], hl.current_device().name
    assert repr(axpy) == f"<Function axpy(float a, __global const float* x, __global float* y) on {device!r}>"
    assert "axpy" in repr(program)
    assert "axpy" in repr(pickle.loads(pickle.dumps(axpy)))
    assert repr(axpy(1, [2], [3])) == f"Outputs(y={np.float32([5])!r})"


def test_memory_is_described_without_being_moved():
    memory = hl.Memory.load(np.zeros((2, 3), np.int16))
    assert repr(memory) == f"<Memory int16 (2, 3) on {hl.current_device().name!r}>"
    assert memory.information["DeviceStatus"] == "Uninitialized"


def test_what_was_closed_still_has_a_repr():
    with hl.Context() as context:
        memory, axpy = hl.Memory.allocate(4, np.float32), hl.load(AXPY)
        assert "16 bytes" in repr(context)
    assert "closed" in repr(context)
    assert "unloaded" in repr(memory)
    assert "axpy" in repr(axpy)


def test_help_shows_the_parameters_and_their_directions():
    axpy = hl.load(AXPY)
    for function in (axpy, axpy.using(block=1)):
        shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
        assert "axpy(a, x, y) -> (y)" in shown
        assert re.search(r"__global const float\* x\n", shown)
        assert re.search(r"__global float\* y +\[InputOutput\]", shown)
        assert list(inspect.signature(function).parameters) == ["a", "x", "y"]
