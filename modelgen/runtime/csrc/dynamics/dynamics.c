/* The memory of this layer, and its state at the start of a run. */
#include "dynamics.h"

static mg_status lay_out_expansion(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const size_t speeds = m->speeds, rows = m->rows;
    const int entries = m->by_speeds.start[run->compiled->rows];
    mg_work *w = &f->w;
    TAKE(w->y, MG_ORDERS * MG_PAD(m->states));
    TAKE(w->guard, MG_ORDERS * MG_PAD(m->guards));
    TAKE(w->values, m->value_count);
    TAKE(w->margin, speeds);
    TAKE_EACH(m->contacts, &w->armed, &w->restitution);
    TAKE(w->tolerance, MG_PAD(m->states));
    TAKE(w->state_error, MG_PAD(m->states));
    TAKE(w->error, MG_PAD(m->guards));
    TAKE(w->guard_tolerance, MG_PAD(m->guards));
    TAKE_EACH(speeds * MG_PAD(speeds), &w->mass, &w->inverse);
    TAKE(w->force, MG_ORDERS * MG_PAD(m->solved_rows));
    TAKE_EACH(rows, &w->velocity, &w->position);
    TAKE_EACH(entries, &w->gradient, &w->push);
    TAKE(w->position_gradient, m->by_coordinates.start[run->compiled->rows]);
    TAKE(f->w.force_error, rows);
    TAKE(f->row_length, rows);
    TAKE(f->row_rank, rows);
    TAKE(f->is_in_redundancy, rows);
    TAKE(f->scale, speeds);
    return MG_OK;
}

static mg_status lay_out_expansions(mg_run *run, const double *tables) {
    const mg_model *m = run->model;
    mg_expansion *expansions = run->dynamics->expansions;
    mg_work shared = {
        .tables = tables, .accuracy = &run->accuracy, .solve_order = mg_solve_order, .run = run};
    TAKE(shared.residual, m->speeds + m->rows);
    TAKE(shared.p, m->params);
    TAKE(shared.constants, m->constant_count);
    TAKE(shared.history, MG_ORDERS * (size_t)m->history_width);
    TAKE(shared.scratch, m->scratch_count);
    TAKE(shared.mode, m->switches);
    TAKE(shared.active, m->rows);
    TAKE(shared.lower, MG_PAD(m->guards));
    TAKE(shared.upper, MG_PAD(m->guards));
    shared.members = run->slots ? &run->slots->members : NULL;
    for (int g = 0; g < MG_PAD(run->compiled->guards); g++)
        mg_bound(&shared, g, 0);
    for (int i = 0; i < 3; i++) {
        expansions[i].w = shared;
        TRY(lay_out_expansion(run, &expansions[i]));
    }
    run->now = &expansions[0];
    run->next = &expansions[1];
    run->probe = &expansions[2];
    return MG_OK;
}

static void join_row(mg_partition *speeds, mg_pattern pattern, int row) {
    for (int e = pattern.start[row] + 1; e < pattern.start[row + 1]; e++)
        mg_join(speeds, pattern.column[e - 1], pattern.column[e]);
}

/* Marks each speed that is the only one left free in a constraint. Returns whether there was any.
 */
static bool mark_driven(const mg_model *m, bool *is_driven) {
    bool any = false;
    for (int row = 0; row < m->constraints; row++) {
        int free = 0, last = 0;
        for (int e = m->by_speeds.start[row]; e < m->by_speeds.start[row + 1]; e++) {
            if (!is_driven[m->by_speeds.column[e]])
                free++, last = m->by_speeds.column[e];
        }
        if (free == 1)
            any = is_driven[last] = true;
    }
    return any;
}

static mg_status find_mechanisms(mg_run *run) {
    const mg_model *m = run->model;
    mg_partition *speeds = &run->dynamics->mechanisms;
    NEED(mg_begin_partition(speeds, &run->arena, m->speeds));
    for (int j = 0; j < m->speeds; j++) {
        if (m->mass_pattern.start)
            join_row(speeds, m->mass_pattern, j);
        else
            mg_join(speeds, 0, j);
    }
    for (int row = 0; row < m->constraints; row++)
        join_row(speeds, m->by_speeds, row);
    mg_end_partition(speeds);
    TAKE(run->dynamics->is_driven, m->speeds);
    for (bool has_more = true; has_more;)
        has_more = mark_driven(m, run->dynamics->is_driven);
    return MG_OK;
}

mg_status mg_lay_out_dynamics(mg_run *run, const double *tables) {
    const mg_model *m = run->model;
    const size_t n = MG_PAD(m->states), room = 2 * n + m->rows;
    TAKE(run->dynamics, 1);
    mg_dynamics *d = run->dynamics;
    TRY(lay_out_expansions(run, tables));
    for (int k = 0; k < FACTOR_SETS; k++)
        d->factors[k] = (mg_kkt){.lu.arena = &run->arena, .may_reduce = k != OTHER_FACTORS};
    TAKE(d->counting, room);
    TAKE(d->ones, room);
    for (size_t i = 0; i < room; i++) {
        d->counting[i] = (int)i;
        d->ones[i] = 1;
    }
    TAKE(d->noise, m->constraints);
    TAKE(d->rounding, m->constraints);
    TAKE(d->longest_row, m->constraints);
    TAKE_EACH(n, &d->change, &d->assembly.from, &d->assembly.guess);
    TAKE(d->multipliers, m->rows);
    TAKE(d->spare, 3 * n);
    TAKE(d->sizes, room);
    TAKE(d->present_forces, room);
    TAKE(d->rows, m->rows);
    TAKE(d->assembly.fixed, n);
    TAKE(d->assembly.scale, n);
    TAKE(d->jacobian_sums, (size_t)MG_PAD(m->colours) * (m->states + run->compiled->solved_rows));
    TRY(find_mechanisms(run));
    return mg_lay_out_active_set(run);
}

void mg_restart_dynamics(mg_run *run, double t) {
    mg_dynamics *d = run->dynamics;
    d->singular = (mg_singularity){0};
    d->refines = false;
    mg_forget_regularity(run);
    mg_restart_conditioning(run);
    run->now->w.time = (mg_wide){mg_dual(t, MG_DUAL_SCALE * run->options.time_tangent), 0};
    run->now->unit = run->options.direction;
    CLEAR(rates_of(run, run->now), run->model->states);
    run->now->is_mean = run->next->is_mean = false;
    for (int i = 0; i < run->model->switches; i++)
        mg_forget_switch(run, i);
    for (int i = 0; i < run->model->contacts; i++)
        mg_forget_contact(run, i, OPEN);
    CLEAR(run->active->prescribed, run->model->rows);
    mg_clear_bounds(run);
    mg_update_rows(run);
}
