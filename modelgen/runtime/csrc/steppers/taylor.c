/* The Taylor series method: expand the motion, read the step from the last terms, and check it
 * against the model at its end. */
#include "taylor.h"

#define MAX_TINY_STEPS 400 /* below the time's rounding: enough to leave a root's branch point */
#define ORDINARY_STEP 1e-6 /* of the time so far: steps this long have got past a collapse */
/* A step across a singular position has met a toggle if it misses by more than both of these. */
#define TOGGLE_ERROR 1e-6 /* relative */
#define TOGGLE_MISMATCH 100.0 /* times what END_CHECK allows */

mg_status mg_lay_out_taylor(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->steppers->taylor, 1);
    mg_taylor *taylor = run->steppers->taylor;
    TAKE(taylor->end_slope, MG_PAD(m->states));
    TAKE(taylor->guard_values, m->guards);
    TAKE(taylor->rate_rounding, m->speeds);
    return MG_OK;
}

void mg_restart_taylor(mg_run *run, double tolerance) {
    mg_taylor *taylor = run->steppers->taylor;
    taylor->step_limit = 0;
    taylor->last_refusal = MG_OK;
    taylor->bridges = taylor->tiny_steps = 0;
    taylor->review.time = run->start;
    taylor->review.troubles = taylor->review.excused_until = taylor->review.slow = 0;
    mg_choose_order(run, tolerance);
}

static mg_status expand_once(mg_run *run) {
    mg_taylor *taylor = run->steppers->taylor;
    const double limit = taylor->step_limit;
    mg_expansion *f = run->now;
    mg_note_sizes(run);
    mg_refresh_switches(run);
    mg_choose_coefficients(run);
    /* At a controller's tick only the forces change, so the last step's projection stands. */
    const bool stands = taylor->has_stopped && is_held(run) && run->dynamics->held_at == f &&
                        !mg_must_meet_rows(run);
    taylor->has_stopped = false;
    TRY(mg_meet_rows(run));
    if (stands)
        mg_compute_rows(run, f);
    else
        mg_choose_coefficients(run); /* a jump may have set contacts slipping */
    TRY(stands ? MG_OK : mg_project(run, f));
    return mg_expand(run, f, limit ? smaller(limit, run->typical_step) : FIRST_UNIT * run->span);
}

/* Expands from the present state, after a start or a change of mode. */
static mg_status expand_here(mg_run *run) {
    mg_nudge *nudge = &run->events->nudge;
    mg_status status = expand_once(run);
    if (status == MG_NOT_FINITE && nudge->allowed) {
        COPY(run->now->w.y, nudge->y, run->model->states);
        run->now->w.time = nudge->time;
        status = expand_once(run);
    }
    nudge->allowed = false;
    run->active->is_expanded = status == MG_OK;
    return status;
}

/* A piece of a longer run needs no short first steps, unless a series ends in zeros. */
static bool is_going_on(const mg_run *run) {
    const int n = run->model->states;
    const mg_real *last = run->now->w.y + run->now->order * MG_PAD(n);
    bool is_full = run->options.is_piece && run->now->natural < INFINITY;
    for (int i = 0; is_full && i < n; i++)
        is_full = mg_value(last[i]) != 0 || mg_value(last[i - MG_PAD(n)]) != 0;
    return is_full;
}

static mg_status polynomial(mg_run *run, mg_step *step) {
    mg_taylor *taylor = run->steppers->taylor;
    while (!run->active->is_expanded)
        TRY(mg_avoid_jam(run, expand_here(run)));
    const double unit = fabs(run->now->unit), natural = run->now->natural;
    if (taylor->step_limit == 0)
        taylor->step_limit =
            is_going_on(run) ? natural * unit : mg_first_step(natural * unit, run->span);
    step->window = smaller(natural, larger(taylor->step_limit, SHORTEST_WINDOW * run->span) / unit);
    return MG_OK;
}

static void rejudge(mg_run *run, mg_step *step) {
    mg_expansion *f = run->now;
    mg_set_tolerances(run, f);
    f->natural = mg_natural_step(run, f, f->order);
    step->window = smaller(f->natural, step->window);
    run->active->is_expanded = !isnan(f->natural);
}

/* Crosses a singular position in one step, without checks or projection on the way. */
static mg_status cross_singular(mg_run *run, mg_step *step) {
    mg_singularity *singular = &run->dynamics->singular;
    mg_expansion *f = run->now;
    const double length = smaller(2 * singular->time_to / fabs(f->unit),
                                  mg_value(units_to(f, run->report.next_tick)));
    double mismatch;
    f->order = mg_crossing_order(run, length);
    step->crossing = mg_first_crossing(run, length, mg_is_stalled(run));
    TRY(mg_step_length(run, &step->crossing, smaller(length, step->crossing.at), &step->length));
    TRY(mg_check_end(run, step->length, false, &mismatch));
    if (mismatch * run->rtol > TOGGLE_ERROR && mismatch > TOGGLE_MISMATCH)
        return fail(run, MG_TOGGLE, f->weakest_row, 0);
    singular->is_crossing = true;
    return MG_OK;
}

static double shorter(double length, double mismatch) {
    /* The error grows at least as the square of the step. */
    return length * larger(smaller(0.5, 2 / sqrt(mismatch)), DEEPEST_CUT);
}

/* In the present expansion's units. */
static double elapsed(const mg_run *run) {
    return fabs((time_of(run->now) - run->start) / run->now->unit);
}

