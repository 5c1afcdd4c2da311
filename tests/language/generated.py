"""Random kernels. The type of each expression is found by evaluating it with NumPy, never by asking the compiler."""

import random
import warnings

import numpy as np

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
ARITHMETIC = ["+", "-", "*", "+", "-", "*", "//", "%", "/"]
BITS = ["&", "|", "^", "<<", ">>"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
COLUMNS = 6


class KernelWriter:
    """A kernel of (whole, real, a, b, c, table, p, q). Step i writes row i of the first two, and reads the others."""

    def __init__(self, seed, has_barriers=False):
        self.has_barriers = False
        self.random = random.Random(seed)
        self.reals = ["float32", "float64"]
        self.dtypes = [
            self.random.choice(INTEGERS),
            self.random.choice([*INTEGERS, "bool"]),
            self.random.choice(self.reals),
        ]
        self.samples = {name: np.ones((3,), dtype) for name, dtype in zip("abc", self.dtypes, strict=True)}
        self.samples |= {"table": np.ones((3, 3), "int16"), "np": np}
        self.lines, self.count = [], 0
        for number in range(2):
            self.helper(f"helper{number}")
        self.scope = {"i": 1, "p": 1, "q": 1}
        self.has_arrays = True
        self.lines += ["def kernel(whole, real, a, b, c, table, p, q):", "    for i in kl.grid(len(whole)):"]
        if has_barriers:  # They order nothing here, so each work-item must still get what it would alone.
            self.lines[-1:] = ["    if (i := kl.global_id()) < len(whole):"]
            self.has_barriers = True
        self.block(2, 7, in_loop=False, ends="return" if has_barriers else "continue")
        for name in self.scope:
            self.output(2, name)
        self.text = "\n".join(self.lines) + "\n"

    def helper(self, name):
        dtype = self.random.choice([*INTEGERS, *self.reals])
        self.scope, self.has_arrays = {"u": np.int32(1), "v": 1}, False
        self.lines.append(f"def {name}(u, v):")
        self.block(1, 2, in_loop=False, ends=lambda: f"return {self.converted(dtype)}")
        self.lines += [f"    return {self.converted(dtype)}", ""]
        self.samples[name] = lambda u, v: np.dtype(dtype).type(1)

    def sample(self, text):
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return eval(text, {**self.samples, **self.scope})

    def expression(self, depth=3, kinds="biuf"):
        while True:
            text = self.attempt(depth)
            try:
                value = self.sample(text)
            except (TypeError, ArithmeticError, ValueError, IndexError):
                continue
            dtype = np.asarray(value).dtype
            if dtype.kind in kinds:
                return text

    def small(self, least, most):
        """A Python int in a range."""
        names = [name for name, value in self.scope.items() if np.asarray(value).dtype.kind in "iu"]
        return f"(int({self.random.choice(names + ['a[i % 3]'] * self.has_arrays)} % {most - least + 1}) + {least})"

    def index(self, array):
        choice = self.random.random()
        if choice < 0.02:
            return self.small(-4, 3)  # which may be out of range
        return self.random.choice(["-1", "0", f"i % len({array})", f"-1 - i % len({array})", self.small(-3, 2)])

    def converted(self, dtype, depth=2):
        kinds = "biuf" if dtype in self.reals else "biu"
        text = self.expression(depth, kinds)
        wraps = kinds == "biu" and not isinstance(self.sample(text), np.generic)  # A Python int would raise.
        return f"np.{dtype}(np.int64({text}))" if wraps else f"np.{dtype}({text})"

    def attempt(self, depth):
        pick, choice = self.random.choice, self.random.random()
        if depth <= 0 or choice < 0.12:
            if choice < 0.3 and depth <= 0:
                return pick(["1", "2", "3", "7", "-2", "-5", "100", "0.5", "-1.25", "0.1", "True"])
            if self.has_arrays and self.random.random() < 0.5:
                if (array := pick(["a", "b", "c", "table"])) == "table" and depth >= 0:
                    row, column = self.index("table"), pick(["-1", "0", "1", "i % 3"])
                    return pick([f"table[{row}, {column}]", f"table[{row}][{column}]", f"table[::-1][{row}, 1:][-1]"])
                return f"{array}[{self.index(array) if self.random.random() < 0.5 else 0}]" if array != "table" else "i"
            return pick(list(self.scope))
        left, right = self.expression(depth - 1), self.expression(depth - 1)
        values = self.sample(left), self.sample(right)
        are_weak = [not isinstance(one, np.generic) for one in values]
        if choice < 0.72:
            sign = pick(ARITHMETIC if choice < 0.58 else BITS)
            # Most kernels should get to their end, so most Python ints are made to fit what they meet.
            if are_weak[0] != are_weak[1] and self.random.random() < 0.97:
                left, right = (f"({x} % 100)" if weak else x for x, weak in zip((left, right), are_weak, strict=True))
            if all(are_weak) and sign in ("//", "%", "/"):
                right = f"(abs({right}) + 1)"
            elif all(are_weak) and sign in ("<<", ">>"):
                right = f"({right} % 9)"
            return f"({left} {sign} {right})"
        if choice < 0.78:
            return f"({left} {pick(COMPARISONS)} {right})"
        if choice < 0.84:
            return pick(["(-{})", "abs({})", "(~({} + 0))", "(not {})", "np.square({} + 0)", "np.sign({})"]).format(
                left
            )
        if choice < 0.92 and type(values[0]) is type(values[1]):
            forms = [
                "min({}, {})",
                "max({}, {})",
                "({} or {})",
                "({} and {})",
                f"({{}} if {self.condition(1)} else {{}})",
            ]
            return pick(forms).format(left, right)
        if choice < 0.96 and self.has_arrays and depth > 1:
            return f"helper{pick([0, 1])}({self.converted('int32', 0)}, {self.small(-9, 9)})"
        return f"np.{pick(['minimum', 'maximum'])}({left}, {right})" if not any(are_weak) else left

    def condition(self, depth=2):
        text = f"{self.expression(depth)} {self.random.choice(COMPARISONS)} {self.expression(1)}"
        return f"{text} {self.random.choice(['and', 'or'])} {self.condition(1)}" if self.random.random() < 0.3 else text

    def output(self, depth, text):
        column = self.random.randrange(-COLUMNS, COLUMNS)
        if np.asarray(self.sample(text)).dtype.kind == "f":
            self.lines.append(f"{'    ' * depth}real[i, {column}] {self.random.choice(['=', '+='])} {text}")
        else:
            self.lines.append(f"{'    ' * depth}whole[i][{column}] {self.random.choice(['^=', '+='])} np.int64({text})")

    def block(self, depth, count, in_loop, ends):
        indent, pick = "    " * depth, self.random.choice
        for _ in range(count):
            choice, self.count = self.random.random(), self.count + 1
            self.lines += [f"{indent}kl.barrier()"] * (self.has_barriers and self.random.random() < 0.25)
            own = [name for name in self.scope if name.startswith("x")]
            if choice < 0.25 or not own:
                text = self.expression()
                self.lines.append(f"{indent}x{self.count} = {text}")
                self.scope[f"x{self.count}"] = type(self.sample(text))(1)
            elif choice < 0.45:
                kind = type(self.scope[name := pick(own)])
                texts = {int: f"{name} // 2 + {self.small(-9, 9)}", float: f"{name} * 0.5 + 1", bool: f"not {name}"}
                text = texts.get(kind) or (
                    f"~{name}" if kind is np.bool_ else f"{name} + {self.converted(np.dtype(kind).name)}"
                )
                self.lines.append(f"{indent}{name} = {text}")
            elif choice < 0.6 and self.has_arrays:
                self.output(depth, self.expression())
            elif choice < 0.68:
                last = pick(["break", "continue"]) if in_loop and self.random.random() < 0.8 else ends
                if last == ends and in_loop and not callable(ends):
                    last = "break"
                test = f"{self.condition()} and {self.small(0, 2)} == 0"
                self.lines += [f"{indent}if {test}:", f"{indent}    {last() if callable(last) else last}"]
            elif depth < (4 if self.has_arrays else 2):
                self.compound(depth, in_loop, ends)
        self.lines.append(f"{indent}pass")

    def compound(self, depth, in_loop, ends):
        indent, name, outer, choice = "    " * depth, f"k{self.count}", dict(self.scope), self.random.random()
        if choice < 0.4:
            self.lines.append(f"{indent}if {self.condition()}:")
        elif choice < 0.8:
            step = self.random.choice(["1", "2", "-1", "-3", f"({self.small(0, 1)} * 4 - 2)"])
            self.lines.append(f"{indent}for {name} in range({self.small(-3, 3)}, {self.small(-4, 5)}, {step}):")
            self.scope[name] = 1
        else:
            self.lines += [
                f"{indent}{name} = {self.small(0, 4)}",
                f"{indent}while {name} > 0:",
                f"{indent}    {name} -= 1",
            ]
            self.scope[name] = outer[name] = 1
        self.block(depth + 1, 3, in_loop or choice >= 0.4, ends)
        self.scope = dict(outer)
        if self.random.random() < 0.4:
            self.lines.append(f"{indent}else:")
            had_barriers, self.has_barriers = self.has_barriers, False  # On both sides of an `if`, they are refused.
            self.block(depth + 1, 2, in_loop, ends)
            self.has_barriers = had_barriers
            self.scope = outer

    def arguments(self, seed):
        """New ones, equal for equal seeds. `a` is strided or reversed, and `table` is transposed."""
        generator = np.random.default_rng(seed)
        rows, length = generator.integers(1, 24), generator.integers(3, 9)

        def values(dtype, shape):
            if dtype in self.reals:
                return generator.choice([0, 1, -1, 2.5, -0.3, 1e3, -77.7], shape).astype(dtype)
            wide = generator.integers(0, 1 << 64, shape, np.uint64) >> generator.choice([0, 56, 61], shape).astype(
                np.uint64
            )
            return (wide & 1 if dtype == "bool" else np.where(generator.random(shape) < 0.3, -wide, wide)).astype(dtype)

        a, b, c = (values(dtype, 2 * length) for dtype in self.dtypes)
        outputs = np.zeros((rows, COLUMNS), np.int64), np.zeros((rows, COLUMNS), self.reals[-1])
        numbers = generator.integers(-20, 20, 2).tolist()
        return *outputs, a[:: generator.choice([2, -2])], b, c[1:], values("int16", (3, length)).T, *numbers
