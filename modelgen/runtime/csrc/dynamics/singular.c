/* Singular positions, such as a parallelogram's change point. The motion is smooth there, but
 * rounding puts a false pole in its series, on which steps would converge and take either branch.
 * So the engine predicts where the rows' smallest pivot vanishes, stops short, and crosses in one
 * symmetric step. */
#include "dynamics.h"

void mg_note_regularity(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    d->largest_pivot = larger(d->largest_pivot, run->now->pivot);
    for (int row = 0; row < run->model->constraints; row++)
        d->longest_row[row] = larger(d->longest_row[row], run->now->row_length[row]);
}

bool mg_are_contacts_to_blame(mg_run *run, const mg_expansion *f) {
    const mg_basis *basis = &run->dynamics->basis;
    const int *rows = run->active->rows, count = run->model->constraints;
    if (!run->active->closed_count)
        return false;
    mg_find_row_basis(run, run->now, run->now->scale, rows, count, count);
    const int rank = basis->rank;
    mg_find_row_basis(run, f, run->now->scale, rows, count, rank);
    return basis->rank == rank && basis->pivot > NEAR_SINGULAR * run->dynamics->largest_pivot;
}

/* For steps that are failing. */
bool mg_is_at_toggle(mg_run *run) {
    return run->now->pivot < TOGGLE * run->dynamics->largest_pivot &&
           run->now->weakest_row < run->model->constraints &&
           !mg_are_contacts_to_blame(run, run->now);
}

static double pivot_at(mg_run *run, double at) {
    const mg_expansion *now = run->now;
    mg_expansion *f = run->probe;
    f->w.time = mg_wide_add(now->w.time, at * now->unit);
    mg_states_at(run, mg_crossing_order(run, at), at, f->w.y);
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
    mg_find_row_basis(run, f, now->scale, run->active->rows, run->active->count, now->rank);
    return run->dynamics->basis.rank < now->rank ? 0 : run->dynamics->basis.pivot;
}

/* Where the terms of a step this long are smallest, which is where the false pole takes over. */
int mg_crossing_order(const mg_run *run, double length) {
    const mg_expansion *f = run->now;
    const int n = run->model->states;
    int best = f->order < SINGULAR_ORDER ? f->order : SINGULAR_ORDER;
    double least = INFINITY, power = length, before = 0;
    for (int k = 1, highest = best; k <= highest; k++, power *= length) {
        double term = 0;
        for (int i = 0; i < n; i++)
            term = larger(mg_size(f->w.y[k * MG_PAD(n) + i]) * power / f->w.tolerance[i], term);
        if (k > highest / 2 && term + before <= least)
            least = term + before, best = k;
        before = term;
    }
    return best;
}

bool mg_find_singular(mg_run *run, double length, double end_pivot, double step_limit) {
    const mg_expansion *f = run->now;
    if (!(end_pivot < f->pivot))
        return false;
    const double slack = pow(larger(1, SINGULAR_RTOL / run->options.rtol), 1.0 / f->order);
    const double trusted = smaller(f->natural * slack, step_limit / fabs(f->unit));
    const double beyond = length * end_pivot / (f->pivot - end_pivot);
    if (beyond > (length < f->natural / 2 ? SINGULAR_MARGIN : 1) * trusted)
        return false;

    double left = 0, left_pivot = f->pivot, at = length / 2, zero = 0;
    for (int i = 0;; i++) {
        const double pivot = pivot_at(run, at);
        if (!(pivot < left_pivot))
            return false;
        zero = at + pivot * (at - left) / (left_pivot - pivot);
        if (zero > 2 * trusted)
            return false;
        if (pivot < SINGULAR_DEPTH * f->pivot)
            break;
        if (i == 2 * SECANT_STEPS)
            return false;
        left = at, left_pivot = pivot;
        /* A pivot such as |sin| bends, so the first predictions fall beyond the zero. */
        at += (i < SECANT_STEPS / 2 ? 0.5 : SECANT_APPROACH) * (zero - at);
    }
    if (zero > (1 + SINGULAR_MARGIN) * trusted || length < zero - SINGULAR_MARGIN * trusted ||
        mg_are_contacts_to_blame(run, run->probe))
        return false;
    run->dynamics->singular.time_to = zero * fabs(f->unit);
    run->dynamics->singular.step = trusted * fabs(f->unit);
    return true;
}

bool mg_is_nearing_singular(mg_run *run, double window) {
    const mg_expansion *f = run->now;
    return run->model->constraints &&
           (run->dynamics->singular.time_to > 0 ||
            f->pivot < NEAR_SINGULAR * run->dynamics->largest_pivot ||
            pivot_at(run, window / 2) < f->pivot * (1 - 0.5 / SINGULAR_WARNING));
}
