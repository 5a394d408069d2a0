/* The top layer: the calls of engine.h, and the loop that drives every stepper. */
#pragma once

#include "steppers.h"

typedef struct mg_drive {
    mg_step singular_step; /* it crosses a singular position, and may pass the time asked for */
    struct mg_rest *rest;
    struct mg_rest_bounds *rest_bounds;

    /* Scratch, for single points. */
    mg_real *outputs, *unset, *jacobian;
    int *struck;
} mg_drive;

/* loop.c: publishes the time and state reached; a run that ends early gets a last sample there. */
mg_status mg_finish_call(mg_run *run, mg_status status);
/* Numbers the culprit of a status as callers do. */
mg_status mg_publish_culprit(mg_run *run, mg_status status);

/* rest.c */
mg_status mg_lay_out_rest(mg_run *run);
void mg_restart_rest(mg_run *run);
/* Before each step: MG_AT_REST if rest is certain. The run is then back where motion ceased. */
mg_status mg_look_for_rest(mg_run *run, double window);
/* Notes whether a step that is ready leaves that place. */
void mg_watch_anchor(mg_run *run, const mg_step *step);
/* For a run that has ended: if motion had ceased, goes back to there and returns true. */
bool mg_return_to_anchor(mg_run *run);

/* rest_bounds.c */
mg_status mg_lay_out_rest_bounds(mg_run *run);
/* `is_slow` tells for each first-order state whether its rate is noise. */
bool mg_time_changes_nothing(mg_run *run, const bool *is_slow);
