"""A lazy block is read as the eager array is."""

import dask.array as da
import numpy as np
import pytest
from support import forms

import aapi_random as ar

KEY = ar.key(1)
# choice is drawn as a whole.
NAMES = [name for name in forms.CALLS if not name.startswith("weighted")]


def lazy(x, layout):
    return da.from_array(x, 2).map_blocks(layout, meta=layout(x)[(slice(0),) * x.ndim])


FORMS = {name: lambda x, f=layout: lazy(x, f) for name, layout in forms.LAYOUTS.items()}
FORMS["big-endian"] = lambda x: da.from_array(forms.LAYOUTS["big-endian"](x), 3)


@pytest.mark.parametrize("name", NAMES)
def test_any_block_gives_the_result_of_the_clean_array(name):
    forms.assert_forms_agree(name, FORMS)


@pytest.mark.parametrize("name", NAMES)
def test_masked_elements_are_refused(name):
    function, values = forms.CALLS[name]
    arrays = [i for i, x in enumerate(values) if isinstance(x, np.ndarray)]
    for place in arrays:
        given = [
            da.from_array(forms.one_masked(x) if i == place else x, 2) if i in arrays else x
            for i, x in enumerate(values)
        ]
        with pytest.raises(TypeError, match="has masked elements"):
            da.compute(*function(KEY, *given))


def test_big_endian_rates():
    assert ar.poisson(KEY, da.from_array(np.full(4, 100, ">f8"))).compute().tolist() == [
        88,
        93,
        91,
        103,
    ]


@pytest.mark.parametrize("key", [KEY, KEY.astype(">u4"), KEY.view("int32"), KEY.astype("int64")])
def test_a_lazy_key(key):
    assert np.array_equal(
        ar.normal(da.from_array(key, 3), size=5).compute(), ar.normal(KEY, size=5)
    )


def test_a_lazy_key_with_a_word_out_of_range():
    with pytest.raises(ValueError, match="key must be 4 uint32 words"):
        ar.normal(da.from_array(KEY.astype("int64") << 8), size=5).compute()


def test_dask_draws_from_a_generator():
    def draws(seed):
        rng = da.random.default_rng(ar.Generator(seed))
        lazy = rng.random(4, chunks=2), rng.random(4), rng.choice(99, 4), rng.permutation(9)
        return [values.tolist() for values in da.compute(*lazy)]

    first = draws(1)
    assert first == draws(1)
    assert all(ours != others for ours, others in zip(first, draws(2), strict=True))
    assert len({*first[0], *first[1]}) == 8
    assert sorted(first[3]) == list(range(9))
