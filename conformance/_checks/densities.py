"""The densities and their gradients, against stored high-precision values."""

import math
from typing import Any

import numpy as np

from .._cases.distributions import DISTRIBUTIONS, DistributionCase, in_each_form
from .._cases.scores import DENSITY_TOLERANCES, stored_values
from .._formats import FORMATS
from .._probe import Code, Probe, arguments, require, require_close
from .registry import check, every, main, widest
from .scoring import call, column, padded, per_input, require_near, stacked, upload

_CASES = in_each_form(DISTRIBUTIONS)


def _size(*values: Any) -> Any:
    """The larger of 1 and the values' magnitudes."""
    return np.max(np.abs(np.broadcast_arrays(1, *values)), axis=0)


@check(_CASES, every)
def values(probe: Probe, case: DistributionCase) -> None:
    records = padded(stored_values(case.stored_name, probe.dtype))
    inputs, logs = upload(probe, stacked(records, "inputs")), column(records, "value")
    require_near(probe, call(probe, "logpdf", inputs), logs, _size(logs), "logpdf")
    require_near(probe, call(probe, "pdf", inputs), np.exp(logs), np.exp(logs) * _size(logs), "pdf")


@check(_CASES, every)
def gradients(probe: Probe, case: DistributionCase) -> None:
    records = padded(stored_values(case.stored_name, probe.dtype))
    inputs, logs = upload(probe, stacked(records, "inputs")), column(records, "value")
    slopes, sizes = stacked(records, "gradients"), stacked(records, "sizes")
    of_log, of_density = (call(probe, method, inputs) for method in ("logpdf_vjp", "pdf_vjp"))
    require(set(probe.value(of_log)) == set(slopes), f"the gradients are not {list(slopes)}")
    for name, slope in slopes.items():
        size, log = _size(slope, sizes[name]), per_input(logs, slope)
        require_near(probe, f"{of_log}[{name!r}]", slope, size, f"logpdf's gradient in {name}")
        # A density that underflows may be taken for 0.
        error = (
            np.exp(log) * _size(log) + FORMATS[probe.dtype].tiny / DENSITY_TOLERANCES[probe.dtype]
        )
        what = f"pdf's gradient in {name}"
        require_near(probe, f"{of_density}[{name!r}]", np.exp(log) * slope, error * size, what)


@check(_CASES, main)
def summed_gradients(probe: Probe, case: DistributionCase) -> None:
    """(k, 1) parameters score a (k, n) batch, and each gradient takes its input's shape."""
    records, n = stored_values(case.stored_name, probe.dtype)[:3], 1500
    columns = {name: x[:, None] for name, x in stacked(records, "inputs").items()}
    inputs = upload(probe, {name: x for name, x in columns.items() if name != "x"})
    inputs["x"] = probe.array(Code(f"np.repeat({columns['x'].tolist()}, {n}, axis=1)"), probe.dtype)
    cotangent = probe.array(Code(f"np.arange({n}) % 7 / 8"), probe.dtype, "cotangent")
    weights = probe.host(cotangent).astype(np.float64)
    result, sizes = call(probe, "logpdf_vjp", inputs, cotangent), stacked(records, "sizes")
    for name, slope in stacked(records, "gradients").items():
        factor = per_input(weights, slope[0][None]) if name == "x" else weights.sum()
        size = _size(slope, sizes[name])[:, None] * _size(factor)
        what = f"the gradient in {name}"
        require_near(probe, f"{result}[{name!r}]", slope[:, None] * factor, size, what)


@check(_CASES, widest)
def scalar_parameters(probe: Probe, case: DistributionCase) -> None:
    """Python numbers score a view with gaps, and ``wrt`` picks one gradient."""
    record, n = stored_values(case.stored_name, probe.dtype)[0], 40
    x, name = record["inputs"]["x"], ["x", *(n for n in record["gradients"] if n != "x")][-1]
    spread = probe.array(Code(f"np.array([{x}, np.full_like({x}, nan)] * {n})"), probe.dtype)
    inputs = record["inputs"] | {"x": Code(f"{spread}[::2, ...]")}
    inputs |= upload(probe, {key: row for key, row in inputs.items() if isinstance(row, list)})
    logs = np.full(n, record["value"])
    require_near(probe, call(probe, "logpdf", inputs), logs, _size(logs), "logpdf")
    result = call(probe, "logpdf_vjp", inputs, wrt=[name])
    require(list(probe.value(result)) == [name], "wrt is not followed")
    slope = np.array(record["gradients"][name])
    total = np.stack([slope] * n) if name == "x" else n * slope
    size = n * _size(slope, record["sizes"][name])
    require_near(probe, f"{result}[{name!r}]", total, size, f"the gradient in {name}")


@check(_CASES, main)
def edges(probe: Probe, case: DistributionCase) -> None:
    """The edges take their limits. Outside there is no density and no gradient. NaN gives NaN."""
    unknown = (*case.outside[0][:-1], np.full(np.shape(case.outside[0][-1]), math.nan), math.nan)
    rows = [*case.edges, *((*point, -math.inf) for point in case.outside), unknown]
    *columns, logs = (np.array(each, np.float64) for each in zip(*padded(rows), strict=True))
    inputs = upload(probe, dict(zip([*case.parameters, "x"], columns, strict=True)))
    require_near(probe, call(probe, "logpdf", inputs), logs, _size(logs), "logpdf")
    require_near(probe, call(probe, "pdf", inputs), np.exp(logs), _size(np.exp(logs)), "pdf")
    result = call(probe, "logpdf_vjp", inputs)
    for name in probe.value(result):
        slope = probe.host(f"{result}[{name!r}]")
        outside = slope[len(case.edges) : len(rows) - 1]
        require_close(outside, np.zeros_like(outside), 0, f"the gradient in {name} outside")
        if name == "lam":
            require_close(slope[0], -1, 0, "the gradient in lam at lam = x = 0")


@check(_CASES, main)
def missing_data(probe: Probe, case: DistributionCase) -> None:
    """A point whose cotangent is 0 has no gradient, even if it is NaN."""
    records = padded(stored_values(case.stored_name, probe.dtype)[:3])
    given, is_missing = stacked(records, "inputs"), np.arange(len(records)) % 4 == 1
    given["x"] = np.where(per_input(is_missing, given["x"]), math.nan, given["x"])
    cotangent = probe.array((1.0 - is_missing).tolist(), probe.dtype, "cotangent")
    inputs = upload(probe, given)
    for method in "logpdf_vjp", "pdf_vjp":
        result = call(probe, method, inputs, cotangent)
        for name in probe.value(result):
            slope = probe.host(f"{result}[{name!r}]")
            require(np.isfinite(slope).all(), f"{method} is not finite in {name}")
            require_close(slope[is_missing], 0 * slope[is_missing], 0, f"{method} in {name}")


@check(_CASES, widest)
def errors(probe: Probe, case: DistributionCase) -> None:
    good = dict(stored_values(case.stored_name, probe.dtype)[0]["inputs"])
    x = probe.array([good.pop("x")] * 4, probe.dtype)
    for name, bad in case.parameters.items():
        for value in bad, np.full(np.shape(bad), math.nan).tolist():
            probe.refuses(f"ar.{case.name}({arguments(**good | {name: value})})", ValueError, name)
    method = f"ar.{case.name}({arguments(**good)}).logpdf_vjp"
    probe.refuses(f"{method}({x}, wrt=['size'])", ValueError, "size")
    cotangent = probe.array([1, 2, 3], probe.dtype)
    probe.refuses(f"{method}({x}, {cotangent})", ValueError, "cotangent")
