"""Every kernel in the engine's registry against its generic twin, at inputs of any size."""

import math
import zlib

import numpy as np
import pytest
from support.far_corners import BOUNDS, is_halved_inexactly

import aapi_random as ar
from aapi_random._engine.operation import OPERATIONS
from aapi_random._engine.plans import draw
from aapi_random._engine.rules import NON_NEGATIVE, POSITIVE, SCALE, Interval
from aapi_random._engine.runner import run
from aapi_random._libraries import HOST
from aapi_random.stats._base.registry import LAWS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

POINTS, ROW = 1500, 3
# The hand-written kernels, and the densities that have float32 programs of their own.
KERNELS = {label: own for label, own in OPERATIONS.items() if own.kernel or own.has_request}
FUNCTIONS = [label for label, operation in KERNELS.items() if operation.kind != "draw"]
SAMPLERS = [
    (label, dtype)
    for label, operation in KERNELS.items()
    if operation.kind == "draw"
    and operation.values in ("float", "count")
    and label not in ("sobol", "shuffle")
    for dtype in (BOUNDS if operation.values == "float" else ["int64"])
]

LEVEL = Interval(0, 1, includes="both")
INNER_LEVEL = Interval(0, 1)
_GAMMA = {"shape": POSITIVE, "scale": POSITIVE, "rate": POSITIVE, "q": LEVEL}
_BETA = {"a": POSITIVE, "b": POSITIVE, "point": POSITIVE}
# A kernel must take any input, unless it is a special function whose label starts like one of
# these. Formulas ask those only within their domains.
DOMAINS = {
    "moved_draw": {"scale": SCALE},
    "beta_": _BETA,
    "gamma_": _GAMMA,
}


def floats(rng, dtype, shape, rule=None):
    """A third each are ordinary, of any exponent, and at an end of the floats or of a range."""
    info, count = np.finfo(dtype), 3000
    least, tiny, most = map(float, (info.smallest_subnormal, info.tiny, info.max))
    ends = [0, least, 3 * least, tiny / 100, tiny, tiny * 1e8, most / 1e8, most / 3, most, np.inf]
    ends += [info.eps, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 2, 1 / info.eps, np.nan]
    kinds = [
        np.exp(rng.normal(0, 2, count)),
        np.exp(rng.uniform(np.log(least), np.log(most), count)),
        rng.choice(ends, count),
    ]
    pool = (np.concatenate(kinds) * rng.choice([1, 1, 1, -1], 3 * count)).astype(dtype)
    if rule:
        pool = np.floor(pool) if rule.whole else pool
        pool = pool[rule.holds(pool.astype(float)) & ((pool < 2.0**63) | (not rule.whole))] + 0
    return rng.choice(pool, shape)


def seeded(label):
    return np.random.default_rng(zlib.crc32(label.encode()))


def shape_of(operation, name):
    return (POINTS, ROW) if name in operation.cores else (POINTS,)


def in_order(given):
    names = [name for name in ("low", "left", "mode", "right", "high") if name in given]
    return given | dict(zip(names, np.sort([given[name] for name in names], axis=0), strict=True))


def kept(given, mask):
    return {name: x[mask] for name, x in given.items()}


def relations_hold(relations, given):
    masks = [rule.holds(np, *(given[name] for name in rule.hardest)) for rule in relations]
    return np.all([np.reshape(x, (POINTS, -1)).all(1) for x in (np.ones(POINTS), *masks)], axis=0)


def results(operation, inputs, backend):
    dtype = next(iter(inputs.values())).dtype.name
    fields = {"axes": (1,)} if operation.kind == "reduce" else {}
    task = operation.task(dtype, inputs, outputs=tuple(range(len(operation.outputs))), **fields)
    with ar.use_backend(backend):
        return [np.asarray(x, float) for x in run(task, HOST, inputs)]


