/* The jump across a discontinuity in the Lagrangian, by the Weierstrass-Erdmann conditions.
 *
 * Across a surface s(q, t) = 0 the momenta jump by lambda ds/dq, and the Hamiltonian by
 * -lambda ds/dt. Newton's method finds lambda, and each of its rounds is an ordinary jump with a
 * given impulse, so constraints and contacts add theirs. */
#include "events.h"

mg_status mg_lay_out_sides(mg_run *run) {
    const mg_model *m = run->model;
    if (!m->discontinuities && !m->speed_switches)
        return MG_OK;
    TAKE(run->events->sides, 1);
    mg_sides *s = run->events->sides;
    TAKE(s->old_modes, m->switches);
    TAKE_EACH(m->speeds, &s->old_speeds, &s->safe_speeds, &s->lacking, &s->impulse);
    TAKE_EACH(m->speeds, &s->last_momentum, &s->last_velocity);
    for (mg_side *side = &s->before; side; side = side == &s->before ? &s->after : NULL) {
        TAKE_EACH(m->speeds, &side->slope, &side->normal, &side->velocity, &side->momentum);
        TAKE_EACH(m->speeds + m->terms, &side->momentum_error, &side->term, &side->term_error);
    }
    return MG_OK;
}

bool mg_evaluate_side(mg_run *run, int index) {
    mg_side *after = &run->events->sides->after;
    mg_compute_values(run, run->now);
    run->model->side(&run->now->w, index, after);
    return isfinite(mg_value(mg_length(after->term, run->model->terms) +
                             mg_length(after->momentum, run->model->speeds)));
}

static mg_real *speed(const mg_run *run, int j) {
    return &run->now->w.y[run->model->speed_state[j]];
}

/* A Hamiltonian's equations are those of its momenta, times whatever its mass matrix is. */
static void set_impulse(mg_run *run, const mg_real *by_velocities) {
    mg_real *impulse = run->events->sides->impulse;
    if (run->model->speeds_are_momenta)
        mg_multiply_by_mass(run, run->now, by_velocities, impulse);
    else
        COPY(impulse, by_velocities, run->model->speeds);
}

/* How a unit of lambda changes the guard's rate, with the constraints held and any contacts that
 * push. It is 0 if they hold that rate too. */
static mg_status find_inverse_mass(mg_run *run, mg_real *inverse_mass) {
    const mg_sides *s = run->events->sides;
    const mg_contacts *contacts = run->contacts;
    mg_system held = {contacts->rows, .count = run->model->constraints};
    COPY(contacts->rows, run->dynamics->counting, held.count);
    for (int k = 0; contacts->is_jumping && k < contacts->islands.size; k++) {
        const int i = contacts->touching[k];
        if (contacts->role[i] == STRUCK && mg_value(contacts->impulse[i].normal) > 0)
            contacts->rows[held.count++] = contact_at(run, i)->normal_row;
    }
    TRY(mg_factor(run, run->now, &held));
    set_impulse(run, s->before.normal);
    double unheld = 0;
    for (int j = 0; j < run->model->speeds; j++)
        unheld +=
            mg_size(s->after.slope[j] * s->impulse[j]) * run->now->scale[j] * run->now->scale[j];
    CLEAR(contacts->multipliers, held.count);
    mg_solve(run, s->impulse, contacts->multipliers);
    *inverse_mass = mg_dot(s->after.slope, s->impulse, run->model->speeds);
    *inverse_mass = mg_value(*inverse_mass) > SINGULAR * unheld ? *inverse_mass : 0;
    return MG_OK;
}

/* The change of lambda that meets the condition on the Hamiltonian, as if L were quadratic in the
 * speeds. If none does, it is the one that comes nearest. L is compared term by term, so parts that
 * the jump leaves alone add no rounding. */
