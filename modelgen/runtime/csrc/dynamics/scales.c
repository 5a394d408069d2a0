/* The default error control, which has no unit. Without the option atol, this file stands in for
 * it.
 *
 * A step holds each state to rtol of its own size. That tolerance has two floors: the rounding in
 * the state's rate, and one for a state that is yet to leave zero. Guards and rows need a scale
 * that outlasts a coming to rest, so their errors go by the largest that each state has been. */
#include "dynamics.h"

#define RESOLUTION 1e-10 /* of a state's size, or of a radian: what guards and rows ignore */
#define FORGETTING 14.0 /* the logarithm of how far a size can fade in the longest step */
#define STEPS_PER_NOISE 4 /* between measurements of the rounding, while it limits any state */
#define LIMITING 0.01 /* of a state's tolerance: less rounding than this is left out */

mg_status mg_lay_out_scales(mg_run *run) {
    const int n = MG_PAD(run->model->states);
    TAKE(run->scales, 1);
    mg_scales *s = run->scales;
    TAKE(run->atol, n);
    TAKE(s->size, n);
    TAKE(s->floor, n);
    TAKE(s->noise, n);
    TAKE(s->is_touched, n);
    TAKE(s->was_held, n);
    TAKE_EACH(n + 1, &s->given, &s->rate_error, &s->carried);
    for (int i = 0; i < n; i++)
        s->floor[i] = SMALLEST_ATOL;
    run->accuracy = (mg_accuracy){run->atol, s->floor, s->noise, .angle_error = RESOLUTION};
    return MG_OK;
}

void mg_restart_scales(mg_run *run, const double *atol) {
    mg_scales *s = run->scales;
    for (int i = 0; i < run->model->states; i++) {
        run->atol[i] = s->floor[i] = atol ? larger(atol[i], SMALLEST_ATOL) : SMALLEST_FLOOR;
        s->size[i] = s->noise[i] = s->is_touched[i] = s->was_held[i] = 0;
    }
    s->longest_step = s->is_noisy = 0;
    run->accuracy.resolution = atol ? 0 : RESOLUTION;
    run->accuracy.term_weight = atol ? 0 : TERM_WEIGHT;
    run->accuracy.angle_error = atol ? run->atol[0] : RESOLUTION;
    run->accuracy.tangent_atol = atol ? 0 : TANGENT_ATOL;
}

/* Where the errors enter the equations, as between polygons, they change seldom, and only together
 * with the expansion. */
void mg_note_sizes(mg_run *run) {
    const mg_model *m = run->model;
    mg_scales *s = run->scales;
    for (int i = 0; is_unit_free(run) && i < m->states; i++) {
        s->size[i] = larger(mg_size(run->now->w.y[i]), s->size[i]);
        const double error =
            m->is_angle[i] ? RESOLUTION : larger(RESOLUTION * s->size[i], s->floor[i]);
        if (m->is_error_read[i] && error <= DEEP * run->atol[i] && error * APART >= run->atol[i])
            continue;
        run->active->is_expanded &= !m->is_error_read[i];
        run->atol[i] = error;
    }
}

/* The time of a jump is known only to its rounding, and so is any place that then moves. */
void mg_note_jump(mg_run *run) {
    mg_scales *s = run->scales;
    const double blur = ROUNDING * mg_time_so_far(run, run->now);
    mg_get_speeds(run, run->now->w.y, s->given);
    run->model->displacement(&run->now->w, s->given, s->carried);
    for (int i = 0; i < run->model->coordinates; i++)
        s->size[i] = larger(blur * mg_size(s->carried[i]) / RESOLUTION, s->size[i]);
    mg_note_sizes(run);
}

void mg_note_correction(mg_run *run, const mg_real *before) {
    double *size = run->scales->size;
    for (int i = 0; i < run->model->coordinates; i++)
        size[i] = larger(mg_size(run->now->w.y[i] - before[i]) / (APART * RESOLUTION), size[i]);
    mg_note_sizes(run);
}

