"""Kernels inside XLA's programs: loops, batches, keys, generators, pytrees and export."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import libraries as cases
from support.processes import run_python

import aapi_random as ar

KEY = ar.key(7)


def program(function, *arguments):
    return jax.jit(function).lower(*arguments).as_text()


def launches(function, *arguments):
    text = program(function, *arguments)
    assert "callback" not in text
    return text.count("@aapi_random_launch")


@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_nested_vmaps_are_one_launch(name):
    keys = jnp.asarray(ar.split(KEY, 6)).reshape(2, 3, 4)

    def sample(key):
        return getattr(ar, name)(
            key, *cases.converted(lambda x: x.tolist(), cases.SAMPLERS[name]), cases.SIZE
        )

    assert launches(jax.vmap(jax.vmap(sample)), keys) == 1
    expected = [[sample(key) for key in row] for row in keys]
    cases.assert_same(jax.jit(jax.vmap(jax.vmap(sample), 1, 1))(keys), np.array(expected))


@pytest.mark.parametrize("name", cases.PICKS)
def test_picks_under_vmap_need_no_python(name):
    keys, items, weights = (
        ar.split(KEY, 3),
        jnp.asarray(cases.ITEMS),
        np.stack([np.roll(cases.WEIGHTS, i) for i in range(3)]),
    )
    batched = jax.vmap(cases.PICKS[name], (0, None, 0))
    assert launches(batched, keys, items, weights) >= 1
    expected = [
        cases.PICKS[name](key, cases.ITEMS, p) for key, p in zip(keys, weights, strict=True)
    ]
    cases.assert_same(jax.jit(batched)(keys, items, weights), np.array(expected))


def test_rows_of_parameters_under_vmap():
    totals, weights = np.int32([5, 900]), np.float32([[0.5, 0.25, 0.25], [0.125, 0.0, 0.875]])

    def sample(n, p):
        return ar.multinomial(KEY, n, p, 4, dtype="int32"), ar.dirichlet(KEY, p, 4, dtype="float32")

    nested = jax.vmap(jax.vmap(sample, (0, None)), (None, 0))
    assert launches(nested, totals, weights) == 2
    for i, found in enumerate(nested(totals, weights)):
        cases.assert_same(found, np.array([[sample(n, p)[i] for n in totals] for p in weights]))


def test_a_density_and_its_summed_gradient_are_one_launch_each():
    def total(shape, x):
        return ar.stats.Gamma(shape, 2.0).logpdf(x).sum()

    x, shapes = jnp.linspace(0.5, 9, 50), jnp.array([0.5, 3.0])
    assert launches(total, 2.5, x) == launches(jax.grad(total), 2.5, x) == 1
    assert launches(jax.vmap(jax.grad(total), (0, None)), shapes, x) == 1
    expected = [ar.stats.Gamma(shape, 2.0).logpdf_vjp(x)["shape"] for shape in shapes]
    np.testing.assert_allclose(jax.vmap(jax.grad(total), (0, None))(shapes, x), expected, rtol=1e-6)
    summed = jax.grad(lambda shapes: jax.vmap(total, (0, None))(shapes, x).sum())
    np.testing.assert_allclose(jax.jit(summed)(shapes), expected, rtol=1e-6)
    # A number's gradient is not shared among the members.
    rates = jax.vmap(lambda x: ar.stats.Gamma(2.5, 2.0).logpdf_vjp(x)["scale"])(x)
    np.testing.assert_allclose(rates, (x / 2 - 2.5) / 2, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (0, True), (-1, False)])
def test_logsumexp_and_its_gradient_under_vmap(axis, keepdims):
    a, b = ar.normal(KEY, size=(4, 2, 3), dtype="float32"), np.float32([1, 2, 3])

    def both(a):
        value = ar.logsumexp(a, axis, b.tolist(), keepdims)
        return value, ar.logsumexp_vjp(a, value, axis, jnp.asarray(b), keepdims)["b"]

    assert launches(jax.vmap(both), a) == 2
    for i, found in enumerate(jax.jit(jax.vmap(both))(a)):
        np.testing.assert_allclose(found, [both(jnp.asarray(x))[i] for x in a], rtol=1e-5)


def step(i, total):
    return total + ar.gamma(ar.fold_in(KEY, i), 2.5, size=3, dtype="float32")


def test_loops_and_branches():
    expected, start = np.zeros(3, "float32"), jnp.zeros(3)
    for i in range(5):
        expected = step(i, expected)
    looped = jax.lax.while_loop(lambda s: s[0] < 5, lambda s: (s[0] + 1, step(*s)), (0, start))
    cases.assert_same(looped[1], expected)
    cases.assert_same(
        jax.lax.scan(lambda x, i: (step(i, x), None), start, jnp.arange(5))[0], expected
    )
    either = jax.vmap(lambda i: jax.lax.cond(i > 0, step, lambda _, x: x, i, start))
    cases.assert_same(either(jnp.arange(2)), np.array([start, step(1, start)]))


def test_a_checkpoint_draws_the_same_again():
    def loss(scale, key):
        return ar.logsumexp(ar.normal(key, 0.0, scale, 9) ** 2)

    expected = jax.grad(loss)(1.5, jnp.asarray(KEY))
    np.testing.assert_allclose(
        jax.jit(jax.grad(jax.checkpoint(loss)))(1.5, KEY), expected, rtol=1e-6
    )


@pytest.mark.parametrize("size", [10, 10**6])
def test_a_draw_can_be_donated(size):
    update = jax.jit(lambda key, x: ar.normal(key, x), donate_argnums=1)
    start = ar.random(KEY, size, xp=jnp)
    expected = ar.normal(KEY, np.array(start), dtype="float32")
    cases.assert_same(update(KEY, start), expected)


def test_an_exported_program_runs_without_the_package():
    def score(key):
        return ar.logsumexp(ar.stats.Normal(1.0).logpdf(ar.normal(key, size=5)))

    exported = jax.export.export(jax.jit(jax.vmap(score)))(keys := ar.split(KEY, 2))
    assert "aapi_random_launch" not in exported.mlir_module()
    np.testing.assert_allclose(exported.call(keys), jax.vmap(score)(keys), rtol=1e-5)


def test_other_platforms_get_the_generic_path():
    traced = jax.jit(lambda key: ar.gamma(key, 2.5, size=3)).trace(KEY)
    assert "custom_call" not in traced.lower(lowering_platforms=("tpu",)).as_text()


def test_a_version_1_backend_is_called_back(tmp_path):
    (metadata := tmp_path / "plugin-1.dist-info").mkdir()
    (metadata / "entry_points.txt").write_text(
        "[aapi_random.backends]\ndelegate = release.version_1_plugin:delegate\n"
    )
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    code = """
import jax, numpy as np, aapi_random as ar
keys = ar.split(ar.key(1), 3)
expected = [ar.gamma(key, 2.5, size=4, dtype="float32") for key in keys]
with ar.use_backend("delegate"):
    sample = jax.jit(jax.vmap(lambda key: ar.gamma(key, 2.5, size=4)))
    print("callback" in sample.lower(keys).as_text(), np.array_equal(sample(keys), expected))
