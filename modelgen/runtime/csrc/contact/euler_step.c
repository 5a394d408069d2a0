/* The engine's one implicit Euler step: the impulses with which the velocities at the step's end
 * obey Signorini's and Coulomb's laws. Fixed steps, bridges and held friction all take it.
 *
 * With a good first guess, sweeps on the speeds need no matrix. Newton's method takes over in a
 * small problem that has changed, and wherever sweeps stall. */
#include "contact.h"
#include "sweeps.h"

#define EXACT_MISS 1e-10 /* in falls */
#define WORST_MISS 10.0 /* more is not left for later steps to make up */
/* Sweeps in which a miss must halve. Newton's method first gets twice as many steps. */
#define PATIENT_STEPS 8

mg_status mg_solve_euler_step(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    p->solver.w = p->given;
    const mg_status status = mg_solve_contacts(run);
    CLEAR(p->after, p->size);
    mg_add_response(p, 1, p->P, p->after);
    return status;
}

void mg_add_speed_response(const mg_run *run, double factor, const mg_real *P, mg_real *x) {
    const mg_sparse_rows *R = &run->dynamics->delassus.responses;
    for (int i = 0; i < R->count; i++) {
        if (P[i] != 0)
            mg_add_row(x, factor * P[i], mg_row_at(R, i));
    }
}

/* Whatever it finds is then judged by a sweep. Forces that have changed are shared anew if that is
 * soon done, since what slips can depend on it. A rescue starts afresh too, as an impact does:
 * under a heavy body, what the sweeps have left is no guess at all. */
static mg_status take_newton_steps(mg_run *run, bool is_exact, bool shares, bool is_rescue,
                                   mg_real *x) {
    mg_contact_problem *p = &run->contacts->problem;
    TRY(p->is_formed ? MG_OK : mg_form_problem(run));
    mg_add_speed_response(run, -1, p->P, x);
    for (int i = 0; i < p->size; i++)
        p->w[i] = mg_end_velocity(run, i, x);
    p->solver.tolerance = is_exact ? EXACT_MISS : RANK;
    p->solver.newton_steps = is_rescue ? MOST_NEWTON_STEPS : 2 * PATIENT_STEPS;
    p->solver.least_norm = is_rescue || shares;
    COPY(p->after, p->P, p->size);
    mg_status status = mg_solve_contacts(run);
    if (status == MG_CONTACTS_UNSOLVED && shares && !is_rescue) {
        COPY(p->P, p->after, p->size);
        p->solver.least_norm = false;
        status = mg_solve_contacts(run);
    }
    NEED(status != MG_NO_MEMORY);
    mg_add_speed_response(run, 1, p->P, x);
    return MG_OK;
}

/* Sweeps leave sticking friction a part of any load that changes. That tells on the motion once
 * other contacts are at their limits, so a small problem then follows no change. */
static bool depends_on_sharing(const mg_contact_problem *p) {
    bool any_sticks = false, any_slips = false;
    for (const mg_cone *c = p->cones; p->size <= MOST_EXACT_ROWS && c < p->cones + p->count; c++) {
        const double friction = mg_value(mg_length(p->P + c->row + 1, c->tangents)),
                     limit = (1 - FOLLOWING_MISS) * mg_value(c->friction * p->P[c->row]);
        any_sticks |= c->tangents && friction < limit;
        any_slips |= friction > limit;
    }
    return any_sticks && any_slips;
}

mg_status mg_sweep_euler_step(mg_run *run, mg_real *x, double fall, double swept_miss,
                              bool has_impact) {
    mg_contact_problem *p = &run->contacts->problem;
    const mg_delassus *d = &run->dynamics->delassus;
    const mg_unformed_problem problem = {p->count,      p->cones,    &d->G,
                                         &d->responses, d->diagonal, p->given};
    mg_add_speed_response(run, 1, p->P, x);
    double miss = mg_sweep_speeds(&problem, p->P, x), before = INFINITY;
    /* Only a sharing that is the next step's guess is worth finding anew. */
    const bool lasts = !has_impact && swept_miss <= SWEPT_MISS,
               is_exact = p->size <= MOST_EXACT_ROWS || swept_miss == 0,
               follows =
                   miss <= (lasts && depends_on_sharing(p) ? FOLLOWING_MISS : SWEPT_MISS) * fall;
    const double wanted = fall * (!is_exact ? swept_miss
                                  : follows ? FOLLOWING_MISS
                                            : EXACT_MISS),
                 worst = is_exact ? wanted : WORST_MISS * fall;
    /* A small problem that has changed is swept only while each sweep gains a digit or two. */
    const int sweeps = is_exact && !follows ? 1 : PATIENT_STEPS;
    while (before == INFINITY ||
           (miss > worst && miss < before * (sweeps > 1 ? 0.5 : SWEPT_MISS * SWEPT_MISS))) {
        before = smaller(miss, DBL_MAX);
        for (int k = 0; k < sweeps && miss > wanted; k++)
            miss = mg_sweep_speeds(&problem, p->P, x);
    }
    const bool shares = p->size <= MOST_EXACT_ROWS && !follows && lasts;
    for (int is_rescue = !is_exact; is_rescue <= 1; is_rescue++) {
        if (!(miss > (!is_rescue ? wanted : is_exact ? SWEPT_MISS * fall : worst)))
            continue;
        TRY(take_newton_steps(run, is_exact, shares, is_rescue, x));
        miss = mg_sweep_speeds(&problem, p->P, x);
    }
    return miss <= WORST_MISS * fall ? MG_OK : MG_CONTACTS_UNSOLVED;
}
