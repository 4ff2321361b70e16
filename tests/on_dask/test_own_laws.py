"""Laws that users write, in Dask's threads and in worker processes."""

import dask.array as da
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.own_laws import POINTS, columns, exact
from support.processes import run_python

import aapi_random as ar

KEY = ar.key(11)

_NOTEBOOK = """
import math
import dask.array as da, numpy as np, aapi_random as ar
from distributed import Client, LocalCluster
from support.own_laws import Kumaraswamy

def define(power):
    global Own
    class Own(ar.stats.Continuous):
        domains = {"rate": ar.stats.Interval(0, math.inf)}
        support_formula = staticmethod(lambda xp, rate: (0, math.inf))
        logpdf_formula = staticmethod(lambda xp, x, rate: power * xp.log(rate) - rate**power * x)
        logsf_formula = staticmethod(lambda xp, x, rate: -(rate**power) * x)
    return Own(2.0)

def results(x, **where):
    drawn = [law.sample(ar.key(1), 4, **where) for law in laws]
    return drawn + [law.sf(x) for law in laws] + [laws[0].logpdf_vjp(x)["x"]]

laws = define(1), define(2), Kumaraswamy(2, 3), ar.stats.Weibull(2)
x = np.array([0.25, 0.5, 0.75, 0.875])
options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
    found = client.gather(client.compute(results(da.from_array(x, 2), xp=da, chunks=2)))
    remote = client.submit(lambda: Own(2.0).logsf(1.0)).result()
    returned = client.submit(lambda law: (law, law.logsf(1.0)), laws[0]).result()
np.testing.assert_array_equal(found, results(x))
print(remote, returned[0].logsf(1.0), returned[1])
"""


@pytest.mark.parametrize("law", POINTS, ids=lambda law: law.__name__)
def test_in_threads(law):
    *parameters, x = columns(law)
    lazy = law(*(da.from_array(own, 3) for own in parameters))
    assert_allclose(lazy.logcdf(x).compute(), exact(law, "logcdf", POINTS[law]), 1e-10)
    drawn = lazy.sample(KEY, (5, 4), chunks=2).compute()
    assert_array_equal(drawn, law(*parameters).sample(KEY, (5, 4)), strict=True)


def test_worker_processes_get_each_definition_in_a_notebook():
    assert run_python(_NOTEBOOK).split() == ["-4.0", "-2.0", "-2.0"]
