/* The engine: runs a compiled model through its impacts and events. It needs only libm. */
#pragma once

#include "model.h"

#define MG_FIT_ORDER 12 /* of the polynomials fitted to another integrator's steps */

/* Each comment's first sentence is the status's text in an export. The rest says what the report's
 * culprit and amount are. Statuses from MG_NO_MEMORY on are failures, and those from
 * MG_GUARD_NOT_FINITE on blame a contact, an event or a switch. */
typedef enum {
    MG_OK, /* The call succeeded. */
    MG_PAUSED, /* The budget of steps is spent: call again. */
    MG_STOPPED, /* A terminal event stopped the run. Its source. */
    MG_AT_REST, /* All motion stopped. */
    MG_RESTART, /* The other integrator must start again from the report's state. */
    MG_HAND_OVER, /* A singular position is near: pass it with mg_advance. */
    MG_NO_MEMORY, /* Memory ran out. */

    MG_BROKEN_ASSUMPTION, /* A value is not what the model assumes. The assumption. */
    MG_SIGN_CHANGED, /* A state has lost the sign that it was declared with. State, value. */
    MG_NOT_FINITE, /* A state or its rate is not a finite real number. State. */
    MG_SINGULAR_MASS, /* The mass matrix is singular. Speed. */
    MG_NEARLY_SINGULAR, /* The mass matrix is nearly singular. Speed. */

    MG_STEP_TOO_SMALL, /* The steps shrank to nothing: the solution may blow up. State. */
    MG_STIFF, /* The model is too stiff for Taylor steps. Amount: the step. */
    MG_ROUGH, /* Steps keep failing, as where a force jumps. Amount: the step. */
    MG_BAD_STEP, /* Moreau's method needs a step above 0, and runs forwards. */
    MG_UNSTABLE, /* A force is too stiff for the fixed step. State. */
    MG_NEVER_ENDS, /* Nothing ends a run on an endless span. */
    MG_REST_UNDECIDED, /* Time may yet end a rest, on an endless span. Amount: its start. */

    MG_POSITIONS_CONFLICT, /* The mechanism cannot be assembled. Constraint, residual. */
    MG_VELOCITIES_CONFLICT, /* The velocities contradict a constraint. Constraint, residual. */
    MG_UNDERDRIVEN, /* The linkage has too few drivers. Amount: the freedoms left. */
    MG_TOGGLE, /* The mechanism locks at a toggle position. Constraint. */
    MG_BRANCH_ENDS, /* The mechanism cannot follow a jump. Constraint, the part followed. */

    MG_GUARD_NOT_FINITE, /* A gap, event or switch is not a finite real number. Guard. */
    MG_WHEN_UNDEFINED, /* The `when` of a contact or an event compares a NaN. Guard. */
    MG_STEP_UNSOLVED, /* No impulses were found for a fixed step. Contact. */
    MG_IRREVERSIBLE, /* A contact or a reset keeps the run from going backwards. Source. */
    MG_INSIDE_WALL, /* A contact starts inside its wall. Contact, depth. */
    MG_GAP_JUMPED, /* A gap jumped to inside its wall. Contact, depth. */
    MG_CRUSHED, /* A contact is forced into its wall. Contact. */
    MG_BAD_RESTITUTION, /* A restitution is not from 0 to 1. Contact, value. */
    MG_BAD_FRICTION, /* A coefficient of friction is negative, or kinetic above static. Contact,
                        value. */
    MG_PAINLEVE, /* Friction jams a contact (Painleve's paradox). Contact. */
    MG_CONTACTS_UNSOLVED, /* The contact solver found no lawful impulses. Contact, residual. */
    MG_GRAZING, /* A grazing impact has no derivative. Contact. */
    MG_SIMULTANEOUS, /* Simultaneous impacts have no derivative. Contact. */

    MG_TOO_MANY_EVENTS, /* The run has more events than the option max_events allows. */
    MG_ZENO, /* An event fires ever faster (a Zeno sequence). Guard. */
    MG_BAD_PERIOD, /* A clock's period is not above zero. Source, value. */
    MG_CHATTER, /* A mode switches without end while no time passes. Guard. */
    MG_CORNER_UNSOLVED, /* No velocities suit a corner in the Lagrangian. Guard. */
    MG_RESTS_ON_STEP, /* A body comes to rest on a step in the potential. Guard. */
    MG_MOMENTUM_JUMPS, /* A momentum jumps at a switch on a velocity. Guard. */
} mg_status;

