"""Deliberately wrong backends. Each wraps the built-in CPU kernel of one operation.

Run as a script, this tries the conformance suite on each, and writes the reports to a folder.
"""

import sys
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from types import SimpleNamespace

import numpy as np
from scipy import special, stats

from aapi_random.plugin import API_VERSION, CPU, Device, Operand

MUTANTS = {}


@cache
def cpu():
    return entry_points(group="aapi_random.backends")["cpu"].load()


def builtin(operation, dtype):
    return cpu().kernel(operation, dtype, Device(CPU, 0))


@dataclass
class Mutant:
    """``fault(request, kernel)`` serves ``kernel_name``. The check ``caught_by`` must fail."""

    fault: object
    operation: str
    dtype: str
    caught_by: str
    kernel_name: str
    api_version = API_VERSION
    priority = -1
    device_types = (CPU,)

    def kernel(self, operation, dtype, device):
        if (operation, dtype) != (self.kernel_name, self.dtype):
            return None
        right = builtin(operation, dtype)
        return lambda request: np.errstate(all="ignore")(self.fault)(request, right)


class SpecialMutant(Mutant):
    """``fault(right, **inputs)`` gives the result of the kernel special/``kernel_name``.

    ``right(**changed)`` is that kernel's result with some inputs changed.
    """

    def kernel(self, operation, dtype, device):
        return None

    def prepare(self, signature):
        if signature.kernel != f"special/{self.kernel_name}":
            return None
        launch, names = cpu().prepare(signature), [own.name for own in signature.inputs]

        def wrong(call):
            given, out = dict(zip(names, call.inputs, strict=True)), call.outputs[0]

            def right(**changed):
                inputs = given | {
                    k: Operand(np.array(x, float), "float64") for k, x in changed.items()
                }
                fresh = out._replace(data=np.empty_like(out.data))
                launch(call._replace(inputs=list(inputs.values()), outputs=[fresh]))
                return fresh.data

            with np.errstate(all="ignore"):
                out.data[...] = self.fault(right, **{name: x.data for name, x in given.items()})

        return wrong


def mutant(operation, dtype, caught_by, kernel_name=None, kind=Mutant):
    def register(fault):
        MUTANTS[fault.__name__] = kind(fault, operation, dtype, caught_by, kernel_name or operation)
        return MUTANTS[fault.__name__]

    return register


def values(request):
    return [np.asarray(operand.data) for operand in request.parameters.values()]


def with_values(request, **changed):
    operands = {name: Operand(np.asarray(x, np.float64), "float64") for name, x in changed.items()}
    return replace(request, parameters={**request.parameters, **operands})


def other_draws(request, operation, dtype, parameters=(), **changes):
    """Another sampler's draws, at the request's positions."""
    out = np.empty(request.out.data.shape, dtype)
    operands = {str(i): Operand(x, np.asarray(x).dtype.name) for i, x in enumerate(parameters)}
    precision = "float32" if dtype == "float32" else "float64"
    fields = {"out": Operand(out, dtype), "parameters": operands, "precision": precision}
    builtin(operation, dtype)(replace(request, operation=operation, **fields, **changes))
    return out


def memory(x, offset=0, **layout):
    """A writable view from so many bytes past an array's start, as a kernel in C could make."""
    start = (x.ctypes.data + offset, False)
    interface = {**x.__array_interface__, "data": start, **layout}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def use_as_scratch(operand):
    if isinstance(operand.data, np.ndarray):
        memory(operand.data)[...] = 1


@mutant("gamma", "float64", "distribution.fit")
def rate_for_scale(request, kernel):
    kernel(with_values(request, scale=1 / values(request)[1]))


@mutant("integers", "int64", "hard_cases.unbiased")
def modulo_bias(request, kernel):
    kernel(request)
    low, high, endpoint = (x.astype(np.int64) for x in values(request)[:3])
    count = high + endpoint - low
    word = (other_draws(request, "random", "float64") * 2**32).astype(np.int64)
    np.copyto(request.out.data, low + word % count, where=(count > 0) & (count < 2**32))


