"""Hessians from the engine's derivatives of its gradients, and from differences in mpmath."""

from functools import partial
from itertools import combinations_with_replacement

import mpmath
import numpy as np

from aapi_random._engine import derivatives
from aapi_random._engine.runner import run
from aapi_random._libraries import HOST


def gradient_task(operation, inputs, names, dtype="float64", **fields):
    numbers = tuple(i for i, output in enumerate(operation.outputs) if output.name in names)
    return operation.task(dtype, inputs, outputs=numbers, **fields)


def velocities_at(sampler, x, parameters):
    """The derivatives of these draws, by the parameters' names."""
    inputs, task = dict(zip(sampler.inputs, parameters, strict=True)), sampler.task("float64", {})
    return derivatives.vjp(task, HOST, inputs, [np.ones_like(x)], list(inputs), x)


def tangents_of(task, inputs, tangents, placement=HOST):
    product = partial(derivatives.absorbing_product, placement.xp)
    results = run(task, placement, inputs)
    with np.errstate(all="ignore"):
        return derivatives.jvp(task, placement, inputs, tangents, results, product)


def exact_derivatives(formula, point, moving, digits=200):
    """The value, the gradient and the Hessian in the arguments with these numbers, as mpf."""
    with mpmath.workdps(digits):
        point = [mpmath.mpf(float(x)) for x in point]
        steps = {i: (abs(point[i]) or 1) * mpmath.mpf(10) ** (-digits // 5) for i in moving}

        def at(*moves):
            moved = list(point)
            for i, sign in moves:
                moved[i] += sign * steps[i]
            return formula(*moved)

        gradient = np.array([(at((i, 1)) - at((i, -1))) / (2 * steps[i]) for i in moving])
        hessian = np.empty((len(moving),) * 2, object)
        for (row, i), (column, j) in combinations_with_replacement(enumerate(moving), 2):
            difference = sum(s * t * at((i, s), (j, t)) for s in (1, -1) for t in (1, -1))
            # What is left of a derivative that is 0 is the error of the differences.
            difference = mpmath.chop(difference, mpmath.mpf(10) ** (50 - digits))
            hessian[row, column] = hessian[column, row] = difference / (4 * steps[i] * steps[j])
        return at(), gradient, hessian


def assert_rules_match_differences(task, inputs, moved):
    """``jvp`` against central differences, and ``vjp`` as its transpose, with some unused."""
    rng = np.random.default_rng(1)
    tangents = {name: rng.normal(size=np.shape(inputs[name])) for name in moved}
    if task.operation.name.startswith("dirichlet") and "x" in moved:
        tangents["x"] -= tangents["x"].mean(axis=-1, keepdims=True)
    found = tangents_of(task, inputs, tangents)
    above, below = (
        run(task, HOST, inputs | {name: inputs[name] + step * t for name, t in tangents.items()})
        for step in (1e-6, -1e-6)
    )
    for tangent, high, low in zip(found, above, below, strict=True):
        assert np.shape(tangent) == np.shape(high)
        np.testing.assert_allclose(tangent, (high - low) / 2e-6, rtol=1e-6, atol=1e-6)
    for used in [range(len(found)), *([i] for i in range(len(found)))]:
        given = [rng.normal(size=np.shape(x)) if i in used else None for i, x in enumerate(found)]
        pulled = derivatives.vjp(task, HOST, inputs, given, moved)
        assert [np.shape(pulled[name]) for name in moved] == [t.shape for t in tangents.values()]
        np.testing.assert_allclose(
            sum(np.sum(pulled[name] * tangents[name]) for name in moved),
            sum(np.sum(given[i] * found[i]) for i in used),
            rtol=1e-11,
            atol=1e-13,
        )
