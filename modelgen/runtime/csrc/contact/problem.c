/* Puts contacts to the cone solver. Impacts, the choice of modes and Euler steps all go through
 * here. */
#include "contact.h"

#define CONE_TOLERANCE 1e-12 /* of the largest velocity or acceleration */

mg_status mg_begin_problem(mg_run *run, int count) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_real **arrays[] = {&p->w,     &p->P,           &p->before,   &p->after,
                          &p->total, &p->compression, &p->unforced, &p->given};
    const int size = count * (1 + MG_MAX_TANGENTS);
    RESERVE(p->cones, count);
    RESERVE(p->contact, count);
    RESERVE(p->rows, size);
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        RESERVE(*arrays[k], size);
    p->count = p->size = p->is_formed = 0;
    return mg_begin_delassus(run, size);
}

/* A switch is friction under a given load, which stands in an empty row of its own. */
mg_status mg_add_cone(mg_run *run, const mg_expansion *f, int row, bool has_friction) {
    mg_contact_problem *p = &run->contacts->problem;
    const bool is_switch = run->model->row[row].kind == MG_ROW_SLIDING;
    const int i = p->contact[p->count] = run->model->row[row].owner, first = p->size;
    mg_cone *cone = &p->cones[p->count++];
    *cone = (mg_cone){first, 1, MG_CONE_LOADED, .friction = 0.5};
    if (!is_switch) {
        FAIL_IF(isnan(mg_value(f->w.armed[i])), MG_WHEN_UNDEFINED, i, 0);
        const mg_contact *c = contact_at(run, i);
        *cone = (mg_cone){first, has_friction && c->has_friction ? c->tangents : 0,
                          .friction = run->active->friction[i]};
    }
    p->rows[p->size++] = is_switch ? -1 : row;
    for (int a = 0; a < cone->tangents; a++)
        p->rows[p->size++] = is_switch ? row : contact_at(run, i)->tangent_row + a;
    return mg_add_delassus_rows(run, f, p->rows + first, p->size - first);
}

mg_status mg_pose_contacts(mg_run *run, mg_expansion *f, mg_island contacts, const mg_system *held,
                           bool has_friction) {
    const mg_system constraints = mg_constraints_of(run);
    TRY(mg_factor(run, f, held ? held : &constraints));
    run->dynamics->delassus.scale = f->scale;
    TRY(mg_begin_problem(run, contacts.count));
    EACH_IN(c, contacts) TRY(mg_add_cone(run, f, c->normal_row, has_friction));
    return mg_form_problem(run);
}

mg_status mg_form_problem(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    TRY(mg_form_delassus(run));
    const mg_delassus *d = &run->dynamics->delassus;
    p->diagonal = d->diagonal;
    p->compliance = d->compliance;
    p->solver = (mg_cone_problem){p->count,    p->size,    p->cones, d->W.start,
                                  d->W.column, d->W.entry, .w = p->w};
    p->solver.tolerance = CONE_TOLERANCE;
    p->solver.newton_steps = MOST_NEWTON_STEPS;
    p->solver.least_norm = p->is_formed = true;
    return MG_OK;
}

mg_status mg_solve_contacts(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    const mg_outcome outcome = mg_solve_cones(&p->solver, &p->work, p->P);
    NEED(outcome != MG_OUT_OF_MEMORY);
    FAIL_IF(outcome, MG_CONTACTS_UNSOLVED, p->contact[p->work.culprit], p->work.residual);
    return MG_OK;
}

mg_status mg_explain_unsolved(mg_run *run, mg_status otherwise) {
    mg_contact_problem *p = &run->contacts->problem;
    for (int k = 0; k < p->count; k++)
        p->cones[k].friction = 0;
    CLEAR(p->P, p->size);
    const mg_status status = mg_solve_contacts(run);
    return status == MG_OK ? otherwise : status == MG_NO_MEMORY ? status : MG_CRUSHED;
}

void mg_add_response(const mg_contact_problem *p, int sign, const mg_real *P, mg_real *u) {
    const mg_cone_problem *s = &p->solver;
    for (int i = 0; i < p->size; i++)
        for (int e = s->start[i]; e < s->start[i + 1]; e++)
            u[i] += sign * s->W[e] * P[s->column[e]];
}

double mg_largest_speed(const mg_contact_problem *p, const mg_real *u) {
    double largest = 0;
    for (int i = 0; i < p->size; i++)
        largest = larger(p->diagonal[i] > 0 ? mg_size(u[i]) / sqrt(p->compliance[i]) : 0, largest);
    return largest;
}

double mg_largest_impulse(const mg_contact_problem *p, const mg_real *P) {
    double largest = 0;
    for (int i = 0; i < p->size; i++)
        largest = larger(mg_size(P[i]) * sqrt(p->compliance[i]), largest);
    return largest;
}

mg_status mg_pose_accelerations(mg_run *run, mg_island island) {
    TRY(mg_prepare_solve(run, run->now));
    mg_compute_series(run, run->now, 2, 1);
    return mg_pose_contacts(run, run->now, island, NULL, true);
}

double mg_read_accelerations(mg_run *run, double at) {
    const mg_expansion *f = run->now;
    mg_contact_problem *p = &run->contacts->problem;
    double error = INFINITY;
    for (int k = 0; k < p->count; k++) {
        const int i = p->contact[k], normal = p->cones[k].row;
        const mg_contact *c = contact_at(run, i);
        for (int a = -1, row = normal; a < p->cones[k].tangents; a++, row++) {
            const mg_slopes s = mg_guard_at(run, f, a < 0 ? i : c->slip_guard + a, at);
            p->before[row] = (a < 0 ? 2 * s.half_curvature / f->unit : s.slope) / f->unit;
            p->total[row] = holds(c) ? mg_force_at(run, f, p->rows[row], at) : 0;
            if (a >= 0 && holds(c) && c->slip)
                p->total[row] = mg_friction_per_normal(run, f, c, a) * p->total[normal];
        }
        if (!mg_lacks_size(f, i))
            error = smaller(error_of(f, i) / sqrt(p->compliance[normal]), error);
    }
    COPY(p->unforced, p->before, p->size);
    mg_add_response(p, -1, p->total, p->unforced);
    if (error == INFINITY)
        return FIRST_STEP * run->span;
    /* Contacts that nothing presses would take for ever. */
    return smaller(sqrt(2 * error / mg_largest_speed(p, p->unforced)), SHORTEST_WINDOW * run->span);
}

void mg_take_mode(mg_run *run, int cone) {
    const mg_contact_problem *p = &run->contacts->problem;
    const mg_cone *found = &p->cones[cone];
    mg_contact *c = contact_at(run, p->contact[cone]);
    c->state = found->mode == MG_CONE_SEPARATES ? OPEN : CLOSED;
    if (found->mode == MG_CONE_STICKS)
        c->slip = 0;
    else if (found->mode == MG_CONE_SLIDES)
        mg_let_slip(run, c, -1, p->P + found->row + 1);
}
