import os

import pytest

import highlevel as hl


@pytest.fixture(params=["cpu", "gpu"])
def forms(request, monkeypatch):
    """A context of its own. On a processor it also takes a discrete GPU's kernels and transfers."""
    if request.param == "gpu":
        monkeypatch.setitem(os.environ, "_HIGHLEVEL_GPU_ALGORITHMS", "1")
        monkeypatch.setitem(os.environ, "_HIGHLEVEL_STAGE", "1")
    elif hl.current_device().type != "CPU":
        pytest.skip("the device is no processor")
    with hl.Context() as made:
        yield made
