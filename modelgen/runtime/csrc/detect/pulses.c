/* Far from a narrow pulse a series shows no sign of it. So what is inside the pulse's function may
 * come only part of the way in one step. These guards end steps, and do nothing else. */
#include "detect.h"

/* Of its level: how far an exponential's argument may come in at once. */
#define SATURATION_STEP 0.2
#define SATURATION_RATIO 1e-6 /* and never to less than this part, which rounding would hide */
#define POWER_STEP 8.0 /* the logarithm of how much a power may grow at once */
#define FLAT_POWER 32.0 /* minus the logarithm of a power that is as good as zero */
#define POLE_STEP 0.25 /* the part of itself that a denominator may shrink to at once */

static void limit_saturation(mg_run *run, int guard) {
    mg_work *w = &run->now->w;
    const double u = mg_value(w->guard[guard]), level = run->model->guard[guard].setting;
    const double limit =
        larger(smaller(fabs(u), level) - SATURATION_STEP * level, SATURATION_RATIO * fabs(u));
    const bool flat =
        fabs(u) > level / 2 && isfinite(u) && fabs(u) - limit > APART * error_of(run->now, guard);
    w->lower[guard] = flat && u > 0 ? limit : -INFINITY;
    w->upper[guard] = flat && u < 0 ? -limit : INFINITY;
}

/* Whether a change in a guard is lost in its error. Time has twice a double's digits. */
static bool is_blurred(const mg_run *run, int guard, double change) {
    const mg_expansion *f = run->now;
    const double rate = mg_size(f->w.guard[MG_PAD(run->model->guards) + guard] / f->unit);
    return !(fabs(change) > APART * error_of(f, guard) + ROUNDING * ROUNDING * run->span * rate);
}

/* Whether a denominator passes straight through zero within the step, and is that of a 0 / 0: a
 * rate is losing digits, and the series' last terms show no more of a pole than that rounding. */
static bool is_removable(mg_run *run, int guard) {
    mg_expansion *f = run->now;
    const int n = run->model->states;
    const mg_slopes u = mg_series_at(f->w.guard + guard, MG_PAD(run->model->guards), 2, 0);
    const double units = -mg_value(u.value / u.slope), unit = fabs(f->unit);
    if (!(f->is_series && units > 0 && units < f->natural) ||
        mg_size(u.half_curvature / u.value) * units * units > POLE_STEP / 2)
        return false;
    const mg_real *error = mg_find_rate_errors(run, f, unit), *last = f->w.y + f->order * MG_PAD(n);
    const double reach = f->order * pow(units, f->order - 1);
    bool is_smooth = true;
    for (int i = 0; i < n; i++)
        is_smooth &= mg_size(last[i]) * reach <= FLAT * mg_value(error[i]) * unit;
    return is_smooth && mg_is_losing_digits(run, f);
}

static void limit_power(mg_run *run, int guard) {
    mg_work *w = &run->now->w;
    const double u = mg_value(w->guard[guard]), n = run->model->guard[guard].setting,
                 blur = APART * mg_value(w->error[guard]);
    mg_bound(w, guard, 0);
    if (n > 0) {
        w->upper[guard] = larger(fabs(u) * exp(POWER_STEP / n) + blur, exp(-FLAT_POWER / n));
        w->lower[guard] = -w->upper[guard];
        return;
    }
    const double limit = u * larger(1 + POWER_STEP / n, POLE_STEP);
    if (!is_blurred(run, guard, u - limit) && isfinite(u) && !is_removable(run, guard))
        (u > 0 ? w->lower : w->upper)[guard] = limit;
}

void mg_limit_pulses(mg_run *run) {
    const mg_model *m = run->model;
    for (int g = switch_guard(m, m->switches); g < m->free_guards; g++) {
        if (m->guard[g].kind == MG_GUARD_SATURATION)
            limit_saturation(run, g);
        if (m->guard[g].kind == MG_GUARD_POWER)
            limit_power(run, g);
    }
}

/* Whether a rate grows as the inverse of a denominator that is about to vanish in this many units.
 * A power of the time left has terms whose ratios lie near the inverse of that time. */
static bool has_pole_in(mg_run *run, double units) {
    const int n = run->model->states;
    const double unit = fabs(run->now->unit);
    const mg_real *y = rates_of(run, run->now), *error = mg_find_rate_errors(run, run->now, unit);
    bool any = false;
    for (int i = 0; i < n; i++, y++) {
        const double growth = 2 * mg_value(y[MG_PAD(n)]) / mg_value(y[0]) * units,
                     next = mg_value(y[2 * MG_PAD(n)]) / mg_value(y[MG_PAD(n)]) * units;
        any |= growth > 1 - POLE_STEP && next > POLE_STEP && next < growth + 1 &&
               mg_size(y[0]) > FLAT * mg_value(error[i]) * unit; /* 0 / 0 has one of rounding */
    }
    return any;
}

static bool is_vanishing(const mg_run *run, int guard) {
    const mg_guard_info *info = &run->model->guard[guard];
    return info->kind == MG_GUARD_POWER && info->setting < 0 &&
           is_blurred(run, guard, guard_of(run->now, guard) * POLE_STEP * POLE_STEP);
}

bool mg_is_near_pole(const mg_run *run) {
    bool any = false;
    for (int g = switch_guard(run->model, run->model->switches); g < run->model->free_guards; g++)
        any |= guard_of(run->now, g) != 0 && is_vanishing(run, g);
    return any;
}

bool mg_is_at_pole(mg_run *run) {
    const mg_model *m = run->model;
    for (int g = switch_guard(m, m->switches); g < m->free_guards; g++) {
        if (!is_vanishing(run, g))
            continue;
        const mg_slopes u = mg_guard_at(run, run->now, g, 0);
        const double units = -mg_value(u.value / u.slope);
        /* One that dies away exponentially, or turns back, never gets there. */
        const bool arrives = mg_value(u.half_curvature / u.value) * units * units < POLE_STEP;
        if (units > 0 && arrives && has_pole_in(run, units))
            return true;
    }
    return false;
}
