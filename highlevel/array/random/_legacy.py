"""NumPy's older interface: `RandomState`, and the one whose methods are the module's functions."""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from ..._contexts.context import DeviceLike
from ..._streams.runtime import Runtime
from ..._values.hints import TypeLike
from .._core.array import Array
from .._core.device import Allocation, choose_context
from .._core.errors import ArrayValueError
from . import _drawing, _multivariate, _selection, _streams
from ._distributions import Distributions
from ._generator import Generator
from ._parameters import Size, real

Method = TypeVar("Method", bound=Callable[..., Any])


class RandomState(Distributions):
    """The older methods, over the stream that a `Generator` has for the same seed. It is not NumPy's MT19937."""

    def __init__(self, seed: Any = None, *, device: DeviceLike = None) -> None:
        self._state = Generator(seed, device=device)._state

    def seed(self, seed: Any = None) -> None:
        """Start again from a seed, or from the system's entropy."""
        _streams.move(self._state, np.random.Philox(_streams.as_seed_sequence(seed)))

    def get_state(self, legacy: bool = True) -> Any:
        """Wait, and return a dict for `set_state`. As in NumPy, `legacy` asks for a tuple only of MT19937."""
        return _streams.position_of(self._state).state

    def set_state(self, state: Any) -> None:
        """Go on from what `get_state` has returned."""
        _streams.restore(self._state, state)

    def random_sample(self, size: Size = None) -> Array:
        """Uniform numbers in [0, 1)."""
        return _drawing.standard(self._state, "UNIFORM", size, None, None)

    def random(self, size: Size = None) -> Array:
        """Uniform numbers in [0, 1), as from `random_sample`."""
        return self.random_sample(size)

    def rand(self, *args: int) -> Array:
        """Uniform numbers in [0, 1). The arguments are the lengths of the axes."""
        return self.random_sample(args or None)

    def standard_normal(self, size: Size = None) -> Array:
        """Normal numbers with mean 0 and standard deviation 1."""
        return _drawing.standard(self._state, "NORMAL", size, None, None)

    def randn(self, *args: int) -> Array:
        """Standard normal numbers. The arguments are the lengths of the axes."""
        return self.standard_normal(args or None)

    def standard_exponential(self, size: Size = None) -> Array:
        """Waiting times with mean 1."""
        return self.exponential(1.0, size)

    def standard_gamma(self, shape: Any, size: Size = None) -> Array:
        """`gamma` with the scale 1."""
        return self.gamma(shape, 1.0, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Array:
        """Uniform numbers between `low` and `high`, which may come in either order."""
        return _drawing.uniform(self._state, low, high, size, None, in_order=False)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Normal numbers with mean `loc` and standard deviation `scale`."""
        state = self._state
        return _drawing.scaled(state, "NORMAL", real(state, "loc", loc), self._not_negative("scale", scale), size)

    def randint(self, low: Any, high: Any = None, size: Size = None, dtype: TypeLike = int) -> Array:
        """Equally likely integers from `low` to `high`, which is left out. One bound is `high`."""
        return _drawing.integers(self._state, low, high, size, dtype, endpoint=False)

    def random_integers(self, low: Any, high: Any = None, size: Size = None) -> Array:
        """Equally likely integers from `low` to `high` inclusive. With one bound, they start at 1."""
        low, high = (1, low) if high is None else (low, high)
        return _drawing.integers(self._state, low, high, size, int, endpoint=True)

    def tomaxint(self, size: Size = None) -> Array:
        """Equally likely integers from 0 to the largest int64."""
        return self.randint(2**63, size=size)

    def choice(self, a: Any, size: Size = None, replace: bool = True, p: Any = None) -> Array:
        """Elements of `a`, which has one axis, or integers below it, with the probabilities `p` or equal ones."""
        if np.ndim(a) > 1:
            raise ArrayValueError(f"a must have one axis, not the shape {np.shape(a)}: a Generator can choose rows")
        return _selection.choice(self._state, a, size, replace, p, 0)

    def permutation(self, x: Any) -> Array:
        """A copy of `x` with its first axis in a random order, or the integers below `x` in one."""
        return _selection.permutation(self._state, x, 0)

    def shuffle(self, x: Any) -> None:
        """`permutation` in place. `x` may also be a list or a NumPy array, and the call then waits."""
        _selection.shuffle(self._state, x, 0)

    def multivariate_normal(
        self, mean: Any, cov: Any, size: Size = None, check_valid: str = "warn", tol: float = 1e-8
    ) -> Array:
        """Normal vectors with this mean and covariance. `check_valid` and `tol` are as for a `Generator`."""
        return _multivariate.multivariate_normal(self._state, mean, cov, size, check_valid, tol, "svd")


class _ContextsStream:
    """What a context keeps for the module's functions. It must not refer to the context, as an array would."""

    def __init__(self, runtime: Runtime) -> None:
        self.allocation: Allocation | None = None
        self.seeds: object = None  # from which it was last started

    def release(self) -> None:
        self.allocation = None


class _SharedState(RandomState):
    """It draws in the current context. No two contexts may draw the same numbers, so each has a stream of its own."""

    def __init__(self) -> None:
        self._seeds: Any = _streams.SeedSequence()
        self._lock = threading.RLock()

    @property
    def _state(self) -> Array:  # type: ignore[override]
        context = choose_context(None)
        kept = context._runtime.part(_ContextsStream)
        with self._lock:
            if kept.allocation is None or kept.seeds is not self._seeds:
                start = np.random.Philox(self._seeds.spawn(1)[0])
                kept.allocation, kept.seeds = (
                    _streams.start_state(context, start, kept.allocation)._allocation,
                    self._seeds,
                )
            return _streams.state_over(context, kept.allocation)

    def seed(self, seed: Any = None) -> None:
        """Start again from a seed. The current context gets its stream, and each other one that draws gets a child."""
        seeds = copy.deepcopy(_streams.as_seed_sequence(seed))  # Spawning changes it.
        with self._lock:
            super().seed(seeds)
            self._seeds = choose_context(None)._runtime.part(_ContextsStream).seeds = seeds


shared: RandomState = _SharedState()


def as_function(method: Method) -> Method:
    """A method of `shared`, as a function of the package. So it is pickled by its name, and documented as one."""

    @functools.wraps(method)
    def function(*arguments: Any, **options: Any) -> Any:
        return method(*arguments, **options)

    function.__module__, function.__qualname__ = str(__package__), method.__name__
    return cast(Method, function)
