/* The exact Jacobian of the rates. */
#include "dynamics.h"

/* Turns a column's forces that speeds and rows lack into changes of the speeds' rates. */
static void solve_column(mg_run *run, mg_real *column) {
    const mg_model *m = run->model;
    mg_dynamics *d = run->dynamics;
    mg_get_speeds(run, column, d->change);
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        d->multipliers[a] = row < run->compiled->solved_rows ? column[m->states + row] : 0;
    }
    mg_solve_kkt(&d->factors[ACTIVE_FACTORS], d->change, d->multipliers);
    mg_set_speeds(run, column, d->change);
}

/* The sum of the columns that have a colour. */
static mg_real *summed_column(const mg_run *run, size_t colour) {
    return run->dynamics->jacobian_columns +
           colour * (run->model->states + run->compiled->solved_rows);
}

static mg_status compute_columns(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    TRY(mg_solve_rates(run, f));
    if (!run->active->count && m->speeds)
        TRY(mg_factor_active(run, f));
    m->jacobian(&f->w, summed_column(run, 0));
    for (int colour = 0; colour < m->colours; colour++) {
        mg_real *column = summed_column(run, colour);
        if (m->speeds)
            solve_column(run, column);
        for (int i = 0; i < m->states; i++)
            FAIL_IF(!isfinite(mg_value(column[i])), MG_NOT_FINITE, i, 0);
    }
    return MG_OK;
}

mg_status mg_compute_jacobian(mg_run *run, mg_expansion *f, mg_real *J) {
    const mg_model *m = run->model;
    const size_t n = m->states;
    TRY(compute_columns(run, f));
    CLEAR(J, n * n);
    for (int j = 0; j < m->states; j++) {
        const int first = m->colour ? m->pattern_start[j] : 0,
                  end = m->colour ? m->pattern_start[j + 1] : m->states;
        for (int e = first; e < end; e++) {
            const int i = m->colour ? m->pattern_row[e] : e;
            J[i * n + j] = summed_column(run, m->colour ? m->colour[j] : j)[i];
        }
    }
    return MG_OK;
}

mg_status mg_compute_jacobian_entries(mg_run *run, mg_expansion *f, mg_pattern p, mg_real *out) {
    TRY(compute_columns(run, f));
    for (int j = 0; j < run->model->states; j++) {
        const mg_real *column = summed_column(run, run->model->colour ? run->model->colour[j] : j);
        for (int e = p.start[j]; e < p.start[j + 1]; e++)
            out[e] = column[p.column[e]];
    }
    return MG_OK;
}
