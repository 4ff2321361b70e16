"""Pins the installed release: ``PYTHONPATH=tests python -P -m release.record``.

Each file maps the text of a call to what that release gave, and leaves out what an earlier release
has pinned already. The tests read their calls from those files, so only a release may write them.
"""

import base64
import contextlib
import inspect
import json
import pickle

from support.samplers import BRANCHES, FLOAT_BRANCHES

import aapi_random as ar

from .laws import LAWS, built
from .observing import (
    PINNED,
    RELEASES,
    arguments,
    exactly,
    fresh_names,
    in_full,
    pinned,
    refusal,
    run,
)
from .version_1_plugin import observed_through

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
STATE = {
    "format": "aapi_random",
    "version": 1,
    "key": [1, 2, 3, 2**32 - 1],
    "calls": 5,
    "spawns": 2,
}
SCORED = {
    "Beta": ("{}, 0.7", "[0.1, 0.5, 1.5]"),
    "Binomial": ("9, {}", "[0, 4, 10]"),
    "Exponential": ("{}", "[0.1, 4.0, -1.0]"),
    "Gamma": ("2.5, {}", "[0.1, 4.0, -1.0]"),
    "GeneralizedNegativeBinomial": ("3.0, {}", "[0, 4, -1]"),
    "NegativeBinomial": ("2.5, {}", "[0, 4, -1]"),
    "Normal": ("-1, {}", "[0.1, 4.0, -1.0]"),
    "Poisson": ("{}", "[0, 4, -1]"),
    "Uniform": ("-1, {}", "[0.1, 4.0, -0.5]"),
}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def elementwise():
    for name, branches in BRANCHES.items():
        dtypes = ("float64", "float32") if name in FLOAT_BRANCHES else ("int64",)
        listed = ["".join(f"{value!r}, " for value in branch) for branch in branches]
        for given in listed:
            yield from (f"ar.{name}(key, {given}size=777, dtype={dtype!r})" for dtype in dtypes)
        first = listed[0]
        narrow = "float16" if name in FLOAT_BRANCHES else "uint32"
        if name != "integers":
            yield f"ar.{name}(key, {first}size=99, dtype={narrow!r})"
        yield f"rng.{name}({first}), rng.{name}({first}size=()), rng.{name}({first}size=5)"
        yield f"ar.{name}(key, {first}size=(2**30, 41), region=np.s_[-9:, 3::2])"
        if first:
            columns = ", ".join(str(list(column)) for column in zip(*branches[:6], strict=True))
            size = (70, len(branches[:6]))
            for dtype in dtypes:
                yield f"ar.{name}(key, {columns}, size={size}, dtype={dtype!r})"


def samples(law):
    yield f"d = {built(law, 0)}; d.sample(key), d.sample(rng, 9), d.sample(rng, 9)"
    yield f"{built(law, 'f4')}.sample(key, (9, 2))"


