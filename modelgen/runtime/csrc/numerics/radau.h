/* One step of Radau IIA for y' = f(t, y), by simplified Newton iterations, with an estimate of the
 * error all along its polynomial. The caller chooses the steps. */
#pragma once

#include "collocation.h"

typedef struct {
    /* Each gives false if the model has no value there. `after` is the time since the start. */
    bool (*rates)(void *context, double after, const mg_real *y, mg_real *rates);
    bool (*jacobian)(void *context, double after, const mg_real *y, mg_real *entries);
    void *context;
    const mg_real *y, *slope; /* at the start. The second is null if it is not known. */
    const double *atol, *noise; /* the second is the rounding in each rate, as far as it is known */
    double rtol, tangent_atol;
    double tangent_scale; /* a tangent's tolerance is its state's times this */
} mg_radau_problem;

typedef mg_real mg_radau_polynomial[MG_STAGES + 1];

typedef struct {
    int size;
    /* Results. */
    mg_radau_polynomial *polynomial; /* for each state: its change, in powers of time / step */
    double step;
    int iterations;
    mg_real *error; /* what the last estimate would add to each state */

    mg_collocation method;
    mg_columns jacobian;
    mg_resolvent resolvent[MG_POLES];
    double factored_step; /* 0 if the factors are of no use */
    unsigned factorisations;
    bool has_jacobian, jacobian_is_fresh;
    double contraction; /* of Newton's last iterations */
    /* The last accepted step, from which the next is guessed. Its length is 0 if there is none. */
    mg_radau_polynomial *previous;
    double previous_step;

    mg_real (*change)[MG_STAGES]; /* of each state at each node */
    mg_real *state, *rates; /* [size], [node][size] */
    mg_phasor *correction; /* [pole][size] */
    double *rounding; /* what the states' rounding does to each, over the step */
    mg_real *weight; /* 1 / tolerance, of each value and each derivative */
} mg_radau;

/* For a Jacobian with the given pattern. Returns false if memory is short. */
bool mg_lay_out_radau(mg_radau *radau, int size, const int *start, const int *row, bool is_sparse,
                      mg_arena *arena);
/* Forgets the last step and the Jacobian: the state or the equations have changed. */
void mg_restart_radau(mg_radau *radau);

mg_outcome mg_solve_radau_step(mg_radau *radau, const mg_radau_problem *problem, double step);
/* The solved step's states, at a part of its length. */
void mg_radau_states_at(const mg_radau *r, const mg_radau_problem *p, double part, mg_real *y);
/* The error near that part of the step, in tolerances; infinite if the model has no value there. */
double mg_radau_error_at(mg_radau *radau, const mg_radau_problem *problem, double part);
/* The next step starts at the end of this one. */
void mg_accept_radau_step(mg_radau *radau);
/* About the largest size of an eigenvalue of the last Jacobian. */
double mg_fastest_rate(mg_radau *radau);
