"""A plugin that was written for version 1 of the protocol gets the requests that it always did."""

import pytest
from release.observing import assert_close, in_full, pinned, run
from release.version_1_plugin import observed_through

REQUESTS = pinned("requests")


@pytest.fixture(scope="module")
def spied():
    return observed_through("spy", REQUESTS)


@pytest.fixture(scope="module")
def delegated():
    return observed_through("delegate", REQUESTS)


@pytest.mark.parametrize("call", REQUESTS)
def test_requests_are_the_same_and_their_outputs_are_the_result(spied, call):
    for observed in spied:
        assert observed[call] == REQUESTS[call]


@pytest.mark.parametrize("call", REQUESTS)
def test_a_plugin_can_hand_its_requests_to_the_cpu_backend(delegated, call):
    served = [each.replace("spy", "delegate") for each in REQUESTS[call]["served"]]
    for observed in delegated:
        assert observed[call]["served"] == served
        assert_close(observed[call]["result"], in_full(run(call)))
