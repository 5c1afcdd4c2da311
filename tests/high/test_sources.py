import os
import shutil
import subprocess

import numpy as np
import pytest

import highlevel as hl
import rawcl
from highlevel._source.prelude import vendor_macro
from tests.support import missing, output_of

from .kernels import ADD, needs, same

VALUE = "__kernel void k(__global long *out) { *out = VALUE; }"


def value_of(source, **options):
    return hl.load(source, **options)(hl.out(1)).out[0]


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    (tmp_path / "a.h").write_bytes("// Größe\n#define VALUE \\\n 7".replace("\n", newline).encode(encoding))
    (tmp_path / "a.cl").write_bytes(f'// é\n#include "a.h"\n{VALUE}'.replace("\n", newline).encode(encoding))
    assert value_of(str(tmp_path / "a.cl")) == 7


@pytest.mark.parametrize("stray", [b"\xe9", b"\xff\xfe"])
def test_a_stray_byte_leaves_the_strings_as_they_are(tmp_path, stray):
    kernel = '__constant char s[] = "é€";'
    kernel += "__kernel void k(__global uchar *a) { a[get_global_id(0)] = s[get_global_id(0)]; }"
    (tmp_path / "a.cl").write_bytes(b"// " + stray + b"\n" + kernel.encode())
    assert hl.load(tmp_path / "a.cl")(hl.out(6)).a.tobytes() == "é€\0".encode()
    (tmp_path / "a.cl").write_bytes(b"/* " + stray + b" */ int x = ;")
    with pytest.raises(hl.BuildError, match="int x = ;") as caught:
        hl.load(tmp_path / "a.cl")
    assert "a.cl:1:" in str(caught.value).encode().decode()  # It can be printed.


def test_a_wide_file_that_is_cut_short(tmp_path):
    (tmp_path / "a.cl").write_bytes(ADD.encode("utf-16")[:-1])
    with pytest.raises(hl.BuildError, match=r"a\.cl is not source text.*truncated"):
        hl.load(tmp_path / "a.cl")


def test_headers_that_all_include_each_other_stay_small(tmp_path):
    for n in range(40):
        includes = "".join(f'#include "h{m}.h"\n' for m in reversed(range(n)))
        write(tmp_path, **{f"h{n}_h": f"#ifndef __H{n}_H__\n#define __H{n}_H__\n{includes}+ 1\n#endif"})
    assert (
        value_of('__kernel void k(__global long *out) { *out = 0\n#include "h39.h"\n; }', include_dirs=tmp_path) == 40
    )


def test_include_next(tmp_path):
    first = write(tmp_path / "first", a_h="#include_next <a.h>\n#define VALUE (NEXT + 1)")
    second = write(tmp_path / "second", a_h="#define NEXT 4")
    assert value_of(f"#include <a.h>\n{VALUE}", include_dirs=[first, second]) == 5


def test_a_macro_may_ask_whether_there_is_a_header(tmp_path):
    source = f'#define HAS(x) __has_include(x)\n#if HAS("a.h")\n#include "a.h"\n#endif\n{VALUE}'
    assert value_of(source, include_dirs=write(tmp_path, a_h="#define VALUE 3")) == 3


def test_a_plain_kernel_takes_one_build(context, monkeypatch, tmp_path):
    builds, build = [], rawcl.CL.BuildProgram
    monkeypatch.setattr(rawcl.CL, "BuildProgram", lambda *arguments: builds.append(1) or build(*arguments))
    header = "#ifndef A_H\n#define A_H\nfloat at(__global const float *p, size_t i) { return p[i]; }\n#endif"
    source = """#include "a.h"
        #include "a.h"
        #ifdef cl_khr_fp64
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        #endif
        #ifndef WIDTH
        #define WIDTH 256
        #endif
        __kernel void k(__global const float *a, __global float *b) {
            size_t i = get_global_id(1) * WIDTH + get_global_id(0);
            if (get_global_id(1) < WIDTH) b[i] = at(a, i);
        }"""
    ones = np.ones((256, 256), np.float32)
    same(hl.load(source, include_dirs=write(tmp_path, a_h=header))(ones, hl.out(ones.shape)).b, ones)
    assert len(builds) == 1


