/* Keeps the switches' modes, and the contacts' `when`, in step with the present values. */
#include "dynamics.h"

void mg_bound_switches(mg_run *run) {
    mg_work *w = &run->now->w;
    for (int i = 0; i < run->model->switches; i++) {
        if (!is_stair(run, i)) /* the kernel sets those */
            mg_bound(w, switch_guard(run->model, i),
                     w->mode[i] * !run->active->switches[i].sliding);
    }
}

/* Whether the mode had to change to suit the switch's value. Unless the state `may_have_moved`, any
 * change of that value is a jump. */
static bool refresh(mg_run *run, int index, bool may_have_moved) {
    const mg_work *w = &run->now->w;
    const int g = switch_guard(run->model, index);
    const mg_guard_info *info = &run->model->guard[g];
    const double u = mg_value(w->guard[g]);
    double slack = DEEP * APART * mg_value(w->error[g]), *mode = &w->mode[index];
    mg_switch *s = &run->active->switches[index];
    if (isnan(u))
        return false;
    if (s->is_new && info->kind == MG_GUARD_BASE && *mode * info->setting < 0 && fabs(u) <= slack) {
        *mode = 0; /* rounding alone must not make a root imaginary */
        return true;
    }
    const bool on_zero = s->sliding || mg_is_undecided(run, w->mode, index);
    const double jump = on_zero ? slack : may_have_moved ? mg_value(w->error[g]) : 0;
    if (info->kind != MG_GUARD_STAIR && fabs(u - s->last_value) > jump)
        slack = 0; /* it has jumped, as when an inner switch turns, so its old mode says nothing */
    if (on_zero ? fabs(u) <= slack : u >= w->lower[g] - slack && u <= w->upper[g] + slack)
        return false;
    *mode = NAN;
    if (s->sliding) {
        s->sliding = false;
        mg_update_rows(run);
    }
    return true;
}

void mg_refresh_switches(mg_run *run) {
    const int count = run->model->switches;
    bool changed = true;
    /* Each round settles at least one more level of nested switches. */
    for (int round = 0; changed; round++) {
        for (int i = 0; i < count; i++) {
            run->active->switches[i].is_new = isnan(run->now->w.mode[i]);
            run->active->switches[i].last_value = guard_of(run->now, switch_guard(run->model, i));
        }
        mg_compute_values(run, run->now);
        mg_compute_errors(run, run->now);
        changed = false;
        if (count)
            mg_bound_switches(run);
        for (int i = 0; i < count && round <= 2 * count; i++)
            changed |= refresh(run, i, round == 0);
    }
}

bool mg_is_on_switch(const mg_run *run, const mg_expansion *f, int index) {
    const int g = switch_guard(run->model, index);
    return is_stair(run, index) ? guard_of(f, g) == f->w.lower[g] || guard_of(f, g) == f->w.upper[g]
                                : f->w.mode[index] == 0;
}

/* Steps cannot reach a switch at which their own branch is singular. Returns whether one was
 * within its error, and has now been flipped. */
bool mg_force_switch(mg_run *run) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    for (int i = 0; i < m->switches; i++) {
        const int g = switch_guard(m, i);
        const bool nears = w->mode[i] * mg_value(w->guard[MG_PAD(m->guards) + g]) < 0,
                   is_near = w->mode[i] * guard_of(run->now, g) <= error_of(run->now, g);
        if (m->guard[g].kind != MG_GUARD_SIGN || !nears || !is_near)
            continue;
        w->mode[i] = -w->mode[i];
        mg_note_change(run);
        return true;
    }
    return false;
}

bool mg_arm_contact(mg_run *run, const mg_expansion *f, int i, double depth) {
    mg_contact *c = contact_at(run, i);
    const bool is_armed = mg_value(f->w.armed[i]) != 0;
    if (is_armed == (c->state != OFF))
        return false;
    const bool is_deep = guard_of(f, i) < -depth - DEEP * error_of(f, i);
    c->state = !is_armed ? OFF : is_deep && mg_has_far_side(run, i) ? BEHIND : OPEN;
    return true;
}

/* One that has no far side counts as soon as it has a gap, since its `when` only says that the
 * bodies are near, and they may be so by the step's end. */
bool mg_can_close(const mg_run *run, int i) {
    const mg_contact *c = contact_at(run, i);
    return c->state <= CLOSED ||
           (c->state == OFF && guard_of(run->now, i) > 0 && !mg_has_far_side(run, i) &&
            mg_public_row(run, c->normal_row) >= 0);
}

bool mg_arm_contacts(mg_run *run) {
    bool changed = false;
    for (int i = 0; i < run->model->contacts; i++)
        changed |= mg_arm_contact(run, run->now, i, 0);
    if (changed)
        mg_update_rows(run);
    return changed;
}
