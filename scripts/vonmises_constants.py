"""Prints the tables in kernels/math/trigonometric.h and kernels/special/vonmises_arc.h."""

import mpmath as mp

mp.mp.prec = 1300

print("digits of 1 / (2 pi):", [int(2 ** (24 * k) / (2 * mp.pi)) % 2**24 for k in range(1, 49)])

mp.mp.dps = 40
guesses = (mp.cos(mp.pi * (k - 0.25) / 32.5) for k in range(16, 0, -1))
nodes = [mp.findroot(lambda x: mp.legendre(32, x), x, solver="newton") for x in guesses]
print("nodes:", [float(x) for x in nodes])
print("weights:", [float(2 * (1 - x * x) / (32 * mp.legendre(31, x)) ** 2) for x in nodes])
