// The four map kernels of a density: logpdf, pdf, logpdf_vjp and pdf_vjp.
//
// Their inputs are x, the parameters, and for gradients the cotangent. Gradient i is in input i.
// They hold the rules that all densities follow outside their support.
#pragma once

#include "../../map.h"
#include "density.h"

namespace ar::densities {

template <template <class> class D, class Real> struct Value;

// NaN where x is NaN or a parameter is bad, and else `outside`.
template <class Real>
AR_INLINE Lanes<Real> value_outside(Mask<Real> valid, Lanes<Real> x, Lanes<Real> outside) {
    return where(valid & (x == x), outside, not_a_number<Real>());
}

// The gradient at a point that is not counted. A cotangent of 0 wins over NaN.
template <class Real>
AR_INLINE Lanes<Real> gradient_outside(Mask<Real> valid, Lanes<Real> x, Lanes<Real> cotangent) {
    return zero_if<Real>(cotangent == 0, value_outside<Real>(valid, x, 0));
}

// cotangent * exp(log_density) * score, where `steep` stands in for an infinite score.
template <class Real>
AR_LARGE Lanes<Real> product_by_logarithms(Lanes<Real> cotangent, Lanes<Real> log_density,
                                           Lanes<Real> score, Quotient<Real> steep) {
    auto fits = is_finite(score) | (steep.bottom == 0);
    auto log_score =
        log(abs(where(fits, score, steep.top))) - log(where(fits, Lanes<Real>(1), steep.bottom));
    auto size = exp((log_density + log_score) + log(abs(cotangent)));
    return zero_if<Real>(score == 0, flip_sign(size, to_bits(score) ^ to_bits(cotangent)));
}

// What turns a score into a gradient: the cotangent, and unless `is_log` the density too.
template <class Real> struct Weight {
    using L = Lanes<Real>;
    // Where x is supported, the parameters are good and the cotangent is not 0.
    Mask<Real> counted;
    L cotangent, log_density, density, value;
    // Whether `value` times a finite score is the gradient in every lane.
    bool is_log, is_ordinary;

    AR_INLINE void of_logarithm(Mask<Real> where_counted, L given) {
        counted = where_counted, value = given;
        is_log = true, is_ordinary = false;
    }
    AR_INLINE void of_density(Mask<Real> where_counted, L given, L logarithm, L exponential) {
        counted = where_counted, value = given * exponential;
        cotangent = given, log_density = logarithm, density = exponential;
        is_log = false, is_ordinary = all(counted & fits());
    }
    AR_INLINE Mask<Real> fits() const {
        return (density >= Real(Format<Real>::least_normal)) & is_regular<Real>(abs(value));
    }
    AR_INLINE bool simply_multiplies(L score) const { return is_ordinary && all(is_finite(score)); }

    // A point of weight 0 gives `otherwise`, even where its score is infinite.
    template <class Steep> AR_INLINE L times(L score, L otherwise, Steep steep) const {
        L term = where(counted & (value != 0), score * value, otherwise);
        if (is_log) return term;
        // No score or cotangent brings a density below this back into the range of the floats.
        constexpr int negligible = is_double<Real> ? -3000 : -400;
        Mask<Real> far = counted & (log_density > negligible) & !(fits() & is_finite(score));
        if (!any(far)) return term;
        return where(far, product_by_logarithms<Real>(cotangent, log_density, score, steep()),
                     term);
    }
};

template <template <class> class D, class Real, int other_inputs, int outputs>
struct DensityMap : Map<D<Real>::parameter_count + other_inputs, outputs> {
    using L = Lanes<Real>;
    static constexpr int count = D<Real>::parameter_count, limit = D<Real>::cancellation_limit;
    static constexpr u32 prepared_inputs = (2u << count) - 2;
    static constexpr u32 quickly_prepared_inputs = u32(D<Real>::prepares_quickly) << count;
    static constexpr bool may_widen = AR_FLOAT64 && !is_double<Real> && limit > 0;

    D<Real> density;
    Mask<Real> valid;
    // Whether the log-normaliser is large enough for the cancellation limit to matter.
    bool may_cancel;

    template <class At> AR_INLINE void update(const At& at, u32 changed, u32 wanted) {
        AR_UNROLL for (int i = 0; i < count; i++) density.parameter[i] = at.input(1 + i);
        valid = density.check();
        density.prepare(changed >> 1, wanted);
        if constexpr (may_widen)
            if (wanted & wants_value) may_cancel = any(abs(density.log_normaliser) > limit - 2);
    }