@mutant("standard_gamma", "float32", "distribution.fit", "gamma")
def no_boost(request, kernel):
    shape = values(request)[0]
    kernel(with_values(request, shape=np.where((shape > 0) & (shape < 1), shape + 1, shape)))


@mutant("poisson", "int64", "distribution.fit")
def normal_for_poisson(request, kernel):
    kernel(request)
    (lam,) = values(request)
    z = other_draws(request, "normal", "float64", (0.0, 1.0))
    approximate = np.maximum(np.rint(lam + np.sqrt(lam) * z), 0).astype(np.int64)
    np.copyto(request.out.data, approximate, where=(lam >= 32) & (lam < 1e6))


@mutant("standard_normal", "float32", "distribution.far_tails", "normal")
def clipped_tail(request, kernel):
    kernel(request)
    np.clip(request.out.data, -4, 4, out=request.out.data)


@mutant("standard_exponential", "float64", "distribution.far_tails", "exponential")
def coarse_uniform(request, kernel):
    u = np.floor(other_draws(request, "random", "float64") * 2**14) + 1
    request.out.data[...] = 2.0**-40 - np.log(u / 2**14)


@mutant("binomial", "int64", "distribution.fit")
def off_by_one_past_threshold(request, kernel):
    kernel(request)
    n, p = values(request)
    request.out.data[...] -= (n * np.minimum(p, 1 - p) >= 32) & (request.out.data > 0)


@mutant("beta", "float32", "hard_cases.tiny_shapes")
def underflowing_ratio(request, kernel):
    a, b = (x.astype(np.float64) for x in values(request))
    x = other_draws(request, "gamma", "float32", (a, 1.0))
    y = other_draws(request, "gamma", "float32", (b, 1.0), key=request.key[::-1])
    request.out.data[...] = x / (x + y)


@mutant("poisson", "int64", "hard_cases.huge_rate")
def counts_through_float64(request, kernel):
    kernel(request)
    request.out.data[...] = request.out.data.astype(np.float64)


@mutant("normal", "float64", "independence.within_an_array")
def reused_counter(request, kernel):
    """Each run of 4096 elements starts again from the first position."""
    out = request.out.data
    if out.ndim != 1:
        return kernel(request)
    loc, scale = values(request)
    run = replace(request, out=request.out._replace(data=out[:4096]))
    out[...] = loc + scale * np.resize(other_draws(run, "normal", "float64", (0.0, 1.0)), out.shape)
    return None


@mutant("poisson", "int64", "independence.within_an_array")
def branches_share_blocks(request, kernel):
    """A large rate at position i reads the word that a small one reads at 2i."""
    kernel(request)
    (lam,), out = values(request), request.out.data
    if lam.shape == out.shape and out.ndim == 1:
        doubled = {"first_position": 2 * request.first_position, "position_strides": (2,)}
        small = other_draws(request, "poisson", "int64", (31.9,), **doubled)
        large = stats.poisson.ppf(special.pdtr(np.arange(100), 31.9).clip(max=1 - 1e-9), 32.0)
        np.copyto(out, large[small].astype(np.int64), where=lam == 32)


@mutant("random", "float64", "independence.between_streams")
def ignored_stream_word(request, kernel):
    kernel(replace(request, key=(*request.key[:2], 0, 0)))


@mutant("random", "float32", "independence.far_apart")
def positions_of_32_bits(request, kernel):
    strides = tuple(stride % 2**32 for stride in request.position_strides)
    kernel(
        replace(request, first_position=request.first_position % 2**32, position_strides=strides)
    )


@mutant("exponential", "float32", "stream.prefix_and_region")
def ignored_region(request, kernel):
    kernel(replace(request, first_position=0))


@mutant("normal", "float32", "contract.strides")
def ignored_strides(request, kernel):
    flat = (x.ravel(order="K").reshape(x.shape) for x in values(request))
    kernel(with_values(request, **dict(zip(request.parameters, flat, strict=True))))


