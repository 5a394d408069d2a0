/* Which contacts and switches take part in a fixed step, and in which islands. All is judged by the
 * geometry at the step's start. */
#include "moreau.h"

#define ARMING_REACH 2.0 /* steps of travel: a contact armed deeper is behind its wall */
#define SAME_FACE 0.5 /* the cosine of the angle within which a normal is still that face's */

/* Lists those that free motion could close. The others are set aside, to be checked afterwards. */
static mg_status list_contacts(mg_run *run, double h) {
    const mg_model *m = run->model;
    const mg_expansion *f = run->now;
    mg_moreau *moreau = run->steppers->moreau;
    mg_real *fastest = moreau->moved;
    for (int j = 0; j < m->speeds; j++)
        fastest[j] = mg_size(f->w.y[m->speed_state[j]]) + 2 * mg_size(moreau->change[j]);
    moreau->listed_count = moreau->aside_count = 0;
    for (int i = 0; i < m->contacts; i++) {
        const int row = contact_at(run, i)->normal_row;
        const double gap = guard_of(f, i), u = mg_value(f->w.velocity[row]),
                     travel = h * (mg_reach(mg_row_of(run, f, row), fastest) + larger(-u, 0));
        mg_arm_contact(run, f, i, ARMING_REACH * travel);
        if (contact_at(run, i)->state == BEHIND && gap > 0)
            contact_at(run, i)->state = OPEN;
        if (!mg_can_close(run, i))
            continue;
        FAIL_IF(!isfinite(gap + u), MG_GUARD_NOT_FINITE, i, 0);
        run->contacts->overlap = larger(-gap, run->contacts->overlap);
        if (gap <= travel || moreau->last_force[row] != 0)
            moreau->listed[moreau->listed_count++] = row;
        else
            moreau->aside[moreau->aside_count++] = row;
    }
    return MG_OK;
}

/* Lists any that the step as solved would close. Returns whether there was one. */
static bool list_latecomers(mg_run *run, double h) {
    const mg_expansion *f = run->now;
    mg_moreau *moreau = run->steppers->moreau;
    const int before = moreau->listed_count;
    for (int k = 0; k < moreau->aside_count; k++) {
        const int row = moreau->aside[k];
        const mg_real mean =
            f->w.velocity[row] + mg_row_times(mg_row_of(run, f, row), moreau->moved);
        if (guard_of(f, run->model->row[row].owner) + h * mg_value(mean) >= 0)
            continue;
        moreau->listed[moreau->listed_count++] = row;
        moreau->aside[k--] = moreau->aside[--moreau->aside_count];
    }
    return moreau->listed_count > before;
}

static bool has_picks(const mg_run *run, int row) {
    return row < run->compiled->rows ? run->compiled->switches
                                     : run->slots->row_place[row].group->family->switches;
}

/* Of a contact's gap: deeper than a body that rests beside it may have sunk. */
static double clear_depth(mg_run *run, int row, double h) {
    const mg_row by_q = mg_gradient_of(run, run->now, row, true);
    const mg_real *change = mg_by_coordinates(run, run->now, run->steppers->moreau->change);
    double fall = 0, depth = 0;
    for (const int *j = by_q.column; j < by_q.column + by_q.count; j++)
        fall = larger(run->model->is_angle[*j] ? 0 : mg_size(change[*j]), fall);
    for (int e = 0, j; e < by_q.count; e++) {
        const double error = JUMPED * mg_allowance(run, run->now, j = by_q.column[e], 0);
        depth += mg_size(by_q.entry[e]) * (error + h * fall * !run->model->is_angle[j]);
    }
    return depth;
}

/* The product of a row's present gradient with that of one `like` it, without the angles. It is 0
 * unless they have the same columns, as the contacts of one pair of bodies do. */
