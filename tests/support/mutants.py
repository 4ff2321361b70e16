"""Deliberately wrong backends. Each wraps one built-in CPU kernel.

Run as a script, this tries the conformance suite on each, and writes the reports to a folder.
"""

import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from types import SimpleNamespace

import numpy as np
from scipy import special, stats

from aapi_random.plugin import API_VERSION, CPU, Input, Operand

MUTANTS = {}


@cache
def cpu():
    return entry_points(group="aapi_random.backends")["cpu"].load()


def as_operand(values):
    return Operand(np.asarray(values), np.asarray(values).dtype.name)


class Job:
    """One call of a kernel. ``job[name]`` is an input, and ``job.out`` the first output."""

    def __init__(self, signature, call):
        self.signature, self.call, self.out = signature, call, call.outputs[0].data
        self.inputs = dict(zip((own.name for own in signature.inputs), call.inputs, strict=True))

    def __getitem__(self, name):
        return np.asarray(self.inputs[name].data, np.uint32 if name == "key" else None)

    def run(self, outputs=None, **changes):
        """The built-in kernel, with other outputs, inputs or fields of the call."""
        inputs = [as_operand(changes.pop(n)) if n in changes else x for n, x in self.inputs.items()]
        outputs = self.call.outputs if outputs is None else list(map(as_operand, outputs))
        cpu().prepare(self.signature)(self.call._replace(inputs=inputs, outputs=outputs, **changes))

    def result(self, **changes):
        """What the built-in kernel would write to the only output."""
        self.run([fresh := np.empty(self.out.shape, self.out.dtype)], **changes)
        return fresh

    def other_draws(self, sampler, dtype, parameters=(), shape=None, **changes):
        """Another sampler's draws, at this call's positions."""
        signature = self.signature._replace(
            kernel=f"samplers/{sampler}",
            dtype=dtype,
            precision="float32" if dtype == "float32" else "float64",
            inputs=(Input("key", True), *(Input(str(i)) for i in range(len(parameters)))),
        )
        out = as_operand(np.empty(shape or self.out.shape, dtype))
        inputs = [self.inputs["key"], *map(as_operand, parameters)]
        Job(signature, self.call._replace(inputs=inputs, outputs=[out])).run(**changes)
        return out.data


@dataclass
class Mutant:
    """``fault(job)`` serves ``kernel_name``, and may return the first output instead of writing it.

    The check ``caught_by`` must fail for ``operation`` in ``dtype``.
    """

    fault: object
    operation: str
    dtype: str
    caught_by: str
    kernel_name: str
    api_version = API_VERSION
    priority = -1
    device_types = (CPU,)

    def prepare(self, signature):
        if signature.kernel != self.kernel_name:
            return None

        @np.errstate(all="ignore")
        def launch(call):
            job = Job(signature, call)
            if (result := self.fault(job)) is not None:
                job.out[...] = result

        # A special function may be asked for float64 on the way to another dtype.
        return launch if signature.dtype == self.dtype or signature.kind == "map" else None


def mutant(operation, dtype, caught_by, kernel_name=None):
    def register(fault):
        kernel = kernel_name or f"samplers/{operation.removeprefix('standard_')}"
        MUTANTS[fault.__name__] = Mutant(fault, operation, dtype, caught_by, kernel)
        return MUTANTS[fault.__name__]

    return register


def memory(x, offset=0, **layout):
    """A writable view from so many bytes past an array's start, as a kernel in C could make."""
    start = (x.ctypes.data + offset, False)
    interface = {**x.__array_interface__, "data": start, **layout}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def use_as_scratch(job, name):
    job.run()
    if isinstance(data := job.inputs[name].data, np.ndarray):
        memory(data)[...] = 1


@mutant("gamma", "float64", "distribution.fit")
def rate_for_scale(job):
    job.run(scale=1 / job["scale"])


@mutant("integers", "int64", "hard_cases.unbiased")
def modulo_bias(job):
    low, high, endpoint = (job[name].astype(np.int64) for name in list(job.inputs)[1:4])
    count = high + endpoint - low
    word = (job.other_draws("random", "float64") * 2**32).astype(np.int64)
    return np.where((count > 0) & (count < 2**32), low + word % count, job.result())


@mutant("standard_gamma", "float32", "distribution.fit")
def no_boost(job):
    shape = job["shape"]
    job.run(shape=np.where((shape > 0) & (shape < 1), shape + 1, shape))


@mutant("poisson", "int64", "distribution.fit")
def normal_for_poisson(job):
    lam, z = job["lam"], job.other_draws("normal", "float64", (0.0, 1.0))
    approximate = np.maximum(np.rint(lam + np.sqrt(lam) * z), 0).astype(np.int64)
    return np.where((lam >= 32) & (lam < 1e6), approximate, job.result())


@mutant("standard_normal", "float32", "distribution.far_tails")
def clipped_tail(job):
    return np.clip(job.result(), -4, 4)


@mutant("standard_exponential", "float64", "distribution.far_tails")
def coarse_uniform(job):
    u = np.floor(job.other_draws("random", "float64") * 2**14) + 1
    return 2.0**-40 - np.log(u / 2**14)


