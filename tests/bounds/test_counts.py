"""The thread count that a kernel gets when none is given."""

import numpy as np
import pytest

import highlevel as hl
from tests.high.kernels import same

# Each takes three arrays and three numbers. `X` and `Y` are the ids, as ints.
KERNELS = {
    "rows_first": "c[X * n + Y] = 10 * X + Y;",
    "rows_first_guarded": "if (X < m && Y < n) c[X * n + Y] = 10 * X + Y;",
    "rows_first_by_size": "c[X * get_global_size(1) + Y] = 10 * X + Y;",
    "rows": "c[Y * n + X] = a[Y * n + X];",
    "rows_guarded": "if (X >= n || Y >= m) return; c[Y * n + X] = a[Y * n + X];",
    "rows_by_size": "c[Y * get_global_size(0) + X] = 1;",
    "rows_by_size_guarded": "if (X < n && Y < m) c[Y * get_global_size(0) + X] = 1;",
    "rows_by_one_guard": "int i = Y * n + X; if (i < m * n) c[i] = 1;",
    "flipped": "c[(m - 1 - Y) * n + n - 1 - X] = a[Y * n + X];",
    "channels": "for (int i = 0; i < 3; i++) c[(Y * n + X) * 3 + i] = a[Y * n + X];",
    "halo": "c[Y * n + X] = a[Y * (n + 2) + X] + a[(Y + 2) * (n + 2) + X + 2];",
    "interior": "if (X > 0 && Y > 0 && X < n - 1 && Y < m - 1) c[Y * n + X] = a[Y * n + X + 1] + a[(Y - 1) * n + X];",
    "transpose": "c[X * m + Y] = a[Y * n + X];",
    "volume": "c[(X * n + Y) * k + get_global_id(2)] = 1;",
    "product": "int s = 0; for (int i = 0; i < k; i++) s += a[X * k + i] * b[i * n + Y]; c[X * n + Y] = s;",
    "product_by_size": """int s = 0, w = get_global_size(0);
        for (int i = 0; i < k; i++) s += a[Y * k + i] * b[i * w + X]; c[Y * w + X] = s;""",
    "tiled_product": """int s = 0, x = get_local_id(0), y = get_local_id(1);
        int row = get_group_id(1) * 2 + y, column = get_group_id(0) * 2 + x;
        for (int t = 0; t < k; t += 2) s += a[row * k + t + x] * b[(t + y) * n + column]; c[row * n + column] = s;""",
    "frames": "c[Y * n + X] = a[Y * k + X];",
    "neighbours": "int s = 0; for (int i = X - 1; i <= X + 1; i++) if (i >= 0 && i < n) s += a[Y * n + i];"
    " c[Y * n + X] = s;",
    "outer": "c[X * n + Y] = a[X] * b[Y];",
    "row_sums": "for (int i = 0; i < n; i++) c[X] += a[X * n + i];",
    "row_pointers": "__global const int *p = a + X * n; for (int i = 0; i < n; i++) c[X] += *p++;",
    "column_sums": "for (int i = 0; i < m; i++) c[X] += a[i * n + X];",
    "group_for_each_row": "for (int i = get_local_id(0); i < n; i += get_local_size(0))"
    " atomic_add(c + get_group_id(0), a[get_group_id(0) * n + i]);",
    "pairs": "c[X] = a[2 * X] + a[2 * X + 1];",
    "pairs_in_place": "c[2 * X] = c[2 * X + 1];",
    "halves": "c[X] = a[X] + a[X + get_global_size(0)];",
    "vectors": "vstore4(vload4(X, a), X, c);",
    "differences": "c[X] = a[X + 1] - a[X];",
    "reversed": "c[n - 1 - X] = 1 + a[b[0]];",
    "doubled": "c[X] = a[X / 2];",
    "look_up": "c[X] = a[b[X]];",
    "look_up_guarded": "if (X < n) c[X] = a[b[X]];",
    "histogram": "atomic_inc(c + a[X]);",
    "sparse": "for (int i = b[X]; i < b[X + 1]; i++) c[X] += a[i];",
    "partial_sums": "atomic_add(c + get_group_id(0), X < n ? a[X] : 0);",
    "grid_stride": "for (int i = X; i < n; i += get_global_size(0)) c[i] = a[i];",
    "grid_stride_sums": "for (int i = X; i < n; i += get_global_size(0)) c[X] += a[i];",
    "chunks": "int each = (n + get_global_size(0) - 1) / get_global_size(0);"
    " for (int i = X * each; i < min(n, X * each + each); i++) c[i] = 1;",
    "more_than_the_arrays": "if (X < n) atomic_inc(c);",
    "by_mode": "if (k) c[Y * n + X] = b[Y * n + X]; else c[Y * n + X] = a[Y * n + X];",
    "guarded_by_data": "if (X < b[0]) c[X] = a[X];",
    "butterfly": "int j = X ^ k; if (j > X) c[X] = c[j];",
    "copy": "c[X] = a[X];",
    "off_by_one": "c[X + 1] = 1;",
    "through_an_integer": "((__global int *)(size_t)c)[X] = 1;",
}
SOURCE = "#define X ((int)get_global_id(0))\n#define Y ((int)get_global_id(1))\n" + "\n".join(
    f"__kernel void {name}(__global const int *a, __global const int *b, __global int *c, int m, int n, int k)"
    f"{{ {body} }}"
    for name, body in KERNELS.items()
)


