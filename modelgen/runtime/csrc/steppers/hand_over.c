/* Chooses between Taylor and implicit steps, by their cost for the time that they cover.
 *
 * Where stability alone seems to limit the series, one implicit step is tried that is long enough
 * to pay. If it fails, nothing has changed, and the next trial waits twice as long. The series take
 * over again once implicit steps no longer pay. */
#include "implicit.h"

#define IMPLICIT_STALLS 6 /* changes of mode at one instant; then the series go on */
#define STEPS_PER_LOOK 12 /* Taylor steps between looks for stiffness */
#define TRIAL_GAIN 2.0 /* a trial is this many times as long as would just pay */
#define BLIND_TRIAL 300.0 /* Taylor work, in trials, before one with no sign of stiffness */
#define RENEWED_TRIAL 30.0 /* the same, in a run that has been stiff */
#define REJECTIONS_ALLOWED 8 /* implicit steps are often rejected in a sound run */
#define PROVEN_STREAK 6 /* implicit steps in a row that make up for earlier failures */
#define STABLE_STEP 0.37 /* 1 / e: what each order adds to a stable Taylor step, in decay times */
#define STEPS_PER_RATE 4 /* implicit steps between estimates of the fastest decay */
/* Costs of an implicit step, in the same operations as a Taylor step's. */
#define IMPLICIT_STEP_COST 4000.0
#define IMPLICIT_STATE_COST 1000.0
#define EVALUATIONS 20.0 /* of the rates */
#define CALL_COST 100.0 /* of each, beyond its kernels */
#define DENSE_SOLVE_COST 100.0 /* times the states squared */
#define DENSE_FACTOR_COST 8.0 /* times their cube */
#define SPARSE_SOLVE_COST 300.0 /* for each entry of the Jacobian's factors */
#define SPARSE_FACTOR_COST 55.0 /* for each product in finding those */

void mg_restart_hand_over(mg_run *run) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    *hand_over =
        (mg_hand_over){run->options.method == MG_IMPLICIT, true, .review.time = run->start};
    hand_over->wait = hand_over->backoff = STEPS_PER_LOOK;
}

/* Orders the Jacobian's pattern to see how its factors fill in: far more on a grid than on a line.
 */
static double sparse_cost(mg_run *run, bool is_needed) {
    const mg_model *m = run->model;
    const int n = m->states, entries = m->pattern_start[n];
    if (!is_needed)
        return SPARSE_SOLVE_COST * (entries + n);
    if (run->steppers->sparse_cost)
        return run->steppers->sparse_cost;
    mg_sparse lu = {.arena = &run->arena};
    int *column = mg_take(&run->arena, entries * sizeof(int));
    for (int j = 0, e = 0; column && j < n; j++)
        for (; e < m->pattern_start[j + 1]; e++)
            column[e] = j;
    if (!column || !mg_sparse_analyse(&lu, n, entries, m->pattern_row, column))
        return INFINITY;
    return run->steppers->sparse_cost =
               SPARSE_SOLVE_COST * (larger(lu.fill, entries) + n) + SPARSE_FACTOR_COST * lu.work;
}

/* How many Taylor steps cost as much as one implicit step. Unless one `is_needed`, a low guess. */
static double cost_ratio(mg_run *run, bool is_needed) {
    const mg_model *m = run->model;
    const double n = m->states, evaluation = mg_step_cost(run, 1) - STEP_COST + CALL_COST;
    const double algebra = m->pattern_start ? sparse_cost(run, is_needed)
                                            : n * n * (DENSE_SOLVE_COST + DENSE_FACTOR_COST * n);
    return (IMPLICIT_STEP_COST + IMPLICIT_STATE_COST * n + EVALUATIONS * evaluation + algebra) /
           mg_step_cost(run, run->report.order);
}

/* Whether the states' series limit the step, though their low terms show next to no motion. */
static bool looks_stiff(const mg_run *run) {
    const double natural = run->now->natural, third = mg_largest_term(run, 3, natural);
    return third < mg_stiff_term(run->rtol) && mg_is_limited_by_states(run, natural);
}

