"""The categorical distribution: an index for each row of weights or logits, by inversion."""

from typing import Unpack

import numpy as np

from ..._arrays import Array
from ..._arrays.shapes import Size, as_integer, moved_axis, shape_of
from ..._engine.key_source import Key
from ..._engine.operation import Draw
from ..._engine.options import Options, public
from ..._engine.plans import draw
from ..._engine.rules import LOGITS, WEIGHTS, Interval
from ..._libraries import placement_of
from ..._libraries.inputs import read
from ..._random.categories import pick_categories
from .._base.distribution import Names, draw_by_label
from .._base.univariate import CountDistribution
from .._shared.by_logits import require_one_form
from .categorical_density import CategoricalByLogitsDensity, CategoricalDensity
from .categorical_methods import category_gradient, category_summary, category_values


def _sampler(name: str, rule: Interval) -> Draw:
    return Draw(
        "categorical",
        {name: rule},
        pick_categories,
        kernel=f"rows/categorical.{name}",
        label=f"categorical by {name}",
        cores=[name],
        values="count",
    )


CATEGORICAL, CATEGORICAL_BY_LOGITS = _sampler("p", WEIGHTS), _sampler("logits", LOGITS)


def _with_axis_last(name: str, rows: Array, axis: int) -> Array:
    try:
        axis = as_integer(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, got {axis!r}") from None
    rank = len(shape_of(rows := read(name, rows)))
    if not -rank <= axis < rank:
        raise np.exceptions.AxisError(axis, rank)
    return moved_axis(placement_of(rows).xp, rows, axis % rank, rank - 1)


@public
def categorical(
    key: Key,
    p: Array = None,
    size: Size = None,
    *,
    logits: Array = None,
    axis: int = -1,
    **options: Unpack[Options],
) -> Array:
    """Draw an index for each row of weights, or of their logarithms.

    Index k has the probability ``p[k] / sum(p)``, or ``softmax(logits)[k]``, to within 2**-52 for
    up to 2**26 categories of any dtype. Unlike with ``choice``, a last-bit change of the weights
    changes a draw only at a rounding edge, so libraries that round differently still agree.

    Args:
        p: Weights, which need not sum to 1. Their shape without ``axis`` broadcasts to ``size``.
        logits: In place of ``p``, its logarithm up to a constant. ``-inf`` masks a category.
        axis: The axis of the categories.

    Returns:
        Indices, as integers unless ``dtype`` says otherwise.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If a weight is negative, NaN or infinite, a row has no positive weight, or
            ``dtype`` cannot hold the indices.

    Example:
        >>> ar.categorical(ar.key(1), [[0, 3, 0], [5, 0, 0]], size=(3, 2)).tolist()
        [[1, 0], [1, 0], [1, 0]]
    """
    require_one_form(p, logits)
    sampler, rows = (CATEGORICAL, p) if logits is None else (CATEGORICAL_BY_LOGITS, logits)
    if type(axis) is not int or axis != -1:
        rows = _with_axis_last("p" if logits is None else "logits", rows, axis)
    return draw(sampler, key, size, options, rows)


class Categorical(CountDistribution):
    """The distribution of an index k into a row, with the probability ``p[k] / sum(p)``.

    The last axis holds the categories, and the others broadcast against x. The support runs from
    the first category with a positive weight to the last. A masked category has the probability 0,
    and its logit the gradient 0. ``kl`` has an absolute error of about 1e-15 times its square root.

    Args:
        p: Weights, which need not sum to 1. The gradient treats each as free.
        logits: In place of ``p``, its logarithm up to a constant. ``-inf`` masks a category.

    Raises:
        TypeError: Unless exactly one of ``p`` and ``logits`` is given.
        ValueError: If a weight is negative, NaN or infinite, or a row has no positive weight. A
            method raises it if its dtype cannot tell the categories apart, as float32 past 2**24.

    Example:
        >>> ar.stats.Categorical([1, 0, 3]).cdf([0, 1, 2]).round(4).tolist()
        [0.25, 0.25, 1.0]
        >>> ar.stats.Categorical(logits=[0, -np.inf, 800]).logpmf([0, 1]).tolist()
        [-800.0, -inf]
    """

    _densities = (CategoricalDensity, CategoricalByLogitsDensity)

    def __init__(self, p: Array = None, *, logits: Array = None, validate: bool = True) -> None:
        require_one_form(p, logits)
        super().__init__(
            self._densities[1 if p is None else 0], validate, logits if p is None else p
        )

    def _draw(self, rng: Key, size: Size, options: Options) -> Array:
        sampler = CATEGORICAL if self._density is CategoricalDensity else CATEGORICAL_BY_LOGITS
        return draw_by_label(sampler.label, rng, size, *self._parameters, **options)

    def _summary(self, method: str) -> Array:
        return category_summary(self._label(), method, *self._parameters)

    def _value(self, method: str, x: Array) -> Array:
        self._require_aligned(x=x)
        return category_values(self._label(), method, self._unchecked, x, *self._parameters)

    def _gradients(self, method: str, x: Array, cotangent: Array, wrt: Names) -> dict[str, Array]:
        self._require_aligned(x=x, cotangent=cotangent)
        given, names = (x, *self._parameters, cotangent), self._wanted(wrt)
        # That in x comes last, so that it is not held beside the other's temporaries.
        found = [category_gradient(self._label(), method, name, *given) for name in names[::-1]]
        return dict(zip(names, found[::-1], strict=True))
