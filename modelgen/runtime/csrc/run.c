/* Making, starting and ending a run. All memory but the logs' is taken here, in one piece. */
#include "run.h"

#include <stdint.h>
#include <stdlib.h>

#define ALIGNMENT 64
#define ORDERS (MG_MAX_ORDER + 1)

typedef struct {
    char *base; /* null while only measuring */
    size_t used;
} arena;

static void *take(arena *a, size_t bytes) {
    void *start = a->base ? a->base + a->used : NULL;
    a->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return start;
}

#define TAKE(array, count) ((array) = take(a, (size_t)(count) * sizeof *(array)))

static void lay_out_frame(mg_frame *f, const mg_model *m, arena *a) {
    const size_t speeds = m->speeds, rows = m->rows, unknowns = speeds + m->solved_rows;
    mg_work *w = &f->w;
    TAKE(w->y, ORDERS * MG_PAD(m->states));
    TAKE(w->guard, ORDERS * MG_PAD(m->guards));
    TAKE(w->values, m->value_count);
    TAKE(w->margin, speeds);
    TAKE(w->armed, m->contacts);
    TAKE(f->w.tolerance, MG_PAD(m->states));
    TAKE(f->w.state_error, MG_PAD(m->states));
    TAKE(f->w.error, MG_PAD(m->guards));
    TAKE(f->w.guard_tolerance, MG_PAD(m->guards));
    TAKE(w->mass, speeds * MG_PAD(speeds));
    TAKE(w->inverse, speeds * MG_PAD(speeds));
    TAKE(w->force, ORDERS * MG_PAD(m->solved_rows));
    TAKE(w->velocity, rows);
    TAKE(w->position, rows);
    TAKE(w->gradient, rows * MG_PAD(speeds));
    TAKE(w->position_gradient, m->speeds_are_velocities ? 0 : rows * MG_PAD(m->coordinates));
    TAKE(w->push, m->switches ? rows * MG_PAD(speeds) : 0);
    TAKE(w->restitution, m->contacts);
    TAKE(w->solver, rows ? unknowns * MG_PAD(unknowns) : 0);
    TAKE(w->slots, unknowns);
    TAKE(f->force_error, rows);
    TAKE(f->row_length, rows);
    TAKE(f->scale, speeds);
}

static void lay_out_hull(mg_hull *hull, size_t guards, arena *a) {
    TAKE(hull->control, (MG_HULL_DEGREE + 1) * guards);
    TAKE(hull->low, guards);
    TAKE(hull->high, guards);
    TAKE(hull->room, guards);
}

static void lay_out(mg_run *run, arena *a) {
    const mg_model *m = run->model;
    const size_t n = MG_PAD(m->states), guards = MG_PAD(m->guards);
    /* The longest side of any matrix of constraints or impulses. */
    const size_t side = m->rows ? m->speeds + m->rows + m->contacts : 0;
    mg_work shared = {.tables = run->frames[0].w.tables, .accuracy = &run->accuracy};
    TAKE(shared.p, m->params);
    TAKE(shared.constants, m->constant_count);
    TAKE(shared.history, ORDERS * (size_t)m->history_width);
    TAKE(shared.mode, m->switches);
    TAKE(shared.active, m->rows);
    TAKE(shared.lower, guards);
    TAKE(shared.upper, guards);
    for (int i = 0; i < 3; i++) {
        run->frames[i].w = shared;
        lay_out_frame(&run->frames[i], m, a);
    }
    TAKE(run->report.y, n);
    TAKE(run->report.lowest, n);
    TAKE(run->report.highest, n);
    TAKE(run->atol, n);
    TAKE(run->fastest, n);
    TAKE(run->nudged, n);
    TAKE(run->slope, n);
    TAKE(run->state, n);
    TAKE(run->before, n);
    TAKE(run->held, n);
    TAKE(run->column_scale, n);
    lay_out_hull(&run->hull, guards, a);
    lay_out_hull(&run->step_hull, guards, a);
    TAKE(run->outputs, m->outputs);
    TAKE(run->new_parameters, m->params);
    TAKE(run->friction, m->contacts);
    TAKE(run->contact, m->contacts);
    TAKE(run->touching, m->contacts);
    TAKE(run->modes, 2 * m->contacts);
    TAKE(run->switches, m->switches);
    TAKE(run->event, m->events);
    TAKE(run->active_rows, m->rows);
    TAKE(run->longest_row, m->rows);
    TAKE(run->basis.length, m->rows);
    TAKE(run->rows, side);
    TAKE(run->row_scale, side);
    TAKE(run->pivots, side + n);
    for (int i = 0; i < 4; i++)
        TAKE(run->vector[i], 4 * side + n);
    for (int i = 0; i < 4; i++)
        TAKE(run->matrix[i], side * side);
    TAKE(run->kkt, side * side);
    TAKE(run->basis.Q, side * side);
    TAKE(run->basis.T, side * side);
    TAKE(run->fit, (MG_FIT_ORDER + 1) * (2 * n + guards + MG_PAD(m->solved_rows)));
    TAKE(run->tails, guards + m->solved_rows);
    TAKE(run->jacobian, (size_t)m->states * (m->states + m->solved_rows));
}

