"""The densities and their gradients, against stored high-precision values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._cases.scores import DENSITIES, DENSITY_TOLERANCES, DensityCase, stored_values
from .._formats import FORMATS, Values
from .._probe import Code, Probe, arguments, require, require_close
from .registry import check, every, main, widest

Records = Sequence[Mapping[str, Any]]


def _stacked(records: Records, field: str) -> dict[str, Values]:
    return {name: np.array([r[field][name] for r in records]) for name in records[0][field]}


def _upload(probe: Probe, inputs: Mapping[str, Any]) -> dict[str, Code]:
    return {
        name: probe.array(np.array(x).tolist(), probe.dtype, name) for name, x in inputs.items()
    }


def _call(probe: Probe, method: str, inputs: Mapping[str, Any], *rest: Any, **options: Any) -> Code:
    parameters = arguments(**{name: value for name, value in inputs.items() if name != "x"})
    given = arguments(inputs["x"], *rest, **options)
    return probe.let(f"ar.{probe.operation}({parameters}).{method}({given})", "result")


def _require_near(probe: Probe, result: str, expected: Any, size: Any, what: str) -> None:
    rounded = FORMATS[probe.dtype].round(expected)
    allowed = DENSITY_TOLERANCES[probe.dtype] * size + 4 * FORMATS[probe.dtype].tiny
    require_close(probe.result(result), rounded, allowed, what)


def _size(*values: Any) -> Any:
    """The larger of 1 and the values' magnitudes."""
    return np.max(np.abs(np.broadcast_arrays(1, *values)), axis=0)


def _per_input(values: Values, like: Values) -> Values:
    """A value for each point, given an axis for each share if the points are rows."""
    return values.reshape(values.shape + (1,) * (like.ndim - values.ndim))


@check(DENSITIES, every)
def values(probe: Probe, case: DensityCase) -> None:
    records = stored_values(case.name, probe.dtype)
    inputs, logs = (
        _upload(probe, _stacked(records, "inputs")),
        np.array([r["value"] for r in records]),
    )
    _require_near(probe, _call(probe, "logpdf", inputs), logs, _size(logs), "logpdf")
    _require_near(
        probe, _call(probe, "pdf", inputs), np.exp(logs), np.exp(logs) * _size(logs), "pdf"
    )


@check(DENSITIES, every)
def gradients(probe: Probe, case: DensityCase) -> None:
    records = stored_values(case.name, probe.dtype)
    inputs, logs = (
        _upload(probe, _stacked(records, "inputs")),
        np.array([r["value"] for r in records]),
    )
    slopes, sizes = _stacked(records, "gradients"), _stacked(records, "sizes")
    of_log, of_density = (_call(probe, method, inputs) for method in ("logpdf_vjp", "pdf_vjp"))
    require(set(probe.value(of_log)) == set(slopes), f"the gradients are not {list(slopes)}")
    for name, slope in slopes.items():
        size, log = _size(slope, sizes[name]), _per_input(logs, slope)
        _require_near(probe, f"{of_log}[{name!r}]", slope, size, f"logpdf's gradient in {name}")
        # A density that underflows may be taken for 0.
        error = (
            np.exp(log) * _size(log) + FORMATS[probe.dtype].tiny / DENSITY_TOLERANCES[probe.dtype]
        )
        what = f"pdf's gradient in {name}"
        _require_near(probe, f"{of_density}[{name!r}]", np.exp(log) * slope, error * size, what)


@check(DENSITIES, main)
def summed_gradients(probe: Probe, case: DensityCase) -> None:
    """(k, 1) parameters score a (k, n) batch, and each gradient takes its input's shape."""
    records, n = stored_values(case.name, probe.dtype)[:3], 1500
    columns = {name: x[:, None] for name, x in _stacked(records, "inputs").items()}
    inputs = _upload(probe, {name: x for name, x in columns.items() if name != "x"})
    inputs["x"] = probe.array(Code(f"np.repeat({columns['x'].tolist()}, {n}, axis=1)"), probe.dtype)
    cotangent = probe.array(Code(f"np.arange({n}) % 7 / 8"), probe.dtype, "cotangent")
    weights = probe.host(cotangent).astype(np.float64)
    result, sizes = _call(probe, "logpdf_vjp", inputs, cotangent), _stacked(records, "sizes")
    for name, slope in _stacked(records, "gradients").items():
        factor = _per_input(weights, slope[0][None]) if name == "x" else weights.sum()
        size = _size(slope, sizes[name])[:, None] * _size(factor)
        what = f"the gradient in {name}"
        _require_near(probe, f"{result}[{name!r}]", slope[:, None] * factor, size, what)


