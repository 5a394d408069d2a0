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
    /* Time has twice a double's digits. Past those, a removable 0 / 0 is stepped over. */
    const double rate = mg_size(w->guard[MG_PAD(run->model->guards) + guard] / run->now->unit);
    if (fabs(u - limit) > blur + ROUNDING * ROUNDING * run->span * rate && isfinite(u))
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
