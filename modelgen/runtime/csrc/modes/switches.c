/* The modes of Piecewise, Abs, floor, tables and their like. */
#include "modes.h"

typedef struct mg_switch_history {
    bool was_unset; /* before the kernels last ran */
    int flips;      /* at the instant `flipped_at` */
    long long flipped_at, stranded_at;
} history;

static history *history_of(const mg_run *run, int index) {
    return &run->modes->switch_history[index];
}

mg_status mg_lay_out_switches(mg_run *run) {
    TAKE(run->modes->switch_history, run->model->switches);
    TAKE(run->modes->nudge.y, MG_PAD(run->model->states));
    return MG_OK;
}

void mg_forget_switch(mg_run *run, int index) {
    CLEAR(history_of(run, index), 1);
    run->active->switches[index].sliding = false;
    run->now->w.mode[index] = NAN;
}

void mg_restart_switches(mg_run *run) {
    for (int i = 0; i < run->model->switches; i++)
        mg_forget_switch(run, i);
    run->modes->futile_flips = 0;
    run->modes->nudge.allowed = false;
}

void mg_allow_nudge(mg_run *run, mg_real at) {
    const mg_expansion *f = run->now;
    mg_nudge *nudge = &run->modes->nudge;
    mg_states_at(run, f->order, at, nudge->y);
    nudge->time = mg_wide_add(f->w.time, at * f->unit);
    nudge->allowed = true;
}

static void bound_switches(mg_run *run) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    for (int i = 0; i < m->switches; i++) {
        const int g = switch_guard(m, i);
        if (m->guard[g].kind == MG_GUARD_STAIR)
            continue; /* the kernel sets those */
        const double mode = run->active->switches[i].sliding ? 0 : w->mode[i];
        w->lower[g] = mode > 0 ? 0 : -INFINITY;
        w->upper[g] = mode < 0 ? 0 : INFINITY;
    }
}

/* Whether the mode had to change to suit the switch's value. */
static bool refresh(mg_run *run, mg_expansion *f, int index) {
    const int g = switch_guard(run->model, index);
    const mg_guard_info *info = &run->model->guard[g];
    const double u = mg_value(f->w.guard[g]), slack = DEEP * MAX_WIDENING * mg_value(f->w.error[g]);
    double *mode = &f->w.mode[index];
    mg_switch *s = &run->active->switches[index];
    if (isnan(u))
        return false;
    if (history_of(run, index)->was_unset && info->kind == MG_GUARD_BASE &&
        *mode * info->setting < 0 && fabs(u) <= slack) {
        *mode = 0; /* rounding alone must not make a root imaginary */
        return true;
    }
    const bool on_zero = s->sliding || (*mode == 0 && info->kind != MG_GUARD_STAIR);
    if (on_zero ? fabs(u) <= slack : u >= f->w.lower[g] - slack && u <= f->w.upper[g] + slack)
        return false;
    *mode = NAN;
    if (s->sliding) {
        s->sliding = false;
        mg_update_rows(run);
    }
    return true;
}

void mg_refresh_switches(mg_run *run, mg_expansion *f) {
    const int count = run->model->switches;
    bool changed = true;
    /* Each round settles at least one more level of nested switches. */
    for (int round = 0; changed; round++) {
        for (int i = 0; i < count; i++)
            history_of(run, i)->was_unset = isnan(f->w.mode[i]);
        mg_compute_values(run, f);
        mg_compute_errors(run, f);
        changed = false;
        if (count)
            bound_switches(run);
        for (int i = 0; i < count && round <= 2 * count; i++)
            changed |= refresh(run, f, i);
    }
}

/* Whether a switch has come to stand exactly on a bound that its mode excludes, as floor(t) > 0
 * does. No crossing will ever tell it so. */
