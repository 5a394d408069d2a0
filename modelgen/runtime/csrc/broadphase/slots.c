/* Numbers what the slots add to the model, and maps it back to the numbers that callers know. */
#include "broadphase.h"

static int slips_of(const mg_family *family) { return family->rows - family->contacts; }

static void add_counts(mg_model *m, const mg_family *family, int groups) {
    const int slots = groups * MG_GROUP,
              watched = family->contacts + family->switches + family->function_guards;
    m->contacts += slots * family->contacts;
    m->switches += slots * family->switches;
    m->solved_rows = m->rows += slots * family->rows;
    m->free_guards += slots * watched;
    m->guards += slots * (watched + slips_of(family));
}

static void forget_groups(mg_run *run) {
    mg_slots *s = run->slots;
    s->model = *run->compiled;
    s->model.solved_rows = s->model.rows;
    s->model.row = s->row, s->model.guard = s->guard;
}

static void finish_order(mg_work *w, int k, mg_real unit) {
    mg_run *run = w->run;
    EACH_GROUP(g) {
        if (g->closed)
            g->family->finish_order(w, g, k, unit);
    }
}

mg_status mg_lay_out_slots(mg_run *run) {
    const mg_model *own = run->compiled;
    TAKE(run->slots, 1);
    mg_slots *s = run->slots;
    mg_model *m = &s->model;
    forget_groups(run);
    int groups = 0;
    for (int f = 0; f < own->families; f++) {
        const int needed = (own->family[f].members + MG_GROUP - 1) / MG_GROUP;
        add_counts(m, &own->family[f], needed);
        groups += needed;
    }
    TAKE(s->groups, groups);
    TAKE(s->row, m->rows);
    TAKE(s->guard, m->guards);
    TAKE(s->contact_place, m->contacts);
    TAKE(s->row_place, m->rows);
    TAKE(s->speed_of_state, m->states);
    TAKE(s->members.place, own->guards);
    TAKE(s->slot_of, own->families);
    for (int f = 0; f < own->families; f++)
        TAKE(s->slot_of[f], own->family[f].members);
    s->members.finish_order = finish_order;
    for (int j = 0; j < m->speeds; j++)
        s->speed_of_state[m->speed_state[j]] = j;
    COPY(s->row, own->row, own->rows);
    m->row = s->row, m->guard = s->guard;
    s->largest = *m;
    run->model = m;
    return MG_OK;
}

/* Puts the compiled model's guards from `first` up to `end` at `*next`. */
static void place_own_guards(mg_run *run, int first, int end, int *next) {
    for (int g = first; g < end; g++) {
        run->slots->guard[*next] = run->compiled->guard[g];
        run->slots->members.place[g] = (*next)++;
    }
}

/* Puts `count` of a group's guards, lane beside lane, at `*next`. `owners` is their first owner. */
static int place_guards(mg_run *run, const mg_guard_info *info, int count, int owners, int *next) {
    const int first = *next;
    for (int n = 0; n < count; n++) {
        for (int lane = 0; lane < MG_GROUP; lane++) {
            run->slots->guard[*next] = info[n];
            run->slots->guard[(*next)++].owner = owners + info[n].owner * MG_GROUP + lane;
        }
    }
    return first;
}

static void place_rows(mg_run *run, mg_group *g, int *next_slip) {
    mg_slots *s = run->slots;
    const mg_family *family = g->family;
    g->slip_guard = *next_slip;
    for (int lane = 0, row = g->row; lane < MG_GROUP; lane++) {
        for (int r = 0; r < family->rows; r++, row++) {
            const int owner = g->contact + family->row[r].owner * MG_GROUP + lane;
            s->row[row] = family->row[r];
            s->row[row].owner = owner;
            s->row_place[row] = (mg_place){g, lane, r};
            if (r < family->contacts)
                s->contact_place[owner] = s->row_place[row];
            else
                s->guard[(*next_slip)++] = (mg_guard_info){.kind = MG_GUARD_SLIP, .owner = owner};
        }
    }
}

