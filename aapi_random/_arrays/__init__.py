"""Dtypes and shapes, which are the same in every library."""

from typing import Any, TypeAlias

# The standard defines no static types for these.
Array: TypeAlias = Any
Namespace: TypeAlias = Any