def special_inputs(rng, operation, dtype):
    domains = next((own for start, own in DOMAINS.items() if operation.label.startswith(start)), {})
    given = {
        n: floats(rng, dtype, shape_of(operation, n), domains.get(n)) for n in operation.inputs
    }
    if operation.name == "beta_quantile" or operation.constants(dtype, given).get("form") == 0:
        given["point"] = floats(rng, dtype, POINTS, INNER_LEVEL)
    if "rate" in given:
        by_rate = rng.random(POINTS) < 0.5
        given["scale"][by_rate], given["rate"][~by_rate] = 1, 1
    if "b" in domains:
        return kept(given, np.isfinite(given["a"] + given["b"]))
    return given


def law_inputs(rng, operation, law, dtype):
    """One value in twenty may break its rule."""
    given = {}
    for name, rule in operation.inputs.items():
        shape = shape_of(operation, name)
        good = floats(rng, dtype, shape, LEVEL if name == "q" else rule)
        given[name] = np.where(rng.random(shape) < 0.95, good, floats(rng, dtype, shape))
    given = in_order(given)
    if "x" in given:
        half = {name: x[: POINTS // 2] for name, x in given.items()}
        (place_in_rows if operation.cores else place_in_bulk)(rng, law, half)
    # A sum that overflows in float32 is refused before any call, and is finite for the twin.
    wide = {name: x.astype(float) for name, x in given.items()}
    return kept(
        given, relations_hold(law._relations, given) == relations_hold(law._relations, wide)
    )


def place_in_bulk(rng, law, given):
    """Moves the points to where their law has its mass, or to its edges."""
    x, parameters = given["x"], {name: given[name] for name in law.domains}
    least, greatest, mean, spread = (
        results(law._operation(method), parameters, "generic")[0]
        for method in ("least", "greatest", "mean", "std")
    )
    bulk = mean + spread * rng.normal(0, 3, len(x))
    bulk = np.floor(bulk) if law._is_discrete else bulk
    placed = np.choose(rng.choice(3, len(x), p=[0.1, 0.1, 0.8]), [least, greatest, bulk])
    x[:] = np.where(np.isfinite(placed), placed, x)


def place_in_rows(rng, law, given):
    """Gives the rows the sums that their law asks for."""
    x = given["x"]
    if x.ndim == 1:
        x[:] = rng.integers(ROW, size=len(x))
    elif law._is_discrete:
        x[:] = floats(rng, x.dtype, x.shape, Interval(0, 2**20, includes="both", whole=True))
        given["n" if "n" in given else "nsample"][:] = x.sum(axis=1)
        if "colors" in given:
            given["colors"] += x
    else:
        x[:] = shares(x)
    if "pvals" in given:
        given["pvals"][:] = shares(given["pvals"])


def shares(rows):
    sizes = np.abs(rows.astype(float))
    return sizes / sizes.sum(axis=1, keepdims=True)


def least_size(operation, output, given):
    """What docs/accuracy.md measures an error against, where that is more than the value."""
    label, info = operation.label, np.finfo(next(iter(given.values())).dtype)
    name, tiny, bound = output.name, float(info.tiny), BOUNDS[info.dtype.name]
    if label.endswith("pdf_vjp"):
        unit = np.maximum(1 / given[name].astype(float), 1) if name in ("scale", "rate") else 1
        if label.endswith(".pdf_vjp"):
            points = {own: x for own, x in given.items() if own != "cotangent"}
            unit = unit * results(OPERATIONS[label.removesuffix("_vjp")], points, "generic")[0]
        return np.fmax(unit, 1)
    if operation.name == "beta_velocity":
        return 1e-15 / bound
    return 1 if "logpdf" in label or "logsumexp" in label else tiny


def is_ill_conditioned(label, given):
    """The cases of the table in docs/accuracy.md, where their own bound is the wider one."""
    info = np.finfo(next(iter(given.values())).dtype)
    x, bound, epsilon = given.get("x"), BOUNDS[info.dtype.name], np.finfo(float).eps
    if label == "lognormal.logpdf":
        distance = np.abs(np.log(x.astype(float)) - given["mean"]) + given["sigma"]
        return (given["mean"] != 0) & (distance < epsilon / bound)
    if label == "f.logpdf":
        return is_halved_inexactly(given["dfnum"], given["dfden"]) & (x > 0) & (x < info.tiny)
    if label.startswith("beta_velocity"):
        return np.maximum(given["a"], given["b"]).astype(float) > 1e307
    if label.startswith("dirichlet"):
        miss = np.abs([math.fsum([*row, -1]) for row in np.nan_to_num(x).clip(-2, 2).tolist()])
        return (miss < 1e-3) & (miss * given["alpha"].sum(1, float) * epsilon > bound / 10)
    return np.False_


def differences(given, found, expected, allowed):
    agrees = (found == expected) | (np.abs(found - expected) <= allowed)
    for at in map(tuple, np.argwhere(~(agrees | (np.isnan(found) & np.isnan(expected))))):
        yield {name: x[at[0]].tolist() for name, x in given.items()}, found[at], expected[at]


def function_faults(label, dtype):
    operation, law, rng = KERNELS[label], LAWS.get(label.partition(".")[0]), seeded(label)
    given = law_inputs(rng, operation, law, dtype) if law else special_inputs(rng, operation, dtype)
    if "cotangent" in given:
        given["cotangent"] = rng.choice([1, 1, -2, 0], len(given["cotangent"])).astype(dtype)
    is_wanted = ~is_ill_conditioned(label, given)
    given, most = kept(given, is_wanted) if is_wanted.ndim else given, float(np.finfo(dtype).max)
    kernel, twin = (results(operation, given, backend) for backend in ("cpu", "generic"))
    for output, *both in zip(operation.outputs, kernel, twin, strict=True):
        found, expected = np.clip(both, -most, most)
        allowed = (
            BOUNDS[dtype] * np.fmax(np.abs(expected).T, least_size(operation, output, given)).T
        )
        yield from ((output.name, *own) for own in differences(given, found, expected, allowed))


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("label", [label for label in FUNCTIONS if label != "extremes"])
def test_a_function(label, dtype):
    assert list(function_faults(label, dtype))[:3] == []


@pytest.mark.parametrize("dtype", BOUNDS)
def test_the_extremes_of_a_whole_array(dtype):
    for values in floats(seeded("extremes"), dtype, (50, 1, 20)):
        operation, given = KERNELS["extremes"], {"values": values}
        found, expected = (np.ravel(results(operation, given, own)) for own in ("cpu", "generic"))
        np.testing.assert_array_equal(found, expected)


def sampler_inputs(operation, dtype):
    """Good parameters of any size."""
    rng, precision = seeded(operation.label), operation.precision(dtype, True)
    intervals, relations, _ = operation.rules(dtype, precision)
    given = in_order(
        {n: floats(rng, precision, shape_of(operation, n), rule) for n, rule in intervals.items()}
    )
    if "pvals" in given:
        given["pvals"] = shares(given["pvals"])
    is_good = relations_hold(relations, given)
    for name in operation.cores:
        is_good &= np.any(given[name] > intervals[name].low, axis=1)
    if "colors" in given:
        total = given["colors"].sum(axis=1)
        is_good &= (given["nsample"] <= total) & (total < 2.0**62)
    return kept(given, is_good)


def sampler_faults(label, dtype):
    operation = KERNELS[label]
    given, both = sampler_inputs(operation, dtype), []
    for backend in "cpu", "generic":
        with ar.use_backend(backend):
            size = None if given else POINTS
            both.append(draw(operation, ar.key(1), size, {"dtype": dtype}, *given.values()))
    if dtype == "int64":
        # A huge count moves with the last bit of a rate or a probability that is computed.
        is_computed = label.endswith(("negative_binomial", "logits"))
        return differences(given, *both, is_computed * 64 * np.finfo(float).eps * both[1])
    info = np.finfo(dtype)
    found, expected = np.clip(np.array(both, float), -info.max, info.max)
    allowed = BOUNDS[dtype] * np.fmax(np.abs(expected), info.tiny)
    # A draw that cancels its location keeps the rounding of that.
    location = (
        np.pi if label == "vonmises" else np.nan_to_num(given.get("loc", 0), posinf=0, neginf=0)
    )
    return differences(given, found, expected, allowed + 64 * info.eps * np.abs(location))


@pytest.mark.parametrize(("label", "dtype"), SAMPLERS)
def test_a_sampler(label, dtype):
    assert list(sampler_faults(label, dtype))[:3] == []


def _picks(key, weights):
    scaled = weights / weights.max()
    p = (scaled / scaled.sum(dtype=float)).astype(weights.dtype)
    distinct = ar.choice(key, len(p), np.count_nonzero(p), replace=False, p=p)
    return np.concatenate([ar.choice(key, len(p), 300, p=p), distinct])


def _orders(key, length):
    items = np.arange(length)
    ar.shuffle(key, items)
    return np.concatenate([ar.permutation(key, length), items])


def _weights(dtype):
    rows = floats(seeded("weights"), dtype, (40, 6), NON_NEGATIVE)
    return list(rows[rows.any(axis=1)])


_ENDS = [1, 2, 3, 2**31 - 1, 2**32 - 1, 2**32, 2**32 + 1, 2**53 + 1, 2**63 - 1]
# The kernels of whole numbers, each with a call that reaches it and that call's extreme arguments.
ARRANGEMENTS = {
    ("integers",): (
        lambda key, end: np.stack([ar.integers(key, low, end, 99) for low in (-(2**63), 0)]),
        _ENDS,
    ),
    ("indices",): (lambda key, end: ar.choice(key, end, 99), _ENDS),
    ("draws with repeats last",): (
        lambda key, end: ar.choice(key, end, min(end, 99), replace=False),
        [*_ENDS, 5000],
    ),
    ("shuffled_index",): (lambda key, n: ar.shuffled_index(key, [0, n // 2, n - 1], n), _ENDS),
    ("permutation", "shuffle"): (_orders, [0, 1, 2, 255, 256, 257, 5000]),
    ("weighted choice", "weighted distinct choice"): (
        _picks,
        [*_weights("float32"), *_weights("float64")],
    ),
    ("sobol",): (
        lambda key, d: ar.sobol(key, (2**32, d), region=np.s_[7 :: 2**29 - 1, -9:]),
        [1, 2, 31, 32, 16384, 21201],
    ),
    ("folded_keys",): (
        lambda key, i: ar.fold_in(key, [i, 0, -i, ~i], validate=False),
        [*_ENDS, 2**48 - 1, 2**48],
    ),
    ("derived_keys",): (
        lambda key, index: np.stack([ar.fold_in(key, index), *ar.split(key, 3)]),
        [0, 2**32 - 1, 2**32, 2**48 + 5, 2**63 - 1],
    ),
}


@pytest.mark.parametrize("labels", ARRANGEMENTS, ids=lambda labels: labels[0])
def test_an_arrangement(labels):
    call, arguments = ARRANGEMENTS[labels]
    for key in ar.key(1), np.zeros(4, np.uint32), np.full(4, 2**32 - 1, np.uint32):
        for argument in arguments:
            with ar.use_backend("generic"):
                expected = call(key, argument)
            with ar.use_backend("cpu"):
                np.testing.assert_array_equal(call(key, argument), expected, str(argument))


def test_no_kernel_is_left_out():
    tested = {*FUNCTIONS, *dict(SAMPLERS), *(label for own in ARRANGEMENTS for label in own)}
    assert {own.kernel_name for own in KERNELS.values()} == {
        KERNELS[label].kernel_name for label in tested
    }
