/* Moreau's law for a step: Signorini's and Coulomb's laws for the speeds at its end, with Newton's
 * restitution. The positions move by the old speeds for half the step, and by the new for half. */
#include "contact.h"

#define ARMING_REACH 2.0 /* steps of travel: a contact armed deeper is behind its wall */
#define SHORTEST_HOP 2.0 /* falls: a slower bounce is dropped, which ends a Zeno sequence */
#define MOST_EXACT_ROWS 48 /* a step with no more is solved in full, by Newton's method */
#define EXACT_STEP_TOLERANCE 1e-11
#define EXACT_NEWTON_STEPS 20
#define STEP_TOLERANCE 1e-3 /* of a larger problem, which is left to sweeps */
#define STEP_SWEEPS 15 /* of Gauss-Seidel, in any problem */
#define WORST_STEP_RESIDUAL 0.1 /* more than this is not left for later steps to make up */
#define RESCUE_SWEEPS 500 /* to get below it; then as many steps of Newton's method */
#define OVERLAP_SLOP 0.1 /* of a fall's distance: what one round of pushing apart may leave */
#define PILE_SLOP 10.0 /* falls' distances: in a large problem, such an overlap is left */
#define OVERLAP_NEAR 0.1 /* of that: the overlaps that are undone along with a deeper one */
#define OVERLAP_TOLERANCE 1e-2 /* of the deepest, in each round of pushing apart */
#define GIVEN_OVERLAP 0.1 /* of a step's travel: a state that is given may overlap by this much */

typedef struct {
    double speed; /* away from its wall, before the step */
    bool is_pressed; /* it ended the last step pushing, and did not bounce */
    mg_real force[1 + MG_MAX_TANGENTS]; /* in that step: the first guess for this one */
} stepped_contact;

typedef struct mg_stepped_contacts {
    stepped_contact *contact;
    double fall; /* the most speed towards a wall that free motion gave a contact in this step */
    double overlap; /* the deepest in recent steps, before it was undone */
    bool is_exact; /* the step's problem was small enough to solve in full */
} mg_stepped_contacts;

mg_status mg_lay_out_stepped_contacts(mg_run *run) {
    TAKE(run->contacts->stepped, 1);
    TAKE(run->contacts->stepped->contact, run->model->contacts);
    return MG_OK;
}

void mg_release_contacts(mg_run *run) {
    CLEAR(run->contacts->stepped->contact, run->model->contacts);
    run->contacts->stepped->fall = 0;
}

static double speed_of(const mg_run *run, const mg_expansion *f, int contact) {
    return mg_value(f->w.velocity[contact_at(run, contact)->normal_row]);
}

double mg_fall_distance(const mg_run *run, double h) { return h * run->contacts->stepped->fall; }

double mg_tolerated_overlap(mg_run *run) {
    const mg_model *m = run->model;
    const double h = run->options.step;
    mg_expansion *f = run->probe;
    if (!has_fixed_steps(run) || !m->contacts)
        return 0;
    f->w.time = run->now->w.time;
    COPY(f->w.y, run->now->w.y, m->states);
    mg_compute_values(run, f);
    const bool has_rates = mg_solve_rates(run, f) == MG_OK;
    double travel = run->report.steps ? run->contacts->stepped->overlap : 0;
    for (int j = 0; j < m->speeds; j++) {
        const mg_real *speed = f->w.y + m->speed_state[j];
        const double change = has_rates ? h * mg_size(speed[MG_PAD(m->states)]) : 0;
        travel = larger(h * (GIVEN_OVERLAP * mg_size(*speed) + 2 * PILE_SLOP * change), travel);
    }
    return travel;
}

mg_status mg_check_overlaps(mg_run *run) {
    const mg_work *w = &run->now->w;
    const double tolerated = mg_tolerated_overlap(run);
    for (int i = 0; i < run->model->contacts; i++) {
        const double depth = -mg_value(w->guard[i]);
        if (mg_value(w->armed[i]) == 0 || depth <= tolerated + JUMPED * mg_value(w->error[i]))
            continue;
        FAIL_IF(!mg_has_far_side(run, i), MG_GAP_JUMPED, i, depth);
        contact_at(run, i)->state = BEHIND;
    }
    return MG_OK;
}

