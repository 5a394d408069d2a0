/* What a compiled model gives the engine. After a release, a change here or in engine.h needs a
 * new MG_ABI. */
#pragma once

#include "real.h"

#define MG_ABI 8
#define MG_MAX_ORDER 30
#define MG_ORDERS (MG_MAX_ORDER + 1) /* the terms that a series has room for */
/* Rows of arrays are padded to whole vectors, whatever the CPU's width. */
#define MG_PAD(count) (((count) + 7) & ~7)

#define MG_HULL_DEGREE 10

typedef struct {
    double low, high;
} mg_interval;

/* What a run's tolerances are made of. */
typedef struct {
    /* For each state, padded: the absolute parts of its error and of its tolerance, and the
     * rounding in its rate. With the option atol, the first two are that, and the third is zero. */
    const double *atol, *floor, *noise;
    double rtol, time_error, angle_error;
    /* These are zero with the option atol. */
    double resolution; /* the part of a state's largest size that is its error */
    double term_weight; /* of a series' terms, in its state's size */
    double tangent_atol; /* what a derivative's tolerance has beyond its state's */
    double state_noise; /* the relative part of a state's error */
    double guard_relative; /* the relative part of a guard's tolerance */
} mg_accuracy;

/* The largest last and second-last terms, in tolerances. `last` is NaN if any is not finite. */
typedef struct {
    double last, before_last;
} mg_tail;

/* x^(-1/order) to about a percent, which is all that a step size needs, without calling pow. */
MG_INLINE double mg_rough_inverse_root(double x, int order) {
    if (!(x > DBL_MIN))
        return INFINITY;
    union {
        double real;
        long long bits;
    } number = {x};
    const double one = 0x3ffp52, straight = ((double)number.bits - one) * 0x1p-52;
    const double power = -(straight + 0.043) / order,
                 part = power - (double)(int)(power + 1024) + 1024;
    number.bits = (long long)((power - 0.344 * part * (1 - part)) * 0x1p52 + one);
    return number.real;
}

/* The step at which those terms come to a tolerance, or NaN. */
MG_INLINE double mg_step_within(mg_tail tail, int order) {
    const double a = mg_rough_inverse_root(tail.last, order),
                 b = mg_rough_inverse_root(tail.before_last, order - 1);
    return isnan(tail.last) ? NAN : a < b ? a : b;
}

/* Bounds on the guards over part of a step. Each array has an entry for each guard. */
typedef struct {
    double end;
    double *control; /* [MG_HULL_DEGREE + 1][padded guards]; the first and last are values */
    double *low, *high; /* of the control points in between */
    double *room; /* above zero if the guard is clear of its bounds */
} mg_hull;

typedef struct {
    int operations, sums; /* in one order */
} mg_series_size;

/* The kernels' arguments and results at one instant. A "speed" is a state that is solved for with
 * the mass matrix. A series is [order][padded count], in powers of (t - time) / unit. */
typedef struct mg_work {
    mg_wide time;
    mg_real *y; /* series of the states; order 0 is the input */
    mg_real *guard; /* series of the guards */
    mg_real *force; /* series of the rows' multipliers, to one order less */
    mg_real *values, *member_values; /* what `values` and `rows` leave for the other kernels */

    mg_real *mass, *inverse; /* [speed][padded speeds]; `inverse` is stored by columns */
    mg_real *margin; /* for each speed: above zero unless the mass matrix looks singular */
    mg_real *velocity, *position; /* for each row */
    mg_real *gradient, *push, *position_gradient; /* their entries, in the model's patterns */
    mg_real *restitution, *armed; /* for each contact */

    mg_real *state_error, *error; /* what atol and rounding allow: in each state, and each guard */
    double *force_error; /* likewise in each active row's multiplier */
    double *tolerance, *guard_tolerance; /* of a step's error in each state and guard */

    /* The rest is shared by all instants of a run. */
    mg_real *p, *constants;
    const double *tables;
    const mg_accuracy *accuracy;
    double *mode; /* for each switch; NaN asks the kernel to set it */
    double *active; /* for each row, 1 or 0 */
    double *lower, *upper; /* for each guard: the range in which nothing happens */
    mg_real *history, *scratch; /* for the series, and for the loops within a kernel */
    const struct mg_members *members; /* with families: the run's slots */

    /* The held series calls this at each order, with what the speeds and then the rows lack in
     * `residual`. It leaves the speeds' terms there, and writes the forces. */
    void (*solve_order)(struct mg_work *, int k, mg_real unit);
    mg_real *residual;
    void *run;
} mg_work;

