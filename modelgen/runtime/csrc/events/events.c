/* The user's events: their sides, and their impacts and resets. */
#include "events.h"

#define ZENO_EVENTS 3 /* resets in a row that never leave the guard's error */

typedef struct mg_event {
    int side; /* of zero; 0 until that is known */
    int settled_side; /* of one on a force: when the modes last held, unless it has fired since */
    bool due, has_jumped;
    /* At the last crossing: its value, and its side unless it crossed too. Whatever happened there,
     * it keeps that side if its value has not jumped. */
    double last_value;
    int last_side;
    int grazes; /* resets in a row that never left the guard's error */
    double time_tangent; /* of the time at which it is due */
    long long fired; /* so far in the run */
    long long undecided_at; /* the last instant at which it had no side */
} mg_event;

mg_status mg_lay_out_events(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->events, 1);
    mg_events *events = run->events;
    TAKE(events->event, m->events);
    TAKE(events->moved_at, m->speeds);
    TAKE(events->nudge.y, MG_PAD(m->states));
    TAKE_EACH(m->states, &events->state_before, &events->old_state, &events->new_state);
    TAKE(events->new_parameters, m->params);
    TAKE(events->named, m->states);
    TAKE(events->clocks, m->events);
    return mg_lay_out_sides(run);
}

void mg_restart_events(mg_run *run) {
    CLEAR(run->events->event, run->model->events);
    CLEAR(run->events->moved_at, run->model->speeds);
    run->events->futile_flips = 0;
    run->events->changed_at = 1;
    run->events->nudge.allowed = false;
    mg_restart_clocks(run);
}

void mg_forget_event_sides(mg_run *run) {
    for (int i = 0; i < run->model->events; i++)
        run->events->event[i].side = 0;
}

/* An event with no side takes the one that its guard is on or heading for. So neither a start on
 * zero nor a jump across it fires. */
void mg_decide_events(mg_run *run, double window) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    for (int i = 0; i < m->events; i++) {
        mg_event *e = &run->events->event[i];
        const int g = m->contacts + i;
        if (m->event[i].is_on_force && run->now->is_mean) /* each fixed step is a jump */
            e->side = e->last_side = 0;
        if (e->side * mg_value(w->guard[g]) < -DEEP * error_of(run->now, g))
            e->side = 0;
        if (e->side == 0 && fabs(mg_value(w->guard[g]) - e->last_value) <= mg_value(w->error[g]))
            e->side = e->last_side;
        e->last_side = 0;
        if (e->side == 0) {
            e->side = mg_leading_sign(run, g, window);
            e->undecided_at = run->contacts->instant;
        }
        mg_bound(w, g, e->side);
        if (fabs(guard_of(run->now, g)) > APART * error_of(run->now, g))
            e->grazes = 0;
    }
}

void mg_find_jumped_events(mg_run *run, mg_crossing *x) {
    const mg_model *m = run->model;
    for (int i = 0; m->senses_forces && i < m->events; i++) {
        mg_event *e = &run->events->event[i];
        e->has_jumped = m->event[i].is_on_force && e->settled_side && e->side != e->settled_side;
        if (e->has_jumped)
            *x = (mg_crossing){GUARD, m->contacts + i, -(e->side = e->settled_side), .at = 0};
        e->settled_side = e->side;
    }
}

double mg_guard_change(const mg_run *run, const mg_expansion *f, int guard, double at) {
    return mg_value(mg_guard_at(run, f, guard, at).slope) * run->typical_step / fabs(f->unit);
}

/* That of the crossing's own time. But an event's jump strikes any contact that lands with it. */
static double tangent_after_events(const mg_run *run, const mg_crossing *x,
                                   const mg_expansion *there) {
    const mg_model *m = run->model;
    const bool is_event =
        x->trigger == INPUT || (x->trigger == GUARD && m->guard[x->index].kind == MG_GUARD_EVENT);
    double tangent =
        x->at > 0 && !is_event ? mg_tangent(there->w.time.high + there->w.time.low) : NAN;
    if (x->at == 0 && x->trigger == GUARD && !x->captured && !is_event &&
        m->guard[x->index].kind <= MG_GUARD_STAIR)
        tangent = mg_time_tangent(run, x);
    for (int i = 0; is_event && isnan(tangent) && i < m->contacts; i++) {
        const mg_crossing landing = {GUARD, i, -1, x->at, .error = error_of(there, i)};
        if (contact_at(run, i)->state == OPEN &&
            mg_guard_change(run, run->now, i, x->at) < -APART * landing.error)
            tangent = mg_time_tangent(run, &landing);
    }
    return tangent;
}

