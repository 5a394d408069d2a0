/* A small matrix is quicker to invert whole than to order and search. This is Gauss-Jordan
 * elimination on its columns, in which column k is swapped with column pivot_column[k]. */
#include "sparse.h"

static void swap(mg_real *a, mg_real *b, int count, int stride) {
    for (int i = 0; a != b && i < count * stride; i += stride) {
        const mg_real kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

MG_INLINE void add_multiple(mg_real *restrict x, mg_real factor, const mg_real *restrict y, int n) {
    for (int i = 0; i < n; i += DENSE_BLOCK)
        for (int j = 0; j < DENSE_BLOCK; j++)
            x[i + j] += factor * y[i + j];
}

mg_outcome mg_invert_dense(mg_sparse *lu, const mg_real *values, double least) {
    const int n = lu->size;
    mg_real(*column)[DENSE_SIZE] = (void *)lu->factor;
    CLEAR(column, n);
    for (int k = 0; k < n; k++)
        lu->step_of_column[lu->order[k]] = k;
    for (int i = 0; i < n; i++)
        for (int e = lu->row_start[i]; e < lu->row_start[i + 1]; e++)
            column[lu->step_of_column[lu->entry_column[e]]][lu->step_of_column[i]] +=
                values[lu->entry_source[e]];
    for (int k = 0; k < n; lu->last_step = ++k) {
        int best = k;
        for (int j = k + 1; j < n; j++)
            best = mg_size(column[j][k]) > mg_size(column[best][k]) ? j : best;
        if (!(mg_size(column[best][k]) > least && mg_size(column[best][k]) <= DBL_MAX))
            return MG_UNSOLVED;
        swap(column[k], column[lu->pivot_column[k] = best], n, 1);
        const mg_real inverse = lu->inverse_pivot[k] = 1 / column[k][k];
        column[k][k] = 1;
        for (int i = 0; i < n; i++)
            column[k][i] *= inverse;
        for (int j = 0; j < n; j++) {
            const mg_real multiple = column[j][k];
            if (j == k || multiple == 0)
                continue;
            column[j][k] = 0;
            add_multiple(column[j], -multiple, column[k], n);
        }
    }
    for (int k = n - 1; k >= 0; k--)
        swap(&column[0][k], &column[0][lu->pivot_column[k]], n, DENSE_SIZE);
    return MG_SOLVED;
}

void mg_solve_dense(const mg_sparse *lu, int first, int end, mg_real *b) {
    mg_real x[DENSE_SIZE];
    for (int i = first / DENSE_BLOCK * DENSE_BLOCK; i < end; i += DENSE_BLOCK) {
        mg_real sum[DENSE_BLOCK] = {0};
        for (int k = first; k < end; k++)
            add_multiple(sum, b[lu->order[k]], lu->factor + k * DENSE_SIZE + i, DENSE_BLOCK);
        COPY(x + i, sum, DENSE_BLOCK);
    }
    for (int k = first; k < end; k++)
        b[lu->order[k]] = x[k];
}
