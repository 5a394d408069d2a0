/* Solves the constraints for the states that are not fixed, from a rough guess. */
#include "dynamics.h"

#define ASSEMBLY_TRIES 12 /* from shaken guesses: a guess of zero is often a singular position */
#define ASSEMBLY_SHAKE 0.01 /* at most, times the square of the try */

typedef struct {
    mg_system system;
    int unknowns;
    bool is_start; /* so the switches have no sides yet */
} equations;

static int state_of(const mg_run *run, const equations *e, int column) {
    return e->system.by_coordinates ? column : run->model->speed_state[column];
}

static double residual_of(const mg_expansion *f, const equations *e, int row) {
    return mg_value((e->system.by_coordinates ? f->w.position : f->w.velocity)[row]);
}

static double evaluate(mg_run *run, mg_expansion *f, const equations *e) {
    for (int i = 0; e->is_start && i < run->model->switches; i++)
        f->w.mode[i] = NAN;
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
    double size = 0;
    for (int a = 0; a < e->system.count; a++)
        size = hypot(size, residual_of(f, e, e->system.rows[a]));
    return size;
}

/* The row that is furthest from zero beyond rounding and atol, or -1. */
static int worst_row(mg_run *run, mg_expansion *f, const equations *e) {
    int row;
    mg_measure_constraints(run, f, e->unknowns == run->model->speeds ? e->system.scale : NULL);
    return mg_worst_miss(run, f, &e->system, CONSISTENT, &row) > 1 ? row : -1;
}

/* Gauss-Newton, with steps cut to where the equations are nearly linear, to keep to the branch. */
static void descend(mg_run *run, mg_expansion *f, const equations *e) {
    mg_real *from = run->dynamics->assembly.from;
    double size = evaluate(run, f, e);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        const bool is_close = worst_row(run, f, e) < 0;
        if (mg_find_least_change(run, f, &e->system, 0) != MG_OK)
            return;
        COPY(from, f->w.y, run->model->states);
        double part = 1, reached = size;
        for (; part > CONSISTENT; part /= 2) {
            for (int j = 0; j < e->unknowns; j++)
                f->w.y[state_of(run, e, j)] =
                    from[state_of(run, e, j)] + part * run->dynamics->change[j];
            reached = evaluate(run, f, e);
            if (is_close || reached <= (1 - part / 2) * size)
                break;
        }
        if (part <= CONSISTENT || (is_close && !(reached < size / 2)))
            return;
        size = reached;
    }
}

/* Messages count the invariants straight after the constraints. */
static int constraint_number(const mg_model *m, int row) {
    return row < m->constraints ? row : m->constraints + row - (m->rows - m->invariants);
}

/* Driven coordinates start where their drivers have them, or the guess would be of another place.
 * One driver may follow another. */
static void place_driven(mg_run *run, mg_expansion *f, const equations *e) {
    const mg_model *m = run->model;
    for (int round = 0, moved = true; moved && round < m->constraints; round++) {
        evaluate(run, f, e);
        moved = false;
        for (int row = 0; row < m->constraints; row++) {
            const int j = m->row[row].driven;
            if (j >= 0 && e->system.scale[j] && mg_size(f->w.position[row]) > 0)
                f->w.y[j] -= f->w.position[row], moved = true;
        }
    }
}

static mg_status solve(mg_run *run, mg_expansion *f, const bool *fixed, bool by_q, bool is_start) {
    const mg_model *m = run->model;
    int *rows = run->dynamics->rows;
    double *scale = run->dynamics->assembly.scale;
    equations e = {{rows, .scale = scale, .is_diagonal = true, .by_coordinates = by_q},
                   by_q ? m->coordinates : m->speeds,
                   is_start};
    for (int row = 0; row < m->constraints; row++) {
        if (!by_q || m->row[row].holonomic)
            rows[e.system.count++] = row;
    }
    for (int row = first_invariant(run); by_q && row < run->compiled->rows; row++)
        rows[e.system.count++] = row;
    for (int j = 0; j < m->states; j++)
        scale[j] = j < e.unknowns && !(fixed && fixed[state_of(run, &e, j)]);
    if (by_q && is_start)
        place_driven(run, f, &e);
    mg_real *guess = run->dynamics->assembly.guess;
    COPY(guess, f->w.y, m->states);
    mg_status status = MG_OK;
    unsigned random = 1;
    for (int attempt = 0; attempt < (by_q && is_start ? ASSEMBLY_TRIES : 1); attempt++) {
        for (int j = 0; attempt && j < e.unknowns; j++) {
            random = random * 1664525u + 1013904223u; /* the generator of Numerical Recipes */
            const double shake = (random * 0x1p-31 - 1) * ASSEMBLY_SHAKE * attempt * attempt;
            f->w.y[j] = guess[j] + scale[j] * shake * larger(1, mg_size(guess[j]));
        }
        descend(run, f, &e);
        const int worst = worst_row(run, f, &e);
        bool is_met = true;
        for (int a = 0; worst >= 0 && a < e.system.count; a++)
            is_met &= mg_row_miss(run, f, rows[a], by_q, CONSISTENT) <= 1 ||
                      mg_is_leftover(run, f, rows[a], by_q);
        if (is_met)
            return MG_OK;
        if (attempt == 0)
            status = fail(run, by_q ? MG_POSITIONS_CONFLICT : MG_VELOCITIES_CONFLICT,
                          constraint_number(run->compiled, worst), residual_of(f, &e, worst));
    }
    return status;
}