@pytest.fixture(scope="module")
def program():
    return hl.Program(SOURCE)


def count_of(function, shapes, numbers, **options):
    """What a launch would have. None is made, since each would take a build."""
    memories = [None if shape is None else hl.Memory.allocate(shape, np.int32) for shape in shapes]
    launch = function.bind(*memories, *(*numbers, 0, 0, 0)[:3], checked=False, **options)
    return launch._launch.command.geometry.asked


@pytest.mark.parametrize(
    ("name", "shapes", "numbers", "options", "expected"),
    [
        ("rows_first", [None, None, (2, 5)], (0, 5), {}, (2, 5)),
        ("rows_first", [None, None, (5, 1)], (0, 1), {}, (5, 1)),
        ("rows_first", [None, None, 10], (0, 5), {}, (2, 5)),
        ("rows_first_guarded", [None, None, (2, 5)], (2, 5), {}, (2, 5)),
        ("rows_first_guarded", [None, None, (2, 5)], (2, 5), {"block": (4, 4)}, (2, 5)),
        ("rows_first_by_size", [None, None, (2, 5)], (), {}, (2, 5)),
        ("rows", [(3, 5), None, (3, 5)], (0, 5), {}, (5, 3)),
        ("rows", [15, None, 15], (0, 5), {}, (5, 3)),
        ("rows", [(3, 1), None, (3, 1)], (0, 1), {}, (1, 3)),
        ("rows", [(2, 2, 3, 5), None, 60], (0, 5), {}, (5, 12)),
        ("rows_guarded", [15, None, 15], (3, 5), {}, (5, 3)),
        ("rows_guarded", [(4, 6), None, (4, 6)], (3, 5), {}, (6, 4)),
        ("rows_guarded", [15, None, 15], (0, 5), {}, (15, 1)),
        ("rows_by_size", [None, None, (3, 5)], (), {}, (5, 3)),
        ("rows_by_size", [None, None, 15], (), {}, (15, 1)),
        ("rows_by_size_guarded", [None, None, 15], (3, 5), {}, (5, 3)),
        ("rows_by_one_guard", [None, None, 15], (3, 5), {}, (5, 3)),
        ("flipped", [15, None, 15], (3, 5), {}, (5, 3)),
        ("channels", [15, None, (3, 5, 3)], (0, 5), {}, (5, 3)),
        ("channels", [15, None, 45], (0, 5), {}, (5, 3)),
        ("halo", [(5, 7), None, (3, 5)], (0, 5), {}, (5, 3)),
        ("interior", [(4, 6), None, (4, 6)], (4, 6), {}, (6, 4)),
        ("interior", [24, None, 24], (4, 6), {}, (5, 3)),
        ("transpose", [(3, 5), None, (5, 3)], (3, 5), {}, (5, 3)),
        ("transpose", [15, None, (5, 3)], (3, 5), {}, (5, 3)),
        ("volume", [None, None, (2, 3, 4)], (0, 3, 4), {}, (2, 3, 4)),
        ("product", [(2, 30), (30, 3), (2, 3)], (0, 3, 30), {}, (2, 3)),
        ("product", [60, 90, 6], (0, 3, 30), {}, (2, 3)),
        ("product", [(4, 1), (1, 1), (4, 1)], (0, 1, 1), {}, (4, 1)),
        ("product_by_size", [(2, 30), (30, 3), (2, 3)], (0, 0, 30), {}, (3, 2)),
        ("tiled_product", [(4, 30), (30, 6), (4, 6)], (0, 6, 30), {"block": (2, 2)}, (6, 4)),
        ("frames", [10, None, (3, 6)], (0, 6, 2), {}, (6, 3)),
        ("neighbours", [15, None, 15], (0, 5), {}, (5, 3)),
        ("outer", [3, 5, 15], (0, 5), {}, (3, 5)),
        ("row_sums", [(3, 50), None, 3], (0, 50), {}, (3,)),
        ("row_pointers", [(3, 50), None, 3], (0, 50), {}, (3,)),
        ("column_sums", [(50, 3), None, 3], (50, 3), {}, (3,)),
        ("group_for_each_row", [(3, 50), None, 3], (0, 50), {"block": 8}, (24,)),
        ("group_for_each_row", [(3, 5), None, 3], (0, 5), {"block": 8}, (24,)),
        ("pairs", [10, None, 5], (), {}, (5,)),
        ("pairs", [11, None, 5], (), {}, (5,)),
        ("pairs_in_place", [None, None, 10], (), {}, (5,)),
        ("halves", [10, None, 5], (), {}, (5,)),
        ("vectors", [12, None, 12], (), {}, (3,)),
        ("differences", [6, None, 5], (), {}, (5,)),
        ("reversed", [100, 1, 5], (0, 5), {}, (5,)),
        ("doubled", [3, None, 5], (), {}, (5,)),
        ("look_up", [1000, 4, 4], (), {}, (4,)),
        ("look_up", [(30, 30), 4, 4], (), {}, (4,)),
        ("look_up", [1000, 0, 0], (), {}, None),
        ("look_up_guarded", [1000, 4, 4], (0, 4), {}, (1000,)),
        ("look_up_guarded", [10**6, 4, 4], (0, 4), {}, (4,)),
        ("histogram", [10, None, 256], (), {}, (10,)),
        ("sparse", [100, 6, 5], (), {}, (5,)),
        ("partial_sums", [20, None, 3], (0, 20), {"block": 8}, (20,)),
        ("partial_sums", [20, None, 20], (0, 20), {"block": 8}, (20,)),
        ("partial_sums", [20, None, 3], (0, 20), {}, (20,)),
        ("grid_stride", [20, None, 10], (0, 10), {}, (20,)),
        ("grid_stride_sums", [100, None, 4], (0, 100), {}, (4,)),
        ("chunks", [None, None, 10], (0, 10), {}, (10,)),
        ("more_than_the_arrays", [None, None, 1], (0, 100), {}, (100,)),
        ("by_mode", [(3, 5), 5, (3, 5)], (0, 5, 0), {}, (5, 3)),
        ("by_mode", [15, 5, 15], (0, 5, 0), {}, (5, 3)),
        ("guarded_by_data", [10, 1, 4], (), {}, (10,)),
        ("butterfly", [None, None, 16], (0, 0, 4), {}, (16,)),
        ("copy", [6, None, 6], (), {"offset": 2}, (4,)),
        ("through_an_integer", [6, None, 6], (), {}, (6,)),
    ],
)
def test_the_count(program, name, shapes, numbers, options, expected):
    if expected is None:
        assert program[name](*(np.zeros(shape, np.int32) for shape in shapes), 0, 0, 0).c.size == 0
    else:
        assert count_of(program[name], shapes, numbers, **options) == expected


