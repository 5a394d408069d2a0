/* What a live page's worker calls: one run, which it advances, samples and changes. */
#include <limits.h>
#include <string.h>

#include "system.h"

#define EXPORT(name) __attribute__((export_name(#name))) name

/* A sample is the time, the states, their rates, the outputs and the forces. */
enum { STATES = 1, RATES = STATES + MG_STATES, OUTPUTS = RATES + MG_STATES };
enum { FORCES = OUTPUTS + MG_OUTPUT_COUNT, WIDTH = FORCES + MG_FORCE_COUNT };

static mg_run *run;
static double initial[MG_STATES], params[MG_PARAMS + 1], row[WIDTH];

static mg_report *report(void) { return mg_report_of(run); }

void EXPORT(create)(void) {
    run = mg_create_system();
    memcpy(params, mg_default_params, MG_PARAMS * sizeof *params);
    for (int i = 0; i < MG_STATES; i++)
        initial[i] = NAN;
}

/* These two come before `start`. */
void EXPORT(set_start)(int index, double value) { initial[index] = value; }
void EXPORT(set_param)(int index, double value) { params[index] = value; }

mg_status EXPORT(start)(void) {
    mg_options options = mg_default_options();
    options.max_events = LLONG_MAX;
    return run ? mg_start(run, 0, initial, params, &options) : MG_NO_MEMORY;
}

/* Changes one parameter in mid-run. Events may have reset the others. */
mg_status EXPORT(change_param)(int index, double value) {
    double y[MG_STATES];
    memcpy(y, report()->y, sizeof y);
    memcpy(params, report()->p, MG_PARAMS * sizeof *params);
    params[index] = value;
    return mg_set(run, y, params);
}

mg_status EXPORT(advance)(double to, long steps) { return mg_advance(run, to, steps); }

const double *EXPORT(sample)(void) {
    memset(row, 0, sizeof row);
    report()->samples = (mg_samples){.ends_with_sample = 1,
                                     .t = row,
                                     .y = row + STATES,
                                     .rates = row + RATES,
                                     .outputs = row + OUTPUTS,
                                     .forces = row + FORCES};
    mg_take_last_sample(run);
    report()->samples = (mg_samples){0};
    return row;
}

int EXPORT(sample_width)(void) { return WIDTH; }
double EXPORT(time_reached)(void) { return report()->t; }
int EXPORT(culprit)(void) { return report()->culprit; }
const char *EXPORT(status_text)(mg_status status) { return mg_status_text(status); }

/* The events since `forget_events`, each a row of the log. */
int EXPORT(event_count)(void) { return (int)report()->event_log.count; }
const double *EXPORT(event)(int index) {
    return report()->event_log.rows + index * report()->event_log.width;
}
void EXPORT(forget_events)(void) { report()->event_log.count = 0; }
