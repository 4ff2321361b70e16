"""Prints reference_values.txt: the textbook formulas and their derivatives, by mpmath."""

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import mpmath
import numpy as np
from mpmath import exp, log

from .._cases.distributions import DISTRIBUTIONS, DistributionCase, in_each_form
from . import print_lines
from .formulas import Formula, Textbook
from .points import points

_COMMENT = """
Made by: python -m aapi_random.conformance._data.make_reference_values
Each line: an operation, then its inputs, value and gradients as JSON, from 120 digits or more.
A gradient's size is that of its terms: the sum of |input * d gradient / d input| over the inputs.
"tails" are logcdf and logsf, and "tail_gradients" are those of the lesser.
"""
DIGITS = 120
Record = dict[str, Any]

_exact = np.frompyfunc(lambda value: mpmath.mpf(float(value)), 1, 1)


def _floats(values: Any) -> Any:
    return np.array(values, np.float64).tolist()


class _Flat:
    """A point's numbers in one list, and which of them the derivatives move."""

    def __init__(self, case: DistributionCase, point: Sequence[Any]) -> None:
        self.names = [*case.parameters, "x"]
        self.shapes = [np.shape(value) for value in point]
        self.values = [x for value in point for x in _exact(np.ravel(value))]
        owners = np.repeat(self.names, [np.size(value) for value in point])
        fixed = [*case.whole, *["x"] * case.is_count]
        finite = map(mpmath.isfinite, self.values)
        self.moved = [i for i, moves in enumerate(finite) if moves and owners[i] not in fixed]
        self.units = [abs(value) or 1 for value in self.values]

    def _grouped(self, values: Sequence[Any]) -> list[Any]:
        ends = list(accumulate(int(np.prod(shape)) for shape in self.shapes))
        parts = np.split(np.array(values, object), ends[:-1])
        return [part.reshape(shape)[()] for part, shape in zip(parts, self.shapes, strict=True)]

    def named(self, by_index: dict[int, Any]) -> Record:
        values = [by_index.get(i, 0) for i in range(len(self.values))]
        return dict(zip(self.names, map(_floats, self._grouped(values)), strict=True))

    def at(self, formula: Formula, *steps: tuple[int, Any]) -> Any:
        """The formula's value, with some numbers moved by so many of their units."""
        values = list(self.values)
        for i, step in steps:
            values[i] += self.units[i] * step
        return formula(*self._grouped(values))


def _slopes(formula: Formula, flat: _Flat) -> tuple[Record, Record]:
    """Each partial derivative, and the size of its terms."""
    h, centre = mpmath.mpf(2) ** -130, flat.at(formula)
    up, down = ({i: flat.at(formula, (i, step)) for i in flat.moved} for step in (h, -h))
    # What differences leave where a derivative is 0.
    noise = mpmath.mpf(10) ** (50 - mpmath.mp.dps)
    slopes = {i: mpmath.chop((up[i] - down[i]) / (2 * h), noise) / flat.units[i] for i in up}

    def second(i: int, j: int) -> Any:
        return abs(flat.at(formula, (i, h), (j, h)) - up[i] - up[j] + centre) / h**2

    sizes = {i: sum(second(i, j) for j in up if flat.values[j]) / flat.units[i] for i in up}
    return flat.named(slopes), flat.named({i: f"{float(x):.2g}" for i, x in sizes.items()})


def _tails(case: DistributionCase, law: Textbook, flat: _Flat) -> Record:
    assert law.tails
    pair = flat.at(law.tails)
    side, h = int(pair[1] < pair[0]), mpmath.mpf(2) ** -100
    logs = [log(pair[side]), mpmath.log1p(-pair[side])]
    record = {"tails": _floats(logs[::-1] if side else logs)}
    moved = flat.moved if case.is_count else flat.moved[:-1]
    # Above a count's greatest value there is no mass, and so no gradient.
    ratios = {i: flat.at(law.tails, (i, h))[side] / pair[side] for i in moved if pair[side]}
    slopes = {i: log(ratio) / h / flat.units[i] for i, ratio in ratios.items()}
    if not case.is_count:
        slopes[flat.moved[-1]] = (-1) ** side * exp(flat.at(law.log_density)) / pair[side]
    named = {name: x for name, x in flat.named(slopes).items() if name not in case.whole}
    return record | {"tail_gradients": named}


def at_point(case: DistributionCase, point: Sequence[Any]) -> Record:
    """The density and the tails at ``(*parameters, x)``, with their gradients."""
    law, flat = case.formulas, _Flat(case, point)
    # A step in the least input must not be lost beside the greatest, or beside 1.
    units = [1, *(flat.units[i] for i in flat.moved)]
    with mpmath.extradps(int(mpmath.log10(max(units) / min(units)))):
        both = _slopes(law.log_density, flat)
    slopes, sizes = ({k: x for k, x in named.items() if k not in case.whole} for named in both)
    inputs = dict(zip(flat.names, map(_floats, point), strict=True))
    value = float(flat.at(law.log_density))
    record = {"inputs": inputs, "value": value, "gradients": slopes, "sizes": sizes}
    return record | (_tails(case, law, flat) if law.tails else {})


def moments(case: DistributionCase, parameters: Sequence[Any]) -> Record:
    law, exact = case.formulas, list(map(_exact, parameters))
    mean, variance = law.moments(*exact)
    record = {"mean": mean, "var": variance, "support": law.support(*exact)}
    record |= {"entropy": law.entropy(*exact)} if law.entropy else {}
    inputs = dict(zip(case.parameters, map(_floats, parameters), strict=True))
    return {"inputs": inputs} | {name: _floats(value) for name, value in record.items()}


