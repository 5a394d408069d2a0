/* The arithmetic by which the engine judges a step, in SIMD over all states or all guards. */
#pragma once

#include "tolerances.h"
#include "vectors.h"

#define TANGENT_CHECK 0.1 /* the weight of derivatives at a step's end, for gross errors only */
#define MG_PLAIN_AT(pointer) (*(mg_plain *)(pointer))
#define MG_EACH(i, count) MG_UNROLLED for (int i = 0; i < (count); i += MG_PACK)

/* A pack without its derivatives. mg_max and mg_min give b if either is NaN. */
#ifdef MG_DUAL
typedef double mg_plain;
MG_INLINE mg_plain mg_read(const mg_real *x) { return mg_value(*x); }
MG_INLINE mg_plain mg_abs(mg_plain x) { return fabs(x); }
MG_INLINE mg_plain mg_max(mg_plain a, mg_plain b) { return a > b ? a : b; }
MG_INLINE mg_plain mg_min(mg_plain a, mg_plain b) { return a < b ? a : b; }
MG_INLINE double mg_largest(mg_plain x) { return x; }
MG_INLINE double mg_total(mg_plain x) { return x; }
#else
typedef mg_simd mg_plain;
MG_INLINE mg_plain mg_read(const mg_real *x) { return MG_AT(x); }
MG_INLINE mg_plain mg_abs(mg_plain x) { return (mg_simd)((mg_mask)x & 0x7fffffffffffffffLL); }
#ifdef __AVX__
MG_INLINE mg_plain mg_max(mg_plain a, mg_plain b) {
    mg_plain result;
    __asm__("vmaxpd %2, %1, %0" : "=v"(result) : "v"(a), "v"(b));
    return result;
}
MG_INLINE mg_plain mg_min(mg_plain a, mg_plain b) {
    mg_plain result;
    __asm__("vminpd %2, %1, %0" : "=v"(result) : "v"(a), "v"(b));
    return result;
}
#else
MG_INLINE mg_plain mg_max(mg_plain a, mg_plain b) { return mg_choose(a > b, a, b); }
MG_INLINE mg_plain mg_min(mg_plain a, mg_plain b) { return mg_choose(a < b, a, b); }
#endif
MG_INLINE double mg_largest(mg_plain x) {
    double largest = x[0];
    MG_UNROLLED for (int i = 1; i < MG_SIMD_WIDTH; i++) largest = x[i] > largest ? x[i] : largest;
    return largest;
}
MG_INLINE double mg_total(mg_plain x) {
    double total = x[0];
    MG_UNROLLED for (int i = 1; i < MG_SIMD_WIDTH; i++) total += x[i];
    return total;
}
#endif

#ifndef MG_LANES
MG_INLINE void mg_state_errors(mg_work *w, int states) {
    const mg_accuracy a = *w->accuracy;
    MG_EACH(i, states) {
        const mg_plain size = mg_abs(mg_read(w->y + i));
        MG_PLAIN_AT(w->tolerance + i) = MG_PLAIN_AT(a.floor + i) + a.rtol * size;
        MG_AT(w->state_error + i) = MG_PLAIN_AT(a.atol + i) + a.state_noise * size;
    }
}

MG_INLINE void mg_state_tolerances(mg_work *w, int states, int order, double length,
                                   double duration) {
    const mg_accuracy a = *w->accuracy;
    MG_EACH(i, states) {
        mg_plain terms = {0};
        for (int k = order / 2; k > 0; k--)
            terms = mg_max(mg_abs(mg_read(w->y + k * MG_PAD(states) + i)), terms) * length;
        const mg_plain size = mg_max(a.term_weight * terms, mg_abs(mg_read(w->y + i)));
        MG_PLAIN_AT(w->tolerance + i) =
            MG_PLAIN_AT(a.floor + i) + MG_PLAIN_AT(a.noise + i) * duration + a.rtol * size;
    }
}

