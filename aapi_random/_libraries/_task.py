"""Work that a library runs later, perhaps in another thread or process."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _dispatch
from .._arrays import Array
from .._arrays.inputs import is_number
from ._function import Inputs


class Task:
    """``function(inputs, ...)`` on NumPy arrays, under the backend that is asked for now.

    It keeps the numbers among the inputs. It is called with a block of each of the others, in
    order, and then with any further arguments.
    """

    def __init__(self, function: Callable[..., Any], inputs: Inputs) -> None:
        self.function, self.backend = function, _dispatch.preferred()
        self.numbers = {name: x if is_number(x) else None for name, x in inputs.items()}

    def __call__(self, *blocks: Array) -> Any:
        rest = iter(blocks)
        inputs = {
            name: np.asarray(next(rest)) if x is None else x for name, x in self.numbers.items()
        }
        if self.backend is None:
            return self.function(inputs, *rest)
        with _dispatch.use_backend(self.backend):
            return self.function(inputs, *rest)