/* Where rounding may have decided the answer of a run that did not fail. */
typedef enum {
    MG_NO_DOUBT,
    MG_DOUBT_BRANCH, /* it started or halted at a singular position; constraint */
    MG_DOUBT_MASS /* it passed a nearly singular mass matrix; speed */
} mg_doubt;

typedef enum { MG_IMPACT, MG_EVENT, MG_REST, MG_LIFTOFF, MG_STICK, MG_SLIP } mg_event_kind;

/* A row of the event log: these, the state before, and the state after. A source is a contact's
 * index, or the number of contacts plus an event's index. */
enum { MG_LOG_TIME, MG_LOG_SOURCE, MG_LOG_KIND, MG_LOG_IMPULSE, MG_LOG_FRICTION, MG_LOG_STATES };

typedef enum {
    MG_AUTOMATIC, /* Taylor steps, and implicit ones while the motion is stiff */
    MG_TAYLOR,
    MG_IMPLICIT,
    MG_MOREAU /* fixed steps that solve all contacts together; it needs the option `step` */
} mg_method;

/* Start from mg_default_options. */
typedef struct {
    mg_method method;
    double step; /* for MG_MOREAU */
    double rtol, max_step; /* a max_step of 0 is no limit */
    const double *atol; /* for each state; null holds each to rtol of its own size */
    const double *guess; /* for each state, or null: where not NaN, the start is solved from it */
    /* Held inputs: rows of a time, a parameter's index and its new value, in order of time. */
    const double *inputs;
    long long input_count;

    int direction; /* 1, or -1 to run backwards */
    int until_rest;
    int stop_source, stop_count; /* stop at this occurrence of a source; a count of 0 never does */
    long long max_events;
    int keep_events, keep_steps;

    int follows; /* whether the steps will come from mg_follow */
    int steady_steps; /* how many of those must pass before drift may ask for a restart */
    int opens_idle; /* whether mg_settle then opens the contacts that carry no force */
    int is_piece; /* of a longer run: it may start with a whole step, as that run would go on */
    double time_tangent; /* in dual numbers, the start time's derivative */
} mg_options;

/* The caller's arrays, with a row for each of `wanted` times and one to spare. All but `t` and `y`
 * may be null. With `ends_with_sample`, a run that stops early writes one there, time included.
 * Clear `forces` first: a sample in free motion leaves its row as it is. */
typedef struct {
    long long wanted, count;
    int ends_with_sample;
    double *t;
    mg_real *y, *rates, *outputs, *forces;
    long long force_stride; /* if not 0, `forces` has instead a row this long for each force */
} mg_samples;

typedef struct {
    mg_real *rows;
    long long count, capacity;
    int width;
} mg_log;

typedef struct {
    /* At the time reached. */
    double t;
    mg_real *y, *p;
    int closed_contacts;
    int is_on_switch; /* after a Jacobian; or in dual numbers, whether a tangent has left one */
    const mg_real
        *row_accelerations; /* null, or the caller's: by force, what held rows must have */
    double next_tick; /* of a clock or an input, or infinity: a step must end there */

    /* The tolerances in force, which are never quite zero, and the order of the series. Without the
     * option, `atol` has the floors that another integrator needs for its next step. */
    double rtol;
    const double *atol;
    int order;
    double step_part; /* of the longest step that the series allowed, in the last that it took */

    /* So far. Bridges are the short fixed steps that a pile's contacts took without modes. */
    long long steps, implicit_steps, rejected, bridges, events;
    double *lowest, *highest; /* of each state */
    mg_samples samples; /* set by the caller after mg_start */
    mg_log event_log;
    mg_log step_log; /* rows of: start, unit, and the states' coefficients by order */

    /* The details of a status; and the first doubt, with its culprit and its time. */
    int culprit;
    double amount;
    mg_doubt doubt;
    int doubted;
    double doubt_time;
} mg_report;