MG_INLINE void mg_guard_tolerances(mg_work *w, int guards, int count) {
    const mg_accuracy a = *w->accuracy;
    for (int g = 0; g < count; g += MG_PACK) {
        const mg_real *c = w->guard + g;
        const mg_plain size = mg_abs(mg_read(c)) + mg_abs(mg_read(c + MG_PAD(guards))) +
                              mg_abs(mg_read(c + 2 * MG_PAD(guards)));
        const mg_plain error = mg_read(w->error + g), most = mg_max(APART * error, ROUNDING * size);
        MG_PLAIN_AT(w->guard_tolerance + g) =
            error + SMALLEST_ATOL + mg_min(most, a.guard_relative * size);
    }
}

#ifdef MG_DUAL
/* A tangent's tolerance is its state's times this. It grows with the tangent's norm, so that a part
 * that is only rounding beside the others cuts no step. */
MG_INLINE double mg_tangent_scale(const mg_work *w, int states) {
    double norm = 0;
    for (int i = 0; i < states; i++)
        norm =
            mg_max(fabs(mg_tangent(w->y[i])) / (w->tolerance[i] + w->accuracy->tangent_atol), norm);
    return MG_DUAL_SCALE + (w->accuracy->rtol + ROUNDING) * norm;
}
#endif

MG_INLINE mg_tail mg_measure_tail(const mg_work *w, int states, int guards, int order, int count) {
    mg_plain last = {0}, before = {0}, poison = {0};
#ifdef MG_DUAL
    const double per_tangent = 1 / (TANGENT_SLACK * mg_tangent_scale(w, states));
#endif
    MG_EACH(i, states) {
        const mg_real *top = w->y + order * MG_PAD(states) + i, *below = top - MG_PAD(states);
        const mg_plain weight = 1 / MG_PLAIN_AT(w->tolerance + i);
        mg_plain a = mg_abs(mg_read(top)) * weight, b = mg_abs(mg_read(below)) * weight;
#ifdef MG_DUAL
        const double of_tangent = per_tangent / (w->tolerance[i] + w->accuracy->tangent_atol);
        a = mg_max(fabs(mg_tangent(*top)) * of_tangent, a);
        b = mg_max(fabs(mg_tangent(*below)) * of_tangent, b);
#endif
        last = mg_max(a, last), before = mg_max(b, before);
        poison += 0 * (mg_read(top) + mg_read(below) + mg_read(w->y + MG_PAD(states) + i));
    }
    for (int g = 0; g < count; g += MG_PACK) {
        const mg_real *top = w->guard + order * MG_PAD(guards) + g, *below = top - MG_PAD(guards);
        const mg_plain weight = 1 / MG_PLAIN_AT(w->guard_tolerance + g);
        last = mg_max(mg_abs(mg_read(top)) * weight, last);
        before = mg_max(mg_abs(mg_read(below)) * weight, before);
        poison += 0 * (mg_read(top) + mg_read(below) + mg_read(w->guard + g));
    }
    return (mg_tail){mg_largest(last) + mg_total(poison), mg_largest(before)};
}

MG_INLINE double mg_guard_mismatch(const mg_work *now, const mg_work *next, int count,
                                   const double *expected) {
    mg_plain worst = {0};
    MG_EACH(g, count) {
        const mg_plain end = MG_PLAIN_AT(expected + g),
                       miss = mg_abs(end - mg_read(next->guard + g));
        const mg_plain allowed = MG_PLAIN_AT(now->guard_tolerance + g) + mg_read(next->error + g) +
                                 ROUNDING * mg_abs(end);
        worst = mg_max(miss / allowed + 0 * miss, worst);
    }
    return mg_largest(worst);
}

