/* The Taylor series method: what its files ask of each other. */
#pragma once

#include "steppers.h"

#define STEP_COST 1000.0 /* in operations of the series, so steps are the same on every CPU */
#define STEPS_PER_ORDER 8 /* between reviews of the order */
#define STIFF_REVIEWS 4 /* of progress, in a row, so that a short transient passes */
#define CHATTER_TROUBLES 128 /* rejected steps and futile flips in one review */
#define CHATTER_STEPS 1e6 /* still to go */

typedef struct mg_taylor {
    double step_limit; /* in time: the longest step that recent ones justify; 0 if none do */
    mg_status last_refusal; /* why steps are being cut, if not for accuracy */
    bool has_stopped; /* the last step ended at a stop time, and nothing crossed */
    int tiny_steps; /* that have shrunk, since steps fell below the rounding of time */
    long long bridges; /* the run's count, at the last step */

    int lowest_order, highest_order;
    double step_use; /* the sum of recent steps, each over the length that its series allowed */
    double order_gain; /* by how much the present order beats the one below */

    struct {
        double time;
        long long troubles; /* rejected steps and futile flips, up to then */
        int slow; /* how many reviews in a row have found the steps too short */
        long long excused_until; /* a count of steps up to which stiffness is no error */
    } review; /* the last review of progress */

    /* Scratch. */
    mg_real *end_slope, *guard_values;
    double *rate_rounding;
} mg_taylor;

/* taylor.c */
mg_status mg_lay_out_taylor(mg_run *run);
void mg_restart_taylor(mg_run *run, double tolerance);

/* series.c */
/* Expands the motion at an expansion that has its values, errors and solver. */
mg_status mg_expand(mg_run *run, mg_expansion *f, double unit);
/* The step that the series allows if it ends at `order`. NaN if it does not end in finite terms. */
double mg_natural_step(const mg_run *run, const mg_expansion *f, int order);

/* order.c */
void mg_choose_order(mg_run *run, double tolerance);
void mg_review_order(mg_run *run);
/* Of one step of that order, in operations. */
double mg_step_cost(const mg_run *run, int order);

/* end_check.c: fills `next`, with its whole series if `expand`. A `mismatch` above 1 rejects the
 * step. */
mg_status mg_check_end(mg_run *run, mg_real length, bool expand, double *mismatch);

/* progress.c */
/* The states' largest term of order k, `length` along the present series, in tolerances. */
double mg_largest_term(const mg_run *run, int k, double length);
/* Whether the states' own series allow less than twice this length, whatever the guards' do. */
bool mg_is_limited_by_states(const mg_run *run, double length);
/* How many steps of that length are left. On an endless span, as many as have been taken. */
double mg_steps_to_go(const mg_run *run, double to, double step);
/* Asks whether steps like the last ones will ever get to the time `to`. */
mg_status mg_review_progress(mg_run *run, double length, double to);
/* Steps have shrunk to nothing. `last` is why the last one was refused, if not for accuracy. Gives
 * MG_OK if a change of mode may let the run go on. */
mg_status mg_explain_collapse(mg_run *run, mg_status last);
mg_status mg_explain_blow_up(mg_run *run);
