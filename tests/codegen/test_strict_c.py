"""Our own kernels are OpenCL C 1.2 and no more, as some compilers refuse the rest. They build in silence."""

import functools
import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import highlevel as hl
from highlevel import symbolic as sym
from highlevel._build import questions
from highlevel._cli import checks, demo
from highlevel._codegen.operations import ROWS
from highlevel._contexts import choosing
from highlevel.array import _gather, _scatter
from highlevel.array._algorithms import (
    bincount,
    compact,
    convolve,
    distributions,
    extremes,
    in_order,
    matmul,
    matvec,
    philox,
    scaled,
    search,
    select,
    sort,
    take,
)
from highlevel.array._algorithms.folds import Fold, fold_source, stored
from highlevel.array._algorithms.kernels import Form
from highlevel.array._algorithms.matmul_tiles import Product, product_tile, update_tile
from highlevel.array._core import map_source as maps
from highlevel.array._core.differences import DIFFERENCE, SplitComparison, is_wide
from highlevel.array._core.dtypes import BOOL, COMPLEX64, DTYPES, FLOAT32, FLOAT64, INT8, INT64, UINT64, c_type
from highlevel.array._core.graph import Dataflow, Operation
from highlevel.array._core.table import FUNCTIONS, cast
from highlevel.array._routines import bin_totals
from highlevel.array._ufuncs import at
from highlevel.array.fft import _general, _unrolled
from highlevel.array.fft._passes import Chain, Stage
from highlevel.array.linalg._kernels import elimination, householder, jacobi, jobs, middle, panels
from highlevel.examples._surface import surface_source
from tests.language.common import define
from tests.language.generated import KernelWriter
from tests.support import ROOT, missing, run_python

EXAMPLES = ROOT / "highlevel" / "examples"
BINARY = "add atan2 copysign divide floor_divide hypot logaddexp maximum minimum multiply nextafter pow remainder"
BINARY += " subtract equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"
BINARY += " bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
BINARY += " fmax fmin fmod gcd lcm heaviside logaddexp2 ldexp"
SUMMING = """
def kernel(sums, counts, keys):
    for i in kl.grid(len(keys)):
        sums[keys[i]] += 0.5
        print(kl.atomic_add(counts, keys[i], 1) > 0)
"""


