/* Gilbert and Peierls's LU, row by row: a depth-first search finds each row's fill, so the work
 * follows the arithmetic. Later values keep the pivots and the fill for as long as that is safe. */
#include "sparse.h"

#include <limits.h>

/* As parts of the largest entry left in the row. The diagonal is the pivot if it is this large,
 * since the order was chosen for it. An old pivot may shrink further before all are chosen anew. */
#define DIAGONAL_PIVOT 0.1
#define KEPT_PIVOT 0.001

static bool reserve_pattern(mg_sparse *lu, int size, int count) {
#define BY_ROW(array) MG_RESERVE(lu->arena, lu->array, size + 1)
    return BY_ROW(row_start) && BY_ROW(order) && BY_ROW(pivot_column) && BY_ROW(step_of_column) &&
           BY_ROW(lower) && BY_ROW(upper) && BY_ROW(inverse_pivot) && BY_ROW(column_weight) &&
           BY_ROW(dense_row) && BY_ROW(visited_at) && BY_ROW(path) && BY_ROW(next_edge) &&
           BY_ROW(reached) && MG_RESERVE(lu->arena, lu->entry_column, count) &&
           MG_RESERVE(lu->arena, lu->entry_source, count);
}

static bool reserve_factors(mg_sparse *lu, long long count) {
    return count < INT_MAX && MG_RESERVE(lu->arena, lu->factor, count) &&
           MG_RESERVE(lu->arena, lu->factor_column, count);
}

bool mg_sparse_analyse(mg_sparse *lu, int size, int count, const int *rows, const int *columns) {
    lu->size = size;
    lu->has_pivots = false;
    if (!reserve_pattern(lu, size, count))
        return false;
    int *start = lu->row_start;
    CLEAR(start, size + 1);
    for (int e = 0; e < count; e++)
        start[rows[e]]++;
    for (int i = 0; i < size; i++)
        start[i + 1] += start[i];
    for (int e = count - 1; e >= 0; e--) {
        const int place = --start[rows[e]];
        lu->entry_column[place] = columns[e];
        lu->entry_source[place] = e;
    }
    for (int i = 0; i < size; i++)
        lu->order[i] = i;
    return size <= DENSE_SIZE ? reserve_factors(lu, size * DENSE_SIZE)
                              : mg_order_by_minimum_degree(lu);
}

static double weighted(const mg_sparse *lu, int column) {
    return mg_size(lu->dense_row[column]) * lu->column_weight[column];
}

/* Puts step k's row in dense_row, and subtracts the earlier rows in its part of L. Returns the
 * size that its pivot must exceed. */
static double eliminate_row(mg_sparse *lu, const mg_real *values, double least, int k) {
    mg_real *restrict x = lu->dense_row, *restrict factor = lu->factor;
    const int *column = lu->factor_column, row = lu->order[k];
    double largest = 0;
    for (int e = lu->row_start[row]; e < lu->row_start[row + 1]; e++) {
        const int j = lu->entry_column[e];
        x[j] += values[lu->entry_source[e]];
        largest = least > 0 ? larger(weighted(lu, j), largest) : 0;
    }
    for (int e = lu->lower[k]; e < lu->upper[k]; e++) {
        const int step = lu->step_of_column[column[e]];
        const mg_real multiple = factor[e] = x[column[e]];
        x[column[e]] = mg_number(0);
        if (multiple == 0)
            continue; /* as in all the row of a contact that separates */
        for (int f = lu->upper[step], end = lu->lower[step + 1]; f < end; f++)
            x[column[f]] -= multiple * factor[f];
    }
    return least * largest;
}

/* Divides what is left of the row by its pivot, into U. Returns whether the pivot is safe. */
static bool store_row(mg_sparse *lu, int k, double least) {
    mg_real *x = lu->dense_row;
    const int j = lu->pivot_column[k];
    const double pivot = weighted(lu, j), limit = pivot / KEPT_PIVOT;
    const mg_real inverse = lu->inverse_pivot[k] = 1 / x[j];
    bool is_safe = pivot > least && pivot <= DBL_MAX;
    x[j] = mg_number(0);
    for (int e = lu->upper[k]; e < lu->lower[k + 1]; e++) {
        const int column = lu->factor_column[e];
        is_safe &= weighted(lu, column) <= limit;
        lu->factor[e] = x[column] * inverse;
        x[column] = mg_number(0);
    }
    return is_safe;
}

/* Adds the columns that step k fills by way of `column` to `reached`, each after all that it
 * leads to. Returns the new count. */
static int search(mg_sparse *lu, int k, int column, int count) {
    for (int depth = -1;;) {
        if (lu->visited_at[column] != k) {
            const int step = lu->step_of_column[column];
            lu->visited_at[column] = k;
            if (step < 0)
                lu->reached[count++] = column;
            else
                lu->path[++depth] = step, lu->next_edge[depth] = lu->upper[step];
        }
        while (depth >= 0 && lu->next_edge[depth] == lu->lower[lu->path[depth] + 1])
            lu->reached[count++] = lu->pivot_column[lu->path[depth--]];
        if (depth < 0)
            return count;
        column = lu->factor_column[lu->next_edge[depth]++];
    }
}

