/* In dual numbers a crossing's time has a derivative, and any other step ends at a fixed time.
 * That alone makes sensitivities exact across impacts, resets and switches. What happens together
 * may still have times with different derivatives, and each is acted on at its own. */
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

mg_status mg_step_length(mg_run *run, const mg_crossing *x, double at, mg_real *length) {
    const mg_expansion *f = run->now;
    if (!MG_IS_DUAL || x->trigger == NOTHING || x->trigger == APPROACH) {
        *length = mg_dual(at, -mg_tangent(f->w.time.high + f->w.time.low) / f->unit);
        return MG_OK;
    }
    const mg_slopes s = mg_slopes_at_crossing(run, x);
    /* A slip that has just begun leaves zero with no slope but rounding's, so it keeps that time.
     */
    const bool has_just_begun = x->trigger == BREAKAWAY &&
                                mg_size(s.slope * s.slope) < mg_size(s.half_curvature) * x->error;
    const bool clean = !has_just_begun && is_clean(&s, x->error);
    *length = mg_dual(at, clean ? -mg_tangent(s.value) / mg_value(s.slope) : 0);
    const bool strikes = x->trigger == GUARD && x->index < run->model->contacts && !x->grazed;
    return strikes && !clean ? fail(run, MG_GRAZING, x->index, 0) : MG_OK;
}

double mg_time_tangent(const mg_run *run, const mg_crossing *x) {
    const mg_expansion *f = run->now;
    const mg_slopes s = mg_slopes_at_crossing(run, x);
    const bool is_there = mg_size(s.value) <= DEEP * x->error && mg_value(s.slope) < 0;
    return is_there && is_clean(&s, x->error)
               ? mg_tangent(f->w.time.high + f->w.time.low) -
                     mg_tangent(s.value) / mg_value(s.slope) * f->unit
               : NAN;
}

mg_status mg_retime(mg_run *run, double tangent) {
    mg_expansion *now = run->now;
    const double present = mg_tangent(now->w.time.high + now->w.time.low);
    if (!MG_IS_DUAL || !(fabs(tangent - present) > CONSISTENT * fabs(present)))
        return MG_OK;
    const mg_real delay = mg_dual(0, tangent - present);
    TRY(mg_probe_rates(run));
    for (int i = 0; i < run->model->states; i++)
        now->w.y[i] += delay * rates_of(run, run->probe)[i];
    now->w.time.high += delay;
    mg_compute_values(run, now);
    return MG_OK;
}
