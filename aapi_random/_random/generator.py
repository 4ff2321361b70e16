"""The stateful facade over the stateless samplers."""

import copyreg
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._arrays import Array, Namespace, dtypes
from .._engine.compiling import announce, compiled_as
from .._engine.draw_plan import guard
from .._engine.key_source import KeySource, Origin, Settings, read_key, require_one_key
from .._libraries import HOST, import_library, is_lazy, named_placement, placement_of, watched
from .._loading import LOCK, load
from .._registry import SAMPLERS
from .host_bits import HostBits, StreamSeeds
from .keys import Seed, derive, is_typed_key
from .philox import Purpose
from .stream import Stream, follow_worker

if TYPE_CHECKING:
    from .methods import GeneratorMethods
else:
    GeneratorMethods = np.random.Generator

_DEFAULTS = Settings()


class Generator(KeySource, GeneratorMethods):
    """A source of random arrays with the methods of ``numpy.random.Generator``.

    One seed gives the same numbers on every device and thread count, though not NumPy's numbers.
    It is safe to share between threads.

    Args:
        seed: None for fresh entropy, an int, a sequence of ints, a ``SeedSequence``, or a NumPy
            ``BitGenerator`` or ``Generator``, from which 128 bits are drawn. A typed key of JAX
            is used as ``from_key`` would use it.
        device: "cpu" for NumPy, "cuda" or "cuda:1" for CuPy, "sycl", "sycl:cpu" or "sycl:gpu" for
            dpnp, or a library's own device. By default results follow the arguments of each call.
        xp: Any Array API namespace. ``device`` is then one of that library's.
        float_dtype: The default dtype of float results.
        validate: If False, a bad parameter gives NaN (-1 for counts) rather than an error, and no
            call waits for a device.

    Raises:
        TypeError: If the seed is not made of integers, or ``float_dtype`` is not a float that the
            device has.
        ValueError: If the seed is negative, or the device is unknown.
        ImportError: If the device's library is not installed.

    Example:
        >>> rng = ar.Generator(1, float_dtype="float32")
        >>> x = rng.gamma(2.5, size=(2, 3))
        >>> print(x.shape, x.dtype)
        (2, 3) float32
    """

    _stream: Stream

    @compiled_as("outside")
    def __init__(
        self,
        seed: Seed = None,
        *,
        device: Any = None,
        xp: Namespace = None,
        float_dtype: Any = None,
        validate: bool = True,
    ) -> None:
        settings = _checked(Settings(named_placement(device, xp), float_dtype, bool(validate)))
        if is_typed_key(seed):
            self._start_from_key(seed, settings)
        else:
            self._attach(Stream.seeded(seed), settings, _traced_origin())

    @classmethod
    def from_key(
        cls,
        key: Array,
        *,
        device: Any = None,
        xp: Namespace = None,
        float_dtype: Any = None,
        validate: bool = True,
    ) -> Self:
        """A generator whose first call uses ``key`` itself.

        Made under ``jax.jit`` or another of JAX's transforms, it may draw within that function, and
        gives the eager draws.

        Args:
            key: A key from ``key``, ``split`` or ``fold_in``, or a JAX key.
            device: As for ``Generator``. By default results go to the key's library and device.
            xp: As for ``Generator``.
            float_dtype: The default dtype of float results.
            validate: If False, a bad parameter gives NaN (-1 for counts) rather than an error.

        Returns:
            The generator. Call n adds n to the key's last 64 bits.

        Raises:
            TypeError: If ``key`` is not an array.
            ValueError: If ``key`` is neither four 32-bit words nor a JAX key.

        Example:
            >>> key = ar.key(1)
            >>> print(ar.Generator.from_key(key).normal() == ar.normal(key))
            True
        """
        settings = _checked(Settings(named_placement(device, xp), float_dtype, bool(validate)))
        return cls.__new__(cls)._start_from_key(key, settings)

    @compiled_as("outside")
    def _start_from_key(self, key: Array, settings: Settings) -> Self:
        if isinstance(key, KeySource):
            raise TypeError(f"key must be an array from aapi_random.key(seed), got {key!r}")
        require_one_key(key, "a Generator")
        words, home = read_key(key), placement_of(key)
        if settings.placement is None and home is not HOST:
            settings = _checked(settings._replace(placement=home))
        lazy = words if is_lazy(words) else None
        origin = _traced_origin(lazy)
        if origin is None and lazy is not None:
            origin = Origin(home.library, None, lazy)
        return self._attach(Stream(words.tolist()) if lazy is None else Stream(), settings, origin)

    def _attach(self, stream: Stream, settings: Settings, origin: Origin | None = None) -> Self:
        self._stream = stream
        self._configure(stream.counter, settings, origin)
        announce(self)
        return self

    @classmethod
    def _on(
        cls, stream: Stream, settings: Settings = _DEFAULTS, origin: Origin | None = None
    ) -> Self:
        return cls.__new__(cls)._attach(stream, settings, origin)

    def _known_stream(self) -> Stream:
        if self._origin and self._origin.key is not None:
            raise TypeError("this Generator was made from a traced key, so its state is not known")
        follow_worker()
        return self._stream

    @property
    def bit_generator(self) -> np.random.BitGenerator:
        """A PCG64 for code that needs raw bits, such as Numba's. It is saved in ``state``."""
        stream = self._known_stream()
        # Seeding it would take as long as all the rest of making a generator.
        with stream.locked():
            if stream.bits is None:
                stream.attach(HostBits(StreamSeeds(Generator._on(stream))))
        np.random.Generator.__init__(self, stream.bits)  # type: ignore[arg-type]
        return stream.bits  # type: ignore[return-value]

    # SciPy reads this name.
    _bit_generator = bit_generator

    @property
    def state(self) -> dict[str, Any]:
        """A versioned, JSON-safe dict. Assign it to any generator, on any device, to continue."""
        return self._known_stream().save()

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        self._known_stream().restore(state)

    @compiled_as("outside")
    def spawn(self, n_children: int) -> list[Self]:
        """Independent generators with these settings. This one's draws are not affected.

        Args:
            n_children: The number of generators. A later call gives different ones.

        Returns:
            The new generators, which can spawn in turn.

        Raises:
            ValueError: If ``n_children`` is negative.

        Example:
            >>> first, second = ar.default_rng(1).spawn(2)
            >>> print(first.random() == second.random())
            False
        """
        origin, earlier = self._origin, self._origin and self._stream.save()["spawns"]
        if origin and origin.key is not None:
            guard(self, placement_of(origin.key))
        children = self._stream.spawn(n_children)
        if origin is None or origin.key is None:
            return [self._on(Stream(words), self._settings, origin) for words in children]
        keys = derive(origin.key, Purpose.SPAWN, earlier, len(children))
        return [self._on(Stream(), self._settings, origin._replace(key=key)) for key in keys]

    @compiled_as("outside")
    def to(self, device: Any = None, xp: Namespace = None) -> Self:
        """A view that draws somewhere else. It shares this generator's stream and counts.

        Args:
            device: As for ``Generator``. With neither argument, results follow those of each call.
            xp: As for ``Generator``.

        Returns:
            The view. A draw from either advances both.

        Raises:
            ValueError: If the device is unknown.
            ImportError: If the device's library is not installed.

        Example:
            >>> rng = ar.default_rng(1)
            >>> x = rng.to("cpu").normal(size=3)
            >>> rng.state["calls"]
            1
        """
        settings = _checked(self._settings._replace(placement=named_placement(device, xp)))
        return self._on(self._stream, settings, self._origin)

    def __repr__(self) -> str:
        placement = self._settings.placement
        return f"aapi_random.Generator({f'in {placement}' if placement else ''})"

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        placement, float_dtype, validate = self._settings
        stored = {
            "stream": self._known_stream(),
            "place": placement and placement.to_text(),
            "float_dtype": float_dtype,
            "validate": validate,
        }
        return copyreg.__newobj__, (type(self),), stored  # type: ignore[attr-defined]

    def __setstate__(self, stored: Mapping[str, Any]) -> None:
        place = stored["place"]
        placement = place and named_placement(place[1], import_library(place[0]))
        settings = Settings(placement, stored["float_dtype"], stored["validate"])
        self._attach(Stream.opened(stored["stream"]), settings)