@mutant("binomial", "int64", "distribution.fit")
def off_by_one_past_threshold(job):
    job.run()
    job.out -= (job["n"] * np.minimum(job["p"], 1 - job["p"]) >= 32) & (job.out > 0)


@mutant("beta", "float32", "hard_cases.tiny_shapes")
def underflowing_ratio(job):
    x = job.other_draws("gamma", "float32", (job["a"], 1.0))
    y = job.other_draws("gamma", "float32", (job["b"], 1.0), key=job["key"][::-1])
    return x / (x + y)


@mutant("poisson", "int64", "hard_cases.huge_rate")
def counts_through_float64(job):
    return job.result().astype(np.float64)


@mutant("normal", "float64", "independence.within_an_array")
def reused_counter(job):
    """Each run of 4096 elements starts again from the first position."""
    if job.out.ndim != 1:
        return job.result()
    run = job.other_draws("normal", "float64", (0.0, 1.0), shape=job.out[:4096].shape)
    return job["loc"] + job["scale"] * np.resize(run, job.out.shape)


@mutant("poisson", "int64", "independence.within_an_array")
def branches_share_blocks(job):
    """A large rate at position i reads the word that a small one reads at 2i."""
    job.run()
    if job["lam"].shape == job.out.shape and job.out.ndim == 1:
        doubled = {"first_position": 2 * job.call.first_position, "position_strides": (2,)}
        small = job.other_draws("poisson", "int64", (31.9,), **doubled)
        large = stats.poisson.ppf(special.pdtr(np.arange(100), 31.9).clip(max=1 - 1e-9), 32.0)
        np.copyto(job.out, large[small].astype(np.int64), where=job["lam"] == 32)


@mutant("random", "float64", "independence.between_streams")
def ignored_stream_word(job):
    job.run(key=job["key"] * np.uint32([1, 1, 0, 0]))


@mutant("random", "float32", "independence.far_apart")
def positions_of_32_bits(job):
    strides = tuple(stride % 2**32 for stride in job.call.position_strides)
    job.run(first_position=job.call.first_position % 2**32, position_strides=strides)


@mutant("exponential", "float32", "stream.prefix_and_region")
def ignored_region(job):
    job.run(first_position=0)


@mutant("normal", "float32", "contract.strides")
def ignored_strides(job):
    job.run(**{n: job[n].ravel(order="K").reshape(job[n].shape) for n in ("loc", "scale")})


@mutant("uniform", "float64", "contract.out")
def ignored_strides_of_out(job):
    out = job.out
    if min(out.strides, default=0) < 0:  # Packing these would write past the array.
        return job.result()
    strides = np.empty_like(out, order="C").strides
    return job.run([np.lib.stride_tricks.as_strided(out, strides=strides)])


@mutant("uniform", "float32", "contract.out")
def cleared_gaps_of_out(job):
    out = job.out
    if out.ndim and min(out.strides) > 0:
        span = np.dot(np.subtract(out.shape, 1), out.strides) // out.itemsize + 1
        memory(out, shape=(int(span),), strides=None)[...] = 0
    job.run()


def _write_beside_out(job, elements):
    """Only where the suite has left room, since it would otherwise corrupt the heap."""
    job.run()
    out = job.out
    if out.shape == (3, 37) and out.flags.c_contiguous and np.shape(out.base) == (3, 3, 37):
        memory(out, elements * out.itemsize, shape=(1,), strides=None)[...] = 0


@mutant("normal", "float32", "contract.out")
def whole_vector_at_the_end(job):
    _write_beside_out(job, job.out.size)


@mutant("poisson", "int64", "contract.out")
def element_before_out(job):
    _write_beside_out(job, -1)


@mutant("gamma", "float64", "contract.inputs")
def shape_as_scratch(job):
    return use_as_scratch(job, "shape") if job["shape"].shape == job.out.shape else job.run()


@mutant("dirichlet", "float32", "contract.inputs")
def alpha_as_scratch(job):
    use_as_scratch(job, "alpha")


@mutant("exponential", "float64", "contract.unvalidated")
def unmarked_bad_elements(job):
    job.run(scale=np.abs(job["scale"]))


@mutant("random", "float16", "hard_cases.never_one")
def half_rounds_up_to_one(job):
    return job.other_draws("random", "float32")


@mutant("gamma", "float64", "distribution.resolution")
def float32_arithmetic(job):
    return job.other_draws("gamma", "float32", (job["shape"], job["scale"]))


@mutant("normal", "float64", "known_answers.stored")
def last_bit_of_late_draws(job):
    job.run()
    if job.out.ndim == 1:
        job.out[100:] = np.nextafter(job.out[100:], np.inf)


@mutant("stats.Gamma", "float64", "densities.values", "densities/gamma.logpdf")
def textbook_density(job):
    x, a, scale = job["x"], job["shape"], job["scale"]
    textbook = (a - 1) * np.log(x / scale) - x / scale - special.gammaln(a) - np.log(scale)
    return np.where(np.isfinite(textbook), textbook, job.result())


