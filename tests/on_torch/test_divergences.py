"""torch's derivatives of ``kl`` between continuous laws that are equal, or nearly so."""

import torch
from support.divergences import check_divergence, every_divergence, test_no_class_is_left_out

__all__ = ["test_no_class_is_left_out"]


def derivatives(f, rows):
    """The rows are independent, so sums over them give each row's own derivatives."""
    columns = torch.tensor(rows.T, requires_grad=True)
    (gradient,) = torch.autograd.grad(f(columns).sum(), columns, create_graph=True)
    hessian = [torch.autograd.grad(x.sum(), columns, retain_graph=True)[0] for x in gradient]
    return gradient.detach().numpy().T, torch.stack(hessian).numpy().T


@every_divergence
def test_the_gradient_and_the_hessian(case):
    check_divergence(case, derivatives)
