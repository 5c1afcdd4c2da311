"""Where a compiler is tempted to give each value one type or each loop one order, a kernel still follows CPython."""

import itertools

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
import highlevel.language as kl
from tests.language.common import check, define, in_python, needs_doubles, needs_numpy_2

pytestmark = needs_numpy_2


def test_an_integer_computes_in_the_type_of_the_way_that_it_came():
    def kernel(out, small, wide):
        for i in kl.grid(len(out)):
            x, y, total = small[i] if i % 2 else 100, small[i] if i < 2 else wide[i], 0
            for k in range(3):
                total = total + 70 if k < i else total + small[3]
                if k == i:
                    break
                total -= 20 * (i == 2)
            flag = small[i] > 0 if i % 2 else True
            out[i, :4] = x * 2, y * 2, x + np.uint8(200), np.square(x)
            out[i, 4:] = flag + flag, (0 < i < small[i]) + True, max(small[i], 90) + 50, total

    check(kernel, np.zeros((4, 8), np.int32), np.int8([100, 100, 3, 77]), np.int16([1, 2, 300, 100]))


def test_a_float_computes_in_the_type_of_the_way_that_it_came():
    needs_doubles()

    def kernel(out, whole, single, large, scale):
        for i in kl.grid(len(out)):
            x, y, z = single[i] if i % 2 else 100.0, large[i] if i % 2 else 0.5, single[i] if i else large[i] / 3
            out[i, :4] = x * 1e38, x * scale, z * 0.1, np.copysign(1, -max(single[i], 0))
            out[i, 4:] = np.sqrt(max(single[i], 0)) + 0.1, (2**24 if i % 2 else single[i]) + 1, x.real / 3
            whole[i] = y, y + 2, int(y), round(y), np.int64(y)

    check(kernel, np.zeros((2, 7)), np.zeros((2, 5), np.int64), np.float32([-3, 0.7]), np.int64([5, 2**60 + 1]), 0.1)


def test_first_values_beyond_a_python_int_of_64_bits():
    needs_doubles()

    def kernel(out, hashes, a):
        for i in kl.grid(len(out)):
            best, digest = 10**30, 14695981039346656037
            for k in range(i):
                best, digest = min(best, a[k]), (digest ^ np.uint64(k)) * 1099511628211
            out[i], hashes[i] = best, digest

    check(kernel, np.zeros(3), np.zeros(3, np.uint64), np.float32([3, 0.1]))


def test_only_the_way_that_python_raises_on_raises():
    def kernel(out, small, case):
        found = small[0] if small[0] else -1
        out[0] = found + small[1] if case else found

    made = hl.kernel(kernel)
    for case in (0, 1):
        check(kernel, np.zeros(1, np.uint8), np.uint8([200, 100]), case, kernel=made)
        with pytest.raises(OverflowError, match="-1 does not fit uint8"):
            made(np.zeros(1, np.uint8), np.uint8([0, 100]), case)


VALUES = ["0", "100", "0.5", "True", "n", "n / 7", "np.int8(n)", "np.uint8(n)", "np.int64(n) << 54", "np.float32(n)"]
USES = ["x * 3", "x + x", "x - np.int16(n)", "x * np.float32(0.1)", "x // 7", "x < 0.5", "np.abs(x) * 2", "x * y + n"]


@pytest.mark.sweep(every=15)
@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(VALUES, 2)))
def test_any_two_types_in_one_variable(first, second):
    needs_doubles()
    uses = [one for one in USES if "<<" not in first + second or "y" not in one]
    function = define(
        f"""
        def kernel(out, n):
            for i in kl.grid(4):
                x, y = {first}, {first} if i < 2 else {second}
                for _ in range(i % 2):
                    x = {second}
                out[i] = {", ".join(uses)}
        """
    )
    try:
        in_python(function, np.zeros((4, len(uses))), 101)
    except OverflowError:
        with pytest.raises(OverflowError):
            hl.kernel(function)(np.zeros((4, len(uses))), 101)
    else:
        check(function, np.zeros((4, len(uses))), 101)


def test_a_sum_that_starts_at_zero_needs_no_doubles():
    def kernel(out, a):
        for i in kl.grid(len(out)):
            total = 0
            for k in range(i):
                total += a[k]
            out[i] = np.sqrt(max(total * total * 0.5, 0)) + 1

    assert "double " not in hl.kernel(kernel).source(*np.zeros((2, 4), np.float32)).partition("__kernel")[2]


SUMS = {"total": "total[0] += a[i]", "table": "total[i % 2] -= a[i]", "atomic": "kl.atomic_add(total, 0, a[i])"}


