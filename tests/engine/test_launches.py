"""A backend with ``prepare``, and results that no launch can reach."""

import array_api_strict as strict
import numpy as np
import pytest
from support.samplers import KEY, shuffled

import aapi_random as ar
from aapi_random._engine import dispatch, plans
from aapi_random._libraries import Library


class Preparing:
    """Serves two operations, with their first parameter as the result."""

    api_version, priority, device_types = 1, 5, (ar.plugin.CPU,)

    def __init__(self):
        self.signatures, self.calls = [], []

    def kernel(self, operation, dtype, device):
        return None

    def prepare(self, signature):
        self.signatures.append(signature)
        return self.launch if signature.operation in ("gamma", "gamma.logpdf") else None

    def launch(self, call):
        self.calls.append(call)
        call.outputs[0].data[...] = call.inputs[1].data


@pytest.fixture(autouse=True)
def no_kept_plans():
    plans.clear()
    yield
    plans.clear()


@pytest.fixture
def backend(monkeypatch):
    table = dispatch.Table({"preparing": Preparing(), **dispatch.table().loaded}, {})
    monkeypatch.setattr(dispatch, "_discover", lambda: table)
    return table.loaded["preparing"]


def test_a_draw_is_prepared_once_for_all_shapes_and_values(backend):
    with ar.record_backends() as served:
        assert ar.gamma(KEY, 2.0, size=3).tolist() == [2.0] * 3
        assert ar.gamma(KEY, [4.0, 5.0], size=(9, 2), region=np.s_[3:4]).tolist() == [[4.0, 5.0]]
    assert served == [("gamma", "float64", "preparing")] * 2
    (signature,) = backend.signatures
    assert (signature.kind, signature.kernel) == ("draw", "samplers/gamma")
    assert [own.name for own in signature.inputs] == ["key", "shape", "scale"]
    call = backend.calls[-1]
    assert (call.inputs[0].data, call.first_position) == (tuple(KEY.tolist()), 6)


def test_a_map_is_prepared_and_the_rest_goes_on(backend):
    with ar.record_backends() as served:
        assert ar.stats.Gamma(3.0).logpdf([1.0, 2.0]).tolist() == [3.0, 3.0]
        ar.normal(KEY)
    assert [each.backend for each in served] == ["preparing", "cpu"]


def refuse(self, **options):
    raise BufferError("no export")


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: ar.normal(KEY, size=4, xp=xp),
        lambda xp: ar.normal(KEY, out=xp.full(4, 7.0)),
        lambda xp: ar.stats.Normal().logpdf(xp.asarray([1.0, 2.0])),
        lambda xp: ar.logsumexp(xp.ones((2, 3)), axis=1),
    ],
)
@pytest.mark.parametrize("is_planned", [False, True])
def test_arrays_that_refuse_dlpack_get_their_values(call, is_planned, monkeypatch):
    if is_planned:
        call(strict)
    with monkeypatch.context() as patch:
        patch.setattr(type(strict.ones(1)), "__dlpack__", refuse)
        found = call(strict)
    np.testing.assert_allclose(np.from_dlpack(found), call(np), rtol=1e-13)


WRITES = [
    lambda key, x: ar.normal(key, out=x),
    lambda key, x: ar.permuted(key, x, out=x),
    shuffled,
]


@pytest.mark.parametrize("length", [5, 300_000])
@pytest.mark.parametrize("call", [*WRITES, ar.permutation, ar.permuted])
def test_arrays_with_unversioned_dlpack_are_written(call, length, monkeypatch):
    expected = call(KEY, np.arange(float(length)))
    kind = type(strict.ones(1))
    export = kind.__dlpack__
    monkeypatch.setattr(kind, "__dlpack__", lambda self, **options: export(self))
    assert not np.from_dlpack(strict.ones(1)).flags.writeable
    for _ in range(3):
        found = call(KEY, strict.arange(float(length)))
        np.testing.assert_array_equal(np.from_dlpack(found), expected)


@pytest.mark.parametrize("length", [5, 300_000])
@pytest.mark.parametrize("call", WRITES)
def test_a_read_only_array_of_another_library_costs_no_draw(call, length):
    values, rng = np.arange(float(length)), ar.Generator(1)
    values.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        call(rng, strict.asarray(values))
    np.testing.assert_array_equal(values, np.arange(length))
    assert rng.random() == ar.Generator(1).random()


def test_a_fresh_result_that_refuses_dlpack_goes_to_the_generic_path(backend, monkeypatch):
    with monkeypatch.context() as patch, ar.record_backends() as served:
        patch.setattr(Library, "allocates", True)
        patch.setattr(type(strict.ones(1)), "__dlpack__", refuse)
        found = ar.gamma(KEY, 2.0, size=4, xp=strict)
    assert (served, backend.calls) == ([("gamma", "float64", "generic")], [])
    with ar.use_backend("cpu"):
        np.testing.assert_allclose(np.from_dlpack(found), ar.gamma(KEY, 2.0, size=4), rtol=1e-13)
