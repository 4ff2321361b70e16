"""Random calls, on which the native replay must do just what the plan's own steps do."""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

import numpy as np
import pytest

import aapi_random as ar
from aapi_random._engine import _native, plans
from aapi_random._engine.draw_plan import DrawPlan
from aapi_random._engine.function_plan import FunctionPlan
from aapi_random.conformance._cases.distributions import DISTRIBUTIONS, in_each_form
from aapi_random.conformance._cases.samplers import SAMPLERS
from aapi_random.conformance._cases.scores import stored_values

EDGES = [0, -0.0, 1, 1.0, -1, 0.5, 1e-50, -1e-50, 1 + 1e-12, 127, 128, 2**31, 2**63 - 1, 2**63]
EDGES += [10**30, 1e25, 1e39, np.inf, np.nan, True, np.float32(0.1), np.int8(3), np.uint64(2**63)]
METHODS = ("logpdf", "pdf", "logpdf_vjp", "pdf_vjp", "logcdf", "sf", "ppf", "sample")


@contextmanager
def without_replay():
    plans.clear()
    with mock.patch.object(plans, "replay_of", lambda plan, *_: plan):
        yield
    plans.clear()


@dataclass
class Library:
    """How to put arrays in a library and get them back, and which calls to choose from."""

    put: object = np.asarray
    get: object = np.asarray
    where: dict = field(default_factory=dict)
    has_negative_strides: bool = True
    floats: tuple = ("float64", "float64", "float32", "float32", "float16")
    integers: tuple = ("int64", "int64", "int32", "int8", "uint8", "uint64", "bool")
    operations: tuple = ar.operations()
    methods: tuple = METHODS
    most_axes: int = 3


