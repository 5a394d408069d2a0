/* The laws that the modes obey whenever a step sets out. Only MG_VALIDATE builds check them. */
#include "contact.h"

static void validate_contact(mg_run *run, int index, double slack) {
    const mg_expansion *f = run->now;
    const mg_contact *c = contact_at(run, index);
    const double gap = guard_of(f, index), error = error_of(f, index);
    MG_ASSERT(c->state > CLOSED || gap >= -JUMPED * error);
    MG_ASSERT(c->has_prescribed ? c->state == CLOSED : !c->is_bridging);
    MG_ASSERT(!c->turning || (rubs(c) && is_round(c) && c->slip));
    if (!holds(c))
        return;
    const double normal = mg_value(f->w.force[c->normal_row]),
                 mu = mg_value(run->active->friction[index]);
    MG_ASSERT(gap <= JUMPED * error && fabs(mg_separation(run, c)) <= slack);
    MG_ASSERT(normal >= -slack * f->w.force_error[c->normal_row]);
    if (!c->has_friction)
        return;
    const double slip_error = slack * mg_slip_error(run, f, c);
    MG_ASSERT(c->tangents > 1 || c->slip * mg_value(f->w.velocity[c->tangent_row]) >= -slip_error);
    MG_ASSERT(c->slip || mg_slip_speed(run, c) <= slip_error);
    MG_ASSERT(c->slip || mg_value(mg_length(f->w.force + c->tangent_row, c->tangents)) <=
                             mu * normal + slack * (f->w.force_error[c->tangent_row] +
                                                    mu * f->w.force_error[c->normal_row]));
}

void mg_validate_modes(mg_run *run) {
    MG_ASSERT(!mg_must_meet_rows(run) && !run->contacts->is_jumping);
    int rows = run->model->constraints;
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = contact_at(run, i);
        validate_contact(run, i, JUMPED);
        rows += holds(c) + (rubs(c) && !c->slip ? c->tangents : 0);
    }
    for (int i = 0; i < run->model->switches; i++)
        rows += run->active->switches[i].sliding;
    MG_ASSERT(rows == run->active->count);
}
