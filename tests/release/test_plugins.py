"""A plugin that was written for version 1 of the protocol gets the requests that it always did."""

import pytest
from release.observing import in_full, pinned, run
from release.version_1_plugin import observed_through

REQUESTS = pinned("requests", "0.1.0")


@pytest.fixture(scope="module")
def spied():
    return observed_through("spy", REQUESTS)


@pytest.mark.parametrize("call", REQUESTS)
def test_requests_are_the_same_and_their_outputs_are_the_result(spied, call):
    for observed in spied:
        assert observed[call] == REQUESTS[call]


def test_a_request_holds_all_that_its_draws_depend_on():
    call = "ar.gamma(ar.key(1), [0.5, 3.0], 2.0, (9, 2), region=slice(2, 8, 3))"
    for observed in observed_through("delegate", [call]):
        assert observed[call]["served"] == ["gamma float64 delegate"]
        assert observed[call]["result"] == in_full(run(call))