class RandomCall:
    """The operands and the result of the call that a seed stands for. Most such calls are right."""

    def __init__(self, library, seed):
        self.library, self.rng, self.arrays = library, random.Random(seed), []
        self.pick = self.rng.choice
        lengths = (1, 2, 3, 3, 5, 5, 17, 0) if self.chance(0.1) else (1, 2, 3, 5, 17)
        self.shape = tuple(
            self.pick(lengths) for _ in range(self.rng.randint(0, library.most_axes))
        )
        if self.shape and self.chance(0.03):  # Threads and long checks begin at such sizes.
            self.shape = (*[1] * (len(self.shape) - 1), self.pick([2049, 2**15 + 1]))
        self.generator = None

    def chance(self, share):
        return self.rng.random() < share

    def stored(self, values):
        """An array whose whole memory is compared after the call."""
        self.arrays.append(self.library.put(values.copy()))
        return self.arrays[-1]

    def view(self, values):
        layout = self.pick(["plain", "plain", "gapped", "transposed", "reversed"])
        if values.ndim and layout == "gapped":
            return self.stored(np.stack([np.zeros_like(values), values], -1))[..., 1]
        if values.ndim > 1 and layout == "transposed":
            return self.stored(values.swapaxes(0, -1)).swapaxes(0, -1)
        if values.ndim and layout == "reversed" and self.library.has_negative_strides:
            return self.stored(values[::-1])[::-1]
        return self.stored(values)

    def operand(self, choices, may_vary=True):
        """Some of these values or rows, in a random shape, dtype, container and layout."""
        shape = self.shape[self.rng.randint(0, len(self.shape)) :] if may_vary else ()
        shape = tuple(1 if self.chance(0.2) else n + self.chance(0.02) for n in shape)
        values = np.array(choices)[np.arange(math.prod(shape)).reshape(shape) % len(choices)]
        if not values.ndim and self.chance(0.6):
            return self.pick(EDGES) if self.chance(0.15) else values.item()
        is_whole = self.chance(0.9 if values.dtype.kind == "i" else 0.05)
        dtype = self.pick(self.library.integers if is_whole else self.library.floats)
        with np.errstate(all="ignore"):
            values = np.array(values).astype(dtype)
            if values.size and self.chance(0.1):
                edge = np.array(float(self.pick(EDGES))).astype(dtype)
                values.flat[self.rng.randrange(values.size)] = edge
        container = self.pick(["list", "numpy", *["own"] * 10])
        if container == "own":
            return self.view(values)
        return values.tolist() if container == "list" else values[()]

    def key(self):
        words = ar.key(self.rng.randrange(2**32))
        if self.chance(0.5):
            words[2:] = 2**32 - 1 if self.chance(0.1) else words[2:]  # The stream word wraps.
            settings = {"validate": self.chance(0.7), **self.pick([{}, self.library.where])}
            settings["float_dtype"] = self.pick([None, self.pick(self.library.floats)])
            self.generator = ar.Generator.from_key(words, **settings)
            return self.generator
        if self.chance(0.1):
            bad = [words[:3], words.astype("float32"), np.stack([words, words])]
            return self.pick([words.tolist(), words.astype("int64"), *bad])
        return self.pick([words, words, self.view(words), self.view(words.view("int32"))])

    def size(self):
        if self.chance(0.07):
            return self.pick([0, -1, 2.0, True, "3", (2, None), (2**40, 2**40), [np.int8(2), 1]])
        return self.pick([None, None, self.shape, list(self.shape), self.shape[-1:] or 3])

    def options(self, dtypes, row, inputs):
        dtype = self.pick(dtypes if self.chance(0.95) else (*self.library.floats, "int32"))
        options = {"dtype": dtype} if self.chance(0.5) else {}
        options |= self.library.where if self.chance(0.5) else {}
        options |= {"validate": self.chance(0.3)} if self.chance(0.4) else {}
        options |= {"region": slice(0, 1)} if self.chance(0.03) else {}
        for name in "out", "like":
            if self.chance(0.2):
                options[name] = self.view(np.ones(self.shape + row, dtype))
        if "out" in options and self.chance(0.2):  # The result overwrites an input.
            options["out"] = self.pick([x for x in inputs if hasattr(x, "shape")] or [None])
        return options

    def draw(self, case):
        points = case.points[:3] if case.broadcasts else case.points[:1]
        inputs = [self.operand(column, case.broadcasts) for column in zip(*points, strict=True)]
        dtypes = self.library.floats if case.is_float else self.library.integers
        options = self.options(dtypes, case.row_shape(points[0]), inputs)
        return getattr(ar, case.name)(self.key(), *inputs, size=self.size(), **options)

    def method(self, case):
        inputs = self.pick(stored_values(case.stored_name, "float16")[:3])["inputs"]
        x = self.operand([inputs["x"]])
        parameters = {name: self.operand([inputs[name]]) for name in case.parameters}
        law = getattr(ar.stats, case.class_name)(**parameters, validate=self.chance(0.7))
        name = self.pick([name for name in self.library.methods if hasattr(law, name)])
        if name == "sample":
            return law.sample(self.key(), self.size())
        if name.endswith("_vjp"):
            wrt = self.pick([None, "x", list(case.parameters)[-1]])
            return getattr(law, name)(x, self.operand([0.5, -2.0, 0.0]), wrt=wrt)
        return getattr(law, name)(self.operand([0.25, 0.875]) if name == "ppf" else x)

    def reduction(self, name):
        a, b = self.operand([0.5, -3.0, 2.0, 7.0]), self.operand([1.0, -0.5, 2.0])
        axis = self.pick([None, None, 0, -1, -1, (), (0, -1), [1], 3, 1.0, True, np.int8(0)])
        options = {"axis": axis, "b": self.pick([None, b]), "keepdims": self.chance(0.5)}
        if name == "logsumexp":
            return ar.logsumexp(a, **options, return_sign=self.chance(0.3))
        return ar.logsumexp_vjp(a, self.pick([1.0, self.operand([0.5, -2.0])]), **options)

    def arrangement(self, name):
        table = np.arange(math.prod(self.shape), dtype="int32").reshape(self.shape)
        items = self.pick([self.rng.randrange(-1, 9), self.view(table)])
        if name == "choice":
            p = self.pick([None, self.view(np.array([0.25, 0.125, 0.625]))])
            items = items if p is None else 3
            return ar.choice(self.key(), items, self.size(), self.chance(0.5), p)
        if name == "shuffled_index":
            return ar.shuffled_index(self.key(), self.operand([0, 2, 4]), self.operand([5, 2**40]))
        if name == "sobol":
            size = self.pick([None, self.shape, (7, *self.shape[:1])])
            return ar.sobol(self.key(), size, **self.options(self.library.floats, (), []))
        if name == "bytes":
            return ar.bytes(self.key(), self.rng.randrange(40))
        return getattr(ar, name)(self.key(), items, axis=self.pick([0, -1]))

    def run(self):
        name = self.name = self.pick(self.library.operations)
        if name.startswith("stats."):
            return self.method(self.pick(in_each_form(_named(DISTRIBUTIONS, name))))
        if cases := _named(SAMPLERS, name):
            return self.draw(cases[0])
        return self.reduction(name) if name.startswith("logsumexp") else self.arrangement(name)

    def shown(self, value):
        """All that a caller can tell of a value."""
        if isinstance(value, dict):
            return {name: self.shown(item) for name, item in value.items()}
        if isinstance(value, tuple | list):
            return type(value), list(map(self.shown, value))
        if not hasattr(value, "shape"):
            return repr(value)
        host = value if isinstance(value, np.ndarray | np.generic) else self.library.get(value)
        is_given = any(value is array for array in self.arrays)
        return type(value), is_given, str(value.dtype), host.shape, host.tobytes()

    def outcome(self):
        with ar.record_backends() as served:
            try:
                result = self.shown(self.run())
            except (
                TypeError,
                ValueError,
                IndexError,
                NotImplementedError,
                RuntimeWarning,
            ) as error:
                result = {"error": type(error), "message": str(error)}
        state = self.generator and self.generator.state
        return self.name, result, state, served, self.shown(self.arrays)


