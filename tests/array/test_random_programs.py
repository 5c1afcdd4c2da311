"""Random programs on views and elements of shared memory give NumPy's results, fused or not.

Each runs several times with other offsets, since later calls take their launches from the first one's.
"""

import os
import random

import numpy as np
import pytest

import highlevel.array as xp

pytestmark = [pytest.mark.usefixtures("native"), pytest.mark.once]

SEEDS = int(os.environ.get("RAWCL_TEST_SEEDS", 12))
LINES = [
    "{t} = {x} + {x}",
    "{t} = {x} - {s}",
    "{t} = {x} + {n}",
    "{t} += {x}",
    "{v} += {x}",
    "{v} -= {s}",
    "{v} = {x}",
    "{v} = {s}",
    "{k} = {s}",
    "{k} = {x}.sum(dtype='i4')",
    "{k} = lib.dot({x}, {x})",
    "{e} = {s}",
    "{e} += {s}",
]


def program_of(seed):
    choose, places = random.Random(seed).choice, iter(range(1000))

    class Parts(dict):
        def __missing__(self, kind):
            if kind in "ve":
                at = f"at[{next(places)}]"
                return f"{choose('ab')}[{at}{f':{at} + 3' if kind == 'v' else ''}]"
            if kind in "xs":
                return self[choose("vvt" if kind == "x" else "eek")]
            return f"at[{next(places)}]" if kind == "n" else kind + choose("01")

    lines = ["t0, t1, k0, k1 = a[:3] + 1, b[:3] + 1, a[0], b[0]"]
    lines += [choose(LINES).format_map(Parts()) for _ in range(5)]
    text = "def program(lib, a, b, at):\n" + "".join(f"    {line}\n" for line in [*lines, "return t0, k0, k1"])
    exec(text, names := {})
    return names["program"], text


@pytest.mark.sweep("0-*", "1-fused")
@pytest.mark.parametrize("way", ["plain", "fused"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_program(seed, way):
    program, text = program_of(seed)
    ours, rng = xp.fuse(program) if way == "fused" else program, np.random.default_rng(seed)
    for _ in range(6):
        hosts, at = list(rng.integers(-9, 9, (2, 12), np.int32)), rng.choice([0, 1, 4, 8], 40).tolist()
        arrays = [xp.asarray(host) + 0 for host in hosts]
        if rng.random() < 0.3:
            hosts[1], arrays[1] = hosts[0], arrays[0]
        with np.errstate(over="ignore"):
            expected = program(np, *hosts, at)
        for found, right in zip([*ours(xp, *arrays, at), *arrays], [*expected, *hosts], strict=True):
            np.testing.assert_array_equal(found.get(), right, err_msg=f"{text}at = {at}")