typedef enum {
    MG_ROW_CONSTRAINT,
    MG_ROW_NORMAL,
    MG_ROW_TANGENT,
    MG_ROW_SLIDING,
    MG_ROW_IMPACT,
    MG_ROW_INVARIANT /* a position that the kinematics keep: it is projected, and has no force */
} mg_row_kind;

typedef struct {
    mg_row_kind kind;
    int owner; /* its constraint, contact, switch or event */
    int holonomic; /* whether it has a position */
    int coupled; /* a sliding switch whose jump depends on another's */
    int driven; /* a driver's coordinate, or -1 */
} mg_row_info;

typedef enum {
    MG_GUARD_GAP,
    MG_GUARD_EVENT,
    MG_GUARD_SIGN, /* the operand of a comparison */
    MG_GUARD_BASE, /* the same, where a root is taken of it */
    MG_GUARD_STAIR, /* of floor, Mod or a table */
    MG_GUARD_ROOT, /* a root's own value */
    MG_GUARD_SATURATION, /* the argument of exp or its like: it only ends a step */
    MG_GUARD_POWER, /* the base of a high power or of a pole: likewise */
    MG_GUARD_SLIP
} mg_guard_kind;

/* Guards lie in this order: a gap for each contact, one for each event, one for each switch, the
 * roots, powers and saturations, and the slips. */
typedef struct {
    mg_guard_kind kind;
    int owner;
    /* A saturation's level; an exponent; the sign of a root's base; 1 if a gap has a far side, or
     * if another switch is a kink in a contact that the user typed. */
    double setting;
} mg_guard_info;

typedef struct {
    int direction, terminal; /* terminal: the occurrence that ends a run, or 0 */
    int resets;
    int is_clock; /* its guard is then its period */
    int is_on_force; /* it also fires when its guard jumps past zero */
} mg_event_info;

/* Where a matrix can be nonzero: row i in the columns listed from start[i] up to start[i + 1]. */
typedef struct {
    const int *start, *column;
} mg_pattern;

/* How far errors can move a constraint: its gradient in two metrics, velocity and position. */
typedef struct {
    mg_real by_mass, plain, velocity, position;
} mg_noise;

/* One side of a discontinuity in the Lagrangian. Each array has an entry for each speed. */
typedef struct {
    mg_real rate; /* of the switch's guard */
    mg_real *slope; /* that rate's, by the speeds */
    mg_real *normal; /* the same by the velocities, which are the speeds but in a Hamiltonian */
    mg_real *velocity, *momentum, *momentum_error;
    mg_real *term, *term_error; /* these two for each of the terms that add up to L */
} mg_side;