def _named(cases, name):
    return [case for case in cases if case.name == name]


def assert_random_calls_agree(library, seeds):
    """Plans are kept from call to call, so a replay also meets calls that it was not made for."""
    steps = []

    def outcomes():
        steps.clear()
        for seed in seeds:
            before = len(steps)
            yield RandomCall(library, seed).outcome(), len(steps) - before

    with pytest.MonkeyPatch.context() as patch:
        for planner in DrawPlan, FunctionPlan:
            own = planner.__call__
            patch.setattr(planner, "__call__", lambda *a, own=own: steps.append(1) or own(*a))
        with without_replay():
            expected = list(outcomes())
        found = list(outcomes())
    plans.clear()
    replayed = refused = 0
    for seed, (wanted, planned), (outcome, left) in zip(seeds, expected, found, strict=True):
        assert outcome == wanted, f"seed {seed}"
        replayed += left < planned
        refused += isinstance(wanted[1], dict) and "error" in wanted[1]
    assert replayed > len(seeds) / 10, "too few calls reach the replay for the test to mean much"
    assert refused > len(seeds) / 10, "too few calls are wrong"


@contextmanager
def replays_with(**changes):
    """Each replay that is made has ``change(usual)`` in place of one of its arguments."""
    make = _native.Replay

    def changed(**given):
        return make(**given | {name: change(given[name]) for name, change in changes.items()})

    plans.clear()
    with mock.patch.object(_native, "Replay", changed):
        yield
    plans.clear()


def assert_key_comes_back(step, error, **where):
    """A generator is as it was, after one of the replay's callbacks has raised."""

    def fail(*_):
        raise error

    change = {
        "allocate": {"results": lambda usual: ((fail,), *usual[1:])},
        "finish": {"results": lambda usual: (*usual[:2], fail)},
        "record": {"record": lambda _: fail},
        "mark_written": {"out": lambda usual: (usual[0], fail)},
    }[step]
    rng = ar.Generator(1, **where)
    out = {"out": rng.random(3)} if step == "mark_written" else {}
    before = rng.state
    with replays_with(**change), ar.record_backends(), pytest.raises(error):
        rng.random(3, **out)
    assert rng.state == before


FAILING_STEPS = pytest.mark.parametrize("step", ["allocate", "finish", "record", "mark_written"])
ORDINARY_ERRORS = pytest.mark.parametrize("error", [MemoryError, RuntimeError])
