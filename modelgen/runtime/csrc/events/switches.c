/* The modes of Piecewise, Abs, floor, tables and their like. */
#include "events.h"

void mg_allow_nudge(mg_run *run, mg_real at) {
    const mg_expansion *f = run->now;
    mg_nudge *nudge = &run->events->nudge;
    mg_states_at(run, f->order, at, nudge->y);
    nudge->time = mg_wide_add(f->w.time, at * f->unit);
    nudge->allowed = true;
}

/* Whether a switch has come to stand exactly on a bound that its mode excludes, as floor(t) > 0
 * does. No crossing will ever tell it so. One that then takes the same side again keeps it until
 * something changes, as for a body at the foot of a ramp. */
static bool is_stranded(mg_run *run, int index) {
    const mg_model *m = run->model;
    const mg_work *w = &run->now->w;
    const int g = switch_guard(m, index);
    mg_switch *s = &run->active->switches[index];
    const double u = mg_value(w->guard[g]);
    if (m->guard[g].kind == MG_GUARD_STAIR ? !(u >= w->upper[g] - ROUNDING * fabs(u))
                                           : u != 0 || w->mode[index] == 0)
        return false;
    if (s->sliding || s->discontinuity >= 0 || s->stranded_at >= run->events->changed_at)
        return false;
    for (int k = 1; k <= run->now->order; k++) {
        if (mg_value(w->guard[k * MG_PAD(m->guards) + g]) != 0)
            return false;
    }
    s->stranded_at = run->contacts->instant;
    return true;
}

/* Whether a force has jumped a switch out of the mode that it was given before the solve. */
static bool is_overtaken(const mg_run *run, int index) {
    const int g = switch_guard(run->model, index);
    const double u = guard_of(run->now, g), slack = DEEP * APART * error_of(run->now, g);
    return run->model->senses_forces &&
           (u < run->now->w.lower[g] - slack || u > run->now->w.upper[g] + slack);
}

/* A switch on zero takes the side that it is heading for. Returns whether any did. */
bool mg_decide_switches(mg_run *run, double window) {
    const mg_model *m = run->model;
    double *mode = run->now->w.mode;
    mg_bound_switches(run);
    for (int i = 0; i < m->switches; i++) {
        const int g = switch_guard(m, i);
        if (run->active->is_expanded && (is_stranded(run, i) || is_overtaken(run, i))) {
            mode[i] = NAN;
            run->active->is_expanded = false;
            break;
        }
        if (run->contacts->is_starting && is_stair(run, i) && run->active->is_expanded &&
            guard_of(run->now, g) == run->now->w.lower[g] &&
            mg_value(mg_guard_at(run, run->now, g, 0).slope) < 0) {
            mode[i]--; /* a start on a knot takes the piece that it is heading for */
            run->active->is_expanded = false;
        }
        if (!mg_is_undecided(run, mode, i))
            continue;
        mode[i] = mg_leading_sign(run, g, window);
        if (mode[i] == 0)
            continue;
        /* A base such as |x| only seems to turn negative, until its own switch flips. */
        if (m->guard[g].kind == MG_GUARD_BASE && mode[i] != m->guard[g].setting &&
            mg_force_switch(run))
            mode[i] = 0;
        run->active->is_expanded = false;
        const double blur = error_of(run->now, g) / mg_size(mg_guard_at(run, run->now, g, 0).slope);
        if (blur < SHORTEST_WINDOW * window)
            mg_allow_nudge(run, blur);
    }
    return !run->active->is_expanded;
}

static mg_status start_sliding(mg_run *run, int index) {
    const mg_model *m = run->model;
    mg_switch *s = &run->active->switches[index];
    for (int other = 0; other < m->switches; other++) {
        const mg_switch *o = &run->active->switches[other];
        if (o->sliding && m->row[s->row].coupled && m->row[o->row].coupled)
            return fail(run, MG_CHATTER, switch_guard(m, index), 0);
    }
    s->sliding = true;
    run->now->w.mode[index] = 1;
    mg_update_rows(run);
    return MG_OK;
}

void mg_turn(mg_run *run, int index, int side) {
    run->now->w.mode[index] = is_stair(run, index) ? run->now->w.mode[index] + side : side;
}

