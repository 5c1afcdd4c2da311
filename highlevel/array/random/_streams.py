"""Seeds, and the state of a stream of random words. It lies on the device, in an array that is changed in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..._contexts.context import DeviceLike
from ..._errors import Error, show
from .._algorithms.philox import STATE_WORDS, store_state
from .._core.array import Array, describe_array
from .._core.device import Allocation, Context, choose_context, refuse_in_recording
from .._core.dtypes import UINT64
from .._core.errors import ArrayAttributeError, ArrayOverflowError, ArrayTypeError, ArrayValueError
from .._core.shapes import as_integer

Made = TypeVar("Made")
_MOST_GROUPS = 2**61  # The kernels count words in 64 bits, and use the rest of NumPy's counter for their branches.


def _from_device(seed: Any) -> Any:
    """A seed in which our arrays have become Python's numbers."""
    if isinstance(seed, (list, tuple)):
        return type(seed)(map(_from_device, seed))
    return seed.tolist() if isinstance(seed, Array) else seed


def _by_numpy(make: Callable[[], Made], given: Any, what: str, advice: str = "") -> Made:
    try:
        return make()
    except (TypeError, ValueError, LookupError, OverflowError) as error:
        if isinstance(error, Error):
            raise
        kind = ArrayTypeError if isinstance(error, TypeError) else ArrayValueError
        raise kind(f"{show(given)} is not {what}: {advice or error}") from None


class SeedSequence(np.random.SeedSequence):
    """NumPy's, which also takes our integers and arrays for its entropy."""

    def __init__(self, entropy: Any = None, *, spawn_key: Any = (), pool_size: int = 4, n_children_spawned: int = 0):
        start, options = super().__init__, {"pool_size": pool_size, "n_children_spawned": n_children_spawned}
        _by_numpy(lambda: start(_from_device(entropy), spawn_key=_from_device(spawn_key), **options), entropy, "a seed")


def as_seed_sequence(seed: Any) -> Any:
    if isinstance(seed, (np.random.BitGenerator, np.random.Generator, np.random.RandomState)):
        raise ArrayTypeError(f"{show(seed)} draws on the host: give a seed, or an xp.random.Philox(seed)")
    return seed if isinstance(seed, np.random.bit_generator.ISeedSequence) else SeedSequence(seed)


def state_over(context: Context, allocation: Allocation) -> Array:
    state = describe_array(context, (STATE_WORDS,), UINT64)
    state._allocation = allocation
    return state


def start_state(context: Context, start: np.random.Philox, allocation: Allocation | None = None) -> Array:
    """A state, in new memory unless some is given. It can be made during a recording, and no replay resets it."""
    state = state_over(context, allocation or Allocation(context._runtime, 8 * STATE_WORDS))
    _store(state, start)
    return state


def _store(state: Array, position: np.random.Philox) -> None:
    fields: Any = position.state
    groups = sum(word << 64 * at for at, word in enumerate(fields["state"]["counter"].tolist()))
    used = 4 * groups - (4 - fields["buffer_pos"])
    if not 0 <= used <= 4 * _MOST_GROUPS:
        raise ArrayValueError(f"the counter must be from 0 to 2**61, not {groups}: spawn() gives independent streams")
    store_state(state, [*fields["state"]["key"].tolist(), used, fields["has_uint32"] != 0, fields["uinteger"]])


def move(state: Array, position: np.random.Philox) -> None:
    refuse_in_recording("setting a generator's seed or state")
    _store(state, position)


def position_of(state: Array) -> np.random.Philox:
    """Wait, and return NumPy's generator at the same place of the same stream."""
    *key, used, has_spare, spare = state.tolist()
    position = np.random.Philox(key=np.array(key, UINT64), counter=used // 4)
    position.random_raw(used % 4)
    position.state = {**position.state, "has_uint32": has_spare, "uinteger": spare}
    return position


def restore(state: Array, fields: Any) -> None:
    position = np.random.Philox(0)
    advice = "give the dict that a Philox's state or get_state() has given"
    _by_numpy(lambda: setattr(position, "state", fields), fields, "a state of Philox", advice)
    move(state, position)


class Philox:
    """The stream of random words behind a `Generator`: those of NumPy's `Philox` with the same arguments."""

    def __init__(self, seed: Any = None, counter: Any = None, key: Any = None, *, device: DeviceLike = None) -> None:
        if seed is not None and key is not None:
            raise ArrayValueError("give a seed or a key, and not both")
        self._seeds: Any = as_seed_sequence(seed) if key is None else None
        start = _by_numpy(
            lambda: np.random.Philox(self._seeds, _from_device(counter), _from_device(key)),
            (counter, key),
            "a counter and a key",
        )
        self._state = start_state(choose_context(device), start)

    def __repr__(self) -> str:
        return f"<Philox on {self._state.device.device.name!r}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            advice = {
                "jumped": "spawn() gives independent streams",
                "random_raw": "a Generator's integers(2**64, dtype=xp.uint64) gives whole words",
            }.get(name, "an np.random.Philox that is given this one's state goes on with the stream on the host")
            raise ArrayAttributeError(f"Philox has no attribute {name!r} on a device: {advice}")

    @property
    def seed_seq(self) -> Any:
        """The `SeedSequence` that made its key, or None if that was given."""
        return self._seeds

    @property
    def state(self) -> Any:
        """Where it is in its stream, as a dict that NumPy's `Philox` also takes. Reading it waits. It can be set."""
        return position_of(self._state).state

    @state.setter
    def state(self, fields: Any) -> None:
        restore(self._state, fields)

    def advance(self, delta: int) -> Philox:
        """Skip `delta` groups of four words, and return this very object."""
        move(self._state, position_of(self._state).advance(as_integer(delta, "delta")))
        return self

    def spawn(self, n_children: int) -> list[Philox]:
        """New streams in the same context, independent of this one and of each other. They are NumPy's."""
        if (wanted := as_integer(n_children, "n_children")) < 0:
            raise ArrayOverflowError(f"n_children must not be negative, and is {wanted}")
        if not hasattr(self._seeds, "spawn"):
            raise ArrayTypeError("only a Philox that was made from a seed can spawn others")
        return [Philox(seeds, device=self._state.device) for seeds in self._seeds.spawn(wanted)]
