"""Every class in ``stats`` on a device. A test module gives the fixture ``target``."""

import numpy as np
from support.distributions import apply, every_class, gradient_methods, inputs, made, methods

import aapi_random as ar


def results(name, given):
    found = {method: apply(name, method, given) for method in methods(name)}
    for method in gradient_methods(name):
        if method in ("logpdf_vjp", "logsf_vjp"):
            found |= {(method, k): x for k, x in apply(name, method, given).items()}
    return found | dict(enumerate(made(name, given).support()))


@every_class
def test_each_method_stays_on_the_device_and_agrees_with_the_cpu(target, name):
    given = inputs(name)
    arrays = {label: target.upload(x) for label, x in given.items()}
    with ar.record_backends() as served:
        found = results(name, arrays)
    assert {call.backend for call in served} <= {target.backend, "generic"}
    for method, expected in results(name, given).items():
        assert isinstance(found[method], type(arrays["x"])), method
        np.testing.assert_allclose(
            target.download(found[method]), expected, 1e-11, 1e-14, strict=True, err_msg=str(method)
        )
