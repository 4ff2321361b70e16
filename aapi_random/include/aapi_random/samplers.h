// The scalar samplers but `integers`, for whoever defines these macros. AR_REAL is a float's type.
//
//   AR_FLOATS(function, kernel, (parameters), the kernel's arguments)
//   AR_COUNTS(function and kernel, (parameters), the kernel's arguments)
// clang-format off
AR_FLOATS(beta, beta, (Key key, AR_REAL a, AR_REAL b), key, a, b)
AR_FLOATS(chisquare, chisquare, (Key key, AR_REAL df), key, df)
AR_FLOATS(exponential, exponential, (Key key, AR_REAL scale = 1), key, scale)
AR_FLOATS(f, f, (Key key, AR_REAL dfnum, AR_REAL dfden), key, dfnum, dfden)
AR_FLOATS(gamma, gamma, (Key key, AR_REAL shape, AR_REAL scale = 1), key, shape, scale)
AR_FLOATS(gumbel, gumbel, (Key key, AR_REAL loc = 0, AR_REAL scale = 1), key, loc, scale)
AR_FLOATS(laplace, laplace, (Key key, AR_REAL loc = 0, AR_REAL scale = 1), key, loc, scale)
AR_FLOATS(logistic, logistic, (Key key, AR_REAL loc = 0, AR_REAL scale = 1), key, loc, scale)
AR_FLOATS(lognormal, lognormal, (Key key, AR_REAL mean = 0, AR_REAL sigma = 1), key, mean, sigma)
AR_FLOATS(noncentral_chisquare, noncentral_chisquare, (Key key, AR_REAL df, AR_REAL nonc),
          key, df, nonc)
AR_FLOATS(noncentral_f, noncentral_f, (Key key, AR_REAL dfnum, AR_REAL dfden, AR_REAL nonc),
          key, dfnum, dfden, nonc)
AR_FLOATS(normal, normal, (Key key, AR_REAL loc = 0, AR_REAL scale = 1), key, loc, scale)
AR_FLOATS(pareto, pareto, (Key key, AR_REAL a), key, a)
AR_FLOATS(power, power, (Key key, AR_REAL a), key, a)
AR_FLOATS(random, random, (Key key), key)
AR_FLOATS(rayleigh, rayleigh, (Key key, AR_REAL scale = 1), key, scale)
AR_FLOATS(standard_cauchy, standard_cauchy, (Key key), key)
AR_FLOATS(standard_exponential, exponential, (Key key), key, 1)
AR_FLOATS(standard_gamma, gamma, (Key key, AR_REAL shape), key, shape, 1)
AR_FLOATS(standard_normal, normal, (Key key), key, 0, 1)
AR_FLOATS(standard_t, standard_t, (Key key, AR_REAL df), key, df)
AR_FLOATS(triangular, triangular, (Key key, AR_REAL left, AR_REAL mode, AR_REAL right),
          key, left, mode, right)
AR_FLOATS(truncated_normal, truncated_normal, (Key key, AR_REAL loc = 0, AR_REAL scale = 1,
          AR_REAL low = -ar::infinity<Real>(), AR_REAL high = ar::infinity<Real>()),
          key, loc, scale, low, high)
AR_FLOATS(uniform, uniform, (Key key, AR_REAL low = 0, AR_REAL high = 1), key, low, high)
AR_FLOATS(vonmises, vonmises, (Key key, AR_REAL mu, AR_REAL kappa), key, mu, kappa)
AR_FLOATS(wald, wald, (Key key, AR_REAL mean, AR_REAL scale), key, mean, scale)
AR_FLOATS(weibull, weibull, (Key key, AR_REAL a), key, a)
AR_COUNTS(bernoulli, (Key key, double p), key, p)
AR_COUNTS(bernoulli_by_logits, (Key key, double logits), key, logits)
AR_COUNTS(binomial, (Key key, long long n, double p), key, n, p)
AR_COUNTS(generalized_negative_binomial, (Key key, double mu, double alpha), key, mu, alpha)
AR_COUNTS(geometric, (Key key, double p), key, p)
AR_COUNTS(hypergeometric, (Key key, long long ngood, long long nbad, long long nsample),
          key, ngood, nbad, nsample)
AR_COUNTS(logseries, (Key key, double p), key, p)
AR_COUNTS(negative_binomial, (Key key, double n, double p), key, n, p)
AR_COUNTS(poisson, (Key key, double lam = 1), key, lam)
AR_COUNTS(zipf, (Key key, double a), key, a)
