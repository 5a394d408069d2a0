/* Puts contacts to the cone solver. Impacts, the choice of modes and bridges all go through here.
 */
#include "contacts.h"

static mg_status reserve(mg_run *run, mg_contact_problem *p, int count) {
    if (count <= p->capacity)
        return MG_OK;
    if (!p->arena && !(p->arena = mg_inner_arena(&run->arena)))
        return MG_NO_MEMORY;
    const int capacity = 2 * count + 2, size = capacity * (1 + MG_MAX_TANGENTS);
    mg_empty_arena(p->arena);
    p->capacity = 0;
    TAKE_FROM(p->arena, p->cones, capacity);
    TAKE_FROM(p->arena, p->contact, capacity);
    TAKE_FROM(p->arena, p->rows, size);
    TAKE_FROM(p->arena, p->w, size);
    TAKE_FROM(p->arena, p->P, size);
    TAKE_FROM(p->arena, p->before, size);
    TAKE_FROM(p->arena, p->after, size);
    TAKE_FROM(p->arena, p->total, size);
    TAKE_FROM(p->arena, p->compression, size);
    TAKE_FROM(p->arena, p->unforced, size);
    p->capacity = capacity;
    return MG_OK;
}

static mg_status pose(mg_run *run, mg_expansion *f, const int *contacts, int count, bool friction) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    TRY(reserve(run, p, count));
    p->count = count, p->size = 0, p->tolerable = p->softness = 0;
    for (int k = 0; k < count; k++) {
        const int i = p->contact[k] = contacts[k];
        const mg_contact *c = &run->active->contact[i];
        p->cones[k] = (mg_cone){.row = p->size,
                                .tangents = friction && c->has_friction ? c->tangents : 0,
                                .friction = run->active->friction[i]};
        p->rows[p->size++] = c->normal_row;
        for (int a = 0; a < p->cones[k].tangents; a++)
            p->rows[p->size++] = c->tangent_row + a;
    }
    return mg_delassus(run, f, p->rows, p->size, &p->W);
}

mg_status mg_pose_contacts(mg_run *run, mg_expansion *f, const int *contacts, int count) {
    return pose(run, f, contacts, count, true);
}

mg_status mg_pose_normals(mg_run *run, mg_expansion *f, const int *contacts, int count) {
    return pose(run, f, contacts, count, false);
}

void mg_add_response(const mg_contact_problem *p, int sign, const mg_real *P, mg_real *u) {
    for (int i = 0; i < p->size; i++) {
        mg_real change = 0;
        for (int e = p->W.start[i]; e < p->W.start[i + 1]; e++)
            change += p->W.entry[e] * P[p->W.column[e]];
        u[i] += sign * change;
    }
}

double mg_largest_speed(const mg_contact_problem *p, const mg_real *u) {
    double largest = 0;
    for (int i = 0; i < p->size; i++)
        largest =
            larger(p->W.diagonal[i] > 0 ? mg_size(u[i]) / sqrt(p->W.compliance[i]) : 0, largest);
    return largest;
}

double mg_largest_impulse(const mg_contact_problem *p, const mg_real *P) {
    double largest = 0;
    for (int i = 0; i < p->size; i++)
        largest = larger(mg_size(P[i]) * sqrt(p->W.compliance[i]), largest);
    return largest;
}

mg_cone_problem mg_cones_of(const mg_contact_problem *p, double tolerance, int newton_steps) {
    return (mg_cone_problem){.count = p->count,
                             .rows = p->size,
                             .cones = p->cones,
                             .start = p->W.start,
                             .column = p->W.column,
                             .W = p->W.entry,
                             .w = p->w,
                             .tolerance = tolerance,
                             .newton_steps = newton_steps};
}

mg_status mg_solve_contacts(mg_run *run, bool guess, int steps) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    mg_cone_problem problem = mg_cones_of(p, CONE_TOLERANCE, steps);
    problem.least_norm = !guess;
    problem.tolerable = p->tolerable;
    problem.softness = p->softness;
    const mg_cone_status status = mg_solve_cones(&problem, &p->work, p->P);
    if (status != MG_CONES_UNSOLVED)
        return status == MG_CONES_NO_MEMORY ? MG_NO_MEMORY : MG_OK;
    return fail(run, MG_CONTACTS_UNSOLVED, p->contact[p->work.culprit], p->work.residual);
}

void mg_take_mode(mg_run *run, int cone) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    const mg_cone *found = &p->cones[cone];
    mg_contact *c = &run->active->contact[p->contact[cone]];
    c->state = found->mode == MG_CONE_SEPARATES ? OPEN : CLOSED;
    if (found->mode == MG_CONE_STICKS)
        c->slip = 0;
    else if (found->mode == MG_CONE_SLIDES)
        mg_let_slip(run, c, -1, p->P + found->row + 1);
}

void mg_free_contacts(mg_run *run) {
    if (run->modes && run->modes->contacts)
        mg_free_cone_work(&run->modes->contacts->problem.work);
}
