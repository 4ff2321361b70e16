"""Prints the rational functions in special/_stirling.py, with their relative errors.

Each fits ``x stirling_error(x)`` in u = 1 / x on (0, 1]. The fit is linear in the coefficients once
the last round's denominator weights the points (Sanathanan and Koerner, 1963).
"""

import mpmath as mp

mp.mp.dps = 80


def scaled_error(u):
    x = 1 / u
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def fit(degree):
    nodes = [(1 - mp.cos(mp.pi * (i + 0.5) / 80)) / 2 for i in range(80)]
    values, bottom = [scaled_error(u) for u in nodes], [1]
    for _ in range(6):
        rows, right = [], []
        for u, value in zip(nodes, values, strict=True):
            weight = 1 / mp.polyval(bottom[::-1], u)
            powers = [weight * u**k for k in range(degree + 1)]
            rows.append(powers + [-value * power for power in powers[1:]])
            right.append(weight * value)
        found = list(mp.qr_solve(mp.matrix(rows), mp.matrix(right))[0])
        top, bottom = found[: degree + 1], [1, *found[degree + 1 :]]
    return top, bottom


for degree in (5, 10):
    top, bottom = fit(degree)

    def ratio(u, top=top, bottom=bottom):
        return mp.polyval(top[::-1], u) / mp.polyval(bottom[::-1], u)

    print([float(c) for c in top], [float(c) for c in bottom], sep="\n")
    for order in range(4):
        pairs = (
            [mp.diff(lambda x, f=f: f(1 / x) / x, at, order) for f in (ratio, scaled_error)]
            for at in map(mp.mpf, (1, 1.1, 1.5, 2, 3, 5, 10, 30, 100, 1000))
        )
        print(f"derivative {order}: {float(max(abs(a / b - 1) for a, b in pairs)):.1e}")
