/* Making and freeing a run. Each layer takes its own memory from the run's arena. */
#include <stdlib.h>

#include "drive.h"

static mg_status lay_out(mg_run *run, const double *tables) {
    TRY(mg_lay_out_scales(run));
    if (run->compiled->families)
        TRY(mg_lay_out_slots(run));
    TRY(mg_lay_out_dynamics(run, tables));
    if (run->slots)
        TRY(mg_lay_out_boxes(run));
    TRY(mg_lay_out_detector(run));
    TRY(mg_lay_out_recorder(run));
    TRY(mg_lay_out_contacts(run));
    TRY(mg_lay_out_events(run));
    TRY(mg_lay_out_steppers(run));
    TAKE(run->drive, 1);
    TAKE_EACH(run->model->states + run->model->outputs, &run->drive->outputs, &run->drive->unset);
    TAKE(run->drive->struck, run->model->contacts);
    TRY(mg_lay_out_rest(run));
    return run->slots ? mg_restart_waking(run) : MG_OK;
}

mg_run *mg_create(const mg_model *model, const double *tables) {
    mg_run *run = calloc(1, sizeof *run);
    if (!run)
        return NULL;
    run->compiled = run->model = model;
    run->options.direction = 1;
    if (lay_out(run, tables) == MG_OK)
        return run;
    mg_destroy(run);
    return NULL;
}

void mg_destroy(mg_run *run) {
    if (!run)
        return;
    free(run->report.event_log.rows);
    free(run->report.step_log.rows);
    mg_empty_arena(&run->arena);
    free(run);
}

struct mg_snapshot {
    mg_run run;
    char arena[];
};

mg_snapshot *mg_save(const mg_run *run) {
    mg_snapshot *saved = calloc(1, sizeof *saved + mg_copy_arena(&run->arena, NULL, NULL));
    if (saved) {
        saved->run = *run;
        mg_copy_arena(&run->arena, saved->arena, NULL);
    }
    return saved;
}

/* An arena's memory never moves, so the pointers hold. Later blocks stay, for later snapshots. */
void mg_restore(mg_run *run, const mg_snapshot *saved) {
    const mg_run latest = *run;
    *run = saved->run;
    mg_copy_arena(&run->arena, NULL, saved->arena);
    run->arena.blocks = latest.arena.blocks;
    run->report.event_log = latest.report.event_log;
    run->report.step_log = latest.report.step_log;
}

mg_report *mg_report_of(mg_run *run) { return &run->report; }
