"""Draws over four devices: each draws its own shard, and the values are those of one device."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)
SHAPES = np.linspace(0.5, 9, 8 * 6, dtype="float32").reshape(8, 6)


@pytest.fixture(params=[AxisType.Auto, AxisType.Explicit], ids=["auto", "explicit"])
def over(request):
    mesh = jax.make_mesh((2, 2), ("a", "b"), (request.param,) * 2)
    return lambda *spec: NamedSharding(mesh, P(*spec))


explicit_only = pytest.mark.parametrize(
    "over", [AxisType.Explicit], ids=["explicit"], indirect=True
)


def assert_drawn_in_shards(function, arguments, shard_shape, **options):
    """The compiled program has launches of that shape alone, and moves nothing."""
    compiled = jax.jit(function, **options).lower(*arguments).compile()
    text = compiled.as_text()
    shapes = re.findall(r"= \(?\w+\[([\d,]*)\]\S* custom-call\(.*aapi_random_launch", text)
    assert shapes
    assert set(shapes) == {",".join(map(str, shard_shape))}
    assert not re.search("all-gather|all-reduce|all-to-all|collective-permute", text)
    return compiled(*arguments)


@pytest.mark.parametrize(
    ("spec", "shard"), [(("a", "b"), (4, 3)), ((("a", "b"),), (2, 6)), ((None, "b"), (8, 3))]
)
def test_a_sharded_result(over, spec, shard):
    def sample(key):
        # A known parameter is cut to the shard too.
        return ar.gamma(key, SHAPES[0].tolist(), size=(8, 6), device=over(*spec))

    with jax.set_mesh(over().mesh):
        found = assert_drawn_in_shards(sample, [KEY], shard)
    expected = ar.gamma(KEY, SHAPES[0], size=(8, 6), dtype="float32")
    for result in (found, sample(KEY)):
        assert result.sharding.is_equivalent_to(over(*spec), 2)
        cases.assert_same(result, expected)


def test_the_compiler_may_choose_the_sharding():
    mesh = jax.make_mesh((4,), ("a",), (AxisType.Auto,))
    sharding, region = NamedSharding(mesh, P("a")), np.s_[17:1:-2]

    def sample(key):
        return ar.poisson(key, 40.0, (20, 5), region=region)

    found = assert_drawn_in_shards(sample, [KEY], (2, 5), out_shardings=sharding)
    cases.assert_same(found, ar.poisson(KEY, 40.0, (20, 5), dtype="int32")[region])


@pytest.mark.parametrize(
    ("sample", "spec", "shard"),
    [
        (lambda key, x: ar.gamma(key, x, dtype="float32"), ("a", "b"), (4, 3)),
        (lambda key, x: x + ar.normal(key, like=x), ("b", "a"), (4, 3)),
        (lambda key, x: ar.poisson(key, x, (3, 8, 6), dtype="int32"), ("a",), (3, 4, 6)),
        (lambda key, x: ar.dirichlet(key, x, dtype="float32"), (("a", "b"),), (2, 6)),
    ],
)
def test_a_sharded_parameter(over, sample, spec, shard):
    x = jax.device_put(SHAPES, over(*spec))
    for result in (assert_drawn_in_shards(sample, [KEY, x], shard), sample(KEY, x)):
        assert result.addressable_shards[0].data.shape == shard
        cases.assert_same(result, sample(KEY, SHAPES))


def test_a_sharded_parameter_is_checked(over):
    with pytest.raises(ValueError, match="shape must be"):
        ar.Generator(1).gamma(jax.device_put(SHAPES - 1, over("a", "b")))


def test_sharded_keys_under_vmap(over):
    keys, sample = ar.split(KEY, 8), jax.vmap(lambda key: ar.normal(key, size=5))
    found = assert_drawn_in_shards(sample, [jax.device_put(keys, over(("a", "b")))], (2, 5))
    cases.assert_same(found, sample(keys))


def test_sharded_typed_keys_under_vmap(over):
    keys = jax.random.split(jax.random.key(3), 8)
    sample, sharded = jax.vmap(lambda key: ar.normal(key, size=5)), jax.device_put(keys, over("a"))
    with jax.set_mesh(over().mesh):
        found = assert_drawn_in_shards(sample, [sharded], (4, 5))
    cases.assert_same(found, sample(keys))


@explicit_only
def test_like_a_sharded_array_with_a_known_key(over):
    x = jax.device_put(SHAPES, over("a", "b"))
    with jax.set_mesh(over().mesh):
        found = assert_drawn_in_shards(lambda x: x * ar.normal(KEY, like=x), [x], (4, 3))
    cases.assert_same(found, SHAPES * ar.normal(KEY, like=SHAPES))


def test_picks_from_sharded_items(over):
    def picks(x):
        return (
            ar.choice(KEY, x, 4, axis=1),
            ar.choice(KEY, x, 2, False),
            ar.permuted(KEY, x, axis=0),
        )

    with jax.set_mesh(over().mesh):
        x = jax.device_put(SHAPES, over("a"))
        for found in picks(x), jax.jit(picks)(x):
            for pair in zip(found, picks(SHAPES), strict=True):
                cases.assert_same(*pair)


def with_gradient(function):
    def both(x):
        results, pull_back = jax.vjp(function, x)
        return results, pull_back(results)

    return both


def assert_close(found, expected):
    for pair in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(*pair, rtol=2e-4, atol=1e-6)


@explicit_only
def test_laws_of_rows_with_a_sharded_batch(over):
    """The points are not sharded, and yet have the batch's shape."""
    levels, points = jnp.linspace(0.1, 0.9, 8), jnp.arange(8) % 6

    def results(x):
        law = ar.stats.Categorical(logits=x)
        vectors = ar.stats.MultivariateNormal(jnp.ones((8, 6)), x[..., None] * jnp.eye(6))
        return law.logpmf(points), law.ppf(levels), vectors.logpdf(jnp.zeros(6))

    expected = jax.jit(with_gradient(results))(SHAPES)
    x = jax.device_put(SHAPES, over("a"))
    with jax.set_mesh(over().mesh):
        found = jax.jit(with_gradient(results))(x)
    assert_close(found, expected)
    assert all(own.sharding.is_equivalent_to(over("a"), 1) for own in found[0])
    assert_close(ar.stats.Categorical(logits=x).logpmf(points), expected[0][0])


