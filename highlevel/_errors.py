"""The exceptions of the package."""

from __future__ import annotations


class Error(Exception):
    """The base of every error that `highlevel` raises."""

    __module__ = "highlevel"


class NoDeviceError(Error):
    """No device works, or none matches the one that was asked for."""

    __module__ = "highlevel"


class BuildError(Error):
    """A source cannot be read or compiled. `log` has the compiler's words, with the user's files and lines."""

    __module__ = "highlevel"

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class ArgumentError(Error, TypeError, ValueError):
    """A value does not fit the place it was given for."""

    __module__ = "highlevel"


class UnloadedError(Error):
    """Memory was used after `unload()`, or something after its context was closed."""

    __module__ = "highlevel"


class DeviceError(Error):
    """The device could not do the work. `code` is the OpenCL result code, where there is one."""

    __module__ = "highlevel"

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class BoundsError(DeviceError, IndexError):
    """A kernel reached outside a buffer. Nothing outside was written or read, and its outputs are undefined."""

    __module__ = "highlevel"


class NoRoomError(DeviceError, MemoryError):
    """NumPy has found no room on the host. Users know it as either of its bases."""

    def __init__(self, message: str, cause: object = "") -> None:
        super().__init__(f"{message}: the host has no room. {cause}".strip(), -6)  # CL_OUT_OF_HOST_MEMORY


def show(value: object) -> str:
    """A value as an error message quotes it: briefly, however large it is."""
    import reprlib

    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    shape, dtype = getattr(value, "shape", None), getattr(value, "dtype", None)
    if shape and dtype is not None:
        return f"{type(value).__name__}(shape={shape}, dtype={dtype})"
    if shape == () and dtype is not None:
        return str(value)[:80]
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    brief.maxlevel = 3
    try:
        return brief.repr(value)
    except ValueError:  # It holds an integer with more digits than Python prints.
        return f"a {type(value).__name__}"
