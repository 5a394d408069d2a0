/* Clocks, which are events at each whole multiple of a period, and held inputs. The next tick of
 * either is a stop time of the loop. A clock's is a count times its period, so it never drifts. */
#include "events.h"

#define SHORTEST_PERIOD (8 * TICK_ROUNDING) /* of the time: shorter ones cannot be told apart */

static bool has_passed(const mg_run *run, const mg_clock *c, double t) {
    return mg_has_reached(run, t, c->count * mg_value(c->period));
}

/* Its time, its parameter and its value; or null. */
static const double *next_input(const mg_run *run) {
    const long long taken = run->events->inputs_taken;
    return taken < run->options.input_count ? run->options.inputs + 3 * taken : NULL;
}

static void find_next_tick(mg_run *run) {
    const int direction = run->options.direction;
    mg_events *events = run->events;
    events->tick = next_input(run) ? *next_input(run) : direction * INFINITY;
    events->ticking = -1;
    for (int i = 0; i < run->model->events; i++) {
        const mg_real tick = events->clocks[i].count * events->clocks[i].period;
        if (run->model->event[i].is_clock && direction * mg_value(tick - events->tick) < 0)
            events->tick = tick, events->ticking = i;
    }
    run->report.next_tick = mg_value(events->tick);
}

void mg_restart_clocks(mg_run *run) {
    CLEAR(run->events->clocks, run->model->events);
    run->events->inputs_taken = 0;
    run->events->tick = run->report.next_tick = run->options.direction * INFINITY;
}

mg_status mg_set_clocks(mg_run *run) {
    const mg_model *m = run->model;
    const double t = time_of(run->now);
    for (int i = 0; i < m->events; i++) {
        if (!m->event[i].is_clock)
            continue;
        mg_clock *c = &run->events->clocks[i];
        const mg_real period = run->now->w.guard[m->contacts + i];
        if (!(mg_value(period) > SHORTEST_PERIOD * fabs(t) && mg_value(period) < INFINITY))
            return fail(run, MG_BAD_PERIOD, m->contacts + i, mg_value(period));
        const bool changed = mg_value(period) != mg_value(c->period);
        c->period = period;
        if (!changed)
            continue;
        c->count = floor(t / mg_value(period));
        while (has_passed(run, c, t))
            c->count += run->options.direction;
    }
    find_next_tick(run);
    return MG_OK;
}

bool mg_take_inputs(mg_run *run) {
    mg_events *events = run->events;
    const long long before = events->inputs_taken;
    for (const double *row;
         (row = next_input(run)) && mg_has_reached(run, time_of(run->now), *row);) {
        if (events->inputs_taken++ == before)
            COPY(events->new_parameters, run->now->w.p, run->model->params);
        events->new_parameters[(int)row[1]] = row[2];
    }
    if (events->inputs_taken > before)
        find_next_tick(run);
    return events->inputs_taken > before;
}

bool mg_take_tick(mg_run *run, int event, double t) {
    mg_clock *c = &run->events->clocks[event];
    if (!has_passed(run, c, t))
        return false;
    c->count += run->options.direction;
    find_next_tick(run);
    return true;
}
