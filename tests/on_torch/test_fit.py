"""``fit`` on tensors."""

import numpy as np
import pytest
import torch
from support.fits import DATA, EXPECTED, fitted


def test_it_agrees_with_numpy(compiled):
    for function in fitted, compiled(fitted, fullgraph=False):
        np.testing.assert_allclose(torch.stack(function(torch.tensor(DATA))), EXPECTED, rtol=1e-12)


def test_it_refuses_what_it_cannot_pass_on():
    x = torch.tensor(DATA, requires_grad=True)
    with pytest.raises(NotImplementedError, match="detach"):
        fitted(x)
    with torch.no_grad():
        assert fitted(x)[-1].tolist() == [True, True, True, False]
    with pytest.raises(NotImplementedError, match="each row of a batch"):
        torch.vmap(fitted)(x.detach())