static double shared_slope(const mg_run *run, int row, const mg_expansion *f, int like) {
    const mg_row a = mg_gradient_of(run, run->now, row, true),
                 b = mg_gradient_of(run, f, like, true);
    double sum = 0;
    if (a.count != b.count || memcmp(a.column, b.column, a.count * sizeof *a.column))
        return 0;
    for (int e = 0; e < a.count; e++)
        sum += run->model->is_angle[a.column[e]] ? 0 : mg_value(a.entry[e] * b.entry[e]);
    return sum;
}

/* The far face of a thin wall is no other face. */
static bool is_other_face(double cosine) {
    return cosine < SAME_FACE && fabs(cosine + 1) > SAME_DIRECTION;
}

/* Gives `next` the row as it is after a time at the step's first rates, plus any `change`, and then
 * a shift that closes its gap by `depth`. */
static void look_inside(mg_run *run, int row, double time, const mg_real *change, double depth) {
    const mg_model *m = run->model;
    mg_expansion *f = run->next;
    f->w.time = mg_wide_add(run->now->w.time, time);
    COPY(f->w.y, run->now->w.y, m->states);
    for (int j = 0; j < m->coordinates; j++)
        f->w.y[j] += time * (run->steppers->moreau->start_rates[j] + (change ? change[j] : 0));
    const mg_row by_q = mg_gradient_of(run, run->now, row, true);
    const double slope = shared_slope(run, row, run->now, row);
    for (int e = 0; slope > 0 && e < by_q.count; e++)
        f->w.y[by_q.column[e]] -= !m->is_angle[by_q.column[e]] * by_q.entry[e] * depth / slope;
    mg_normalise_quaternions(m, f->w.y);
    mg_compute_one_row(run, f, row);
}

/* A pair's contacts change places as its corners come and go, so in `next` another may have sunk
 * into the row's face. */
static bool is_face_taken_over(const mg_run *run, int row) {
    int first = 0, count = run->compiled->rows;
    if (row >= count) {
        first = row - run->slots->row_place[row].index;
        count = run->slots->row_place[row].group->family->contacts;
    }
    const double least = SAME_FACE * shared_slope(run, row, run->now, row);
    bool any = false;
    for (int like = first; like < first + count; like++) {
        const mg_row_info *info = &run->model->row[like];
        any |= info->kind == MG_ROW_NORMAL && like != row && guard_of(run->next, info->owner) < 0 &&
               shared_slope(run, row, run->next, like) > least;
    }
    return any;
}

/* Whether a contact of its island pushes another way. If none does, the bodies coast to it. */
static bool is_deflected(const mg_run *run, int row, mg_island rows) {
    const double least = SAME_FACE * shared_slope(run, row, run->now, row);
    for (const int *other = rows.member; other < rows.member + rows.count; other++) {
        if (run->steppers->moreau->force[*other] != 0 &&
            shared_slope(run, row, run->now, *other) < least)
            return true;
    }
    return false;
}

/* Whether the face that a contact is about to meet is not there, as the side of the next tile is
 * not for a block that glides over it. Just inside a true face, the gap still closes as it did.
 * That must hold where the bodies would coast to, and where the step leaves them: a block that
 * lands as it reaches a seam would coast into the tile's side, were it not for the landing. */
static bool is_ghost(mg_run *run, int row, mg_island rows, double h) {
    const mg_expansion *now = run->now;
    const double depth = clear_depth(run, row, h), u = mg_value(now->w.velocity[row]),
                 way = guard_of(now, run->model->row[row].owner) + depth;
    if (way < 0) /* the bodies are inside already, and it is still the face */
        return false;
    if (way < -2 * u * h) {
        look_inside(run, row, way / -u, NULL, 0);
        if (is_other_face(mg_value(run->next->w.velocity[row]) / u) &&
            !is_face_taken_over(run, row))
            return true;
        if (!is_deflected(run, row, rows))
            return false;
    }
    look_inside(run, row, h, mg_by_coordinates(run, run->now, run->steppers->moreau->moved), depth);
    return is_other_face(shared_slope(run, row, run->next, row) /
                         shared_slope(run, row, now, row)) &&
           !is_face_taken_over(run, row);
}

