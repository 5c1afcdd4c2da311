"""The choice of tests for each system loses none."""

import pytest

from tests import matrix
from tests.support import ROOT, run_command

pytestmark = pytest.mark.once

CASES = """
import pytest

@pytest.mark.sweep("a*", "b")
@pytest.mark.slow("b")
@pytest.mark.parametrize("case", ["a1", "b", "c"])
def test_named(case): ...

@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("case", "def")
def test_stepped(case): ...

@pytest.mark.sweep("renamed")
@pytest.mark.parametrize("case", "g")
def test_out_of_date(case): ...
"""


@pytest.mark.parametrize("system", matrix.SYSTEMS)
def test_each_listed_place_exists(system):
    for place in matrix.places(system):
        path, _, test = place.partition("::")
        assert (ROOT / "tests" / path).exists(), place
        assert not test or f"def {test.partition('[')[0]}(" in (ROOT / "tests" / path).read_text(encoding="utf-8"), (
            place
        )


@pytest.mark.parametrize("system", matrix.SYSTEMS)
def test_a_test_that_is_not_listed_is_in_the_whole_matrix(system):
    assert matrix.when_run("rawer/test_new.py::test_new[1]", system) == matrix.WHOLE
    assert not matrix.never_runs(system, "rawer/test_new.py")


def test_a_system_repeats_only_the_slow_tests_and_further_cases_that_it_names():
    case = "array/linalg/test_factors.py::test_large_matrices[{}]".format
    assert matrix.when_run(case("gpu-float32-svd"), further=True) == matrix.WHOLE
    assert matrix.when_run(case("gpu-float32-svd"), "sanitizer", further=True) == matrix.NEVER
    assert matrix.when_run(case("gpu-float32-eigh"), "sanitizer", further=True) == matrix.WHOLE
    assert matrix.when_run(case("gpu-float32-qr"), "rusticl", slow=True) == matrix.NEVER
    assert matrix.when_run(case("cpu-float32-qr"), "rusticl", slow=True) == matrix.WHOLE


def test_each_pattern_names_a_file_and_a_test_that_exist():
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    for patterns in [*matrix.SLOW_TESTS.values(), *matrix.FURTHER_CASES.values()]:
        for pattern in patterns:
            path, _, test = pattern.removeprefix("!").partition("::")
            assert "*" in path or (ROOT / "tests" / path).exists(), pattern
            assert not test.startswith("test_") or f"def {test.partition('(')[0]}(" in sources, pattern


@pytest.mark.parametrize(("options", "expected"), [([], "a1 d f g"), (["--slow"], "b"), (["--rest"], "c e")])
def test_each_case_is_in_one_part(tmp_path, options, expected):
    (tmp_path / "test_cases.py").write_text(CASES)
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTEST_ADDOPTS": None}
    done = run_command("-m", "pytest", "-p", "tests.conftest", "--collect-only", "-q", *options, cwd=tmp_path, env=env)
    chosen = [line.partition("[")[2][:-1] for line in done.stdout.splitlines() if line.endswith("]")]
    assert chosen == expected.split(), done.stdout + done.stderr
