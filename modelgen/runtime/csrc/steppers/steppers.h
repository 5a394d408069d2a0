/* What the loop asks of a method of integration.
 *
 * A stepper fills the expansions `now` and `next`, and keeps its own state in a struct that is
 * listed in mg_steppers. The loop finds the crossings, takes the samples, and has the layers below
 * react. */
#pragma once

#include "events.h"

/* One step. Lengths are in the present expansion's units. */
typedef struct {
    double to; /* the stop time, which the step must not pass */
    double window; /* how far the polynomials hold */
    double covered; /* no sleeping member can touch within this; a step goes no further */
    mg_crossing crossing; /* the first in the window; after `attempt`, the one at the step's end */
    mg_real length;
    bool ready; /* `attempt` found a step; if not, the loop plans again */
    bool arrives; /* at the stop time */
    bool is_brief; /* the window lies within the last one, so it shows less of the contacts */
    bool repeatable; /* `attempt` changed nothing, so after a pause it would find the same step */
} mg_step;

typedef struct {
    /* Gives `now` its order, unit, tolerances, and polynomials of the states, guards and forces in
     * the present modes. Sets the window. It is called again whenever a mode changes. */
    mg_status (*polynomial)(mg_run *, mg_step *);
    /* Chooses a length that passes neither the crossing nor the stop time, and fills `next` with
     * the time, states, values and errors there. It drops a crossing that it stops short of. */
    mg_status (*attempt)(mg_run *, mg_step *);
    /* Learns from the step, just before it is committed. May be null. */
    mg_status (*accept)(mg_run *, const mg_step *);
    /* Whether the polynomials can settle the modes and log lift-off. A fit to another integrator's
     * short step says too little of the motion's first terms. */
    bool settles_modes;
    /* Takes in the series of guards that have woken, so that the polynomials need not be made
     * again. A stepper that has this also keeps to `covered`. May be null. */
    void (*rejudge)(mg_run *, mg_step *);
    /* Whether it solves the contacts within its steps, so that they have no modes and no log. Its
     * `polynomial` then finds the crossing too. */
    bool solves_contacts;
} mg_stepper;

typedef struct mg_steppers {
    struct mg_taylor *taylor;
    struct mg_external *external;
    struct mg_implicit *implicit; /* null until it is needed */
    struct mg_hand_over *hand_over;
    struct mg_moreau *moreau;
    double sparse_cost; /* of an implicit step's algebra, if the Jacobian is sparse; 0 at first */
} mg_steppers;

/* steppers.c */
mg_status mg_lay_out_steppers(mg_run *run);
/* Also chooses the order, and the width of the step log. */
mg_status mg_restart_steppers(mg_run *run, double tolerance);

/* hand_over.c */
/* Whether the series must settle the modes for the implicit stepper. If so, the caller does. */
bool mg_needs_settling(mg_run *run);
/* Whether the next step, whose stop time is `to`, is the implicit stepper's. That gives MG_RESTART
 * if it leaves it undone. */
bool mg_takes_implicit_step(mg_run *run, double to);

/* series.c: sets the errors of forces and slips, and the guards' tolerances. */
void mg_set_tolerances(mg_run *run, mg_expansion *f);

/* sampler.c: guards and forces at the nodes of a step, [node][padded count]. */
typedef struct {
    mg_real *guards, *forces;
} mg_guard_samples;
mg_status mg_lay_out_guard_samples(mg_run *run, mg_guard_samples *samples, int nodes);
/* Takes one node's from the probe, which has its values. */
mg_status mg_sample_guards(mg_run *run, mg_guard_samples *samples, int node);

extern const mg_stepper mg_taylor_stepper, mg_implicit_stepper, mg_moreau_stepper;

/* external.c: steps through another integrator's step, part by part. Its `polynomial` gives
 * MG_RESTART once a mode has changed. */
extern const mg_stepper mg_external_stepper;
mg_status mg_lay_out_external(mg_run *run);
/* The other integrator starts afresh, from the present series. */
void mg_restart_external(mg_run *run, double length);
/* Takes its step, as the states at the Chebyshev extrema from the present time to `to`. */
mg_status mg_load_external_step(mg_run *run, double to, const mg_real *states);
bool mg_has_part_left(const mg_run *run);
/* After the last part: MG_OK, MG_RESTART or MG_HAND_OVER. */
mg_status mg_end_external_step(mg_run *run);
