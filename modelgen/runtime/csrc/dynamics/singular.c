/* Singular positions, such as a parallelogram's change point. The motion is smooth there, but
 * rounding puts a false pole in its series, on which steps would converge and take either branch.
 * So the engine predicts where the rows' smallest pivot vanishes, stops short, and crosses in one
 * symmetric step. */
#include "dynamics.h"

#define SINGULAR_ORDER 13 /* higher orders see the false pole that rounding puts there */
#define SINGULAR_RTOL 1e-11 /* that pole is weaker than this; a real near miss is not */
#define SINGULAR_DEPTH 3e-3 /* a pivot that falls straight by this factor is vanishing */
#define SECANT_STEPS 4 /* towards the pivot's zero; twice as many are allowed */
#define SECANT_APPROACH 0.85 /* of the way to the predicted zero, so as to stay on this side */
#define TOGGLE 1e-3 /* of its largest: steps that fail at such a pivot have met a toggle */

void mg_forget_regularity(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    d->singular.time_to = d->largest_pivot = d->knows_rows = 0;
    d->halt.pivot = INFINITY;
    d->halt.rank = -1;
    CLEAR(d->longest_row, run->model->constraints);
}

void mg_note_regularity(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    d->largest_pivot = larger(d->largest_pivot, run->now->pivot);
    for (int row = 0; row < run->model->constraints; row++) {
        if (run->now->row_rank[row] != VOID)
            d->longest_row[row] = larger(d->longest_row[row], run->now->row_length[row]);
    }
}

/* The pivot of the constraints among some rows, or 0 if those have lost some of this rank. */
static double pivot_of(mg_run *run, mg_expansion *f, mg_system system, int rank) {
    int weakest;
    system.rank_rule = KEEP_ALL;
    const bool is_regular =
        mg_factor(run, f, &system) == MG_OK && run->dynamics->factored->rank >= rank;
    return is_regular ? mg_measure_pivot(run, f, &weakest) : 0;
}

bool mg_are_contacts_to_blame(mg_run *run, mg_expansion *f) {
    const mg_system constraints = mg_constraints_of(run);
    if (!run->active->closed_count || mg_factor(run, run->now, &constraints) != MG_OK)
        return false;
    const int rank = run->dynamics->factored->rank;
    return pivot_of(run, f, constraints, rank) > NEAR_SINGULAR * run->dynamics->largest_pivot;
}

/* For steps that are failing. */
bool mg_is_at_toggle(mg_run *run) {
    return run->now->pivot < TOGGLE * run->dynamics->largest_pivot &&
           !mg_are_contacts_to_blame(run, run->now);
}

static double pivot_at(mg_run *run, double at) {
    mg_expansion *f = run->probe;
    mg_move_along(run, f, mg_crossing_order(run, at), at);
    return pivot_of(run, f, mg_active_rows(run, f, true), run->now->rank);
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
        if ((k > highest / 2 || (k > 2 && f->pivot < TOGGLE)) && term + before <= least)
            least = term + before, best = k;
        before = term;
    }
    return best;
}

bool mg_find_singular(mg_run *run, double length, double end_pivot, double step_limit) {
    const mg_expansion *f = run->now;
    if (!(end_pivot < f->pivot))
        return false;
    const double slack = pow(larger(1, SINGULAR_RTOL / run->rtol), 1.0 / f->order);
    const double beyond = length * end_pivot / (f->pivot - end_pivot);
    /* After a start or a `set` this near, the false pole alone limits the series. */
    const double to_pole = smaller((length + beyond) / SINGULAR_MARGIN, APART * f->natural);
    const double trusted = larger(smaller(f->natural * slack, step_limit / fabs(f->unit)),
                                  f->pivot < TOGGLE ? to_pole : 0);
    if (beyond > trusted)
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
    if (zero > (1 + SINGULAR_MARGIN) * trusted || mg_are_contacts_to_blame(run, run->probe))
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
