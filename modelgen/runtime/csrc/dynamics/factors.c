/* Puts rows, and the metric in which they are held, to the sparse KKT solver. */
#include "dynamics.h"

/* What a row's column of B has beyond its gradient. Friction is in the pattern even where it is
 * left out, so that both systems share their analysis. */
static bool put_sideways(mg_run *run, const mg_expansion *f, const mg_system *s, int row,
                         mg_row G) {
    mg_sparse_rows *out = &run->dynamics->factored->sideways;
    const mg_contact *c = s->is_diagonal ? NULL : mg_slipping_contact(run, row);
    bool is_put = mg_reserve_row(out, &run->arena, 0);
    for (int a = 0; c && a < c->tangents; a++) {
        const mg_real ratio = s->has_friction ? mg_friction_per_normal(run, f, c, a) : 0;
        is_put &= mg_put_entries(out, &run->arena, ratio, mg_row_of(run, f, c->tangent_row + a));
    }
    if (run->model->row[row].kind != MG_ROW_SLIDING || !G.count)
        return is_put;
    return mg_put_entries(out, &run->arena, -1, G) &&
           mg_put_entries(out, &run->arena, 1, mg_push_of(run, f, row));
}

static mg_row_rank expected_rank(const mg_run *run, const mg_system *s, int row) {
    const int kind = row < run->model->constraints ? KEEP_CONSTRAINTS : KEEP_CONTACTS;
    return s->rank_rule & kind ? run->now->row_rank[row] : INDEPENDENT;
}

/* A constraint counts as long enough that what its noise can add is below RANK. A contact's
 * tangents share the largest of their lengths, which keeps its cone round. */
static mg_status put_row(mg_run *run, const mg_expansion *f, const mg_system *s,
                         const double *scale, int a) {
    mg_dynamics *d = run->dynamics;
    mg_kkt *k = d->factored;
    const int row = s->rows[a];
    const bool is_weighted = !s->is_diagonal || scale == f->scale;
    const mg_noise known = row < run->model->constraints ? d->noise[row] : (mg_noise){0};
    const double noise = mg_value(is_weighted ? known.by_mass : known.plain);
    mg_row G = mg_gradient_of(run, f, row, s->by_coordinates);
    const double length = mg_scaled_length(G, scale);
    const int state = s->by_coordinates || !G.count ? 0 : run->model->speed_state[*G.column];
    FAIL_IF(!(length + mg_size(f->w.velocity[row]) < INFINITY), MG_NOT_FINITE, state, 0);
    const mg_row_rank expected = expected_rank(run, s, row);
    const mg_row_kind kind = run->model->row[row].kind;
    /* A switch holds nothing where its sides agree, as those of Heaviside(v) * v do. */
    const bool is_idle =
        kind == MG_ROW_SLIDING && !mg_scaled_length(mg_push_of(run, f, row), scale);
    if (is_idle || expected == VOID || (kind == MG_ROW_CONSTRAINT && length <= noise))
        G.count = 0;
    k->row[a] =
        (mg_row_facts){larger(length, noise / RANK), mg_scaled_length(G, d->ones),
                       kind == MG_ROW_NORMAL || kind == MG_ROW_TANGENT ? WEDGE_ANGLE : 0,
                       kind == MG_ROW_TANGENT ? FRICTION_COMPLIANCE : 1, expected != INDEPENDENT};
    for (; run->active->is_further_tangent[s->rows[a]]; a--) {
        mg_share_larger(&k->row[a].length, &k->row[a - 1].length);
        mg_share_larger(&k->row[a].unscaled_length, &k->row[a - 1].unscaled_length);
    }
    NEED(mg_put_entries(&k->G, &run->arena, 1, G) && put_sideways(run, f, s, row, G));
    mg_end_row(&k->G);
    mg_end_row(&k->sideways);
    return MG_OK;
}

