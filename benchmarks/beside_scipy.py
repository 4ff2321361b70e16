"""Every method of every class beside SciPy's frozen distribution, in float64."""

import time
import warnings
from functools import cache, partial

import laws
import numpy as np
from rows import OURS, Job, Row
from scipy import stats

import aapi_random as ar

TAILS = "cdf", "sf", "logcdf", "logsf"
QUANTILES = "ppf", "isf", "interval", "ilogcdf", "ilogsf"
MOMENTS = "mean", "var", "std", "entropy", "median", "mode", "skewness", "kurtosis"
# SciPy has these only on the classes of make_distribution, and under these names.
OF_NEW_CLASSES = {"mode": "mode", "ilogcdf": "ilogcdf", "ilogsf": "ilogccdf"}
# SciPy cuts a sum or an integral short in these rows, or its terms cancel.
ROUGH_IN_SCIPY = "Zipf.entropy", "VonMises.kurtosis", "GeneralizedExtremeValue.kurtosis"
# In these it has another of several modes, or NaN for an infinite moment.
OTHER_IN_SCIPY = "Uniform.mode", "Zipf.kurtosis"
# These are timed too, but the targets are not for them. Nor are they for SciPy's new classes, whose
# searches are so slow that they would inflate the mean.
DENSITIES = ("logpdf", "pdf")
# SciPy takes minutes where it loops over the points in Python. There it gets this many seconds'
# worth of the points, and its time is scaled to all of them.
PEER_SECONDS = 0.03
# SciPy takes one set of parameters for these.
UNBATCHED = ("Dirichlet", "MultivariateNormal", "MultivariateT", "Wishart")


def _frozen(case, given):
    name, convert = laws.in_scipy(case)
    given = [x.astype(int) if label in case.whole else x for label, x in given.items()]
    return getattr(stats, name)(*convert(np, *given))


@cache
def _new_class(family):
    try:
        return stats.make_distribution(family)
    except (NotImplementedError, ValueError):
        return None


def _as_new_class(frozen):
    kind = _new_class(getattr(stats, frozen.dist.name)) if hasattr(frozen, "dist") else None
    if kind is None:
        return None
    names = (frozen.dist.shapes or "").replace(",", " ").split()
    law, placing = kind(**dict(zip(names, frozen.args, strict=False))), frozen.args[len(names) :]
    return law * placing[1] + placing[0] if placing else law


def _peer(case, method, given, at, count):
    """SciPy's call on the first ``count`` points, or None if it has no such method."""
    frozen = _frozen(case, {name: x[:count] for name, x in given.items()})
    bound = getattr(frozen, method.replace("pdf", "pmf") if case.is_count else method, None)
    if method in OF_NEW_CLASSES:
        bound = getattr(_as_new_class(frozen), OF_NEW_CLASSES[method], None)
    elif method in ("skewness", "kurtosis") and hasattr(frozen, "stats"):
        bound = partial(frozen.stats, method[0])
    return bound and partial(bound, *(x[:count] for x in at))


def _seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def _row(case, method, size, label):
    given = laws.parameters(case, size)
    if case.class_name == "VonMises" and method in (*TAILS, *QUANTILES, "median"):
        given["mu"] *= 0  # SciPy's tails begin at mu - pi, and ours at -pi.
    law, x = laws.build(case, given), laws.points(case, given)
    levels = np.random.default_rng(0).uniform(0.001, 0.999, len(x))
    levels = np.log(levels) if method.startswith("ilog") else levels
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
    tolerance = 1e-2 if label in ROUGH_IN_SCIPY or method == "mode" else 1e-6
    pair = (np.stack(own, -1) if method == "interval" else own for own in (values, theirs()))
    own, peers = (x[:count] for x in pair)
    if method in OF_NEW_CLASSES:  # SciPy's searches give up at some points.
        own, peers = own[~np.isnan(peers)], peers[~np.isnan(peers)]
    if label not in OTHER_IN_SCIPY:
        laws.check_agreement(label, own, peers, tolerance)
    return Row(
        label,
        size,
        {OURS: ours, "SciPy": theirs},
        note="SciPy was timed on a part of the points." * (count < len(x)),
        peer_fraction=count / len(x),
        is_judged=method not in (*DENSITIES, *OF_NEW_CLASSES),
    )


def methods(size):
    warnings.simplefilter("ignore", RuntimeWarning)  # SciPy warns of the logarithm of 0.
    for case in laws.CASES:
        if hasattr(stats, laws.in_scipy(case)[0]) and case.class_name not in UNBATCHED:
            for method in (*TAILS, *QUANTILES, *MOMENTS, *DENSITIES):
                yield Job(f"{case.law_name}.{method}", partial(_row, case, method, size))


def _factored_row(name, method, label):
    rng = np.random.default_rng(0)
    mean, x, root = (rng.normal(size=shape) for shape in (100, (10, 100), (100, 200)))
    cov, matrices = root @ root.T / 200, root @ root.T + x[:, :, None] * x[:, None, :]
    given, frozen, points = {
        "MultivariateNormal": ((mean, cov), stats.multivariate_normal(mean, cov), (x, x)),
        "MultivariateT": ((5.0, mean, cov), stats.multivariate_t(mean, cov, 5.0), (x, x)),
        "Wishart": ((200.0, cov), stats.wishart(200.0, cov), (matrices, matrices.T)),
    }[name]
    both = zip((OURS, "SciPy"), (getattr(ar.stats, name)(*given), frozen), points, strict=True)
    calls = {
        side: partial(getattr(law, method), *[at] * (method != "entropy")) for side, law, at in both
    }
    values = [np.log(call() + 1e-300) if method == "pdf" else call() for call in calls.values()]
    laws.check_agreement(label, *values, 1e-9)
    return Row(label, 1, calls)


def factored():
    """A law of 100 dimensions on 10 points, where a new factor would dominate."""
    for name in UNBATCHED[1:]:
        for method in ("logpdf", "pdf", "entropy"):
            yield Job(f"{name}.{method}", partial(_factored_row, name, method))
