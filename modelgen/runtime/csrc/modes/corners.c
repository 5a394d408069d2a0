/* Corners in the Lagrangian, by the Weierstrass-Erdmann conditions.
 *
 * Across a surface s(q, t) = 0 the momenta jump by lambda ds/dq, and the Hamiltonian by
 * -lambda ds/dt. Constraints and closed contacts add their impulses. If no lambda lets the motion
 * through, it reflects. */
#include "modes.h"

enum { LAGRANGIAN, LAGRANGIAN_ERROR, RATE, MOMENTA }; /* in what the kernel gives */

/* Scratch. */
typedef struct mg_corners {
    mg_real *before, *after; /* from the kernel */
    mg_real *old_speeds, *safe_speeds, *lacking, *change, *response;
    double *old_modes;
    int *rows, *contacts;
} mg_corners;

/* One attempt to leave a corner. */
typedef struct {
    int corner;
    int heading; /* the sign that its guard's rate must have afterwards */
    int row_count;
    bool pushes;    /* whether a force along its normal can change that rate */
    double barrier; /* the energy that the motion lacks, if above zero */
} passage;

mg_status mg_lay_out_corners(mg_run *run) {
    const mg_model *m = run->model;
    if (!m->corners)
        return MG_OK;
    TAKE(run->modes->corners, 1);
    mg_corners *s = run->modes->corners;
    TAKE(s->before, MOMENTA + 2 * m->speeds);
    TAKE(s->after, MOMENTA + 2 * m->speeds);
    TAKE(s->old_speeds, m->speeds);
    TAKE(s->safe_speeds, m->speeds);
    TAKE(s->lacking, m->speeds);
    TAKE(s->change, m->speeds);
    TAKE(s->response, m->speeds);
    TAKE(s->old_modes, m->switches);
    TAKE(s->rows, m->constraints + m->contacts);
    TAKE(s->contacts, m->contacts);
    return MG_OK;
}

static mg_real *speed(const mg_run *run, int j) {
    return &run->now->w.y[run->model->speed_state[j]];
}

static const mg_real *normal_in(const mg_run *run, const mg_real *values) {
    return values + MOMENTA + run->model->speeds;
}

static mg_real dot(const mg_run *run, const mg_real *a, const mg_real *b) {
    return mg_dot(a, b, run->model->speeds);
}

/* Fills `after`. Returns whether the Lagrangian and its momenta have values. */
static bool evaluate(mg_run *run, int corner) {
    mg_real *after = run->modes->corners->after;
    mg_compute_values(run, run->now);
    run->model->corner(&run->now->w, corner, after);
    const mg_real *momenta = after + MOMENTA;
    return isfinite(mg_value(after[LAGRANGIAN] + dot(run, momenta, momenta)));
}

/* Adds to the speeds, and goes part of the way back while that leaves the Lagrangian's domain. */
static void change_speeds(mg_run *run, int corner, mg_real factor, const mg_real *change) {
    mg_real *safe = run->modes->corners->safe_speeds;
    for (int j = 0; j < run->model->speeds; j++)
        safe[j] = *speed(run, j);
    for (int halvings = 0; halvings < MAX_CORNER_STEPS; halvings++, factor /= 2) {
        for (int j = 0; j < run->model->speeds; j++)
            *speed(run, j) = safe[j] + factor * change[j];
        if (evaluate(run, corner))
            return;
    }
}

/* The change of lambda that meets the condition on the Hamiltonian, as if L were quadratic in the
 * speeds. If none does, it is the one that comes nearest. */
static mg_real balance_energy(mg_run *run, passage *p, mg_real lambda, mg_real inverse_mass) {
    const mg_corners *s = run->modes->corners;
    const mg_real rate = s->after[RATE];
    mg_real excess = lambda * rate - (s->after[LAGRANGIAN] - s->before[LAGRANGIAN]);
    for (int j = 0; j < run->model->speeds; j++)
        excess += s->before[MOMENTA + j] * (*speed(run, j) - s->old_speeds[j]);
    const mg_real square = rate * rate - 2 * inverse_mass * excess;
    p->barrier = -mg_value(square / inverse_mass) / 2;
    const double root = p->barrier < 0 ? sqrt(mg_value(square)) : 0;
    const mg_real size = mg_dual(root, root > 0 ? mg_tangent(square) / (2 * root) : 0);
    return (p->heading * size - rate) / inverse_mass;
}

