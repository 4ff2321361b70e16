// Exposes the gamma kernel's squeeze and its full test to test_hats.py.
#include "backends/_device/steps.h"
#include "kernels/samplers/gamma.h"

template <class Real>
void judge(int n, double d, const double* normal, const ar::u32* test, bool* sure, bool* accepted) {
    auto method = ar::MarsagliaTsang<Real>::prepare(Real(d));
    for (int i = 0; i < n; ++i) {
        auto proposal = method.propose(Real(normal[i]), ar::Bits<Real>(test[i]));
        sure[i] = proposal.sure;
        accepted[i] = method.accepts(proposal);
    }
}

extern "C" void verdicts(bool is_double, int n, double d, const double* normal, const ar::u32* test,
                         bool* sure, bool* accepted) {
    (is_double ? judge<double> : judge<float>)(n, d, normal, test, sure, accepted);
}
