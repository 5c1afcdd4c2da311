"""What `xp.random` shares with NumPy's: names, signatures, errors, seeds and states."""

import copy
import inspect
import pickle
from math import inf, nan

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp

from .common import check
from .limits import default_real
from .test_random import numpys

OTHER_STREAMS = {"BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "SFC64"}


@pytest.mark.once
def test_names_and_signatures_are_numpys():
    assert set(xp.random.__all__) == set(np.random.__all__) - OTHER_STREAMS | {"default_rng"}
    pairs = [(xp.random, np.random, set(xp.random.__all__) - {"Generator", "ranf", "sample"})]
    for kind in ("Generator", "RandomState"):
        ours, theirs = getattr(xp.random, kind), getattr(np.random, kind)
        names = {name for name in dir(theirs) if name[0] != "_"}
        assert names <= set(dir(ours))
        pairs.append((ours, theirs, names - {"bit_generator"}))
    if np.lib.NumpyVersion(np.__version__) < "2.4.0":
        pytest.skip("this NumPy does not tell all its signatures")
    for ours, theirs, names in pairs:
        for name in names:
            found, wanted = (list(inspect.signature(getattr(one, name)).parameters.values()) for one in (ours, theirs))
            assert [one.name for one in found[len(wanted) :]] in ([], ["device"], ["dtype"]), name
            for a, b in zip(found[: len(wanted)], wanted, strict=True):
                default = None if b.default is np.float64 else b.default  # None is the device's best.
                assert (a.name, a.kind, a.default) == (b.name, b.kind, default), name


def test_what_is_absent_says_what_to_do(native):
    rng = xp.random.default_rng()
    for owner, name, advice in [
        *[(xp.random, name, "use Philox") for name in OTHER_STREAMS],
        (xp.random, "integers", r"default_rng\(\).integers"),
        (xp.random, "mtrand", r"get\(\)"),
        (rng, "randint", "integers"),
        (rng.bit_generator, "jumped", "spawn"),
    ]:
        with pytest.raises(AttributeError, match=advice):
            getattr(owner, name)


BAD_CALLS = """
    beta(0, 1); beta(1, [-1]); binomial(-1, 0.5); binomial(3, 1.5); binomial(3, nan); binomial(2**63, 0.5);
    binomial(np.ones(2), 0.5); binomial([1, 2], [0.5] * 3); chisquare(0); choice(0); choice([]); choice(2.5);
    choice(3, 4, replace=False); choice(3, -1); choice([1, 2], axis=1); choice(3, p=1); choice(3, p=[0.5, 0.5]);
    choice(2, p=[0.5, 0.6]); choice(2, p=[1.5, -0.5]); choice(2, p=[nan, 1]); choice(2, p=[[0.5, 0.5]]);
    choice(3, 2, False, [1, 0, 0]); dirichlet([1, -1]); dirichlet([[1, 2]]); dirichlet(1); exponential(-1);
    exponential(1, 2.0); exponential([1, 2], 3); f(1, 0); gamma(-1); gamma(1, -1); gamma(-1, size=0); gamma(None);
    geometric(0); geometric(nan); gumbel(0, -1); hypergeometric(1, 1, 3); hypergeometric(-1, 5, 1);
    hypergeometric(10**9, 1, 1); integers(nan); laplace(0, -1); logistic(0, -1); lognormal(0, -1); logseries(1);
    multinomial(-1, [1]); multinomial(3, []); multinomial(3, 1.0); multinomial(3, [0.2, 2]);
    multinomial(3, [0.7, 0.7, 0]); multinomial([3, 4], [0.2, 0.8], 3); multivariate_hypergeometric([1.5], 0);
    multivariate_hypergeometric([1, 2], 1.5); multivariate_hypergeometric([1, 2], 4);
    multivariate_hypergeometric([[1]], 1); multivariate_hypergeometric([-1, 2], 1);
    multivariate_hypergeometric([1], 1, method='other'); multivariate_normal([0], [[1j]]);
    multivariate_normal([0, 0], [[1]]); multivariate_normal(0, [[1]]); multivariate_normal([0], [1]);
    multivariate_normal([0], [[1]], method='lu'); multivariate_normal([0], [[1]], check_valid='no');
    negative_binomial(0, 0.5); negative_binomial(nan, 0.5); negative_binomial(1, 0); negative_binomial(1e18, 1e-3);
    noncentral_chisquare(1, -1); noncentral_f(1, 1, -1); pareto(0); permutation(2.5); permutation([1], 1); permuted(3);
    permuted([1], axis=1); permuted([1], out=[1]); poisson(-1); poisson(nan); poisson(1e19); power(0); rayleigh(-1);
    random(dtype='f2'); shuffle(3); shuffle((1, 2)); shuffle(np.broadcast_to(1, 3)); standard_gamma(1, dtype='i4');
    standard_t(0); triangular(1, 0, 2); triangular(0, 3, 2); triangular(1, 1, 1); uniform(nan, 1); uniform([0], [inf]);
    uniform([2], [1]); vonmises(0, -1); wald(0, 1); wald(1, 0); weibull(-1); zipf(1); zipf(nan)"""


def test_bad_arguments_get_numpys_kind_of_error_and_draw_nothing(native):
    ours, theirs, names = xp.random.default_rng(8), np.random.default_rng(), {"np": np, "nan": nan, "inf": inf}
    for call in map(str.strip, BAD_CALLS.split(";")):
        with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as expected:
            eval(f"rng.{call}", names | {"rng": theirs})
        with pytest.raises(hl.Error) as caught:
            eval(f"rng.{call}", names | {"rng": ours})
        assert isinstance(caught.value, expected.type), call
    for call, kind, words in [
        (lambda: ours.choice(["a", "b"]), TypeError, "draw indices"),
        (lambda: ours.standard_exponential(method="other"), ValueError, "'zig' or 'inv'"),
        (lambda: ours.bytes(-1), ValueError, "negative"),
        (lambda: ours.shuffle(xp.broadcast_to(xp.asarray([1]), (3,))), ValueError, "read-only"),
        (lambda: ours.permuted([1, 2], out=xp.asarray([1])), ValueError, "shape"),
        (lambda: ours.gamma(xp.asarray([1.0, -1.0])), ValueError, "shape must not be negative"),
        (lambda: ours.normal(0, xp.asarray([1.0, -1.0])), ValueError, "scale must not be negative"),
        (lambda: ours.poisson(xp.asarray([nan, 1.0])), ValueError, "lam must"),
        (lambda: ours.wald(1, xp.asarray([0.0, 1.0])), ValueError, "scale must be positive"),
        (lambda: xp.random.Generator(np.random.PCG64(1)), TypeError, "xp.random.Philox"),
        (lambda: xp.random.Philox(1, key=1), ValueError, "not both"),
        (lambda: xp.random.Philox(counter=2**64), ValueError, "spawn"),
        (lambda: xp.random.Philox(key=1).spawn(1), TypeError, "from a seed"),
        (lambda: xp.random.set_state(np.random.RandomState().get_state()), TypeError, "not a state of Philox"),
    ]:
        with pytest.raises(kind, match=words):
            call()
    check(ours.random(3), numpys(8).random(3, default_real()), rtol=0)


def test_a_parameter_that_a_device_cannot_hold_is_refused(single):
    with pytest.raises(ValueError, match="a, rounded to float32"):
        xp.random.default_rng().beta(1e-50, 1)


def test_without_a_size_the_result_is_a_scalar(native):
    rng = xp.random.default_rng(1)
    for draw in (rng.random, rng.normal, rng.exponential, rng.poisson, lambda: rng.choice(5), xp.random.rand):
        kept = x = draw()
        before = x.item()
        x += 1
        assert (kept.shape, kept.item(), hash(kept)) == ((), before, hash(before))
    kept = x = rng.random(())
    x += 1
    assert x is kept


def test_our_integers_are_seeds(native):
    number, numbers = xp.random.default_rng(1).integers(2**31), xp.asarray([1, 2, 3])
    for seed, same in [(number, int(number)), (numbers, [1, 2, 3]), ([number, 5], [int(number), 5])]:
        expected = numpys(same).random(4, default_real())
        for one in (seed, xp.random.SeedSequence(seed), xp.random.Philox(seed)):
            check(xp.random.default_rng(one).random(4), expected, rtol=0)
        check(xp.random.Generator(xp.random.Philox(seed)).random(4), expected, rtol=0)
        check(xp.random.RandomState(seed).rand(4), expected, rtol=0)
    with pytest.raises(TypeError, match="not a seed"):
        xp.random.seed(xp.asarray([1.5]))
    assert xp.random.permutation(numbers[2]).shape == (3,)


def test_states_counters_and_children_are_numpys(native):
    ours = xp.random.Generator(xp.random.Philox(key=2**100, counter=77).advance(5))
    theirs = np.random.Generator(np.random.Philox(key=2**100, counter=77).advance(5))
    for n in (3, 0, 4, 1, 8):
        check(ours.random(n, xp.float32), theirs.random(n, np.float32), rtol=0)
        there, back = numpys(0), xp.random.default_rng()
        there.bit_generator.state, back.bit_generator.state = ours.bit_generator.state, theirs.bit_generator.state
        check(back.random(9, xp.float32), there.random(9, np.float32), rtol=0)
    rng, seeds = xp.random.default_rng(3), np.random.SeedSequence(3).spawn(3)
    rng = pickle.loads(pickle.dumps(rng))
    for child, seed in zip([*rng.spawn(2), *copy.deepcopy(rng).spawn(1)], seeds, strict=True):
        check(child.random(4), numpys(seed).random(4, default_real()), rtol=0)
    assert [len(rng.bytes(n)) for n in (0, 5, 8, 17)] == [0, 5, 8, 17]
    assert rng.bit_generator.state["state"]["counter"][0] == 3


def test_the_older_functions(native):
    xp.random.seed(5)
    check(xp.random.rand(2, 3), numpys(5).random((2, 3), default_real()), rtol=0)
    assert xp.random.ranf(2).shape == xp.random.sample(2).shape == xp.random.random(2).shape == (2,)
    state = xp.random.get_state()
    assert pickle.loads(pickle.dumps(xp.random.rand)) == xp.random.rand

    def some(source):
        drawn = (
            source.randn(2, 2),
            source.randint(3, 9.5, 40),
            source.uniform(2, 1, 5),
            source.random_integers(2, size=40),
        )
        return [x.tolist() for x in drawn]

    first, own = some(xp.random), xp.random.RandomState()
    assert some(xp.random) != first
    xp.random.set_state(state), own.set_state(state)
    assert some(xp.random) == some(own) == first
    assert (set(first[1]), set(first[3])) == (set(range(3, 9)), {1, 2})
    assert all(1 < x <= 2 for x in first[2])
    with pytest.raises(ValueError, match="one axis"):
        xp.random.choice([[1, 2]])


def test_contexts_draw_different_numbers_that_one_seed_repeats(native):
    def in_both():
        xp.random.seed(1)
        hl.use(other)
        there = xp.random.rand(4)
        hl.use(native)
        assert there.device is other
        return xp.random.rand(4).tolist(), there.tolist()

    other = hl.Context()
    here, there = in_both()
    assert (here, there) == in_both()
    other.close()
    assert here == numpys(1).random(4, default_real()).tolist() != there
    assert xp.random.rand(2).device is native


def test_replays_draw_what_calls_would(native):
    def draws(rng):
        return [rng.gamma(shape), rng.poisson(30, 3), rng.permutation(shape), rng.choice(10**9, 3, replace=False)]

    shape, direct = xp.asarray([1.0, 2.0, 3.0]), xp.random.default_rng(6)
    xp.random.seed(6)
    with hl.record() as graph:
        recorded = draws(xp.random)
        with pytest.raises(hl.Error, match="cannot be recorded"):
            xp.random.seed(1)
    for again in (False, False, True):
        if again:
            xp.random.seed(6)
            direct = xp.random.default_rng(6)
        graph()
        assert [x.tolist() for x in recorded] == [x.tolist() for x in draws(direct)]


def test_a_replay_with_bad_parameters_ends_and_is_reported(native):
    rng, x = xp.random.default_rng(7), xp.asarray([-1.0, nan, inf, -inf, 0.0, 1e30])
    for draw in (rng.poisson, rng.zipf, rng.logseries, rng.standard_t, lambda x: rng.vonmises(0, x)):
        with hl.record() as graph:
            draw(x)
        graph()
        with pytest.raises(ValueError, match="must"):
            hl.synchronize()


def test_a_fused_function_draws_the_same(native):
    def step(rng, x):
        rate = x * 2
        rng.shuffle(rate)
        return rng.poisson(rate) + rng.normal(x, rate) * rng.exponential()

    x = xp.asarray([1.0, 20.0, 300.0])
    check(xp.fuse(step)(xp.random.default_rng(1), x), step(xp.random.default_rng(1), x).get())
