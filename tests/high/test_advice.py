"""A file that counts on its own host program fails with advice, and builds once that is followed."""

import re

import pytest

import highlevel as hl


def last_line(source, **options):
    with pytest.raises(hl.BuildError) as caught:
        hl.load(source, **options)
    return str(caught.value).splitlines()[-1]


@pytest.mark.parametrize("statement", ["*out = NEEDED;", "NEEDED x = 1;", "*out = NEEDED(2);"])
def test_a_missing_define(statement):
    assert 'defines={"NEEDED": ...}' in last_line(f"__kernel void k(__global int *out) {{ {statement} }}")


def test_a_misspelt_variable_gets_no_advice():
    assert not re.search("defines|#include", last_line("__kernel void k(__global int *out) { *out = width; }"))


def test_a_missing_header_names_the_folders(tmp_path):
    (main := tmp_path / "main.cl").write_text('#include "absent.h"')
    folders = f"{tmp_path} or {tmp_path / 'more'} or the working folder"
    expected = f"absent.h is not in {folders}. Add its folder to include_dirs."
    assert last_line(main, include_dirs=[tmp_path / "more"]) == expected
    assert "of the pyopencl package" in last_line("#include <pyopencl-complex.h>")


def test_files_that_their_host_joins(tmp_path):
    (first := tmp_path / "first.cl").write_text("typedef int tally; int twice(int x) { return 2 * x; }")
    (second := tmp_path / "second.cl").write_text("__kernel void k(__global tally *a) { *a = twice(*a); }")
    assert "another file defines tally" in last_line(second)
    with pytest.raises(hl.ArgumentError, match="#include"):
        hl.load([first, second])
    assert hl.load(f'#include "{first}"\n#include "{second}"')([4]).a[0] == 8