"""
    assert run_python(f"import sys; sys.path.append({str(tmp_path)!r}){code}").split() == [
        "True",
        "True",
    ]


@pytest.mark.parametrize("make", [jax.random.key, jax.random.PRNGKey])
def test_the_keys_of_jax(make):
    key = jax.random.fold_in(make(3), 1)
    words = np.array([*jax.random.key_data(key), 0, 0], np.uint32)
    expected = ar.normal(words, size=4, dtype="float32")
    assert isinstance(ar.normal(key, size=4), jax.Array)
    for wrap in (lambda f: f, jax.jit):
        cases.assert_same(wrap(lambda key: ar.normal(key, size=4))(key), expected)
        cases.assert_same(wrap(ar.split)(key), ar.split(words))
    keys = jax.random.split(key, 3)
    cases.assert_same(jax.vmap(ar.random)(keys), np.array([ar.random(key) for key in keys]))


def test_a_key_of_four_words_is_taken_as_it_is():
    key = jax.random.key(3, impl="rbg")
    cases.assert_same(ar.random(key, 3), ar.random(np.asarray(jax.random.key_data(key)), 3, "f4"))


def model(rng):
    first, second = rng.spawn(1)[0], rng.spawn(2)[1]
    rate = rng.gamma(2.5, size=3)
    view = ar.default_rng(rng, validate=False)
    return (
        rate,
        view.poisson(rate),
        rng.permutation(rate),
        first.random(2),
        second.choice(9, 2, False),
    )


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (ar.Generator.from_key, KEY),
        (ar.Generator.from_key, np.uint32([1, 2, 2**32 - 1, 2**32 - 1])),
        (ar.Generator.from_key, np.uint32([1, 2, 2**31 - 1, 5])),
        (ar.default_rng, None),
    ],
)
def test_a_generator_from_a_key_draws_alike_under_jit(make, key):
    key = jax.random.key(1) if key is None else jnp.asarray(key)
    eager = model(make(key))
    cases.assert_same(eager[0], ar.gamma(key, 2.5, size=3))
    batched = jax.vmap(lambda key: model(make(key)))(key[None])
    closed_over = jax.jit(lambda: model(make(key)))()
    for found in (jax.jit(lambda key: model(make(key)))(key), [x[0] for x in batched], closed_over):
        for pair in zip(found, eager, strict=True):
            cases.assert_same(*pair)


@pytest.mark.parametrize(
    "use",
    [
        lambda rng: jax.lax.fori_loop(0, 3, lambda i, x: x + rng.normal(), 0.0),
        lambda rng: jax.lax.scan(lambda x, _: (x + rng.spawn(1)[0].normal(), None), 0.0, length=2),
        lambda rng: jax.vmap(lambda x: x + rng.normal())(jnp.ones(2)),
        lambda rng: jax.jit(lambda: rng.choice(5))(),
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_generator_from_a_key_refuses_an_inner_trace(use, wrap):
    with pytest.raises(TypeError, match=r"would freeze one draw.*from_key"):
        wrap(lambda key: use(ar.Generator.from_key(key)))(jnp.asarray(KEY))


def test_a_generator_from_a_traced_key_has_no_state_and_cannot_escape():
    escaped = []
    jax.jit(lambda key: escaped.append(ar.Generator.from_key(key)))(KEY)
    for use in (lambda rng: rng.normal(), lambda rng: rng.state, lambda rng: rng.bit_generator):
        with pytest.raises(TypeError, match="made from a traced key"):
            use(escaped[0])
    with pytest.raises(TypeError, match="from_key"):
        jax.jit(lambda key: ar.default_rng(key).normal())(jax.random.PRNGKey(0))


@pytest.mark.parametrize("name", cases.DENSITIES)
def test_distributions_are_pytrees(name):
    given = {label: jnp.asarray(x, "float32") for label, x in cases.DENSITIES[name].items()}
    x, law = given.pop("x"), getattr(ar.stats, name)(**given)
    many = jnp.broadcast_to(x, (17, 1, *x.shape))  # XLA's own code for fewer may round otherwise.
    cases.assert_same(jax.jit(lambda law: law.logpdf(many))(law), law.logpdf(many))
    gradient = jax.grad(lambda law: law.logpdf(x).sum())(law)
    assert type(gradient) is type(law)
    expected = law.logpdf_vjp(x)
    for (label,), found in jax.tree.leaves_with_path(gradient):
        np.testing.assert_allclose(found, expected.get(label.key, 0), rtol=1e-6)


def test_a_batch_of_distributions():
    laws = jax.vmap(lambda rate: ar.stats.Gamma(2.0, rate=rate))(rates := jnp.array([1.0, 3.0]))
    cases.assert_same(
        jax.vmap(lambda law: law.pdf(0.5))(laws), ar.stats.Gamma(2.0, rate=rates).pdf(0.5)
    )
