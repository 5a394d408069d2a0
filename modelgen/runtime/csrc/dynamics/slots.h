/* The slots of the members that are awake, and the model that they make with the compiled one.
 *
 * Every layer reads this; only broadphase/ gives members their slots. */
#pragma once

#include "families.h"
#include "run.h"

typedef struct {
    int family, index;
} mg_member;

/* Where a contact or a row of a slot is: which of the slot's own it is, and in which slot. */
typedef struct {
    const mg_group *group;
    int lane, index;
} mg_place;

typedef struct mg_slots {
    mg_model model; /* run->model: the compiled one, with the groups in use */
    mg_model largest; /* the same with every member awake */
    mg_members members;
    mg_group *groups;
    int group_count, awake;
    mg_row_info *row;
    mg_guard_info *guard;
    mg_place *contact_place, *row_place; /* past the compiled model's own */
    int *speed_of_state;
    int **slot_of; /* by family and member: its slot's number plus one, or 0 while it sleeps */
} mg_slots;

/* For memory that is taken while running. */
MG_INLINE const mg_model *mg_largest_model(const mg_run *run) {
    return run->slots ? &run->slots->largest : run->model;
}

/* A row's column among the samples of the forces, or -1. */
MG_INLINE int mg_public_row(const mg_run *run, int row) {
    const mg_model *own = run->compiled;
    if (!run->slots)
        return row;
    if (row < own->rows)
        return row < own->solved_rows ? own->public_row[row] : -1;
    const mg_place at = run->slots->row_place[row];
    const int member = at.group->member[at.lane];
    return member < 0 ? -1 : at.group->family->force[member * at.group->family->rows + at.index];
}

/* One of the first constants of a member, such as MG_MEMBER_RESTITUTION. */
MG_INLINE mg_real mg_member_constant(const mg_work *w, const mg_family *family, int member, int n) {
    return w->constants[family->constant[member * family->constants + n]];
}

#define EACH_GROUP(g)                                                                              \
    for (mg_group *g = run->slots ? run->slots->groups : NULL;                                     \
         g && g < run->slots->groups + run->slots->group_count; g++)
