"""A pinhole camera in NumPy, to tell what a picture should show."""

import numpy as np
import pytest

import highlevel as hl

# Red on blue, so that the channels tell the shape, the highlight and the background apart.
PLAIN = {"color": (1, 0, 0), "second_color": None, "background": (0, 0, 1), "shadows": False, "multisampling": 1}
HEART = "(x^2 + 9/4*y^2 + z^2 - 1)^3 - x^2*z^3 - 9/80*y^2*z^3"


def simulated():
    return "Oclgrind" in hl.current_device().platform.name


def needs_speed():
    if simulated():
        pytest.skip("too much work for a simulator")


def side(usual):
    return 10 if simulated() else usual


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def rays(size, camera, field_of_view=30, look_at=(0, 0, 0)):
    """The direction through the middle of each pixel."""
    width, height = size
    forward = unit(np.subtract(look_at, camera))
    right = unit(np.cross(forward, (0, 0, 1)))
    row, column = np.indices((height, width))[..., None] + 0.5
    pixel = 2 * np.tan(np.radians(field_of_view / 2)) / min(size)
    return unit(forward + pixel * ((column - width / 2) * right + (height / 2 - row) * np.cross(right, forward)))


def passing(origin, directions, center=(0, 0, 0)):
    """How near to a point each line comes."""
    return np.linalg.norm(np.cross(np.subtract(center, origin), directions), axis=-1)


def sphere_normals(camera, directions):
    """Of the unit sphere, where the rays hit it."""
    depth = np.sqrt(np.maximum(1 - passing(camera, directions) ** 2, 0))
    return camera + (-directions @ camera - depth)[..., None] * directions


def covered(picture):
    return picture[..., 0] > 0


def linear(picture):
    return (picture / 255) ** 2.2


def assert_outline(picture, distances, radius, tolerance=1e-3):
    sure = abs(distances - radius) > tolerance
    assert (distances < radius).any()
    np.testing.assert_array_equal(covered(picture)[sure], (distances < radius)[sure])


def assert_lit_like_a_sphere(picture, camera, directions, light, tolerance):
    """Red less green is free of highlights: Lambert's cosine, and ambient light that is linear in the normal."""
    chosen = (passing(camera, directions) < 0.97) & (picture[..., 0] < 255)
    normals, eyes = sphere_normals(camera, directions)[chosen], directions[chosen]
    terms = [np.maximum(normals @ unit(light), 0), normals[:, 2], (normals * eyes).sum(-1), np.ones(len(normals))]
    red, green, _ = linear(picture)[chosen].T
    weights = np.linalg.lstsq(np.transpose(terms), red - green, rcond=None)[0]
    assert weights[0] > 0.5
    assert abs(weights @ terms - (red - green)).max() < tolerance


def differing(one, other, by=12):
    """The share of the pixels that differ visibly."""
    return (abs(one.astype(int) - other).max(-1) > by).mean()
