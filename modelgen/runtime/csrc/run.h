/* The state of one run, and what the engine's files ask of each other. */
#ifndef MG_RUN_H
#define MG_RUN_H

#include <stdbool.h>
#include <string.h>

#include "engine.h"
#include "tolerances.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const mg_status failure = (call);                                                          \
        if (failure != MG_OK)                                                                      \
            return failure;                                                                        \
    } while (0)
#define COPY(to, from, count) memcpy(to, from, (size_t)(count) * sizeof *(to))
#define CLEAR(array, count) memset(array, 0, (size_t)(count) * sizeof *(array))

/* fmax and fmin are library calls, for the sake of NaN. These give b if either is NaN. */
MG_INLINE double larger(double a, double b) { return a > b ? a : b; }
MG_INLINE double smaller(double a, double b) { return a < b ? a : b; }

/* The model at one instant, and its series from there. Lengths of steps are in `unit`s. */
typedef struct {
    mg_work w;
    double unit; /* negative in a run backwards */
    int order;
    double natural;                   /* the step that the series' last terms allow */
    double *force_error, *row_length; /* for each row */
    double *scale;                    /* for each speed: 1 / sqrt(mass) */
    bool has_rows, has_mass, has_inverse;
    int rank, weakest_row; /* of the active rows */
    double pivot; /* about their least singular value: 1 if orthogonal, 0 at a singular position */
    double determinant; /* of the scaled system; friction can make it negative */
} mg_frame;

typedef enum {
    OPEN,
    CLOSED, /* its row is active */
    OFF,    /* its `when` is false */
    BEHIND  /* its `when` came true on the far side of the wall */
} mg_contact_state;

typedef struct {
    mg_contact_state state;
    int slip; /* while closed: the direction of sliding, or 0 */
    int normal_row, tangent_row, slip_guard;
    bool has_friction;
    /* The log follows the motion, not the rows: a redundant contact may rest without a force. */
    bool logged_closed, as_started;
    int logged_slip;
    long long jammed_at;
    mg_real impulse, friction_impulse; /* of the last impact */
} mg_contact;

typedef struct {
    int row; /* with which it can slide, or -1 */
    bool sliding, was_unset;
    int flips; /* at the instant `flipped_at` */
    long long flipped_at, stranded_at;
} mg_switch;

typedef struct {
    int side; /* of zero; 0 until that is known */
    bool due;
    int grazes;
    long long undecided_at; /* the last instant at which it had no side */
} mg_event;

typedef enum {
    NOTHING,
    GUARD,         /* index: a guard; side: the bound, -1 or 1 */
    NORMAL_FORCE,  /* index: a contact */
    FRICTION_CONE, /* index: a contact; side: the way it will slip */
    BLEND          /* index: a sliding switch; side: the mode it will take */
} mg_trigger;

typedef struct {
    mg_trigger trigger;
    int index, side;
    double at, error;
    bool grazed;   /* it never got clear of its bound */
    bool captured; /* a gap whose next hop is lower than its error */
} mg_crossing;

/* The rows in `rows`, scaled and made orthonormal: T (G scale) = Q. */
typedef struct {
    int rank, weakest;
    double pivot;
    double *length; /* of each row, as it was given */
    mg_real *Q, *T; /* [rank][columns], [rank][rows] */
} mg_basis;

struct mg_run {
    const mg_model *model;
    mg_options options;
    mg_report report;
    mg_frame frames[3], *now, *next, *probe;
    bool has_constants;
    double *atol;
    mg_accuracy accuracy;
    mg_real *friction;

    mg_contact *contact;
    mg_switch *switches;
    mg_event *event;
    int *active_rows, active_count; /* constraints first */
    int closed_count;
    bool any_logged; /* whether a contact is logged as closed, or has yet to be logged */

    double start, span;     /* span: the length of the run, as far as it is known */
    double reach;           /* the longest step that recent ones justify, in time */
    double typical_step;    /* in time; it sets the unit after an event */
    mg_status last_refusal; /* why steps are being cut, if not for accuracy */
    bool starting;          /* impacts at the start are still to be done */
    bool expanded;          /* `now` holds the series for the present modes */
    bool settled;           /* nothing more happens at the present instant */
    long long instant;      /* counts the steps that made progress */
    int stalls;             /* crossings since the last of those */
    double stalled_at;      /* the time of the first of them */
    unsigned random;
    int lowest_order, highest_order;
    double step_use;   /* the sum of recent steps, each over the length that its series allowed */
    double order_gain; /* by how much the present order beats the one below */
    int jams;          /* collapses of the step, since the last step of ordinary length */
    int tiny_steps, stiff_reviews, stops_seen;
    long long settled_at; /* the count of steps when another integrator last started */
    long long flips,
        reviewed_troubles; /* that made no progress; with the rejected steps, at the last review */
    int last_flipped;
    double reviewed_at, largest_pivot, *fastest;
    double *longest_row; /* for each constraint, so far */
    bool can_nudge;
    mg_wide nudged_time;
    mg_real *nudged; /* a state just past the last switch */

