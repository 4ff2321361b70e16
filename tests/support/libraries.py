"""One call of each sampler and density, to repeat under each array library."""

import numpy as np

import aapi_random as ar

from .samplers import BRANCHES

SIZE = (6, 5)


def _rows(*values):
    return np.array(values)


_SHAPES = _rows(0.25, 0.75, 1.0, 2.5, 40.0)
_CHANCES = _rows(0.0625, 0.25, 0.5, 0.75, 0.9375)
_COUNTS = np.int32([1, 7, 30, 200, 5000])


def _mixed(points):
    """The first three points, in turn along SIZE's last axis, in what every library can hold."""
    columns = [np.resize(column, SIZE[-1]) for column in zip(*points[:3], strict=True)]
    return tuple(
        column.astype("int32")
        if column.dtype.kind == "i"
        else column.astype("float32").astype(float)
        for column in columns
    )


ELEMENTWISE = {name: _mixed(points) for name, points in BRANCHES.items()}
BY_ROWS = {
    "categorical": (_SHAPES[:, None] + _rows(0.0, 0.5, 2.0),),
    "dirichlet": (_rows(0.25, 1.0, 4.0),),
    "multinomial": (_COUNTS, _rows(0.25, 0.125, 0.625)),
    "multivariate_hypergeometric": (np.int32([40, 7, 300]), 50),
    # Libraries round a matrix product differently, but not with this factor, [[2, 0], [0.5, 1]].
    "multivariate_normal": (_rows(1.0, -2.0), _rows([4.0, 1.0], [1.0, 1.25])),
}
SAMPLERS = ELEMENTWISE | BY_ROWS
REORDERINGS = ("bytes", "choice", "permutation", "permuted", "shuffle")

# Each takes a key, ITEMS and WEIGHTS.
ITEMS, WEIGHTS = np.arange(24, dtype=np.float32).reshape(4, 6), _rows(0.125, 0.5, 0.25, 0.125)
PICKS = {
    "choice": lambda key, x, p: ar.choice(key, x, (2, 5), axis=1),
    "distinct": lambda key, x, p: ar.choice(key, x, 3, replace=False),
    "few distinct": lambda key, x, p: ar.choice(key, x.reshape(-1), 3, replace=False),
    "weighted": lambda key, x, p: ar.choice(key, x, 9, p=p),
    "weighted distinct": lambda key, x, p: ar.choice(key, x, 3, replace=False, p=p),
    "permutation": lambda key, x, p: ar.permutation(key, x, axis=1),
    "permuted": lambda key, x, p: ar.permuted(key, x, axis=0),
}

_POINTS = _rows([0.25], [0.5], [0.875])
_WHOLE_POINTS = _rows([0.0], [1.0], [3.0])

# Each distribution's point x, and its parameters by name.
DENSITIES = {
    "Beta": {"x": _POINTS, "a": _SHAPES, "b": _rows(1.5)},
    "Binomial": {"x": _WHOLE_POINTS, "n": 20, "p": _CHANCES},
    "Dirichlet": {
        "x": _rows([[0.25, 0.25, 0.5]], [[0.125, 0.5, 0.375]]),
        "alpha": _POINTS + _SHAPES[:3],
    },
    "Exponential": {"x": _POINTS, "scale": _SHAPES},
    "Gamma": {"x": _POINTS, "shape": _SHAPES, "scale": _rows(2.0)},
    "GeneralizedNegativeBinomial": {"x": _WHOLE_POINTS, "mu": _SHAPES, "alpha": _rows(0.5)},
    "NegativeBinomial": {"x": _WHOLE_POINTS, "n": _SHAPES, "p": _rows(0.25)},
    "Normal": {"x": _POINTS, "loc": _CHANCES, "scale": _rows(2.0)},
    "Poisson": {"x": _WHOLE_POINTS, "lam": _SHAPES},
    "Uniform": {"x": _POINTS, "low": -_SHAPES, "high": _rows(2.0)},
}


def converted(convert, values):
    """The arrays among the values, in another library."""
    return [convert(x) if isinstance(x, np.ndarray) else x for x in values]


def is_float(name):
    """Whether a sampler draws floats."""
    return on_numpy(name).dtype.kind == "f"


def dtype_of(name, bits):
    """The dtype of a sampler's own kind with that many bits."""
    return f"{'float' if is_float(name) else 'int'}{bits}"


def on_numpy(name, **options):
    """What every library must give for ``SAMPLERS[name]`` and the seed 7."""
    return getattr(ar, name)(ar.key(7), *SAMPLERS[name], size=SIZE, **options)


def assert_same(actual, expected):
    """Equal values, shape and dtype."""
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def assert_ran_on(served, backend):
    """Something ran, and all of it on this backend."""
    assert {call.backend for call in served} == {backend}


def density(name, method, inputs, *arguments):
    """One method of a distribution, at inputs like those of DENSITIES."""
    parameters = {label: value for label, value in inputs.items() if label != "x"}
    return getattr(getattr(ar.stats, name)(**parameters), method)(inputs["x"], *arguments)


def continuous_inputs(name):
    """The inputs of a distribution that can move a little and stay in its support."""
    inputs = DENSITIES[name]
    is_fixed = inputs["x"] is _WHOLE_POINTS or name == "Dirichlet"
    return [label for label, x in inputs.items() if np.ndim(x) and not (label == "x" and is_fixed)]
