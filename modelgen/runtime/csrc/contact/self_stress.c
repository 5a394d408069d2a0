/* A stuck group slips only when no sharing of its forces holds it.
 *
 * The series gives redundant contacts the sharing of least norm, which may leave a round cone while
 * another stays inside. That other is then prescribed. In a plane no such search is
 * needed, as a contact can hold its friction at the limit without slipping. */
#include "contact.h"

#define MARGIN_BISECTIONS 4 /* of its logarithm, to find a wider one */

/* With any that are held at their limit, and have yet to move. */
static mg_status pose_stuck_contacts(mg_run *run, mg_island island) {
    int *stuck = run->contacts->listed, count = 0;
    EACH_IN(c, island) {
        if (rubs(c) && (!c->slip || !mg_has_slip(run, c)))
            stuck[count++] = *member;
    }
    return mg_pose_contacts(run, run->now, (mg_island){count, stuck}, NULL, true);
}

/* By how much a contact's normal force in `total` exceeds what its friction needs. */
static double present_margin(const mg_contact_problem *p, const mg_cone *c) {
    const mg_real *force = p->total + c->row;
    return mg_value(*force - mg_length(force + 1, c->tangents) / c->friction) *
           sqrt(p->compliance[c->row]);
}

/* Looks for forces with the effect of `total`, whose normals exceed what their friction needs by
 * `margin`, weighted by mass. One that has less, though more than the `least`, need only keep it,
 * as it may bear too little ever to have more. Leaves the change in P. */
static mg_status share_with_margin(mg_run *run, double least, double margin, bool *found) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_real *rest = p->before;
    COPY(rest, p->total, p->size);
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        const double own = present_margin(p, c);
        rest[c->row] -= (own > least ? smaller(own, margin) : margin) / sqrt(p->compliance[c->row]);
    }
    CLEAR(p->w, p->size);
    mg_add_response(p, -1, rest, p->w);
    p->solver.newton_steps = MOST_ITERATIONS;
    const mg_status status = mg_solve_contacts(run);
    mg_add_response(p, 1, p->P, p->w);
    *found = status == MG_OK && mg_largest_speed(p, p->w) <= FORCE_ERROR * p->solver.tolerance *
                                                                 mg_largest_impulse(p, p->total);
    for (int i = 0; i < p->size; i++)
        p->P[i] -= rest[i];
    return status == MG_CONTACTS_UNSOLVED ? MG_OK : status;
}

static bool is_lawful(const mg_run *run, const mg_contact *c) {
    const mg_real *force = run->now->w.force;
    const double normal = mg_value(force[c->normal_row]),
                 limit = mg_value(run->active->friction[c - run->active->contact]) * normal;
    return normal >= 0 && (!rubs(c) || c->slip ||
                           mg_value(mg_length(force + c->tangent_row, c->tangents)) <= limit);
}

/* Any other sharing has a preload, which would change the friction of the contacts that slip. */
void mg_relax_sharing(mg_run *run, mg_island island) {
    bool has_any = false;
    EACH_IN(c, island) has_any |= holds(c) && c->has_prescribed;
    if (!has_any)
        return;
    run->active->has_prescribed = false;
    bool is_needless = mg_solve_rates(run, run->now) == MG_OK;
    run->active->has_prescribed = true;
    EACH_IN(c, island) is_needless = is_needless && (!holds(c) || is_lawful(run, c));
    if (is_needless)
        mg_prescribe_forces(run, island, false);
}

mg_status mg_share_friction(mg_run *run, const mg_crossing *x, mg_island island, bool *shared) {
    const mg_expansion *f = run->now;
    mg_contact_problem *p = &run->contacts->problem;
    if (x->at > 0)
        TRY(mg_solve_rates(run, run->now));
    if (!mg_is_redundant(run, island))
        return MG_OK;
    TRY(pose_stuck_contacts(run, island));
    double least = 0;
    for (int i = 0; i < p->size; i++)
        p->total[i] = f->w.force[p->rows[i]];
    for (int k = 0; k < p->count; k++) {
        if (p->contact[k] == x->index)
            least = FLAT * x->error * sqrt(p->compliance[p->cones[k].row]) /
                    mg_value(p->cones[k].friction);
    }
    double largest = mg_largest_impulse(p, p->total);
    least = larger(least, RANK * largest); /* the solver shares forces no more exactly */
    TRY(share_with_margin(run, least, least, shared));
    if (!*shared)
        return MG_OK;
    /* The wider the margin, the longer the sharing lasts. */
    COPY(p->after, p->P, p->size);
    double narrow = least;
    for (int i = 0; i < MARGIN_BISECTIONS && narrow < largest; i++) {
        const double margin = sqrt(narrow) * sqrt(largest);
        bool found;
        TRY(share_with_margin(run, least, margin, &found));
        *(found ? &narrow : &largest) = margin;
        if (found)
            COPY(p->after, p->P, p->size);
    }
    mg_prescribe_forces(run, island, true);
    for (int i = 0; i < p->size; i++)
        run->active->prescribed[p->rows[i]] += p->after[i];
    EACH_IN(c, ((mg_island){p->count, p->contact})) c->slip = 0;
    mg_update_rows(run);
    return MG_OK;
}
