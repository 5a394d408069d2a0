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
    for (int i = 0; i < 3; i++)
        run->dynamics->expansions[i].has_mass = run->dynamics->expansions[i].has_inverse = false;
    return true;
}

void mg_compute_values(mg_run *run, mg_expansion *f) {
    run->model->values(&f->w);
    EACH_GROUP(g) g->family->values(&f->w, g);
    f->has_rows = false;
    if (!run->model->mass_is_constant)
        f->has_mass = f->has_inverse = false;
}

void mg_compute_fresh_values(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    for (int i = 0, corner = 0; i < m->switches; i++) {
        const bool is_corner = corner < m->corners && m->corner_switch[corner] == i;
        const bool has_side =
            f->w.mode[i] != 0 || m->guard[switch_guard(m, i)].kind == MG_GUARD_STAIR;
        corner += is_corner;
        if (!(is_corner && has_side))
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

void mg_compute_series(mg_run *run, mg_expansion *f, int order, double unit) {
    f->order = order;
    f->unit = unit;
    if (run->slots && is_held(run))
        mg_note_closed_slots(run);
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

double mg_velocity_error(const mg_run *run, const mg_expansion *f, int row) {
    const mg_model *m = run->model;
    const mg_row G = mg_row_of(run, f, row);
    double error = ROUNDING * mg_size(f->w.velocity[row]);
    for (int e = 0; e < G.count; e++)
        error += mg_size(G.entry[e]) * mg_value(f->w.state_error[m->speed_state[G.column[e]]]);
    return 2 * error;
}

double mg_slip_error(const mg_run *run, const mg_expansion *f, const mg_contact *c) {
    double error = 0;
    for (int a = 0; a < c->tangents; a++)
        error = larger(mg_velocity_error(run, f, c->tangent_row + a), error);
    return error;
}

/* Multipliers are judged against the largest force in play, each in its own row's units. */
void mg_compute_force_errors(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const int n = m->speeds;
    const double relative = FORCE_ERROR * larger(run->options.rtol, FORCE_ROUNDING);
    double largest = DBL_MIN;
    for (int j = 0; j < n; j++)
        largest = larger(mg_size(f->w.y[MG_PAD(m->states) + m->speed_state[j]]) /
                             (fabs(f->unit) * f->scale[j]),
                         largest);
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        mg_row B = mg_row_of(run, f, row);
        if (m->row[row].kind == MG_ROW_SLIDING)
            B.entry = f->w.push + row * MG_PAD(n);
        double length = DBL_MIN, size = 0;
        for (int e = 0; e < B.count; e++)
            length += mg_size(B.entry[e]) * f->scale[B.column[e]];
        for (int k = 0; k < 3 && k < f->order; k++)
            size += mg_size(f->w.force[k * MG_PAD(m->solved_rows) + row]);
        largest = larger(size * length, largest);
        f->force_error[row] = length;
        for (int k = row; run->active->is_further_tangent[k]; k--)
            f->force_error[k] = f->force_error[k - 1] =
                larger(f->force_error[k], f->force_error[k - 1]);
    }
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        f->force_error[row] = m->row[row].kind == MG_ROW_SLIDING
                                  ? relative
                                  : larger(relative * largest / f->force_error[row], SMALLEST_ATOL);
    }
}
