/* Active rows: the KKT system [M -B; G 0], which gives accelerations and multipliers.
 * B is the transpose of G, except where a contact slips or a switch slides. */
#include "dynamics.h"

mg_status mg_reserve_dense_rows(mg_run *run, int count) {
    mg_dynamics *d = run->dynamics;
    if (count <= d->kkt.capacity && d->basis.Q)
        return MG_OK;
    const size_t rows = count + count / 2, columns = MG_PAD(run->model->states),
                 side = rows ? run->model->speeds + rows : 0;
    TAKE(d->basis.Q, rows * columns);
    TAKE(d->basis.T, rows * rows);
    TAKE(d->kkt.scaled, side * side);
    TAKE(d->kkt.half_unscaled, side * side);
    TAKE(d->kkt.inverse, side * side);
    TAKE(d->kkt.given, side);
    TAKE(d->kkt.dense_rows, run->slots ? rows * columns : 0);
    TAKE(d->kkt.joined, rows);
    d->kkt.capacity = (int)rows;
    return MG_OK;
}

mg_scaled_rows mg_dense_rows(mg_run *run, const mg_expansion *f, const double *scale,
                             const int *rows, int count, bool by_coordinates) {
    mg_dynamics *d = run->dynamics;
    const int n = by_coordinates ? run->model->coordinates : run->model->speeds;
    int stride = MG_PAD(n);
    const mg_real *G = by_coordinates ? mg_position_gradient(run, f, &stride) : f->w.gradient;
    if (!run->slots)
        return (mg_scaled_rows){G, stride, n, scale, rows, count, run->active->is_further_tangent};
    CLEAR(d->kkt.dense_rows, (size_t)count * n);
    for (int i = 0; i < count; i++) {
        const mg_row row =
            by_coordinates ? mg_position_row(run, f, rows[i]) : mg_row_of(run, f, rows[i]);
        for (int e = 0; e < row.count; e++)
            d->kkt.dense_rows[i * n + row.column[e]] = row.entry[e];
        d->kkt.joined[i] = run->active->is_further_tangent[rows[i]];
    }
    return (mg_scaled_rows){d->kkt.dense_rows, n, n, scale, d->counting, count, d->kkt.joined};
}

void mg_find_row_basis(mg_run *run, const mg_expansion *f, const double *scale, const int *rows,
                       int count, int known_rank) {
    const mg_scaled_rows scaled = mg_dense_rows(run, f, scale, rows, count, false);
    run->dynamics->basis.least = run->active->closed_count ? run->active->wedge_angle : 0;
    mg_orthonormalise(&run->dynamics->basis, &scaled, known_rank);
}

mg_status mg_drop_idle_friction(mg_run *run, mg_expansion *f) {
    const mg_basis *basis = &run->dynamics->basis;
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = &run->active->contact[i];
        if (!rubs(c) || !is_round(c) || c->slip)
            continue;
        const int n = c->tangents, *rows = run->dynamics->counting + c->tangent_row;
        TRY(mg_reserve_dense_rows(run, n));
        mg_find_row_basis(run, f, f->scale, rows, n, n);
        mg_real *friction = f->w.force + c->tangent_row;
        for (const mg_real *idle = basis->T + basis->rank * n; idle < basis->T + n * n; idle += n)
            mg_subtract_multiple(friction, mg_dot(friction, idle, n), idle, n);
    }
    return MG_OK;
}

const mg_contact *mg_slipping_contact(const mg_run *run, int row) {
    const mg_row_info *info = &run->model->row[row];
    if (info->kind != MG_ROW_NORMAL)
        return NULL;
    const mg_contact *c = &run->active->contact[info->owner];
    return c->has_friction && c->slip ? c : NULL;
}

mg_real mg_slip_direction(const mg_expansion *f, const mg_contact *c, int tangent) {
    const mg_real *slip = f->w.velocity + c->tangent_row;
    return c->tangents == 1 ? c->slip
           : c->turning     ? slip[tangent] / mg_length(slip, c->tangents)
                            : c->direction[tangent];
}

mg_real mg_friction_per_normal(const mg_run *run, const mg_expansion *f, const mg_contact *c,
                               int tangent) {
    return -run->active->friction[c - run->active->contact] * mg_slip_direction(f, c, tangent);
}