/* Finds the columns of step k's rows of L and U. Those of U still include the pivot's. */
static bool find_fill(mg_sparse *lu, int k) {
    const int row = lu->order[k];
    int count = 0, end = lu->lower[k];
    for (int e = lu->row_start[row]; e < lu->row_start[row + 1]; e++)
        count = search(lu, k, lu->entry_column[e], count);
    if (!reserve_factors(lu, (long long)end + count))
        return false;
    for (int i = count - 1; i >= 0; i--) {
        if (lu->step_of_column[lu->reached[i]] >= 0)
            lu->factor_column[end++] = lu->reached[i];
    }
    lu->upper[k] = end;
    for (int i = 0; i < count; i++) {
        if (lu->step_of_column[lu->reached[i]] < 0)
            lu->factor_column[end++] = lu->reached[i];
    }
    lu->lower[k + 1] = end;
    return true;
}

/* Takes step k's pivot out of its row of U. Returns false if the row is empty. */
static bool choose_pivot(mg_sparse *lu, int k) {
    int *column = lu->factor_column, best = -1, diagonal = -1;
    for (int e = lu->upper[k]; e < lu->lower[k + 1]; e++) {
        best = best < 0 || weighted(lu, column[e]) > weighted(lu, column[best]) ? e : best;
        diagonal = column[e] == lu->order[k] ? e : diagonal;
    }
    if (best < 0)
        return false;
    if (diagonal >= 0 &&
        weighted(lu, column[diagonal]) >= DIAGONAL_PIVOT * weighted(lu, column[best]))
        best = diagonal;
    lu->pivot_column[k] = column[best];
    lu->step_of_column[column[best]] = k;
    column[best] = column[--lu->lower[k + 1]];
    return true;
}

static void weigh_columns(mg_sparse *lu, const mg_real *values) {
    double *weight = lu->column_weight;
    CLEAR(weight, lu->size);
    for (int e = 0; e < lu->row_start[lu->size]; e++) {
        const int j = lu->entry_column[e];
        weight[j] = larger(mg_size(values[lu->entry_source[e]]), weight[j]);
    }
    for (int j = 0; j < lu->size; j++)
        weight[j] = weight[j] > DBL_MIN ? 1 / weight[j] : 1;
}

static mg_outcome factor_with_new_pivots(mg_sparse *lu, const mg_real *values, double least) {
    CLEAR(lu->dense_row, lu->size);
    weigh_columns(lu, values);

    lu->lower[0] = 0;
    lu->has_pivots = false;
    for (int j = 0; j < lu->size; j++)
        lu->step_of_column[j] = lu->visited_at[j] = -1;
    for (int k = lu->last_step = 0; k < lu->size; lu->last_step = ++k) {
        if (!find_fill(lu, k))
            return MG_OUT_OF_MEMORY;
        const double limit = eliminate_row(lu, values, least, k);
        if (!choose_pivot(lu, k) || !store_row(lu, k, limit))
            return MG_UNSOLVED;
    }
    lu->has_pivots = true;
    return MG_SOLVED;
}

mg_outcome mg_sparse_factor(mg_sparse *lu, const mg_real *values, double least) {
    lu->last_step = 0;
    if (lu->size <= DENSE_SIZE)
        return mg_invert_dense(lu, values, least);
    bool is_safe = lu->has_pivots;
    CLEAR(lu->dense_row, lu->size);
    for (int k = 0; is_safe && k < lu->size; lu->last_step = ++k)
        is_safe = store_row(lu, k, eliminate_row(lu, values, least, k));
    return is_safe ? MG_SOLVED : factor_with_new_pivots(lu, values, least);
}

void mg_sparse_solve(const mg_sparse *lu, int first, int end, mg_real *b) {
    if (lu->size <= DENSE_SIZE)
        return mg_solve_dense(lu, first, end, b);
    mg_real *restrict x = lu->dense_row;
    const mg_real *factor = lu->factor;
    const int *column = lu->factor_column;
    for (int k = first; k < end; k++) {
        mg_real sum = b[lu->order[k]];
        for (int e = lu->lower[k]; e < lu->upper[k]; e++)
            sum -= factor[e] * x[column[e]];
        x[lu->pivot_column[k]] = sum * lu->inverse_pivot[k];
    }
    for (int k = end - 1; k >= first; k--) {
        mg_real sum = x[lu->pivot_column[k]];
        for (int e = lu->upper[k]; e < lu->lower[k + 1]; e++)
            sum -= factor[e] * b[column[e]];
        b[lu->pivot_column[k]] = sum;
    }
}

mg_determinant mg_sparse_determinant(const mg_sparse *lu, int first, int end, bool sized) {
    mg_determinant found = {lu->last_step >= end, 0, INFINITY};
    for (int step = first; found.sign && step < end; step++) {
        /* In the permutation from rows to pivots, all but the first of each cycle turn the sign. */
        int other = lu->step_of_column[lu->order[step]];
        while (other > step)
            other = lu->step_of_column[lu->order[other]];
        const bool turns = lu->size <= DENSE_SIZE ? lu->pivot_column[step] != step : other < step;
        const double inverse = mg_value(lu->inverse_pivot[step]);
        found.sign *= turns == (inverse < 0) ? 1 : -1;
        found.logarithm -= sized ? log(fabs(inverse)) : 0;
        found.least_pivot = smaller(1 / fabs(inverse), found.least_pivot);
    }
    return found;
}
