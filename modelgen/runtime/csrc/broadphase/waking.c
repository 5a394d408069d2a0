/* Gives slots to the members that may touch, and takes them from those that cannot. */
#include "broadphase.h"

typedef enum {
    NONE_WOKE, /* or fell asleep */
    SOME_WOKE, /* and the expansion's values are to be computed again for the stale groups */
    SLOTS_MOVED /* the guards have new numbers, and every expansion has lost its values */
} mg_waking;

static int *slot_of(const mg_run *run, const mg_family *family, int member) {
    return &run->slots->slot_of[family - run->model->family][member];
}

static mg_coefficients coefficients_of(const mg_run *run, const mg_family *family, int member) {
    const mg_work *w = &run->now->w;
    return (mg_coefficients){mg_member_constant(w, family, member, MG_MEMBER_STATIC_FRICTION),
                             mg_member_constant(w, family, member, MG_MEMBER_KINETIC_FRICTION)};
}

void mg_load_slot_friction(mg_run *run, const mg_group *g, int lane) {
    const int member = g->member[lane];
    for (int n = 0, i = g->contact + lane; n < g->family->contacts; n++, i += MG_GROUP) {
        run->active->coefficients[i] =
            member < 0 ? (mg_coefficients){0} : coefficients_of(run, g->family, member);
        mg_take_coefficients(run, i);
    }
}

/* Puts a member in a slot, or with -1 empties it. */
static void occupy(mg_run *run, mg_group *g, int lane, int member, mg_contact_state state) {
    const mg_family *family = g->family;
    const int width = family->coordinates + family->speeds;
    if (g->member[lane] >= 0)
        *slot_of(run, family, g->member[lane]) = 0, run->slots->awake--;
    g->member[lane] = member, g->taken[lane] = member >= 0, g->is_stale = true;
    if (member >= 0) {
        *slot_of(run, family, member) = 1 + (int)(g - run->slots->groups) * MG_GROUP + lane;
        run->slots->awake++;
        COPY(g->state[lane], family->state + member * width, width);
        for (int j = 0; j < family->speeds; j++)
            g->speed[lane][j] = run->slots->speed_of_state[g->state[lane][family->coordinates + j]];
    }
    for (int n = 0, i = g->contact + lane; n < family->contacts; n++, i += MG_GROUP) {
        mg_forget_contact(run, i, state);
        run->now->w.restitution[i] = 1;
    }
    for (int n = 0, i = g->mode + lane; n < family->switches; n++, i += MG_GROUP)
        mg_forget_switch(run, i);
    mg_load_slot_friction(run, g, lane);
}

static bool is_in_use(const mg_run *run, const mg_group *g, int lane) {
    bool any = false;
    for (int n = 0, i = g->contact + lane; n < g->family->contacts; n++, i += MG_GROUP) {
        const mg_contact *c = contact_at(run, i);
        any |= c->state == CLOSED || c->past.rests ||
               (run->now->is_mean && run->now->w.force[c->normal_row] != 0);
    }
    return any;
}

static bool is_empty(const mg_group *g) {
    bool any = false;
    for (int lane = 0; lane < MG_GROUP; lane++)
        any |= g->member[lane] >= 0;
    return !any;
}

/* Appends an empty group, so no other contact, switch or row gets a new number. */
static mg_group *add_group(mg_run *run, const mg_family *family) {
    mg_slots *s = run->slots;
    mg_group *g = &s->groups[s->group_count++];
    const mg_group *last = s->group_count > 1 ? g - 1 : NULL;
    *g = (mg_group){.family = family};
    g->contact = last ? last->contact + MG_GROUP * last->family->contacts : run->compiled->contacts;
    g->mode = last ? last->mode + MG_GROUP * last->family->switches : run->compiled->switches;
    for (int lane = 0; lane < MG_GROUP; lane++)
        g->member[lane] = -1, occupy(run, g, lane, -1, OFF);
    return g;
}

/* Takes the first free slot from `*from` on, so that the last groups come to be empty. */
static void wake(mg_run *run, mg_member member, int *from, mg_contact_state state) {
    const mg_family *family = &run->model->family[member.family];
    for (;; ++*from) {
        const int index = *from / MG_GROUP, lane = *from % MG_GROUP;
        mg_group *g =
            index < run->slots->group_count ? &run->slots->groups[index] : add_group(run, family);
        if (g->family != family)
            *from += MG_GROUP - 1 - lane;
        else if (g->member[lane] < 0) {
            occupy(run, g, lane, member.index, state);
            return;
        }
    }
}

static mg_status rearrange(mg_run *run) {
    TRY(mg_arrange_slots(run));
    mg_index_rows(run);
    mg_clear_bounds(run);
    mg_update_rows(run);
    return MG_OK;
}

/* Whether the run cannot take its friction or restitution. Such a member wakes however far it is,
 * so that the checks on contacts report it. */
static bool has_bad_law(const mg_run *run, const mg_family *family, int member) {
    const mg_coefficients both = coefficients_of(run, family, member);
    const double mu = mg_value(both.stuck), least = mg_value(both.sliding),
                 e = mg_value(
                     mg_member_constant(&run->now->w, family, member, MG_MEMBER_RESTITUTION));
    return run->options.direction < 0
               ? mu != 0 || e != 1
               : !(least >= 0 && least <= mu && mu < INFINITY && e >= 0 && e <= 1);
}

/* Looks at the members whose boxes have moved. `state` is that of a contact that wakes: OPEN
 * after a jump, and otherwise OFF until it is armed. */
