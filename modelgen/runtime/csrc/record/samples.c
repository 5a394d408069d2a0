/* Samples: the states, rates, outputs and forces at the times asked for. */
#include "record.h"

#define CLEAR_OF_END 0.999 /* of the step: later samples wait until it is committed */

static void read_rates_from_series(mg_run *run, mg_real at) {
    const mg_expansion *now = run->now;
    run->model->states_at(&now->w, now->order, at, run->dynamics->spare, run->recorder->slope);
    for (int i = 0; i < run->model->states; i++)
        rates_of(run, run->probe)[i] = run->recorder->slope[i] / now->unit;
}

/* The forces that no row holds stay as they are through a step. */
static void read_values(mg_run *run) {
    mg_compute_values(run, run->probe);
    COPY(run->probe->w.force, run->now->w.force, run->model->solved_rows);
}

/* Near a singular position the series gives better rates than a fresh solution. The forces may
 * have a true pole there, so they are solved for. */
static void read_from_series(mg_run *run, mg_real at) {
    mg_expansion *f = run->probe;
    mg_states_at(run, run->now->order, at, f->w.y);
    read_values(run);
    if (is_held(run) && mg_prepare_solve(run, f) == MG_OK)
        mg_compute_series(run, f, 0, 1);
    read_rates_from_series(run, at);
}

/* Solves for the rates and forces at the probe's state. Returns whether those can be trusted. */
static bool solve_at_probe(mg_run *run, bool in_step) {
    mg_expansion *f = run->probe;
    const bool constrained = in_step && run->model->constraints;
    mg_compute_values(run, f);
    if (constrained)
        mg_compute_errors(run, f);
    if ((constrained ? mg_project(run, f) : mg_prepare_solve(run, f)) != MG_OK)
        return false;
    if (constrained && (f->rank < run->now->rank || mg_measure_pivot(run, f, &f->weakest_row) <
                                                        NEAR_SINGULAR * run->now->pivot))
        return false;
    mg_compute_series(run, f, 0, 1);
    if (run->active->has_prescribed && mg_drop_idle_friction(run, f) != MG_OK)
        return false;
    return mg_check_rates(run, f) == MG_OK;
}

/* The probe has the state. */
static void read_means(mg_run *run) {
    const mg_model *m = run->model;
    const mg_expansion *now = run->now;
    mg_expansion *f = run->probe;
    mg_compute_own_values(run, f);
    if (m->constraints)
        mg_project(run, f);
    for (int i = MG_PAD(m->states); i < MG_PAD(m->states) + m->states; i++)
        f->w.y[i] = now->w.y[i] / now->unit;
    COPY(f->w.force, now->w.force, m->solved_rows);
}

static void read_forces_from_series(mg_run *run, mg_real at) {
    mg_real *force = run->probe->w.force;
    mg_compute_rows(run, run->probe);
    for (const int *row = run->active->rows; row < run->active->rows + run->active->count; row++)
        force[*row] = mg_force_at(run, run->now, *row, at);
    EACH_CONTACT(c) {
        for (int a = 0; slips(c) && a < c->tangents; a++)
            force[c->tangent_row + a] =
                mg_friction_per_normal(run, run->probe, c, a) * force[c->normal_row];
    }
}

static bool carries_forces(const mg_run *run) { return is_held(run) || run->now->is_mean; }

/* Zeros are written only over other values, so that a new array takes no memory for them. */
static void store_forces(mg_run *run, long long sample, bool is_new) {
    const mg_model *m = run->model;
    const mg_samples *s = &run->report.samples;
    const mg_real *force = run->probe->w.force;
    const long long stride = s->force_stride ? s->force_stride : 1;
    mg_real *out = s->forces + sample * (s->force_stride ? 1 : m->public_rows);
    for (int column = 0; !is_new && column < m->public_rows; column++) {
        if (out[column * stride] != 0)
            out[column * stride] = 0;
    }
    for (int row = 0; carries_forces(run) && row < m->solved_rows; row++) {
        const int column = force[row] == 0 ? -1 : mg_public_row(run, row);
        if (column >= 0)
            out[column * stride] = force[row];
    }
}