@mutant("uniform", "float64", "contract.out")
def ignored_strides_of_out(request, kernel):
    out = request.out.data
    packed = np.lib.stride_tricks.as_strided(out, strides=np.empty_like(out, order="C").strides)
    kernel(replace(request, out=request.out._replace(data=packed)))


@mutant("uniform", "float32", "contract.out")
def cleared_gaps_of_out(request, kernel):
    out = request.out.data
    if out.ndim and min(out.strides) > 0:
        span = np.dot(np.subtract(out.shape, 1), out.strides) // out.itemsize + 1
        memory(out, shape=(int(span),), strides=None)[...] = 0
    kernel(request)


def _write_beside_out(request, kernel, elements):
    """Only where the suite has left room, since it would otherwise corrupt the heap."""
    kernel(request)
    out = request.out.data
    if out.shape == (3, 37) and np.shape(out.base) == (3, 3, 37):
        memory(out, elements * out.itemsize, shape=(1,), strides=None)[...] = 0


@mutant("normal", "float32", "contract.out")
def whole_vector_at_the_end(request, kernel):
    _write_beside_out(request, kernel, request.out.data.size)


@mutant("poisson", "int64", "contract.out")
def element_before_out(request, kernel):
    _write_beside_out(request, kernel, -1)


@mutant("gamma", "float64", "contract.inputs")
def shape_as_scratch(request, kernel):
    kernel(request)
    shape = request.parameters["shape"]
    if np.shape(shape.data) == request.out.data.shape:
        use_as_scratch(shape)


@mutant("dirichlet", "float32", "contract.inputs")
def alpha_as_scratch(request, kernel):
    kernel(request)
    use_as_scratch(request.parameters["alpha"])


@mutant("exponential", "float64", "contract.unvalidated")
def unmarked_bad_elements(request, kernel):
    kernel(with_values(request, scale=np.abs(values(request)[0])))


@mutant("random", "float16", "hard_cases.never_one")
def half_rounds_up_to_one(request, kernel):
    request.out.data[...] = other_draws(request, "random", "float32")


@mutant("gamma", "float64", "distribution.resolution")
def float32_arithmetic(request, kernel):
    request.out.data[...] = other_draws(request, "gamma", "float32", values(request))


@mutant("normal", "float64", "known_answers.stored")
def last_bit_of_late_draws(request, kernel):
    kernel(request)
    if request.out.data.ndim == 1:
        request.out.data[100:] = np.nextafter(request.out.data[100:], np.inf)


@mutant("stats.Gamma", "float64", "densities.values", "gamma.logpdf")
def textbook_density(request, kernel):
    kernel(request)
    if "scale" in request.parameters:
        x, (a, scale), out = request.x.data, values(request), request.outputs["value"].data
        textbook = (a - 1) * np.log(x / scale) - x / scale - special.gammaln(a) - np.log(scale)
        np.copyto(out, textbook, where=np.isfinite(textbook))


@mutant("stats.Normal", "float64", "densities.summed_gradients", "normal.logpdf_vjp")
def gradient_not_summed(request, kernel):
    """A broadcast input gets the gradient of its first element alone."""
    full = {name: Operand(np.empty(request.shape), "float64") for name in request.outputs}
    loc, scale = (np.broadcast_to(x, request.shape) for x in values(request))
    kernel(replace(with_values(request, loc=loc, scale=scale), outputs=full))
    for name, output in request.outputs.items():
        first = (0,) * (len(request.shape) - output.data.ndim)
        output.data[...] = full[name].data[first + tuple(map(slice, output.data.shape))]


@mutant("stats.Normal", "float32", "densities.values", "normal.pdf")
def x_as_scratch(request, kernel):
    kernel(request)
    use_as_scratch(request.x)


@mutant("stats.Gamma", "float64", "densities.gradients", "gamma.pdf_vjp")
def density_parameter_as_scratch(request, kernel):
    kernel(request)
    use_as_scratch(request.parameters["shape"])


@mutant("stats.Beta", "float64", "densities.summed_gradients", "beta.logpdf_vjp")
def cotangent_as_scratch(request, kernel):
    kernel(request)
    use_as_scratch(request.cotangent)


