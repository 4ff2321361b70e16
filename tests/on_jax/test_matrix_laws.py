"""The laws with matrices, under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
from support.matrix_laws import KEY, each_form, total


@each_form
def test_every_method_and_its_gradient_under_jit_and_vmap(form, x64):
    both = {name: jnp.stack([1.25 * x, x]) for name, x in form.parameters.items()}

    def loss(given, key):
        return total(results := form.results(given, form.points, key)), results

    found = jax.jit(jax.vmap(jax.grad(loss, has_aux=True)))(both, jnp.stack([KEY, KEY]))
    gradients, values = jax.tree.map(lambda x: x[1], found)
    form.require_results(values)
    form.require_gradients(gradients)


@each_form
def test_a_law_is_a_pytree_that_stacks(form, x64):
    laws = [
        form.make(**{n: jnp.asarray(x) * k for n, x in form.parameters.items()}) for k in (2, 1)
    ]
    stacked = jax.tree.map(lambda *each: jnp.stack(each), *laws)
    found = jax.jit(jax.vmap(lambda law: law.logpdf(form.points)))(stacked)
    np.testing.assert_allclose(found[1], form.law().logpdf(form.points), 1e-11)
