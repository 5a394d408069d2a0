/* Rest: nothing will move again, to within the tolerances.
 *
 * Where motion ceases, the state becomes the anchor, and the run goes on for as long as it stays
 * there. Rest is certain once time is seen to change nothing (rest_bounds.c), and the state is
 * either in balance or has stayed for long; or once the span ends. The run then returns there. */
#include "drive.h"

#define STRAYING 2.0 /* times its allowance: a state that goes further has moved again */
#define BALANCED 1e-13 /* of the largest so far, or of the forces in balance: less is rounding */
#define MID_STEP 0.382 /* of a step: where else it is looked at. No period divides this evenly. */
#define STEPS_AT_REST 64 /* that a state out of balance must stay, besides doubling the run */
#define MOST_STEPS_AT_REST 200000 /* on an endless span, before the run gives up */

typedef struct mg_rest {
    double *fastest; /* for each state: its largest rate so far */

    bool is_anchored;
    mg_wide time;
    mg_real *y, *p;
    double *allowed; /* for each state: how far it may stray */
    mg_report report;

    /* Scratch. */
    mg_real *passing;
    bool *is_slow;
} mg_rest;

mg_status mg_lay_out_rest(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->drive->rest, 1);
    mg_rest *rest = run->drive->rest;
    TAKE(rest->fastest, m->states);
    TAKE_EACH(MG_PAD(m->states), &rest->y, &rest->passing);
    TAKE(rest->p, m->params);
    TAKE(rest->allowed, m->states);
    TAKE(rest->is_slow, m->states);
    return mg_lay_out_rest_bounds(run);
}

void mg_restart_rest(mg_run *run) {
    CLEAR(run->drive->rest->fastest, run->model->states);
    run->drive->rest->is_anchored = false;
}

static double rate_of(const mg_run *run, int state) {
    return mg_size(rates_of(run, run->now)[state]) / fabs(run->now->unit);
}

/* The first state that is a speed. With no speeds it is 0, and each state is judged by its rate. */
static int first_speed(const mg_model *m) {
    return m->speeds && m->speed_state[0] == m->coordinates ? m->coordinates : 0;
}

static double allowance(const mg_run *run, int state) {
    const double range = run->report.highest[state] - run->report.lowest[state];
    return AT_REST *
           (run->now->w.tolerance[state] + larger(run->accuracy.resolution, BALANCED) * range);
}

/* Marks the states whose rates are noise. Returns whether motion has ceased. */
static bool is_still(mg_run *run, double window) {
    const mg_model *m = run->model;
    mg_rest *rest = run->drive->rest;
    const double time = window * fabs(run->now->unit), rtol = larger(run->rtol, BALANCED);
    bool still = true;
    for (int i = first_speed(m); i < m->states; i++) {
        const double rate = rate_of(run, i);
        rest->fastest[i] = larger(rest->fastest[i], rate);
        rest->is_slow[i] = rate <= AT_REST * (rtol * rest->fastest[i] + run->atol[i] / time);
        const bool is_small = !first_speed(m) || mg_size(run->now->w.y[i]) <= allowance(run, i);
        still &= i >= m->mechanical_states || (rest->is_slow[i] && is_small);
    }
    return still;
}

/* Whether what is left of the accelerations is the rounding of the rows' forces. */
static bool is_balanced(mg_run *run) {
    const mg_model *m = run->model;
    const mg_expansion *f = run->now;
    for (int i = first_speed(m); i < m->mechanical_states; i++) {
        const int j = i - m->coordinates;
        const bool has_forces = first_speed(m) && run->active->count && rate_of(run, i) > 0;
        const double held = has_forces ? mg_island_force(run, f, j) * f->scale[j] : 0;
        const double scale = run->active->count ? larger(held, run->drive->rest->fastest[i]) : 0;
        if (rate_of(run, i) > BALANCED * scale)
            return false;
    }
    return true;
}

static void drop_anchor(mg_run *run) {
    const mg_model *m = run->model;
    mg_rest *rest = run->drive->rest;
    rest->is_anchored = true;
    rest->time = run->now->w.time;
    rest->report = run->report;
    COPY(rest->y, run->now->w.y, m->states);
    COPY(rest->p, run->now->w.p, m->params);
    for (int i = 0; i < m->mechanical_states; i++)
        rest->allowed[i] = STRAYING * allowance(run, i);
}

static void compare_with_anchor(mg_run *run, const mg_real *y) {
    mg_rest *rest = run->drive->rest;
    for (int i = 0; i < run->model->mechanical_states && rest->is_anchored; i++)
        rest->is_anchored = mg_size(y[i] - rest->y[i]) <= rest->allowed[i];
}

void mg_watch_anchor(mg_run *run, const mg_step *step) {
    mg_rest *rest = run->drive->rest;
    if (!rest->is_anchored)
        return;
    mg_states_at(run, run->now->order, MID_STEP * step->length, rest->passing);
    compare_with_anchor(run, rest->passing);
    compare_with_anchor(run, run->next->w.y);
}

bool mg_return_to_anchor(mg_run *run) {
    mg_rest *rest = run->drive->rest;
    compare_with_anchor(run, run->now->w.y);
    if (!rest->is_anchored)
        return false;
    rest->is_anchored = false;
    if (run->report.steps == rest->report.steps)
        return true;
    mg_end_bridges(run); /* the anchor has modes, and is put back whatever this gives */
    mg_report *report = &run->report;
    report->events = rest->report.events;
    report->event_log.count = rest->report.event_log.count;
    report->step_log.count = rest->report.step_log.count;
    report->samples.count = rest->report.samples.count;
    run->now->w.time = rest->time;
    COPY(run->now->w.y, rest->y, run->model->states);
    mg_set_parameters(run, rest->p);
    run->dynamics->singular = (mg_singularity){0};
    mg_note_change(run);
    mg_refresh_switches(run);
    return true;
}

mg_status mg_look_for_rest(mg_run *run, double window) {
    mg_rest *rest = run->drive->rest;
    compare_with_anchor(run, run->now->w.y);
    const bool still = is_still(run, window);
    if (still && !rest->is_anchored)
        drop_anchor(run);
    if (!rest->is_anchored)
        return MG_OK;
    const double since = mg_value(rest->time.high);
    const long long steps = run->report.steps - rest->report.steps;
    const bool has_stayed =
        steps >= STEPS_AT_REST && fabs(time_of(run->now) - since) >= fabs(since - run->start);
    if ((has_stayed || (still && is_balanced(run))) &&
        mg_time_changes_nothing(run, rest->is_slow) && mg_return_to_anchor(run))
        return MG_AT_REST;
    const bool waits_for_ever = isinf(run->end) && steps > MOST_STEPS_AT_REST && has_stayed;
    return waits_for_ever ? fail(run, MG_REST_UNDECIDED, 0, since) : MG_OK;
}