def test_a_generator_with_a_sharding(over):
    rng, alone = ar.Generator(1, device=over("a")), ar.Generator(1, float_dtype="float32")
    for size in ((8, 3), 5, ()):
        cases.assert_same(rng.normal(size=size), alone.normal(size=size))
    cases.assert_same(rng.permutation(8), alone.permutation(8).astype("int32"))


def test_densities_and_gradients_of_sharded_arrays(over):
    def loss(scale, x):
        noisy = ar.normal(KEY, x, scale)
        return ar.logsumexp(ar.stats.Gamma(x, 2.0).logpdf(noisy * noisy), axis=0).sum()

    expected = jax.grad(loss, (0, 1))(0.5, jnp.asarray(SHAPES))
    x = jax.device_put(SHAPES, over("a", "b"))
    with jax.set_mesh(x.sharding.mesh):
        for pair in zip(jax.jit(jax.grad(loss, (0, 1)))(0.5, x), expected, strict=True):
            np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-5)
    value = ar.stats.Normal(x).logpdf(1.0)
    assert value.sharding.is_equivalent_to(x.sharding, 2)
    np.testing.assert_allclose(value, ar.stats.Normal(SHAPES).logpdf(1.0), rtol=1e-6)


def test_sums_along_a_long_sharded_axis(over):
    def results(x):
        gradients = ar.stats.Gamma(2.5).logpdf_vjp(x, wrt=["shape"])
        curvature = jax.hessian(lambda shape: ar.stats.Gamma(shape).logpdf(x).sum())(2.5)
        return ar.logsumexp(x), gradients["shape"], curvature

    points = jnp.linspace(0.5, 9, 404)
    with jax.set_mesh(over().mesh):
        found = jax.jit(results)(jax.device_put(points, over("a")))
    np.testing.assert_allclose(jax.device_get(found), results(points), rtol=1e-5)


