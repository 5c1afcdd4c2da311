"""Deciding on the launches of a user's kernel: their sizes, and what must be checked.

A new plan takes a hundred times as long as a launch. So plans are kept, and one for a number that changes from call to
call, such as the row that a step works on, is made to hold for a whole range of it.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rawcl import c

from .._bounds.accesses import Access, Arguments
from .._bounds.proof import Grid
from .._build.bounds import CheckedBuild, KernelBounds, bounds_of
from .._build.build import Build
from .._build.reflection import AddressQualifier
from .._cache import Cache
from .._driver import quirks
from .._errors import ArgumentError
from .._launch.checks import Checks
from .._launch.geometry import Geometry, Options, Sizes, block_of, geometry_of
from .._launch.slots import BufferSlot, LocalSlot, ParameterSlot, ValueSlot
from .default_threads import advice_for, default_threads

_KEPT = 512
_RANGES = 4  # of plans with the same sizes
_CHANGING = 3  # numbers in one plan. The default count is tried at each corner of their ranges.
_GROWTH = 8
_PAUSE = 16  # new plans, after even the least range has failed
_Ranges = dict[int, tuple[int, int]]


class _Decision(NamedTuple):
    """It holds while the arguments in `values` stay the same, and those in `ranges` within theirs."""

    geometry: Geometry
    checks: Checks | None
    values: dict[int, bytes]
    ranges: _Ranges


class _Trend:
    """How the numbers have changed among launches with the same sizes."""

    def __init__(self, last: _Decision) -> None:
        self.last, self.reach, self.pause = last, _GROWTH, 0
        self.wide: list[_Decision] = []


class Planner:
    """A kernel and its copies share one. It is used under the context's lock, and does not keep them alive."""

    def __init__(self, kernel: Any) -> None:
        self._build: Build = kernel.build
        self._name, self._parameters, self._device = kernel.name, kernel.parameters, kernel.device
        self._limits, self._promised_block = kernel.limits, kernel.promised_block
        self._own_local_bytes: int = kernel.own_local_bytes
        self._is_sanitized: bool = kernel.is_sanitized
        # For each parameter that is one integer, the least and the most that it can be.
        self._integers: _Ranges = {}
        for one in kernel.parameters:
            if one.form == "value" and one.element and one.element.width == 1 and one.element.dtype.kind in "iu":
                count = 1 << 8 * one.element.size
                least = -count // 2 if one.element.dtype.kind == "i" else 0
                self._integers[one.index] = least, least + count - 1
        self._exact: Cache[object, _Decision] = Cache(_KEPT)
        self._trends: Cache[object, _Trend] = Cache(_KEPT)

    @functools.cached_property
    def bounds(self) -> KernelBounds:
        return bounds_of(self._build, self._name)

    def plan(
        self,
        slots: Sequence[ParameterSlot],
        options: Options,
        dimensions: Callable[[], int | None],
        suited: Callable[[Geometry], Geometry],
    ) -> tuple[Geometry, Checks | None]:
        """For what the slots were last sent. They are told which of their values would need another plan."""
        sizes = options, *[(slot.extent, slot.nbytes) if type(slot) is BufferSlot else slot.extent for slot in slots]
        sent: dict[int, Any] = {at: slots[at].sent for at in self._watched(options)}
        trend = self._trends[sizes] if sent else None
        found = next((one for one in trend.wide if self._holds(one, sent)), None) if trend else None
        key = sizes, *sent.values()
        found = found or self._exact[key] or self._decide(slots, options, dimensions, suited, sizes)
        for at in (*found.values, *found.ranges):
            if type(slot := slots[at]) is ValueSlot:
                slot.watch(self._number(at, slot.sent) if at in found.ranges else 0, *found.ranges.get(at, (1, 0)))
        return found.geometry, found.checks

    def _watched(self, options: Options) -> frozenset[int]:
        is_blind = options.threads and (self._is_sanitized or not options.checked)  # The source need not be followed.
        return frozenset() if is_blind else self.bounds.watched

    def _number(self, at: int, data: Any) -> int:
        return int.from_bytes(data, "little", signed=self._integers[at][0] < 0)

    def _holds(self, decision: _Decision, sent: dict[int, bytes]) -> bool:
        inside = (low <= self._number(at, sent[at]) <= high for at, (low, high) in decision.ranges.items())
        return all(inside) and decision.values.items() <= sent.items()

    def _decide(
        self,
        slots: Sequence[ParameterSlot],
        options: Options,
        dimensions: Callable[[], int | None],
        suited: Callable[[Geometry], Geometry],
        sizes: object,
    ) -> _Decision:
        arguments, shapes = _arguments_in(slots)

        def count(arguments: Arguments) -> tuple[Sizes, Sizes | None]:
            if options.threads:
                return options.threads, None
            blocked = options._replace(block=block_of(options, self._limits))
            return default_threads(self.bounds, blocked, arguments, shapes, dimensions)

        def unproven(arguments: Arguments) -> frozenset[Access]:
            if self._is_sanitized or not options.checked or not all(geometry.threads):  # The simulator must see all.
                return frozenset()
            return self.bounds.unproven(Grid(geometry.threads, geometry.block, geometry.offset), arguments)

        try:
            if (needed := self._own_local_bytes + self._local_bytes(arguments)) > self._device.local_memory_size:
                most = self._device.local_memory_size
                raise ArgumentError(f"it needs {needed} bytes of local memory, and the device has {most}")
            threads, fitting = count(arguments)
            geometry = geometry_of(threads, options, self._limits)
        except ArgumentError as error:
            raise ArgumentError(f"{self._name}: {error}") from None
        advice = advice_for(options, geometry, fitting)
        geometry = suited(geometry) if all(geometry.threads) else geometry
        accesses = unproven(arguments)
        build = self._checked_build(accesses, geometry, arguments) if accesses else None
        checks = build and Checks(build, self._name, self._parameters, arguments.sizes, len(threads), advice)

        def holds_for(ranges: _Ranges) -> bool:
            corners = itertools.product(*[[(end, end) for end in ends] for ends in ranges.values()])
            tried = [ranges, *(dict(zip(ranges, corner, strict=True)) for corner in corners)]
            try:
                is_same = all(count(arguments._replace(ranges=one)) == (threads, fitting) for one in tried)
            except ArgumentError:
                return False
            return is_same and unproven(arguments._replace(ranges=ranges)) == accesses

        sent = {at: arguments.values.get(at, b"") for at in self._watched(options)}
        numbers = {at: self._number(at, data) for at, data in sent.items() if at in self._integers}
        values = {at: data for at, data in sent.items() if at not in numbers}
        exact = _Decision(geometry, checks, values, {at: (one, one) for at, one in numbers.items()})
        self._exact.put((sizes, *sent.values()), exact)
        return self._widened(exact, sizes, holds_for) if numbers else exact

    def _widened(self, exact: _Decision, sizes: object, holds_for: Callable[[_Ranges], bool]) -> _Decision:
        """Try for all the numbers since the last plan, and for as many more in the same direction as lately held."""
        trend, watched = self._trends[sizes] or self._trends.put(sizes, _Trend(exact)), self.bounds.watched
        last, trend.last, trend.pause = trend.last, exact, max(trend.pause - 1, 0)
        ranges = {}
        for at, (now, _) in exact.ranges.items():
            (low, high), (least, most) = last.ranges.get(at, (now, now)), self._integers[at]
            floor = least if now < 0 else 0  # Few numbers that were natural so far will go below zero.
            low = max(now - trend.reach * min(low - now, _GROWTH), floor) if now < low else low
            high = min(now + trend.reach * min(now - high, _GROWTH), most) if now > high else high
            if low < high:
                ranges[at] = low, high
        if trend.pause or not 0 < len(ranges) <= _CHANGING:
            return exact
        if not holds_for(ranges) or watched is not self.bounds.watched:
            trend.pause, trend.reach = _PAUSE * (not trend.reach), trend.reach // _GROWTH
            return exact
        trend.last, trend.reach = exact._replace(ranges=exact.ranges | ranges), trend.reach * _GROWTH or 1
        trend.wide = [trend.last, *trend.wide[: _RANGES - 1]]
        return trend.last

    def _local_bytes(self, arguments: Arguments) -> int:
        return sum(arguments.sizes[one.index] or 0 for one in self._parameters if one.form == "local")

    def _checked_build(
        self, accesses: frozenset[Access], geometry: Geometry, arguments: Arguments
    ) -> CheckedBuild | None:
        """None where the user's own kernel must run after all."""
        device, parameters = self._device, self._parameters
        threads, understates = math.prod(geometry.block or ()), quirks.understates_blocks(device)
        is_large = understates and threads > self._promised_block and not self._limits.required
        build = self.bounds.checked_build(accesses, geometry.block if is_large else None)
        if build is None:
            return None
        constants = sum(one.reflected.address is AddressQualifier.Constant for one in parameters)
        words = sum(-(-len(arguments.values.get(one.index, b"?")) // 8) for one in parameters) + 2 + len(build.limits)
        passed = {
            "local memory": build.local_bytes + self._local_bytes(arguments) > device.local_memory_size,
            "work-items in a block": threads > build.max_block and not understates,
            "arguments": 8 * words > device._ask(c.CL_DEVICE_MAX_PARAMETER_SIZE),
            "constant arguments": constants and constants >= device._ask(c.CL_DEVICE_MAX_CONSTANT_ARGS),
        }
        for what in filter(passed.get, passed):
            self.bounds.note_gap(f"a launch ran without checks, which would have passed the device's limit on {what}")
            return None
        return build


def _arguments_in(slots: Sequence[ParameterSlot]) -> tuple[Arguments, dict[int, Sizes]]:
    """With the shapes of the arrays and images."""
    arguments, shapes = Arguments({}, {}, {}), {}
    for at, slot in enumerate(slots):
        if type(slot) is ValueSlot and isinstance(slot.sent, bytes):
            arguments.values[at] = slot.sent
        elif type(slot) is LocalSlot and slot.extent:
            arguments.sizes[at] = slot.extent[0]
        elif slot.extent is not None:
            shapes[at] = slot.extent
        if type(slot) is BufferSlot:
            arguments.sizes[at] = slot.nbytes
    return arguments, shapes
