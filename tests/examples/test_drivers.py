"""Other drivers draw the same pictures."""

import argparse
import os

import numpy as np
import pytest

import highlevel as hl
from highlevel._cli import demo
from highlevel.examples import fractal_render_3d, implicit_render_3d
from tests.support import output_of

from .geometry import HEART, differing


def pictures():
    options = {"size": (16, 16), "floor": True, "multisampling": 1}
    return [fractal_render_3d(iterations=3, **options), implicit_render_3d(HEART, 1.5, **options)]


@pytest.mark.slow
@pytest.mark.once
def test_drivers_agree(tmp_path):
    others = list(filter(None, os.environ.get("RAWCL_TEST_OTHER_DRIVERS", "").split(os.pathsep)))
    if not others:
        pytest.skip("RAWCL_TEST_OTHER_DRIVERS names no driver to compare with")
    script = f"import numpy; from {__name__} import pictures; numpy.save('theirs.npy', pictures())"
    for library in others:
        output_of(script, env={"RAWCL_DRIVERS": library, "HIGHLEVEL_DEVICE": None}, cwd=tmp_path)
        for ours, theirs in zip(pictures(), np.load(tmp_path / "theirs.npy"), strict=True):
            assert ours.std() > 20
            assert differing(ours, theirs) < 0.02, library


def test_a_device_that_allows_one_row_in_a_block(monkeypatch, capsys):
    """As Apple's CPU device does."""
    usual = pictures()
    monkeypatch.setattr(hl.current_device(), "max_work_item_sizes", (1024, 1, 1))
    with hl.Context():
        with pytest.raises(hl.ArgumentError, match="along its axes"):
            hl.load("__kernel void k(__global int *a) {}")([0], threads=(2, 2), block=(2, 2))
        for ours, theirs in zip(pictures(), usual, strict=True):
            assert differing(ours, theirs) < 0.02
    assert demo.run(argparse.Namespace(device=None)) == 0
    assert capsys.readouterr().out.count("matches NumPy") == 2
