"""Making and building a `cl_program`."""

from __future__ import annotations

from rawcl import CL, CLResultCode

from .context import Context
from .driver import checked
from .interrupts import interruptibly
from .ownership import Owned, own

_STACK_BYTES = 512 << 20  # Only what is used of it takes memory.


def create_program(context: Context, text: str) -> Owned:
    owner = context._queue.context
    return own(checked(CL.CreateProgramWithSource(owner.handle, text), "creating a program"), "clReleaseProgram", owner)


def compile_program(context: Context, program: Owned, options: str) -> CLResultCode:
    """Compilers recurse over an expression, so a long one would overflow an ordinary stack."""
    with context._queue.exclusive:
        return interruptibly(lambda: CL.BuildProgram(program.handle, [context.device.handle], options), _STACK_BYTES)
