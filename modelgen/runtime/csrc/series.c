/* Expanding the motion, and reading from the series how far it holds. */
#include <stdint.h>

#include "run.h"

#define SMALLER_UNIT 0x1p-24
#define MAX_RESCALINGS 12

int mg_choose_order(const mg_model *m, double tolerance) {
    (void)m;
    const int order = (int)ceil(1 - log(tolerance) / 2);
    return order < 6 ? 6 : order > MG_MAX_ORDER ? MG_MAX_ORDER : order;
}

/* Multipliers are judged against the largest force in play, each in its own row's units. */
static void set_force_errors(mg_run *run, mg_frame *f) {
    const mg_model *m = run->model;
    const int n = m->speeds;
    const double relative = FORCE_ERROR * larger(run->options.rtol, FORCE_ROUNDING);
    double largest = DBL_MIN;
    for (int j = 0; j < n; j++)
        largest = larger(mg_size(f->w.y[MG_PAD(m->states) + m->speed_state[j]]) /
                             (fabs(f->unit) * f->scale[j]),
                         largest);
    for (int a = 0; a < run->active_count; a++) {
        const int row = run->active_rows[a];
        const mg_real *B =
            (m->row[row].kind == MG_ROW_SLIDING ? f->w.push : f->w.gradient) + row * MG_PAD(n);
        double length = DBL_MIN, size = 0;
        for (int j = 0; j < n; j++)
            length += mg_size(B[j]) * f->scale[j];
        for (int k = 0; k < 3 && k < f->order; k++)
            size += mg_size(f->w.force[k * MG_PAD(m->solved_rows) + row]);
        largest = larger(size * length, largest);
        f->force_error[row] = length;
    }
    for (int a = 0; a < run->active_count; a++) {
        const int row = run->active_rows[a];
        f->force_error[row] = m->row[row].kind == MG_ROW_SLIDING
                                  ? relative
                                  : larger(relative * largest / f->force_error[row], SMALLEST_ATOL);
    }
    for (int g = m->free_guards; g < m->guards; g++) {
        const mg_contact *c = &run->contact[m->guard[g].owner];
        const bool matters = c->state == CLOSED && c->has_friction;
        f->error[g] = matters || (c->logged_closed && c->has_friction)
                          ? mg_velocity_error(run, f, c->tangent_row)
                          : INFINITY;
    }
}

void mg_set_tolerances(mg_run *run, mg_frame *f) {
    const mg_model *m = run->model;
    if (run->active_count > m->constraints) {
        set_force_errors(run, f);
    } else {
        for (int g = m->free_guards; g < m->guards; g++)
            f->error[g] = INFINITY;
    }
    /* Its error alone is zero for a guard such as x^2 at x = 0. */
    const double relative = larger(smaller(run->options.rtol, run->time_error), ROUNDING);
    const int stride = MG_PAD(m->guards);
    const mg_real *c = f->w.guard;
    for (int g = 0; g < m->guards; g++) {
        const double size = mg_size(c[g]) + mg_size(c[stride + g]) + mg_size(c[2 * stride + g]);
        f->guard_tolerance[g] = mg_value(f->error[g]) + SMALLEST_ATOL + relative * size;
    }
}

/* x^(-1/order) to about a percent, which is all that a step size needs, without calling pow. */
static double rough_inverse_root(double x, int order) {
    if (!(x > DBL_MIN))
        return INFINITY;
    union {
        double real;
        int64_t bits;
    } number = {x};
    const double one = 0x3ffp52, straight = ((double)number.bits - one) * 0x1p-52;
    const double power = -(straight + 0.043) / order,
                 part = power - (double)(int)(power + 1024) + 1024;
    number.bits = (int64_t)((power - 0.344 * part * (1 - part)) * 0x1p52 + one);
    return number.real;
}

typedef struct {
    double last, before_last; /* the largest of these terms, in tolerances */
    double poison;            /* NaN if any is not finite */
} tail;

static inline void measure(tail *t, const mg_real *series, int stride, int order, int count,
                           const double *tolerance, double rtol) {
    const mg_real *last = series + order * stride, *before = last - stride;
    for (int i = 0; i < count; i++) {
        const double weight = 1 / tolerance[i];
        double a = mg_size(last[i]) * weight, b = mg_size(before[i]) * weight;
#ifdef MG_DUAL
        const double tangent_weight =
            1 / (tolerance[i] * MG_DUAL_SCALE + rtol * fabs(mg_tangent(series[i])) + DBL_MIN);
        if (rtol > 0)
            a += fabs(mg_tangent(last[i])) * tangent_weight,
                b += fabs(mg_tangent(before[i])) * tangent_weight;
#endif
        t->last = larger(a, t->last);
        t->before_last = larger(b, t->before_last);
        t->poison += 0 * (mg_value(last[i]) + mg_value(before[i]));
    }
    (void)rtol;
}

