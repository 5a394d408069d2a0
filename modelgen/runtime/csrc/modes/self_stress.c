/* A stuck group slips only when no sharing of its forces holds it.
 *
 * The series gives redundant contacts the sharing of least norm, which may leave a round cone while
 * another stays inside. That other then becomes the contacts' loads. In a plane no such search is
 * needed, as a contact can hold its friction at the limit without slipping. */
#include "contacts.h"

static mg_status pose_stuck_contacts(mg_run *run) {
    int *stuck = run->modes->contacts->touching, count = 0;
    for (int i = 0; i < run->model->contacts; i++) {
        if (rubs(&run->active->contact[i]) && !run->active->contact[i].slip)
            stuck[count++] = i;
    }
    return mg_pose_contacts(run, run->now, stuck, count);
}

/* Looks for forces with the effect of `total`, whose normals exceed what their friction needs by
 * `margin`, weighted by mass. Leaves the change in P. */
static mg_status share_with_margin(mg_run *run, double margin, bool *found) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    mg_real *rest = p->before;
    COPY(rest, p->total, p->size);
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++)
        rest[c->row] -= margin / sqrt(p->W.compliance[c->row]);
    CLEAR(p->w, p->size);
    mg_add_response(p, -1, rest, p->w);
    const mg_status status = mg_solve_contacts(run, false, SEARCH_STEPS);
    mg_add_response(p, 1, p->P, p->w);
    *found = status == MG_OK &&
             mg_largest_speed(p, p->w) <= STRESS_IMBALANCE * mg_largest_impulse(p, p->total);
    for (int i = 0; i < p->size; i++)
        p->P[i] -= rest[i];
    return status == MG_CONTACTS_UNSOLVED ? MG_OK : status;
}

mg_status mg_share_friction(mg_run *run, const mg_crossing *x, bool *shared) {
    const mg_expansion *f = run->now;
    mg_contact_problem *p = &run->modes->contacts->problem;
    if (x->at > 0)
        TRY(mg_solve_rates(run, run->now));
    if (f->rank == run->active->count)
        return MG_OK;
    TRY(pose_stuck_contacts(run));
    double least = 0;
    for (int i = 0; i < p->size; i++)
        p->total[i] = f->w.force[p->rows[i]];
    for (int k = 0; k < p->count; k++) {
        if (p->contact[k] == x->index)
            least = LEAST_MARGIN * x->error * sqrt(p->W.compliance[p->cones[k].row]) /
                    mg_value(p->cones[k].friction);
    }
    double largest = mg_largest_impulse(p, p->total);
    least = larger(least, SMALLEST_MARGIN * largest);
    TRY(share_with_margin(run, least, shared));
    /* A steady load right at the limit leaves no margin. Other modes have been tried by now. */
    const bool is_at_limit = !*shared && x->at == 0 && x->clear_at == 0 && run->modes->stalls > 2;
    if (is_at_limit)
        TRY(share_with_margin(run, 0, shared));
    if (!*shared)
        return MG_OK;
    /* The wider the margin, the longer the sharing lasts. */
    COPY(p->after, p->P, p->size);
    for (int i = 0; i < MARGIN_BISECTIONS && !is_at_limit && least < largest; i++) {
        const double margin = sqrt(least) * sqrt(largest);
        bool found;
        TRY(share_with_margin(run, margin, &found));
        *(found ? &least : &largest) = margin;
        if (found)
            COPY(p->after, p->P, p->size);
    }
    mg_keep_forces(run);
    for (int i = 0; i < p->size; i++)
        run->active->load[p->rows[i]] += p->after[i];
    return MG_OK;
}
