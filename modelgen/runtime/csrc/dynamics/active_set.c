/* The active set, as the modes imply it. */
#include "dynamics.h"

void mg_index_rows(mg_run *run) {
    const mg_model *m = run->model;
    EACH_CONTACT(c) c->tangent_row = c->tangents = 0;
    for (int i = 0; i < m->switches; i++)
        run->active->switches[i].row = run->active->switches[i].discontinuity = -1;
    for (int k = 0; k < m->discontinuities + m->speed_switches; k++)
        run->active->switches[m->discontinuity[k]].discontinuity = k;
    for (int row = 0; row < m->rows; row++) {
        const int owner = m->row[row].owner;
        if (m->row[row].kind == MG_ROW_NORMAL)
            contact_at(run, owner)->normal_row = row;
        run->active->is_further_tangent[row] =
            m->row[row].kind == MG_ROW_TANGENT && contact_at(run, owner)->tangents++;
        if (m->row[row].kind == MG_ROW_TANGENT && !run->active->is_further_tangent[row])
            contact_at(run, owner)->tangent_row = row;
        if (m->row[row].kind == MG_ROW_SLIDING)
            run->active->switches[owner].row = row;
    }
    for (int g = m->guards - 1; g >= m->free_guards; g--)
        contact_at(run, m->guard[g].owner)->slip_guard = g;
}

mg_status mg_lay_out_active_set(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->active, 1);
    TAKE(run->active->rows, m->rows);
    TAKE(run->active->prescribed, m->rows);
    TAKE(run->active->is_further_tangent, m->rows);
    TAKE(run->active->contact, m->contacts);
    TAKE(run->active->coefficients, m->contacts);
    TAKE(run->active->friction, m->contacts);
    TAKE(run->active->switches, m->switches);
    if (run->slots)
        return MG_OK; /* mg_restart_waking does the rest */
    mg_index_rows(run);
    mg_update_rows(run);
    return MG_OK;
}

void mg_clear_bounds(mg_run *run) {
    const mg_model *m = run->model;
    for (int g = 0; g < MG_PAD(m->guards); g++)
        mg_bound(&run->now->w, g, g < m->guards && m->guard[g].kind == MG_GUARD_ROOT);
}

void mg_bound_gap(mg_run *run, int contact) {
    const mg_contact_state state = contact_at(run, contact)->state;
    mg_bound(&run->now->w, contact, (state == OPEN) - (state == BEHIND));
    if (state == CLOSED && contact_at(run, contact)->is_bridging)
        run->now->w.lower[contact] = contact_at(run, contact)->lowest_gap;
}

static void add_contact(mg_run *run, int index) {
    mg_active_set *active = run->active;
    mg_work *w = &run->now->w;
    mg_contact *c = &active->contact[index];
    c->is_bridging &= c->state == CLOSED;
    c->has_prescribed &= c->state == CLOSED;
    mg_bound_gap(run, index);
    if (c->tangents == 1)
        mg_bound(w, c->slip_guard, rubs(c) ? c->slip : 0);
    if (c->tangents > 1)
        w->active[c->tangent_row] = c->turning = c->turning && slips(c);
    if (c->state != CLOSED)
        return;
    active->has_turning |= c->turning;
    active->has_prescribed |= c->has_prescribed;
    active->bridging_count += c->is_bridging;
    active->closed_count += holds(c);
    if (holds(c))
        active->rows[active->count++] = c->normal_row;
    for (int a = 0; rubs(c) && !c->slip && a < c->tangents; a++)
        active->rows[active->count++] = c->tangent_row + a;
}

void mg_update_rows(mg_run *run) {
    const mg_model *m = run->model;
    mg_active_set *active = run->active;
    for (active->count = 0; active->count < m->constraints; active->count++)
        active->rows[active->count] = active->count;
    active->closed_count = active->bridging_count = 0;
    active->has_turning = active->has_prescribed = false;
    run->dynamics->held_at = NULL;
    for (int i = 0; i < m->contacts; i++)
        add_contact(run, i);
    for (const mg_switch *s = active->switches; s < active->switches + m->switches; s++) {
        if (s->row >= 0)
            run->now->w.active[s->row] = s->sliding;
        if (s->sliding)
            active->rows[active->count++] = s->row;
    }
    mg_note_change(run);
}

void mg_forget_contact(mg_run *run, int contact, mg_contact_state state) {
    mg_contact *c = contact_at(run, contact);
    *c = (mg_contact){c->normal_row, c->tangent_row,  c->slip_guard,
                      c->tangents,   c->has_friction, .state = state};
}

void mg_forget_switch(mg_run *run, int index) {
    mg_switch *s = &run->active->switches[index];
    *s = (mg_switch){s->row, .discontinuity = s->discontinuity};
    run->now->w.mode[index] = NAN;
}
