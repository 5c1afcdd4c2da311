"""Each kind of parameter gets the value that was meant, or an error."""

from collections import namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as hnp

import highlevel as hl

from .kernels import copier, echo, needs, same

SCALARS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}
SCALARS |= {"ulong": "u8", "float": "f4"}
PARTICLE = "typedef struct { char a; float3 b; int c; } particle;"


@pytest.mark.sweep("char", "uint", "long", "ulong")
@pytest.mark.parametrize("name", [name for name in SCALARS if name != "float"])
def test_integers_pass_up_to_their_limits_and_no_further(name):
    function, copy, limits = echo(name), copier(name), np.iinfo(SCALARS[name])
    for value in (limits.min, limits.max, True, np.True_, np.int64(5), 2.0, np.float32(3), np.array(4), Fraction(6, 2)):
        assert int(function(value)) == value
    same(copy([limits.min, limits.max], hl.out(2)).target, np.array([limits.min, limits.max], SCALARS[name]))
    for value in (limits.min - 1, limits.max + 1, float(limits.max + 1), 1.5, float("nan"), float("inf"), 10**400, 1j):
        with pytest.raises(hl.ArgumentError, match="echo: parameter 1 'value'"):
            function(value)
        for data in ([0, value], np.array([value])):
            with pytest.raises(hl.ArgumentError, match="copy: parameter 1 'source'"):
                copy(data, hl.out(len(data)))


def test_the_message_says_what_it_takes_and_what_it_got():
    with pytest.raises(hl.ArgumentError) as caught:
        echo("int")(2.5)
    assert str(caught.value) == "echo: parameter 1 'value' is an int, and 2.5 is not a whole number"
    assert isinstance(caught.value, TypeError)
    assert isinstance(caught.value, ValueError)


def test_a_large_integer_is_not_rounded_by_its_neighbours():
    same(copier("long")([2**62 + 1, 1.0], hl.out(2)).target, np.array([2**62 + 1, 1]))


def test_one_fraction_among_many_is_found():
    data = np.arange(100_000, dtype=np.float64)
    data[77_777] += 0.5
    with pytest.raises(hl.ArgumentError, match=r"77777\.5"):
        copier("int")(data, hl.out(len(data)))


def test_reals():
    function, copy = echo("float"), copier("float")
    for value in (2, np.float64(0.1), 2**70, float("inf"), -0.0, 1e-300, Decimal("0.5"), True):
        assert function(value).tobytes() == np.float32(float(value)).tobytes()
    assert np.isnan(function(float("nan")))
    for value in (1e300, np.float64(-1e39), 10**400, Decimal("1e999")):
        with pytest.raises(hl.ArgumentError, match="outside its range"):
            function(value)
        with pytest.raises(hl.ArgumentError, match="outside its range"):
            copy([float("inf"), value], hl.out(2))


def test_a_mutable_value_is_read_at_each_call():
    function, value = echo("int2"), np.array([1, 2])
    same(function(value), [1, 2])
    value[0] = 5
    same(function(value), [5, 2])


def test_half():
    widen = hl.load(
        """__kernel void k(__global const half *a, __global float *b) {
            b[get_global_id(0)] = vload_half(get_global_id(0), a); }"""
    )
    same(widen([0.1, 65504], hl.out(2)).b, np.array([0.1, 65504], np.float16))
    for data in ([1e5], [100_000]):
        with pytest.raises(hl.ArgumentError, match="outside its range"):
            widen(data, hl.out(1))


@pytest.mark.parametrize("width", [2, 3, 4, 16])
def test_vectors(width, context):
    data = np.arange(5 * width).reshape(5, width)
    same(copier(f"float{width}")(data, hl.out((5, width))).target, data)
    same(echo(f"short{width}")(tuple(range(width))), range(width))
    with pytest.raises(hl.ArgumentError, match="last axis"):
        copier(f"float{width}")(np.zeros((5, width + 1)), hl.out((5, width)))
    with pytest.raises(hl.ArgumentError, match=f"{width} components"):
        echo(f"short{width}")(1)


