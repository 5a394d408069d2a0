/* The stepper for Moreau's method: chooses its steps, and hands them to the loop in pieces. */
#include "moreau.h"

#define GRID_SLACK 1e-6 /* of a step: a stop time this near its end is its end */

mg_status mg_lay_out_moreau(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->steppers->moreau, 1);
    mg_moreau *moreau = run->steppers->moreau;
    TAKE_EACH(m->states, &moreau->end, &moreau->mean_rates, &moreau->left_y, &moreau->last_rates);
    TAKE_EACH(m->states, &moreau->start_rates, &moreau->coordinate_rates, &moreau->trend,
              &moreau->free_rates);
    TAKE_EACH(m->states, &moreau->change, &moreau->moved, &moreau->kicked, &moreau->impulse);
    TAKE_EACH(m->solved_rows, &moreau->force, &moreau->last_force, &moreau->next_force);
    TAKE(moreau->listed, m->solved_rows);
    TAKE(moreau->aside, m->contacts);
    TAKE(moreau->is_struck, m->speeds);
    TAKE(moreau->left_p, m->params);
    return MG_OK;
}

mg_status mg_start_moreau(mg_run *run) {
    const double h = run->contacts->modeless_step = run->options.step;
    run->steppers->moreau->has_step = false;
    run->steppers->moreau->overshoots = 0;
    run->steppers->moreau->left_y[0] = NAN;
    run->report.order = 1;
    run->report.step_log.width = 2 + (MG_MOREAU_ORDER + 1) * run->model->states;
    return h > 0 && h < INFINITY && run->options.direction > 0 ? MG_OK
                                                               : fail(run, MG_BAD_STEP, 0, h);
}

/* Drops what a change of the state or the parameters has outdated. */
static mg_status notice_changes(mg_run *run, bool *changed) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->now;
    const bool jumped = memcmp(f->w.y, moreau->left_y, m->states * sizeof(mg_real)) != 0;
    *changed = jumped || memcmp(f->w.p, moreau->left_p, m->params * sizeof(mg_real)) != 0;
    moreau->has_step &= !*changed;
    if (!jumped)
        return MG_OK;
    CLEAR(moreau->last_force, m->solved_rows);
    moreau->has_last_forces = false;
    CLEAR(moreau->last_rates, m->states);
    CLEAR(moreau->free_rates, m->states);
    CLEAR(moreau->trend, m->speeds);
    moreau->fall = 0;
    mg_compute_fresh_values(run, f);
    return m->constraints ? mg_prepare_solve(run, f) : MG_OK;
}

static mg_status solve_step(mg_run *run, double to) {
    mg_moreau *moreau = run->steppers->moreau;
    const mg_expansion *f = run->now;
    const double h = run->options.step, left = mg_value(units_to(f, to) * f->unit),
                 slack = GRID_SLACK * h + ROUNDING * fabs(time_of(f));
    /* The last two steps share what is left, so that neither is tiny. */
    moreau->arrives = left > 0 && left <= h + slack;
    const double length = moreau->arrives ? left : left > 0 && left < 2 * h - slack ? left / 2 : h;
    moreau->end_time = mg_wide_add(f->w.time, length);
    TRY(mg_solve_moreau_step(run, length, left <= 0));
    moreau->has_step = left > 0;
    return MG_OK;
}

/* Gives an expansion the step's rates and forces, which its samples show. */
static void describe(mg_run *run, mg_expansion *f, double unit) {
    const mg_model *m = run->model;
    const mg_moreau *moreau = run->steppers->moreau;
    f->unit = unit;
    f->order = MG_MOREAU_ORDER;
    f->natural = 1;
    f->is_mean = true;
    for (int i = 0; i < m->states; i++)
        rates_of(run, f)[i] = moreau->mean_rates[i] * unit;
    CLEAR(f->w.y + MG_MOREAU_ORDER * MG_PAD(m->states), m->states);
    COPY(f->w.force, moreau->force, m->solved_rows);
}

static mg_status polynomial(mg_run *run, mg_step *step) {
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->now;
    step->window = 1;
    step->crossing = NO_CROSSING;
    if (run->contacts->is_starting)
        TRY(mg_begin_motion(run, true));
    if (run->contacts->has_jumped) {
        mg_compute_fresh_values(run, f);
        mg_refresh_switches(run);
        TRY(mg_meet_rows(run));
    }
    bool changed;
    TRY(notice_changes(run, &changed));
    /* With no time to go, a step is solved only to give a sample its forces. */
    const bool is_there = mg_value(units_to(f, step->to)) <= 0;
    if (is_there && !changed)
        return MG_OK;
    if (!moreau->has_step)
        TRY(solve_step(run, step->to));
    const mg_wide end = moreau->end_time;
    describe(run, f, mg_value((end.high - f->w.time.high) + (end.low - f->w.time.low)));
    const bool watches = run->model->events || run->model->discontinuities;
    return watches && !is_there ? mg_find_stepped_crossing(run, step) : MG_OK;
}

static mg_status attempt(mg_run *run, mg_step *step) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *next = run->next;
    if (mg_value(units_to(run->now, step->to)) <= 0)
        return MG_OK;
    step->ready = true;
    step->length = step->window;
    step->arrives = moreau->arrives && step->window == 1;
    mg_move_along_step(run, next, step->window);
    if (m->events || m->discontinuities) {
        mg_compute_fresh_values(run, next);
        mg_compute_errors(run, next);
    }
    describe(run, next, run->now->unit);
    next->rank = run->now->rank;
    COPY(next->row_rank, run->now->row_rank, m->constraints);
    moreau->has_step = step->window < 1;
    run->contacts->has_jumped |= moreau->ends_off_constraints && !moreau->has_step;
    COPY(moreau->left_y, next->w.y, m->states);
    COPY(moreau->left_p, next->w.p, m->params);
    return MG_OK;
}

const mg_stepper mg_moreau_stepper = {polynomial, attempt, .settles_modes = true,
                                      .solves_contacts = true};