/* Sizes fade only in free motion. Steps that close in on a Zeno point must not take them along. */
void mg_note_step(mg_run *run, double length, bool is_series_limited, double used) {
    const mg_model *m = run->model;
    const mg_expansion *from = run->next;
    mg_scales *s = run->scales;
    if (!is_unit_free(run))
        return;
    const double duration = fabs(length * from->unit);
    s->longest_step = larger(duration + DBL_MIN, s->longest_step);
    const double part = duration / s->longest_step,
                 kept = exp(-FORGETTING * (part * part) * (part * part));
    const bool is_free = !m->contacts && run->active->count == m->constraints;
    /* A state that reaches zero in a finite time is followed until the time stands still. */
    const bool has_collapsed =
        is_series_limited && duration < ROUNDING * ROUNDING * fabs(time_of(from) - run->start);
    for (int i = 0; i < m->states; i++) {
        /* A flight from zero and back peaks at a quarter of its first term. */
        const double peak = mg_size(rates_of(run, from)[i]) * length / 4;
        /* Projection takes the rounding out of what contacts hold, however long the step. */
        const bool is_mended = i < m->coordinates && s->was_held[i];
        /* Nor can a state have gathered much more of it than it has moved. */
        const double moved = peak + mg_size(run->now->w.y[i] - from->w.y[i]),
                     noise = is_mended ? 0 : smaller(s->noise[i] * duration, APART * moved);
        const bool fades =
            (is_free || i >= m->mechanical_states) && run->now->w.y[i] != from->w.y[i];
        s->size[i] *= fades ? kept : 1;
        s->size[i] =
            larger(larger(peak, larger(noise, used * run->atol[i]) / RESOLUTION), s->size[i]);
        if (run->rtol * mg_size(run->now->w.y[i]) > s->floor[i])
            s->floor[i] = SMALLEST_FLOOR;
        if (has_collapsed || s->is_touched[i])
            s->floor[i] = larger(run->atol[i], s->floor[i]);
    }
    mg_note_sizes(run);
}

void mg_note_touch(mg_run *run, const mg_expansion *f, int row, double by_mass) {
    mg_scales *s = run->scales;
    const mg_row G = mg_row_of(run, f, row), by_q = mg_gradient_of(run, f, row, true);
    for (const int *j = G.column; j < G.column + G.count; j++) {
        const int i = run->model->speed_state[*j];
        s->size[i] = larger(by_mass * f->scale[*j] / RESOLUTION, s->size[i]);
        s->is_touched[i] = true;
    }
    for (int e = 0; run->model->row[row].holonomic && e < by_q.count; e++)
        s->is_touched[by_q.column[e]] = true;
}

/* Holding a row moves each of its states by a share of the row's error, so none is known better. */
static void pass_errors(mg_run *run, const mg_expansion *f, int row, bool by_q) {
    const mg_model *m = run->model;
    mg_scales *s = run->scales;
    const mg_row G = mg_gradient_of(run, f, row, by_q);
    const double *scale = by_q && !m->speeds_are_velocities ? run->dynamics->ones : f->scale;
    /* A driver's own terms may cancel, as in 1 - cos(t), and the gaps must allow for that. */
    const bool has_noise = by_q && row < m->constraints && G.count == 1 && m->contacts;
    double error = has_noise ? mg_value(run->dynamics->noise[row].position) : 0, place = 0,
           squared = DBL_MIN;
    for (int e = 0; e < G.count; e++) {
        const int j = G.column[e];
        const double entry = mg_size(G.entry[e]);
        error = larger(entry * run->atol[by_q ? j : m->speed_state[j]], error);
        place = larger(by_q ? entry * mg_size(f->w.y[j]) : INFINITY, place);
        squared += entry * scale[j] * entry * scale[j];
    }
    /* A normal's direction has its rounding too, by which a speed along the wall enters the row. */
    if (!by_q && row >= m->constraints) {
        const double by_mass = sqrt(squared), plain = mg_scaled_length(G, run->dynamics->ones);
        for (const int *j = G.column; j < G.column + G.count; j++) {
            const double entry = smaller(by_mass / scale[*j], plain);
            error = larger(ROUNDING * entry * mg_size(f->w.y[m->speed_state[*j]]), error);
        }
    }
    for (int e = 0; e < G.count; e++) {
        const int j = G.column[e], i = by_q ? j : m->speed_state[j];
        const double share = error / squared * mg_size(G.entry[e]) * scale[j] * scale[j];
        s->floor[i] = larger(share, s->floor[i]);
        if (row >= m->constraints) {
            s->size[i] = larger(share / RESOLUTION, s->size[i]);
            s->floor[i] = larger(run->atol[i], s->floor[i]);
            s->is_touched[i] = true;
            s->was_held[i] |= place > error; /* a wall at zero has only rounding for a scale */
        }
    }
}