mg_status mg_assemble_nearby(mg_run *run, mg_expansion *f, const bool *fixed) {
    const mg_status status = solve(run, f, fixed, true, false);
    mg_measure_constraints(run, f, NULL);
    return status;
}

static mg_status assemble(mg_run *run, mg_expansion *f, const bool *fixed) {
    const mg_model *m = run->model;
    mg_normalise_quaternions(m, f->w.y);
    TRY(solve(run, f, fixed, true, true));
    TRY(solve(run, f, fixed, false, true));
    if (!m->constraints)
        return MG_OK;
    mg_system constraints = mg_constraints_of(run);
    constraints.is_diagonal = true;
    TRY(mg_factor(run, f, &constraints));
    mg_note_rank(run, f, &constraints);
    mg_measure_constraints(run, f, NULL);
    FAIL_IF(m->is_linkage && f->rank < m->speeds, MG_UNDERDRIVEN, 0, m->speeds - f->rank);
    return MG_OK;
}

mg_status mg_check_assumptions(mg_run *run, mg_expansion *f, bool is_start) {
    const int broken = run->model->broken_assumption(&f->w, is_start);
    return broken < 0 ? MG_OK : fail(run, MG_BROKEN_ASSUMPTION, broken, 0);
}

static mg_status complete(mg_run *run, mg_expansion *f, const mg_real *initial,
                          const double *guess) {
    const mg_model *m = run->model;
    mg_real *own = run->dynamics->assembly.guess, *y = f->w.y;
    bool *fixed = run->dynamics->assembly.fixed;
    for (int i = 0; i < m->states; i++)
        own[i] = UNSET;
    CLEAR(y, m->states);
    m->start(&f->w, own, y, &run->active->coefficients->stuck);
    for (int i = 0; guess && i < m->states; i++) {
        if (!isnan(guess[i]))
            own[i] = UNSET, y[i] = guess[i];
    }
    mg_complete_quaternions(m, initial, own);
    for (int i = 0; i < m->states; i++) {
        const bool given = !isnan(mg_value(initial[i]));
        fixed[i] = given || mg_value(own[i]) != UNSET;
        if (fixed[i])
            y[i] = given ? initial[i] : own[i];
        FAIL_IF(!isfinite(mg_value(y[i])), MG_NOT_FINITE, i, 1);
    }
    TRY(mg_check_assumptions(run, f, false));
    TRY(m->constraints || m->invariants ? assemble(run, f, fixed) : MG_OK);
    return mg_check_assumptions(run, f, true);
}

/* A start right on a driver's step or kink may have the state of either side, as where another run
 * has ended. The switches keep the side that suits it. */
mg_status mg_complete_start(mg_run *run, mg_expansion *f, const mg_real *initial,
                            const double *guess) {
    const mg_wide time = f->w.time;
    const mg_status status = complete(run, f, initial, guess);
    if (!run->model->switches ||
        (status != MG_POSITIONS_CONFLICT && status != MG_VELOCITIES_CONFLICT))
        return status;
    for (int side = 1; side >= -1; side -= 2) {
        f->w.time = mg_wide_add(time, side * ROUNDING * larger(fabs(time_of(f)), SMALLEST_ATOL));
        const bool suits = complete(run, f, initial, guess) == MG_OK;
        f->w.time = time;
        if (suits)
            return MG_OK;
    }
    return complete(run, f, initial, guess);
}
