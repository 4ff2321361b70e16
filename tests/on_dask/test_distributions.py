"""Every method of every class in ``stats`` is lazy, and gives NumPy's values."""

import dask
import dask.array as da
import numpy as np
import pytest
from support.distributions import apply, every_class, gradient_methods, inputs, made, methods

import aapi_random as ar


def refuse(*_, **__):
    pytest.fail("a method computed its inputs")


def results(name, given):
    found = {method: apply(name, method, given) for method in methods(name)}
    for method in gradient_methods(name):
        found |= {(method, k): x for k, x in apply(name, method, given).items()}
    law = made(name, given)
    return found | dict(enumerate(law.support())) | {"sample": law.sample(ar.key(7), (3, 2))}


@every_class
def test_each_method(name):
    given = inputs(name)
    with dask.config.set(scheduler=refuse):
        lazy = results(name, {label: da.from_array(x, 1) for label, x in given.items()})
    (computed,) = dask.compute(lazy, scheduler="synchronous")
    for method, expected in results(name, given).items():
        assert isinstance(lazy[method], da.Array), method
        assert (lazy[method].shape, lazy[method].dtype) == (expected.shape, expected.dtype), method
        np.testing.assert_allclose(
            computed[method], expected, 1e-13, strict=True, err_msg=str(method)
        )
