"""logsumexp and its gradient, against stored high-precision values and closed forms."""

from collections.abc import Mapping
from math import inf, log, nan
from typing import Any

import numpy as np

from .._cases.scores import (
    LOGSUMEXP,
    LOGSUMEXP_TOLERANCES,
    LOGSUMEXP_VJP,
    ReductionCase,
    stored_values,
)
from .._formats import FORMATS
from .._probe import Code, Probe, arguments, require_close
from .registry import check, every, main, widest

Record = Mapping[str, Any]


def _records(case: ReductionCase, dtype: str) -> list[dict[str, Any]]:
    return stored_values("logsumexp", dtype)


def _call(probe: Probe, *positional: Any, **keywords: Any) -> Code:
    return probe.let(f"ar.{probe.operation}({arguments(*positional, **keywords)})", "result")


def _require_near(probe: Probe, result: str, expected: Any, what: str, floor: float = 1) -> None:
    """The error is relative to the larger of the value and ``floor``."""
    allowed = LOGSUMEXP_TOLERANCES[probe.dtype] * np.maximum(np.abs(expected), floor)
    rounded = FORMATS[probe.dtype].round(expected)
    require_close(probe.result(result), rounded, allowed + FORMATS[probe.dtype].tiny, what)


def _arguments(probe: Probe, record: Record) -> dict[str, Any]:
    inputs = {name: probe.array(x, probe.dtype, name) for name, x in record["inputs"].items()}
    axis = record["axis"]
    return {**inputs, "axis": tuple(axis) if isinstance(axis, list) else axis}


@check([LOGSUMEXP], every, _records)
def values(probe: Probe, case: ReductionCase, record: Record) -> None:
    given = _arguments(probe, record)
    result = _call(probe, **given, return_sign=True)
    # A result near 0 keeps its relative accuracy when the largest term is exactly 1.
    floor = 0 if np.max(record["inputs"]["a"]) == 0 else 1
    _require_near(probe, f"{result}[0]", record["value"], "logsumexp", floor)
    _require_near(probe, f"{result}[1]", record["sign"], "the sign")
    kept = np.sum(record["inputs"]["a"], axis=given["axis"], keepdims=True).shape
    unsigned = np.where(np.less(record["sign"], 0), nan, record["value"]).reshape(kept)
    _require_near(probe, _call(probe, **given, keepdims=True), unsigned, "with keepdims", floor)


@check([LOGSUMEXP_VJP], every, _records)
def gradients(probe: Probe, case: ReductionCase, record: Record) -> None:
    given = _arguments(probe, record)
    shape = np.shape(record["value"])
    cotangent = np.reshape(np.arange(np.prod(shape)) % 3 * 0.75 - 0.5, shape)
    result = _call(probe, **given, cotangent=probe.array(cotangent.tolist(), probe.dtype))
    kept = np.sum(record["inputs"]["a"], axis=given["axis"], keepdims=True).shape
    for name, slope in record["gradients"].items():
        expected = np.array(slope) * cotangent.reshape(kept)
        _require_near(probe, f"{result}[{name!r}]", expected, f"the gradient in {name}")


@check([LOGSUMEXP, LOGSUMEXP_VJP], main)
def strides(probe: Probe, case: ReductionCase) -> None:
    record = next(r for r in _records(case, probe.dtype) if r["axis"] == -1)
    stored = np.repeat(np.transpose(record["inputs"]["a"]), 2, axis=0)
    stored[1::2] = nan
    view = Code(
        f"xp.permute_dims({probe.array(stored.tolist(), probe.dtype)}[::2, ...], (2, 1, 0))"
    )
    result = _call(probe, view, axis=-1)
    if case is LOGSUMEXP:
        _require_near(probe, result, record["value"], "logsumexp of a view")
    else:
        _require_near(probe, f"{result}['a']", record["gradients"]["a"], "the gradient of a view")


@check([LOGSUMEXP_VJP], main)
def broadcast_weights(probe: Probe, case: ReductionCase) -> None:
    """The gradient in weights that rows share is summed over the rows."""
    record = next(r for r in _records(case, probe.dtype) if r["axis"] == -1)
    a, b = probe.array(record["inputs"]["a"], probe.dtype), probe.array([1] * 5, probe.dtype)
    expected = np.sum(record["gradients"]["a"], axis=(0, 1))
    _require_near(probe, f"{_call(probe, a, axis=-1, b=b)}['b']", expected, "the gradient in b")


@check([LOGSUMEXP], every)
def limits(probe: Probe, case: ReductionCase) -> None:
    rows = probe.array([[-inf, -inf], [inf, inf], [inf, -inf], [-inf, 2], [nan, 1]], probe.dtype)
    _require_near(probe, _call(probe, rows, axis=1), [-inf, inf, inf, 2, nan], "infinite terms")
    nothing = probe.array([[], [], []], probe.dtype)
    _require_near(probe, _call(probe, nothing, axis=1), [-inf] * 3, "an empty sum")


@check([LOGSUMEXP_VJP], every)
def limits_of_gradients(probe: Probe, case: ReductionCase) -> None:
    rows = probe.array([[-inf, -inf], [-inf, 3]], probe.dtype)
    _require_near(probe, f"{_call(probe, rows, axis=1)}['a']", [[0, 0], [0, 1]], "the gradient")
    rows, mask = probe.array([[nan, 1], [2, 2]], probe.dtype), probe.array([0, 1], probe.dtype)
    result = _call(probe, rows, mask, axis=1)
    _require_near(probe, f"{result}['a']", [[0, 0], [0.5, 0.5]], "the gradient of a masked NaN")


@check([LOGSUMEXP], every)
def long_sums(probe: Probe, case: ReductionCase) -> None:
    """A running sum in the result's own dtype would stall."""
    n = 4 * probe.settings.draws
    a = probe.array(Code(f"-(np.arange({2 * n}) // 2 % 2.0).reshape({n}, 2)"), probe.dtype)
    expected = log(n / 2) + float(np.log1p(np.exp(-1)))
    _require_near(probe, _call(probe, a, axis=0), [expected] * 2, "a sum down long columns")
    _require_near(probe, _call(probe, a), expected + log(2), "a sum over everything")


@check([LOGSUMEXP, LOGSUMEXP_VJP], widest)
def errors(probe: Probe, case: ReductionCase) -> None:
    a, b = probe.array([[1, 2, 3]], probe.dtype), probe.array([1, 2], probe.dtype)
    for bad, naming in ("axis=2", "axis"), ("axis=(1, -1)", "axis"), (f"b={b}", "broadcast"):
        probe.refuses(f"ar.{case.name}({a}, {bad})", ValueError, naming)