@pytest.mark.parametrize(
    ("name", "shapes", "numbers"),
    [("rows", [15, None, 20], (0, 5)), ("outer", [3, 4, 15], (0, 5)), ("through_an_integer", [9, None, 6], ())],
)
def test_in_doubt_the_error_asks_for_threads(program, name, shapes, numbers):
    with pytest.raises(hl.ArgumentError, match=f"{name}: .*threads="):
        count_of(program[name], shapes, numbers)


@pytest.mark.parametrize(
    ("name", "sizes", "fitting"), [("copy", (100, 16), 16), ("copy", (4, 8), 4), ("off_by_one", (1, 8), 7)]
)
def test_arrays_that_disagree_are_never_done_in_part(program, name, sizes, fitting):
    with pytest.raises(hl.BoundsError, match=f"{max(sizes)} was chosen.* threads={fitting} fits"):
        program[name](np.zeros(sizes[0], np.int32), None, hl.out(sizes[1]), 0, 0, 0, block=1)


def test_the_count_follows_the_numbers_of_each_call(program):
    total = hl.Memory.allocate(1, np.int32)
    for n in (1, 0, 7, 3):
        program["more_than_the_arrays"](None, None, total, 0, n, 0, block=1)
    same(total.get(), [11])


def test_a_product_of_flat_arrays(program):
    a, b = np.arange(60).reshape(2, 30), np.arange(90).reshape(30, 3)
    same(program["product"](a.ravel(), b.ravel(), hl.out((2, 3)), 0, 3, 30).c, a @ b)


def test_what_cannot_be_followed_has_a_default_only_for_one_shape():
    source = "__kernel void copy(__global const int *a, __global int *b) { b[get_global_id(0)] = a[get_global_id(0)]; }"
    copy = hl.load(hl.Program(source).binary, types=[("Integer32", "Input"), ("Integer32",)])
    assert "compiled already" in copy.information["UncheckedAccesses"][0]
    same(copy([1, 2], [0, 0])[0], [1, 2])
    with pytest.raises(hl.ArgumentError, match=r"\(3,\) and \(2,\).*threads="):
        copy([1, 2, 3], [0, 0])
