"""Kernels that are built of typed statements, against NumPy; and the types, against C's rules."""

import numpy as np
import pytest

import highlevel as hl
from highlevel._codegen.expressions import atomic, builtin, cast, convert, load, variable, vector, where, work_item
from highlevel._codegen.operations import ROWS
from highlevel._codegen.printer import Printer, define
from highlevel._codegen.statements import Body, Instruction, assign, barrier, declare, if_, loop, return_, store
from highlevel._codegen.types import ELEMENTS, INT, LONG, SCALARS, UINT, VOID, Type
from tests.support import output_of

FLOAT, CHAR = SCALARS["float"], SCALARS["char"]
i, n = variable("i", INT), variable("n", INT)


def kernel(parameters, body):
    return hl.load(str(define("k", VOID, parameters, body, "__kernel ")))


def test_a_histogram_in_local_memory():
    names, counts = variable("names", INT.pointer(const=True)), variable("counts", UINT.pointer())
    table = variable("table", UINT.array(16, local=True))
    body = Body([declare(table)])
    me, block = body.let("me", work_item("local_id"), INT), body.let("block", work_item("local_size"), INT)
    count = [if_(names[i] < 0, Instruction("continue")), atomic("inc", table + names[i])]
    body += [loop(i, me, 16, block, assign(table[i], 0)), barrier()]
    body += [loop(i, cast(INT, work_item("global_id")), n, cast(INT, work_item("global_size")), count), barrier()]
    body.append(loop(i, me, 16, block, atomic("add", counts + i, table[i])))
    given = np.random.default_rng(0).integers(-2, 16, 500, np.int32)
    found = kernel([names, counts, n], body)(given, np.zeros(16, np.uint32), given.size, threads=32, block=8).counts
    np.testing.assert_array_equal(found, np.bincount(given[given >= 0]))


def test_vectors_structs_and_functions():
    x, line = variable("x", FLOAT.vector(4)), variable("line", Type("Line", members=(("c", FLOAT.array(2)),)))
    helper = define("along", x.type, [line, x], return_(line.member("c")[0] * x + line.member("c")[1]))
    data, lines = variable("data", FLOAT.pointer()), variable("lines", line.type.pointer(const=True))
    body = Body()
    first = body.let("first", data + 4 * work_item("global_id"))
    y = body.let("y", helper(lines[0], helper(lines[1], load(first, 4))))
    body.append(store(first, where(y < 0, 0.5, body.let("rest", ROWS["remainder"].real(y, vector(y.type, 7))))))
    given, both = np.arange(-8, 8, dtype=np.float32), np.array([([2, 1],), ([3, -1],)], [("c", "f4", 2)])
    wanted = 2 * (3 * given - 1) + 1
    found = kernel([data, lines], body)(given, both, threads=4).data
    np.testing.assert_array_equal(found, np.where(wanted < 0, 0.5, wanted % 7))


@pytest.mark.once
def test_types_follow_c():
    c, u, f, v = variable("c", CHAR), variable("u", UINT), variable("f", FLOAT), variable("v", CHAR.vector(8))
    big, reals, z = variable("big", LONG), variable("reals", FLOAT.vector(4)), variable("z", ELEMENTS["c", 16])
    expected = {
        "int": [c + c, -c, c << big, f < 1, builtin("isnan", f)],
        "uint": [u + i, builtin("abs", i)],
        "long": [u * big],
        "float": [big * f, where(i, 1, f), reals.lane(3)],
        "double": [z.imag],
        "char8": [v + 1, v < v],
        "int4": [reals < 1, convert(INT, reals)],
    }
    assert {name: {one.type.name for one in values} for name, values in expected.items()} == {k: {k} for k in expected}
    assert Printer().text(f * 2 + z.real * 0.1) == "f * 2.0f + z.x * 0.1"


@pytest.mark.once
def test_what_is_ill_typed_is_refused():
    ints, reals, longs = (variable("v", one.vector(4)) for one in (INT, FLOAT, LONG))
    for make in [
        lambda: ints + reals,
        lambda: assign(ints, reals),
        lambda: where(longs < 0, reals, 0),
        lambda: i[0],
        lambda: i + 0.5,
        lambda: assign(variable("c", CHAR), 128),
    ]:
        with pytest.raises(TypeError):
            make()


@pytest.mark.once
def test_neither_numpy_nor_opencl_is_imported():
    script = "import sys, highlevel._codegen.operations; print({'numpy', 'rawcl'} & set(sys.modules))"
    assert output_of(script) == "set()\n"
