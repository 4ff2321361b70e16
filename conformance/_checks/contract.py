"""The samplers' contract: shapes, broadcasting, dtypes, device, ``out``, ``like`` and errors."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from .._cases.samplers import SAMPLERS, SamplerCase
from .._formats import FORMATS
from .._probe import LAYOUTS, Code, Probe, arguments, require, require_close
from .._settings import Settings
from .parameters import BROADCASTING, gathered, mixable
from .registry import check, computed, every, main, routine, sparing, widest


@check(SAMPLERS, routine(widest))
def shapes(probe: Probe, case: SamplerCase) -> None:
    point = case.points[0]
    row = case.row_shape(point)
    for size, shape in [(Code("np.int64(5)"), (5,)), ((2, 0, 3), (2, 0, 3))]:
        drawn = probe.draw(*point, size=size)
        require(drawn.shape == shape + row, f"size={size} gave the shape {drawn.shape}")
    single = probe.host(probe.call(*point, dtype=probe.dtype))
    require(single.shape == row, f"no size gave the shape {single.shape}")


def _converted(case: SamplerCase, settings: Settings) -> Sequence[str]:
    return [dtype for dtype in every(case, settings) if dtype not in computed(case, settings)]


@check(SAMPLERS, _converted)
def conversion(probe: Probe, case: SamplerCase) -> None:
    """A half is the float32 draw rounded once, and a count is the same in every dtype."""
    point = case.points[0]
    size = 2**14 if case.is_float else 64
    actual = probe.draw(*point, size=size)
    with probe.aside():
        source = "float32" if case.is_float else probe.target.widest_integer
        expected = probe.draw(*point, size=size, dtype=source)
    if case.is_float:
        rounded = FORMATS[probe.dtype].round(expected, case.rounding)
        probe.require_same(actual, rounded, f"float32 draws rounded {case.rounding}")
    else:
        require_close(actual, expected, 0, f"the draws in {source}")


@check(SAMPLERS, routine(widest))
def like(probe: Probe, case: SamplerCase) -> None:
    point = case.points[0]
    shape = (2, 3, *case.row_shape(point))
    template = probe.array(Code(f"np.zeros({shape})"), probe.dtype, "like")
    # A float template does not make counts floats.
    options = {"dtype": probe.dtype} if not case.is_float and probe.dtype in FORMATS else {}
    options |= {"dtype": "bool"} if probe.dtype == "bool" else {}
    given = arguments(probe.key, *point, like=template, **options)
    drawn = probe.result(probe.let(f"ar.{case.name}({given})"))
    probe.require_same(drawn, probe.draw(*point, size=(2, 3)), "the draws with like")


def _require_fills_alone(
    probe: Probe, case: SamplerCase, shape: tuple[int, ...], part: str, axes: tuple[int, ...]
) -> None:
    """A part of an array, with its axes in this order, serves as ``out``."""
    point = case.points[0]
    whole = probe.writable(Code(f"np.ones({shape})"), probe.dtype, "whole")
    view = probe.let(f"xp.permute_dims({whole}[{part}], {axes})", "out")
    size = tuple(probe.value(view).shape[:2])
    returned = probe.call(*point, size=size, out=view)
    require(probe.value(returned) is probe.value(view), "the result is not out itself")
    after, index = probe.host(whole).copy(), probe.value(f"np.s_[{part}]")
    drawn = after[index].transpose(axes)
    probe.require_same(drawn, probe.draw(*point, size=size), "the draws in out")
    after[index] = 1
    require_close(after, np.ones(shape), 0, "memory outside out was written to")


@check(SAMPLERS, routine(main))
def out(probe: Probe, case: SamplerCase) -> None:
    """A view gets the values of a plain call. Nothing around or between its elements changes."""
    probe.needs_mutable_arrays()
    row = case.row_shape(case.points[0])
    axes = tuple(range(len(row) + 2))
    padded = (*(length + 2 for length in row), 12, 5)
    _require_fills_alone(probe, case, padded, "1:-1, " * len(row) + "1:-1:2, 1:-1", axes[::-1])
    # Contiguous, and no multiple of a vector's width.
    _require_fills_alone(probe, case, (3, 3, 37, *row), "1, ...", axes)
    if probe.target.has_negative_strides:
        backwards = ", ".join(["-2:0:-1"] * len(axes))
        _require_fills_alone(probe, case, tuple(n + 2 for n in (3, 37, *row)), backwards, axes)


@check(SAMPLERS, routine(main))
def inputs(probe: Probe, case: SamplerCase) -> None:
    """The key is only read, and so are parameters that are laid out just like the result."""
    key = probe.guard(probe.let(probe.key, "key"))
    parameters: Sequence[Any] = case.points[0]
    if case in BROADCASTING:
        points = mixable(probe, case)
        parameters = gathered(probe, points, f"np.arange(111) % {len(points)}")
    probe.result(probe.call(*parameters, size=111, dtype=probe.dtype, key=key))


def _require_as_if_contiguous(
    probe: Probe, case: SamplerCase, size: tuple[int, ...], stored: Sequence[int], layout: str
) -> None:
    """Parameters of the shape ``stored`` give the draws of full, contiguous copies."""
    points = mixable(probe, case)
    stored = tuple(stored)
    count = math.prod(stored)
    index = probe.let(f"(np.arange({count}) ** 2 // 3 % {len(points)}).reshape({stored})", "index")
    spread = f"np.broadcast_to({index}, {size}).copy()"
    views = gathered(probe, points, spread if layout == "expanded" else index, layout)
    actual, full = probe.draw(*views, size=size), gathered(probe, points, spread)
    probe.require_same(actual, probe.draw(*full, size=size), f"the draws with {layout} parameters")


@check(BROADCASTING, routine(main))
def strides(probe: Probe, case: SamplerCase) -> None:
    """Parameters in each layout, broadcast along an inner axis, and a long reversed run of them."""
    for layout in probe.layouts:
        _require_as_if_contiguous(probe, case, (4, 2, 5), (4, 1, 5), layout)
    if "reversed" in probe.layouts:
        _require_as_if_contiguous(probe, case, (111,), (111,), "reversed")


@check([case for case in SAMPLERS if not case.broadcasts], main)
def strides_of_rows(probe: Probe, case: SamplerCase) -> None:
    """The same for the samplers whose draws all share their parameters."""
    for layout in probe.layouts:
        point = mixable(probe, case)[0]
        if layout == "expanded":
            point = ((point[0][-1],) * len(point[0]), *point[1:])
        expected = probe.draw(*gathered(probe, [point], "0"), size=20)
        actual = probe.draw(*gathered(probe, [point], "0", layout), size=20)
        probe.require_same(actual, expected, f"the draws with {layout} parameters")


@check(BROADCASTING, routine(widest))
def any_layout(probe: Probe, case: SamplerCase) -> None:
    @hypothesis.seed(probe.seed)
    @hypothesis.settings(
        max_examples=40 if probe.settings.is_thorough else 3,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(
        st.lists(st.tuples(st.sampled_from([3, 1, 2, 17]), st.booleans()), min_size=1, max_size=3),
        st.sampled_from([(), (2,)]),
        st.sampled_from(LAYOUTS if probe.target.is_mutable else probe.layouts),
    )
    def holds(axes: list[tuple[int, bool]], leading: tuple[int, ...], layout: str) -> None:
        probe.restart()
        size = (*leading, *(length for length, _ in axes))
        stored = [1 if is_broadcast else length for length, is_broadcast in axes]
        _require_as_if_contiguous(probe, case, size, stored, layout)

    holds()


def _with(case: SamplerCase, name: str, value: Any) -> tuple[Any, ...]:
    pairs = zip(case.parameters, case.points[0], strict=True)
    return tuple(value if parameter == name else good for parameter, good in pairs)


@check(SAMPLERS, widest)
def errors(probe: Probe, case: SamplerCase) -> None:
    """Bad arguments raise, name the cause, and leave the generator and ``out`` as they were."""
    point = case.points[0]
    rng = probe.let(f"ar.Generator({probe.seed}, **where)", "rng")
    state = probe.value(rng).state
    options: dict[str, Any] = {"size": 4, "dtype": probe.dtype}
    if probe.target.is_mutable:
        shape = (4, *case.row_shape(point))
        options["out"] = probe.writable(Code(f"np.ones({shape})"), probe.dtype, "out")

    def refuses(point: Sequence[Any], error: type[Exception], naming: str, **changes: Any) -> None:
        given = arguments(*point, **(options | changes))
        probe.refuses(f"{rng}.{case.name}({given})", error, naming)

    for (name, bad), good in zip(case.parameters.items(), point, strict=True):
        for value in [bad, math.nan] if isinstance(good, float) else [bad]:
            refuses(_with(case, name, value), ValueError, name)
    refuses(point, ValueError, "size", size=-1)
    refuses(point, TypeError, "size", size=2.5)
    refuses(point, TypeError, "dtype", dtype="complex64")
    if case in BROADCASTING:
        refuses(gathered(probe, [point], "np.zeros(3, int)"), ValueError, "broadcast")
    if case in BROADCASTING and not probe.target.is_lazy:
        name, bad = list(case.parameters.items())[-1]
        refuses(gathered(probe, [point, _with(case, name, bad)], "[0, 0, 1, 0]"), ValueError, name)
    if "out" in options:
        refuses(point, ValueError, "out", size=5)
        require(np.all(probe.host(options["out"]) == 1), "a refused call wrote to out")
    require(probe.value(rng).state == state, "a refused call changed the generator's state")


@check([case for case in SAMPLERS if case.name in ("gamma", "poisson", "integers")], sparing(main))
def errors_in_long_arrays(probe: Probe, case: SamplerCase) -> None:
    """A kernel checks long arrays. It must find one bad element, and read nothing between them."""
    if probe.target.is_lazy:
        pytest.skip("the values of lazy arrays are not checked")
    name, bad = list(case.parameters.items())[-1]
    points, shape = [case.points[0], _with(case, name, bad)], (3, 2**14 + 1)
    for layout, place in zip(probe.layouts, cycle([0, math.prod(shape) - 1, 2**15])):
        probe.restart()
        zeros = f"np.zeros({shape}, int)"
        probe.call(*gathered(probe, points, zeros, layout), dtype=probe.dtype)
        index = f"(np.arange({math.prod(shape)}) == {place}).reshape({shape}).astype(int)"
        given = arguments(probe.key, *gathered(probe, points, index, layout), dtype=probe.dtype)
        probe.refuses(f"ar.{case.name}({given}, **where)", ValueError, name)


@check(BROADCASTING, main)
def unvalidated(probe: Probe, case: SamplerCase) -> None:
    """Without validation a bad element is marked, and its neighbours are drawn as usual."""
    good = mixable(probe, case)[0]
    points = [good, *(_with(case, name, bad) for name, bad in case.parameters.items())]
    arrays = gathered(probe, points, f"[*range({len(points)}), 0]")
    actual = probe.draw(*arrays, validate=False)
    expected = probe.draw(*good, size=len(points) + 1).copy()
    if probe.dtype in FORMATS:
        mark = math.nan if case.is_float else -1.0
        expected[1:-1] = mark
    else:
        expected[1:-1] = np.invert(np.zeros((), expected.dtype))
    probe.require_same(actual, expected, "the draws beside bad parameters")
