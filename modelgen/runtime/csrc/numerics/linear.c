#include "linear.h"

int mg_factor_dense(mg_real *A, int n, double least, int *pivots) {
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            best = mg_size(A[i * n + k]) > mg_size(A[best * n + k]) ? i : best;
        if (!(mg_size(A[best * n + k]) > least))
            return k;
        pivots[k] = best;
        for (int j = 0; j < n && best != k; j++) {
            const mg_real kept = A[k * n + j];
            A[k * n + j] = A[best * n + j];
            A[best * n + j] = kept;
        }
        mg_real *restrict row = A + k * n;
        row[k] = 1 / row[k];
        for (int i = k + 1; i < n; i++) {
            mg_real *restrict below = A + i * n;
            if (below[k] == 0)
                continue;
            const mg_real multiple = below[k] *= row[k];
            for (int j = k + 1; j < n; j++)
                below[j] -= multiple * row[j];
        }
    }
    return -1;
}

void mg_solve_dense(const mg_real *A, int n, const int *pivots, mg_real *x) {
    for (int i = 0; i < n; i++) {
        mg_real sum = x[pivots[i]];
        x[pivots[i]] = x[i];
        for (int j = 0; j < i; j++)
            sum -= A[i * n + j] * x[j];
        x[i] = sum;
    }
    for (int i = n - 1; i >= 0; i--) {
        mg_real sum = x[i];
        for (int j = i + 1; j < n; j++)
            sum -= A[i * n + j] * x[j];
        x[i] = sum * A[i * n + i];
    }
}
