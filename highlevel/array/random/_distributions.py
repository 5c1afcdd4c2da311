"""The methods that `Generator` and `RandomState` have in common."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core.apply import apply
from .._core.array import Array
from .._core.device import Context
from .._core.errors import ArrayValueError
from .._core.shapes import as_integer
from .._core.table import FUNCTIONS
from . import _multivariate
from ._drawing import below, draw, returned, scaled
from ._parameters import NOT_NEGATIVE, POSITIVE, PROBABILITY, Domain, Size, count, real, require, shape_for

# Ten standard deviations further, a count still fits int64.
_POISSON_MEAN = Domain("be from 0 to 9.2e18", 0, 2**63 - 10 * math.sqrt(2**63))
_SOME_CHANCE = Domain("be above 0 and at most 1", 0, 1, excluded=0)


class Distributions:
    """Parameters may be arrays, which broadcast. Without a size, there is one number for each set of them."""

    _state: Array

    @property
    def device(self) -> Context:
        """The context of the arrays that it makes."""
        return self._state.device

    def __repr__(self) -> str:
        return f"<{type(self).__name__} (Philox) on {self.device.device.name!r}>"

    def _positive(self, name: str, value: Any) -> Any:
        return real(self._state, name, value, POSITIVE)

    def _not_negative(self, name: str, value: Any) -> Any:
        return real(self._state, name, value, NOT_NEGATIVE)

    def _located(self, distribution: str, loc: Any, scale: Any, size: Size) -> Array:
        return draw(self._state, distribution, size, real(self._state, "loc", loc), self._not_negative("scale", scale))

    def bytes(self, length: int) -> bytes:
        """Wait, and return so many random bytes on the host."""
        if (length := as_integer(length, "length")) < 0:
            raise ArrayValueError(f"length must not be negative, and is {length}")
        return below(self._state, (-(-length // 8),), 2**64).get().tobytes()[:length]

    # Reals

    def beta(self, a: Any, b: Any, size: Size = None) -> Array:
        """Numbers from 0 to 1 whose density is proportional to `x**(a - 1) * (1 - x)**(b - 1)`."""
        return draw(self._state, "BETA", size, self._positive("a", a), self._positive("b", b))

    def chisquare(self, df: Any, size: Size = None) -> Array:
        """Sums of the squares of `df` standard normal numbers. `df` need not be whole."""
        return self.noncentral_chisquare(df, 0.0, size)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Array:
        """Waiting times with the mean `scale`."""
        return draw(self._state, "EXPONENTIAL", size, self._not_negative("scale", scale))

    def f(self, dfnum: Any, dfden: Any, size: Size = None) -> Array:
        """Fisher's F: the ratio of two chi-squared numbers, each over its degrees of freedom."""
        return self.noncentral_f(dfnum, dfden, 0.0, size)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Size = None) -> Array:
        """Numbers whose density is proportional to `x**(shape - 1) * exp(-x / scale)`."""
        return draw(self._state, "GAMMA", size, self._not_negative("shape", shape), self._not_negative("scale", scale))

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Gumbel's distribution of maxima, with the mode `loc`."""
        return self._located("GUMBEL", loc, scale, size)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Numbers whose density is proportional to `exp(-abs(x - loc) / scale)`."""
        return self._located("LAPLACE", loc, scale, size)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Numbers that are below x with the probability `1 / (1 + exp((loc - x) / scale))`."""
        return self._located("LOGISTIC", loc, scale, size)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None) -> Array:
        """Numbers whose logarithms are normal, with this mean and standard deviation."""
        mean, sigma = real(self._state, "mean", mean), self._not_negative("sigma", sigma)
        logs = scaled(self._state, "NORMAL", mean, sigma, shape_for(size, mean, sigma))
        return returned(apply(FUNCTIONS["exp"], logs, target=logs), size)

    def noncentral_chisquare(self, df: Any, nonc: Any, size: Size = None) -> Array:
        """Sums of the squares of `df` normal numbers of variance 1, whose squared means add up to `nonc`."""
        return draw(self._state, "CHISQUARE", size, self._positive("df", df), 0.0, self._not_negative("nonc", nonc))

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Size = None) -> Array:
        """Like `f`, with a noncentral numerator."""
        degrees = self._positive("dfnum", dfnum), self._positive("dfden", dfden)
        return draw(self._state, "FISHER", size, *degrees, self._not_negative("nonc", nonc))

    def pareto(self, a: Any, size: Size = None) -> Array:
        """Numbers from 0 on that exceed x with the probability `(1 + x)**-a`."""
        return draw(self._state, "PARETO", size, self._positive("a", a))

    def power(self, a: Any, size: Size = None) -> Array:
        """Numbers from 0 to 1 that are below x with the probability `x**a`."""
        return draw(self._state, "POWER", size, self._positive("a", a))

    def rayleigh(self, scale: Any = 1.0, size: Size = None) -> Array:
        """The lengths of vectors of two normal numbers with the standard deviation `scale`."""
        return draw(self._state, "RAYLEIGH", size, self._not_negative("scale", scale))

    def standard_cauchy(self, size: Size = None) -> Array:
        """Numbers whose density is proportional to `1 / (1 + x**2)`."""
        return draw(self._state, "CAUCHY", size)

    def standard_t(self, df: Any, size: Size = None) -> Array:
        """Student's t with `df` degrees of freedom."""
        return draw(self._state, "STUDENT", size, self._positive("df", df))

    def triangular(self, left: Any, mode: Any, right: Any, size: Size = None) -> Array:
        """Numbers whose density rises in a line from `left` to `mode`, and falls in one to `right`."""
        state = self._state
        left, mode, right = real(state, "left", left), real(state, "mode", mode), real(state, "right", right)
        shape_for(size, left, mode, right)
        with np.errstate(all="ignore"):
            require("mode - left", mode - left, NOT_NEGATIVE)
            require("right - mode", right - mode, NOT_NEGATIVE)
            require("right - left", right - left, POSITIVE)
        return draw(state, "TRIANGULAR", size, left, mode, right)

    def vonmises(self, mu: Any, kappa: Any, size: Size = None) -> Array:
        """Angles from -pi to pi whose density is proportional to `exp(kappa * cos(x - mu))`."""
        return draw(self._state, "VON_MISES", size, real(self._state, "mu", mu), self._not_negative("kappa", kappa))

    def wald(self, mean: Any, scale: Any, size: Size = None) -> Array:
        """The inverse Gaussian distribution, whose variance is `mean**3 / scale`."""
        return draw(self._state, "WALD", size, self._positive("mean", mean), self._positive("scale", scale))

    def weibull(self, a: Any, size: Size = None) -> Array:
        """Numbers that exceed x with the probability `exp(-x**a)`."""
        return draw(self._state, "WEIBULL", size, self._not_negative("a", a))

    # Integers

    def binomial(self, n: Any, p: Any, size: Size = None) -> Array:
        """The successes in `n` trials, of which each succeeds with the probability `p`."""
        n, p = count(self._state, "n", n), real(self._state, "p", p, PROBABILITY)
        return draw(self._state, "BINOMIAL", size, n, p, 1 - p)

    def geometric(self, p: Any, size: Size = None) -> Array:
        """The trials up to and including the first success. Each succeeds with the probability `p`."""
        return draw(self._state, "GEOMETRIC", size, real(self._state, "p", p, _SOME_CHANCE))

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Size = None) -> Array:
        """The good items among `nsample` that are drawn, and not put back, from `ngood` and `nbad` items."""
        state, urn = self._state, _multivariate.URN
        good, bad = count(state, "ngood", ngood, urn), count(state, "nbad", nbad, urn)
        sample = count(state, "nsample", nsample)
        shape_for(size, good, bad, sample)
        require("ngood + nbad - nsample", good + bad - sample, NOT_NEGATIVE)
        return draw(state, "HYPERGEOMETRIC", size, good, bad, sample)

    def logseries(self, p: Any, size: Size = None) -> Array:
        """Integers k from 1 on whose probability is proportional to `p**k / k`."""
        domain = Domain("be at least 0 and below 1", 0, 1, excluded=1)
        return draw(self._state, "LOGSERIES", size, real(self._state, "p", p, domain))

    def negative_binomial(self, n: Any, p: Any, size: Size = None) -> Array:
        """The failures before `n` successes, where a trial succeeds with the probability `p`. `n` need not be whole."""
        state = self._state
        n, p = real(state, "n", n, POSITIVE._replace(takes_nan=False)), real(state, "p", p, _SOME_CHANCE)
        shape_for(size, n, p)
        with np.errstate(all="ignore"):
            odds = (1 - p) / p
            require("(n + 10 * sqrt(n)) * (1 - p) / p", (n + 10 * n**0.5) * odds, _POISSON_MEAN)
        return draw(state, "POISSON", size, draw(state, "GAMMA", size, n, odds))

    def poisson(self, lam: Any = 1.0, size: Size = None) -> Array:
        """Counts of independent events, of which `lam` are expected."""
        return draw(self._state, "POISSON", size, real(self._state, "lam", lam, _POISSON_MEAN))

    def zipf(self, a: Any, size: Size = None) -> Array:
        """Integers k from 1 to the largest int64 whose probability is proportional to `k**-a`."""
        return draw(self._state, "ZIPF", size, real(self._state, "a", a, Domain("be above 1", 1, excluded=1)))

    # Vectors, along a last axis that follows the size

    def dirichlet(self, alpha: Any, size: Size = None) -> Array:
        """Shares that add up to 1, whose density is proportional to the product of `x**(alpha - 1)`."""
        return _multivariate.dirichlet(self._state, alpha, size)

    def multinomial(self, n: Any, pvals: Any, size: Size = None) -> Array:
        """How often each outcome comes in `n` trials. The last has whatever probability the others leave."""
        return _multivariate.multinomial(self._state, n, pvals, size)
