"""Keeping a launch within the stack of PoCL's workers, which holds the private data of a whole work-group."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from .._driver import quirks
from .._driver.stacks import worker_stack_bytes
from .._errors import ArgumentError
from .._source.private_data import Estimate, estimate
from .build import Build
from .trial import trial_binary

_HARMLESS_BYTES = 256 << 10
_CHOSEN_BYTES = 4 << 20  # for a work-group whose size nobody cares about: half of an ordinary stack
# How x86-64 code makes a frame: `sub $size, %rsp`, or from 2 GiB on `mov $size, %rax` and `sub %rax, %rsp`.
_FRAME = re.compile(rb"\x48\x81\xec(...[\0-\x7f])|(?:\x48\xb8(.{6}\0\0)|\xb8(.{4}))\x48\x29\xc4", re.DOTALL)


def largest_block(build: Build, kernel: str, threads: Sequence[int], block: Sequence[int] | None, most: int) -> int:
    """For a launch without a block, the most work-items that one may have, or 0 if the driver can choose up to `most`.

    It raises if the given block, or a single work-item, does not fit.
    """
    if kernel not in build.private_data:
        may_matter = quirks.stacks_private_data(build.device)
        build.private_data[kernel] = estimate(build.outline, kernel) if may_matter and build.outline else Estimate()
    guess = build.private_data[kernel]
    count = usual = math.prod(block) if block else min(math.prod(threads), most)
    if count * guess.most <= _HARMLESS_BYTES:
        return 0
    if not block and not guess.uses_its_group:
        count = min(max(_CHOSEN_BYTES // guess.likely, 1), count)
    limit = worker_stack_bytes(build.runtime.handle, build.device)
    # The source only raises a suspicion, since the optimiser removes some arrays and lets others share their room.
    while limit and count * guess.most > limit * 0.6:
        size = _frame_bytes(build, kernel, block or [count]) or count * guess.least
        if size <= limit:
            break
        if block or count == 1:
            who, advice = (f"a block of {count}", "a smaller block, or ") if count > 1 else ("one work-item", "")
            raise ArgumentError(
                f"{kernel}: {who} needs {size} bytes of private data, and the limit on {build.device.name} in this "
                f"process is {limit}. Use {advice}smaller private arrays"
            )
        count = max(count * limit // size // 2, 1)
    return count if count < usual else 0


def _frame_bytes(build: Build, kernel: str, block: Sequence[int]) -> int:
    """The stack that the compiled kernel takes with this block, or 0 if that cannot be told."""
    form = "{}-{}-{}-goffs0-smallgrid".format(*block, 1, 1)
    # In a binary, a file is its name, its length in four bytes, and its contents.
    rest = trial_binary(build, form).partition(f"/{form}/{build.symbols[kernel]}.so".encode())[2]
    library = rest[4 : 4 + int.from_bytes(rest[:4], "little")]
    if library[18:20] != b"\x3e\0":  # ELF's number for x86-64
        return 0
    return max([1, *(int.from_bytes(b"".join(size), "little") for size in _FRAME.findall(library))])
