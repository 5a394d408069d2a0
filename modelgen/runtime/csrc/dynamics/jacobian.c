/* The exact Jacobian of the rates. */
#include "dynamics.h"

/* A row's entries by colour: the sums of the columns that have each. */
static mg_real *summed_row(const mg_run *run, size_t row) {
    return run->dynamics->jacobian_sums + row * MG_PAD(run->model->colours);
}

/* Turns a colour's forces that speeds and rows lack into changes of the speeds' rates. */
static void solve_colour(mg_run *run, int colour) {
    const mg_model *m = run->model;
    mg_dynamics *d = run->dynamics;
    for (int j = 0; j < m->speeds; j++)
        d->change[j] = summed_row(run, m->speed_state[j])[colour];
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        d->multipliers[a] =
            row < run->compiled->solved_rows ? summed_row(run, m->states + row)[colour] : 0;
    }
    mg_solve(run, d->change, d->multipliers);
    for (int j = 0; j < m->speeds; j++)
        summed_row(run, m->speed_state[j])[colour] = d->change[j];
}

static mg_status compute_sums(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    TRY(mg_solve_rates(run, f));
    const bool has_inverse = !run->active->count && f->has_inverse && m->series_needs_inverse;
    if (!run->active->count && m->speeds && !has_inverse)
        TRY(mg_factor_active(run, f));
    m->jacobian(&f->w, summed_row(run, 0));
    if (has_inverse)
        m->accelerate(&f->w, summed_row(run, 0));
    for (int colour = 0; m->speeds && !has_inverse && colour < m->colours; colour++)
        solve_colour(run, colour);
    for (int i = 0; i < m->states; i++) {
        bool is_finite = true;
        for (const mg_real *x = summed_row(run, i); x < summed_row(run, i) + m->colours; x++)
            is_finite &= mg_size(*x) < INFINITY;
        FAIL_IF(!is_finite, MG_NOT_FINITE, i, 0);
    }
    return MG_OK;
}

mg_status mg_compute_jacobian(mg_run *run, mg_expansion *f, mg_real *J) {
    const mg_model *m = run->model;
    const size_t n = m->states;
    TRY(compute_sums(run, f));
    for (size_t i = 0; !m->colour && i < n; i++)
        COPY(J + i * n, summed_row(run, i), n);
    CLEAR(J, m->colour ? n * n : 0);
    for (size_t j = 0; m->colour && j < n; j++)
        for (int e = m->pattern_start[j]; e < m->pattern_start[j + 1]; e++)
            J[m->pattern_row[e] * n + j] = summed_row(run, m->pattern_row[e])[m->colour[j]];
    return MG_OK;
}

mg_status mg_compute_jacobian_entries(mg_run *run, mg_expansion *f, mg_pattern p, mg_real *out) {
    TRY(compute_sums(run, f));
    for (int j = 0; j < run->model->states; j++) {
        const int colour = run->model->colour ? run->model->colour[j] : j;
        for (int e = p.start[j]; e < p.start[j + 1]; e++)
            out[e] = summed_row(run, p.column[e])[colour];
    }
    return MG_OK;
}