def draws():
    yield from elementwise()
    for dtype in INTEGERS:
        yield f"rng.integers(100, size=99, dtype={dtype!r}), rng.integers(9, dtype={dtype!r})"
        yield f"i = np.iinfo({dtype!r}); rng.integers(i.min, i.max, 99, {dtype!r}, True)"
        yield f"rng.poisson(4, 99, dtype={dtype!r}), rng.binomial(9, 0.5, dtype={dtype!r})"
        yield f"rng.poisson(grid(9, dtype={dtype!r})), rng.normal(grid(9, dtype={dtype!r}))"
    for dtype in ("float16", "float32", "float64"):
        yield f"rng.gamma(grid(3, 1, dtype={dtype!r}) + 1, grid(4, dtype={dtype!r}))"
        yield f"rng.normal(np.{dtype}(2)), rng.normal(dtype={dtype!r}), rng.random(None, {dtype!r})"
        yield f"rng.normal(like=grid(2, 3, dtype={dtype!r}))"
        yield f"following(ar.Generator(3, float_dtype={dtype!r}))"
        yield f"x = grid(6, 8, dtype={dtype!r}); rng.normal(out=x[::-2, 1::3].T); x"
        yield f"rng.dirichlet([0.01, 1, 5], 99, dtype={dtype!r})"
        yield f"rng.dirichlet([0.5, 2] * 1500, dtype={dtype!r})"
        yield f"rng.choice(4, 99, p=np.array([0.5, 0.25, 0, 0.25], {dtype!r}))"
    for size in (None, (), 5, (2, 3)):
        for mode in ("True", "False", "True, shares(40)", "False, shares(40)"):
            yield f"rng.choice(40, {size}, {mode}), rng.choice(grid(40), {size}, {mode})"
    for mode in ("True", "False", "True, shares(5000)", "False, shares(5000)"):
        yield from (f"rng.choice(5000, {size}, {mode})" for size in (20, 1000, 5000))
        yield f"rng.choice(grid(2, 5000), 30, {mode}, axis=1, shuffle=False)"
    yield from (f"rng.permutation({n})" for n in (0, 1, 2, 17, 1000, 70_000, 300_000))
    for axis in (0, 1, -1):
        yield f"rng.permutation(grid(4, 5, 6), {axis}), rng.permuted(grid(4, 5, 6), axis={axis})"
        yield f"x = grid(4, 5, 6); rng.shuffle(x, {axis}), x"
        yield f"x = grid(40, 50, dtype='int8'); rng.permuted(x, axis={axis}, out=x) is x, x"
    for seed in ("0", "2**200 + 1", "[1, 2]", "np.int8(3)", "np.arange(3)", "ar.Generator(1)"):
        yield f"ar.key({seed}), following(ar.default_rng({seed}))"
    for source in ("SeedSequence", "PCG64", "default_rng", "RandomState"):
        yield f"ar.key(np.random.{source}(5)), following(ar.Generator(np.random.{source}(5)))"
    yield from (f"ar.split(key, {n})" for n in (0, 1, 15, 16, 1000))
    for i in ("0", "np.int8(1)", "2**32", "2**48 - 1", "2**48", "2**64 + 5", "2**200 + 3"):
        yield f"ar.fold_in(key, {i})"
    for law in LAWS:
        if law.name != "MultivariateNormal":
            yield from samples(law)
    for given in ("shares(5)", "shares(3, 40), (7, 3)", "logits=grid(3, 5) / 4", "shares(5000), 9"):
        yield f"rng.categorical({given}), rng.categorical({given}, dtype='int16')"
    yield "rng.bernoulli(logits=grid(99) - 50)"
    restored = f"rng.state = {STATE}; "
    yield restored + "following(rng)"
    yield restored + "rng.bit_generator.random_raw(3)"
    yield f"rng.state = {STATE | {'calls': 2**64 - 1}}; following(rng)"
    yield from lines("""
        rng.standard_normal(99), rng.standard_normal(99, 'float32'), rng.standard_normal()
        rng.standard_gamma([0.3, 2.5], (99, 2)), rng.standard_gamma(0.3, 99, 'float32')
        rng.standard_exponential(99), rng.standard_exponential(99, 'float32', 'inv')
        rng.standard_gamma(2), rng.standard_exponential(), rng.uniform(), rng.poisson()
        rng.normal(size=300_000), rng.gamma(0.3, size=300_000), rng.poisson(grid(300_000))
        rng.normal(grid(5, 1, 3)[::-1], grid(4, 6)[:, ::2]), rng.normal(grid(3, 4).T)
        rng.normal(np.array(1.0)), rng.normal([1.0]), rng.normal(True)
        rng.normal(grid(3, dtype='>f8')), rng.integers(5, dtype=int), rng.choice(0, 0)
        rng.normal(size=0), rng.poisson(grid(0, 3)), rng.dirichlet([1, 2], 0), counts(rng)
        rng.integers(2, size=99, dtype=bool), rng.integers(2, dtype=bool)
        rng.integers([[0], [-5]], [1, 10, 2**40], endpoint=True), rng.integers([3, 2**62])
        rng.integers(2**63, 2**64, 99, 'uint64'), rng.integers(9, like=grid(4, dtype='int16'))
        rng.gamma([1, -1], validate=False) > 0, rng.poisson([1, -1], validate=False)
        ar.normal(key, grid(2, 1), size=(9, 9), region=np.s_[3:5, ::4])
        ar.normal(key, size=9, region=np.s_[2:5], out=out) is out, out
        ar.normal([1, 2, 3, 4], size=3), ar.normal(key.astype('int64'), size=3)
        ar.normal(key.view('int32'), size=3), ar.normal(strict.asarray(key), size=3)
        rng.normal(size=9, xp=strict), rng.poisson(strict.ones(9)), rng.permutation(9, xp=strict)
        rng.dirichlet([1, 2]), rng.dirichlet(grid(4, 3) + 0.5), rng.dirichlet(shares(4, 3), (2, 4))
        ar.dirichlet(key, [1, 2, 3], (9, 9), region=np.s_[2:4, ::3])
        rng.choice(['a', 'bc'], 9), rng.choice(['a', 'bc']), rng.choice(grid(3, 2))
        rng.choice(2**40, 9), rng.choice(2**40, 9, False), rng.choice(9, 4, False, shuffle=False)
        rng.permutation([3, 1, 4, 1, 5]), rng.permuted(grid(4, 5)), rng.permuted([[1, 2, 3]])
        x = list(range(9)); rng.shuffle(x), x
        x = grid(99); ar.shuffle(key, x[::-2]), x
        rng.bytes(0), rng.bytes(1), rng.bytes(7), ar.bytes(key, 33), counts(rng)
        rng.multinomial(20, shares(5)), rng.multinomial(10**12, shares(33), 99)
        rng.multinomial(1, shares(99, 10)), rng.multinomial([[5], [500]], shares(3, 4), (7, 2, 3))
        rng.multinomial(99, [0.3, 0.2, 0], 99, dtype='int16'), rng.multinomial(3, [1.0], 2)
        rng.multinomial(50, np.float32([0.5, 0.25, 0.25]), 99), rng.multinomial(99, shares(3000))
        ar.multinomial(key, 50, shares(5), (9, 9), region=np.s_[2:4, ::3])
        rng.multinomial([3, -3], [0.5, 0.5], validate=False)
        rng.multivariate_hypergeometric([5, 0, 9, 3], 8), rng.multivariate_hypergeometric([4], 2, 3)
        rng.multivariate_hypergeometric([500, 10**8, 90, 3000, 7], 10**6, 99)
        rng.multivariate_hypergeometric([5, 6, 7], 9, (9, 2), 'count', dtype='uint8')
        rng.multivariate_hypergeometric(grid(3, 5, dtype=int) + 2, [[4], [11]], (7, 2, 3))
        ar.multivariate_hypergeometric(key, [5, 6, 7], 9, (9, 9), region=np.s_[2:4, ::3])
        ar.split(key), ar.split(strict.asarray(key)), ar.fold_in(strict.asarray(key), 3)
        [following(child) for child in rng.spawn(2) + rng.spawn(20)[-1].spawn(1)], counts(rng)
        rng.choice(9, 2, False), rng.multinomial(9, shares(3)), rng.permuted(out), following(rng)
        rng.multivariate_normal([0], [[1]]); rng.choice(3, 2, False, shares(3)); following(rng)
        rng.to('cpu').random(), ar.default_rng(rng, float_dtype='float32').random(2), rng.random()
        rng.bit_generator.random_raw(3), rng.bit_generator.random_raw(), following(rng)
        rng.random(); rng.bit_generator.random_raw(3)
        pickle.loads(pickle.dumps(rng)).bit_generator.random_raw(3)
        rng.spawn(2)[1].bit_generator.random_raw(3)
        rng.bit_generator.spawn(2)[1].random_raw(3), counts(rng)
        rng.bit_generator.seed_seq.generate_state(4)
        np.random.RandomState(rng.bit_generator).rand(3)
    """)


