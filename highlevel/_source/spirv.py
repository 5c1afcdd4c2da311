"""Telling SPIR-V, and whether it is whole. Some drivers end the process over a module that is cut short."""

from __future__ import annotations

import struct

MARKS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_HEADER_BYTES = 20
_ENTRY_POINT, _FUNCTION, _FUNCTION_END = 15, 54, 56


def is_whole(module: bytes) -> bool:
    """Whether its instructions end where it does, after a function, and each kernel that it names is there."""
    word = struct.Struct("<I" if module.startswith(MARKS[0]) else ">I")
    offset, opcode = _HEADER_BYTES, 0
    ids: dict[int, set[int]] = {_ENTRY_POINT: set(), _FUNCTION: set()}
    while offset + word.size <= len(module):
        length, opcode = divmod(word.unpack_from(module, offset)[0], 1 << 16)
        if not length or offset + length * word.size > len(module):
            return False
        if opcode in ids and length > 2:  # In both, the second operand is the function's id.
            ids[opcode].add(word.unpack_from(module, offset + 2 * word.size)[0])
        offset += length * word.size
    return offset == len(module) and opcode == _FUNCTION_END and ids[_ENTRY_POINT] <= ids[_FUNCTION]