@pytest.mark.parametrize("statement", SUMS.values(), ids=SUMS)
@pytest.mark.sweep("cpu-total", "gpu-table", "cpu-atomic")
def test_a_shared_sum_raises_where_numpy_does(forms, statement):
    function = define(f"def kernel(total, a):\n    for i in kl.grid(len(a)):\n        {statement}")
    kernel, most = hl.kernel(function), (1 << 31) - 1
    for count in (4, 4000):
        check(function, np.int32([5, -5]), np.full(count, most // count - 9), kernel=kernel)
        near = np.int32([most, -most])
        amounts = 3 * most // count, 1 << 62
        for arguments in [*((np.int32([0, 0]), np.full(count, x)) for x in amounts), (near, np.ones(count, np.int64))]:
            with pytest.raises(OverflowError):
                in_python(function, arguments[0].copy(), arguments[1])
            with pytest.raises(OverflowError, match="does not fit int32") as caught:
                kernel(*arguments)
            assert str(caught.value).endswith(statement)


def test_a_shared_sum_wraps_where_numpy_does():
    def kernel(signed, unsigned, a):
        for i in kl.grid(len(a)):
            signed[0] += a[i]
            unsigned[0] += np.int64(a[i])

    check(kernel, np.int32([0]), np.uint32([0]), np.full(7, 1 << 30, np.int32))


def test_an_iterator_in_a_variable_serves_one_loop():
    def kernel(out, a):
        for i in kl.grid(len(out)):
            steps = range(len(a))
            pairs = zip(steps, a)  # noqa: B905
            for k, x in pairs:
                out[i] += k * x
            for k in steps:
                out[i] -= k

    check(kernel, np.zeros(2, np.int32), np.int32([3, 4, 5]))


def test_an_iterator_may_be_made_in_each_round_and_used_on_either_way():
    def kernel(out, a):
        for i in range(len(out)):
            items = reversed(a)
            if i:
                for x in items:
                    out[i] += x
            else:
                for k, x in enumerate(items):
                    out[i] -= k * x

    assert "__kernel" in hl.kernel(kernel).source(*np.zeros((2, 3), np.int32))


def test_a_python_int_is_compared_with_a_python_float_exactly():
    needs_doubles()

    def kernel(out, n, x):
        out[:6] = n == x, n != x, n < x, n <= x, x < n, x <= n
        out[6:] = n > 2.0**53, x < 2**53 + 1, x == 10**30, n == np.float64(x), n == complex(x), max(x, n) == n

    made, near = hl.kernel(kernel), [3, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)]
    for n, x in itertools.product(near, [*map(float, near), 1e30, np.nan]):
        check(kernel, np.zeros(12, bool), n, x, kernel=made)


def test_vectorize_gives_a_type_that_holds_each_result():
    needs_doubles()
    a = np.float32([-1, 0.3])
    for function, dtype in [
        (lambda x: x if x > 0 else 1e300, np.float64),
        (lambda x: x if x > 0 else 0.1, np.float64),
        (lambda x: np.sqrt(max(x, 0.0)) * 2, np.float32),
    ]:
        found = xp.vectorize(function)(xp.asarray(a))
        assert found.dtype == dtype and found.tolist() == [float(function(x)) for x in a]


def test_a_grid_whose_length_is_a_quotient():
    def kernel(out, n, divisor):
        for i in kl.grid(-n // divisor + n % divisor + 3):
            out[i] = i + 1

    made = hl.kernel(kernel)
    for divisor in (-3, 9, np.int32(-2), np.int32(0)):
        check(kernel, np.zeros(9, np.int32), 7, divisor, kernel=made)
    by_length = define("def kernel(out, a):\n    for i in kl.grid(len(out) // len(a)):\n        out[i] = 1")
    for call in (lambda: made(np.zeros(9, np.int32), 7, 0), lambda: hl.kernel(by_length)(*map(np.int32, ([1], [])))):
        with pytest.raises(ZeroDivisionError, match=r"(?s)division by zero.*in kl\.grid\("):
            call()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_and_another_byte_order():
    def kernel(out, a):
        own = kl.private_array(1, a.dtype)
        out[0] = a[1, 0], a.dtype == np.int32, a[0, 0].dtype == np.int32, own.dtype == a.dtype

    a = np.arange(4, dtype=np.dtype(np.int32).newbyteorder()).reshape(2, 2)
    check(kernel, np.matrix(np.zeros((1, 4), np.int32)), np.matrix(a))
    for body in ("out[0] = len(a[0])", "for row in a: out[0] = len(row)"):
        made = hl.kernel(define(f"def kernel(out, a):\n    {body}"))
        made.source(np.zeros(1, np.int32), a)
        with pytest.raises(hl.ArgumentError, match=r"(?s)'a' is a matrix.*np\.asarray.*len\("):
            made(np.zeros(1, np.int32), np.matrix(a))
