"""The stateful facade over the stateless samplers."""

import copyreg
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from . import _sampling
from ._arrays import Namespace, dtypes
from ._arrays.placement import HOST, Placement
from ._host_bits import HostBits, StreamSeeds
from ._key import Seed
from ._stream import KeySource, Settings, Stream


class Generator(KeySource, np.random.Generator):
    """A source of random arrays with the methods of ``numpy.random.Generator``.

    One seed gives the same numbers on every device and thread count, though not NumPy's numbers.
    It is safe to share between threads.

    Args:
        seed: None for fresh entropy, an int, a sequence of ints, a ``SeedSequence``, or a NumPy
            ``BitGenerator`` or ``Generator``, which gives up 128 bits.
        device: "cpu" for NumPy, "cuda" or "cuda:1" for CuPy, "sycl", "sycl:cpu" or "sycl:gpu" for
            dpnp, or a library's own device. By default results follow the arguments of each call.
        xp: Any Array API namespace. ``device`` is then one of that library's.
        float_dtype: The default dtype of float results.
        validate: If False, a bad parameter gives NaN (-1 for counts) rather than an error, and no
            call waits for a device.
    """

    __module__ = "aapi_random"

    def __init__(
        self,
        seed: Seed = None,
        *,
        device: Any = None,
        xp: Namespace = None,
        float_dtype: Any = None,
        validate: bool = True,
    ) -> None:
        settings = _checked(Settings(Placement.named(device, xp), float_dtype, bool(validate)))
        self._attach(Stream.seeded(seed), settings)

    def _attach(self, stream: Stream, settings: Settings) -> Self:
        self._stream, self._settings = stream, settings
        is_on_host = settings.placement in (None, HOST)
        self._take_on_host = stream.take_halves if is_on_host else None
        self._is_plain = is_on_host and settings.float_dtype is None
        np.random.Generator.__init__(self, HostBits(StreamSeeds(stream)))  # type: ignore[arg-type]
        return self

    def _like(self, stream: Stream, settings: Settings) -> Self:
        return type(self).__new__(type(self))._attach(stream, settings)

    @property
    def state(self) -> dict[str, Any]:
        """A versioned, JSON-safe dict. Assign it to any generator, on any device, to continue."""
        return self._stream.save()

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        self._stream.restore(state)
        self._attach(self._stream, self._settings)

    def spawn(self, n_children: int) -> list[Self]:
        """Independent generators with these settings. This one's draws are not affected."""
        return [
            self._like(Stream(words), self._settings) for words in self._stream.spawn(n_children)
        ]

    def to(self, device: Any = None, xp: Namespace = None) -> Self:
        """A view that draws somewhere else. It shares this generator's stream and counts."""
        settings = _checked(self._settings._replace(placement=Placement.named(device, xp)))
        return self._like(self._stream, settings)

    def __repr__(self) -> str:
        placement = self._settings.placement
        return f"aapi_random.Generator({f'in {placement}' if placement else ''})"

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        placement, float_dtype, validate = self._settings
        stored = {
            "stream": self._stream,
            "place": placement and placement.to_text(),
            "float_dtype": float_dtype,
            "validate": validate,
        }
        return copyreg.__newobj__, (type(self),), stored  # type: ignore[attr-defined]

    def __setstate__(self, stored: Mapping[str, Any]) -> None:
        placement = stored["place"] and Placement.from_text(*stored["place"])
        settings = Settings(placement, stored["float_dtype"], stored["validate"])
        self._attach(stored["stream"], settings)

    # Each method is the stateless function itself, with the generator in place of its key.
    beta = _sampling.beta
    binomial = _sampling.binomial
    bytes = _sampling.bytes
    chisquare = _sampling.chisquare
    choice = _sampling.choice
    dirichlet = _sampling.dirichlet
    exponential = _sampling.exponential
    f = _sampling.f
    gamma = _sampling.gamma
    generalized_negative_binomial = _sampling.generalized_negative_binomial
    geometric = _sampling.geometric
    gumbel = _sampling.gumbel
    hypergeometric = _sampling.hypergeometric
    integers = _sampling.integers
    laplace = _sampling.laplace
    logistic = _sampling.logistic
    lognormal = _sampling.lognormal
    logseries = _sampling.logseries
    multinomial = _sampling.multinomial
    multivariate_hypergeometric = _sampling.multivariate_hypergeometric
    multivariate_normal = _sampling.multivariate_normal
    negative_binomial = _sampling.negative_binomial
    noncentral_chisquare = _sampling.noncentral_chisquare
    noncentral_f = _sampling.noncentral_f
    normal = _sampling.normal
    pareto = _sampling.pareto
    permutation = _sampling.permutation
    permuted = _sampling.permuted
    poisson = _sampling.poisson
    power = _sampling.power
    random = _sampling.random
    rayleigh = _sampling.rayleigh
    shuffle = _sampling.shuffle
    standard_cauchy = _sampling.standard_cauchy
    standard_exponential = _sampling.standard_exponential
    standard_gamma = _sampling.standard_gamma
    standard_normal = _sampling.standard_normal
    standard_t = _sampling.standard_t
    triangular = _sampling.triangular
    uniform = _sampling.uniform
    vonmises = _sampling.vonmises
    wald = _sampling.wald
    weibull = _sampling.weibull
    zipf = _sampling.zipf


def default_rng(
    seed: Seed = None,
    *,
    device: Any = None,
    xp: Namespace = None,
    float_dtype: Any = None,
    validate: bool | None = None,
) -> Generator:
    """A Generator from a seed, or the one that is passed, as SPEC 7 asks of an ``rng`` argument.

    Given one of our generators and other settings, it returns a view that shares its stream.
    """
    if not isinstance(seed, Generator):
        validate = validate is None or validate
        return Generator(seed, device=device, xp=xp, float_dtype=float_dtype, validate=validate)
    given = Settings(Placement.named(device, xp), float_dtype, validate)  # type: ignore[arg-type]
    changes = {name: value for name, value in given._asdict().items() if value is not None}
    return (
        seed._like(seed._stream, _checked(seed._settings._replace(**changes))) if changes else seed
    )


def _checked(settings: Settings) -> Settings:
    if settings.float_dtype is None:
        return settings
    name = dtypes.name_of(settings.float_dtype)
    if name not in dtypes.FLOATS:
        raise TypeError(f"float_dtype must be one of {', '.join(dtypes.FLOATS)}, got {name}")
    if settings.placement:
        dtypes.in_namespace(settings.placement, name)
    return settings._replace(float_dtype=name)
