"""Prints the table of docs/accuracy.md: the worst errors against mpmath, beside SciPy's.

Usage: python benchmarks/density_accuracy.py [--points N] [--backend generic]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy import stats as peer

import aapi_random as ar

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.density_reference import BOUNDS, FAMILIES, errors, table

SCIPY = {
    "uniform": lambda x, low, high: peer.uniform.logpdf(x, low, high - low),
    "normal": peer.norm.logpdf,
    "exponential": lambda x, scale: peer.expon.logpdf(x, 0, scale),
    "exponential_by_rate": lambda x, rate: peer.expon.logpdf(x, 0, 1 / rate),
    "gamma": lambda x, shape, scale: peer.gamma.logpdf(x, shape, 0, scale),
    "gamma_by_rate": lambda x, shape, rate: peer.gamma.logpdf(x, shape, 0, 1 / rate),
    "beta": peer.beta.logpdf,
    "dirichlet": lambda x, alpha: np.array(list(map(peer.dirichlet.logpdf, x, alpha))),
    "poisson": peer.poisson.logpmf,
    "binomial": peer.binom.logpmf,
    "negative_binomial": peer.nbinom.logpmf,
    "generalized_negative_binomial": lambda k, mu, alpha: peer.nbinom.logpmf(
        k, 1 / alpha, 1 / (1 + alpha * mu)
    ),
}


def worst_errors(name, dtype, points):
    """Ours in the log-density and in any gradient, and in float64 SciPy's in the log-density."""
    family = FAMILIES[name]
    (x, *parameters), expected = table(name, dtype, points)
    distribution = family(*parameters)
    gradients = distribution.logpdf_vjp(x)
    worst = [
        errors(distribution.logpdf(x), *expected["value"]).max(),
        max(errors(gradients[key], *expected[key]).max() for key in family.real_inputs),
    ]
    if dtype == "float64":
        with np.errstate(all="ignore"):
            worst.append(errors(SCIPY[name](x, *parameters), *expected["value"]).max())
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1000)
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    columns = ["float64 logpdf", "gradients", "SciPy logpdf", "float32 logpdf", "gradients"]
    print("| distribution |", " | ".join(columns), "|")
    print("| --- " * (1 + len(columns)) + "|")
    with ar.use_backend(options.backend):
        for name, family in FAMILIES.items():
            worst = [x for dtype in BOUNDS for x in worst_errors(name, dtype, options.points)]
            label = f"`{family.kind.__name__}({', '.join(family.names)})`"
            print(f"| {label} |", " | ".join(f"{error:.1e}" for error in worst), "|", flush=True)


if __name__ == "__main__":
    main()