static mg_real balance_energy(mg_run *run, int heading, mg_real lambda, mg_real inverse_mass,
                              double *bracket, bool *is_barred) {
    const mg_side *before = &run->events->sides->before, *after = &run->events->sides->after;
    mg_real rate = before->rate, excess = 0;
    for (int j = 0; j < run->model->speeds; j++) {
        rate += before->normal[j] * (after->velocity[j] - before->velocity[j]);
        excess += before->momentum[j] * (after->velocity[j] - before->velocity[j]);
    }
    for (int k = 0; k < run->model->terms; k++)
        excess -= after->term[k] - before->term[k];
    const mg_real square = rate * rate - 2 * inverse_mass * (excess + lambda * rate);
    *is_barred = mg_value(square) < 0;
    if (run->model->speeds_are_momenta) /* those are exact in each round, and H is convex in them */
        bracket[heading * mg_value(rate) > 0 && mg_value(excess + lambda * rate) > 0] =
            heading * mg_value(lambda);
    return (heading * mg_square_root(square) - rate) / inverse_mass;
}

/* Jumps by what the momenta lack, and goes part of the way back while that leaves the Lagrangian's
 * domain. Gives the energy of that change, and widens `energy` to those in play. */
static mg_status take_round(mg_run *run, const mg_jump *jump, mg_real lambda, double *miss,
                            double *energy) {
    const mg_sides *s = run->events->sides;
    const int n = run->model->speeds;
    for (int j = 0; j < n; j++)
        s->lacking[j] = s->before.momentum[j] - s->after.momentum[j] + lambda * s->before.normal[j];
    mg_get_speeds(run, run->now->w.y, s->safe_speeds);
    COPY(s->last_momentum, s->after.momentum, n);
    COPY(s->last_velocity, s->after.velocity, n);
    set_impulse(run, s->lacking);
    TRY(mg_solve_jump(run, jump));
    for (int halvings = 0; !mg_evaluate_side(run, s->index) && halvings < DBL_MANT_DIG; halvings++)
        for (int j = 0; j < n; j++)
            *speed(run, j) = (*speed(run, j) + s->safe_speeds[j]) / 2;
    *miss = 0;
    for (int j = 0; j < n; j++) {
        *miss += mg_size((s->after.momentum[j] - s->last_momentum[j]) *
                         (s->after.velocity[j] - s->last_velocity[j]));
        if (*speed(run, j) != s->old_speeds[j] || s->before.normal[j] != 0)
            *energy = larger(mg_size(s->before.momentum[j] * s->before.velocity[j]), *energy);
    }
    *energy = larger(*miss, *energy);
    return MG_OK;
}

/* Contacts do what they would if the corner were rounded off: they do not bounce. Friction would
 * take energy, so it acts only where there is no lambda to find, as at a switch in time. */
mg_status mg_solve_passage(mg_run *run, int heading, bool *is_barred) {
    const mg_sides *s = run->events->sides;
    mg_set_speeds(run, run->now->w.y, s->old_speeds);
    mg_evaluate_side(run, s->index);
    mg_real lambda = 0, inverse_mass;
    run->contacts->is_jumping = *is_barred = false;
    TRY(find_inverse_mass(run, &inverse_mass));
    const mg_jump jump = {
        .impulse = s->impulse, .is_plastic = true, .is_frictionless = inverse_mass != 0};
    double miss, energy = 0, bracket[] = {-INFINITY, INFINITY};
    for (int round = 0, has_converged = false; round < MOST_ITERATIONS; round++) {
        TRY(take_round(run, &jump, lambda, &miss, &energy));
        if (has_converged)
            return MG_OK;
        if (jump.is_frictionless)
            TRY(find_inverse_mass(run, &inverse_mass));
        const mg_real more = inverse_mass != 0 ? balance_energy(run, heading, lambda, inverse_mass,
                                                                bracket, is_barred)
                                               : 0;
        lambda += more;
        has_converged = miss + mg_size(more * more * inverse_mass) <= ROUNDING * energy;
        const double at = heading * mg_value(lambda);
        if (!has_converged && (at < bracket[0] || at > bracket[1]))
            lambda = heading * (bracket[0] + bracket[1]) / 2;
    }
    return fail(run, MG_CORNER_UNSOLVED,
                switch_guard(run->model, run->model->discontinuity[s->index]), 0);
}
