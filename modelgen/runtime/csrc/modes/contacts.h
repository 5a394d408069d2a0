/* What the files on contacts ask of each other. */
#ifndef MG_CONTACTS_H
#define MG_CONTACTS_H

#include "modes.h"

/* The log follows the motion, not the rows: a redundant contact may rest without a force. */
typedef struct {
    bool closed, as_started;
    int slip;
} mg_logged_contact;

/* A cone problem over some contacts. Arrays by row have each contact's normal, then its tangents,
 * and all grow with the contacts that are posed. */
typedef struct {
    int count, size; /* contacts and rows */
    mg_cone *cones;
    int *contact; /* for each cone */
    int *rows;    /* the model's, for each row */
    mg_delassus_matrix W;
    mg_real *w, *P;          /* what the solver is given, and what it finds */
    mg_real *before, *after; /* velocities or accelerations, without and with the change */
    mg_real *total;          /* an impact's impulses so far, or the forces before the change */
    mg_real *compression;
    mg_real *unforced;          /* the accelerations with no contact's force */
    double tolerable, softness; /* see mg_cone_problem */
    mg_cone_work work;
    mg_arena *arena;
    int capacity; /* in contacts */
} mg_contact_problem;

/* The last crossing, and the count of events that were logged by then. */
typedef struct {
    mg_real time, *y;
    long long events;
} mg_last_change;

/* A count of changes of mode, since some time. */
typedef struct {
    int count;
    double since;
} mg_tally;

typedef struct mg_contacts {
    mg_last_change last_change;
    mg_impulse *impulse; /* for each contact, in the last impact */
    mg_logged_contact *logged;
    bool any_logged; /* whether a contact is logged as closed, or has yet to be logged */
    int *touching;   /* the contacts that mg_find_touching listed */
    mg_contact_problem problem;
    double held_since;           /* the time at which friction was last given a direction to hold */
    long long jammed_at;         /* the last instant at which a jam opened contacts */
    mg_tally choices, changes;   /* those that made no progress, and all */
    double blink, bridge_length; /* as they were last found; 0 at first */
    int rattles; /* slight impacts in quick succession, the last of them at the time `rattled_at` */
    double rattled_at;

    /* Scratch. */
    int *rows;
    mg_real *state_before, *unused_start;
} mg_contacts;

MG_INLINE int mg_contact_of(const mg_run *run, const mg_crossing *x) {
    return x->trigger == GUARD ? run->model->guard[x->index].owner : x->index;
}

/* Makes the present expansion's forces the loads. */
MG_INLINE void mg_keep_forces(mg_run *run) {
    COPY(run->active->load, run->now->w.force, run->model->solved_rows);
    run->active->has_loads = true;
}

/* contacts.c */
/* Forgets the last run. All members of families sleep then, so the model may have no contacts. */
void mg_restart_contacts(mg_run *run);
bool mg_arm_contacts(mg_run *run);
/* The same for one, which leaves the rows as they are. */
bool mg_arm_contact(mg_run *run, int contact);
/* Lists the contacts within their errors of closed, and pushes out any that are further in. */
mg_status mg_find_touching(mg_run *run, int fired, int *count);
/* A contact's speed away from its wall, in errors. */
double mg_separation(const mg_run *run, const mg_contact *c);
/* Takes away what is left of the velocities of rows that have just become active. */
mg_status mg_close_rows(mg_run *run);
/* Solves the impact, if any touching contact approaches, and closes those left with no speed. The
 * speed of a contact that the crossing captures counts as none: that is how a Zeno sequence ends.
 * With no crossing, `fired` is -1. */
mg_status mg_resolve_contacts(mg_run *run, int fired, const mg_crossing *x);
/* Logs the impulses of the touching contacts, and sets their modes from their velocities. */
mg_status mg_finish_impact(mg_run *run, int count);

/* waking.c */
void mg_load_slot_friction(mg_run *run, const mg_group *g, int lane);

/* contact_problem.c */
/* Lays out the problem of some contacts, all under Coulomb's law, and finds its Delassus matrix. */
mg_status mg_pose_contacts(mg_run *run, mg_expansion *f, const int *contacts, int count);
/* The same without friction. */
mg_status mg_pose_normals(mg_run *run, mg_expansion *f, const int *contacts, int count);
/* u += sign W P. */
void mg_add_response(const mg_contact_problem *p, int sign, const mg_real *P, mg_real *u);
/* Finds P from w. With a `guess` in P it finds a solution near that, and otherwise the one of least
 * norm. Gives MG_CONTACTS_UNSOLVED after `steps` of Newton's method. */
mg_status mg_solve_contacts(mg_run *run, bool guess, int steps);
/* The largest of some values by row, weighted by mass: as speeds, or else as impulses. */
double mg_largest_speed(const mg_contact_problem *p, const mg_real *u);
double mg_largest_impulse(const mg_contact_problem *p, const mg_real *P);
/* The posed problem, as the cone solver takes it. */
mg_cone_problem mg_cones_of(const mg_contact_problem *p, double tolerance, int newton_steps);
/* Sets one cone's mode from the solver's. */
void mg_take_mode(mg_run *run, int cone);

/* impact.c: applies the problem's `total`, which leaves the velocities `after`. */
void mg_strike(mg_run *run, mg_expansion *f);

/* contact_change.c */
void mg_suspect_wedge(mg_run *run);
mg_status mg_change_contact(mg_run *run, const mg_crossing *x);

/* choice.c: chooses the modes of all touching contacts, for a crossing that is due at once. */
mg_status mg_choose_together(mg_run *run, const mg_crossing *x, bool *changed);

/* bridge.c */
/* The time in which the posed contacts, `unforced`, could fall through a gap's error. */
double mg_blink(const mg_run *run);
/* Whether a bridge has only just ended. Its loads are then a good guess at the posed problem's P.
 */
bool mg_follows_bridge(const mg_run *run);
void mg_guess_from_loads(mg_run *run);
/* Starts a bridge of at least so many blinks, or ends a jam. Neither is `done` for a lone contact.
 */
mg_status mg_bridge(mg_run *run, double blinks, bool *done);
/* The power of the normal loads. It jumps if a switch changes how a loaded contact lies. */
double mg_bridge_power(mg_run *run, double *error);

/* slips.c */
bool mg_has_slip(const mg_run *run, const mg_contact *c);
/* Makes a contact slip along `sign` times a vector. */
void mg_let_slip(mg_run *run, mg_contact *c, int sign, const mg_real *along);
/* Makes a contact slip the way that it moves. Returns false, and changes nothing, if it is still.
 */
bool mg_follow_slip(mg_run *run, mg_contact *c);
/* Acts on a crossing of a slip on a round cone. */
mg_status mg_turn_friction(mg_run *run, const mg_crossing *x);

/* self_stress.c */
/* Looks for a sharing of the stuck contacts' forces that is inside all their cones. */
mg_status mg_share_friction(mg_run *run, const mg_crossing *x, bool *shared);

#endif
