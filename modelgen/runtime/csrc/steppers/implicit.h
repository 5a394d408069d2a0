/* The implicit method, Radau IIA: what its files ask of each other.
 *
 * Taylor series settle the modes for it, and take the steps that it cannot: at a root's singular
 * point, across a singular position, and wherever they are cheaper. */
#pragma once

#include "radau.h"
#include "taylor.h"

/* Which of the two methods takes the next step. */
typedef struct mg_hand_over {
    bool is_implicit;
    bool has_series; /* the present expansion's polynomials are a series, not an implicit step's */
    long long blind_trial_at; /* the count of steps at which to try without a sign of stiffness */
    double wait; /* Taylor steps until the next look for stiffness */
    double backoff; /* the wait after a trial that fails; it doubles each time */
    long long streak; /* implicit steps since the last Taylor step */
    double trial; /* in time: the length of the first of them */
    double shortest; /* in time: shorter implicit steps are left to the series */
    struct {
        double time;
        long long troubles;
    } review; /* the last review of progress */
} mg_hand_over;

typedef struct mg_implicit {
    mg_radau radau;
    mg_radau_problem problem;
    double proposal; /* in time: the length of the next step */
    double ceiling; /* on that length, since Newton's method last failed */
    double error, last_error; /* in tolerances: of the step being taken, and of the one before */
    double judged; /* in time: how far ahead the contacts' log has looked */
    bool was_cut; /* the step being taken is not the one that was first tried */

    mg_guard_samples samples; /* at the start, the nodes and the check point */
    double *force_rounding;
    mg_real *slope; /* of the states, at the last series */
} mg_implicit;

/* guard_fit.c: gives the present expansion the solved step's polynomials, of the states, the guards
 * and the forces. Returns the error of the last two, in tolerances. */
double mg_fit_polynomials(mg_run *run);
/* Puts a state in the probe, some time after the present, and computes its values. */
mg_expansion *mg_probe_after(mg_run *run, double after, const mg_real *y);

/* hand_over.c */
void mg_restart_hand_over(mg_run *run);
/* Leaves the next steps to the series. Gives MG_RESTART. */
mg_status mg_hand_back(mg_run *run);
/* Learns from an implicit step. */
void mg_review_hand_over(mg_run *run, double to);
