import os
import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Hundreds of tests start a process. Without bytecode, each would spend most of its time compiling both packages.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_configure(config):
    # Neighbouring tests share builds. This way a worker keeps a long run of them, and none is idle at the end.
    if config.getoption("dist", None) == "load":
        config.option.dist = "worksteal"


def pytest_report_header():
    import highlevel as hl

    return [f"device: {device.name} ({device.platform.version})" for device in hl.devices()] or ["device: none"]


def pytest_sessionstart():
    import highlevel as hl

    # A job in the background ignores Ctrl-C, and the scripts that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    try:
        hl.current_device()
    except hl.NoDeviceError as error:
        pytest.exit(f"The tests need a device, and {error}", returncode=1)


def pytest_generate_tests(metafunc):
    import highlevel as hl

    if "context" in metafunc.fixturenames and metafunc.definition.path.parent.name != "raw":
        # A CPU device hides a missing transfer, so there each such test also takes the path of a discrete GPU.
        paths = ["direct", "staged"] if hl.current_device().type == "CPU" else ["direct"]
        metafunc.parametrize("context", paths, indirect=True)


@pytest.fixture
def context(request, monkeypatch):
    """A context of its own, which is the current one."""
    import highlevel as hl

    if getattr(request, "param", None) == "staged":
        monkeypatch.setitem(os.environ, "_HIGHLEVEL_STAGE", "1")
    with hl.Context() as made:
        yield made