mg_status mg_note_approaches(mg_run *run, mg_expansion *f, double h) {
    mg_stepped_contacts *stepped = run->contacts->stepped;
    mg_compute_rows(run, f);
    for (int i = 0; i < run->model->contacts; i++) {
        mg_contact_state *state = &run->active->contact[i].state;
        const double gap = guard_of(f, i), speed = speed_of(run, f, i);
        /* It is on the far side of its wall, unless it got there within this step. */
        if (mg_arm_contact(run, f, i, ARMING_REACH * h * (larger(-speed, 0) + stepped->fall)))
            stepped->contact[i] = (stepped_contact){0};
        if (*state == OFF)
            continue;
        FAIL_IF(!isfinite(gap + speed), MG_GUARD_NOT_FINITE, i, 0);
        if (*state == BEHIND && gap > 0)
            *state = OPEN;
        stepped->contact[i].speed = speed;
    }
    return MG_OK;
}

/* Within this distance of its wall, a contact may be pushed against it by its neighbours. */
static double skin(const mg_run *run, const mg_expansion *f, int contact, double h) {
    return DEEP * error_of(f, contact) + h * run->contacts->stepped->fall;
}

static double gap_at_midpoint(const mg_run *run, const mg_expansion *f, int contact, double h) {
    return guard_of(f, contact) - h / 2 * run->contacts->stepped->contact[contact].speed;
}

static int list_touching(mg_run *run, const mg_expansion *f, double h) {
    mg_stepped_contacts *stepped = run->contacts->stepped;
    int count = 0;
    stepped->fall = 0;
    for (int i = 0; i < run->model->contacts; i++) {
        if (contact_at(run, i)->state == OPEN)
            stepped->fall = larger(stepped->contact[i].speed - speed_of(run, f, i), stepped->fall);
    }
    for (int i = 0; i < run->model->contacts; i++) {
        if (contact_at(run, i)->state != OPEN)
            continue;
        const double end = gap_at_midpoint(run, f, i, h) + h / 2 * speed_of(run, f, i);
        if (stepped->contact[i].is_pressed || end <= skin(run, f, i, h))
            run->contacts->listed[count++] = i;
    }
    return count;
}

/* A bounce comes at the midpoint, a little above or below the wall. So its speed is that which
 * leaves e^2 of the energy that the contact would have had at the wall. */
static double rebound(double e, double speed, double fall, double gap, double h) {
    const double pull = larger(fall, 0) / h,
                 kept = e * e * (speed * speed + 2 * pull * (gap - speed * h / 2));
    const double squared = pull * pull * h * h / 4 + kept - 2 * pull * gap;
    return squared > 0 && kept > 0 ? smaller(sqrt(squared) - pull * h / 2, sqrt(kept)) : 0;
}

/* The least speed away from its wall that a contact may have after the step. */
static double least_speed(const mg_run *run, const mg_expansion *f, int i, double h, bool bounces) {
    const mg_stepped_contacts *stepped = run->contacts->stepped;
    const double before = stepped->contact[i].speed, unheld = speed_of(run, f, i),
                 gap = gap_at_midpoint(run, f, i, h), landing = -larger(gap, 0) / (h / 2),
                 e = bounces ? mg_value(f->w.restitution[i]) : 0;
    if (stepped->contact[i].is_pressed)
        return landing;
    if (before >= 0)
        return smaller(-e * before, landing);
    if (gap + h / 2 * unheld > DEEP * error_of(f, i))
        return landing;
    const double bounce = rebound(e, before, before - unheld, gap, h);
    return bounce > SHORTEST_HOP * stepped->fall ? bounce : landing;
}

static mg_status solve(mg_run *run, double tolerance, int sweeps, int newton_steps) {
    mg_cone_problem *solver = &run->contacts->problem.solver;
    solver->tolerance = tolerance;
    solver->sweeps = sweeps;
    solver->newton_steps = newton_steps;
    solver->least_norm = false;
    return mg_solve_contacts(run);
}

/* Sweeps, from the last step's forces. They fall short where much changes at once, and then the
 * following steps make up for it; Newton's method steps in if they fall far short. */
static mg_status solve_step(mg_run *run, const mg_expansion *f, double h, bool is_elastic) {
    mg_stepped_contacts *stepped = run->contacts->stepped;
    mg_contact_problem *p = &run->contacts->problem;
    for (int k = 0; k < p->count; k++) {
        const int normal = p->cones[k].row, i = p->contact[k];
        for (int a = 0; a <= p->cones[k].tangents; a++) {
            p->w[normal + a] = f->w.velocity[p->rows[normal + a]];
            p->P[normal + a] = h * stepped->contact[i].force[a];
        }
        p->after[normal] = least_speed(run, f, i, h, is_elastic);
        p->w[normal] -= p->after[normal];
    }
    stepped->is_exact = p->size <= MOST_EXACT_ROWS;
    mg_status status = stepped->is_exact
                           ? solve(run, EXACT_STEP_TOLERANCE, STEP_SWEEPS, EXACT_NEWTON_STEPS)
                           : solve(run, STEP_TOLERANCE, STEP_SWEEPS, 0);
    if (status == MG_CONTACTS_UNSOLVED && !(p->work.residual <= WORST_STEP_RESIDUAL))
        return solve(run, WORST_STEP_RESIDUAL, RESCUE_SWEEPS, RESCUE_SWEEPS);
    return status == MG_CONTACTS_UNSOLVED ? MG_OK : status;
}

