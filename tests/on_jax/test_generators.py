"""No transform may freeze a generator's draw or a fresh seed, or share it across a batch."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)


def on_shards(function):
    mesh, spec = jax.make_mesh((2,), ("a",), (jax.sharding.AxisType.Auto,)), jax.P("a")
    return jax.shard_map(function, mesh=mesh, in_specs=spec, out_specs=spec)(jnp.ones(2))


FREEZING = {
    "jit": lambda f: jax.jit(f)(1.0),
    "scan": lambda f: jax.lax.scan(lambda carry, x: (carry, f(x)), 0, jnp.ones(2)),
    "vmap": lambda f: jax.vmap(f)(jnp.ones(2)),
    "vmap of grad": lambda f: jax.vmap(jax.grad(f))(jnp.ones(2)),
    "grad of vmap": lambda f: jax.grad(lambda x: jax.vmap(f)(x).sum())(jnp.ones(2)),
    "checkpoint": lambda f: jax.grad(jax.checkpoint(f))(1.0),
    "shard_map": on_shards,
}
# Each runs its function once, for one argument, and gives the slope at 1.
DIFFERENTIATING = {
    "grad": lambda f: jax.grad(f)(1.0),
    "jvp": lambda f: jax.jvp(f, (1.0,), (1.0,))[1],
    "jacrev": lambda f: jax.jacrev(f)(1.0),
    "grad of grad": lambda f: jax.grad(jax.grad(lambda x: x * f(x) / 2))(1.0),
}
NUMPY_DRAWS = {
    "normal": lambda rng: rng.normal(),
    "float32": lambda rng: rng.normal(dtype="float32"),
    "choice": lambda rng: rng.choice(9),
    "permutation": lambda rng: rng.permutation(9)[0],
    "bytes": lambda rng: rng.bytes(1)[0],
    "sample": lambda rng: ar.stats.Gamma(2.5).sample(rng),
}
FRESH_SEEDS = {
    "key": lambda: ar.normal(ar.key()),
    "Generator": lambda: ar.Generator().normal(),
    "default_rng": lambda: ar.default_rng().normal(),
    "NumPy's generator": lambda: ar.normal(ar.key(np.random.default_rng())),
    "NumPy's bits": lambda: ar.default_rng(np.random.PCG64()).normal(),
    "RandomState": lambda: ar.normal(ar.key(np.random.RandomState())),
}


@pytest.mark.parametrize("transform", FREEZING)
def test_an_outer_generator_is_refused_even_for_numpy_draws(transform):
    rng = ar.Generator(7)
    for draw in NUMPY_DRAWS.values():
        draw(ar.Generator(1))  # A plan that is kept must not get past the refusal.
        with pytest.raises(TypeError, match="would freeze one draw"):
            FREEZING[transform](lambda x, draw=draw: x * draw(rng))
    assert rng.state == ar.Generator(7).state


@pytest.mark.parametrize("transform", DIFFERENTIATING)
@pytest.mark.parametrize("name", NUMPY_DRAWS)
def test_an_eager_derivative_may_draw_numpy_numbers(transform, name):
    rng, draw = ar.Generator(7), NUMPY_DRAWS[name]
    assert DIFFERENTIATING[transform](lambda x: x * draw(rng)) == np.float32(draw(ar.Generator(7)))


@pytest.mark.parametrize("transform", FREEZING)
def test_a_fresh_seed_is_refused(transform):
    for draw in FRESH_SEEDS.values():
        with pytest.raises(TypeError, match=r"would freeze one seed.*Make the key outside"):
            FREEZING[transform](lambda x, draw=draw: x * draw())


@pytest.mark.parametrize("name", FRESH_SEEDS)
def test_an_eager_derivative_may_take_a_fresh_seed(name):
    slope = jax.grad(lambda x: x * FRESH_SEEDS[name]())
    assert len({float(slope(1.0)) for _ in range(3)}) > 1


def seeded(x):
    rng = ar.default_rng(3)
    child = rng.spawn(1)[0]
    return jnp.stack([rng.normal(x), rng.gamma(2.5, like=x), child.random()])


def test_a_generator_seeded_inside_gives_the_eager_draws():
    """In a loop or a batch too, where eager code would seed it anew for each element."""
    points = jnp.array([0.5, 2.0])
    expected = np.array([seeded(x) for x in points])
    cases.assert_same(jax.jit(seeded)(points[0]), expected[0])
    cases.assert_same(jax.vmap(seeded)(points), expected)
    cases.assert_same(jax.lax.map(seeded, points), expected)
    assert jax.jacfwd(seeded)(points[0]).tolist() == [1, 0, 0]


@pytest.mark.parametrize("transform", FREEZING)
def test_a_generator_seeded_inside_refuses_an_inner_transform(transform):
    def outer():
        rng = ar.default_rng(3)
        return FREEZING[transform](lambda x: x * rng.normal())

    with pytest.raises(TypeError, match="would freeze one draw"):
        jax.jit(outer)()


def test_a_generator_kept_from_one_trace_is_refused_in_the_next():
    kept = []

    @jax.jit
    def noisy(x):
        kept.append(ar.default_rng(3))
        return x + kept[0].normal()

    noisy(1.0)
    with pytest.raises(TypeError, match="would freeze one draw"):
        noisy(jnp.ones(2))
