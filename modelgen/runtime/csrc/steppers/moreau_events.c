/* The crossings that a fixed step watches: the user's events, and corners of the Lagrangian. One is
 * seen if its guard is past its bound by the end of the step. */
#include "moreau.h"

/* One bound of one guard. */
typedef struct {
    int guard, side;
    double bound, error;
} limit;

/* Above zero until the crossing. */
static double room_in(const mg_expansion *f, const limit *l) {
    return l->side * (l->bound - guard_of(f, l->guard));
}

static const mg_expansion *probe_at(mg_run *run, double part) {
    mg_move_along_step(run, run->probe, part);
    mg_compute_fresh_values(run, run->probe);
    return run->probe;
}

/* By the Illinois method, on the guard itself. Returns false if the change of sign is a jump, and
 * then leaves `at` just past it. */
static bool find_root(mg_run *run, const limit *l, double room_at_end, double *at) {
    double ends[2] = {0, *at}, rooms[2] = {room_in(run->now, l), room_at_end}, miss = room_at_end;
    for (int i = 0, last = -1; i < MOST_ITERATIONS && fabs(miss) > l->error; i++) {
        *at = ends[0] + (ends[1] - ends[0]) * rooms[0] / (rooms[0] - rooms[1]);
        miss = room_in(probe_at(run, *at), l);
        const int moved = !(miss > 0);
        ends[moved] = *at, rooms[moved] = miss;
        rooms[!moved] /= moved == last ? 2 : 1;
        last = moved;
    }
    if (!(fabs(miss) <= l->error))
        *at = ends[1];
    return fabs(miss) <= l->error;
}

/* Whether a guard keeps its side until the impacts at the step's end. It moves the probe. */
static bool is_crossed_by_impact(mg_run *run, const limit *l, const mg_step *step) {
    return run->steppers->moreau->has_impact && step->window == 1 &&
           room_in(probe_at(run, 1 - ROUNDING), l) > l->error;
}

/* Ends the window where the guard leaves its bounds, if it does. The probe is at the window's end,
 * before and after. */
static void watch(mg_run *run, int guard, mg_step *step) {
    const mg_work *w = &run->now->w;
    for (int side = -1; side <= 1 && step->crossing.at > 0; side += 2) {
        const limit l = {guard, side, (side < 0 ? w->lower : w->upper)[guard],
                         error_of(run->now, guard)};
        const bool starts_clear = room_in(run->now, &l) > l.error;
        const double room = room_in(run->probe, &l);
        /* An impact may turn a body back from a corner that it only reaches. */
        const bool is_event = guard < switch_guard(run->model, 0);
        if (!(starts_clear && is_event ? room <= l.error : room < -DEEP * l.error))
            continue;
        const bool is_root = !starts_clear || (is_event && is_crossed_by_impact(run, &l, step)) ||
                             find_root(run, &l, room, &step->window);
        const mg_crossing x = {GUARD, guard, side, starts_clear * step->window, .error = l.error};
        step->crossing = is_root ? x : NO_CROSSING;
        probe_at(run, step->window);
    }
}

mg_status mg_find_stepped_crossing(mg_run *run, mg_step *step) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    const int stride = MG_PAD(m->guards);
    mg_compute_fresh_values(run, run->now);
    mg_refresh_switches(run);
    const mg_work *end = &probe_at(run, 1)->w;
    for (int g = m->contacts; g < switch_guard(m, m->switches); g++) {
        w->guard[stride + g] = end->guard[g] - w->guard[g];
        w->guard[MG_MOREAU_ORDER * stride + g] = 0;
        if (g < m->contacts + m->events && isnan(mg_value(w->guard[stride + g])))
            return fail(run, MG_GUARD_NOT_FINITE, g, 0);
    }
    mg_decide_events(run, 1);
    /* Forces are constant through a step, so their events fire only as they jump. */
    mg_find_jumped_events(run, &step->crossing);
    for (int i = 0; i < m->events; i++) {
        if (!m->event[i].is_clock && !m->event[i].is_on_force)
            watch(run, m->contacts + i, step);
    }
    for (int k = 0; k < m->discontinuities; k++)
        watch(run, switch_guard(m, m->discontinuity[k]), step);
    return MG_OK;
}
