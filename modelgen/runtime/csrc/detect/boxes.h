/* Which members of families must be looked at again, because their states have left their boxes. */
#ifndef MG_BOXES_H
#define MG_BOXES_H

#include "detect.h"

typedef struct mg_boxes {
    mg_interval *box;   /* for each state, and then for time */
    double *expiry;     /* the time, since the start, up to which each was meant to last */
    long long *made_at; /* the count of steps at which each was made */
    mg_member *users;   /* of box i: from first_user[i] up to first_user[i + 1] */
    int *first_user;
    mg_member *due; /* the users of the boxes that were last replaced */
    int due_count;
    long long round, **listed_at; /* by family and member: the last round in which it was due */

    double slack;       /* how far a fixed step may leave its polynomials */
    double usual_step;  /* in time; 0 before the first */
    double foresight;   /* a new box lasts this many times the length that it must cover */
    double excess_work; /* lately: of looking at members, over that of keeping them awake */
    long long steps;
} mg_boxes;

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

#endif
