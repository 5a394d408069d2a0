/* Interval arithmetic, which bounds a gap over a box of states. NaN bounds mean any value.
 * Rounding is not directed: the boxes are padded by far more. */
#pragma once

#include "model.h"
#include "tolerances.h"

#define MG_SPARE __attribute__((unused))
#define MG_ANY ((mg_interval){NAN, NAN})

MG_INLINE mg_interval mg_point(double x) { return (mg_interval){x, x}; }

MG_INLINE mg_interval mg_ordered(double a, double b) {
    return (mg_interval){a < b ? a : b, a > b ? a : b};
}

/* The same where just one may be NaN. `0 * ` passes on a NaN that a comparison would drop. */
MG_INLINE mg_interval mg_between(double a, double b) {
    const double poison = 0 * (a + b);
    return mg_ordered(a + poison, b + poison);
}

MG_INLINE mg_interval mg_union(mg_interval a, mg_interval b) {
    return (mg_interval){mg_between(a.low, b.low).low, mg_between(a.high, b.high).high};
}

MG_INLINE mg_interval mg_bound_neg(mg_interval a) { return (mg_interval){-a.high, -a.low}; }

MG_INLINE mg_interval mg_bound_add(mg_interval a, mg_interval b) {
    return (mg_interval){a.low + b.low, a.high + b.high};
}

MG_INLINE mg_interval mg_bound_sub(mg_interval a, mg_interval b) {
    return (mg_interval){a.low - b.high, a.high - b.low};
}

MG_INLINE mg_interval mg_bound_scale(double factor, mg_interval a) {
    return mg_ordered(factor * a.low, factor * a.high);
}

MG_INLINE mg_interval mg_bound_mul(mg_interval a, mg_interval b) {
    return mg_union(mg_bound_scale(a.low, b), mg_bound_scale(a.high, b));
}

MG_INLINE mg_interval mg_bound_square(mg_interval a) {
    const double nearest = mg_ordered(0, mg_ordered(a.low, -a.high).high).high,
                 furthest = mg_ordered(-a.low, a.high).high;
    return (mg_interval){nearest * nearest, furthest * furthest};
}

MG_INLINE mg_interval mg_bound_div(mg_interval a, mg_interval b) {
    return b.low > 0 || b.high < 0 ? mg_bound_mul(a, (mg_interval){1 / b.high, 1 / b.low}) : MG_ANY;
}

/* A root, which is held at zero where its base is negative. */
MG_INLINE mg_interval mg_bound_pow(mg_interval base, double exponent) {
    if (base.low < 0 && (exponent == floor(exponent) || exponent < 0))
        return MG_ANY;
    const double low = base.low < 0 ? 0 : base.low;
    return exponent == 0.5 ? mg_between(sqrt(low), sqrt(base.high))
                           : mg_between(pow(low, exponent), pow(base.high, exponent));
}

/* By Taylor's theorem about the middle, for a function whose curvature is at most 1. */
MG_INLINE mg_interval mg_bound_wave(mg_interval a, double value, double slope) {
    const double half = (a.high - a.low) / 2, spread = (fabs(slope) + half / 2) * half;
    return (mg_interval){value - spread > -1 ? value - spread : -1,
                         value + spread < 1 ? value + spread : 1};
}

MG_INLINE mg_interval mg_bound_sin(mg_interval a) {
    return mg_bound_wave(a, sin((a.low + a.high) / 2), cos((a.low + a.high) / 2));
}

MG_INLINE mg_interval mg_bound_cos(mg_interval a) {
    return mg_bound_wave(a, cos((a.low + a.high) / 2), sin((a.low + a.high) / 2));
}

MG_INLINE mg_interval mg_bound_sign(mg_interval a) {
    return (mg_interval){(a.low > 0) - !(a.low >= 0), !(a.high <= 0) - (a.high < 0)};
}

/* The truth, 0 or 1, of a comparison that accepts values below, at or above zero. */
MG_INLINE mg_interval mg_bound_compare(mg_interval a, int below, int at, int above) {
    const int is_below = !(a.low >= 0), is_at = !(a.low > 0 || a.high < 0),
              is_above = !(a.high <= 0);
    return (mg_interval){!((is_below && !below) || (is_at && !at) || (is_above && !above)),
                         (is_below && below) || (is_at && at) || (is_above && above)};
}

MG_INLINE mg_interval mg_bound_select(mg_interval condition, mg_interval a, mg_interval b) {
    return condition.low > 0 ? a : condition.high == 0 ? b : mg_union(a, b);
}

MG_INLINE int mg_is_point(mg_interval a) { return a.low == a.high; }

/* How far a range lies from the present value. */
MG_INLINE mg_interval mg_change(mg_interval a, double now) {
    return mg_is_point(a) ? mg_point(0) : mg_bound_sub(a, mg_point(now));
}

/* Whether a guard stays as it is, or clear of zero. */
MG_INLINE int mg_keeps_its_side(mg_interval a, double error) {
    return mg_is_point(a) || a.low > APART * error || a.high < -APART * error;
}
