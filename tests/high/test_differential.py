"""Our reading of a source against the driver's own, on seeded random sources."""

import os
import random

import numpy as np
import pytest

import highlevel as hl
from highlevel._source.casts import casts_in
from highlevel._source.outline import outline_of
from rawcl import CL, c, check

from .noise import NAMES, condition, nest

SEEDS = range(int(os.environ.get("RAWCL_TEST_SEEDS", "6")))
HEADERS = ["a.h", "b.h", "sub/a.h", "sub/c.h", "sub/d.h"]


def run_raw(text, options, kernel, data, threads):
    """The arrays after a launch that only the raw layer has touched."""
    device = hl.current_device().handle
    context = check(CL.CreateContext(None, [device]))
    queue = check(CL.CreateCommandQueue(context, device, 0))
    program = check(CL.CreateProgramWithSource(context, text))
    assert not CL.BuildProgram(program, [device], options), CL.GetProgramBuildInfo(
        program, device, c.CL_PROGRAM_BUILD_LOG
    )
    function = check(CL.CreateKernel(program, kernel))
    buffer = check(CL.CreateBuffer(context, c.CL_MEM_COPY_HOST_PTR, data.nbytes, data))
    check(CL.SetKernelArg(function, 0, buffer))
    check(CL.EnqueueNDRangeKernel(queue, function, None, threads, None))
    check(CL.EnqueueReadBuffer(queue, buffer, True, 0, data))
    for release, handle in [
        (CL.ReleaseMemObject, buffer),
        (CL.ReleaseKernel, function),
        (CL.ReleaseProgram, program),
        (CL.ReleaseCommandQueue, queue),
        (CL.ReleaseContext, context),
    ]:
        check(release(handle))
    return data


def write_headers(rng, root):
    """Headers that each leave a trail of numbers in `h`. Returns the text that includes them."""
    prefix = root.name.upper()

    def lines(header, may_include):
        def spelling():
            target = rng.choice(may_include)
            relative = os.path.relpath(root / target, (root / header).parent)
            return rng.choice([f"<{root.name}/{target}>", f'"{root.name}/{target}"', *[f'"{relative}"'] * bool(header)])

        def leaf():
            draw, guard = rng.random(), f"{prefix}_{rng.randrange(len(HEADERS))}_H"
            if draw < 0.3 or not may_include:
                return f"h = h * 31 + {rng.randrange(1000)} + __LINE__;"
            if draw < 0.4:
                return rng.choice([f"#undef {guard}", f"#ifndef {guard}\n#define {guard}\n#endif"])
            if draw < 0.5:
                choice = f"#if {condition(rng)}\n#define PICK {spelling()}\n#else\n#define PICK {spelling()}\n#endif"
                return f"#undef PICK\n{choice}\n#include PICK"
            return f"#include {spelling()}"

        asked = [f"__has_include({spelling()})", '__has_include("absent.h")'] if may_include else []
        return nest(rng, leaf, 2 if not header else 1, asked)

    for index, header in enumerate(HEADERS):
        body = f"h = h * 31 + {index};\n{lines(header, HEADERS[index + 1 :])}"
        guard = f"{prefix}_{index}_H"
        forms = [
            body,
            f"#ifndef {guard}\n#define {guard}\n{body}\n#endif",
            f"#if !defined({guard})\n#define {guard} 1\n{body}\n#endif // {guard}",
            f"#ifndef {NAMES[0]}\n#define {NAMES[0]} 2\n{body}\n#endif",
            f"#pragma once\n{body}",
            f"#if {condition(rng)}\n#pragma once\n#endif\n{body}",
        ]
        (root / header).parent.mkdir(parents=True, exist_ok=True)
        # Compilers may take files of the same contents for one.
        (root / header).write_text(f"{rng.choice(forms)}\n// {root / header}\n")
    return "\n".join(lines("", HEADERS) for _ in range(3))


@pytest.mark.sweep("[01]")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_load_sees_what_the_driver_sees_given_the_files(tmp_path, seed):
    rng, count = random.Random(seed), 12
    parts = [f"h = 0;\n{write_headers(rng, tmp_path / f'set{n}')}\nout[{n}] = h;" for n in range(count)]
    text = "\n".join([f"// {tmp_path}", "__kernel void k(__global uint *out) { uint h;", *parts, "}\n"])
    defines = {name: 2 for name in [*NAMES, "SET0_0_H", "SET1_1_H", "SET2_0_H"] if rng.random() < 0.5}
    options = " ".join(["-w", f"-I{tmp_path}", *(f"-D{name}=2" for name in defines)])
    expected = run_raw(text, options, "k", np.zeros(count, np.uint32), [1])
    function = hl.load(text, include_dirs=[tmp_path], defines=defines, options="-w")
    assert function(hl.out(count), threads=1).out.tolist() == expected.tolist()
    assert not any(flag.startswith("-I") for flag in function.information["Options"]["CompileOptions"])


