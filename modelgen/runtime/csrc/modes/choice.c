/* The choice of modes: which contacts are closed, and which of those stick.
 *
 * The cone solver finds the forces of all touching contacts together. Their accelerations are
 * linear in the forces, so the series of the wrong modes holds all that it needs. */
#include "contacts.h"

/* A series' value, or its first or second derivative in time, `at` units from now. */
static mg_real derivative(const mg_run *run, const mg_real *series, int stride, int order,
                          int times, double at) {
    mg_real sum = 0;
    for (int k = at > 0 ? order : times; k >= times; k--)
        sum = sum * at + series[k * stride] * (times == 0 ? 1 : times == 1 ? k : k * (k - 1));
    for (; times > 0; times--)
        sum /= run->now->unit;
    return sum;
}

/* Reads one contact's accelerations and forces from the series. One that moves along its wall gets
 * the direction of that in `w`. */
static void read_contact(mg_run *run, int cone, double at) {
    const mg_expansion *f = run->now;
    const int guards = MG_PAD(run->model->guards), rows = MG_PAD(run->model->solved_rows);
    mg_contact_problem *p = &run->modes->contacts->problem;
    const int i = p->contact[cone], normal = p->cones[cone].row, tangents = p->cones[cone].tangents;
    const mg_contact *c = &run->active->contact[i];
    const bool closed = c->state == CLOSED, moves = mg_has_slip(run, c);
    p->before[normal] = derivative(run, f->w.guard + i, guards, f->order, 2, at);
    p->total[normal] =
        closed ? derivative(run, f->w.force + c->normal_row, rows, f->order - 1, 0, at) : 0;
    const mg_real *slip = f->w.velocity + c->tangent_row;
    for (int a = 0, row = normal + 1; a < tangents; a++, row++) {
        p->before[row] = derivative(run, f->w.guard + c->slip_guard + a, guards, f->order, 1, at);
        p->total[row] = !closed ? 0
                        : c->slip
                            ? mg_friction_per_normal(run, f, c, a) * p->total[normal]
                            : derivative(run, f->w.force + p->rows[row], rows, f->order - 1, 0, at);
        if (moves)
            p->w[row] = closed && c->slip && tangents > 1 ? mg_slip_direction(f, c, a)
                                                          : slip[a] / mg_length(slip, tangents);
    }
    p->cones[cone].law = moves ? MG_CONE_SLIDING : MG_CONE_COULOMB;
}

static mg_status solve_accelerations(mg_run *run, double at) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    for (int k = 0; k < p->count; k++)
        read_contact(run, k, at);
    COPY(p->after, p->before, p->size);
    mg_add_response(p, -1, p->total, p->after);
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++)
        COPY(p->w + c->row, p->after + c->row, c->law == MG_CONE_SLIDING ? 1 : 1 + c->tangents);
    COPY(p->unforced, p->after, p->size);
    run->modes->contacts->blink = mg_blink(run);
    p->tolerable = WEDGE_ANGLE * mg_largest_speed(p, p->after);
    mg_status status = mg_solve_contacts(run, false, CHOICE_STEPS);
    if (status == MG_CONTACTS_UNSOLVED && mg_follows_bridge(run)) {
        mg_guess_from_loads(run);
        status = mg_solve_contacts(run, true, CHOICE_STEPS);
    }
    TRY(status);
    mg_add_response(p, 1, p->P, p->after);
    return MG_OK;
}

/* Whether the solver gives a contact the forces and accelerations that it has. Its mode then
 * stays, so that rounding decides no tie. */
static bool is_unchanged(const mg_contact_problem *p, const mg_cone *c, double error) {
    bool same = true;
    for (int i = c->row; i <= c->row + c->tangents; i++) {
        const double weight = sqrt(p->W.compliance[i]);
        same &= mg_size(p->P[i] - p->total[i]) * weight <= error &&
                mg_size(p->after[i] - p->before[i]) <= error * weight;
    }
    return same;
}

static double tie_error(const mg_run *run) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    return TIED_FORCE * larger(run->options.rtol, FORCE_ROUNDING) *
           larger(mg_largest_impulse(p, p->P), mg_largest_impulse(p, p->total));
}