def test_vectors_spelled_as_structs():
    data = np.array([(1, 2, 3, 0), (4, 5, 6, 0)], [(name, "f4") for name in ("x", "y", "z", "padding")])
    same(copier("float3")(data, hl.out((2, 3))).target, [[1, 2, 3], [4, 5, 6]])
    same(copier("int2")(np.array([(1, 2)], [("y", "i4"), ("x", "i4")]), hl.out(2)).target, [2, 1])


def test_the_widest_vector_at_every_alignment():
    needs(hl.current_device().supports_double, "double")
    copy, data = copier("double16"), np.arange(64.0)
    for start in range(16):
        same(copy(data[start : start + 32], hl.out(32)).target, data[start : start + 32])


@pytest.mark.parametrize(
    ("name", "preamble"),
    [
        ("float2", ""),
        ("pair", "typedef struct { float re, im; } pair;"),
        ("either", "typedef union { float2 v; struct { float re; float im; }; float s[2]; } either;"),
    ],
)
def test_complex(name, preamble):
    data = np.array([1 + 2j, 3 - 4j])
    result = copier(name, preamble)(data, np.zeros(2, complex)).target
    same(result, data)
    assert result.dtype == np.complex64
    assert echo(name, preamble)(1 + 2j).tobytes() == np.complex64(1 + 2j).tobytes()


def test_a_packed_struct_is_matched_by_name(context):
    copy = copier("particle", PARTICLE)
    dtype = copy.arguments[0].dtype
    assert ([dtype.fields[name][1] for name in "abc"], dtype.itemsize) == ([0, 16, 32], 48)
    data = np.array([(7, 1, (1, 2, 3)), (8, 2, (4, 5, 6))], [("c", ">i8"), ("a", "i1"), ("b", "f8", 3)])
    result = copy(data, hl.out(2)).target
    for name in "abc":
        same(result[name], data[name])


def test_a_struct_by_value():
    function = echo("particle", PARTICLE)
    packed = np.array((1, (2, 3, 4, 0), 5), [("a", "i1"), ("b", "f4", 4), ("c", "i4")])
    for value in ((1, (2, 3, 4), 5), {"c": 5, "b": [2, 3, 4], "a": 1}, packed[()]):
        result = function(value)
        assert (result["a"], result["b"].tolist(), result["c"]) == (1, [2, 3, 4], 5)
    for value, message in [
        ((1, (2, 3, 4)), "a, b, c"),
        ((300, (2, 3, 4), 5), "field 'a'"),
        ((1, (2, 3, 4), 0.5), "field 'c'"),
        ((1, 2, 5), "field 'b'"),
        (np.zeros((), [("a", "i1"), ("b", "f4", 3), ("d", "i4")]), "a, b, d"),
        (np.ones((), [("a", "i1"), ("b", "f4", 4), ("c", "i4")]), "field 'b'"),
        (3, "a, b, c"),
    ]:
        with pytest.raises(hl.ArgumentError, match=message):
            function(value)


def test_one_member_stands_for_a_union():
    result = echo("bits", "typedef union { float f; uint u; } bits;")(np.array((1.5,), [("f", "f8")]))
    assert result["u"] == np.float32(1.5).view(np.uint32)


def test_tuples_and_dicts_give_one_member_of_a_union():
    preamble = """typedef union { float f; uint u; } bits;
        typedef struct { int tag; union { short s; char c[2]; }; bits one; bits many[2]; } holder;"""
    one, two = np.array([1.5, 2.5], "f4").view("u4")
    function = echo("bits", preamble)
    assert function({"f": 1.5})["u"] == function((1.5,))["u"] == function({"u": one})["u"] == one
    same(copier("bits", preamble)([{"f": 1.5}, {"f": 2.5}], hl.out(2)).target["u"], [one, two])
    function = echo("holder", preamble)
    named = {"tag": 1, "c": [3, 3], "one": {"u": one}, "many": ({"f": 1.5}, {"f": 2.5})}
    for value in (named, (1, 0x303, (1.5,), [(1.5,), (2.5,)])):
        result = function(value)
        assert (result["s"], result["one"]["f"], result["many"]["u"].tolist()) == (0x303, 1.5, [one, two])
    for value in ({"tag": 1, "s": 2}, (1, 2), {**named, "other": 0}):
        with pytest.raises(hl.ArgumentError, match="tag, s, c, one, many"):
            function(value)


