"""Whatever we parse ourselves gives a result or one of our errors."""

import contextlib
import os
import random
import re

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st

import highlevel as hl
from highlevel._source import diagnostics
from highlevel._source.casts import casts_in
from highlevel._source.image_accesses import accesses
from highlevel._source.lexing import Unreadable, mask, tokenize
from highlevel._source.outline import outline_of
from highlevel._source.private_data import estimate
from highlevel._source.recursion import cycle_in
from highlevel._source.variables import undefined_in
from tests.high import test_parser
from tests.high.kernels import ADD
from tests.support import ROOT

pytestmark = pytest.mark.once

MUTATIONS = 50 * int(os.environ.get("RAWCL_TEST_SEEDS", "6"))
WORDS = "Float Integer Integer32 Real Complex Local Shared Input Output InputOutput Float[4] Float[0] f4 i4,f4 O (2,)f4"
ATOMS = st.one_of(
    st.sampled_from([*WORDS.split(), int, float, complex, str, np.float32, np.dtype([("a", "i4")]), None, True, ...]),
    st.sampled_from([hl.out(2), hl.local(1), hl.Sampler(), np.zeros(2), np.zeros((1, 1), "U1"), np.float16(1), 1j, {}]),
    st.integers(-2, 5) | st.integers() | st.floats() | st.text(max_size=6) | st.binary(max_size=4),
)
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner), max_leaves=6)
PIECES = """#define #undef #if #ifdef #ifndef #else #elif #endif #include #line defined ## # ( ) { } [ ] , ; *
    ... " ' /* */ // \\ typedef struct union enum int mint Real_t A B A(x) x 0 1 0x __X__ ? : / <<
    __kernel void k get_global_id __attribute__ __VA_ARGS__ é"""
SOURCES = st.lists(st.sampled_from([*PIECES.split(), *"\n" * 8]), max_size=40).map(" ".join)


@contextlib.contextmanager
def refusable(unless=False, error=hl.ArgumentError):
    """Any value may be refused, but for those that are known to be good."""
    try:
        yield
    except error:
        if unless:
            raise


def test_type_lists():
    program = hl.Program(ADD)  # While it lives, each load shares its build.
    good = [("Float",), ("Float",), "Integer32"]

    @settings(max_examples=300)
    @given(st.integers(0, 2), VALUES)
    @example(0, good[0])
    @example(2, good[2])
    def check(index, entry):
        types = [None] * 3
        types[index] = entry
        with refusable(unless=entry is None or entry is good[index]):
            function = hl.load(program.source, types=types)
            assert [one.dtype for one in function.arguments] == [np.float32, np.float32, np.int32]

    check()


def test_arguments():
    function = hl.load(
        """typedef struct { int a; float2 b; } pair;
        __kernel void k(__global const float *a, __global int2 *b, __global pair *c, uchar d, float3 e, pair f,
                        __global float *seen) { seen[0] = d; seen[1] = e.z; seen[2] = f.b.y; }"""
    ).using(threads=1)
    good = [[1], [1, 2], [(1, (2, 3))], 1, (1, 2, 3), (1, (2, 4))]

    @settings(max_examples=600)
    @given(st.integers(0, 5), VALUES)
    @example(0, good[0])
    @example(3, 255)
    def check(index, value):
        given = [*good[:index], value, *good[index + 1 :]]
        with refusable(unless=value is good[index] or (index == 3 and type(value) is int and 0 <= value < 256)):
            seen = function(*given, hl.out(3)).seen
            np.testing.assert_array_equal(seen, np.array([given[3], given[4][2], given[5][1][1]], np.float32))

    check()


@settings(max_examples=300)
@given(VALUES, st.sampled_from(["defines", "include_dirs", "options", "precision"]))
@example(["A=1"], "defines")
@example(["A=1"], "include_dirs")
@example(["A=1"], "options")
@example(None, "precision")
def test_build_options(value, name):
    with refusable(unless=value is None or (type(value) is list and str(value) == "['A=1']" and name != "precision")):
        assert ADD in hl.prepare_program(ADD, **{name: value})


