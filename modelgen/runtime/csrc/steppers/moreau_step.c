/* One step of Moreau's midpoint rule. The smooth forces are taken at its middle, so that without
 * contacts it has order two. Contacts are found where the bodies would coast to by its end. */
#include "moreau.h"

#define OVERLAP_ROUNDS 8
#define UNSTABLE_GROWTH 1.01 /* in each step, of an acceleration that keeps turning round */
#define UNSTABLE_STEPS 12 /* in a row */

static void compute_values(mg_run *run, mg_expansion *f) {
    mg_normalise_quaternions(run->model, f->w.y);
    mg_compute_fresh_values(run, f);
}

/* Of free motion, along the constraints, at the probe. */
static mg_status find_rates(mg_run *run, mg_real *rates) {
    mg_expansion *f = run->probe;
    compute_values(run, f);
    TRY(mg_solve_rates(run, f));
    COPY(rates, rates_of(run, f), run->model->states);
    return MG_OK;
}

/* The coordinates' rates at the step's end, with the speeds that it has now. */
static mg_status find_velocities(mg_run *run, mg_real *rates) {
    const mg_model *m = run->model;
    const mg_expansion *end = run->next;
    if (m->speeds_are_velocities) {
        mg_get_speeds(run, end->w.y, rates);
        return MG_OK;
    }
    run->probe->w.time = end->w.time;
    COPY(run->probe->w.y, end->w.y, m->states);
    return find_rates(run, rates);
}

static mg_status find_middle_rates(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    const mg_work *start = &run->now->w;
    mg_work *w = &run->probe->w;
    w->time = start->time;
    COPY(w->y, start->y, m->states);
    TRY(find_rates(run, moreau->start_rates));
    w->time = mg_wide_add(start->time, h / 2);
    for (int i = 0; i < m->states; i++)
        w->y[i] = start->y[i] + h / 2 * moreau->start_rates[i];
    TRY(find_rates(run, moreau->middle_rates));
    CLEAR(moreau->force, m->solved_rows);
    COPY(moreau->force, w->force, m->constraints);
    return MG_OK;
}

/* A spring that is too stiff overshoots from step to step, and a damper within each. */
static mg_status check_stability(mg_run *run) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    int largest = m->states - 1;
    for (int i = m->coordinates; i < m->states; i++) {
        if (mg_size(moreau->middle_rates[i]) > mg_size(moreau->middle_rates[largest]))
            largest = i;
    }
    const double rate = mg_value(moreau->middle_rates[largest]),
                 last = mg_value(moreau->last_rates[largest]);
    const bool turns = rate * last < 0 || rate * mg_value(moreau->start_rates[largest]) < 0;
    moreau->overshoots =
        turns && fabs(rate) > UNSTABLE_GROWTH * fabs(last) ? moreau->overshoots + 1 : 0;
    COPY(moreau->last_rates, moreau->middle_rates, m->states);
    return moreau->overshoots < UNSTABLE_STEPS ? MG_OK : fail(run, MG_UNSTABLE, largest, 0);
}

/* Wakes the members that may touch on the way to where `next` is. */
static mg_status wake_members(mg_run *run, double h, bool may_sleep) {
    const mg_model *m = run->model;
    if (!run->slots)
        return MG_OK;
    const int rows = m->solved_rows;
    TRY(mg_wake_towards(run, run->next->w.y, h, mg_fall_distance(run, h), may_sleep));
    if (m->solved_rows > rows)
        CLEAR(run->steppers->moreau->force + rows, m->solved_rows - rows);
    return MG_OK;
}