/* Newton's method for the speeds and lambda, in the present modes. */
static mg_status solve(mg_run *run, passage *p) {
    const mg_model *m = run->model;
    const mg_corners *s = run->modes->corners;
    mg_expansion *f = run->now;
    const mg_real *normal = normal_in(run, s->before);
    for (int j = 0; j < m->speeds; j++)
        *speed(run, j) = s->old_speeds[j];
    mg_real lambda = 0;
    double energy = mg_size(dot(run, s->before + MOMENTA, s->old_speeds));
    p->barrier = 0;
    for (int round = 0; round < MAX_CORNER_STEPS && evaluate(run, p->corner); round++) {
        if (p->row_count) {
            TRY(mg_factor(run, f, s->rows, p->row_count, false));
            mg_stop_rows(run, f, s->rows, p->row_count);
            evaluate(run, p->corner);
        }
        for (int j = 0; j < m->speeds; j++)
            s->lacking[j] = s->before[MOMENTA + j] + lambda * normal[j] - s->after[MOMENTA + j];
        TRY(mg_respond(run, f, s->rows, p->row_count, s->lacking, s->change, NULL));
        TRY(mg_respond(run, f, s->rows, p->row_count, normal, s->response, &p->pushes));
        double miss = mg_value(dot(run, s->after + MOMENTA, s->change));
        change_speeds(run, p->corner, 1, s->change);
        miss = fabs(mg_value(dot(run, s->after + MOMENTA, s->change)) - miss);
        if (p->pushes) {
            const mg_real inverse_mass = dot(run, normal, s->response);
            const mg_real more = balance_energy(run, p, lambda, inverse_mass);
            lambda += more;
            change_speeds(run, p->corner, more, s->response);
            energy = larger(mg_size(lambda * lambda * inverse_mass), energy);
        }
        if (round > 0 && miss <= CORNER_CONVERGED * energy)
            return MG_OK;
        energy = larger(miss, energy);
    }
    return fail(run, MG_CORNER_UNSOLVED, switch_guard(m, m->corner_switch[p->corner]), 0);
}

static bool approaches(mg_run *run, const mg_contact *c) {
    return run->options.direction * mg_value(run->now->w.velocity[c->normal_row]) <
           -mg_velocity_error(run, run->now, c->normal_row);
}

/* Closed contacts that the jump would drive into their walls take part, and stay closed. */
static mg_status solve_with_contacts(mg_run *run, passage *p) {
    const mg_model *m = run->model;
    const mg_corners *s = run->modes->corners;
    COPY(s->rows, run->active->rows, m->constraints);
    for (p->row_count = m->constraints;;) {
        TRY(solve(run, p));
        if (!run->active->closed_count)
            return MG_OK;
        mg_compute_rows(run, run->now);
        const int held = p->row_count;
        int closed = 0;
        for (int i = 0; i < m->contacts; i++) {
            const mg_contact *c = &run->active->contact[i];
            if (c->state != CLOSED)
                continue;
            s->contacts[closed++] = i;
            bool is_held = false;
            for (int k = m->constraints; k < held; k++)
                is_held |= s->rows[k] == c->normal_row;
            if (!is_held && approaches(run, c))
                s->rows[p->row_count++] = c->normal_row;
        }
        if (p->row_count == held)
            return MG_OK;
        /* With no lambda to find, this is a plastic impact, friction and all. */
        if (held == m->constraints && !p->pushes)
            return mg_impact(run, run->now, s->contacts, closed, PLASTIC);
    }
}

