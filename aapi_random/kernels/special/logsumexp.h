// logsumexp and its gradient, as in _logsumexp/_generic.py. Drivers choose the order of the sums.
#pragma once

#include "../math/elementary.h"

namespace ar::logsumexp {

template <class Real> AR_INLINE Lanes<Real> unless(Mask<Real> mask, Lanes<Real> x) {
    return where(mask, Lanes<Real>(0), x);
}

// exp(x) for x <= 0, or 0 where that would be subnormal. The polynomials are minimax fits that are
// exact at 0. The long one's even and odd terms are taken apart, to halve its dependent steps.
template <class Real> AR_INLINE Lanes<Real> decay(Lanes<Real> x) {
    constexpr Real shift = rounder<Real> + Format<Real>::bias;
    auto shifted = fma(x, Real(1.4426950408889634), shift), k = shifted - shift;
    auto scale = from_bits<Real>(to_bits(shifted) << Format<Real>::fraction_bits);
    Lanes<Real> fraction;
    if constexpr (is_double<Real>) {
        auto r = fma(k, -log2_low<Real>, fma(k, -log2_high<Real>, x)), z = r * r;
        auto even =
            polynomial(z, 1.0, 0.4999999999999798, 0.04166666666820563, 0.0013888888528576866,
                       2.4801900569017185e-05, 2.7491949317117434e-07);
        auto odd = polynomial(z, 1.0000000000000056, 0.16666666666564464, 0.008333333383004283,
                              0.00019841173007421705, 2.7639220921611192e-06);
        fraction = fma(odd, r, even);
    } else {
        fraction = polynomial(fma(k, -0.693147182f, x), 1.0f, 0.999999707f, 0.499991488f,
                              0.166676372f, 0.041898027f, 0.00829028593f);
    }
    return unless<Real>(x < (is_double<Real> ? -708 : -87), fraction * scale);
}

// weight * exp(exponent).
template <class Real> struct Term {
    Lanes<Real> exponent, weight;

    // The term b exp(a) with a weight of moderate size, so that the largest exponent leads the sum.
    // A dropped term gets the exponent -inf. An infinite term gets an infinite exponent and weight.
    static AR_INLINE Term balanced(Lanes<Real> a, Lanes<Real> b) {
        auto size = abs(b);
        auto moderate = (size <= Real(heavy)) & ((size >= 1 / Real(heavy)) | (b == 0));
        if (!all(moderate & (a != infinity<Real>()))) return rebalanced(a, b);
        return {where(b == 0, -infinity<Real>(), a), b};
    }

  private:
    // An extreme weight's logarithm moves this far into the exponent; heavy is exp(step / 2).
    static constexpr Real step = is_double<Real> ? 512 : 64;
    static constexpr Real heavy =
        is_double<Real> ? Real(1.5114276650041035e111) : Real(7.896296e13);

    static AR_LARGE Term rebalanced(Lanes<Real> a, Lanes<Real> b) {
        Lanes<Real> size = abs(b), up = Real(step), inf = infinity<Real>();
        auto shift = where(size > Real(heavy), up, where(size < 1 / Real(heavy), -up, 0));
        auto moves = (shift != 0) & (abs(a) < 1 / Real(Format<Real>::epsilon));
        auto moved = where(moves, a + shift, a);
        auto weight = where(moves, b * exp(-shift) * exp(a - (moved - shift)), b);
        auto infinite = (a == inf) | ((size == inf) & (a > -inf));
        weight = where(infinite & (b != 0), b * inf, where(size == inf, b * 0, weight));
        return {where(b == 0, -inf, where(infinite, inf, moved)), weight};
    }
};

// What turns terms into gradients: each is multiplied by factor * exp(-peak). A factor of 0 wins
// over a NaN term.
template <class Real> struct Normaliser {
    Lanes<Real> peak, factor;

    AR_INLINE Lanes<Real> gradient_in_a(Lanes<Real> a) const {
        return unless<Real>(factor == 0, decay<Real>(a - peak) * factor);
    }
    AR_INLINE Lanes<Real> gradient_in_a(Term<Real> term) const {
        return unless<Real>(factor == 0, decay<Real>(term.exponent - peak) * term.weight * factor);
    }
    // For terms that have already been divided by the exponential of a lower peak.
    AR_INLINE Lanes<Real> factor_under(Lanes<Real> lower) const {
        return where(lower == peak, factor, gradient_in_a(lower));
    }
    // A dropped term's exponent may be far above the peak, so the factor goes in halfway.
    AR_INLINE Lanes<Real> gradient_in_b(Lanes<Real> a) const {
        auto root = exp((a - peak) * Real(0.5));
        return unless<Real>(factor == 0, root * factor * root);
    }
};

// exp(peak) * (lead + rest), where lead is the weight of the terms whose exponent is the peak.
// With the peak 0 it is a plain sum.
template <class Real> struct Sum {
    Lanes<Real> peak, lead, rest;

    // The exponent must not be above the peak. Gives the term over exp(peak), which the
    // normaliser's factor turns into its gradient.
    AR_INLINE Lanes<Real> add(Lanes<Real> exponent) {
        auto leads = exponent == peak;
        auto term = unless<Real>(leads, decay<Real>(exponent - peak));
        lead = lead + where(leads, Lanes<Real>(1), 0);
        rest = rest + term;
        return where(leads, where(peak == infinity<Real>(), not_a_number<Real>(), 1), term);
    }
    AR_INLINE void add(Term<Real> term) {
        auto leads = term.exponent == peak;
        lead = lead + where(leads, term.weight, 0);
        rest = rest + unless<Real>(leads, decay<Real>(term.exponent - peak) * term.weight);
    }

    // Away from 0 the peak's own rounding hides what a separate lead would preserve. Unweighted
    // terms under such a peak may take the shorter way of add_to_rest.
    AR_INLINE Mask<Real> can_merge_lead() const {
        return (abs(peak) >= Real(0.5)) & is_finite(peak);
    }
    AR_INLINE Lanes<Real> add_to_rest(Lanes<Real> exponent) {
        auto term = decay<Real>(exponent - peak);
        rest = rest + term;
        return term;
    }

    AR_INLINE Sum merged(Sum other) const {
        auto tied = peak == other.peak, ahead = peak > other.peak;
        Sum high = chosen(ahead, *this, other), low = chosen(ahead, other, *this);
        auto shrunk = (low.lead + low.rest) * decay<Real>(low.peak - high.peak);
        return {high.peak, high.lead + where(tied, low.lead, 0),
                high.rest + where(tied, low.rest, shrunk)};
    }

    // Of the absolute value if `absolute`, and else NaN for a negative sum.
    AR_INLINE Lanes<Real> logarithm(bool absolute) const {
        auto high = lead + rest;
        // What rounding took from it, wherever that can matter: when the lead is the larger.
        auto low = where(is_finite(high) & (abs(lead) >= abs(rest)), rest - (high - lead), 0);
        auto value = peak + (log(absolute ? abs(high) : high) + low / high);
        return where(is_zero(), -infinity<Real>(), value);
    }

    AR_INLINE Lanes<Real> sign() const {
        Lanes<Real> high = lead + rest, one = 1;
        return where(!is_zero(), where(high > 0, one, where(high < 0, -one, high)), 0);
    }

    AR_INLINE Normaliser<Real> normaliser(Lanes<Real> cotangent) const {
        // An infinite weight must not make the factor 0, since its own term's share is NaN.
        auto high = where(abs(lead + rest) == infinity<Real>(), Lanes<Real>(1), lead + rest);
        return {where(is_zero(), infinity<Real>(), peak),
                unless<Real>(is_zero() | (cotangent == 0), cotangent / high)};
    }

  private:
    AR_INLINE Mask<Real> is_zero() const {
        auto high = lead + rest;
        return (high == 0) | ((peak == -infinity<Real>()) & (high == high));
    }
    static AR_INLINE Sum chosen(Mask<Real> first, Sum x, Sum y) {
        return {where(first, x.peak, y.peak), where(first, x.lead, y.lead),
                where(first, x.rest, y.rest)};
    }
};

// The higher of a peak and a term's exponent. A NaN is passed over, and spoils the sum later.
template <class Real> AR_INLINE Lanes<Real> raised(Lanes<Real> peak, Like<Lanes<Real>> exponent) {
    return max(peak, exponent);
}
template <class Real> AR_INLINE Lanes<Real> raised(Lanes<Real> peak, Term<Real> term) {
    return max(peak, term.exponent);
}

}  // namespace ar::logsumexp
