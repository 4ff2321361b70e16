"""Print the constants with which the hypergeometric's tails turn a sum into an integral."""

import mpmath as mp
import numpy as np

NODES, DIFFERENCES = 24, 8


def end_weights() -> list[float]:
    """The sum of f(0), f(1), ... is the integral from -1/2, plus c[i] (f(i) - f(-1 - i)).

    The weights make that exact in the first odd powers of r, for f(x) = exp(-r (x + 1/2)).
    """
    mp.mp.dps = 50
    orders = range(1, 2 * DIFFERENCES, 2)
    powers = [[(i + mp.mpf(0.5)) ** n for i in range(DIFFERENCES)] for n in orders]
    excess = [-mp.bernpoly(n + 1, 0.5) / (2 * n + 2) for n in orders]
    return [float(c) for c in mp.lu_solve(mp.matrix(powers), mp.matrix(excess))]


if __name__ == "__main__":
    print(end_weights())
    for column in np.polynomial.legendre.leggauss(NODES):
        print(column[NODES // 2 :].tolist())
