/* Sparse LU factorisation. The pattern is ordered once; values on it are then factored cheaply,
 * as often as they change. Memory follows the factors' nonzeros. */
#pragma once

#include "numerics.h"

enum { DENSE_BLOCK = 4 }; /* numbers that are summed side by side */
#define DENSE_SIZE 20 /* rows: up to here a dense inverse is the quicker */

/* Start from a zeroed struct with an arena. It can be analysed again for another pattern.
 * Step k of the elimination takes row order[k], and pivots on column pivot_column[k]. */
typedef struct {
    mg_arena *arena;
    int size;
    int last_step; /* at which the last factorisation failed, or else the size */

    /* The matrix by rows: each entry's column, and its place in the caller's values. */
    int *row_start, *entry_column, *entry_source;
    int *order, *pivot_column, *step_of_column;
    /* Step k's row of L is [lower[k], upper[k]), and its row of U is [upper[k], lower[k + 1]).
     * U's diagonal is 1. So the factors have lower[size] entries besides the pivots. */
    int *lower, *upper, *factor_column;
    mg_real *factor, *inverse_pivot;

    bool has_pivots;
    double fill, work; /* that the order promises: entries of L, and products in finding them */

    double *column_weight; /* makes the choice of pivots independent of the columns' units */
    mg_real *dense_row;
    int *visited_at, *path, *next_edge, *reached;
    struct mg_graph_node *node; /* these two serve the ordering */
    int *pool;
} mg_sparse;

/* Takes the pattern of a square matrix: `count` entries at (rows[i], columns[i]), in any order.
 * Entries at one place add up. The arrays are not kept. Gives false if memory is short. */
bool mg_sparse_analyse(mg_sparse *lu, int size, int count, const int *rows, const int *columns);

/* Factors values[i], given in the pattern's order, with threshold pivoting. The matrix is singular
 * if a pivot is not finite, or is no more than `least` times its row's largest entry. */
mg_outcome mg_sparse_factor(mg_sparse *lu, const mg_real *values, double least);

/* Replaces b by A^-1 b, within a diagonal block: the steps from `first` to `end`. */
void mg_sparse_solve(const mg_sparse *lu, int first, int end, mg_real *b);

typedef struct {
    int sign; /* 0 if the block was not factored */
    double logarithm, least_pivot; /* the first only `sized` */
} mg_determinant;
mg_determinant mg_sparse_determinant(const mg_sparse *lu, int first, int end, bool sized);

/* dense.c: what those calls do for a small matrix. */
mg_outcome mg_invert_dense(mg_sparse *lu, const mg_real *values, double least);
void mg_solve_dense(const mg_sparse *lu, int first, int end, mg_real *b);

/* minimum_degree.c: fills `order`, so as to reduce the fill on the graph of A + A'. */
bool mg_order_by_minimum_degree(mg_sparse *lu);
