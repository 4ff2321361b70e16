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

    @property
    def is_upper(self):
        return self.signature.operation.endswith("sf")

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
    """``fault(job)`` may return the first output instead of writing it.

    It serves the kernels or the methods that ``serves`` lists, if they have the input ``given``.
    The check ``caught_by`` must fail for ``operation`` in ``dtype``.
    """

    fault: object
    operation: str
    dtype: str
    caught_by: str
    serves: str
    given: str
    takes_indices = True
    api_version = API_VERSION
    priority = -1
    device_types = (CPU,)

    def prepare(self, signature):
        is_named = {signature.kernel, signature.operation} & set(self.serves.split())
        if not is_named or self.given not in ("", *(own.name for own in signature.inputs)):
            return None

        @np.errstate(all="ignore")
        def launch(call):
            job = Job(signature, call)
            if (result := self.fault(job)) is not None:
                job.out[...] = result

        return launch


def mutant(operation, dtype, caught_by, serves=None, given=""):
    def register(fault):
        served = serves or f"samplers/{operation.removeprefix('standard_')}"
        MUTANTS[fault.__name__] = Mutant(fault, operation, dtype, caught_by, served, given)
        return MUTANTS[fault.__name__]

    return register


def __getattr__(name):
    """An entry point finds a mutant here, also if no function of the module has its name."""
    if name not in MUTANTS:
        raise AttributeError(name)
    return MUTANTS[name]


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


@mutant("stats.Gamma", "float64", "densities.values", "gamma.logpdf", given="scale")
def textbook_density(job):
    x, a, scale = job["x"], job["shape"], job["scale"]
    textbook = (a - 1) * np.log(x / scale) - x / scale - special.gammaln(a) - np.log(scale)
    return np.where(np.isfinite(textbook), textbook, job.result())


@mutant("stats.Normal", "float64", "densities.summed_gradients", "normal.logpdf_vjp")
def gradient_not_summed(job):
    """A broadcast input gets the gradient of its first element alone."""
    x, loc, scale = np.broadcast_arrays(job["x"], job["loc"], job["scale"])
    job.run(full := [np.empty(x.shape) for _ in job.call.outputs], x=x, loc=loc, scale=scale)
    for whole, (output, _) in zip(full, job.call.outputs, strict=True):
        output[...] = whole[(0,) * (x.ndim - output.ndim) + tuple(map(slice, output.shape))]


@mutant("stats.Normal", "float32", "densities.values", "normal.pdf")
def x_as_scratch(job):
    use_as_scratch(job, "x")


@mutant("stats.Gamma", "float64", "densities.gradients", "gamma.pdf_vjp", given="scale")
def density_parameter_as_scratch(job):
    use_as_scratch(job, "shape")


@mutant("stats.Beta", "float64", "densities.summed_gradients", "beta.logpdf_vjp")
def cotangent_as_scratch(job):
    use_as_scratch(job, "cotangent")


@mutant("stats.StudentT", "float64", "densities.values", "student_t.logpdf")
def normal_for_a_large_df(job):
    job.run(df=np.where(job["df"] > 300, 1e300, job["df"]))


@mutant("stats.Gamma", "float64", "tails.values", "gamma.sf")
def upper_tail_by_subtraction(job):
    return 1 - (1 - job.result())


@mutant("stats.Beta", "float32", "tails.values", "beta.logcdf beta.logsf")
def logarithm_of_an_underflowed_tail(job):
    return np.log(np.exp(job.result()))


@mutant("stats.Gamma", "float64", "tails.gradients", "gamma.logcdf_vjp gamma.logsf_vjp")
def tail_gradients_in_float32(job):
    job.run()
    for output, _ in job.call.outputs:
        output[...] = output.astype(np.float32)


@mutant("stats.ChiSquare", "float64", "tails.quantiles", "chisquare.isf")
def isf_through_ppf(job):
    job.run(q=1 - (1 - job["q"]))


@mutant("stats.Binomial", "float64", "tails.count_quantiles", "binomial.ppf binomial.isf")
def strict_inequality_in_a_quantile(job):
    """The level moves by more than the rounding that the kernel allows at a tie."""
    q = job["q"]
    job.run(q=np.where(q < 1, q * (1 - 1e-11 if job.is_upper else 1 + 1e-11), q))


@mutant("stats.Binomial", "float64", "tails.edges", "binomial.ppf binomial.isf")
def quantile_of_0_below_the_support(job):
    return job.result() - (job["q"] == job.is_upper)


@mutant("stats.Rayleigh", "float64", "tails.draws", "samplers/rayleigh")
def draws_of_another_scale(job):
    job.run(scale=1.05 * job["scale"])


@mutant("stats.Weibull", "float64", "moments.values", "weibull.mean")
def log_gamma_by_stirling(job):
    x = 1 + 1 / job["a"]
    stirling = (x - 0.5) * np.log(x) - x + np.log(2 * np.pi) / 2 + 1 / (12 * x)
    return job["scale"] * np.exp(stirling)


@mutant("stats.Gamma", "float64", "moments.divergences", "gamma.kl")
def divergence_in_float32(job):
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


