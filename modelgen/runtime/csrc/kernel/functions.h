/* The graph's operations, for each kind of mg_real. */
#pragma once

#include "model.h"

/* Makes the compiler forget what memory holds. In a long function that halves its time. */
#define MG_FENCE __asm__ volatile("" ::: "memory")

MG_INLINE double sech(double u) { return 1 / cosh(u); }

#ifdef MG_DUAL_LANES
#include "dual_lanes.h"
#else
#define mg_add(a, b) ((a) + (b))
#define mg_sub(a, b) ((a) - (b))
#define mg_mul(a, b) ((a) * (b))
#define mg_div(a, b) ((a) / (b))
#define mg_neg(a) (-(a))
/* A slope may be infinite where there is nothing to carry along it. */
#define MG_ALONG(x, slope) (mg_tangent(x) == 0 ? 0 : mg_tangent(x) * (slope))
#endif

#if defined(MG_LANES)
#define MG_EACH_LANE(result)                                                                       \
    mg_real each;                                                                                  \
    for (int i = 0; i < MG_SIMD_WIDTH; i++)                                                        \
        each[i] = result;                                                                          \
    return each;
#define MG_FUNCTION(name, slope)                                                                   \
    MG_INLINE mg_real mg_##name(mg_real u) { MG_EACH_LANE(name(u[i])) }
/* clang-format off */
MG_INLINE mg_real mg_sqrt(mg_real u) { MG_EACH_LANE(sqrt(u[i])) }
MG_INLINE mg_real mg_pow(mg_real u, mg_real a) { MG_EACH_LANE(pow(u[i], a[i])) }
MG_INLINE mg_real mg_product_error(mg_real a, mg_real b, mg_real product) {
    MG_EACH_LANE(fma(a[i], b[i], -product[i]))
}
/* clang-format on */
#else

#define MG_FUNCTION(name, slope)                                                                   \
    MG_INLINE mg_real mg_##name(mg_real x) {                                                       \
        const double u = mg_value(x), f = name(u);                                                 \
        return mg_dual(f, MG_ALONG(x, slope));                                                     \
    }
MG_FUNCTION(sqrt, 0.5 / f)

MG_INLINE mg_real mg_pow(mg_real base, mg_real exponent) {
    const double u = mg_value(base), a = mg_value(exponent), f = pow(u, a);
    return mg_dual(f, MG_ALONG(base, u == 0 ? 0 : a * f / u) +
                          MG_ALONG(exponent, f == 0 ? 0 : f * log(u)));
}

MG_INLINE mg_real mg_product_error(mg_real a, mg_real b, mg_real product) {
    return mg_number(fma(mg_value(a), mg_value(b), -mg_value(product)));
}

/* A value that rounding has left on the wrong side of zero for its mode is zero. */
MG_INLINE mg_real mg_clamped(mg_real u, mg_real mode) {
    return mg_value(u) * mg_value(mode) < 0 ? mg_number(0) : u;
}

MG_INLINE mg_real mg_atan2(mg_real y, mg_real x, mg_real side, mg_real x_side) {
    const double u = mg_value(y), v = mg_value(x), squared = u * u + v * v;
    double angle = atan2(u + 0.0, u == 0 && mg_value(side) == 0 ? mg_value(x_side) : v + 0.0);
    if (v < 0 && angle * mg_value(side) < 0)
        angle += 6.283185307179586 * mg_value(side);
    return mg_dual(angle, MG_ALONG(y, v / squared) - MG_ALONG(x, u / squared));
}

/* A switch's mode, which is set from its value only if it is NaN. */
MG_INLINE double mg_hold(double *mode, double value) {
    return isnan(*mode) ? *mode = value : *mode;
}

MG_INLINE double mg_sign(mg_real x) {
    const double u = mg_value(x);
    return u > 0 ? 1 : u < 0 ? -1 : u == 0 ? 0 : NAN;
}

MG_INLINE double mg_floor(mg_real a, mg_real divisor) {
    return floor(mg_value(a) / mg_value(divisor));
}

/* `tables` starts with each table's offset. A table is: its counts of knots and of columns, its
 * knots, and a row of columns for each piece. */
MG_INLINE double mg_piece(const double *tables, int index, mg_real x) {
    const double *table = tables + (long)tables[index], u = mg_value(x);
    long low = 0, high = (long)table[0];
    while (low < high) {
        const long middle = (low + high) / 2;
        if (table[2 + middle] <= u)
            low = middle + 1;
        else
            high = middle;
    }
    return isnan(u) ? NAN : (double)low;
}

MG_INLINE double mg_entry_of(const double *tables, int index, mg_real piece, int column) {
    const double *table = tables + (long)tables[index];
    if (isnan(mg_value(piece)))
        return NAN;
    return table[2 + (long)table[0] + (long)mg_value(piece) * (long)table[1] + column];
}
#endif

/* Before a loop whose steps do not depend on each other. */
#ifdef __clang__
#define MG_INDEPENDENT
#else
#define MG_INDEPENDENT _Pragma("GCC ivdep")
#endif

MG_INLINE void mg_copy(mg_real *to, int count, const mg_real *from) {
    _Pragma("GCC unroll 32") for (int i = 0; i < count; i++) to[i] = from[i];
}

/* Sum i adds the terms from starts[2 i] up to starts[2 i + 1], and subtracts those up to the next
 * start. Each term is a place in `x`. */
static __attribute__((unused)) void mg_long_sums(const mg_real *x, const int *starts,
                                                 const int *terms, int count, mg_real *sums) {
    for (int i = 0; i < count; i++, starts += 2) {
        mg_real parts[2];
        for (int side = 0; side < 2; side++) {
            mg_real even = mg_number(0), odd = even; /* two chains hide the latency */
            int j = starts[side];
            for (; j + 1 < starts[side + 1]; j += 2)
                even = mg_add(even, x[terms[j]]), odd = mg_add(odd, x[terms[j + 1]]);
            if (j < starts[side + 1])
                even = mg_add(even, x[terms[j]]);
            parts[side] = mg_add(even, odd);
        }
        sums[i] = mg_sub(parts[0], parts[1]);
    }
}

#ifndef MG_DUAL_LANES
MG_INLINE mg_wide mg_wide_neg(mg_wide a) { return (mg_wide){-a.high, -a.low}; }

MG_INLINE mg_wide mg_wide_mul(mg_wide a, mg_real b) {
    const mg_real product = a.high * b;
    return (mg_wide){product, a.low * b + mg_product_error(a.high, b, product)};
}
#endif
