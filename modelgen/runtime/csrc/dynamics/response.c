/* How the speeds respond to a generalised force or impulse. */
#include "dynamics.h"

mg_status mg_respond(mg_run *run, mg_expansion *f, const int *rows, int count, const mg_real *force,
                     mg_real *change, bool *moves) {
    const int n = run->model->speeds;
    TRY(count ? mg_factor(run, f, rows, count, false) : mg_compute_inverse(run, f));
    if (count) {
        COPY(change, force, n);
        CLEAR(run->dynamics->multipliers, count);
        mg_solve_factored(run, f, count, change, run->dynamics->multipliers);
    } else {
        mg_divide_by_mass(run, f, force, change);
    }
    double work = 0, free_work = 0;
    for (int i = 0; i < n; i++) {
        const double scaled = count ? mg_value(force[i]) * f->scale[i] : 0;
        work += mg_value(force[i] * change[i]), free_work += scaled * scaled;
    }
    if (moves)
        *moves = work > HELD_BY_ROWS * free_work;
    return MG_OK;
}
