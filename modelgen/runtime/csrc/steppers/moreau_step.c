/* One fixed step. The geometry is that of its start. The smooth forces are taken at its middle, so
 * that undamped free motion has order two, and damping is linearly implicit. */
#include "moreau.h"

#define UNSTABLE_GROWTH 1.01 /* in each step, of an acceleration that keeps turning round */
#define UNSTABLE_STEPS 12 /* in a row */

/* The rows of switches have a push only while they are marked as active. */
static void mark_switches(mg_run *run, double is_active) {
    for (int i = 0; i < run->compiled->switches; i++) {
        if (run->active->switches[i].row >= 0)
            run->now->w.active[run->active->switches[i].row] = is_active;
    }
}

/* Switches in time that lie right between two steps would each take a side by their own rule. */
static mg_wide just_before(const mg_run *run, mg_wide time) {
    return mg_wide_add(time, -ROUNDING * fabs(mg_value(time.high) - run->start));
}

static void find_geometry(mg_run *run) {
    mg_expansion *f = run->now;
    const mg_wide time = f->w.time;
    f->w.time = just_before(run, time);
    mark_switches(run, 1);
    mg_compute_fresh_values(run, f);
    mg_compute_rows(run, f);
    mark_switches(run, 0);
    f->w.time = time;
}

/* Of free motion, along the constraints, at the probe. A switch that can stick takes a side. */
static mg_status find_rates(mg_run *run) {
    mg_expansion *f = run->probe;
    mg_normalise_quaternions(run->model, f->w.y);
    mg_compute_own_values(run, f);
    bool was_undecided = false;
    for (int i = 0; i < run->compiled->switches; i++) {
        if (run->active->switches[i].row >= 0 && f->w.mode[i] == 0)
            f->w.mode[i] = was_undecided = true;
    }
    if (was_undecided)
        run->model->values(&f->w);
    return mg_solve_rates(run, f);
}

/* The speeds in the middle are foretold by the last steps, which had the contacts' forces in them.
 * Other states have no such forces, and take half a step of Euler's. */
static mg_status find_middle_rates(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    const mg_work *start = &run->now->w;
    mg_work *w = &run->probe->w;
    w->time = start->time;
    COPY(w->y, start->y, m->states);
    if (m->coordinates + m->speeds < m->states || !m->coordinates) {
        TRY(find_rates(run));
        COPY(moreau->start_rates, rates_of(run, run->probe), m->states);
    } else {
        mg_get_speeds(run, start->y, moreau->change);
        COPY(moreau->start_rates, mg_by_coordinates(run, run->now, moreau->change), m->coordinates);
    }
    mg_set_speeds(run, moreau->start_rates, moreau->trend);
    w->time = just_before(run, mg_wide_add(start->time, h / 2));
    for (int i = 0; i < m->states; i++)
        w->y[i] = start->y[i] + h / 2 * moreau->start_rates[i];
    return find_rates(run);
}

/* Adds the constraints' reactions to an impulse, and leaves the speeds' change in its place. */
static void respond(mg_run *run, double h) {
    mg_moreau *moreau = run->steppers->moreau;
    mg_real *reactions = run->contacts->multipliers;
    CLEAR(reactions, run->model->constraints);
    mg_solve(run, moreau->impulse, reactions);
    for (int row = 0; row < run->model->constraints; row++)
        moreau->force[row] += reactions[row] / h;
}

/* Leaves the `change` of the speeds with no contact, and with each switch that can stick half way
 * between its sides. The probe's mass matrix is then factored. */
static mg_status find_free_change(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->probe;
    COPY(moreau->force, f->w.force, m->constraints);
    for (int j = 0; j < m->speeds; j++) {
        moreau->change[j] = h * rates_of(run, f)[m->speed_state[j]];
        moreau->moved[j] = h / 2 * moreau->trend[j] - moreau->change[j];
    }
    if (m->solved_rows == m->constraints && !m->damping_entries)
        return MG_OK;
    CLEAR(moreau->impulse, m->speeds);
    TRY(mg_factor_damped(run, f, h, moreau->moved, moreau->impulse));
    bool is_pushed = m->damping_entries;
    for (int i = 0; i < run->compiled->switches; i++) {
        if (!mg_can_stick(run, i))
            continue;
        const mg_row push = mg_push_of(run, run->now, run->active->switches[i].row);
        mg_add_row(moreau->impulse, h / 2 * f->w.mode[i], push);
        is_pushed = true;
    }
    if (is_pushed)
        respond(run, h);
    for (int j = 0; j < m->speeds; j++)
        moreau->change[j] += moreau->impulse[j];
    return MG_OK;
}

