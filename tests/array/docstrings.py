"""The examples in the installed NumPy's docstrings, each run on NumPy and on us.

`python -m tests.array.docstrings [NAME...]` lists the differences, and prints the share that agree.
"""

import ast
import collections
import contextlib
import doctest
import io
import linecache
import os
import re
import sys
import tempfile
import warnings
import zlib

import numpy as np

import highlevel as hl
import highlevel.array as xp
from tests.array import beside

AGREES, FORCED, OPEN, DIFFERS = "agrees", "needs what a device lacks", "is not defined by NumPy", "differs"
# What our errors say where a device cannot follow.
LACKS = re.compile(
    "cannot hold|not numbers|is no number|is not a dtype|has no '|has no `|no counterpart|masked values|"
    "another library|expected an array or a number|reports no floating|over a buffer|cannot be viewed as|"
    "out must be an array on the device|cannot reach|since a device|a device needs|reaches from byte|a directive is|"
    "hold only numbers|takes no signature|_umath_linalg"
)
# For some names, the examples that show what NumPy does not promise, or what depends on rounding.
NOT_PROMISED = {
    **dict.fromkeys(["all", "any"], r"id\(z\)"),
    **dict.fromkeys(["cumsum", "cumulative_sum"], r"\[-1\]"),  # They show the error of adding from left to right.
    **dict.fromkeys(["median", "percentile", "quantile", "nanmedian", "nanpercentile", "nanquantile"], "assert not"),
    **dict.fromkeys(["partition", "ndarray.partition", "argpartition", "unique_values"], ""),  # the order
    **dict.fromkeys(["linalg.eig", "linalg.eigvals"], "eig"),  # They are always complex, as from NumPy 2.5 on.
    "linalg.eigh": "eigenvectors|va",  # their phases
    "linalg.inv": r"inv\(a\)|cond|sigma",  # of a singular matrix
    "array_repr": "",
    "fromfile": "fname",
    "ndarray.resize": r"resize\(\(1, 1",  # NumPy refuses, since it would free memory that is in use.
    "lib.stride_tricks.sliding_window_view": "^x$",  # after a write to windows that overlap
    "ufunc.signature": "matmul",
}
UNDEFINED = re.compile(r"random|\brng\b|empty|ndarray\(")  # These give other values each time, or in another stream.


def documented():
    """NumPy's objects that we have in our own way, by their name."""
    found = {}
    holders = [("", xp, np), ("ndarray.", xp.ndarray, np.ndarray), ("ufunc.", xp.ufunc, np.ufunc)]
    holders += [("fft.", xp.fft, np.fft), ("linalg.", xp.linalg, np.linalg)]
    for prefix, ours, theirs in [*holders, ("lib.stride_tricks.", xp.lib.stride_tricks, np.lib.stride_tricks)]:
        for name in getattr(ours, "__all__", None) or dir(ours):
            thing = getattr(theirs, name, None)
            is_ours = thing is not getattr(ours, name) and not isinstance(thing, type(np))
            if name[0] != "_" and is_ours and ">>>" in (getattr(thing, "__doc__", None) or ""):
                found.setdefault(thing.__doc__, prefix + name)
    return {name: text for text, name in found.items()}


class Side:
    """The variables of one docstring's examples, in one of the two namespaces."""

    def __init__(self, namespace, folder):
        self.names, self.namespace, self.folder = {"np": namespace, "__name__": "example"}, namespace, folder
        os.mkdir(folder)

    def run(self, source):
        source = source.replace("/tmp/", self.folder.replace("\\", "/") + "/")
        source = re.sub(r"^(import|from) numpy\b(?!\.)", rf"\1 {self.namespace.__name__}", source)
        source = re.sub(r"^from numpy\.lib\.stride", f"from {self.namespace.__name__}.lib.stride", source)
        before = os.getcwd()
        try:
            os.chdir(self.folder)  # Some examples write files.
            *statements, last = ast.parse(source).body or [ast.parse("None").body[0]]
            statements += [] if isinstance(last, ast.Expr) else [last]
            file = f"<example {zlib.crc32(source.encode())}>"  # `vectorize` reads the source of a function.
            linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
            with contextlib.redirect_stdout(io.StringIO()):
                exec(compile(ast.Module(statements, []), file, "exec"), self.names)
                if isinstance(last, ast.Expr):
                    return eval(compile(ast.Expression(last.value), file, "eval"), self.names)
            return [self.names.get(name) for name in stored_by(source)] if isinstance(last, ast.Assign) else None
        except Exception as error:
            return error
        finally:
            os.chdir(before)


