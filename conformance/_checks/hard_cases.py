"""Inputs of the kinds on which samplers are known to go wrong."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytest
from scipy import special

from .._cases.samplers import SAMPLERS, SamplerCase
from .._formats import FORMATS, HALVES, INTEGERS, Values
from .._probe import Code, Probe, require, require_close
from .._statistics import require_shares
from .distribution import require_law
from .registry import check, every, only


def _on(name: str, *dtypes: str) -> Callable[[Any], Any]:
    cases = [case for case in SAMPLERS if case.name == name]
    return check(cases, only(*dtypes) if dtypes else every)


def _many(probe: Probe, *point: Any, **options: Any) -> Values:
    return probe.draw(*point, size=8 * probe.settings.draws, **options)


def _require(probe: Probe, events: Mapping[str, tuple[Values, float]]) -> None:
    """Each event is a mask over the same draws, with its probability."""
    masks, shares = zip(*events.values(), strict=True)
    counts = dict(zip(events, map(np.count_nonzero, masks), strict=True))
    require_shares(counts, masks[0].size, shares, probe.alarm_rate())


@_on("standard_gamma", "float32")
def subnormal_draws(probe: Probe, case: SamplerCase) -> None:
    x = _many(probe, 2.0**-7)
    if not probe.is_exact and not np.any((x > 0) & (x < FORMATS["float32"].tiny)):
        pytest.skip("the library flushes subnormal numbers")
    _require(probe, {"below 2**-140": (x < 2.0**-140, special.gammainc(2.0**-7, 2.0**-140))})


@_on("beta", "float64", "float32")
def tiny_shapes(probe: Probe, case: SamplerCase) -> None:
    x = probe.draw(0.002, 0.002, size=2 * probe.settings.draws)
    middle = 1 - 2 * special.betainc(0.002, 0.002, 0.1)
    _require(probe, {"NaN": (np.isnan(x), 0), "in (0.1, 0.9)": ((x > 0.1) & (x < 0.9), middle)})


@_on("dirichlet", "float64")
def tiny_shares(probe: Probe, case: SamplerCase) -> None:
    x = probe.draw([0.004, 0.004], size=probe.settings.draws)
    share = special.betainc(0.004, 0.004, 1e-100)
    _require(probe, {f"column {i} below 1e-100": (x[:, i] < 1e-100, share) for i in (0, 1)})


def _residues(x: Values) -> dict[str, tuple[Values, float]]:
    return {f"{r} modulo {m}": (x % m == r, 1 / m) for m in (2, 3, 4) for r in range(m)}


@_on("poisson", "int64")
def huge_rate(probe: Probe, case: SamplerCase) -> None:
    """Counts past 2**53 have the right spread, and their last bits are random."""
    probe.needs("float64")
    x = _many(probe, 3e16)
    require_law(probe, case, (3e16,), x)
    _require(probe, _residues(x))


@_on("binomial", "int64")
def huge_trials(probe: Probe, case: SamplerCase) -> None:
    probe.needs("float64")
    _require(probe, _residues(probe.draw(2**62, 0.25, size=probe.settings.draws)))
    require_law(probe, case, (5 * 10**16, 4e-17), _many(probe, 5 * 10**16, 4e-17))


@_on("geometric", "int64")
@_on("zipf", "int64")
@_on("logseries", "int64")
def last_bits(probe: Probe, case: SamplerCase) -> None:
    """Counts that are too large for a float to resolve still take every value."""
    probe.needs("float64")
    parameter = {"geometric": 1e-17, "zipf": 1.01, "logseries": 1 - 2.0**-53}[case.name]
    x = probe.draw(parameter, size=probe.settings.draws)
    for low, high in (2**24, 2**32), (2**32, 2**50), (2**50, 2**63 - 1):
        if (inside := x[(x >= low) & (x < high)]).size:
            _require(probe, _residues(inside))


@_on("negative_binomial", "int64", "int8")
def counts_never_wrap(probe: Probe, case: SamplerCase) -> None:
    n = 4e18 if probe.dtype == "int64" else 20.0
    call = f"ar.negative_binomial({probe.key}, {n}, 0.125, dtype={probe.dtype!r}, **where)"
    probe.refuses(call, ValueError)


@_on("poisson", "int32")
def infinite_rate(probe: Probe, case: SamplerCase) -> None:
    for bad in math.nan, math.inf:
        probe.refuses(f"ar.poisson({probe.key}, [2.0, {bad}], **where)", ValueError, "lam")


@_on("uniform")
def narrow_range(probe: Probe, case: SamplerCase) -> None:
    """A range of four floats gives each as often, and never its upper end."""
    low = 2.0 ** (FORMATS[probe.dtype].digits - 3)
    x = probe.draw(low, low + 1, size=probe.settings.draws).astype(np.float64)
    _require(probe, {f"low + {i / 4}": (x == low + i / 4, 0.25 * (i < 4)) for i in range(5)})


@_on("random", *HALVES)
def never_one(probe: Probe, case: SamplerCase) -> None:
    x = _many(probe)
    _require(probe, {"equal to 1": (x == 1, 0), "below 0.5": (x < 0.5, 0.5)})


@_on("standard_exponential", "float32", "float16")
def never_zero(probe: Probe, case: SamplerCase) -> None:
    """A uniform of 24 bits would give a zero once in 2**24 draws."""
    n = 8 * probe.settings.draws
    for first in range(0, 2**26 if probe.settings.is_thorough else n, n):
        x = probe.draw(size=2**40, region=slice(first, first + n))
        require(x.min() > 0, "drew 0")


@_on("standard_normal", *HALVES)
def tails_of_halves(probe: Probe, case: SamplerCase) -> None:
    x = _many(probe)
    # What lies within half a gap of 4 is rounded to it.
    share = 2 * special.ndtr(-4 - FORMATS[probe.dtype].spacing(4.0) / 2)
    _require(probe, {"beyond 4 or -4": (np.abs(x) > 4, share)})


@_on("integers", *INTEGERS)
def unbiased(probe: Probe, case: SamplerCase) -> None:
    """Over three quarters of a word, a remainder favours low values and a product each third."""
    limits = np.iinfo(probe.dtype)
    for bits in sorted({limits.bits, min(limits.bits, 32)}):
        low, third = (-(2 ** (bits - 1)) if limits.min else 0), 2 ** (bits - 2)
        x = probe.draw(low, low + 3 * third, size=probe.settings.draws // 4)
        _require(probe, {"in the lowest third": (x < low + third, 1 / 3), **_residues(x)})


@_on("integers")
def whole_range(probe: Probe, case: SamplerCase) -> None:
    """With ``endpoint``, every bit of the dtype is random."""
    is_bool = probe.dtype == "bool"
    limits = np.iinfo("uint8" if is_bool else probe.dtype)
    high, bits = (1, 1) if is_bool else (int(limits.max), limits.bits)
    x = probe.draw(int(limits.min), high, size=4096, endpoint=True).astype(np.uint64)
    _require(probe, {f"bit {i} set": (x >> np.uint64(i) & 1 == 1, 0.5) for i in range(bits)})


@_on("integers", "bool")
def past_two_billion_elements(probe: Probe, case: SamplerCase) -> None:
    if not probe.settings.is_thorough or probe.target.is_generic:
        pytest.skip("2**31 elements are drawn only by kernels, at the thorough level")
    n, run = 2**31 + 2**20, 2**16
    whole = probe.call(0, 2, size=n, dtype="bool")
    start, end = (probe.host(f"{whole}[{first}:{first + run}]") for first in (0, 2**31))
    _require(probe, {"equal to the start": (start == end, 0.5)})
    last = probe.draw(0, 2, size=n, region=slice(n - run, n))
    require_close(probe.host(f"{whole}[{n - run}:]"), last, 0, "the last elements")


@_on("uniform", "float32")
def broadcast_elements_differ(probe: Probe, case: SamplerCase) -> None:
    low, high = (probe.array(Code(x), probe.dtype) for x in ("np.zeros((4, 1))", "np.ones(3)"))
    x = probe.draw(low, high)
    require(x.shape == (4, 3), f"the shape is {x.shape}")
    # Two of 12 float32 draws are equal once in 250,000 calls.
    require(np.unique(x).size >= 11, "broadcast elements share their draws")
