"""The inference examples give NumPy's results under jax.jit."""

import jax
from support.inference import check_agreement, every_example, runners


@every_example
def test_agrees_with_numpy(example):
    with jax.enable_x64(True):
        check_agreement(example, runners.Jax())
