/* The implicit stepper: chooses Radau steps, and hands their polynomials to the loop. */
#include "implicit.h"

#define CEILING 0.6 /* of a step that had no solution: later ones stay below it for a while */
#define CEILING_RISE 1.05 /* in each step that takes more than QUICK_ITERATIONS */
#define QUICK_ITERATIONS 3
#define EASY_ITERATIONS 5 /* after more, the next step grows by no more than HARD_GROWTH */
#define HARD_GROWTH 1.2
#define START_DEFECT 0.2 /* of the response to the defect at a step's start: about its error */
#define IMPLICIT_SAFETY 0.85 /* of the step that the error allows */
#define IMPLICIT_GROWTH 5.0 /* the most that a step may grow: its guess is an extrapolation */
#define KEEP_FACTORS 1.2 /* a step that would grow by less keeps its length, and so its LU */
#define LEAST_TREND_ERROR 0.01 /* tolerances: smaller errors show no trend */
#define DIVERGED_CUT 0.4 /* the part of a step with no solution that is tried next */
#define TRANSIENT_ERROR 1e3 /* tolerances: a miss after a change of mode that shows fast motion */
#define LARGEST_PROJECTION 1e3 /* tolerances: a step's end that is moved further is refused */

static bool rates(void *context, double after, const mg_real *y, mg_real *out) {
    mg_run *run = context;
    const mg_model *m = run->model;
    mg_expansion *f = mg_probe_after(run, after, y);
    if (m->rates && !is_held(run) && m->rates(&f->w, out))
        return true;
    if (mg_prepare_solve(run, f) != MG_OK)
        return false;
    mg_compute_series(run, f, 0, 1);
    COPY(out, rates_of(run, f), m->states);
    return true;
}

/* The same for explicit rates alone, which cost less than the calls that would solve for them. */
static bool explicit_rates(void *context, double after, const mg_real *y, mg_real *out) {
    const mg_run *run = context;
    const mg_model *m = run->model;
    mg_work *w = &run->probe->w;
    w->time = mg_wide_add(run->now->w.time, after);
    for (int i = 0; i < m->states; i++)
        w->y[i] = y[i];
    m->values(w);
    m->free_series(w, 0, 1);
    for (int i = 0; i < m->states; i++)
        out[i] = w->y[MG_PAD(m->states) + i];
    return true;
}

static bool jacobian(void *context, double after, const mg_real *y, mg_real *entries) {
    mg_run *run = context;
    const mg_columns *J = &run->steppers->implicit->radau.jacobian;
    mg_expansion *f = mg_probe_after(run, after, y);
    return mg_compute_jacobian_entries(run, f, (mg_pattern){J->start, J->row}, entries) == MG_OK;
}

static mg_status lay_out_radau(mg_run *run, mg_radau *radau) {
    const mg_model *m = run->model;
    const int n = m->states, *start = m->pattern_start, *row = m->pattern_row;
    if (!start) {
        int *full_start, *full_row;
        TAKE(full_start, n + 1);
        TAKE(full_row, (size_t)n * n);
        for (int j = 0; j < n; j++) {
            full_start[j + 1] = (j + 1) * n;
            for (int i = 0; i < n; i++)
                full_row[j * n + i] = i;
        }
        start = full_start, row = full_row;
    }
    NEED(mg_lay_out_radau(radau, n, start, row, m->pattern_start != NULL, &run->arena));
    return MG_OK;
}

/* At the first implicit step, since most runs take none. */
static mg_status lay_out(mg_run *run) {
    mg_implicit *implicit;
    TAKE(implicit, 1);
    TRY(mg_lay_out_guard_samples(run, &implicit->samples, MG_STAGES + 2));
    TAKE(implicit->force_rounding, mg_largest_model(run)->solved_rows);
    TAKE(implicit->slope, run->model->states);
    TRY(lay_out_radau(run, &implicit->radau));
    run->steppers->implicit = implicit;
    return MG_OK;
}

/* The factor on a step that would bring its error to the tolerance. */
static double step_factor(double error) {
    return IMPLICIT_SAFETY * mg_rough_inverse_root(error, MG_STAGES + 1);
}

/* Solves a step, and gives its error in tolerances: infinite if there is no solution. */
static mg_status try_step(mg_run *run, double length, double *error) {
    mg_implicit *implicit = run->steppers->implicit;
    mg_radau *radau = &implicit->radau;
    const mg_radau_problem *problem = &implicit->problem;
    const mg_outcome status = mg_solve_radau_step(radau, problem, run->options.direction * length);
    *error = INFINITY;
    if (status != MG_SOLVED)
        return status == MG_OUT_OF_MEMORY ? MG_NO_MEMORY : MG_OK;
    /* After a change, the start shows what dies away before the first node. */
    const double at_start = radau->previous_step == 0 ? mg_radau_error_at(radau, problem, 0) : 0;
    *error =
        larger(START_DEFECT * at_start, mg_radau_error_at(radau, problem, MG_RADAU_CHECK_POINT));
    if (*error <= 1)
        *error = larger(*error, mg_fit_polynomials(run));
    return MG_OK;
}

