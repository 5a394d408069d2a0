/* Coordinate projection: takes the state back onto the active rows, positions first. */
#include "dynamics.h"
#include "quaternions.h"

static mg_real row_position(const mg_run *run, const mg_expansion *f, int row) {
    const mg_row_info *info = &run->model->row[row];
    return info->kind == MG_ROW_NORMAL ? f->w.guard[info->owner] : f->w.position[row];
}

const mg_real *mg_position_gradient(const mg_run *run, const mg_expansion *f, int *stride) {
    const mg_model *m = run->model;
    *stride = MG_PAD(m->speeds_are_velocities ? m->speeds : m->coordinates);
    return m->speeds_are_velocities ? f->w.gradient : f->w.position_gradient;
}

mg_row mg_position_row(const mg_run *run, const mg_expansion *f, int row) {
    if (row >= run->compiled->rows)
        return mg_slot_row(run, f, row, !run->model->speeds_are_velocities);
    int stride;
    const mg_real *G = mg_position_gradient(run, f, &stride);
    return (mg_row){run->model->coordinates, run->dynamics->counting, G + row * stride};
}

/* Fills `residual`, and returns the worst in tolerances. */
static double position_residuals(mg_run *run, const mg_expansion *f, const int *rows, int count,
                                 mg_real *residual, int *worst_row) {
    double worst = 0;
    for (int i = 0; i < count; i++) {
        double tolerance = 0;
        const mg_row G = mg_position_row(run, f, rows[i]);
        for (int e = 0; e < G.count; e++) {
            const int j = G.column[e];
            const double size = mg_size(f->w.y[j]);
            tolerance +=
                mg_size(G.entry[e]) * (run->atol[j] + (run->options.rtol + ROUNDING) * size);
        }
        residual[i] = row_position(run, f, rows[i]);
        const double ratio = residual[i] == 0 ? 0 : mg_size(residual[i]) / tolerance;
        if (!(ratio <= worst))
            worst = ratio, *worst_row = rows[i];
    }
    return worst;
}

/* The least change of the coordinates that takes the rows' residuals to zero. */
static mg_status find_change(mg_run *run, mg_expansion *f, const int *rows, int count,
                             int known_rank) {
    mg_dynamics *d = run->dynamics;
    if (run->model->speeds_are_velocities && mg_suit_islands(run, rows, count)) {
        const mg_expansion before = *f;
        TRY(mg_factor_islands(run, f, rows, count, false, known_rank ? FULL_RANK : CLEAR_RANK));
        f->rank = before.rank, f->determinant = before.determinant;
        CLEAR(d->projection.change, run->model->speeds);
        for (int i = 0; i < count; i++)
            d->multipliers[i] = -d->projection.residual[i];
        mg_solve_islands(run, f, d->projection.change, d->multipliers);
        return MG_OK;
    }
    TRY(mg_reserve_dense_rows(run, count));
    mg_scaled_rows scaled = mg_dense_rows(run, f, d->projection.scale, rows, count, true);
    scaled.joined = NULL;
    mg_orthonormalise(&d->basis, &scaled, known_rank);
    mg_least_change(&d->basis, &scaled, d->projection.residual, d->projection.change);
    return MG_OK;
}

/* Bodies that fit a gap exactly have rows that are all but dependent. Mending an error within
 * tolerance by way of those would move the bodies far, and into their other walls. */
static bool is_overreaching(const mg_run *run, const mg_expansion *f, const int *rows, int count,
                            double worst) {
    bool has_contact = false, is_far = false;
    for (int i = 0; i < count; i++)
        has_contact |= run->model->row[rows[i]].kind == MG_ROW_NORMAL;
    for (int j = 0; has_contact && worst <= PARTED_GAP && j < run->model->coordinates; j++)
        is_far |= mg_size(run->dynamics->projection.change[j]) >
                  FARTHEST_PROJECTION *
                      (run->atol[j] + (run->options.rtol + ROUNDING) * mg_size(f->w.y[j]));
    return is_far;
}

