/* The direction of friction.
 *
 * On a round cone the kernels turn friction with the slip, as s / |s|. That has no series at s = 0,
 * and near there it is stiff. So a contact that only creeps has its friction held in one direction.
 * When the slip has swayed a little from that, one implicit Euler step makes up for the impulse
 * that friction owes, and gives the next direction. A slip that stays straight needs no such step.
 */
#include "contacts.h"

bool mg_has_slip(const mg_run *run, const mg_contact *c) {
    return c->has_friction &&
           mg_value(mg_length(run->now->w.velocity + c->tangent_row, c->tangents)) >
               STILL_SPEED * mg_slip_error(run, run->now, c);
}

void mg_let_slip(mg_run *run, mg_contact *c, int sign, const mg_real *along) {
    if (c->tangents == 1) {
        c->slip = mg_value(*along) > 0 ? sign : -sign;
        return;
    }
    const mg_real length = mg_length(along, c->tangents);
    for (int a = 0; a < c->tangents; a++)
        c->direction[a] = mg_value(length) > 0 ? sign * along[a] / length : a == 0;
    const double error = mg_slip_error(run, run->now, c),
                 speed = mg_value(mg_length(run->now->w.velocity + c->tangent_row, c->tangents));
    c->slip = 1;
    c->creep = error * larger(CREEP / sqrt(run->options.rtol), LEAST_CREEP);
    c->turning = speed > 2 * c->creep;
    c->sway = LEAST_SWAY * error + SWAY * speed;
    if (!c->turning)
        run->modes->contacts->held_since = time_of(run->now);
}

bool mg_follow_slip(mg_run *run, mg_contact *c) {
    if (!mg_has_slip(run, c))
        return false;
    mg_let_slip(run, c, 1, run->now->w.velocity + c->tangent_row);
    return true;
}

/* Solves again for the impulses of the closed contacts over the `duration` just past, with friction
 * against the slip as it now is, and applies the difference. */
static mg_status correct_friction(mg_run *run, double duration, bool *solved) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    mg_expansion *f = run->now;
    int *closed = run->modes->contacts->touching, count = 0;
    for (int i = 0; i < run->model->contacts; i++) {
        if (run->active->contact[i].state == CLOSED)
            closed[count++] = i;
    }
    TRY(mg_solve_rates(run, f));
    TRY(mg_pose_contacts(run, f, closed, count));
    for (int i = 0; i < p->size; i++) {
        p->P[i] = p->total[i] = duration * f->w.force[p->rows[i]];
        p->w[i] = f->w.velocity[p->rows[i]];
    }
    mg_add_response(p, -1, p->P, p->w);
    for (int k = 0; k < count; k++) {
        const mg_contact *c = &run->active->contact[closed[k]];
        if (!c->turning && (is_round(c) || !mg_has_slip(run, c)))
            continue;
        p->cones[k].law = MG_CONE_SLIDING;
        for (int a = 0; a < c->tangents; a++)
            p->w[p->cones[k].row + 1 + a] = mg_slip_direction(f, c, a);
    }
    const mg_status status = mg_solve_contacts(run, true, SEARCH_STEPS);
    if (!(*solved = status == MG_OK))
        return status == MG_CONTACTS_UNSOLVED ? MG_OK : status;
    /* Near a jam the solver may find impulses that would turn a fast slip round, and add energy. */
    const double most = LARGEST_CORRECTION * mg_largest_impulse(p, p->total);
    for (int i = 0; i < p->size; i++)
        p->total[i] = p->P[i] - p->total[i];
    if (!(*solved = mg_largest_impulse(p, p->total) <= most))
        return MG_OK;
    mg_apply_impulses(run, f, p->total, p->size, 1);
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
    for (int k = 0; k < count; k++)
        mg_take_mode(run, k);
    return MG_OK;
}

mg_status mg_turn_friction(mg_run *run, const mg_crossing *x) {
    mg_contact *c = &run->active->contact[x->index];
    mg_compute_rows(run, run->now);
    const double speed = mg_value(mg_length(run->now->w.velocity + c->tangent_row, c->tangents)),
                 duration = time_of(run->now) - run->modes->contacts->held_since;
    const bool ends = x->trigger == SLIP_SPEED && x->side < 0 && !c->turning;
    bool corrected = false;
    if (!c->turning && !ends && speed <= 2 * c->creep && duration > 0)
        TRY(correct_friction(run, duration, &corrected));
    if (!corrected && (ends || !mg_follow_slip(run, c)))
        c->slip = 0;
    return mg_close_rows(run);
}