/* Drops those that have only now taken a force. Returns whether there was one. */
static bool drop_ghosts(mg_run *run, double h) {
    mg_moreau *moreau = run->steppers->moreau;
    const int before = moreau->listed_count;
    moreau->listed_count = 0;
    for (int k = 0; k < before; k++) {
        const int row = moreau->listed[k];
        const mg_island rows = mg_island_at(&moreau->islands, moreau->islands.island_of[k]);
        const bool is_new = run->model->row[row].kind == MG_ROW_NORMAL && moreau->force[row] != 0 &&
                            moreau->last_force[row] == 0;
        if (!(is_new && has_picks(run, row) && is_ghost(run, row, rows, h)))
            moreau->listed[moreau->listed_count++] = row;
    }
    return moreau->listed_count < before;
}

static mg_status find_islands(mg_run *run) {
    mg_moreau *moreau = run->steppers->moreau;
    NEED(mg_begin_partition(&moreau->islands, &run->arena, moreau->listed_count));
    CLEAR(run->contacts->user, run->dynamics->mechanisms.count);
    for (int k = 0; k < moreau->listed_count; k++) {
        const int row = moreau->listed[k];
        const mg_row_info *info = &run->model->row[row];
        const mg_contact *c = info->kind == MG_ROW_NORMAL ? contact_at(run, info->owner) : NULL;
        mg_join_by_mechanism(run, &moreau->islands, k, row);
        /* The rows of a family's member all have the same columns. */
        for (int a = 0; c && c->has_friction && row < run->compiled->rows && a < c->tangents; a++)
            mg_join_by_mechanism(run, &moreau->islands, k, c->tangent_row + a);
    }
    mg_end_partition(&moreau->islands);
    for (int k = 0; k < moreau->listed_count; k++)
        moreau->islands.sorted[k] = moreau->listed[moreau->islands.sorted[k]];
    return MG_OK;
}

bool mg_can_stick(const mg_run *run, int index) {
    const int row = run->active->switches[index].row;
    if (row < 0)
        return false;
    const mg_row G = mg_row_of(run, run->now, row), push = mg_push_of(run, run->now, row);
    double resistance = 0;
    for (int e = 0; e < G.count; e++) {
        const double scale = run->probe->scale[G.column[e]];
        resistance += mg_value(G.entry[e] * push.entry[e]) * scale * scale;
    }
    return resistance > 0;
}

mg_status mg_step_contacts(mg_run *run, double h) {
    const mg_model *m = run->model;
    mg_moreau *moreau = run->steppers->moreau;
    run->contacts->overlap /= 2;
    TRY(list_contacts(run, h));
    for (int i = 0; i < run->compiled->switches; i++) {
        if (mg_can_stick(run, i))
            moreau->listed[moreau->listed_count++] = run->active->switches[i].row;
    }
    do {
        CLEAR(moreau->moved, m->speeds);
        CLEAR(moreau->kicked, m->speeds);
        CLEAR(moreau->impulse, m->speeds);
        CLEAR(moreau->is_struck, m->speeds);
        CLEAR(moreau->next_force, m->solved_rows);
        CLEAR(moreau->force + m->constraints, m->solved_rows - m->constraints);
        moreau->miss = moreau->has_impact = 0;
        TRY(find_islands(run));
        for (int k = 0; moreau->listed_count && k < moreau->islands.count; k++)
            TRY(mg_step_island(run, mg_island_at(&moreau->islands, k), h));
        for (int j = 0; j < m->speeds; j++)
            moreau->moved[j] += moreau->change[j] / 2, moreau->kicked[j] += moreau->change[j];
    } while (drop_ghosts(run, h) || list_latecomers(run, h));
    return MG_OK;
}
