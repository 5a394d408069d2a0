/* Where a position constraint jumps, the coordinates follow it along their branch.
 *
 * The constraints' misses are taken to zero in proportion, as s goes from 0 to 1. At each point the
 * coordinates move least in the kinetic metric, which is a differential equation in s. Runge and
 * Kutta's classical method solves it. No gap may close by more than it has, so bodies in the way
 * are pushed along. */
#include "contact.h"

#define COARSEST_PATH 1e-3 /* the relative error that a step may have, whatever rtol allows */
#define FIRST_STRIDE 0.70710678 /* of the path: whole turns would look straight to a round one */

enum { STAGES = 4 };

typedef struct mg_continuation {
    mg_system system;
    bool pushes; /* only constraints do: a coordinate that is named goes through any wall */
    bool is_early; /* this step pushes a body that it has yet to reach */
    int reached; /* the contact at which one last did, until that closes; or -1 */
    double delay; /* the derivative of the s at which that will close, less that of the present s */
    mg_real *travel; /* of each coordinate that is named */
    mg_real *miss, *wanted; /* for each constraint: at the start, and its rate in this step */
    mg_real *room; /* for each contact: the rate at which its gap may close, or infinity */
    bool *is_apart; /* for each contact, at the start of this step */
    mg_real *start, *end; /* of this step */
    mg_real *motion[STAGES], *rate[STAGES]; /* along the speeds, and of the coordinates */
    mg_real *speeds, *momenta; /* before the path */
    double *scale, *fastest; /* for each speed; the second by mass, over the steps tried */
} path;

static mg_status lay_out(mg_run *run) {
    const mg_model *m = mg_largest_model(run);
    path *p;
    TAKE(p, 1);
    TAKE_EACH(m->states, &p->travel, &p->start, &p->end, &p->speeds, &p->momenta);
    TAKE_EACH(m->rows, &p->miss, &p->wanted, &p->room);
    TAKE(p->scale, m->speeds);
    TAKE(p->fastest, m->speeds);
    TAKE(p->is_apart, m->contacts);
    for (int k = 0; k < STAGES; k++)
        TAKE_EACH(m->states, &p->motion[k], &p->rate[k]);
    run->contacts->continuation = p;
    return MG_OK;
}

static void evaluate(mg_run *run) {
    mg_normalise_quaternions(run->model, run->now->w.y);
    mg_refresh_switches(run);
    mg_compute_rows(run, run->now);
}

/* A step is the limit of a fast ramp. So a gap that takes its branch from the speeds, as at a seam,
 * sees those of the path. */
static void evaluate_on_path(mg_run *run, const path *p, const mg_real *motion) {
    if (!p->pushes || !run->model->contacts) {
        evaluate(run);
        return;
    }
    mg_real *y = run->now->w.y;
    const double ramp = FIRST_STEP * (run->span > 0 ? run->span : 1);
    for (int j = 0; j < run->model->speeds; j++)
        y[run->model->speed_state[j]] += mg_value(motion[j]) / ramp;
    evaluate(run);
    mg_set_speeds(run, y, p->speeds);
    mg_compute_values(run, run->now);
    mg_compute_errors(run, run->now);
    mg_compute_rows(run, run->now);
}

/* The position constraint that misses most, beyond its errors; or -1. */
static int worst_constraint(mg_run *run) {
    const mg_system s = {run->dynamics->counting, run->model->constraints, .by_coordinates = true};
    int row;
    return mg_worst_miss(run, run->now, &s, CONSISTENT, &row) > 1 ? row : -1;
}

