/* Follows another integrator's steps. It fits polynomials to the guards and forces along the
 * interpolant, in as many parts as their accuracy needs, and gives the loop each as a step. */
#include "chebyshev.h"
#include "steppers.h"

#define SMALLEST_PART 0x1p-40 /* of its step */
#define FORCE_FIT 10.0 /* errors: how well a force's polynomial must fit */
#define ERROR_SPREAD 100.0 /* a switch's error counts as at most this many of the part's end's */
#define RESTART_DRIFT 0.25 /* tolerances: a larger projection restarts the integrator */
#define N MG_FIT_ORDER

typedef struct mg_external {
    mg_chebyshev table;
    long long started_at; /* the count of steps when the other integrator last started */
    double series_step; /* in time: what the series allowed there */
    double *atol; /* the other integrator's */

    /* Its present step. */
    double start, end;
    double done, part; /* as fractions of it: what has been fitted, and the next part to try */
    double start_pivot;
    bool drifted; /* whether projection has moved the state off it */
    mg_real *interpolant; /* [order][padded states] */

    /* Scratch: values at the nodes, [node][padded count], and the errors of their fits. */
    mg_real *states;
    mg_guard_samples samples;
    double *guard_tails, *force_tails;
    mg_real *before, *unused_slope;
} mg_external;

mg_status mg_lay_out_external(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->steppers->external, 1);
    mg_external *s = run->steppers->external;
    TAKE_EACH((N + 1) * MG_PAD(m->states), &s->interpolant, &s->states);
    TAKE(s->atol, m->states);
    run->report.atol = s->atol;
    TAKE(s->guard_tails, m->guards);
    TAKE(s->force_tails, m->solved_rows);
    TAKE_EACH(MG_PAD(m->states), &s->before, &s->unused_slope);
    return mg_lay_out_guard_samples(run, &s->samples, N + 1);
}

/* The other integrator's atol must cover the rounding too, and not follow a state down to zero.
 * That is no part of the states' errors: over a long rest it is far more than projection leaves. */
static void set_atol(mg_run *run) {
    const mg_external *s = run->steppers->external;
    for (int i = 0; i < run->model->states; i++) {
        const double kept = run->rtol * mg_size(run->now->w.y[i]) > s->atol[i] ? 0 : s->atol[i];
        s->atol[i] =
            larger(run->scales->noise[i] * s->series_step, larger(run->scales->floor[i], kept));
    }
}

/* Its low order cannot follow a state from zero, which gets the tolerance of the series' step. */
void mg_restart_external(mg_run *run, double length) {
    mg_external *s = run->steppers->external;
    s->started_at = run->report.steps;
    s->series_step = length * fabs(run->now->unit);
    if (is_unit_free(run)) {
        mg_probe_noise(run, s->series_step);
        mg_floor_held(run, run->now);
        run->model->state_tolerances(&run->now->w, run->now->order, length, 0);
    }
    for (int i = 0; is_unit_free(run) && i < run->model->states; i++) {
        if (mg_size(run->now->w.y[i]) <= run->now->w.tolerance[i] + run->atol[i])
            run->scales->floor[i] = run->now->w.tolerance[i];
    }
    CLEAR(s->atol, run->model->states);
    set_atol(run);
}

mg_status mg_load_external_step(mg_run *run, double to, const mg_real *states) {
    const mg_model *m = run->model;
    mg_external *s = run->steppers->external;
    const int n = MG_PAD(m->states);
    for (int i = 0; i < (N + 1) * m->states; i++)
        FAIL_IF(!isfinite(mg_value(states[i])), MG_NOT_FINITE, i % m->states, 0);
    if (s->table.nodes[N] == 0)
        mg_chebyshev_nodes(&s->table);
    for (int j = 0; j <= N; j++)
        COPY(s->states + j * n, states + j * m->states, m->states);
    mg_chebyshev_fit(&s->table, s->states, m->states, n, s->interpolant, NULL);
    s->start = time_of(run->now), s->end = to;
    s->done = 0, s->part = 1;
    s->start_pivot = run->now->pivot;
    s->drifted = false;
    run->active->is_expanded = true;
    return MG_OK;
}

bool mg_has_part_left(const mg_run *run) { return run->steppers->external->done < 1; }

mg_status mg_end_external_step(mg_run *run) {
    const mg_external *s = run->steppers->external;
    if (mg_is_noise_stale(run))
        mg_probe_noise(run, s->series_step);
    mg_floor_held(run, run->now);
    set_atol(run);
    if (!run->active->is_expanded)
        return MG_RESTART;
    const double fall = s->start_pivot - run->now->pivot;
    if (mg_is_near_pole(run) ||
        (run->model->constraints && run->now->pivot < SINGULAR_WARNING * fall))
        return MG_HAND_OVER;
    const bool steady = run->report.steps - s->started_at > run->options.steady_steps;
    return s->drifted && steady ? MG_RESTART : MG_OK;
}