def test_a_struct_of_real_and_imag_is_a_complex_number():
    preamble = "typedef union { struct { float u, v; }; struct { float real, imag; }; } number;"
    copy, function = copier("number", preamble), echo("number", preamble)
    result = copy([[1, 2j], [3 - 4j, 0]], hl.out((2, 2))).target
    same(result, [[1, 2j], [3 - 4j, 0]])
    assert result.dtype == np.complex64
    assert [function(value) for value in (2.5, 3, (1, 2), {"imag": 1, "real": 0})] == [2.5, 3, 1 + 2j, 1j]
    with pytest.raises(hl.ArgumentError, match="give complex numbers"):
        copy(np.ones((3, 2)), hl.out(3))  # These could be three numbers or six.
    with pytest.raises(hl.ArgumentError, match="got complex128, where it needs complex64"):
        copy(hl.Memory.load(np.ones(3, complex)), hl.out(3))


def test_any_other_pair_stays_a_struct():
    preamble = "typedef struct { float x, y; } point;"
    same(copier("point", preamble)([1 + 2j], hl.out(1)).target["y"], [2])
    with pytest.raises(hl.ArgumentError, match="x, y"):
        echo("point", preamble)(2.5)


def test_errors_about_structs_say_what_would_fit():
    copy = copier("particle", PARTICLE)
    for data, message in [
        (np.ones((1, 5)), "a structured array"),
        ([[1, (2, 3, 4), 5]], "a tuple or a dict"),
        (hl.Memory.allocate(12, "f4"), r"needs {a: int8 at 0, b: float32\[3\] at 16, c: int32 at 32} of 48 bytes"),
    ]:
        with pytest.raises(hl.ArgumentError, match=message):
            copy(data, hl.out(1))


@st.composite
def strided(draw, array):
    """The same values in another order in memory, in either byte order, perhaps unaligned and read-only."""
    dtype = array.dtype.newbyteorder(draw(st.sampled_from("<>")))
    steps = [draw(st.sampled_from([1, -1, 2])) for _ in array.shape]
    shape = [size * abs(step) for size, step in zip(array.shape, steps, strict=True)]
    offset = draw(st.integers(0, 1))
    room = np.zeros(int(np.prod(shape)) * dtype.itemsize + 2, np.uint8)
    view = np.ndarray(shape, dtype, room, offset, order=draw(st.sampled_from("CF")))
    view = view[tuple(slice(None, None, step) for step in steps)]
    view[...] = array
    view.flags.writeable = draw(st.booleans())
    return view


def test_any_dtype_shape_and_strides(context):
    copies = {name: copier(name, block=1) for name in SCALARS}

    @settings(max_examples=150)
    @given(st.sampled_from(list(SCALARS)), st.sampled_from([*SCALARS.values(), "f8", "?"]), st.data())
    def check(name, dtype, data):
        plain = data.draw(hnp.arrays(dtype, hnp.array_shapes(max_dims=4, min_side=0, max_side=3)))
        source = data.draw(strided(plain))
        with np.errstate(all="ignore"):
            expected = plain.astype(SCALARS[name])
        exact = expected.ravel().tolist() == plain.ravel().tolist()
        if exact if name != "float" else (np.isinf(expected) == np.isinf(plain)).all():
            same(copies[name](source, hl.out(plain.shape)).target, expected)
        else:
            with pytest.raises(hl.ArgumentError):
                copies[name](source, hl.out(plain.shape))

    check()


def test_a_broadcast():
    data = np.broadcast_to(np.arange(3), (4, 3))
    same(copier("int")(data, data).target, data)


