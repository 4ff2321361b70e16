"""Prints the rational fits in kernels/math/gaussian.h and special/_normal.py.

Each minimises the relative error at Chebyshev points of a mapped variable, by the iteration of
Sanathanan and Koerner (1963): least squares, weighted by the last denominator.
"""

import mpmath as mp

mp.mp.dps = 90
POINTS, ITERATIONS = 90, 4


def places(count):
    return [mp.sin(mp.pi * (i + 0.5) / (2 * count)) ** 2 for i in range(count)]


def geometric(count, low, high, shift):
    return [
        (low + shift) * (mp.mpf(high + shift) / (low + shift)) ** u - shift for u in places(count)
    ]


def depth(z):
    """-log(4p (1 - p)), where p is the tail beyond z."""
    return -mp.log(4 * mp.ncdf(z) * mp.ncdf(-z))


def remainder(count):
    """2 / (z + 3 / (z + ...)), which is 1 / (hazard - z) - z, on the whole half-line."""
    points = [4 * u / (1 - u) for u in places(count)]
    return [(z, 1 / (mp.npdf(z) / mp.ncdf(-z) - z) - z) for z in points]


def central_quantile(count):
    """z / (1 - 2p) against the depth, up to 6."""
    points = [mp.sqrt(square) for square in geometric(count, 0, 10.4, 12)]
    return [(depth(z), z / (1 - 2 * mp.ncdf(-z))) for z in points]


def far_quantile(count):
    """z against sqrt(-log p) - 2, from a depth of 6 to beyond the least float64."""
    return [(mp.sqrt(-mp.log(mp.ncdf(-z))) - 2, z) for z in geometric(count, 3.2, 38.7, 0)]


def value(top, bottom, x):
    return mp.polyval(top[::-1], x) / mp.polyval(bottom[::-1], x)


def fit(points, top_degree, bottom_degree):
    """The numerator's and the denominator's coefficients, with the constant term first."""
    bottom = [mp.binomial(bottom_degree, k) / 4**k for k in range(bottom_degree + 1)]
    for _ in range(ITERATIONS):
        rows, sides = [], []
        for x, y in points:
            weight = 1 / mp.polyval(bottom[::-1], x)
            rows.append(
                [weight * x**k / y for k in range(top_degree + 1)]
                + [-weight * x**k for k in range(1, bottom_degree + 1)]
            )
            sides.append(weight)
        matrix = mp.matrix(rows)
        found = list(mp.lu_solve(matrix.T * matrix, matrix.T * mp.matrix(sides)))
        top, bottom = found[: top_degree + 1], [mp.mpf(1), *found[top_degree + 1 :]]
    return top, bottom


def report(name, points, *degrees):
    top, bottom = fit(points(POINTS), *degrees)
    error = max(abs(value(top, bottom, x) / y - 1) for x, y in points(3 * POINTS + 1))
    print(f"{name}: relative error {mp.nstr(error, 2)}")
    for coefficients in (top, bottom):
        print("   ", ", ".join(repr(float(c)) for c in coefficients))


if __name__ == "__main__":
    report("remainder, float64", remainder, 10, 11)
    report("remainder, float32", remainder, 4, 5)
    report("central quantile, float64", central_quantile, 8, 8)
    report("central quantile, float32", central_quantile, 4, 4)
    report("far quantile, float64", far_quantile, 10, 9)
    report("far quantile, float32", far_quantile, 4, 3)
