/* Acts on crossings: the user's events, clocks, switches and discontinuities. */
#pragma once

#include "contact.h"

/* A point of the last step, just past a switch. If rounding leaves the state outside the domain of
 * the branch that it is entering, the run goes on from here. */
typedef struct {
    bool allowed;
    mg_wide time;
    mg_real *y;
} mg_nudge;

typedef struct {
    mg_real period; /* 0 for an event that is no clock */
    double count; /* of periods, from t = 0 to its next tick */
} mg_clock;

typedef struct mg_events {
    struct mg_event *event;
    /* For each mechanism: the last instant at which its states were set from outside. */
    long long *moved_at;
    long long changed_at; /* the last instant with a crossing, or with values set from outside */

    mg_clock *clocks; /* for each event */
    mg_real tick; /* the next time at which one fires, or infinity */
    int ticking; /* that clock's event, or -1 for a held input */
    long long inputs_taken;

    double time_tangent; /* for what a crossing does besides its events */

    long long futile_flips; /* of switches that never got clear of zero */
    int last_flipped; /* a guard */
    mg_nudge nudge;
    struct mg_sides *sides; /* of a discontinuity */

    /* Scratch. */
    mg_real *state_before, *old_state, *new_state, *new_parameters;
    bool *named; /* for each state */
} mg_events;

/* react.c */
/* Before the first step. The impacts at the start wait for any switch without a side. */
mg_status mg_begin_motion(mg_run *run, bool has_sides);
/* Gives a side to each switch and event that has none, from the polynomials over `window`. Those
 * are out of date if that changes a mode. */
mg_status mg_decide_modes(mg_run *run, double window);
/* Acts on a crossing at the present instant. */
mg_status mg_react(mg_run *run, const mg_crossing *x);
/* Changes the state and the parameters from outside, as mg_set does. */
mg_status mg_impose(mg_run *run, const mg_real *y, const mg_real *p);

/* events.c */
mg_status mg_lay_out_events(mg_run *run);
void mg_restart_events(mg_run *run);
void mg_decide_events(mg_run *run, double window);
/* Once the modes hold: makes `x` a crossing at once, if an event's force has jumped past its level.
 */
void mg_find_jumped_events(mg_run *run, mg_crossing *x);
void mg_forget_event_sides(mg_run *run);
/* Marks the events that fire with the crossing. `there` is the expansion at it. */
void mg_mark_due_events(mg_run *run, const mg_crossing *x, const mg_expansion *there);
/* Fires the marked events, and sets `jumped` if one changes the state or a parameter. */
mg_status mg_fire_events(mg_run *run, const mg_crossing *x, bool *jumped);
bool mg_would_move_rows(const mg_run *run, const mg_real *p);
/* Takes the parameters, and the states of `new_state` that are not UNSET, which become `named`.
 * The other coordinates follow the constraints. The speeds are left to a jump, if the contacts'
 * `has_jumped` asks for one. New forces alone, as a controller sets them, need none. */
mg_status mg_load_state(mg_run *run, const mg_real *p);

/* What a guard would change in a typical step, at the rate that it has `at` units along. */
double mg_guard_change(const mg_run *run, const mg_expansion *f, int guard, double at);

/* clocks.c */
void mg_restart_clocks(mg_run *run);
/* Puts the held inputs that are due into `new_parameters`. Returns whether there were any. */
bool mg_take_inputs(mg_run *run);
/* Reads the periods from the present values. A clock with a new one is set afresh. */
mg_status mg_set_clocks(mg_run *run);
/* Whether a clock is due at the time t. If so, it moves on to its next tick. */
bool mg_take_tick(mg_run *run, int event, double t);

/* Whether the time t is past a tick, or within rounding of it. */
MG_INLINE bool mg_has_reached(const mg_run *run, double t, double tick) {
    return run->options.direction * (t - tick) >= -TICK_ROUNDING * fabs(t);
}

/* switches.c */
bool mg_decide_switches(mg_run *run, double window);
mg_status mg_flip(mg_run *run, const mg_crossing *x);
/* Only sets the mode beyond a switch's lower or upper bound. */
void mg_turn(mg_run *run, int index, int side);
/* Turns the other switches that cross within their errors of the one that ended the last step, so
 * that the rows make one jump for all. Discontinuities are left to their own rule. */
void mg_turn_simultaneous(mg_run *run, const mg_crossing *x);
/* The same for new speeds that strike a contact: a body on a kink meets the face that it is heading
 * for, as at a start. Shapes' corners settle their own ties, and are left. */
void mg_turn_after_jump(mg_run *run);
/* Makes the point `at` units along the present polynomials the nudge. */
void mg_allow_nudge(mg_run *run, mg_real at);

/* discontinuities.c */
/* A table in time is level until its first knot. A run that starts there crosses that knot. */
mg_status mg_start_discontinuities(mg_run *run);
/* If the Lagrangian jumps at a switch that is about to flip, makes the speeds jump to suit. Sets
 * `reflected` if the motion turns back, and the switch must stay as it is. */
mg_status mg_cross_discontinuity(mg_run *run, const mg_crossing *x, bool *reflected);

/* passage.c: the Weierstrass-Erdmann conditions. */
typedef struct mg_sides {
    int index; /* among the model's discontinuities */
    mg_side before, after;
    double *old_modes;
    mg_real *old_speeds, *safe_speeds, *last_momentum, *last_velocity, *lacking, *impulse;
} mg_sides;
mg_status mg_lay_out_sides(mg_run *run);
/* Fills `after` at the present state. Returns whether L and its momenta have values. */
bool mg_evaluate_side(mg_run *run, int index);
/* Solves the jump from `before` to the present modes, but leaves it unfinished. The guard's rate is
 * to have the sign `heading`. If the energy is too low for that, `is_barred` is set. */
mg_status mg_solve_passage(mg_run *run, int heading, bool *is_barred);
