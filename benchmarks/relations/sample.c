/* Reads an exported model's named parameters and then times, and prints the state at each time. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "system.h"

int main(void) {
    double initial[MG_STATES], params[MG_PARAMS], time;
    for (int i = 0; i < MG_STATES; i++)
        initial[i] = NAN;
    memcpy(params, mg_default_params, sizeof params);
    for (int i = 0; mg_param_names[i]; i++)
        if (scanf("%lf", &params[i]) != 1)
            return 1;
    mg_run *run = mg_create_system();
    if (!run)
        return 1;
    mg_status status = mg_start(run, 0, initial, params, NULL);
    while (status == MG_OK && scanf("%lf", &time) == 1) {
        status = mg_advance(run, time, LONG_MAX);
        for (int i = 0; i < MG_STATES; i++)
            printf("%.17g ", mg_report_of(run)->y[i]);
    }
    if (status != MG_OK)
        fputs(mg_status_text(status), stderr);
    mg_destroy(run);
    return status != MG_OK;
}
