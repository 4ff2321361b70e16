"""Print the Gauss rule for the weight exp(-s**2) on s > 0, which the incomplete beta function uses.

Golub and Welsch, "Calculation of Gauss quadrature rules" (1969). Each weight is printed times
exp(s**2), so that it applies to the whole integrand.
"""

import mpmath as mp

NODES = 16


def main() -> None:
    mp.mp.dps = 80
    moments = [mp.gamma(mp.mpf(k + 1) / 2) / 2 for k in range(2 * NODES + 1)]
    factor = mp.cholesky(mp.matrix([moments[i : i + NODES + 1] for i in range(NODES + 1)])).T
    jacobi = mp.zeros(NODES)
    for j in range(NODES):
        jacobi[j, j] = factor[j, j + 1] / factor[j, j]
        if j:
            jacobi[j, j] -= factor[j - 1, j] / factor[j - 1, j - 1]
            jacobi[j, j - 1] = jacobi[j - 1, j] = factor[j, j] / factor[j - 1, j - 1]
    nodes, vectors = mp.eigsy(jacobi)
    print([float(s) for s in nodes])
    print([float(moments[0] * vectors[0, i] ** 2 * mp.exp(s * s)) for i, s in enumerate(nodes)])


if __name__ == "__main__":
    main()
