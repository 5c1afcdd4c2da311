"""Formulas from text and SymPy, and their derivatives."""

import math
import operator
import random

import numpy as np
import pytest

import highlevel as hl
from highlevel import symbolic as sym

pytestmark = pytest.mark.once
AT = {"x": 0.7, "y": -1.3}
FUNCTIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
FUNCTIONS |= {"pow": np.power, "pown": np.power, "atan": np.arctan, "step": operator.le}


def value_of(tree, at=AT):
    def visit(node, operands):
        if not operands:
            return np.float64(at[node.value] if node.kind == "variable" else node.value)
        if node.kind == "unary":
            return -operands[0]
        return np.float64((FUNCTIONS.get(node.value) or getattr(np, node.value))(*operands))

    with np.errstate(all="ignore"):
        return sym.fold(tree, visit)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/2 * x", 0.35),
        ("-x^2", -0.49),
        ("2^3^2 + x", 512.7),
        ("y**-2", 1 / 1.69),
        ("y^(1 + 2)", -(1.3**3)),
        ("x - y - 1", 1),
        ("x/2/5 - --y", 1.37),
        (" .5e1*x\n= 1.", 2.5),
        ("max(x, y, 0.1) + abs(y) + cos(pi)", 1),
        ("pow(x, y) == sqrt(x)", 0.7**-1.3 - math.sqrt(0.7)),
        ("+".join(["x"] * 10_000), 7000),
    ],
    ids=lambda value: str(value)[:30],
)
def test_text(text, expected):
    assert value_of(sym.formula(text)) == pytest.approx(expected)


def test_integers_in_a_tree_become_reals():
    x, y = sym.variables("x y")
    assert str(sym.formula(sym.literal(1) / 2 * x**2 == -y)) == "0.5f * pown(x, 2) - -y"


def test_sympy():
    sympy = pytest.importorskip("sympy")
    x, y = sympy.symbols("x y")
    mixed = sympy.sqrt(x) / y - sympy.Abs(y) ** sympy.Rational(1, 3) + sympy.Min(x, y, 2) * sympy.exp(x * sympy.pi)
    assert value_of(sym.formula(mixed)) == pytest.approx(float(mixed.subs(AT)))
    assert value_of(sym.formula(sympy.Eq(x**2, y))) == pytest.approx(1.79)
    assert value_of(sym.formula(sympy.Poly(x * y + 1))) == pytest.approx(0.09)
    for bad in (sympy.I * x, x + sympy.oo, x < y, sympy.gamma(x), sympy.Symbol("a;b"), sympy.Matrix([x]), sympy.true):
        with pytest.raises(hl.ArgumentError):
            sym.formula(bad)


@pytest.mark.parametrize(
    "text",
    [
        "x*y^3 - x^2/y + x^1*y^0 - -x",
        "(x - y)/(x*y) + x^-3",
        "sqrt(x)*exp(x*y) + log(x - y)",
        "sin(x*y) - cos(x/y)*atan(x*y) + tanh(x + y)",
        "abs(x*y) + min(x*x, y) * max(x*y, y*y, x)",
        "x^y + 2^x + x^2.5 + x^63.5 + x^-63.5/1e12",
        "3",
    ],
)
@pytest.mark.parametrize("name", ["x", "y"])
def test_derivatives_match_differences(text, name):
    above, below = (value_of(sym.formula(text), AT | {name: AT[name] + step}) for step in (1e-6, -1e-6))
    assert value_of(sym.derivative(text, name)) == pytest.approx((above - below) / 2e-6, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "ends where"),
        ("2x", "'x' at character 2"),
        ("(x", "')'"),
        ("x = y = 1", "character 7"),
        ("x.real", "character 2"),
        ("__import__('os')", "character 12"),
        ("exec(x)", "no function 'exec'"),
        ("sin(x, y)", "of 2 arguments"),
        ("x²", "character 2"),
        ("x/(1 - 1)", "divides by zero"),
        ("sqrt(-1)", "not a finite real"),
        ("9^9^9^9", "not a finite real"),
        ("1e999", "finite"),
        ("x^65", "limit of 64"),
        ("(" * 50_000 + "x" + ")" * 50_000, "nested more than 100"),
        ("x^" * 50_000 + "x", "nested more than 100"),
        ("x+" * 100_001, "limit is 200000"),
        (sym.variable("x") ^ 2, "Python writes **"),
        (sym.variable("x")[0], "only arithmetic"),
        (None, "neither"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(source, words):
    with pytest.raises(hl.ArgumentError) as caught:
        sym.formula(source)
    assert words in str(caught.value)


def test_the_deepest_nesting_parses():
    assert value_of(sym.formula("abs(" * 100 + "y" + ")" * 100)) == 1.3


def test_fuzzed_text_is_refused_or_means_what_python_takes_it_for():
    rng, compared = random.Random(7), 0
    operands, operators = ["x", "y", "2.", "0.5", "1e2", "0.", "(x - y)", "sin(y)"], ["+", "-", "*", "/", "**", "* -"]
    noise = [*"()(),=.'\"\\#;_\0é9", "abs(", "min(", "int", "1e308", "^"]
    for _ in range(3000):
        tokens = [rng.choice(operators if k % 2 else operands) for k in range(2 * rng.randrange(6) + 1)]
        clean = rng.random() < 0.4
        for _ in range(0 if clean else rng.randrange(1, 4)):
            tokens.insert(rng.randrange(len(tokens) + 1), rng.choice(noise))
        text = rng.choice(["", " "]).join(tokens)
        try:
            tree = sym.formula(text)
            sym.derivative(tree, "x")
        except hl.ArgumentError:
            continue
        if clean and np.isfinite(found := value_of(tree)):
            with np.errstate(all="ignore"):
                expected = eval(text, {"sin": np.sin} | {name: np.float64(value) for name, value in AT.items()})
            assert found == pytest.approx(expected), text
            compared += 1
    assert compared > 500