/* Whether only the series ended the step, so that the next one goes on in the same modes. */
static bool has_free_end(const mg_step *step) {
    return step->crossing.trigger == NOTHING && !step->arrives;
}

/* The step has passed its check. It is ready, unless it is one too many of no real length. */
static mg_status offer(mg_run *run, mg_step *step) {
    mg_taylor *taylor = run->steppers->taylor;
    const double length = mg_value(step->length);
    const bool tiny = has_free_end(step) && length < ROUNDING * elapsed(run);
    /* As friction jams, steps stop shrinking once they are too short to change the state. */
    const bool is_stuck = tiny && run->active->closed_count && mg_largest_term(run, 1, length) < 1;
    taylor->tiny_steps += tiny && (length < 1 || !step->repeatable || is_stuck);
    /* A bridge ends a jam, and its steps then need time to grow. */
    if (!has_free_end(step) || length > ORDINARY_STEP * elapsed(run) ||
        run->report.bridges != taylor->bridges)
        taylor->tiny_steps = 0;
    taylor->bridges = run->report.bridges;
    step->ready = taylor->tiny_steps <= MAX_TINY_STEPS;
    return step->ready ? MG_OK : mg_explain_collapse(run, taylor->last_refusal);
}

static mg_status attempt(mg_run *run, mg_step *step) {
    mg_taylor *taylor = run->steppers->taylor;
    const mg_singularity *singular = &run->dynamics->singular;
    mg_crossing *x = &step->crossing;
    const double unit = fabs(run->now->unit), horizon = mg_value(units_to(run->now, step->to));
    /* An event within rounding of the stop time happens there. */
    double blurred = horizon + ROUNDING * (horizon + elapsed(run));
    if (x->at > blurred && x->at <= blurred + AT_EVENT_PART * smaller(step->window, elapsed(run)))
        blurred += AT_EVENT * x->error / mg_size(mg_slopes_at_crossing(run, x).slope);
    if (horizon <= 0 && x->at > blurred)
        return MG_OK;
    if (mg_is_at_pole(run))
        return mg_explain_blow_up(run);
    double allowed = smaller(smaller(step->window, step->covered),
                             smaller(taylor->step_limit, run->options.max_step) / unit);
    for (int rejections = 0;; rejections++) {
        if (singular->time_to > 0) {
            if (singular->time_to <= singular->step / 2)
                return cross_singular(run, step);
            const double stop_short = singular->time_to - SINGULAR_MARGIN * singular->step;
            allowed = smaller(allowed, stop_short / unit);
        }
        if (x->at > smaller(allowed, blurred))
            *x = NO_CROSSING;
        step->arrives = smaller(allowed, x->at) >= horizon;
        const double at = smaller(smaller(allowed, x->at), larger(horizon, 0));
        TRY(mg_step_length(run, x, at, &step->length));
        double mismatch;
        const mg_status status = mg_check_end(run, step->length, has_free_end(step), &mismatch);
        /* Steps that the caller keeps short say nothing of how far the series can cross. */
        const double reach = step->arrives && !rejections ? DEEPEST_CUT * elapsed(run) * unit : 0;
        if (run->model->constraints && singular->time_to == 0 &&
            mg_find_singular(run, at, run->next->pivot, larger(taylor->step_limit, reach)))
            continue;
        if (status == MG_OK ? mismatch <= 1 : status == MG_NOT_FINITE && x->grazed) {
            step->repeatable = !rejections;
            return offer(run, step);
        }
        if (rejections == MOST_ITERATIONS)
            return mg_explain_collapse(run, status);
        run->report.rejected++;
        mg_forget_noise(run); /* it may be that of a wild state */
        allowed = status == MG_OK ? shorter(at, mismatch) : at / 2;
        taylor->step_limit = allowed * unit;
        taylor->last_refusal = status;
    }
}

static mg_status accept(mg_run *run, const mg_step *step) {
    mg_taylor *taylor = run->steppers->taylor;
    mg_singularity *singular = &run->dynamics->singular;
    const mg_expansion *f = run->now;
    const double at = mg_value(step->length), unit = fabs(f->unit);
    if ((run->report.steps + 1) % STEPS_PER_REVIEW == 0)
        TRY(mg_review_progress(run, at, step->to));
    run->report.step_part = at / f->natural;
    taylor->step_use += run->report.step_part;
    if ((run->report.steps + 1) % STEPS_PER_ORDER == 0)
        mg_review_order(run);
    if (at > f->natural / 2)
        taylor->last_refusal = MG_OK;
    if (at > ORDINARY_STEP * elapsed(run))
        run->contacts->collapses = 0;
    run->active->is_expanded = has_free_end(step);
    taylor->has_stopped = step->arrives && step->crossing.trigger == NOTHING && !MG_IS_DUAL;
    /* A step that something else cut short says nothing against longer ones. */
    if (has_free_end(step) && singular->time_to == 0)
        taylor->step_limit = STEP_GROWTH * at * unit;
    else
        taylor->step_limit =
            larger(taylor->step_limit, smaller(STEP_GROWTH * at, step->window) * unit);
    const bool still_ahead = step->crossing.trigger == NOTHING && singular->time_to > 0;
    singular->time_to = still_ahead ? singular->time_to - at * unit : 0;
    return MG_OK;
}

const mg_stepper mg_taylor_stepper = {polynomial, attempt, accept, .settles_modes = true,
                                      .rejudge = rejudge};
