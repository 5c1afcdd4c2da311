"""Large factorisations for a GPU. A team works on a panel of a few columns, and the matrix product does the rest.

Each algorithm yields its launches. All arrays have one batch axis, and are worked on in place.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._algorithms import matmul
from ..._algorithms.kernels import forms_of, pieces
from ..._core.array import Array, new_array
from ..._core.device import Context
from ..._core.dtypes import DType
from ..._core.views import complex_parts
from .householder import REFLECT_PANEL
from .jobs import KernelCall, call_of, members_of, panel_width
from .middle import ELIMINATE, SUBSTITUTE_BACK
from .panels import CHOLESKY_PANEL, DIVISORS, FACTOR_PANEL, FACTORS, ONES, SUBSTITUTE, SWAP

Calls = Iterator[KernelCall]
_ELIMINATING, _SUBSTITUTING = "linalg: eliminate", "linalg: substitute back"


def by_columns(context: Context, count: int, rows: int, columns: int, dtype: DType) -> Array:
    """Undefined matrices in the order in which a panel's team reads them fastest, with aligned columns."""
    pitch = pieces(rows, 4) * 4 + 32 * (rows % 512 == 0)  # A large power of two would crowd a few sets of the caches.
    return new_array(context, (count, columns, pitch), dtype)[:, :, :rows].mT


def eliminate(a: Array, swaps: Array, flag: Array) -> Calls:
    """Make a matrix upper triangular. It may have further columns, which are right sides.

    Nothing needs L afterwards, so its earlier panels take no part in later swaps.
    """
    _, n, columns = a.shape
    for start, end in _panels(n, a.dtype):
        yield call_of(FACTOR_PANEL, "linalg: LU panel", a[:, start:, start:end], swaps[:, start:end], flag)
        if end < columns:
            yield call_of(SWAP, "linalg: swap rows", swaps[:, start:end], a[:, start:, end:])
            yield _substitute(a[:, start:end, start:end], a[:, start:end, end:], ONES)
        if end < n:
            yield from _product(a[:, end:, end:], a[:, end:, start:end], a[:, start:end, end:])


def solve(a: Array, swaps: Array, flag: Array) -> Calls:
    """The columns beyond the square become the solution."""
    n = a.shape[1]
    yield from eliminate(a, swaps, flag)
    yield from _solve_upper(a[:, :, :n], a[:, :, n:])


def _solve_upper(triangle: Array, x: Array) -> Calls:
    if (middle := _middle(triangle)) is None:  # Seen backwards, it is a lower triangle.
        yield _substitute(triangle[:, ::-1, ::-1], x[:, ::-1], DIVISORS)
        return
    yield from _solve_upper(triangle[:, middle:, middle:], x[:, middle:])
    yield from _product(x[:, :middle], triangle[:, :middle, middle:], x[:, middle:])
    yield from _solve_upper(triangle[:, :middle, :middle], x[:, :middle])


def suits_middle(a: Array, columns: int) -> bool:
    """Whether the teams of middle.py have a member for each row, and are so few that they all run at once."""
    (count, n, _), form = a.shape, forms_of(a.device)[0]
    if n > form.block or count * pieces(n + columns, ELIMINATE.chunk) > 4 * max(form.compute_units, 8):
        return False
    # Kernels that need many registers may have got smaller teams.
    jobs = [(ELIMINATE, _ELIMINATING, 3), (SUBSTITUTE_BACK, _SUBSTITUTING, 4)]
    return all(n <= members_of(a.device, job, label, (a.dtype,) * operands) for job, label, operands in jobs)


def solve_middle(a: Array, triangles: Array, solution: Array, flag: Array) -> Calls:
    """The columns beyond the square are the right sides."""
    n = a.shape[1]
    for start, end in _panels(n, a.dtype):
        operands = a[:, start:, start:end], triangles[:, start:end], a[:, start:, end:]
        yield call_of(ELIMINATE, _ELIMINATING, *operands, flag)
    yield call_of(SUBSTITUTE_BACK, _SUBSTITUTING, a[:, :, :n], triangles, a[:, :, n:], solution)


