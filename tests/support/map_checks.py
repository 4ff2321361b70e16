"""Checks of a map driver with the kernels in map_kernels, which it has never heard of.

A test module gives the fixture `run_map`: run_map(signature, inputs, shapes) gives the outputs.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from aapi_random.backends._device import map as device_map
from aapi_random.backends._device import source
from aapi_random.plugin import CPU, Call, Device, Input, Operand, Output, Signature

KERNELS = Path(__file__).with_name("map_kernels")


def signature_of(kernel, dtype, input_cores, outputs, kind="map"):
    """`outputs` says, by number, whether each has the core."""
    inputs = tuple(Input("", bool(has_core)) for has_core in input_cores)
    wanted = tuple(Output("", number, has_core) for number, has_core in outputs.items())
    precision = "float64" if dtype == "float64" else "float32"
    return Signature("", kind, kernel, Device(CPU, 0), dtype, precision, inputs, wanted, False)


def on_device(backend, xp, download, folder, monkeypatch):
    """The `run_map` of a device's backend, in a package whose kernels/special has ours too."""
    for part in "kernels", "backends/_device":
        shutil.copytree(source.PACKAGE / part, folder / part)
    shutil.copytree(KERNELS, folder / "kernels/special", dirs_exist_ok=True)
    for module in source, device_map:
        monkeypatch.setattr(module, "PACKAGE", folder.resolve())

    def run_map(signature, inputs, shapes):
        given = [Operand(xp.asarray(x) if x.ndim else x.item(), x.dtype.name) for x in inputs]
        made = [
            Operand(xp.empty(shape, dtype=signature.dtype), signature.dtype) for shape in shapes
        ]
        backend.prepare(signature)(Call(given, made))
        return [download(out.data) for out in made]

    return run_map


def _assert_sums(found, terms, shape, dtype):
    padded = (1,) * (terms.ndim - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
    size = np.maximum(np.abs(terms), 1).sum(axes).reshape(shape)
    assert (found.shape, found.dtype) == (shape, dtype)
    expected = terms.sum(axes).reshape(shape)
    assert_allclose(found / size, expected / size, 0, 8 * np.finfo(dtype).eps)


WHOLE = (3, 70, 400)


@pytest.mark.parametrize(
    ("dtype", "prepared", "outputs"),
    [
        ("float64", [(), (70, 1)], {0: WHOLE, 1: WHOLE, 2: (400,)}),
        ("float32", [(400,), (400,)], {2: (), 0: (3, 1, 1), 1: (70, 400)}),
        ("float64", [(3, 1, 1), WHOLE], {1: WHOLE}),
        ("float32", [(400,), ()], {2: WHOLE, 0: WHOLE}),
    ],
)
def test_five_inputs_and_any_of_three_outputs(run_map, dtype, prepared, outputs):
    rng = np.random.default_rng(0)
    a = rng.random(WHOLE[::-1]).astype(dtype).T
    b, c = rng.integers(0, 9, (70, 1), np.int16), rng.random(400).astype(np.float16)
    inputs = [a, b, c, *(np.array(1 + rng.random(shape), dtype) for shape in prepared)]
    signature = signature_of("special/five_to_three", dtype, [0] * 5, dict.fromkeys(outputs, False))
    results = run_map(signature, inputs, list(outputs.values()))
    a, b, c, d, e = np.broadcast_arrays(*(x.astype(np.float64) for x in inputs))
    terms = (a + b) * c + d, a * e, np.log(d) * b
    for found, (number, shape) in zip(results, outputs.items(), strict=True):
        _assert_sums(found, terms[number], shape, dtype)


@pytest.mark.parametrize("length", [5, 4200])
@pytest.mark.parametrize(
    ("dtype", "rows", "temperatures", "outputs"),
    [
        ("float64", (2, 75), (), {0: (2, 75), 1: (2, 75)}),
        ("float32", (), (2, 1), {0: (2, 1), 1: ()}),
        ("float64", (2, 1), (75,), {1: (2, 1), 0: ()}),
    ],
)
def test_an_index_with_a_row(run_map, length, dtype, rows, temperatures, outputs):
    rng = np.random.default_rng(1)
    index = rng.integers(0, length, (2, 75))
    # Only the largest logit of a whole row keeps their exponentials in range.
    logits = rng.normal(size=(*rows, length)).astype(dtype)
    logits[..., 1:4] += 2048
    temperature = np.array(2.0 ** rng.integers(-1, 2, temperatures), dtype)
    cores = {number: number == 1 for number in outputs}
    shapes = [(*shape, length) if number else shape for number, shape in outputs.items()]
    signature = signature_of("special/pick_from_row", dtype, [0, 1, 0], cores)
    results = run_map(signature, [index, logits, temperature], shapes)
    scaled = np.broadcast_to(logits.astype(np.float64) / temperature[..., None], (2, 75, length))
    is_picked, logarithms = np.arange(length) == index[..., None], log_softmax(scaled, axis=-1)
    terms = (logarithms * is_picked).sum(-1), is_picked - np.exp(logarithms)
    for found, number, shape in zip(results, outputs, shapes, strict=True):
        _assert_sums(found, terms[number], shape, dtype)
