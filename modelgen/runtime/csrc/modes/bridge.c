/* Where the contacts of a pile find no modes that hold, a bridge takes the run on without any.
 *
 * It is one short step of the implicit Euler method for the contacts' velocities. That cone problem
 * needs no direction of slip to be known, so it has a solution even where the accelerations have
 * none. Its impulses are spread over the step as constant loads, and any stepper follows the motion
 * under those, with its events and samples. If they are far more than the loads could be, friction
 * has jammed, and they are an impact. */
#include "contacts.h"

double mg_blink(const mg_run *run) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    double error = INFINITY;
    for (int k = 0; k < p->count; k++)
        error = smaller(mg_value(run->now->w.error[p->contact[k]]) /
                            sqrt(p->W.compliance[p->cones[k].row]),
                        error);
    return smaller(sqrt(2 * error / mg_largest_speed(p, p->unforced)), LONGEST_BLINK * run->span);
}

bool mg_follows_bridge(const mg_run *run) {
    return time_of(run->now) - run->active->bridge_end < 2 * run->modes->contacts->bridge_length;
}

void mg_guess_from_loads(mg_run *run) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    for (int i = 0; i < p->size; i++)
        p->P[i] = run->active->load[p->rows[i]];
}

/* Poses the touching contacts, with their velocities and their accelerations under no load. The
 * last loads are left in P. */
static mg_status let_go(mg_run *run, int count) {
    const int *touching = run->modes->contacts->touching, guards = MG_PAD(run->model->guards);
    mg_contact_problem *p = &run->modes->contacts->problem;
    mg_expansion *f = run->now;
    for (int k = 0; k < count; k++)
        run->active->contact[touching[k]].state = CLOSED;
    TRY(mg_pose_contacts(run, f, touching, count));
    mg_guess_from_loads(run);
    CLEAR(run->active->load, run->model->rows);
    run->report.closed_contacts = count;
    run->active->is_bridging = true;
    mg_update_rows(run);
    TRY(mg_prepare_solve(run, f));
    mg_compute_series(run, f, 2, 1);
    for (int k = 0; k < count; k++) {
        mg_real *unforced = p->unforced + p->cones[k].row;
        unforced[0] = 2 * f->w.guard[2 * guards + touching[k]];
        COPY(unforced + 1, f->w.guard + guards + run->active->contact[touching[k]].slip_guard,
             p->cones[k].tangents);
    }
    for (int i = 0; i < p->size; i++)
        p->before[i] = f->w.velocity[p->rows[i]];
    return MG_OK;
}

/* Finds the impulses over the time h, and leaves the change that they make in `after`. */
static mg_status solve_step(mg_run *run, double h, double softness, bool guess) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    for (int i = 0; i < p->size; i++)
        p->w[i] = p->before[i] + h * p->unforced[i];
    p->tolerable = WEDGE_ANGLE * h * mg_largest_speed(p, p->unforced), p->softness = softness;
    TRY(mg_solve_contacts(run, guess, SEARCH_STEPS));
    CLEAR(p->after, p->size);
    mg_add_response(p, 1, p->P, p->after);
    return MG_OK;
}

static bool jams(const mg_contact_problem *p, double h) {
    return mg_largest_speed(p, p->after) > JAM_GAIN * h * mg_largest_speed(p, p->unforced);
}

/* Zero impulses solve a jam's cone problem too, so the solver is led to the other solution by ever
 * shorter steps. */
static mg_status strike_jam(mg_run *run, double h) {
    mg_contacts *contacts = run->modes->contacts;
    mg_contact_problem *p = &contacts->problem;
    mg_status status = MG_OK;
    for (double part = 1; status == MG_OK && jams(p, h) && part > SHORTEST_JAM; part /= 10) {
        COPY(p->total, p->P, p->size);
        status = solve_step(run, h * part / 10, p->softness / 10, true);
    }
    TRY(status == MG_CONTACTS_UNSOLVED ? MG_OK : status);
    COPY(p->after, p->before, p->size);
    mg_add_response(p, 1, p->total, p->after);
    COPY(contacts->state_before, run->now->w.y, run->model->states);
    run->active->is_bridging = false;
    mg_strike(run, run->now);
    return mg_finish_impact(run, p->count);
}

