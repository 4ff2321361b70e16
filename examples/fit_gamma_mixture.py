"""Draws from a mixture of gamma distributions, fits it by maximum likelihood, and plots the fit.

    python fit_gamma_mixture.py [--device cpu|cuda|sycl] [--plot fit.png]

It needs SciPy and Matplotlib. The data stays on its device: only the loss and its gradient, ten
numbers, go to the optimiser on the host.
"""

import argparse

import array_api_compat
import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import aapi_random as ar

# A row each of weights, shapes and scales, and a column for each component.
TRUTH = np.array([[0.3, 0.45, 0.25], [2.0, 16.0, 60.0], [0.5, 0.25, 0.15]])


def to_device(values, like):
    xp = array_api_compat.array_namespace(like)
    return xp.asarray(values, dtype=like.dtype, device=array_api_compat.device(like))


def to_host(array):
    return np.array([float(value) for value in array])


def draw(mixture, size, device):
    rng = ar.Generator(2024, device=device)
    uniform = rng.random(size)
    xp = array_api_compat.array_namespace(uniform)
    weights, shapes, scales = (to_device(row, uniform) for row in mixture)
    component = xp.searchsorted(xp.cumulative_sum(weights[:-1]), uniform)
    return rng.gamma(xp.take(shapes, component), xp.take(scales, component))


def loss_and_gradient(logs, x):
    """The mean negative log-likelihood, as a function of the mixture's logarithms."""
    xp = array_api_compat.array_namespace(x)
    mixture = np.exp(logs.reshape(3, -1))
    weights, shapes, scales = (to_device(row[:, None], x) for row in mixture)

    components = ar.stats.Gamma(shapes, scales)
    scores = components.logpdf(x)  # A row for each component.
    loss = -float(xp.mean(ar.logsumexp(scores, axis=0, b=weights)))

    outer = ar.logsumexp_vjp(scores, -1 / x.shape[0], axis=0, b=weights)
    inner = components.logpdf_vjp(x, outer["a"], wrt=("shape", "scale"))
    gradient = np.array([to_host(g[:, 0]) for g in (outer["b"], inner["shape"], inner["scale"])])

    # With their sum added to the loss, the best weights sum to 1 without a constraint.
    gradient[0] += 1
    return loss + mixture[0].sum(), (gradient * mixture).ravel()


def fit(x, count):
    """Start from equal components that are spread over the data's quantiles."""
    ordered = array_api_compat.array_namespace(x).sort(x)
    means = to_host(ordered[(2 * i + 1) * x.shape[0] // (2 * count)] for i in range(count))
    start = np.log([np.full(count, 1 / count), np.full(count, 5.0), means / 5])
    best = minimize(loss_and_gradient, start.ravel(), args=(x,), jac=True, method="L-BFGS-B")
    return np.exp(best.x.reshape(3, -1))


def plot(x, mixture, path):
    xp = array_api_compat.array_namespace(x)
    edges, grid = np.linspace(0, 14, 71), np.linspace(0, 14, 400)
    below = to_host(xp.searchsorted(xp.sort(x), to_device(edges, x)))
    weights, shapes, scales = mixture[..., None]
    parts = weights * ar.stats.Gamma(shapes, scales).pdf(grid)

    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    heights = np.diff(below) / np.diff(edges) / x.shape[0]
    axes.stairs(heights, edges, fill=True, color="0.85", label=f"{x.shape[0]:,} draws")
    axes.plot(grid, parts.sum(0), color="black", label="fitted mixture")
    for part, (weight, shape, scale) in zip(parts, mixture.T, strict=True):
        axes.plot(grid, part, "--", label=f"{weight:.2f} Gamma({shape:.1f}, {scale:.3f})")
    axes.set(xlabel="x", ylabel="density", xlim=(0, 14))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu", help="cpu, cuda or sycl")
    parser.add_argument("--size", type=int, default=100_000, help="how many values to draw")
    parser.add_argument("--plot", default="gamma_mixture.png", help="where to write the plot")
    options = parser.parse_args(arguments)

    x = draw(TRUTH, options.size, options.device)
    fitted = fit(x, TRUTH.shape[1])
    for name, found, true in zip(("weights", "shapes", "scales"), fitted, TRUTH, strict=True):
        print(f"{name:8}", *(f"{f:7.3f} (true {t:5.2f})" for f, t in zip(found, true, strict=True)))
    plot(x, fitted, options.plot)
    return fitted


if __name__ == "__main__":
    main()
