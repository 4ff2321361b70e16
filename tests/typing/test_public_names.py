"""What mypy prints of a user's program names none of the package's private modules or classes."""

import re

from mypy import api

SHOWN = [
    "key",
    "ar.split(key)",
    "ar.normal",
    "ar.normal(key)",
    "ar.choice",
    "rng.normal",
    "rng.normal() * 2",
    "law.sample",
    "law.logpdf(1.0)",
    "law.logsf_vjp(1.0)",
    "law.support()",
    "law.parameters",
    "ar.logsumexp",
    "ar.special.ndtr",
]
MISTAKES = ["ar.normal(size=3)", "ar.normal(0.0, 1.0)", "rng.normal(shape=3)", "ar.normal.missing"]
HEAD = """\
import aapi_random as ar
key, rng, law = ar.key(0), ar.default_rng(0), ar.stats.Gamma(2.0)
"""


def test_no_private_name_is_shown():
    program = HEAD + "\n".join([*(f"reveal_type({each})" for each in SHOWN), *MISTAKES])
    printed, _, _ = api.run(["--config-file=", "--follow-imports=silent", "-c", program])
    assert printed.count("Revealed type") == len(SHOWN), printed
    assert printed.count(": error:") == len(MISTAKES), printed
    assert "aapi_random.typing.Result" in printed
    assert not re.findall(r"aapi_random[\w.]*\._\w+", printed)
    # An error gives a class's name without its module.
    assert 'of "SamplerFunction"' in printed
    assert 'expected "KeyArray | GeneratorLike | Sequence[int]"' in printed
