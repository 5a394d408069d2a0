/* Families: many contacts of one shape, which share their kernels.
 *
 * A member of a family is one contact, or the few of one pair of bodies. Members that are far from
 * touching sleep. Each that is awake has a slot, and the engine takes the slots' contacts,
 * switches, rows and guards as if they were the model's own, after those. */
#pragma once

#include <stddef.h>

#include "model.h"

#define MG_GROUP 8 /* slots whose series are computed together, in SIMD */
#define MG_MEMBER_STATES 28 /* the most that a member can depend on */

/* Slots for members of one family. Contact n of the slot in a lane is `contact + n * MG_GROUP +
 * lane`, and so for modes, and for guards but slips. A slot's rows lie together, as do slips. */
typedef struct {
    const struct mg_family *family;
    int contact, mode, row;
    int switch_guard, function_guard, slip_guard;
    size_t values, history; /* where its parts of those arrays start */
    int member[MG_GROUP]; /* or -1 */
    double taken[MG_GROUP]; /* 1 or 0 */
    unsigned closed; /* a bit for each lane with a closed or touching contact */
    int is_stale; /* a member came or went since its kernels last ran */
    int state[MG_GROUP][MG_MEMBER_STATES]; /* each member's coordinates, then its speeds */
    int speed[MG_GROUP][MG_MEMBER_STATES]; /* the latter again, by their places among the speeds */
} mg_group;

/* A member's first constants. The restitution is 0 if it moves. */
enum { MG_MEMBER_STATIC_FRICTION, MG_MEMBER_KINETIC_FRICTION, MG_MEMBER_RESTITUTION };

typedef struct mg_family {
    int members;
    /* Of one member. Its rows are its normals, then its tangents. */
    int contacts, switches, function_guards, rows, coordinates, speeds, constants;
    int value_count, history_width;
    unsigned watched; /* a bit for each of its states that its gaps or `when` depend on */
    int watches_time;
    const int *contact, *state, *constant; /* [member][...]: their indices in the whole model */
    const int *force; /* [member][rows]: their columns among the samples */
    const mg_row_info *row;
    const mg_guard_info *guard; /* gaps, switches, functions' guards, slips */

    /* Whether a contact could act while the states, and then time, stay within their boxes. */
    int (*may_touch)(const mg_work *, const mg_interval *boxes, int member);
    /* Writes its gaps, as the user gave them, to their places among all the model's. */
    void (*gaps)(mg_work *, int member, mg_real *gaps);
    /* These do for a group what the model's kernels do, and run after those. */
    void (*values)(mg_work *, const mg_group *);
    void (*errors)(mg_work *, const mg_group *);
    void (*evaluate_rows)(mg_work *, const mg_group *);
    void (*guard_series)(mg_work *, const mg_group *, int order, mg_real unit);
    /* Order k of the closed members, before and after its speeds and forces are solved for. */
    void (*add_residuals)(mg_work *, const mg_group *, int k, mg_real unit);
    void (*finish_order)(mg_work *, const mg_group *, int k, mg_real unit);
} mg_family;

/* What the kernels of a model with families need to know of a run's slots. */
typedef struct mg_members {
    int guards, free_guards, rows; /* with the slots' */
    int *place; /* of each of the model's own guards, among all */
    mg_real *history;
    void (*finish_order)(mg_work *, int k, mg_real unit); /* the held series calls it */
} mg_members;

/* A group's part of `member_values` holds each value for all lanes, then each slot's gradients: of
 * its rows by its speeds, and of its gaps by its coordinates. */
MG_INLINE int mg_gradient_count(const mg_family *family) {
    return family->rows * family->speeds + family->contacts * family->coordinates;
}

MG_INLINE mg_real *mg_slot_gradients(const mg_work *w, const mg_group *g, int lane) {
    return w->member_values + g->values + g->family->value_count * MG_GROUP +
           lane * mg_gradient_count(g->family);
}
