/* How impulses on rows change the speeds, and so the rows' velocities.
 * Where the mass matrix falls into blocks, all of it is sparse. */
#include "dynamics.h"

static mg_status reserve_rows(mg_run *run, mg_delassus_space *d, int count) {
    const int n = run->model->speeds;
    if (!d->speed_sum) {
        TAKE(d->speed_sum, n);
        TAKE(d->speed_is_listed, n);
        TAKE(d->by_speed.start, n + 2);
    }
    if (count < d->capacity)
        return MG_OK;
    const int size = 2 * count + 1;
    TAKE(d->gradients.start, size);
    TAKE(d->responses.start, size);
    TAKE(d->W.start, size);
    TAKE(d->W.diagonal, size);
    TAKE(d->W.compliance, size);
    TAKE(d->row_sum, size);
    TAKE(d->row_is_listed, size);
    d->capacity = size;
    return MG_OK;
}

/* Makes room for `more` entries after the first `used`, which it keeps. */
static mg_status reserve_entries(mg_run *run, mg_sparse_rows *rows, int used, int more) {
    if ((size_t)used + more <= rows->capacity)
        return MG_OK;
    const mg_sparse_rows old = *rows;
    const size_t size = 2 * ((size_t)used + more);
    TAKE(rows->column, size);
    TAKE(rows->entry, size);
    rows->capacity = size;
    if (used) {
        COPY(rows->column, old.column, used);
        COPY(rows->entry, old.entry, used);
    }
    return MG_OK;
}

/* A sparse row that is being added up: its columns so far, and their sums in a dense array. */
typedef struct {
    mg_real *sum;
    bool *is_listed;
    int *column, count;
} accumulator;

static void add(accumulator *a, int column, mg_real term) {
    if (!a->is_listed[column])
        a->is_listed[column] = true, a->sum[column] = 0, a->column[a->count++] = column;
    a->sum[column] += term;
}

/* Ends row i with the sums that are not zero. */
static void finish(accumulator *a, mg_sparse_rows *rows, int i) {
    int next = rows->start[i];
    for (int k = 0; k < a->count; k++) {
        const int column = a->column[k];
        a->is_listed[column] = false;
        rows->column[next] = column, rows->entry[next] = a->sum[column];
        next += a->sum[column] != 0;
    }
    rows->start[i + 1] = next;
}

static void respond_by_blocks(const mg_run *run, const mg_expansion *f, mg_row G,
                              mg_delassus_space *d, int i) {
    accumulator response = {d->speed_sum, d->speed_is_listed,
                            d->responses.column + d->responses.start[i], 0};
    for (int e = 0; e < G.count; e++) {
        const mg_real *inverse = f->w.inverse + G.column[e] * MG_PAD(run->model->speeds);
        const mg_speed_block block = mg_block_of(run, G.column[e]);
        for (int k = 0; k < block.count; k++)
            add(&response, block.speed[k], G.entry[e] * inverse[block.speed[k]]);
    }
    finish(&response, &d->responses, i);
}

/* With an entry for every speed. */
static void respond_in_full(const mg_run *run, const mg_expansion *f, mg_row G,
                            mg_delassus_space *d, int i) {
    const int n = run->model->speeds, constraints = run->model->constraints;
    const mg_real *inverse = constraints ? run->dynamics->kkt.inverse : f->w.inverse;
    const int down = constraints ? n + constraints : 1, across = constraints ? 1 : MG_PAD(n);
    for (int k = 0; k < n; k++) {
        mg_real sum = 0;
        for (int e = 0; e < G.count; e++)
            sum += G.entry[e] * inverse[k * down + G.column[e] * across];
        d->responses.column[i * n + k] = k, d->responses.entry[i * n + k] = sum;
    }
    d->responses.start[i + 1] = (i + 1) * n;
}

/* A row's gradient, the squared length by which it is scaled, and its change of the speeds under a
 * unit impulse, along the constraints. */
static mg_status add_row(mg_run *run, const mg_expansion *f, int row, mg_delassus_space *d, int i) {
    const mg_model *m = run->model;
    const mg_row G = mg_row_of(run, f, row);
    mg_sparse_rows *gradients = &d->gradients, *responses = &d->responses;
    TRY(reserve_entries(run, gradients, gradients->start[i], G.count));
    TRY(reserve_entries(run, responses, responses->start[i], m->speeds));
    const int first = gradients->start[i];
    int next = first;
    double compliance = 0;
    for (int e = 0; e < G.count; e++) {
        const double scaled = mg_value(G.entry[e]) * f->scale[G.column[e]];
        gradients->column[next] = G.column[e], gradients->entry[next] = G.entry[e];
        next += G.entry[e] != 0;
        compliance += scaled * scaled;
    }
    gradients->start[i + 1] = next, d->W.compliance[i] = compliance;
    const mg_row nonzero = {next - first, gradients->column + first, gradients->entry + first};
    (m->block ? respond_by_blocks : respond_in_full)(run, f, nonzero, d, i);
    return MG_OK;
}

