/* Coordinate projection: takes the state back onto the active rows, positions first. It removes
 * only errors. Anything larger is a jump, which belongs to contact/jump.c. */
#include "dynamics.h"

#define DRIFT 0.25 /* errors: closed contacts are projected back from this far */
#define CONVERGED 1e-4 /* tolerances: a projection's next step would be below rounding */

mg_status mg_find_least_change(mg_run *run, mg_expansion *f, const mg_system *s, double ignored) {
    mg_dynamics *d = run->dynamics;
    TRY(mg_factor(run, f, s));
    CLEAR(d->change, d->factored->size);
    for (int a = 0; a < s->count; a++) {
        const int row = s->rows[a];
        d->multipliers[a] = -(s->by_coordinates ? mg_position_of(run, f, row) : f->w.velocity[row]);
        if (ignored && mg_row_miss(run, f, row, s->by_coordinates, run->rtol) <= ignored)
            d->multipliers[a] = 0;
    }
    mg_solve(run, d->change, d->multipliers);
    return MG_OK;
}

/* Mending an error by way of rows that are all but dependent would move the bodies far, and into
 * their other walls. This part of the change sinks no open contact by more than errors explain. */
static double harmless_part(const mg_run *run, const mg_expansion *f) {
    double part = 1;
    for (int i = 0; i < run->model->contacts; i++) {
        if (contact_at(run, i)->state != OPEN)
            continue;
        const mg_row G = mg_gradient_of(run, f, contact_at(run, i)->normal_row, true);
        const double sinking = -mg_value(mg_row_times(G, run->dynamics->change)),
                     room = larger(guard_of(f, i), 0) + APART * error_of(run->now, i);
        part = sinking * part > room ? room / sinking : part;
    }
    return part;
}

/* A short step, or a sample early in one, leaves the state on its rows already. Near a singular
 * position, even a miss of rounding's size would grow. */
static bool is_only_rounding(const mg_run *run, const mg_expansion *f, int rows, double worst) {
    const double pivot = f == run->probe                   ? 1
                         : rows == run->model->constraints ? smaller(run->now->pivot, 1)
                                                           : 0;
    return !MG_IS_DUAL && worst * run->rtol < ROUNDING * pivot * pivot;
}

mg_status mg_project_positions(mg_run *run, mg_expansion *f, const int *rows, int count) {
    const mg_model *m = run->model;
    mg_dynamics *d = run->dynamics;
    mg_system s = {d->rows, .is_diagonal = true, .by_coordinates = true};
    s.rank_rule = f == run->now ? 0 : KEEP_CONSTRAINTS;
    s.scale = m->speeds_are_velocities ? NULL : d->ones;
    /* Gaps can all but span a quaternion's length. It comes first, so that one of them is dropped.
     */
    for (int row = first_invariant(run); row < run->compiled->rows; row++)
        d->rows[s.count++] = row;
    for (int a = 0; a < count; a++) {
        if (m->row[rows[a]].holonomic)
            d->rows[s.count++] = rows[a];
    }
    mg_compute_rows(run, f);
    int worst_row;
    double worst = mg_worst_miss(run, f, &s, run->rtol, &worst_row);
    if (is_only_rounding(run, f, count, worst))
        return MG_OK;
    /* A solve spills its rounding into rows whose terms are all zero. A second pass mends those. */
    for (int ignored = 0; s.count && ignored <= (worst > JUMPED); ignored++) {
        for (double before = INFINITY;
             before == INFINITY || (worst > larger(CONVERGED, ignored) && worst < before / 2);) {
            TRY(mg_find_least_change(run, f, &s, ignored));
            const double part = worst <= JUMPED ? harmless_part(run, f) : 1;
            for (int j = 0; j < m->coordinates; j++)
                f->w.y[j] += part * d->change[j];
            mg_compute_values(run, f);
            mg_compute_rows(run, f);
            before = smaller(worst, DBL_MAX);
            worst = mg_worst_miss(run, f, &s, run->rtol, &worst_row);
        }
    }
    if (worst <= JUMPED)
        return MG_OK;
    for (int a = s.count - 1; a >= 0; a--) {
        const int i = m->row[s.rows[a]].owner;
        if (m->row[s.rows[a]].kind == MG_ROW_NORMAL)
            FAIL_IF(guard_of(f, i) < -JUMPED * error_of(f, i), MG_CRUSHED, i, 0);
    }
    FAIL_IF(m->row[worst_row].kind == MG_ROW_CONSTRAINT, MG_TOGGLE, worst_row, worst);
    return MG_OK;
}

