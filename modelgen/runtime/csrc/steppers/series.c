/* Expanding the motion, and reading from the series how far it holds. */
#include <stdint.h>

#include "taylor.h"

#define OVERFLOWING 1e60 /* a term this large before an infinite one asks for a smaller unit */
#define SMALLER_UNIT 0x1p-24 /* by this factor */
#define MAX_RESCALINGS 12 /* at most this often */

void mg_set_tolerances(mg_run *run, mg_expansion *f) {
    if (has_watched_forces(run))
        mg_compute_force_errors(run, f);
    const mg_model *m = run->model;
    /* A run may start where another stopped, on an event within the rounding of its last step. */
    const bool is_first = is_unit_free(run) && f == run->now && !run->report.steps && f->order;
    for (int g = m->contacts; is_first && g < switch_guard(m, m->switches); g++) {
        const double rate = mg_size(f->w.guard[MG_PAD(m->guards) + g] / f->unit);
        f->w.error[g] = larger(rate < INFINITY ? ROUNDING * run->span * rate : 0, error_of(f, g));
    }
    m->guard_tolerances(&f->w, watched_guards(run));
    /* A denominator's error is only its rounding, and it need not be followed so closely. */
    for (int g = switch_guard(m, m->switches); g < m->free_guards; g++) {
        if (m->guard[g].kind == MG_GUARD_POWER && m->guard[g].setting < 0)
            f->w.guard_tolerance[g] +=
                run->rtol * (fabs(guard_of(f, g)) + mg_size(f->w.guard[MG_PAD(m->guards) + g]));
    }
}

double mg_natural_step(const mg_run *run, const mg_expansion *f, int order) {
    const mg_model *m = run->model;
    const double step =
        STEP_SAFETY * mg_step_within(m->tail(&f->w, order, watched_guards(run)), order);
    if (!is_held(run) && m->free_degree && order >= m->free_degree)
        return isnan(step) ? step : INFINITY; /* the series are whole */
    if (!has_watched_forces(run))
        return step;
    const mg_real *last = f->w.force + (order - 1) * MG_PAD(m->solved_rows),
                  *before = last - MG_PAD(m->solved_rows);
    mg_tail forces = {0, 0};
    double poison = 0;
    for (int a = first_watched_row(run); a < run->active->count; a++) {
        const int row = run->active->rows[a];
        forces.last = larger(mg_size(last[row]) / f->w.force_error[row], forces.last);
        forces.before_last =
            larger(mg_size(before[row]) / f->w.force_error[row], forces.before_last);
        poison += 0 * (mg_value(last[row]) + mg_value(before[row]));
    }
    const double held = smaller(STEP_SAFETY * mg_step_within(forces, order - 1), f->force_reach);
    return smaller(held, step) + poison;
}

/* A state's size is that over the step, which in turn follows from the tolerances. */
static double find_natural_step(mg_run *run, mg_expansion *f) {
    if (!is_unit_free(run))
        return mg_natural_step(run, f, f->order);
    mg_floor_newborn(run, f);
    mg_floor_held(run, f);
    if (mg_is_noise_stale(run))
        mg_measure_noise(run, f, fabs(f->unit));
    double length, natural = 1;
    do {
        length = natural;
        run->model->state_tolerances(&f->w, f->order, length, length * fabs(f->unit));
        natural = mg_natural_step(run, f, f->order);
    } while (natural < length / 2 && natural > 0);
    return natural;
}

/* Drops each series' terms from its first that is not finite. Returns whether any overflowed. */
static bool truncate_series(mg_real *series, int count, int terms) {
    const int stride = MG_PAD(count);
    bool overflowed = false;
    for (int i = 0; i < count; i++) {
        int k = 1;
        while (k < terms && isfinite(mg_value(series[k * stride + i])))
            k++;
        if (k < terms && k > 2 && mg_size(series[(k - 1) * stride + i]) > OVERFLOWING)
            overflowed = true;
        for (; k < terms; k++)
            series[k * stride + i] = 0;
    }
    return overflowed;
}

/* Where a root or a power leaves no full series, the finite terms serve, and the check at the end
 * of the step sizes it. A switch in a branch that is not taken may have no value at all. */
static mg_status repair(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    for (int attempt = 0;; attempt++) {
        TRY(mg_check_rates(run, f));
        bool overflowed = truncate_series(f->w.y, m->states, f->order + 1);
        overflowed |= truncate_series(f->w.guard, m->guards, f->order + 1);
        overflowed |= truncate_series(f->w.force, m->solved_rows, f->order);
        if (!overflowed || attempt == MAX_RESCALINGS)
            break;
        mg_compute_series(run, f, f->order, f->unit * SMALLER_UNIT);
    }
    for (int g = 0; g < m->contacts + m->events; g++) {
        const bool matters = g >= m->contacts || mg_value(f->w.armed[g]) != 0;
        FAIL_IF(isnan(guard_of(f, g)) && matters, MG_GUARD_NOT_FINITE, g, 0);
    }
    mg_set_tolerances(run, f);
    /* A guard with no value takes no part, and must not hide the others' tails. */
    mg_real *values = run->steppers->taylor->guard_values;
    COPY(values, f->w.guard, m->guards);
    for (int g = 0; g < m->guards; g++) {
        if (!isfinite(mg_value(values[g])))
            f->w.guard[g] = 0;
    }
    f->natural = find_natural_step(run, f);
    COPY(f->w.guard, values, m->guards);
    if (isnan(f->natural))
        f->natural = INFINITY;
    return MG_OK;
}

/* Units are powers of two, so they cost no rounding. */
mg_status mg_expand(mg_run *run, mg_expansion *f, double unit) {
    union {
        double real;
        uint64_t bits;
    } rounded = {larger(fabs(unit), DBL_MIN)};
    rounded.bits &= 0x7ff0000000000000u;
    const int degree = is_held(run) ? 0 : run->model->free_degree,
              order = degree && degree < run->report.order ? degree : run->report.order;
    mg_compute_series(run, f, order, run->options.direction * rounded.real);
    mg_set_tolerances(run, f);
    f->natural = find_natural_step(run, f);
    const bool was_refined = run->dynamics->refines;
    run->dynamics->refines =
        mg_needs_refining(run, f, smaller(f->natural * rounded.real, run->span));
    if (run->dynamics->refines && !was_refined)
        return mg_expand(run, f, unit);
    return isnan(f->natural) ? repair(run, f) : MG_OK;
}
