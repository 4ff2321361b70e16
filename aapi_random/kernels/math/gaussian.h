// The standard normal's upper tail Q, its logarithm, the Mills ratio Q / density, and the inverse.
// scripts/fit_normal.py makes the rational fits. Each function gives NaN for NaN.
#pragma once

#include "elementary.h"

namespace ar {

template <class Real> constexpr Real inverse_root_two_pi = Real(0.3989422804014327);

template <class Real> struct Rational {
    Lanes<Real> numerator, denominator;

    AR_INLINE Lanes<Real> value() const { return numerator / denominator; }
};

// The Mills ratio is 1 / (z + 1 / (z + 2 / (z + 3 / ...))) (Laplace; DLMF 7.9.1). This is the part
// from the 2 on, for 0 <= z <= mills_limit. The levels above it follow without cancellation.
template <class Real> AR_INLINE Rational<Real> mills_remainder(Lanes<Real> z) {
    if constexpr (is_double<Real>)
        return {polynomial(z, 1.2533141373155003, 1.5842465320146746, 1.0237719733239654,
                           0.4354367581033173, 0.13343864626401677, 0.030596850504135,
                           0.0053035564074371665, 0.0006868166372116438, 6.387918777121308e-05,
                           3.88961900385283e-06, 1.2003830623862075e-07),
                polynomial(z, 1.0, 1.606500832690229, 1.296209741923956, 0.68359138623919,
                           0.25970282433938857, 0.07429786381536523, 0.016305312511736704,
                           0.00274687675529407, 0.00034924274711361353, 3.2119651344955844e-05,
                           1.944809501926429e-06, 6.001915311931038e-08)};
    else
        return {
            polynomial(z, 1.25331426f, 0.789113046f, 0.252852837f, 0.0458405273f, 0.00417055792f),
            polynomial(z, 1.0f, 0.972080232f, 0.463816876f, 0.132667984f, 0.0229204163f,
                       0.00208527871f)};
}

// From here on the remainder is 2 / z, and the Mills ratio 1 / z, to rounding.
template <class Real> constexpr Real mills_limit = is_double<Real> ? 1 << 30 : 1 << 13;

// Q(z) / density(z), which is sqrt(pi / 2) erfcx(z / sqrt 2), for z >= 0.
template <class Real> AR_LARGE Lanes<Real> mills_ratio(Lanes<Real> z) {
    auto rest = mills_remainder<Real>(min(z, mills_limit<Real>));
    auto top = fma(z, rest.denominator, rest.numerator);
    auto far = z > mills_limit<Real>;
    return where(far, Lanes<Real>(1), top) / where(far, z, fma(z, top, rest.denominator));
}

// exp(-(z + low)^2 / 2), where `low` is what rounding took from z.
template <class Real> AR_INLINE Lanes<Real> gaussian(Lanes<Real> z, Like<Lanes<Real>> low = 0) {
    z = min(max(z, -40), 40);
    auto halved = Real(-0.5) * z, exponent = halved * z;
    auto value = Exponentiated<Real>::of(exponent).value();
    return fma(value, fma(-z, low, fma(halved, z, -exponent)), value);
}

// Q(|z + low|), which is exactly 1/2 at 0.
template <class Real> AR_INLINE Lanes<Real> lesser_normal_tail(Lanes<Real> z, Lanes<Real> low) {
    auto scaled = mills_ratio<Real>(abs(z)) * inverse_root_two_pi<Real>;
    return min(scaled * gaussian<Real>(z, low), Real(0.5));
}

// Q(z + low). The lower tail is Q(-z).
template <class Real> AR_LARGE Lanes<Real> normal_sf(Lanes<Real> z, Like<Lanes<Real>> low = 0) {
    auto tail = lesser_normal_tail<Real>(z, low);
    return where(z < 0, 1 - tail, tail);
}

// log Q(z + low).
template <class Real> AR_LARGE Lanes<Real> normal_log_sf(Lanes<Real> z, Like<Lanes<Real>> low = 0) {
    auto scaled = mills_ratio<Real>(abs(z)) * inverse_root_two_pi<Real>;
    auto tail = scaled * gaussian<Real>(z, low), rest = 1 - tail;
    auto logarithm = Factored<Real>::of(where(z < 0, rest, scaled)).log();
    // 1 + tail is near enough to 1 / rest for the rounding error that it multiplies.
    return where(z < 0, fma((1 - rest) - tail, 1 + tail, logarithm),
                 fma(Real(-0.5) * z, z, logarithm));
}

// z / (1 - 2p), where Q(z) = p and the depth, -log(4p (1 - p)), is at most 6.
template <class Real> AR_INLINE Rational<Real> central_quantile(Lanes<Real> depth) {
    if constexpr (is_double<Real>)
        return {polynomial(depth, 1.2533141373155003, 0.516119858938866, 0.14064197052276636,
                           0.027863235513733896, 0.004090800358803955, 0.00045540443974982436,
                           3.758288513507475e-05, 2.105603085439408e-06, 6.24164728356598e-08),
                polynomial(depth, 1.0, 0.15000467917193436, 0.05991288675694454,
                           0.007226501881571758, 0.0011310314404454362, 0.00010002158385234724,
                           6.589942938101811e-06, 3.250504086682213e-07, 2.5897003304613115e-09)};
    else
        return {
            polynomial(depth, 1.25331415f, 0.462853728f, 0.0866401414f, 0.0102206984f,
                       0.000667644066f),
            polynomial(depth, 1.0f, 0.107504813f, 0.0279499873f, 0.0020761861f, 4.76333496e-05f)};
}

// z, where r = sqrt(-log Q(z)) - 2 and log Q(z) is from -7.3 to -750.
template <class Real> AR_INLINE Rational<Real> far_quantile(Lanes<Real> r) {
    if constexpr (is_double<Real>)
        return {polynomial(r, 2.0898499829942585, 5.32073690726793, 5.569459336305685,
                           3.1893692085835332, 1.0986598872068976, 0.23208956198673572,
                           0.029286959751217537, 0.002076748080222451, 7.499513227785228e-05,
                           1.1709377616097347e-06, 5.548876953055325e-09),
                polynomial(r, 1.0, 1.765725848780809, 1.3232491742271961, 0.5437430875623055,
                           0.13058531594174708, 0.018095872451901324, 0.0013680757145775897,
                           5.140394110943265e-05, 8.201357926509556e-07, 3.923643272824873e-09)};
    else
        return {polynomial(r, 2.08986834f, 3.01767966f, 1.25436958f, 0.181007374f, 0.00693458297f),
                polynomial(r, 1.0f, 0.663744177f, 0.118228169f, 0.00490325726f)};
}

// The z with Q(z) = p, for p below exp(-7.3).
template <class Real> AR_LARGE Lanes<Real> far_normal_isf(Lanes<Real> p) {
    return where(p == 0, infinity<Real>(), far_quantile<Real>(sqrt(-log(p)) - 2).value());
}

// The z with Q(z) = p, and NaN outside [0, 1]. The lower quantile is -z.
template <class Real> AR_LARGE Lanes<Real> normal_isf(Lanes<Real> p) {
    auto rest = 1 - p, product = 4 * p * rest, lead = fma(p, -2, 1);
    auto z = lead * central_quantile<Real>(-Factored<Real>::of(product).log()).value();
    auto central = product >= Real(0.0024787521766663585);  // exp(-6)
    if (all(central)) return z;
    return where(central, z, flip_sign(far_normal_isf<Real>(min(p, rest)), to_bits(lead)));
}

}  // namespace ar