static void place_all(mg_run *run) {
    const mg_model *own = run->compiled;
    const int functions = switch_guard(own, own->switches);
    int next = 0;
    place_own_guards(run, 0, own->contacts, &next);
    EACH_GROUP(g) place_guards(run, g->family->guard, g->family->contacts, g->contact, &next);
    place_own_guards(run, own->contacts, functions, &next);
    EACH_GROUP(g) {
        const mg_guard_info *info = g->family->guard + g->family->contacts;
        g->switch_guard = place_guards(run, info, g->family->switches, g->mode, &next);
    }
    place_own_guards(run, functions, own->free_guards, &next);
    EACH_GROUP(g) {
        const mg_guard_info *info = g->family->guard + g->family->contacts + g->family->switches;
        g->function_guard = place_guards(run, info, g->family->function_guards, g->mode, &next);
    }
    place_own_guards(run, own->free_guards, own->guards, &next);
    EACH_GROUP(g) place_rows(run, g, &next);
}

mg_status mg_arrange_slots(mg_run *run) {
    mg_slots *s = run->slots;
    mg_model *m = &s->model;
    size_t values = 0, history = 0;
    forget_groups(run);
    EACH_GROUP(g) {
        g->contact = m->contacts, g->mode = m->switches, g->row = m->rows;
        g->values = values, g->history = history;
        add_counts(m, g->family, 1);
        values += MG_GROUP * (g->family->value_count + mg_gradient_count(g->family));
        history += MG_GROUP * MG_ORDERS * g->family->history_width;
    }
    place_all(run);
    s->members.guards = m->guards, s->members.free_guards = m->free_guards;
    s->members.rows = m->rows;
    /* The series have new strides, and their padding must be zero. */
    for (mg_expansion *f = run->dynamics->expansions; f < run->dynamics->expansions + 3; f++) {
        CLEAR(f->w.guard, MG_ORDERS * MG_PAD(m->guards));
        CLEAR(f->w.error, MG_PAD(m->guards));
        CLEAR(f->w.force, MG_ORDERS * MG_PAD(m->rows));
        f->has_rows = false;
        RESERVE(f->w.member_values, values);
    }
    RESERVE(s->members.history, history);
    return MG_OK;
}

static int public_contact(const mg_group *g, int lane, int n) {
    const int member = g->member[lane] < 0 ? 0 : g->member[lane];
    return g->family->contact[member * g->family->contacts + n];
}

int mg_public_guard(const mg_run *run, int guard) {
    const mg_model *own = run->compiled, *m = run->model;
    if (!run->slots || guard < 0 || guard >= m->guards)
        return guard;
    if (guard < own->contacts)
        return own->public_contact[guard];
    if (guard < m->contacts) {
        const mg_place at = run->slots->contact_place[guard];
        return public_contact(at.group, at.lane, at.index);
    }
    for (int g = own->contacts; g < own->guards; g++) {
        if (run->slots->members.place[g] == guard)
            return own->public_contacts + g - own->contacts;
    }
    EACH_GROUP(g) {
        const int of_switch = guard - g->switch_guard, of_function = guard - g->function_guard;
        if (of_switch >= 0 && of_switch < g->family->switches * MG_GROUP)
            return public_contact(g, of_switch % MG_GROUP, 0);
        if (of_function >= 0 && of_function < g->family->function_guards * MG_GROUP)
            return public_contact(g, of_function % MG_GROUP, 0);
    }
    return mg_public_guard(run, m->guard[guard].owner); /* a slip */
}

void mg_compute_all_gaps(mg_run *run, mg_expansion *f, mg_real *gaps) {
    const mg_model *own = run->compiled;
    for (int i = 0; i < own->contacts; i++)
        gaps[mg_public_guard(run, i)] = f->w.guard[i];
    for (int index = 0; index < own->families; index++)
        for (int member = 0; member < own->family[index].members; member++)
            own->family[index].gaps(&f->w, member, gaps);
}
