"""Each of an array of keys gets the draws that it gets alone, and each index those of its place."""

import math
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np

from .._cases.arrangements import CHOICE, PERMUTATION, SHUFFLED_INDEX, ArrangementCase
from .._cases.distributions import OTHER_FORMS, DistributionCase
from .._cases.samplers import SAMPLERS, SamplerCase
from .._cases.scores import stored_values
from .._cases.sequences import SOBOL
from .._probe import Code, Probe, arguments
from .parameters import BROADCASTING, gathered, mixable
from .registry import check, computed, main, sparing, widest
from .scoring import made

Shape = tuple[int, ...]
# From the code for a key or keys, and their shape without the words, to the code of a call.
Calling = Callable[[str, Shape], str]

# multivariate_normal is a product of the draws of standard_normal, and has no kernel.
_SAMPLERS = [case for case in SAMPLERS if case.name != "multivariate_normal"]
_ARRANGEMENTS = {
    "choice": (
        ("choice({}, 1000, {}, **where)", 50),
        ("choice({}, 4, {}, p=[0.125, 0.5, 0.0, 0.375], **where)", 50),
        ("choice({}, 100, {}, replace=False, **where)", 26),
        ("choice({}, 100, {}, replace=False, **where)", 25),
        ("choice({}, 4, {}, replace=False, p=[0.25, 0.125, 0.125, 0.5], **where)", 3),
    ),
    "permutation": (("permutation({}, 10, **where)", 0), ("permutation({}, 2000, **where)", 0)),
}


def _batches(probe: Probe) -> list[tuple[Shape, Shape]]:
    """Each batch's shape, with the size of a member's draw.

    Where each key draws only a few values, a kernel may work across the keys.
    """
    return [((2, 9), (3,)), *[((3,), (2, 151))] * (not probe.settings.is_brief)]


def _keys(probe: Probe, shape: Shape) -> Code:
    """Keys in NumPy, with negative strides."""
    with probe.aside():
        listed = f"ar.split({probe.key}, {math.prod(shape)})"
        return probe.let(f"np.flip(np.flip({listed}).copy()).reshape({(*shape, 4)})", "keys")


def _require_apart(probe: Probe, together: str, alone: list[str], shape: Shape) -> None:
    actual = probe.host(probe.let(together))
    expected = np.array([probe.host(probe.let(call)) for call in alone])
    expected = expected.reshape(shape + expected.shape[1:])
    probe.require_same(actual, expected, f"the draws of keys of the shape {shape}")


def _require_keys_apart(probe: Probe, call: Calling, shape: Shape) -> None:
    keys = _keys(probe, shape)
    alone = [call(f"{keys}[{at}]", ()) for at in np.ndindex(shape)]
    _require_apart(probe, call(keys, shape), alone, shape)


@check(_SAMPLERS, sparing(main))
def keys(probe: Probe, case: SamplerCase) -> None:
    for (shape, size), point in zip(_batches(probe), cycle(mixable(probe, case))):

        def call(key: str, batch: Shape, size: Shape = size, point: Any = point) -> str:
            given = arguments(*point, size=batch + size, dtype=probe.dtype)
            return f"ar.{case.name}({key}, {given}, **where)"

        _require_keys_apart(probe, call, shape)


@check(BROADCASTING, sparing(widest))
def parameters(probe: Probe, case: SamplerCase) -> None:
    """Each member has its own parameters, with a key of its own or with one that all share."""
    points, own_keys = mixable(probe, case), _keys(probe, (3,))
    turns = f"(np.arange(3).reshape(3, 1, 1) + np.arange(5)) % {len(points)}"
    together = gathered(probe, points, turns)
    each = [gathered(probe, points, f"({turns})[{i}]") for i in range(3)]
    shared = probe.let(f"np.broadcast_to({own_keys}[0], (3, 4))", "shared")

    def call(key: str, given: Any, size: Shape) -> str:
        return f"ar.{case.name}({key}, {arguments(*given, size=size, dtype=probe.dtype)}, **where)"

    for keys in [own_keys, *[shared] * (not probe.settings.is_brief)]:
        alone = [call(f"{keys}[{i}]", given, (2, 5)) for i, given in enumerate(each)]
        _require_apart(probe, call(keys, together, (3, 2, 5)), alone, (3,))