/* Leaves the coordinates where they would coast to, and all other states as they end the step. */
static mg_status change_speeds(mg_run *run, double h, bool is_trial) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->next;
    const mg_real *start = run->now->w.y;
    f->w.time = moreau->end_time;
    for (int i = 0; i < m->states; i++)
        f->w.y[i] =
            start[i] + h * (i < m->coordinates ? moreau->start_rates : moreau->middle_rates)[i];
    TRY(wake_members(run, h, true));
    if (!m->contacts)
        return MG_OK;
    mg_get_speeds(run, f->w.y, moreau->speeds);
    for (int j = 0; j < m->speeds; j++)
        f->w.y[m->speed_state[j]] = start[m->speed_state[j]];
    compute_values(run, f);
    mg_compute_errors(run, f);
    TRY(mg_note_approaches(run, f, h));
    mg_set_speeds(run, f->w.y, moreau->speeds);
    mg_compute_values(run, f);
    return mg_add_impulses(run, f, h, is_trial, moreau->force);
}

/* Moves the coordinates alone, so that mending an overlap throws nothing apart. */
static mg_status remove_overlaps(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->next;
    mg_get_speeds(run, f->w.y, moreau->speeds);
    for (int round = 0; round < OVERLAP_ROUNDS; round++) {
        bool overlaps;
        TRY(mg_push_apart(run, f, h, round, &overlaps));
        if (!overlaps)
            break;
        TRY(find_velocities(run, moreau->pushed_rates));
        mg_set_speeds(run, f->w.y, moreau->speeds);
        TRY(find_velocities(run, moreau->end_rates));
        for (int j = 0; j < m->coordinates; j++)
            f->w.y[j] += h * (moreau->pushed_rates[j] - moreau->end_rates[j]);
        compute_values(run, f);
    }
    return MG_OK;
}

/* Whether the speeds, before the step and after it, are only what the solver's tolerance leaves. */
static bool is_still(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_expansion *f = run->next;
    mg_compute_scales(run, f);
    double speed = 0, held = 0;
    for (int j = 0; j < m->speeds; j++) {
        const int i = m->speed_state[j];
        speed = larger((mg_size(f->w.y[i]) + mg_size(run->now->w.y[i])) / f->scale[j], speed);
        held = larger(h * mg_size(run->steppers->moreau->middle_rates[i]) / f->scale[j], held);
    }
    return speed <= AT_REST * mg_step_tolerance(run) * held;
}

mg_status mg_solve_moreau_step(mg_run *run, double h, bool is_trial) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->next;
    const mg_real *start = run->now->w.y;
    TRY(find_middle_rates(run, h));
    TRY(check_stability(run));
    TRY(change_speeds(run, h, is_trial));
    if (run->options.until_rest && m->contacts && is_still(run, h)) {
        for (int j = 0; j < m->speeds; j++)
            f->w.y[m->speed_state[j]] = 0;
    }
    TRY(find_velocities(run, moreau->end_rates));
    for (int j = 0; j < m->coordinates; j++)
        f->w.y[j] = start[j] + h / 2 * (moreau->start_rates[j] + moreau->end_rates[j]);
    TRY(wake_members(run, h, false));
    compute_values(run, f);
    if (m->contacts)
        TRY(remove_overlaps(run, h));
    if (m->constraints || m->invariants > m->quaternions) {
        mg_compute_errors(run, f);
        TRY(mg_project(run, f));
    }
    for (int i = 0; i < m->states; i++) {
        FAIL_IF(!isfinite(mg_value(f->w.y[i])), MG_NOT_FINITE, i, 0);
        moreau->end[i] = f->w.y[i];
        moreau->rates[i] = (f->w.y[i] - start[i]) / h;
    }
    return MG_OK;
}

void mg_move_along_step(mg_run *run, mg_expansion *f, double part) {
    const mg_moreau *moreau = run->steppers->moreau;
    const mg_expansion *now = run->now;
    f->w.time = part == 1 ? moreau->end_time : mg_wide_add(now->w.time, part * now->unit);
    if (part == 1)
        COPY(f->w.y, moreau->end, run->model->states);
    else
        mg_states_at(run, 1, part, f->w.y);
}
