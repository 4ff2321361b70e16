"""Prints the polynomials and the split constants of kernels/math/trigonometric.h."""

import mpmath as mp
import numpy as np

mp.mp.dps = 80


def series(coefficient):
    return lambda z: sum(coefficient(k) * z**k for k in range(80))


# Each is a function of the square z, with the end of its range and its lengths in both precisions.
FITS = {
    "sine": (series(lambda k: -((-1) ** k) / mp.factorial(2 * k + 3)), 0.63, 6, 3),
    "cosine": (series(lambda k: (-1) ** k / mp.factorial(2 * k + 4)), 0.63, 6, 3),
    "arctangent": (series(lambda k: -((-1) ** k) / mp.mpf(2 * k + 3)), 0.25, 13, 6),
    "logarithm": (series(lambda k: 2 / mp.mpf(2 * k + 5)), 0.0295, 8, 3),
}

for index, dtype in enumerate([np.float64, np.float32]):
    for name, (function, end, *lengths) in FITS.items():
        fit = mp.chebyfit(function, [0, end], lengths[index])
        print(name, ", ".join(str(dtype(c)) for c in fit[::-1]))
    for name, rest in {"pi / 2": mp.pi / 2, "2 / 3": mp.mpf(2) / 3}.items():
        for _ in range(3):
            print(name, part := dtype(rest))
            rest -= float(part)

mp.mp.prec = 1300
print("digits of 1 / (2 pi):", [int(2 ** (24 * k) / (2 * mp.pi)) % 2**24 for k in range(1, 49)])