def forwards(x):
    """What a kernel reads that takes each stride for its size, from the view's lowest address."""
    return np.flip(x, [axis for axis, stride in enumerate(x.strides) if stride < 0])


def in_memory_order(x):
    """What a kernel reads that takes a transposed array for one in C order."""
    return x.ravel(order="K").reshape(x.shape) if x.flags.f_contiguous else x


def without_gaps(x):
    """What a kernel reads that takes the last stride for the size of an element."""
    if not x.ndim or x.strides[-1] <= x.itemsize:
        return x
    return np.lib.stride_tricks.as_strided(x, strides=(*x.strides[:-1], x.itemsize))


def without_padding(x):
    """What a kernel reads that takes an array with dense rows for a dense one."""
    is_padded = x.ndim > 1 and x.strides[-1] == x.itemsize and min(x.strides) > 0
    return memory(x, strides=None) if is_padded else x


def as_one_number(x):
    """What a kernel reads that takes an array with any stride of 0 for a single number."""
    is_expanded = any(n > 1 and stride == 0 for n, stride in zip(x.shape, x.strides, strict=True))
    return np.broadcast_to(x.flat[0], x.shape) if is_expanded else x


def misreading(misread, name, operation, dtype, caught_by, serves, given=""):
    """Register a backend that reads one input of one kernel wrongly."""

    def fault(job):
        job.run(**{name: misread(job[name])} if name in job.inputs else {})

    served = serves.split()[0].rpartition("/")[2].replace(".", "_")
    fault.__name__ = f"{served}_{name}_{misread.__name__}"
    mutant(operation, dtype, caught_by, serves, given)(fault)


for misread in forwards, in_memory_order, without_gaps, without_padding, as_one_number:
    for target in [
        ("scale", "gamma", "float32", "contract.strides", "samplers/gamma"),
        ("x", "stats.Normal", "float32", "layouts.methods", "normal.logpdf"),
        (
            "logits",
            "stats.Categorical",
            "float64",
            "layouts.methods",
            "categorical.logpdf",
            "logits",
        ),
        ("b", "logsumexp_vjp", "float32", "layouts.reductions", "special/logsumexp.vjp"),
    ]:
        misreading(misread, *target)

for target in [
    ("rate", "stats.Gamma", "float64", "layouts.methods", "gamma.logcdf gamma.logsf", "rate"),
    ("q", "stats.Poisson", "float64", "layouts.methods", "poisson.ppf poisson.isf"),
    ("cotangent", "stats.Beta", "float64", "layouts.methods", "beta.pdf_vjp"),
    ("alpha", "stats.Dirichlet", "float32", "layouts.methods", "dirichlet.logpdf_vjp"),
    ("logits", "stats.Binomial", "float64", "layouts.samples", "samplers/binomial_by_logits"),
    ("loc", "stats.Cauchy", "float64", "layouts.samples", "special/affine"),
    ("a", "logsumexp", "float64", "layouts.reductions", "special/logsumexp.value"),
    ("p", "choice", "int64", "layouts.weights", "arrangements/weighted"),
    ("p", "categorical", "int64", "contract.strides", "rows/categorical.p"),
    (
        "colors",
        "multivariate_hypergeometric",
        "int64",
        "contract.strides_of_rows",
        "arrangements/multivariate_hypergeometric",
    ),
    ("key", "random", "float64", "batches.keys", "samplers/random"),
]:
    misreading(forwards, *target)


@mutant("normal", "float64", "contract.out")
def reversed_out_written_forwards(job):
    job.run([forwards(job.out)])


@mutant("shuffle", "int64", "arrangements.many_items", "arrangements/shuffle")
def reversed_items_shuffled_forwards(job):
    job.run([forwards(job.out)])


@mutant("gamma", "float64", "contract.errors_in_long_arrays", "special/extremes")
def last_row_unchecked(job):
    job.run(values=job["values"][:-1])


def _run_positions_on(job):
    """Each member of a batch starts where the one before it has ended."""
    strides, step = list(job.call.position_strides), 1
    for axis in reversed(range(len(strides))):
        strides[axis] = strides[axis] or step
        step = strides[axis] * job.out.shape[axis]
    job.run(position_strides=tuple(strides))


@mutant("normal", "float32", "batches.keys")
def positions_run_on(job):
    _run_positions_on(job)


@mutant("multinomial", "int64", "batches.keys", "arrangements/multinomial")
def first_key_for_all_rows(job):
    job.run(key=job["key"].reshape(-1, 4)[0])


@mutant("permutation", "int64", "batches.arrangements", "arrangements/permutation")
def first_key_for_all_orders(job):
    job.run(key=job["key"].reshape(-1, 4)[0])


@mutant("poisson", "int64", "batches.keys")
def one_axis_of_keys(job):
    """Under two calls of vmap, the outer one's keys are all its first."""
    key = job["key"]
    job.run(key=key[:1] if sum(n > 1 for n in key.shape[:-1]) > 1 else key)


