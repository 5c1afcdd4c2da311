"""The parser of OpenCL C. The driver's compiler is the judge of types and values."""

import numpy as np
import pytest

import highlevel as hl
from highlevel import _limits
from highlevel._source.lexing import Unreadable
from highlevel._source.parser import tree
from highlevel._source.parser.types import UNKNOWN, CPointer
from highlevel._source.parser.unit import Dialect, parse
from highlevel._source.parser.walking import bottom_up, chain, ladder, parents_in, walk
from highlevel._source.preprocessor import read


def parsed(text, **dialect):
    return parse(read(text, None), Dialect(**dialect))


def block(unit, name="k"):
    return unit.functions[name][-1].body.block


def nodes(unit, kind, name="k"):
    return [node for node in walk(block(unit, name)) if isinstance(node, kind)]


def spelled(unit, node):
    return " ".join(unit.reading.tokens[node.start : node.end])


DECLARATIONS = """
typedef struct { char c; float3 v; short s[3]; } mixed;
typedef struct __attribute__((packed)) { char c; int i; } tight;
struct outer { char c; union { int i; long l; }; char wide __attribute__((aligned(32))); mixed rows[2][3]; };
typedef float pair __attribute__((ext_vector_type(2)));
enum color { RED, GREEN = 5, BLUE };
__constant int table[] = { 1, [4] = 2, 3 };
float __attribute__((overloadable)) half_of(float x) { return x / 2; }
long __attribute__((overloadable)) half_of(int x) { return x / 2; }
__kernel void k(__global long *out, __global const mixed *m, __local float *shared, int i, uint u, char c, float f) {
    float4 v = (float4)(f); uchar8 b = (uchar8)(1); int grid[3][4]; pair two; const short n = 70000 / 3; long l = i;
"""
VALUES = """-1 < 1u; -1 < 1L; 0xffffffff + 1; 4294967295 + 1; -7 / 2; -7 % 2; 1 << 33; 1L << 33; -8 >> 1; ~0u >> 4;
    (uchar)300; (char)200; (bool)2; 'a' + '\\n' + '\\xff'; 017 + 0b11; 1 ? -1 : 1u; 0 ?: 4; 2 + 3 * 4 - 1 ^ 6 | 8 & 12;
    0 && 1 / i; BLUE; n; INT_MIN; UINT_MAX + 2; true + true; sizeof(mixed); sizeof(tight);
    sizeof(struct outer); sizeof table; sizeof grid[0]; sizeof "a\\n" "b"; vec_step(float3);
    __builtin_offsetof(struct outer, rows[1][2].s[1]); __builtin_offsetof(struct outer, l); __alignof__(mixed);
    _Generic(f, int: 1, default: 3); _Generic(v.xyz, pair: 1, default: 2);
    __builtin_choose_expr(RED, 1, 2);
    __builtin_types_compatible_p(__typeof__(u + l), long); sizeof (int[]){1, 2, 3}; (enum color)-1 > 0"""
TYPES = """c + c; u + i; u + l; l * f; c << l; -c; !f; v > 1; b == b; v.s01; v.hi.x; v[1]; b.even; i ? c : u; i = f;
    c++; (i, f); m->v; m[1].s[2]; *grid[1]; out - out; get_global_id(0); get_work_dim(); sqrt(f); fmax(v, f);
    min(u, u); abs(c); dot(v, v); isnan(v); any(b.s0 + i); convert_int4_sat_rte(v); as_uint(f); vload2(0, shared);
    select(v, v, v > 0); upsample(c, b.s0); half_of(f); half_of(i); (float4)(1, v.xy, 2).w; ({ short s = 1; s; });
    __builtin_astype(f, int); M_PI_F; 1.5f; 0x1p2f; 0x80000000; 2147483648; 1ul; sizeof i; (tight){1, 2}.c;
    atomic_inc((__global uint *)out); shuffle(v, (uint2)(0)); ldexp(v, i); pow(f, 2); mad24(i, i, 3)"""