    // The density or its logarithm, wherever x is supported and the parameters are good.
    template <class At> AR_INLINE L inner_value(const At& at, L logarithm, bool is_log) const {
        L value = is_log ? logarithm : Exponentiated<Real>::of(logarithm).value();
#if AR_FLOAT64
        if constexpr (may_widen) {
            if (is_log && !may_cancel) return value;
            L term = abs(logarithm - density.log_normaliser);
            // A density's error is relative. It counts where that or its derivative may pass 1.
            Mask<Real> cancels = is_log ? term > limit * max(abs(logarithm), 1)
                                        : (logarithm + max(density.log_normaliser, 0) > -2) &
                                              (max(term, logarithm) > limit);
            if (!as_usual(!cancels))
                value = where(cancels, at.template in_float64<Value<D, double>>(is_log), value);
        }
#endif
        return value;
    }
};

template <template <class> class D, class Real> struct Value : DensityMap<D, Real, 1, 1> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void prepare(const At& at, u32 changed) {
        this->update(at, changed, wants_value);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        bool is_log = at.option;
        L x = at.input(0), value = this->inner_value(at, this->density.log_density(x), is_log);
        Mask<Real> inside = this->valid & this->density.supports(x);
        if (!as_usual(inside)) {
            L nothing = is_log ? -infinity<Real>() : L(0);
            value = where(inside, value, value_outside<Real>(this->valid, x, nothing));
        }
        at.emit(0, value);
    }
};

template <template <class> class D, class Real>
struct Gradients : DensityMap<D, Real, 2, 1 + D<Real>::parameter_count> {
    using L = Lanes<Real>;

    template <class At> AR_INLINE void prepare(const At& at, u32 changed) {
        this->update(at, changed, at.option ? at.wanted : at.wanted | wants_value);
    }

    template <class At> AR_INLINE void evaluate(const At& at) const {
        const D<Real>& density = this->density;
        L x = at.input(0), cotangent = at.input(1 + count);
        Mask<Real> counted = this->valid & density.supports(x) & (cotangent != 0);
        bool is_plain = at.option && all(counted);
        Point point;
        if (__builtin_expect(!is_plain, 0)) describe(at, counted, point);
        density.scores(x, at.wanted, [&](int i, L score, bool is_zero = false) AR_LAMBDA {
            L term = is_zero ? score : score * cotangent;
            if (__builtin_expect(!is_plain, 0)) {
                const Weight<Real>& weight = point.weight;
                if (is_zero) term = weight.is_ordinary ? score : point.outside;
                else if (weight.simply_multiplies(score)) term = score * weight.value;
                else term = point.term(i, score);
            }
            at.emit(i, term);
        });
    }

  private:
    static constexpr int count = D<Real>::parameter_count, boundary_input = D<Real>::boundary_input;

    // All that the general case needs. On the CPU it stays in memory, out of the plain case's way.
    struct Point {
        L x, parameter[count], outside, at_boundary;
        Weight<Real> weight;

        AR_LARGE L term(int i, L score) const {
            auto steep = [&]() AR_LAMBDA { return D<Real>::steep_score(i, x, parameter); };
            L otherwise = weight.is_ordinary ? L(0) : i == boundary_input ? at_boundary : outside;
            return weight.times(score, otherwise, steep);
        }
    };

    template <class At>
    AR_INLINE void describe(const At& at, Mask<Real> counted, Point& point) const {
        L x = at.input(0), cotangent = at.input(1 + count);
        if (at.option) {
            point.weight.of_logarithm(counted, cotangent);
            point.at_boundary = point.outside = gradient_outside<Real>(this->valid, x, cotangent);
            return;
        }
        point.x = x;
        AR_UNROLL for (int i = 0; i < count; i++) point.parameter[i] = at.input(1 + i);
        L logarithm = this->density.log_density(x);
        point.weight.of_density(counted, cotangent, logarithm,
                                this->inner_value(at, logarithm, false));
        if (point.weight.is_ordinary) return;
        point.outside = gradient_outside<Real>(this->valid, x, cotangent);
        // A count that cannot occur is not `counted`, and may still have such a derivative.
        Mask<Real> applies =
            boundary_input == 0 ? counted : this->valid & (x == x) & (cotangent != 0);
        point.at_boundary =
            where(applies, cotangent * this->density.boundary_derivative(x), point.outside);
    }
};

// A density whose points are rows specialises this. The option is 1 for the logarithm.
template <template <class> class D, class Real> struct KernelsOf {
    using OfValue = Value<D, Real>;
    using OfGradients = Gradients<D, Real>;
};

template <template <class> class D, class Real>
using logpdf = Variant<typename KernelsOf<D, Real>::OfValue, 1>;
template <template <class> class D, class Real>
using pdf = Variant<typename KernelsOf<D, Real>::OfValue, 0>;
template <template <class> class D, class Real>
using logpdf_vjp = Variant<typename KernelsOf<D, Real>::OfGradients, 1>;
template <template <class> class D, class Real>
using pdf_vjp = Variant<typename KernelsOf<D, Real>::OfGradients, 0>;

}  // namespace ar::densities
