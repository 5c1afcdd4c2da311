import sys

import numpy as np
import pytest

from highlevel._cli import main
from highlevel.examples import fractal_render_3d, implicit_render_3d

from .geometry import differing, needs_speed

pytestmark = pytest.mark.once
Image = pytest.importorskip("PIL.Image")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_fractal():
    words = "--size 12x8 --method quaternion --kind julia --constant -1 .2 0 0 --camera 0 -5 1 --no-shadows --floor"
    assert main(["render", "fractal", *words.split(), "-o", "set.png"]) == 0
    options = {"method": "quaternion", "kind": "julia", "constant": (-1, 0.2, 0, 0), "camera": (0, -5, 1)}
    with Image.open("set.png") as image:
        np.testing.assert_array_equal(image, fractal_render_3d(size=(12, 8), shadows=False, floor=True, **options))


def test_a_turntable(capsys):
    needs_speed()
    text = "(x - a)^2 + y^2 + z^2 = r"
    words = "--parameter a=1 --parameter r=0.7 --size 40 --frames 4 -o ball.gif"
    assert main(["render", "implicit", text, *words.split()]) == 0
    assert "Frame 4 of 4" in capsys.readouterr().err
    with Image.open("ball.gif") as film:
        assert (film.n_frames, film.info["loop"]) == (4, 0)
        for index in range(4):
            film.seek(index)
            expected = implicit_render_3d(text, size=(40, 40), parameters={"a": 1, "r": 0.7}, turn=90 * index)
            assert differing(np.asarray(film.convert("RGB")), expected, 24) < 0.01


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fractal -o a.txt", "end it in .png"),
        ("fractal -o nowhere/a.png", "no folder"),
        ("fractal -o a.png --frames 3", "must end in .gif"),
        ("fractal -o a.gif --frames 0", "from 1 to 1000"),
        ("fractal -o a.png --power 99", "power"),
        ("implicit x+ -o a.png", "formula ends"),
    ],
)
def test_refusals(words, message, capsys, folder):
    assert main(["render", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert not list(folder.iterdir())


def test_without_pillow(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert main(["render", "fractal", "-o", "a.png"]) == 1
    assert "pip install pillow" in capsys.readouterr().err
