"""The plot of a failed fit, as inline SVG."""

import math
from collections.abc import Callable, Mapping

from .markup import Markup, element
from .model import Histogram

_WIDTH, _LEFT, _RIGHT = 860, 64, 850
_PANEL, _GAP = 130, 34
# Bins further from their expected count than this many standard deviations are marked.
_SUSPECT = 4


def _text(content: str, x: float, y: float, anchor: str = "start") -> Markup:
    return element("text", content, x=f"{x:.1f}", y=f"{y:.1f}", text_anchor=anchor)


def _box(kind: str, x: float, width: float, y: float, other_y: float, tip: str) -> Markup:
    top, height = min(y, other_y), abs(y - other_y)
    sizes = {"x": x, "y": top, "width": width, "height": height}
    rounded = {name: f"{value:.1f}" for name, value in sizes.items()}
    return element("rect", element("title", tip), class_=kind, **rounded)


def _axis(ticks: Mapping[float, str], to_y: Callable[[float], float]) -> list[Markup]:
    marks = []
    for value, label in ticks.items():
        y = to_y(value)
        marks.append(_box("rule", _LEFT, _RIGHT - _LEFT, y - 0.5, y + 0.5, label))
        marks.append(_text(label, _LEFT - 6, y + 4, "end"))
    return marks


def plot(histogram: Histogram) -> Markup:
    """Each bin's count beside what is expected, and below that how far apart the two are."""
    labels, observed, expected = histogram["labels"], histogram["observed"], histogram["expected"]
    bins = list(zip(labels, observed, expected, strict=True))
    deviations = [(seen - due) / math.sqrt(max(due, 1)) for _, seen, due in bins]
    decades = math.ceil(math.log10(max(*observed, *expected, 10)))
    reach = math.ceil(max(2 * _SUSPECT, *map(abs, deviations)))
    floor, middle = _GAP + _PANEL, 2 * _GAP + 1.5 * _PANEL

    def count_y(count: float) -> float:
        return floor - _PANEL * math.log1p(count) / math.log1p(10**decades)

    def deviation_y(deviation: float) -> float:
        return middle - _PANEL / 2 * deviation / reach

    marks = [
        _text("Draws in each bin (bars), and the expected number (lines)", _LEFT, _GAP - 12),
        _text("Difference, in standard deviations", _LEFT, floor + _GAP - 10),
        *_axis({10**i: f"{10**i:,}" for i in range(decades + 1)}, count_y),
        *_axis({value: f"{value:,}" for value in (-reach, 0, reach)}, deviation_y),
    ]
    step = (_RIGHT - _LEFT) / len(bins)
    for i, ((label, seen, due), deviation) in enumerate(zip(bins, deviations, strict=True)):
        x, width = _LEFT + step * (i + 0.1), step * 0.8
        kind = "suspect" if abs(deviation) > _SUSPECT else "usual"
        tip = f"{label}: {seen} drawn, {due:.1f} expected"
        marks.append(_box(kind, x, width, floor, count_y(seen), tip))
        marks.append(_box("due", x, width, count_y(due) - 1, count_y(due) + 1, tip))
        marks.append(_box(kind, x, width, middle, deviation_y(deviation), tip))
    bottom = middle + _PANEL / 2 + 18
    places = {0: "start", len(bins) - 1: "end", len(bins) // 2: "middle"}
    for i, anchor in places.items():
        offset = {"start": 0, "middle": 0.5, "end": 1}[anchor]
        marks.append(_text(labels[i], _LEFT + step * (i + offset), bottom, anchor))
    box = f"0 0 {_WIDTH} {bottom + 8}"
    return element("svg", *marks, viewBox=box, role="img", aria_label="Drawn and expected counts")
