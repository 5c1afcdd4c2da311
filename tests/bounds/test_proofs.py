"""Everyday inner loops are proven, since a check there would slow them. With one element less, they are not."""

import numpy as np
import pytest

import highlevel as hl
from highlevel._bounds.accesses import Arguments
from highlevel._bounds.proof import Grid

W, H, R = 64, 32, 2
# Each body, with the elements of `a` that it needs in a launch of W by H work-items, in blocks of 16 by 4.
BODIES = {
    "clamped": ("for (int i = -r; i <= r; i++) s += a[clamp(y + i, 0, h - 1) * w + clamp(x + i, 0, w - 1)];", W * H),
    "skipped": ("for (int u = x - r; u <= x + r; u++) { if (u < 0 || u >= w) continue; s += a[y * w + u]; }", W * H),
    "counted": ("int k = 0; for (int j = -r; j <= r; j++) for (int i = -r; i <= r; i++) s += a[k++];", 25),
    "mirrored": ("for (int i = -r; i <= r; i++) { int u = x + i; if (u < 0) u = -u; s += a[u]; }", W + R),
    "periodic": ("for (int i = -1; i < 2; i++) s += a[(y + i + h) % h * w + (x + i + w) % w];", W * H),
    "window": ("for (int u = max(0, x - r); u < min(w, x + r + 1); u++) s += a[u - x + r];", 5),
    "unsigned": ("for (uint u = 0; u < 5; u++) { uint v = x + u - 2; if (v < w) s += a[v]; }", W),
    "tree": ("for (int d = get_local_size(0) / 2; d > 0; d >>= 1) if (l < d) s += a[l + d];", 16),
    "scan": ("for (int d = 1; d < get_local_size(0); d <<= 1) if (l >= d) s += a[l - d];", 15),
    "bitonic": ("for (int k = 2; k <= 16; k <<= 1) for (int j = k >> 1; j > 0; j >>= 1) s += a[l ^ j];", 16),
    "tiles": ("for (int t = 0; t < (w + 15) / 16; t++) if (t * 16 + l < w) s += a[y * w + t * 16 + l];", W * H),
    "strided": ("for (size_t i = x; i < w * h; i += get_global_size(0)) s += a[i];", W * H),
    "backwards": ("for (int j = x; j--;) s += a[j];", W - 1),
    "unrolled": ("int j = 0; for (; j + 3 < 7 * r; j += 4) s += a[j + 3]; for (; j < 7 * r; j++) s += a[j];", 14),
    "halving": ("int u = 0, v = w; while (u < v) { int m = (u + v) / 2; if (a[m] < x) u = m + 1; else v = m; }", W),
    "pointers": ("for (__global float *p = a + y * w, *end = p + w; p != end; p++) s += *p;", W * H),
    "transposed": ("int i = y * w + x; s += a[i % w * h + i / w];", W * H),
    "coordinates": ("int2 p = (int2)(x, y) + 1; if (p.x < w) s += a[mad24(p.y, w, p.x)];", W * (H + 1)),
}
START = "int x = get_global_id(0), y = get_global_id(1), l = get_local_id(0); float s = 0;"


@pytest.fixture(scope="module")
def program():
    kernel = "__kernel void {}(__global float *a, int w, int h, int r) {{ {} {} }}"
    return hl.Program("\n".join(kernel.format(f"k_{name}", START, body) for name, (body, _) in BODIES.items()))


@pytest.mark.once
@pytest.mark.parametrize("name", BODIES)
def test_it_is_proven_for_just_the_sizes_that_suffice(program, name):
    bounds, needed = program[f"k_{name}"]._kernel._planner.bounds, BODIES[name][1]
    values = {at: np.int32(value).tobytes() for at, value in enumerate((W, H, R), 1)}
    for size in (needed, needed - 1):
        left = bounds.unproven(Grid((W, H), (16, 4), None), Arguments({0: 4 * size}, values, {}))
        assert bool(left) == (size < needed)
