"""Contexts that last for the whole run, since each builds its own kernels."""

import pytest

import highlevel as hl
from highlevel.array._core.traits import traits

SWITCHES = {
    "cpu": [],
    "gpu": ["_HIGHLEVEL_GPU_ALGORITHMS", "_HIGHLEVEL_STAGE"],
    "single": ["_HIGHLEVEL_NO_FP64"],
}


@pytest.fixture(scope="session")
def contexts():
    made = {}

    def context(kind):
        if kind not in made:
            with pytest.MonkeyPatch.context() as patch:
                for name in SWITCHES[kind]:
                    patch.setenv(name, "1")
                made[kind] = hl.Context()
                traits(made[kind])
        hl.use(made[kind])
        return made[kind]

    yield context
    for one in made.values():
        one.close()


@pytest.fixture(params=["cpu", "gpu"])
def device(request, contexts):
    """The current context: with a CPU's algorithms, and with a GPU's and its transfers."""
    if request.param == "cpu" and hl.current_device().type != "CPU":
        pytest.skip("the device is no CPU")
    yield contexts(request.param)
    hl.use(None)


@pytest.fixture
def native(contexts):
    """The current context, for what is the same on every kind of device."""
    yield contexts("cpu" if hl.current_device().type == "CPU" else "gpu")
    hl.use(None)


@pytest.fixture
def single(contexts):
    """The current context, whose device seems to have no double precision."""
    yield contexts("single")
    hl.use(None)