def expressions(listed):
    texts = [text.strip().replace("@", ";") for text in listed.replace("1; s;", "1@ s@").split(";")]
    unit = parsed(DECLARATIONS + "".join(f"{text};\n" for text in texts) + "}")
    return texts, [item.expression for item in block(unit).items[-len(texts) :]]


def computed(texts):
    source = DECLARATIONS + "".join(f"out[{at}] = ({text});\n" for at, text in enumerate(texts)) + "}"
    function = hl.load(source, options="-w").using(threads=1)
    rows = np.zeros(2, function.arguments[1].dtype)
    return function(hl.out(len(texts)), rows, hl.local(2), 1, 1, 1, 1.0).out.tolist()


def test_constants_have_the_values_that_the_compiler_gives():
    texts, found = expressions(VALUES)
    assert dict(zip(texts, (one.value for one in found), strict=True)) == dict(zip(texts, computed(texts), strict=True))


def test_expressions_have_the_types_that_the_compiler_gives():
    texts, found = expressions(TYPES)
    tests = [
        f"__builtin_types_compatible_p(__typeof__(({one.type.plain!r})({text})), __typeof__(0, ({text})))"
        for text, one in zip(texts, found, strict=True)
    ]
    assert [text for text, agrees in zip(texts, computed(tests), strict=True) if not agrees] == []


@pytest.mark.once
def test_what_is_not_known_is_not_guessed():
    _, found = expressions("CLK_LOCAL_MEM_FENCE + 1; vendor_function(i); 1LL; min(i, u); CLK_X < 2")
    assert [one.type for one in found] == [UNKNOWN] * 5
    _, found = expressions(
        "INT_MAX + 1; 1 / 0; i * 0; sizeof(image2d_t); sizeof(shared); _Generic(i, int: 1, default: 2)"
    )
    assert [one.value for one in found] == [None] * 6


@pytest.mark.once
def test_pointers_keep_their_address_spaces():
    _, found = expressions("m + 1; &m->s[1]; i ? shared : 0; &i; table + 1; (__global uchar *)out; grid + 1")
    assert all(isinstance(one.type, CPointer) for one in found)
    targets = [(one.type.target.space, one.type.target.const) for one in found]
    spaces = ["global", "global", "local", "private", "constant", "global", "private"]
    assert targets == list(zip(spaces, [True, True] + [False] * 5, strict=True))


@pytest.mark.once
def test_the_device_decides_on_size_t_and_on_reals_without_a_suffix():
    unit = parsed("void k() { get_local_id(0); 1.0; }", address_bits=32, has_doubles=False)
    assert [item.expression.type.name for item in block(unit).items] == ["uint", "float"]


@pytest.mark.once
def test_names_mean_their_innermost_declaration():
    unit = parsed(
        """typedef int T; enum { N = 1 };
        void k(int a) { T * b; { int T = N; T * a; enum { N = 2 }; for (int a = N; a; ) a; } T * c; N; a; }"""
    )
    assert [one.symbol.name for one in nodes(unit, tree.CDeclarator)] == ["b", "T", "a", "c"]
    names = nodes(unit, tree.CName)
    assert [one.value for one in names if one.name == "N"] == [1, 2, 1]
    storages = [one.symbol.storage for one in names if one.name == "a"]
    assert storages == ["parameter", "automatic", "automatic", "parameter"]


@pytest.mark.once
def test_calls_find_their_overloads():
    unit = parsed(
        """#define ANY __attribute__((overloadable))
        ANY int f(__global int *p); ANY int f(__local int *p) { return 1; } ANY int f(__global int *q) { return 2; }
        ANY int g(int x) { return 1; } ANY int g(float x) { return 2; } ANY int min(int2 a, int b, int c) { return 0; }
        void k(__global int *a, __local int *b) { f(a); f(b + 1); g(1L); min(1, 2); sizeof(f(a)); }"""
    )
    local, global_ = unit.functions["f"]
    calls = [(call.function, len(call.candidates)) for call in nodes(unit, tree.CCall)]
    assert calls == [(global_, 1), (local, 1), (None, 2), (None, 0)]
    assert [spelled(unit, one) for one in unit.functions["k"][0].body.unevaluated] == ["f ( a )"]


