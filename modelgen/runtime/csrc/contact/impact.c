/* Poisson's impact law, from the rows alone: a plastic impact, then e times its normal impulses,
 * then a plastic impact again if any contact still approaches. Friction acts in each stage. */
#include "contact.h"

#define HIGHEST_RATTLE 4096.0 /* errors: lower bounces, one upon another, are a rattle */
#define LONG_RATTLE 100 /* of those, after which they are plastic */

/* Solves one stage from the velocities so far, and adds it to the total. */
static mg_status take_stage(mg_run *run, mg_cone_law law) {
    mg_contact_problem *p = &run->contacts->problem;
    for (int k = 0; k < p->count; k++)
        p->cones[k].law = law;
    COPY(p->w, p->after, p->size);
    if (law == MG_CONE_COULOMB || p->size > p->count)
        TRY(mg_solve_contacts(run));
    for (int i = 0; i < p->size; i++)
        p->total[i] += p->P[i];
    mg_add_response(p, 1, p->P, p->after);
    return MG_OK;
}

static double fastest_approach(const mg_contact_problem *p, const mg_real *u) {
    double fastest = 0;
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        if (mg_value(u[c->row]) < 0)
            fastest = larger(-mg_value(u[c->row]) / sqrt(p->compliance[c->row]), fastest);
    }
    return fastest;
}

/* The last two stages, with restitution scaled by `part`. `gain` is the work that all three do,
 * over the energy that the first took. */
static mg_status rebound(mg_run *run, const mg_expansion *f, double part, double *gain) {
    mg_contact_problem *p = &run->contacts->problem;
    COPY(p->total, p->compression, p->size);
    COPY(p->after, p->before, p->size);
    mg_add_response(p, 1, p->total, p->after);
    bool elastic = false;
    for (int k = 0; k < p->count; k++) {
        const int normal = p->cones[k].row;
        p->P[normal] = part * f->w.restitution[p->contact[k]] * p->compression[normal];
        elastic |= p->P[normal] != 0;
    }
    *gain = -1;
    if (!elastic)
        return MG_OK;
    TRY(take_stage(run, MG_CONE_LOADED));
    const double left = fastest_approach(p, p->after);
    if (left > 0 && left > p->solver.tolerance * fastest_approach(p, p->before))
        TRY(take_stage(run, MG_CONE_COULOMB));
    double work = 0, taken = 0;
    for (int i = 0; i < p->size; i++) {
        work += mg_value(p->total[i]) * mg_value(p->before[i] + p->after[i]);
        taken += mg_size(p->compression[i]) * mg_size(p->before[i]);
    }
    *gain = work / taken;
    return MG_OK;
}

/* Unequal restitutions, or friction at several contacts, can add energy. Then less rebounds. */
static mg_status rebound_without_gain(mg_run *run, const mg_expansion *f, double part) {
    double gain, low = 0, high = part;
    TRY(rebound(run, f, part, &gain));
    const double tolerance = run->contacts->problem.solver.tolerance;
    if (!(gain > tolerance))
        return MG_OK;
    while (high - low > tolerance) {
        TRY(rebound(run, f, (low + high) / 2, &gain));
        *(gain > 0 ? &high : &low) = (low + high) / 2;
    }
    return rebound(run, f, low, &gain);
}

static mg_status read_velocities(mg_run *run, const mg_expansion *f) {
    mg_contact_problem *p = &run->contacts->problem;
    for (int k = 0; k < p->count; k++) {
        const int contact = p->contact[k], normal = p->cones[k].row;
        for (int i = normal; i <= normal + p->cones[k].tangents; i++) {
            p->before[i] = run->options.direction * f->w.velocity[p->rows[i]];
            if (!isfinite(mg_value(p->before[i]) + p->diagonal[i]))
                return fail(run, MG_GUARD_NOT_FINITE, contact, 0);
        }
        if (p->diagonal[normal] > 0 || mg_value(p->before[normal]) >= 0)
            continue;
        /* The constraints, or the lack of any mass to move, leave no way to stop it. */
        if (-mg_value(p->before[normal]) > mg_velocity_error(run, f, p->rows[normal]))
            return fail(run, MG_CRUSHED, contact, 0);
        p->before[normal] = 0;
    }
    return MG_OK;
}