/* Adds what a row's column of B has beyond its row of G. */
static void add_sideways_force(mg_run *run, const mg_expansion *f, const int *rows, int count,
                               int i, mg_real *A) {
    const mg_model *m = run->model;
    const int n = m->speeds, stride = MG_PAD(n), rank = run->dynamics->basis.rank, row = rows[i];
    const mg_contact *c = mg_slipping_contact(run, row);
    if (!c && m->row[row].kind != MG_ROW_SLIDING)
        return;
    mg_real *extra = run->dynamics->speed_change;
    for (int j = 0; j < n; j++)
        extra[j] = c ? 0 : f->w.push[row * stride + j] - f->w.gradient[row * stride + j];
    for (int a = 0; c && a < c->tangents; a++) {
        const mg_real ratio = mg_friction_per_normal(run, f, c, a);
        const mg_row tangent = mg_row_of(run, f, c->tangent_row + a);
        for (int e = 0; e < tangent.count; e++)
            extra[tangent.column[e]] += ratio * tangent.entry[e];
    }
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < rank; k++)
            A[j * (n + rank) + n + k] -=
                extra[j] * f->scale[j] * run->dynamics->basis.T[k * count + i];
    }
}

static int speed_without_mass(const mg_run *run, const mg_expansion *f, int column) {
    const int n = run->model->speeds;
    if (column < n)
        return column;
    int lightest = 0;
    for (int j = 1; j < n; j++) {
        if (mg_size(f->w.mass[j * (MG_PAD(n) + 1)]) <
            mg_size(f->w.mass[lightest * (MG_PAD(n) + 1)]))
            lightest = j;
    }
    return lightest;
}

/* Undoes the scaling and the change of basis in the inverse Z, and leaves it in `kkt.inverse`. */
static void unscale(mg_run *run, const mg_expansion *f, const mg_real *Z, int count) {
    const int n = run->model->speeds, rank = run->dynamics->basis.rank, inner = n + rank,
              side = n + count;
    const mg_real *T = run->dynamics->basis.T;
    mg_real *half = run->dynamics->kkt.half_unscaled, *K = run->dynamics->kkt.inverse;
    CLEAR(half, inner * side);
    for (int i = 0; i < inner; i++) {
        for (int j = 0; j < n; j++)
            half[i * side + j] = Z[i * inner + j] * f->scale[j];
        for (int k = 0; k < rank; k++)
            for (int j = 0; j < count; j++)
                half[i * side + n + j] += Z[i * inner + n + k] * T[k * count + j];
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < side; j++)
            K[i * side + j] = half[i * side + j] * f->scale[i];
    CLEAR(K + n * side, count * side);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < rank; k++)
            for (int j = 0; j < side; j++)
                K[(n + i) * side + j] += T[k * count + i] * half[(n + k) * side + j];
}

/* Unless islands take it, leaves the inverse in `kkt.inverse`: for the speeds, then the rows. */
mg_status mg_factor(mg_run *run, mg_expansion *f, const int *rows, int count, bool friction) {
    const mg_model *m = run->model;
    const int n = m->speeds, stride = MG_PAD(n);
    mg_compute_rows(run, f);
    mg_compute_mass(run, f);
    for (int i = 0; i < count; i++) {
        if (!isfinite(mg_value(f->w.velocity[rows[i]])))
            return fail(run, MG_NOT_FINITE, m->speed_state[0], 0);
    }
    /* Contacts that are redundant as a step starts stay so, until one of them parts. So do
     * constraints at a probe, which another integrator may put a little off them. */
    const bool in_step = friction && (m->constraints ? f == run->probe : f != run->now);
    if ((run->dynamics->is_by_islands = mg_suit_islands(run, rows, count)))
        return mg_factor_islands(run, f, rows, count, friction, in_step ? KEPT_RANK : FULL_RANK);
    TRY(mg_reserve_dense_rows(run, count ? count : 1));
    mg_find_row_basis(run, f, f->scale, rows, count, in_step ? run->now->rank : count);
    const int side = n + run->dynamics->basis.rank;
    f->rank = run->dynamics->basis.rank, f->pivot = run->dynamics->basis.pivot,
    f->weakest_row = run->dynamics->basis.weakest;
    COPY(f->row_length, run->dynamics->basis.length, m->constraints);
    mg_real *A = run->dynamics->kkt.scaled;
    CLEAR(A, side * side);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            A[i * side + j] = f->w.mass[i * stride + j] * (f->scale[i] * f->scale[j]);
        for (int k = 0; k < f->rank; k++)
            A[i * side + n + k] = -(A[(n + k) * side + i] = run->dynamics->basis.Q[k * n + i]);
    }
    for (int i = 0; friction && i < count; i++)
        add_sideways_force(run, f, rows, count, i, A);
    /* A switch's push has units of its own, so its pivot may be of any size. */
    const double least = friction && count > m->constraints ? 0 : SINGULAR;
    mg_pivots *pivots = &run->dynamics->pivots;
    const mg_outcome outcome = mg_invert_pivoted(A, side, side, least, pivots);
    f->determinant = pivots->determinant;
    if (outcome != MG_SOLVED)
        return fail(run, MG_SINGULAR_MASS, speed_without_mass(run, f, pivots->failed_column), 0);
    unscale(run, f, A, count);
    return MG_OK;
}