def test_folders_with_spaces_and_quotes(tmp_path):
    name = "it's a -DVALUE=1 folder" if os.name == "nt" else 'it\'s "a" -DVALUE=1 folder??/'
    headers = write(tmp_path / name, a_h='#include "inner/b.h"')
    write(headers / "inner", b_h="#include <c.h>\n#define VALUE (C + 1)")
    write(headers, c_h="#define C 4")
    assert value_of(f'#include "a.h"\n{VALUE}', include_dirs=[headers]) == 5
    assert value_of(f'#include "a.h"\n{VALUE}', options=["-I", str(headers)]) == 5
    assert value_of(write(headers, k_cl=f'#include "a.h"\n{VALUE}') / "k.cl") == 5


def test_an_edited_header_is_noticed(tmp_path):
    write(tmp_path, k_cl=f'#include "a.h"\n{VALUE}', a_h="#define VALUE 1")
    first = hl.load(tmp_path / "k.cl")
    write(tmp_path, a_h="#define VALUE 2")
    assert (value_of(tmp_path / "k.cl"), first(hl.out(1)).out[0]) == (2, 1)


def test_guards_conditions_and_comments_around_includes(tmp_path):
    write(
        tmp_path,
        a_h='#ifndef A_H\n#define A_H\n#include "b.h"\nint a(void) { return 1; }\n#endif',
        b_h='#pragma once\n#include "a.h"\nint b(void) { return 2; }',
        x_h="+ N",
        k_cl="""#if 0
            #include "b.h"
            #include "absent.h"
            #include "k.cl"
            #endif
            /* #include "absent.h" */ #include "a.h" /* a comment
            that goes on */
            #include "b.h"
            #define NAME "x.h"
            __kernel void k(__global long *out) { *out = a() + b()
            #define N 10
            #include NAME
            #include "x.h"
            ; }""",
    )
    assert value_of(tmp_path / "k.cl") == 23


def test_an_include_that_only_the_compiler_can_name(tmp_path):
    source = f"#define QUOTE(x) #x\n#include QUOTE(computed.h)\n{VALUE}"
    for value in (1, 2):
        assert value_of(source, include_dirs=write(tmp_path, computed_h=f"#define VALUE {value}")) == value


def test_an_include_cycle_is_named(tmp_path):
    with pytest.raises(hl.BuildError, match=r"include cycle.*a\.h -> .*b\.h -> .*a\.h"):
        hl.load('#include "a.h"', include_dirs=write(tmp_path, a_h='#include "b.h"', b_h='#include "a.h"'))


def test_errors_show_the_users_file_line_and_text(tmp_path):
    write(
        tmp_path,
        a_h="\n\nint a(void) { return in_header; }",
        blur_cl='#if 0\n#include "a.h"\n#endif\n#include "a.h"\n\n__kernel void k(void) {\n  int x = 1 +;\n}',
    )
    with pytest.raises(hl.BuildError) as caught:
        hl.load(tmp_path / "blur.cl", defines={"A": 1, "B": 2})
    for expected in ("a.h:3:22: error: ", "blur.cl:7:14: error: ", "  int x = 1 +;\n             ^"):
        assert expected in caught.value.log
        assert expected in str(caught.value)


def test_line_is_the_users_own():
    assert value_of(f"\n#define VALUE __LINE__\n{VALUE}") == 3


def test_a_clean_build_is_silent(capfd):
    assert "arning" not in hl.Program(ADD + "// silent").log
    assert capfd.readouterr() == ("", "")


