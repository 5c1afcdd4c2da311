"""NumPy's `Generator`, on a device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._contexts.context import DeviceLike
from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array
from .._core.device import choose_context
from .._core.dtypes import INT64
from .._core.errors import ArrayAttributeError, ArrayValueError
from . import _drawing, _multivariate, _selection
from ._distributions import Distributions
from ._parameters import Size, real
from ._streams import Philox

_RENAMED = {
    "rand": "random(size)",
    "randn": "standard_normal(size)",
    "randint": "integers(low, high, size)",
    "random_integers": "integers(low, high, size, endpoint=True)",
    "random_sample": "random(size)",
    "seed": "a new default_rng(seed)",
    "get_state": "bit_generator.state",
    "set_state": "bit_generator.state",
}


class Generator(Distributions):
    """Random numbers on one device, from a `Philox` or a seed for one.

    Parameters may be arrays, which broadcast. With no size and no array, a method gives a scalar on the device.
    """

    def __init__(self, seed: Any = None, *, device: DeviceLike = None) -> None:
        self._words = seed if isinstance(seed, Philox) else Philox(seed, device=device)
        self._state = self._words._state
        _check_place(self, device)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            advice = f": use {_RENAMED[name]}, or a RandomState" if name in _RENAMED else ""
            raise ArrayAttributeError(f"a Generator has no attribute {name!r}{advice}")

    @property
    def bit_generator(self) -> Philox:
        """The stream that it draws from, whose `state` can be kept and set."""
        return self._words

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators in the same context, independent of this one and of each other."""
        return [Generator(words) for words in self._words.spawn(n_children)]

    def random(self, size: Size = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
        """Uniform numbers in [0, 1): those of `np.random.Generator(np.random.Philox(seed))`, bit for bit."""
        return _drawing.standard(self._state, "UNIFORM", size, dtype, out)

    def standard_normal(self, size: Size = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
        """Normal numbers with mean 0 and standard deviation 1."""
        return _drawing.standard(self._state, "NORMAL", size, dtype, out)

    def standard_exponential(
        self, size: Size = None, dtype: TypeLike | None = None, method: str = "zig", out: Array | None = None
    ) -> Array:
        """Waiting times with mean 1. Both of NumPy's methods give this distribution, and here the same numbers."""
        if method not in ("zig", "inv"):
            raise ArrayValueError(f"method must be 'zig' or 'inv', not {show(method)}")
        return _drawing.standard(self._state, "EXPONENTIAL", size, dtype, out, 1.0)

    def standard_gamma(
        self, shape: Any, size: Size = None, dtype: TypeLike | None = None, out: Array | None = None
    ) -> Array:
        """`gamma` with the scale 1."""
        return _drawing.standard(self._state, "GAMMA", size, dtype, out, self._not_negative("shape", shape), 1.0)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None, dtype: TypeLike | None = None) -> Array:
        """Uniform numbers from `low` to `high`."""
        return _drawing.uniform(self._state, low, high, size, dtype, in_order=True)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, dtype: TypeLike | None = None) -> Array:
        """Normal numbers with mean `loc` and standard deviation `scale`."""
        state = self._state
        return _drawing.scaled(
            state, "NORMAL", real(state, "loc", loc), self._not_negative("scale", scale), size, dtype
        )

    def integers(
        self, low: Any, high: Any = None, size: Size = None, dtype: TypeLike = INT64, endpoint: bool = False
    ) -> Array:
        """Equally likely integers from `low` to `high`, which is left out unless `endpoint`. One bound is `high`."""
        return _drawing.integers(self._state, low, high, size, dtype, endpoint)

    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Array:
        """Items along an axis of `a`, or integers below it, with the probabilities `p` or equal ones.

        They come in the order of their drawing, which `shuffle=False` allows too.
        """
        return _selection.choice(self._state, a, size, replace, p, axis)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """A copy of `x` whose slices along an axis are in a random order, or the integers below `x` in one."""
        return _selection.permutation(self._state, x, axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: Array | None = None) -> Array:
        """`x` with each line along an axis in a random order of its own. Without an axis, all elements mix."""
        return _selection.permuted(self._state, x, axis, out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """`permutation` in place. `x` may also be a list or a NumPy array, and the call then waits."""
        _selection.shuffle(self._state, x, axis)

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Normal vectors with this mean and covariance, which `method` factors: "svd", "eigh" or "cholesky".

        For a `cov` that is no covariance to within `tol`, `check_valid` may "warn", "raise" or "ignore".
        """
        return _multivariate.multivariate_normal(self._state, mean, cov, size, check_valid, tol, method)

    def multivariate_hypergeometric(
        self, colors: Any, nsample: Any, size: Size = None, method: str = "marginals"
    ) -> Array:
        """How many of each colour are among `nsample` items that are drawn and not put back. Both methods are one."""
        return _multivariate.multivariate_hypergeometric(self._state, colors, nsample, size, method)


def _check_place(generator: Generator, device: DeviceLike) -> None:
    if device is not None and choose_context(device) is not generator.device:
        raise ArrayValueError(f"the generator is in {generator.device!r}, and cannot move to another context")


def default_rng(seed: Any = None, *, device: DeviceLike = None) -> Generator:
    """A new generator. The seed is what NumPy takes for one, or our integers. A generator is returned as it is."""
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    _check_place(seed, device)
    return seed
