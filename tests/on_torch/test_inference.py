"""The inference examples give NumPy's results in torch."""

from support.inference import check_agreement, every_example, runners


@every_example
def test_agrees_with_numpy(example):
    check_agreement(example, runners.Torch())
