/* The mass matrix and its inverse. */
#include "dynamics.h"

#define UNSTEADY_MASS 0.1 /* a mass that changes by this part is itself rounding */
#define MASS_RANGE 1e-12 /* of a mechanism's heaviest speed: lighter ones count as this heavy */

static void compute_mass(mg_run *run, mg_expansion *f) {
    if (!f->has_mass)
        run->model->mass(&f->w);
    f->has_mass = true;
}

/* The mass of a speed that constraints alone fix changes nothing. So it counts as no lighter than
 * the lightest that is free, and within range of the heaviest. Otherwise the rows that it is in
 * would seem to give way easily. */
static void weigh_driven(const mg_run *run, mg_expansion *f) {
    double lightest = 0, heaviest = INFINITY;
    for (int j = 0; j < run->model->speeds; j++) {
        if (!run->dynamics->is_driven[j])
            lightest = larger(f->scale[j], lightest), heaviest = smaller(f->scale[j], heaviest);
    }
    lightest = smaller(heaviest / sqrt(MASS_RANGE), lightest);
    for (int j = 0; lightest && j < run->model->speeds; j++) {
        const bool is_massless = f->w.mass[j * (MG_PAD(run->model->speeds) + 1)] == 0;
        if (run->dynamics->is_driven[j] && (is_massless || f->scale[j] > lightest))
            f->scale[j] = lightest;
    }
}

/* A speed with no mass is scaled as the lightest that has one in its mechanism. */
void mg_compute_scales(mg_run *run, mg_expansion *f) {
    const mg_partition *mechanisms = &run->dynamics->mechanisms;
    const size_t diagonal = MG_PAD(run->model->speeds) + 1;
    compute_mass(run, f);
    for (int k = 0; !f->has_scales && k < mechanisms->count; k++) {
        const mg_island speeds = mg_island_at(mechanisms, k);
        const int *j, *end = speeds.member + speeds.count;
        double heaviest = 0, lightest = INFINITY;
        for (j = speeds.member; j < end; j++) {
            f->scale[*j] = mg_size(f->w.mass[*j * diagonal]);
            heaviest = larger(f->scale[*j], heaviest);
            lightest = f->scale[*j] > 0 ? smaller(f->scale[*j], lightest) : lightest;
        }
        const double least = heaviest > 0 ? larger(lightest, MASS_RANGE * heaviest) : 1;
        for (j = speeds.member; j < end; j++)
            f->scale[*j] = 1 / sqrt(larger(f->scale[*j], least));
    }
    if (!f->has_scales && run->model->constraints)
        weigh_driven(run, f);
    f->has_scales = true;
}

mg_metric mg_mass_metric(const mg_run *run, const mg_expansion *f, const double *scale) {
    const mg_pattern p = run->model->mass_pattern;
    const int n = run->model->speeds;
    return (mg_metric){n, scale, f->w.mass, MG_PAD(n), p.start, p.column, NULL};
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
    mg_real *state = run->dynamics->spare, *shifted = run->dynamics->change;
    COPY(state, f->w.y, m->states);
    for (int i = 0; i < m->states; i++)
        f->w.y[i] *= 1 + ROUNDING * fabs(mg_irregular(i));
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
    double *scale = run->dynamics->sizes;
    for (int i = 0; i < n; i++) {
        double largest = 0;
        for (int j = 0; j < n; j++) {
            if (!isfinite(mg_value(f->w.mass[i * stride + j])))
                return fail(run, MG_NOT_FINITE, m->speed_state[i], 0);
            largest = larger(largest, mg_size(f->w.mass[i * stride + j]));
        }
        FAIL_IF(largest == 0, MG_SINGULAR_MASS, i, 0);
        const double own = mg_size(f->w.mass[i * stride + i]);
        scale[i] = 1 / sqrt(own > 0 ? own : largest);
    }
    int culprit = m->mass_is_constant ? -1 : mass_lost_in_rounding(run, f);
    mg_kkt *k = &run->dynamics->factors[MASS_FACTORS];
    const mg_metric metric = mg_mass_metric(run, f, scale);
    const mg_outcome outcome = culprit < 0 ? mg_factor_kkt(k, &metric, &culprit) : MG_UNSOLVED;
    NEED(outcome != MG_OUT_OF_MEMORY);
    FAIL_IF(outcome != MG_SOLVED, MG_SINGULAR_MASS, culprit, 0);
    CLEAR(f->w.inverse, n * stride);
    for (int j = 0; j < n; j++) {
        f->w.inverse[j * stride + j] = 1;
        mg_solve_kkt(k, f->w.inverse + j * stride, NULL);
    }
    return MG_OK;
}

/* It is kept by columns. Returns whether the kernel's pivots were sound. */
static bool invert(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    compute_mass(run, f);
    m->invert(&f->w);
    /* Only a Lagrangian's is symmetric, and then only without damping. */
    const bool is_symmetric =
        m->speeds_are_velocities && m->speeds == m->coordinates && !f->is_damped;
    mg_real *a = f->w.inverse;
    for (int i = 0, stride = MG_PAD(m->speeds); !is_symmetric && i < m->speeds; i++) {
        for (int j = 0; j < i; j++) {
            const mg_real above = a[j * stride + i];
            a[j * stride + i] = a[i * stride + j];
            a[i * stride + j] = above;
        }
    }
    return f->has_inverse = mg_mass_looks_regular(run, f);
}

mg_status mg_compute_inverse(mg_run *run, mg_expansion *f) {
    if (!f->has_inverse && !invert(run, f))
        TRY(invert_with_care(run, f));
    f->has_inverse = true;
    return MG_OK;
}

const mg_real *mg_sound_inverse(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const int n = m->speeds, most = m->series_needs_inverse ? MOST_REDUCED_ROWS : DENSE_SIZE;
    const bool is_diagonal = m->mass_pattern.start && m->mass_pattern.start[n] <= n;
    bool is_sound = n > 1 && n <= most && !is_diagonal && (f->has_inverse || invert(run, f));
    for (int j = 0; is_sound && j < n; j++) {
        const int at = j * (MG_PAD(n) + 1);
        is_sound = mg_value(f->w.mass[at] * f->w.inverse[at]) > 0 &&
                   sqrt(mg_size(f->w.inverse[at])) * CLEARLY_INDEPENDENT < f->scale[j];
    }
    return is_sound ? f->w.inverse : NULL;
}

void mg_multiply_by_mass(mg_run *run, mg_expansion *f, const mg_real *x, mg_real *product) {
    const int n = run->model->speeds;
    compute_mass(run, f);
    for (int i = 0; i < n; i++)
        product[i] = mg_dot(f->w.mass + i * MG_PAD(n), x, n);
}

void mg_copy_mass(mg_run *run, mg_expansion *f, mg_real *out) {
    const mg_model *m = run->model;
    compute_mass(run, f);
    const int n = m->coordinates - m->quaternions;
    for (int i = 0; i < n; i++)
        COPY(out + i * n, f->w.mass + i * MG_PAD(m->speeds), n);
}

void mg_rate_rounding(mg_run *run, const mg_expansion *f, double *rounding) {
    const mg_model *m = run->model;
    const int n = m->speeds, stride = MG_PAD(n);
    const mg_real *rates = rates_of(run, f);
    double *force = run->dynamics->sizes;
    CLEAR(force, n);
    CLEAR(rounding, n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            force[i] += mg_size(f->w.mass[i * stride + j] * rates[m->speed_state[j]]);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            rounding[i] += mg_size(f->w.inverse[j * stride + i]) * force[j];
}
