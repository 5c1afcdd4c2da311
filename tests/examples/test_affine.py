"""The bounds that the implicit renderer relies on hold NumPy's values, and are tight on short pieces."""

import numpy as np

from highlevel.examples._programs import example_program

from .geometry import simulated

OPERATIONS = {
    "range_add(a, b)": np.add,
    "range_subtract(a, b)": np.subtract,
    "range_multiply(a, b)": np.multiply,
    "range_divide(a, b)": np.divide,
    "range_fmin(a, b)": np.fmin,
    "range_fmax(a, b)": np.fmax,
    "range_fmin(range_sqrt(a), b)": lambda a, b: np.minimum(np.sqrt(a), b),
    "range_pow(a, b)": np.power,
    "range_atan(range_divide(a, b))": lambda a, b: np.arctan(a / b),
    **{f"range_pown(a, {n})": lambda a, b, n=n: a**n for n in (-3, 0, 1, 2, 7)},
    **{f"range_pow_constant(a, {p}f)": lambda a, b, p=p: a**p for p in (-0.5, 0.25, 1.5, 3.0, 4.5)},
    **{
        f"range_{name}(a)": lambda a, b, name=name: getattr(np, name)(a)
        for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "fabs", "negative")
    },
}


def test_bounds_hold_and_are_tight():
    lines = "".join(f"out[{len(OPERATIONS)} * i + {k}] = {code};\n" for k, code in enumerate(OPERATIONS))
    source = f"""__kernel void all_bounds(__global const float4 *in, __global float4 *out) {{
        int i = get_global_id(0);
        Range a = in[2 * i], b = in[2 * i + 1];
        {lines}
    }}"""
    rng, count = np.random.default_rng(0), 200 if simulated() else 3000
    scale = 10 ** rng.uniform(-4, 0.5, (count, 1))
    ranges = np.zeros((count, 2, 4), np.float32)
    ranges[..., 0], ranges[..., 1] = rng.uniform(-3, 3, (count, 2)), scale * rng.uniform(-1, 1, (count, 2))
    ranges[..., 2] = scale**2 * rng.uniform(0, 0.2, (count, 2))
    found = example_program("affine.cl", None, appended=source)["all_bounds"](
        ranges, np.zeros((count, len(OPERATIONS), 4)), threads=count
    ).out

    u = np.linspace(-1, 1, 41)[:, None]
    a, b = (
        center + slope * u + error * rng.choice([-1, 0, 1], (41, count))
        for center, slope, error, _ in ranges.transpose(1, 2, 0)
    )
    for (code, function), bounds in zip(OPERATIONS.items(), found.transpose(1, 2, 0), strict=True):
        center, slope, error, undefined = bounds.astype(float)
        with np.errstate(all="ignore"):
            values = function(a, b)
            assert not (abs(values - center - slope * u) > error + 1e-14).any(), code
        assert np.isnan(values[:, undefined > 0]).all(), code
        short = (scale[:, 0] < 1e-3) & np.isfinite(values).all(0)
        assert np.median(error[short] / (1 + abs(center[short]))) < 1e-5, code