/* Any event that crosses within its error of this crossing fires with it. */
void mg_mark_due_events(mg_run *run, const mg_crossing *x, const mg_expansion *there) {
    const mg_model *m = run->model;
    for (int i = 0; i < m->events; i++) {
        mg_event *e = &run->events->event[i];
        const int g = m->contacts + i;
        const double error = error_of(there, g);
        e->due = x->trigger == GUARD && x->index == g;
        if (!e->due && e->side && e->side * guard_of(there, g) <= error)
            e->due = e->side * mg_guard_change(run, run->now, g, x->at) < -error;
        if (e->grazes && mg_size(mg_guard_at(run, run->now, g, x->at / 2).value) > APART * error)
            e->grazes = 0; /* though something else ends the step, just short of its own crossing */
        e->last_value = guard_of(there, g);
        const bool is_undecided = x->at == 0 && e->undecided_at == run->contacts->instant;
        e->last_side = e->due || is_undecided || e->has_jumped ? 0 : e->side;
        e->due = (e->due && !is_undecided) || e->has_jumped;
        e->settled_side *= !e->due;
        e->has_jumped = false;
        if (MG_IS_DUAL)
            e->time_tangent =
                m->event[i].is_clock
                    ? run->events->clocks[i].count * mg_tangent(run->events->clocks[i].period)
                    : mg_time_tangent(run,
                                      &(mg_crossing){GUARD, g, -e->side, x->at, .error = error});
        if (m->event[i].is_clock)
            e->due = mg_take_tick(run, i, time_of(there));
    }
    if (MG_IS_DUAL)
        run->events->time_tangent = tangent_after_events(run, x, there);
}

/* A coordinate that is not the integral of one speed counts as moving them all. */
static void note_moved(mg_run *run, const bool *named) {
    const mg_model *m = run->model;
    bool any_coordinate = false;
    for (int j = 0; j < m->coordinates; j++)
        any_coordinate |= named[j];
    for (int j = 0; j < m->speeds; j++) {
        if (named[m->speed_state[j]] ||
            (m->speeds_are_velocities ? j < m->coordinates && named[j] : any_coordinate))
            run->events->moved_at[mg_mechanism_of(run, j)] = run->contacts->instant;
    }
}

bool mg_would_move_rows(const mg_run *run, const mg_real *p) {
    bool any = false;
    for (int i = 0; i < run->model->params; i++)
        any |= run->model->moves_rows[i] && p[i] != run->now->w.p[i];
    return any;
}

mg_status mg_load_state(mg_run *run, const mg_real *p) {
    const mg_model *m = run->model;
    mg_events *events = run->events;
    mg_real *y = run->now->w.y;
    for (int i = 0; i < m->states; i++)
        FAIL_IF(!isfinite(mg_value(events->new_state[i])), MG_NOT_FINITE, i, 1);
    TRY(mg_end_bridges(run));
    COPY(events->old_state, y, m->states);
    bool moves = run->contacts->is_starting || mg_would_move_rows(run, p);
    for (int i = 0; i < m->states; i++) {
        events->named[i] = mg_value(events->new_state[i]) != UNSET;
        y[i] = events->named[i] ? events->new_state[i] : y[i];
        moves |= events->named[i];
    }
    mg_note_change(run);
    const bool has_new_parameters = mg_set_parameters(run, p);
    events->nudge.allowed = false;
    TRY(mg_check_assumptions(run, run->now, false));
    if (!(run->contacts->has_jumped |= moves))
        return MG_OK;
    run->dynamics->held_at = NULL;
    mg_normalise_quaternions(m, y);
    note_moved(run, events->named);
    mg_note_sizes(run);
    run->dynamics->singular.time_to = 0;
    run->dynamics->halt.rank = -1;
    if (has_new_parameters)
        mg_forget_boxes(run);
    TRY(mg_wake_here(run));
    if (m->contacts)
        TRY(mg_load_friction(run));
    mg_refresh_switches(run);
    TRY(mg_follow_constraints(run, events->named, events->old_state));
    return isinf(run->report.next_tick) ? MG_OK : mg_set_clocks(run);
}

