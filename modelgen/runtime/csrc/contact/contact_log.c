/* Logs contacts that come to rest, lift off, stick and slip. */
#include "contact.h"

static bool stays_within(const mg_run *run, int guard, bool either_side) {
    const double limit = FLAT * error_of(run->now, guard),
                 start = run->detector->hull.control[guard],
                 end = hull_ends(run, &run->detector->hull)[guard];
    return end <= limit && larger(start, run->detector->hull.high[guard]) <= limit &&
           (!either_side || smaller(smaller(start, end), run->detector->hull.low[guard]) >= -limit);
}

/* A window can be too short to show that a gap is in the midst of a clear hop. */
static bool hops(mg_run *run, int contact) {
    const mg_slopes s = mg_guard_at(run, run->now, contact, 0);
    const double room = FLAT * error_of(run->now, contact) - mg_value(s.value);
    mg_compute_rows(run, run->now);
    return fabs(mg_separation(run, contact_at(run, contact))) > 1 &&
           mg_value(s.slope * s.slope) > -4 * mg_value(s.half_curvature) * room;
}

/* In a stiff run the steps after a change of mode can be too short to show a gap or a slip growing.
 * One that shows later, with nothing in between, dates from that change. */
static void date_from_last_change(mg_run *run) {
    mg_last_change *last = &run->contacts->last_change;
    const mg_log *log = &run->report.event_log;
    const int n = run->model->states;
    if (!run->report.implicit_steps || !run->options.keep_events || run->contacts->stalls ||
        mg_value(last->time) != run->contacts->stalled_at || last->events + 1 != run->report.events)
        return;
    mg_real *row = log->rows + (log->count - 1) * log->width;
    row[MG_LOG_TIME] = last->time;
    COPY(row + MG_LOG_STATES, last->y, n);
    COPY(row + MG_LOG_STATES + n, last->y, n);
    last->events++;
}

static void note_last_change(mg_run *run) {
    mg_last_change *last = &run->contacts->last_change;
    last->time = run->now->w.time.high + run->now->w.time.low;
    last->events = run->report.events;
    COPY(last->y, run->now->w.y, run->model->states);
}

mg_status mg_log_contact_changes(mg_run *run) {
    const bool all_free =
        !run->active->closed_count && !run->active->bridging_count && !run->contacts->any_rests;
    if (!run->model->contacts || (all_free && !run->detector->any_near))
        return MG_OK;
    run->contacts->any_rests = false;
    const double *room = run->detector->hull.room;
    for (int i = 0, count = run->model->contacts; i < count; i++) {
        if (all_free && room[i] > 0)
            continue;
        mg_contact *c = contact_at(run, i);
        run->contacts->any_rests |= c->is_bridging;
        if (c->is_bridging)
            continue;
        struct mg_contact_history *logged = &c->past;
        const bool closed =
            c->state == CLOSED || (c->state == OPEN && stays_within(run, i, !logged->rests) &&
                                   (logged->rests || !hops(run, i)));
        const bool was_closed = logged->rests, silent = logged->as_started;
        logged->rests = closed;
        run->contacts->any_rests |= closed;
        logged->as_started = false;
        if (!closed && !was_closed)
            continue;
        const int slipped = logged->slip;
        if (closed && c->has_friction && (c->state == CLOSED || !was_closed)) {
            bool moves = false;
            for (int a = 0; c->state == CLOSED && c->slip && a < c->tangents; a++)
                moves |= c->turning || !stays_within(run, c->slip_guard + a, true);
            logged->slip = moves ? c->slip : 0;
        }
        if (silent || (closed == was_closed && slipped == logged->slip))
            continue;
        const mg_event_kind kind = closed != was_closed ? (closed ? MG_REST : MG_LIFTOFF)
                                   : logged->slip       ? MG_SLIP
                                                        : MG_STICK;
        TRY(mg_log_event(run, i, kind, run->now->w.y, NULL));
        if (kind == MG_LIFTOFF || kind == MG_SLIP)
            date_from_last_change(run);
    }
    if (run->report.implicit_steps && run->contacts->stalls)
        note_last_change(run);
    return MG_OK;
}
