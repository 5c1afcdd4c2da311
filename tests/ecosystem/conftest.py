import os

import pytest

import highlevel as hl
import rawcl
from highlevel._cli import main
from tests.support import missing


@pytest.fixture
def command(capfd):
    """Runs the command line in this process, and returns its status, output and errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture(scope="session")
def pocl():
    """An environment in which PoCL is the only driver."""
    handles = {one.handle for one in hl.platforms() if one.name == "Portable Computing Language"}
    for driver in rawcl.drivers():
        if handles.intersection(driver.platforms):
            return {"RAWCL_DRIVERS": driver.library, "HIGHLEVEL_DEVICE": None}
    pytest.skip("PoCL is not among the drivers")


@pytest.fixture(scope="session")
def two_devices(pocl):
    return pocl | {"POCL_DEVICES": "pthread basic"}


@pytest.fixture(scope="session")
def broken_device(pocl):
    """An environment whose one device is listed, and fails every build."""
    return pocl | {"POCL_EXTRA_BUILD_FLAGS": "-D__kernel=broken"}


@pytest.fixture(scope="session")
def broken_beside_working(broken_device):
    """The broken device as 1:0, which is preferred, and the simulator as 0:0."""
    oclgrind = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
    if not os.path.exists(oclgrind):
        missing("Oclgrind is not installed")
    return broken_device | {"RAWCL_DRIVERS": oclgrind + os.pathsep + broken_device["RAWCL_DRIVERS"]}
