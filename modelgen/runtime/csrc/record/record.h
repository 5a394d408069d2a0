/* What a run keeps: events, samples, and for dense output its steps. None of it affects a step. */
#pragma once

#include "broadphase.h"

typedef struct {
    mg_real normal, friction;
} mg_impulse;

typedef struct mg_recorder {
    int stops_seen; /* occurrences of the options' `stop_source` */
    mg_real *slope; /* scratch */
} mg_recorder;

/* record.c */
mg_status mg_lay_out_recorder(mg_run *run);
void mg_restart_recorder(mg_run *run, double t);
/* Logs the present state as that after the event. `impulse` is null for all but impacts. */
mg_status mg_log_event(mg_run *run, int source, mg_event_kind kind, const mg_real *before,
                       const mg_impulse *impulse);
/* Logs the present expansion's polynomials. */
mg_status mg_log_step(mg_run *run);
/* Widens the report's range of each state to include the present one, which must keep its sign. */
mg_status mg_note_extremes(mg_run *run);

/* samples.c: from the present expansion's polynomials. */
/* Takes the samples due before `length`, or with `inclusive` up to it. */
void mg_take_samples(mg_run *run, double length, bool inclusive);
/* Takes some of the samples of a step that has very many. Returns whether it did. */
bool mg_take_early_samples(mg_run *run, double length);

MG_INLINE bool mg_has_sample_before(const mg_run *run, double length) {
    const mg_samples *s = &run->report.samples;
    return s->count < s->wanted && mg_value(units_to(run->now, s->t[s->count])) < length;
}