def _expectation(
    case: DistributionCase, own: Sequence[Any], other: Sequence[Any], digits: int
) -> Any:
    """The mean of the log-density, less that of another law if one is given."""
    law = case.formulas
    low, high = law.support(*own)

    def term(x: Any) -> Any:
        p = law.log_density(*own, x) if case.is_count or low < x < high else -mpmath.inf
        return exp(p) * (p - (law.log_density(*other, x) if other else 0)) if p > -300 else 0

    with mpmath.workdps(digits):
        if case.is_count:
            return sum(term(mpmath.mpf(k)) for k in range(int(low), int(min(high, 2000)) + 1))
        # A density's kinks lie at its parameters. Further out, exp(-exp(-x)) is slow to find.
        cuts = [x for x in {*own, *other} if low < x < high]
        is_steep = case.class_name in ("Gumbel", "GeneralizedExtremeValue")
        return mpmath.quad(term, sorted([max(low, -100) if is_steep else low, high, *cuts]))


def _kl(case: DistributionCase, own: Sequence[Any], other: Sequence[Any], digits: int = 28) -> Any:
    law = case.formulas
    if law.kl:
        return law.kl(*own, *other)
    (low, high), (least, greatest) = law.support(*own), law.support(*other)
    return mpmath.inf if low < least or high > greatest else _expectation(case, own, other, digits)


def _derived(case: DistributionCase, own: Record, towards: Record) -> Record:
    """What has no closed form. A pole or a heavy tail leaves the quadrature few of its digits."""
    other = {n: x + 1 if n in case.whole else (3 * x + towards[n]) / 4 for n, x in own.items()}
    first, second = (list(map(_exact, given.values())) for given in (own, other))
    record = {"inputs": own, "other": other, "kl": float(_kl(case, first, second, 64))}
    if "entropy" in case.lacks:
        record["entropy"] = float(-_expectation(case, first, [], 64))
    return record


def _divergences(case: DistributionCase, own: Record, towards: Record) -> Iterator[Record]:
    """From one law to another half way towards a third, and to one that is very near."""
    for share in 0.5, -(2.0**-12):
        other = {
            name: _floats(x + (name not in case.whole) * share * np.subtract(towards[name], x))
            for name, x in own.items()
        }
        first, second = (list(map(_exact, given.values())) for given in (own, other))
        yield {"inputs": own, "other": other, "value": float(_kl(case, first, second))}


def of_class(case: DistributionCase) -> Iterator[tuple[str, Record]]:
    chosen = case.points or points(case.law_name)
    yield from ((case.stored_name, at_point(case, point)) for point in chosen)
    laws = [moments(case, own) for own in {repr(p[:-1]): p[:-1] for p in chosen}.values()]
    yield from ((f"{case.stored_name}.moments", record) for record in laws)
    if "kl" not in case.lacks:
        for record in _divergences(case, laws[0]["inputs"], laws[1]["inputs"]):
            yield f"{case.stored_name}.kl", record
    if case.lacks and case.formulas.tails:
        for i in range(3):
            own, towards = laws[i]["inputs"], laws[(i + 1) % 3]["inputs"]
            yield f"{case.stored_name}.derived", _derived(case, own, towards)


def _logsumexp(a: Any, axis: Any = None, b: Any = None) -> dict[str, Any]:
    exact, rounded = (np.vectorize(kind, otypes=[object]) for kind in (mpmath.mpf, float))
    inputs = {"a": np.array(a, np.float64)} | ({} if b is None else {"b": np.array(b, np.float64)})
    powers = np.vectorize(mpmath.exp, otypes=[object])(exact(inputs["a"]))
    terms = powers if b is None else powers * exact(inputs["b"])
    total = terms.sum(axis=axis, keepdims=True)
    value = np.vectorize(lambda t: float(log(abs(t))))(total)
    gradients = {"a": terms / total} | ({} if b is None else {"b": powers / total})
    return {
        "inputs": {name: values.tolist() for name, values in inputs.items()},
        "axis": axis,
        "value": value.squeeze(axis).tolist(),
        "sign": np.where(total > 0, 1, -1).squeeze(axis).tolist(),
        "gradients": {name: rounded(values).tolist() for name, values in gradients.items()},
    }


def _reductions() -> Iterator[tuple[str, dict[str, Any]]]:
    index = np.arange(30).reshape(2, 3, 5)
    a = (index * 17 % 23 - 11) / 4
    for axis in None, 0, -1, (0, 2), ():
        yield "logsumexp", _logsumexp(a, axis)
    yield "logsumexp", _logsumexp(a, 1, np.take([1, -4, 0, 0.25, 3, -0.5, 2], index % 7))
    # Without a shift by the largest term, these overflow or underflow.
    yield "logsumexp", _logsumexp([[1024, 1016, 1032], [-2048, -2064, -2048]], 1)
    yield "logsumexp", _logsumexp([-900, 5], None, [3, 0])
    yield "logsumexp", _logsumexp([0, 1], None, [2, 0])
    yield "logsumexp", _logsumexp([-50, 0, -51])
    yield "logsumexp", _logsumexp([1e17, 1e17])


def line(operation: str, record: Record) -> str:
    return f"{operation} {json.dumps(record, separators=(',', ':'))}"


def lines() -> Iterator[str]:
    with mpmath.workdps(DIGITS), np.errstate(all="ignore"):
        for records in *map(of_class, in_each_form(DISTRIBUTIONS)), _reductions():
            yield from (line(*record) for record in records)


if __name__ == "__main__":
    print_lines(_COMMENT, lines())
