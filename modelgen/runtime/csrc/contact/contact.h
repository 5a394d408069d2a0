/* Contacts, and every jump of the speeds.
 *
 * Touching contacts fall into islands, which share no mechanism. All that is solved or judged here
 * is so for one island, by its own scales. */
#pragma once

#include "detect.h"
#include "record.h"

#define MOST_NEWTON_STEPS 5000 /* for impulses, since they always have a solution */
#define MOST_EXACT_ROWS 48 /* a step with no more is solved in full, by Newton's method */
/* What a step's solver may miss a velocity by, in falls. */
#define FOLLOWING_MISS 1e-6 /* in one of those, where the first guess was nearly right */
#define SWEPT_MISS 0.1 /* in a larger one; and what counts as nearly right */

/* A cone problem over some contacts. By row, each has its normal and then its tangents. */
typedef struct {
    int count, size; /* contacts and rows */
    mg_cone *cones;
    int *contact; /* for each cone */
    int *rows; /* the model's, for each row */
    const double *diagonal, *compliance; /* see mg_delassus */
    mg_real *w, *P; /* what the solver is given, and what it finds */
    mg_real *before, *after; /* velocities or accelerations, without and with the change */
    mg_real *total; /* an impact's impulses so far, or the forces before the change */
    mg_real *compression;
    mg_real *unforced; /* the accelerations with no contact's force, or the velocities they leave */
    mg_real *given; /* to an implicit Euler step: the velocities at its end, with no impulse */
    bool is_formed; /* W, and the solver's problem */
    mg_cone_problem solver; /* posing sets it to find the solution of least norm */
    mg_cone_work work;
} mg_contact_problem;

/* The last crossing, and the count of events that were logged by then. */
typedef struct {
    mg_real time, *y;
    long long events;
} mg_last_change;

/* What a jump is asked. It always brings the constraints' velocities to zero, and strikes the
 * islands in which a contact then approaches. With any of the first three given, it strikes only
 * those that it has itself moved, and leaves the others to mg_meet_rows. */
typedef struct {
    const mg_event_info *event; /* its impact's rows hold too */
    const bool *named; /* by state: speeds that keep their values as constraints follow */
    const mg_real *impulse; /* for each speed: a given impulse */
    const mg_crossing *crossing; /* a gap's: its contact touches, and takes a mode */
    bool is_general; /* any island may have been disturbed, and take new modes */
    bool is_plastic, is_frictionless;
} mg_jump;

typedef struct mg_contacts {
    bool is_starting; /* the impacts at the start are still to be made */
    /* The modes for which the rows were last met; and whether the state has jumped since. */
    double *met_modes;
    bool has_jumped;

    /* The touching contacts, island by island, as mg_find_touching left them. */
    int *touching;
    mg_partition islands;
    mg_contact_problem problem;

    /* The jump that is being made. */
    bool is_jumping;
    enum { IDLE, TAKES_MODES, STRUCK } * role; /* for the first contact of each island, or all */
    mg_impulse *impulse; /* for each contact */
    mg_real *state_before;
    double captured_pull; /* hops that this keeps within their gaps' errors count as none */
    /* A contact has closed with no impact. Left its speed, however slight, it would tilt a body. */
    bool has_hop;

    /* recovery.c counts these. */
    long long instant; /* steps that made progress */
    int stalls; /* crossings since the last of those */
    double stalled_at; /* the time of the first of them */
    int collapses; /* of the step, since the last one of ordinary length */

    long long impacts; /* that were logged */
    bool any_rests; /* in the log, or has yet to be logged */
    mg_last_change last_change;
    /* A stepper may solve the contacts itself, in steps this long. They then have no modes, take no
     * part in jumps, and may overlap: as deep as this in recent steps. Both are 0 otherwise. */
    double modeless_step, overlap;

    /* Scratch. */
    int *listed, *user, *rows, *held_rows;
    double *scale;
    mg_real *change, *multipliers;
    struct mg_continuation *continuation;
} mg_contacts;

#define EACH_IN(c, island)                                                                         \
    for (const int *member = (island).member; member < (island).member + (island).count; member++) \
        for (mg_contact *c = contact_at(run, *member); c; c = NULL)

MG_INLINE int mg_contact_of(const mg_run *run, const mg_crossing *x) {
    return x->trigger == GUARD ? run->model->guard[x->index].owner : x->index;
}

MG_INLINE bool mg_is_gap(const mg_run *run, const mg_crossing *x) {
    return x->trigger == GUARD && x->index < run->model->contacts;
}

MG_INLINE mg_island mg_touching_island(const mg_run *run, int island) {
    const mg_partition *p = &run->contacts->islands;
    return (mg_island){mg_island_at(p, island).count, run->contacts->touching + p->first[island]};
}

