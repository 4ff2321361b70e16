"""A draw depends on the key, its position and its own parameters, and on nothing else."""

from .._cases.samplers import SAMPLERS, SamplerCase
from .._probe import Probe, arguments, require
from .parameters import BROADCASTING, gathered, mixable
from .registry import check, main, routine, widest


@check(SAMPLERS, routine(main))
def prefix_and_region(probe: Probe, case: SamplerCase) -> None:
    point = mixable(probe, case)[:2][-1]
    whole = probe.draw(*point, size=(9, 301))
    flat = whole.reshape(-1, *case.row_shape(point))
    probe.require_same(probe.draw(*point, size=7), flat[:7], "a prefix")
    region = slice(1, 8, 3), slice(3, 298)
    probe.require_same(probe.draw(*point, size=(9, 301), region=region), whole[region], "a region")


@check(BROADCASTING, routine(main))
def scalars_and_arrays(probe: Probe, case: SamplerCase) -> None:
    """Each element of a mixed array gives what its parameters give as scalars."""
    points = mixable(probe, case)
    index = probe.let(f"np.arange(700) ** 2 // 5 % {len(points)}", "index")
    mixed = probe.draw(*gathered(probe, points, index))
    for i, point in enumerate(points):
        chosen = probe.value(index) == i
        alone = probe.draw(*point, size=700)
        probe.require_same(mixed[chosen], alone[chosen], f"the elements with parameters {point}")


@check(SAMPLERS, routine(widest))
def generator(probe: Probe, case: SamplerCase) -> None:
    """Call n of a generator is the stateless function with n added to the key's stream word."""
    point = case.points[0]
    rng = probe.let(f"ar.Generator({probe.seed}, **where)", "rng")
    probe.let(f"setattr({rng}, 'state', {rng}.state | {{'calls': 2**32}})", "_")
    given = arguments(*point, size=64, dtype=probe.dtype)
    drawn = probe.result(probe.let(f"{rng}.{case.name}({given})"))
    key = probe.let(f"{probe.key} + np.uint32([0, 0, 0, 1])", "key")
    probe.require_same(drawn, probe.draw(*point, size=64, key=key), "the generator's draws")
    require(probe.value(rng).state["calls"] == 2**32 + 1, "a draw is not counted as one call")