/* The slow hop of a contact that has just been captured counts as an error. But beside another that
 * is all but the same, stopping it would stop a body's turning, which is far more than that. A
 * light body's errors alone would make it seem so under a heavy one, so the plain sizes must agree.
 */
static bool would_lever(const mg_run *run, const mg_expansion *f) {
    const mg_model *m = run->model;
    double hop = 0, change = 0, plain_hop = 0, plain_change = 0; /* the first two in errors */
    for (int a = m->constraints; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        const double speed = mg_size(f->w.velocity[row]);
        hop = larger(speed / mg_velocity_error(run, f, row), hop);
        plain_hop = larger(speed / mg_scaled_length(mg_row_of(run, f, row), run->dynamics->ones),
                           plain_hop);
    }
    for (int j = 0; hop > 1 && j < m->speeds; j++) {
        const int i = m->speed_state[j];
        const double size = run->scales->was_held[i] * mg_size(run->dynamics->change[j]);
        change = larger(size / mg_value(f->w.state_error[i]), change);
        plain_change = larger(size, plain_change);
    }
    return APART * WEDGE_ANGLE * smaller(change / hop, plain_change / plain_hop) > 1;
}

/* The factors of the active rows are current. */
static void remove_speeds(mg_run *run, mg_expansion *f) {
    mg_dynamics *d = run->dynamics;
    CLEAR(d->change, run->model->speeds);
    for (int a = 0; a < run->active->count; a++)
        d->multipliers[a] = -f->w.velocity[run->active->rows[a]];
    mg_solve_kkt(mg_active_factors(run, f), d->change, d->multipliers);
    if (would_lever(run, f))
        return;
    mg_add_to_speeds(run, f, d->change);
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
}

/* Near a jam or a wedge, friction would make a great impulse of a small error. */
mg_status mg_project_speeds(mg_run *run, mg_expansion *f) {
    const mg_system smooth = mg_active_rows(run, f, false);
    TRY(mg_factor(run, f, &smooth));
    remove_speeds(run, f);
    return MG_OK;
}

bool mg_has_drifted(mg_run *run, mg_expansion *f, bool in_position) {
    mg_compute_rows(run, f);
    for (int a = run->model->constraints; a < run->active->count; a++) {
        const int row = run->active->rows[a], owner = run->model->row[row].owner;
        const bool has_gap = run->model->row[row].kind == MG_ROW_NORMAL;
        const double room = has_gap ? DRIFT * error_of(f, owner) : INFINITY;
        if (has_gap && in_position && fabs(guard_of(f, owner)) > room)
            return true;
        /* A light body's speed has a large error, but not one that would soon use up that room. */
        if (mg_size(f->w.velocity[row]) >
            smaller(DRIFT * mg_velocity_error(run, f, row), room / (SHORTEST_WINDOW * run->span)))
            return true;
    }
    return MG_IS_DUAL; /* a derivative may have, whatever its value does */
}

static bool has_redundant_constraint(const mg_run *run) {
    bool found = false;
    for (int row = 0; row < run->model->constraints; row++)
        found |= run->now->row_rank[row] != INDEPENDENT;
    return found;
}

mg_status mg_project(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const bool has_drifted = run->active->count && (m->constraints || mg_has_drifted(run, f, true));
    if (has_drifted || m->invariants > m->quaternions) {
        TRY(mg_project_positions(run, f, run->active->rows, has_drifted ? run->active->count : 0));
    } else if (m->quaternions) {
        mg_normalise_quaternions(m, f->w.y);
        mg_compute_values(run, f);
    }
    if (f != run->probe && has_redundant_constraint(run))
        mg_measure_constraints(run, f, NULL);
    bool has_slip = false;
    for (int a = m->constraints; has_drifted && a < run->active->count; a++)
        has_slip |= mg_slipping_contact(run, run->active->rows[a]) != NULL;
    /* A derivative's error comes from the time of a crossing, so friction must act on it. */
    if (has_slip && MG_IS_DUAL)
        has_slip = mg_factor_active(run, f) != MG_OK || f->may_jam;
    if (has_slip)
        TRY(mg_project_speeds(run, f));
    TRY(mg_prepare_solve(run, f));
    const mg_system held = {run->active->rows, .count = run->active->count};
    const bool may_stand = has_drifted && (f == run->probe || held.count == m->constraints);
    const double worst = may_stand ? mg_worst_miss(run, f, &held, run->rtol, &(int){0}) : INFINITY;
    if (has_drifted && !has_slip && !is_only_rounding(run, f, held.count, worst))
        remove_speeds(run, f);
    return MG_OK;
}
