/* Gauss-Seidel on a cone problem whose matrix is never formed. It is W = G R', for the rows'
 * gradients G and their responses R, and the sweeps keep the speeds' change x = R' P. */
#pragma once

#include "cones.h"
#include "sparse_rows.h"

typedef struct {
    int count;
    const mg_cone *cones; /* under Coulomb's law, or with a given load */
    const mg_sparse_rows *G, *R;
    const double *diagonal; /* of W; 0 for a row that nothing can move */
    const mg_real *w; /* so that u = w + G x */
} mg_unformed_problem;

/* Improves P, and x with it. Returns the largest miss in u that it met. */
double mg_sweep_speeds(const mg_unformed_problem *problem, mg_real *P, mg_real *x);
