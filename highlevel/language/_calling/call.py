"""Any call of a Python kernel: translate, place the arrays, plan, launch, and wait if need be."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._calls.markers import Out
from ..._calls.outputs import Outputs, outputs_class
from ..._contexts.context import Context
from ..._contexts.selection import choose_context
from ..._data.memory import Memory
from ..._data.strided import Strided
from ..._errors import ArgumentError, show
from ..._launch.checks import Report, raise_faults
from ..._launch.geometry import Options
from ..._streams.scope import current_queue, host_queue
from ..._streams.timing import Timing
from ...array._core.dtypes import pack_number
from .._inference.inputs import Shaped, form_in
from .._lowering.kernels import program_text
from .._reading import refusing_depth
from .._tree import Storage
from . import placing
from .placing import Placed
from .plans import LaunchPlan, must_run_in_order
from .shortcuts import WarmCall
from .translations import Translations

if TYPE_CHECKING:
    from ..._streams.future import Future


_TAKEN = (*Shaped, int, float, complex, np.number, np.bool_, str, np.dtype, type(None))


class PythonCall:
    """One call's arguments, in the order of the parameters."""

    def __init__(self, shared: Translations, values: Sequence[Any], options: Options, context: Context | None) -> None:
        self._source, self._name, self._options = shared.source, shared.source.name, options
        names = list(shared.source.signature.parameters)
        self._values = values = [self._taken(name, value) for name, value in zip(names, values, strict=True)]
        self._leaves: list[Any] = []
        self._forms, firsts = list[Any](), []
        for value in values:
            firsts.append(len(self._leaves))
            self._forms.append(form_in(value, self._leaves))
        resident = (one._context for one in self._leaves if isinstance(one, (Strided, Memory)))
        self.context = context or next(resident, None) or choose_context(None)
        self._runtime = runtime = self.context._runtime
        runtime.require_open()
        with refusing_depth(shared.source):
            self._translation, self._planner = shared.find(runtime, values, tuple(self._forms), self._leaves)
        written = {one.number for one in self._translation.found.written}
        self._returned = [at for at, form in enumerate(self._forms) if form[0] == "array" and firsts[at] in written]
        self._outputs = outputs_class(tuple(names[at] for at in self._returned))
        self.on_host = {
            x: self._leaves[x.number]
            for x in self._translation.arrays
            if isinstance(self._leaves[x.number], np.ndarray)
        }
        for storage, array in self.on_host.items():
            if hasattr(type(array), "mask"):
                raise ArgumentError(
                    f"{self._name}: '{storage.name}' has a mask, which a kernel would ignore: pass its filled()"
                )
            if isinstance(array, np.matrix) and storage.row_line:
                raise ArgumentError(
                    f"{self._name}: '{storage.name}' is a matrix, whose rows have two axes, unlike a kernel's: "
                    f"pass np.asarray() of it\n{storage.row_line}"
                )
        self._plan: LaunchPlan | None = None

    def _taken(self, name: str, value: Any) -> Any:
        if type(value) is Out and value.dtype is not None:
            return np.zeros(value.shape, value.dtype)
        if isinstance(value, _TAKEN) or callable(value):
            return value
        if isinstance(value, tuple):
            return tuple.__new__(type(value), [self._taken(name, item) for item in value])
        advice = "give it a dtype" if type(value) is Out else "make an array or a tuple of it"
        raise ArgumentError(
            f"{self._name}: '{name}' is {show(value)}, and a kernel takes arrays, numbers and tuples: {advice}"
        )

    @property
    def outputs(self) -> Outputs:
        return self._outputs([self._values[at] for at in self._returned])

    def shortcut(self) -> WarmCall | None:
        """For after it has run."""
        if self.on_host or not self._translation.arrays or not self._plan or not self._plan.call:
            return None
        return WarmCall(self._translation, self._plan, self._forms, self._leaves, self._outputs, self._returned)

    def source(self) -> str:
        unit = placing.unit_of
        placed = {
            x: Placed(None, 0, y.shape, tuple(one // unit(x) for one in y.strides)) for x, y in self.on_host.items()
        }
        plan = self._planned(placed, builds=False)[0]
        assert plan.build
        return program_text([plan.build.texts[plan.variant]])

    def prepare(self) -> None:
        """For a bound launch: raise all that a call would."""
        self._refuse_host_data(True, "a bound launch")
        self._planned({})

    def run(self, timing: Timing | None = None) -> Outputs:
        queue = current_queue(self._runtime)
        if not self.on_host:
            plan, arguments = self._planned({})
            if plan.launch:
                plan.launch.run(arguments, queue, timing=timing)
            return self.outputs
        self._refuse_host_data(queue.records, "a recording")
        host, reads, finish = self._start(queue, waits=True)
        try:
            for mark, rest in reads:
                mark._wait()
                if rest:
                    rest()
        except BaseException:  # Ctrl-C, above all: the device may still be using the arrays.
            queue.hold(host, host.nbytes)
            raise
        return finish()  # type: ignore[no-any-return]

    def submit(self, keep: object) -> Future[Outputs]:
        from ..._streams.future import read_later  # Importing concurrent.futures would delay every program's start.

        _, reads, finish = self._start(host_queue(self._runtime, "submit()"), waits=False)
        return read_later(reads, finish, (keep, self.context))

    def _refuse_host_data(self, refuses: bool, who: str) -> None:
        for storage, array in self.on_host.items() if refuses else ():
            raise ArgumentError(
                f"{self._name}: {who} takes data that is on the device, and '{storage.name}' is {show(array)}"
            )

    def _start(self, queue: Any, waits: bool) -> tuple[placing.HostArrays, list[Any], Any]:
        """Launch. It gives what to wait for, and what then makes the outputs."""
        try:
            host = placing.HostArrays(self._runtime, queue, self.on_host, self._translation.found.written, waits)
        except ArgumentError as error:
            raise ArgumentError(f"{self._name}: {error}") from None
        plan, arguments = self._planned(host.placed)
        reports: list[Report] = []
        is_awaited = host.must_wait or not waits
        try:
            if plan.launch:
                plan.launch.run(arguments, queue, reports=reports if is_awaited else None)
            reads = (host.start_reads() or [(queue.mark(), None)]) if is_awaited else []
        except BaseException:
            queue.hold(host, host.nbytes)
            raise
        if not is_awaited:
            queue.make_room()
        return host, reads, functools.partial(self._finish, host, reports)

    def _finish(self, host: placing.HostArrays, reports: list[Report]) -> Outputs:
        host.placed.clear()  # A buffer over the caller's array must not outlive the call, even in a traceback.
        raise_faults(reports)
        host.finish()
        return self.outputs

    def _planned(self, on_host: dict[Storage, Placed], builds: bool = True) -> tuple[LaunchPlan, list[Any]]:
        translation, leaves, data = self._translation, list(self._leaves), []
        try:
            for number, described in enumerate(translation.leaves):
                if isinstance(described, Storage):
                    is_written = described in translation.found.written
                    leaves[number] = on_host.get(described) or placing.on_device(
                        self._runtime, described, leaves[number], is_written
                    )
                    data.append(leaves[number].offset.to_bytes(8, "little", signed=True))
                else:
                    data.append(_packed(*described, leaves[number]))
        except ArgumentError as error:
            raise ArgumentError(f"{self._name}: {error}") from None
        in_order = must_run_in_order(
            translation, lambda x, y: placing.overlap(self._leaves[x.number], self._leaves[y.number])
        )
        with refusing_depth(self._source):
            self._plan = plan = self._planner.plan(leaves, self._options, in_order, builds)
        return plan, [
            *(leaves[one.number].allocation for one in translation.arrays),
            b"".join(data) + plan.layout or bytes(8),
        ]


def _packed(name: str, dtype: Any, number: Any) -> bytes:
    try:
        return pack_number(dtype, number)
    except OverflowError:
        raise ArgumentError(
            f"'{name}' is {show(number)}, and a Python int has 64 bits in a kernel: np.uint64 goes further"
        ) from None
