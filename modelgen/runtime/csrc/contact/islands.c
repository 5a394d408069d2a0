/* The contacts that touch, sorted into islands; and what holds for a whole island. */
#include "contact.h"

static mg_status push_out(mg_run *run, mg_island island) {
    const mg_work *w = &run->now->w;
    int *rows = run->contacts->rows, count = run->model->constraints;
    bool has_sunk = false;
    for (const int *i = island.member; i < island.member + island.count; i++)
        has_sunk |= mg_value(w->guard[*i]) < -mg_value(w->error[*i]);
    if (!has_sunk || mg_is_bridging(run, island))
        return MG_OK;
    COPY(rows, run->dynamics->counting, count);
    EACH_IN(c, island) {
        if (guard_of(run->now, *member) <= APART * error_of(run->now, *member))
            rows[count++] = c->normal_row; /* one that has parted in a bridge stays so */
    }
    mg_note_pushed(run, rows, count);
    /* What starts on its way out of a wall is not held to it, so its derivatives stay. */
    bool is_leaving = MG_IS_DUAL && run->contacts->is_starting;
    EACH_IN(c, island) is_leaving = is_leaving && mg_separation(run, c) > APART;
    mg_real *before = run->next->w.y;
    COPY(before, w->y, is_leaving ? run->model->coordinates : 0);
    TRY(mg_project_positions(run, run->now, rows, count));
    for (int j = 0; is_leaving && j < run->model->coordinates; j++)
        w->y[j] = mg_dual(mg_value(w->y[j]), mg_tangent(before[j]));
    if (is_leaving) {
        mg_compute_values(run, run->now);
        mg_compute_rows(run, run->now);
    }
    return MG_OK;
}

void mg_join_by_mechanism(mg_run *run, mg_partition *islands, int item, int row) {
    const mg_row G = mg_row_of(run, run->now, row);
    int last = 0;
    for (const int *j = G.column; j < G.column + G.count; j++) {
        int *user = &run->contacts->user[mg_mechanism_of(run, *j)];
        if (*user && *user != last)
            mg_join(islands, item, (last = *user) - 1);
        *user = item + 1;
    }
}

static void join_listed(mg_run *run, int count) {
    mg_contacts *contacts = run->contacts;
    CLEAR(contacts->user, count > 1 ? run->dynamics->mechanisms.count : 0);
    for (int k = 0; count > 1 && k < count; k++) {
        const mg_contact *c = contact_at(run, contacts->listed[k]);
        for (int a = -1; a < (c->has_friction ? c->tangents : 0); a++)
            mg_join_by_mechanism(run, &contacts->islands, k,
                                 a < 0 ? c->normal_row : c->tangent_row + a);
    }
}

static mg_status sort_listed(mg_run *run, int count) {
    mg_contacts *contacts = run->contacts;
    mg_compute_rows(run, run->now);
    NEED(mg_begin_partition(&contacts->islands, &run->arena, count));
    join_listed(run, count);
    mg_end_partition(&contacts->islands);
    for (int k = 0; k < count; k++)
        contacts->touching[k] = contacts->listed[contacts->islands.sorted[k]];
    return MG_OK;
}

mg_status mg_find_loaded(mg_run *run) {
    int count = 0;
    for (int i = 0; run->now->is_mean && i < run->model->contacts; i++) {
        const mg_contact *c = contact_at(run, i);
        const bool has_force = mg_value(run->now->w.force[c->normal_row]) > 0;
        if (has_force ? !c->past.was_struck
                      : c->state == OPEN && guard_of(run->now, i) <= APART * error_of(run->now, i))
            run->contacts->listed[count++] = i;
    }
    return sort_listed(run, count);
}

/* Contacts that were at rest together may differ by several errors. They still land together. */
static bool lands_with(mg_run *run, int i, int fired) {
    const mg_expansion *f = run->now;
    if (guard_of(f, i) > APART * smaller(error_of(f, i), error_of(f, fired)))
        return false;
    mg_compute_rows(run, run->now);
    return mg_separation(run, contact_at(run, i)) < -1;
}

