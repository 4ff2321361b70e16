"""The stored answers, and the scripts that make them."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import indent

_FOLDER = Path(__file__).parent


def read_lines(name: str) -> list[str]:
    """The lines of a data file, without its comments."""
    lines = (_FOLDER / name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def print_lines(comment: str, lines: Iterable[str]) -> None:
    """Print a data file."""
    print(indent(comment.strip(), "# "), *lines, sep="\n")