/* Whether a cone's tangents' `after`, weighted by mass, is within a limit. */
MG_INLINE bool mg_is_still(const mg_contact_problem *p, const mg_cone *c, double limit) {
    const int t = c->row + 1;
    return mg_value(mg_length(p->after + t, c->tangents)) <= limit * sqrt(p->compliance[t]);
}

MG_INLINE double mg_slip_speed(const mg_run *run, const mg_contact *c) {
    return mg_value(mg_length(run->now->w.velocity + c->tangent_row, c->tangents));
}

/* Whether the rows may be further from zero than projection is allowed to mend. */
MG_INLINE bool mg_must_meet_rows(const mg_run *run) {
    return run->contacts->has_jumped || memcmp(run->contacts->met_modes, run->now->w.mode,
                                               run->model->switches * sizeof(double));
}

/* state.c */
mg_status mg_lay_out_contacts(mg_run *run);
void mg_restart_contacts(mg_run *run);
/* At an expansion that has its rows. NaN passes, since a gap may have no value out of its reach. */
mg_status mg_check_restitution(mg_run *run, const mg_expansion *f, int contact);
/* The same for a contact that is to be struck, which must have one. */
mg_status mg_require_restitution(mg_run *run, const mg_expansion *f, int contact);
/* Checks the contacts at a start. One may be `overlap` inside its wall, beyond its errors. */
mg_status mg_start_contacts(mg_run *run, double overlap);
/* A contact's speed away from its wall, in errors. */
double mg_separation(const mg_run *run, const mg_contact *c);
/* Whether any of some contacts approaches faster than its error. */
bool mg_is_approaching(const mg_run *run, mg_island island);
bool mg_has_slip(const mg_run *run, const mg_contact *c);
/* Makes a contact slip along `sign` times a vector. */
void mg_let_slip(mg_run *run, mg_contact *c, int sign, const mg_real *along);
/* Makes a contact slip the way that it moves. Gives false, and changes nothing, if it is still. */
bool mg_follow_slip(mg_run *run, mg_contact *c);
/* Takes up a change of contacts' modes, and the errors out of the rows that it made active. */
mg_status mg_close_rows(mg_run *run);

/* stiction.c */
mg_status mg_load_friction(mg_run *run);
/* For the expansion that follows, from the present velocities. */
void mg_choose_coefficients(mg_run *run);
void mg_break_loose(mg_run *run, const mg_crossing *x);

/* islands.c */
/* Joins an item to the last whose row acts on the same mechanism. Clear `user` before the first. */
void mg_join_by_mechanism(mg_run *run, mg_partition *islands, int item, int row);
/* Finds the contacts within their errors of closed, and `fired` unless it is -1, with any that land
 * together with it. It pushes out those that are further in. */
mg_status mg_find_touching(mg_run *run, int fired);
/* In place of that, finds those that pushed all through the last fixed step, or only touched. */
mg_status mg_find_loaded(mg_run *run);
/* The island of a contact among those; an empty one if it does not touch. */
mg_island mg_island_of(const mg_run *run, int contact);
bool mg_is_bridging(const mg_run *run, mg_island island);
bool mg_is_redundant(const mg_run *run, mg_island island);
/* With `keep`, prescribes the present forces to an island's rows. Without, drops what it had. */
void mg_prescribe_forces(mg_run *run, mg_island island, bool keep);
/* Gives modes again to the contacts of an island, or of all, that are in a bridge. */
mg_status mg_end_bridge(mg_run *run, mg_island island, bool is_complete);
mg_status mg_end_bridges(mg_run *run);

/* problem.c */
/* Lays out the problem of some contacts under Coulomb's law, along the constraints or `held`. */
mg_status mg_pose_contacts(mg_run *run, mg_expansion *f, mg_island contacts, const mg_system *held,
                           bool has_friction);
/* The same in parts, with the last factors. A cone is a contact's normal row, or a switch's. */
mg_status mg_begin_problem(mg_run *run, int count);
mg_status mg_add_cone(mg_run *run, const mg_expansion *f, int row, bool has_friction);
mg_status mg_form_problem(mg_run *run);
/* Finds P from w, or gives MG_CONTACTS_UNSOLVED. Without `least_norm` it starts from P. */
mg_status mg_solve_contacts(mg_run *run);
/* For a problem that is unsolved: MG_CRUSHED if it has no solution even without friction. */
mg_status mg_explain_unsolved(mg_run *run, mg_status otherwise);
/* u += sign W P. */
void mg_add_response(const mg_contact_problem *p, int sign, const mg_real *P, mg_real *u);
/* The largest of some values by row, weighted by mass: as speeds, or else as impulses. */
double mg_largest_speed(const mg_contact_problem *p, const mg_real *u);
double mg_largest_impulse(const mg_contact_problem *p, const mg_real *P);
/* Expands the present state as far as its accelerations, and poses an island there. */
mg_status mg_pose_accelerations(mg_run *run, mg_island island);
/* Reads `before`, `total` and `unforced` from the series, `at` units along. Returns the contacts'
 * time scale: that in which one could fall through its gap's error. */
