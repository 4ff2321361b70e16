"""Arrays of any library: where they live, their dtypes and shapes, and how kernels reach them."""

from typing import Any, TypeAlias

# The standard defines no static types for these.
Array: TypeAlias = Any
Namespace: TypeAlias = Any