@check([SOBOL], sparing(computed), lambda *_: [((2, 9), (3, 2)), ((3,), (61, 5))])
def scramblings(probe: Probe, case: ArrangementCase, variant: tuple[Shape, Shape]) -> None:
    (shape, size), options = variant, f"dtype={probe.dtype!r}, **where"
    _require_keys_apart(probe, lambda key, own: f"ar.sobol({key}, {own + size}, {options})", shape)


@check([SHUFFLED_INDEX], sparing(computed))
def orders(probe: Probe, case: ArrangementCase) -> None:
    def call(key: str, batch: Shape) -> str:
        index = np.arange(17).reshape(*[1] * len(batch), 17).tolist()
        return f"ar.shuffled_index({key}, {index}, 17, **where)"

    _require_keys_apart(probe, call, (2, 9))


@check(OTHER_FORMS, sparing(widest))
def samples(probe: Probe, case: DistributionCase) -> None:
    law = made(probe, stored_values(case.stored_name, probe.dtype)[0]["inputs"])
    for shape, size in _batches(probe):

        def call(key: str, batch: Shape, size: Shape = size) -> str:
            return f"{law}.sample({key}, {batch + size}, **where)"

        _require_keys_apart(probe, call, shape)


@check([CHOICE, PERMUTATION], sparing(computed), lambda case, _: _ARRANGEMENTS[case.name])
def arrangements(probe: Probe, case: ArrangementCase, variant: tuple[str, int]) -> None:
    call, picks = variant
    _require_keys_apart(probe, lambda key, batch: "ar." + call.format(key, (*batch, picks)), (2, 2))


@check([PERMUTATION], computed)
def derived_keys(probe: Probe, case: ArrangementCase) -> None:
    """Keys are derived on the device from keys and ids there, and on the CPU one by one."""
    keys, ids = _keys(probe, (2, 9)), [0, 7, 2**31 - 1]
    ids += [2**48, 2**63 - 1] * ("int64" in probe.target.dtypes)
    placed = probe.array(Code(f"{keys}[:, :, None].view('int32')"), "int32", "placed")
    dtype, rows = "int64" if len(ids) > 3 else "int32", [[ids] * 9] * 2
    calls = {f"ar.split({placed}, 3)": "[ar.split(key, 3)]"}
    for layout in probe.layouts:
        call = f"ar.fold_in({placed}, {probe.laid_out(rows, dtype, layout, 'ids')})"
        calls[call] = f"[ar.fold_in(key, i) for i in {ids}]"
    for together, alone in calls.items():
        actual = probe.host(probe.let(together))
        with probe.aside():
            expected = probe.let(f"np.array([[{alone} for key in row] for row in {keys}])")
        probe.require_same(actual, probe.value(expected), "the derived keys")


@check(_SAMPLERS, sparing(widest))
def indices(probe: Probe, case: SamplerCase) -> None:
    """A region with arrays has the values that NumPy finds at those indices of the whole draw."""
    point, rows, columns = mixable(probe, case)[0], [[6] * 4, [0] * 4, [-2] * 4], [4, -5, 1, 1]
    expected = probe.draw(*point, size=(7, 9, 5))[rows, 1:8, columns]
    for layout in probe.layouts:
        arrays = probe.laid_out(rows, "int32", layout), probe.laid_out(columns, "int16", layout)
        region = Code("({}, slice(1, 8), {})".format(*arrays))
        part = probe.draw(*point, size=(7, 9, 5), region=region)
        probe.require_same(part, expected, f"the draws at {layout} indices")