MEMBERS = st.lists(
    st.tuples(st.sampled_from(list(SCALARS)), st.sampled_from([1, 2, 3, 4]), st.integers(0, 3)), min_size=1, max_size=4
)


def _struct(members, name):
    """A struct in C, the packed dtype of the same members, and an expression for the last number of each."""
    text, fields, last = "", [], []
    for index, (scalar, width, length) in enumerate(members):
        length *= width != 3  # No dtype has an array of 3-vectors without its padding.
        text += f"{scalar}{width if width > 1 else ''} m{index}{f'[{length}]' * bool(length)}; "
        fields.append((f"m{index}", SCALARS[scalar], (length,) * bool(length) + (width,) * (width > 1)))
        last.append(f"m{index}{f'[{length - 1}]' * bool(length)}{f'.s{width - 1}' * (width > 1)}")
    return f"typedef struct {{ {text}@ }} {name};", fields, last


@pytest.mark.slow
@settings(max_examples=8)
@given(MEMBERS, MEMBERS, st.booleans(), st.randoms(use_true_random=False))
def test_any_struct_layout(inner, outer, packed, random):
    (inner_text, inner_fields, inner_last), (text, fields, last) = _struct(inner, "inner"), _struct(outer, "outer")
    text = text.replace("@ }", "inner nested; }" + " __attribute__((packed))" * packed)
    last += [f"nested.{path}" for path in inner_last]
    fields.append(("nested", inner_fields))
    random.shuffle(fields)
    data = np.zeros(3, fields)
    columns = [data[f"m{i}"] for i in range(len(outer))] + [data["nested"][f"m{i}"] for i in range(len(inner))]
    for column in columns:
        column[...] = np.random.default_rng(random.getrandbits(16)).integers(1, 100, column.shape)
    reads = "".join(f"seen[i * {len(last)} + {n}] = source[i].{path};" for n, path in enumerate(last))
    function = hl.load(
        f"""{inner_text.replace("@", "")} {text}
        __kernel void k(__global const outer *source, __global outer *target, __global int *seen) {{
            size_t i = get_global_id(0); target[i] = source[i]; {reads} }}"""
    )
    target, seen = function(data, hl.out(3), hl.out((3, len(last))), threads=3)
    same(seen, np.stack([column.reshape(3, -1)[:, -1] for column in columns], axis=1))
    for index in range(len(inner)):
        same(target["nested"][f"m{index}"], data["nested"][f"m{index}"])


MASKED = np.ma.array([1.0, -999.0], mask=[0, 1])


@pytest.mark.parametrize(
    "value",
    [[np.ones(2), MASKED], [[MASKED]], ([1, 2], MASKED), [1.0, np.ma.masked], [1, np.ma.array(3, mask=True)]],
    ids=range(5),
)
def test_no_masked_value_gets_through(value):
    with pytest.raises(hl.ArgumentError, match="filled"):
        copier("float")(value, hl.out(4), threads=0)


def test_a_mask_that_hides_nothing_does_no_harm():
    same(copier("float")([np.ones(2), np.ma.array([2, 3], mask=False)], hl.out(4)).target, [1, 1, 2, 3])


def test_a_namedtuple_fills_a_struct_by_name():
    through = echo("box", "typedef struct { int low, high; } span; typedef struct { span x; int y; } box;")
    Span, Box = namedtuple("Span", "high low"), namedtuple("Box", "y x")
    assert through(Box(y=1, x=Span(high=2, low=3))).tolist() == ((3, 2), 1)
    assert through(namedtuple("Other", "x other")((3, 2), 1)).tolist() == ((3, 2), 1)
    spans = copier("span", "typedef struct { int low, high; } span;")([Span(1, 2), (3, 4)], hl.out(2)).target
    assert spans.tolist() == [(2, 1), (3, 4)]
    with pytest.raises(hl.ArgumentError, match="x, y"):
        through(namedtuple("Mixed", "y other")((3, 2), 1))
    with pytest.raises(hl.ArgumentError, match="filled"):
        through({"x": (1, 2), "y": np.ma.masked})
