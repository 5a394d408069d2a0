/* Goes to the end of a step, and checks the series against what the model says there. A step
 * chosen from the last terms alone is wrong wherever those happen to vanish. */
#include "run.h"

/* The largest mismatch between the guards' polynomials and their fresh values, in tolerances. */
static double guard_mismatch(mg_run *run, double length) {
    const mg_model *m = run->model;
    const mg_frame *now = run->now, *next = run->next;
    if (!m->guards)
        return 0;
    if (length != run->enclosed_to)
        m->guards_over(&now->w, now->order, run->enclosed_to = length, run->guard_end,
                       run->guard_lowest, run->guard_highest);
    double worst = 0;
    for (int g = 0; g < m->free_guards; g++) {
        const double allowed = now->guard_tolerance[g] + mg_value(next->error[g]) +
                               ROUNDING * mg_size(run->guard_end[g]);
        const double miss = mg_size(run->guard_end[g] - next->w.guard[g]);
        if (miss > worst * allowed && miss < INFINITY)
            worst = miss / allowed;
    }
    return worst;
}

static double rate_mismatch(mg_run *run, double length) {
    const mg_frame *now = run->now, *next = run->next;
    const int n = run->model->states;
    const double ratio = now->unit / next->unit;
    double worst = 0;
    for (int i = 0; i < n; i++) {
        const mg_real fresh = next->w.y[MG_PAD(n) + i] * ratio, difference = run->slope[i] - fresh;
        const double allowed =
            larger(now->tolerance[i], next->tolerance[i]) + ROUNDING * mg_size(fresh) * length;
        double miss = mg_size(difference) * length;
#ifdef MG_DUAL
        const double size = fabs(mg_tangent(now->w.y[i])) + fabs(mg_tangent(fresh)) * length;
        miss = larger(fabs(mg_tangent(difference)) * length /
                          (MG_DUAL_SCALE + (run->options.rtol + ROUNDING) * size / allowed) /
                          END_CHECK,
                      miss);
#endif
        if (!(miss <= worst * allowed)) {
            worst = miss / allowed;
            run->report.culprit = i;
            if (isnan(worst))
                break;
        }
    }
    return worst;
}

static double force_mismatch(mg_run *run, double length) {
    const mg_model *m = run->model;
    const mg_frame *now = run->now;
    double worst = 0;
    for (int a = m->constraints; a < run->active_count; a++) {
        const int row = run->active_rows[a];
        double expected = 0;
        for (int k = now->order - 1; k >= 0; k--)
            expected = expected * length + mg_value(now->w.force[k * MG_PAD(m->solved_rows) + row]);
        const double fresh = mg_value(run->next->w.force[row]);
        /* Projection has moved the forces a little, so only gross misses count. */
        const double allowed =
            now->force_error[row] / sqrt(larger(run->options.rtol, FORCE_ROUNDING)) * 1e-2 +
            ROUNDING * fabs(fresh);
        worst = larger(fabs(expected - fresh) / larger(allowed, now->force_error[row]), worst);
    }
    return worst;
}

/* Fills run->next, with its whole series if `expand`. A `mismatch` above 1 rejects the step. */
mg_status mg_reach(mg_run *run, mg_real length, bool expand, double *mismatch) {
    const mg_model *m = run->model;
    mg_frame *now = run->now, *next = run->next;
    const double real_length = mg_value(length);
    next->w.time = mg_wide_add(now->w.time, length * now->unit);
    next->pivot = 0;
    m->states_at(&now->w, now->order, length, next->w.y, run->slope);
    mg_compute_values(run, next);
    mg_compute_errors(run, next);
    *mismatch = guard_mismatch(run, real_length) / END_CHECK;
    TRY(mg_project(run, next, now->rank));
    if (m->constraints && next->rank < now->rank) {
        next->pivot = 0;
        return fail(run, MG_TOGGLE, now->weakest_row, 0);
    }
    if (expand) {
        TRY(mg_expand(run, next, real_length * now->unit));
    } else {
        mg_compute_series(run, next, 0, now->unit);
    }
    const double rates = rate_mismatch(run, real_length) / END_CHECK;
    if (!(rates < INFINITY))
        return MG_NOT_FINITE;
    *mismatch = larger(*mismatch, rates);
    /* Forces that are only rounding match at no length, so they cannot cut a step for ever. */
    if (run->active_count > m->constraints && next->rank == now->rank &&
        real_length > SHORTEST_WINDOW * smaller(now->natural, run->reach / fabs(now->unit)))
        *mismatch = larger(force_mismatch(run, real_length), *mismatch);
    return MG_OK;
}

/* Steps have shrunk to nothing. `last` is why the last one was refused, if not for accuracy. */
mg_status mg_explain_collapse(mg_run *run, mg_status last) {
    const mg_model *m = run->model;
    mg_frame *f = run->now;
    if (m->constraints && f->pivot < TOGGLE * run->largest_pivot && f->weakest_row < m->constraints)
        return fail(run, MG_TOGGLE, f->weakest_row, 0);
    if (mg_end_jam(run, &last) || last != MG_OK)
        return last;
    int wildest = 0;
    const mg_real *rates = f->w.y + MG_PAD(m->states);
    for (int i = 1; i < m->states; i++) {
        if (mg_size(rates[i]) / f->tolerance[i] > mg_size(rates[wildest]) / f->tolerance[wildest])
            wildest = i;
    }
    return fail(run, MG_STEP_TOO_SMALL, wildest, mg_value(f->w.y[wildest]));
}