    double singular_in,
        singular_reach; /* time to a singular position, and the step that crosses it */
    bool pending;       /* a checked step that reaches past the time asked for */
    mg_real pending_length;
    mg_crossing pending_crossing;

    /* Scratch space. */
    mg_real *slope, *state, *before, *outputs, *new_parameters;
    mg_real *vector[4], *matrix[4], *kkt, *fit, *jacobian;
    mg_hull hull,
        step_hull; /* over the window in which modes are judged, and over a shorter step */
    bool any_near; /* whether a guard has no room in `hull` */
    double *column_scale, *row_scale, *tails;
    int *rows, *touching, *pivots, *modes;
    bool *held;
    mg_basis basis;
    void *memory;
};

MG_INLINE mg_status fail(mg_run *run, mg_status status, int culprit, double amount) {
    run->report.culprit = culprit;
    run->report.amount = amount;
    return status;
}

MG_INLINE double time_of(const mg_frame *f) { return mg_value(f->w.time.high + f->w.time.low); }

/* The time from the frame to t, in its units. */
MG_INLINE mg_real units_to(const mg_frame *f, double t) {
    return ((t - f->w.time.high) - f->w.time.low) / f->unit;
}

MG_INLINE int switch_guard(const mg_model *m, int index) { return m->contacts + m->events + index; }

/* Slips matter only while rows are active. */
MG_INLINE int watched_guards(const mg_run *run) {
    return run->active_count ? run->model->guards : run->model->free_guards;
}

MG_INLINE const double *hull_ends(const mg_run *run, const mg_hull *hull) {
    return hull->control + MG_HULL_DEGREE * MG_PAD(run->model->guards);
}

MG_INLINE int random_below(mg_run *run, int count) {
    run->random = run->random * 1664525u + 1013904223u;
    return (int)((run->random >> 16) % (unsigned)count);
}

/* How many times over the crossings at this instant have outlasted the usual number. */
MG_INLINE int impatience(const mg_run *run) {
    if (run->stalls < PATIENCE)
        return 0;
    return run->stalls / (PATIENCE + PATIENCE_PER_ROW * (run->active_count + run->model->switches +
                                                         run->model->events));
}

/* frame.c */
bool mg_set_parameters(mg_run *run, const mg_real *p);
void mg_compute_values(mg_run *run, mg_frame *f);
MG_INLINE void mg_compute_errors(mg_run *run, mg_frame *f) { run->model->errors(&f->w); }
void mg_compute_rows(mg_run *run, mg_frame *f);
void mg_compute_mass(mg_run *run, mg_frame *f);
mg_status mg_compute_inverse(mg_run *run, mg_frame *f);
mg_status mg_prepare_solve(mg_run *run, mg_frame *f);
void mg_compute_series(mg_run *run, mg_frame *f, int order, double unit);
mg_status mg_check_rates(mg_run *run, const mg_frame *f);
double mg_velocity_error(const mg_run *run, const mg_frame *f, int row);

/* linear.c */
int mg_invert_pivoted(mg_real *a, int n, int stride, double least, int *pivots,
                      double *determinant);
void mg_orthonormalise(mg_run *run, const mg_real *G, int stride, int columns, const double *scale,
                       const int *rows, int count, int known_rank);

void mg_least_change(const mg_basis *basis, const mg_real *residual, int count, const double *scale,
                     int columns, mg_real *x);

/* constraints.c */
mg_status mg_factor(mg_run *run, mg_frame *f, const int *rows, int count, bool friction);
mg_status mg_factor_active(mg_run *run, mg_frame *f);
void mg_stop_rows(mg_run *run, mg_frame *f, const int *rows, int count);

const mg_real *mg_position_gradient(const mg_run *run, const mg_frame *f, int *stride);
mg_status mg_project_positions(mg_run *run, mg_frame *f, const int *rows, int count,
                               int known_rank);
mg_status mg_project(mg_run *run, mg_frame *f, int known_rank);

/* assemble.c */
mg_status mg_assemble(mg_run *run, mg_frame *f);
mg_status mg_complete_start(mg_run *run, mg_frame *f, const mg_real *initial);

