"""logsumexp and its gradient."""

from typing import Any


def logsumexp(*args: Any, **kwargs: Any) -> Any:
    raise NotImplementedError


def logsumexp_vjp(*args: Any, **kwargs: Any) -> Any:
    raise NotImplementedError
