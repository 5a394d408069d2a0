/* The user's events: their sides, and their impacts and resets. */
#include "boxes.h"
#include "modes.h"

typedef struct {
    int side; /* of zero; 0 until that is known */
    bool due;
    /* At the last crossing: its value, and its side unless it crossed too. Whatever happened there,
     * it keeps that side if its value has not jumped. */
    double last_value;
    int last_side;
    int grazes;             /* resets in a row that never left the guard's error */
    long long fired;        /* so far in the run */
    long long undecided_at; /* the last instant at which it had no side */
} mg_event;

typedef struct mg_events {
    mg_event *event;

    /* Scratch. */
    mg_real *state_before, *new_state, *new_parameters;
    bool *changed; /* for each state */
    int *rows;
} mg_events;

mg_status mg_lay_out_events(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->modes->events, 1);
    mg_events *events = run->modes->events;
    TAKE(events->event, m->events);
    TAKE(events->state_before, m->states);
    TAKE(events->new_state, m->states);
    TAKE(events->new_parameters, m->params);
    TAKE(events->changed, m->states);
    TAKE(events->rows, m->rows);
    return mg_lay_out_clocks(run);
}

void mg_restart_events(mg_run *run) {
    CLEAR(run->modes->events->event, run->model->events);
    run->modes->moved_at = run->modes->instant;
    mg_restart_clocks(run);
}

void mg_forget_event_sides(mg_run *run) {
    for (int i = 0; i < run->model->events; i++)
        run->modes->events->event[i].side = 0;
}

/* An event with no side takes the one that its guard is on or heading for. So neither a start on
 * zero nor a jump across it fires. */
void mg_decide_events(mg_run *run, double window) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    for (int i = 0; i < m->events; i++) {
        mg_event *e = &run->modes->events->event[i];
        const int g = m->contacts + i;
        if (e->side * mg_value(w->guard[g]) < -DEEP * mg_value(run->now->w.error[g]))
            e->side = 0;
        if (e->side == 0 && fabs(mg_value(w->guard[g]) - e->last_value) <= mg_value(w->error[g]))
            e->side = e->last_side;
        e->last_side = 0;
        if (e->side == 0) {
            e->side = mg_leading_sign(run, g, window);
            e->undecided_at = run->modes->instant;
        }
        w->lower[g] = e->side > 0 ? 0 : -INFINITY;
        w->upper[g] = e->side < 0 ? 0 : INFINITY;
    }
}

/* Any event that crosses within its error of this crossing fires with it. */
void mg_mark_due_events(mg_run *run, const mg_crossing *x, const mg_expansion *there) {
    const mg_model *m = run->model;
    const mg_expansion *f = run->now;
    for (int i = 0; i < m->events; i++) {
        mg_event *e = &run->modes->events->event[i];
        const int g = m->contacts + i;
        const double error = mg_value(there->w.error[g]);
        e->due = x->trigger == GUARD && x->index == g;
        if (!e->due && e->side && e->side * mg_value(there->w.guard[g]) <= error) {
            double c[MG_MAX_ORDER + 1], slope;
            for (int k = 0; k <= f->order; k++)
                c[k] = mg_value(f->w.guard[k * MG_PAD(m->guards) + g]);
            mg_polynomial_at(c, f->order, x->at, &slope);
            e->due = e->side * slope * run->typical_step < -error * fabs(f->unit);
        }
        e->last_value = mg_value(there->w.guard[g]);
        e->last_side =
            e->due || (x->at == 0 && e->undecided_at == run->modes->instant) ? 0 : e->side;
        if (x->at == 0 && e->undecided_at == run->modes->instant)
            e->due = false;
        if (m->event[i].is_clock)
            e->due = mg_take_tick(run, i, time_of(there));
    }
}

bool mg_is_any_event_due(const mg_run *run) {
    bool due = false;
    for (int i = 0; i < run->model->events; i++)
        due |= run->modes->events->event[i].due;
    return due;
}

mg_status mg_load_state(mg_run *run, const mg_real *y, const mg_real *p) {
    const mg_model *m = run->model;
    mg_expansion *f = run->now;
    for (int i = 0; i < m->states; i++) {
        if (!isfinite(mg_value(y[i])))
            return fail(run, MG_NOT_FINITE, i, 1);
    }
    for (int i = 0; i < m->states; i++)
        run->modes->events->changed[i] = y[i] != f->w.y[i];
    COPY(f->w.y, y, m->states);
    if (mg_set_parameters(run, p))
        mg_forget_boxes(run);
    if (m->contacts)
        TRY(mg_load_friction(run));
    TRY(mg_assemble(run, f, run->modes->events->changed));
    if (isinf(run->report.next_tick))
        return MG_OK;
    mg_refresh_switches(run, f);
    return mg_set_clocks(run);
}

static mg_status strike(mg_run *run, int event, bool *jumped) {
    const mg_model *m = run->model;
    int *rows = run->modes->events->rows, count = 0;
    for (int row = 0; row < m->rows; row++) {
        if (row < m->constraints ||
            (m->row[row].kind == MG_ROW_IMPACT && m->row[row].owner == event))
            rows[count++] = row;
    }
    if (count == m->constraints)
        return MG_OK;
    TRY(mg_factor(run, run->now, rows, count, false));
    mg_stop_rows(run, run->now, rows, count);
    *jumped = true;
    return MG_OK;
}

static mg_status fire(mg_run *run, int index, bool *jumped) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    const mg_events *events = run->modes->events;
    COPY(events->state_before, w->y, m->states);
    TRY(strike(run, index, jumped));
    if (m->event[index].resets) {
        mg_real *y = events->new_state, *p = events->new_parameters;
        COPY(y, w->y, m->states);
        COPY(p, w->p, m->params);
        m->reset(w, index, y, p);
        run->modes->nudge.allowed = false;
        TRY(mg_load_state(run, y, p));
        mg_refresh_switches(run, run->now);
        *jumped = true;
    }
    if (m->event[index].moves)
        run->modes->moved_at = run->modes->instant;
    TRY(mg_log_event(run, m->contacts + index, MG_EVENT, events->state_before, NULL));
    const int terminal = m->event[index].terminal;
    return terminal && ++events->event[index].fired % terminal == 0
               ? fail(run, MG_STOPPED, m->contacts + index, 0)
               : MG_OK;
}

static mg_status fire_due_events(mg_run *run, const mg_crossing *x, bool *jumped) {
    const mg_model *m = run->model;
    for (int i = 0; i < m->events; i++) {
        mg_event *e = &run->modes->events->event[i];
        e->due = e->due && m->event[i].direction != e->side && m->event_applies(&run->now->w, i);
        if (e->due && m->event[i].resets && x->trigger == GUARD && x->index == m->contacts + i) {
            e->grazes = x->grazed ? e->grazes + 1 : 0;
            if (e->grazes >= ZENO_EVENTS)
                return fail(run, MG_ZENO, x->index, 0);
        }
    }
    int stopper = -1;
    for (int i = 0; i < m->events; i++) {
        const mg_status status = run->modes->events->event[i].due ? fire(run, i, jumped) : MG_OK;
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
    mg_event *crossed = is_event ? &run->modes->events->event[x->index - m->contacts] : NULL;
    const bool in_passing = crossed && !crossed->due;
    TRY(fire_due_events(run, x, jumped));
    mg_forget_event_sides(run);
    if (in_passing)
        crossed->side = x->side;
    return MG_OK;
}
