"""Random numbers, made on the device. `default_rng(seed)` gives a generator like NumPy's.

The other functions are NumPy's older ones. They are methods of one `RandomState`, which draws in the current context.
"""

import typing as _typing

from .._core.errors import ArrayAttributeError as _ArrayAttributeError
from ._generator import Generator as Generator, default_rng as default_rng
from ._legacy import RandomState as RandomState, shared as _shared
from ._streams import Philox as Philox, SeedSequence as SeedSequence

beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
random_sample = _shared.random_sample
ranf = _shared.random_sample
rayleigh = _shared.rayleigh
sample = _shared.random_sample
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf

if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0].isalpha()]
    for _kind in (Generator, Philox, RandomState, SeedSequence):
        _kind.__module__ = __name__  # A pickle names it.

    def __getattr__(name: str) -> _typing.NoReturn:
        if name in ("BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "SFC64"):
            advice = "every stream is Philox's, so use Philox(seed) or default_rng(seed)"
        elif hasattr(Generator, name):
            advice = f"use default_rng().{name}"
        else:
            advice = "draw with NumPy and upload with xp.asarray(); get() brings an array back"
        raise _ArrayAttributeError(f"module {__name__!r} has no attribute {name!r}: {advice}")
