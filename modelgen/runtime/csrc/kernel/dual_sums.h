/* The calls of vectors.h, matrices.h and sincos.h, for MG_DUAL_LANES. Its numbers fill a SIMD
 * register already, so these are plain loops. */
#pragma once

#include "dual_lanes.h"
#include "sincos.h"

MG_INLINE mg_real mg_pack_of(const double *numbers) { return mg_number(*numbers); }

/* total + a b, in an order that fuses into multiply-adds. */
MG_INLINE mg_real mg_add_product(mg_real total, mg_real a, mg_real b) {
    return mg_dual(total.value + a.value * b.value,
                   total.tangent + a.tangent * b.value + a.value * b.tangent);
}

#define mg_put mg_copy

/* Adds up `count` neighbouring sums over 0 < j <= last. Each product has a chain of additions of
 * its own, which hides their latency. */
MG_INLINE void mg_convolve_some(const mg_real *left, const mg_real *right, int width, int count,
                                int last, int k, mg_real *sum) {
    enum { most = 4 };
    double value[most] = {0};
    mg_simd by_left[most] = {{0}}, by_right[most] = {{0}};
    const mg_real *a = left + width, *b = right + (k - 1) * width;
    for (int j = 1; j <= last; j++, a += width, b -= width) {
        MG_UNROLLED for (int i = 0; i < count; i++) {
            value[i] += a[i].value * b[i].value;
            by_left[i] += a[i].tangent * b[i].value;
            by_right[i] += a[i].value * b[i].tangent;
        }
    }
    MG_UNROLLED for (int i = 0; i < count; i++) sum[i] =
        mg_dual(value[i], by_left[i] + by_right[i]);
}

MG_INLINE void mg_convolve(const mg_real *left, const mg_real *right, int width, int count,
                           int full, int degree, int k, mg_real *sum) {
    const int block = 4, whole = full / block * block;
    for (int i = 0; i < whole; i += block)
        mg_convolve_some(left + i, right + i, width, block, k - 1, k, sum + i);
    if (full > whole)
        mg_convolve_some(left + whole, right + whole, width, full - whole, k - 1, k, sum + whole);
    for (int i = full; i < count; i++)
        mg_convolve_some(left + i, right + i, width, 1, degree < k ? degree : k - 1, k, sum + i);
}

MG_INLINE void mg_combine(const mg_real *columns, int length, const mg_real *r, mg_real *x) {
    for (int i = 0; i < length; i++)
        x[i] = mg_number(0);
    for (int j = 0; j < length; j++, columns += MG_PAD(length)) {
        for (int i = 0; i < length; i++)
            x[i] = mg_add_product(x[i], columns[i], r[j]);
    }
}

/* As in matrices.h. The inverse is stored by columns. */
MG_INLINE void mg_invert(const mg_real *restrict mass, int n, const int *plan, double vanishing,
                         double negligible, mg_real *restrict a, mg_real *restrict margin) {
    const int stride = MG_PAD(n);
    double trace = 0;
    for (int i = 0; i < n; i++) {
        trace += fabs(mass[i * stride + i].value);
        for (int j = 0; j < n; j++)
            a[j * stride + i] = mass[i * stride + j];
    }
    for (int done = 0; done < n; done++) {
        const int k = plan ? *plan++ : done, changed = plan ? *plan++ : n;
        mg_real *row = a + k * stride;
        const mg_real reciprocal = mg_div(1.0, row[k]);
        margin[k] = mg_number(fabs(row[k].value) - vanishing * fabs(mass[k * stride + k].value) -
                              negligible * trace);
        row[k] = mg_number(1);
        for (int j = 0; j < n; j++)
            row[j] = mg_mul(row[j], reciprocal);
        for (int i = 0; i < changed; i++) {
            mg_real *target = a + (plan ? *plan++ : i) * stride;
            if (target == row)
                continue;
            const mg_real factor = mg_neg(target[k]);
            target[k] = mg_number(0);
            for (int j = 0; j < n; j++)
                target[j] = mg_add_product(target[j], factor, row[j]);
        }
    }
}
