"""Writes docs/measured/distributions.md: each class's worst errors against mpmath, and SciPy's.

The points are the conformance suite's, in float64.
"""

import multiprocessing
import signal
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import aapi_random as ar
from aapi_random.conformance._cases.distributions import DISTRIBUTIONS, ROWS
from aapi_random.conformance._cases.scores import stored_values

PAGE = Path(__file__).parents[1] / "docs" / "measured" / "distributions.md"
COLUMNS = ["logpdf", "cdf, sf", "logcdf, logsf", "ppf, isf", "mean, var", "entropy", "kl"]
CPU_SECONDS = 3
TINY = np.finfo(float).tiny

SCIPY = {
    "Uniform": lambda low, high: stats.uniform(low, high - low),
    "Normal": stats.norm,
    "Cauchy": stats.cauchy,
    "Gumbel": stats.gumbel_r,
    "Laplace": stats.laplace,
    "Logistic": stats.logistic,
    "StudentT": stats.t,
    "TruncatedNormal": lambda m, s, a, b: stats.truncnorm((a - m) / s, (b - m) / s, m, s),
    "LogNormal": lambda mean, sigma: stats.lognorm(sigma, 0, np.exp(mean)),
    "Gamma": lambda shape, scale: stats.gamma(shape, 0, scale),
    "Exponential": lambda scale: stats.expon(0, scale),
    "ChiSquare": stats.chi2,
    "NoncentralChiSquare": stats.ncx2,
    "Beta": stats.beta,
    "Power": stats.powerlaw,
    "F": stats.f,
    "NoncentralF": stats.ncf,
    "Weibull": lambda a, scale: stats.weibull_min(a, 0, scale),
    "Rayleigh": lambda scale: stats.rayleigh(0, scale),
    "Pareto": lambda a, scale: stats.lomax(a, 0, scale),
    "Triangular": lambda a, c, b: stats.triang((c - a) / (b - a), a, b - a),
    "VonMises": lambda mu, kappa: stats.vonmises(kappa, mu),
    "Wald": lambda mean, scale: stats.invgauss(mean / scale, 0, scale),
    "Poisson": stats.poisson,
    "Binomial": stats.binom,
    "Bernoulli": stats.bernoulli,
    "NegativeBinomial": stats.nbinom,
    "GeneralizedNegativeBinomial": lambda mu, alpha: stats.nbinom(1 / alpha, 1 / (1 + alpha * mu)),
    "Geometric": stats.geom,
    "Hypergeometric": lambda good, bad, n: stats.hypergeom(*map(int, (good + bad, good, n))),
    "LogSeries": stats.logser,
    "Zipf": stats.zipf,
    "Dirichlet": stats.dirichlet,
    "MultivariateNormal": stats.multivariate_normal,
    "Multinomial": lambda n, p: stats.multinomial(int(n), p),
    "MultivariateHypergeometric": lambda m, n: stats.multivariate_hypergeom(np.int64(m), int(n)),
}


def _is_left_out(case, column):
    """SciPy defines these otherwise, or sums every term up to the point, which takes gigabytes."""
    is_summed = case.class_name in ("Zipf", "LogSeries") and column in COLUMNS[1:4]
    is_centred = case.class_name == "VonMises" and column in COLUMNS[1:5]
    return is_summed or is_centred or column == "kl" or (case in ROWS and column == "mean, var")


def _is_vast(parameters):
    return any(1e300 < abs(x) < np.inf for own in parameters for x in np.ravel(own))


def trials(case):
    """A column, parameters, a method, its arguments, the right value and an error's measure."""
    for record in stored_values(case.name, "float64"):
        *own, x = record["inputs"].values()
        density, at = record["value"], np.int64(x) if case.is_count else x
        method = "logpmf" if case.is_count else "logpdf"
        yield "logpdf", own, method, [at], density, max(abs(density), 1)
        for tail, inverse, log in zip(
            ("cdf", "sf"), ("ppf", "isf"), record.get("tails", ()), strict=False
        ):
            q = np.exp(log)
            yield "cdf, sf", own, tail, [x], q, q
            yield "logcdf, logsf", own, f"log{tail}", [x], log, -log
            if case.is_count and TINY < q < 0.999 and np.exp(density - log) > 1e-10:
                within = q + np.exp(density) * (0.5 if tail == "sf" else -0.5)
                yield "ppf, isf", own, inverse, [within], x, max(x, 1)
            elif not case.is_count and TINY < q < 0.999:
                yield "ppf, isf", own, inverse, [q], x, abs(x) + np.exp(log - density)
    for record in stored_values(f"{case.name}.moments", "float64"):
        own, mean, variance = list(record["inputs"].values()), record["mean"], record["var"]
        if np.isfinite(variance).all():
            spread = np.where(np.less(record["support"][0], 0), np.sqrt(variance), 0)
            yield "mean, var", own, "mean", [], mean, np.abs(mean) + spread
            yield "mean, var", own, "var", [], variance, variance
        if "entropy" not in case.lacks:
            yield "entropy", own, "entropy", [], record["entropy"], max(abs(record["entropy"]), 1)
    for record in stored_values(f"{case.name}.kl", "float64"):
        other = getattr(ar.stats, case.class_name)(**record["other"])
        own, value = record["inputs"].values(), record["value"]
        yield "kl", own, "kl", [other], value, value


def error(make, own, method, arguments, expected, size):
    try:
        found = getattr(make(*own), method)(*arguments)
    except (ValueError, ArithmeticError, RuntimeError, MemoryError):
        return np.inf
    gap = np.where(found == expected, 0, np.abs(found - expected) / (np.add(size, TINY * 2**53)))
    return np.nan_to_num(gap, nan=np.inf, posinf=np.inf).max()


def worst(make, chosen):
    return max(error(make, *trial) for trial in chosen)


def worst_apart(make, chosen):
    """In a process of its own, since SciPy aborts at some of the points and hangs at others."""
    context = multiprocessing.get_context("fork")
    found = context.Value("d", np.inf, lock=False)

    def run():
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
        found.value = worst(make, chosen)

    (process := context.Process(target=run)).start()
    process.join()
    return found.value


def shown(error):
    return "✗" if error > 0.5 else "0" if error == 0 else f"{error:.0e}".replace("e-0", "e-")


def cell(case, column):
    # SciPy's own parameters would overflow for an interval as wide as the floats.
    chosen = [trial for own, *trial in trials(case) if own == column and not _is_vast(trial[0])]
    if not chosen:
        return ""
    errors = [worst(getattr(ar.stats, case.class_name), chosen)]
    if case.class_name in SCIPY and not _is_left_out(case, column):
        errors.append(worst_apart(SCIPY[case.class_name], chosen))
    return " / ".join(map(shown, errors))


def row(case):
    label = f"`{case.class_name}({', '.join(case.parameters)})`"
    return [label, *(cell(case, column) for column in COLUMNS)]


def main():
    warnings.simplefilter("ignore")
    lines = [["class", *COLUMNS], ["---"] * (len(COLUMNS) + 1), *map(row, DISTRIBUTIONS)]
    PAGE.write_text("".join(f"| {' | '.join(line)} |\n" for line in lines))
    print(PAGE.read_text())


if __name__ == "__main__":
    main()
