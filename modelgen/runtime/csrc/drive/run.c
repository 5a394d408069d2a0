/* Starting a run, and changing it from outside. */
#include "drive.h"

#define SMALLEST_RTOL DBL_EPSILON /* below this, steps would only chase rounding */
#define DEFAULT_RTOL 1e-10 /* for callers in C; the same as in Python */
#define DEFAULT_MAX_EVENTS 10000000 /* ends a run before its log can fill the memory */

mg_options mg_default_options(void) {
    mg_options options = {.rtol = DEFAULT_RTOL, .max_step = INFINITY, .direction = 1};
    options.max_events = DEFAULT_MAX_EVENTS;
    options.keep_events = 1;
    return options;
}

/* C zeroes the options that a caller leaves out. */
static mg_options with_defaults(const mg_options *given) {
    mg_options options = given ? *given : mg_default_options();
    if (!options.atol && options.rtol == 0)
        options.rtol = DEFAULT_RTOL;
    if (!(options.max_step > 0))
        options.max_step = INFINITY;
    if (options.follows) /* the other integrator has only the series take over from it */
        options.method = MG_TAYLOR;
    options.direction = options.direction < 0 ? -1 : 1;
    return options;
}

static void take_options(mg_run *run, const mg_options *options) {
    mg_accuracy *accuracy = &run->accuracy;
    run->options = *options;
    mg_restart_scales(run, options->atol);
    accuracy->rtol = run->report.rtol = run->rtol = larger(options->rtol, SMALLEST_RTOL);
    /* Another integrator's interpolant is no better than its whole tolerance. */
    accuracy->state_noise = options->follows ? ROUNDING + run->rtol : ROUNDING;
    /* The error alone is zero for a guard such as x^2 at x = 0. */
    accuracy->guard_relative = larger(run->rtol, ROUNDING);
    accuracy->time_error = 0;
}

static mg_status forget_last_run(mg_run *run, double t, double tolerance) {
    run->start = t;
    run->span = run->end = 0;
    mg_restart_dynamics(run, t);
    mg_restart_recorder(run, t);
    mg_restart_contacts(run);
    mg_restart_events(run);
    mg_restart_rest(run);
    return mg_restart_steppers(run, tolerance);
}

static mg_status check_reversible(mg_run *run) {
    const mg_model *m = run->model;
    if (m->rows)
        mg_compute_rows(run, run->now);
    for (int i = 0; i < m->contacts; i++) {
        if (contact_at(run, i)->has_friction || mg_value(run->now->w.restitution[i]) != 1)
            return fail(run, MG_IRREVERSIBLE, i, 0);
    }
    for (int i = 0; i < m->events; i++)
        FAIL_IF(m->event[i].resets, MG_IRREVERSIBLE, m->contacts + i, 0);
    const int first_impact = run->compiled->solved_rows;
    if (first_impact < first_invariant(run))
        return fail(run, MG_IRREVERSIBLE, m->contacts + m->row[first_impact].owner, 0);
    return MG_OK;
}

static mg_status start(mg_run *run, double t, const mg_real *initial, const mg_real *p,
                       const mg_options *given) {
    const mg_options complete = with_defaults(given), *options = &complete;
    take_options(run, options);
    if (run->slots)
        TRY(mg_restart_waking(run));
    TRY(forget_last_run(run, t, options->rtol > 0 ? run->accuracy.rtol : DEFAULT_RTOL));
    mg_set_parameters(run, p);
    if (mg_take_inputs(run))
        mg_set_parameters(run, run->events->new_parameters);
    TRY(mg_load_friction(run));
    TRY(mg_complete_start(run, run->now, initial, options->guess));
    COPY(run->report.y, run->now->w.y, run->model->states);
    mg_note_extremes(run);
    mg_note_sizes(run);
    if (run->model->constraints) /* the first projection comes before the first series */
        mg_floor_newborn(run, run->now);
    mg_floor_held(run, run->now);
    mg_note_sizes(run);
    TRY(mg_wake_here(run));
    if (run->slots)
        TRY(mg_load_friction(run));
    mg_refresh_switches(run);
    TRY(mg_set_clocks(run));
    if (options->direction < 0)
        TRY(check_reversible(run));
    TRY(mg_start_contacts(run, mg_tolerated_overlap(run)));
    return mg_start_discontinuities(run);
}

mg_status mg_start(mg_run *run, double t, const mg_real *initial, const mg_real *p,
                   const mg_options *options) {
    return mg_publish_culprit(run, start(run, t, initial, p, options));
}

static mg_status check_restitutions(mg_run *run) {
    for (int i = 0; i < run->model->contacts; i++) {
        mg_compute_rows(run, run->now);
        TRY(mg_check_restitution(run, run->now, i));
    }
    return MG_OK;
}

/* A restitution that depends on the state may be out of range in flight, so only a change of the
 * parameters that takes it out is refused. */
static mg_status set(mg_run *run, const mg_real *y, const mg_real *p) {
    const bool is_checked = mg_would_move_rows(run, p) && check_restitutions(run) == MG_OK;
    TRY(mg_impose(run, y, p));
    return is_checked ? check_restitutions(run) : MG_OK;
}

mg_status mg_set(mg_run *run, const mg_real *y, const mg_real *p) {
    if (run->dynamics->singular.is_crossing) {
        run->dynamics->singular = (mg_singularity){0};
        run->now->w.time = (mg_wide){run->report.t, 0};
        COPY(run->now->w.y, run->report.y, run->model->states);
    }
    mg_note_progress(run);
    return mg_finish_call(run, set(run, y, p));
}

const mg_engine mg_engine_table = {
    MG_IS_DUAL ? 2 : 1, mg_create,  mg_destroy,  mg_report_of,
    mg_start,           mg_advance, mg_set,      mg_take_last_sample,
    mg_settle,          mg_follow,  mg_evaluate, mg_evaluate_impact,
};