/* NaN if the series does not end in finite terms. */
double mg_natural_step(const mg_run *run, const mg_frame *f, bool with_states) {
    const mg_model *m = run->model;
    const int order = f->order;
    tail t = {0, 0, 0}, forces = {0, 0, 0};
    if (with_states)
        measure(&t, f->w.y, MG_PAD(m->states), order, m->states, f->tolerance, run->options.rtol);
    measure(&t, f->w.guard, MG_PAD(m->guards), order,
            run->active_count ? m->guards : m->free_guards, f->guard_tolerance, 0);
    double step =
        smaller(rough_inverse_root(t.last, order), rough_inverse_root(t.before_last, order - 1));
    if (run->active_count > m->constraints) {
        for (int a = m->constraints; a < run->active_count; a++) {
            const int row = run->active_rows[a];
            measure(&forces, f->w.force + row, MG_PAD(m->solved_rows), order - 1, 1,
                    f->force_error + row, 0);
        }
        step = smaller(step, smaller(rough_inverse_root(forces.last, order - 1),
                                     rough_inverse_root(forces.before_last, order - 2)));
    }
    return STEP_SAFETY * step + t.poison + forces.poison;
}

/* Drops each series' terms from its first that is not finite. Returns whether one had overflowed.
 */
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
static mg_status repair(mg_run *run, mg_frame *f) {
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
        if (isnan(mg_value(f->w.guard[g])) && matters)
            return fail(run, MG_GUARD_NOT_FINITE, g, 0);
    }
    mg_set_tolerances(run, f);
    f->natural = mg_natural_step(run, f, true);
    if (isnan(f->natural))
        f->natural = INFINITY;
    return MG_OK;
}

/* The frame has its values, errors and solver. Units are powers of two, so they cost no rounding.
 */
mg_status mg_expand(mg_run *run, mg_frame *f, double unit) {
    union {
        double real;
        uint64_t bits;
    } rounded = {larger(fabs(unit), DBL_MIN)};
    rounded.bits &= 0x7ff0000000000000u;
    mg_compute_series(run, f, run->report.order, run->options.direction * rounded.real);
    mg_set_tolerances(run, f);
    f->natural = mg_natural_step(run, f, true);
    double poison = f->natural;
    for (int g = 0; g < run->model->contacts + run->model->events; g++)
        poison += 0 * mg_value(f->w.guard[g]);
    for (int i = 0; i < run->model->states; i++)
        poison += 0 * mg_value(f->w.y[MG_PAD(run->model->states) + i]);
    return isnan(poison) ? repair(run, f) : MG_OK;
}

/* Every so often, asks whether the steps will ever get there. */
mg_status mg_review_progress(mg_run *run, double length, double to) {
    const mg_frame *f = run->now;
    const int n = run->model->states;
    const double step = fabs(time_of(f) - run->reviewed_at) / STEPS_PER_REVIEW,
                 to_go = fabs(to - time_of(f)) / step;
    run->reviewed_at = time_of(f);
    double third = 0;
    for (int i = 0; i < n; i++)
        third = larger(mg_size(f->w.y[3 * MG_PAD(n) + i]) / f->tolerance[i], third);
    third *= length * length * length;
    const bool pinned = length > f->natural / 2 &&
                        third < smaller(STIFF_TERM, 1e-3 / run->options.rtol) &&
                        !run->model->is_linkage;
    const bool slow = (pinned && to_go > STIFF_STEPS) ||
                      (to_go > HOPELESS_STEPS && run->report.events == run->reviewed_events);
    run->reviewed_events = run->report.events;
    run->stiff_reviews = slow ? run->stiff_reviews + 1 : 0;
    if (run->stiff_reviews < STIFF_REVIEWS)
        return MG_OK;
    return pinned ? fail(run, MG_STIFF, 0, step) : mg_explain_collapse(run, MG_OK);
}

bool mg_is_at_rest(mg_run *run, double window) {
    const mg_model *m = run->model;
    const mg_frame *f = run->now;
    const int stride = MG_PAD(m->states),
              count = m->coordinates ? m->coordinates + m->speeds : m->states;
    bool still = true;
    for (int i = 0; i < count && i < m->states; i++) {
        const double rate = mg_size(f->w.y[stride + i]) / fabs(f->unit);
        run->fastest[i] = larger(run->fastest[i], rate);
        double moved = 0;
        for (int k = f->order; k > 0; k--)
            moved = (moved + mg_size(f->w.y[k * stride + i])) * window;
        const double noise =
            AT_REST * (run->atol[i] + larger(run->options.rtol, FORCE_ROUNDING) * run->fastest[i]);
        still &=
            rate <= noise && moved <= AT_REST * f->tolerance[i] + noise * window * fabs(f->unit);
    }
    return still;
}
