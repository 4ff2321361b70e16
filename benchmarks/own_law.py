"""A law that a user defines, beside its own formulas run by NumPy."""

from functools import partial
from math import inf

import laws
import numpy as np
from rows import OURS, Job, Row

import aapi_random as ar


class Kumaraswamy(ar.stats.Continuous):
    domains = {"a": ar.stats.Interval(0, inf), "b": ar.stats.Interval(0, inf)}  # noqa: RUF012

    @staticmethod
    def support_formula(xp, a, b):
        return 0.0, 1.0

    @staticmethod
    def logpdf_formula(xp, x, a, b):
        return xp.log(a * b) + (a - 1) * xp.log(x) + (b - 1) * xp.log1p(-(x**a))

    @staticmethod
    def logsf_formula(xp, x, a, b):
        return b * xp.log1p(-(x**a))

    @staticmethod
    def ppf_formula(xp, q, a, b):
        return (-xp.expm1(xp.log1p(-q) / b)) ** (1 / a)


def _row(method, size, has_arrays, label):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.001, 0.999, size)
    a, b = rng.uniform(0.5, 5, (2, size)) if has_arrays else (2.5, 1.5)
    calls = {
        OURS: partial(getattr(Kumaraswamy(a, b), method), x),
        "NumPy": partial(getattr(Kumaraswamy, f"{method}_formula"), np, x, a, b),
    }
    laws.check_agreement(label, *(call() for call in calls.values()), 1e-10)
    return Row(label, size, calls)


def methods(size):
    for method in ("logpdf", "logsf", "ppf"):
        for kind in ("numbers", "arrays"):
            row = partial(_row, method, size, kind == "arrays")
            yield Job(f"Kumaraswamy.{method}, of {kind}", row)
