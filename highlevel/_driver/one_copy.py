"""The PoCL wheel optimizes a kernel in its build, again at its first launch, and then in three copies.

Here is what spares it most of that. It is for work-groups of one work-item: with more, the driver needs a kernel that
is already simple to put work-items into vector lanes.
"""

from __future__ import annotations

import re

from . import quirks

OPTIONS = quirks.clang_options("-disable-llvm-passes")  # in the build, and not at the launch
_MARK = ' highlevel_start: __asm__ volatile("" : : "r"(&&highlevel_start));'
_HEAD = re.compile(r"^__kernel void \w+\([^;{}#]*\)\s*\{(?!\s*#pragma)", re.MULTILINE)


def compiled_once(text: str) -> str:
    """LLVM copies no function that takes a label's address, so each kernel starts by taking one, and drops it."""
    return _HEAD.sub(lambda head: head[0] + _MARK, text)
