/* Where a polynomial leaves the positive side. `c` has its order + 1 coefficients, lowest first. */
#pragma once

#include "numerics.h"

double mg_polynomial_at(const double *c, int order, double x, double *slope);

typedef struct {
    mg_real value, slope, half_curvature;
} mg_slopes;

/* Of a series whose terms are `stride` apart. */
MG_INLINE mg_slopes mg_series_at(const mg_real *series, int stride, int order, mg_real at) {
    mg_slopes s = {0, 0, 0};
    for (int k = order; k >= 0; k--) {
        s.half_curvature = s.half_curvature * at + s.slope;
        s.slope = s.slope * at + s.value;
        s.value = s.value * at + series[k * stride];
    }
    return s;
}

/* Newton's method with no bracket, from the guess in `x`. Gives a falling root in (0, end] if it
 * finds one quickly, and otherwise MG_UNSOLVED. */
mg_outcome mg_root_near(const double *c, int order, double end, double *x);

/* The first time up to `end` at which the polynomial turns negative, or else -1.
 *
 * One that starts within `error` of zero counts only if it goes DEEP errors below. The time is then
 * where it last left the positive side, which may be 0; or, if `late`, where it gets that deep. */
double mg_exit_time(const double *c, int order, double end, double error, bool late);