def stored_by(source):
    return sorted(
        {
            node.id
            for node in ast.walk(ast.parse(source))
            if isinstance(getattr(node, "ctx", 0), ast.Store) and isinstance(node, ast.Name)
        }
    )


def agree(ours, theirs, has_values):
    if isinstance(theirs, Exception) or isinstance(ours, Exception):
        kind = next((kind for kind in beside.KINDS if isinstance(theirs, kind)), type(theirs))
        assert isinstance(theirs, Exception) and isinstance(ours, kind), f"{ours!r} for {theirs!r}"
    elif isinstance(theirs, (tuple, list)):
        assert isinstance(ours, (tuple, list)) and len(ours) == len(theirs), f"{ours!r} for {theirs!r}"
        for pair in zip(ours, theirs, strict=True):
            agree(*pair, has_values)
    elif isinstance(ours, xp.Array):
        assert isinstance(theirs, (np.ndarray, np.generic, int, float, complex)), f"an array for {theirs!r}"
        expected = np.asarray(theirs)
        assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype), f"{ours!r} for {theirs!r}"
        if has_values:
            beside.same_values(ours.get(), expected, {"eps": 2000 if expected.itemsize > 2 else 4})
    elif has_values and isinstance(
        theirs, (np.ndarray, np.generic, int, float, complex, str, bytes, np.dtype, type(None))
    ):
        ours = re.sub(r"^Array", "array", ours) if isinstance(ours, str) else ours
        is_near = isinstance(theirs, (float, complex)) and np.isclose(ours, theirs)
        is_near or np.testing.assert_equal(ours, theirs)


def outcomes(name, text):
    """For each example that NumPy itself can run here: its source, its verdict, and what differs."""
    lacking, undefined = set(), set()
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(),
        np.printoptions(),
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("ignore")
        theirs, ours = Side(np, os.path.join(folder, "numpy")), Side(xp, os.path.join(folder, "ours"))
        for example in doctest.DocTestParser().get_examples(text):
            source = example.source.strip()
            if (
                re.match(r"(import|from) (?!numpy|io|tempfile|math|decimal|fractions|collections)", source)
                or source == "import numpy as np"
            ):
                continue
            expected = theirs.run(source)
            if isinstance(expected, Exception) and example.exc_msg is None:
                continue
            got, words = ours.run(source), set(re.findall(r"\w+", source))
            has_values = not UNDEFINED.search(source) and not words & undefined
            changed = set(stored_by(source)) or (words & ours.names.keys()) - {"np", "__name__"}
            undefined = undefined | changed if not has_values else undefined - set(stored_by(source))
            try:
                agree(got, expected, has_values)
                lacking -= set(stored_by(source))
                yield source, AGREES, ""
            except AssertionError as error:
                is_forced = (isinstance(got, (hl.Error, AttributeError)) and LACKS.search(str(got))) or words & lacking
                lacking |= {*stored_by(source), *changed} if is_forced else set()
                is_open = name in NOT_PROMISED and re.search(NOT_PROMISED[name], source)
                yield source, FORCED if is_forced else OPEN if is_open else DIFFERS, " ".join(str(error).split())[:300]


if __name__ == "__main__":
    counts = collections.Counter()
    for name, text in documented().items():
        for source, verdict, detail in outcomes(name, text) if name in sys.argv or not sys.argv[1:] else ():
            counts[verdict] += 1
            if verdict != AGREES:
                print(f"{name} {verdict}: {' '.join(source.split())} -> {detail}")
    print(*(f"{verdict}: {count} ({count / counts.total():.1%})" for verdict, count in counts.items()), sep="\n")
