"""Places in a user's Python, and the errors that point at them."""

from __future__ import annotations

from typing import NamedTuple

from .._errors import BoundsError, BuildError, DeviceError


class PythonLine(NamedTuple):
    file: str
    number: int
    function: str
    text: str
    caller: PythonLine | None = None

    def __str__(self) -> str:
        """As a traceback shows it, so that editors make a link of it."""
        own = f'  File "{self.file}", line {self.number}, in {self.function}\n    {self.text}'
        return f"{self.caller}\n{own}" if self.caller else own

    @property
    def kernel(self) -> str:
        return self.caller.kernel if self.caller else self.function

    def refusal(self, reason: str) -> BuildError:
        return BuildError(f"{self.kernel}: {reason}\n{self}")


class Refused(Exception):
    """Something that a kernel cannot do. Whoever knows the line makes a `BuildError` of it."""


class KernelOverflowError(DeviceError, OverflowError):
    """A number does not fit where a kernel puts it."""


class KernelZeroDivisionError(DeviceError, ZeroDivisionError):
    """A kernel has divided a Python integer by zero."""


class KernelValueError(DeviceError, ValueError):
    """A kernel has met a value for which Python raises this."""


class KernelTypeError(DeviceError, TypeError):
    """A kernel has computed with None."""


class KernelAssertionError(DeviceError, AssertionError):
    """An `assert` in a kernel has failed."""


# For each of Python's exceptions that a kernel can raise, ours.
RAISED: dict[type[Exception], type[DeviceError]] = {
    AssertionError: KernelAssertionError,
    IndexError: BoundsError,
    OverflowError: KernelOverflowError,
    TypeError: KernelTypeError,
    ValueError: KernelValueError,
    ZeroDivisionError: KernelZeroDivisionError,
}