mg_status mg_find_touching(mg_run *run, int fired) {
    mg_contacts *contacts = run->contacts;
    int count = 0;
    bool has_opened = false;
    TRY(contacts->modeless_step ? mg_check_overlaps(run) : MG_OK);
    const mg_real *gaps = run->now->w.guard, *errors = run->now->w.error;
    mg_contact *c = run->active->contact;
    for (int i = 0, all = contacts->modeless_step ? 0 : run->model->contacts; i < all; i++, c++) {
        if (c->state <= CLOSED && mg_value(gaps[i]) < -JUMPED * mg_value(errors[i]))
            mg_compute_errors(run, run->now); /* a first flight may only now have given it a size */
        const double gap = mg_value(gaps[i]), error = mg_value(errors[i]);
        const bool is_apart = c->state == OPEN && gap > DEEP * error && i != fired;
        if (c->state > CLOSED || (is_apart && !(fired >= 0 && lands_with(run, i, fired))))
            continue;
        FAIL_IF(gap < -JUMPED * error, MG_GAP_JUMPED, i, -gap);
        if (gap > APART * error && i != fired) {
            has_opened |= c->state == CLOSED;
            c->state = OPEN;
            continue;
        }
        FAIL_IF(isnan(mg_value(run->now->w.armed[i])), MG_WHEN_UNDEFINED, i, 0);
        contacts->listed[count++] = i;
    }
    if (has_opened)
        mg_update_rows(run);
    TRY(sort_listed(run, count));
    for (int island = 0; island < contacts->islands.count; island++)
        TRY(push_out(run, mg_touching_island(run, island)));
    return MG_OK;
}

mg_island mg_island_of(const mg_run *run, int contact) {
    const mg_partition *islands = &run->contacts->islands;
    for (int k = 0; k < islands->size; k++) {
        if (run->contacts->touching[k] == contact)
            return mg_touching_island(run, islands->island_of[islands->sorted[k]]);
    }
    return (mg_island){0, run->contacts->touching};
}

bool mg_is_bridging(const mg_run *run, mg_island island) {
    bool any = false;
    EACH_IN(c, island) any |= c->is_bridging && c->state == CLOSED;
    return any;
}

bool mg_is_redundant(const mg_run *run, mg_island island) {
    bool any = false;
    EACH_IN(c, island) {
        any |= holds(c) && run->now->row_rank[c->normal_row] != INDEPENDENT;
        for (int a = 0; rubs(c) && !c->slip && a < c->tangents; a++)
            any |= run->now->row_rank[c->tangent_row + a] != INDEPENDENT;
    }
    return any;
}

void mg_prescribe_forces(mg_run *run, mg_island island, bool keep) {
    const mg_real *force = run->now->w.force;
    mg_real *prescribed = run->active->prescribed;
    bool had_any = false;
    EACH_IN(c, island) {
        had_any |= c->has_prescribed;
        c->has_prescribed = keep && c->state == CLOSED;
        if (keep) {
            prescribed[c->normal_row] = force[c->normal_row];
            COPY(prescribed + c->tangent_row, force + c->tangent_row, c->tangents);
        }
    }
    for (int row = 0; (keep || had_any) && row < run->model->constraints; row++)
        prescribed[row] = keep ? force[row] : 0;
    run->active->has_prescribed |= keep;
}

/* The step's forces stay prescribed, as the sharing that is likeliest to hold. */
mg_status mg_end_bridge(mg_run *run, mg_island island, bool is_complete) {
    if (!mg_is_bridging(run, island))
        return MG_OK;
    mg_update_rows(run);
    TRY(mg_solve_rates(run, run->now));
    mg_prescribe_forces(run, island, true);
    /* The solver's modes are those of the end. Short of it, the velocities decide. */
    EACH_IN(c, island) {
        c->is_bridging = false;
        if (c->state != CLOSED)
            continue;
        if (!(mg_value(run->active->prescribed[c->normal_row]) > 0) ||
            (!is_complete && mg_separation(run, c) > 1))
            c->state = OPEN;
        else if (!is_complete || (is_round(c) && c->slip))
            mg_follow_slip(run, c);
    }
    TRY(push_out(run, island));
    return mg_close_rows(run);
}

mg_status mg_end_bridges(mg_run *run) {
    if (run->active->bridging_count)
        TRY(mg_find_touching(run, -1));
    for (int k = 0; run->active->bridging_count && k < run->contacts->islands.count; k++)
        TRY(mg_end_bridge(run, mg_touching_island(run, k), false));
    return MG_OK;
}
