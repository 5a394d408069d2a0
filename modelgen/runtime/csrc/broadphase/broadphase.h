/* The broad phase: members of families sleep for as long as boxes around their states show that
 * they cannot touch. Each of the others has a slot, and the layers above see only the slots. */
#pragma once

#include "dynamics.h"

typedef struct mg_boxes {
    mg_interval *box; /* for each state, and then for time */
    double *expiry; /* the time, since the start, up to which each was meant to last */
    long long *made_at; /* the count of steps at which each was made */
    mg_member *users; /* of box i: from first_user[i] up to first_user[i + 1] */
    int *first_user;
    mg_member *due; /* the users of the boxes that were last replaced */
    int due_count;
    long long round, **listed_at; /* by family and member: the last round in which it was due */

    double slack; /* how far a fixed step may leave its polynomials */
    double usual_step; /* in time; 0 before the first */
    double foresight; /* a new box lasts this many times the length that it must cover */
    double excess_work; /* lately: of looking at members, over that of keeping them awake */
    long long steps;
} mg_boxes;

/* boxes.c */
mg_status mg_lay_out_boxes(mg_run *run);
void mg_restart_boxes(mg_run *run);
/* So that every member is looked at again, as it must be once a parameter has changed. */
void mg_forget_boxes(mg_run *run);
/* Makes the boxes hold an expansion's polynomials, up to `order`, for `length`; and lists `due`. */
void mg_move_boxes(mg_run *run, const mg_expansion *f, int order, double length);
/* How far ahead the boxes should hold, so that few steps are cut short by them. */
double mg_length_to_cover(const mg_run *run, double longest);
/* Learns from a step of this duration, which that length may have limited. */
void mg_tune_boxes(mg_run *run, double step, bool was_limited);

/* slots.c */
/* Makes run->model that of all members awake, so that the layers take enough memory. */
mg_status mg_lay_out_slots(mg_run *run);
/* Numbers the groups' contacts, switches, rows and guards. All expansions lose their values. */
mg_status mg_arrange_slots(mg_run *run);
/* A contact's, an event's or a guard's index as callers know it, among all the model's. A member's
 * other guards count as its first contact. */
int mg_public_guard(const mg_run *run, int guard);
/* Of every contact, asleep or not, as callers number them. */
void mg_compute_all_gaps(mg_run *run, mg_expansion *f, mg_real *gaps);

/* waking.c */
void mg_load_slot_friction(mg_run *run, const mg_group *g, int lane);
/* Puts every member to sleep. */
mg_status mg_restart_waking(mg_run *run);
/* Wakes the members that may touch at the present state, which has jumped. The expansion needs its
 * values again. */
mg_status mg_wake_here(mg_run *run);
/* Wakes those that may touch on the straight way from the present state to `end`, which takes the
 * time h and may be off by `slack`. Contacts wake OFF, and no expansion keeps its values. */
mg_status mg_wake_towards(mg_run *run, const mg_real *end, double h, double slack, bool may_sleep);
/* Wakes those that may touch within `length` along the present polynomials, up to `order`. If those
 * are series, and `can_extend` says so, they may be completed for the members that woke, and
 * `extended` is set. Otherwise any waking is a change of mode. Without `can_extend`, none sleeps.
 */
mg_status mg_wake_along(mg_run *run, int order, double length, bool can_extend, bool *extended);
/* Wakes the members that have the given contacts, and gives each one's number in the engine. */
mg_status mg_wake_contacts(mg_run *run, const int *public_contacts, int count, int *contacts);
