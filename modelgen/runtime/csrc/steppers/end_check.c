/* Goes to the end of a step, and checks the series against what the model says there. A step
 * chosen from the last terms alone is wrong wherever those happen to vanish. */
#include "taylor.h"

#define FORCE_CHECK 1e-2 /* over sqrt(rtol), in errors: a force's mismatch at a step's end */

/* Takes out of the slope's miss what an ill-conditioned mass matrix makes of rounding. No shorter
 * step would remove that. */
static void forgive_rounding(mg_run *run, double ratio) {
    const mg_model *m = run->model;
    const mg_taylor *taylor = run->steppers->taylor;
    const mg_real *rates = rates_of(run, run->next);
    mg_rate_rounding(run, run->next, taylor->rate_rounding);
    for (int i = 0; i < m->speeds; i++) {
        const int state = m->speed_state[i];
        const double miss = mg_value(taylor->end_slope[state] - rates[state] * ratio),
                     forgiven = ROUNDING * taylor->rate_rounding[i] * ratio;
        taylor->end_slope[state] -= larger(smaller(miss, forgiven), -forgiven);
    }
}

static double rate_mismatch(mg_run *run, double length) {
    const mg_expansion *now = run->now, *next = run->next;
    const mg_real *slope = run->steppers->taylor->end_slope;
    const double ratio = now->unit / next->unit, duration = length * fabs(now->unit);
    const double mismatch =
        run->model->rate_mismatch(&now->w, &next->w, slope, length, duration, ratio);
    if (!(mismatch > END_CHECK) || !(is_unit_free(run) || next->has_inverse))
        return mismatch;
    if (is_unit_free(run))
        mg_measure_noise(run, run->next, duration);
    else
        forgive_rounding(run, ratio);
    return run->model->rate_mismatch(&now->w, &next->w, slope, length, duration, ratio);
}

static double force_mismatch(mg_run *run, double length) {
    const mg_expansion *now = run->now;
    double worst = 0;
    for (int a = first_watched_row(run); a < run->active->count; a++) {
        const int row = run->active->rows[a];
        const double expected = mg_value(mg_force_at(run, now, row, length));
        const double fresh = mg_value(run->next->w.force[row]);
        /* Projection has moved the forces a little, so only gross misses count. A force that is
         * only error matches at no length, but a short step leaves it no time to move its row. */
        const bool is_switch = run->model->row[row].kind == MG_ROW_SLIDING;
        const double push = is_switch ? mg_scaled_length(mg_push_of(run, now, row), now->scale)
                                      : now->row_length[row],
                     response = push * now->row_length[row] * length * fabs(now->unit);
        const double allowed =
            now->w.force_error[row] / sqrt(larger(run->rtol, SINGULAR)) * FORCE_CHECK +
            ROUNDING * fabs(fresh) + mg_velocity_error(run, now, row) / response;
        worst = larger(fabs(expected - fresh) / larger(allowed, now->w.force_error[row]), worst);
    }
    return worst;
}

mg_status mg_check_end(mg_run *run, mg_real length, bool expand, double *mismatch) {
    const mg_model *m = run->model;
    mg_expansion *now = run->now, *next = run->next;
    const mg_taylor *taylor = run->steppers->taylor;
    const double real_length = mg_value(length);
    next->w.time = mg_wide_add(now->w.time, length * now->unit);
    next->pivot = 0;
    m->states_at(&now->w, now->order, length, next->w.y, taylor->end_slope);
    mg_move_forces(run, next, length);
    if (m->senses_forces)
        COPY(next->w.force_error, now->w.force_error, m->solved_rows);
    mg_compute_values(run, next);
    mg_compute_errors(run, next);
    const double *ends = m->guards ? mg_guards_at(run, real_length) : NULL;
    *mismatch = ends ? m->guard_mismatch(&now->w, &next->w, ends) / END_CHECK : 0;
    TRY(mg_project(run, next));
    if (m->constraints && next->rank < now->rank && !mg_are_contacts_to_blame(run, next)) {
        next->pivot = 0;
        return fail(run, MG_TOGGLE, now->weakest_row, 0);
    }
    if (expand)
        TRY(mg_expand(run, next, real_length * now->unit));
    else
        mg_compute_series(run, next, 0, now->unit);
    const double rates = rate_mismatch(run, real_length) / END_CHECK;
    if (!(rates < INFINITY)) {
        TRY(mg_check_rates(run, next));
        return fail(run, MG_NOT_FINITE, 0, 0);
    }
    /* Contacts that have just become redundant obey other equations. */
    if (next->rank < now->rank)
        return MG_OK;
    *mismatch = larger(*mismatch, rates);
    if (run->active->count == first_watched_row(run) || next->rank > now->rank)
        return MG_OK;
    /* Redundant contacts whose self-stress turns with the bodies share their force one way along
     * the series, and another afresh. Both are right, and the rates have been checked. */
    if ((run->active->closed_count || m->senses_forces) && now->rank < run->active->count)
        return MG_OK;
    /* Friction that turns with a slow slip is moved by every projection. */
    if (!run->active->has_turning && real_length > 0)
        *mismatch = larger(force_mismatch(run, real_length), *mismatch);
    return MG_OK;
}
