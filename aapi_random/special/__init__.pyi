# Written by scripts/write_stubs.py from _registry.py.
# ruff: noqa
# fmt: off
from aapi_random.special._public import betainc as betainc, betaincc as betaincc, betaincinv as betaincinv, betaln as betaln, digamma as digamma, expit as expit, gammainc as gammainc, gammaincc as gammaincc, gammainccinv as gammainccinv, gammaincinv as gammaincinv, gammaln as gammaln, log_expit as log_expit, log_ndtr as log_ndtr, ndtr as ndtr, ndtri as ndtri, xlog1py as xlog1py, xlogy as xlogy
from aapi_random.special._logsumexp import logsumexp as logsumexp, logsumexp_vjp as logsumexp_vjp
