"""The laws with matrices stay lazy, even if chunks cut through their matrices."""

import dask
import dask.array as da
from support.matrix_laws import each_form


def refuse(*_, **__):
    raise AssertionError("something was computed")


@each_form
def test_every_method_is_lazy_and_gives_numpy_s_result(form):
    given = {name: da.from_array(x, chunks=3) for name, x in form.parameters.items()}
    x = da.from_array(form.points, chunks=3)
    with dask.config.set(scheduler=refuse):
        found = form.results(given, x)
    assert all(isinstance(own, da.Array) for own in found.values())
    form.require_results(*dask.compute(found, scheduler="synchronous"))