def test_a_warning_is_in_the_log():
    needs(hl.current_device().platform.name not in ("NVIDIA CUDA", "rusticl"), "#warning in its log")
    uncached = f"__constant int c{os.urandom(8).hex()} = 0;"
    assert "<source>:2:2: warning: take care" in hl.Program(f"\n#warning take care\n{ADD}{uncached}").log


def test_defines():
    assert value_of(VALUE, defines={"VALUE": "sizeof(\"a 'b' -D c\") + TWICE(2)", "TWICE(x)": "2 * x"}) == 11 + 4
    assert value_of(VALUE, defines=["VALUE=A + B", "A", ("B", np.int8(-3))]) == -2
    assert value_of(VALUE, options=["-DVALUE=1 + 2"]) == 3
    assert value_of(VALUE, options="-D 'VALUE=2 + 2' -cl-mad-enable") == 4


@pytest.mark.parametrize(
    "defines",
    [{"A B": 1}, {"A -w": 1}, {"A": "1\n#define B"}, {"A": "1 \\"}, {"A": "1 /*"}, {"A": "??/"}, {"A": [1]}, 3],
)
def test_a_define_stays_one_define(defines):
    with pytest.raises(hl.ArgumentError, match="define"):
        hl.load(ADD, defines=defines)


def test_predefined_names():
    source = """__kernel void k(__global long *out) {
        out[0] = sizeof(mint) * USING_OPENCL_FUNCTION; out[1] = sizeof(Real_t);
    #ifdef USING_DOUBLE_PRECISIONQ
        out[2] = 1;
    #endif
    }"""

    def sizes(preamble="", **options):
        return hl.load(preamble + source, **options)(hl.out(3), threads=1).out.tolist()

    usual = [8, 8, 1] if hl.current_device().supports_double else [8, 4, 0]
    assert sizes() == usual
    assert sizes("#if 0\n#define mint int\n#endif\n") == usual
    assert (
        sizes("#ifdef USING_DOUBLE_PRECISIONQ\n#define Real_t double\n#else\n#define Real_t float\n#endif\n") == usual
    )
    assert sizes(precision="single") == sizes(defines={"Real_t": "float"}) == [8, 4, 0]
    assert sizes("typedef short mint; typedef float Real_t;\n") == [2, 4, 0]
    assert vendor_macro(hl.current_device().vendor) in hl.prepare_program(source)


@pytest.mark.parametrize(
    ("vendor", "name"),
    [
        ("Intel(R) Corporation", "INTEL"),
        ("GenuineIntel", "INTEL"),
        ("NVIDIA Corporation", "NVIDIA"),
        ("Advanced Micro Devices, Inc.", "AMD"),
        ("Imagination Technologies", "GENERIC"),
    ],
)
def test_vendors(vendor, name):
    assert vendor_macro(vendor) == f"OPENCLLINK_USING_{name}"


def test_a_device_without_double(monkeypatch):
    monkeypatch.setattr(hl.current_device(), "supports_double", False)
    assert hl.load("__kernel void k(Real_t x) {}").arguments[0].dtype == np.float32
    assert hl.Memory.load([0.5]).dtype == np.float32
    with pytest.raises(hl.BuildError, match="cl_khr_fp64"):
        hl.load(ADD, precision="double")


@pytest.mark.parametrize(
    "body",
    ["int mint = 3; *out = mint;", "struct { int mint; } ray; ray.mint = 3; *out = ray.mint;", "*out = clip(3, 5);"],
)
def test_mint_may_name_a_variable(body):
    helper = "float clip(float mint, float maxt) { return fmin(mint, maxt); }" * ("clip" in body)
    assert value_of(f"{helper} __kernel void k(__global long *out) {{ {body} }}") == 3