@mutant("gamma", "float64", "batches.parameters")
def positions_run_on_under_one_key(job):
    return (
        _run_positions_on(job) if job["key"].size > 4 and not job["key"].strides[0] else job.run()
    )


@mutant("exponential", "float64", "batches.indices")
def negative_indices_taken_as_they_are(job):
    job.run(**{name: 0 for name in job.inputs if name.startswith("region length")})


@mutant("permutation", "int64", "batches.derived_keys", "arrangements/folded_keys")
def only_the_low_bits_of_ids(job):
    job.run(i=job["i"] % 2**48)


@mutant("stats.Binomial", "float64", "batches.samples", "samplers/binomial_by_logits")
def positions_run_on_by_logits(job):
    _run_positions_on(job)


@mutant("bytes", "int64", "known_answers.stored", "arrangements/derived_keys")
def index_of_32_bits(job):
    job.run(index=job["index"] % 2**32)


@mutant("stats.Normal", "float64", "tails.extreme_levels", "normal.ppf normal.isf")
def level_clipped_below_1(job):
    q = job["q"]
    job.run(q=np.where(q < 1, np.minimum(q, 1 - 2.0**-24), q))


@mutant("stats.Poisson", "float64", "tails.extreme_levels", "poisson.ppf poisson.isf")
def level_of_a_count_clipped_below_1(job):
    level_clipped_below_1.fault(job)


@mutant("stats.Beta", "float64", "tails.extreme_levels", "beta.ppf beta.isf")
def level_clipped_above_0(job):
    q = job["q"]
    job.run(q=np.where(q > 0, np.maximum(q, 2.0**-126), q))


@mutant("stats.Gamma", "float32", "tails.extreme_levels", "gamma.ppf gamma.isf")
def level_near_1_taken_for_1(job):
    q = job["q"]
    job.run(q=np.where((q > 1 - 1e-6) & (q < 1), 1, q))


def _through_exp(job):
    """The logits, after a round trip through their unshifted exponentials."""
    return np.log(np.exp(job["logits"].astype(job.signature.precision)))


@mutant("stats.Categorical", "float64", "densities.values", "categorical.logpdf", given="logits")
def density_of_unshifted_logits(job):
    job.run(logits=_through_exp(job))


@mutant("stats.Multinomial", "float32", "densities.values", "multinomial.logpdf", given="logits")
def row_density_of_unshifted_logits(job):
    job.run(logits=_through_exp(job))


@mutant("stats.Bernoulli", "float64", "densities.values", "bernoulli.logpdf", given="logits")
def density_of_a_rounded_probability(job):
    job.run(logits=special.logit(special.expit(job["logits"])))


@mutant("categorical", "int64", "inference.by_logits", "rows/categorical.logits")
def picks_of_unshifted_logits(job):
    job.run(logits=_through_exp(job))


@mutant(
    "stats.Multinomial", "float64", "inference.extreme_logits", "arrangements/multinomial_by_logits"
)
def counts_of_unshifted_logits(job):
    job.run(logits=_through_exp(job))


@mutant("stats.Binomial", "float32", "inference.extreme_logits", "samplers/binomial_by_logits")
def overflowing_odds(job):
    odds = np.exp(job["logits"])
    job.run(logits=special.logit(odds / (1 + odds)))


@mutant("stats.Gamma", "float64", "tails.values", "gamma.logcdf gamma.logsf", given="rate")
def rate_for_scale_in_tails(job):
    job.run(rate=1 / job["rate"])


@mutant("stats.Exponential", "float32", "densities.values", "exponential.pdf", given="rate")
def rate_for_scale_in_a_density(job):
    job.run(rate=1 / job["rate"])


@mutant("stats.Gamma", "float64", "densities.gradients", "gamma.pdf_vjp", given="rate")
def rate_for_scale_in_a_gradient(job):
    job.run(rate=1 / job["rate"])


@mutant(
    "stats.Multinomial",
    "float64",
    "inference.samples_by_logits",
    "arrangements/multinomial_by_logits",
)
def logits_to_base_2(job):
    job.run(logits=job["logits"] * np.log(2))


@mutant("stats.StudentT", "float64", "tails.quantiles", "student_t.ppf student_t.isf")
def quantile_without_its_location(job):
    job.run(loc=0 * job["loc"])


@mutant("stats.Binomial", "float64", "tails.ties", "binomial.ppf binomial.isf")
def tie_goes_to_the_next_count(job):
    strict_inequality_in_a_quantile.fault(job)


@mutant("stats.Normal", "float32", "densities.missing_data", "normal.logpdf_vjp")
def nan_wins_over_a_cotangent_of_0(job):
    job.run(cotangent=job["cotangent"] + 0 * job["x"])


if __name__ == "__main__":
    from aapi_random.conformance._command import main

    for name, wrong in MUTANTS.items():
        chosen = ["--backend", name, "--operations", wrong.operation, "--dtypes", wrong.dtype]
        stem = f"{sys.argv[1]}/{name}"
        reports = "--report", f"{stem}.json", "--report", f"{stem}.html"
        main([*chosen, "--checks", wrong.caught_by, *reports])
