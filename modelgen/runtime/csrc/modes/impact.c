/* Poisson's impact law, from the rows alone: a plastic impact, then e times its normal impulses,
 * then a plastic impact again if any contact still approaches. Friction acts in each stage. */
#include "contacts.h"

/* Solves one stage from the velocities so far, and adds it to the total. */
static mg_status take_stage(mg_run *run, mg_cone_law law) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    for (int k = 0; k < p->count; k++)
        p->cones[k].law = law;
    COPY(p->w, p->after, p->size);
    if (law == MG_CONE_COULOMB || p->size > p->count)
        TRY(mg_solve_contacts(run, false, IMPACT_STEPS));
    for (int i = 0; i < p->size; i++)
        p->total[i] += p->P[i];
    mg_add_response(p, 1, p->P, p->after);
    return MG_OK;
}

static double fastest_approach(const mg_contact_problem *p, const mg_real *u) {
    double fastest = 0;
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        if (mg_value(u[c->row]) < 0)
            fastest = larger(-mg_value(u[c->row]) / sqrt(p->W.compliance[c->row]), fastest);
    }
    return fastest;
}

/* The last two stages, with restitution scaled by `part`. `gain` is the work that all three do,
 * over the energy that the first took. */
static mg_status rebound(mg_run *run, const mg_expansion *f, double part, double *gain) {
    mg_contact_problem *p = &run->modes->contacts->problem;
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
    if (left > 0 && left > CONE_TOLERANCE * fastest_approach(p, p->before))
        TRY(take_stage(run, MG_CONE_COULOMB));
    double work = 0, taken = 0;
    for (int i = 0; i < p->size; i++) {
        work += mg_value(p->total[i]) * mg_value(p->before[i] + p->after[i]);
        taken += mg_size(p->compression[i]) * mg_size(p->before[i]);
    }
    *gain = work / taken;
    return MG_OK;
}

/* Unequal restitutions, or friction at several contacts, can add energy. Then less is given back.
 */
static mg_status rebound_without_gain(mg_run *run, const mg_expansion *f, double part) {
    double gain, low = 0, high = part;
    TRY(rebound(run, f, part, &gain));
    if (!(gain > ENERGY_GAIN))
        return MG_OK;
    for (int i = 0; i < ENERGY_BISECTIONS; i++) {
        TRY(rebound(run, f, (low + high) / 2, &gain));
        *(gain > 0 ? &high : &low) = (low + high) / 2;
    }
    return rebound(run, f, low, &gain);
}

static mg_status read_velocities(mg_run *run, const mg_expansion *f) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    for (int k = 0; k < p->count; k++) {
        const int contact = p->contact[k], normal = p->cones[k].row;
        for (int i = normal; i <= normal + p->cones[k].tangents; i++) {
            p->before[i] = run->options.direction * f->w.velocity[p->rows[i]];
            if (!isfinite(mg_value(p->before[i]) + p->W.diagonal[i]))
                return fail(run, MG_GUARD_NOT_FINITE, contact, 0);
        }
        const double e = mg_value(f->w.restitution[contact]);
        if (!(e >= 0 && e <= 1))
            return fail(run, MG_BAD_RESTITUTION, contact, e);
        if (p->W.diagonal[normal] > 0 || mg_value(p->before[normal]) >= 0)
            continue;
        /* The constraints, or the lack of any mass to move, leave no way to stop it. */
        if (-mg_value(p->before[normal]) > mg_velocity_error(run, f, p->rows[normal]))
            return fail(run, MG_CRUSHED, contact, 0);
        p->before[normal] = 0;
    }
    return MG_OK;
}

/* Contacts that no impulses can keep open even without friction have no room. */
static mg_status explain_failure(mg_run *run) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    for (int k = 0; k < p->count; k++)
        p->cones[k].friction = 0;
    const mg_status status = mg_solve_contacts(run, false, IMPACT_STEPS);
    return status == MG_OK ? MG_CONTACTS_UNSOLVED : status == MG_NO_MEMORY ? status : MG_CRUSHED;
}

