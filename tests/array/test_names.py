"""Our names and signatures against NumPy's."""

import ast
import collections
import inspect

import numpy as np
import pytest

import highlevel.array as xp
from tests.array.beside import Case
from tests.array.test_beside_numpy import FILES, lines_of
from tools import numpy_names

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(
        f"NumPy {numpy_names.VERSION} has" not in numpy_names.PAGE.read_text(encoding="utf-8"),
        reason="we follow the signatures of another version of NumPy",
    ),
]
MODULES = {"": (xp, np), "fft.": (xp.fft, np.fft), "linalg.": (xp.linalg, np.linalg)}
MODULES["lib.stride_tricks."] = xp.lib.stride_tricks, np.lib.stride_tricks


def functions():
    """Ours and NumPy's, by their name."""
    for prefix, (ours, theirs) in MODULES.items():
        for name in ours.__all__:
            if (
                name[0] != "_"
                and inspect.isfunction(own := getattr(ours, name))
                and getattr(theirs, name, own) is not own
            ):
                yield prefix + name, own, getattr(theirs, name)


def differences(ours, theirs):
    """Where a call that NumPy takes could fail here, or mean something else."""
    mine, wanted = (list(inspect.signature(one).parameters.values()) for one in (ours, theirs))
    by_name = {one.name: one for one in mine if one.kind is not one.POSITIONAL_ONLY}
    takes_any = any(one.kind is one.VAR_KEYWORD for one in mine)
    for place, one in enumerate(wanted):
        if one.kind is one.VAR_KEYWORD or (one.kind is one.KEYWORD_ONLY and takes_any and one.name not in by_name):
            continue
        found = by_name.get(one.name) if one.kind is one.KEYWORD_ONLY else mine[place] if place < len(mine) else None
        if found is None or (one.kind is not one.KEYWORD_ONLY and found.kind is one.KEYWORD_ONLY):
            yield f"lacks {one}"
        elif one.kind is one.POSITIONAL_OR_KEYWORD and one.name not in by_name:
            yield f"has {found.name} for {one.name}"
        elif one.default is not one.empty and found.default is one.empty:
            yield f"needs {one.name}"
        elif type(one.default) in (bool, int, float, str) and found.default != one.default:
            yield f"has {found.name}={found.default!r} for {one}"


def has_signature(function):
    try:
        return bool(inspect.signature(function))
    except ValueError:
        return False


def test_the_manuals_table_is_current():
    assert numpy_names.PAGE.read_text(encoding="utf-8") == numpy_names.page(), "run python -m tools.numpy_names"
    assert [name for name in numpy_names.REASONS if hasattr(xp, name)] == []


def test_the_functions_have_numpys_signatures():
    pairs = [(name, ours, theirs) for name, ours, theirs in functions() if has_signature(theirs)]
    assert len(pairs) > 300
    assert [f"{name} {one}" for name, ours, theirs in pairs for one in differences(ours, theirs)] == []


def test_arrays_have_numpys_members():
    members = [name for name in dir(np.ndarray) if not name.startswith("_")]
    assert [name for name in members if not hasattr(xp.ndarray, name)] == ["getfield", "setfield"]  # of records
    methods = [name for name in members if inspect.isfunction(getattr(xp.ndarray, name, None))]
    found = [
        f"{name} {one}" for name in methods for one in differences(getattr(xp.ndarray, name), getattr(np.ndarray, name))
    ]
    assert found == []


def test_each_function_and_keyword_is_run_beside_numpy():
    known = {name: ours for name, ours, _ in functions()}
    used = collections.defaultdict(set)
    for node in [node for file in FILES for line in lines_of(file) for node in ast.walk(ast.parse(Case.of(line).code))]:
        if isinstance(node, ast.Call) and (function := known.get(ast.unparse(node.func).removeprefix("np."))):
            names = [
                one.name for one in inspect.signature(function).parameters.values() if one.kind is not one.KEYWORD_ONLY
            ]
            used[function] |= {*names[: len(node.args)], *(one.arg for one in node.keywords)}
    unused = []
    for name, ours, theirs in functions():
        wanted = set(inspect.signature(theirs).parameters) if has_signature(theirs) else set()
        own = {key for key, one in inspect.signature(ours).parameters.items() if one.kind is not one.VAR_KEYWORD}
        unused += [name] if ours not in used else [f"{name}({key})" for key in sorted((own & wanted) - used[ours])]
    assert unused == []
