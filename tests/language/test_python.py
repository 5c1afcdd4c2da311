"""Python's statements, numbers and libraries mean in a kernel what they mean to CPython."""

import cmath
import collections
import math

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
import highlevel.language as kl
from tests.language.common import check, needs_doubles, needs_numpy_2
from tests.support import output_of, run_command

pytestmark = needs_numpy_2

Point = collections.namedtuple("Point", "x y", defaults=[7])
NEIGHBOURS = ((0, 1), (1, 0), (-1, -1))
WEIGHTS = (0.5, 0.25, 0.125)


def first_divisor(number, start=2):
    for divisor in range(start, number):
        if number % divisor == 0:
            return divisor, number // divisor
    return number, 1


def first_above(row, limit):
    for place, value in enumerate(row):
        if value > limit:
            return place
    return None


def total_of(row, *, scale=1):
    total = 0
    for value in row:
        total += value * scale
    return total


def test_statements_tuples_and_helpers():
    def kernel(out, table, shape):
        for i in kl.grid(shape[0]):
            a, b = 0, 1
            for _ in range(i):
                a, b = b, a + b
            out[i, 0], (out[i, 1], out[i, 2]) = a, first_divisor(i + 2)
            k = 0
            while (k := k + 1) < 5:
                if k * k == i:
                    break
            else:
                k = -1
            for last in range(3):
                if last == i:
                    continue
            out[i][3] = k + 10 * last
            out[i, 4] = total_of(table[i % 3]) - total_of(table[:, -1], scale=2) + len(table[1:, ::2][0]) + table.size
            for place, (dy, dx) in enumerate(NEIGHBOURS, 1):
                out[i, 5] += place * table[dy, dx] * (i in (1, 3) or 4 < i <= 6)
            for left, right in zip(reversed(range(1, i, 2)), table[0][::-1]):  # noqa: B905
                out[i, 6] = out[i, 6] * 3 + left - right
            point = Point(i)
            out[i, 7] = point.x * point.y + NEIGHBOURS[i % 3][-1] + sum(divmod(-i, 4)) + max(shape) + 2**i + (i << 3)
            own = kl.private_array((2, 3), np.int16)
            own[i % 2, :] = i
            out[i, 8:] = total_of(own[1])
            if (found := first_above(table[0], i)) is not None and found:
                out[i, 9] -= found
            out[i, :2] = out[i, 1], out[i, 0]

    check(kernel, np.zeros((12, 10), np.int64), np.arange(15, dtype=np.int32).reshape(3, 5) ** 2 % 11, (12, 40))


def test_literals_are_weak_and_a_variable_holds_all_that_it_is_given():
    needs_doubles()

    def kernel(whole, real, small, single, start):
        for i in kl.grid(len(small)):
            wrapped, from_argument, from_literal, mixed, least = 0, start, 0.0, 1000, 1e300
            for k in range(i + 1):
                wrapped += small[k]
                from_argument += single[k] * 0.1
                from_literal += single[k] * 0.1
                if single[k] > 0.5:
                    least = min(least, single[k]) if k else single[k]
            if i % 2:
                mixed = small[i]
            late = small[i]
            early = late * late
            late = late / 3
            whole[i, 0], whole[i, 1], whole[i, 2], whole[i, 3] = wrapped, mixed, early, small[i] < 300
            real[i, 0], real[i, 1], real[i, 2], real[i, 3] = from_argument, from_literal, late, math.sqrt(single[i])
            real[i, 4] = least if i < 2 else WEIGHTS[i % 3]

    small, single = np.array([200, 100, 7, 255, 31], np.uint8), np.array([0.3, 0.2, 0.9, 0.7, 0.1], np.float32)
    whole, real, *_ = check(kernel, np.zeros((5, 4), np.int64), np.zeros((5, 5)), small, single, 0.1)
    assert (whole[1, 0], whole[0, 1], real[0, 4]) == (44, 1000, 1e300)


def test_a_value_that_only_pythons_number_can_hold():
    needs_doubles()

    def kernel(out, small, single):
        for i in kl.grid(len(out)):
            found, least = -1, 1e300
            if small[i]:
                found, least = small[i], single[i]
            out[i, :4] = np.maximum(found, 0), np.abs(found), np.where(i < 2, found, 0), np.clip(found, 0, 250)
            out[i, 4:] = least / 3, -least, least > 1e200, np.sqrt(least)

    check(kernel, np.zeros((2, 8)), np.uint8([0, 255]), np.float32([0, 0.3]))


def test_what_is_assigned_to_several_elements_is_read_first_and_broadcast():
    def kernel(out, records):
        own = kl.private_array((2, 2), np.int32)
        own[:] = 1, 2
        own[1] = (5,)
        own[:] = own[::-1]
        out[:2] = own
        own[:] = own[1], own[0]
        out[2:4], out[4] = own, ((3,), (4,))
        records[:] = 7, (8, 9)

    check(kernel, np.zeros((5, 2, 2), np.int32), np.zeros(2, [("a", "i4"), ("b", "i4", 2)]))


