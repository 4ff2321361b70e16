"""The former name of ``aapi_random.typing.Result``, until its imports have moved."""

from ..typing import Result as Returned

__all__ = ["Returned"]
