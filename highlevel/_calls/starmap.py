"""Calling a function with one item after another, with a few in flight."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from .._contexts.context import Context
from .._contexts.selection import choose_context
from .._data.resident import Resident
from .._data.strided import Strided
from .._driver.devices import Device
from .._errors import ArgumentError, show
from .._streams.scope import refuse_in_recording
from .outputs import Outputs

if TYPE_CHECKING:
    from concurrent.futures import Future

    Submit = Callable[..., Future[Outputs]]

_IN_FLIGHT = 3  # on one device: an upload, a kernel and a download
_UNFINISHED = 2  # A device that has this many is not free.
_AHEAD = 4  # For each of several devices, this many may wait for their turn behind a slow one.


def on_one_device(start: Callable[[Any], Future[Outputs] | Outputs], items: Iterable[Any]) -> Iterator[Outputs]:
    return _in_order(_drawn(items), start, _IN_FLIGHT)


def on_devices(submitter: Callable[[Context], Submit], items: Iterable[Any], devices: Any) -> Iterator[Outputs]:
    import concurrent.futures

    several = isinstance(devices, Iterable) and not isinstance(devices, (str, Device, Context))
    contexts = dict.fromkeys(choose_context(device) for device in (devices if several else [devices]))
    if not contexts:
        raise ArgumentError("devices is empty: name at least one, or leave it out")
    drawn = _drawn(items)
    unfinished: dict[Submit, list[Future[Outputs]]] = {submitter(context): [] for context in contexts}

    def start(item: Any) -> Future[Outputs]:
        for value in item:
            if isinstance(value, (Resident, Strided)):
                raise ArgumentError(f"with devices=, starmap takes host data only, and {show(value)} is on one device")
        while True:
            for futures in unfinished.values():
                futures[:] = [future for future in futures if not future.done()]
            submit = min(unfinished, key=lambda one: len(unfinished[one]))
            if len(unfinished[submit]) < _UNFINISHED:
                break
            oldest = [futures[0] for futures in unfinished.values()]
            concurrent.futures.wait(oldest, 0.1, concurrent.futures.FIRST_COMPLETED)  # The limit lets Ctrl-C in.
        future = submit(*item)
        unfinished[submit] = [*unfinished.pop(submit), future]  # Of equally free ones, the others now come first.
        return future

    return _in_order(drawn, start, _AHEAD * len(contexts))


def _drawn(items: Iterable[Any]) -> Iterator[Any]:
    refuse_in_recording("starmap()")
    try:
        return iter(items)
    except TypeError:
        raise ArgumentError(f"starmap takes an iterable of argument tuples, not {show(items)}") from None


def _in_order(items: Iterator[Any], start: Callable[[Any], Future[Outputs] | Outputs], most: int) -> Iterator[Outputs]:
    flying: collections.deque[Any] = collections.deque()
    failures: list[Exception] = []

    def start_next() -> bool:
        try:
            for item in items:
                if not isinstance(item, (tuple, list)):
                    raise ArgumentError(f"each item of starmap is a tuple of arguments, and {show(item)} is not")
                flying.append(start(item))
                return True
        except Exception as error:  # Its turn comes after the items before it.
            failures.append(error)
        return False

    more = True
    while more or flying:
        more = more and start_next()
        if flying and isinstance(flying[0], Outputs):
            yield flying.popleft()
        elif flying and (not more or len(flying) >= most):
            yield flying.popleft().result()
    if failures:
        raise failures.pop()
