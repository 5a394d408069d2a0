/* Solves (s I - J) x = b, for a real matrix J and a complex shift s. The factors are dense, or
 * those of the sparse LU for a real system of twice the size. */
#pragma once

#include "sparse.h"

typedef struct {
    double real, imaginary;
} mg_complex;

/* An entry of x or b. In dual numbers each part has a derivative of its own. */
typedef struct {
    mg_real real, imaginary;
} mg_phasor;

MG_INLINE mg_complex mg_complex_product(mg_complex a, mg_complex b) {
    return (mg_complex){a.real * b.real - a.imaginary * b.imaginary,
                        a.real * b.imaginary + a.imaginary * b.real};
}

MG_INLINE mg_complex mg_complex_inverse(mg_complex a) {
    const double over = 1 / (fabs(a.real) + fabs(a.imaginary)), x = a.real * over,
                 y = a.imaginary * over, scale = over / (x * x + y * y);
    return (mg_complex){x * scale, -y * scale};
}

/* A square matrix by columns. Column j has the entries from start[j] up to start[j + 1]. */
typedef struct {
    int size;
    const int *start, *row;
    mg_real *entries;
} mg_columns;

typedef struct {
    int size;
    mg_complex *dense; /* by columns, with the pivots inverted; null if the factors are sparse */
    int *pivot_row;
    mg_sparse sparse;
    mg_real *sparse_entries;
} mg_resolvent;

/* For J's pattern. Returns false if memory is short. */
bool mg_lay_out_resolvent(mg_resolvent *r, const mg_columns *J, bool is_sparse, mg_arena *arena);
/* Takes the values of J's entries, without their derivatives. */
mg_outcome mg_factor_resolvent(mg_resolvent *resolvent, const mg_columns *J, mg_complex shift);
/* Replaces b by x. */
void mg_apply_resolvent(const mg_resolvent *resolvent, mg_phasor *b);
