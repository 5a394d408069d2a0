/* Runs the model from its defaults to t = 10, and prints each event's time, kind and name. */
#include <limits.h>
#include <stdio.h>

#include "system.h"

#define END_TIME 10.0

static void print_events(const mg_log *log) {
    for (long long i = 0; i < log->count; i++) {
        const double *row = log->rows + i * log->width;
        printf("%.12f %s %s\n", row[MG_LOG_TIME], mg_event_kind_names[(int)row[MG_LOG_KIND]],
               mg_source_names[(int)row[MG_LOG_SOURCE]]);
    }
}

int main(void) {
    double initial[MG_STATES];
    for (int i = 0; i < MG_STATES; i++)
        initial[i] = NAN; /* the model's own start value */
    const mg_options options = mg_default_options();
    mg_run *run = mg_create_system();
    if (!run)
        return 1;
    mg_status status = mg_start(run, 0, initial, mg_default_params, &options);
    if (status == MG_OK)
        status = mg_advance(run, END_TIME, LONG_MAX);

    /* The report also has the time reached, `t`, and the state there, `y`. */
    const mg_report *report = mg_report_of(run);
    print_events(&report->event_log);
    const int failed = status >= MG_NO_MEMORY;
    if (failed)
        fprintf(stderr, "The run failed at t = %.12g. %s\n", report->t, mg_status_text(status));
    mg_destroy(run);
    return failed;
}
