"""A call on small arrays that comes again with the same shapes and types.

Preparing such a call costs several times more than running it. So from its third time on it keeps its buffers, and
only copies: into them, and out of them.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import ArgumentError
from .._runtime.driver import failure
from .._values.conversion import assign
from .._values.elements import Array
from .hostdata import HostBuffer
from .kernel import Kernel, Plan
from .markers import Out
from .outputs import Outputs

_SMALL = 4096  # bytes in an array. Copying so few costs less than wrapping them, even on a CPU device.


def consider(kernel: Kernel, plan: Plan, buffers: Sequence[HostBuffer]) -> None:
    """Take note of a call that goes the long way."""
    transfer, forms = kernel.context._transfer, []
    for buffer in buffers:
        given, layout = buffer.given, buffer.layout
        plain = type(given) in (np.ndarray, Out) and given.shape == layout.shape and layout.dtype.kind != "V"
        if not (plain and not layout.padded and 0 < layout.nbytes <= _SMALL and transfer.keeps(layout.nbytes)):
            return
        forms.append((buffer.parameter.index, layout.shape, getattr(given, "dtype", None)))
    if forms == plan.last_forms:
        plan.repeats[:] = [Repeat(kernel, buffers)]
    plan.last_forms = forms


class _Argument:
    """One array's buffer, with the commands that move it prepared."""

    __slots__ = ("download", "dtype", "index", "is_zeros", "kind", "sent", "shape", "staged", "upload", "view")

    def __init__(self, kernel: Kernel, buffer: HostBuffer) -> None:
        transfer, layout, parameter = kernel.context._transfer, buffer.layout, buffer.parameter
        self.index, self.kind, self.shape = parameter.index, type(buffer.given), layout.shape
        self.dtype, self.is_zeros = getattr(buffer.given, "dtype", None), layout.source is None
        self.staged = transfer.keep(layout.without_source())
        self.view: Array = layout.typed(self.staged.raw)
        self.upload, self.download = transfer.prepared_moves(self.staged)
        # What the device has of an input that no kernel can change, so that the same bytes are not sent again.
        unchanging = self.upload and not parameter.writable and not kernel.build.casts.drops_const
        self.sent: bytes | None = b"" if unchanging else None


class Repeat:
    """It serves one call at a time, which takes it out of its plan meanwhile."""

    def __init__(self, kernel: Kernel, buffers: Sequence[HostBuffer]) -> None:
        self._arguments = [_Argument(kernel, buffer) for buffer in buffers]
        self._returned = [one for one, buffer in zip(self._arguments, buffers, strict=True) if buffer.returned]
        self._moves = not kernel.context._transfer.shares_memory
        kernel.context._resources.add(self)

    def run(self, kernel: Kernel, plan: Plan, values: Sequence[Any]) -> Outputs | None:
        """None means that this is not the same call after all, and that nothing has run."""
        arguments, returned, results = self._arguments, self._returned, list(values)
        for argument in arguments:
            value = values[argument.index]
            if type(value) is not argument.kind or value.shape != argument.shape:
                return None
            if argument.dtype is not None and value.dtype != argument.dtype:
                return None
            if argument.is_zeros:
                argument.view.fill(0)
            else:
                try:
                    assign(argument.view, value)
                except ArgumentError:  # The long way says which parameter it was.
                    return None
            results[argument.index] = argument.staged
        queue, done = kernel.queue, ctypes.c_void_p()
        try:
            with kernel.lock:
                kernel.refresh()
                if not kernel.send(results):
                    return None
                enqueue = plan.update(kernel)
                if self._moves:
                    self._upload(arguments)
                if code := enqueue(None if self._moves else ctypes.byref(done)):
                    raise kernel.failure(code)
                for argument in returned if self._moves else ():
                    if code := argument.download(ctypes.byref(done) if argument is returned[-1] else None):
                        raise failure(code, "downloading an output")
            queue.finish(done)
        except BaseException:  # The device may still be using the buffers.
            queue.hold(arguments)
            raise
        for argument in returned:
            results[argument.index] = argument.view.copy()
        return kernel.outputs(kernel.pick(results))

    def release(self) -> None:
        self._arguments = self._returned = []

    @staticmethod
    def _upload(arguments: list[_Argument]) -> None:
        for argument in arguments:
            data = argument.sent is not None and argument.view.tobytes()
            if data == argument.sent:
                continue
            if code := argument.upload(None):
                raise failure(code, "uploading an argument")
            argument.sent = data or None
