"""Every public name with its module, found without importing any law.

A file in stats/_laws adds the class that it is named after, as student_t.py adds ``StudentT``,
and each function that it decorates with ``@public``. scripts/write_stubs.py tells type checkers.
"""

import os
import re


def _defined_in(module: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), f"{__package__}.{module}")


def _find_laws() -> tuple[dict[str, str], dict[str, str]]:
    samplers: dict[str, str] = {}
    classes: dict[str, str] = {}
    folder = os.path.join(os.path.dirname(__file__), "stats", "_laws")
    definition = re.compile(rb"\n(?:@public\s+def (\w+)|class (\w+))")
    for stem in (file[:-3] for file in os.listdir(folder) if file.endswith(".py")):
        with open(os.path.join(folder, f"{stem}.py"), "rb") as source:
            for sampler, name in definition.findall(source.read()):
                if name.decode().lower() == stem.replace("_", ""):
                    classes |= _defined_in(f"stats._laws.{stem}", name.decode())
                samplers |= _defined_in(f"stats._laws.{stem}", sampler.decode())
    if not classes:
        raise ImportError(f"aapi_random must be installed with its .py files; {folder} has none")
    return samplers, dict(sorted(classes.items()))


# The functions that are also methods of Generator, and the laws in stats.
SAMPLERS, CLASSES = _find_laws()
SAMPLERS |= _defined_in("stats._laws.integers", "bytes")
SAMPLERS |= _defined_in("_arrangements._choice", "choice")
SAMPLERS |= _defined_in("_arrangements._permutation", "permutation permuted shuffle")
SAMPLERS |= _defined_in("_sequences.sobol", "sobol")
# A generator has no such method, since each call would read another order.
ORDERS = _defined_in("_arrangements._shuffled_index", "shuffled_index")
REDUCTIONS = _defined_in("special._logsumexp", "logsumexp logsumexp_vjp")
SPECIAL = REDUCTIONS | _defined_in(
    "special._public",
    "betainc betaincc betaincinv betaln digamma expit gammainc gammaincc gammainccinv gammaincinv "
    "gammaln log_expit log_ndtr ndtr ndtri xlog1py xlogy",
)

TOP_LEVEL = {
    **SAMPLERS,
    **ORDERS,
    **REDUCTIONS,
    **_defined_in("_engine.dispatch", "record_backends use_backend"),
    **_defined_in("_engine.info", "backend_info"),
    **_defined_in("_engine.threads", "get_num_threads set_num_threads"),
    **_defined_in("_random.generator", "Generator default_rng"),
    **_defined_in("_random.keys", "fold_in key split"),
    **_defined_in("_registry", "get_include operations"),
    **{name: f"{__package__}.{name}" for name in ("plugin", "special", "stats")},
}
STATS = {
    **CLASSES,
    **_defined_in("_engine.rules", "Interval"),
    **_defined_in("stats._base.distribution", "Distribution"),
    **_defined_in("stats._base.univariate", "Continuous Discrete"),
    **_defined_in("stats._fit", "FitResult fit"),
}


def operations() -> tuple[str, ...]:
    """The public name of every sampler, distribution (as "stats.Gamma") and reduction.

    Returns:
        The names, as the conformance suite's ``--operations`` takes them.

    Example:
        >>> [name for name in ar.operations() if name.endswith("Poisson") or name == "poisson"]
        ['poisson', 'stats.Poisson']
    """
    return (*sorted(SAMPLERS | ORDERS), *(f"stats.{name}" for name in CLASSES), *REDUCTIONS)


def get_include() -> str:
    """The folder of ``aapi_random.h``, which has the scalar draws for C++, Cython and CUDA.

    Returns:
        The path to give a compiler with ``-I``.

    Example:
        >>> import os
        >>> "aapi_random.h" in os.listdir(ar.get_include())
        True
    """
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "include")
