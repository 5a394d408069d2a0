/* The overlaps that fixed steps can leave, and so allow in a state that they are given. */
#include "contact.h"

#define GIVEN_OVERLAP 0.1 /* of a step's travel */
#define GIVEN_FALLS 20.0 /* times as far as the forces move a body in a step */

double mg_tolerated_overlap(mg_run *run) {
    const mg_model *m = run->model;
    const double h = run->contacts->modeless_step;
    mg_expansion *f = run->probe;
    if (!h || !m->contacts)
        return 0;
    const bool has_rates = mg_probe_rates(run) == MG_OK;
    double travel = 2 * run->contacts->overlap;
    for (int j = 0; j < m->speeds; j++) {
        const mg_real *speed = f->w.y + m->speed_state[j];
        const double change = has_rates ? h * mg_size(speed[MG_PAD(m->states)]) : 0;
        travel = larger(h * (GIVEN_OVERLAP * mg_size(*speed) + GIVEN_FALLS * change), travel);
    }
    return travel;
}

mg_status mg_check_overlaps(mg_run *run) {
    const mg_work *w = &run->now->w;
    double tolerated = 0; /* it takes a solve, so it is found only once it is needed */
    for (int i = 0; i < run->model->contacts; i++) {
        const double depth = -mg_value(w->guard[i]),
                     excess = depth - JUMPED * mg_value(w->error[i]);
        if (mg_value(w->armed[i]) == 0 || excess <= 2 * run->contacts->overlap ||
            excess <= (tolerated = tolerated ? tolerated : mg_tolerated_overlap(run)))
            continue;
        FAIL_IF(!mg_has_far_side(run, i), MG_GAP_JUMPED, i, depth);
        contact_at(run, i)->state = BEHIND;
    }
    return MG_OK;
}