static void remember_forces(mg_run *run, double h) {
    const mg_contact_problem *p = &run->contacts->problem;
    CLEAR(run->contacts->stepped->contact, run->model->contacts);
    for (int k = 0; k < p->count; k++) {
        stepped_contact *c = &run->contacts->stepped->contact[p->contact[k]];
        const int normal = p->cones[k].row;
        c->is_pressed = mg_value(p->P[normal]) > 0 && mg_value(p->after[normal]) <= 0;
        for (int a = 0; c->is_pressed && a <= p->cones[k].tangents; a++)
            c->force[a] = p->P[normal + a] / h;
    }
}

mg_status mg_add_impulses(mg_run *run, mg_expansion *f, double h, bool is_trial, mg_real *force) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_compute_rows(run, f);
    const int *touching = run->contacts->listed, count = list_touching(run, f, h);
    run->contacts->stepped->is_exact = true;
    if (!count)
        return CLEAR(run->contacts->stepped->contact, run->model->contacts), MG_OK;
    TRY(mg_pose_contacts(run, f, (mg_island){count, touching}, NULL, true));
    TRY(mg_check_impact(run, f));
    mg_status status = solve_step(run, f, h, true);
    /* Bodies that are wedged have no room to bounce. */
    if (status == MG_CONTACTS_UNSOLVED)
        status = solve_step(run, f, h, false);
    TRY(status == MG_CONTACTS_UNSOLVED ? mg_explain_unsolved(run, MG_STEP_UNSOLVED) : status);
    mg_apply_impulses(run, f, p->P, 1);
    for (int i = 0; i < p->size; i++)
        force[p->rows[i]] += p->P[i] / h;
    if (run->model->constraints)
        mg_add_reactions(run, p->P, 1 / h, force);
    if (!is_trial)
        remember_forces(run, h);
    return MG_OK;
}

double mg_step_tolerance(const mg_run *run) {
    return run->contacts->stepped->is_exact ? EXACT_STEP_TOLERANCE : STEP_TOLERANCE;
}

/* A contact that has only just woken is still OFF, so its `when` is read from the expansion. */
static bool can_overlap(const mg_run *run, const mg_expansion *f, int contact) {
    const mg_contact_state state = contact_at(run, contact)->state;
    return mg_value(f->w.armed[contact]) != 0 &&
           (state == OPEN || (state == OFF && !mg_has_far_side(run, contact)));
}

mg_status mg_push_apart(mg_run *run, mg_expansion *f, double h, int round, bool *overlaps) {
    mg_stepped_contacts *stepped = run->contacts->stepped;
    mg_contact_problem *p = &run->contacts->problem;
    const double falls = stepped->is_exact ? (round > 0) * OVERLAP_SLOP : PILE_SLOP;
    const double slop = falls * h * stepped->fall;
    double deepest = 0;
    *overlaps = false;
    for (int i = 0; i < run->model->contacts; i++) {
        if (!can_overlap(run, f, i))
            continue;
        deepest = larger(-guard_of(f, i), deepest);
        *overlaps |= guard_of(f, i) < -slop - error_of(f, i);
    }
    if (!round)
        stepped->overlap = larger(deepest, run->report.steps ? stepped->overlap / 2 : 0);
    if (!*overlaps)
        return MG_OK;
    /* In a pile, to take in every neighbour would cost as much as the step. */
    const double near = stepped->is_exact ? deepest : -OVERLAP_NEAR * slop;
    int *touching = run->contacts->listed, count = 0;
    for (int i = 0; i < run->model->contacts; i++) {
        if (can_overlap(run, f, i) && guard_of(f, i) < near)
            touching[count++] = i;
    }
    mg_compute_rows(run, f);
    TRY(mg_pose_contacts(run, f, (mg_island){count, touching}, NULL, false));
    for (int k = 0; k < count; k++)
        p->w[k] = f->w.guard[touching[k]] / h, p->P[k] = 0;
    /* Newton's method would go far to mend a row of bodies that just fits. */
    const double tolerance = stepped->is_exact ? EXACT_STEP_TOLERANCE : OVERLAP_TOLERANCE;
    NEED(solve(run, tolerance, STEP_SWEEPS, 0) != MG_NO_MEMORY);
    mg_apply_impulses(run, f, p->P, 1);
    return MG_OK;
}