static mg_status push_bodies(mg_run *run, path *p, mg_real *motion) {
    mg_contact_problem *cones = &run->contacts->problem;
    int *listed = run->contacts->listed, count = 0;
    for (int i = 0; i < run->model->contacts; i++) {
        const bool is_inside = guard_of(run->now, i) < 0 && mg_value(run->now->w.armed[i]) != 0;
        p->is_early |= p->is_apart[i] && is_inside; /* its first gap need not foretell that */
        if (mg_value(p->room[i]) < INFINITY)
            listed[count++] = i;
    }
    TRY(mg_pose_contacts(run, run->now, (mg_island){count, listed}, &p->system, true));
    for (int i = 0; i < cones->size; i++)
        cones->w[i] = mg_row_times(mg_row_of(run, run->now, cones->rows[i]), motion);
    for (int k = 0; k < count; k++) {
        cones->w[cones->cones[k].row] += p->room[listed[k]];
        cones->cones[k].friction = run->active->coefficients[listed[k]].sliding;
    }
    const mg_status status = mg_solve_contacts(run);
    TRY(status == MG_CONTACTS_UNSOLVED ? mg_explain_unsolved(run, status) : status);
    mg_add_speed_response(run, 1, cones->P, motion);
    for (int k = 0; k < count; k++) {
        const int i = listed[k];
        const mg_row G = mg_row_of(run, run->now, contact_at(run, i)->normal_row);
        const double approach = -mg_value(mg_row_times(G, motion));
        const bool is_pushed = cones->cones[k].mode != MG_CONE_SEPARATES;
        if (is_pushed && p->is_apart[i])
            p->is_early = true, p->reached = i;
        else if (i == p->reached && is_pushed)
            p->reached = -1;
        else if (i == p->reached && approach > 0)
            p->delay = mg_tangent(run->now->w.guard[i]) / approach;
    }
    return MG_OK;
}

/* Constraints on velocities hold along the way, as a wheel that is pulled rolls. */
static mg_status find_direction(mg_run *run, path *p, int stage) {
    const mg_model *m = run->model;
    mg_real *motion = p->motion[stage], *multipliers = run->contacts->multipliers;
    TRY(mg_factor(run, run->now, &p->system));
    TRY(run->dynamics->factored->rank < run->now->rank ? MG_BRANCH_ENDS : MG_OK);
    CLEAR(motion, m->speeds);
    for (int row = 0; row < m->constraints; row++) {
        const mg_real travel = mg_row_times(mg_gradient_of(run, run->now, row, true), p->travel);
        multipliers[row] = m->row[row].holonomic ? p->wanted[row] - travel : 0;
    }
    mg_solve(run, motion, multipliers);
    if (p->pushes && m->contacts)
        TRY(push_bodies(run, p, motion));
    m->displacement(&run->now->w, motion, p->rate[stage]);
    for (int j = 0; j < m->coordinates; j++)
        p->rate[stage][j] += p->travel[j];
    return MG_OK;
}

/* How far the stages' motions are from a straight line in s. Each speed is judged by the most that
 * it has moved, since a heavy body's straight path would hide a light one's bend. At a toggle they
 * turn round, and that counts as infinite. */
static double bend_of(const mg_run *run, path *p) {
    double bend = 0, size = 0, along[STAGES] = {0}, *bends = run->contacts->scale;
    double lightest = 0; /* a driver's mass changes nothing, so it counts as this */
    for (int j = 0; j < run->model->speeds; j++)
        lightest = larger(p->scale[j], lightest);
    for (int j = 0; j < run->model->speeds; j++) {
        double k[STAGES];
        const double scale = run->dynamics->is_driven[j] ? lightest : p->scale[j];
        for (int stage = 0; stage < STAGES; stage++) {
            k[stage] = p->scale[j] ? mg_value(p->motion[stage][j]) / scale : 0;
            along[stage] += k[stage] * k[0];
        }
        bends[j] = fabs(k[0] - k[1] - k[2] + k[3]);
        p->fastest[j] = larger(hypot(k[0], k[3]), p->fastest[j]);
        size = hypot(size, hypot(k[0], k[3]));
    }
    for (int j = 0; size > 0 && j < run->model->speeds; j++)
        bend = larger(bends[j] / smaller(p->fastest[j] + SAME_DIRECTION * size, size), bend);
    return along[1] >= 0 && along[2] >= 0 && along[3] >= 0 ? bend : INFINITY;
}