# Each gives `Y` the value of axis 1 if `ROWS` is 1, and 0 without the use of that axis if it is 0.
AXES = [
    "#if ROWS\n size_t y = get_global_id(1);\n#else\n size_t y = 0;\n#endif",
    "size_t y = ROWS ? get_global_id(1) : 0;",
    "size_t y = ROWS == 0 ? 0 : ID(1);",
    "size_t y = 0; if (ROWS && x < 99) y = row();",
    "size_t y = 0; if (!ROWS) y = 0; else { y = ID(1); }",
    "size_t y = 0; const int rows = ROWS; if (rows > 0) y = row();",
    "size_t y = 0; if (sizeof(char[ROWS + 1]) == 2) y = row();",
    "size_t y = 0; if (ROWS == AN_ENUM) y = row();",
    "size_t y = 0; switch (ROWS) { case 0: break; default: y = row(); }",
    "size_t y = 0; do { if (!ROWS) break; y = row(); } while (0);",
    "size_t y = 0; ROWS && (y = row());",
    "const size_t r = ID(1), twice = 2 * r; size_t y = ROWS ? twice / 2 : 0;",
    "size_t y = get_global_id(ROWS) * ROWS;",
]
EDITOR_STUBS = [
    "",
    "#ifndef CLK_LOCAL_MEM_FENCE\n#define get_global_id(x) 0\n#endif",
    "#ifdef __CLION_IDE__\n#define __OPENCL_VERSION__ 120\n#endif\n"
    "#ifndef __OPENCL_VERSION__\n#define get_global_id(x) 0\n#endif",
]


def chosen_by_noise(rng, macro, count):
    """Directives that leave a macro at one of `count` numbers."""
    return "\n".join(
        [f"#undef {macro}\n#define {macro} {rng.randrange(count)}"]
        + [nest(rng, lambda: f"#undef {macro}\n#define {macro} {rng.randrange(count)}") for _ in range(2)]
    )


@pytest.mark.sweep("[01]")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_default_threads_reach_each_element_once(seed):
    rng = random.Random(seed)
    text = f"{rng.choice(EDITOR_STUBS)}\n#define ID(n) get_global_id(n)\nenum {{ AN_ENUM = 1 }};\n"
    text += "size_t row(void) { return ID(1); }\n"
    ways = rng.sample(AXES, 4)
    for index, way in enumerate(ways):
        # A wrong guess either way leaves elements out.
        text += f"""{chosen_by_noise(rng, "ROWS", 2)}
            __kernel void k{index}(__global int *a) {{ size_t x = ID(0);\n{way}
                if (x < (ROWS ? 5 : 15)) a[y * 5 + x] += 1; }}\n"""
    program = hl.Program(text, options="-w")
    for index, way in enumerate(ways):
        assert program[f"k{index}"](hl.out((3, 5))).a.tolist() == [[1] * 5] * 3, way