def test_values_that_depend_on_the_way_or_on_the_time():
    def kernel(out, single, n):
        for _ in kl.grid(single.shape):
            old, view, found, method = 5, out[0, ...], None if n else 3, out[0].conjugate
            out[0] = (old := 1) if not n else old
            out[1:] = view, found == 3, found != 3, math.lcm(-n, 6), math.lcm(n - 4, 0)
            single[()] = n + method()

    check(kernel, np.zeros(6, np.int32), np.zeros((), np.int32), 4)


@pytest.mark.slow
def test_math_and_numpys_functions():
    needs_doubles()

    def kernel(out, values):
        for i in kl.grid(len(values)):
            x, row = values[i], out[i]
            row[0] = math.sin(x) + math.exp(x) * math.atan2(x, 2) + math.log(abs(x) + 1, 3) + math.hypot(x, 1, 2)
            row[1] = math.floor(x) + math.ceil(x) * 10 + round(x) * 100 + int(x) * 1000 + math.trunc(-x)
            row[2] = math.erf(x) + math.gamma(abs(x) + 1) + math.fmod(x, 0.75) + math.copysign(math.pi, x)
            row[3] = np.arctan(x) + np.clip(x, -1, 0.5) + np.where(x > 0, x, 7) + np.sign(x) + np.round(x)
            row[4] = x**2 + abs(x) ** 0.5 + x // 0.4 + x % -0.7 + np.float32(x) * np.int8(3) + np.logaddexp(x, 1)
            row[5] = math.isnan(x) + math.isfinite(x) + math.gcd(i, 12) + math.ldexp(x, i) + math.frexp(x)[1]
            row[5] += xp.sin(x) + xp.abs(x) + xp.where(x > 0, xp.float32(1), xp.pi) + np.iinfo(np.int8).max
            row[6] = math.modf(x)[0] + math.degrees(x) + np.finfo(values.dtype).eps + min(x, float("inf"), 1)
            z = complex(x, 1) * (2 - 1j) / (x + 0.5j)
            row[7] = abs(z) + z.conjugate().imag + cmath.phase(z) + (cmath.exp(z) + cmath.sqrt(z) + z**2).real
            row[8] = (cmath.rect(*cmath.polar(z)) + np.conj(np.complex128(z))).real + np.angle(z) + (z == z)

    check(kernel, np.zeros((7, 9)), np.array([-2.5, -1.3, -0.5, 0.25, 0.5, 1.5, 3.7]), rtol=1e-12)


def test_complex_numbers_halves_and_any_true_byte():
    def kernel(z, half, flags, taken, out):
        for i in kl.grid(len(z)):
            z[i] = z[i] * 2j + z[i].real
            half[i] = half[i] * 3 + np.float16(0.1)
            out[i] = flags[i] + 1 + (flags[i] == flags[0]) * 2 + ~flags[i] * 4
            out[i] += int(kl.atomic_exchange(taken, i, False)) * 8

    flags = np.array([1, 0, 255, 2], np.uint8).view(bool)
    z, half = np.arange(4, dtype=np.complex64) + 1j, np.float16([0.1, 7, -300, 6e4])
    check(kernel, z, half, flags, flags.copy(), np.zeros(4, np.int32))


@pytest.mark.parametrize("is_aligned", [False, True])
@pytest.mark.slow("False")
def test_fields_of_records(is_aligned):
    def kernel(bodies, copies):
        for i in kl.grid(len(bodies)):
            body = bodies[i]
            body["position"][1] += body["mass"] * body["inner"]["flag"]
            x, y = body["position"]
            bodies["mass"][i] = x - y
            copies[i] = body
            copies[i]["inner"] = (False, 7)

    inner = np.dtype([("flag", "?"), ("count", "i8")], align=is_aligned)
    bodies = np.zeros(9, np.dtype([("mass", "f4"), ("inner", inner), ("position", "f4", 2)], align=is_aligned))
    bodies["mass"], bodies["inner"]["flag"], bodies["position"] = np.arange(9), np.arange(9) % 2, (3, 5)
    check(kernel, bodies, np.zeros_like(bodies))


def checked(out, a, divisor, case):
    for i in kl.grid(len(out)):
        assert case != 0 or i < 3, "too far"
        if case == 1:
            out[i] = a[0, i]
        elif case == 2:
            out[i] = a[-i][0]
        elif case == 3:
            out[i] = i // divisor
        elif case == 4:
            out[i] = i * 50
        elif case == 5:
            out[i] = (i + 1) * divisor * divisor % 5
        elif case == 6:
            out[i] = int(a[0, 0] / a[0, 0])
        elif case == 8:
            out[i] = first_above(a[0], i - 1) + 1
        elif case == 9:
            out[i] = 1 / divisor > 0
        elif case == 10:
            out[i] = divisor // -1 > 0
        elif case == 11:
            out[i] = math.lcm(divisor, divisor + 1) > 0
        elif case == 12:
            for place, _ in enumerate(range(2), divisor):
                out[i] = place > 0
        elif case == 7 and i == 3:
            raise ValueError("no such step")


