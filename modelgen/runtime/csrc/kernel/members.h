/* What the kernels of a family share. They take a pack of a group's lanes at a time. */
#pragma once

#include "families.h"
#include "intervals.h"
#include "matrices.h"
#include "sincos.h"
#include "tolerances.h"

#define UNBOUNDED_ERROR 1e-10 /* of its value: the error of a guard whose slope is infinite */
#define MG_EACH_SLOT(i) MG_UNROLLED for (int i = 0; i < MG_PACK; i++)

/* A pack of what an expression in i gives for each slot. An empty slot has some member's values. */
#define MG_OF_SLOTS(value)                                                                         \
    ({                                                                                             \
        mg_pack each = {0};                                                                        \
        MG_EACH_SLOT(i) MG_IN_SLOT(each, i) = value;                                               \
        each;                                                                                      \
    })
#define MG_OF_STATE(array, j) MG_OF_SLOTS((array)[g->state[lane + i][j]])
#define MG_MEMBER_IN(i) (g->member[lane + i] < 0 ? 0 : g->member[lane + i])
#define EACH_PACK_WITH_ROOM(g, lane)                                                               \
    for (int lane = 0; lane < MG_GROUP; lane += MG_PACK)                                           \
        if (mg_taken_bits(g, lane) != mg_pack_bits(~0u, 0))

MG_INLINE mg_pack mg_spread(mg_real x) { return x - (mg_pack){0}; }

#if MG_PACK == 1
#define MG_IN_SLOT(pack, i) (pack)
#define MG_COMPARE(x, relation) mg_number(mg_value(x) relation 0)
#define mg_pick(condition, a, b) (mg_value(condition) != 0 ? (a) : (b))
#define mg_hold_signs(mode, x) mg_number(mg_hold(mode, mg_sign(x)))
#define mg_pack_size mg_size
#define MG_FILL(taken, x, value) *(x) = *(taken) ? *(x) : value
#else
#define MG_FILL(taken, x, value) MG_AT(x) = mg_pick(MG_AT(taken), MG_AT(x), mg_spread(value))
#define MG_IN_SLOT(pack, i) (pack)[i]
#define MG_COMPARE(x, relation) mg_choose((x)relation 0, mg_spread(1), mg_spread(0))
#define mg_pick(condition, a, b) mg_choose((condition) != 0, a, b)
#define mg_pack_size(x) ((mg_pack)((mg_mask)(x) & 0x7fffffffffffffffLL))
/* As mg_hold and mg_sign do. */
MG_INLINE mg_pack mg_hold_signs(double *modes, mg_pack x) {
    const mg_pack sign = mg_choose(x == x, MG_COMPARE(x, >) - MG_COMPARE(x, <), x);
    return MG_AT(modes) = mg_choose(MG_AT(modes) == MG_AT(modes), MG_AT(modes), sign);
}
#endif

MG_INLINE void mg_pack_sincos(mg_pack angle, mg_pack *both) {
    mg_sincos((const mg_real *)&angle, MG_PACK, (mg_real *)both, (mg_real *)(both + 1));
}

MG_INLINE mg_real *mg_pack_history(const mg_work *w, const mg_group *g, int lane) {
    return w->members->history + g->history + lane * MG_ORDERS * g->family->history_width;
}

/* The bits for one pack, of a bit for each lane. */
MG_INLINE unsigned mg_pack_bits(unsigned bits, int lane) {
    return bits >> lane & ((1u << MG_PACK) - 1);
}

/* These two leave the other slots' places alone, since what they computed may be NaN. */
MG_INLINE void mg_store_slots(unsigned slots, mg_real *x, int stride, mg_pack pack) {
    MG_EACH_SLOT(i) if (slots >> i & 1) x[i * stride] = MG_IN_SLOT(pack, i);
}

MG_INLINE void mg_add_closed(unsigned closed, mg_real *x, const int *indices, mg_pack pack) {
    MG_EACH_SLOT(i) if (closed >> i & 1) x[indices[i * MG_MEMBER_STATES]] += MG_IN_SLOT(pack, i);
}

/* Where a root's slope is infinite, first-order bounds say nothing. */
MG_INLINE mg_pack mg_bounded_error(mg_pack error, mg_pack guard) {
    return mg_pick(MG_COMPARE(error - INFINITY, <), error,
                   UNBOUNDED_ERROR * mg_pack_size(guard) + SMALLEST_ATOL);
}

MG_INLINE unsigned mg_taken_bits(const mg_group *g, int lane) {
    unsigned bits = 0;
    MG_EACH_SLOT(i) bits |= (unsigned)(g->member[lane + i] >= 0) << i;
    return bits;
}

static __attribute__((unused)) void mg_clear_series(mg_work *w, const mg_group *g, int lane,
                                                    int order) {
    const mg_family *family = g->family;
    const int first[] = {g->contact, g->switch_guard, g->function_guard},
              count[] = {family->contacts, family->switches, family->function_guards};
    for (int section = 0; section < 3; section++)
        for (int at = 0; at < count[section] * MG_GROUP; at += MG_GROUP)
            for (int k = 1; k <= order; k++)
                MG_AT(w->guard + k * MG_PAD(w->members->guards) + first[section] + at + lane) =
                    mg_spread(0);
}

/* Gives the empty slots of a pack this value, in `count` arrays that follow each other. */
#define MG_FILL_VACANT(array, count, value)                                                        \
    for (int at = lane; at < (count) * MG_GROUP; at += MG_GROUP)                                   \
    MG_FILL(g->taken + lane, (array) + at, value)

/* An empty slot's contacts are off, and its guards stand still, clear of their bounds. */
static __attribute__((unused)) void mg_vacate(mg_work *w, const mg_group *g, int lane) {
    const mg_family *family = g->family;
    MG_FILL_VACANT(w->guard + g->contact, family->contacts, 1);
    MG_FILL_VACANT(w->armed + g->contact, family->contacts, 0);
    MG_FILL_VACANT(w->guard + g->switch_guard, family->switches, 1);
    MG_FILL_VACANT(w->mode + g->mode, family->switches, 1);
    MG_FILL_VACANT(w->lower + g->switch_guard, family->switches, 0);
    MG_FILL_VACANT(w->upper + g->switch_guard, family->switches, INFINITY);
    MG_FILL_VACANT(w->guard + g->function_guard, family->function_guards, 1);
}

static __attribute__((unused)) void mg_clear_errors(mg_work *w, const mg_group *g, int lane) {
    MG_FILL_VACANT(w->error + g->contact, g->family->contacts, 0);
    MG_FILL_VACANT(w->error + g->switch_guard, g->family->switches, 0);
    MG_FILL_VACANT(w->error + g->function_guard, g->family->function_guards, 0);
}
