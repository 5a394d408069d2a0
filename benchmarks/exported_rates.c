/* A user's caller of an exported model: the counterpart of peers/casadi_rates.c. */
#include "system.h"

/* The rates at each of `count` states, `passes` times over. Returns nonzero on failure. */
int rates_at_all(int passes, int count, int width, const double *states, double *out) {
    mg_run *run = mg_create_system();
    if (!run)
        return 1;
    int failed = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < count; i++)
            failed |= mg_evaluate(run, MG_RATES, 0, states + i * width, mg_default_params,
                                  out + i * width);
    mg_destroy(run);
    return failed;
}
