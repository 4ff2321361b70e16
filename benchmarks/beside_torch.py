"""Every method of every class beside torch.distributions, in float32 and with the backward pass.

Each call builds its distribution, and both sides check their parameters, as they do by default.
"""

from functools import partial
from itertools import permutations

import laws
import torch
from rows import OURS, Job, Row
from torch import distributions as td

import aapi_random as ar


class Shifted:
    """A distribution of torch whose support lies ``shift`` above that of ours."""

    def __init__(self, base, shift):
        self.base, self.shift, self.has_rsample = base, shift, base.has_rsample
        self.entropy = base.entropy

    def log_prob(self, x):
        return self.base.log_prob(x + self.shift)

    def sample(self):
        return self.base.sample() - self.shift

    def rsample(self):
        return self.base.rsample() - self.shift


# In these rows torch's own results are wrong, so they are not compared.
WRONG_IN_TORCH = {
    "LKJCholesky.sample": "torch's correlations have too large a variance.",
    "Wishart.kl": "torch's value is wrong for a batch of laws.",
}
# The laws that torch does not offer under the same name, with the same parameters in order.
IN_TORCH = {
    "Bernoulli[logits]": lambda logits: td.Bernoulli(logits=logits),
    "Binomial[logits]": lambda n, logits: td.Binomial(n, logits=logits),
    "Categorical[logits]": lambda logits: td.Categorical(logits=logits),
    "ChiSquare": td.Chi2,
    "Exponential": lambda scale: td.Exponential(1 / scale),
    "Exponential[rate]": td.Exponential,
    "F": td.FisherSnedecor,
    "Gamma": lambda shape, scale: td.Gamma(shape, 1 / scale),
    "Gamma[rate]": td.Gamma,
    "Geometric": lambda p: Shifted(td.Geometric(p), -1),
    "GeneralizedPareto": lambda shape, loc, scale: td.GeneralizedPareto(loc, scale, shape),
    "Multinomial[logits]": lambda n, logits: td.Multinomial(n, logits=logits),
    "MultivariateNormal[precision]": lambda mean, p: td.MultivariateNormal(mean, None, p),
    "MultivariateNormal[scale_tril]": lambda mean, s: td.MultivariateNormal(mean, scale_tril=s),
    "NegativeBinomial": lambda n, p: td.NegativeBinomial(n, 1 - p),
    "Pareto": lambda a, scale: Shifted(td.Pareto(scale, a), scale),
    "Weibull": lambda a, scale: td.Weibull(scale, a),
}


def _in_torch(case):
    return IN_TORCH.get(case.law_name) or getattr(td, case.law_name, None)


def _divergence(first, second):
    return td.kl_divergence(*(getattr(law, "base", law) for law in (first, second)))


def _tensors(case, given):
    found = {
        name: torch.tensor(x, dtype=torch.float32, requires_grad=name not in case.whole)
        if name != "dim"
        else x
        for name, x in given.items()
    }
    if case.class_name == "Multinomial":
        found["n"] = 20  # torch takes one number of trials.
    return found


def _with_gradients(function, leaves):
    def call():
        values = function()
        return values, *torch.autograd.grad(values.sum(), leaves, allow_unused=True)

    return call


def _check(label, case, leaves, ours, theirs):
    laws.check_agreement(label, ours[0].detach(), theirs[0].detach(), 2e-3)
    for leaf, *pair in zip(leaves, ours[1:], theirs[1:], strict=True):
        pair = [torch.zeros_like(leaf) if x is None else x for x in pair]
        if leaf.ndim == 3:
            # A gradient in a matrix matters only along the changes that keep its form.
            pair = [x.tril() if case.form == "scale_tril" else x + x.mT for x in pair]
        if case.law_name == "Multinomial":
            # torch divides pvals by their sum, so only the gradients along the simplex agree.
            pair = [x - x.mean(-1, keepdim=True) for x in pair]
        laws.check_agreement(f"the gradient of {label}", *pair, 1e-2)


def _row(case, method, size, label, towards=None):
    arrays = laws.parameters(case, size)
    others = (
        laws.parameters(towards, size) if towards else laws.other_parameters(case, arrays, size)
    )
    given, other = _tensors(case, arrays), _tensors(towards or case, others)
    kind, peer, rng = getattr(ar.stats, case.class_name), _in_torch(case), ar.Generator(0)
    other_kind, other_peer = (
        getattr(ar.stats, (towards or case).class_name),
        _in_torch(towards or case),
    )
    values, other_values = list(given.values()), list(other.values())
    with torch.no_grad():
        x = kind(**given).sample(rng)
        x = x if case.class_name == "Categorical" else x.float()
    has_gradient = method != "sample" or peer(*values).has_rsample
    ours, theirs = {
        "logpdf": (lambda: kind(**given).logpdf(x), lambda: peer(*values).log_prob(x)),
        "sample": (
            lambda: kind(**given).sample(rng),
            (lambda: peer(*values).rsample()) if has_gradient else lambda: peer(*values).sample(),
        ),
        "entropy": (lambda: kind(**given).entropy(), lambda: peer(*values).entropy()),
        "kl": (
            lambda: kind(**given).kl(other_kind(**other)),
            lambda: _divergence(peer(*values), other_peer(*other_values)),
        ),
    }[method]
    sources = values + other_values * (method == "kl")
    leaves = [leaf for leaf in sources if getattr(leaf, "requires_grad", False)]
    wrap = partial(_with_gradients, leaves=leaves) if has_gradient else torch.no_grad()
    ours, theirs = wrap(ours), wrap(theirs)
    try:
        results = theirs(), ours()
    except NotImplementedError:
        return None
    if towards and not results[1][0].isfinite().all():
        return None
    if label in WRONG_IN_TORCH:
        return Row(label, size, {OURS: ours, "torch": theirs}, WRONG_IN_TORCH[label])
    if method == "sample":
        draws = [(own[0] if has_gradient else own).detach().to(x.dtype) for own in results]
        with torch.no_grad():
            laws.check_same_law(label, kind(**given), *draws[::-1])
    else:
        _check(label, case, leaves, *results[::-1])
    return Row(label, size, {OURS: ours, "torch": theirs})


def divergences(size):
    """``kl`` between two classes, for each pair that has a finite closed form in torch."""
    torch.set_num_threads(ar.get_num_threads())
    named = [case for case in laws.CASES if _in_torch(case) and not case.form]
    for case, towards in permutations(named, 2):
        rule = td.kl._KL_REGISTRY.get((_torch_class(case), _torch_class(towards)))
        if rule and not rule.__name__.endswith("infinity"):
            label = f"{case.law_name}.kl({towards.law_name})"
            yield Job(label, partial(_row, case, "kl", size, towards=towards))


def _torch_class(case):
    """None for a law that torch has only with another support."""
    return None if case.class_name == "Pareto" else getattr(td, case.class_name, None)


def methods(size):
    torch.manual_seed(0)
    torch.set_num_threads(ar.get_num_threads())
    for case in filter(_in_torch, laws.CASES):
        for method in ("logpdf", "sample", "entropy", "kl"):
            # torch's Pareto laws start at their scales, so two of them have another divergence.
            if (label := f"{case.law_name}.{method}") != "Pareto.kl":
                yield Job(label, partial(_row, case, method, size))