/* Leaves the step's `end`, and the state at its start. It also mends the last step's error. */
static mg_status try_step(mg_run *run, path *p, mg_real s, mg_real h, double *bend) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    evaluate_on_path(run, p, p->motion[0]);
    mg_arm_contacts(run);
    COPY(p->start, w->y, m->states);
    COPY(p->end, w->y, m->states);
    for (int row = 0; row < m->constraints; row++)
        p->wanted[row] = ((1 - s - h) * p->miss[row] - w->position[row]) / h;
    for (int i = 0; i < m->contacts; i++) {
        const mg_contact_state state = contact_at(run, i)->state;
        p->room[i] = mg_can_close(run, i) ? w->guard[i] / h : INFINITY;
        p->is_apart[i] = state == OFF || (state != BEHIND &&
                                          guard_of(run->now, i) > JUMPED * error_of(run->now, i));
    }
    p->is_early = false, p->delay = 0;
    mg_status status = MG_OK;
    for (int stage = 0; stage < STAGES && (status = find_direction(run, p, stage)) == MG_OK;
         stage++) {
        for (int j = 0; j < m->coordinates; j++) {
            p->end[j] += h / (stage % 3 ? 3 : 6) * p->rate[stage][j];
            w->y[j] = p->start[j] + (stage < 2 ? h / 2 : h) * p->rate[stage][j];
        }
        if (stage < STAGES - 1)
            evaluate_on_path(run, p, p->motion[stage]);
    }
    *bend = status == MG_OK ? larger(bend_of(run, p), p->is_early) : INFINITY;
    COPY(w->y, p->start, m->states);
    return status;
}

/* The step's error is about the square of the bend. A kink, as where a body is reached, bends every
 * step across it alike, so one passes that is short enough to make that error. In dual numbers the
 * steps that lead up to it take on the derivative of its s, and the last step takes that back. */
static mg_status follow(mg_run *run, path *p, int culprit) {
    const double allowed = sqrt(smaller(JUMPED * run->rtol, COARSEST_PATH));
    mg_real s = 0;
    double h = FIRST_STRIDE;
    p->reached = -1;
    while (mg_value(s) < 1) {
        double bend;
        const int awake = run->slots ? run->slots->awake : 0;
        const bool is_last = h >= 1 - mg_value(s);
        const mg_status status = try_step(run, p, s, is_last ? 1 - s : h, &bend);
        NEED(status != MG_NO_MEMORY);
        const bool is_good = bend <= allowed || h * bend <= allowed * allowed;
        if (!is_good && h < ROUNDING)
            return status && status != MG_BRANCH_ENDS
                       ? status
                       : fail(run, MG_BRANCH_ENDS, culprit, mg_value(s));
        if (is_good && run->slots && p->pushes)
            TRY(mg_wake_towards(run, p->end, run->now->unit, 0, false));
        if (is_good && run->slots && run->slots->awake > awake)
            continue;
        if (is_good) {
            const mg_real delay = mg_dual(0, is_last ? 0 : p->delay);
            for (int j = 0; j < run->model->coordinates; j++)
                run->now->w.y[j] = p->end[j] + delay * p->rate[STAGES - 1][j];
            s = is_last ? 1 : s + h + delay;
        }
        const double factor = smaller(STEP_SAFETY * sqrt(allowed / bend), 2);
        h = smaller(h * larger(factor, is_good ? 1 : DEEPEST_CUT), 1 - mg_value(s));
    }
    return MG_OK;
}

static bool has_overlap(mg_run *run) {
    evaluate(run);
    mg_arm_contacts(run);
    for (int i = 0; i < run->model->contacts; i++) {
        if (contact_at(run, i)->state <= CLOSED &&
            guard_of(run->now, i) < -JUMPED * error_of(run->now, i))
            return true;
    }
    return false;
}

/* Holds each speed that would move a named coordinate. */
static void hold_named(mg_run *run, path *p, const bool *named) {
    const mg_model *m = run->model;
    mg_compute_scales(run, run->now);
    COPY(p->scale, run->now->scale, m->speeds);
    for (int j = 0; named && j < m->speeds; j++) {
        CLEAR(p->motion[0], m->speeds);
        p->motion[0][j] = 1;
        m->displacement(&run->now->w, p->motion[0], p->rate[0]);
        for (int i = 0; i < m->coordinates; i++)
            p->scale[j] = named[i] && p->rate[0][i] != 0 ? 0 : p->scale[j];
    }
}