def cholesky(a: Array, factor: Array, flag: Array) -> Calls:
    """The first columns of a matrix give those of its factor, which is zero beforehand. They are used up."""
    if (middle := _middle(a)) is None:
        yield call_of(CHOLESKY_PANEL, "linalg: Cholesky panel", a.mT, factor.mT, flag)
        return
    yield from cholesky(a[:, :, :middle], factor[:, :, :middle], flag)
    left = factor[:, middle:, :middle]
    yield from _product(a[:, middle:, middle:], left, left[:, : a.shape[2] - middle].mT, conjugated="b")
    yield from cholesky(a[:, middle:, middle:], factor[:, middle:, middle:], flag)


def part_length(rows: int) -> int:
    """V^H C has few tiles and a long inner axis, which is cut into parts of this length to make more tasks."""
    return min(max(256, pieces(rows, 16 * 32) * 32), 1 << 14)


def triangularise(a: Array, v: Array, triangles: Array, scratch: Array) -> Calls:
    """Leave R and the reflections in `a`, and what `REFLECT_PANEL` gives in `v` and `triangles`."""
    for start, end in _panels(v.shape[2], a.dtype):
        panel = v[:, start:, start:end], triangles[:, start:end, : end - start]
        yield call_of(REFLECT_PANEL, "linalg: QR panel", a[:, start:, start:end], *panel)
        if end < a.shape[2]:
            yield from _reflect(a[:, start:, end:], *panel, scratch, part_length(a.shape[1]), backwards=False)


def multiply_out(q: Array, v: Array, triangles: Array, scratch: Array) -> Calls:
    """The first columns of the identity become those of Q."""
    for start, end in reversed(_panels(v.shape[2], q.dtype)):
        panel = v[:, start:, start:end], triangles[:, start:end, : end - start]
        yield from _reflect(q[:, start:, start:], *panel, scratch, part_length(q.shape[1]), backwards=True)


def _reflect(c: Array, v: Array, triangle: Array, scratch: Array, part: int, backwards: bool) -> Calls:
    """Apply a panel's reflections: C -= V Y, where a substitution with the triangle makes Y of V^H C."""
    width = v.shape[2]
    terms = scratch[:, : pieces(c.shape[1], part) * width, : c.shape[2]]
    yield from _product(terms, v.mT, c, conjugated="a", part=part)
    if backwards:
        yield _substitute(triangle.mT[:, ::-1, ::-1], terms[:, ::-1], FACTORS, conjugated=True)
        yield from _product(c, v, terms[:, -width:])
    else:
        yield _substitute(triangle, terms, FACTORS)
        yield from _product(c, v, terms[:, :width])


def _panels(n: int, dtype: DType) -> list[tuple[int, int]]:
    width = panel_width(dtype)
    return [(start, min(start + width, n)) for start in range(0, n, width)]


def _middle(a: Array) -> int | None:
    """Where to halve the columns, between two panels."""
    width = panel_width(a.dtype)
    return pieces(a.shape[2], 2 * width) * width if a.shape[2] > width else None


def _substitute(triangle: Array, x: Array, diagonal: int, conjugated: bool = False) -> KernelCall:
    return call_of(SUBSTITUTE, "linalg: substitute", triangle, x, settings=(diagonal, conjugated))


def _product(c: Array, a: Array, b: Array, conjugated: str = "", part: int = 0) -> Calls:
    """c -= a @ b, where one of them may be `conjugated`. With a `part`, c becomes the stack of the parts' products."""
    a_sign, b_sign = (-1 if conjugated == name else 1 for name in "ab")
    terms = [(c, a, b, 1, True)]
    if c.dtype.kind == "c":
        (c_real, c_imag), (a_real, a_imag), (b_real, b_imag) = map(complex_parts, (c, a, b))
        terms = [(c_real, a_real, b_real, 1, True), (c_real, a_imag, b_imag, -a_sign * b_sign, False)]
        terms += [(c_imag, a_real, b_imag, b_sign, True), (c_imag, a_imag, b_real, a_sign, False)]
    for target, left, right, sign, is_first in terms:
        if not part and abs(target._strides[1]) < abs(target._strides[2]):  # The kernel is fastest along rows.
            target, left, right = target.mT, right.mT, left.mT
        sign, keeps = (sign, not is_first) if part else (-sign, True)
        kernel, groups, packed = matmul.update(target, left, right, sign, keeps, part or left.shape[2])
        yield KernelCall(kernel, groups, (left, right, target), packed)