mg_status mg_factor(mg_run *run, mg_expansion *f, const mg_system *s) {
    const mg_model *m = run->model;
    mg_dynamics *d = run->dynamics;
    mg_kkt *k = d->factored = s->is_diagonal                 ? &d->factors[DIAGONAL_FACTORS]
                              : s->rows == run->active->rows ? mg_active_factors(run, f)
                                                             : &d->factors[OTHER_FACTORS];
    if (k == &d->factors[ACTIVE_FACTORS])
        d->held_at = s->has_friction ? f : NULL;
    if (s->count || is_held(run))
        mg_compute_rows(run, f);
    if (!s->scale || !s->is_diagonal)
        mg_compute_scales(run, f);
    const bool is_constant = m->mass_is_constant && !s->count && !s->scale && !f->is_damped &&
                             k == &d->factors[OTHER_FACTORS];
    if (is_constant && d->has_constant_factors)
        return MG_OK;
    d->has_constant_factors &= k != &d->factors[OTHER_FACTORS];
    mg_metric metric = mg_mass_metric(run, f, s->scale ? s->scale : f->scale);
    metric.size = s->by_coordinates && !m->speeds_are_velocities ? m->coordinates : m->speeds;
    metric.mass = s->is_diagonal ? NULL : metric.mass;
    if (!s->is_diagonal && !s->scale && (k->may_reduce || !s->count))
        metric.inverse = mg_sound_inverse(run, f);
    RESERVE(k->row, s->count);
    mg_clear_rows(&k->G);
    mg_clear_rows(&k->sideways);
    for (int a = 0; a < s->count; a++)
        TRY(put_row(run, f, s, metric.scale, a));
    for (int a = 0; a < s->count; a++)
        k->row[a].length = k->row[a].length > 0 ? k->row[a].length : 1;
    int culprit;
    const mg_outcome outcome = mg_factor_kkt(k, &metric, &culprit);
    NEED(outcome != MG_OUT_OF_MEMORY);
    d->has_constant_factors |= is_constant && outcome == MG_SOLVED && !k->inverse;
    return outcome == MG_SOLVED ? MG_OK : fail(run, MG_SINGULAR_MASS, culprit, 0);
}

void mg_note_rank(mg_run *run, mg_expansion *f, const mg_system *s) {
    const mg_kkt *k = run->dynamics->factored;
    f->rank = k->rank;
    for (int a = 0; a < s->count; a++) {
        const bool is_void = !mg_row_at(&k->G, a).count;
        f->row_rank[s->rows[a]] = is_void ? VOID : k->row[a].is_redundant ? REDUNDANT : INDEPENDENT;
        f->row_length[s->rows[a]] = k->row[a].length;
        f->is_in_redundancy[s->rows[a]] = false;
    }
    for (int e = 0; k->rank < s->count && e < k->ranking.null.used; e++)
        f->is_in_redundancy[s->rows[k->ranking.null.column[e]]] = true;
}

/* By inverse iteration: how far the speeds must move to change the constraints, each by its usual
 * length. So a row that shrinks counts as much as one that turns into the span of the others.
 * Unlike the pivots of the LU, this is smooth in the position. */
double mg_measure_pivot(mg_run *run, const mg_expansion *f, int *weakest) {
    mg_dynamics *d = run->dynamics;
    const int count = run->model->constraints;
    mg_real *multipliers = d->multipliers;
    for (int row = 0; row < count; row++)
        multipliers[row] = mg_irregular(row);
    double moved = 0;
    for (int round = 0; round < 2; round++) {
        const double size = larger(mg_value(mg_length(multipliers, count)), DBL_MIN);
        for (int row = 0; row < count; row++) {
            d->sizes[row] = larger(d->longest_row[row], d->factored->row[row].length);
            multipliers[row] = mg_value(multipliers[row]) / size * d->sizes[row];
        }
        CLEAR(multipliers + count, d->factored->G.count - count);
        CLEAR(d->change, run->model->speeds);
        mg_solve(run, d->change, multipliers);
        for (int j = 0; j < run->model->speeds; j++)
            moved += mg_value(d->change[j] * d->change[j]) / (f->scale[j] * f->scale[j]);
        for (int row = *weakest = 0; row < count; row++) {
            multipliers[row] *= d->sizes[row];
            *weakest = mg_size(multipliers[row]) > mg_size(multipliers[*weakest]) ? row : *weakest;
        }
    }
    return moved > 0 ? sqrt(2 / moved) : 1;
}
