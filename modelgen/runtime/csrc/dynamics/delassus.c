/* How impulses on rows change the speeds, and so the rows' velocities. */
#include "dynamics.h"

static mg_status transpose_responses(mg_run *run, mg_delassus *d) {
    const mg_sparse_rows *responses = &d->responses;
    RESERVE(d->by_speed.start, run->model->speeds + 2);
    NEED(mg_reserve_row(&d->by_speed, &run->arena, responses->used));
    int *start = d->by_speed.start;
    CLEAR(start, run->model->speeds + 2);
    for (int e = 0; e < responses->used; e++)
        start[responses->column[e] + 2]++;
    for (int k = 2; k <= run->model->speeds; k++)
        start[k + 1] += start[k];
    for (int i = 0; i < responses->count; i++) {
        for (int e = responses->start[i]; e < responses->start[i + 1]; e++) {
            const int place = start[responses->column[e] + 1]++;
            d->by_speed.column[place] = i;
            d->by_speed.entry[place] = responses->entry[e];
        }
    }
    return MG_OK;
}

mg_status mg_form_delassus(mg_run *run) {
    mg_delassus *d = &run->dynamics->delassus;
    const int count = d->G.count;
    TRY(transpose_responses(run, d));
    NEED(mg_reserve_sums(&d->sum, &run->arena, count));
    mg_clear_rows(&d->W);
    for (int i = 0; i < count; i++) {
        NEED(mg_reserve_row(&d->W, &run->arena, count));
        for (int e = d->G.start[i]; d->diagonal[i] > 0 && e < d->G.start[i + 1]; e++)
            mg_accumulate(&d->sum, d->G.entry[e], mg_row_at(&d->by_speed, d->G.column[e]));
        mg_flush_sums(&d->sum, 1, &d->W);
    }
    return MG_OK;
}

void mg_clear_delassus(mg_run *run) {
    mg_clear_rows(&run->dynamics->delassus.G);
    mg_clear_rows(&run->dynamics->delassus.responses);
}

mg_status mg_add_delassus_row(mg_run *run, mg_row G, mg_row push, const double *scale) {
    mg_delassus *d = &run->dynamics->delassus;
    const int i = d->G.count;
    RESERVE(d->diagonal, i + 1);
    RESERVE(d->compliance, i + 1);
    RESERVE(d->spread, run->model->speeds);
    NEED(mg_reserve_row(&d->G, &run->arena, G.count) &&
         mg_respond_kkt(run->dynamics->factored, push, &d->responses));
    for (int e = 0; e < G.count; e++) {
        if (G.entry[e] != 0)
            mg_put_entry(&d->G, G.column[e], G.entry[e]);
    }
    mg_end_row(&d->G);
    const mg_row response = mg_row_at(&d->responses, i);
    mg_add_row(d->spread, 1, response);
    const double own = mg_value(mg_row_times(G, d->spread)), length = mg_scaled_length(G, scale);
    for (int e = 0; e < response.count; e++)
        d->spread[response.column[e]] = 0;
    d->compliance[i] = length * length;
    /* If the rows that are held fix this one too, its entries are rounding. */
    const double pushing = push.entry == G.entry ? length : mg_scaled_length(push, scale);
    d->diagonal[i] = own > SINGULAR * length * pushing ? own : 0;
    return MG_OK;
}

mg_status mg_find_responses(mg_run *run, mg_expansion *f, const mg_system *held, const int *rows,
                            int count) {
    mg_delassus *d = &run->dynamics->delassus;
    TRY(mg_factor(run, f, held));
    mg_clear_delassus(run);
    for (int i = 0; i < count; i++) {
        const mg_row G = mg_row_of(run, f, rows[i]);
        TRY(mg_add_delassus_row(run, G, G, f->scale));
        for (int k = i; run->active->is_further_tangent[rows[k]]; k--)
            mg_share_larger(&d->compliance[k], &d->compliance[k - 1]);
    }
    for (int i = 0; i < count; i++)
        d->diagonal[i] *= d->diagonal[i] > SINGULAR * d->compliance[i];
    return MG_OK;
}

void mg_apply_impulses(mg_run *run, mg_expansion *f, const mg_real *impulses, int sign) {
    const mg_sparse_rows *responses = &run->dynamics->delassus.responses;
    for (int i = 0; i < responses->count; i++)
        for (int e = responses->start[i]; e < responses->start[i + 1]; e++)
            f->w.y[run->model->speed_state[responses->column[e]]] +=
                sign * impulses[i] * responses->entry[e];
}

void mg_add_reactions(mg_run *run, const mg_real *impulses, double factor, mg_real *reactions) {
    mg_dynamics *d = run->dynamics;
    MG_ASSERT(d->factored->G.count == run->model->constraints);
    CLEAR(d->change, run->model->speeds);
    CLEAR(d->multipliers, run->model->constraints);
    for (int i = 0; i < d->delassus.G.count; i++)
        mg_add_row(d->change, impulses[i], mg_row_at(&d->delassus.G, i));
    mg_solve(run, d->change, d->multipliers);
    for (int row = 0; row < run->model->constraints; row++)
        reactions[row] += factor * d->multipliers[row];
}