double mg_read_accelerations(mg_run *run, double at);
/* Sets one cone's mode from the solver's. */
void mg_take_mode(mg_run *run, int cone);

/* euler_step.c: finds the posed cones' P, from `given`. */
/* By the solver as it is set. Leaves the velocities' change in `after`. */
mg_status mg_solve_euler_step(mg_run *run);
/* From a first guess, for the velocities `given` + G x, and adds the speeds' change to x. `fall` is
 * the most that free motion changes a velocity. A large problem may miss by `swept_miss` of that.
 */
mg_status mg_sweep_euler_step(mg_run *run, mg_real *x, double fall, double swept_miss,
                              bool has_impact);
/* x += factor times the speeds' response to some impulses on the posed rows. */
void mg_add_speed_response(const mg_run *run, double factor, const mg_real *P, mg_real *x);

MG_INLINE mg_real mg_end_velocity(const mg_run *run, int i, const mg_real *x) {
    return run->contacts->problem.given[i] +
           mg_row_times(mg_row_at(&run->dynamics->delassus.G, i), x);
}

/* impact.c: Poisson's law for the posed contacts. Leaves their `total` and `after`. `graze` is
 * the crossing that struck them, if it grazed; or null. */
mg_status mg_find_impact(mg_run *run, const mg_expansion *f, bool is_plastic,
                         const mg_crossing *graze);

/* jump.c */
/* Changes the speeds. It may be called again, with a better `impulse`. */
mg_status mg_solve_jump(mg_run *run, const mg_jump *jump);
/* Logs the contacts' impulses, and gives them their modes. */
mg_status mg_finish_jump(mg_run *run, const mg_jump *jump);
mg_status mg_make_jump(mg_run *run, const mg_jump *jump);
/* The same for impulses that are known: the posed problem's `total`, which leaves `after`. */
mg_status mg_make_found_jump(mg_run *run);
/* The way from any change of a branch or of the state to the next expansion: makes the jump that
 * the rows need, if any. The switches have been refreshed, and are so afterwards. */
mg_status mg_meet_rows(mg_run *run);

/* continuation.c: takes the coordinates along their branch to constraints that have jumped. The
 * `named` ones, if any, have jumped too, from the state `from`. */
mg_status mg_follow_constraints(mg_run *run, const bool *named, const mg_real *from);

/* change.c: the one change of mode that a crossing itself calls for. */
mg_status mg_follow_crossing(mg_run *run, const mg_crossing *x, mg_island island);
/* held_friction.c: the same for a slip on a round cone. */
mg_status mg_turn_friction(mg_run *run, const mg_crossing *x, mg_island island);
/* self_stress.c: looks for a sharing of stuck contacts' forces that is inside all their cones. */
mg_status mg_share_friction(mg_run *run, const mg_crossing *x, mg_island island, bool *shared);
/* After a change of mode: goes back to the sharing of least norm, if that is lawful again. */
void mg_relax_sharing(mg_run *run, mg_island island);
/* choice.c: chooses the modes of a whole island, for a crossing that is due at once. */
mg_status mg_choose_together(mg_run *run, const mg_crossing *x, mg_island island, bool *changed);
/* For a later crossing of a force: changes the modes that only an earlier sharing called for. */
mg_status mg_review_modes(mg_run *run, const mg_crossing *x, mg_island island, bool *changed);

/* bridges.c */
/* Starts a bridge for a contact's island, or ends its jam. Neither is `done` for one alone. */
mg_status mg_start_bridge(mg_run *run, int contact, bool *done);

/* recovery.c */
/* Whether modes keep changing with no time passing. */
bool mg_is_stalled(const mg_run *run);
void mg_note_progress(mg_run *run);
/* Counts a crossing, and fails the run if they never end. */
mg_status mg_count_crossing(mg_run *run, const mg_crossing *x);
mg_status mg_change_contact(mg_run *run, const mg_crossing *x);
/* Takes the status of an expansion, and leaves the run unexpanded if it changes a mode. */
mg_status mg_avoid_jam(mg_run *run, mg_status status);
/* Steps have shrunk to nothing. Sets `recovered` if a change of mode may let them go on. */
mg_status mg_recover_from_collapse(mg_run *run, bool *recovered);

/* overlaps.c */
/* The overlap that a given state may have, since modeless steps can leave as much. */
double mg_tolerated_overlap(mg_run *run);
/* After a jump of the present expansion, which has its values and errors. */
mg_status mg_check_overlaps(mg_run *run);

/* contact_log.c: logs how the step about to be taken differs from the last. The hull is current. */
mg_status mg_log_contact_changes(mg_run *run);

/* validate.c: asserts that the modes are lawful, once a series has settled them. */
void mg_validate_modes(mg_run *run);