def distributions(forms):
    """The text that builds each distribution from each form of a parameter, and some points."""
    for form in forms:
        for name, (given, x) in SCORED.items():
            yield f"stats.{name}({given.format(form)})", x
        yield f"stats.Gamma(2.5, rate={form})", "[0.1, 4.0]"
        yield f"stats.Exponential(rate={form})", "[0.1, 4.0]"


def rounded():
    yield from samples(next(law for law in LAWS if law.name == "MultivariateNormal"))
    for method in ("svd", "eigh", "cholesky"):
        for dtype in ("float32", "float64"):
            options = f"method={method!r}, dtype={dtype!r}"
            yield f"rng.multivariate_normal([1, -2], [[2, 0.6], [0.6, 1]], 3, {options})"
    for made, x in distributions(["0.25"]):
        yield f"d = {made}; scores(d, {x}), d.pdf_vjp({x}, [1, 2, 3][: len({x})])"
        yield f"d = {made}; d.logpdf(0), d.logpdf(np.float32({x})), d.logpdf(np.float16({x}))"
    yield from lines("""
        rng.multivariate_normal([0, 0], [[1, 1], [1, 1]]), rng.multivariate_normal([0], [[4]])
        ar.multivariate_normal(key, [0, 0], np.diag([4, 9]), 9, region=np.s_[5:7])
        scores(stats.Dirichlet([0.5, 2, 3]), shares(2, 3))
        scores(stats.Dirichlet([1, 2]), [0.5, 0.6])
        stats.Poisson(3).logpmf(2), stats.Binomial(9, 0.5).pmf(grid(3, dtype=int))
        stats.Gamma([[1], [2]], 3).logpdf_vjp([1, 2, 3], [[1], [-1]], wrt=['scale', 'shape'])
        ar.logsumexp(grid(2, 3)), ar.logsumexp(grid(2, 3, dtype='float32'), 0, keepdims=True)
        ar.logsumexp(grid(2, 3), 1, [1, 2, -3], return_sign=True), ar.logsumexp([]), ar.logsumexp(2)
        ar.logsumexp_vjp(grid(2, 3)), ar.logsumexp_vjp(grid(2, 3), [1, 2], 1, [1, 2, 3])
    """)


