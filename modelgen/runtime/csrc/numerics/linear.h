/* Dense linear algebra, for small systems. Matrices are by rows. */
#ifndef MG_LINEAR_H
#define MG_LINEAR_H

#include "numerics.h"

/* Replaces A by its LU factors, with partial pivoting. Returns the first column that has no pivot
 * above `least`, or -1. */
int mg_factor_dense(mg_real *A, int n, double least, int *pivots);
/* Replaces x by A^-1 x, given those factors. */
void mg_solve_dense(const mg_real *A, int n, const int *pivots, mg_real *x);

MG_INLINE mg_real mg_dot(const mg_real *x, const mg_real *y, int n) {
    mg_real sum = 0;
    for (int j = 0; j < n; j++)
        sum += x[j] * y[j];
    return sum;
}

/* At zero and below, it and its derivative are taken as zero. */
MG_INLINE mg_real mg_square_root(mg_real x) {
    const double root = mg_value(x) < 0 ? 0 : sqrt(mg_value(x));
    return mg_dual(root, root > 0 ? 0.5 * mg_tangent(x) / root : 0);
}

MG_INLINE mg_real mg_length(const mg_real *x, int n) { return mg_square_root(mg_dot(x, x, n)); }

#endif