void mg_strike(mg_run *run, mg_expansion *f) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    const int direction = run->options.direction;
    mg_apply_impulses(run, f, p->total, p->size, direction);
    for (int i = 0; i < p->size; i++)
        f->w.velocity[p->rows[i]] = direction * p->after[i];
    const double least = p->count > 1 ? LEAST_IMPULSE * mg_largest_impulse(p, p->total) : 0;
    for (int k = 0; k < p->count; k++) {
        const int normal = p->cones[k].row, tangents = p->cones[k].tangents;
        const mg_real *P = p->total + normal;
        const mg_real friction = tangents == 1 ? P[1] : tangents ? mg_length(P + 1, tangents) : 0;
        const bool struck = mg_value(*P) * sqrt(p->W.compliance[normal]) > least;
        run->modes->contacts->impulse[p->contact[k]] =
            struck ? (mg_impulse){*P, friction} : (mg_impulse){0, 0};
    }
}

/* Whether the load on the closed contacts would keep every bounce within a few of the gaps' errors.
 * A pile can feed on its errors, and rattle at that height for ever. So the longer that slight
 * impacts follow each other, the more errors count as few. */
static bool is_slight(mg_run *run, const mg_expansion *f, bool grazed) {
    mg_contacts *contacts = run->modes->contacts;
    const mg_contact_problem *p = &run->modes->contacts->problem;
    double load = 0;
    for (int k = 0; k < p->count; k++) {
        const int normal = p->cones[k].row;
        if (run->active->contact[p->contact[k]].state == CLOSED)
            load = larger(mg_value(f->w.force[p->rows[normal]]) * p->W.diagonal[normal], load);
    }
    if (load == 0)
        return false;
    double height = 0, error = 0; /* the first in errors */
    for (int k = 0; k < p->count; k++) {
        const double approach = smaller(mg_value(p->before[p->cones[k].row]), 0),
                     own = mg_value(f->w.error[p->contact[k]]);
        height = larger(approach * approach / (2 * load * own), height);
        error = larger(own, error);
    }
    const double pause = time_of(f) - contacts->rattled_at;
    const bool rattles = larger(height, load * pause * pause / (8 * error)) <= HIGHEST_RATTLE;
    contacts->rattles = rattles ? contacts->rattles + 1 : 0;
    contacts->rattled_at = time_of(f);
    const double length = (double)contacts->rattles / LONG_RATTLE;
    return length > 1 ? height <= GRAZED * length * length : grazed && height <= GRAZED;
}

mg_status mg_impact(mg_run *run, mg_expansion *f, const int *contacts, int count, mg_rebound kind) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    TRY(mg_pose_contacts(run, f, contacts, count));
    TRY(read_velocities(run, f));
    for (int j = 0; count > 1 && j < run->model->speeds; j++) {
        const int state = run->model->speed_state[j];
        const double speed = WEDGE_ANGLE * mg_size(f->w.y[state]) + run->atol[state];
        p->tolerable = larger(speed / f->scale[j], p->tolerable);
    }
    COPY(p->w, p->before, p->size);
    /* Rounding alone should not set the solver to work on the other piles. */
    for (const mg_cone *c = p->cones; count > 1 && c < p->cones + count; c++) {
        if (mg_size(p->w[c->row]) <=
            ROUNDING / WEDGE_ANGLE * p->tolerable * sqrt(p->W.diagonal[c->row]))
            p->w[c->row] -= mg_value(p->w[c->row]);
    }
    const mg_status status = mg_solve_contacts(run, false, IMPACT_STEPS);
    TRY(status == MG_CONTACTS_UNSOLVED ? explain_failure(run) : status);
    COPY(p->compression, p->P, p->size);
    const bool plastic = kind == PLASTIC || (count > 1 && kind != BY_RESTITUTION &&
                                             is_slight(run, f, kind == UNLESS_GRAZING));
    TRY(rebound_without_gain(run, f, plastic ? 0 : 1));
    mg_strike(run, f);
    return MG_OK;
}
