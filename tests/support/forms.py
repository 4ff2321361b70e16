"""The same values in many forms must give the clean array's result, or a clear refusal."""

from functools import partial

import numpy as np

import aapi_random as ar

from . import libraries as cases


def _strided(x):
    return np.flip(np.repeat(np.flip(x), 2, axis=-1))[..., ::2]


def _unaligned(x):
    moved = np.zeros(x.nbytes + 1, "u1")[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def _read_only(x):
    return np.broadcast_to(x, x.shape)


class _Subclass(np.ndarray):
    pass


# Each keeps a NumPy array's values and dtype, and may become the block of a lazy array.
LAYOUTS = {
    "plain": np.array,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder()),
    "Fortran": np.asfortranarray,
    "strided": _strided,
    "unaligned": _unaligned,
    "read-only": _read_only,
    "subclass": lambda x: x.view(_Subclass),
    "nothing masked": np.ma.masked_array,
}


def one_masked(x):
    return np.ma.masked_array(x, np.arange(x.size).reshape(x.shape) == x.size - 1)


def _draw(name, key, *values):
    dtype = "int32" if name == "integers" else cases.dtype_of(name, 64)
    return [getattr(ar, name)(key, *values, size=cases.SIZE, dtype=dtype)]


def _score(name, _, *values):
    inputs = dict(zip(cases.DENSITIES[name], values, strict=True))
    gradients = cases.density(name, "logpdf_vjp", inputs)
    return [cases.density(name, "logpdf", inputs), *(gradients[n] for n in sorted(gradients))]


def _sum(_, a, b):
    return [ar.logsumexp(a, 0, b), ar.logsumexp_vjp(a, axis=0, b=b)["a"]]


def _pick(replace, key, p):
    return [ar.choice(key, 4, 3, replace, p)]


_TERMS = cases.ITEMS.astype(float)
# Each is a function of a key and some values that gives a list of arrays, and those values.
CALLS = {
    **{name: (partial(_draw, name), values) for name, values in cases.SAMPLERS.items() if values},
    **{name: (partial(_score, name), list(x.values())) for name, x in cases.DENSITIES.items()},
    "logsumexp": (_sum, [_TERMS, _TERMS[0] + 0.5]),
    "weighted": (partial(_pick, True), [cases.WEIGHTS]),
    "weighted distinct": (partial(_pick, False), [cases.WEIGHTS]),
}
# Sums and matrix products, whose order follows the layout.
_ROUNDED = {*cases.DENSITIES, "logsumexp", "multivariate_normal"}


def _at_once(function, key, *values):
    return function(key, *values)


def assert_forms_agree(name, forms, run=_at_once, rounds=1):
    """Each array takes each form in turn, beside others in forms that a seed picks."""
    function, values = CALLS[name]
    chance, labels = np.random.default_rng(list(name.encode())), list(forms)
    places = [i for i, x in enumerate(values) if isinstance(x, np.ndarray)]
    orders = [chance.permutation(labels * rounds) for _ in places]
    for picked in zip(*orders, strict=True):
        key, given = ar.key(int(chance.integers(2**63))), list(values)
        for place, label in zip(places, picked, strict=True):
            given[place] = forms[label](values[place])
        for actual, expected in zip(
            run(function, key, *given), function(key, *values), strict=True
        ):
            actual, rtol = np.asarray(actual), 1e-12 * (name in _ROUNDED)
            assert (actual.shape, actual.dtype) == (np.shape(expected), np.asarray(expected).dtype)
            np.testing.assert_allclose(actual, expected, rtol, rtol, err_msg=str(picked))


def assert_form_is_refused(name, form, message):
    """In the place of each of a call's arrays, at the call or when its results are computed."""
    function, values = CALLS[name]
    for place in (i for i, x in enumerate(values) if isinstance(x, np.ndarray)):
        given = [form(x) if i == place else x for i, x in enumerate(values)]
        with np.testing.assert_raises_regex(TypeError, message):
            list(map(np.asarray, function(ar.key(0), *given)))
