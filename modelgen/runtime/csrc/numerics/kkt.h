/* The sparse KKT system of some rows G:   M x - B l = b,   G x = r.
 *
 * M may be singular where the rows hold, and B is the transpose of G plus any sideways pushes. The
 * rows may be redundant. Then the part of r that they disagree on is ignored, and the multipliers l
 * have the least sum of squares, by their compliances. Work follows the size of each island. */
#pragma once

#include "rank.h"
#include "sparse.h"

#define MOST_REDUCED_ROWS 48 /* the work of a Schur complement grows as their square */

typedef struct {
    int size;
    const double *scale; /* for each unknown of x: about 1 / sqrt(mass); 0 holds it at zero */
    const mg_real *mass; /* dense, by rows; null makes M diagonal, with exactly those scales */
    int stride;
    const int *start, *column; /* where each of its rows can be nonzero; null if anywhere */
    const mg_real *inverse; /* of M, by columns with that stride, if it is at hand; or null */
} mg_metric;

/* It starts zeroed, but for the arena of its `lu`. */
typedef struct {
    /* The caller fills these, with one of each for every row. Factoring changes them. */
    mg_sparse_rows G, sideways;
    mg_row_facts *row;
    bool may_reduce; /* with any rows, and so do without mg_respond_kkt */

    int rank;
    /* The LU has an unknown for each row, each coupled speed and each redundancy, in that order.
     * Islands hold the first two kinds. The speeds that nothing couples are only divided. */
    mg_partition islands;
    int size, coupled;
    int *speed, *place; /* of each coupled speed; of each speed among the unknowns, or -1 */
    mg_real *inverse_mass; /* of each speed that is not coupled */
    const mg_real *inverse; /* the metric's, if it is used */
    int stride;
    struct mg_kkt_unknown *unknown;
    int *first_step; /* of each island, in the LU */

    mg_rank ranking;
    mg_sparse lu;
    int entries, *entry_row, *entry_column;
    int analysed_islands;
    bool is_analysed, is_factored, is_reduced;
    mg_sparse_rows responses;
    mg_real *entry, *x, *by_speed;
} mg_kkt;

/* If the system is singular, `culprit` is a speed that is likely to have no mass. */
mg_outcome mg_factor_kkt(mg_kkt *k, const mg_metric *metric, int *culprit);
/* Replaces b by x, and r by l. */
void mg_solve_kkt(const mg_kkt *k, mg_real *b, mg_real *r);
/* Adds a row to `responses`: x for a sparse b and no r. Leaves it in `by_speed` too, at least in
 * the columns of b. Gives false if memory is short. */
bool mg_respond_kkt(const mg_kkt *k, mg_row b, mg_sparse_rows *responses);

/* Its sign is 1 without sideways pushes. */
MG_INLINE mg_determinant mg_island_determinant(const mg_kkt *k, int island, bool sized) {
    return mg_sparse_determinant(&k->lu, k->first_step[island], k->first_step[island + 1], sized);
}
