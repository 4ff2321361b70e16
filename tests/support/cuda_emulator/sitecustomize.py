"""Loads the stand-in driver for a program that asks for the driver before it imports CuPy."""

import sys
from importlib import import_module


class _BeforeTheBindings:
    @staticmethod
    def find_spec(name, path, target=None):
        if name == "cuda.bindings.driver":
            import_module("emulated_gpu")


sys.meta_path.insert(0, _BeforeTheBindings)