/* Whether a speed, before the step and after it, is more than the solver's tolerance leaves. */
static bool is_moving(mg_run *run) {
    const mg_moreau *moreau = run->steppers->moreau;
    double speed = 0, held = 0;
    mg_compute_scales(run, run->probe);
    for (int j = 0; j < run->model->speeds; j++) {
        const mg_real before = run->now->w.y[run->model->speed_state[j]];
        speed = larger(
            (mg_size(before) + mg_size(before + moreau->kicked[j])) / run->probe->scale[j], speed);
        held = larger(mg_size(moreau->change[j]) / run->probe->scale[j], held);
    }
    return speed > AT_REST * moreau->miss * held;
}

/* Whether an impact moves speeds that a constraint joins. */
static bool strikes_constraint(const mg_run *run) {
    const mg_moreau *moreau = run->steppers->moreau;
    bool any = false;
    for (int row = 0; moreau->has_impact && row < run->model->constraints; row++) {
        const mg_row G = mg_row_of(run, run->now, row);
        for (int e = 0; G.count > 1 && e < G.count; e++)
            any |= moreau->is_struck[G.column[e]];
    }
    return any;
}

/* Such an impact must act along the very constraints that the speeds obey. A kink before the step's
 * middle would add energy, and a bend would leave a slip for friction to act on. So all is taken at
 * the start, and the bend is left to the projection. */
static mg_status find_changes_at_start(mg_run *run, double h) {
    mg_moreau *moreau = run->steppers->moreau;
    mg_real *bend = run->contacts->multipliers;
    CLEAR(moreau->trend, run->model->speeds);
    find_geometry(run);
    TRY(find_middle_rates(run, 0));
    TRY(find_free_change(run, h));
    for (int row = 0; row < run->model->constraints; row++) {
        const mg_row G = mg_row_of(run, run->now, row);
        bend[row] = G.count > 1 ? -mg_row_times(G, moreau->change) : 0;
    }
    CLEAR(moreau->impulse, run->model->speeds);
    mg_solve(run, moreau->impulse, bend);
    for (int j = 0; j < run->model->speeds; j++)
        moreau->change[j] += moreau->impulse[j];
    return mg_step_contacts(run, h);
}

/* Leaves the step's end in `next`. */
static mg_status find_end(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    const mg_real *start = run->now->w.y;
    mg_real *end = run->next->w.y;
    find_geometry(run);
    TRY(find_middle_rates(run, h));
    TRY(find_free_change(run, h));
    TRY(mg_step_contacts(run, h));
    if (strikes_constraint(run))
        TRY(find_changes_at_start(run, h));
    if (m->constraints && moreau->listed_count)
        respond(run, h);
    const bool is_still = run->options.until_rest && !is_moving(run);
    for (int i = 0; i < m->states; i++)
        end[i] = start[i] + h * rates_of(run, run->probe)[i];
    for (int j = 0; j < m->speeds; j++) {
        end[m->speed_state[j]] = is_still ? 0 : start[m->speed_state[j]] + moreau->kicked[j];
        moreau->moved[j] -= h / 2 * moreau->trend[j]; /* which the middle's rates have already */
    }
    const mg_real *correction = mg_by_coordinates(run, run->probe, moreau->moved);
    for (int j = 0; j < m->coordinates; j++)
        end[j] += h * correction[j];
    mg_normalise_quaternions(m, end);
    return MG_OK;
}

/* Wakes the members that may touch on the way to where `next` is. */
static mg_status wake_members(mg_run *run, double h, bool may_sleep) {
    const int rows = run->model->solved_rows;
    mg_moreau *moreau = run->steppers->moreau;
    TRY(mg_wake_towards(run, run->next->w.y, h, h * moreau->fall, may_sleep));
    if (run->model->solved_rows > rows)
        CLEAR(moreau->last_force + rows, run->model->solved_rows - rows);
    return MG_OK;
}

/* The members are woken for the last step's motion. If this one's wakes more, it is solved again.
 */
static mg_status find_end_among_members(mg_run *run, double h) {
    mg_moreau *moreau = run->steppers->moreau;
    for (int i = 0; i < run->model->states; i++)
        run->next->w.y[i] = run->now->w.y[i] + h * moreau->last_rates[i];
    TRY(wake_members(run, h, true));
    for (int awake = -1; awake != run->slots->awake;) {
        awake = run->slots->awake;
        TRY(find_end(run, h));
        moreau->fall = 0;
        for (int j = 0; j < run->model->speeds; j++)
            moreau->fall = larger(mg_size(moreau->change[j]), moreau->fall);
        TRY(wake_members(run, h, false));
    }
    return MG_OK;
}

