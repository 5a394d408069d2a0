/* Acts on crossings. Only this layer changes a mode, or makes the state jump. */
#ifndef MG_MODES_H
#define MG_MODES_H

#include "detect.h"
#include "record.h"

/* A point of the last step, just past a switch. If rounding leaves the state outside the domain of
 * the branch that it is entering, the run goes on from here. */
typedef struct {
    bool allowed;
    mg_wide time;
    mg_real *y;
} mg_nudge;

typedef struct mg_modes {
    bool starting;     /* impacts at the start are still to be done */
    bool expanded;     /* `now` holds polynomials for the present modes; any change clears it */
    bool settled;      /* nothing more happens at the present instant */
    long long instant; /* counts the steps that made progress */
    int stalls;        /* crossings since the last of those */
    double stalled_at; /* the time of the first of them */
    double respite;    /* a contact that takes longer to go clearly wrong is left until it has */
    long long futile_flips; /* of switches that never got clear of zero */
    int last_flipped;       /* a guard */
    mg_nudge nudge;
    mg_real tick;       /* the next time at which a clock fires, or infinity */
    int ticking;        /* that clock's event */
    long long moved_at; /* the last instant at which an event set a coordinate or a speed */

    struct mg_events *events;
    struct mg_clock *clocks;                  /* for each event */
    struct mg_switch_history *switch_history; /* for each switch */
    struct mg_corners *corners;
    struct mg_contacts *contacts;
    struct mg_stepped_contacts *stepped;
    int **slot_of; /* by family and member: its slot's number plus one, or 0 while it sleeps */
} mg_modes;

/* 0 at first; rises as modes keep changing with no time passing. */
MG_INLINE int retry_level(const mg_run *run) {
    const int stalls = run->modes->stalls;
    if (stalls < PATIENCE)
        return 0;
    const int changeable = run->active->count + run->model->switches + run->model->events;
    return stalls / (PATIENCE + PATIENCE_PER_ROW * changeable);
}

MG_INLINE void mg_note_progress(mg_run *run) {
    run->modes->stalls = 0, run->modes->instant++;
    ;
}
MG_INLINE void mg_note_change(mg_run *run) { run->modes->expanded = run->modes->settled = false; }

/* modes.c */
mg_status mg_lay_out_modes(mg_run *run);
void mg_restart_modes(mg_run *run);
/* Gives a side to each switch and event that has none, from the polynomials over `window`. Returns
 * whether a mode changed, so that they are out of date. */
bool mg_decide_modes(mg_run *run, double window);
/* Acts on a crossing at the present instant. */
mg_status mg_react(mg_run *run, const mg_crossing *x);
/* Changes the state and the parameters from outside. Unchanged states follow the constraints. */
mg_status mg_jump(mg_run *run, const mg_real *y, const mg_real *p);

/* rows.c */
mg_status mg_lay_out_active_set(mg_run *run);
/* Finds each contact's and switch's rows and slips, in the model as it now is. */
void mg_index_rows(mg_run *run);
/* Leaves every guard without bounds, but for roots. */
void mg_clear_bounds(mg_run *run);
void mg_bound_gap(mg_run *run, int contact);
/* Derives the active rows, and the bounds of gaps and slips, from the modes. */
void mg_update_rows(mg_run *run);

/* events.c */
mg_status mg_lay_out_events(mg_run *run);
void mg_restart_events(mg_run *run);
void mg_decide_events(mg_run *run, double window);
void mg_forget_event_sides(mg_run *run);
/* Marks the events that fire with the crossing. `there` is the expansion at it. */
void mg_mark_due_events(mg_run *run, const mg_crossing *x, const mg_expansion *there);
bool mg_is_any_event_due(const mg_run *run);
/* Fires the marked events, and sets `jumped` if one changes the state or a parameter. */
mg_status mg_fire_events(mg_run *run, const mg_crossing *x, bool *jumped);
mg_status mg_load_state(mg_run *run, const mg_real *y, const mg_real *p);

/* clocks.c */
mg_status mg_lay_out_clocks(mg_run *run);
void mg_restart_clocks(mg_run *run);
/* Reads the periods from the present expansion's values. A clock with a new one is set afresh. */
mg_status mg_set_clocks(mg_run *run);
/* Whether a clock is due at the time t. If so, it moves on to its next tick. */
bool mg_take_tick(mg_run *run, int event, double t);

