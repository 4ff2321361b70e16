"""Plots each class in ``stats`` over a histogram of its own draws, for docs/gallery.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import aapi_random as ar

IMAGES = Path(__file__).parents[1] / "docs" / "images"
DRAWS = 100_000

# Each class's range of x, and its parameters for each curve.
CONTINUOUS = {
    "Beta": ((0, 1), (2, 5), (0.5, 0.5), (8, 3)),
    "Cauchy": ((-6, 6), (0, 1), (2, 0.5)),
    "ChiSquare": ((0, 15), (2,), (4,), (8,)),
    "Exponential": ((0, 5), (0.5,), (1,), (2,)),
    "F": ((0, 4), (2, 5), (10, 10), (60, 60)),
    "Gamma": ((0, 10), (1, 2), (2.5, 1), (20, 0.3)),
    "Gumbel": ((-4, 10), (0, 1), (2, 2)),
    "Laplace": ((-6, 6), (0, 1), (1, 2)),
    "LogNormal": ((0, 4), (0, 0.25), (0, 0.5), (0, 1)),
    "Logistic": ((-6, 8), (0, 1), (2, 0.5)),
    "NoncentralChiSquare": ((0, 25), (3, 1), (3, 5), (3, 12)),
    "NoncentralF": ((0, 8), (5, 20, 1), (5, 20, 10)),
    "Normal": ((-4, 5), (0, 1), (2, 0.5)),
    "Pareto": ((0, 3), (1, 1), (3, 1)),
    "Power": ((0, 1), (0.6,), (2,), (4,)),
    "Rayleigh": ((0, 7), (0.5,), (1,), (2,)),
    "StudentT": ((-5, 5), (0.5,), (2,), (30,)),
    "Triangular": ((-0.5, 4.5), (0, 3, 4), (1, 1, 3)),
    "TruncatedNormal": ((-3.5, 1.5), (0, 1, -1, 1), (0, 1, -np.inf, -1.5)),
    "Uniform": ((-1.5, 3.5), (0, 1), (-1, 3)),
    "VonMises": ((-np.pi, np.pi), (0, 0.5), (0, 4), (2.5, 2)),
    "Wald": ((0, 3), (1, 1), (1, 5), (2, 30)),
    "Weibull": ((0, 3), (0.7,), (1.5,), (5,)),
}
COUNTS = {
    "Bernoulli": ((0, 1), (0.2,), (0.6,)),
    "Binomial": ((0, 20), (20, 0.2), (20, 0.7)),
    "Categorical": ((0, 3), ([1, 2, 3, 4],), ([5, 0, 1, 2],)),
    "GeneralizedNegativeBinomial": ((0, 20), (6, 0.05), (6, 1)),
    "Geometric": ((1, 12), (0.2,), (0.5,)),
    "Hypergeometric": ((0, 15), (10, 40, 15), (30, 15, 15)),
    "LogSeries": ((1, 10), (0.5,), (0.9,)),
    "NegativeBinomial": ((0, 20), (2, 0.5), (10, 0.5)),
    "Poisson": ((0, 20), (2,), (10,)),
    "Zipf": ((1, 10), (1.5,), (3,)),
}
ROWS = {
    "Dirichlet": ([2, 3, 4],),
    "Multinomial": (20, [0.2, 0.5, 0.3]),
    "MultivariateHypergeometric": ([10, 25, 15], 20),
    "MultivariateNormal": ([0, 1], [[2, 0.8], [0.8, 1]]),
}


def _curves(name, sets):
    for i, parameters in enumerate(sets):
        law = getattr(ar.stats, name)(*parameters)
        label = ", ".join(map(str, parameters))
        yield law, law.sample(ar.key(i), DRAWS), {"color": f"C{i}", "label": label}


def continuous(axes, name, ends, *sets):
    x, edges = np.linspace(*ends, 400), np.linspace(*ends, 41)
    for law, draws, style in _curves(name, sets):
        heights = np.histogram(draws, edges)[0] / (DRAWS * np.diff(edges))
        axes.stairs(heights, edges, fill=True, alpha=0.2, color=style["color"])
        axes.plot(x, law.pdf(x), linewidth=1.2, **style)
    tallest = max(patch.get_data().values.max() for patch in axes.patches)
    axes.set(xlim=ends, ylim=(0, 1.3 * tallest))


def count(axes, name, ends, *sets):
    k = np.arange(ends[0], ends[1] + 1)
    for law, draws, style in _curves(name, sets):
        axes.bar(k, (draws[:, None] == k).mean(axis=0), alpha=0.2, color=style["color"])
        axes.plot(k, law.pmf(k), "o", markersize=3, **style)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.margins(y=0.25)


def row(axes, name, *parameters):
    ((law, draws, style),) = _curves(name, [parameters])
    few = draws[:3000]
    axes.scatter(few[:, 0], few[:, 1], 8, law.pdf(few), linewidths=0, label=style["label"])
    axes.margins(y=0.2)


def figure(file, plot, table):
    height = -(-len(table) // 4)
    _, grid = plt.subplots(height, 4, figsize=(11, 2.1 * height), layout="constrained")
    for axes, (name, given) in zip(grid.flat, table.items(), strict=False):
        plot(axes, name, *given)
        axes.set_title(name)
        axes.legend(frameon=False, fontsize=7, loc="upper right")
    for axes in grid.flat[len(table) :]:
        axes.remove()
    plt.savefig(IMAGES / f"gallery_{file}.png", dpi=90)


def main():
    assert sorted([*CONTINUOUS, *COUNTS, *ROWS]) == sorted(ar.stats.__all__)
    plt.rcParams.update({"font.size": 8, "axes.spines.top": False, "axes.spines.right": False})
    figure("continuous", continuous, CONTINUOUS)
    figure("counts", count, COUNTS)
    figure("rows", row, ROWS)


if __name__ == "__main__":
    main()
