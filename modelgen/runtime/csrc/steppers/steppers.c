/* The list of steppers. */
#include "implicit.h"
#include "moreau.h"

mg_status mg_lay_out_steppers(mg_run *run) {
    TAKE(run->steppers, 1);
    TAKE(run->steppers->hand_over, 1);
    TRY(mg_lay_out_taylor(run));
    TRY(mg_lay_out_moreau(run));
    return mg_lay_out_external(run);
}

mg_status mg_restart_steppers(mg_run *run, double tolerance) {
    mg_restart_taylor(run, tolerance);
    mg_restart_hand_over(run);
    const int fitted = run->options.follows ? MG_FIT_ORDER : MG_STAGES + 1,
              kept = (int)larger(run->steppers->taylor->highest_order, fitted);
    run->report.implicit_steps = 0;
    run->report.step_log.width = 2 + (kept + 1) * run->model->states;
    return run->options.method == MG_MOREAU ? mg_start_moreau(run) : MG_OK;
}
