/* The mass matrix and its inverse. */
#include "dynamics.h"

void mg_compute_mass(mg_run *run, mg_expansion *f) {
    if (f->has_mass)
        return;
    const mg_model *m = run->model;
    m->mass(&f->w);
    f->has_mass = true;
    if (!m->rows && !m->families)
        return;
    const int diagonal = MG_PAD(m->speeds) + 1;
    double heaviest = 0, lightest = INFINITY;
    for (int i = 0; i < m->speeds; i++)
        heaviest = larger(mg_size(f->w.mass[i * diagonal]), heaviest);
    for (int i = 0; i < m->speeds; i++) {
        f->scale[i] = mg_size(f->w.mass[i * diagonal]);
        if (f->scale[i] > 0)
            lightest = smaller(lightest, f->scale[i] = larger(f->scale[i], MASS_RANGE * heaviest));
    }
    for (int i = 0; i < m->speeds; i++)
        f->scale[i] = 1 / sqrt(f->scale[i] > 0 ? f->scale[i] : heaviest > 0 ? lightest : 1);
}

bool mg_mass_looks_regular(const mg_run *run, const mg_expansion *f) {
    bool is_regular = true;
    for (int i = 0; i < run->model->speeds; i++)
        is_regular &= mg_value(f->w.margin[i]) > 0;
    return is_regular;
}

/* A speed whose mass is only rounding, or -1. Size cannot tell: sin(pi)^2 is as small as an
 * electron's mass. But only the former changes when the state is shifted by its rounding. */
static int mass_lost_in_rounding(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const int diagonal = MG_PAD(m->speeds) + 1;
    mg_real *state = run->dynamics->mass.state, *shifted = run->dynamics->mass.shifted_diagonal;
    COPY(state, f->w.y, m->states);
    for (int i = 0; i < m->states; i++)
        f->w.y[i] *= 1 + ROUNDING_SHIFT * (1 + i % 3);
    m->values(&f->w);
    m->mass(&f->w);
    for (int i = 0; i < m->speeds; i++)
        shifted[i] = f->w.mass[i * diagonal];
    COPY(f->w.y, state, m->states);
    m->values(&f->w);
    m->mass(&f->w);
    for (int i = 0; i < m->speeds; i++) {
        if (mg_size(shifted[i] - f->w.mass[i * diagonal]) >
            UNSTEADY_MASS * mg_size(f->w.mass[i * diagonal]))
            return i;
    }
    return -1;
}

/* The slow way, for a mass matrix that is indefinite, badly scaled or singular. */
static mg_status invert_with_care(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const int n = m->speeds, stride = MG_PAD(n);
    mg_compute_mass(run, f);
    double *scale = run->dynamics->mass.scale;
    for (int i = 0; i < n; i++) {
        double largest = 0;
        for (int j = 0; j < n; j++) {
            if (!isfinite(mg_value(f->w.mass[i * stride + j])))
                return fail(run, MG_NOT_FINITE, m->speed_state[i], 0);
            largest = larger(largest, mg_size(f->w.mass[i * stride + j]));
        }
        if (largest == 0)
            return fail(run, MG_SINGULAR_MASS, i, 0);
        const double own = mg_size(f->w.mass[i * stride + i]);
        scale[i] = 1 / sqrt(own > 0 ? own : largest);
    }
    const int lost = m->mass_is_constant ? -1 : mass_lost_in_rounding(run, f);
    if (lost >= 0)
        return fail(run, MG_SINGULAR_MASS, lost, 0);
    mg_real *a = f->w.inverse;
    CLEAR(a, n * stride);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i * stride + j] = f->w.mass[i * stride + j] * (scale[i] * scale[j]);
    mg_pivots *pivots = &run->dynamics->pivots;
    if (mg_invert_pivoted(a, n, stride, SINGULAR, pivots) != MG_SOLVED)
        return fail(run, MG_SINGULAR_MASS, pivots->failed_column, 0);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i * stride + j] *= scale[i] * scale[j];
    return MG_OK;
}

/* Returns whether every block was regular. The inverse is kept by columns. */
static bool invert_blocks(mg_run *run, mg_expansion *f) {
    const int stride = MG_PAD(run->model->speeds);
    mg_real *a = run->dynamics->mass.block;
    for (int first = 0; first < run->model->speeds; first++) {
        const mg_speed_block b = mg_block_of(run, first);
        const int n = b.count;
        if (b.speed[0] != first)
            continue;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                a[i * n + j] = f->w.mass[b.speed[i] * stride + b.speed[j]];
        if (mg_invert_pivoted(a, n, n, 0, &run->dynamics->pivots) != MG_SOLVED)
            return false;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                f->w.inverse[b.speed[j] * stride + b.speed[i]] = a[i * n + j];
    }
    return true;
}

mg_status mg_compute_inverse(mg_run *run, mg_expansion *f) {
    if (f->has_inverse)
        return MG_OK;
    const mg_model *m = run->model;
    mg_compute_mass(run, f);
    /* With blocks, `values` has eliminated the mass matrix, and so has judged it. */
    if (m->block && mg_mass_looks_regular(run, f) && invert_blocks(run, f)) {
        f->has_inverse = true;
        return MG_OK;
    }
    m->invert(&f->w);
    if (!mg_mass_looks_regular(run, f))
        TRY(invert_with_care(run, f));
    if (!m->speeds_are_velocities || m->speeds != m->coordinates) {
        /* It is kept by columns, and only a Lagrangian's is symmetric. */
        mg_real *a = f->w.inverse;
        for (int i = 0, stride = MG_PAD(m->speeds); i < m->speeds; i++) {
            for (int j = 0; j < i; j++) {
                const mg_real above = a[j * stride + i];
                a[j * stride + i] = a[i * stride + j];
                a[i * stride + j] = above;
            }
        }
    }
    f->has_inverse = true;
    return MG_OK;
}

void mg_divide_by_mass(const mg_run *run, const mg_expansion *f, const mg_real *b, mg_real *x) {
    const int n = run->model->speeds;
    CLEAR(x, n);
    for (int j = 0; j < n; j++) {
        const mg_speed_block block = mg_block_of(run, j);
        for (int k = 0; b[j] != 0 && k < block.count; k++)
            x[block.speed[k]] += f->w.inverse[j * MG_PAD(n) + block.speed[k]] * b[j];
    }
}

void mg_copy_mass(mg_run *run, mg_expansion *f, mg_real *out) {
    const mg_model *m = run->model;
    mg_compute_mass(run, f);
    const int n = m->coordinates - m->quaternions;
    for (int i = 0; i < n; i++)
        COPY(out + i * n, f->w.mass + i * MG_PAD(m->speeds), n);
}

void mg_rate_rounding(mg_run *run, const mg_expansion *f, double *rounding) {
    const mg_model *m = run->model;
    const int n = m->speeds, stride = MG_PAD(n);
    const mg_real *rates = f->w.y + MG_PAD(m->states);
    double *force = run->dynamics->mass.force;
    for (int i = 0; i < n; i++) {
        const mg_speed_block b = mg_block_of(run, i);
        force[i] = 0;
        for (const int *j = b.speed; j < b.speed + b.count; j++)
            force[i] += mg_size(f->w.mass[i * stride + *j] * rates[m->speed_state[*j]]);
    }
    for (int i = 0; i < n; i++) {
        const mg_speed_block b = mg_block_of(run, i);
        rounding[i] = 0;
        for (const int *j = b.speed; j < b.speed + b.count; j++)
            rounding[i] += mg_size(f->w.inverse[*j * stride + i]) * force[*j];
    }
}