@pytest.mark.parametrize(
    ("case", "divisor", "error", "words", "line"),
    [
        (0, 1, AssertionError, "too far, in step 3", "assert case"),
        (1, 1, IndexError, "index 3 is out of bounds for axis 1 of 'a', whose length is 3, in step 3", "a[0, i]"),
        (2, 1, IndexError, "index -3 is out of bounds for axis 0 of 'a', whose length is 2", "a[-i][0]"),
        (3, 0, ZeroDivisionError, "integer division by zero", "i // divisor"),
        (4, 1, OverflowError, "150 does not fit int8", "i * 50"),
        (5, 1 << 31, OverflowError, "more than the 64 bits", "divisor * divisor"),
        (6, 1, (OverflowError, ValueError), "a NaN, an infinity or a large number does not fit", "int(a"),
        (7, 1, ValueError, "no such step, in step 3", "raise ValueError"),
        (8, 1, TypeError, "arithmetic is given None", "first_above("),
        (9, 0, ZeroDivisionError, "division by zero", "1 / divisor"),
        (10, -(1 << 63), OverflowError, "more than the 64 bits", "divisor // -1"),
        (11, 1 << 40, OverflowError, "more than the 64 bits", "math.lcm"),
        (12, (1 << 63) - 1, OverflowError, "more than the 64 bits", "enumerate"),
    ],
)
def test_where_python_raises_so_does_the_kernel(case, divisor, error, words, line):
    arguments = np.zeros(4, np.int8), np.zeros((2, 3), np.float32), divisor, case
    kernel = hl.kernel(checked)
    kernel(*arguments[:2], 1, -1)
    with pytest.raises(error) as caught:
        kernel(*arguments)
    assert isinstance(caught.value, hl.BoundsError if error is IndexError else hl.DeviceError)
    assert words in str(caught.value) and line in str(caught.value) and f'"{__file__}", line' in str(caught.value)


@pytest.mark.slow
def test_print(tmp_path):
    (tmp_path / "printing.py").write_text(
        """import numpy as np, highlevel as hl
@hl.kernel
def show(a, n):
    print("100% \\"sure\\"", a[0], n, n > 2, a.shape, f"{a[1]:.2f}|{n:03d}", sep=", ")
show(np.float32([1.5, 2]), 3)"""
    )
    done = run_command(tmp_path / "printing.py")
    assert done.stdout == '100% "sure", 1.5, 3, True, (2,), 2.00|003\n', done.stderr


def test_only_what_a_kernel_has_fails_outside_one():
    with pytest.raises(hl.Error, match="only in a kernel"):
        kl.global_id(0)
    assert list(kl.grid((2, 2))) == list(np.ndindex(2, 2)) and list(kl.grid((3,))) == [0, 1, 2]
    assert output_of("import sys, highlevel.language; print('rawcl' in sys.modules)") == "False\n"


def test_loops_that_all_steps_share():
    """On a processor such steps run side by side."""

    def kernel(out, a, b, rounds):
        for y, x in kl.grid(out.shape):
            total, best, scale = a[y, 0], -1, 1
            for turn in range(rounds):
                for k in range(turn, len(b)):
                    total += a[y, k] * b[k, x] * scale
                    if total % 3 == 0:
                        best = k
                out[y, x] += total
                scale = turn + 2
            out[y, x] += best

    a, b = np.arange(12, dtype=np.int32).reshape(3, 4), np.arange(600, dtype=np.int32).reshape(4, 150) % 11
    arguments, made = (np.zeros((3, 150), np.int32), a, b), hl.kernel(kernel)
    for rounds in (3, 0):
        check(kernel, *arguments, rounds, kernel=made)


def test_a_guard_around_a_whole_step():
    """On a processor its limits become those of a loop."""

    def kernel(out, a, low, high):
        for y, x in kl.grid(out.shape):
            if low < x <= high and y > 0 and x >= y and 7 > x and a[x] > 1 and x != 4:  # noqa: SIM300
                out[y, x] = a[x - 1] + y

    made, largest = hl.kernel(kernel), (1 << 63) - 1
    for low, high in [(0, 5), (-3, 99), (4, 2), (2, 3), (largest, largest), (-largest - 1, largest)]:
        check(kernel, np.zeros((300, 9), np.int32), np.arange(9, dtype=np.int32), low, high, kernel=made)


def test_checks_on_both_sides_of_a_loop_that_all_steps_share():
    def kernel(out, a, places):
        for i in kl.grid(len(out)):
            total = a[places[i]]
            for k in range(len(a)):
                total += a[k] * a[i]
            out[places[i]] = total

    a, made = np.arange(5, dtype=np.int32), hl.kernel(kernel)
    check(kernel, np.zeros(4, np.int32), a, np.int32([3, 0, 1, 2]), kernel=made)
    with pytest.raises(hl.BoundsError, match=r"index 4 is out of bounds for axis 0 of 'out', .* in step 2"):
        made(np.zeros(4, np.int32), a, np.int32([3, 0, 4, 2]))
