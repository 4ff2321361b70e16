"""Special functions with SciPy's names and arguments, for any Array API array.

They broadcast, have gradients of any order in torch and JAX, and may be called in a law's formula.
An argument outside a function's domain gives NaN.
"""

from .. import _loading, _registry

_loading.export_lazily(__name__, _registry.SPECIAL)
