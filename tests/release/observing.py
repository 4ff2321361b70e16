"""Runs a pinned call, and describes its result in JSON values. It uses the public API alone."""

import hashlib
import inspect
import json
import pickle
import warnings
from functools import partial
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest

import aapi_random as ar

PINNED = Path(__file__).with_name("pinned")
RELEASES = sorted(folder.name for folder in PINNED.iterdir())


def pinned(group, release):
    """What a release gave for each call of a group that no earlier release had pinned."""
    file = PINNED / release / f"{group}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def each_pinned(group):
    """Run a test for each ``call`` of a group, with what a release gave as ``expected``."""
    cases = [
        pytest.param(call, expected, id=f"{release}: {call}")
        for release in RELEASES
        for call, expected in pinned(group, release).items()
    ]
    return pytest.mark.parametrize(("call", "expected"), cases)


def grid(*shape, dtype="float64"):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def shares(*shape):
    """Rows of unequal probabilities."""
    weights = grid(*shape) % 7 + 1
    return weights / weights.sum(axis=-1, keepdims=True)


def following(rng):
    """What a generator does next."""
    return [rng.random(3), rng.poisson([4, 100]), rng.spawn(2)[1].normal(size=2), counts(rng)]


def counts(rng):
    """The fields that every version of a state has."""
    return [rng.state[name] for name in ("format", "key", "calls", "spawns")]


def scores(distribution, x):
    found = [distribution.logpdf(x), distribution.pdf(x), distribution.logpdf_vjp(x)]
    return [type(distribution).__name__, *found]


def methods(distribution, other, x, q):
    """A call of each public method that draws nothing, by the method's name."""
    given = {"kl": [other], "ppf": [q], "isf": [q]}
    given |= {name: [] for name in ("entropy", "mean", "std", "support", "var")}
    return {
        name: partial(getattr(distribution, name), *given.get(name, [x]))
        for name in dir(distribution)
        if not name.startswith("_") and name not in ("parameters", "sample")
        if callable(getattr(distribution, name))
    }


def used(**settings):
    rng = ar.Generator(7, **settings)
    rng.normal(size=3)
    rng.spawn(3)
    return rng


def fresh_names():
    """The names that a call can use."""
    helpers = (counts, following, grid, methods, scores, shares, used)
    return {
        **{helper.__name__: helper for helper in helpers},
        "ar": ar,
        "stats": ar.stats,
        "np": np,
        "strict": strict,
        "pickle": pickle,
        "key": ar.key(2026),
        "rng": ar.Generator(1),
        "out": np.zeros(3),
        "f4": np.float32,
        "f8": np.float64,
        "nan": np.nan,
        "inf": np.inf,
    }


def run(call, names=None):
    """The value of the last of some statements that are joined by semicolons."""
    names = fresh_names() if names is None else names
    steps, _, last = call.rpartition("; ")
    exec(steps, names)
    return eval(last, names)


def _described(value, contents):
    if isinstance(value, dict):
        return {name: _described(item, contents) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item, contents) for item in value]
    kind = f"{type(value).__module__.split('.')[0]}.{type(value).__name__}"
    if isinstance(value, np.generic) or not hasattr(value, "ndim"):
        return contents(kind.removeprefix("builtins."), value)
    array = value if isinstance(value, np.ndarray) else np.from_dlpack(value)
    return contents(f"{kind.removeprefix('numpy.nd')} {array.dtype}{list(array.shape)}", array)


def exactly(value):
    """Types, dtypes and shapes, with each scalar's value and each array's digest."""

    def contents(kind, item):
        if not isinstance(item, np.ndarray):
            return f"{kind} {item.hex() if isinstance(item, bytes) else item}"
        return f"{kind} {hashlib.sha256(item.tobytes()).hexdigest()[:12]}"

    return _described(value, contents)


def in_full(value):
    """Types, dtypes and shapes, each with a list of the values."""
    return _described(value, lambda kind, item: [kind, *np.ravel(item).tolist()])


def assert_close(found, expected, kind=""):
    """Compare two results of ``in_full``: the floats to rounding, and all else exactly."""
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, str(expected[0]))
    elif isinstance(expected, float):
        tolerance = 2e-3 if "float16" in kind else 1e-5 if "float32" in kind else 1e-12
        np.testing.assert_allclose(found, expected, tolerance, tolerance / 10)
    else:
        assert found == expected


def refusal(call):
    """The public classes of a bad call's error. It must leave the generator and ``out`` alone."""
    names = fresh_names()
    before = names["rng"].state
    try:
        with warnings.catch_warnings(action="error"):
            run(call, names)
    except Exception as error:
        assert names["rng"].state == before
        assert not names["out"].any()
        kinds = type(error).__mro__[: -len(Exception.__mro__)]
        return [kind.__name__ for kind in kinds if not kind.__module__.startswith("aapi_random")]
    raise AssertionError(f"{call} raised nothing")


def arguments(function):
    """Each parameter as text, with its default. A star marks those that are keyword-only."""
    return [
        (
            "*"
            if each.kind is each.KEYWORD_ONLY
            else "/"
            if each.kind is each.POSITIONAL_ONLY
            else ""
        )
        + str(each.replace(annotation=each.empty))
        for each in inspect.signature(function).parameters.values()
    ]
