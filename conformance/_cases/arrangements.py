"""The cases of the operations that pick or reorder items, and of ``bytes``."""

from typing import NamedTuple


class ArrangementCase(NamedTuple):
    """``known_calls`` are expressions, as ``answers.Question`` takes them.

    ``wide_calls`` are those that need 64-bit types.
    """

    name: str
    known_calls: tuple[str, ...]
    dtypes: tuple[str, ...] = ("int64",)
    wide_calls: tuple[str, ...] = ()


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
SHUFFLED_INDEX = ArrangementCase(
    "shuffled_index",
    (
        *(f"shuffled_index(key, range({n}), {n}, **where)" for n in (6, 65, 5000)),
        *(f"shuffled_index(key, range(500), {n}, **where)" for n in ("2**20 + 1", "2**31")),
        "shuffled_index(key, range(500), range(500, 10**9, 2 * 10**6), **where)",
    ),
    wide_calls=tuple(
        f"shuffled_index(key, range({n} - 500, {n}), {n}, **where)" for n in ("10**15", "2**63")
    ),
)

ARRANGEMENTS = [BYTES, CHOICE, PERMUTATION, PERMUTED, SHUFFLE, SHUFFLED_INDEX]
DRAWN_WHOLE = {case.name for case in ARRANGEMENTS if case not in (BYTES, SHUFFLED_INDEX)}
