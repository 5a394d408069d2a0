/* The choice of modes: which contacts are closed, and which of those stick.
 *
 * The cone solver finds the forces of all touching contacts together. Their accelerations are
 * linear in the forces, so the series of the wrong modes holds all that it needs. */
#include "contact.h"

/* A contact that moves along its wall gets the direction of that in `w`. */
static mg_status solve_accelerations(mg_run *run, double at) {
    const mg_expansion *f = run->now;
    mg_contact_problem *p = &run->contacts->problem;
    const double time_scale = mg_read_accelerations(run, at);
    COPY(p->w, p->unforced, p->size);
    for (int k = 0; k < p->count; k++) {
        mg_contact *c = contact_at(run, p->contact[k]);
        const bool moves = mg_has_slip(run, c), has_direction = holds(c) && c->slip && is_round(c);
        const mg_real *slip = f->w.velocity + c->tangent_row;
        for (int a = 0; moves && a < c->tangents; a++)
            p->w[p->cones[k].row + 1 + a] =
                has_direction ? mg_slip_direction(f, c, a) : slip[a] / mg_length(slip, c->tangents);
        p->cones[k].law = moves ? MG_CONE_SLIDING : MG_CONE_COULOMB;
        c->past.time_scale = time_scale;
    }
    p->solver.tolerable = WEDGE_ANGLE * mg_largest_speed(p, p->unforced);
    p->solver.newton_steps = MOST_ITERATIONS; /* forces may have no solution */
    p->solver.least_norm = true;
    if (mg_solve_contacts(run) != MG_OK) { /* the present forces may be nearer to one */
        COPY(p->P, p->total, p->size);
        p->solver.least_norm = false;
        TRY(mg_solve_contacts(run));
    }
    COPY(p->after, p->unforced, p->size);
    mg_add_response(p, 1, p->P, p->after);
    return MG_OK;
}

/* Whether the solver gives a contact the forces and accelerations that it has. Its mode then
 * stays, so that rounding decides no tie. */
static bool is_unchanged(const mg_contact_problem *p, const mg_cone *c, double error) {
    bool same = true;
    for (int i = c->row; i <= c->row + c->tangents; i++) {
        const double weight = sqrt(p->compliance[i]);
        same &= mg_size(p->P[i] - p->total[i]) * weight <= error &&
                mg_size(p->after[i] - p->before[i]) <= error * weight;
    }
    return same;
}

/* Less than a crossing needs. */
static double tie_error(const mg_run *run) {
    const mg_contact_problem *p = &run->contacts->problem;
    return FORCE_ERROR / DEEP * larger(run->rtol, SINGULAR) *
           larger(mg_largest_impulse(p, p->P), mg_largest_impulse(p, p->total));
}

/* Returns whether any mode changed. */
static bool take_modes(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    const double error = tie_error(run);
    bool changed = false;
    for (int k = 0; k < p->count; k++) {
        mg_cone *cone = &p->cones[k];
        mg_contact *c = contact_at(run, p->contact[k]);
        if (is_unchanged(p, cone, error))
            continue;
        /* Friction on the edge of a round cone, with no slip, is a matter of sharing. */
        const bool is_free = cone->law == MG_CONE_COULOMB;
        if (is_round(c) && is_free && cone->mode == MG_CONE_SLIDES && mg_is_still(p, cone, error))
            cone->mode = MG_CONE_STICKS;
        const mg_contact_state state = c->state;
        const int slip = c->slip;
        const bool was_turning = c->turning;
        const mg_real held[] = {c->direction[0], c->direction[1], c->direction[2]};
        mg_take_mode(run, k);
        /* A load of mere rounding tells no direction, so friction keeps the way that it pointed. */
        const int t = cone->row + 1;
        if (slips(c) && !is_round(c) && is_free && mg_is_still(p, cone, error) &&
            mg_size(p->P[t]) * sqrt(p->compliance[t]) <= error)
            c->slip = slip ? slip : (mg_value(p->total[t]) < 0) - (mg_value(p->total[t]) > 0);
        changed |= c->state != state || (rubs(c) && c->slip != slip) || c->turning != was_turning;
        for (int a = 0; slips(c) && is_round(c) && a < MG_MAX_TANGENTS; a++)
            changed |= is_free && mg_size(c->direction[a] - held[a]) > SAME_DIRECTION;
    }
    return changed;
}

/* Whether the solver shares the forces of redundant contacts otherwise than the series did. */
static bool has_other_sharing(const mg_run *run) {
    const mg_contact_problem *p = &run->contacts->problem;
    const double error = tie_error(run);
    bool same = true;
    for (int k = 0; k < p->count; k++)
        same &= is_unchanged(p, &p->cones[k], error);
    return !same && mg_is_redundant(run, (mg_island){p->count, p->contact});
}