void mg_note_pushed(mg_run *run, const int *rows, int count) {
    mg_compute_scales(run, run->now);
    mg_compute_rows(run, run->now);
    for (int a = 0; is_unit_free(run) && a < count; a++) {
        if (run->model->row[rows[a]].kind == MG_ROW_NORMAL)
            pass_errors(run, run->now, rows[a], true);
    }
    mg_note_sizes(run);
    mg_compute_errors(run, run->now);
}

void mg_floor_held(mg_run *run, mg_expansion *f) {
    const int count = f == run->now ? run->active->count : run->model->constraints;
    CLEAR(run->scales->was_held, f == run->now ? run->model->coordinates : 0);
    for (int a = 0; is_unit_free(run) && a < count; a++) {
        const int row = run->active->rows[a];
        mg_compute_rows(run, f);
        mg_compute_scales(run, f);
        pass_errors(run, f, row, false);
        if (run->model->row[row].holonomic)
            pass_errors(run, f, row, true);
        const mg_contact *c = mg_slipping_contact(run, row);
        for (int tangent = 0; c && tangent < c->tangents; tangent++)
            pass_errors(run, f, c->tangent_row + tangent, false);
    }
}

/* No series can follow t^k from zero to a part of its own size, if k is near its order. */
void mg_floor_newborn(mg_run *run, const mg_expansion *f) {
    const int n = run->model->states;
    double largest = -1;
    for (int i = 0; is_unit_free(run) && i < n; i++) {
        if (mg_value(f->w.y[i]) != 0)
            continue;
        int k = 1;
        while (2 * k <= f->order && mg_value(f->w.y[k * MG_PAD(n) + i]) == 0)
            k++;
        for (int j = largest < 0 ? 0 : n; j < n; j++)
            largest = larger(run->scales->size[j], largest);
        double *floor = &run->scales->floor[i];
        if (2 * k > f->order || run->model->rows)
            *floor = larger(mg_newborn_floor(largest), *floor);
        else if (f == run->now)
            *floor = SMALLEST_FLOOR;
        /* A state that a contact has touched has its size, and may have a jam's wild rate. */
        const double blur =
            ROUNDING * mg_time_so_far(run, f) * mg_size(rates_of(run, f)[i] / f->unit);
        const bool is_blurred = blur < INFINITY && !run->scales->is_touched[i];
        if (!run->model->is_error_read[i]) /* the series has been made with that */
            run->atol[i] = larger(larger(*floor, is_blurred ? blur : 0), run->atol[i]);
    }
}

/* Leaves in `rate_error` the rounding of the accelerations. A solve shares that of the forces and
 * the momenta among a whole mechanism, and magnifies it near a singular position. */