@mutant("stats.Normal", "float64", "densities.summed_gradients", "densities/normal.logpdf_vjp")
def gradient_not_summed(job):
    """A broadcast input gets the gradient of its first element alone."""
    x, loc, scale = np.broadcast_arrays(job["x"], job["loc"], job["scale"])
    job.run(full := [np.empty(x.shape) for _ in job.call.outputs], x=x, loc=loc, scale=scale)
    for whole, (output, _) in zip(full, job.call.outputs, strict=True):
        output[...] = whole[(0,) * (x.ndim - output.ndim) + tuple(map(slice, output.shape))]


@mutant("stats.Normal", "float32", "densities.values", "densities/normal.pdf")
def x_as_scratch(job):
    use_as_scratch(job, "x")


@mutant("stats.Gamma", "float64", "densities.gradients", "densities/gamma.pdf_vjp")
def density_parameter_as_scratch(job):
    use_as_scratch(job, "shape")


@mutant("stats.Beta", "float64", "densities.summed_gradients", "densities/beta.logpdf_vjp")
def cotangent_as_scratch(job):
    use_as_scratch(job, "cotangent")


@mutant("stats.StudentT", "float64", "densities.values", "special/student_t_logpdf")
def normal_for_a_large_df(job):
    job.run(df=np.where(job["df"] > 300, 1e300, job["df"]))


@mutant("stats.Gamma", "float64", "tails.values", "special/gamma_tail_by_scale")
def upper_tail_by_subtraction(job):
    return 1 - job.result(upper=0) if job["upper"] and not job["log"] else job.result()


@mutant("stats.Beta", "float32", "tails.values", "special/beta_tail")
def logarithm_of_an_underflowed_tail(job):
    return np.log(job.result(wanted=0)) if job["wanted"] == 1 else job.result()


@mutant("stats.Gamma", "float64", "tails.gradients", "special/gamma_velocity")
def velocity_in_float32(job):
    return job.result().astype(np.float32)


@mutant("stats.ChiSquare", "float64", "tails.quantiles", "special/gamma_quantile")
def isf_through_ppf(job):
    return job.result(q=1 - job["q"], upper=0) if job["upper"] else job.result()


@mutant("stats.Binomial", "float64", "tails.count_quantiles", "special/binomial_quantile")
def strict_inequality_in_a_quantile(job):
    q = job["q"]
    job.run(q=np.where((q > 0) & (q < 1), np.nextafter(q, 1 - job["upper"]), q))


@mutant("stats.Binomial", "float64", "tails.edges", "special/binomial_quantile")
def quantile_of_0_below_the_support(job):
    return job.result() - (job["q"] == job["upper"])


@mutant("stats.Rayleigh", "float64", "tails.draws", "samplers/rayleigh")
def draws_of_another_scale(job):
    job.run(scale=1.05 * job["scale"])


@mutant("stats.Weibull", "float64", "moments.values", "special/polygamma")
def log_gamma_by_stirling(job):
    x = job["x"]
    stirling = (x - 0.5) * np.log(x) - x + np.log(2 * np.pi) / 2 + 1 / (12 * x)
    return job.result() if job["which"] else stirling


@mutant("stats.Gamma", "float64", "moments.divergences", "special/polygamma")
def polygammas_in_float32(job):
    return job.result().astype(np.float32)


@mutant("logsumexp", "float64", "logsumexp.strides", "special/logsumexp.value")
def terms_as_scratch(job):
    use_as_scratch(job, "a")


@mutant("logsumexp_vjp", "float32", "logsumexp.broadcast_weights", "special/logsumexp.vjp")
def negated_weights(job):
    job.run()
    if "b" in job.inputs:
        memory(job["b"])[...] *= -1


@mutant("logsumexp_vjp", "float64", "logsumexp.gradients", "special/logsumexp.vjp")
def logsumexp_cotangent_as_scratch(job):
    use_as_scratch(job, "cotangent")


@mutant("logsumexp", "float64", "logsumexp.values", "special/logsumexp.value")
def logsumexp_without_shift(job):
    job.run()
    if "b" not in job.inputs:
        job.out[...] = np.log(np.exp(job["a"]).sum(job.call.axes, keepdims=job.call.keepdims))


@mutant("logsumexp", "float32", "logsumexp.long_sums", "special/logsumexp.value")
def running_sum_in_float32(job):
    job.run()
    if job.call.axes == (0,) and len(job["a"]) > 1000:
        job.out[...] = np.log(np.cumsum(np.exp(job["a"]), axis=0)[-1])


if __name__ == "__main__":
    from aapi_random.conformance._command import main

    for name, wrong in MUTANTS.items():
        chosen = ["--backend", name, "--operations", wrong.operation, "--dtypes", wrong.dtype]
        stem = f"{sys.argv[1]}/{name}"
        reports = "--report", f"{stem}.json", "--report", f"{stem}.html"
        main([*chosen, "--checks", wrong.caught_by, *reports])
