/* The polynomials of an implicit step. Those of the guards and the forces interpolate their values
 * at the nodes. They are checked between two nodes, and so take part in the choice of the step. */
#include "implicit.h"

enum { S = MG_STAGES, CHECK = S + 1, ORDER = S + 1 }; /* forces have one order less */

mg_expansion *mg_probe_after(mg_run *run, double after, const mg_real *y) {
    mg_expansion *f = run->probe;
    f->w.time = mg_wide_add(run->now->w.time, after);
    for (int i = 0; i < run->model->states; i++)
        f->w.y[i] = y[i];
    mg_compute_values(run, f);
    return f;
}

static void copy_states(mg_run *run) {
    const mg_radau *radau = &run->steppers->implicit->radau;
    mg_expansion *f = run->now;
    const int n = run->model->states;
    for (int i = 0; i < n; i++) {
        for (int k = 1; k <= S; k++)
            f->w.y[k * MG_PAD(n) + i] = radau->polynomial[i][k];
        f->w.y[ORDER * MG_PAD(n) + i] = 0;
    }
    f->order = ORDER;
    f->unit = radau->step;
    f->natural = 1;
}

/* At the check point the guards are those of the corrected states, so that their miss includes
 * what the states' own error does to them. */
static bool sample(mg_run *run, int index) {
    const mg_model *m = run->model;
    mg_implicit *implicit = run->steppers->implicit;
    const mg_radau *radau = &implicit->radau;
    const double part = index == CHECK ? MG_RADAU_CHECK_POINT : mg_radau_nodes[index];
    mg_real *y = run->probe->w.y;
    mg_radau_states_at(radau, &implicit->problem, part, y);
    mg_probe_after(run, part * radau->step, y);
    const bool is_sampled = mg_sample_guards(run, &implicit->samples, index) == MG_OK;
    if (!is_sampled || index != CHECK)
        return is_sampled;
    for (int i = 0; i < m->states; i++)
        y[i] += radau->error[i];
    mg_compute_values(run, run->probe);
    if (watched_guards(run) > m->free_guards)
        mg_compute_rows(run, run->probe);
    COPY(implicit->samples.guards + CHECK * MG_PAD(m->guards), run->probe->w.guard, m->guards);
    return true;
}

/* A stiff spring makes much of the rounding in its ends, and no step fits a force better. */
static bool find_force_rounding(mg_run *run) {
    mg_implicit *implicit = run->steppers->implicit;
    mg_real *y = run->probe->w.y;
    for (int i = 0; i < run->model->states; i++)
        y[i] = run->now->w.y[i] * (1 + ROUNDING * mg_irregular(i));
    mg_expansion *f = mg_probe_after(run, 0, y);
    if (mg_solve_rates(run, f) != MG_OK)
        return false;
    for (int row = 0; row < run->model->solved_rows; row++)
        implicit->force_rounding[row] = mg_size(f->w.force[row] - implicit->samples.forces[row]);
    return true;
}

/* Fills a polynomial from its samples, and replaces the check point's by its miss. One that has no
 * value somewhere, as a switch in a branch that is not taken, is left constant. */
static void interpolate(mg_real *samples, int stride, mg_real *series) {
    mg_real c[S + 1], slope;
    for (int k = 0; k <= S; k++)
        c[k] = samples[k * stride];
    mg_interpolate_nodes(c);
    const mg_real fitted = mg_collocation_at(c, MG_RADAU_CHECK_POINT, &slope);
    const bool is_finite = isfinite(mg_value(fitted));
    samples[CHECK * stride] -= fitted;
    series[0] = c[0];
    for (int k = 1; k <= S; k++)
        series[k * stride] = is_finite ? c[k] : 0;
    series[ORDER * stride] = 0;
}

static double guard_error(const mg_run *run, int g) {
    const mg_model *m = run->model;
    const mg_work *w = &run->now->w;
    const int stride = MG_PAD(m->guards);
    const mg_real *samples = run->steppers->implicit->samples.guards + g;
    const double start = mg_value(samples[0]), miss = mg_size(samples[CHECK * stride]);
    if (!(miss < INFINITY)) /* steps may only near the end of a gap's or an event's domain */
        return g < m->contacts + m->events && isfinite(start) ? INFINITY : 0;
    const mg_hull *hull = &run->detector->hull;
    double clearance = INFINITY, travel = 0;
    for (int k = 0; k <= MG_HULL_DEGREE; k++) {
        const double u = hull->control[k * stride + g];
        clearance = smaller(clearance, start < 0 ? -u : u);
        clearance = smaller(clearance, smaller(u - w->lower[g], w->upper[g] - u));
        travel = k > S ? travel : larger(travel, fabs(mg_value(samples[k * stride]) - start));
    }
    /* Far from its bounds, a guard need only be well resolved. */
    const double error = miss / (w->guard_tolerance[g] + sqrt(run->rtol) * larger(clearance, 0));
    /* Within its level, an exponential must not come and go between two nodes. */
    const double level = m->guard[g].kind == MG_GUARD_SATURATION ? m->guard[g].setting : 0;
    return fabs(start) < level ? larger(error, pow(travel / level, S + 1)) : error;
}

static double force_error(const mg_run *run, int row) {
    const mg_implicit *implicit = run->steppers->implicit;
    const double miss =
        mg_size(implicit->samples.forces[CHECK * MG_PAD(run->model->solved_rows) + row]);
    return miss / (run->now->w.force_error[row] + implicit->force_rounding[row]);
}

double mg_fit_polynomials(mg_run *run) {
    const mg_model *m = run->model;
    mg_implicit *implicit = run->steppers->implicit;
    mg_expansion *now = run->now;
    const int guards = watched_guards(run);
    run->steppers->hand_over->has_series = false;
    copy_states(run);
    if (!guards)
        return 0;
    for (int index = 0; index <= CHECK; index++) {
        if (!sample(run, index))
            return INFINITY;
    }
    if (has_watched_forces(run) && !find_force_rounding(run))
        return INFINITY;
    for (int g = 0; g < guards; g++)
        interpolate(implicit->samples.guards + g, MG_PAD(m->guards), now->w.guard + g);
    for (int row = 0; has_watched_forces(run) && row < m->solved_rows; row++)
        interpolate(implicit->samples.forces + row, MG_PAD(m->solved_rows), now->w.force + row);
    mg_set_tolerances(run, now);
    run->detector->hull.end = 1;
    m->enclose(&now->w, ORDER, guards, &run->detector->hull);
    double worst = 0;
    for (int g = 0; g < guards; g++)
        worst = larger(guard_error(run, g), worst);
    for (int a = first_watched_row(run); a < run->active->count; a++)
        worst = larger(force_error(run, run->active->rows[a]), worst);
    return worst;
}