static void share_among_speeds(mg_run *run, mg_expansion *f, double duration) {
    const mg_model *m = run->model;
    mg_real *error = run->scales->rate_error, *largest = run->scales->carried;
    mg_compute_scales(run, f);
    CLEAR(largest, m->speeds);
    for (int j = 0; j < m->speeds; j++) {
        const int i = m->speed_state[j], k = mg_mechanism_of(run, j);
        const double moving = mg_size(f->w.y[i]) / duration +
                              mg_size(rates_of(run, f)[i]) / fabs(f->unit),
                     own = mg_value(error[i]) * f->scale[j] + ROUNDING * moving / f->scale[j];
        largest[k] = larger(own, mg_value(largest[k]));
    }
    /* A force reaches by rounding even the speeds along which it should have no part. */
    for (int row = m->constraints; is_held(run) && row < m->solved_rows; row++) {
        const mg_row G = f->w.force[row] == 0 ? (mg_row){0} : mg_row_of(run, f, row);
        const double spilled = ROUNDING * mg_size(f->w.force[row]) * mg_scaled_length(G, f->scale);
        for (const int *j = G.column; j < G.column + G.count; j++)
            largest[mg_mechanism_of(run, *j)] =
                larger(spilled, mg_value(largest[mg_mechanism_of(run, *j)]));
    }
    double *inverted = run->dynamics->assembly.scale;
    for (int j = 0; j < m->speeds; j++) {
        const double shared = mg_value(largest[mg_mechanism_of(run, j)]);
        error[m->speed_state[j]] =
            f->scale[j] * shared / (m->constraints && f->pivot > 0 ? smaller(f->pivot, 1) : 1);
    }
    if (f->has_inverse)
        mg_rate_rounding(run, f, inverted);
    for (int j = 0; f->has_inverse && j < m->speeds; j++)
        error[m->speed_state[j]] += ROUNDING * inverted[j] / fabs(f->unit);
}

const mg_real *mg_find_rate_errors(mg_run *run, mg_expansion *f, double duration) {
    const mg_model *m = run->model;
    mg_scales *s = run->scales;
    for (int i = 0; i < m->states; i++)
        s->given[i] = ROUNDING * mg_size(f->w.y[i]);
    s->given[m->states] = ROUNDING * fabs(time_of(f) - run->start);
    m->rate_errors(&f->w, s->given, s->rate_error);
    if (m->speeds)
        share_among_speeds(run, f, duration);
    return s->rate_error;
}

bool mg_is_losing_digits(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    mg_real *error = run->scales->carried;
    m->rate_errors(&f->w, run->scales->given, error);
    for (int j = 0; j < m->speeds; j++)
        error[m->speed_state[j]] *= f->scale[j] * f->scale[j];
    bool any = false;
    for (int i = 0; i < m->states; i++)
        any |= mg_value(error[i]) > JUMPED * ROUNDING * mg_size(rates_of(run, f)[i] / f->unit);
    return any;
}

void mg_measure_noise(mg_run *run, mg_expansion *f, double duration) {
    const mg_model *m = run->model;
    mg_scales *s = run->scales;
    mg_find_rate_errors(run, f, duration);
    /* A coordinate's rate is a speed, which has its floor, and gathers rounding over the step. */
    for (int j = 0; j < m->speeds; j++)
        s->given[m->speed_state[j]] +=
            s->rate_error[m->speed_state[j]] * duration + s->floor[m->speed_state[j]];
    if (m->speeds)
        m->rate_errors(&f->w, s->given, s->carried);
    for (int j = 0; j < m->speeds; j++)
        s->carried[m->speed_state[j]] = s->rate_error[m->speed_state[j]];
    s->is_noisy = false;
    s->measured_at = run->report.steps;
    for (int i = 0; i < m->states; i++) {
        const double noise = mg_value((m->speeds ? s->carried : s->rate_error)[i]);
        const bool limits = noise * duration > LIMITING * run->rtol * mg_size(f->w.y[i]);
        s->noise[i] = limits && noise < INFINITY ? noise : 0;
        s->is_noisy |= s->noise[i] > 0;
    }
}

void mg_forget_noise(mg_run *run) {
    CLEAR(run->scales->noise, run->scales->is_noisy ? run->model->states : 0);
    run->scales->is_noisy = false;
}

bool mg_is_noise_stale(const mg_run *run) {
    const mg_scales *s = run->scales;
    return is_unit_free(run) && (s->is_noisy || run->options.follows) &&
           run->report.steps >= s->measured_at + STEPS_PER_NOISE;
}

void mg_probe_noise(mg_run *run, double duration) {
    if (mg_probe_rates(run) == MG_OK)
        mg_measure_noise(run, run->probe, duration);
}