def test_programs():
    source = ADD + "__kernel void other(void) {}"
    program = hl.Program(source)
    assert sorted(program.kernels) == ["add", "other"]
    assert program["add"] is program.kernels["add"]
    assert program.source == source
    assert [one.name for one in program["add"].arguments] == ["a", "b", "n"]
    assert program["other"](threads=1) == ()
    assert hl.Program(source).handle == program.handle
    assert hl.Program(source, defines=["A"]).handle != program.handle
    for load in (lambda: program["absent"], lambda: hl.load(source), lambda: hl.load(source, "add); import os")):
        with pytest.raises(hl.ArgumentError, match=r"add, other|other, add"):
            load()


def test_a_binary():
    binary = hl.Program(ADD).binary
    types = [("Float", "Input"), ("Float",), "Integer32"]
    same(hl.load(binary, types=types)([1, 2], [3, 4], 2)[0], [4, 6])
    with pytest.raises(hl.ArgumentError, match="threads="):
        hl.load(binary, types=types)([[1, 2]], [[3, 4]], 2)
    for broken in (binary[: len(binary) // 2], ADD.encode(), b""):
        with pytest.raises(hl.BuildError):
            hl.load(broken, types=types)


SPIRV = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "store"
%int = OpTypeInt 32 0
%void = OpTypeVoid
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer %int
%main = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%value = OpFunctionParameter %int
%entry = OpLabel
OpStore %out %value
OpReturn
OpFunctionEnd
"""


def test_spirv(tmp_path):
    if not shutil.which("spirv-as"):
        missing("spirv-as is not installed")
    path = tmp_path / "store.spv"
    subprocess.run(["spirv-as", "--target-env", "spv1.0", "-o", path, "-"], input=SPIRV.encode(), check=True)
    if not hl.current_device().information.get("IlVersion"):
        with pytest.raises(hl.BuildError, match="takes no SPIR-V"):
            hl.load(path)
        return
    for source in (str(path), path.read_bytes()):
        same(hl.load(source, types=[("Integer32",), "Integer32"])([0], 7)[0], [7])
    for cut in range(4, path.stat().st_size):
        with pytest.raises(hl.BuildError, match="cut short"):
            hl.load(path.read_bytes()[:cut])


def test_sources_that_are_none(tmp_path):
    (tmp_path / "noise.cl").write_bytes(b"\x89PNG\r\n\0\1\2\3 and so on")
    for source, message in [
        (tmp_path / "absent.cl", "absent.cl: (No such file|File not found)"),
        (tmp_path, "not a regular file"),
        (tmp_path / "noise.cl", "not source text"),
        ("", "no kernel"),
        ("int f(void) { return 1; }", "no kernel"),
    ]:
        with pytest.raises(hl.BuildError, match=message):
            hl.load(source)
    with pytest.raises(hl.ArgumentError, match="a source is"):
        hl.load(3)
    with pytest.raises(hl.BuildError, match="no-such-option"):
        hl.load(ADD, options="-cl-no-such-option")


def test_printf_has_printed_when_a_waiting_call_returns():
    script = """
        import os, highlevel as hl
        say = hl.load('__kernel void k(__global int *a) { printf("kernel %d\\\\n", *a); }')
        say([1])
        os.write(1, b"host\\n")
        say(hl.Memory.load([2], "i4")).a.get()
        os.write(1, b"host\\n")
        unchanged = hl.Memory.load([3], "i4")
        hl.load('__kernel void k(__global const int *a) { printf("kernel %d\\\\n", *a); }')(unchanged)
        unchanged.get()
        os.write(1, b"host\\n")
    """
    assert output_of(script).split("\n") == ["kernel 1", "host", "kernel 2", "host", "kernel 3", "host", ""]


def test_a_template_may_include_itself(tmp_path):
    text = f'#ifndef N\n#define N 3\n#include "k.cl"\n#define VALUE three()\n{VALUE}\n'
    text += "#else\nint three(void) { return N; }\n#endif"
    assert value_of(write(tmp_path, k_cl=text) / "k.cl") == 3