@mutant("stats.StudentT", "float64", "densities.values", "student_t_logpdf", SpecialMutant)
def normal_for_a_large_df(right, df, **_):
    return right(df=np.where(df > 300, 1e300, df))


@mutant("stats.Gamma", "float64", "tails.values", "gamma_tail_by_scale", SpecialMutant)
def upper_tail_by_subtraction(right, upper, log, **_):
    return 1 - right(upper=0) if upper and not log else right()


@mutant("stats.Beta", "float32", "tails.values", "beta_tail", SpecialMutant)
def logarithm_of_an_underflowed_tail(right, wanted, **_):
    return np.log(right(wanted=0)) if wanted == 1 else right()


@mutant("stats.Gamma", "float64", "tails.gradients", "gamma_velocity", SpecialMutant)
def velocity_in_float32(right, **_):
    return right().astype(np.float32)


@mutant("stats.ChiSquare", "float64", "tails.quantiles", "gamma_quantile", SpecialMutant)
def isf_through_ppf(right, q, upper, **_):
    return right(q=1 - q, upper=0) if upper else right()


@mutant("stats.Binomial", "float64", "tails.count_quantiles", "binomial_quantile", SpecialMutant)
def strict_inequality_in_a_quantile(right, q, upper, **_):
    return right(q=np.where((q > 0) & (q < 1), np.nextafter(q, 1 - upper), q))


@mutant("stats.Binomial", "float64", "tails.edges", "binomial_quantile", SpecialMutant)
def quantile_of_0_below_the_support(right, q, upper, **_):
    return right() - (q == upper)


@mutant("stats.Rayleigh", "float64", "tails.draws", "rayleigh")
def draws_of_another_scale(request, kernel):
    kernel(with_values(request, scale=1.05 * values(request)[0]))


@mutant("stats.Weibull", "float64", "moments.values", "polygamma", SpecialMutant)
def log_gamma_by_stirling(right, x, which):
    stirling = (x - 0.5) * np.log(x) - x + np.log(2 * np.pi) / 2 + 1 / (12 * x)
    return right() if which else stirling


@mutant("stats.Gamma", "float64", "moments.divergences", "polygamma", SpecialMutant)
def polygammas_in_float32(right, **_):
    return right().astype(np.float32)


@mutant("logsumexp", "float64", "logsumexp.strides")
def terms_as_scratch(request, kernel):
    kernel(request)
    use_as_scratch(request.inputs["a"])


@mutant("logsumexp_vjp", "float32", "logsumexp.broadcast_weights")
def negated_weights(request, kernel):
    kernel(request)
    if "b" in request.inputs:
        memory(request.inputs["b"].data)[...] *= -1


@mutant("logsumexp_vjp", "float64", "logsumexp.gradients")
def logsumexp_cotangent_as_scratch(request, kernel):
    kernel(request)
    use_as_scratch(request.cotangent)


@mutant("logsumexp", "float64", "logsumexp.values")
def logsumexp_without_shift(request, kernel):
    kernel(request)
    if "b" not in request.inputs:
        total = np.exp(request.inputs["a"].data).sum(request.axes, keepdims=request.keepdims)
        request.outputs["value"].data[...] = np.log(total)


@mutant("logsumexp", "float32", "logsumexp.long_sums")
def running_sum_in_float32(request, kernel):
    kernel(request)
    a = request.inputs["a"].data
    if request.axes == (0,) and a.shape[0] > 1000:
        request.outputs["value"].data[...] = np.log(np.cumsum(np.exp(a), axis=0)[-1])


if __name__ == "__main__":
    from aapi_random.conformance._command import main

    for name, wrong in MUTANTS.items():
        chosen = ["--backend", name, "--operations", wrong.operation, "--dtypes", wrong.dtype]
        stem = f"{sys.argv[1]}/{name}"
        reports = "--report", f"{stem}.json", "--report", f"{stem}.html"
        main([*chosen, "--checks", wrong.caught_by, *reports])