/* A part of a tangent that is only rounding beside the others cuts no step. */
static double tangent_scale(const mg_run *run) {
    const mg_accuracy *a = &run->accuracy;
    const mg_real *y = run->now->w.y;
    double norm = 0;
    for (int i = 0; MG_IS_DUAL && i < run->model->states; i++) {
        const double tolerance = a->floor[i] + run->rtol * mg_size(y[i]) + a->tangent_atol;
        norm = larger(fabs(mg_tangent(y[i])) / tolerance, norm);
    }
    return MG_DUAL_SCALE + ROUNDING * norm;
}

/* Whether the step is only tried, amid those of the series. */
static bool is_trial(const mg_run *run) {
    return run->steppers->hand_over->streak == 0 && run->options.method != MG_IMPLICIT;
}

static void begin(mg_run *run) {
    mg_implicit *implicit = run->steppers->implicit;
    const mg_hand_over *hand_over = run->steppers->hand_over;
    const mg_accuracy *a = &run->accuracy;
    implicit->problem =
        (mg_radau_problem){rates,    jacobian, run,       run->now->w.y,   NULL,
                           a->floor, a->noise, run->rtol, a->tangent_atol, tangent_scale(run)};
    if (!run->model->speeds && !run->active->count)
        implicit->problem.rates = explicit_rates;
    implicit->was_cut = false;
    mg_floor_held(run, run->now);
    if (hand_over->streak == 0)
        implicit->proposal = hand_over->trial;
    if (hand_over->has_series) {
        mg_restart_radau(&implicit->radau);
        implicit->last_error = implicit->judged = 0;
        implicit->ceiling = INFINITY;
        /* A trial amid smooth motion may need a better guess than no change at all. */
        for (int i = 0; i < run->model->states; i++)
            implicit->slope[i] = rates_of(run, run->now)[i] / run->now->unit;
        if (is_trial(run))
            implicit->problem.slope = implicit->slope;
        implicit->proposal = larger(implicit->proposal, run->typical_step);
    }
}

/* Gives MG_RESTART if the series must settle the modes, or take the step. */
static mg_status polynomial(mg_run *run, mg_step *step) {
    if (!run->steppers->implicit)
        TRY(lay_out(run));
    mg_implicit *implicit = run->steppers->implicit;
    const mg_hand_over *hand_over = run->steppers->hand_over;
    if (!run->active->is_expanded)
        return MG_RESTART;
    if (mg_is_near_pole(run))
        return mg_hand_back(run);
    begin(run);
    const double horizon = mg_size(units_to(run->now, step->to) * run->now->unit),
                 rounding = ROUNDING * fabs(time_of(run->now) - run->start);
    /* After a change of mode the expansion has a series, which shows how fast any new motion is. */
    const double after_change =
        hand_over->has_series ? run->now->natural * fabs(run->now->unit) : INFINITY;
    for (int rejections = 0;; rejections++) {
        const double wanted = smaller(implicit->proposal, run->options.max_step);
        if (wanted < larger(hand_over->shortest, rounding) || rejections == MOST_ITERATIONS)
            return mg_hand_back(run);
        const double length = smaller(wanted, horizon);
        if (hand_over->has_series && horizon < hand_over->shortest && horizon < after_change)
            return mg_hand_back(run);
        /* Rounding is measured after a failure, but a trial gets no second chance. */
        if (mg_is_noise_stale(run) || (is_unit_free(run) && rejections == (is_trial(run) ? 0 : 1)))
            mg_probe_noise(run, length);
        TRY(try_step(run, length, &implicit->error));
        if (implicit->error <= 1) {
            step->arrives = length == horizon;
            /* An event within rounding of the stop time happens there. */
            step->window = step->arrives ? 1 + ROUNDING + rounding / length : 1;
            step->is_brief = length < implicit->judged;
            implicit->judged = larger(implicit->judged, length);
            return MG_OK;
        }
        if (is_trial(run))
            return mg_hand_back(run);
        run->report.rejected++;
        implicit->was_cut = true;
        const bool diverged = implicit->error == INFINITY;
        if (diverged && !hand_over->has_series)
            implicit->ceiling = CEILING * length;
        implicit->proposal =
            length * (diverged ? DIVERGED_CUT : larger(step_factor(implicit->error), DEEPEST_CUT));
        if (!(implicit->error < TRANSIENT_ERROR))
            implicit->proposal = smaller(implicit->proposal, after_change);
    }
}

