/* Moreau's time-stepping: what its files ask of each other.
 *
 * A step is solved whole. The loop then takes it as a straight line, in one piece, or in several if
 * events fall within it. An event that changes the state drops the rest of the step. */
#pragma once

#include "steppers.h"

/* Its polynomials are straight lines, but the loop reads a curvature too. */
#define MG_MOREAU_ORDER 2

typedef struct mg_moreau {
    /* The step that is being taken. */
    bool has_step, arrives;
    mg_wide end_time;
    mg_real *end, *rates; /* of each state: at its end, and on average */
    mg_real *force; /* on each row, on average */
    /* As the last piece left them, to tell whether an event has changed them since. */
    mg_real *left_y, *left_p;

    mg_real *last_rates; /* in the middle of the step before */
    int overshoots; /* steps in a row that looked unstable */

    /* Scratch. */
    mg_real *start_rates, *middle_rates, *end_rates, *pushed_rates, *speeds;
} mg_moreau;

/* moreau.c */
mg_status mg_lay_out_moreau(mg_run *run);
void mg_restart_moreau(mg_run *run);

/* moreau_step.c */
/* Solves a step of length h from the present expansion. It uses the other two. */
mg_status mg_solve_moreau_step(mg_run *run, double h, bool is_trial);
/* Puts an expansion a part of the way along what is left of that step. */
void mg_move_along_step(mg_run *run, mg_expansion *f, double part);

/* moreau_events.c: finds the first event or corner in what is left of the step. The window ends
 * there. */
mg_status mg_find_stepped_crossing(mg_run *run, mg_step *step);
