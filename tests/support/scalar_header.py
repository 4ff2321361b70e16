"""Every call of aapi_random.h in one source, and the check of its results against Python's."""

import numpy as np
from numpy.testing import assert_array_equal

import aapi_random as ar
from aapi_random.conformance._cases.samplers import SAMPLERS

from .samplers import CASES, KEY

_BAD = {case.name: case.parameters for case in SAMPLERS}
_C_TYPES = {"float32": "float", "float64": "double", "int64": "long long"}
# Past 2**48 an id takes two steps.
IDS = np.array([*range(60), 2**48 - 1, 2**48, 2**63, 2**64 - 1], np.uint64)


def _calls():
    """Each call, as its name, parameters and dtype."""
    first = {}
    for name, point, dtype in CASES:
        first.setdefault((name, dtype), point)
        yield name, point, dtype
    for (name, dtype), point in first.items():
        for i, bad in enumerate([*_BAD[name].values()][: len(point)]):
            if dtype != "int64" or (np.isfinite(bad) and type(bad) is type(point[i])):
                yield name, (*point[:i], bad, *point[i + 1 :]), dtype
    yield from [("gamma", (0.01, 1.0), "float32"), ("exponential", (1e-40,), "float32")]


CALLS = list(_calls())


def _form(name, point, dtype):
    return name, tuple(type(x) is int and dtype == "int64" for x in point), dtype


_FORMS = list(dict.fromkeys(_form(*call) for call in CALLS))


def _case(name, is_whole, dtype):
    reals = "single" if dtype == "float32" else "real"
    given = "".join(f", {'whole' if x else reals}[{i}]" for i, x in enumerate(is_whole))
    precision = "<float>" * (dtype == "float32")
    return f"(({_C_TYPES[dtype]}*)results)[i] = ar::{name}{precision}(key{given})"


def source(prefix, each_id):
    """A function ``draw``. ``each_id`` starts the statement that runs for an index ``i``."""
    cases = [f"case {i}: {_case(*form)}; break;" for i, form in enumerate(_FORMS)]
    return f"""
        #include <aapi_random.h>
        namespace ar = aapi_random;
        extern "C" {prefix} void draw(long long form, const unsigned* words, const double* real,
                const float* single, const long long* whole, const unsigned long long* ids,
                void* results) {{
            {each_id} {{
                ar::Generator rng{{ar::split(ar::fold_in(ar::load_key(words), ids[i]), 1)}};
                rng.next();
                ar::Key key = rng.next();
                switch (form) {{ {" ".join(cases)} }}
            }}
        }}"""


def check(draw):
    """``draw(form, *arrays)`` runs that function on NumPy's arrays, and gives its results."""
    keys = np.array([ar.split(ar.fold_in(KEY, int(i)))[1] for i in IDS])
    keys.view("<u8")[:, 1] += 1
    for name, point, dtype in CALLS:
        form = _FORMS.index(_form(name, point, dtype))
        whole = np.array([x if type(x) is int else 0 for x in (*point, 0)])
        with np.errstate(over="ignore"):
            reals = [np.array([*point, 0], float).astype(real) for real in ("float64", "float32")]
        drawn = draw(np.int64(form), KEY, *reals, whole, IDS).view(dtype)[: len(IDS)]
        wanted = [getattr(ar, name)(key, *point, dtype=dtype, validate=False) for key in keys]
        assert_array_equal(drawn, np.array(wanted, dtype), f"{name}{point} in {dtype}", strict=True)
