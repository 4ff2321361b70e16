"""Seeded draws, the values of all methods, and errors are those of the releases."""

from release.observing import assert_close, each_pinned, exactly, in_full, refusal, run

# A second call may take a kept plan.
TWICE = range(2)


@each_pinned("draws")
def test_draws_keep_their_bits_and_types(call, expected):
    for _ in TWICE:
        assert exactly(run(call)) == expected


@each_pinned("rounded")
def test_other_results_keep_their_types_and_agree_to_rounding(call, expected):
    for _ in TWICE:
        assert_close(in_full(run(call)), expected)


@each_pinned("methods")
def test_every_method_of_a_distribution_keeps_its_types_and_values(call, expected):
    methods = run(call)
    for _ in TWICE:
        for name, values in expected.items():
            assert_close({name: in_full(methods[name]())}, {name: values})


@each_pinned("errors")
def test_errors_keep_their_classes_and_change_nothing(call, expected):
    for _ in TWICE:
        assert refusal(call) == expected