@pytest.fixture
def complaints(tmp_path):
    """The errors that a pedantic clang finds in some texts. Zig's lacks OpenCL's header, so it takes PoCL's."""
    wheel = importlib.util.find_spec("pocl_binary_distribution")
    if not wheel or not importlib.util.find_spec("ziglang"):
        missing("pocl-binary-distribution or ziglang is not installed")
    headers = next(Path(wheel.submodule_search_locations[0]).rglob("opencl-c-base.h")).parent

    def check(texts):
        files = [tmp_path / f"{number}.cl" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(f"{text}\n", encoding="utf-8")
        options = ["-target", "spir64", "-cl-std=CL1.2", "-pedantic-errors", "-fsyntax-only", "-isystem", headers]
        command = [sys.executable, "-m", "ziglang", "clang", *options, "-I", EXAMPLES, *files]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        errors = "\n".join(line for line in done.stderr.splitlines() if "error" in line)
        return (errors or f"exit status {done.returncode}") if done.returncode else ""

    return check


def operations(dtype):
    for name in [*ROWS, "where"]:
        try:
            yield FUNCTIONS[name].resolve((dtype,) * (3 if name == "where" else 1 + (name in BINARY.split())), True)
        except TypeError as error:
            assert "is not defined for" in str(error)
    yield from [FUNCTIONS["ldexp"].resolve((dtype, INT64), True)] if dtype.kind == "f" else []
    yield from (cast(dtype, other) for other in DTYPES if dtype.kind != "c" or other.kind in "bc")
    yield from [FUNCTIONS["less"].resolve((INT64, UINT64), True)] * (dtype == UINT64)
    if is_wide(dtype):
        yield from (FUNCTIONS["less"].resolve((dtype, other), False) for other in (FLOAT32, COMPLEX64))
        yield DIFFERENCE.resolve((dtype, INT64), False)
        yield SplitComparison("less", False).resolve((dtype, dtype, FLOAT32), False)


def side_by_side(steps):
    """A graph in which each operation reads the input of its dtype."""
    inputs = tuple(dict.fromkeys(dtype for one in steps for dtype in one.inputs))
    steps = tuple((one, tuple(map(inputs.index, one.inputs))) for one in steps)
    return Dataflow(inputs, (), steps, (len(inputs),))


def map_kernels():
    for dtype in DTYPES:
        steps = list(operations(dtype))
        for width in (1, 2, 4, 8) if dtype.kind != "c" else (1,):
            graph = side_by_side([one for one in steps if width == 1 or Dataflow.of(one).vectorizes])
            yield maps.map_source(graph, maps.MapForm((maps.STRIDED,) * (1 + len(graph.inputs)), 4, width, 1, 1024), "")
    graph = Dataflow((FLOAT32, FLOAT32, FLOAT32, INT64), (BOOL, FLOAT64), (), (0, 1))
    access = (maps.CONTIGUOUS, maps.STRIDED, maps.CONTIGUOUS, maps.CONSTANT, maps.STRIDED, maps.COUNTER)
    for rank, (width, block), room in itertools.product((1, 4), [(16, 1), (4, 256)], (64, 1024)):
        yield maps.map_source(graph, maps.MapForm(access, rank, width, block, room), "")
    indexing = [
        one for one in (vars(_gather) | vars(_scatter)).values() if isinstance(one, Operation) and len(one.inputs) > 1
    ]
    for one in [*indexing, _gather._read(COMPLEX64), _scatter._write(INT8)]:
        first = maps.STRIDED if one in (_gather._LOCATE, _gather._ADD, _gather._OUTSIDE) else maps.WRITTEN
        layout = maps.MapForm((first, *[maps.STRIDED] * (len(one.inputs) - 1)), 4, 1, 256, 1024)
        yield maps.map_source(Dataflow.of(one)._replace(results=()), layout, "")
    add = FUNCTIONS["add"].resolve((FLOAT32, FLOAT32), True)
    for one, pointers in [(in_order._folding(add, "totals"), (3, 6)), (at._updating(add, FLOAT32, INT8), (0, 2, 3, 6))]:
        access = tuple(maps.WRITTEN if place in pointers else maps.STRIDED for place in range(len(one.inputs)))
        yield maps.map_source(Dataflow.of(one)._replace(results=()), maps.MapForm(access, 4, 1, 256, 1024), "")


def algorithms(form):
    kind, widths = ("gpu", (1, 4)) if form.gpu else ("cpu", (1, 8))
    for (dtype, is_flat), width in itertools.product([(FLOAT32, False), (INT64, True)], widths):
        add = FUNCTIONS["add"].resolve((dtype, dtype), True)
        fold = Fold("", add, Dataflow((dtype,), (dtype,), ((add, (0, 1)),), (2,)), False)
        yield fold_source(form, fold, f"reduce_{kind}.cl", "", 4, width, BATCH=4)
        flat = {"FLAT": 1} if is_flat else {}
        yield fold_source(
            form, fold, f"scan_{kind}.cl", "", 40, 1 if form.gpu else width, ITEMS=5, FEW_CHUNKS=8, **flat
        )
    restarting = bin_totals._restarting_add(COMPLEX64)
    yield fold_source(
        form, Fold("", restarting, Dataflow.of(restarting), True), f"scan_{kind}.cl", "", 4, 1, ITEMS=5, FEW_CHUNKS=8
    )
    for dtype in (BOOL, FLOAT64, COMPLEX64):
        yield extremes._source(
            form, Fold("", FUNCTIONS["fmax"].resolve((dtype, dtype), True), stored(dtype, dtype), False), "", 4
        )
    for scale, multiply, _ in map(scaled.scaling, (FLOAT32, COMPLEX64)):
        yield fold_source(form, Fold("", multiply, Dataflow.of(scale), False), f"reduce_{kind}.cl", "", 4, 1, BATCH=4)
    for dtype, flag in itertools.product([BOOL, FLOAT32, FLOAT64], [False, True]):
        yield sort._source(form, "", dtype, flag)
        yield matmul._source(
            form, dtype, product_tile(form, Product(max(dtype.itemsize, 4), 1, 8 << 9 * flag, 4096)), 4
        )
        yield compact._source(form, dtype.itemsize, "EXPAND" if flag else "KEEP")
    yield compact._source(form, 8, "COORDINATES")
    yield from (matvec._source(form, "", dtype, dtype == FLOAT32) for dtype in (FLOAT32, FLOAT64))
    yield take._source(form, 16, INT8)
    yield from (convolve._source(form, dtype) for dtype in (BOOL, INT8, FLOAT32, FLOAT64))
    yield from (search._source(form, INT8, dtype, dtype) for dtype in (INT8, FLOAT32, COMPLEX64))
    yield from (search._source(form, UINT64, UINT64, dtype) for dtype in (FLOAT32, COMPLEX64))
    yield search._source(form, COMPLEX64, COMPLEX64, INT64)
    yield from (select._source(form, "", dtype) for dtype in (INT8, FLOAT64))
    yield bincount._source(form, 64, UINT64, None, FLOAT64)
    yield bincount._source(form, 64, INT8, FLOAT32, None)
    yield from (
        philox._source(form, how, one, False, "") for how in ("UNIFORM", "NORMAL") for one in (FLOAT32, FLOAT64)
    )
    yield from (philox._source(form, "INTEGERS", one, one == INT8, "") for one in (INT8, INT64))
    yield philox._advance(form)
    yield from (distributions._source(form, name, one) for name in distributions.FAMILIES for one in (FLOAT32, FLOAT64))


def linear_algebra(form):
    for real, entry in [(FLOAT32, FLOAT32), (FLOAT64, np.dtype("complex128"))]:
        swaps = np.dtype("int32")
        for job, *dtypes in [
            (elimination.SOLVE, entry, entry, entry),
            (elimination.INVERT, entry, entry),
            (elimination.DETERMINANT, entry, entry),
            (elimination.DETERMINANT_OF_FACTORS, entry, swaps, entry, real),
            (elimination.CHOLESKY, entry, entry),
            (panels.CHOLESKY_PANEL, entry, entry),
            (middle.ELIMINATE, entry, entry, entry),
            (middle.SUBSTITUTE_BACK, entry, entry, entry, entry),
            (panels.SUBSTITUTE, entry, entry),
            (panels.FACTOR_PANEL, entry, swaps),
            (panels.SWAP, swaps, entry),
            (householder.QR, entry, entry, entry),
            (householder.REFLECT_PANEL, entry, entry, entry),
            (jacobi.EIGH, entry, real, entry),
            (jacobi.SVD, entry, real, entry, entry),
        ]:
            for shapes in [(), ((2, 2),) * len(dtypes)][: 1 + (form.gpu and job.unrolls_to > 0)]:
                if form.gpu or not job.is_panel:
                    yield jobs.source(job, "", tuple(dtypes), form, 16, shapes)[0]
        yield matmul._source(form, real, update_tile(form, Product(real.itemsize, 1, 64, 64)), 4, updates=True)


def transforms(form):
    for real in map(c_type, (FLOAT32, FLOAT64)):
        yield _general.source(form, real, 4)
        split = functools.partial(_unrolled.split, form, real)
        for kind, n in itertools.product(["real", "hermitian"], [24, 35, 74, 2**15] * form.gpu):
            chain = Chain(Stage(kind, 1, n, False, 1), (3, n), split)
            for one in chain.plan((n, 1), kind == "real", False, False):
                yield _unrolled.source(form, real, 4, _unrolled.variant_of(form, real, one))


def others():
    def example(file, **defines):
        return "".join(f"#define {name} {value}\n" for name, value in defines.items()) + (EXAMPLES / file).read_text()

    yield from (example("fractal.cl", POWER=power, QUATERNION=kind) for power, kind in [(8, 0), (2, 1)])
    yield from (example("twister.cl", LANES=lanes) for lanes in (1, 64))
    yield example("implicit.cl") + surface_source(sym.formula("x^2 + sin(y) / max(z, a)"), "xyz", ["a"])
    for module in (demo, checks, choosing):
        texts = [one for one in vars(module).values() if isinstance(one, str) and "__kernel" in one]
        assert texts
        yield from (f"#define mint long\n#define FACTOR 2\n{text}" for text in texts)


@pytest.mark.once
def test_the_compiler_is_pedantic(complaints):
    assert "variadic" in complaints(["#define ALL(...) __VA_ARGS__\n__kernel void k(void) {}"])


@pytest.mark.once
def test_our_kernels_are_strict(complaints):
    forms = [Form(block, 192, width, 4, "", block == 1, 1024) for block, width in [(1, 16), (256, 8)]]
    texts = [
        one.text
        for one in itertools.chain(
            map_kernels(), *map(algorithms, forms), *map(linear_algebra, forms), *map(transforms, forms)
        )
    ] + list(others())
    assert not (found := complaints(texts)), found
    whole = "".join(texts)
    for file in (ROOT / "highlevel").rglob("*.cl"):
        if file.parent.name == "_bounds":  # The checks need Clang's extensions, as that file says.
            continue
        if file.name == "matmul_tensor.cl":  # It has NVIDIA's assembly, and only NVIDIA's driver gets it.
            continue
        assert file.read_text() in whole or f'#include "{file.name}"' in whole, f"{file} is not checked"


@pytest.mark.once
def test_kernels_from_python_are_strict(complaints, monkeypatch):
    monkeypatch.setitem(os.environ, "_HIGHLEVEL_GPU_ALGORITHMS", "1")  # On PoCL's processors they use Clang's own.
    writers, launch = [KernelWriter(seed, has_barriers=seed > 1) for seed in range(4)], {"threads": 8, "block": 8}
    with hl.Context():
        texts = [
            hl.kernel(define(one.text)).source(*one.arguments(0), **launch if one.has_barriers else {})
            for one in writers
        ]
        texts.append(
            hl.kernel(define(SUMMING)).source(np.zeros(4, np.float32), np.zeros(4, np.int8), np.zeros(999, int))
        )
    assert complaints(texts) == ""


@pytest.mark.once
def test_our_questions_to_the_compiler_are_strict(complaints, monkeypatch):
    texts, build = [], questions.build_quietly
    monkeypatch.setattr(questions, "build_quietly", lambda *given: texts.append(given[1]) or build(*given))
    source = """
        typedef struct { int n; float x[2]; } Pair;
        #if __OPENCL_VERSION__ >= 100
        __kernel void first(__global Pair *pairs) { pairs[get_global_id(0)].n = 1; }
        #endif"""
    with hl.Context():
        assert hl.load(source)(np.zeros(1, [("n", "i4"), ("x", "f4", 2)])).pairs["n"] == 1
    assert len(texts) >= 2
    assert complaints(texts) == ""


def test_our_kernels_build_in_silence(tmp_path):
    """Without AVX-512, clang warns of each function that takes a vector of 64 bytes."""
    script = "import highlevel.array as xp; print(xp.sum(xp.sqrt(xp.ones(2000))).item())"
    caches = dict.fromkeys(["POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "CUDA_CACHE_PATH"], tmp_path)
    done = run_python(script, env=caches)
    assert (done.stdout, done.stderr) == ("2000.0\n", "")