/* The masses depend on the coordinates, and it is the momenta that the path keeps. */
static mg_status restore_momenta(mg_run *run, const path *p, const bool *named) {
    const mg_model *m = run->model;
    mg_real *lacking = p->motion[0];
    evaluate(run);
    mg_multiply_by_mass(run, run->now, p->speeds, lacking);
    for (int j = 0; j < m->speeds; j++) {
        lacking[j] = p->momenta[j] - lacking[j];
        p->scale[j] = named && named[m->speed_state[j]] ? 0 : p->scale[j];
    }
    TRY(mg_factor(run, run->now, &p->system));
    CLEAR(run->contacts->multipliers, m->constraints);
    mg_solve(run, lacking, run->contacts->multipliers);
    mg_add_to_speeds(run, run->now, lacking);
    return MG_OK;
}

static mg_status take_path(mg_run *run, const bool *named, const mg_real *from, int culprit) {
    const mg_model *m = run->model;
    mg_real *y = run->now->w.y;
    if (!run->contacts->continuation)
        TRY(lay_out(run));
    path *p = run->contacts->continuation;
    bool is_carried = true; /* by the constraints alone */
    for (int j = 0; j < m->coordinates; j++) {
        p->travel[j] = named ? y[j] - from[j] : 0;
        is_carried &= mg_value(p->travel[j]) == 0;
        y[j] = named ? from[j] : y[j];
    }
    evaluate(run);
    if ((p->pushes = is_carried)) {
        TRY(mg_end_bridges(run));
        TRY(mg_find_touching(run, -1)); /* a wall that has itself jumped pushes nothing */
    }
    COPY(p->miss, run->now->w.position, m->constraints);
    hold_named(run, p, named);
    p->system = mg_constraints_of(run);
    p->system.scale = p->scale;
    mg_measure_constraints(run, run->now, NULL);
    TRY(mg_factor(run, run->now, &p->system));
    mg_note_rank(run, run->now, &p->system);
    p->system.rank_rule = KEEP_ALL;
    mg_forget_regularity(run);
    mg_get_speeds(run, y, p->speeds);
    mg_multiply_by_mass(run, run->now, p->speeds, p->momenta);
    CLEAR(p->motion[0], m->speeds);
    CLEAR(p->fastest, m->speeds);
    TRY(follow(run, p, culprit));
    /* Each step mends the overlaps of the one before, so the last needs more, that go nowhere. */
    CLEAR(p->miss, m->constraints);
    for (int round = 0; p->pushes && round < MOST_ITERATIONS && has_overlap(run); round++)
        TRY(follow(run, p, culprit));
    return is_carried && !m->is_linkage ? restore_momenta(run, p, named) : MG_OK;
}

mg_status mg_follow_constraints(mg_run *run, const bool *named, const mg_real *from) {
    const mg_model *m = run->model;
    mg_real *y = run->now->w.y, *given = run->contacts->state_before;
    if (!m->constraints && !(named && m->invariants))
        return MG_OK;
    mg_compute_rows(run, run->now);
    if (worst_constraint(run) >= 0)
        mg_measure_constraints(run, run->now, NULL); /* its noise may be out of date */
    const int culprit = worst_constraint(run);
    if (culprit < 0 && !named)
        return MG_OK;
    COPY(given, y, m->coordinates);
    if (culprit >= 0)
        TRY(take_path(run, named, from, culprit));
    for (int j = 0; named && j < m->coordinates; j++)
        y[j] = named[j] ? given[j] : y[j];
    evaluate(run);
    COPY(given, y, m->coordinates);
    TRY(mg_assemble_nearby(run, run->now, named));
    if (culprit < 0)
        mg_note_correction(run, given);
    TRY(mg_wake_here(run));
    mg_refresh_switches(run);
    mg_arm_contacts(run);
    return MG_OK;
}