@check(DENSITIES, widest)
def scalar_parameters(probe: Probe, case: DensityCase) -> None:
    """Python numbers score a view with gaps, and ``wrt`` picks one gradient."""
    record, n = stored_values(case.name, probe.dtype)[0], 40
    x, name = record["inputs"]["x"], list(case.parameters)[-1]
    spread = probe.array(Code(f"np.array([{x}, np.full_like({x}, nan)] * {n})"), probe.dtype)
    inputs = record["inputs"] | {"x": Code(f"{spread}[::2, ...]")}
    if isinstance(inputs[name], list):
        inputs[name] = probe.array(inputs[name], probe.dtype)
    logs = np.full(n, record["value"])
    _require_near(probe, _call(probe, "logpdf", inputs), logs, _size(logs), "logpdf")
    result = _call(probe, "logpdf_vjp", inputs, wrt=[name])
    require(list(probe.value(result)) == [name], "wrt is not followed")
    slope = np.array(record["gradients"][name])
    size = n * _size(slope, record["sizes"][name])
    _require_near(probe, f"{result}[{name!r}]", n * slope, size, f"the gradient in {name}")


@check(DENSITIES, main)
def edges(probe: Probe, case: DensityCase) -> None:
    """The edges take their limits. Outside there is no density and no gradient. NaN gives NaN."""
    unknown = (*case.outside[0][:-1], np.full(np.shape(case.outside[0][-1]), math.nan), math.nan)
    rows = [*case.edges, *((*point, -math.inf) for point in case.outside), unknown]
    *columns, logs = (np.array(column, np.float64) for column in zip(*rows, strict=True))
    inputs = _upload(probe, dict(zip([*case.parameters, "x"], columns, strict=True)))
    _require_near(probe, _call(probe, "logpdf", inputs), logs, _size(logs), "logpdf")
    _require_near(probe, _call(probe, "pdf", inputs), np.exp(logs), _size(np.exp(logs)), "pdf")
    result = _call(probe, "logpdf_vjp", inputs)
    for name in probe.value(result):
        slope = probe.host(f"{result}[{name!r}]")
        outside = slope[len(case.edges) : -1]
        require_close(outside, np.zeros_like(outside), 0, f"the gradient in {name} outside")
        if name == "lam":
            require_close(slope[0], -1, 0, "the gradient in lam at lam = x = 0")


@check(DENSITIES, widest)
def errors(probe: Probe, case: DensityCase) -> None:
    good = dict(stored_values(case.name, probe.dtype)[0]["inputs"])
    x = probe.array([good.pop("x")] * 4, probe.dtype)
    for name, bad in case.parameters.items():
        for value in bad, np.full(np.shape(bad), math.nan).tolist():
            probe.refuses(f"ar.{case.name}({arguments(**good | {name: value})})", ValueError, name)
    method = f"ar.{case.name}({arguments(**good)}).logpdf_vjp"
    probe.refuses(f"{method}({x}, wrt=['size'])", ValueError, "size")
    cotangent = probe.array([1, 2, 3], probe.dtype)
    probe.refuses(f"{method}({x}, {cotangent})", ValueError, "cotangent")


@check([case for case in DENSITIES if case.name in ("stats.Gamma", "stats.Exponential")], main)
def by_rate(probe: Probe, case: DensityCase) -> None:
    record = stored_values(case.name, probe.dtype)[0]
    inputs = dict(record["inputs"])
    scale = inputs.pop("scale")
    arrays = _upload(probe, {name: [x] for name, x in (inputs | {"rate": 1 / scale}).items()})
    logs, slope = [record["value"]], [-(scale**2) * record["gradients"]["scale"]]
    _require_near(probe, _call(probe, "logpdf", arrays), logs, _size(logs), "logpdf")
    size = _size(slope, scale**2 * record["sizes"]["scale"])
    result = _call(probe, "logpdf_vjp", arrays)
    _require_near(probe, f"{result}['rate']", slope, size, "the gradient in rate")