@settings(max_examples=300)
@given(VALUES, VALUES)
@example([1, 2], np.float32)
@example([1, 2], None)
def test_memory(data, dtype):
    small = type(data) is list and all(type(item) is int and abs(item) < 100 for item in data)
    good = small and (dtype is None or dtype is np.float32)
    with refusable(unless=good):
        memory = hl.Memory.load(data, dtype)
        assert memory.get().shape == memory.shape
        assert not good or memory.get().tolist() == data


@settings(max_examples=500)
@given(SOURCES)
def test_source_scanning(source):
    text = hl.prepare_program(source + "\n__kernel void k() { " + source + " }")
    outline = outline_of(text, lambda text, conditions: [True] * len(conditions))
    assert outline is None or outline.usage("k").dimensions in (None, 1, 2, 3)
    assert "error: x" in diagnostics.rewrite("input.cl:3:1: error: x", text)


@given(VALUES | st.from_regex(r"\d{1,3}:\d{1,3}", fullmatch=True))
@example("0:0")
def test_device_selectors(selector):
    with refusable(unless=selector is None or (type(selector) is str and selector == "0:0"), error=hl.NoDeviceError):
        assert hl.Memory.allocate(1, int, device=selector).information["Device"] in hl.devices()


STATEMENTS = """if else while do for switch case default : return break goto ( ) ( ) { } [ ] ; ; , = ? && || * & ++ -> .
    p p q i 0 1 f(p) float const __global struct typedef static extern sizeof get_global_id(1) read_imagef"""


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(STATEMENTS.split()), max_size=14).map(" ".join))
@example("p [ get_global_id(1) ] = 1 ;")
def test_scanning_of_statements(code):
    text = f"int f(float *q) {{ {code}; }}\nvoid k(__global const float *p) {{ {code}; }}"
    outline = outline_of(text, lambda text, conditions: [True] * len(conditions))
    casts, _ = casts_in(outline, ["k"]), accesses(outline, "k", 0)
    if outline:
        with contextlib.suppress(Unreadable):
            assert estimate(outline, "k").least >= 0
            assert not undefined_in(outline, "k") or "extern" in code
        assert outline.usage("k").dimensions != 2 or "get_global_id" in code
    if code == "p [ get_global_id(1) ] = 1 ;":
        assert (casts.drops_const, outline.usage("k").dimensions) == (True, 2)


def mutated(rng, lines, words):
    lines = [list(line) for line in lines]
    for _ in range(rng.choice([1, 1, 2, 5])):
        line, other = rng.choice(lines), rng.choice(lines)
        at, start = rng.randrange(len(line) + 1), rng.randrange(len(other) + 1)
        line[at : at + rng.choice([0, 1, 1, 3])] = rng.choice([[], [rng.choice(words)], other[start : start + 4]])
    return "\n".join(" ".join(line).replace(" \0 ", "") for line in lines)


def ask_everything(text):
    """The number of functions that could be read."""
    outline, count = outline_of(text, lambda text, conditions: [True] * len(conditions)), 0
    for name in outline.functions if outline else ():
        casts_in(outline, [name]), accesses(outline, name, 0), estimate(outline, name), outline.usage(name)
        with contextlib.suppress(Unreadable):
            cycle_in(outline, name, False), undefined_in(outline, name), outline.live(outline.functions[name][0])
            count += 1
    return count


def test_mutated_sources_are_parsed_or_unreadable():
    rng = random.Random(0)
    listed = f"{test_parser.DECLARATIONS}{test_parser.VALUES}; {test_parser.TYPES}; }}"
    texts = [listed, listed, test_parser.MACROS, test_parser.STATEMENTS]
    texts += [path.read_text() for path in sorted((ROOT / "highlevel/examples").rglob("*.cl"))[:4]]
    # The mark keeps a macro's name beside its parenthesis.
    texts = [re.sub(r"(#define \w+)\(", "\\1\0(", mask(text)) for text in texts]
    sources = [[tokenize(line) for line in text.split("\n") if line.strip()] for text in texts]
    words = [*PIECES.split(), *STATEMENTS.split(), *sorted({word for one in sources for line in one for word in line})]
    counts = [ask_everything(mutated(rng, rng.choice(sources), words)) for _ in range(MUTATIONS)]
    assert 0 in counts
    assert sum(counts) > MUTATIONS / 2