static mg_status review(mg_run *run, mg_contact_state state, bool may_sleep, mg_waking *outcome) {
    mg_boxes *b = run->boxes;
    mg_slots *s = run->slots;
    int waking = 0;
    *outcome = NONE_WOKE;
    for (int k = 0; k < b->due_count; k++) {
        const mg_member member = b->due[k];
        const mg_family *family = &run->model->family[member.family];
        const int slot = run->slots->slot_of[member.family][member.index] - 1;
        if (slot >= 0 &&
            (!may_sleep || is_in_use(run, &s->groups[slot / MG_GROUP], slot % MG_GROUP)))
            continue;
        const bool matters = family->may_touch(&run->now->w, b->box, member.index) ||
                             (state == OPEN && has_bad_law(run, family, member.index));
        if (matters == (slot >= 0))
            continue;
        if (slot < 0)
            b->due[waking++] = member;
        else
            occupy(run, &s->groups[slot / MG_GROUP], slot % MG_GROUP, -1, OFF),
                *outcome = SOME_WOKE;
    }
    const int groups = s->group_count;
    for (int k = 0, from = 0; k < waking; k++, *outcome = SOME_WOKE) {
        from = k && b->due[k].family == b->due[k - 1].family ? from : 0;
        wake(run, b->due[k], &from, state);
    }
    int kept = s->group_count;
    while (*outcome != NONE_WOKE && kept && is_empty(&s->groups[kept - 1]))
        kept--;
    /* The next to wake would only make a last one again, but switches cost more to keep. */
    if (s->group_count > kept && (s->group_count > kept + 1 || s->groups[kept].family->switches))
        s->group_count = kept;
    if (s->group_count == groups)
        return MG_OK;
    *outcome = SLOTS_MOVED;
    return rearrange(run);
}

mg_status mg_restart_waking(mg_run *run) {
    EACH_GROUP(g) {
        for (int lane = 0; lane < MG_GROUP; lane++)
            occupy(run, g, lane, -1, OFF);
    }
    run->slots->group_count = 0;
    mg_restart_boxes(run);
    return rearrange(run);
}

mg_status mg_wake_here(mg_run *run) {
    mg_waking outcome;
    if (!run->slots)
        return MG_OK;
    mg_move_boxes(run, run->now, 0, 0);
    TRY(review(run, OPEN, true, &outcome));
    mg_update_rows(run);
    return MG_OK;
}

/* Whether only gaps are new. A new switch must take its mode before anything is expanded. */
static bool only_gaps_woke(const mg_run *run) {
    bool only = true;
    EACH_GROUP(g) only &= !(g->is_stale && g->family->switches);
    return only;
}

static void refresh_stale_groups(mg_run *run, mg_expansion *f) {
    EACH_GROUP(g) {
        if (!g->is_stale)
            continue;
        g->family->values(&f->w, g);
        g->family->errors(&f->w, g);
        if (f->has_rows)
            g->family->evaluate_rows(&f->w, g);
        g->family->guard_series(&f->w, g, f->order, f->unit);
    }
}

mg_status mg_wake_along(mg_run *run, int order, double length, bool can_extend, bool *extended) {
    mg_expansion *f = run->now;
    mg_waking outcome;
    mg_move_boxes(run, f, order, length);
    EACH_GROUP(g) g->is_stale = false;
    /* Any other stepper would start again, and the series that it starts from wake the same. */
    TRY(review(run, OFF, can_extend, &outcome));
    *extended = outcome == SOME_WOKE && can_extend && only_gaps_woke(run);
    if (*extended) {
        refresh_stale_groups(run, f);
        EACH_GROUP(g) {
            for (int n = 0; g->is_stale && n < MG_GROUP * g->family->contacts; n++) {
                if (contact_at(run, g->contact + n)->state == OFF)
                    mg_arm_contact(run, f, g->contact + n, 0);
                mg_bound_gap(run, g->contact + n);
            }
        }
    } else if (outcome != NONE_WOKE) {
        mg_refresh_switches(run);
        mg_arm_contacts(run);
        mg_update_rows(run);
    }
    return MG_OK;
}

mg_status mg_wake_towards(mg_run *run, const mg_real *end, double h, double slack, bool may_sleep) {
    mg_expansion *f = run->now;
    mg_waking outcome;
    f->unit = h;
    for (int i = 0; i < run->model->states; i++)
        rates_of(run, f)[i] = end[i] - f->w.y[i];
    run->boxes->slack = slack;
    mg_move_boxes(run, run->now, 1, 1);
    return review(run, OFF, may_sleep, &outcome);
}

/* Wakes a contact's member, if it has one. Returns the contact's number in the engine. */
static int wake_contact(mg_run *run, int public_contact) {
    const mg_model *own = run->compiled;
    for (int i = 0; i < own->contacts; i++) {
        if (own->public_contact[i] == public_contact)
            return i;
    }
    for (int f = 0;; f++) {
        const mg_family *family = &own->family[f];
        for (int k = 0, from = 0; k < family->members * family->contacts; k++) {
            if (family->contact[k] != public_contact)
                continue;
            const int *slot = slot_of(run, family, k / family->contacts);
            if (!*slot)
                wake(run, (mg_member){f, k / family->contacts}, &from, OPEN);
            return run->slots->groups[(*slot - 1) / MG_GROUP].contact +
                   k % family->contacts * MG_GROUP + (*slot - 1) % MG_GROUP;
        }
    }
}

mg_status mg_wake_contacts(mg_run *run, const int *public_contacts, int count, int *contacts) {
    TRY(mg_restart_waking(run));
    for (int k = 0; k < count; k++)
        contacts[k] = wake_contact(run, public_contacts[k]);
    return rearrange(run);
}
