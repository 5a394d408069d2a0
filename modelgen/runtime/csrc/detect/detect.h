/* Finds the first crossing within a step, from the polynomials in the present expansion.
 *
 * A guard is a value that is watched through a step: a gap, an event's expression, a switch's
 * operand or a slip. It crosses when it leaves its bounds, which the layers above set. */
#pragma once

#include "broadphase.h"

typedef enum {
    NOTHING,
    GUARD, /* index: a guard; side: the bound, -1 or 1 */
    APPROACH, /* as GUARD, but it only ends the step: the next will judge the guard from nearer */
    NORMAL_FORCE, /* index: a contact */
    FRICTION_CONE, /* index: a contact; side: the way it will slip */
    SLIP_SPEED, /* index: a contact with a round cone; side: -1 if its slip fades, 1 if it grows */
    SLIP_SWAY, /* the same; side: plus or minus the component that sways, counted from 1 */
    BREAKAWAY, /* index: a contact that starts to slip, and still has its static friction */
    BLEND, /* index: a sliding switch; side: the mode it will take */
    INPUT, /* a held input's time */
    BRIDGE_END /* index: a contact whose bridge ends */
} mg_trigger;

typedef struct {
    mg_trigger trigger;
    int index, side;
    double at, error;
    bool grazed; /* it never got clear of its bound */
    double pull; /* how fast its speed towards that bound grows, in time */
    bool captured; /* a gap whose next hop is lower than its error */
    bool is_retried; /* it was found late, since crossings have gone round in circles */
    double clear_at; /* if it is due at once: where it has gone DEEP errors past its bound */
} mg_crossing;

#define NO_CROSSING ((mg_crossing){.trigger = NOTHING, .at = INFINITY})

typedef struct mg_detector {
    mg_hull hull; /* over the window in which modes are judged */
    mg_hull step_hull; /* over a shorter step */
    bool any_near; /* whether a guard has no room in `hull` */
} mg_detector;

/* Slips matter only while rows are active. */
MG_INLINE int watched_guards(const mg_run *run) {
    return run->active->count ? run->model->guards : run->model->free_guards;
}

MG_INLINE const double *hull_ends(const mg_run *run, const mg_hull *hull) {
    return hull->control + MG_HULL_DEGREE * MG_PAD(run->model->guards);
}

/* guards.c */
mg_status mg_lay_out_detector(mg_run *run);
/* The polynomial that is positive until the crossing. */
void mg_crossing_polynomial(const mg_run *run, const mg_crossing *x, mg_real *c);
/* The sign of a guard's first coefficient that moves it by more than its error, or 0. */
int mg_leading_sign(const mg_run *run, int guard, double window);
/* The values of all guards but the slips, `length` units along their polynomials. */
const double *mg_guards_at(mg_run *run, double length);

/* crossings.c. With `is_late`, one that starts on its bound fires only where it is DEEP past it. */
mg_crossing mg_first_crossing(mg_run *run, double window, bool is_late);

/* round_cones.c */
void mg_slip_polynomial(const mg_run *run, const mg_crossing *x, mg_real *p);
/* mu N less the friction's part along the direction that it has at the crossing. */
void mg_cone_polynomial(const mg_run *run, const mg_crossing *x, mg_real *p);
/* (mu N)^2 - |friction|^2, scaled to mu N - |friction| near the start. Returns its order. */
int mg_squared_cone_polynomial(const mg_run *run, const mg_crossing *x, double *p);

/* pulses.c */
void mg_limit_pulses(mg_run *run);
/* Whether the present series has a true pole within a denominator's error. */
bool mg_is_at_pole(mg_run *run);
/* Whether a denominator is lost in its rounding. Only a series can tell if it makes a pole. */
bool mg_is_near_pole(const mg_run *run);

/* tangents.c */
mg_slopes mg_slopes_at_crossing(const mg_run *run, const mg_crossing *x);
/* The length `at` as an mg_real: in dual numbers, with its derivative. */
mg_status mg_step_length(mg_run *run, const mg_crossing *x, double at, mg_real *length);
/* The derivative of a crossing's time; NaN unless its guard clearly passes its bound there. */
double mg_time_tangent(const mg_run *run, const mg_crossing *x);
/* Gives the present time that derivative, unless it is NaN, and moves the states' to suit. */
mg_status mg_retime(mg_run *run, double tangent);