/* Returns whether the event has an impact, and notes the mechanisms that it moves. */
static bool has_impact(mg_run *run, int event) {
    const mg_model *m = run->compiled;
    bool found = false;
    for (int row = m->solved_rows; row < first_invariant(run); row++) {
        found |= m->row[row].owner == event;
        for (int e = m->by_speeds.start[row];
             m->row[row].owner == event && e < m->by_speeds.start[row + 1]; e++)
            run->events->moved_at[mg_mechanism_of(run, m->by_speeds.column[e])] =
                run->contacts->instant;
    }
    return found;
}

/* The event is logged with the state that its jump leaves, and before any impacts in that. */
static mg_status fire(mg_run *run, int index, bool *jumped) {
    const mg_model *m = run->model;
    const mg_event_info *info = &m->event[index];
    mg_work *w = &run->now->w;
    const mg_events *events = run->events;
    mg_jump jump = {.event = has_impact(run, index) ? info : NULL};
    TRY(mg_retime(run, events->event[index].time_tangent));
    COPY(events->state_before, w->y, m->states);
    if (*jumped && !run->contacts->has_jumped) /* the values have yet to take in new forces */
        mg_refresh_switches(run);
    if (jump.event)
        TRY(info->resets ? mg_make_jump(run, &jump) : mg_solve_jump(run, &jump));
    if (info->resets) {
        for (int i = 0; i < m->states; i++)
            events->new_state[i] = UNSET;
        COPY(events->new_parameters, w->p, m->params);
        if (jump.event)
            mg_compute_values(run, run->now);
        m->reset(w, index, events->new_state, events->new_parameters);
        TRY(mg_load_state(run, events->new_parameters));
        jump = (mg_jump){.named = events->named};
        TRY(run->contacts->has_jumped ? mg_solve_jump(run, &jump) : MG_OK);
    }
    mg_status status = mg_log_event(run, m->contacts + index, MG_EVENT, events->state_before, NULL);
    if (run->contacts->is_jumping) {
        TRY(mg_finish_jump(run, &jump));
        mg_refresh_switches(run);
    }
    *jumped |= jump.event || jump.named;
    const bool ends = info->terminal && ++events->event[index].fired % info->terminal == 0;
    return status == MG_OK && ends ? fail(run, MG_STOPPED, m->contacts + index, 0) : status;
}

static mg_status fire_due_events(mg_run *run, const mg_crossing *x, bool *jumped) {
    const mg_model *m = run->model;
    for (int i = 0; i < m->events; i++) {
        mg_event *e = &run->events->event[i];
        const bool is_met = e->due && m->event[i].direction != e->side;
        const double applies = is_met ? m->event_applies(&run->now->w, i) : 0;
        FAIL_IF(isnan(applies), MG_WHEN_UNDEFINED, m->contacts + i, 0);
        e->due = applies != 0;
        if (e->due && m->event[i].resets && x->trigger == GUARD && x->index == m->contacts + i) {
            e->grazes = x->grazed ? e->grazes + 1 : 0;
            FAIL_IF(e->grazes >= ZENO_EVENTS, MG_ZENO, x->index, 0);
        }
    }
    int stopper = -1;
    for (int i = 0; i < m->events; i++) {
        const mg_status status = run->events->event[i].due ? fire(run, i, jumped) : MG_OK;
        if (status == MG_STOPPED && stopper < 0)
            stopper = run->report.culprit;
        if (status != MG_OK && status != MG_STOPPED)
            return status;
    }
    return stopper < 0 ? MG_OK : fail(run, MG_STOPPED, stopper, 0);
}

mg_status mg_fire_events(mg_run *run, const mg_crossing *x, bool *jumped) {
    const mg_model *m = run->model;
    const bool is_event = x->trigger == GUARD && m->guard[x->index].kind == MG_GUARD_EVENT;
    mg_event *crossed = is_event ? &run->events->event[x->index - m->contacts] : NULL;
    const bool in_passing = crossed && !crossed->due;
    TRY(fire_due_events(run, x, jumped));
    mg_forget_event_sides(run);
    if (in_passing)
        crossed->side = x->side;
    return MG_OK;
}
