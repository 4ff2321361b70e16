"""What the Array API leaves to each library, for the examples: loops, gradients and compiling."""

import argparse
import os

import numpy as np


class NumPy:
    def asarray(self, values):
        return np.asarray(values, dtype=np.float64)

    def compile(self, program):
        return program

    def scan(self, step, state, *sequences):
        """Carry a state through ``step(state, *items) -> state, result``, and stack the results."""
        results = []
        for items in zip(*sequences, strict=True):
            state, result = step(state, *items)
            results.append(result)
        return state, self.stack(results)

    def stack(self, arrays):
        return np.stack(arrays)


class Torch(NumPy):
    def __init__(self):
        import torch

        self.torch, self.stack = torch, torch.stack

    def asarray(self, values):
        return self.torch.asarray(values, dtype=self.torch.float64)

    def value_and_gradient(self, function, x):
        x = x.detach().requires_grad_()
        value = function(x)
        return value.detach(), self.torch.autograd.grad(value, x)[0]


class Jax:
    def __init__(self):
        import jax

        self.jax, self.compile = jax, jax.jit

    def asarray(self, values):
        return self.jax.numpy.asarray(values, dtype="float64")

    def scan(self, step, state, *sequences):
        return self.jax.lax.scan(lambda state, items: step(state, *items), state, sequences)

    def value_and_gradient(self, function, x):
        return self.jax.value_and_grad(function)(x)


RUNNERS = {"numpy": NumPy, "torch": Torch, "jax": Jax}


def from_command_line(description, names=tuple(RUNNERS)):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("library", nargs="?", choices=names, default=names[0])
    os.environ["JAX_ENABLE_X64"] = "1"
    return RUNNERS[parser.parse_args().library]()
