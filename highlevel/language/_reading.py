"""The first stage: a Python function's syntax tree, and where its free names live."""

from __future__ import annotations

import ast
import builtins
import contextlib
import dis
import functools
import importlib
import inspect
import linecache
import os
import sys
import warnings
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from .._cache import Cache
from .._errors import BuildError
from ._faults import PythonLine

ABSENT: Any = object()  # the value of a name that has none
_Definition = ast.FunctionDef | ast.Lambda
_LIBRARIES = ("highlevel", "numpy", "math", "cmath", "builtins", "operator")
_found: Cache[tuple[CodeType, str], tuple[_Definition, dict[int, str]]] = Cache(1024)


class PythonSource:
    """A function as the compiler reads it. A pickle has its text, and the present values of the names that it uses."""

    def __init__(self, function: FunctionType) -> None:
        code = function.__code__
        self.function: FunctionType | None = function
        self.name, self.doc, self.file = function.__name__, function.__doc__, code.co_filename
        self.tree, self.lines = _definition_of(function)
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.globals: dict[str, Any] = function.__globals__
        self.cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self.locals = frozenset(code.co_varnames + code.co_cellvars)
        self.is_ours = str(function.__module__).startswith("highlevel.")  # Errors point at the line that called it.

    def line(self, number: int) -> str:
        return self.lines.get(number, "").strip()

    def __getstate__(self) -> dict[str, Any]:
        return _sendable(self, {}).__dict__


def read_kernel(function: FunctionType) -> PythonSource:
    source = PythonSource(function)
    for one in source.signature.parameters.values():
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            raise first_line(source).refusal(f"a kernel cannot take {one}: name each parameter, or pass a tuple")
    return source


def first_line(source: PythonSource) -> PythonLine:
    return PythonLine(source.file, source.tree.lineno, source.name, source.line(source.tree.lineno))


@contextlib.contextmanager
def refusing_depth(source: PythonSource) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise first_line(source).refusal("it is nested too deeply: split a long `elif` chain or formula") from None


class _ModuleByName:
    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.name,)


def _is_plain_function(value: object) -> bool:
    """Whether it is a user's function, which is compiled when a kernel calls it."""
    return isinstance(value, FunctionType) and str(value.__module__).partition(".")[0] not in _LIBRARIES


def _sendable(source: PythonSource, made: dict[object, PythonSource]) -> PythonSource:
    """Another process may have neither the file, nor the module in which pickle would look for a helper."""
    sent = made[source.function] = object.__new__(PythonSource)

    def sendable(value: Any) -> Any:
        if isinstance(value, ModuleType):
            return _ModuleByName(value.__name__)
        if _is_plain_function(value):
            return made.get(value) or _sendable(PythonSource(value), made)
        return value

    values = dict(source.globals)
    for name, cell in source.cells.items():
        values[name] = contents_of(cell)
    body = source.tree.body if isinstance(source.tree.body, list) else [source.tree.body]
    used = {node.id for part in body for node in ast.walk(part) if isinstance(node, ast.Name)} - source.locals
    parameters = [
        one.replace(annotation=one.empty, default=sendable(one.default)) for one in source.signature.parameters.values()
    ]
    sent.__dict__.update(source.__dict__, function=None, cells={}, signature=inspect.Signature(parameters))
    sent.globals = {name: sendable(values[name]) for name in used if values.get(name, ABSENT) is not ABSENT}
    return sent


def contents_of(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def built_in(name: str) -> Any:
    return vars(builtins).get(name, ABSENT)


def _definition_of(function: FunctionType) -> tuple[_Definition, dict[int, str]]:
    code = function.__code__
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise BuildError(f"{function.__name__} yields or awaits, which a kernel cannot: store each value in an array")
    if found := _found[code, code.co_filename]:
        return found
    has_text = False
    for text in filter(None, _texts_of(function)):
        has_text = True
        for node in _definitions_in(text).get((code.co_name, code.co_firstlineno), ()):
            if _is_source_of(node, code):
                lines = text.split("\n")
                numbers = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                return _found.put((code, code.co_filename), (node, {at: lines[at - 1] for at in numbers}))
    if has_text and os.path.exists(code.co_filename):
        raise BuildError(f"{code.co_filename} has changed since {function.__name__} was defined: import it again")
    if getattr(sys, "frozen", False):
        advice = f"add module_collection_mode={{{function.__module__!r}: 'pyz+py'}} to PyInstaller's Analysis"
    else:
        advice = "put the function in a file or a notebook. At the prompt, Python keeps it from version 3.13 on"
    raise BuildError(f"the source of {function.__name__}, from {code.co_filename}, cannot be found: {advice}")


def _texts_of(function: FunctionType) -> Iterator[str]:
    """The texts that may hold its definition."""
    code, file = function.__code__, function.__code__.co_filename
    yield "".join(linecache.getlines(file, function.__globals__))
    linecache.checkcache(file)
    yield "".join(linecache.getlines(file, function.__globals__))
    if typed_in := getattr(linecache, "_getlines_from_code", None):  # at the prompt of Python 3.13
        yield "".join(typed_in(code))
    if file == "<string>":  # python -c
        yield from sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if bundle := getattr(sys, "_MEIPASS", None):  # PyInstaller's folder, into which our hook puts the sources
        yield "".join(linecache.getlines(os.path.join(bundle, file)))


@functools.lru_cache(maxsize=8)
def _definitions_in(text: str) -> dict[tuple[str, int], list[_Definition]]:
    """By the name and the first line that their code has."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them once already.
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    found: dict[tuple[str, int], list[_Definition]] = {}
    nodes: list[ast.AST] = [tree]
    has_lambdas = "lambda" in text
    for node in nodes:  # The list grows. Most nodes are expressions, which can hold only a lambda.
        nodes += [one for one in ast.iter_child_nodes(node) if has_lambdas or not isinstance(one, ast.expr)]
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(one.lineno for one in node.decorator_list)])
            found.setdefault((node.name, first), []).append(node)
    return found


def _is_source_of(node: _Definition, code: CodeType) -> bool:
    """A file may have been edited since it ran, and one line may hold several lambdas."""
    if any(name.startswith("@py") for name in code.co_varnames):  # pytest has rewritten its asserts.
        return True
    outer: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    outer.body[0].body = [node if isinstance(node, ast.FunctionDef) else ast.copy_location(ast.Expr(node), node)]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = compile(outer, code.co_filename, "exec", dont_inherit=True)
    except SyntaxError:
        return False
    inner = [one for part in _codes_in(module) for one in _codes_in(part) if one.co_name == code.co_name]
    return any(_bytes(one) == _bytes(code) or _outline(one) == _outline(code) for one in inner)


def _codes_in(code: CodeType) -> list[CodeType]:
    return [one for one in code.co_consts if isinstance(one, CodeType)]


def _bytes(code: CodeType) -> object:
    return code.co_code, code.co_names, code.co_varnames, repr(code.co_consts)


def _outline(code: CodeType) -> list[object]:
    """Its names, numbers and operators in order. How a call is made also depends on the rest of the file."""
    found: list[object] = [code.co_varnames]
    for one in dis.get_instructions(code):
        if one.opname.startswith(("BINARY", "INPLACE", "COMPARE", "UNARY", "RETURN", "IS_OP", "CONTAINS_OP")):
            found.append((one.opname, one.argrepr))
        elif one.opname.startswith(("LOAD", "STORE")) and not isinstance(one.argval, CodeType):
            found.append(repr(one.argval))
    return found