def every_method():
    """Calls of every class, with numbers, with float64 arrays and with float32 arrays."""
    for law in LAWS:
        yield f"methods({built(law, 0)}, {built(law, 1)}, {law.x[0]}, 0.3)"
        for dtype in ("f8", "f4"):
            x, q = f"{dtype}({law.x})", f"{dtype}([0.02, 0.7])"
            yield f"methods({built(law, dtype)}, {built(law, dtype, -1)}, {x}, {q})"


def answered(call):
    """The results of the methods that have a closed form, to more digits than are compared."""
    found = {}
    for name, method in run(call).items():
        with contextlib.suppress(NotImplementedError):
            found[name] = in_full(method())
    digits = 7 if "f4" in call else 14
    return json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.{digits}}"))


def pickled():
    """The text that builds each object, and the text that uses it under the name ``it``."""
    raw = "it.bit_generator.random_raw(2)"
    yield "used()", f"{raw}, following(it)"
    yield "used().spawn(1)[0]", f"{raw}, following(it)"
    yield "used(device='cpu', float_dtype='float32')", "following(it)"
    yield "used(xp=strict, validate=False)", "it.poisson([-1, 5]), following(it)"
    yield "[rng, rng.to(xp=strict)]", "it[0].random(2), it[1].random(2), following(it[0])"
    bits = "it.random_raw(2), it.spawn(1)[0].random_raw(), it.state['aapi_random']['spawns']"
    yield "used().bit_generator", bits
    yield "rng.bit_generator.random_raw(5); rng.bit_generator", bits
    yield "rng.bit_generator.spawn(1)[0]", "it.random_raw(2)"
    yield "np.random.Generator(rng.bit_generator)", "it.bit_generator.random_raw(2)"
    yield "used().bit_generator.seed_seq", "it.generate_state(2), it.spawn(1)[0].generate_state(2)"
    yield "used().normal", "it(size=2), it(size=2)"
    yield "used().choice", "it(9, 3), it(9, 3)"
    yield "ar.gamma", "it(key, 2.5, size=2)"
    yield "ar.logsumexp", "it([1, 2])"
    yield "ar.fold_in", "it(key, 3)"
    yield "stats.Gamma(2.5, 2).logpdf", "it([1, 2])"
    for made, x in distributions(["0.25", "np.array([[0.25], [0.5]], 'float32')"]):
        yield made, f"scores(it, {x}[1:2])"
    for form in ("[[0.25], [0.5]]", "np.float32(0.25)", "np.array(0.25)"):
        yield f"stats.Gamma(2, {form})", "scores(it, 1)"
        yield f"stats.Binomial(np.int8(9), {form})", "scores(it, 1)"
    for law in LAWS:
        yield built(law, 0), f"type(it).__name__, list(it.parameters), it.logpdf({law.x[0]})"
    yield "stats.MultivariateNormal(f4([0, 1]), np.eye(2, dtype=f4))", "scores(it, f4([1, 2]))"
    yield "d = stats.Categorical(logits=grid(2, 3)); d.cdf(1); d", "it.cdf(1), it.sample(key)"
    yield "stats.Weibull(2, [1, 3]).cdf", "it(1)"
    yield "used().categorical", "it(shares(5), 9)"
    yield "ar.truncated_normal", "it(key, 0, 1, 2, 3, size=2)"
    yield "stats.Exponential()", "scores(it, 1)"
    yield "stats.Normal(0, [1, -1], validate=False)", "scores(it, 1)"
    yield "d = stats.Normal(0, 2); d.logpdf(np.float32([1])); d", "scores(it, 1)"
    yield "stats.Dirichlet([0.5, 2, 3])", "scores(it, shares(3))"
    yield "stats.Dirichlet(np.float32([[1, 2], [-1, 2]]), validate=False)", "scores(it, shares(2))"


