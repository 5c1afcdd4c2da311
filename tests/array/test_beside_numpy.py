"""The lines in the folder `cases`, on NumPy and on us. `beside.py` says what is compared."""

from pathlib import Path

import numpy as np
import pytest

from tests.array import beside
from tests.array.limits import needs_doubles

FILES = sorted(Path(__file__).with_name("cases").glob("*.txt"))
DTYPES = ["float64", "int16", "bool", "uint8", "int64", "float16", "float32", "complex128"]


def lines_of(file):
    return [line for line in file.read_text(encoding="utf-8").splitlines() if line and not line.startswith("#")]


def differences(file, dtype):
    for line in lines_of(file):
        if beside.Case.of(line).suits(np.dtype(dtype)):
            try:
                beside.check(line, dtype)
            except AssertionError as error:
                yield " ".join(str(error).split())[:400]


@pytest.mark.slow("[!imu]*")
@pytest.mark.sweep("*-float64", "ufuncs-int16")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_we_do_what_numpy_does(native, file, dtype):
    if dtype != "float32":
        needs_doubles()
    if found := list(differences(file, dtype)):
        pytest.fail("\n".join(found), pytrace=False)


@pytest.mark.parametrize(
    "line",
    [
        "a + (np is numpy)",
        "a.astype('f4' if np is numpy else 'f8')",
        "a[0] if np is numpy else a[0].copy()",
        "a.sum() if np is numpy else np.asarray(a.sum())",
        "a[9] if np is numpy else a.reshape(9)",
        "a[0] = np is numpy; 0",
    ],
)
def test_a_difference_is_seen(native, line):
    needs_doubles()
    with pytest.raises(AssertionError):
        beside.check(line)
