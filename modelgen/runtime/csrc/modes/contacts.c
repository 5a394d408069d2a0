/* The states of contacts: open, closed, sticking or slipping.
 *
 * Velocities decide what they can, here. The rest is for choice.c. */
#include "contacts.h"
#include "stepped_contacts.h"

mg_status mg_lay_out_contacts(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->modes->contacts, 1);
    mg_contacts *contacts = run->modes->contacts;
    TAKE(contacts->impulse, m->contacts);
    TAKE(contacts->last_change.y, m->states);
    TAKE(contacts->logged, m->contacts);
    TAKE(contacts->touching, m->contacts);
    TAKE(contacts->rows, m->rows);
    TAKE(contacts->state_before, m->states);
    TAKE(contacts->unused_start, m->states);
    return MG_OK;
}

mg_status mg_load_friction(mg_run *run) {
    const mg_model *m = run->model;
    mg_real *unused = run->modes->contacts->unused_start;
    m->start(&run->now->w, unused, unused, run->active->friction);
    EACH_GROUP(g) {
        for (int lane = 0; lane < MG_GROUP; lane++)
            mg_load_slot_friction(run, g, lane);
    }
    for (int i = 0; i < m->contacts; i++) {
        const double mu = mg_value(run->active->friction[i]);
        if (!(mu >= 0 && mu < INFINITY))
            return fail(run, MG_BAD_FRICTION, i, mu);
        run->active->contact[i].has_friction = run->active->friction[i] != 0;
    }
    return MG_OK;
}

static double gap_of(const mg_run *run, int contact) {
    return mg_value(run->now->w.guard[contact]);
}
static double error_of(const mg_run *run, int guard) { return mg_value(run->now->w.error[guard]); }

bool mg_arm_contact(mg_run *run, int i) {
    mg_contact *c = &run->active->contact[i];
    const bool armed = mg_value(run->now->w.armed[i]) != 0;
    if (armed == (c->state != OFF))
        return false;
    c->state = !armed ? OFF : gap_of(run, i) < -TOUCHING_GAP * error_of(run, i) ? BEHIND : OPEN;
    return true;
}

/* Follows each contact's `when`. Returns whether a state changed. */
bool mg_arm_contacts(mg_run *run) {
    bool changed = false;
    for (int i = 0; i < run->model->contacts; i++)
        changed |= mg_arm_contact(run, i);
    if (changed)
        mg_update_rows(run);
    return changed;
}

void mg_restart_contacts(mg_run *run) {
    mg_contacts *contacts = run->modes->contacts;
    contacts->jammed_at = contacts->rattles = 0;
    contacts->choices = contacts->changes = (mg_tally){0, -INFINITY};
    contacts->rattled_at = run->active->bridge_end = -INFINITY;
    contacts->blink = contacts->bridge_length = run->active->wedge_angle = 0;
    run->active->is_bridging = false;
    for (int i = 0; i < run->model->contacts; i++)
        run->active->contact[i].state = OPEN;
}

mg_status mg_start_contacts(mg_run *run) {
    const mg_model *m = run->model;
    if (!m->contacts)
        return MG_OK;
    mg_refresh_switches(run, run->now);
    mg_compute_rows(run, run->now);
    mg_arm_contacts(run);
    const double overlap = has_fixed_steps(run) ? mg_tolerated_overlap(run) : 0;
    run->modes->contacts->any_logged = true;

    for (int i = 0; i < m->contacts; i++) {
        mg_contact *c = &run->active->contact[i];
        const double e = mg_value(run->now->w.restitution[i]);
        mg_logged_contact *logged = &run->modes->contacts->logged[i];
        logged->as_started = true;
        logged->closed = false;
        if (e < 0 || e > 1)
            return fail(run, MG_BAD_RESTITUTION, i, e);
        if (c->state == OFF)
            continue;
        if (isnan(gap_of(run, i)))
            return fail(run, MG_GUARD_NOT_FINITE, i, 0);
        const double errors = m->guard[i].setting ? TOUCHING_GAP : GIVEN_DEPTH;
        c->state = gap_of(run, i) < -errors * error_of(run, i) - overlap ? BEHIND : OPEN;
        if (c->state == BEHIND && !m->guard[i].setting)
            return fail(run, MG_INSIDE_WALL, i, -gap_of(run, i));
    }
    mg_update_rows(run);
    return MG_OK;
}

/* Waits for the first step, so that a sample at the start can show the state after it. */
mg_status mg_start_impacts(mg_run *run) {
    const mg_status status =
        run->model->contacts && !has_fixed_steps(run) ? mg_resolve_contacts(run, -1, NULL) : MG_OK;
    run->modes->starting = false;
    return status;
}

double mg_separation(const mg_run *run, const mg_contact *c) {
    const double speed = run->options.direction * mg_value(run->now->w.velocity[c->normal_row]);
    return speed == 0 ? 0 : speed / mg_velocity_error(run, run->now, c->normal_row);
}