/* Whether the time t is past a tick, or within rounding of it. */
MG_INLINE bool mg_has_reached(const mg_run *run, double t, double tick) {
    return run->options.direction * (t - tick) >= -TICK_ROUNDING * fabs(t);
}

/* switches.c */
mg_status mg_lay_out_switches(mg_run *run);
void mg_restart_switches(mg_run *run);
void mg_forget_switch(mg_run *run, int index);
/* Computes values and errors, with every mode that a jump has left behind set afresh. */
void mg_refresh_switches(mg_run *run, mg_expansion *f);
bool mg_decide_switches(mg_run *run, double window);
bool mg_force_switch(mg_run *run);
mg_status mg_flip(mg_run *run, const mg_crossing *x);
/* Makes the point `at` units along the present polynomials the nudge. */
void mg_allow_nudge(mg_run *run, mg_real at);

/* corners.c */
mg_status mg_lay_out_corners(mg_run *run);
/* A table in time is level until its first knot. A run that starts there crosses that corner. */
mg_status mg_start_corners(mg_run *run);
/* If the Lagrangian jumps at a switch that is about to flip, changes the speeds to suit. Sets
 * `reflected` if the motion turns back, and the switch must stay as it is. */
mg_status mg_cross_corner(mg_run *run, const mg_crossing *x, bool *reflected);

/* contacts.c; contacts.h has what the files on contacts ask of each other. */
mg_status mg_lay_out_contacts(mg_run *run);
void mg_free_contacts(mg_run *run);
mg_status mg_load_friction(mg_run *run);
mg_status mg_start_contacts(mg_run *run);
mg_status mg_start_impacts(mg_run *run);

/* waking.c: for models with families. */
mg_status mg_lay_out_waking(mg_run *run);
/* Puts every member to sleep. */
mg_status mg_restart_waking(mg_run *run);
/* Wakes the members that may touch at the present state, which has jumped. The expansion needs its
 * values again. */
mg_status mg_wake_here(mg_run *run);
/* For a fixed step: along one unit of the present expansion's straight lines, with each state off
 * them by up to `slack`. Contacts wake OFF, and no expansion keeps its values. */
mg_status mg_wake_within_step(mg_run *run, double slack, bool may_sleep);
/* Wakes those that may touch within `length` along the present polynomials, up to `order`. If those
 * are series, and `can_extend` says so, they may be completed for the members that woke, and
 * `extended` is set. Otherwise any waking is a change of mode. */
mg_status mg_wake_along(mg_run *run, int order, double length, bool can_extend, bool *extended);
/* Wakes the members that have the given contacts, and gives each one's number in the engine. */
mg_status mg_wake_contacts(mg_run *run, const int *public_contacts, int count, int *contacts);

/* contact_log.c */
/* Logs how the step about to be taken differs from the last. The detector's hull is current. */
mg_status mg_log_contact_changes(mg_run *run);
/* Gives an error to each slip that is watched or logged. The others' are infinite. */
void mg_set_slip_errors(mg_run *run, mg_expansion *f);

/* impact.c */
/* An impact may lose its rebound as part of a long rattle, or also as a single slight graze. */
typedef enum { BY_RESTITUTION, UNLESS_RATTLING, UNLESS_GRAZING, PLASTIC } mg_rebound;
/* Changes the expansion's speeds and its rows' velocities. */
mg_status mg_impact(mg_run *run, mg_expansion *f, const int *contacts, int count, mg_rebound kind);

/* bridge.c: gives the contacts modes again, if they are on a bridge. */
mg_status mg_end_bridge(mg_run *run, bool is_complete);

/* jams.c */
/* Takes the status of an expansion, and leaves the run unexpanded if it changes a mode. */
mg_status mg_avoid_jam(mg_run *run, mg_status status);
/* The blink of the closed contacts, if there are several and it is known; or 0. */
double mg_pile_blink(const mg_run *run);
/* Steps have shrunk to nothing. If that is a jam or a wedge, returns true and how it ended. */
bool mg_end_jam(mg_run *run, mg_status *status);

#endif
