"""Plots each class in ``stats`` over a histogram of its own draws, for docs/classes.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import aapi_random as ar
from aapi_random.conformance._cases.distributions import CONTINUOUS, COUNTS, ROWS
from aapi_random.conformance._cases.scores import stored_values

IMAGES = Path(__file__).parents[1] / "docs" / "images"
DRAWS = 100_000

# Each curve's parameters are a weighted mean of the first three points of the class's case.
WEIGHTS = [(1, 0, 0), (0.25, 0.75, 0), (0.875, 0, 0.125)]


def _curves(case, count):
    """A law, its draws and the style of its curve, for each of ``count`` sets of parameters."""
    points = [record["inputs"] for record in stored_values(case.name, "float64")[:3]]
    for i, weights in enumerate(WEIGHTS[:count]):
        given = {}
        for name in case.parameters:
            mean = np.tensordot(weights, [point[name] for point in points], 1)
            given[name] = mean.round() if name in case.whole else mean
        law = getattr(ar.stats, case.class_name)(**given)
        shown = str([value.round(2).tolist() for value in given.values()])[1:-1]
        style = {"color": f"C{i}", "label": re.sub(r"\.0\b", "", shown)}
        yield law, law.sample(ar.key(i), DRAWS), style


def _ends(curves):
    """A range that holds the bulk of each law, within their supports."""
    low, high = np.array([(law.ppf(0.1), law.ppf(0.9)) for law, _, _ in curves], float).T
    least, greatest = np.array([law.support() for law, _, _ in curves], float).T
    margin = (high.max() - low.min()) / 3
    return max(low.min() - margin, least.min()), min(high.max() + margin, greatest.max())


def continuous(axes, case):
    curves = list(_curves(case, 3))
    ends = _ends(curves)
    x, edges = np.linspace(*ends, 400), np.linspace(*ends, 41)
    for law, draws, style in curves:
        heights = np.histogram(draws, edges)[0] / (DRAWS * np.diff(edges))
        axes.stairs(heights, edges, fill=True, alpha=0.2, color=style["color"])
        axes.plot(x, law.pdf(x), linewidth=1.2, **style)
    tallest = max(patch.get_data().values.max() for patch in axes.patches)
    axes.set(xlim=ends, ylim=(0, 1.3 * tallest))


def count(axes, case):
    curves = list(_curves(case, 2))
    low, high = _ends(curves)
    k = np.arange(int(low), np.ceil(high) + 1)
    for law, draws, style in curves:
        axes.bar(k, (draws[:, None] == k).mean(axis=0), alpha=0.2, color=style["color"])
        axes.plot(k, law.pmf(k), "o", markersize=3, **style)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.margins(y=0.25)


def row(axes, case):
    ((law, draws, style),) = _curves(case, 1)
    few = draws[:3000]
    axes.scatter(few[:, 0], few[:, 1], 8, law.pdf(few), linewidths=0, label=style["label"])
    axes.margins(y=0.2)


def figure(file, plot, cases):
    height = -(-len(cases) // 4)
    _, grid = plt.subplots(height, 4, figsize=(11, 2.1 * height), layout="constrained")
    for axes, case in zip(grid.flat, sorted(cases, key=lambda case: case.name), strict=False):
        plot(axes, case)
        axes.set_title(case.class_name)
        axes.legend(frameon=False, fontsize=7, loc="best")
    for axes in grid.flat[len(cases) :]:
        axes.remove()
    plt.savefig(IMAGES / f"gallery_{file}.png", dpi=90)


def main():
    plt.rcParams.update({"font.size": 8, "axes.spines.top": False, "axes.spines.right": False})
    figure("continuous", continuous, CONTINUOUS)
    figure("counts", count, COUNTS)
    figure("rows", row, ROWS)


if __name__ == "__main__":
    main()