static void turn(mg_run *run, int index, int side) {
    const bool is_stair = run->model->guard[switch_guard(run->model, index)].kind == MG_GUARD_STAIR;
    double *mode = &run->now->w.mode[index];
    *mode = is_stair ? *mode + side : side;
}

/* Whether a guard at the end of the last step, `at` units long, dips past a bound by less than its
 * polynomial can tell, as floor(sin x) does at each crest. That is no crossing. */
static bool only_touches(const mg_run *run, int guard, int side, double at) {
    const mg_expansion *last = run->next;
    if (at == 0)
        return false;
    double value = 0, slope = 0, half_curvature = 0;
    for (int k = last->order; k >= 0; k--) {
        half_curvature = half_curvature * at + slope;
        slope = slope * at + value;
        value = value * at + mg_value(last->w.guard[k * MG_PAD(run->model->guards) + guard]);
    }
    return slope * slope < -4 * side * half_curvature * last->w.guard_tolerance[guard];
}

/* Whether `after` is of the same surface as `before`. */
static bool is_same_surface(const mg_run *run) {
    const mg_corners *s = run->modes->corners;
    const mg_real *a = normal_in(run, s->before), *b = normal_in(run, s->after);
    for (int j = 0; j < run->model->speeds; j++) {
        const mg_real left = a[j] * s->after[RATE], right = b[j] * s->before[RATE];
        if (mg_size(left - right) > SAME_SURFACE * (mg_size(left) + mg_size(right)))
            return false;
    }
    return true;
}

/* Turns all other corners that lie on the same surface, as the knots of x(s) and y(s) do. Between
 * their turns the Lagrangian would mean nothing. */
static void turn_alike(mg_run *run, int crossed, double at) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    mg_real *after = run->modes->corners->after;
    mg_refresh_switches(run, run->now);
    for (int corner = 0; corner < m->corners; corner++) {
        const int index = m->corner_switch[corner], g = switch_guard(m, index);
        const double u = mg_value(w->guard[g]), slack = DEEP * mg_value(w->error[g]);
        const bool on_zero = w->mode[index] == 0 && m->guard[g].kind != MG_GUARD_STAIR;
        const bool at_lower = on_zero || u <= w->lower[g] + slack,
                   at_upper = on_zero || u >= w->upper[g] - slack;
        if (corner == crossed || !(at_lower || at_upper))
            continue;
        m->corner(w, corner, after);
        const double rate = run->options.direction * mg_value(after[RATE]);
        if (rate == 0 && corner > crossed && (u == 0 || u == w->upper[g]))
            w->mode[index] = NAN; /* it has jumped onto its bound, as floor(t) > 0 does */
        else if (rate != 0 && (rate < 0 ? at_lower : at_upper) && is_same_surface(run) &&
                 !only_touches(run, g, rate < 0 ? -1 : 1, at))
            turn(run, index, rate < 0 ? -1 : 1);
        mg_refresh_switches(run, run->now);
    }
}

/* Whether a start, a reset or an impact at this crossing stands in for the corner's own rule. */
static bool is_replaced(mg_run *run) {
    const mg_model *m = run->model;
    mg_expansion *f = run->now;
    const mg_real *normal = normal_in(run, run->modes->corners->before);
    if (dot(run, normal, normal) == 0)
        return run->modes->moved_at == run->modes->instant;
    for (int i = 0; i < m->contacts; i++) {
        const mg_contact *c = &run->active->contact[i];
        if (c->state != OPEN || mg_size(f->w.guard[i]) > TOUCHING_GAP * mg_value(f->w.error[i]))
            continue;
        mg_compute_rows(run, f);
        if (mg_size(f->w.velocity[c->normal_row]) > mg_velocity_error(run, f, c->normal_row))
            return true;
    }
    return run->modes->moved_at == run->modes->instant;
}

static double least_barrier(const mg_run *run) {
    const mg_corners *s = run->modes->corners;
    return LEAST_BARRIER * mg_value(s->before[LAGRANGIAN_ERROR] + s->after[LAGRANGIAN_ERROR]);
}

