"""The text of trees. What is expected is C's grammar, written out by hand."""

import copy
import operator
import pickle

import numpy as np
import pytest

import highlevel as hl
from highlevel import symbolic as sym
from tests.support import output_of

pytestmark = pytest.mark.once
a, b, c = sym.variables("a, b c")


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (a + b * c, "a + b * c"),
        ((a + b) * c, "(a + b) * c"),
        (a - b - c, "a - b - c"),
        (a - (b - c), "a - (b - c)"),
        (a + (b + c), "a + (b + c)"),
        (a / (b * c), "a / (b * c)"),
        (2 - a % 3, "2 - a % 3"),
        (-sym.literal(-1), "-(-1)"),
        (a - -b, "a - -b"),
        (-(a + b), "-(a + b)"),
        (a << b + 1, "a << (b + 1)"),
        (a & b | c, "(a & b) | c"),
        ((a & 1) == 0, "(a & 1) == 0"),
        ((a < b) & (b < c) | (a == 0), "(a < b && b < c) || a == 0"),
        (~(a < b), "!(a < b)"),
        (~a, "~a"),
        ((a + 1)[b + 1].member("xy"), "(a + 1)[b + 1].xy"),
        (sym.cast("__global  float*", a)[0], "((__global float *)a)[0]"),
        (sym.cast("int", a / 2.5), "(int)(a / 2.5f)"),
        (sym.vector("float2", a, 0.5).member("x"), "((float2)(a, 0.5f)).x"),
        (sym.where(a < 0, -1, sym.where(a > 0, 1, 0)) * 2, "(a < 0 ? -1 : a > 0 ? 1 : 0) * 2"),
        (sym.where(sym.where(a, b, c), 1, 0), "(a ? b : c) ? 1 : 0"),
        (sym.call("atomic_inc", sym.address_of(a[0])), "atomic_inc(&a[0])"),
        (a**2 + a**0.5 + 2**a, "pown(a, 2) + pow(a, 0.5f) + pow(2.0f, a)"),
        (np.uint32(3) * a, "3u * a"),
        (np.float64(0.1) < a, "a > 0.1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_expressions(tree, text):
    assert str(tree) == text


@pytest.mark.parametrize(
    ("value", "type", "text"),
    [
        (True, None, "1"),
        (2**31, None, "2147483648L"),
        (2**63, None, "9223372036854775808UL"),
        (-(2**31), None, "(-2147483647 - 1)"),
        (np.int8(-3), None, "(char)-3"),
        (np.float32(0.1), None, "0.1f"),
        (1e-7, None, "1e-07f"),
        (np.finfo(np.float32).max, None, "3.4028235e+38f"),
        (3, "float", "3.0f"),
        (0.1, "Real_t", "(Real_t)0.1"),
        (-np.inf, None, "-INFINITY"),
        (np.nan, "double", "(double)NAN"),
    ],
)
def test_literals(value, type, text):
    assert str(sym.literal(value, type)) == text


def test_a_python_float_takes_the_precision_of_its_surroundings():
    single, double, i = sym.variables("s d i")
    body = [
        sym.assign(double[i], i * 0.1),
        sym.assign(double[i], single * 0.1),
        sym.if_(double[i] < 0.1, [sym.declare("float", double, 0.1), sym.assign(double, 0.2)]),
        sym.return_(0.3 + sym.call("fmax", double[0], 0.1)),
    ]
    text = str(sym.function("float", "f", [("float4", single), ("double *", double), ("int", i)], body))
    for line in ("= i * 0.1;", "= s * 0.1f;", "< 0.1)", "d = 0.1f;", "d = 0.2f;", "0.3 + fmax(d[0], 0.1);"):
        assert line in text


def test_a_whole_source():
    twice = sym.function("int", "twice", [("int", a)], sym.return_(2 * a))
    four = sym.function("int", "four", [("int", a)], sym.return_(twice(twice(a))))
    choice = sym.if_(b == 1, sym.continue_(), sym.if_(b == 2, sym.break_(), sym.assign(a[b], four(twice(b)))))
    body = [
        sym.declare("__local int", c, length=4),
        sym.for_(sym.declare("int", b, 0), b < 4, sym.assign(b, 1, "+="), choice),
        sym.while_(a[0] > 0, [sym.call("mem_fence", sym.variable("CLK_GLOBAL_MEM_FENCE")), sym.return_()]),
    ]
    assert str(sym.kernel("k", [("__global int *", "a")], body)).split("\n") == [
        *("int twice(int a) {", "    return 2 * a;", "}", ""),
        *("int four(int a) {", "    return twice(twice(a));", "}", ""),
        "__kernel void k(__global int *a) {",
        "    __local int c[4];",
        "    for (int b = 0; b < 4; b += 1) {",
        "        if (b == 1) {",
        "            continue;",
        "        } else if (b == 2) {",
        "            break;",
        "        } else {",
        "            a[b] = four(twice(b));",
        "        }",
        "    }",
        "    while (a[0] > 0) {",
        "        mem_fence(CLK_GLOBAL_MEM_FENCE);",
        "        return;",
        "    }",
        "}",
    ]


def test_opencllink_names():
    assert str(hl.SymbolicOpenCLThreadIndex(1)) == "get_local_id(0)"
    assert str(hl.SymbolicOpenCLBlockIndex(2)) == "get_group_id(1)"
    assert str(hl.SymbolicOpenCLBlockDimension(3)) == "get_local_size(2)"
    assert str(hl.SymbolicOpenCLKernelIndex(1)) == str(hl.SymbolicOpenCLCalculateKernelIndex(1)) == "get_global_id(0)"
    assert str(hl.SymbolicOpenCLCalculateKernelIndex(2)) == "get_global_id(0) + get_global_id(1)"
    assert str(hl.SymbolicOpenCLCalculateKernelIndex(3, "w", a + 1)) == (
        "get_global_id(0) + w * (get_global_id(1) + (a + 1) * get_global_id(2))"
    )
    assert str(hl.SymbolicOpenCLDeclareIndexBlock(1)) == "mint index = get_global_id(0);"
    assert str(hl.SymbolicOpenCLDeclareIndexBlock(2)).split("\n") == [
        "mint xIndex = get_global_id(0);",
        "mint yIndex = get_global_id(1);",
        "mint index = xIndex + width * yIndex;",
    ]
    assert str(hl.SymbolicOpenCLFunction("f", [("mint", "n")])) == "__kernel void f(mint n);"
    assert str(hl.SymbolicOpenCLFunction("f", [], [])) == "__kernel void f(void) {\n}"


def test_ten_thousand_terms_print():
    terms = [f"a[{i}]" for i in range(10_000)]
    total = sum((a[i] for i in range(1, 10_000)), a[0])
    assert str(total) == " + ".join(terms)
    assert copy.deepcopy(total) is total
    lines = str(sym.function("int", "f", [("int *", a)], sym.return_(total))).split("\n")
    assert max(map(len, lines)) <= 100
    assert " ".join(" ".join(lines[1:-1]).split()) == f"return {' + '.join(terms)};"


def test_trees_are_immutable_and_pickle():
    tree = sym.kernel("k", [("__global int *", a)], sym.assign(a[0], a[1] + 1))
    assert str(pickle.loads(pickle.dumps(tree))) == str(tree)
    with pytest.raises(AttributeError):
        a.value = "b"


def test_fold_visits_a_shared_node_once():
    tree, seen = a, []
    for _ in range(100):
        tree = tree + tree
    assert sym.fold(tree, lambda node, counts: seen.append(node.kind) or sum(counts) or 1) == 2**100
    assert seen == ["variable"] + ["binary"] * 100


def repeated(step, start, times):
    for _ in range(times):
        start = step(start)
    return start


def one(value):
    return sym.function("int", "one", [], sym.return_(value))()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        *[(lambda n=name: sym.variable(n), "not an identifier") for name in ("", "1a", "a b", "a\n", "é", "a;b", 3)],
        *[(lambda n=name: sym.variable(n), "reserved") for name in ("int", "float4", "__global", "for")],
        *[(lambda t=type: sym.cast(t, a), "not a type") for type in ("", "*", "int)x;(", "int\n#x", int)],
        (lambda: sym.call("f(); g"), "not an identifier"),
        (lambda: a.member("x + 1"), "not an identifier"),
        (lambda: sym.kernel("k()", []), "not an identifier"),
        (lambda: sym.declare("int", a + 1), "not an identifier"),
        (lambda: a + "b", "variable()"),
        (lambda: a + 1j, "real number"),
        (lambda: a + np.ones(3), "real number"),
        (lambda: a + 2**64, "does not fit"),
        (lambda: sym.literal(-1, "uint"), "does not fit uint"),
        (lambda: sym.literal(1.5, "int"), "does not fit int"),
        (lambda: sym.literal(1, "bool"), "type of a literal"),
        (lambda: str(a * 1e300), "does not fit a float"),
        (lambda: 0 < a < 1, "truth value"),
        (lambda: list(a), "iterated"),
        (lambda: a // 2, "no //"),
        (lambda: sym.assign(a + 1, 2), "not a variable"),
        (lambda: sym.assign(a, 2, "=="), "operator"),
        (lambda: sym.if_(a, a == 1), "a body holds"),
        (lambda: sym.if_(a, "return;"), "a body holds"),
        (lambda: sym.for_(a, None, None, []), "start of a loop"),
        (lambda: sym.declare("int", a, 0, length=2), "without a value"),
        (lambda: sym.kernel("k", ["int a"]), "pair"),
        (lambda: sym.kernel("k", [("int", a), ("float", "a")]), "two parameters"),
        (lambda: sym.function("int", "f", [])(1), "takes 0 arguments"),
        (lambda: sym.kernel("k", [], [one(1), one(2)]), "two different functions"),
        (lambda: sym.global_id(3), "0, 1 or 2"),
        (lambda: hl.SymbolicOpenCLThreadIndex(0), "1, 2 or 3"),
        (lambda: hl.SymbolicOpenCLDeclareIndexBlock(4), "1, 2 or 3"),
        (lambda: str(repeated(lambda tree: tree * tree, a, 200)), "1000000 nodes"),
        (lambda: repeated(lambda body: sym.if_(a, body), [], 101), "nested more than 100"),
        (lambda: sym.kernel("k", [], repeated(lambda body: [body], [], 5000)), "lists 100 deep"),
        (lambda: hl.load(sym.kernel("k", [], one(repeated(lambda tree: tree + 1, a, 20_001)))), "too deep"),
        (lambda: hl.load(sym.kernel("k", [], one(repeated(operator.neg, a, 2001)))), "too deep"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(hl.ArgumentError) as caught:
        make()
    assert words in str(caught.value)


def test_neither_numpy_nor_opencl_is_imported():
    script = """
        import sys
        from highlevel import symbolic
        print(symbolic.derivative("x^3", "x"), [name for name in ("numpy", "rawcl", "sympy") if name in sys.modules])
    """
    assert output_of(script) == "3.0f * pown(x, 2) []\n"
