/* The memory of this layer, and its state at the start of a run. */
#include "dynamics.h"

static mg_status lay_out_expansion(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const size_t speeds = m->speeds, rows = m->rows, dense_rows = run->compiled->rows;
    const size_t unknowns = run->slots || !rows ? 0 : speeds + m->solved_rows;
    mg_work *w = &f->w;
    TAKE(w->y, ORDERS * MG_PAD(m->states));
    TAKE(w->guard, ORDERS * MG_PAD(m->guards));
    TAKE(w->values, m->value_count);
    TAKE(w->margin, speeds);
    TAKE(w->armed, m->contacts);
    TAKE(w->tolerance, MG_PAD(m->states));
    TAKE(w->state_error, MG_PAD(m->states));
    TAKE(w->error, MG_PAD(m->guards));
    TAKE(w->guard_tolerance, MG_PAD(m->guards));
    TAKE(w->mass, speeds * MG_PAD(speeds));
    TAKE(w->inverse, speeds * MG_PAD(speeds));
    TAKE(w->force, ORDERS * MG_PAD(m->solved_rows));
    TAKE(w->velocity, rows);
    TAKE(w->position, rows);
    TAKE(w->gradient, dense_rows * MG_PAD(speeds));
    TAKE(w->position_gradient, m->speeds_are_velocities ? 0 : dense_rows * MG_PAD(m->coordinates));
    TAKE(w->push, m->switches ? dense_rows * MG_PAD(speeds) : 0);
    TAKE(w->restitution, m->contacts);
    TAKE(w->solver, unknowns * MG_PAD(unknowns));
    TAKE(w->slots, unknowns);
    TAKE(f->force_error, rows);
    TAKE(f->row_length, rows);
    TAKE(f->is_redundant, rows);
    TAKE(f->loaded, speeds + rows);
    TAKE(f->scale, speeds);
    return MG_OK;
}

static mg_status lay_out_expansions(mg_run *run, const double *tables) {
    const mg_model *m = run->model;
    mg_expansion *expansions = run->dynamics->expansions;
    mg_work shared = {.tables = tables, .accuracy = &run->accuracy};
    TAKE(shared.p, m->params);
    TAKE(shared.constants, m->constant_count);
    TAKE(shared.history, ORDERS * (size_t)m->history_width);
    TAKE(shared.scratch, m->scratch_count);
    TAKE(shared.mode, m->switches);
    TAKE(shared.active, m->rows);
    TAKE(shared.lower, MG_PAD(m->guards));
    TAKE(shared.upper, MG_PAD(m->guards));
    if (run->slots)
        mg_connect_members(run, &shared);
    for (int g = 0; g < MG_PAD(run->compiled->guards); g++)
        shared.lower[g] = -INFINITY, shared.upper[g] = INFINITY;
    for (int i = 0; i < 3; i++) {
        expansions[i].w = shared;
        TRY(lay_out_expansion(run, &expansions[i]));
    }
    run->now = &expansions[0], run->next = &expansions[1], run->probe = &expansions[2];
    return MG_OK;
}

mg_status mg_lay_out_dynamics(mg_run *run, const double *tables) {
    const mg_model *m = run->model;
    const size_t n = MG_PAD(m->states), speeds = m->speeds, rows = m->rows;
    TAKE(run->dynamics, 1);
    mg_dynamics *d = run->dynamics;
    TRY(lay_out_expansions(run, tables));
    TAKE(d->longest_row, rows);
    d->basis.usual = d->longest_row;
    TAKE(d->basis.length, rows);
    TAKE(d->pivots.rows, speeds + rows);
    TAKE(d->counting, rows + n);
    for (size_t i = 0; i < rows + n; i++)
        d->counting[i] = (int)i;
    TAKE(d->unused_slope, n);
    TAKE(d->speed_change, speeds);
    TAKE(d->multipliers, rows);
    TAKE(d->mass.state, n);
    TAKE(d->mass.shifted_diagonal, speeds);
    TAKE(d->mass.scale, speeds);
    TAKE(d->mass.force, speeds);
    size_t widest = 0;
    for (int j = 0; m->block && j < m->speeds; j++)
        widest = (size_t)larger((double)widest, mg_block_of(run, j).count);
    TAKE(d->mass.block, widest * widest);
    TAKE(d->projection.rows, rows);
    TAKE(d->projection.scale, n);
    TAKE(d->projection.residual, rows);
    TAKE(d->projection.change, n);
    TAKE(d->assembly.rows, rows);
    TAKE(d->assembly.fixed, n);
    TAKE(d->assembly.scale, n);
    TAKE(d->assembly.residual, rows);
    TAKE(d->assembly.change, n);
    TAKE(d->assembly.from, n);
    TAKE(d->assembly.guess, n);
    TAKE(d->assembly.own_start, n);
    TAKE(d->jacobian.columns, (size_t)m->colours * (m->states + run->compiled->solved_rows));
    TAKE(d->jacobian.solved, speeds);
    return mg_reserve_dense_rows(run, m->constraints + m->invariants);
}

void mg_restart_dynamics(mg_run *run, double t) {
    mg_dynamics *d = run->dynamics;
    d->singular = (mg_singularity){0};
    d->largest_pivot = 0;
    mg_restart_doubts(run);
    CLEAR(d->longest_row, run->model->constraints);
    run->now->w.time = (mg_wide){mg_dual(t, MG_DUAL_SCALE * run->options.time_tangent), 0};
    run->now->unit = run->options.direction;
}
