/* The model at a single point: rates, Jacobian, gaps, energy, mass and impacts. */
#include "drive.h"

/* Finds the constraints' rank at the model's start, since a scratch run has no step to give it. */
static void learn_rank(mg_run *run) {
    mg_expansion *f = run->now;
    for (int i = 0; i < run->model->states; i++)
        run->drive->unset[i] = NAN;
    if (mg_complete_start(run, f, run->drive->unset, NULL) != MG_OK)
        CLEAR(f->row_rank, run->model->constraints);
}

static mg_expansion *move_probe(mg_run *run, double t, const mg_real *y, const mg_real *p) {
    const mg_model *m = run->model;
    mg_expansion *f = run->probe;
    if (p) {
        const bool changed = mg_set_parameters(run, p);
        if (changed && m->constraints)
            learn_rank(run);
        for (int i = 0; i < m->switches; i++)
            f->w.mode[i] = NAN;
    }
    f->w.time = (mg_wide){t, 0};
    memmove(f->w.y, y, m->states * sizeof *y);
    return f;
}

static bool all_finite(const mg_real *values, int count) {
    bool finite = true;
    for (int i = 0; i < count; i++)
        finite &= mg_size(values[i]) < INFINITY;
    return finite;
}

/* The constraints' entries of an array by row, then the invariants'. Returns the end of them. */
static mg_real *copy_residuals(const mg_model *m, const mg_real *by_row, mg_real *out) {
    COPY(out, by_row, m->constraints);
    COPY(out + m->constraints, by_row + m->rows - m->invariants, m->invariants);
    return out + m->constraints + m->invariants;
}

static void copy_rows(const mg_run *run, const mg_expansion *f, mg_real *out) {
    const int count = run->model->public_rows;
    CLEAR(out, 3 * count);
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a], column = mg_public_row(run, row);
        if (column >= 0)
            out[column] = 1, out[count + column] = f->w.velocity[row];
    }
    for (int row = 0; is_held(run) && row < run->model->solved_rows; row++) {
        const int column = f->w.force[row] == 0 ? -1 : mg_public_row(run, row);
        if (column >= 0)
            out[2 * count + column] = f->w.force[row];
    }
}

static mg_status differentiate_outputs(mg_run *run, mg_expansion *f, mg_real *out) {
    const mg_model *m = run->model;
    if (m->outputs_use_rates) {
        RESERVE(run->drive->jacobian, (size_t)m->states * m->states);
        TRY(mg_compute_jacobian(run, f, run->drive->jacobian));
    }
    m->output_jacobian(&f->w, run->drive->jacobian, out);
    return MG_OK;
}

mg_status mg_evaluate(mg_run *run, mg_quantity quantity, double t, const mg_real *y,
                      const mg_real *p, mg_real *out) {
    const mg_model *m = run->model;
    mg_expansion *f = move_probe(run, t, y, p);
    if (quantity == MG_START_STATE) {
        TRY(mg_complete_start(run, f, y, NULL));
        COPY(out, f->w.y, m->states);
        return MG_OK;
    }
    mg_compute_values(run, f);
    const bool is_slope = quantity == MG_JACOBIAN || quantity == MG_OUTPUT_JACOBIAN;
    run->report.is_on_switch &= !is_slope;
    for (int i = 0; is_slope && i < run->compiled->switches; i++)
        run->report.is_on_switch |= mg_is_on_switch(run, f, i);
    switch (quantity) {
    case MG_RATE_ERRORS:
        TRY(mg_solve_rates(run, f));
        COPY(out, mg_find_rate_errors(run, f, INFINITY), m->states);
        return MG_OK;
    case MG_RATES:
        if (m->rates && !is_held(run) && m->rates(&f->w, out) && all_finite(out, m->states))
            return MG_OK;
        TRY(mg_solve_rates(run, f));
        COPY(out, rates_of(run, f), m->states);
        return MG_OK;
    case MG_JACOBIAN:
        return mg_compute_jacobian(run, f, out);
    case MG_GAPS:
        mg_compute_all_gaps(run, f, out);
        for (int i = 0; i < m->public_contacts; i++)
            FAIL_IF(isnan(mg_value(out[i])), MG_GUARD_NOT_FINITE, i, 0);
        return MG_OK;
    case MG_RESIDUALS:
        if (m->senses_forces)
            TRY(mg_solve_rates(run, f));
        mg_compute_rows(run, f);
        out = copy_residuals(run->compiled, f->w.position, out);
        out = copy_residuals(run->compiled, f->w.velocity, out);
        mg_compute_all_gaps(run, f, out);
        COPY(out + m->public_contacts, f->w.guard + m->contacts, m->events);
        return MG_OK;
    case MG_ROWS:
        TRY(mg_solve_rates(run, f));
        copy_rows(run, f, out);
        return MG_OK;
    case MG_OUTPUTS:
        if (m->outputs_use_rates)
            TRY(mg_solve_rates(run, f));
        m->evaluate_outputs(&f->w, out);
        return MG_OK;
    case MG_OUTPUT_JACOBIAN:
        return differentiate_outputs(run, f, out);
    case MG_INVERSE_DYNAMICS:
        m->inverse_dynamics(&f->w, y + m->states, out);
        for (int i = 0; i < m->speeds; i++)
            FAIL_IF(!all_finite(out + i, 1), MG_NOT_FINITE, m->speed_state[i], 0);
        return MG_OK;
    case MG_ENERGY:
        m->evaluate_outputs(&f->w, run->drive->outputs);
        *out = run->drive->outputs[0];
        return MG_OK;
    default:
        mg_copy_mass(run, f, out);
        return MG_OK;
    }
}

mg_status mg_evaluate_impact(mg_run *run, double t, const mg_real *y, const mg_real *p,
                             const int *contacts, int count, mg_real *out) {
    if (run->slots) {
        TRY(mg_wake_contacts(run, contacts, count, run->drive->struck));
        contacts = run->drive->struck;
    }
    mg_expansion *f = move_probe(run, t, y, p);
    TRY(mg_publish_culprit(run, mg_load_friction(run)));
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
    if (count) {
        TRY(mg_pose_contacts(run, f, (mg_island){count, contacts}, NULL, true));
        TRY(mg_publish_culprit(run, mg_find_impact(run, f, false, NULL)));
        mg_apply_impulses(run, f, run->contacts->problem.total, 1);
    }
    COPY(out, f->w.y, run->model->states);
    return MG_OK;
}
