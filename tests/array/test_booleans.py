"""Any byte but zero is true, as in Pillow's 1-bit images and after a kernel's vector comparison."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check

BYTES = np.random.default_rng(1).choice(np.array([0, 0, 1, 2, 128, 255], np.uint8), (40, 40))
WORK = {
    "operators": lambda np, m: [~m, m & m.T, m ^ m.T, m == m.T, m + 0, ~m[0]],
    "totals": lambda np, m: [m.sum(), m.all(0), m.cumsum(), np.count_nonzero(m), m.argmax(1)],
    "masks": lambda np, m: [np.arange(1600).reshape(40, 40)[m], *m.nonzero(), np.arange(40)[m[0]]],
    "order": lambda np, m: [np.sort(m), np.argsort(m, kind="stable"), np.unique(m), np.isin(m, m[0, :1])],
    "bins": lambda np, m: [np.bincount(m.ravel()), np.searchsorted(np.array([False, True]), m[0])],
    "products": lambda np, m: [m[:, :2] @ m[:2], m[0, :2] @ m[:2], np.logical_xor.reduce(m), np.equal.reduce(m)],
}


@pytest.mark.sweep("cpu-*", "gpu-masks")
@pytest.mark.parametrize("work", WORK)
def test_bytes_from_the_host(device, work):
    for ours, theirs in zip(WORK[work](xp, xp.asarray(BYTES.view(bool))), WORK[work](np, BYTES != 0), strict=True):
        check(ours, theirs)


def test_bytes_from_a_kernel_or_a_view(native):
    mask = xp.zeros(4, dtype=xp.bool)
    hl.load("__kernel void k(__global uchar *m) { m[get_global_id(0)] = 255; }")(mask)
    mask.view(xp.uint8)[:2] = 0, 7
    assert (int(mask.sum()), (~mask).tolist()) == (3, [True, False, False, False])
