"""Our Generator beside the installed NumPy's."""

import inspect

import numpy as np
import pytest
from support.samplers import BRANCHES

import aapi_random as ar

METHODS = [
    name
    for name, member in vars(np.random.Generator).items()
    if callable(member) and name[0] != "_"
]

CALLS = [(name, branches[0], {}) for name, branches in BRANCHES.items() if name in METHODS] + [
    ("random", (None, np.float32), {}),
    ("integers", (5,), {"dtype": np.uint8}),
    ("integers", (5,), {"dtype": int}),
    ("integers", (2,), {"dtype": bool}),
    ("integers", ([3, 4], [[9], [8]]), {}),
    ("integers", (1e3,), {"size": ()}),
    ("normal", (np.array(1.0),), {}),
    ("normal", ([1.0],), {}),
    ("bytes", (7,), {}),
    ("choice", (5,), {}),
    ("choice", (5, ()), {}),
    ("choice", (0, 0), {}),
    ("choice", ([], (2, 0)), {}),
    ("choice", (["a", "b"],), {}),
    ("choice", (["a", "b"], ()), {}),
    ("choice", ([{}, None, {}][::2],), {}),
    ("choice", (np.ones((2, 5, 3)), (2, 2)), {"axis": 1, "replace": False}),
    ("choice", (np.ones((2, 3)),), {"p": [0.5, 0.5]}),
    ("choice", (range(4), 2, False, [0.25] * 4), {}),
    ("permutation", (4,), {}),
    ("permutation", (np.int8(0),), {}),
    ("permutation", ([["a", "b"], ["c", "d"]], -1), {}),
    ("permuted", ([[1, 2, 3]],), {"axis": 1}),
    ("permuted", (np.ones((2, 0)),), {"axis": 0}),
    ("shuffle", ([1, 2],), {}),
    ("dirichlet", ([1, 2], (3, 4)), {}),
    ("multinomial", (5, [0.5, 0.5]), {}),
    ("multinomial", ([[5], [6]], [[0.2, 0.8]] * 3), {}),
    ("multinomial", ([5, 6], [0.2, 0.3, 0.5], (4, 2)), {}),
    ("multivariate_hypergeometric", ([3, 4, 5], 6, 2, "count"), {}),
    ("multivariate_normal", ([0, 0], np.eye(2)), {}),
    ("multivariate_normal", ([0, 0], np.eye(2), (3, 1)), {"method": "eigh"}),
]


@pytest.mark.parametrize("name", METHODS)
def test_signature_starts_with_numpys(name):
    assert name in vars(ar.Generator), "left to NumPy's implementation"
    assert name == "spawn" or getattr(ar, name) is getattr(ar.Generator, name)
    assert getattr(ar.Generator, name).__doc__
    ours = list(inspect.signature(getattr(ar.Generator(0), name)).parameters.values())
    try:
        theirs = inspect.signature(getattr(np.random.default_rng(0), name)).parameters.values()
    except ValueError:
        pytest.skip("this NumPy's methods have no signatures")
    for own, numpys in zip(ours[: len(theirs)], theirs, strict=True):
        assert (own.name, own.kind) == (numpys.name, numpys.kind)
        assert own.default == (None if own.name == "dtype" else numpys.default)
    assert all(own.kind is own.KEYWORD_ONLY for own in ours[len(theirs) :])


@pytest.mark.parametrize(("name", "args", "kwargs"), CALLS, ids=lambda value: str(value)[:30])
def test_results_have_numpys_types_and_shapes(name, args, kwargs):
    ours, theirs = (
        getattr(rng, name)(*args, **kwargs) for rng in (ar.default_rng(0), np.random.default_rng(0))
    )
    assert type(ours) is type(theirs)
    assert np.shape(ours) == np.shape(theirs)
    assert getattr(ours, "dtype", None) == getattr(theirs, "dtype", None)
