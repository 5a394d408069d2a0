/* What the MG_LANES variant of a model gives: many runs at once, one in each SIMD lane. */
#ifndef MG_BATCH_H
#define MG_BATCH_H

typedef struct {
    long long runs, sample_count;
    double t0, t1, rtol, max_step;
    int order;
    const double *atol, *times, *p;
    double *y;        /* [run][state]: the start, and then the end */
    double *samples;  /* [run][time][state] */
    long long *steps; /* of each run; left alone for one that needs the engine's care */
    const volatile double *cancelled;
} mg_batch;

typedef struct {
    int abi;
    void (*run)(const mg_batch *);
} mg_lanes;

#endif
