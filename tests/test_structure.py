"""Imports point one way, and each package needs only what it says."""

import ast
import collections
import functools
import graphlib
import sys
from importlib.util import resolve_name

import pytest

import highlevel as hl
import rawcl
from tests.support import ROOT

pytestmark = pytest.mark.once

# A part may import those before it. docs/architecture.md describes each.
ORDER = """_errors _limits _cache _codegen symbolic _source _bounds _values _driver _streams _memory _contexts _data
_build _launch _calls array language _loading numba _public examples opencllink _cli _notebook _pyinstaller
testing __main__ __init__""".split()  # noqa: SIM905
WITHOUT_OPENCL = {"_errors", "_limits", "_cache", "_codegen", "symbolic", "_source", "_bounds", "_values"}
EXTRAS = {"highlevel._cli.render": {"PIL"}, "highlevel.testing": {"pytest"}, "highlevel._notebook": {"IPython"}}
EXTRAS |= {f"highlevel._pyinstaller.hook-{package}": {"PyInstaller"} for package in ("highlevel", "rawcl")}


@pytest.fixture(scope="module", autouse=True)
def forget_the_trees():
    """They would slow each later collection of garbage."""
    yield
    modules.cache_clear()


@functools.cache
def modules(folder):
    return [
        (".".join(path.relative_to(ROOT).with_suffix("").parts), ast.parse(path.read_text(encoding="utf-8")))
        for path in sorted((ROOT / folder).rglob("*.py"))
    ]


def imports(name, tree):
    """The full name of each thing that a module imports, anywhere in it, also if only for a type checker."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def packages(name, tree):
    return {imported.split(".")[0] for imported in imports(name, tree)} - sys.stdlib_module_names


def test_the_parts_of_highlevel_import_only_earlier_ones():
    for name, tree in modules("highlevel"):
        part = name.split(".")[1]
        for imported in imports(name, tree):
            if imported.startswith("highlevel.") and (other := imported.split(".")[1]) in ORDER:
                # The compiler takes NumPy's promotion from the arrays, and one kind of their ufuncs is compiled by it.
                is_compiled = (name, other) == ("highlevel.array._ufuncs.from_python", "language")
                assert is_compiled or ORDER.index(other) <= ORDER.index(part), f"{name} imports {imported}"
                assert part != "examples" or other in ("examples", "symbolic", "_public"), f"{name} imports {imported}"


@pytest.mark.parametrize("package", ["highlevel", "rawcl", "tools"])
def test_no_modules_import_each_other_in_a_circle(package):
    trees = dict(modules(package))

    def file_of(imported):
        while imported and not {imported, f"{imported}.__init__"} & trees.keys():
            imported = imported.rpartition(".")[0]
        return imported if imported in trees else f"{imported}.__init__"

    needs = {name: set(map(file_of, imports(name, tree))) - {name} for name, tree in trees.items()}
    graphlib.TopologicalSorter(needs).prepare()  # It raises with a circle's files.
    assert any(needed & trees.keys() for needed in needs.values())


def test_the_folders_of_the_arrays_import_one_way():
    for name, tree in modules("highlevel/array"):
        below = {"_core": ["_core"], "_algorithms": ["_core", "_algorithms"]}.get(name.split(".")[2])
        for imported in imports(name, tree) if below else ():
            assert not imported.startswith("highlevel.array") or imported.split(".")[2] in below, f"{name}: {imported}"


def test_a_class_name_has_one_meaning():
    places = collections.defaultdict(list)
    for name, tree in modules("highlevel"):
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(name)
    repeated = {name: files for name, files in places.items() if len(files) > 1}
    # Both were released under this name.
    assert repeated == {"Function": ["highlevel._calls.function", "highlevel.symbolic._functions"]}


def test_only_the_prepared_launch_enqueues_a_kernel():
    users = [
        name
        for name, tree in modules("highlevel")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and ast.unparse(node).endswith(("commands.launch", "EnqueueNDRangeKernel"))
    ]
    assert users == ["highlevel._launch.prepared"]


def test_each_package_needs_only_what_it_declares():
    for name, tree in modules("rawcl"):
        assert packages(name, tree) <= {"rawcl"}, name
    for name, tree in modules("tools/generator"):
        assert packages(name, tree) <= {"tools"}, name
    for name, tree in modules("highlevel"):
        allowed = {"highlevel", "numpy"} | ({"rawcl"} if name.split(".")[1] not in WITHOUT_OPENCL else set())
        assert packages(name, tree) <= allowed | EXTRAS.get(name, set()), name


@pytest.mark.parametrize(
    ("folder", "alias", "package"), [("highlevel", "rawcl", rawcl), ("highlevel/examples", "hl", hl)]
)
def test_only_public_names_cross_a_boundary(folder, alias, package):
    for name, tree in modules(folder):
        used = {one.split(".")[1] for one in imports(name, tree) if one.startswith(f"{package.__name__}.")}
        used |= {
            node.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == alias
        }
        assert used <= {*package.__all__, "examples", "symbolic", "_public"}, name


# A public class can have no other public names than the released ones. So what other parts need of it starts with an
# underscore too, and is listed here under the part that owns it. No other such name crosses from one part to another.
SHARED = {
    "_driver": "_ask _sanitizes _shares_host_memory _simulated",  # of Device
    "_streams": "_block _wait",  # of Mark
    "_contexts": "_memories _programs _runtime",  # of Context
    "_data": "_allocation _context _dtype _nbytes _offset _shape _strides _form _token _is_loaded _live _part "
    "_find_part _is_aligned _lacks_part _needs_part _is_whole _has_integers _settle_kind _in_place _writable "
    "_is_contiguous _packed _unpack _store _awaits_memory",
    "_calls": "_kernel _function",  # of Function and Program
    "language": "_atomic_fmax _atomic_fmin",
}
OF_PYTHON = {"_ArgumentGroup", "_at_fork_reinit", "_exit", "_fields", "_getframe", "_is_owned", "_replace"}


def private_names(tree):
    """Those that a module defines, and those that it reads of other objects."""
    defined, read = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.alias):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("_"):
            (defined if getattr(node.value, "id", "") in ("self", "cls") else read).add(node.attr)
    return defined, read


def test_no_part_reaches_into_the_private_fields_of_another():
    defined, read = {}, {}
    for name, tree in modules("highlevel"):
        own, others = private_names(tree)
        defined.setdefault(name.split(".")[1], set()).update(own)
        read[name] = others
    shared = {field for part, fields in SHARED.items() for field in fields.split() if field in defined[part]}
    assert shared == set(" ".join(SHARED.values()).split()), "these are listed, and their part does not have them"
    for name, fields in read.items():
        assert fields - defined[name.split(".")[1]] - shared - OF_PYTHON == set(), name
