import numpy as np
import pytest

import highlevel as hl
from highlevel import AccessQualifier, AddressQualifier, ArgType, Direction, TypeQualifier

from .kernels import ADD, copier, needs, same


def test_arguments():
    function = hl.load(
        """__kernel void k(__global const float *restrict a, __constant uchar *b, __global volatile int *c,
                           __local short4 *d, unsigned long e) { *c = *a + *b + d->x + e; }"""
    )
    a, b, c, d, e = function.arguments
    assert [one.name for one in function.arguments] == list("abcde")
    assert (a.type_name, a.dtype, a.type, a.access) == ("float*", np.float32, ArgType.Float, AccessQualifier.AccessNone)
    assert a.qualifiers == TypeQualifier.Const | TypeQualifier.Restrict
    assert c.qualifiers == TypeQualifier.TypeVolatile
    assert [one.address.name for one in function.arguments] == ["Global", "Constant", "Global", "Local", "Private"]
    assert b.address is AddressQualifier.AddressConstant
    assert [one.direction for one in (a, b, c)] == [Direction.Input, Direction.Input, Direction.InputOutput]
    assert (d.dtype, d.type, e.type) == (np.dtype(("i2", 4)), ArgType.Other, ArgType.ULong)


def test_the_compiler_says_what_a_name_means(capfd):
    function = hl.load(
        """
        typedef float real; typedef real again; typedef __global const ushort *pointer; typedef int4 quad;
        typedef struct { int a, b; } float_pair; typedef const struct { long x; } fixed; enum sign { DOWN = -1, UP };
        typedef __global struct { char c; } *handle; typedef signed char tiny; typedef float row[3];
        struct unknown;
        #define FIELDS(T) T first; T second
        struct made { FIELDS(short); };
        __kernel void k(__global again *a, pointer b, __global const quad *c, float_pair d, __global fixed *e,
                        enum sign f, handle g, tiny h, __global row *i, __global struct unknown *j, struct made l,
                        __global size_t *m) {}"""
    )
    expected = ["f4", "u2", ("i4", 4), [("a", "i4"), ("b", "i4")], [("x", "i8")], "i4", [("c", "i1")], "i1", "f4"]
    dtypes = [one.dtype for one in function.arguments]
    assert dtypes[:9] == [np.dtype(one) for one in expected]
    assert dtypes[9] is None
    assert dtypes[10:] == [np.dtype([("first", "i2"), ("second", "i2")]), np.uint64]
    assert [one.name for one in function.arguments if one.direction is not Direction.Input] == list("agijm")
    assert capfd.readouterr() == ("", "")


def test_members_under_conditions_are_those_that_the_compiler_saw():
    preamble = """typedef struct {
    #if WIDE
        long a;
    #else
        char b;
    #endif
    #ifdef __OPENCL_VERSION__
        int c;
    #endif
    #ifdef __NO_DRIVER_DEFINES_THIS__
        int d;
    #endif
    } thing;"""
    assert copier("thing", preamble, defines={"WIDE": 1}).arguments[0].dtype.names == ("a", "c")
    assert copier("thing", preamble, options="-DWIDE=0").arguments[0].dtype.names == ("b", "c")


def test_a_type_that_cannot_be_resolved_needs_types_or_memory():
    source = "struct hidden; __kernel void k(__global struct hidden *p) { *(__global int *)p = 3; }"
    with pytest.raises(hl.ArgumentError, match="declare it in types, or pass a Memory"):
        hl.load(source)([0])
    same(hl.load(source)(hl.Memory.allocate(1, "i4")).p.get(), [3])
    same(hl.load(source, types=[("Integer32",)])([0]).p, [3])


def test_a_struct_beyond_the_limit_of_nesting_is_bare_bytes():
    levels = "typedef struct { int x; } t0;" + "".join(f"typedef struct {{ t{i} x; }} t{i + 1};" for i in range(40))
    assert copier("t40", levels).arguments[0].dtype == np.dtype("V4")


def test_outputs():
    source = "__kernel void k(__global int *a, __global int *b, __global const int *c) { *b = *a + *c; }"
    (b,) = hl.load(source, outputs=["b"])([1], [0], [2])
    same(b, [3])
    for outputs, message in ((["z"], "a, b, c"), (["c"], "'c'.*input")):
        with pytest.raises(hl.ArgumentError, match=message):
            hl.load(source, outputs=outputs)


def test_the_whole_type_grammar():
    names = {"Byte": "char", "UnsignedByte": "uchar", "Bit16": "short", "UnsignedBit16": "ushort", "Short": "short"}
    names |= {"UnsignedShort": "ushort", "Integer32": "int", "UnsignedInteger32": "uint", "Integer64": "long"}
    names |= {"UnsignedInteger64": "ulong", "Float": "float", "Float[4]": "float4", "Integer": "mint", int: "mint"}
    names |= {"Real": "Real_t", float: "Real_t", np.uint8: "uchar", "int16": "short", "Complex": "float2"}
    names |= {complex: "float2", "UnsignedByte[16]": "uchar16"}
    source = f"__kernel void k({', '.join(f'{name} p{i}' for i, name in enumerate(names.values()))}) {{}}"
    assert hl.load(source, types=list(names), precision="single").information["ArgumentTypes"] == list(names)