HELPERS = """
#define AS(T, p) ((T)(p))
#define VECTOR(type, n) type##n
typedef __global float *writable;
typedef __global const float *readable;
typedef struct { float parts[4]; } quad;
typedef union { __global const float *c; __global float *w; } either;
void set(__global float *p, size_t i) { p[i] = 7; }
float get(__global const float *p, size_t i) { return p[i]; }
void pass_on(readable p, size_t i) { set(p, i); }
__global float *laundered(__global const float *p) { return p; }
"""
WRITES = [
    "((__global float *)in)[i] = 7;",
    "set(in, i);",
    "set(&in[i], 0);",
    "set((in + i), 0);",
    "pass_on(in, i);",
    "laundered(in)[i] = 7;",
    "__global float *p = in; p[i] = 7;",
    "__global float *p; p = in + i; *p = 7;",
    "__global float *p = out, *q = in; q[i] = 7;",
    "__global const float *p = in + i; set(p, 0);",
    "writable p = i < 99999 ? in : out; p[i] = 7;",
    "out = in; out[i] = 7;",
    "AS(__global float *, in)[i] = 7;",
    "AS(writable, &in[i])[0] = 7;",
    "*(writable)(size_t)(in + i) = 7;",
    "size_t address[1]; address[0] = (size_t)in; *(writable)address[0] = 7;",
    "*(writable)++in = 7;",
    "((__global float (*)[4])in)[i / 4][i % 4] = 7;",
    "either u; u.c = in; u.w[i] = 7;",
    "either u = {in}; u.w[i] = 7;",
    "union { __global const float *c; __global float *w; } u; u.c = in; u.w[i] = 7;",
    "writable all[] = {out, in}; all[1][i] = 7;",
    "set(((__global const quad *)in)[i / 4].parts, i % 4);",
    "vstore2((float2)7, 0, in);",
    "(*(writable *)&in)[i] = 7;",
    "writable p = in; ++*(p + i);",
    "writable p = in; (p[i])++;",
    "writable p = in; if (!i) *p++ -= 7;",
    "writable p = in, q = p; q[i] = 7;",
    "writable p = in, q; q = p; q[i] = 7;",
    "writable p = 0; for (int n = 0; n < 2; n++) { if (p) p[i] = 7; p = in; }",
    "if (!i) ((__global float4 *)in)->y *= 7;",
    "*((__global quad *)in)->parts = 7;",
    "struct own { float x[2][2]; }; *((__global struct own *)in)->x[1] = 7;",
    "atomic_xchg((__global int *)in + i, 7);",
    "i[(writable)in] = 7;",
    "_Generic(i, size_t: (writable)in, default: out)[i] = 7;",
    "__builtin_choose_expr(1, ((writable)in)[i], out[i]) = 7;",
    "({ writable p = in; p + i; })[0] = 7;",
    "__global void *p = in; writable q = p; q[i] = 7;",
]
READS = [
    "out[i] = in[i];",
    "out[i] = *(in + i);",
    "out[i] = (in)[i] * 1;",
    "out[i] = get(in, i);",
    "set(out, i); out[i] = get(&in[i], 0);",
    "writable p = (writable)in; out[i] = p[i];",
    "union { float4 v; float f[4]; } u; u.f[0] = in[i]; out[i] = u.v.x;",
    "readable p = in + i; out[i] = *p;",
    "_Generic(i, char: (writable)in, default: out)[i] = in[i];",
    "float x = in[i]; { writable in = out; in[i] = x; }",
    "in += i; out[i] = *in++;",
    "__global float *p = out + i; *p = in ? in[i] : 0;",
    "out[i] = vload2(0, in + i - i % 2).s0 + i % 2;",
    "out[i] = ((__global const quad *)in)[i / 4].parts[i % 4];",
    "out[i] = AS(__global const VECTOR(float, 8) *, in)[i / 8].s0 + i % 8;",
    "(void)in; float own = 0, *p = &own; out[i] = in[i] + *(float *)p;",
]
SIZE = 1 << 15


def source_with(body, preamble=""):
    head = "__kernel void k(__global const float *in, __global float *out) { size_t i = get_global_id(0);"
    return f"{HELPERS}\n{preamble}\n{head}\n{body}\n}}"


def check_inputs(body, preamble=""):
    """Whether the kernel writes is for the device to show, and what it reads is for NumPy to say."""
    try:
        function = hl.load(source_with(body, preamble), options="-w").using(threads=16)
    except hl.BuildError:
        assert any(write in body for write in WRITES)  # Some compilers refuse to drop a const.
        return
    numbers = np.arange(SIZE + 1, dtype=np.float32)
    memory = hl.Memory.load(numbers)
    function(memory, hl.out(16))
    writes = (hl.Memory.allocate(SIZE + 1, "f4").set(memory).get() != numbers).any()
    if not writes and "size_t: (writable)" in body and function(numbers, hl.out(16)).out.tolist() == [7] * 16:
        assert function._kernel.build.casts.drops_const  # NVIDIA takes the default of `_Generic`. We allow for both.
        return
    for start in (0, 1):  # One of them is not aligned for a vector.
        mine = numbers.copy()
        out = function(mine[start:], hl.out(16)).out
        assert (mine == numbers).all()
        assert writes or out.tolist() == numbers[start : start + 16].tolist()
    assert function._kernel.build.casts.drops_const == writes


@pytest.mark.once
def test_the_scan_tells_each_write_from_each_read():
    """It takes no build. The next test has the device confirm which is which."""
    for body in WRITES + READS:
        outline = outline_of(source_with(body), lambda text, conditions: [True] * len(conditions))
        assert casts_in(outline, ["k"]).drops_const == (body in WRITES), body


@pytest.mark.sweep(every=7)
@pytest.mark.parametrize("body", WRITES + READS)
def test_an_input_is_copied_only_for_a_kernel_that_writes_to_it(body):
    check_inputs(body)


@pytest.mark.sweep("[01]")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_where_directives_choose_the_kernel(seed):
    rng = random.Random(seed)
    body = f"#if WAY\n{rng.choice(WRITES)}\n#else\n{rng.choice(READS)}\n#endif"
    check_inputs(body, chosen_by_noise(rng, "WAY", 2))
