/* Where the contacts of an island find no modes that hold, a bridge takes them on without any.
 *
 * It is one short step of the implicit Euler method for the contacts' velocities. That cone problem
 * needs no direction of slip to be known, so it has a solution even where the accelerations have
 * none. Its impulses are spread over the step as prescribed forces, and any stepper follows the
 * motion under those, with its events and samples. If they are far more than forces could be,
 * friction has jammed, and they are an impact. */
#include "contact.h"

#define LONGEST_BRIDGE 16.0 /* of the contacts' time scale */
#define JAM_GAIN 100.0 /* times what the forces could do in a step: such a change is a jam's */
#define JAM_STEPS 7 /* ever shorter ones, which lead the solver to a jam's impulse */

/* The longest bridge that any of the posed contacts has only just ended, or 0. */
static double last_bridge(const mg_run *run) {
    const mg_contact_problem *p = &run->contacts->problem;
    double longest = 0;
    for (int k = 0; k < p->count; k++) {
        const mg_contact *c = contact_at(run, p->contact[k]);
        longest = time_of(run->now) - c->bridge_end < 2 * c->past.bridge
                      ? larger(c->past.bridge, longest)
                      : longest;
    }
    return longest;
}

/* Poses an island, with its velocities and its accelerations under no contact's force. */
static mg_status let_go(mg_run *run, mg_island island, double *time_scale) {
    mg_contact_problem *p = &run->contacts->problem;
    const mg_expansion *f = run->now;
    mg_prescribe_forces(run, island, false);
    EACH_IN(c, island) {
        c->state = CLOSED;
        c->is_bridging = true;
    }
    mg_update_rows(run);
    TRY(mg_pose_accelerations(run, island));
    *time_scale = mg_read_accelerations(run, 0);
    for (int i = 0; i < p->size; i++)
        p->before[i] = f->w.velocity[p->rows[i]];
    return MG_OK;
}

/* Finds the impulses over the time h, and leaves the change that they make in `after`. */
static mg_status solve_step(mg_run *run, double h, bool has_guess) {
    mg_contact_problem *p = &run->contacts->problem;
    p->solver.tolerable = WEDGE_ANGLE * h * mg_largest_speed(p, p->unforced);
    p->solver.least_norm = !has_guess;
    for (int i = 0; i < p->size; i++)
        p->given[i] = p->before[i] + h * p->unforced[i];
    return mg_solve_euler_step(run);
}

static bool jams(const mg_contact_problem *p, double h) {
    return mg_largest_speed(p, p->after) > JAM_GAIN * h * mg_largest_speed(p, p->unforced);
}

/* Zero impulses solve a jam's cone problem too, so the solver is led to the other solution by ever
 * shorter steps. */
static mg_status strike_jam(mg_run *run, double h) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_status status = MG_OK;
    double shorter = h;
    for (int k = 0; status == MG_OK && jams(p, h) && k < JAM_STEPS; k++) {
        COPY(p->total, p->P, p->size);
        p->solver.softness *= DEEPEST_CUT;
        status = solve_step(run, shorter *= DEEPEST_CUT, true);
    }
    TRY(status == MG_CONTACTS_UNSOLVED ? MG_OK : status);
    COPY(p->after, p->before, p->size);
    mg_add_response(p, 1, p->total, p->after);
    for (int k = 0; k < p->count; k++)
        contact_at(run, p->contact[k])->is_bridging = false;
    return mg_make_found_jump(run);
}

static void prescribe_forces(mg_run *run, double h, double time_scale) {
    const mg_contact_problem *p = &run->contacts->problem;
    const mg_work *w = &run->now->w;
    /* A slip that only the softness allows is none. */
    const double creep = FORCE_ERROR * p->solver.softness * mg_largest_impulse(p, p->P);
    for (int i = 0; i < p->size; i++)
        p->after[i] += p->given[i];
    for (int k = 0; k < p->count; k++) {
        const int i = p->contact[k], tangent = p->cones[k].row + 1, count = p->cones[k].tangents;
        mg_contact *c = contact_at(run, i);
        mg_take_mode(run, k);
        if (count && mg_is_still(p, &p->cones[k], creep))
            c->slip = 0;
        /* The solver's residual must not take a force out of its cone. */
        const double normal = c->state == CLOSED ? larger(mg_value(p->P[tangent - 1]), 0) : 0,
                     limit = mg_value(p->cones[k].friction) * normal,
                     part = smaller(limit / mg_value(mg_length(p->P + tangent, count)), 1);
        run->active->prescribed[c->normal_row] = normal / h;
        for (int row = tangent; row < tangent + count; row++)
            run->active->prescribed[p->rows[row]] = part * p->P[row] / h;
        c->state = CLOSED;
        c->has_prescribed = true;
        c->bridge_end = time_of(run->now) + h;
        c->lowest_gap = smaller(mg_value(w->guard[i]), 0) - APART / DEEP * mg_value(w->error[i]);
        c->past.bridge = h;
        c->past.time_scale = time_scale;
    }
    run->report.bridges++;
    mg_update_rows(run);
}

/* It keeps a wedge's forces moderate. It goes by the heaviest body, which must not sink for it. */
static double softness(const mg_run *run) {
    const mg_contact_problem *p = &run->contacts->problem;
    double part = 1;
    for (int i = 0; i < p->size; i++) {
        const mg_row G = mg_row_of(run, run->now, p->rows[i]);
        const double length = mg_scaled_length(G, run->dynamics->ones) / sqrt(p->compliance[i]);
        for (int e = 0; e < G.count; e++)
            part = smaller(length * run->now->scale[G.column[e]], part);
    }
    return WEDGE_ANGLE * part * part;
}

/* A slip that could halt within the time h meets static friction, or it would pass through zero. */
static void grip(mg_run *run, double h) {
    mg_contact_problem *p = &run->contacts->problem;
    const double halted = h * mg_largest_speed(p, p->unforced);
    COPY(p->after, p->before, p->size);
    for (int k = 0; k < p->count; k++) {
        if (p->cones[k].tangents && mg_is_still(p, &p->cones[k], halted))
            p->cones[k].friction = run->active->coefficients[p->contact[k]].stuck;
    }
}

mg_status mg_start_bridge(mg_run *run, int contact, bool *done) {
    mg_contact_problem *p = &run->contacts->problem;
    TRY(mg_find_touching(run, -1));
    if (!(*done = mg_island_of(run, contact).count > 1 && run->options.direction > 0))
        return MG_OK;
    FAIL_IF(MG_IS_DUAL, MG_SIMULTANEOUS, contact, 0);
    if (mg_is_approaching(run, mg_island_of(run, contact)))
        TRY(mg_make_jump(run, &(mg_jump){0}));
    double time_scale;
    TRY(let_go(run, mg_island_of(run, contact), &time_scale));
    /* One that follows hard on another is twice as long. */
    const double h = smaller(larger(time_scale, 2 * last_bridge(run)), LONGEST_BRIDGE * time_scale);
    p->solver.softness = softness(run);
    grip(run, h);
    TRY(solve_step(run, h, false));
    if (jams(p, h))
        return strike_jam(run, h);
    prescribe_forces(run, h, time_scale);
    return MG_OK;
}
