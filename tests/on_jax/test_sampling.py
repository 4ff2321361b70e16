"""The samplers on JAX arrays: eagerly, and under jit, vmap and grad."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import libraries as cases

import aapi_random as ar

KEY = ar.key(7)


def sampler(name):
    """The case as a function of the key and its array parameters, and those parameters."""
    case = cases.SAMPLERS[name]

    def sample(key, *arrays):
        rest = iter(arrays)
        return getattr(ar, name)(key, *cases.converted(lambda _: next(rest), case), cases.SIZE)

    return sample, [jnp.asarray(x) for x in case if isinstance(x, np.ndarray)]


@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_equals_numpy_eagerly_and_under_jit(name, bits):
    expected = cases.on_numpy(name, dtype=cases.dtype_of(name, bits))
    sample, arrays = sampler(name)
    with ar.record_backends() as served:
        eager = sample(jnp.asarray(KEY), *arrays)
    cases.assert_ran_on(served, "cpu")
    assert isinstance(eager, jax.Array)
    cases.assert_same(eager, expected)
    cases.assert_same(jax.jit(sample)(KEY, *arrays), expected)


@pytest.mark.parametrize("name", cases.SAMPLERS)
def test_vmap_over_keys_equals_a_loop(name):
    (sample, arrays), keys = sampler(name), jnp.asarray(ar.split(KEY, 3))
    expected = np.stack([sample(key, *arrays) for key in keys])
    cases.assert_same(jax.vmap(lambda key: sample(key, *arrays))(keys), expected)


@pytest.mark.parametrize("name", cases.PICKS)
def test_picks_equal_numpy(name, bits):
    pick, arrays = cases.PICKS[name], (jnp.asarray(cases.ITEMS), jnp.asarray(cases.WEIGHTS))
    expected = pick(KEY, cases.ITEMS, cases.WEIGHTS)
    cases.assert_same(pick(KEY, *arrays), expected)
    cases.assert_same(jax.jit(pick)(KEY, *arrays), expected)
    cases.assert_same(jax.jit(lambda key: pick(key, *arrays))(KEY), expected)


def test_known_weights_are_checked_under_jit():
    with pytest.raises(ValueError, match="do not sum to 1"):
        jax.jit(lambda key: ar.choice(key, 2, p=[0.5, 0.25]))(KEY)


def test_nested_vmaps_over_keys_and_parameters(bits):
    keys, shapes = ar.split(KEY, 2), np.array([[0.5, 2.0], [3.0, 4.0], [1.0, 9.0]])

    def sample(key, shape, scale):
        return ar.gamma(key, shape, scale, (4, 2), dtype=f"float{bits}")

    nested = jax.vmap(jax.vmap(sample, (None, 0, None)), (0, None, None))
    expected = [[sample(key, shape, 2.0) for shape in shapes] for key in keys]
    cases.assert_same(jax.jit(nested)(keys, shapes, 2.0), np.array(expected))


# One of each construct of the generic path: packed words, pairs, rejection, search and rows.
# Counts follow the kernels only where there is float64.
@pytest.mark.parametrize(
    ("name", "bits"),
    [
        ("uniform", 32),
        ("normal", 64),
        ("gamma", 32),
        ("poisson", 64),
        ("integers", 32),
        ("dirichlet", 32),
    ],
    indirect=["bits"],
)
def test_generic_path_under_jit_and_vmap(name, bits):
    (sample, arrays), keys = sampler(name), jnp.asarray(ar.split(KEY, 2))
    expected = np.stack([sample(key, *arrays) for key in keys])
    with ar.use_backend("generic"), ar.record_backends() as served:
        traced = jax.jit(jax.vmap(sample, (0, *[None] * len(arrays)))).trace(keys, *arrays)
    cases.assert_ran_on(served, "generic")
    assert "callback" not in str(traced.jaxpr)
    tolerance = 1e-4 if bits == 32 else 1e-11
    np.testing.assert_allclose(traced.lower().compile()(keys, *arrays), expected, rtol=tolerance)


def test_split_and_fold_in_are_traced_too():
    def step(key, i):
        key, used = ar.split(ar.fold_in(key, i))
        return key, ar.normal(used, size=2, dtype="float32")

    _, scanned = jax.lax.scan(step, jnp.asarray(KEY), jnp.arange(3))
    key = KEY
    for i in range(3):
        key, expected = step(key, i)
        cases.assert_same(scanned[i], expected)


def test_a_known_key_and_a_region_under_jit():
    region = (slice(1, None, 2), slice(2, 4))
    part = jax.jit(lambda lam: ar.poisson(KEY, lam, (5, 6), region=region))(40.0)
    cases.assert_same(part, ar.poisson(KEY, 40.0, (5, 6), dtype="int32")[region])
    constant = jax.jit(lambda x: ar.random(KEY, like=x))(jnp.zeros(3))
    cases.assert_same(constant, ar.random(KEY, 3, "float32"))


@pytest.mark.parametrize("size", [(), (0, 3), (2**20,)])
def test_sizes_under_jit(size, bits):
    loc = np.ones(size, f"float{bits}")
    expected = ar.normal(KEY, loc, size=size, dtype=loc.dtype)
    cases.assert_same(jax.jit(lambda key, loc: ar.normal(key, loc * 1))(KEY, loc), expected)


@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16])
def test_halves(dtype):
    loc = jnp.linspace(-3, 3, 50).astype(dtype)
    expected = np.asarray(ar.normal(KEY, loc.astype(jnp.float32)).astype(dtype))
    cases.assert_same(ar.normal(KEY, loc), expected)
    cases.assert_same(jax.jit(ar.normal)(KEY, loc), expected)


def test_a_bad_traced_parameter_is_marked_and_a_known_one_raises():
    assert jnp.isnan(jax.jit(ar.gamma)(KEY, jnp.array([1.0, -1.0]))).tolist() == [False, True]
    assert jax.jit(ar.poisson)(KEY, jnp.array([0.0, jnp.nan])).tolist() == [0, -1]
    with pytest.raises(ValueError, match="scale must be non-negative"):
        jax.jit(lambda key, shape: ar.gamma(key, shape, -1.0))(KEY, 1.0)


def test_64_bit_values_are_never_narrowed_in_silence():
    rng, large = ar.Generator(7, xp=jnp), 2**40 + 3
    with pytest.raises(TypeError, match="no dtype int64"):
        rng.integers(large, large + 1, dtype="int64")
    with pytest.raises(ValueError, match="low must be"):
        rng.integers(np.array([large]), large + 1)
    with pytest.raises(ValueError, match="counts could pass"):
        rng.poisson(float(large))
    assert rng.state == ar.Generator(7).state
    cases.assert_same(
        rng.binomial(np.array([large]), 2.0**-30),
        ar.binomial(KEY, [large], 2.0**-30, dtype="int32"),
    )
    with jax.enable_x64(True):
        assert rng.integers(large, large + 1) == large
        low = jnp.full(2**16, large)
        assert (jax.jit(lambda low: ar.integers(KEY, low, low + 1))(low) == large).all()


def test_out_is_refused():
    with pytest.raises(TypeError, match="immutable"):
        ar.random(KEY, out=jnp.zeros(3))


def test_a_result_does_not_change_with_later_draws():
    rng = ar.Generator(7, xp=jnp)
    first = rng.random(1000)
    rng.random(1000)
    cases.assert_same(first, ar.random(KEY, 1000, "float32"))


TRANSFORMS = {
    "jit": lambda f: jax.jit(f)(1.0),
    "scan": lambda f: jax.lax.scan(lambda carry, x: (carry, f(x)), 0, jnp.ones(2)),
    "vmap": lambda f: jax.vmap(f)(jnp.ones(2)),
    "grad": lambda f: jax.grad(f)(1.0),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(
    ("xp", "use"),
    [(jnp, lambda rng, x: x + rng.normal()), (None, lambda rng, x: rng.normal(x))],
    ids=["numbers", "traced"],
)
def test_a_generator_refuses_to_be_traced(transform, xp, use):
    rng = ar.Generator(7, xp=xp)
    with pytest.raises(TypeError, match="would freeze one draw"):
        TRANSFORMS[transform](lambda x: use(rng, x))
    assert rng.state == ar.Generator(7).state


@pytest.mark.parametrize(
    ("differentiate", "backend"),
    [
        (jax.grad, "cpu"),
        (jax.jacfwd, "cpu"),
        (lambda f: jax.grad(jax.jit(f)), "cpu"),
        (lambda f: jax.jit(jax.grad(f)), "generic"),
    ],
    ids=["grad", "jacfwd", "grad-jit", "jit-grad"],
)
def test_location_and_scale_get_their_gradients(differentiate, backend):
    def total(parameters, key):
        return ar.normal(key, *parameters, size=(4, 3)).sum()

    with ar.use_backend(backend):
        loc, scale = differentiate(total)((1.0, jnp.array([0.0, 1.0, 2.0])), jnp.asarray(KEY))
    assert loc == 12
    expected = ar.standard_normal(KEY, (4, 3), "float32").sum(0)
    np.testing.assert_allclose(scale, expected, atol=1e-5)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
@pytest.mark.parametrize(("name", "label"), [("zipf", "a"), ("poisson", "lam")])
def test_other_parameters_refuse_a_gradient(name, label, wrap):
    def sample(x):
        return getattr(ar, name)(KEY, x, dtype="float32")

    with pytest.raises(NotImplementedError, match=f"{name} cannot pass a gradient on to {label}"):
        jax.grad(wrap(lambda x: x * sample(x)))(3.0)
    stopped = jax.grad(wrap(lambda x: x * sample(jax.lax.stop_gradient(x))))(jnp.float32(3.0))
    assert stopped == sample(jnp.float32(3.0))


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_an_integer_draw_is_a_constant_to_derivatives(wrap):
    def score(logits):
        policy = ar.stats.Categorical(logits=logits)
        return policy.logpmf(policy.sample(KEY))

    logits = jnp.array([0.5, -1.0, 2.0])
    chosen = jax.nn.one_hot(ar.stats.Categorical(logits=logits).sample(KEY), 3)
    np.testing.assert_allclose(jax.grad(wrap(score))(logits), chosen - jax.nn.softmax(logits), 1e-5)
    assert jax.grad(wrap(lambda x: x * ar.poisson(KEY, x)))(3.0) == ar.poisson(KEY, 3.0)