MG_INLINE double mg_rate_mismatch(const mg_work *now, const mg_work *next, int states,
                                  const mg_real *slope, double length, double duration,
                                  double ratio) {
    const mg_accuracy a = *now->accuracy;
    mg_plain worst = {0}, poison = {0};
#ifdef MG_DUAL
    const double scale = mg_max(mg_tangent_scale(now, states), mg_tangent_scale(next, states));
#endif
    MG_EACH(i, states) {
        const mg_plain fresh = mg_read(next->y + MG_PAD(states) + i) * ratio;
        const mg_plain ends = mg_max(mg_abs(mg_read(now->y + i)), mg_abs(mg_read(next->y + i)));
        const mg_plain allowed = MG_PLAIN_AT(a.floor + i) + MG_PLAIN_AT(a.noise + i) * duration +
                                 a.rtol * ends +
                                 (ROUNDING + a.term_weight * a.rtol) * length * mg_abs(fresh);
        mg_plain miss = mg_abs(mg_read(slope + i) - fresh) * length / allowed;
        poison += 0 * miss;
#ifdef MG_DUAL
        const double tangent = mg_tangent(next->y[MG_PAD(states) + i]) * ratio;
        const double size = fabs(tangent) * length;
        miss = mg_max(TANGENT_CHECK * fabs(mg_tangent(slope[i]) - tangent) * length /
                          (scale * (allowed + a.tangent_atol) + (a.rtol + ROUNDING) * size),
                      miss);
#endif
        worst = mg_max(miss, worst);
    }
    return mg_largest(worst) + mg_total(poison);
}

/* The guards in Bernstein form of degree n = MG_HULL_DEGREE, whose control points bound them.
 * A higher term x^k counts as x^n, which is off by less than (k - n) / n of the last basis
 * polynomial but one. So the bounds stay exact at both ends. */
MG_INLINE int mg_enclose(const mg_work *w, int guards, int order, int count, double end,
                         const mg_hull *hull) {
    enum { n = MG_HULL_DEGREE };
    static const double over_binomial[n + 1] = {
        1, 1. / 10, 1. / 45, 1. / 120, 1. / 210, 1. / 252, 1. / 210, 1. / 120, 1. / 45, 1. / 10, 1};
    const int stride = MG_PAD(guards);
    double weight[n + 1], power = 1;
    MG_FULLY_UNROLLED for (int k = 0; k <= n; k++, power *= end) weight[k] =
        k > order ? 0 : (power < 1e300 ? power : 1e300) * over_binomial[k];
    mg_plain nearest = INFINITY - (mg_plain){0};
    for (int g = 0; g < count; g += MG_PACK) {
        const mg_real *c = w->guard + g;
        mg_plain b[n + 1], tail = {0}, size = {0}, slack = {0};
        for (int k = order; k > n; k--) {
            tail = tail * end + mg_read(c + k * stride);
            size = size * end + mg_abs(mg_read(c + k * stride));
            slack = slack * end + size;
        }
        MG_FULLY_UNROLLED for (int k = 0; k <= n; k++) b[k] =
            mg_read(c + (k <= order ? k * stride : 0)) * weight[k];
        b[n] += tail * end * weight[n];
        slack = slack * end * weight[n] * (1.0 / n);
        MG_FULLY_UNROLLED for (int pass = 1; pass <= n; pass++) {
            MG_FULLY_UNROLLED for (int k = n; k >= pass; k--) b[k] += b[k - 1];
        }
        mg_plain low = b[n - 1] - slack, high = b[n - 1] + slack;
        MG_FULLY_UNROLLED for (int k = 1; k < n - 1; k++) low = mg_min(b[k], low),
                                                          high = mg_max(b[k], high);
        MG_FULLY_UNROLLED for (int k = 0; k <= n; k++) MG_PLAIN_AT(hull->control + k * stride + g) =
            b[k];
        MG_PLAIN_AT(hull->low + g) = low;
        MG_PLAIN_AT(hull->high + g) = high;
        /* One within FLAT errors of a bound has no room, unless it starts there and leaves. */
        const mg_plain error = mg_read(w->error + g), margin = FLAT * error;
        low = mg_min(mg_min(b[n], low) - margin, b[0] + error);
        high = mg_max(mg_max(b[n], high) + margin, b[0] - error);
        const mg_plain room =
            mg_min(low - MG_PLAIN_AT(w->lower + g),
                   mg_min(MG_PLAIN_AT(w->upper + g) - high, INFINITY - (mg_plain){0}));
        MG_PLAIN_AT(hull->room + g) = room;
        nearest = mg_min(room, nearest);
    }
    return mg_largest(-nearest) >= 0;
}

#endif