/* The present expansion has a series. Returns the length of a trial, or 0 for none. */
static double trial_length(mg_run *run, double to) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    const mg_expansion *f = run->now;
    const double natural = f->natural * fabs(f->unit);
    if (run->options.method == MG_IMPLICIT)
        return smaller(natural, run->typical_step);
    /* Rounding can keep a very stiff mode ringing, so long runs try now and then anyway. */
    const bool is_overdue = run->report.steps >= hand_over->blind_trial_at;
    if (run->model->is_linkage || !(is_overdue || looks_stiff(run)))
        return 0;
    const bool is_needed = hand_over->blind_trial_at || looks_stiff(run);
    const double ratio = cost_ratio(run, is_needed),
                 rounding = ROUNDING * fabs(time_of(f) - run->start),
                 length = TRIAL_GAIN * larger(larger(ratio, 1) * natural, rounding);
    if (is_overdue) {
        hand_over->blind_trial_at = run->report.implicit_steps
                                        ? run->report.steps + RENEWED_TRIAL * ratio
                                        : 2 * run->report.steps + BLIND_TRIAL * ratio;
        if (!is_needed)
            return 0;
    }
    hand_over->backoff = larger(hand_over->backoff, ratio);
    return length < smaller(fabs(to - time_of(f)), run->options.max_step) ? length : 0;
}

bool mg_needs_settling(mg_run *run) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    const bool needs = hand_over->is_implicit && !run->active->is_expanded;
    hand_over->has_series |= needs;
    return needs;
}

static void leave_to_series(mg_run *run) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    run->active->is_expanded &= hand_over->has_series;
    hand_over->has_series = true;
    hand_over->streak = 0;
}

bool mg_takes_implicit_step(mg_run *run, double to) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    if (!hand_over->is_implicit) {
        if (--hand_over->wait > 0 || !run->active->is_expanded)
            return false;
        hand_over->wait = STEPS_PER_LOOK;
        if (run->options.method == MG_TAYLOR || run->dynamics->singular.time_to > 0)
            return false;
    } else if (hand_over->has_series) {
        /* Only a series shows where the motion is heading, when there is no time to follow it. */
        const double horizon = mg_value(units_to(run->now, to));
        if (!(horizon > SHORTEST_WINDOW * run->typical_step / fabs(run->now->unit))) {
            leave_to_series(run);
            return false;
        }
        if (run->contacts->stalls > IMPLICIT_STALLS) {
            mg_hand_back(run);
            return false;
        }
    }
    if (hand_over->streak == 0) {
        hand_over->trial = trial_length(run, to);
        hand_over->shortest = 0;
        hand_over->is_implicit = hand_over->trial > 0;
    }
    return hand_over->is_implicit;
}

mg_status mg_hand_back(mg_run *run) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    hand_over->is_implicit = false;
    hand_over->wait = hand_over->backoff;
    hand_over->backoff *= 2;
    leave_to_series(run);
    return MG_RESTART;
}

/* Steps that keep failing and get nowhere go to the series, whose reviews say what is wrong. */
static bool is_stuck(mg_run *run, double to) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    const long long troubles =
        run->report.rejected / REJECTIONS_ALLOWED + run->events->futile_flips;
    const double now = time_of(run->now),
                 step = fabs(now - hand_over->review.time) / STEPS_PER_REVIEW;
    const bool stuck = troubles - hand_over->review.troubles > CHATTER_TROUBLES &&
                       mg_steps_to_go(run, to, step) > CHATTER_STEPS;
    hand_over->review.time = now;
    hand_over->review.troubles = troubles;
    return stuck;
}

void mg_review_hand_over(mg_run *run, double to) {
    mg_hand_over *hand_over = run->steppers->hand_over;
    if (hand_over->streak++ % STEPS_PER_RATE == 0 && run->options.method != MG_IMPLICIT) {
        const double stable = (1 + STABLE_STEP * run->report.order) /
                              mg_fastest_rate(&run->steppers->implicit->radau);
        hand_over->shortest = cost_ratio(run, true) * stable;
    }
    /* Between a clock's ticks there may be room for only one step that pays for so many. */
    const double length = fabs(time_of(run->next) - time_of(run->now));
    if (hand_over->streak == PROVEN_STREAK ||
        (hand_over->shortest && length > PROVEN_STREAK * hand_over->shortest)) {
        hand_over->backoff = STEPS_PER_LOOK;
        hand_over->blind_trial_at = run->report.steps + RENEWED_TRIAL * STEPS_PER_LOOK;
        run->steppers->taylor->review.slow = 0;
    }
    if (run->report.implicit_steps % STEPS_PER_REVIEW == 0 && is_stuck(run, to)) {
        hand_over->backoff = (STIFF_REVIEWS + 2) * STEPS_PER_REVIEW;
        run->steppers->taylor->review.excused_until = run->report.steps + hand_over->backoff;
        mg_hand_back(run);
    }
}