/* A spring that is too stiff overshoots from step to step. This goes by free motion's rates. */
static mg_status check_stability(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_real *rates = rates_of(run, run->probe);
    for (int j = 0; j < m->speeds; j++)
        rates[m->speed_state[j]] = moreau->change[j] / h;
    int largest = m->states - 1;
    for (int i = m->coordinates; i < m->states; i++)
        largest = mg_size(rates[i]) > mg_size(rates[largest]) ? i : largest;
    const double rate = mg_value(rates[largest]), last = mg_value(moreau->free_rates[largest]);
    const bool is_first_order = largest >= m->coordinates + m->speeds,
               turns = rate * last < 0 ||
                       (is_first_order && rate * mg_value(moreau->start_rates[largest]) < 0);
    COPY(moreau->free_rates, rates, m->states);
    moreau->overshoots =
        turns && fabs(rate) > UNSTABLE_GROWTH * fabs(last) ? moreau->overshoots + 1 : 0;
    return moreau->overshoots < UNSTABLE_STEPS ? MG_OK : fail(run, MG_UNSTABLE, largest, 0);
}

/* An acceleration is expected to go on as far as two steps agree on it, so an impact is not. */
static void remember(mg_run *run, const mg_real *rates) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    for (int j = 0; j < m->speeds; j++) {
        const mg_real a = rates[m->speed_state[j]], b = moreau->last_rates[m->speed_state[j]];
        moreau->trend[j] = mg_value(a * b) <= 0 ? 0 : mg_size(a) < mg_size(b) ? a : b;
    }
    COPY(moreau->last_force, moreau->next_force, m->solved_rows);
    moreau->has_last_forces = true;
    COPY(moreau->last_rates, rates, m->states);
}

/* Whether a position constraint misses by more than the step's motion could make it. */
static bool has_constraint_stepped(mg_run *run, mg_expansion *f, double h) {
    mg_real *speeds = run->steppers->moreau->moved;
    bool any = false;
    mg_compute_rows(run, f);
    mg_get_speeds(run, f->w.y, speeds);
    for (int row = 0; run->compiled->switches && row < run->model->constraints; row++) {
        const double speed = mg_size(f->w.velocity[row]) + mg_reach(mg_row_of(run, f, row), speeds);
        any |= run->model->row[row].holonomic && mg_size(f->w.position[row]) > 2 * h * speed &&
               mg_row_miss(run, f, row, true, CONSISTENT) > 1;
    }
    return any;
}

mg_status mg_solve_moreau_step(mg_run *run, double h, bool is_trial) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    mg_expansion *f = run->next;
    TRY(run->slots ? find_end_among_members(run, h) : find_end(run, h));
    f->w.time = just_before(run, moreau->end_time);
    if (m->constraints || m->invariants > m->quaternions) {
        mg_compute_own_values(run, f);
        mg_compute_errors(run, f);
        moreau->ends_off_constraints = has_constraint_stepped(run, f, h);
        TRY(moreau->ends_off_constraints ? MG_OK : mg_project(run, f));
    }
    for (int i = 0; i < m->states; i++) {
        FAIL_IF(!isfinite(mg_value(f->w.y[i])), MG_NOT_FINITE, i, 0);
        moreau->end[i] = f->w.y[i];
        moreau->mean_rates[i] = (f->w.y[i] - run->now->w.y[i]) / h;
    }
    if (is_trial)
        return MG_OK;
    TRY(check_stability(run, h));
    remember(run, moreau->mean_rates);
    return MG_OK;
}

void mg_move_along_step(mg_run *run, mg_expansion *f, double part) {
    const mg_moreau *moreau = run->steppers->moreau;
    const mg_expansion *now = run->now;
    f->w.time = part == 1 ? moreau->end_time : mg_wide_add(now->w.time, part * now->unit);
    mg_move_forces(run, f, 0);
    if (part == 1) {
        COPY(f->w.y, moreau->end, run->model->states);
        return;
    }
    mg_states_at(run, 1, part, f->w.y);
    /* Impacts come at the end, so an event that drops the rest of the step leaves them whole. */
    for (int j = 0; j < run->model->speeds; j++) {
        const int i = run->model->speed_state[j];
        f->w.y[i] = moreau->is_struck[j] ? now->w.y[i] : f->w.y[i];
    }
}
