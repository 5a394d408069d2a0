/* The state of each contact: open or closed, sticking or slipping. */
#include "contact.h"

#define CREEP 0.1 /* errors, over sqrt(rtol): a slower slip is cheaper with friction held */
#define SWAY (1.0 / 32) /* of a slow slip: how far it may leave the direction that is held */

mg_status mg_lay_out_contacts(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->contacts, 1);
    mg_contacts *contacts = run->contacts;
    contacts->problem.work.arena = &run->arena;
    TAKE(contacts->met_modes, m->switches);
    TAKE(contacts->touching, m->contacts);
    TAKE(contacts->role, m->contacts);
    TAKE(contacts->impulse, m->contacts);
    TAKE_EACH(m->states, &contacts->state_before, &contacts->last_change.y, &contacts->change);
    TAKE(contacts->listed, m->contacts);
    TAKE(contacts->user, m->speeds);
    TAKE(contacts->rows, m->rows);
    TAKE(contacts->held_rows, m->rows);
    TAKE(contacts->scale, m->speeds);
    TAKE(contacts->multipliers, m->rows);
    return MG_OK;
}

void mg_restart_contacts(mg_run *run) {
    mg_contacts *contacts = run->contacts;
    contacts->is_starting = true;
    contacts->has_jumped = contacts->is_jumping = false;
    contacts->impacts = contacts->stalls = contacts->collapses = 0;
    contacts->instant = 1;
    contacts->modeless_step = contacts->overlap = 0;
}

mg_status mg_check_restitution(mg_run *run, const mg_expansion *f, int contact) {
    const double e = mg_value(f->w.restitution[contact]);
    return e < 0 || e > 1 ? fail(run, MG_BAD_RESTITUTION, contact, e) : MG_OK;
}

mg_status mg_require_restitution(mg_run *run, const mg_expansion *f, int contact) {
    FAIL_IF(isnan(mg_value(f->w.restitution[contact])), MG_BAD_RESTITUTION, contact, NAN);
    return mg_check_restitution(run, f, contact);
}

mg_status mg_start_contacts(mg_run *run, double overlap) {
    const mg_model *m = run->model;
    const mg_work *w = &run->now->w;
    COPY(run->contacts->met_modes, w->mode, m->switches);
    if (!m->contacts)
        return MG_OK;
    mg_compute_rows(run, run->now);
    run->contacts->any_rests = true;
    for (int i = 0; i < m->contacts; i++) {
        mg_contact *c = contact_at(run, i);
        const double gap = mg_value(w->guard[i]);
        mg_forget_contact(run, i, OFF);
        mg_arm_contact(run, run->now, i, overlap);
        c->past.as_started = true;
        TRY(mg_check_restitution(run, run->now, i));
        FAIL_IF(c->state != OFF && isnan(gap), MG_GUARD_NOT_FINITE, i, 0);
        /* A run in a pile may end this deep, and another may go on from there. */
        if (c->state == OPEN && gap < -DEEP * APART * mg_value(w->error[i]) - overlap &&
            !mg_excuse_overlap(run, i))
            return fail(run, MG_INSIDE_WALL, i, -gap);
    }
    mg_update_rows(run);
    return MG_OK;
}

double mg_separation(const mg_run *run, const mg_contact *c) {
    const double speed = run->options.direction * mg_value(run->now->w.velocity[c->normal_row]);
    return speed == 0 ? 0 : speed / mg_velocity_error(run, run->now, c->normal_row);
}

bool mg_is_approaching(const mg_run *run, mg_island island) {
    bool any = false;
    EACH_IN(c, island) any |= mg_separation(run, c) < -1;
    return any;
}

bool mg_has_slip(const mg_run *run, const mg_contact *c) {
    return c->has_friction && mg_slip_speed(run, c) > DEEP * mg_slip_error(run, run->now, c);
}

void mg_let_slip(mg_run *run, mg_contact *c, int sign, const mg_real *along) {
    if (c->tangents == 1) {
        c->slip = mg_value(*along) > 0 ? sign : -sign;
        return;
    }
    const mg_real length = mg_length(along, c->tangents);
    for (int a = 0; a < c->tangents; a++)
        c->direction[a] = mg_value(length) > 0 ? sign * along[a] / length : a == 0;
    /* Both limits are clear of the errors, so that reaching one counts as progress. */
    const double error = mg_slip_error(run, run->now, c), least = DEEP * APART * error;
    c->slip = 1;
    c->creep = larger(error * CREEP / sqrt(run->rtol), least);
    c->sway = least + SWAY * mg_slip_speed(run, c);
    c->turning = mg_slip_speed(run, c) > 2 * c->creep;
    c->past.held_since = time_of(run->now);
}

bool mg_follow_slip(mg_run *run, mg_contact *c) {
    if (!mg_has_slip(run, c))
        return false;
    mg_let_slip(run, c, 1, run->now->w.velocity + c->tangent_row);
    return true;
}

mg_status mg_close_rows(mg_run *run) {
    mg_update_rows(run);
    if (run->active->closed_count) /* the projection that follows spills into the other gaps */
        mg_note_pushed(run, run->active->rows, run->active->count);
    const bool has_hop = run->contacts->has_hop;
    run->contacts->has_hop = false;
    if (!run->active->closed_count || !(has_hop || mg_has_drifted(run, run->now, false)))
        return MG_OK;
    mg_refresh_switches(run);
    if (mg_must_meet_rows(run))
        return MG_OK;
    TRY(mg_project_speeds(run, run->now));
    /* That may have turned a slow slip. */
    EACH_CONTACT(c) {
        if (holds(c) && is_round(c) && c->slip && !mg_follow_slip(run, c))
            c->turning = false;
    }
    mg_update_rows(run);
    return MG_OK;
}