static bool is_continuous(const mg_run *run, const mg_crossing *x) {
    const mg_corners *s = run->modes->corners;
    /* A body that lies in a valley's corner crosses it again and again, within its errors. */
    if (retry_level(run) &&
        mg_size(s->after[LAGRANGIAN] - s->before[LAGRANGIAN]) <= least_barrier(run))
        return true;
    for (int i = 0; i < MOMENTA + run->model->speeds; i++) {
        const mg_real jump = s->after[i] - s->before[i];
        const bool has_derivative = mg_tangent(jump) != 0 && !x->grazed;
        if (i != LAGRANGIAN_ERROR && i != RATE &&
            (mg_size(jump) > ROUNDING * mg_size(s->before[i]) || has_derivative))
            return false;
    }
    return true;
}

mg_status mg_cross_corner(mg_run *run, const mg_crossing *x, bool *reflected) {
    const mg_model *m = run->model;
    const mg_corners *s = run->modes->corners;
    double *mode = run->now->w.mode;
    passage p = {.heading = run->options.direction * x->side};
    while (p.corner < m->corners && switch_guard(m, m->corner_switch[p.corner]) != x->index)
        p.corner++;
    if (p.corner == m->corners || !evaluate(run, p.corner))
        return MG_OK;
    COPY(s->before, s->after, MOMENTA + 2 * m->speeds);
    if ((*reflected = only_touches(run, x->index, x->side, x->at)) || is_replaced(run))
        return MG_OK;
    for (int j = 0; j < m->speeds; j++)
        s->old_speeds[j] = *speed(run, j);
    COPY(s->old_modes, mode, m->switches);
    const int index = m->corner_switch[p.corner];
    turn(run, index, x->side);
    turn_alike(run, p.corner, x->at);
    if (evaluate(run, p.corner) && !is_continuous(run, x)) {
        TRY(solve_with_contacts(run, &p));
        run->dynamics->singular.time_to = 0;
        *reflected = p.barrier > least_barrier(run);
    }
    if (!*reflected) {
        /* A barrier that is only an error in L must not stop the motion dead. */
        for (int j = 0; p.barrier > 0 && j < m->speeds; j++)
            *speed(run, j) = s->old_speeds[j];
        mode[index] = s->old_modes[index];
        return MG_OK;
    }
    if (retry_level(run) > 0)
        return fail(run, MG_RESTS_ON_STEP, x->index, 0);
    COPY(mode, s->old_modes, m->switches);
    p.heading = -p.heading;
    return solve_with_contacts(run, &p);
}

/* Puts a corner back on its table's level first piece, if time is just leaving that. */
static bool step_back(mg_run *run, int corner) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    const mg_real *after = run->modes->corners->after, *normal = normal_in(run, after);
    const int index = m->corner_switch[corner], g = switch_guard(m, index);
    if (m->guard[g].kind != MG_GUARD_STAIR || w->mode[index] != 1 || mg_value(w->guard[g]) != 0)
        return false;
    w->mode[index] = 0;
    const bool leaves = evaluate(run, corner) && w->lower[g] == -INFINITY &&
                        dot(run, normal, normal) == 0 && mg_value(after[RATE]) > 0;
    w->mode[index] = !leaves;
    mg_compute_values(run, run->now);
    return leaves;
}

mg_status mg_start_corners(mg_run *run) {
    const mg_model *m = run->model;
    mg_crossing x = {.trigger = GUARD, .index = -1, .side = 1};
    for (int corner = 0; corner < m->corners && run->options.direction > 0; corner++) {
        if (step_back(run, corner))
            x.index = switch_guard(m, m->corner_switch[corner]);
    }
    if (x.index < 0)
        return MG_OK;
    bool reflected = false;
    run->modes->moved_at = 0;
    TRY(mg_cross_corner(run, &x, &reflected));
    run->modes->moved_at = run->modes->instant;
    TRY(mg_flip(run, &x));
    mg_refresh_switches(run, run->now);
    return MG_OK;
}
