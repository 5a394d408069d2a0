#include "chebyshev.h"

#define N MG_FIT_ORDER

void mg_chebyshev_nodes(mg_chebyshev *table) {
    for (int j = 0; j <= N; j++) {
        table->nodes[j] = (1 - cos(3.141592653589793 * j / N)) / 2;
        table->cosines[j] = table->cosines[(2 * N - j) % (2 * N)] = 1 - 2 * table->nodes[j];
    }
}

void mg_chebyshev_fit(const mg_chebyshev *table, const mg_real *values, int count, int stride,
                      mg_real *series, double *tail) {
    for (int i = 0; i < count; i++) {
        mg_real chebyshev[N + 1], powers[N + 1] = {0};
        for (int k = 0; k <= N; k++) {
            mg_real sum = 0;
            for (int j = 1; j <= N; j++)
                sum += (values[j * stride + i] - values[i]) * table->cosines[j * k % (2 * N)] *
                       (j == N ? 0.5 : 1);
            chebyshev[k] = sum * ((k == 0 || k == N ? 1.0 : 2.0) / N);
        }
        if (tail)
            tail[i] = mg_size(chebyshev[N]) + mg_size(chebyshev[N - 1]);
        for (int k = 1; k <= N; k++) {
            double coefficient = 1; /* of x^j in T_k(1 - 2x) */
            for (int j = 1; j <= k; j++) {
                coefficient *= -2.0 * (k + j - 1) * (k - j + 1) / (j * (2 * j - 1));
                powers[j] += coefficient * chebyshev[k];
            }
        }
        series[i] = values[i];
        for (int k = 1; k <= N; k++)
            series[k * stride + i] = isfinite(mg_value(powers[k])) ? powers[k] : 0;
    }
}
