/* What the numerical methods share. They take plain arrays, and know nothing of a run. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "arena.h"
#include "real.h"
#include "tolerances.h"

/* An invariant. Only a build with MG_VALIDATE checks it, as those under the sanitizers are. */
#ifdef MG_VALIDATE
#undef NDEBUG
#include <assert.h>
#define MG_VALIDATES 1
#define MG_ASSERT(condition) assert(condition)
#else
#define MG_VALIDATES 0
#define MG_ASSERT(condition) ((void)sizeof(condition))
#endif

typedef enum { MG_SOLVED, MG_UNSOLVED, MG_OUT_OF_MEMORY } mg_outcome;

#define MG_IS_DUAL (sizeof(mg_real) > sizeof(double))

#define COPY(to, from, count) memcpy(to, from, (size_t)(count) * sizeof *(to))
#define CLEAR(array, count) memset(array, 0, (size_t)(count) * sizeof *(array))

/* Quicker than fmax and fmin, which are library calls. These give b if either is NaN. */
MG_INLINE double larger(double a, double b) { return a > b ? a : b; }
MG_INLINE double smaller(double a, double b) { return a < b ? a : b; }
MG_INLINE void mg_share_larger(double *a, double *b) { *a = *b = larger(*a, *b); }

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

/* A fixed number for each index, of size 1 to 2 and with no pattern. */
MG_INLINE double mg_irregular(int index) {
    const unsigned bits = (index + 1u) * 2654435769u;
    return (index & 1 ? -1 : 1) * (1 + bits * 0x1p-32);
}
