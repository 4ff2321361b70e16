"""The laws with matrices, in each form, as batches of the shape (2, 3) where parameters allow."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import gammainc, gammaincinv

import aapi_random as ar
from aapi_random import stats
from aapi_random._random.keys import derive
from aapi_random._random.philox import Purpose

KEY, SIZE = ar.key(5), (5, 2, 3)
_RNG = np.random.default_rng(0)
LOWER = np.tril(_RNG.normal(size=(2, 1, 4, 4)), -1) / 2 + np.eye(4) * _RNG.uniform(
    1, 2, (2, 1, 4, 1)
)
MATRIX = LOWER @ LOWER.mT
MATRIX = (MATRIX + MATRIX.mT) / 2
CENTRE, DF = _RNG.normal(size=(3, 4)), np.array([5.5, 7.0, 30.0])
CONCENTRATION, ROWS = np.array([DF / 4, DF]), np.arange(4)


def gammas(shapes, usual):
    """docs/stream.md's gamma variables for the usual shapes, moved to the same quantiles."""
    first, second = (derive(KEY, Purpose(250), 2**30 + i) for i in range(2))
    size = (*SIZE, shapes.shape[-1])
    base = ar.gamma(first, usual + 1, size=size)
    base = gammaincinv(shapes + 1, gammainc(usual + 1, base))
    return base * np.exp(-ar.exponential(second, size=size) / shapes)


def bartlett(shapes, usual):
    roots = np.sqrt(2 * gammas(shapes, usual))
    return np.tril(ar.normal(KEY, size=(*SIZE, 4, 4)), -1) + roots[..., None] * np.eye(4)


def normal_draws(mean, cov=None, scale_tril=None, precision=None):
    if scale_tril is None:
        scale_tril = np.linalg.cholesky(np.linalg.inv(precision) if cov is None else cov)
    return mean + (scale_tril @ ar.normal(KEY, size=(*SIZE, 4, 1)))[..., 0]


def t_draws(df, loc, scale):
    half = df[:, None] / 2
    return loc + normal_draws(0, scale) * np.sqrt(half / gammas(half, DF[:, None] / 2))


def wishart_draws(df, scale):
    lower = np.linalg.cholesky(scale) @ bartlett(*((x[:, None] - ROWS) / 2 for x in (df, DF)))
    return lower @ lower.mT


def lkj_draws(concentration):
    rows = bartlett(*(x[..., None] + (3 - ROWS) / 2 for x in (concentration, CONCENTRATION)))
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def total(results):
    """A number that depends on every entry of each result."""
    return sum((x / (1 + x * x) ** 0.5).sum() for x in results.values())


class Form(NamedTuple):
    make: type
    parameters: dict
    draws: Callable

    def law(self, **changed):
        return self.make(**self.parameters | changed)

    @property
    def points(self):
        return self.law().sample(ar.key(9), SIZE)

    def results(self, parameters, x, key=KEY):
        """Every method's value."""
        law = self.make(**parameters)
        found = {name: getattr(law, name)() for name in ("mean", "var", "std", "mode", "entropy")}
        found |= {"logpdf": law.logpdf(x), "pdf": law.pdf(x), "sample": law.sample(key, SIZE)}
        found |= {f"gradient in {name}": own for name, own in law.logpdf_vjp(x).items()}
        if self.make is not stats.MultivariateT:
            found["kl"] = law.kl(self.make(**{name: p * 1.5 for name, p in parameters.items()}))
        return found

    def loss(self, parameters, x):
        return total(self.results(parameters, x))

    def slope(self, name, direction, step=1e-5):
        """The loss's derivative along a direction of one parameter, by a central difference."""
        losses = []
        for h in (step, -step):
            moved = self.parameters | {name: self.parameters[name] + h * direction}
            draws = self.draws(**moved)
            losses.append(total(self.results(moved, self.points) | {"sample": draws}))
        return (losses[0] - losses[1]) / (2 * step)

    def require_gradients(self, gradients):
        for name, gradient in gradients.items():
            gradient = np.asarray(gradient)
            direction = np.random.default_rng(1).normal(size=gradient.shape)
            if name == "scale_tril":
                assert not np.triu(gradient, 1).any()
                direction = np.tril(direction)
            elif gradient.ndim == 4:
                np.testing.assert_allclose(gradient, gradient.mT, 1e-9, 1e-11)
                direction = direction + direction.mT
            np.testing.assert_allclose(
                (gradient * direction).sum(), self.slope(name, direction), 1e-6
            )

    def require_results(self, found, tolerance=1e-11):
        expected = self.results(self.parameters, self.points)
        assert found.keys() == expected.keys()
        for name, own in expected.items():
            np.testing.assert_allclose(
                np.asarray(found[name]), own, tolerance, tolerance, err_msg=name, strict=True
            )


FORMS = {
    "cov": Form(stats.MultivariateNormal, {"mean": CENTRE, "cov": MATRIX}, normal_draws),
    "scale_tril": Form(
        stats.MultivariateNormal, {"mean": CENTRE, "scale_tril": LOWER}, normal_draws
    ),
    "precision": Form(
        stats.MultivariateNormal, {"mean": CENTRE, "precision": MATRIX}, normal_draws
    ),
    "t": Form(stats.MultivariateT, {"df": DF, "loc": CENTRE, "scale": MATRIX}, t_draws),
    "wishart": Form(stats.Wishart, {"df": DF, "scale": MATRIX}, wishart_draws),
    "lkj": Form(partial(stats.LKJCholesky, 4), {"concentration": CONCENTRATION}, lkj_draws),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
