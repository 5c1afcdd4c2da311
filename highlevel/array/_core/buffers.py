"""Who gets an array's bytes through the buffer protocol, which a class can have from Python 3.12 on.

They are a copy. That suits a reader of plain bytes, such as a file's `write`. Whoever asks for a layout takes the
buffer for the array's own memory, as `memoryview` and `numpy.asarray` do, and is refused: NumPy goes on to `__array__`.

`bytearray` asks for a layout too, although it only copies. It is known by having tried the array as a length first.
"""

from __future__ import annotations

import sys
import threading

from .errors import ArrayTypeError

_last = threading.local()


def _request(x: object) -> tuple[int, int, int]:
    """The array, and the instruction that led to the call of its method."""
    frame = sys._getframe(2).f_back
    return (id(x), id(frame), frame.f_lasti) if frame else (id(x), 0, 0)


def note_no_index(x: object) -> None:
    _last.request = _request(x)


def check_request(x: object, flags: int) -> None:
    is_bytearray = vars(_last).pop("request", None) == _request(x)
    if flags and not is_bytearray:
        raise ArrayTypeError("an array on a device has no memory on the host to share: get() gives a NumPy array")
