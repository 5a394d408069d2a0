/* Calls the model's kernels at one instant, each at most once and in the right order. */
#include "dynamics.h"

bool mg_set_parameters(mg_run *run, const mg_real *p) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    if (run->dynamics->has_constants &&
        (!m->params || memcmp(w->p, p, (size_t)m->params * sizeof *p) == 0))
        return false;
    COPY(w->p, p, m->params);
    m->constants(w);
    run->dynamics->has_constants = true;
    for (mg_expansion *f = run->dynamics->expansions; f < run->dynamics->expansions + 3; f++)
        f->has_mass = f->has_scales = f->has_inverse = false;
    return true;
}

void mg_compute_values(mg_run *run, mg_expansion *f) {
    run->model->values(&f->w);
    EACH_GROUP(g) g->family->values(&f->w, g);
    f->has_rows = false;
    if (!run->model->mass_is_constant)
        f->has_mass = f->has_scales = f->has_inverse = false;
}

void mg_compute_fresh_values(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    for (int i = 0, next = 0; i < m->switches; i++) {
        const bool is_listed = next < m->discontinuities && m->discontinuity[next] == i;
        const bool has_side =
            f->w.mode[i] != 0 || m->guard[switch_guard(m, i)].kind == MG_GUARD_STAIR;
        next += is_listed;
        if (!(is_listed && has_side))
            f->w.mode[i] = NAN;
    }
    mg_compute_values(run, f);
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
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = &run->active->contact[i];
        for (int a = 0; c->turning && a < c->tangents; a++)
            f->w.force[c->tangent_row + a] +=
                mg_friction_per_normal(run, f, c, a) * f->w.force[c->normal_row];
    }
}

static void note_closed_slots(mg_run *run) {
    EACH_GROUP(g) g->closed = 0;
    const mg_work *w = &run->now->w;
    for (int i = run->compiled->contacts; i < run->model->contacts; i++) {
        /* The choice of modes needs the slips of the open contacts that touch, too. */
        const mg_contact *c = &run->active->contact[i];
        if (c->state != CLOSED && !(c->state == OPEN && c->has_friction && mg_value(w->guard[i]) <= DEEP * mg_value(w->error[i])))
            continue;
        const mg_place at = run->slots->row_place[c->normal_row];
        run->slots->groups[at.group - run->slots->groups].closed |= 1u << at.lane;
    }
}

void mg_compute_series(mg_run *run, mg_expansion *f, int order, double unit) {
    f->order = order;
    f->unit = unit;
    if (run->slots && is_held(run))
        note_closed_slots(run);
    (is_held(run) ? run->model->held_series : run->model->free_series)(&f->w, order, unit);
    EACH_GROUP(g) {
        if (order)
            g->family->guard_series(&f->w, g, order, unit);
    }
    if (run->active->has_turning)
        complete_forces(run, f);
}

mg_status mg_check_rates(mg_run *run, const mg_expansion *f) {
    const int n = run->model->states;
    for (int i = 0; i < n; i++) {
        if (!isfinite(mg_value(f->w.y[MG_PAD(n) + i])))
            return fail(run, MG_NOT_FINITE, i, 0);
    }
    return MG_OK;
}