mg_status mg_find_touching(mg_run *run, int fired, int *count) {
    const mg_model *m = run->model;
    bool sunk = false;
    *count = 0;
    for (int i = 0; i < m->contacts; i++) {
        mg_contact *c = &run->active->contact[i];
        const double gap = gap_of(run, i), error = error_of(run, i);
        if (c->state == OFF || c->state == BEHIND)
            continue;
        if (gap > (c->state == CLOSED ? PARTED_GAP : TOUCHING_GAP) * error && i != fired) {
            c->state = OPEN;
            continue;
        }
        if (gap < -JUMPED_GAP * error)
            return fail(run, MG_GAP_JUMPED, i, -gap);
        sunk |= gap < -error;
        run->modes->contacts->touching[(*count)++] = i;
    }
    mg_compute_rows(run, run->now);
    if (!sunk)
        return MG_OK;
    int *rows = run->modes->contacts->rows, listed = 0;
    for (; listed < m->constraints; listed++)
        rows[listed] = listed;
    for (int k = 0; k < *count; k++)
        rows[listed++] = run->active->contact[run->modes->contacts->touching[k]].normal_row;
    return mg_project_positions(run, run->now, rows, listed, listed);
}

static bool has_speed_left(const mg_run *run) {
    for (int a = run->model->constraints; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        if (!(mg_size(run->now->w.velocity[row]) <= DRIFT * mg_velocity_error(run, run->now, row)))
            return true;
    }
    return false;
}

mg_status mg_close_rows(mg_run *run) {
    mg_expansion *f = run->now;
    mg_update_rows(run);
    if (!run->active->closed_count || (!MG_IS_DUAL && f->has_rows && !has_speed_left(run)))
        return MG_OK;
    mg_refresh_switches(run, f);
    TRY(mg_factor(run, f, run->active->rows, run->active->count, false));
    mg_stop_rows(run, f, run->active->rows, run->active->count);
    /* That may have turned a slow slip. */
    for (int i = 0; i < run->model->contacts; i++) {
        mg_contact *c = &run->active->contact[i];
        if (c->state == CLOSED && is_round(c) && c->slip && !mg_follow_slip(run, c))
            c->turning = false;
    }
    mg_update_rows(run);
    return MG_OK;
}

/* Whether the force that a contact carried into an impact would keep its bounce within its error.
 */
static bool is_held_down(const mg_run *run, int cone) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    const int normal = p->cones[cone].row;
    const double speed = mg_value(p->after[normal]),
                 load = mg_value(run->now->w.force[p->rows[normal]]) * p->W.diagonal[normal];
    return speed * speed <= 2 * load * error_of(run, p->contact[cone]);
}

/* Closes the touching contacts that are pressed, and part no faster than `still` errors. With
 * `has_loads`, the expansion has the forces from before the impact. */
static mg_status close_touching(mg_run *run, int count, int fired, double still, bool struck,
                                bool has_loads) {
    const mg_contacts *contacts = run->modes->contacts;
    for (int k = 0; k < count; k++) {
        const int i = contacts->touching[k];
        mg_contact *c = &run->active->contact[i];
        const double speed = mg_separation(run, c);
        const bool pressed = c->state == CLOSED || i == fired || fabs(speed) > 1 ||
                             (struck && mg_value(contacts->impulse[i].normal) > 0) ||
                             run->modes->starting;
        /* Friction at its limit may go with no slip, where contacts are redundant. */
        if (!mg_follow_slip(run, c) && (struck || c->state != CLOSED || c->turning))
            c->slip = 0;
        const bool stays = has_loads && c->state == CLOSED && is_held_down(run, k);
        c->state = stays || (pressed && !(speed > still)) ? CLOSED : OPEN;
    }
    return mg_close_rows(run);
}

static mg_status log_impacts(mg_run *run, int count) {
    const mg_contacts *contacts = run->modes->contacts;
    mg_status status = MG_OK;
    for (int k = 0; k < count && status <= MG_STOPPED; k++) {
        const int i = contacts->touching[k];
        if (mg_value(contacts->impulse[i].normal) <= 0)
            continue;
        contacts->logged[i].as_started = false;
        const mg_status logged =
            mg_log_event(run, i, MG_IMPACT, contacts->state_before, &contacts->impulse[i]);
        if (logged != MG_OK)
            status = logged;
    }
    return status;
}

mg_status mg_finish_impact(mg_run *run, int count) {
    TRY(log_impacts(run, count));
    return close_touching(run, count, -1, 1, true, false);
}

mg_status mg_resolve_contacts(mg_run *run, int fired, const mg_crossing *x) {
    const mg_contacts *contacts = run->modes->contacts;
    const mg_contact *all = run->active->contact;
    int count, approaching = 0;
    TRY(mg_find_touching(run, fired, &count));
    const double slow = x && x->captured ? fabs(mg_separation(run, &all[fired])) : 0,
                 still = larger(1, slow) * (1 + ROUNDING);
    for (int k = 0; k < count; k++)
        approaching += mg_separation(run, &all[contacts->touching[k]]) < -still;
    if (MG_IS_DUAL && approaching > 1 && run->modes->stalls <= 1)
        return fail(run, MG_SIMULTANEOUS, contacts->touching[0], 0);
    if (approaching) {
        COPY(contacts->state_before, run->now->w.y, run->model->states);
        const mg_rebound kind = retry_level(run) ? PLASTIC
                                : !x             ? BY_RESTITUTION
                                : x->grazed      ? UNLESS_GRAZING
                                                 : UNLESS_RATTLING;
        TRY(mg_impact(run, run->now, contacts->touching, count, kind));
        TRY(log_impacts(run, count));
    }
    return close_touching(run, count, fired, still, approaching, approaching && x && x->at > 0);
}
