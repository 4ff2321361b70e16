"""In a batch of keys, as ``vmap`` makes, each member gets the draws that it would get alone."""

from itertools import cycle
from typing import Any

import numpy as np
import pytest

from .._cases.arrangements import CHOICE, PERMUTATION, SHUFFLED_INDEX, ArrangementCase
from .._cases.distributions import OTHER_FORMS, DistributionCase
from .._cases.samplers import SAMPLERS, SamplerCase
from .._cases.scores import stored_values
from .._cases.sequences import SOBOL
from .._probe import Code, Probe, arguments, require
from .parameters import BROADCASTING, gathered, mixable
from .registry import check, computed, main, sparing, widest
from .scoring import made

# multivariate_normal is a product of the draws of standard_normal, and has no kernel.
_SAMPLERS = [case for case in SAMPLERS if case.name != "multivariate_normal"]


def _batches(probe: Probe) -> list[tuple[tuple[int, ...], Any]]:
    """Each batch's shape, with the size of a member's draw.

    Where each key draws only a few values, a kernel may work across the keys.
    """
    return [((2, 9), 3), *[((3,), (2, 151))] * (not probe.settings.is_brief)]


def _keys(probe: Probe, count: int) -> Code:
    with probe.aside():
        return probe.let(f"ar.split({probe.key}, {count})", "keys")


def _require_apart(probe: Probe, function: str, members: str, shape: tuple[int, ...]) -> None:
    if probe.target.is_lazy or probe.target.is_generic:
        pytest.skip("only kernels for arrays in memory take batches of keys")
    probe.use("aapi_random.conformance._key_batches", "batched")
    steps = probe.let(f"batched({function}, {members}, {shape})", "steps")
    require(probe.value(steps), "the call drew nothing")
    for i, (_, alone) in enumerate(probe.value(steps)):
        actual = probe.host(f"{steps}[{i}][0]")
        expected = np.array([probe.host(f"{steps}[{i}][1][{j}]") for j in range(len(alone))])
        probe.require_same(actual, expected, f"the draws of a batch of the shape {shape}")


def _require_keys_apart(probe: Probe, call: str, shape: tuple[int, ...]) -> None:
    keys = _keys(probe, int(np.prod(shape)))
    _require_apart(probe, f"lambda key: {call}", f"[[key] for key in {keys}]", shape)


@check(_SAMPLERS, sparing(main))
def keys(probe: Probe, case: SamplerCase) -> None:
    for (shape, size), point in zip(_batches(probe), cycle(mixable(probe, case))):
        given = arguments(*point, size=size, dtype=probe.dtype)
        _require_keys_apart(probe, f"ar.{case.name}(key, {given}, **where)", shape)


@check(BROADCASTING, sparing(widest))
def parameters(probe: Probe, case: SamplerCase) -> None:
    """Each member has its own parameters, with a key of its own or with one that all share."""
    points, split = mixable(probe, case), _keys(probe, 3)
    own = [gathered(probe, points, f"np.arange({i}, {i + 5}) % {len(points)}") for i in range(3)]
    call = f"lambda *given: ar.{case.name}(*given, size=(2, 5), dtype={probe.dtype!r}, **where)"
    for places in [(0, 1, 2), *[(0, 0, 0)] * (not probe.settings.is_brief)]:
        members = [[Code(f"{split}[{i}]"), *rest] for i, rest in zip(places, own, strict=True)]
        _require_apart(probe, call, repr(members), (3,))


@check([SOBOL], sparing(computed))
def scramblings(probe: Probe, case: ArrangementCase) -> None:
    for shape, size in ((2, 9), (3, 2)), ((3,), (61, 5)):
        _require_keys_apart(probe, f"ar.sobol(key, {size}, dtype={probe.dtype!r}, **where)", shape)


@check(OTHER_FORMS, sparing(widest))
def samples(probe: Probe, case: DistributionCase) -> None:
    law = made(probe, stored_values(case.stored_name, probe.dtype)[0]["inputs"])
    for shape, size in _batches(probe):
        _require_keys_apart(probe, f"{law}.sample(key, {size}, **where)", shape)


def _calls(case: ArrangementCase, dtype: str) -> tuple[str, ...]:
    return case.known_calls


@check([CHOICE, PERMUTATION], sparing(computed), _calls)
def arrangements(probe: Probe, case: ArrangementCase, call: str) -> None:
    _require_keys_apart(probe, f"ar.{call}", (2, 2))


@check([SHUFFLED_INDEX], sparing(computed))
def orders(probe: Probe, case: ArrangementCase) -> None:
    _require_keys_apart(probe, "ar.shuffled_index(key, range(17), 17, **where)", (2, 9))


@check([PERMUTATION], computed)
def derived_keys(probe: Probe, case: ArrangementCase) -> None:
    for call in "ar.split(key, 3)", "ar.fold_in(key, 7)":
        _require_keys_apart(probe, call, (2, 9))
