"""Other drivers draw the same pictures."""

import os

import numpy as np
import pytest

from highlevel.examples import fractal_render_3d, implicit_render_3d
from tests.support import output_of

from .geometry import HEART, differing


def pictures():
    options = {"size": (16, 16), "floor": True, "multisampling": 1}
    return [fractal_render_3d(iterations=3, **options), implicit_render_3d(HEART, 1.5, **options)]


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
