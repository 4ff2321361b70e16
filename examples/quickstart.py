"""Twenty million gamma draws, with one shape for each row."""

import aapi_random as ar

draws = ar.Generator(42).gamma([[0.3], [2.5]], 2.0, size=(2, 10**7), dtype="float32")

print(ar.backend_info())
print(draws.shape, draws.dtype, "with the row means", draws.mean(axis=1), "(0.6 and 5 in theory)")