typedef struct {
    int abi;
    const void *engine; /* a variant brings its own */

    /* States. The mechanical ones are the coordinates and their speeds; or all, with no speeds. */
    int states, coordinates, speeds, mechanical_states, params, outputs;
    const int *speed_state; /* the state that each speed is */
    const int
        *is_angle; /* for each state: whether a gap takes its sine, or it is of a quaternion */
    const int *is_error_read; /* for each state: whether a kernel's values depend on its atol */
    const int *sign; /* for each state: 1 or -1 if SymPy assumes so, or else 0; null if all are 0 */
    const int *moves_rows; /* for each parameter: whether a change of it can call for a jump */
    int quaternions; /* of free frames: each is four states, with an invariant */
    const int *quaternion_state; /* the first of each */
    int speeds_are_velocities, speeds_are_momenta, is_linkage, outputs_use_rates;
    /* Whether any kernel reads `force`; and whether events do, so that guards come after forces. */
    int reads_forces, senses_forces;
    int constant_count, value_count, history_width, scratch_count;

    /* The mass matrix. Its pattern is symmetric, and null if it is full. */
    mg_pattern mass_pattern;
    int mass_is_constant;
    int damping_entries; /* of the matrix by which forces resist the speeds, */
    const int *damping_place; /* and where each lies in the mass matrix */
    int series_needs_inverse; /* otherwise `values` has eliminated the mass matrix itself */

    /* Rows: the constraints, the contacts' and the switches', which are solved for in the series;
     * then those of events' impacts, and the invariants. */
    int rows, solved_rows, constraints, invariants;
    const mg_row_info *row;
    mg_pattern by_speeds, by_coordinates;

    int contacts, events, switches;
    int guards, free_guards; /* all of them; and without the slips */
    const mg_guard_info *guard;
    const mg_event_info *event;

    /* The switches across which the Lagrangian can jump, inner ones first; and then as many as
     * `speed_switches` that are on speeds, across which the momenta must not. */
    int discontinuities, speed_switches, terms;
    const int *discontinuity;

    /* The counts above leave out the members of families. Callers number all contacts together,
     * and all forces: `public_contact` and `public_row` place the model's own among them. */
    int families, public_contacts, public_rows;
    const struct mg_family *family;
    const int *public_contact, *public_row;

    /* Kernels. Each needs those above it to have run, as far as it uses their results. */
    void (*constants)(mg_work *);
    /* `friction` gets each contact's static coefficient, and then its kinetic one. */
    void (*start)(mg_work *, mg_real *initial, mg_real *guess, mg_real *friction);
    void (*values)(mg_work *);
    void (*errors)(mg_work *); /* and the states' tolerances */
    void (*mass)(mg_work *);
    void (*invert)(mg_work *);
    void (*damping)(mg_work *, mg_real *entries);
    void (*evaluate_rows)(mg_work *);
    /* `given` has an error for each state, then two sets of weights for the speeds, each as long as
     * the states. Gives an mg_noise for each constraint. */
    void (*constraint_errors)(mg_work *, const mg_real *given, mg_real *out);
    /* How far errors in the states, and then in time, can move each state's rate or force. */
    void (*rate_errors)(mg_work *, const mg_real *given, mg_real *out);
    /* The change of the coordinates that goes with a change of the speeds' integrals. */
    void (*displacement)(mg_work *, const mg_real *by_speeds, mg_real *by_coordinates);
    void (*side)(mg_work *, int discontinuity, mg_side *);
    /* The index of one, or -1. Those in the states are judged only at the start. */
    int (*broken_assumption)(mg_work *, int is_start);
    double (*event_applies)(mg_work *, int event); /* its `when`: 0, 1 or NaN */
    void (*reset)(mg_work *, int event, mg_real *y, mg_real *p);
    /* The rates alone, with no row active and no inverse. Null, or returns 0, if it cannot. */
    int (*rates)(mg_work *, mg_real *rates);
    /* The force to add along each speed, for an acceleration of each. */
    void (*inverse_dynamics)(mg_work *, const mg_real *accelerations, mg_real *forces);
    /* `box` has the range of time, and then of each state; mechanical ones count as fixed. Gives
     * how far that can change each state's rate or force, or returns 0 if it can change more. */
    int (*rest_bounds)(mg_work *, const mg_interval *box, mg_interval *change);

    /* With no row active, and with some. Order 0 gives the rates and the multipliers alone. */
    void (*free_series)(mg_work *, int order, mg_real unit);
    void (*held_series)(mg_work *, int order, mg_real unit);
    mg_series_size free_size, held_size;
    int free_degree; /* if no row is active, all series end at this order; 0 if they do not end */

    /* These take the rates from order 1 of `y`, in a unit of 1. `jacobian` gives [row][padded
     * colours]: the sums of the columns that have each. Its pattern is by columns, and null if
     * full. */
    void (*evaluate_outputs)(mg_work *, mg_real *outputs);
    void (*output_jacobian)(mg_work *, const mg_real *jacobian, mg_real *rows);
    void (*jacobian)(mg_work *, mg_real *sums);
    void (*accelerate)(const mg_work *,
                       mg_real *sums); /* multiplies the speeds' rows by `inverse` */
    int colours;
    const int *colour, *pattern_start, *pattern_row;

    /* Sums over whole series, compiled with the model for its sizes and its CPU. */
    void (*states_at)(const mg_work *, int order, mg_real at, mg_real *y, mg_real *slope);
    /* The states' tolerances for a step of `length` units, which takes `duration`. */
    void (*state_tolerances)(mg_work *, int order, double length, double duration);
    /* These cover the first `count` guards. */
    void (*guard_tolerances)(mg_work *, int count);
    mg_tail (*tail)(const mg_work *, int order, int count);
    int (*enclose)(const mg_work *, int order, int count, const mg_hull *); /* if any has no room */
    /* How far the fresh values at a step's end are from the series', in tolerances. */
    double (*guard_mismatch)(const mg_work *now, const mg_work *next, const double *expected);
    double (*rate_mismatch)(const mg_work *now, const mg_work *next, const mg_real *slope,
                            double length, double duration, double unit_ratio);
} mg_model;