PLUGIN_CALLS = lines("""
    rng.gamma(2.5, size=3)
    rng.gamma(grid(2, 1, dtype='float32') + 1, [1, 2], dtype='float16', validate=False)
    ar.poisson(key, 4, (9, 9), region=np.s_[2:4, ::4], dtype='int16')
    rng.standard_normal()
    rng.uniform(out=grid(2, 4)[:, ::2])
    rng.integers(-3, 9, 3, 'int8', True)
    rng.dirichlet([1, 2, 3], 2)
    rng.permutation(4)
    rng.permuted(grid(2, 3), axis=1)
    stats.Gamma(2.5, [[1], [2]]).logpdf([1, 2, 3])
    stats.Gamma(2.5, rate=2).pdf(np.float32([1, 2]))
    stats.Gamma(2.5, [[1], [2]]).logpdf_vjp([1, 2, 3])
    stats.Gamma([2, 3], rate=2).pdf_vjp(1.5, [1, -1], wrt=['rate', 'shape'])
    stats.Poisson(3).logpmf(2)
    stats.Dirichlet([1, 2, 3]).logpdf(shares(2, 3))
    stats.Dirichlet([1, 2]).logpdf_vjp(np.float32([[0.25, 0.75]]), [2])
    ar.logsumexp(grid(2, 3))
    ar.logsumexp(grid(2, 3, dtype='float32'), -1, np.float32([1, 2, -3]), True, True)
    ar.logsumexp(grid(2, 3, 2, dtype='int8'), (2, 0))
    ar.logsumexp_vjp(grid(2, 3), axis=0)
    ar.logsumexp_vjp(grid(2, 3), [1, 2], 1, [1, 2, 3])
""")


