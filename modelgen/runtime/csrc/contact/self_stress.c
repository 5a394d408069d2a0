/* A stuck group slips only when no sharing of its forces holds it.
 *
 * The series gives redundant contacts the sharing of least norm, which may leave a round cone while
 * another stays inside. That other is then prescribed. In a plane no such search is
 * needed, as a contact can hold its friction at the limit without slipping. */
#include "contact.h"

#define MARGIN_BISECTIONS 4 /* of its logarithm, to find a wider one */

static mg_status pose_stuck_contacts(mg_run *run, mg_island island) {
    int *stuck = run->contacts->listed, count = 0;
    EACH_IN(c, island) {
        if (rubs(c) && !c->slip)
            stuck[count++] = *member;
    }
    return mg_pose_contacts(run, run->now, (mg_island){count, stuck}, NULL, true);
}

/* Looks for forces with the effect of `total`, whose normals exceed what their friction needs by
 * `margin`, weighted by mass. Leaves the change in P. */
static mg_status share_with_margin(mg_run *run, double margin, bool *found) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_real *rest = p->before;
    COPY(rest, p->total, p->size);
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++)
        rest[c->row] -= margin / sqrt(p->compliance[c->row]);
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
    TRY(share_with_margin(run, least, shared));
    if (!*shared)
        return MG_OK;
    /* The wider the margin, the longer the sharing lasts. */
    COPY(p->after, p->P, p->size);
    for (int i = 0; i < MARGIN_BISECTIONS && least < largest; i++) {
        const double margin = sqrt(least) * sqrt(largest);
        bool found;
        TRY(share_with_margin(run, margin, &found));
        *(found ? &least : &largest) = margin;
        if (found)
            COPY(p->after, p->P, p->size);
    }
    mg_prescribe_forces(run, island, true);
    for (int i = 0; i < p->size; i++)
        run->active->prescribed[p->rows[i]] += p->after[i];
    return MG_OK;
}
