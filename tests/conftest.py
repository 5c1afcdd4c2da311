import fnmatch
import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests import matrix
from tests.support import ROOT

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Hundreds of tests start a process. Without bytecode, each would spend most of its time compiling both packages.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The threads of NumPy's BLAS spin after its import and after each call, on cores that other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    group = parser.getgroup("matrix", "the project's matrix of tests (docs/contributing.md)")
    group.addoption("--system", choices=list(matrix.SYSTEMS), help="take the tests that are repeated on that system")
    for option, times, words in [
        ("--whole", {matrix.ALWAYS, matrix.SLOW, matrix.WHOLE}, "leave out no slow test, and no case of a sweep"),
        ("--slow", {matrix.SLOW}, "take only the slow tests"),
        ("--rest", {matrix.WHOLE}, "take only what CI leaves to the whole matrix"),
    ]:
        group.addoption(option, action="store_const", dest="times", const=times, help=words)


def pytest_ignore_collect(collection_path, config):
    """Another system may be unable even to import a file that it never runs."""
    if config.option.system and collection_path.match("test_*.py"):
        return matrix.never_runs(config.option.system, collection_path.relative_to(ROOT / "tests").as_posix()) or None
    return None


def named(cases, marker):
    """The cases of one test that its marker names by patterns of their ids, or by a step. Without either, all."""
    patterns = marker.args or ["*"]
    ids = {case: case.name.partition("[")[2][:-1] for case in cases[:: marker.kwargs.get("every", 1)]}
    return [case for case, name in ids.items() if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)]


@pytest.hookimpl(trylast=True)  # after -k, so that a case that was asked for runs
def pytest_collection_modifyitems(config, items):
    tests, slow, further = {}, set(), set()
    for item in items:
        tests.setdefault(item.nodeid.partition("[")[0], []).append(item)
    for cases in tests.values():
        if marker := cases[0].get_closest_marker("slow"):
            slow.update(named(cases, marker))
        if marker := cases[0].get_closest_marker("sweep"):
            # If its patterns are out of date, all of a sweep runs.
            further.update(set(cases) - set(named(cases, marker) or cases))
    kept, dropped = [], []
    for item in items:
        marks = {"once": bool(item.get_closest_marker("once")), "slow": item in slow, "further": item in further}
        when = matrix.when_run(item.nodeid.removeprefix("tests/"), config.option.system, **marks)
        (kept if when in (config.option.times or {matrix.ALWAYS}) else dropped).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=dropped)


def pytest_collection_finish():
    # Thousands of tests and their modules stay to the end, and each collection of garbage would walk them all.
    gc.collect()
    gc.freeze()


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
