"""Runs small formulas of a test's own, and makes random ones."""

import itertools

import numpy as np

from aapi_random._engine.runner import run
from aapi_random._formulas.control import iterate, patched
from aapi_random._formulas.formula import Formula
from aapi_random._libraries import placement_of

_numbers = itertools.count()


def formula_of(function, names="x", **fields):
    """``function(xp, *inputs)`` as a formula with a label of its own."""
    names = names.split()
    return Formula(
        f"test formula {next(_numbers)}",
        dict.fromkeys(names),
        lambda xp, inputs: function(xp, *map(inputs.get, names)),
        **fields,
    )


def outputs_of(operation, *values, dtype="float64"):
    inputs = dict(zip(operation.inputs, values, strict=True))
    task = operation.task(dtype, inputs, outputs=tuple(range(len(operation.outputs))))
    return run(task, placement_of(values[0]), inputs)


def value_of(formula, *values, dtype="float64"):
    return outputs_of(formula.operation, *values, dtype=dtype)[0]


class Eager:
    """NumPy with a formula's additions, written plainly, as the reference for a traced one."""

    __getattr__ = staticmethod(lambda name: getattr(np, name))

    @staticmethod
    def row_sum(x):
        return np.sum(x, axis=-1, keepdims=True)

    @staticmethod
    def row_max(x):
        return np.max(x, axis=-1, keepdims=True)


def _iterate(xp, most, step, goes_on, *state):
    if not isinstance(xp, Eager):
        return iterate(xp, most, step, goes_on, *state)
    for k in range(most):
        going, *new = step(float(k), *state)
        state = [np.where(goes_on, after, before) for after, before in zip(new, state, strict=True)]
        goes_on = goes_on & going
    return state


def random_function(seed, has_rows=False):
    """A function of (xp, x, a, b) with shared terms, nested branches and loops.

    Its steps are exact on small whole numbers, so that every way to run it must give equal values.
    """

    def grown(xp, rng, terms, count, depth):
        terms = list(terms)

        def pick():
            return terms[-1 - min(rng.geometric(0.25) - 1, len(terms) - 1)]

        def condition():
            first = pick() < pick() + float(rng.choice([0, 0, -9, 9]))
            return [first, ~first, first & (pick() != 0), first | (pick() == 1)][rng.integers(4)]

        def step(k, first, second):
            inner = grown(xp, rng_of_loop(), [*outer, k + first, second], 6, depth + 1)
            return inner[-1] != inner[-3], inner[-2], first

        for _ in range(count):
            kind = rng.integers(8 if depth else 10)
            if kind < 3:
                term = [pick() + pick(), pick() - pick(), pick() * pick()][kind]
                terms.append(term - 7 * xp.floor(term / 7) - 3)
            elif kind < 6:
                terms.append(xp.where(condition(), pick(), pick()))
            elif kind == 6:
                terms.append(patched(xp, pick(), condition(), pick()))
            elif kind == 7 and depth < 2:
                outer, own = terms[-4:], rng.integers(2**30)
                rng_of_loop = lambda own=own: np.random.default_rng(own)  # noqa: E731
                terms += _iterate(xp, 3, step, condition(), pick(), pick())
            elif kind > 7 and has_rows:
                terms.append((xp.row_sum if kind == 8 else xp.row_max)(pick() + terms[1]))
        return terms

    def function(xp, x, a, b):
        terms = grown(xp, np.random.default_rng(seed), [x, a, b], 40, 0)
        total = terms[-1] + terms[-2] * 8 + terms[-5] * 64
        return xp.row_sum(total + a) if has_rows else total

    return function