def test_shard_map(over):
    def local(scale, x):
        key = ar.fold_in(KEY, jax.lax.axis_index("a"))
        return ar.stats.Normal(0.0, scale).logpdf(ar.normal(key, x, scale))

    mesh = over().mesh
    mapped = jax.shard_map(local, mesh=mesh, in_specs=(P(), P("a")), out_specs=P("a"))

    def alone(scale, x):
        parts = [ar.normal(ar.fold_in(KEY, i), x[4 * i : 4 * i + 4], scale) for i in range(2)]
        return ar.stats.Normal(0.0, scale).logpdf(jnp.concat(parts))

    x, whole = jax.device_put(SHAPES, over("a")), jnp.asarray(SHAPES)
    for wrap in (lambda f: f, jax.jit):
        np.testing.assert_allclose(wrap(mapped)(jnp.float32(2), x), alone(2.0, whole), rtol=1e-6)
    expected = jax.grad(lambda scale: alone(scale, whole).sum())(2.0)
    with jax.set_mesh(mesh):
        found = jax.jit(jax.grad(lambda scale: mapped(scale, x).sum()))(2.0)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ar.stats.Gamma(2.5).logsf(x),
        lambda x: ar.stats.Gamma(x).ppf(0.25),
        lambda x: ar.gamma(KEY, x),
        lambda x: x * ar.stats.Geometric(1 / (1 + jax.lax.stop_gradient(x))).ppf(0.7),
    ],
    ids=["tail", "quantile", "draw", "search"],
)
@explicit_only
def test_iterations_and_their_gradients_inside_shard_map(over, function):
    local, x = with_gradient(function), np.tile(SHAPES[0], 2)
    mapped = jax.shard_map(local, mesh=over().mesh, in_specs=P("a"), out_specs=P("a"))
    found = jax.jit(mapped)(jax.device_put(x, over("a")))
    assert_close(found, jax.tree.map(lambda own: np.tile(own, 2), jax.jit(local)(SHAPES[0])))


@pytest.mark.parametrize("size", [3, 10**5])
def test_results_are_placed_as_those_of_jax_random(size):
    second, third = jax.devices()[1:3]
    rng = ar.Generator(0, xp=jnp)
    calls = [
        lambda: rng.normal(size=size),
        lambda: rng.choice(2, size, p=[0.5, 0.5]),
        lambda: ar.stats.Normal().logpdf(jnp.ones(size)),
    ]
    for call in calls:
        assert not call().committed
        with jax.default_device(second):
            result = call()
        assert (result.device, result.committed) == (second, False)
    pinned = rng.normal(jnp.zeros(size), jax.device_put(jnp.ones(size), third))
    assert (pinned.device, pinned.committed) == (third, True)


def test_a_jitted_sample_moves_the_draws_on_an_edge_in_any_one_shard(over):
    def total(shape):
        x = ar.stats.Gamma(shape).sample(KEY)
        return jnp.log(x).sum(), x

    shapes = np.where(np.arange(8)[:, None] == 7, np.float32(0.002), SHAPES)
    assert (ar.gamma(KEY, shapes) == 0).any()
    gradient_and_draws = jax.grad(total, has_aux=True)
    expected_gradient, expected = gradient_and_draws(jnp.asarray(shapes))
    with jax.set_mesh(over().mesh):
        gradient, x = jax.jit(gradient_and_draws)(jax.device_put(shapes, over("a", "b")))
    assert np.min(x) == np.finfo("float32").smallest_normal
    assert np.isfinite(np.asarray(gradient)).all()
    np.testing.assert_array_equal(x, expected)
    np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-5)
