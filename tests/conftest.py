import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_report_header():
    import highlevel as hl

    return [f"device: {device.name} ({device.platform.version})" for device in hl.devices()] or ["device: none"]


def pytest_sessionstart():
    import highlevel as hl

    try:
        hl.current_device()
    except hl.NoDeviceError as error:
        pytest.exit(f"The tests need a device, and {error}", returncode=1)


@pytest.fixture(params=["direct", "staged"])
def context(request, monkeypatch):
    """A context of its own, which is the current one: once as it comes, and once with a discrete GPU's transfers."""
    import highlevel as hl

    if request.param == "staged":
        if hl.current_device().type != "CPU":
            pytest.skip("this device's own path is the staged one")
        monkeypatch.setitem(os.environ, "_HIGHLEVEL_STAGE", "1")
    with hl.Context() as made:
        yield made
