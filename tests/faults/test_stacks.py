"""What would overflow a stack of the driver's is refused, with its size and the limit. What fits runs."""

import re
import sys

import pytest

import highlevel as hl
from highlevel._source.nesting import depth_of
from tests.support import output_of

needs_pocl = pytest.mark.skipif(
    "hl.current_device().platform.name != 'Portable Computing Language' or sys.platform != 'linux'",
    reason="only PoCL keeps private data on a stack",
)
PRIVATE = """
import numpy as np, highlevel as hl
def attempt(length, middle="", index="a[i]", **options):
    source = '''enum { N = %s };
    __kernel void k(__global int *a, int n) {
        int p[N], i = get_global_id(0);
        p[1] = 1;
        %s
        a[i] = p[%s];
    }''' % (length, middle, index)
    try:
        print(hl.load(source)(np.ones(256, np.int32), 9, **options).a.sum())
    except hl.ArgumentError as error:
        print(error)
FILL = "for (int j = 0; j < n; j++) p[j] = j; barrier(CLK_GLOBAL_MEM_FENCE);"
"""


def numbers_in(refusal):
    return map(int, re.search(r"needs (\d+) bytes of private data, .* is (\d+)", refusal).groups())


@pytest.mark.slow
@needs_pocl
def test_private_data_on_ordinary_stacks():
    script = """
attempt(16384, FILL, block=256)
attempt("sizeof(int) << 20", FILL)
attempt(16384, FILL, block=64)
attempt(16384, FILL)
attempt(1 << 20, index=1, block=256)  # The optimiser removes this array.
"""
    limits = "import resource as r\nr.setrlimit(r.RLIMIT_AS, (1 << 40,) * 2)"
    stack = "import resource as r; r.setrlimit(r.RLIMIT_STACK, (8 << 20, r.getrlimit(r.RLIMIT_STACK)[1]))"
    block, item, *sums = output_of(limits + PRIVATE + script, preexec_fn=lambda: exec(stack)).splitlines()
    for refusal, who in [(block, "a block of 256"), (item, "one work-item")]:
        assert who in refusal
        assert list(numbers_in(refusal)) == pytest.approx([16 << 20, 8 << 20], rel=0.01)
    assert sums == ["256"] * 3


@needs_pocl
def test_private_data_on_large_stacks():
    script = "attempt(1 << 22, FILL, block=256); attempt(16384, FILL, block=256)"
    refusal, total = output_of(PRIVATE + script).splitlines()
    size, limit = numbers_in(refusal)
    assert size == pytest.approx(4 << 30, rel=0.01)
    assert 16 << 20 < limit <= 2 << 30
    assert total == "256"


def doubled(first, joint, times):
    return f"#define M0 {first}\n" + "".join(f"#define M{n + 1} M{n} {joint} M{n}\n" for n in range(times))


@pytest.mark.once
@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("x" + " + x" * 9999, 10_000),
        ("x * a[i + 1] * 2" + " - x * a[i + 1] * 2" * 9999, 10_000),
        ("f((x" + ", x" * 9999 + "))", 10_000),
        ("x += " * 10_000 + "1", 10_000),
        ("x ? 1 : " * 10_000 + "0", 10_000),
        ("(int)" * 10_000 + "x", 70_000),
        ("!" * 10_000 + "x", 40_000),
        ("(" * 100 + "x" + (" + x" * 100 + ")") * 100, 10_000),
        (doubled("x", "&&", 40) + "M40", 2**40),
        (doubled("x", ",", 20) + "a = (M20);", 2**20),
        ("#define D(x) x + x\n" + "D(" * 30 + "1" + ")" * 30, 2**30),
        (doubled("x", "+", 20) + "#define JOIN(a, b) a##b\nJOIN(M, 20)", 2**20),
        # These are long, and not deep.
        ("int a[] = {1" + ", -1" * 10_000 + "};", 0),
        (doubled("1", ",", 20) + "int a[] = {M20};", 0),
        (doubled("x += 1", ";", 20) + "M20;", 0),
        ("#define D(x) (x + x)\n" + "D(" * 20 + "1" + ")" * 20, 0),
        ("/* " + "+x" * 10_000 + "*/", 0),
        ("#if 0\n" + "+x" * 10_000 + "\n#endif", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_depth_of_an_expression(text, terms):
    assert depth_of(text, None, 1000) == pytest.approx(terms, rel=0.01, abs=100)


@pytest.mark.once
def test_an_expression_beyond_the_limit_is_refused():
    source = "#ifdef __OPENCL_VERSION__\n" + doubled("TERM", "+", 21) + "#endif\n__kernel void k(int x) { x = M21; }"
    limit = r"\d+" if sys.platform == "win32" else "900000"
    with pytest.raises(hl.BuildError, match=rf"a sum of 20971\d\d terms, and the limit is {limit}"):
        hl.load(source, options="-DTERM=x")