def bad_calls():
    for name, branches in BRANCHES.items():
        for i in range(len(branches[0])):
            given = [repr(value) for value in branches[0]]
            given[i] = "[nan]"
            yield f"rng.{name}({', '.join(given)})"
    methods = """
        normal(0, -1) | normal(1j) | normal('a') | normal(None) | normal(10**400) | normal({})
        normal([[1, 2], [3]]) | normal(np.ones(3, complex)) | normal(np.array(['a'])) | gamma()
        normal(0, 1, 2, 3) | normal(0, loc=0) | beta(0, 1)
        poisson(-1) | poisson([2, inf]) | poisson(1e19) | poisson([1, 100], dtype='int8') | zipf(1)
        binomial(300, 0.9, dtype='uint8') | binomial([3, 2.5], 0.5) | binomial(2**63, 0.5)
        binomial(3, 1.5) | negative_binomial(4e18, 0.125) | negative_binomial(1, 0) | geometric(0)
        generalized_negative_binomial(1e15, 1e5) | beta(1e-60, 1, dtype='float32') | logseries(1)
        uniform([0, 2], 1) | uniform(2, 1) | uniform(-1e308, 1e308) | uniform([-1e308], 1e308)
        uniform(inf, inf) | triangular(1, 1, 1) | triangular(0, 2, 1) | hypergeometric(3, [4, 1], 5)
        integers(5, 5) | integers(0) | integers([1, 7], 5, endpoint=True) | integers(2**63 + 1)
        integers(257, dtype='uint8') | integers(-1, 5, dtype='uint8') | integers([-2**63 - 1], 0)
        integers(5, dtype=float) | integers(3, dtype=bool) | dirichlet(1.0) | dirichlet([1, -1])
        dirichlet([1e308, 1e308]) | dirichlet([1, 2], 4, region=np.s_[:, :1]) | vonmises(0, -1)
        dirichlet([1, 2], out=out) | normal(grid(4, 3), size=3) | normal(grid(2), grid(3))
        random(-1) | random((2, -1)) | random(2.5) | random('3') | random((2**24, 2**24 + 1))
        random(2**47) | random(3, 'int32') | random(3, 'nonsense') | random(3, complex)
        random(3, sizes=4) | random(3, chunks=1) | random(region=np.s_[:2])
        random(3, region=np.s_[:, :]) | random(4, out=out) | random(3, 'float32', out)
        random(out=np.broadcast_to(out, 3)) | random(out=[0.0]) | random(out=grid(3, dtype=int))
        gamma([1, 2, -3], out=out) | gamma(-1, out=out) | gamma([1, 2], out=out)
        normal(strict.ones(3), out) | normal(out=out, xp=strict) | normal(xp='numpy')
        normal(strict.ones(3, device=strict.Device('device1')), strict.ones(3)) | wald(0, 1)
        normal(dtype='float16', xp=strict) | normal(device='tpu') | standard_t(0) | chisquare(0)
        choice(3, p=[0.5, 0.6, 0]) | choice(3, p=[1.5, -0.5, 0]) | choice(3, p=[nan, 1, 0])
        choice(3, p=[1.0]) | choice(3, 4, False) | choice(3, 2, False, [1, 0, 0]) | choice([], 1)
        choice(2.5) | choice(-1) | choice(3, -1) | choice(out, axis=1) | choice(2, p=shares(2, 2))
        shuffle(np.broadcast_to(out, 3)) | shuffle((1, 2)) | shuffle(3) | shuffle(out, 1)
        permutation(out, axis=1) | permutation(2.5) | permuted([1, 2], out=out) | bytes(-1)
        permuted(out, axis=2) | permuted(out, out=[0, 0, 0]) | bytes(1.5) | spawn(-1) | spawn(1.5)
        multinomial(5, [0.8, 0.8, 0]) | multinomial(-1, [0.5, 0.5]) | multinomial(2.5, [0.5, 0.5])
        multinomial(5, [-0.5, 1.5]) | multinomial(5, 0.5) | multinomial(300, [1, 0], dtype='uint8')
        multinomial([1, 2, 3], shares(2, 2)) | multivariate_hypergeometric([2, 3], 6)
        multivariate_hypergeometric([2, -3], 1) | multivariate_hypergeometric([2, 3], 1, None, 'x')
        multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid='raise') | to('tpu')
        multivariate_normal([0, 0], [[1, 2], [2, 1]]) | multivariate_normal([0], np.eye(2))
        multivariate_normal([0], [[nan]]) | multivariate_normal([0], [[1]], method='x')
        multivariate_normal([0], [[1]], check_valid='x') | standard_exponential(method='x')
        multivariate_normal([0, 0], [[1, 2], [2, 1]], None, 'ignore', method='cholesky')
    """
    functions = """
        key(-1) | key(1.5) | key('a') | Generator(-1) | Generator(0, float_dtype='int32')
        Generator(0, xp='numpy') | default_rng(1.5) | normal(1) | normal(None) | normal(key[:3])
        normal(key.astype(float)) | normal([1, 2, 3, 2**32]) | split(key, -1) | split(key, 1.5)
        split(3) | fold_in(key, -1) | fold_in(key, 1.5) | fold_in(3, 1) | set_num_threads(0)
        set_num_threads(1.5) | use_backend('none').__enter__() | logsumexp(out, 1) | logsumexp('a')
        logsumexp(out, (0, 0)) | logsumexp(out, 0.5) | logsumexp(out, b=[1, 2]) | logsumexp([1j])
        logsumexp_vjp(out, [1, 2]) | logsumexp(out, b=strict.ones(3)) | stats.Gamma(-1)
        stats.Gamma(1, [1, 0]) | stats.Gamma(1, 1, rate=1) | stats.Gamma([1, 2], [1, 2, 3])
        stats.Gamma('a') | stats.Gamma(1).logpdf('a') | stats.Gamma([1, 2]).logpdf(out)
        stats.Gamma(1).logpdf_vjp(out, wrt='loc') | stats.Gamma(1).logpdf_vjp(out, wrt=3)
        stats.Gamma(1).logpdf_vjp(out, [1, 2]) | stats.Gamma(1e-60).logpdf(np.float32([1]))
        stats.Normal(nan) | stats.Uniform(1, 1) | stats.Binomial(2.5, 0.5) | stats.Beta(0, 1)
        stats.Binomial(2, 0.5).logpdf_vjp(1, wrt='n') | stats.Poisson(-1) | stats.Dirichlet(1)
        stats.Dirichlet([1, 2]).logpdf(out) | stats.NegativeBinomial(1, 2) | stats.Exponential(0)
        stats.Normal(strict.ones(3)).logpdf(out) | stats.GeneralizedNegativeBinomial(1, -1)
    """
    for owner, text in (("rng", methods), ("ar", functions)):
        yield from (f"{owner}.{call}" for line in lines(text) for call in line.split(" | "))
    for change in ({"version": 99}, {"format": "PCG64"}, {"key": [1]}, {"calls": -1}):
        yield f"setattr(rng, 'state', rng.state | {change})"
    yield "setattr(rng, 'state', 3)"
    yield "setattr(rng.bit_generator, 'state', np.random.PCG64(1).state)"


