/* Static and kinetic friction in an island's fixed step. A contact grips, with the static one, if
 * it was stuck or comes to a halt within the step. */
#include "moreau.h"

#define EACH_ROUGH_CONE(k)                                                                         \
    for (int k = 0; k < p->count; k++)                                                             \
        if (p->cones[k].tangents && !run->steppers->moreau->island.facts[k].is_switch)

/* Whether it is more than the solver may have left. */
static bool is_slip(const mg_run *run, const mg_real *slip, int tangents) {
    const double miss =
        run->contacts->problem.size <= MOST_EXACT_ROWS ? FOLLOWING_MISS : SWEPT_MISS;
    return mg_value(mg_length(slip, tangents)) > DEEP * miss * run->steppers->moreau->island.fall;
}

static void find_end_slip(const mg_run *run, const mg_cone *cone, mg_real *slip) {
    for (int a = 0; a < cone->tangents; a++)
        slip[a] = mg_end_velocity(run, cone->row + 1 + a, run->steppers->moreau->kicked);
}

/* One that carried a force goes by the last step's end: the new geometry alone gives it a slip.
 * Any other may come from another run's last step, so it needs a slip that such steps resolve. */
void mg_grip_at_start(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    EACH_ROUGH_CONE(k) {
        mg_cone *cone = &p->cones[k];
        mg_contact *c = contact_at(run, p->contact[k]);
        if (run->steppers->moreau->last_force[c->normal_row] == 0)
            c->past.has_slid = mg_value(mg_length(p->before + cone->row + 1, cone->tangents)) >
                               DEEP * SWEPT_MISS * run->steppers->moreau->island.fall;
        const mg_coefficients mu = run->active->coefficients[p->contact[k]];
        cone->friction = c->past.has_slid ? mu.sliding : mu.stuck;
    }
}

/* Under an impact, only the force that a contact carried before has the static coefficient. */
bool mg_revise_grip(mg_run *run, double h) {
    mg_contact_problem *p = &run->contacts->problem;
    const mg_moreau *moreau = run->steppers->moreau;
    bool changed = false;
    EACH_ROUGH_CONE(k) {
        mg_cone *cone = &p->cones[k];
        const mg_contact *c = contact_at(run, p->contact[k]);
        const mg_coefficients mu = run->active->coefficients[p->contact[k]];
        mg_real slip[MG_MAX_TANGENTS];
        find_end_slip(run, cone, slip);
        const bool turns_back =
            is_slip(run, slip, cone->tangents) &&
            mg_value(mg_dot(slip, p->before + cone->row + 1, cone->tangents)) < 0;
        const double normal = mg_value(p->P[cone->row]),
                     carried = h * mg_value(moreau->last_force[c->normal_row]),
                     part = moreau->island.has_impact && carried < normal ? carried / normal : 1;
        const mg_real revised = c->past.has_slid && !turns_back
                                    ? mu.sliding
                                    : mu.stuck + (1 - part) * (mu.sliding - mu.stuck);
        changed |= revised != cone->friction;
        cone->friction = revised;
    }
    return changed;
}

void mg_release_grip(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    EACH_ROUGH_CONE(k) {
        mg_real slip[MG_MAX_TANGENTS];
        find_end_slip(run, &p->cones[k], slip);
        contact_at(run, p->contact[k])->past.has_slid = is_slip(run, slip, p->cones[k].tangents);
        p->cones[k].friction = run->active->coefficients[p->contact[k]].sliding;
    }
}