static void add_load(const mg_run *run, mg_expansion *f, int row, mg_real load) {
    const mg_row G = mg_row_of(run, f, row);
    f->loaded[run->model->speeds + row] = load;
    for (int e = 0; e < G.count; e++)
        f->loaded[G.column[e]] += G.entry[e] * load;
}

/* Solves the system just factored for the loads. Friction that slips follows its normal force. */
static void respond_to_loads(mg_run *run, mg_expansion *f) {
    const int n = run->model->speeds, count = run->active->count;
    const mg_real *load = run->active->load;
    mg_real *multipliers = run->dynamics->multipliers, *forces = f->loaded + n;
    CLEAR(f->loaded, n + run->model->rows);
    for (int row = 0; row < run->model->constraints; row++)
        add_load(run, f, row, load[row]);
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = &run->active->contact[i];
        if (c->state == CLOSED)
            add_load(run, f, c->normal_row, load[c->normal_row]);
        for (int a = 0, row = c->tangent_row; rubs(c) && a < c->tangents; a++, row++)
            add_load(run, f, row,
                     c->slip && !run->active->is_bridging
                         ? mg_friction_per_normal(run, f, c, a) * load[c->normal_row]
                         : load[row]);
    }
    CLEAR(multipliers, count);
    mg_solve_factored(run, f, count, f->loaded, multipliers);
    for (int a = 0; a < count; a++) {
        const int row = run->active->rows[a];
        const mg_contact *c = mg_slipping_contact(run, row);
        forces[row] += multipliers[a];
        for (int t = 0; c && t < c->tangents; t++)
            forces[c->tangent_row + t] =
                c->turning ? 0 : mg_friction_per_normal(run, f, c, t) * forces[row];
    }
}

/* Factors the active rows, and lays the result out for the series kernel. */
mg_status mg_factor_active(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const int n = m->speeds, count = run->active->count, side = n + count,
              length = MG_PAD(n + m->solved_rows);
    const int *rows = run->active->rows;
    TRY(mg_factor(run, f, rows, count, true));
    f->w.loaded = run->active->has_loads ? f->loaded : NULL;
    if (f->w.loaded)
        respond_to_loads(run, f);
    if (run->slots)
        return MG_OK; /* its kernel asks for each order's solution */
    int *slots = f->w.slots;
    f->w.slot_count = side;
    for (int j = 0; j < side; j++)
        slots[j] = j < n ? j : n + rows[j - n];
    CLEAR(f->w.solver, side * length);
    for (int i = 0; i < side; i++) {
        const mg_contact *c = i < n ? NULL : mg_slipping_contact(run, rows[i - n]);
        for (int j = 0; j < side; j++)
            f->w.solver[j * length + slots[i]] = run->dynamics->kkt.inverse[i * side + j];
        /* Friction that turns is in the kernel already. */
        for (int a = 0; c && !c->turning && a < c->tangents; a++) {
            const mg_real ratio = mg_friction_per_normal(run, f, c, a);
            for (int j = 0; j < side; j++)
                f->w.solver[j * length + n + c->tangent_row + a] =
                    ratio * run->dynamics->kkt.inverse[i * side + j];
        }
    }
    return MG_OK;
}

void mg_solve_factored(mg_run *run, const mg_expansion *f, int count, mg_real *speeds,
                       mg_real *multipliers) {
    const mg_dynamics *d = run->dynamics;
    const int n = run->model->speeds, side = n + count;
    if (d->is_by_islands) {
        mg_solve_islands(run, f, speeds, multipliers);
        return;
    }
    COPY(d->kkt.given, speeds, n);
    COPY(d->kkt.given + n, multipliers, count);
    for (int i = 0; i < side; i++)
        *(i < n ? speeds + i : multipliers + i - n) =
            mg_dot(d->kkt.inverse + i * side, d->kkt.given, side);
}

mg_status mg_prepare_solve(mg_run *run, mg_expansion *f) {
    if (is_held(run))
        return mg_factor_active(run, f);
    f->determinant = f->pivot = 1;
    f->rank = 0;
    if (!run->model->series_needs_inverse && mg_mass_looks_regular(run, f))
        return MG_OK;
    return mg_compute_inverse(run, f);
}

void mg_stop_rows(mg_run *run, mg_expansion *f, const int *rows, int count) {
    const mg_model *m = run->model;
    mg_real *change = run->dynamics->speed_change, *impulses = run->dynamics->multipliers;
    CLEAR(change, m->speeds);
    for (int j = 0; j < count; j++)
        impulses[j] = -f->w.velocity[rows[j]];
    mg_solve_factored(run, f, count, change, impulses);
    for (int i = 0; i < m->speeds; i++)
        f->w.y[m->speed_state[i]] += change[i];
    mg_compute_values(run, f);
    mg_compute_rows(run, f);
}