static void index_rows(mg_run *run) {
    const mg_model *m = run->model;
    for (int i = 0; i < m->contacts; i++)
        run->contact[i].tangent_row = -1;
    for (int i = 0; i < m->switches; i++)
        run->switches[i].row = -1;
    for (int row = 0; row < m->rows; row++) {
        const int owner = m->row[row].owner;
        if (m->row[row].kind == MG_ROW_NORMAL)
            run->contact[owner].normal_row = row;
        if (m->row[row].kind == MG_ROW_TANGENT)
            run->contact[owner].tangent_row = row;
        if (m->row[row].kind == MG_ROW_SLIDING)
            run->switches[owner].row = row;
    }
    for (int g = m->free_guards; g < m->guards; g++)
        run->contact[m->guard[g].owner].slip_guard = g;
}

mg_run *mg_create(const mg_model *model, const double *tables) {
    mg_run *run = calloc(1, sizeof *run);
    if (!run)
        return NULL;
    run->model = model;
    run->frames[0].w.tables = tables;
    arena a = {NULL, 0};
    lay_out(run, &a);
    run->memory = calloc(1, a.used + ALIGNMENT);
    if (!run->memory) {
        free(run);
        return NULL;
    }
    a = (arena){(char *)run->memory + ALIGNMENT - (uintptr_t)run->memory % ALIGNMENT, 0};
    lay_out(run, &a);
    run->now = &run->frames[0], run->next = &run->frames[1], run->probe = &run->frames[2];
    run->report.p = run->now->w.p;
    run->report.event_log.width = MG_LOG_STATES + 2 * model->states;
    run->options.direction = 1;
    for (int i = 0; i < MG_PAD(model->states); i++)
        run->atol[i] = SMALLEST_ATOL;
    for (int g = 0; g < MG_PAD(model->guards); g++)
        run->now->w.lower[g] = -INFINITY, run->now->w.upper[g] = INFINITY;
    run->accuracy.atol = run->atol;
    index_rows(run);
    mg_update_rows(run);
    return run;
}

void mg_destroy(mg_run *run) {
    if (!run)
        return;
    free(run->report.event_log.rows);
    free(run->report.step_log.rows);
    free(run->memory);
    free(run);
}

mg_report *mg_report_of(mg_run *run) { return &run->report; }

static void take_options(mg_run *run, const mg_options *options) {
    const mg_model *m = run->model;
    run->options = *options;
    double time_error = INFINITY;
    for (int i = 0; i < m->states; i++) {
        run->atol[i] = larger(options->atol[i], SMALLEST_ATOL);
        time_error = smaller(time_error, run->atol[i]);
    }
    run->report.atol = run->options.atol = run->atol;
    const double rtol = run->report.rtol = run->options.rtol = larger(options->rtol, SMALLEST_RTOL);
    run->accuracy = (mg_accuracy){
        .atol = run->atol,
        .rtol = rtol,
        .time_error = time_error,
        /* Another integrator's interpolant is no better than its whole tolerance. */
        .state_noise = options->follows ? ROUNDING + rtol : ROUNDING,
        /* The error alone is zero for a guard such as x^2 at x = 0. */
        .guard_relative = larger(smaller(rtol, time_error), ROUNDING),
        .least = SMALLEST_ATOL,
        .rounding = ROUNDING,
        .near = FLAT,
    };
    mg_choose_order(run, options->rtol > 0 ? rtol : time_error);
    const int kept =
        options->follows ? (int)larger(run->report.order, MG_FIT_ORDER) : run->highest_order;
    run->report.step_log.width = 2 + (kept + 1) * m->states;
}

