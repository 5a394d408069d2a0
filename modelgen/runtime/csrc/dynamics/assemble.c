/* Solves the constraints for the states that are not fixed, from a rough guess. */
#include "dynamics.h"
#include "quaternions.h"

typedef struct {
    int count, columns, stride;
    const int *rows;
    bool velocities;
} equations;

static const mg_real *gradient_of(mg_run *run, mg_expansion *f, equations *e) {
    if (!e->velocities)
        return mg_position_gradient(run, f, &e->stride);
    e->stride = MG_PAD(run->model->speeds);
    return f->w.gradient;
}

static int state_of(const mg_run *run, const equations *e, int column) {
    return e->velocities ? run->model->speed_state[column] : column;
}

static double evaluate(mg_run *run, mg_expansion *f, const equations *e, mg_real *residual) {
    for (int i = 0; i < run->model->switches; i++)
        f->w.mode[i] = run->active->switches[i].sliding ? 1 : NAN;
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
    double squared = 0;
    for (int i = 0; i < e->count; i++) {
        residual[i] = (e->velocities ? f->w.velocity : f->w.position)[e->rows[i]];
        squared += mg_value(residual[i]) * mg_value(residual[i]);
    }
    return sqrt(squared);
}

/* The row that is furthest from zero beyond rounding and atol, or -1. */
static int worst_row(mg_run *run, mg_expansion *f, equations *e, const mg_real *residual) {
    const mg_real *G = gradient_of(run, f, e);
    double worst = 1, largest_state = 0;
    for (int j = 0; j < e->columns; j++)
        largest_state = larger(largest_state, mg_size(f->w.y[state_of(run, e, j)]));
    int found = -1;
    for (int i = 0; i < e->count; i++) {
        double allowed = 0;
        for (int j = 0; j < e->columns; j++) {
            const int state = state_of(run, e, j);
            allowed +=
                mg_size(G[e->rows[i] * e->stride + j]) *
                (run->atol[state] + CONSISTENT * mg_size(f->w.y[state]) + ROUNDING * largest_state);
        }
        const double ratio = mg_value(residual[i]) == 0 ? 0 : mg_size(residual[i]) / allowed;
        if (!(ratio <= worst))
            worst = ratio, found = i;
    }
    return found;
}

/* Gauss-Newton, with steps cut to where the equations are nearly linear, to keep to the branch. */
static void descend(mg_run *run, mg_expansion *f, equations *e, mg_real *residual) {
    mg_real *change = run->dynamics->assembly.change, *from = run->dynamics->assembly.from;
    double size = evaluate(run, f, e, residual);
    for (int iteration = 0; iteration < MAX_ASSEMBLY_STEPS; iteration++) {
        const mg_real *G = gradient_of(run, f, e);
        const mg_scaled_rows scaled = {
            G, e->stride, e->columns, run->dynamics->assembly.scale, e->rows, e->count, NULL};
        mg_orthonormalise(&run->dynamics->basis, &scaled, e->count);
        mg_least_change(&run->dynamics->basis, &scaled, residual, change);
        const bool close = worst_row(run, f, e, residual) < 0;
        COPY(from, f->w.y, run->model->states);
        double part = 1, reached = size;
        int halvings = 0;
        for (; halvings < MAX_ASSEMBLY_HALVINGS; halvings++, part /= 2) {
            for (int j = 0; j < e->columns; j++)
                f->w.y[state_of(run, e, j)] = from[state_of(run, e, j)] + part * change[j];
            reached = evaluate(run, f, e, residual);
            if (close || reached <= (1 - part / 2) * size)
                break;
        }
        if (halvings == MAX_ASSEMBLY_HALVINGS || (close && !(reached < size / 2)))
            return;
        size = reached;
    }
}

/* Messages count the invariants straight after the constraints. */
static int constraint_number(const mg_model *m, int row) {
    return row < m->constraints ? row : m->constraints + row - (m->rows - m->invariants);
}

static mg_status solve(mg_run *run, mg_expansion *f, const bool *fixed, bool velocities) {
    const mg_model *m = run->model;
    int *rows = run->dynamics->assembly.rows;
    double *scale = run->dynamics->assembly.scale;
    equations e = {0, velocities ? m->speeds : m->coordinates, 0, rows, velocities};
    for (int row = 0; row < m->constraints; row++) {
        if (velocities || m->row[row].holonomic)
            rows[e.count++] = row;
    }
    for (int row = first_invariant(run); !velocities && row < run->compiled->rows; row++)
        rows[e.count++] = row;
    for (int j = 0; j < e.columns; j++)
        scale[j] = !fixed[state_of(run, &e, j)];
    mg_real *residual = run->dynamics->assembly.residual, *guess = run->dynamics->assembly.guess;
    COPY(guess, f->w.y, m->states);
    mg_status status = MG_OK;
    for (int attempt = 0; attempt < (velocities ? 1 : ASSEMBLY_TRIES); attempt++) {
        for (int j = 0; attempt && j < e.columns; j++) {
            const double shake =
                (random_below(run, 2001) - 1000) * ASSEMBLY_SHAKE * attempt * attempt;
            f->w.y[j] = guess[j] + scale[j] * shake * larger(1, mg_size(guess[j]));
        }
        descend(run, f, &e, residual);
        const int worst = worst_row(run, f, &e, residual);
        if (worst < 0)
            return MG_OK;
        if (attempt == 0)
            status =
                fail(run, velocities ? MG_VELOCITIES_CONFLICT : MG_POSITIONS_CONFLICT,
                     constraint_number(run->compiled, e.rows[worst]), mg_value(residual[worst]));
    }
    return status;
}

mg_status mg_assemble(mg_run *run, mg_expansion *f, const bool *fixed) {
    const mg_model *m = run->model;
    if (!m->constraints && !m->invariants)
        return MG_OK;
    mg_normalise_quaternions(m, f->w.y);
    TRY(solve(run, f, fixed, false));
    TRY(solve(run, f, fixed, true));
    if (!m->is_linkage)
        return MG_OK;
    mg_compute_mass(run, f);
    mg_find_row_basis(run, f, f->scale, run->active->rows, m->constraints, m->speeds);
    return run->dynamics->basis.rank < m->speeds
               ? fail(run, MG_UNDERDRIVEN, 0, m->speeds - run->dynamics->basis.rank)
               : MG_OK;
}

mg_status mg_complete_start(mg_run *run, mg_expansion *f, const mg_real *initial) {
    const mg_model *m = run->model;
    mg_real *own = run->dynamics->assembly.own_start, *y = f->w.y;
    bool *fixed = run->dynamics->assembly.fixed;
    const double unset = -DBL_MAX; /* NaN could be a start value that failed to compute */
    for (int i = 0; i < m->states; i++)
        own[i] = unset, y[i] = 0;
    m->start(&f->w, own, y, run->active->friction);
    mg_complete_quaternions(m, initial, own);
    for (int i = 0; i < m->states; i++) {
        const bool given = !isnan(mg_value(initial[i]));
        fixed[i] = given || mg_value(own[i]) != unset;
        if (fixed[i])
            y[i] = given ? initial[i] : own[i];
        if (!isfinite(mg_value(y[i])))
            return fail(run, MG_NOT_FINITE, i, 1);
    }
    return mg_assemble(run, f, fixed);
}