typedef struct mg_run mg_run;

typedef enum {
    MG_RATES,
    MG_RATE_ERRORS, /* how far rounding can move each */
    MG_JACOBIAN,
    MG_GAPS,
    MG_ENERGY,
    MG_MASS,
    MG_START_STATE,
    MG_OUTPUTS,
    MG_RESIDUALS, /* the constraints' positions, their velocities, the gaps, the events' values */
    MG_ROWS, /* for each of a sample's forces, 1 if its row is active; the velocities; the forces */
    /* The forces to add, one for each of the model's `speeds`. As many accelerations follow `y`. */
    MG_INVERSE_DYNAMICS,
    MG_OUTPUT_JACOBIAN /* for each of the user's outputs, its gradient by the state */
} mg_quantity;

/* Returns null if memory is short. `tables` must outlive the run. */
mg_run *mg_create(const mg_model *model, const double *tables);
void mg_destroy(mg_run *run);
mg_report *mg_report_of(mg_run *run);

/* A copy of a run, all but its logs, that only the same run can go back to. Release it with free.
 * It is null if memory is short. */
typedef struct mg_snapshot mg_snapshot;
mg_snapshot *mg_save(const mg_run *run);
void mg_restore(mg_run *run, const mg_snapshot *saved);

/* Forwards, with an rtol of 1e-10 and no limit on the step, keeping a log of events. */
mg_options mg_default_options(void);

/* NaN in `initial` stands for the model's start value or guess. Null options are the defaults. */
mg_status mg_start(mg_run *run, double t, const mg_real *initial, const mg_real *p,
                   const mg_options *options);
/* Runs on to the time `to`, or for `budget` steps. */
mg_status mg_advance(mg_run *run, double to, long budget);
/* Changes the state and the parameters at the time reached. The states that are NaN in `y`, or with
 * no NaN those that are unchanged, follow the constraints. */
mg_status mg_set(mg_run *run, const mg_real *y, const mg_real *p);

/* Takes one sample at the time reached, into the report's arrays. */
void mg_take_last_sample(mg_run *run);

/* For another integrator: mg_settle before it starts, and mg_follow after each of its steps, with
 * the states at the MG_FIT_ORDER + 1 Chebyshev extrema from the report's time to `to`. */
mg_status mg_settle(mg_run *run, double end);
mg_status mg_follow(mg_run *run, double to, const mg_real *states);

/* One quantity at any point. With `p`, the run is scratch space, and contacts are ignored. With a
 * null `p`, the parameters, modes and closed contacts are those of the run in progress. */
mg_status mg_evaluate(mg_run *run, mg_quantity quantity, double t, const mg_real *y,
                      const mg_real *p, mg_real *out);
/* The state after an impact at the listed contacts. The run is scratch space. */
mg_status mg_evaluate_impact(mg_run *run, double t, const mg_real *y, const mg_real *p,
                             const int *contacts, int count, mg_real *out);

/* The same as pointers, since each variant has an engine of its own. */
typedef struct mg_engine {
    int doubles_per_real;
    mg_run *(*create)(const mg_model *, const double *);
    void (*destroy)(mg_run *);
    mg_report *(*report_of)(mg_run *);
    mg_status (*start)(mg_run *, double, const mg_real *, const mg_real *, const mg_options *);
    mg_status (*advance)(mg_run *, double, long);
    mg_status (*set)(mg_run *, const mg_real *, const mg_real *);
    void (*take_last_sample)(mg_run *);
    mg_status (*settle)(mg_run *, double);
    mg_status (*follow)(mg_run *, double, const mg_real *);
    mg_status (*evaluate)(mg_run *, mg_quantity, double, const mg_real *, const mg_real *,
                          mg_real *);
    mg_status (*evaluate_impact)(mg_run *, double, const mg_real *, const mg_real *, const int *,
                                 int, mg_real *);
} mg_engine;

extern const mg_engine mg_engine_table;
