/* Calls the model's kernels at one instant, each at most once and in the right order. */
#include "dynamics.h"

bool mg_set_parameters(mg_run *run, const mg_real *p) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    if (run->dynamics->has_constants && (!m->params || !memcmp(w->p, p, m->params * sizeof *p)))
        return false;
    COPY(w->p, p, m->params);
    m->constants(w);
    run->dynamics->has_constants = true;
    run->dynamics->has_constant_factors = false;
    for (mg_expansion *f = run->dynamics->expansions; f < run->dynamics->expansions + 3; f++)
        f->has_mass = f->has_scales = f->has_inverse = false;
    return true;
}

static void compute_values(mg_run *run, mg_expansion *f) {
    run->model->values(&f->w);
    f->has_rows = false;
    if (!run->model->mass_is_constant)
        f->has_mass = f->has_scales = f->has_inverse = false;
}

void mg_compute_values(mg_run *run, mg_expansion *f) {
    compute_values(run, f);
    EACH_GROUP(g) g->family->values(&f->w, g);
}

void mg_move_forces(const mg_run *run, mg_expansion *f, mg_real at) {
    for (int row = 0; run->model->senses_forces && row < run->model->solved_rows; row++)
        f->w.force[row] = mg_force_at(run, run->now, row, at);
}

void mg_move_along(mg_run *run, mg_expansion *f, int order, mg_real at) {
    f->w.time = mg_wide_add(run->now->w.time, at * run->now->unit);
    mg_states_at(run, order, at, f->w.y);
    mg_move_forces(run, f, at);
    mg_compute_values(run, f);
}

static void unset_modes(mg_run *run, mg_expansion *f, int first, int count) {
    const mg_model *m = run->model;
    for (int i = first; i < first + count; i++) {
        const int listed = run->active->switches[i].discontinuity;
        if (listed < 0 || listed >= m->discontinuities || mg_is_undecided(run, f->w.mode, i))
            f->w.mode[i] = NAN;
    }
}

void mg_compute_fresh_values(mg_run *run, mg_expansion *f) {
    unset_modes(run, f, 0, run->model->switches);
    mg_compute_values(run, f);
}

void mg_compute_own_values(mg_run *run, mg_expansion *f) {
    unset_modes(run, f, 0, run->compiled->switches);
    compute_values(run, f);
}

void mg_compute_one_row(mg_run *run, mg_expansion *f, int row) {
    mg_compute_own_values(run, f);
    if (row < run->compiled->rows)
        return run->model->evaluate_rows(&f->w);
    const mg_group *g = run->slots->row_place[row].group;
    unset_modes(run, f, g->mode, MG_GROUP * g->family->switches);
    g->family->values(&f->w, g);
    g->family->evaluate_rows(&f->w, g);
}

void mg_compute_errors(mg_run *run, mg_expansion *f) {
    run->model->errors(&f->w);
    EACH_GROUP(g) g->family->errors(&f->w, g);
}

void mg_compute_rows(mg_run *run, mg_expansion *f) {
    if (f->has_rows)
        return;
    run->model->evaluate_rows(&f->w);
    EACH_GROUP(g) g->family->evaluate_rows(&f->w, g);
    f->has_rows = true;
}

/* The kernel leaves friction that turns out of the forces. This gives its order 0. */
static void complete_forces(const mg_run *run, mg_expansion *f) {
    EACH_CONTACT(c) {
        for (int a = 0; c->turning && a < c->tangents; a++)
            f->w.force[c->tangent_row + a] +=
                mg_friction_per_normal(run, f, c, a) * f->w.force[c->normal_row];
    }
}

static void note_closed_slots(mg_run *run) {
    EACH_GROUP(g) g->closed = 0;
    if (!run->active->closed_count && !run->active->bridging_count)
        return;
    for (int i = run->compiled->contacts; i < run->model->contacts; i++) {
        /* The choice of modes needs the slips of the open contacts that touch, too. */
        const mg_contact *c = contact_at(run, i);
        const bool touches = guard_of(run->now, i) <= DEEP * error_of(run->now, i);
        if (c->state != CLOSED && !(c->state == OPEN && c->has_friction && touches))
            continue;
        const mg_place at = run->slots->row_place[c->normal_row];
        run->slots->groups[at.group - run->slots->groups].closed |= 1u << at.lane;
    }
}

static void run_series(mg_run *run, mg_expansion *f) {
    (is_held(run) ? run->model->held_series : run->model->free_series)(&f->w, f->order, f->unit);
    if (run->active->has_turning)
        complete_forces(run, f);
}

/* An order of the forces is found after that of the guards. No force depends on a guard, so a
 * second pass finds the same forces, and gives the guards those of the first. */
static void sense_forces(mg_run *run, mg_expansion *f) {
    run->model->values(&f->w);
    if (is_held(run))
        run->model->evaluate_rows(&f->w);
    if (f->order)
        run_series(run, f);
}

void mg_compute_series(mg_run *run, mg_expansion *f, int order, double unit) {
    const mg_model *m = run->model;
    f->order = order;
    f->unit = unit;
    if (run->slots && is_held(run))
        note_closed_slots(run);
    if (m->reads_forces)
        CLEAR(f->w.force, (order + 1) * MG_PAD(m->solved_rows));
    run_series(run, f);
    if (m->senses_forces)
        sense_forces(run, f);
    EACH_GROUP(g) {
        if (order)
            g->family->guard_series(&f->w, g, order, unit);
    }
}

mg_status mg_check_rates(mg_run *run, const mg_expansion *f) {
    for (int i = 0; i < run->model->states; i++)
        FAIL_IF(!isfinite(mg_value(rates_of(run, f)[i])), MG_NOT_FINITE, i, 0);
    return MG_OK;
}