/* The last sample may take the place of an earlier one. */
static void store(mg_run *run, bool is_last) {
    const mg_model *m = run->model;
    mg_samples *s = &run->report.samples;
    mg_work *w = &run->probe->w;
    const long long i = s->count++;
    COPY(s->y + i * m->states, w->y, m->states);
    if (s->rates)
        COPY(s->rates + i * m->states, w->y + MG_PAD(m->states), m->states);
    if (s->outputs)
        m->evaluate_outputs(w, s->outputs + i * m->outputs);
    if (s->forces)
        store_forces(run, i, !is_last);
}

void mg_take_samples(mg_run *run, double length, bool inclusive) {
    const mg_model *m = run->model;
    const mg_expansion *now = run->now;
    mg_expansion *f = run->probe;
    mg_samples *s = &run->report.samples;
    const int culprit = run->report.culprit;
    while (s->count < s->wanted) {
        mg_real at = units_to(now, s->t[s->count]);
        if (inclusive ? mg_value(at) > length : mg_value(at) >= length)
            break;
        if (mg_value(at) < 0)
            at -= mg_value(at); /* it fell within the error of an event */
        f->w.time = (mg_wide){s->t[s->count], 0};
        mg_states_at(run, at == 0 ? 0 : now->order, at, f->w.y);
        if (at != 0)
            mg_normalise_quaternions(m, f->w.y);
        if (m->invariants > m->quaternions && at != 0) {
            mg_compute_values(run, f);
            mg_project_positions(run, f, NULL, 0);
        }
        const bool has_rates = s->rates || s->outputs || m->constraints,
                   has_contact = at != 0 && run->active->closed_count;
        /* Where contacts are redundant, only the series' own sharing is known to be lawful. */
        const bool follows_series = has_contact && now->is_series && now->rank < run->active->count;
        if (now->is_mean)
            read_means(run);
        else if (follows_series && has_rates && !m->constraints)
            read_values(run);
        else if (run->dynamics->singular.is_crossing ||
                 (has_rates && !solve_at_probe(run, at != 0)))
            read_from_series(run, at);
        /* In a wedge the rank can change within a step, and a fresh solution is another's. */
        if (has_rates && !now->is_mean &&
            (follows_series || (has_contact && f->rank != now->rank))) {
            read_rates_from_series(run, at);
            read_forces_from_series(run, at);
            if (s->forces || m->reads_forces)
                mg_drop_idle_friction(run, f);
        }
        store(run, false);
    }
    run->report.culprit = culprit;
}

bool mg_take_early_samples(mg_run *run, double length) {
    const mg_samples *s = &run->report.samples;
    if (s->wanted - s->count <= SAMPLES_PER_PAUSE)
        return false;
    const double at = mg_value(units_to(run->now, s->t[s->count + SAMPLES_PER_PAUSE]));
    const long long before = s->count;
    if (at < CLEAR_OF_END * length)
        mg_take_samples(run, at, false);
    return s->count > before;
}

void mg_take_last_sample(mg_run *run) {
    const mg_model *m = run->model;
    mg_samples *s = &run->report.samples;
    mg_expansion *f = run->probe;
    if (!s->t || s->count > s->wanted || !s->ends_with_sample)
        return;
    const mg_report before = run->report;
    if (s->count && s->t[s->count - 1] == run->report.t)
        s->count--;
    s->t[s->count] = run->report.t;
    f->w.time = run->dynamics->singular.is_crossing ? (mg_wide){before.t, 0} : run->now->w.time;
    COPY(f->w.y, run->report.y, m->states);
    if (run->now->is_mean)
        read_means(run);
    const bool has_rates = run->now->is_mean || solve_at_probe(run, false);
    for (int i = 0; !has_rates && i < m->states; i++)
        rates_of(run, f)[i] = NAN;
    store(run, true);
    s->wanted = s->count - 1;
    run->report.culprit = before.culprit;
    run->report.amount = before.amount;
}
