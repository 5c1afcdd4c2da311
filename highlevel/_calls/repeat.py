"""A call on small arrays that comes again with the same shapes and types.

Checking and laying out its arguments costs more than running it. So from its third time on it keeps its buffers, and
only copies: into them, and out of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.image import Image
from .._data.memory import Memory
from .._data.strided import Strided
from .._errors import ArgumentError
from .._launch.checks import Report, raise_faults
from .._launch.prepared import PreparedLaunch
from .._memory.allocation import WRITE
from .._memory.transfer import Transfer
from .._streams.scope import current_queue, diversions
from .._values.conversion import copy_converted
from .._values.elements import HostArray
from .hostdata import HostBuffer, HostImage
from .kernel import UserKernel
from .markers import Out
from .outputs import Outputs

_SMALL = 4096  # bytes in an array. Copying so few costs less than wrapping them, even on a CPU device.


def keep_if_repeated(kernel: UserKernel, arguments: Sequence[HostBuffer | HostImage]) -> None:
    """Take note of a call that goes the long way."""
    transfer, buffers = kernel.runtime.part(Transfer), []
    for buffer in arguments:
        if not isinstance(buffer, HostBuffer) or buffer.wanted is not None:
            return
        given, layout = buffer.given, buffer.layout
        plain = type(given) in (np.ndarray, Out) and given.shape == layout.shape and layout.dtype.kind != "V"
        if not (plain and not layout.padded and 0 < layout.nbytes <= _SMALL and transfer.keeps(layout.nbytes)):
            return
        buffers.append(buffer)
    forms = [(buffer.parameter.index, buffer.layout.shape, buffer.layout.dtype) for buffer in buffers]
    if forms == kernel.last_forms:
        kernel.repeats[:] = [Repeat(kernel, buffers)]
    kernel.last_forms = forms


class _KeptArray:
    """One array's buffer."""

    __slots__ = ("dtype", "index", "is_exact", "is_zeros", "kind", "sent", "shape", "staged", "view")

    def __init__(self, kernel: UserKernel, buffer: HostBuffer) -> None:
        layout, parameter = buffer.layout, buffer.parameter
        self.index, self.kind, self.shape = parameter.index, type(buffer.given), layout.shape
        self.dtype, self.is_zeros = buffer.given.dtype, layout.source is None
        self.is_exact = not self.is_zeros and self.dtype == layout.dtype
        self.staged = kernel.runtime.part(Transfer).keep(layout.without_source())
        self.view: HostArray = layout.typed(self.staged.raw)
        # What the device has of an input that no kernel can change, so that the same bytes are not sent again.
        unchanging = not parameter.writable and not kernel.may_write_const
        self.sent: bytes | None = b"" if unchanging else None


class Repeat:
    """It serves one call at a time, which takes it from its kernel meanwhile."""

    def __init__(self, kernel: UserKernel, buffers: Sequence[HostBuffer]) -> None:
        self._arguments = [_KeptArray(kernel, buffer) for buffer in buffers]
        self._returned = [one for one, buffer in zip(self._arguments, buffers, strict=True) if buffer.returned]
        taken = {buffer.parameter.index for buffer in buffers}
        self._others = [
            (one.index, Image if one.form == "image" else Memory) for one in kernel.arrays if one.index not in taken
        ]
        self._downloads = [one.staged.download for one in self._returned if one.staged.download]

    def run(self, kernel: UserKernel, launch: PreparedLaunch, values: Sequence[Any]) -> Outputs | None:
        """None means that this is not the same call after all, and that nothing has run."""
        queue: Any = current_queue(kernel.runtime) if diversions else kernel.runtime.default
        if queue.records or launch.options.inplace:
            return None
        arguments, staged = self._arguments, kernel.convert(values)
        for index, kind in self._others:
            if isinstance(value := values[index], Strided):
                staged[index] = value._in_place(kernel.slots[index].access == WRITE)
            if value is not None and type(staged[index]) is not kind:
                return None
        for argument in arguments:
            value, dtype = values[argument.index], argument.dtype
            if type(value) is not argument.kind or value.shape != argument.shape:
                return None
            if value.dtype is not dtype and (dtype is None or value.dtype is None or value.dtype != dtype):
                return None
            if argument.is_zeros:
                argument.view.fill(0)
            elif argument.is_exact:
                argument.view[...] = value
            else:
                try:
                    copy_converted(argument.view, value)
                except ArgumentError:  # The long way says which parameter it was.
                    return None
            staged[argument.index] = argument.staged
        uploads: list[Any] = []
        for argument in arguments if self._downloads else ():
            data = argument.sent is not None and argument.view.tobytes()
            if data != argument.sent:
                uploads.append(argument.staged.upload)
                argument.sent = data or None
        reports: list[Report] = []
        try:
            (launch.run(staged, queue, uploads, self._downloads, queue.enqueue_last, None, reports) or queue.finish)()
        except BaseException:  # The device may still be using the buffers. The caller drops this object.
            queue.hold(arguments)
            raise
        if reports:
            raise_faults(reports)
        results = list(values)
        for argument in self._returned:
            results[argument.index] = argument.view.copy()
        return kernel.outputs(kernel.pick(results))