/* Prescribes the solver's forces, with the constraints' reactions to them. */
static void prescribe_solution(mg_run *run) {
    const mg_contact_problem *p = &run->contacts->problem;
    mg_real *prescribed = run->active->prescribed;
    mg_prescribe_forces(run, (mg_island){p->count, p->contact}, true);
    if (run->model->constraints) {
        mg_add_reactions(run, p->P, 1, prescribed);
        mg_add_reactions(run, p->total, -1, prescribed);
    }
    for (int i = 0; i < p->size; i++)
        prescribed[p->rows[i]] = p->P[i];
}

/* The contacts that neither part nor approach, if there is a choice to make among them. */
static mg_island find_still(mg_run *run, mg_island island, int crossed) {
    int *still = run->contacts->listed, count = 0, closed = 0;
    bool has_crossed = false;
    for (const int *i = island.member; i < island.member + island.count; i++) {
        const mg_contact *c = contact_at(run, *i);
        const double speed = c->state == CLOSED ? 0 : mg_separation(run, c);
        if (speed < -1)
            return (mg_island){0, still};
        if (speed <= 1)
            still[count++] = *i;
        has_crossed |= speed <= 1 && *i == crossed;
        closed += c->state == CLOSED;
    }
    const bool has_choice = count > 1 || is_round(contact_at(run, crossed));
    return (mg_island){has_crossed && closed && has_choice ? count : 0, still};
}

/* Solves at the present. If that leaves a tie, the series' higher orders decide: it solves again a
 * little later, where the crossing has clearly happened. */
mg_status mg_choose_together(mg_run *run, const mg_crossing *x, mg_island island, bool *changed) {
    const mg_contact *crossed = contact_at(run, mg_contact_of(run, x));
    const mg_island still = find_still(run, island, mg_contact_of(run, x));
    if (!still.count)
        return MG_OK;
    TRY(mg_pose_contacts(run, run->now, still, NULL, true));
    TRY(solve_accelerations(run, 0));
    if (!(*changed = take_modes(run)) && x->clear_at > 0) {
        TRY(solve_accelerations(run, x->clear_at));
        *changed = take_modes(run);
    }
    /* The same modes get one turn with another sharing. */
    const bool may_differ = crossed->past.choices <= 1 || !crossed->has_prescribed,
               prescribes = *changed || (may_differ && has_other_sharing(run));
    if (prescribes)
        prescribe_solution(run);
    if (*changed) {
        TRY(mg_close_rows(run));
        mg_relax_sharing(run, island);
    }
    *changed = prescribes;
    return MG_OK;
}

static bool is_held_at_limit(const mg_run *run, const mg_contact *c) {
    return slips(c) && !is_round(c) && !mg_has_slip(run, c);
}

/* Whether the solver has far less friction at a contact that is held at its limit, or a load on an
 * open one that is more than friction's share could explain. */
static bool is_outdated(const mg_run *run, int cone) {
    const mg_contact_problem *p = &run->contacts->problem;
    const mg_contact *c = contact_at(run, p->contact[cone]);
    const int n = p->cones[cone].row, t = n + 1;
    if (c->state == OPEN)
        return mg_value(p->P[n]) * sqrt(p->compliance[n]) >
               mg_largest_impulse(p, p->P) / FRICTION_COMPLIANCE;
    return is_held_at_limit(run, c) && p->cones[cone].mode == MG_CONE_STICKS &&
           mg_size(p->P[t]) < mg_size(p->total[t] - p->P[t]);
}

/* No guard says when a contact that is held at its friction's limit could stick, or when one that
 * merely touches could bear a load. So they are asked before another gives way. */
mg_status mg_review_modes(mg_run *run, const mg_crossing *x, mg_island island, bool *changed) {
    const mg_contact_problem *p = &run->contacts->problem;
    bool any = false;
    EACH_IN(c, island) any |= is_held_at_limit(run, c) || (c->state == OPEN && c->has_friction);
    if (!any)
        return MG_OK;
    const mg_island still = find_still(run, island, x->index);
    if (!still.count)
        return MG_OK;
    TRY(mg_pose_accelerations(run, still));
    const mg_status status = solve_accelerations(run, 0);
    for (int k = 0; status == MG_OK && k < p->count; k++) {
        if (is_outdated(run, k))
            mg_take_mode(run, k), *changed = true;
    }
    if (*changed) {
        mg_prescribe_forces(run, island, false);
        TRY(mg_close_rows(run));
    }
    return status == MG_CONTACTS_UNSOLVED ? MG_OK : status;
}