static void forget_last_run(mg_run *run, double t) {
    const mg_model *m = run->model;
    mg_report *report = &run->report;
    report->t = run->start = run->reviewed_at = t;
    report->steps = report->rejected = report->events = run->flips = run->reviewed_troubles = 0;
    report->event_log.count = report->step_log.count = 0;
    report->samples = (mg_samples){0};
    run->span = run->reach = run->largest_pivot = run->singular_in = 0;
    run->expanded = run->settled = run->pending = run->can_nudge = false;
    run->stalls = run->jams = run->tiny_steps = run->stiff_reviews = run->stops_seen = 0;
    run->instant = run->random = 1;
    run->last_refusal = MG_OK;
    run->starting = true;
    run->now->w.time = (mg_wide){mg_dual(t, MG_DUAL_SCALE * run->options.time_tangent), 0};
    run->now->unit = run->options.direction;
    CLEAR(run->fastest, m->states);
    CLEAR(run->longest_row, m->rows);
    CLEAR(run->event, m->events);
    for (int i = 0; i < m->contacts; i++)
        run->contact[i].state = OPEN;
    for (int i = 0; i < m->switches; i++) {
        run->switches[i] = (mg_switch){.row = run->switches[i].row};
        run->now->w.mode[i] = NAN;
    }
    for (int g = m->contacts; g < m->guards; g++) {
        run->now->w.lower[g] = m->guard[g].kind == MG_GUARD_ROOT ? 0 : -INFINITY;
        run->now->w.upper[g] = INFINITY;
    }
    mg_update_rows(run);
}

static mg_status check_reversible(mg_run *run) {
    const mg_model *m = run->model;
    if (m->rows)
        mg_compute_rows(run, run->now);
    for (int i = 0; i < m->contacts; i++) {
        if (run->contact[i].has_friction || mg_value(run->now->w.restitution[i]) != 1)
            return fail(run, MG_IRREVERSIBLE, i, 0);
    }
    for (int i = 0; i < m->events; i++) {
        if (m->event[i].resets)
            return fail(run, MG_IRREVERSIBLE, m->contacts + i, 0);
    }
    if (m->rows > m->solved_rows)
        return fail(run, MG_IRREVERSIBLE, m->contacts + m->row[m->solved_rows].owner, 0);
    return MG_OK;
}

mg_status mg_start(mg_run *run, double t, const mg_real *initial, const mg_real *p,
                   const mg_options *options) {
    take_options(run, options);
    forget_last_run(run, t);
    mg_set_parameters(run, p);
    TRY(mg_load_friction(run));
    TRY(mg_complete_start(run, run->now, initial));
    COPY(run->report.y, run->now->w.y, run->model->states);
    for (int i = 0; i < run->model->states; i++)
        run->report.lowest[i] = run->report.highest[i] = mg_value(run->report.y[i]);
    mg_refresh_switches(run, run->now);
    if (options->direction < 0)
        TRY(check_reversible(run));
    return mg_start_contacts(run);
}

mg_status mg_set(mg_run *run, const mg_real *y, const mg_real *p) {
    if (run->pending) {
        run->pending = false;
        run->singular_in = 0;
        run->now->w.time = (mg_wide){run->report.t, 0};
        COPY(run->now->w.y, run->report.y, run->model->states);
    }
    run->stalls = 0;
    run->instant++;
    return mg_finish_call(run, mg_jump(run, y, p));
}

const mg_engine mg_engine_table = {sizeof(mg_real) / sizeof(double),
                                   mg_create,
                                   mg_destroy,
                                   mg_report_of,
                                   mg_start,
                                   mg_advance,
                                   mg_set,
                                   mg_take_last_sample,
                                   mg_settle,
                                   mg_follow,
                                   mg_evaluate,
                                   mg_evaluate_impact};