static bool is_stranded(mg_run *run, int index) {
    const mg_model *m = run->model;
    const mg_work *w = &run->now->w;
    const int g = switch_guard(m, index);
    mg_switch *s = &run->active->switches[index];
    const double u = mg_value(w->guard[g]);
    if (m->guard[g].kind == MG_GUARD_STAIR ? !(u >= w->upper[g] - ROUNDING * fabs(u))
                                           : u != 0 || w->mode[index] == 0)
        return false;
    if (s->sliding || history_of(run, index)->stranded_at == run->modes->instant)
        return false;
    for (int k = 1; k <= run->now->order; k++) {
        if (mg_value(w->guard[k * MG_PAD(m->guards) + g]) != 0)
            return false;
    }
    history_of(run, index)->stranded_at = run->modes->instant;
    return true;
}

/* A switch on zero takes the side that it is heading for. Returns whether any did. */
bool mg_decide_switches(mg_run *run, double window) {
    const mg_model *m = run->model;
    double *mode = run->now->w.mode;
    bound_switches(run);
    for (int i = 0; i < m->switches; i++) {
        const int g = switch_guard(m, i);
        if (run->modes->expanded && is_stranded(run, i)) {
            mode[i] = NAN;
            run->modes->expanded = false;
            break;
        }
        if (mode[i] != 0 || m->guard[g].kind == MG_GUARD_STAIR)
            continue;
        mode[i] = mg_leading_sign(run, g, window);
        if (mode[i] == 0)
            continue;
        /* A base such as |x| only seems to turn negative, until its own switch flips. */
        if (m->guard[g].kind == MG_GUARD_BASE && mode[i] != m->guard[g].setting &&
            mg_force_switch(run))
            mode[i] = 0;
        run->modes->expanded = false;
        const double blur =
            mg_value(run->now->w.error[g]) / mg_size(run->now->w.guard[MG_PAD(m->guards) + g]);
        if (blur < LONGEST_NUDGE * window)
            mg_allow_nudge(run, blur);
    }
    return !run->modes->expanded;
}

/* Steps cannot reach a switch at which their own branch is singular. Returns whether one was
 * within its error, and has now been flipped. */
bool mg_force_switch(mg_run *run) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    for (int i = 0; i < m->switches; i++) {
        const int g = switch_guard(m, i);
        const double slope = mg_value(w->guard[MG_PAD(m->guards) + g]),
                     error = mg_value(w->error[g]);
        if (m->guard[g].kind != MG_GUARD_SIGN ||
            !(w->mode[i] * slope < 0 && w->mode[i] * mg_value(w->guard[g]) <= error))
            continue;
        w->mode[i] = -w->mode[i];
        mg_note_change(run);
        return true;
    }
    return false;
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

mg_status mg_flip(mg_run *run, const mg_crossing *x) {
    const mg_guard_info *info = x->trigger == GUARD ? &run->model->guard[x->index] : NULL;
    const int index = info ? info->owner : x->index;
    mg_switch *s = &run->active->switches[index];
    history *h = history_of(run, index);
    double *mode = &run->now->w.mode[index];
    for (int outer = index + 1; outer < run->model->switches; outer++)
        history_of(run, outer)->stranded_at = 0;
    if (!info || s->sliding) {
        s->sliding = false;
        *h = (history){0};
        *mode = x->side;
        mg_update_rows(run);
    } else if (info->kind == MG_GUARD_STAIR) {
        *mode += x->side;
        run->modes->futile_flips += x->grazed, run->modes->last_flipped = x->index;
    } else {
        h->flips = h->flipped_at == run->modes->instant ? h->flips + 1 : 1;
        h->flipped_at = run->modes->instant;
        run->modes->futile_flips += x->grazed, run->modes->last_flipped = x->index;
        /* The motion on both sides leads back to the surface, so it slides along it. */
        if (h->flips >= 2 && s->row >= 0 && !has_fixed_steps(run) && info->kind != MG_GUARD_ROOT)
            return start_sliding(run, index);
        *mode =
            info->kind == MG_GUARD_SIGN || (info->kind == MG_GUARD_BASE && x->side == info->setting)
                ? x->side
                : 0;
    }
    return MG_OK;
}