static mg_status transpose_responses(mg_run *run, mg_delassus_space *d, int count) {
    const mg_sparse_rows *responses = &d->responses;
    int *start = d->by_speed.start;
    TRY(reserve_entries(run, &d->by_speed, 0, responses->start[count]));
    CLEAR(start, run->model->speeds + 2);
    for (int e = 0; e < responses->start[count]; e++)
        start[responses->column[e] + 2]++;
    for (int k = 2; k <= run->model->speeds; k++)
        start[k + 1] += start[k];
    for (int i = 0; i < count; i++) {
        for (int e = responses->start[i]; e < responses->start[i + 1]; e++) {
            const int place = start[responses->column[e] + 1]++;
            d->by_speed.column[place] = i, d->by_speed.entry[place] = responses->entry[e];
        }
    }
    return MG_OK;
}

static mg_status multiply(mg_run *run, mg_delassus_space *d, int count) {
    const mg_sparse_rows *G = &d->gradients, *by_speed = &d->by_speed;
    mg_sparse_rows *W = &d->product;
    W->start = d->W.start;
    for (int i = 0; i < count; i++) {
        TRY(reserve_entries(run, W, W->start[i], count));
        accumulator row = {d->row_sum, d->row_is_listed, W->column + W->start[i], 0};
        for (int j = 0; !run->model->block && j < count; j++) {
            mg_real sum = 0;
            for (int e = G->start[i]; e < G->start[i + 1]; e++)
                sum += G->entry[e] * d->responses.entry[j * run->model->speeds + G->column[e]];
            add(&row, j, sum);
        }
        for (int e = G->start[i]; run->model->block && e < G->start[i + 1]; e++)
            for (int r = by_speed->start[G->column[e]]; r < by_speed->start[G->column[e] + 1]; r++)
                add(&row, by_speed->column[r], G->entry[e] * by_speed->entry[r]);
        d->W.diagonal[i] = row.is_listed[i] ? mg_value(row.sum[i]) : 0;
        finish(&row, W, i);
        /* The constraints hold this row already, and its entries are rounding. */
        if (d->W.diagonal[i] <= SINGULAR * d->W.compliance[i])
            W->start[i + 1] = W->start[i], d->W.diagonal[i] = 0;
    }
    d->W.column = W->column, d->W.entry = W->entry;
    return MG_OK;
}

mg_status mg_fill_delassus(mg_run *run, mg_expansion *f, const int *rows, int count,
                           mg_delassus_space *d) {
    const mg_model *m = run->model;
    TRY(reserve_rows(run, d, count));
    TRY(m->constraints ? mg_factor(run, f, run->active->rows, m->constraints, false)
                       : mg_compute_inverse(run, f));
    double *compliance = d->W.compliance;
    for (int i = 0; i < count; i++) {
        TRY(add_row(run, f, rows[i], d, i));
        for (int k = i; run->active->is_further_tangent[rows[k]]; k--)
            compliance[k] = compliance[k - 1] = larger(compliance[k], compliance[k - 1]);
    }
    if (m->block)
        TRY(transpose_responses(run, d, count));
    return multiply(run, d, count);
}

mg_status mg_delassus(mg_run *run, mg_expansion *f, const int *rows, int count,
                      mg_delassus_matrix *W) {
    TRY(mg_fill_delassus(run, f, rows, count, &run->dynamics->delassus));
    *W = run->dynamics->delassus.W;
    return MG_OK;
}

void mg_apply_impulses(mg_run *run, mg_expansion *f, const mg_real *impulses, int count, int sign) {
    const mg_sparse_rows *responses = &run->dynamics->delassus.responses;
    for (int i = 0; i < count; i++)
        for (int e = responses->start[i]; e < responses->start[i + 1]; e++)
            f->w.y[run->model->speed_state[responses->column[e]]] +=
                sign * impulses[i] * responses->entry[e];
}

void mg_add_reactions(mg_run *run, const mg_expansion *f, const mg_real *impulses, int count,
                      double factor, mg_real *reactions) {
    const mg_model *m = run->model;
    const mg_sparse_rows *G = &run->dynamics->delassus.gradients;
    mg_real *push = run->dynamics->speed_change, *multipliers = run->dynamics->multipliers;
    CLEAR(push, m->speeds);
    CLEAR(multipliers, m->constraints);
    for (int i = 0; i < count; i++)
        for (int e = G->start[i]; e < G->start[i + 1]; e++)
            push[G->column[e]] += impulses[i] * G->entry[e];
    mg_solve_factored(run, f, m->constraints, push, multipliers);
    for (int row = 0; row < m->constraints; row++)
        reactions[row] += factor * multipliers[row];
}
