"""Every method of every class beside SciPy's frozen distribution, in float64."""

import time
import warnings
from functools import partial

import laws
import numpy as np
from rows import OURS, Job, Row
from scipy import stats

import aapi_random as ar

TAILS, QUANTILES = ("cdf", "sf", "logcdf", "logsf"), ("ppf", "isf")
MOMENTS = ("mean", "var", "std", "entropy")
# These are timed too, but the targets are not for them.
DENSITIES = ("logpdf", "pdf")
# SciPy takes minutes where it loops over the points in Python. There it gets this many seconds'
# worth of the points, and its time is scaled to all of them.
PEER_SECONDS = 0.03
# SciPy takes one set of parameters for these.
UNBATCHED = ("Dirichlet", "MultivariateNormal")


def _frozen(case, given):
    name, convert = laws.in_scipy(case)
    given = [x.astype(int) if label in case.whole else x for label, x in given.items()]
    return getattr(stats, name)(*convert(np, *given))


def _peer(case, method, given, at, count):
    """SciPy's call on the first ``count`` points, or None if it has no such method."""
    frozen = _frozen(case, {name: x[:count] for name, x in given.items()})
    bound = getattr(frozen, method.replace("pdf", "pmf") if case.is_count else method, None)
    return bound and partial(bound, *(x[:count] for x in at))


def _seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def _row(case, method, size, label):
    given = laws.parameters(case, size)
    if case.class_name == "VonMises" and method in TAILS + QUANTILES:
        given["mu"] *= 0  # SciPy's tails begin at mu - pi, and ours at -pi.
    law, x = laws.build(case, given), laws.points(case, given)
    levels = np.random.default_rng(0).uniform(0.001, 0.999, len(x))
    at = () if method in MOMENTS else (levels if method in QUANTILES else x,)
    if not hasattr(law, method) or not _peer(case, method, given, at, 1):
        return None
    ours = partial(getattr(law, method), *at)
    try:
        values = ours()
    except NotImplementedError:
        return None
    count = 1
    while count < len(x) and _seconds(_peer(case, method, given, at, count)) < PEER_SECONDS / 4:
        count = min(len(x), 8 * count)
    theirs = _peer(case, method, given, at, count)
    # SciPy cuts the sum for this entropy short.
    tolerance = 1e-2 if label == "Zipf.entropy" else 1e-6
    laws.check_agreement(label, values[:count], theirs(), tolerance)
    return Row(
        label,
        size,
        {OURS: ours, "SciPy": theirs},
        note="SciPy was timed on a part of the points." * (count < len(x)),
        peer_fraction=count / len(x),
        is_judged=method not in DENSITIES,
    )


def methods(size):
    warnings.simplefilter("ignore", RuntimeWarning)  # SciPy warns of the logarithm of 0.
    for case in laws.CASES:
        if hasattr(stats, laws.in_scipy(case)[0]) and case.class_name not in UNBATCHED:
            for method in (*TAILS, *QUANTILES, *MOMENTS, *DENSITIES):
                yield Job(f"{case.law_name}.{method}", partial(_row, case, method, size))


def _factored_row(method, label):
    rng = np.random.default_rng(0)
    mean, x, root = (rng.normal(size=shape) for shape in (100, (10, 100), (100, 200)))
    both = {OURS: ar.stats.MultivariateNormal, "SciPy": stats.multivariate_normal}
    at = () if method == "entropy" else (x,)
    calls = {
        name: partial(getattr(kind(mean, root @ root.T / 200), method), *at)
        for name, kind in both.items()
    }
    values = [np.log(call()) if method == "pdf" else call() for call in calls.values()]
    laws.check_agreement(label, *values, 1e-9)
    return Row(label, 1, calls)


def factored():
    """A multivariate normal of 100 dimensions on 10 points, where a new factor would dominate."""
    for method in ("logpdf", "pdf", "entropy"):
        yield Job(f"MultivariateNormal.{method}", partial(_factored_row, method))
