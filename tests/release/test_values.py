"""Seeded draws, densities and errors are those of the release."""

import pytest
from release.observing import assert_close, exactly, in_full, pinned, refusal, run

DRAWS, ROUNDED, ERRORS = map(pinned, ("draws", "rounded", "errors"))
# A second call may take a kept plan.
TWICE = range(2)


@pytest.mark.parametrize("call", DRAWS)
def test_draws_keep_their_bits_and_types(call):
    for _ in TWICE:
        assert exactly(run(call)) == DRAWS[call]


@pytest.mark.parametrize("call", ROUNDED)
def test_other_results_keep_their_types_and_agree_to_rounding(call):
    for _ in TWICE:
        assert_close(in_full(run(call)), ROUNDED[call])


@pytest.mark.parametrize("call", ERRORS)
def test_errors_keep_their_classes_and_change_nothing(call):
    for _ in TWICE:
        assert refusal(call) == ERRORS[call]