def interface():
    """Each public name with its arguments, or with its value if it is a constant."""
    paths = [
        f"{module}.{name}"
        for module in ("ar", "ar.stats", "ar.plugin")
        for name in run(module).__all__
    ]
    for path in paths:
        found = run(path)
        is_function = inspect.isfunction(found) or inspect.isclass(found)
        if is_function and path != "ar.plugin.Backend":
            yield path, " ".join(arguments(found))
        else:
            yield path, {"value": repr(found)} if isinstance(found, int | tuple) else None
        if inspect.isclass(found):
            instance = "rng" if found is ar.Generator else path
            for name in dir(found):
                if not name.startswith("_") and not hasattr(tuple, name):
                    member = run(f"{instance}.{name}")
                    listed = " ".join(arguments(member)) if callable(member) else None
                    yield f"{instance}.{name}", listed


def opened(made, use):
    saved = pickle.dumps(run(made), 4)
    gives = in_full(run(use, fresh_names() | {"it": pickle.loads(saved)}))
    return {"use": use, "gives": gives, "pickle": base64.b64encode(saved).decode()}


def write(group, found):
    earlier = {}
    for release in RELEASES:
        if release != ar.__version__:
            earlier |= pinned(group, release)
    # A signature may grow, and each release writes pickles of its own. The other results are fixed.
    may_differ = group in ("interface", "pickles")
    rows = [
        f"{json.dumps(call)}: {json.dumps(result, separators=(',', ':'))}"
        for call, result in found.items()
        if call not in earlier or (may_differ and result != earlier[call])
    ]
    if rows:
        (PINNED / ar.__version__).mkdir(exist_ok=True)
        (PINNED / ar.__version__ / f"{group}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    write("draws", {call: exactly(run(call)) for call in draws()})
    write("rounded", {call: in_full(run(call)) for call in rounded()})
    write("methods", {call: answered(call) for call in every_method()})
    write("interface", dict(interface()))
    write("errors", {call: refusal(call) for call in bad_calls()})
    write("pickles", {made: opened(made, use) for made, use in pickled()})
    write("requests", observed_through("spy", PLUGIN_CALLS)[0])
