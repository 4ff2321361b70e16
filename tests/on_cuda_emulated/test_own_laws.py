"""A law that a user writes runs as generated kernels on the emulated GPU."""

import cupy
from numpy.testing import assert_array_equal
from support.own_laws import Kumaraswamy, ShiftedNakagami, columns

import aapi_random as ar


def results(upload):
    (a, b, x), (m, start, y) = (map(upload, columns(law)) for law in (Kumaraswamy, ShiftedNakagami))
    law = Kumaraswamy(a, b)
    return law.logpdf_vjp(x)["a"], law.sample(ar.key(1)), ShiftedNakagami(m, start).logsf(y)


def test_stated_and_derived_methods_have_the_bits_of_the_cpu():
    with ar.record_backends() as served:
        found = results(cupy.asarray)
    assert {call.backend for call in served} == {"cuda"}
    assert_array_equal(list(map(cupy.asnumpy, found)), results(lambda x: x))