class _UnloadedMethod:
    """Loads a sampler at its first use, and leaves it in the class in its own place.

    Each method is the stateless function itself, with the generator in place of its key.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    @compiled_as("outside")
    def __get__(self, generator: Generator | None, kind: type | None = None) -> Any:
        with LOCK:
            if vars(Generator)[self.name] is self:
                setattr(Generator, self.name, getattr(load(SAMPLERS[self.name]), self.name))
        return vars(Generator)[self.name].__get__(generator, kind)


for _name in SAMPLERS:
    setattr(Generator, _name, _UnloadedMethod(_name))


def default_rng(
    seed: Seed = None,
    *,
    device: Any = None,
    xp: Namespace = None,
    float_dtype: Any = None,
    validate: bool | None = None,
) -> Generator:
    """A Generator from a seed, or the one that is passed, as SPEC 7 asks of an ``rng`` argument.

    Args:
        seed: Any seed that ``Generator`` takes, or an existing ``Generator``.
        device: As for ``Generator``.
        xp: As for ``Generator``.
        float_dtype: The default dtype of float results.
        validate: If False, a bad parameter gives NaN (-1 for counts) rather than an error.

    Returns:
        A new generator, or the given one. If settings are passed with a generator, the result is a
        view that shares its stream and keeps the settings that are left as None.

    Raises:
        TypeError: If the seed is not made of integers, or ``float_dtype`` is not a float that the
            device has.
        ValueError: If the seed is negative, or the device is unknown.
        ImportError: If the device's library is not installed.

    Example:
        >>> rng = ar.default_rng(1)
        >>> ar.default_rng(rng) is rng
        True
    """
    if not isinstance(seed, Generator):
        validate = validate is None or validate
        return Generator(seed, device=device, xp=xp, float_dtype=float_dtype, validate=validate)
    given = Settings(named_placement(device, xp), float_dtype, validate)  # type: ignore[arg-type]
    changes = {name: value for name, value in given._asdict().items() if value is not None}
    if not changes:
        return seed
    return seed._on(seed._stream, _checked(seed._settings._replace(**changes)), seed._origin)


def _traced_origin(lazy_key: Array = None) -> Origin | None:
    """The trace in which a generator is being made, if there is one. It may draw there."""
    for library in watched():
        if (trace := library.current_trace()) is not None:
            return Origin(library, trace, lazy_key)
    return None


def _checked(settings: Settings) -> Settings:
    if settings.float_dtype is None:
        return settings
    name = dtypes.name_of(settings.float_dtype)
    if name not in dtypes.FLOATS:
        raise TypeError(f"float_dtype must be one of {', '.join(dtypes.FLOATS)}, got {name}")
    if settings.placement:
        settings.placement.dtype(name)
    return settings._replace(float_dtype=name)
