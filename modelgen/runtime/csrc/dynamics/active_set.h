/* The modes that set the equations of motion, and the rows that they make active.
 *
 * A row is a velocity that a multiplier holds at zero. Whoever changes a mode calls
 * mg_update_rows. */
#pragma once

#include "cones.h"
#include "run.h"

typedef enum {
    OPEN,
    CLOSED, /* it pushes */
    OFF, /* its `when` is false */
    BEHIND /* its `when` is true, but it is on the far side of the wall */
} mg_contact_state;

typedef struct {
    int normal_row, tangent_row, slip_guard; /* further tangents and slips follow the first */
    int tangents; /* more than one make the cone round */
    bool has_friction;

    mg_contact_state state;
    int slip; /* while closed: 0 if it sticks; else the slip's sign, or 1 on a round cone */

    /* On a round cone, friction either turns with the slip, in the kernels, or is held against
     * `direction` for as long as the slip sways no further than `sway` from that. It stops turning
     * when the slip has slowed to `creep`. */
    bool turning;
    mg_real direction[MG_MAX_TANGENTS];
    double sway, creep;

    /* In a bridge, a closed contact has no active rows. It pushes with its prescribed forces
     * until the bridge ends, or until it has sunk to `lowest_gap`. */
    bool is_bridging, has_prescribed;
    double bridge_end, lowest_gap;

    /* What contact/ remembers of it. This starts zeroed. */
    struct mg_contact_history {
        double held_since; /* when friction was last given a direction to hold */
        double time_scale, bridge; /* its island's, as last found; the length of its last bridge */
        double choices_at; /* the time of the first of its island's futile choices */
        int choices; /* and their count */
        int rattles; /* slight impacts in a row */
        long long jammed_at; /* the last instant at which a jam opened it */
        long long loosened_at; /* the last instant at which it broke loose */
        bool has_slid, was_struck; /* at the end of the last fixed step */
        double gap_left; /* by that step, as its geometry foretold */
        bool rests, as_started; /* in the log, which follows the motion and not the rows */
        int slip; /* likewise */
    } past;
} mg_contact;

typedef struct {
    int row; /* with which it can slide, or -1 */
    int discontinuity; /* its place in the model's list of those, or -1 */
    bool sliding; /* along its surface, in Filippov's sense */
    bool is_new; /* its mode was unset before the kernels last ran */
    double last_value; /* and this was its guard */
    int flips; /* at the instant `flipped_at` */
    long long flipped_at, stranded_at;
} mg_switch;

typedef struct {
    mg_real stuck, sliding;
} mg_coefficients;

typedef struct mg_active_set {
    mg_contact *contact;
    mg_coefficients *coefficients; /* of each contact's friction */
    mg_real *friction; /* the one that is in effect */
    bool has_stiction; /* whether any contact's two have differed */
    mg_switch *switches;
    /* For each row: a given force, if it is a constraint's or a closed contact's. Active rows add
     * to these only what they must, so they set how redundant rows share. */
    mg_real *prescribed;

    /* These follow from the above. */
    int *rows, count; /* constraints first */
    int closed_count, bridging_count; /* of contacts with active rows, and in a bridge */
    bool has_turning, has_prescribed;
    bool *is_further_tangent; /* for each row */

    bool is_expanded; /* the present polynomials, whichever stepper made them, are in these modes */
    bool is_settled; /* nothing more happens at the present instant */
} mg_active_set;

#define EACH_CONTACT(c)                                                                            \
    for (mg_contact *c = run->active->contact, *end = c + run->model->contacts; c < end; c++)

MG_INLINE mg_contact *contact_at(const mg_run *run, int i) { return &run->active->contact[i]; }

MG_INLINE bool is_stair(const mg_run *run, int index) {
    return run->model->guard[switch_guard(run->model, index)].kind == MG_GUARD_STAIR;
}

/* Whether a switch lies on zero, and has no side yet. */
MG_INLINE bool mg_is_undecided(const mg_run *run, const double *modes, int index) {
    return modes[index] == 0 && !is_stair(run, index);
}

/* Lets a guard lie on one side of zero, or with a `side` of 0 anywhere. */
MG_INLINE void mg_bound(mg_work *w, int guard, double side) {
    w->lower[guard] = side > 0 ? 0 : -INFINITY;
    w->upper[guard] = side < 0 ? 0 : INFINITY;
}

MG_INLINE bool holds(const mg_contact *c) { return c->state == CLOSED && !c->is_bridging; }
MG_INLINE bool rubs(const mg_contact *c) { return holds(c) && c->has_friction; }
MG_INLINE bool slips(const mg_contact *c) { return rubs(c) && c->slip; }
MG_INLINE bool is_round(const mg_contact *c) { return c->has_friction && c->tangents > 1; }

/* Whether its `when` lets it be on the far side of its wall. */
MG_INLINE bool mg_has_far_side(const mg_run *run, int contact) {
    return run->model->guard[contact].setting != 0;
}

/* Whether any row has a force. */
MG_INLINE bool is_held(const mg_run *run) {
    return run->active->count || run->active->bridging_count;
}

/* Of the active rows: contacts' and switches' forces are watched, and all if events use any. */
MG_INLINE int first_watched_row(const mg_run *run) {
    return run->model->senses_forces ? 0 : run->model->constraints;
}

MG_INLINE bool has_watched_forces(const mg_run *run) {
    return run->active->count > run->model->constraints || run->model->senses_forces;
}

/* Puts the static one in effect, until the contact is seen to slip. */
MG_INLINE void mg_take_coefficients(const mg_run *run, int contact) {
    const mg_coefficients mu = run->active->coefficients[contact];
    run->active->friction[contact] = mu.stuck;
    run->active->has_stiction |= mu.stuck != mu.sliding;
    contact_at(run, contact)->has_friction = mu.stuck != 0;
}

/* The contact whose normal row this is, if it slips under friction; or null. */
MG_INLINE const mg_contact *mg_slipping_contact(const mg_run *run, int row) {
    const mg_row_info *info = &run->model->row[row];
    const mg_contact *c = info->kind == MG_ROW_NORMAL ? &run->active->contact[info->owner] : NULL;
    return c && c->has_friction && c->slip ? c : NULL;
}

MG_INLINE void mg_note_change(mg_run *run) {
    run->active->is_expanded = run->active->is_settled = false;
}

mg_status mg_lay_out_active_set(mg_run *run);
/* Finds each contact's and switch's rows and slips, in the model as it now is. */
void mg_index_rows(mg_run *run);
/* Leaves every guard without bounds, but for roots. */
void mg_clear_bounds(mg_run *run);
void mg_bound_gap(mg_run *run, int contact);
/* Derives the active rows, and the bounds of gaps and slips, from the modes. */
void mg_update_rows(mg_run *run);
void mg_forget_contact(mg_run *run, int contact, mg_contact_state state);
void mg_forget_switch(mg_run *run, int index);
