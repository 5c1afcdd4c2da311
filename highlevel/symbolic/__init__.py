"""Write kernels as trees, with Python's operators. `str()` gives OpenCL C, and `highlevel.load` takes a kernel.

>>> from highlevel import symbolic as sym
>>> a = sym.variable("a")
>>> print(sym.kernel("halve", [("__global float *", a)], sym.assign(a[sym.global_id()], 0.5, "*=")))
__kernel void halve(__global float *a) {
    a[get_global_id(0)] *= 0.5f;
}
"""

from ._calculus import derivative
from ._expressions import Expression, address_of, call, cast, fold, literal, variable, variables, vector, where
from ._formulas import formula
from ._functions import Function, function, kernel
from ._indices import declare_index, flat_index, global_id, group_id, local_id, local_size
from ._statements import Statement, assign, break_, continue_, declare, for_, if_, return_, while_

__all__ = [
    "Expression",
    "Function",
    "Statement",
    "address_of",
    "assign",
    "break_",
    "call",
    "cast",
    "continue_",
    "declare",
    "declare_index",
    "derivative",
    "flat_index",
    "fold",
    "for_",
    "formula",
    "function",
    "global_id",
    "group_id",
    "if_",
    "kernel",
    "literal",
    "local_id",
    "local_size",
    "return_",
    "variable",
    "variables",
    "vector",
    "where",
    "while_",
]
