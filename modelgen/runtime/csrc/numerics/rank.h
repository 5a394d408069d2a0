/* Finds which sparse rows are redundant, and the combinations in which they cancel. */
#pragma once

#include "partition.h"
#include "sparse_rows.h"

#define CLEARLY_INDEPENDENT 0.1 /* off the constraints, redundant rows part by less than this */

/* What is known of a row. */
typedef struct {
    double length, unscaled_length; /* with the columns' scales, and without */
    /* It is redundant if it parts from the others by less than this angle both with those scales
     * and without. So a heavy body, whose scale is small, makes no row redundant. */
    double least_angle;
    double compliance; /* the weight of its multiplier's square, where redundant rows share */
    /* As expected, and then as found. Past the rank that is expected, a row must be clearly
     * independent to count. */
    bool is_redundant;
} mg_row_facts;

/* It starts zeroed. */
typedef struct {
    mg_sparse_rows null; /* gains a combination of the given rows for each redundant one */
    double least_pivot; /* of the last island */
    int columns; /* these two are given */
    const double *scale;

    /* The elimination so far. Its U has pivots of 1, which are not stored. */
    mg_sparse_rows L, U;
    struct mg_rank_step *step;
    int *step_of_column; /* plus one, or 0 */
    int *waiting;
    mg_accumulator remainder;
} mg_rank;

/* For one island of the rows of G, which have been scaled to a length of 1 at most. Gives false if
 * memory is short. */
bool mg_reveal_rank(mg_rank *rank, mg_arena *arena, const mg_sparse_rows *G, mg_island rows,
                    mg_row_facts *facts);