/* singular.c */
bool mg_is_at_toggle(const mg_run *run);
double mg_pivot_at(mg_run *run, double at);
bool mg_find_singular(mg_run *run, double length, double end_pivot);
int mg_crossing_order(const mg_run *run, double length);

/* roots.c */
double mg_polynomial_at(const double *c, int order, double x, double *slope);
double mg_root_near(const double *c, int order, double guess, double end);
double mg_exit_time(const double *c, int order, double end, double error, bool late);

/* pulses.c */
void mg_limit_pulses(mg_run *run);

/* guards.c */
void mg_update_rows(mg_run *run);
void mg_crossing_polynomial(const mg_run *run, const mg_crossing *x, mg_real *c);

int mg_leading_sign(const mg_run *run, int guard, double window);

/* crossings.c */
mg_crossing mg_first_crossing(mg_run *run, double window);

/* order.c */
void mg_choose_order(mg_run *run, double tolerance);
void mg_review_order(mg_run *run);

/* series.c */

mg_status mg_expand(mg_run *run, mg_frame *f, double unit);
void mg_set_tolerances(mg_run *run, mg_frame *f);
double mg_natural_step(const mg_run *run, const mg_frame *f, int order);
mg_status mg_review_progress(mg_run *run, double length, double to);
bool mg_is_at_rest(mg_run *run, double window);

/* end_check.c */
mg_status mg_reach(mg_run *run, mg_real length, bool expand, double *mismatch);
mg_status mg_explain_collapse(mg_run *run, mg_status last);

/* step.c */
void mg_allow_nudge(mg_run *run, mg_real at);

mg_status mg_plan(mg_run *run, double *window, mg_crossing *x);
mg_status mg_begin_step(mg_run *run, double window, const mg_crossing *x);
mg_status mg_commit(mg_run *run, mg_real length, const mg_crossing *x);
void mg_extend_span(mg_run *run, double to);
mg_status mg_finish_call(mg_run *run, mg_status status);

/* tangents.c */
typedef struct {
    mg_real value;
    double slope, half_curvature;
} mg_slopes;
mg_slopes mg_slopes_at_crossing(const mg_run *run, const mg_crossing *x);
#ifdef MG_DUAL
mg_status mg_step_length(mg_run *run, const mg_crossing *x, double at, mg_real *length);
#else
MG_INLINE mg_status mg_step_length(mg_run *run, const mg_crossing *x, double at, mg_real *length) {
    return (void)run, (void)x, *length = at, MG_OK;
}
#endif

/* switches.c */

void mg_refresh_switches(mg_run *run, mg_frame *f);
bool mg_decide_switches(mg_run *run, double window);
bool mg_force_switch(mg_run *run);
mg_status mg_flip(mg_run *run, const mg_crossing *x);

/* events.c */
void mg_mark_due_events(mg_run *run, const mg_crossing *x, const mg_frame *there);
void mg_decide_events(mg_run *run, double window);
mg_status mg_react(mg_run *run, const mg_crossing *x);
mg_status mg_jump(mg_run *run, const mg_real *y, const mg_real *p);

/* contacts.c */
mg_status mg_load_friction(mg_run *run);
mg_status mg_start_contacts(mg_run *run);
mg_status mg_start_impacts(mg_run *run);
typedef enum { STRUCK, CAPTURED, JAMMED } mg_occasion;
mg_status mg_resolve_contacts(mg_run *run, int fired, mg_occasion occasion);
mg_status mg_change_contact(mg_run *run, const mg_crossing *x);
bool mg_arm_contacts(mg_run *run);
int mg_slip_direction(mg_run *run, const mg_contact *c);
mg_status mg_find_touching(mg_run *run, int fired, int *count);
mg_status mg_close_rows(mg_run *run);
mg_status mg_log_contact_changes(mg_run *run);

/* jams.c */
mg_status mg_try_other_modes(mg_run *run);
mg_status mg_avoid_jam(mg_run *run, mg_status status);
bool mg_end_jam(mg_run *run, mg_status *status);

/* impact.c */
mg_status mg_impact(mg_run *run, mg_frame *f, const int *contacts, int count, bool plastic);

/* impulses.c: the rows of W, w and P are each contact's normal, then its tangent. */
typedef struct {
    int count;
    const mg_real *W, *friction;
} mg_impulse_problem;
void mg_solve_impulses(mg_run *run, const mg_impulse_problem *problem, const mg_real *w,
                       bool normals_given, mg_real *P);

/* record.c */
mg_status mg_log_event(mg_run *run, int source, mg_event_kind kind, const mg_real *before);
mg_status mg_log_step(mg_run *run);
bool mg_take_early_samples(mg_run *run, double length);
void mg_take_samples(mg_run *run, double length, bool inclusive);

#endif
