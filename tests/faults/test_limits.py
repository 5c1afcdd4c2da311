"""Input beyond a limit is refused, or scanned no further, under a cap on memory and time."""

import textwrap

import numpy as np
import pytest

import highlevel as hl
from tests.support import output_of

pytestmark = pytest.mark.once

CAPPED = """
import pathlib, resource, sys, numpy as np, highlevel as hl
if hl.current_device().type == "CPU":  # A GPU's driver reserves address space as it goes.
    hl.load("__kernel void k(__global int *a) { *a = 1; }")([0])
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + (800 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
def header(name, text):
    pathlib.Path(name).write_text(text)
def attempt(action):
    try:
        action()
        print("done")
    except hl.Error as error:
        print(type(error).__name__, str(error)[:400].replace("\\n", " "))
"""


def capped(text, folder):
    return output_of(CAPPED + textwrap.dedent(text), cwd=folder).splitlines()


def test_sources(tmp_path):
    text = """
        attempt(lambda: hl.load(" " * (17 << 20)))
        with open("huge.cl", "wb") as file:
            file.truncate(1 << 40)
        attempt(lambda: hl.load("huge.cl"))
        attempt(lambda: hl.load('#include "huge.cl"'))
        for n in range(200):
            header(f"deep{n}.h", f'#include "deep{n + 1}.h"')
            header(f"wide{n}.h", f'#include "wide{n + 1}.h"\\n' * 2 * (n < 40))
        attempt(lambda: hl.load('#include "deep0.h"'))
        attempt(lambda: hl.load('#include "wide0.h"'))
    """
    lines = capped(text, tmp_path)
    assert len(lines) == 5
    assert all(line.startswith("BuildError") and "limit" in line for line in lines)


def test_guarded_headers_that_include_each_other_many_times_are_no_burden(tmp_path):
    text = """
        for n in range(60):
            header(f"{n}.h", f"#ifndef H{n}\\n#define H{n}\\n" + f'#include "{n + 1}.h"\\n' * 2 * (n < 59) + "#endif")
        attempt(lambda: hl.load('#include "0.h"\\n__kernel void k(int n) {}'))
    """
    assert capped(text, tmp_path) == ["done"]


def test_the_scanner_gives_up_on_what_would_take_for_ever(tmp_path):
    text = r"""
        doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60)) + "M60"
        pasting = "#define P(x) x##x\n#define Q(x) P(x)\n" + "Q(" * 60 + "a" + ")" * 60
        nested = "#define F(x) x\n" + "F(" * 100_000 + ")" * 100_000
        texts = [doubling, pasting, nested, "#if " + "(" * 100_000, '"\\' * 500_000, "/*" * 500_000]
        texts += ["struct {" * 50_000, "\n" * 500_000, " " * 500_000 + "x", "#if 1\n" * 50_000]
        for text in [*texts, "#define A" + " " * 500_000 + "("]:
            attempt(lambda: hl.prepare_program(text + "\ntypedef int mint;"))
    """
    assert set(capped(text, tmp_path)) == {"done"}


def test_allocations(tmp_path):
    text = """
        one = hl.load("__kernel void k(__global char *a) { *a = 1; }").using(threads=1)
        nested = [0]
        nested[0] = nested
        attempt(lambda: one(hl.out((1 << 40, 1 << 40))))
        attempt(lambda: one(range(1 << 50)))
        attempt(lambda: one(nested))
        attempt(lambda: hl.Memory.allocate((0, 1 << 70), "u1").get())
        if hl.current_device().type == "CPU":
            attempt(lambda: one(hl.out(3 << 29)))
            attempt(lambda: one(hl.Memory.allocate(3 << 29, "i1")).a[:1].get())
        attempt(lambda: one([0]))
    """
    *refusals, last = capped(text, tmp_path)
    assert all(line.startswith(("DeviceError", "ArgumentError")) for line in refusals), refusals
    assert last == "done"


def test_pools_are_bounded():
    from highlevel._memory.pool import Pool

    pool, kept = Pool(limit=100), np.empty(0)
    for size in (40, 40, 30, 101):
        pool.make(size, np.empty(0), lambda size=size: f"block of {size}")
    pool.trim()
    assert [pool.take(size, kept) for size in (101, 40, 40, 30)] == [None, "block of 40", None, "block of 30"]


def test_a_name_cannot_become_python_code():
    function = hl.load(
        "__kernel void exec(int import, int __class__, int None, __global int *values) { *values = None; }"
    )
    assert function(import_=1, __class__=2, None_=3, values=[0]).values[0] == 3


@pytest.mark.slow
def test_long_expressions_do_not_overflow_the_compilers_stack():
    script = """
        import highlevel as hl
        for expression in ("+".join(["a[1]"] * 50_000), "(int)" * 20_000 + "a[1]"):
            print(hl.load("__kernel void k(__global int *a) { a[0] = %s; }" % expression)([0, 1], threads=1).a[0])
    """
    assert output_of(script).split() == ["50000", "1"]
