// The Dirichlet density (DLMF 5.14.2), whose point is a row of components. The inputs are x, alpha,
// for gradients the cotangent, and how far the sum of x may be from 1.
#pragma once

#include "common/components.h"

namespace ar::densities {

template <class Real> struct dirichlet {
    using L = Lanes<Real>;

    // NaN if a parameter is bad.
    CompensatedSum<Real> total;
    Concentration<Real> concentration;
    L log_normaliser;

    template <class Row> AR_INLINE void prepare(Row& row, u32 wanted) {
        Real largest = row.is_float32 ? Real(Format<float>::largest) : Real(Format<Real>::largest);
        CompensatedSum<Real> sum;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L alpha = row.input(1);
            auto good = (alpha > 0) & (alpha <= largest * Real(0x1p-48f));
            sum.add(where(live, where(good, alpha, not_a_number<Real>()), 0));
        });
        row.merge(sum);
        total.high = sum.high;
        total.low = sum.low;
        concentration.prepare(total.high, wanted & wants_first);
        if (wanted & wants_value) log_normaliser = concentration.log_normaliser(Real(row.length));
    }

    AR_INLINE L residual(L x, L alpha) const {
        return fma(total.low, -x, fma(total.high, -x, alpha));
    }

    template <class Row> AR_INLINE decltype(auto) component(Row& row, L alpha, u32 wanted) const {
        return row.prepared([&](Component<Real>& made) AR_LAMBDA {
            if (wanted & wants_value) made.factor.prepare(alpha);
            if (wanted & wants_first)
                made.prepare_score(concentration, alpha, (total.high - alpha) + total.low);
        });
    }

    struct Point {
        Mask<Real> inside;
        // 0, or NaN if an input is. The log-density without its factors 0^(alpha - 1), and the sum
        // of their powers.
        L blank, regular, power;

        AR_INLINE L log_density() const {
            return where(power == 0, regular, -power * infinity<Real>());
        }
    };

    template <class Row> AR_INLINE Point scan(Row& row, u32 wanted, L tolerance) const {
        CompensatedSum<Real> sum_of_x, factors, powers;
        row.each([&](Mask<Real> live) AR_LAMBDA {
            L x = row.input(0), alpha = row.input(1);
            sum_of_x.add(where(live, where(x < 0, infinity<Real>(), x), 0));
            if (!(wanted & wants_value)) return;
            const Component<Real>& own = component(row, alpha, wanted);
            auto log_x = [&]() AR_LAMBDA { return zero_if<Real>(x == 0, log(x)); };
            L log_kernel = own.log_kernel(concentration, x, residual(x, alpha), log_x);
            factors.add(where(live, log_kernel + own.factor.at_centre, 0));
            if (!as_usual(x != 0)) powers.add(where(live & (x == 0), alpha - 1, 0));
        });
        row.merge(sum_of_x);
        L off_simplex = (sum_of_x.high - 1) + sum_of_x.low;
        Mask<Real> inside = (abs(off_simplex) <= tolerance) & (total.high > 0);
        Point point = {inside, value_outside<Real>(total.high > 0, sum_of_x.high, 0), 0, 0};
        if (wanted & wants_value) {
            row.merge(factors);
            row.merge(powers);
            point.regular = fma(concentration.rate, off_simplex, factors.high + log_normaliser);
            point.power = powers.high;
        }
        return point;
    }

    template <class Row> AR_INLINE L value(Row& row, bool is_log, L tolerance) const {
        Point point = scan(row, wants_value, tolerance);
        L logarithm = where(point.inside, point.log_density(), point.blank - infinity<Real>());
        return is_log ? logarithm : exp(logarithm);
    }

    // The general case of a gradient in x (0) or in alpha (1), out of the plain case's way.
    AR_LARGE L term(const Point& point, const Weight<Real>& weight, int i, L x, L alpha,
                    L score) const {
        L otherwise = point.blank;
        if (i == 0 && !weight.is_log && any(point.power > 0)) {
            L derivative = power_derivative_at_zero<Real>((x == 0) & (alpha > 1), point.power,
                                                          (alpha - 1) * exp(point.regular));
            Mask<Real> at_boundary = point.inside & (weight.cotangent != 0) & (point.power > 0);
            otherwise = where(at_boundary, weight.cotangent * derivative, otherwise);
        }
        return weight.times(score, otherwise, [&]() AR_LAMBDA {
            if (i == 0) return Quotient<Real>{alpha - 1, abs(x)};
            return steep_score_in_shape<Real>(x, alpha, (total.high - alpha) + total.low);
        });
    }

    template <class Row>
    AR_INLINE void gradients(Row& row, L cotangent, bool is_log, u32 wanted, L tolerance) const {
        Point point = scan(row, wanted, tolerance);
        point.blank = zero_if<Real>(cotangent == 0, point.blank);
        Mask<Real> counted = point.inside & (cotangent != 0);
        Weight<Real> weight;
        if (is_log) weight.of_logarithm(counted, cotangent);
        else weight.of_density(counted, cotangent, point.log_density(), exp(point.log_density()));
        bool is_plain = is_log && all(counted);
        row.each([&](Mask<Real>) AR_LAMBDA {
            L x = row.input(0), alpha = row.input(1);
            auto emit = [&](int i, L score) AR_LAMBDA {
                if (__builtin_expect(is_plain, 1)) row.emit(i, score * cotangent);
                else if (weight.simply_multiplies(score)) row.emit(i, score * weight.value);
                else row.emit(i, term(point, weight, i, x, alpha, score));
            };
            if (wanted & wants_x) emit(0, power_score<Real>(alpha, x));
            if (!(wanted & wants_first)) return;
            L score = component(row, alpha, wanted).score_in_shape(alpha, x, residual(x, alpha));
            // At 0 the logarithm wins, even where the digamma of a subnormal shape overflows.
            emit(1, where(x == 0, -infinity<Real>(), score));
        });
    }
};

template <class Real, int inputs, int outputs> struct DirichletMap : Map<inputs, outputs> {
    using Entry = Component<Real>;
    static constexpr u32 core_inputs = 0b11, prepared_inputs = 0b10;
    dirichlet<Real> density;
};

template <class Real> struct KernelsOf<dirichlet, Real> {
    struct OfValue : DirichletMap<Real, 3, 1> {
        template <class Row> AR_INLINE void prepare(Row& row) {
            this->density.prepare(row, wants_value);
        }
        template <class Row> AR_INLINE void evaluate(Row& row) const {
            row.emit(0, this->density.value(row, row.option, row.input(2)));
        }
    };

    struct OfGradients : DirichletMap<Real, 4, 2> {
        static constexpr u32 core_outputs = 0b11;

        template <class Row> static AR_INLINE u32 wanted(Row& row) {
            return row.option ? row.wanted : row.wanted | wants_value;
        }
        template <class Row> AR_INLINE void prepare(Row& row) {
            this->density.prepare(row, wanted(row));
        }
        template <class Row> AR_INLINE void evaluate(Row& row) const {
            this->density.gradients(row, row.input(2), row.option, wanted(row), row.input(3));
        }
    };
};

}  // namespace ar::densities