/* The bound that a switch is on and is leaving by, `at` units along an expansion; or 0. */
static int leaving_side(const mg_run *run, const mg_expansion *f, int index, double at) {
    const mg_work *w = &run->now->w;
    const int g = switch_guard(run->model, index);
    const mg_switch *s = &run->active->switches[index];
    const double u = mg_value(w->guard[g]), error = mg_value(w->error[g]), near = error / DEEP;
    const bool on_zero = mg_is_undecided(run, w->mode, index) && fabs(u) <= near,
               at_upper = on_zero || u >= w->upper[g] - near,
               at_lower = on_zero || u <= w->lower[g] + near;
    if (!(at_upper || at_lower) || run->model->guard[g].kind == MG_GUARD_BASE || s->sliding ||
        s->discontinuity >= 0)
        return 0;
    const double change = mg_guard_change(run, f, g, at);
    return (at_upper && change > error) - (at_lower && -change > error);
}

/* Whether a switch has come from afar, at a time whose derivative is not the present one's. */
static bool has_own_time(const mg_run *run, const mg_crossing *x, int guard) {
    return fabs(mg_tangent(run->now->w.guard[guard])) > TANGENT_ATOL * MG_DUAL_SCALE && x->at > 0 &&
           fabs(guard_of(run->now, guard) - guard_of(run->next, guard)) >
               JUMPED * error_of(run->now, guard);
}

void mg_turn_simultaneous(mg_run *run, const mg_crossing *x) {
    for (int i = 0; i < run->model->switches; i++) {
        const int g = switch_guard(run->model, i),
                  side = leaving_side(run, x->at > 0 ? run->next : run->now, i, x->at);
        if (side && g != x->index && !has_own_time(run, x, g))
            mg_turn(run, i, side);
    }
}

static bool is_any_struck(mg_run *run) {
    bool any = false;
    mg_compute_rows(run, run->now);
    for (int i = 0; i < run->model->contacts; i++) {
        any |= guard_of(run->now, i) <= DEEP * error_of(run->now, i) && mg_can_close(run, i) &&
               mg_separation(run, contact_at(run, i)) < -1;
    }
    return any;
}

void mg_turn_after_jump(mg_run *run) {
    const mg_model *m = run->model;
    bool has_turned = !run->contacts->modeless_step;
    /* Each round settles one more level of nested switches. */
    for (int round = 0; has_turned && round < m->switches; round++) {
        if (!is_any_struck(run) || mg_prepare_solve(run, run->now) != MG_OK)
            return;
        mg_compute_series(run, run->now, 1, run->options.direction);
        has_turned = false;
        for (int i = 0; i < m->switches; i++) {
            const int side = leaving_side(run, run->now, i, 0);
            if (side && m->guard[switch_guard(m, i)].setting)
                mg_turn(run, i, side), has_turned = true;
        }
        mg_refresh_switches(run);
    }
}

mg_status mg_flip(mg_run *run, const mg_crossing *x) {
    const mg_guard_info *info = x->trigger == GUARD ? &run->model->guard[x->index] : NULL;
    const int index = info ? info->owner : x->index;
    mg_switch *s = &run->active->switches[index];
    double *mode = &run->now->w.mode[index];
    for (int outer = index + 1; outer < run->model->switches; outer++)
        run->active->switches[outer].stranded_at = 0;
    if (info && !s->sliding) {
        run->events->futile_flips += x->grazed;
        run->events->last_flipped = x->index;
    }
    if (!info || s->sliding) {
        mg_forget_switch(run, index);
        *mode = x->side;
        mg_update_rows(run);
    } else if (info->kind == MG_GUARD_STAIR) {
        *mode += x->side;
    } else {
        s->flips = s->flipped_at == run->contacts->instant ? s->flips + 1 : 1;
        s->flipped_at = run->contacts->instant;
        /* The motion on both sides leads back to the surface, so it slides along it. */
        if (s->flips >= 2 && s->row >= 0 && info->kind != MG_GUARD_ROOT && !run->now->is_mean)
            return start_sliding(run, index);
        const bool is_real = info->kind == MG_GUARD_BASE && x->side == info->setting;
        *mode = info->kind == MG_GUARD_SIGN || is_real ? x->side : 0;
    }
    return MG_OK;
}
