/* Polynomial interpolation at the Chebyshev extrema of [0, 1]. */
#pragma once

#include "engine.h"
#include "numerics.h"

typedef struct {
    double nodes[MG_FIT_ORDER + 1], cosines[2 * MG_FIT_ORDER];
} mg_chebyshev;

void mg_chebyshev_nodes(mg_chebyshev *table);

/* From `count` functions' values at the nodes to their coefficients in powers of x. Both arrays are
 * [node or order][stride]. `tail`, unless null, gets the size of each one's last two Chebyshev
 * coefficients, which estimates its error. */
void mg_chebyshev_fit(const mg_chebyshev *table, const mg_real *values, int count, int stride,
                      mg_real *series, double *tail);