STATEMENTS = """void k(int *p, int i) {
    here: switch (i) { case 1 ... 3: default: (p + 1)[i] += (i) * -2; }
    __attribute__((opencl_unroll_hint(2))) do i--; while (i ? 2[p] : 0);
    __asm__ volatile("mov %0, %1;" : "=r"(i) : [in] "r"(*p) : "memory"); if (i) goto here; else return;
}"""


@pytest.mark.once
def test_each_node_covers_its_tokens():
    unit = parsed(STATEMENTS)
    for child, parent in parents_in(block(unit)).items():
        assert parent.start <= child.start < child.end <= parent.end
    assert [spelled(unit, one) for one in nodes(unit, tree.CSubscript)] == ["( p + 1 ) [ i ]", "2 [ p ]"]
    assert [spelled(unit, one) for one in nodes(unit, tree.CBinary)] == ["p + 1", "( i ) * - 2"]
    assert [spelled(unit, one.base) for one in nodes(unit, tree.CSubscript)] == ["p + 1", "p"]
    assert [spelled(unit, one) for one in nodes(unit, tree.CAssembly)[0].children()] == ["i", "* p"]
    assert [one.high and one.high.value for one in nodes(unit, tree.CSwitch)[0].cases] == [3, None]


MACROS = r"""#define N 2
#define AT(p, ...) p[__VA_ARGS__]
#define SIZE(x) sizeof(#x)
#define UNROLLED _Pragma("unroll N")
#if defined(cl_khr_fp64) && N > 1
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
__kernel void k(__global int *out) { /* two
    lines */ AT(out, 0) = __LINE__;
#line 40 "other.h"
    out[1] = SIZE(a+ b  "\n") + \
        1;
#pragma unroll N
    for (int i = 0; i < N; i++) UNROLLED for (int j = 0; j < N; j++) out[2] += __LINE__ - -i;
}
"""


def test_the_tokens_make_the_same_program_with_the_same_lines():
    unit = parsed(MACROS)
    places = [unit.reading.places[one.start] for one in nodes(unit, tree.CSubscript)]
    assert places == [("<source>", 9), ("other.h", 40), ("other.h", 43)]
    text = unit.reading.text()
    assert text.count("#pragma unroll 2") == 2
    assert "#if defined ( cl_khr_fp64 ) && 2 > 1" in text
    results = [hl.load(one).using(threads=1)(np.zeros(3, np.int32)).out.tolist() for one in (MACROS, text)]
    assert results[0] == results[1]


@pytest.mark.once
def test_long_chains_need_no_recursion():
    count = 5000
    unit = parsed(
        f"""void k(int a) {{ {"+".join("1" * count)}; {"if (a) a; else " * count} a; {"a = " * count} 1;
        {"a ? 1 : " * count} 2; switch (a) {"case 1: " * count}; }}"""
    )
    total, choice, *_ = block(unit).items
    assert total.expression.value == len(chain(total.expression)[1]) + 1 == len(ladder(choice)[0]) == count
    assert bottom_up(block(unit), lambda node, sizes: 1 + sum(sizes)) == len(list(walk(block(unit))))


@pytest.mark.once
@pytest.mark.parametrize(("before", "after"), [("(", ")"), ("- ", ""), ("f(", ")"), ("({", ";})"), ("M(", ")")])
def test_nesting_has_a_limit(before, after):
    def nested(depth):
        return block(parsed(f"#define M(x) x\nvoid k() {{ {before * depth} 1 {after * depth}; }}"))

    assert nested(_limits.SYNTAX_DEPTH // 2 - 2).items
    with pytest.raises(Unreadable, match="nested deeper"):
        nested(_limits.SYNTAX_DEPTH + 2)


@pytest.mark.once
def test_a_body_that_cannot_be_read_spoils_no_other():
    unit = parsed("void k() { return; }\nvoid blocks() { int (^b)(void) = ^{ return 1; }; }")
    assert len(block(unit).items) == 1
    with pytest.raises(Unreadable, match="<source>:2"):
        block(unit, "blocks")
