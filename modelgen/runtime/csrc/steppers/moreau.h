/* Moreau's time-stepping: what its files ask of each other.
 *
 * A step is solved whole. The loop then takes it as a straight line, in one piece, or in several if
 * events fall within it. An event that changes the state drops the rest of the step. */
#pragma once

#include "steppers.h"

/* Its polynomials are straight lines, but the loop reads a curvature too. */
#define MG_MOREAU_ORDER 2

/* What is known of each cone of an island. */
typedef struct {
    bool is_switch, touches, is_struck; /* the second at the step's end */
    double gap, error;
    double fall; /* the most that free motion could change its velocity in the step */
} mg_cone_facts;

/* The island that is being solved. Its cones and rows are those of the contacts' problem. */
typedef struct {
    mg_cone_facts *facts;
    mg_real *earlier; /* the velocities before the rebound */
    mg_real *moving, *rebound; /* impulses: on the mean speeds; and after the compression */
    double fall; /* the most that free motion could change any velocity, and a little more */
    bool has_impact;
} mg_island_step;

typedef struct mg_moreau {
    /* The step that is being taken. */
    bool has_last_forces;
    bool has_step, arrives;
    bool ends_off_constraints; /* one of them has had a step, which the coordinates must follow */
    mg_wide end_time;
    mg_real *end, *mean_rates; /* of each state */
    mg_real *force; /* on each row, on average */
    /* As the last piece left them, to tell whether an event has changed them since. */
    mg_real *left_y, *left_p;

    /* What one step tells the next. */
    mg_real *last_rates, *free_rates; /* of each state: as they were, and with no contacts */
    mg_real *trend; /* the acceleration to expect of each speed */
    mg_real *last_force, *next_force; /* on each row, without impacts */
    double fall; /* the most that free motion changed any speed */
    int overshoots; /* steps in a row that looked unstable */

    /* For each speed, its change: in free motion, on average over the step, and by its end. */
    mg_real *change, *moved, *kicked;
    bool *is_struck; /* for each speed: whether an impact changes it */
    bool has_impact; /* whether any is */
    mg_real *impulse, *start_rates, *coordinate_rates;
    /* The rows of the contacts and switches that take part, and of the contacts that do not. */
    int *listed, listed_count, *aside, aside_count;
    mg_partition islands;
    mg_island_step island;
    double miss; /* the part of a fall that the solver may have left */
} mg_moreau;

/* The most that these speeds can give a row, whatever their signs. */
MG_INLINE double mg_reach(mg_row G, const mg_real *speeds) {
    double sum = 0;
    for (int e = 0; e < G.count; e++)
        sum += mg_size(G.entry[e] * speeds[G.column[e]]);
    return sum;
}

/* What a change of the speeds does to the coordinates' rates. */
MG_INLINE const mg_real *mg_by_coordinates(mg_run *run, mg_expansion *f, const mg_real *by_speeds) {
    if (run->model->speeds_are_velocities)
        return by_speeds;
    run->model->displacement(&f->w, by_speeds, run->steppers->moreau->coordinate_rates);
    return run->steppers->moreau->coordinate_rates;
}

/* moreau.c */
mg_status mg_lay_out_moreau(mg_run *run);
mg_status mg_start_moreau(mg_run *run);

/* moreau_step.c */
/* Solves a step of length h from the present expansion. It uses the other two. */
mg_status mg_solve_moreau_step(mg_run *run, double h, bool is_trial);
/* Puts an expansion a part of the way along what is left of that step. */
void mg_move_along_step(mg_run *run, mg_expansion *f, double part);

/* moreau_contacts.c */
/* Whether both sides of a switch push the speeds towards it, as dry friction's do. */
bool mg_can_stick(const mg_run *run, int index);
/* Finds `moved`, `kicked` and the rows' forces from `change`. Under constraints, `impulse` is left
 * as the sum of the rows' impulses. */
mg_status mg_step_contacts(mg_run *run, double h);
/* moreau_island.c: adds one island's part of those. */
mg_status mg_step_island(mg_run *run, mg_island rows, double h);

/* moreau_events.c: finds the first event or corner in what is left of the step. The window ends
 * there. */
mg_status mg_find_stepped_crossing(mg_run *run, mg_step *step);

/* moreau_stiction.c: each sets the coefficients of the posed island's cones. */
void mg_grip_at_start(mg_run *run);
/* Once the speeds at the end have been found. Returns whether they must be found again. */
bool mg_revise_grip(mg_run *run, double h);
/* For the rebound. It notes which contacts slide. */
void mg_release_grip(mg_run *run);