mg_status mg_project_positions(mg_run *run, mg_expansion *f, const int *rows, int count,
                               int known_rank) {
    const mg_model *m = run->model;
    const int n = m->coordinates;
    int *holonomic = run->dynamics->projection.rows, kept = 0, worst_row = 0;
    for (int i = 0; i < count; i++) {
        if (m->row[rows[i]].holonomic)
            holonomic[kept++] = rows[i];
    }
    for (int row = first_invariant(run); row < run->compiled->rows; row++)
        holonomic[kept++] = row, known_rank++;
    mg_compute_rows(run, f);
    if (!kept)
        return MG_OK;
    if (m->speeds_are_velocities)
        mg_compute_mass(run, f);
    double *scale = run->dynamics->projection.scale, before = INFINITY, worst;
    for (int j = 0; j < n; j++)
        scale[j] = m->speeds_are_velocities ? f->scale[j] : 1;
    mg_real *residual = run->dynamics->projection.residual,
            *change = run->dynamics->projection.change;
    for (int iteration = 0;; iteration++, before = worst) {
        worst = position_residuals(run, f, holonomic, kept, residual, &worst_row);
        if (iteration > 0 &&
            (worst <= CONVERGED || !(worst < before / 2) || iteration == MAX_PROJECTIONS))
            break;
        TRY(find_change(run, f, holonomic, kept, known_rank));
        if (is_overreaching(run, f, holonomic, kept, worst))
            TRY(find_change(run, f, holonomic, kept, known_rank = 0));
        for (int j = 0; j < n; j++)
            f->w.y[j] += change[j];
        mg_compute_values(run, f);
        mg_compute_rows(run, f);
    }
    if (worst <= PROJECTION_MISS)
        return MG_OK;
    for (int i = kept - 1; i >= 0; i--) {
        const mg_row_info *info = &m->row[holonomic[i]];
        if (info->kind == MG_ROW_NORMAL &&
            mg_value(residual[i]) < -CRUSHED_DEPTH * mg_value(f->w.error[info->owner]))
            return fail(run, MG_CRUSHED, info->owner, 0);
    }
    return m->row[worst_row].kind == MG_ROW_CONSTRAINT ? fail(run, MG_TOGGLE, worst_row, worst)
                                                       : MG_OK;
}

static bool has_drifted(mg_run *run, mg_expansion *f) {
#ifdef MG_DUAL
    return (void)run, (void)f, true;
#else
    if (run->model->constraints)
        return true;
    mg_compute_rows(run, f);
    for (int i = 0; i < run->active->count; i++) {
        const int row = run->active->rows[i];
        const mg_row_info *info = &run->model->row[row];
        if (info->kind == MG_ROW_NORMAL &&
            fabs(f->w.guard[info->owner]) > DRIFT * f->w.error[info->owner])
            return true;
        if (fabs(f->w.velocity[row]) > DRIFT * mg_velocity_error(run, f, row))
            return true;
    }
    return false;
#endif
}

mg_status mg_project(mg_run *run, mg_expansion *f, int known_rank) {
    if (!run->active->count || !has_drifted(run, f)) {
        const mg_model *m = run->model;
        if (m->quaternions && m->invariants == m->quaternions)
            mg_normalise_quaternions(m, f->w.y), mg_compute_values(run, f);
        else if (m->invariants)
            TRY(mg_project_positions(run, f, NULL, 0, 0));
        TRY(mg_prepare_solve(run, f));
        /* A narrow wedge has forces so great that they do work even on a speed within its error. */
        if (!run->active->closed_count || !(f->pivot < NARROW_WEDGE))
            return MG_OK;
    } else {
        TRY(mg_project_positions(run, f, run->active->rows, run->active->count, known_rank));
        TRY(mg_factor_active(run, f));
    }
    /* Near a jam or a wedge, friction would make a great impulse of a rounding error. In dual
     * numbers every step projects, so there it is only left out near a jam. */
    const bool smoothly =
        run->active->closed_count && (!MG_IS_DUAL || fabs(f->determinant) < NEAR_JAM);
    if (smoothly)
        TRY(mg_factor(run, f, run->active->rows, run->active->count, false));
    mg_stop_rows(run, f, run->active->rows, run->active->count);
    return smoothly ? mg_factor_active(run, f) : MG_OK;
}
