import re
import textwrap

import pytest

import highlevel as hl
from tests.ecosystem.common import blocks, extra
from tests.high.kernels import needs
from tests.support import run_command

pytestmark = pytest.mark.once

USES_DEVICE = """
import highlevel as hl

def test_kernel(cl_device):
    print(f"\\nran on {hl.devices().index(cl_device)}")
    assert hl.current_device() is cl_device
"""


@pytest.fixture
def project(tmp_path):
    """Runs pytest in a project of one test file, where ours is the only plugin."""

    def run(tests, *options, env=None):
        (tmp_path / "pytest.ini").write_text("[pytest]")
        (tmp_path / "test_project.py").write_text(textwrap.dedent(tests))
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTEST_ADDOPTS": None, **(env or {})}
        # Rewriting assertions would recompile both packages where they are installed.
        options = ("-p", "highlevel.testing", "--assert=plain", "-s", *options)
        return run_command("-m", "pytest", *options, cwd=tmp_path, env=env)

    return run


def visited(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return [int(index) for index in re.findall(r"^ran on (\d+)", done.stdout, re.MULTILINE)]


def test_the_manuals_example_passes(project):
    done = project("\n".join(blocks("ci.md", "python")))
    assert done.returncode == 0, done.stdout
    assert re.search(r"^cl_device: .*\((CPU|GPU), ", done.stdout, re.MULTILINE)


def test_each_device_is_current_for_its_tests_and_their_fixtures_only(project, two_devices):
    tests = """
        import threading
        import pytest
        import highlevel as hl

        hl.use("0:1")

        @pytest.fixture(scope="module")
        def memory(cl_device):
            return hl.Memory.allocate(1, int)

        def test_with(cl_device, memory):
            print(f"\\nran on {hl.devices().index(cl_device)}")
            seen = []
            thread = threading.Thread(target=lambda: seen.append(hl.current_device()))
            thread.start()
            thread.join()
            assert memory.information["Device"] is seen[0] is cl_device

        def test_without():
            assert hl.current_device() is hl.devices()[1]
    """
    done = project(tests, env=two_devices)
    assert visited(done) == [0, 1]
    assert "3 passed" in done.stdout
    assert done.stdout.count("cl_device: ") == 2


@pytest.mark.parametrize(
    ("options", "variable", "expected"),
    [
        ([], "0:1", [1]),
        (["--cl-device=0:0"], "0:1", [0]),
        (["--cl-device=0:1", "--cl-device=cpu"], None, [1, 0]),
    ],
)
def test_choosing_devices(project, two_devices, options, variable, expected):
    done = project(USES_DEVICE, *options, env=two_devices | {"HIGHLEVEL_DEVICE": variable})
    assert visited(done) == expected
    assert done.stdout.count("cl_device: ") == len(expected)
    assert bool(options) == (done.stdout.index("cl_device: ") < done.stdout.index("collected"))


@pytest.mark.slow
def test_distributed_workers_agree_on_the_tests(project, two_devices):
    extra("xdist")
    done = project(USES_DEVICE, "-p", "xdist.plugin", "-n", "2", env=two_devices)
    assert "2 passed" in done.stdout


def test_no_device_fails_the_tests_that_want_one(project, tmp_path):
    done = project(USES_DEVICE + "def test_other(): pass", env={"RAWCL_DRIVERS": tmp_path / "absent.so"})
    assert done.returncode == 1
    assert "1 passed, 1 error" in done.stdout
    assert "no OpenCL device was found" in done.stdout
    assert "Install an OpenCL driver" in done.stdout


def test_one_selector_that_matches_nothing_fails(project):
    done = project(USES_DEVICE, "--cl-device=0:0", "--cl-device=abacus")
    assert done.returncode == 1
    assert "no device matches 'abacus'" in done.stdout


def test_a_lone_device_that_does_not_work_fails(project, broken_device):
    done = project(USES_DEVICE, env=broken_device)
    assert done.returncode == 1
    assert "does not work: it builds no kernel" in done.stdout


def test_a_device_that_does_not_work_is_left_out_and_named(project, broken_beside_working):
    done = project(USES_DEVICE, env=broken_beside_working)
    assert visited(done) == [0]
    assert re.search("cl_device: left out: .* builds no kernel", done.stdout)


def test_other_projects_load_nothing_even_with_a_fixture_of_that_name(project):
    tests = """
        import sys
        import pytest

        @pytest.fixture
        def cl_device():
            return "their own"

        def test_nothing_is_loaded(cl_device):
            assert cl_device == "their own"
            ours = {name for name in sys.modules if name.startswith(("numpy", "rawcl", "highlevel"))}
            assert ours == {"highlevel", "highlevel.testing"}
    """
    done = project(tests)
    assert done.returncode == 0, done.stdout
    assert "cl_device" not in done.stdout


def test_a_device_that_never_ran_is_pointed_out(project):
    needs("Portable" in hl.current_device().platform.name, "way to have two devices")
    tests = """
        import highlevel as hl

        SOURCE = "__kernel void k(__global int *a) { *a = 1; }"
        stays, follows = hl.load(SOURCE, device=hl.devices()[0]), hl.kernel(SOURCE)
        bound = stays.bind(hl.Memory.allocate(1, "i4", device=hl.devices()[0]))

        def test_stays(cl_device): stays([0])
        def test_bound(cl_device): bound(); hl.Memory.load([1]).copy_to_device().get()
        def test_follows(cl_device): follows([0])
        def test_compares(cl_device): follows([0]); [stays([0]) for _ in range(100)]
        def test_runs_nothing(cl_device): hl.Memory.load([1], device=hl.devices()[0]).copy_to_device().get()
    """
    env = {"POCL_DEVICES": "basic pthread", "RAWCL_DRIVERS": hl.OpenCLLinkLibraryPath(), "HIGHLEVEL_DEVICE": None}
    done = project(tests, env=env)
    assert "10 passed, 2 warnings" in done.stdout, done.stdout
    assert re.findall(r"UserWarning: (\w+).* ran no kernel on .*hl\.kernel", done.stdout) == [
        "test_stays",
        "test_bound",
    ]