def test_ranks_and_directions():
    source = "__kernel void k(__global mint *a, __global mint *b, __global mint *c) { b[1] += *a; c[1] += *a; }"
    function = hl.load(source, types=[[int, 1, "Input"], (int, "Output"), (int, None)]).using(threads=1)
    b, c = function([5], [1, 1], [[1, 1]])
    same(b, [0, 5])
    same(c, [[1, 6]])
    for wrong in ([[5]], hl.Memory.load([[5]])):
        with pytest.raises(hl.ArgumentError, match=r"'a'.*rank 1.*rank 2"):
            function(wrong, [1, 1], [1, 1])


def test_declared_local_memory_takes_a_count():
    source = "__kernel void k(__global int *out, __local int *tile) { tile[3] = 4; *out = tile[3]; }"
    for entry, count in (("Local", 16), ("Shared", 16), (("Local", "Integer32"), 4), ("Local", hl.local(4))):
        same(hl.load(source, types=[("Integer32",), entry])(hl.out(1), count).out, [4])
    with pytest.raises(hl.ArgumentError, match=f"{4 << 30} bytes"):
        hl.load(source, types=[("Integer32",), ("Local", "Integer32")])(hl.out(1), 1 << 30)


def test_declared_complex_makes_reals_complex():
    function = copier("float2", types=[(complex, "Input"), (complex,)], precision="single")
    same(function([1, 2j, 3], hl.out(3)).target, [1, 2j, 3])


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ([("Float",), ("Float",)], "3 parameters.* 2 entries"),
        ([("Float",), ("Float",), int], "'n' is an int, and types declares long"),
        ([("Float",), "Float", "Integer32"], "'b'.*a scalar"),
        ([("Float",), ("Float",), ("Integer32",)], "'n'.*a buffer"),
        ([("Float[4]",), ("Float",), "Integer32"], "'a'.*float4"),
        ([("Float", "Output"), ("Float",), "Integer32"], "'a'.*cannot write"),
        (["Local", ("Float",), "Integer32"], "'a'.*local memory"),
        ([("Float", "Sideways"), ("Float",), "Integer32"], "entry 1.*Sideways"),
        ([("Float", -1), ("Float",), "Integer32"], "rank"),
        ([("Float[5]",), ("Float",), "Integer32"], "no such vector"),
        ([("Flaot",), ("Float",), "Integer32"], "'Flaot' is not a type"),
        ("Float", "a list"),
    ],
)
def test_types_are_checked_at_load(types, message):
    with pytest.raises(hl.ArgumentError, match=message):
        hl.load(ADD, types=types)


def test_int_and_float_follow_a_source_that_defines_mint_and_real_t():
    source = "typedef int mint;\n#define Real_t float\n__kernel void k(mint a, Real_t b) {}"
    assert [one.dtype for one in hl.load(source, types=[int, float]).arguments] == [np.int32, np.float32]


def test_typedefs_of_images_and_samplers():
    needs(hl.current_device().supports_images, "images")
    source = """typedef sampler_t lookup;
        __kernel void k(read_only image2d_t image, lookup how, __global float *out) {
            *out = read_imagef(image, how, (int2)(1, 0)).x; }"""
    if hl.current_device().platform.name == "Portable Computing Language":
        with pytest.raises(hl.ArgumentError, match=r"'how'.*declared as sampler_t"):
            hl.load(source)
        return
    function = hl.load(source)
    assert function(np.array([[1.0, 2.0]]), hl.Sampler(), hl.out(1), threads=1).out[0] == 2
    assert function.arguments[0].access is AccessQualifier.ReadOnly


def test_the_sources_macros_do_not_change_what_its_types_are():
    source = """#define long int
        #define double float
        typedef int index; typedef float real; typedef struct { real x; } point;
        __kernel void k(index a, real b, point c) {}
        #define real int
        #define x y"""
    assert [one.dtype for one in hl.load(source).arguments] == [np.int32, np.float32, np.dtype([("x", "f4")])]


def test_pointers_to_arrays(capfd):
    function = hl.load(
        "typedef short s; __kernel void k(__global float (*a)[3], __global s b[][2]) { a[1][2] = b[1][0]; }"
    )
    same(function(hl.out((2, 3)), [[1, 2], [3, 4]], threads=1).a, [[0, 0, 0], [0, 0, 3]])
    assert capfd.readouterr() == ("", "")


def test_a_member_may_be_called_mint():
    assert copier("span", "typedef struct { int mint; int maxt; } span;").arguments[0].dtype.names == ("mint", "maxt")


@pytest.mark.sweep("4095", "134217728")
@pytest.mark.parametrize("length", [4095, 16384, 65536, 1 << 27])
def test_sizes_beyond_what_a_work_group_size_holds(length):
    source = f"typedef struct {{ float bins[{length}]; int n; }} T; __kernel void k(__global T *p) {{}}"
    assert hl.load(source).arguments[0].dtype == np.dtype([("bins", "f4", length), ("n", "i4")])
