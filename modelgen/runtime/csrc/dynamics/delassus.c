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
    mg_clear_rows(&d->W);
    if (count == 1 && !MG_IS_DUAL) { /* as at most impacts */
        NEED(mg_reserve_row(&d->W, &run->arena, 1));
        mg_put_nonzeros(&d->W, (mg_row){1, NULL, (mg_real[]){*d->diagonal}});
        return MG_OK;
    }
    TRY(transpose_responses(run, d));
    NEED(mg_reserve_sums(&d->sum, &run->arena, count));
    for (int i = 0; i < count; i++) {
        NEED(mg_reserve_row(&d->W, &run->arena, count));
        for (int e = d->G.start[i]; d->diagonal[i] > 0 && e < d->G.start[i + 1]; e++)
            mg_accumulate(&d->sum, d->G.entry[e], mg_row_at(&d->by_speed, d->G.column[e]));
        mg_flush_sums(&d->sum, 1, &d->W);
    }
    return MG_OK;
}

mg_status mg_begin_delassus(mg_run *run, int most_rows) {
    mg_delassus *d = &run->dynamics->delassus;
    mg_clear_rows(&d->G);
    mg_clear_rows(&d->responses);
    RESERVE(d->diagonal, most_rows);
    RESERVE(d->compliance, most_rows);
    return MG_OK;
}

mg_status mg_add_delassus_rows(mg_run *run, const mg_expansion *f, const int *rows, int count) {
    mg_delassus *d = &run->dynamics->delassus;
    double *diagonal = d->diagonal + d->G.count, *compliance = d->compliance + d->G.count;
    for (int a = 0; a < count; a++) {
        const bool is_switch = a && rows[0] < 0;
        const mg_row G = rows[a] < 0 ? (mg_row){0} : mg_row_of(run, f, rows[a]),
                     push = is_switch ? mg_push_of(run, f, rows[a]) : G;
        NEED(mg_reserve_row(&d->G, &run->arena, G.count));
        const mg_row kept = mg_put_nonzeros(&d->G, G);
        const double length = mg_scaled_length(kept, d->scale);
        NEED(mg_respond_kkt(run->dynamics->factored, is_switch ? push : kept, &d->responses));
        diagonal[a] = mg_value(mg_row_times(kept, run->dynamics->factored->by_speed));
        compliance[a] = length * (is_switch ? mg_scaled_length(push, d->scale) : length);
        for (int b = 1; b < a; b++)
            mg_share_larger(&compliance[a], &compliance[b]);
    }
    /* If the rows that are held fix one of these too, its entries are rounding. */
    for (int a = 0; a < count; a++)
        diagonal[a] = diagonal[a] > SINGULAR * compliance[a] ? diagonal[a] : 0;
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
