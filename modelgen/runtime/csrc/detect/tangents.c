/* In dual numbers a crossing's time has a derivative, and any other step ends at a fixed time.
 * That alone makes sensitivities exact across impacts, resets and switches. */
#include "detect.h"

mg_slopes mg_slopes_at_crossing(const mg_run *run, const mg_crossing *x) {
    mg_real c[MG_ORDERS];
    mg_crossing_polynomial(run, x, c);
    return mg_series_at(c, 1, run->now->order, x->at);
}

static bool is_clean(const mg_slopes *s, double error) {
    const double slope = mg_value(s->slope);
    return slope != 0 && slope * slope > 4 * mg_value(s->half_curvature) * error;
}

/* An event that fires with another crossing sets the time, since it may make the state jump. */
static mg_crossing leading(const mg_run *run, const mg_crossing *x) {
    const mg_model *m = run->model;
    for (int i = 0; i < m->events && !(x->trigger == GUARD && x->index < m->contacts + m->events);
         i++) {
        const int g = m->contacts + i,
                  side = (run->now->w.upper[g] == 0) - (run->now->w.lower[g] == 0);
        const mg_crossing event = {GUARD, g, side, x->at, .error = error_of(run->now, g)};
        const mg_slopes s = mg_slopes_at_crossing(run, &event);
        if (mg_size(s.value) <= event.error && mg_value(s.slope) < 0 && is_clean(&s, event.error))
            return event;
    }
    return *x;
}

mg_status mg_step_length(mg_run *run, const mg_crossing *x, double at, mg_real *length) {
    const mg_expansion *f = run->now;
    if (!MG_IS_DUAL || x->trigger == NOTHING || x->trigger == APPROACH) {
        *length = mg_dual(at, -mg_tangent(f->w.time.high + f->w.time.low) / f->unit);
        return MG_OK;
    }
    const mg_crossing timed = leading(run, x);
    const mg_slopes s = mg_slopes_at_crossing(run, &timed);
    /* A slip that has just begun leaves zero with no slope but rounding's, so it keeps that time.
     */
    const bool has_just_begun =
        timed.trigger == BREAKAWAY &&
        mg_size(s.slope * s.slope) < mg_size(s.half_curvature) * timed.error;
    const bool clean = !has_just_begun && is_clean(&s, timed.error);
    *length = mg_dual(at, clean ? -mg_tangent(s.value) / mg_value(s.slope) : 0);
    const bool strikes = x->trigger == GUARD && x->index < run->model->contacts && !x->grazed;
    return strikes && !clean ? fail(run, MG_GRAZING, x->index, 0) : MG_OK;
}