/* The step is to be solved again, as a shorter one. */
static mg_status refuse(mg_run *run, double part) {
    mg_implicit *implicit = run->steppers->implicit;
    run->report.rejected++;
    implicit->proposal = part * fabs(run->now->unit);
    return run->steppers->hand_over->streak ? MG_OK : mg_hand_back(run);
}

/* Returns false if the rows are too near a singular position for that to be safe. */
static bool project_end(mg_run *run) {
    const mg_expansion *now = run->now;
    mg_expansion *next = run->next;
    mg_real *before = run->probe->w.y;
    COPY(before, next->w.y, run->model->states);
    if (mg_project(run, next) != MG_OK)
        return false;
    bool is_safe =
        !run->model->constraints ||
        (next->rank >= now->rank && next->pivot >= SINGULAR_WARNING * (now->pivot - next->pivot));
    /* The largest tolerance counts, since projection passes errors from one state to another. */
    double moved = 0, tolerance = 0;
    for (int i = 0; i < run->model->states; i++) {
        moved = larger(mg_size(next->w.y[i] - before[i]), moved);
        tolerance = larger(mg_allowance(run, next, i, run->rtol), tolerance);
    }
    return is_safe && moved <= LARGEST_PROJECTION * tolerance;
}

static mg_status attempt(mg_run *run, mg_step *step) {
    mg_implicit *implicit = run->steppers->implicit;
    mg_expansion *now = run->now, *next = run->next;
    const double at = smaller(step->crossing.at, 1);
    step->arrives &= at == 1;
    /* A pulse may have begun between the nodes. */
    if (at < 1 && mg_radau_error_at(&implicit->radau, &implicit->problem, at) > END_CHECK)
        return refuse(run, at / 2);
    TRY(mg_step_length(run, &step->crossing, at, &step->length));
    mg_move_along(run, next, now->order, step->length);
    mg_compute_errors(run, next);
    if (!project_end(run))
        return refuse(run, at / 2);
    next->unit = now->unit, next->order = 0;
    step->ready = true;
    return MG_OK;
}

static bool ends_at_pulse(const mg_run *run, const mg_step *step) {
    if (step->crossing.trigger != GUARD)
        return false;
    const mg_guard_kind kind = run->model->guard[step->crossing.index].kind;
    return kind == MG_GUARD_SATURATION || kind == MG_GUARD_POWER;
}

/* The next step's length over this one's. Gustafsson's rule expects the error's trend to go on. */
static double growth(const mg_implicit *implicit) {
    const mg_radau *radau = &implicit->radau;
    double factor = step_factor(implicit->error);
    if (implicit->last_error > 0) {
        const double trend = implicit->error / implicit->last_error;
        factor *= smaller(1, radau->step / radau->previous_step *
                                 mg_rough_inverse_root(trend, MG_STAGES + 1));
    }
    if (radau->iterations > EASY_ITERATIONS)
        factor = smaller(factor, HARD_GROWTH);
    return larger(smaller(factor, implicit->was_cut ? 1 : IMPLICIT_GROWTH), DEEPEST_CUT);
}

static mg_status accept(mg_run *run, const mg_step *step) {
    mg_implicit *implicit = run->steppers->implicit;
    const double solved = fabs(run->now->unit), taken = mg_value(step->length) * solved;
    double factor = smaller(growth(implicit), larger(implicit->ceiling / solved, 1));
    implicit->ceiling *=
        implicit->radau.iterations > QUICK_ITERATIONS ? CEILING_RISE : IMPLICIT_GROWTH;
    mg_accept_radau_step(&implicit->radau);
    if (implicit->radau.has_jacobian && factor >= 1 && factor < KEEP_FACTORS)
        factor = 1;
    /* A step that the stop time cut short says nothing against longer ones. */
    implicit->proposal = step->arrives && factor >= 1 ? larger(implicit->proposal, factor * solved)
                                                      : factor * solved;
    if (ends_at_pulse(run, step))
        implicit->proposal = smaller(implicit->proposal, IMPLICIT_GROWTH * taken);
    implicit->last_error = step->arrives ? 0 : larger(implicit->error, LEAST_TREND_ERROR);
    implicit->judged -= taken;
    run->report.implicit_steps++;
    mg_review_hand_over(run, step->to);
    return MG_OK;
}

const mg_stepper mg_implicit_stepper = {polynomial, attempt, accept, .settles_modes = true};
