"""Sampling on SYCL beside dpnp.random, and on a GPU beside cupy.random and torch.

Rows appear for each of the two backends that can run here. On a GPU, a row that misses its lead
is still good within 85% of the speed of memory alone, which is a plain fill.
"""

from importlib.util import find_spec

from rows import LIMIT, OURS, Row, looped

import aapi_random as ar

# The distributions that dpnp.random draws on the device. It hands the others to NumPy.
_FLOAT64_CASES = [
    ("random", ()),
    ("uniform", (-1.0, 3.0)),
    ("standard_normal", ()),
    ("normal", (1.0, 2.0)),
    ("exponential", (2.0,)),
    ("gamma", (2.5,)),
    ("gamma", (0.3,)),
    ("beta", (2.0, 3.0)),
    ("chisquare", (4,)),
    ("f", (4.0, 9.0)),
    ("gumbel", (0.0, 1.0)),
    ("laplace", (0.0, 1.0)),
    ("logistic", (0.0, 1.0)),
    ("lognormal", (0.0, 1.0)),
    ("noncentral_chisquare", (3.0, 2.0)),
    ("pareto", (3.0,)),
    ("power", (3.0,)),
    ("rayleigh", (1.0,)),
    ("standard_cauchy", ()),
    ("standard_t", (5.0,)),
    ("triangular", (0.0, 1.0, 3.0)),
    ("vonmises", (0.0, 2.0)),
    ("wald", (1.0, 2.0)),
    ("weibull", (1.5,)),
    ("integers", (0, 1000)),
    ("poisson", (4.0,)),
    ("poisson", (100.0,)),
    ("binomial", (100, 0.3)),
    ("negative_binomial", (5, 0.3)),
    ("geometric", (0.3,)),
    ("hypergeometric", (60, 40, 30)),
    ("zipf", (2.5,)),
]


def _label(device, name, parameters, dtype=""):
    return f"{device}: {name}({', '.join(map(str, parameters))}) {dtype}".strip()


def _completed(wait, draw, *arguments, **options):
    def contender():
        result = draw(*arguments, **options)
        wait()
        return result

    return contender


def _small_row(label, draws, wait, repeats=200):
    contenders = {
        name: looped("draw(size=100); wait()", {"draw": draw, "wait": wait}, repeats)
        for name, draw in draws.items()
    }
    return Row(label, 100 * repeats, contenders, target=1)


def _sycl_rows(size=4_000_000):
    import dpnp

    rng = ar.Generator(0, device="sycl")
    queue = rng.random(0).sycl_queue
    for name, parameters in _FLOAT64_CASES:
        peer = getattr(dpnp.random, "randint" if name == "integers" else name)
        contenders = {
            OURS: _completed(queue.wait, getattr(rng, name), *parameters, size=size),
            "dpnp.random": _completed(queue.wait, peer, *parameters, size=size),
        }
        yield Row(_label("sycl", name, parameters), size, contenders, queue.sycl_device.name)
    state = dpnp.random.RandomState(0, sycl_queue=queue)
    for name in ("uniform", "normal"):
        options = {"size": size, "dtype": dpnp.float32}
        contenders = {
            OURS: _completed(queue.wait, getattr(rng, name), 0.0, 1.0, **options),
            "dpnp.random": _completed(queue.wait, getattr(state, name), 0.0, 1.0, **options),
        }
        yield Row(_label("sycl", name, (0.0, 1.0), "float32"), size, contenders)
    draws = {OURS: rng.normal, "dpnp.random": dpnp.random.normal}
    yield _small_row("sycl: normal(size=100)", draws, queue.wait)


def _torch_peers(size):
    """By case and dtype. torch takes most parameters only as tensors."""
    if not find_spec("torch"):
        return {}
    import torch

    if not torch.cuda.is_available():
        return {}

    def filled(value, dtype=torch.float64):
        return torch.tensor(value, dtype=dtype, device="cuda").expand(size)

    def for_dtype(name):
        options = {"dtype": getattr(torch, name), "device": "cuda"}
        shapes = {shape: filled(shape, options["dtype"]) for shape in (2.5, 0.3)}
        return {
            ("random", (), name): lambda: torch.rand(size, **options),
            ("standard_normal", (), name): lambda: torch.randn(size, **options),
            ("exponential", (2.0,), name): lambda: torch.empty(size, **options).exponential_(0.5),
            ("gamma", (2.5,), name): lambda: torch._standard_gamma(shapes[2.5]),
            ("gamma", (0.3,), name): lambda: torch._standard_gamma(shapes[0.3]),
        }

    few, many, chance = filled(4.0), filled(100.0), filled(0.3)
    return {
        **for_dtype("float32"),
        **for_dtype("float64"),
        ("integers", (0, 1000), ""): lambda: torch.randint(1000, (size,), device="cuda"),
        ("poisson", (4.0,), ""): lambda: torch.poisson(few),
        ("poisson", (100.0,), ""): lambda: torch.poisson(many),
        ("binomial", (100, 0.3), ""): lambda: torch.binomial(many, chance),
    }


def _cuda_rows(size=2**27):
    import cupy

    rng, peer, wait = ar.Generator(0, device="cuda"), cupy.random, cupy.cuda.Device().synchronize
    modern, in_torch = peer.default_rng(0), _torch_peers(size)
    narrow = {"random", "standard_normal", "exponential", "gamma"}
    counts = {"integers", "poisson", "binomial", "negative_binomial"}
    for name, parameters in _FLOAT64_CASES:
        dtypes = ["float64", "float32"] if name in narrow else ["float64"] * (name == "beta")
        for dtype in [""] if name in counts else dtypes:
            options = {"size": size, **({"dtype": dtype} if dtype else {})}
            legacy = getattr(peer, "randint" if name == "integers" else name)
            contenders = {
                OURS: _completed(wait, getattr(rng, name), *parameters, **options),
                "cupy.random": _completed(wait, legacy, *parameters, **options),
            }
            if hasattr(modern, name) and (dtype != "float32" or not parameters):
                given = options if dtype == "float32" else {"size": size}
                draw = getattr(modern, name)
                contenders["cupy Generator"] = _completed(wait, draw, *parameters, **given)
            if (name, parameters, dtype) in in_torch:
                contenders["torch"] = _completed(wait, in_torch[name, parameters, dtype])
            contenders[LIMIT] = _completed(wait, cupy.full, size, 1, dtype or "int64")
            yield Row(_label("cuda", name, parameters, dtype), size, contenders, target=1.5)
    draws = {OURS: rng.standard_normal, "cupy Generator": modern.standard_normal}
    yield _small_row("cuda: standard_normal(size=100)", draws, wait)


def rows():
    loaded = ar.backend_info().loaded
    for backend, own_rows in ("sycl", _sycl_rows), ("cuda", _cuda_rows):
        if backend in loaded:
            yield from (row._replace(is_compiled=True) for row in own_rows())
