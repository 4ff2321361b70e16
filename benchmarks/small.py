"""Calls for 1 to 100 values, beside NumPy. Each is repeated, to be long enough to time."""

from sizes import repeated

TARGET = 1 / 3
UNIT = "ns a call"
CALLS = [
    *("random()", "normal()", "standard_normal()", "integers(10)", "poisson(4.0)", "gamma(2.5)"),
    *("random(100)", "normal(size=10)", "gamma(2.5, size=10)", "binomial(100, 0.3, 10)"),
    *("random(10, dtype='float32')", "integers(0, 9, 10, dtype='int32')", "random(out=out)"),
    *("gamma(ten)", "normal([1.0, 2.0], [3.0, 4.0])", "dirichlet(ten)", "multinomial(20, p)"),
    *("multivariate_normal(p[:3], cov)", "choice(10)", "choice(ten, 5, p=p)"),
    *("choice(ten, 5, replace=False)", "permutation(10)", "shuffle(out)", "shuffle(items)"),
]


def rows():
    for call in CALLS:
        yield repeated(call, 1, 300)
