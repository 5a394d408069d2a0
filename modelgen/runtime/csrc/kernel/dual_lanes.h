/* Arithmetic for MG_DUAL_LANES, whose number is one value with a tangent in each SIMD lane.
 * C has no operators for that, so kernels spell them as calls. Either operand may be a double. */
#pragma once

#include "real.h"

#define MG_RULES(name, of_both, of_left, of_right, op)                                             \
    MG_INLINE mg_real name##_both(mg_real a, mg_real b) {                                          \
        return mg_dual(a.value op b.value, of_both);                                               \
    }                                                                                              \
    MG_INLINE mg_real name##_left(mg_real a, double b) { return mg_dual(a.value op b, of_left); }  \
    MG_INLINE mg_real name##_right(double a, mg_real b) {                                          \
        return mg_dual(a op b.value, of_right);                                                    \
    }                                                                                              \
    MG_INLINE mg_real name##_neither(double a, double b) { return mg_number(a op b); }

/* clang-format off */
MG_RULES(mg_add, a.tangent + b.tangent, a.tangent, b.tangent, +)
MG_RULES(mg_sub, a.tangent - b.tangent, a.tangent, -b.tangent, -)
MG_RULES(mg_mul, a.tangent * b.value + a.value * b.tangent, a.tangent * b, a * b.tangent, *)
MG_RULES(mg_div, (a.tangent - a.value / b.value * b.tangent) * (1 / b.value), a.tangent * (1 / b),
         -(a / b.value) / b.value * b.tangent, /)

#define MG_RULE(name, a, b)                                                                        \
    _Generic(a, mg_real: _Generic(b, mg_real: name##_both, default: name##_left),                  \
                default: _Generic(b, mg_real: name##_right, default: name##_neither))(a, b)
/* clang-format on */

#define mg_add(a, b) MG_RULE(mg_add, a, b)
#define mg_sub(a, b) MG_RULE(mg_sub, a, b)
#define mg_mul(a, b) MG_RULE(mg_mul, a, b)
#define mg_div(a, b) MG_RULE(mg_div, a, b)
#define mg_neg(a) mg_mul(a, -1.0)

/* A slope may be infinite where there is nothing to carry along it. */
#define MG_ALONG(x, slope) ((mg_simd)((mg_mask)((x).tangent * (slope)) & ((x).tangent != 0)))

/* This variant is given times that are doubles, so the low parts stay zero. */
MG_INLINE mg_wide mg_wide_neg(mg_wide a) { return (mg_wide){mg_neg(a.high), a.low}; }
MG_INLINE mg_wide mg_wide_add(mg_wide a, mg_real b) { return (mg_wide){mg_add(a.high, b), a.low}; }
MG_INLINE mg_wide mg_wide_mul(mg_wide a, mg_real b) { return (mg_wide){mg_mul(a.high, b), a.low}; }
