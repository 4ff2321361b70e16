"""Every public name of the releases still takes the same arguments. More may be added."""

import dataclasses

import pytest
from release.observing import arguments, each_pinned, run


@each_pinned("interface")
def test_a_public_name_is_kept(call, expected):
    found = run(call)
    owner, _, name = call.rpartition(".")
    if owner in ("ar", "ar.stats", "ar.plugin"):
        assert name in run(owner).__all__
    if isinstance(expected, dict):
        assert repr(found) == expected["value"]
    elif expected is not None:
        before, now = expected.split(), arguments(found)
        # A required argument may gain a default, which changes no call that gave it.
        required = {each for each in before if "=" not in each}
        now = [bare if (bare := each.partition("=")[0]) in required else each for each in now]
        positional = [each for each in before if not each.startswith("*")]
        assert now[: len(positional)] == positional
        # A keyword-only argument may also become positional.
        assert {each.lstrip("*") for each in before} <= {each.lstrip("*") for each in now}
        added = [each for each in now if each not in before]
        # Plugins read requests, and never build them.
        assert dataclasses.is_dataclass(found) or all(
            "=" in each or each.startswith("**") for each in added
        )


def test_a_binomial_still_needs_its_probability():
    """Its ``p`` has a default only so that ``logits`` can take its place."""
    assert run("stats.Binomial(4, 0.25).parameters") == run(
        "stats.Binomial(p=0.25, n=4).parameters"
    )
    with pytest.raises(TypeError, match="either p or logits"):
        run("stats.Binomial(4)")
