/* One island of a cone problem: contacts that W couples. It is scaled so that W's diagonal is
 * about 1. Only the cone solver's own files use this. */
#pragma once

#include "cones.h"
#include "sparse.h"

#define MG_CONE_ROWS (1 + MG_MAX_TANGENTS)

/* A contact's rows of W share their columns, and are stored one after the other. */
typedef struct {
    int row, rows, width;
    const int *column;
    const mg_real *W;
    mg_cone_law law;
    mg_cone_mode mode;
    mg_real friction, load; /* load: the normal P, where that is given */
} mg_scaled_cone;

typedef struct {
    int count, rows;
    mg_scaled_cone *cones;
    mg_real *w, *P;
    double *compliance; /* each row's weight in the norm that is to be least, or null */
    double size, tolerance; /* the largest w, and the part of it that the residual may be */
    double tolerable;
    int newton_steps, newton_budget;

    /* Scratch for Newton's method. */
    mg_real *centre, *best, *from, *F, *change, *jacobian;
    int *jacobian_row, *jacobian_column;
    mg_sparse lu;
    bool is_analysed, is_factored, lacks_memory;
} mg_cone_island;

/* Improves P. Returns the residual, as a part of the size. */
double mg_solve_island(mg_cone_island *island);