static void load_contacts(mg_run *run, double h) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    const mg_work *w = &run->now->w;
    /* A slip that only the softness allows is none. */
    const double creep = SOFT_CREEP * p->softness * mg_largest_impulse(p, p->P);
    for (int i = 0; i < p->size; i++)
        p->after[i] += p->w[i];
    for (int k = 0; k < p->count; k++) {
        const int i = p->contact[k];
        mg_contact *c = &run->active->contact[i];
        mg_take_mode(run, k);
        const int tangent = p->cones[k].row + 1, count = p->cones[k].tangents;
        if (count && mg_value(mg_length(p->after + tangent, count)) <=
                         creep * sqrt(p->W.compliance[tangent]))
            c->slip = 0;
        for (int a = 0, row = p->cones[k].row; a <= p->cones[k].tangents; a++, row++)
            run->active->load[p->rows[row]] = c->state == CLOSED ? p->P[row] / h : 0;
        c->state = CLOSED;
        c->lowest_gap = smaller(mg_value(w->guard[i]), 0) - BRIDGE_SAG * mg_value(w->error[i]);
    }
    run->modes->contacts->bridge_length = h, run->report.bridges++;
    run->active->bridge_end = time_of(run->now) + h;
    mg_update_rows(run);
}

static bool is_any_approaching(const mg_run *run, int count) {
    bool any = false;
    for (int k = 0; k < count; k++) {
        const mg_contact *c = &run->active->contact[run->modes->contacts->touching[k]];
        any |= c->state == OPEN && mg_separation(run, c) < -1;
    }
    return any;
}

mg_status mg_bridge(mg_run *run, double blinks, bool *done) {
    mg_contacts *contacts = run->modes->contacts;
    int count;
    TRY(mg_find_touching(run, -1, &count));
    if (!(*done = count > 1 && run->options.direction > 0))
        return MG_OK;
    if (MG_IS_DUAL)
        return fail(run, MG_SIMULTANEOUS, contacts->touching[0], 0);
    if (is_any_approaching(run, count)) {
        TRY(mg_resolve_contacts(run, -1, NULL));
        TRY(mg_find_touching(run, -1, &count));
    }
    TRY(let_go(run, count));
    /* One that follows hard on another is twice as long, and starts from its loads. */
    const bool follows = mg_follows_bridge(run);
    const double blink = mg_blink(run), doubled = 2 * contacts->bridge_length;
    const double h = smaller(larger(blinks * blink, follows ? doubled : 0), LONGEST_BRIDGE * blink);
    for (int i = 0; i < contacts->problem.size; i++)
        contacts->problem.P[i] *= h;
    mg_status status = follows ? solve_step(run, h, BRIDGE_SOFTNESS, true) : MG_CONTACTS_UNSOLVED;
    for (double soft = BRIDGE_SOFTNESS; status == MG_CONTACTS_UNSOLVED && soft < 2; soft *= 10)
        status = solve_step(run, h, soft, false);
    TRY(status);
    contacts->choices.count = 0;
    if (jams(&contacts->problem, h))
        return strike_jam(run, h);
    load_contacts(run, h);
    return MG_OK;
}

double mg_bridge_power(mg_run *run, double *error) {
    double power = *error = 0;
    mg_compute_rows(run, run->now);
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = &run->active->contact[i];
        if (c->state != CLOSED)
            continue;
        const double load = mg_value(run->active->load[c->normal_row]);
        power += load * mg_value(run->now->w.velocity[c->normal_row]);
        *error += load * mg_velocity_error(run, run->now, c->normal_row);
    }
    return power;
}

mg_status mg_end_bridge(mg_run *run, bool is_complete) {
    if (!run->active->is_bridging)
        return MG_OK;
    TRY(mg_solve_rates(run, run->now));
    run->active->is_bridging = false;
    /* The solver's modes are those of the end. Short of it, the velocities decide. */
    for (int i = 0; i < run->model->contacts; i++) {
        mg_contact *c = &run->active->contact[i];
        if (c->state != CLOSED)
            continue;
        if (!(mg_value(run->active->load[c->normal_row]) > 0) ||
            (!is_complete && mg_separation(run, c) > 1))
            c->state = OPEN;
        else if (!is_complete || (is_round(c) && c->slip))
            mg_follow_slip(run, c);
    }
    if (is_complete)
        run->modes->contacts->changes.count = 0, mg_note_progress(run);
    int count;
    TRY(mg_find_touching(run, -1, &count));
    TRY(mg_close_rows(run));
    mg_keep_forces(run);
    return MG_OK;
}
