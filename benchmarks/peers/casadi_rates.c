/* Callers of the function that CasADi generates. Scalar expressions need no work arrays. */
#include <stddef.h>

int rates(const double **inputs, double **outputs, long long *integer_work, double *work,
          int memory);

/* With the signature that CyRK calls. */
void rates_for_cyrk(double *out, double t, const double *y, char *arguments, void *hook) {
    (void)t, (void)arguments, (void)hook;
    rates(&y, &out, NULL, NULL, 0);
}

/* The rates at each of `count` states, `passes` times over. Returns nonzero on failure. */
int rates_at_all(int passes, int count, int width, const double *states, double *out) {
    int failed = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < count; i++) {
            const double *y = states + i * width;
            double *row = out + i * width;
            failed |= rates(&y, &row, NULL, NULL, 0);
        }
    return failed;
}