/* Whether the forces on the closed contacts would keep every bounce close to the gaps' errors. A
 * pile can slump by such bounces without end, so after many of them higher ones count too; and so
 * do grazes with no contact closed, which an elastic body would repeat for ever. */
static bool is_slight(mg_run *run, const mg_expansion *f, const mg_crossing *graze) {
    const mg_contact_problem *p = &run->contacts->problem;
    double pull = 0, height = 0;
    int rattles = 0;
    for (int k = 0; k < p->count; k++) {
        const mg_contact *c = contact_at(run, p->contact[k]);
        const int normal = p->cones[k].row;
        const double approach = smaller(mg_value(p->before[normal]), 0);
        if (c->state == CLOSED)
            pull = larger(mg_value(f->w.force[p->rows[normal]]) * p->diagonal[normal], pull);
        height = larger(approach * approach / (2 * error_of(f, p->contact[k])), height);
        rattles = c->past.rattles > rattles ? c->past.rattles : rattles;
    }
    const bool is_low = height <= larger(HIGHEST_RATTLE * pull, graze ? APART * graze->pull : 0);
    rattles = is_low ? rattles + (rattles < LONG_RATTLE) : 0;
    EACH_IN(c, ((mg_island){p->count, p->contact})) c->past.rattles = rattles;
    return rattles == LONG_RATTLE || (graze && height <= APART * pull);
}

/* The miss in a heavy body's speed is no more tolerable in a light one that it strikes. Returns
 * what the heavy one alone would tolerate. */
static double set_tolerable_miss(mg_run *run, const mg_expansion *f) {
    mg_contact_problem *p = &run->contacts->problem;
    double loosest = 0;
    for (int i = 0; p->count > 1 && i < p->size; i++) {
        const mg_row G = mg_row_of(run, f, p->rows[i]);
        const double weight = mg_scaled_length(G, run->dynamics->ones) / sqrt(p->compliance[i]);
        for (const int *j = G.column; j < G.column + G.count; j++) {
            const int state = run->model->speed_state[*j];
            const double speed = WEDGE_ANGLE * mg_size(f->w.y[state]) + run->atol[state];
            loosest = larger(speed / f->scale[*j], loosest);
            p->solver.tolerable =
                larger(speed * smaller(weight, 1 / f->scale[*j]), p->solver.tolerable);
        }
    }
    return loosest;
}

mg_status mg_find_impact(mg_run *run, const mg_expansion *f, bool is_plastic,
                         const mg_crossing *graze) {
    mg_contact_problem *p = &run->contacts->problem;
    TRY(read_velocities(run, f));
    for (int k = 0; k < p->count; k++) {
        TRY(mg_require_restitution(run, f, p->contact[k]));
        p->cones[k].friction = run->active->coefficients[p->contact[k]].sliding;
    }
    const double loosest = set_tolerable_miss(run, f);
    COPY(p->w, p->before, p->size);
    /* Rounding alone should not set the solver to work on the contacts that are at rest. */
    for (const mg_cone *c = p->cones; p->count > 1 && c < p->cones + p->count; c++) {
        if (mg_size(p->w[c->row]) <=
            ROUNDING / WEDGE_ANGLE * p->solver.tolerable * sqrt(p->diagonal[c->row]))
            p->w[c->row] -= mg_value(p->w[c->row]);
    }
    mg_status status = mg_solve_contacts(run);
    if (status == MG_CONTACTS_UNSOLVED && loosest > APART * p->solver.tolerable) {
        /* Masses too unequal for one solve. What it leaves of the approach is the next impact. */
        p->solver.tolerable = loosest;
        status = mg_solve_contacts(run);
    }
    TRY(status == MG_CONTACTS_UNSOLVED ? mg_explain_unsolved(run, status) : status);
    COPY(p->compression, p->P, p->size);
    return rebound_without_gain(run, f, is_plastic || is_slight(run, f, graze) ? 0 : 1);
}
