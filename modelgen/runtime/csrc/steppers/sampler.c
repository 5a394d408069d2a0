/* Steppers with no series of their own fit polynomials to these samples. */
#include "steppers.h"

mg_status mg_lay_out_guard_samples(mg_run *run, mg_guard_samples *samples, int nodes) {
    TAKE(samples->guards, nodes * MG_PAD(mg_largest_model(run)->guards));
    TAKE(samples->forces, nodes * MG_PAD(mg_largest_model(run)->solved_rows));
    return MG_OK;
}

mg_status mg_sample_guards(mg_run *run, mg_guard_samples *samples, int node) {
    const mg_model *m = run->model;
    mg_expansion *f = run->probe;
    if (has_watched_forces(run)) {
        TRY(mg_solve_rates(run, f));
        COPY(samples->forces + node * MG_PAD(m->solved_rows), f->w.force, m->solved_rows);
    }
    if (watched_guards(run) > m->free_guards)
        mg_compute_rows(run, f);
    COPY(samples->guards + node * MG_PAD(m->guards), f->w.guard, m->guards);
    return MG_OK;
}
