/* The direction of friction on a round cone.
 *
 * The kernels turn friction with the slip, as s / |s|. That has no series at s = 0, and near there
 * it is stiff. So a contact that only creeps has its friction held in one direction. When the slip
 * has swayed a little from that, one implicit Euler step makes up for the impulse that friction
 * owes, and gives the next direction. A slip that stays straight needs no such step. */
#include "contact.h"

/* Solves again for the impulses of the closed contacts over the `duration` just past, with friction
 * against the slip as it now is, and applies the difference. */
static mg_status correct_friction(mg_run *run, mg_island island, double duration, bool *solved) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_expansion *f = run->now;
    int *closed = run->contacts->listed, count = 0;
    EACH_IN(c, island) {
        if (c->state == CLOSED)
            closed[count++] = *member;
    }
    TRY(mg_solve_rates(run, f));
    TRY(mg_pose_contacts(run, f, (mg_island){count, closed}, NULL, true));
    for (int i = 0; i < p->size; i++) {
        p->P[i] = p->total[i] = duration * f->w.force[p->rows[i]];
        p->given[i] = f->w.velocity[p->rows[i]];
    }
    mg_add_response(p, -1, p->P, p->given);
    for (int k = 0; k < count; k++) {
        const mg_contact *c = contact_at(run, closed[k]);
        if (!c->turning && (is_round(c) || !mg_has_slip(run, c)))
            continue;
        p->cones[k].law = MG_CONE_SLIDING;
        for (int a = 0; a < c->tangents; a++)
            p->given[p->cones[k].row + 1 + a] = mg_slip_direction(f, c, a);
    }
    p->solver.least_norm = false;
    p->solver.newton_steps = MOST_ITERATIONS; /* as it may have no solution */
    /* Redundant rows disagree by their speeds' rounding, which is large beside so slow a slip. */
    p->solver.tolerable = INFINITY;
    for (int i = 0; i < p->size; i++) {
        const double error = mg_velocity_error(run, f, p->rows[i]) / sqrt(p->compliance[i]);
        p->solver.tolerable = smaller(error > 0 ? error / JUMPED : INFINITY, p->solver.tolerable);
    }
    const mg_status status = mg_solve_euler_step(run);
    if (!(*solved = status == MG_OK))
        return status == MG_CONTACTS_UNSOLVED ? MG_OK : status;
    for (int i = 0; i < p->size; i++)
        p->total[i] = p->P[i] - p->total[i];
    mg_apply_impulses(run, f, p->total, 1);
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
    for (int k = 0; k < count; k++)
        mg_take_mode(run, k);
    return MG_OK;
}

mg_status mg_turn_friction(mg_run *run, const mg_crossing *x, mg_island island) {
    mg_contact *c = contact_at(run, x->index);
    const double duration = time_of(run->now) - c->past.held_since;
    /* A moving wall's kink can turn a slip aside just as it ends along the held direction. */
    const bool creeps = !c->turning && mg_slip_speed(run, c) <= 2 * c->creep,
               ends = creeps && x->trigger == SLIP_SPEED && x->side < 0;
    bool corrected = false;
    if (creeps && !ends && duration > 0)
        TRY(correct_friction(run, island, duration, &corrected));
    if (!corrected && (ends || !mg_follow_slip(run, c)))
        c->slip = 0;
    return mg_close_rows(run);
}
