/* The constants of Radau IIA. A step's polynomial starts at the present state, and obeys the
 * equations at the nodes. Its end has order 2 * MG_STAGES - 1, and it damps stiff modes fully. */
#pragma once

#include "resolvent.h"

#define MG_STAGES 6
#define MG_POLES (MG_STAGES / 2) /* one of each conjugate pair */
#define MG_EACH_STAGE _Pragma("GCC unroll 8")

/* The step's start, and then the zeros of P6(2x - 1) - P5(2x - 1), for Legendre's polynomials. */
static const double mg_radau_nodes[MG_STAGES + 1] __attribute__((unused)) = {0,
                                                                             0.03980985705146874,
                                                                             0.19801341787360818,
                                                                             0.43797481024738616,
                                                                             0.6954642733536361,
                                                                             0.9014649142011736,
                                                                             1};
/* Between the middle nodes, where the polynomial is about as far from the solution as it gets. */
#define MG_RADAU_CHECK_POINT 0.5667195418005111

typedef struct {
    /* Slope i at the nodes is the sum of slope[j][i] times value j, if the start's value is 0. */
    double slope[MG_STAGES][MG_STAGES];
    /* That matrix's eigenvalues, which are the poles of the stability function. In the basis of
     * its eigenvectors, Newton's equations part into one small system for each. */
    mg_complex pole[MG_POLES];
    /* [from][to]; a pole has two coordinates, the real and the imaginary part. */
    double to_poles[MG_STAGES][MG_STAGES], from_poles[MG_STAGES][MG_STAGES];
} mg_collocation;

void mg_compute_collocation(mg_collocation *method);

/* Replaces values at the start and the nodes by their polynomial's coefficients, lowest first.
 * Divided differences keep the rounding to that of the values. */
MG_INLINE void mg_interpolate_nodes(mg_real *c) {
    const double *x = mg_radau_nodes;
    MG_EACH_STAGE for (int k = 1; k <= MG_STAGES; k++) {
        MG_EACH_STAGE for (int i = MG_STAGES; i >= k; i--) c[i] =
            (c[i] - c[i - 1]) * (1 / (x[i] - x[i - k]));
    }
    MG_EACH_STAGE for (int k = MG_STAGES - 1; k > 0; k--) {
        MG_EACH_STAGE for (int i = k; i < MG_STAGES; i++) c[i] -= x[k] * c[i + 1];
    }
}

/* Such a polynomial's value at x. Its slope there is left in `slope`. */
MG_INLINE mg_real mg_collocation_at(const mg_real *c, double x, mg_real *slope) {
    mg_real value = c[MG_STAGES];
    *slope = 0;
    MG_EACH_STAGE for (int k = MG_STAGES - 1; k >= 0; k--) {
        *slope = *slope * x + value;
        value = value * x + c[k];
    }
    return value;
}
