/* Which coefficient of friction is in effect.
 *
 * A contact with no slip has the static one, whatever its mode: where contacts are redundant, one
 * at its limit holds on while the others do. It breaks loose once the modes have settled and its
 * slip grows. Jumps always take the kinetic one. */
#include "contact.h"

mg_status mg_load_friction(mg_run *run) {
    const mg_model *m = run->model;
    mg_real *unused = run->contacts->change;
    m->start(&run->now->w, unused, unused, &run->active->coefficients->stuck);
    EACH_GROUP(g) {
        for (int lane = 0; lane < MG_GROUP; lane++)
            mg_load_slot_friction(run, g, lane);
    }
    for (int i = 0; i < m->contacts; i++) {
        const double stuck = mg_value(run->active->coefficients[i].stuck),
                     sliding = mg_value(run->active->coefficients[i].sliding);
        FAIL_IF(!(stuck >= 0 && stuck < INFINITY), MG_BAD_FRICTION, i, stuck);
        FAIL_IF(!(sliding >= 0 && sliding <= stuck), MG_BAD_FRICTION, i, sliding);
        mg_take_coefficients(run, i);
    }
    return MG_OK;
}

void mg_choose_coefficients(mg_run *run) {
    for (int i = 0; run->active->has_stiction && i < run->model->contacts; i++) {
        const mg_contact *c = contact_at(run, i);
        const mg_coefficients mu = run->active->coefficients[i];
        mg_compute_rows(run, run->now);
        const bool is_loose =
            c->past.loosened_at == run->contacts->instant || c->turning || mg_has_slip(run, c);
        if (run->active->friction[i] != (is_loose ? mu.sliding : mu.stuck))
            run->dynamics->held_at = NULL;
        run->active->friction[i] = is_loose ? mu.sliding : mu.stuck;
    }
}

/* All whose slips grow go together. One at a time, the first could let another grip again. */
void mg_break_loose(mg_run *run, const mg_crossing *x) {
    const mg_expansion *expanded = x->at > 0 ? run->next : run->now;
    EACH_CONTACT(c) {
        bool moves = c == contact_at(run, x->index);
        for (int a = 0, g = c->slip_guard; slips(c) && a < c->tangents; a++, g++)
            moves |= mg_size(mg_guard_at(run, expanded, g, run->detector->hull.end).value) >
                     DEEP * error_of(expanded, g);
        c->past.loosened_at = moves ? run->contacts->instant : c->past.loosened_at;
    }
    mg_note_change(run);
}