/* The states, guards and forces at the nodes of a part. It leaves the probe at the last node. */
static mg_status evaluate_nodes(mg_run *run, double from, double to) {
    const mg_model *m = run->model;
    mg_external *s = run->steppers->external;
    mg_expansion *f = run->probe;
    const mg_work whole = {.y = s->interpolant};
    for (int j = 0; j <= N; j++) {
        const double at = from + (to - from) * s->table.nodes[j];
        m->states_at(&whole, N, at, f->w.y, s->unused_slope);
        COPY(s->states + j * MG_PAD(m->states), f->w.y, m->states);
        if (!m->guards)
            continue;
        f->w.time = mg_wide_add((mg_wide){s->start, 0}, at * (s->end - s->start));
        mg_compute_values(run, f);
        TRY(mg_sample_guards(run, &s->samples, j));
    }
    return MG_OK;
}

/* Makes the present expansion's polynomials those of a part, given in fractions of the step. */
static mg_status fit_part(mg_run *run, double from, double to, bool *accurate) {
    const mg_model *m = run->model;
    const mg_external *s = run->steppers->external;
    const int guards = MG_PAD(m->guards);
    mg_expansion *now = run->now, *end = run->probe;
    TRY(evaluate_nodes(run, from, to));
    now->order = N;
    now->unit = (to - from) * (s->end - s->start);
    mg_chebyshev_fit(&s->table, s->states, m->states, MG_PAD(m->states), now->w.y, NULL);
    /* A root's value is watched only because a series would carry it on below zero. */
    for (int g = switch_guard(m, m->switches); g < m->free_guards; g++)
        for (int j = 0; j <= N && m->guard[g].kind == MG_GUARD_ROOT; j++)
            s->samples.guards[j * guards + g] = 1;
    mg_chebyshev_fit(&s->table, s->samples.guards, m->guards, guards, now->w.guard, s->guard_tails);
    if (has_watched_forces(run))
        mg_chebyshev_fit(&s->table, s->samples.forces, m->solved_rows, MG_PAD(m->solved_rows),
                         now->w.force, s->force_tails);
    /* At a root's singular point the bound on a switch's error says nothing of the whole part. */
    if (m->switches)
        mg_compute_errors(run, end);
    for (int g = switch_guard(m, 0); g < switch_guard(m, m->switches); g++)
        now->w.error[g] = smaller(ERROR_SPREAD * error_of(end, g), error_of(now, g));
    mg_set_tolerances(run, now);
    *accurate = true;
    for (int g = 0; g < m->guards; g++)
        *accurate &= !(s->guard_tails[g] > now->w.guard_tolerance[g]);
    for (int a = first_watched_row(run); a < run->active->count; a++) {
        const int row = run->active->rows[a];
        *accurate &= !(s->force_tails[row] > FORCE_FIT * now->w.force_error[row]);
    }
    return MG_OK;
}

static mg_status polynomial(mg_run *run, mg_step *step) {
    mg_external *s = run->steppers->external;
    if (!run->active->is_expanded)
        return MG_RESTART;
    s->part = smaller(s->part, 1 - s->done);
    for (;; s->part /= 2) {
        bool accurate;
        TRY(fit_part(run, s->done, s->done + s->part, &accurate));
        if (accurate || s->part < SMALLEST_PART)
            break;
    }
    s->done += s->part;
    s->part *= 2;
    step->window = 1;
    return MG_OK;
}

static mg_status attempt(mg_run *run, mg_step *step) {
    const mg_model *m = run->model;
    mg_external *s = run->steppers->external;
    mg_expansion *now = run->now, *next = run->next;
    const double length = smaller(step->crossing.at, 1),
                 end = s->done < 1 ? s->start + s->done * (s->end - s->start) : s->end;
    next->w.time = length < 1 ? mg_wide_add(now->w.time, length * now->unit) : (mg_wide){end, 0};
    mg_states_at(run, N, length, next->w.y);
    mg_move_forces(run, next, length);
    COPY(s->before, next->w.y, m->states);
    mg_compute_values(run, next);
    mg_compute_errors(run, next);
    TRY(mg_project(run, next));
    for (int i = 0; i < m->states; i++)
        s->drifted |= mg_size(next->w.y[i] - s->before[i]) >
                      RESTART_DRIFT * larger(s->atol[i], mg_allowance(run, next, i, run->rtol));
    step->length = length;
    step->ready = true;
    return MG_OK;
}

const mg_stepper mg_external_stepper = {polynomial, attempt, NULL, .settles_modes = false};
