/* The logs of events and of steps. */
#include "record.h"

#include <stdlib.h>

#define FIRST_CAPACITY 64

mg_status mg_lay_out_recorder(mg_run *run) {
    const int n = MG_PAD(run->model->states);
    TAKE(run->recorder, 1);
    TAKE_EACH(n, &run->recorder->slope, &run->report.y);
    TAKE(run->report.lowest, n);
    TAKE(run->report.highest, n);
    run->report.p = run->now->w.p;
    run->report.event_log.width = MG_LOG_STATES + 2 * run->model->states;
    return MG_OK;
}

void mg_restart_recorder(mg_run *run, double t) {
    mg_report *report = &run->report;
    report->t = t;
    report->is_on_switch = false;
    report->steps = report->rejected = report->events = report->bridges = 0;
    report->event_log.count = report->step_log.count = 0;
    report->step_log.capacity = 0; /* it counts rows, and this run's may be wider */
    report->samples = (mg_samples){0};
    for (int i = 0; i < run->model->states; i++)
        report->lowest[i] = INFINITY, report->highest[i] = -INFINITY;
    run->recorder->stops_seen = 0;
}

/* A sign is lost only beyond the errors of the state's largest size, and of any modeless step. */
mg_status mg_note_extremes(mg_run *run) {
    const mg_report *report = &run->report;
    const mg_real *restrict states = run->now->w.y;
    double *restrict lowest = report->lowest, *restrict highest = report->highest;
    for (int i = 0, count = run->model->states; i < count; i++) {
        lowest[i] = smaller(mg_value(states[i]), lowest[i]);
        highest[i] = larger(mg_value(states[i]), highest[i]);
    }
    for (int i = 0; run->model->sign && i < run->model->states; i++) {
        const double y = mg_value(states[i]);
        if (run->model->sign[i] * y >= 0)
            continue;
        const double range = highest[i] - lowest[i],
                     travel = run->now->is_mean ? mg_size(rates_of(run, run->now)[i]) : 0,
                     relative = run->now->is_mean ? WEDGE_ANGLE : larger(run->rtol, CONSISTENT);
        FAIL_IF(range && fabs(y) > JUMPED * (run->atol[i] + relative * range + travel),
                MG_SIGN_CHANGED, i, y);
    }
    return MG_OK;
}

static mg_real *append(mg_log *log) {
    if (log->count == log->capacity) {
        const long long capacity = log->capacity ? log->capacity * 3 / 2 : FIRST_CAPACITY;
        mg_real *rows = realloc(log->rows, (size_t)capacity * (size_t)log->width * sizeof *rows);
        if (!rows)
            return NULL;
        log->rows = rows;
        log->capacity = capacity;
    }
    return log->rows + log->count++ * log->width;
}

mg_status mg_log_event(mg_run *run, int source, mg_event_kind kind, const mg_real *before,
                       const mg_impulse *impulse) {
    const int n = run->model->states, public_source = mg_public_guard(run, source);
    FAIL_IF(run->report.events == run->options.max_events, MG_TOO_MANY_EVENTS, source, 0);
    if (run->options.keep_events) {
        mg_real *row = append(&run->report.event_log);
        if (!row)
            return MG_NO_MEMORY;
        row[MG_LOG_TIME] = run->now->w.time.high + run->now->w.time.low;
        row[MG_LOG_SOURCE] = public_source;
        row[MG_LOG_KIND] = (int)kind;
        row[MG_LOG_IMPULSE] = impulse ? impulse->normal : 0;
        row[MG_LOG_FRICTION] = impulse ? impulse->friction : 0;
        COPY(row + MG_LOG_STATES, before, n);
        COPY(row + MG_LOG_STATES + n, run->now->w.y, n);
    }
    run->report.events++;
    const mg_options *options = &run->options;
    const bool counted =
        options->stop_count && public_source == options->stop_source && kind <= MG_EVENT;
    FAIL_IF(counted && ++run->recorder->stops_seen == options->stop_count, MG_STOPPED, source, 0);
    return MG_OK;
}

mg_status mg_log_step(mg_run *run) {
    const mg_expansion *f = run->now;
    const int n = run->model->states;
    mg_real *row = append(&run->report.step_log);
    if (!row)
        return MG_NO_MEMORY;
    CLEAR(row, run->report.step_log.width);
    row[0] = time_of(f);
    row[1] = f->unit;
    const mg_real shift = units_to(f, time_of(f)); /* the start is kept as one double */
    for (int k = 0; k <= f->order; k++) {
        const mg_real *c = f->w.y + k * MG_PAD(n);
        for (int i = 0; i < n; i++)
            row[2 + k * n + i] = c[i] + (k < f->order ? (k + 1) * shift * c[MG_PAD(n) + i] : 0);
    }
    return MG_OK;
}