/* Returns whether any mode changed. */
static bool take_modes(mg_run *run) {
    mg_contact_problem *p = &run->modes->contacts->problem;
    const double error = tie_error(run);
    bool changed = false;
    for (int k = 0; k < p->count; k++) {
        mg_cone *cone = &p->cones[k];
        mg_contact *c = &run->active->contact[p->contact[k]];
        if (is_unchanged(p, cone, error))
            continue;
        /* Friction on the edge of a round cone, with no slip, is a matter of sharing. */
        if (is_round(c) && cone->law == MG_CONE_COULOMB && cone->mode == MG_CONE_SLIDES &&
            mg_value(mg_length(p->after + cone->row + 1, c->tangents)) <=
                error * sqrt(p->W.compliance[cone->row + 1]))
            cone->mode = MG_CONE_STICKS;
        const mg_contact_state state = c->state;
        const int slip = c->slip;
        const mg_real held[] = {c->direction[0], c->direction[1], c->direction[2]};
        mg_take_mode(run, k);
        changed |= c->state != state || (rubs(c) && c->slip != slip);
        for (int a = 0; rubs(c) && c->slip && is_round(c) && a < MG_MAX_TANGENTS; a++)
            changed |=
                cone->law == MG_CONE_COULOMB && mg_size(c->direction[a] - held[a]) > SAME_DIRECTION;
    }
    return changed;
}

/* Whether the same modes would do, if redundant contacts shared their forces as the solver has. */
static bool needs_other_sharing(const mg_run *run) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    const double error = tie_error(run);
    bool same = true;
    for (int k = 0; k < p->count; k++)
        same &= is_unchanged(p, &p->cones[k], error);
    return !same && run->now->rank < run->active->count;
}

/* Fills in the solver's forces as loads, with the constraints' reactions to them. */
static void note_loads(mg_run *run) {
    const mg_contact_problem *p = &run->modes->contacts->problem;
    mg_real *load = run->active->load;
    if (run->model->constraints) {
        COPY(load, run->now->w.force, run->model->constraints);
        mg_add_reactions(run, run->now, p->P, p->size, 1, load);
        mg_add_reactions(run, run->now, p->total, p->size, -1, load);
    }
    for (int i = 0; i < p->size; i++)
        load[p->rows[i]] = p->P[i];
}

/* Lists the touching contacts that neither part nor approach. Lists none if any approaches. */
static mg_status find_still(mg_run *run, int *count) {
    int *touching = run->modes->contacts->touching, listed;
    TRY(mg_find_touching(run, -1, &listed));
    *count = 0;
    for (int k = 0; k < listed; k++) {
        const mg_contact *c = &run->active->contact[touching[k]];
        const double speed = c->state == CLOSED ? 0 : mg_separation(run, c);
        if (speed < -1)
            return *count = 0, MG_OK;
        if (speed <= 1)
            touching[(*count)++] = touching[k];
    }
    return MG_OK;
}

/* Solves at the present. If that leaves a tie, the series' higher orders decide: it solves again a
 * little later, where the crossing has clearly happened. */
mg_status mg_choose_together(mg_run *run, const mg_crossing *x, bool *changed) {
    const int *still = run->modes->contacts->touching;
    int count;
    TRY(find_still(run, &count));
    bool has_crossed = false;
    for (int k = 0; k < count; k++)
        has_crossed |= still[k] == mg_contact_of(run, x);
    if (!has_crossed || (count == 1 && !is_round(&run->active->contact[*still])))
        return MG_OK;
    TRY(mg_pose_contacts(run, run->now, still, count));
    /* No sharing holds with a margin, so the group is at its limit. With a little less friction,
     * the solver tells clearly which way it will go. */
    mg_cone *cones = run->modes->contacts->problem.cones;
    for (int k = 0;
         x->trigger == FRICTION_CONE && is_round(&run->active->contact[x->index]) && k < count; k++)
        cones[k].friction *= run->now->rank < run->active->count ? 1 - LOOSENING : 1;
    mg_status status = solve_accelerations(run, 0);
    if (status == MG_OK && !(*changed = take_modes(run)) && x->clear_at > 0) {
        status = solve_accelerations(run, x->clear_at);
        *changed = status == MG_OK && take_modes(run);
    }
    if (status == MG_CONTACTS_UNSOLVED)
        return mg_bridge(run, 1, changed);
    TRY(status);
    /* The sharing of least norm, which the series finds unaided, gets the first turn. */
    const bool is_first = run->modes->contacts->choices.count <= 1,
               needs_loads =
                   *changed ? !is_first
                            : (is_first || !run->active->has_loads) && needs_other_sharing(run);
    if (needs_loads)
        note_loads(run);
    if (*changed)
        TRY(mg_close_rows(run));
    run->active->has_loads |= needs_loads, *changed |= needs_loads;
    return MG_OK;
}
