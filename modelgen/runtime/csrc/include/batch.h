/* What the variants of a model in SIMD lanes give. */
#pragma once

/* MG_LANES: many runs at once, one in each lane. */
typedef struct {
    long long runs, sample_count;
    double t0, t1, rtol, max_step;
    int order;
    const double *atol; /* or null */
    const double *times, *p;
    double *y; /* [run][state]: the start, and then the end */
    double *samples; /* [run][time][state] */
    long long *steps; /* of each run; left alone for one that needs the engine's care */
    const volatile double *cancelled;
} mg_batch;

/* The rates, or their Jacobian if it is dense, at many points, which are the arrays' last axis. */
typedef struct {
    long long count;
    int is_jacobian;
    const double *t, *y, *p; /* the parameters are the same for all */
    double *out;
} mg_points;

typedef struct {
    int abi;
    void (*run)(const mg_batch *);
    int (*evaluate)(const mg_points *); /* gives 0 if any needs the engine's care */
} mg_lanes;

/* MG_DUAL_LANES: many tangents of one smooth run, one in each lane. The arrays are the caller's. */
typedef struct {
    int directions;
    long long sample_count;
    double rtol, length;
    const double *atol; /* or null */
    const double *tables, *times, *p;
    const double *p_tangents, *y_tangents; /* [direction][parameter or state], at the start */
    double *y, *rates,
        *outputs; /* the samples' tangents, or only y's: [direction][time][quantity] */
    /* If not null, each step makes the tangents orthogonal and of `length`, and adds here the log
     * of each one's stretch. */
    double *growth;
} mg_tangent_job;

typedef struct {
    int abi;
    /* `initial` is as for mg_start, and `y` the state that it gave. Null if memory is short. */
    void *(*create)(const mg_tangent_job *, double t, const double *initial, const double *y);
    /* Carries the tangents to the end of the run's next step. Returns 0 if it gives up. */
    int (*follow)(void *follower, double t, const double *y, int order, double step_part);
    void (*destroy)(void *follower);
} mg_dual_lanes;
