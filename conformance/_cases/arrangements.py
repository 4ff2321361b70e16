"""The cases of the operations that pick or reorder items, and of ``bytes``."""

from typing import NamedTuple


class ArrangementCase(NamedTuple):
    """``known_calls`` are expressions, as ``answers.Question`` takes them."""

    name: str
    known_calls: tuple[str, ...]
    dtypes: tuple[str, ...] = ("int64",)


# Derived keys are no operation of their own, so the bytes that they give stand in for them.
BYTES = ArrangementCase(
    "bytes",
    (
        "bytes(key, 101)",
        "bytes(ar.split(key, 1)[0], 16)",
        "bytes(ar.split(key, 5000)[-1], 16)",
        "bytes(ar.fold_in(key, 2**40 + 5), 16)",
    ),
)
CHOICE = ArrangementCase(
    "choice",
    (
        "choice(key, 1000, 500, **where)",
        "choice(key, 4, 500, p=[0.125, 0.5, 0.0, 0.375], **where)",
        "choice(key, 100, 26, replace=False, **where)",
        "choice(key, 100, 25, replace=False, **where)",
        "choice(key, 10**9, 60, replace=False, **where)",
        "choice(key, 6, 4, replace=False, p=[0.25, 0.125, 0.125, 0.25, 0.0, 0.25], **where)",
    ),
)
PERMUTATION = ArrangementCase(
    "permutation", ("permutation(key, 10, **where)", "permutation(key, 5000, **where)")
)
PERMUTED = ArrangementCase(
    "permuted",
    (
        "permuted(key, np.arange(60, dtype='int32').reshape(6, 10), axis=1, **where)",
        "permuted(key, np.arange(60, dtype='int32').reshape(6, 10), **where)",
    ),
)
# It is checked against permutation.
SHUFFLE = ArrangementCase("shuffle", ())

ARRANGEMENTS = [BYTES, CHOICE, PERMUTATION, PERMUTED, SHUFFLE]
DRAWN_WHOLE = {case.name for case in ARRANGEMENTS if case is not BYTES}
