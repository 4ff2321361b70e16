"""Laws made of laws stay lazy in Dask, and give NumPy's results for any chunks."""

import cloudpickle
import dask
import dask.array as da
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.combinators import KEY, LAWS, A, B, S, point, row
from support.processes import run_python

_WORKER = """
import pathlib, pickle
for lazy in pickle.loads(pathlib.Path({!r}).read_bytes()):
    print(lazy.compute(scheduler="sync").tolist())
"""


def results(law, x):
    found = [law.logpdf(x), *law.logpdf_vjp(x).values(), *law.support()]
    return found if law.event_shape else [*found, law.logsf(x)]


@pytest.mark.parametrize("name", LAWS)
def test_methods_are_lazy(name):
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("it computed")):
        found = results(LAWS[name](da.from_array(A, 2), da.from_array(B, 1)), point(name))
    assert all(isinstance(x, da.Array) for x in found)
    for own, expected in zip(
        dask.compute(*found), results(LAWS[name](A, B), point(name)), strict=True
    ):
        assert_allclose(own, expected, 1e-13, 1e-15, strict=True)


@pytest.mark.parametrize("name", LAWS)
def test_chunks_do_not_change_draws(name):
    lazy, law = LAWS[name](da.from_array(A, 2), da.from_array(B, 1)), LAWS[name](A, B)
    expected, event = law.sample(KEY, (7, 3)), law.event_shape
    for drawn in (
        lazy.sample(KEY, (7, 3)),
        lazy.sample(KEY, (7, 3), chunks=(3, 1, *event)),
        law.sample(KEY, like=da.zeros_like(expected, chunks=(4, 2, *event))),
        lazy.sample(KEY, (10**9, 3), region=slice(7)),
    ):
        assert_array_equal(drawn.compute(), expected, strict=True)
    assert law.sample(KEY, (7, 3), xp=da, chunks=(3, 2, *event)).chunks[:2] == ((3, 3, 1), (2, 1))


def test_an_empty_draw_from_rows_of_rows():
    a, b = da.from_array(A, 2), da.from_array(B, 2)
    law = S.Mixture(S.Categorical(row(row(a, b), row(b, a))))
    assert law.sample(KEY, (0, 3)).compute().shape == (0, 3)


def test_another_process_makes_the_operations_again(tmp_path):
    a, b = da.from_array(A, 2), da.from_array(B, 2)
    cubed = S.Transformed(S.Exponential(a), lambda xp, x: x**3, lambda xp, y: y ** (1 / 3))
    laws = [S.Censored(cubed, b), *(make(a, b) for make in LAWS.values())]
    lazy = [law.logpdf(law.sample(KEY)) for law in laws]
    lazy += [LAWS["mixture"](a, b).ppf(0.3), LAWS["affine"](a, b).logsf_vjp(0.5)["scale"]]
    (path := tmp_path / "graphs").write_bytes(cloudpickle.dumps(lazy))
    printed = run_python(_WORKER.format(str(path)))
    assert printed.splitlines() == [str(x.tolist()) for x in dask.compute(*lazy)]
