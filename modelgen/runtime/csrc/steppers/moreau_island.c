/* One island's part of a fixed step. Two cone problems share its rows.
 *
 * The first moves the bodies. Their mean speeds may close no more than each gap, so none tunnels,
 * and an overlap is undone without throwing anything apart. The second gives the speeds at the end,
 * which obey Signorini's and Coulomb's laws wherever the first has left a contact touching. A
 * contact that has been struck then rebounds by Poisson's law. */
#include "moreau.h"

#define SHORTEST_HOP 2.0 /* falls: a slower bounce is dropped, which ends a Zeno sequence */
#define ROUGH_MISS 3.0 /* falls, in a large island's mean speeds and rebounds: neither lasts */
#define APPROACH_PART 5e-3 /* of an island's fastest approach, which counts in its fall */

static mg_island_step *island_of(const mg_run *run) { return &run->steppers->moreau->island; }

/* With each row's velocity at the start, and that which free motion would leave it. */
static mg_status add_cone(mg_run *run, int row) {
    const mg_expansion *f = run->now;
    const mg_real *change = run->steppers->moreau->change;
    const mg_sparse_rows *G = &run->dynamics->delassus.G;
    mg_contact_problem *p = &run->contacts->problem;
    const int k = p->count, i = run->model->row[row].owner;
    TRY(mg_add_cone(run, f, row, true));
    for (int a = p->cones[k].row; a < p->size; a++) {
        p->before[a] = p->rows[a] < 0 ? 0 : f->w.velocity[p->rows[a]];
        p->unforced[a] = p->before[a] + mg_row_times(mg_row_at(G, a), change);
    }
    mg_cone_facts *facts = &island_of(run)->facts[k];
    *facts = (mg_cone_facts){.is_switch = p->cones[k].law == MG_CONE_LOADED};
    facts->fall = mg_reach(mg_row_at(G, p->cones[k].row + facts->is_switch), change);
    if (facts->is_switch)
        return MG_OK;
    const mg_row by_q = mg_gradient_of(run, f, row, true);
    for (int e = 0; e < by_q.count; e++)
        facts->error += mg_size(by_q.entry[e]) * mg_allowance(run, f, by_q.column[e], 0);
    facts->gap = guard_of(f, i) > 0 ? guard_of(f, i) : smaller(guard_of(f, i) + facts->error, 0);
    return MG_OK;
}

static mg_status pose(mg_run *run, mg_island rows, double h) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_island_step *s = island_of(run);
    mg_real **arrays[] = {&s->moving, &s->rebound, &s->earlier};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        RESERVE(*arrays[k], rows.count * (1 + MG_MAX_TANGENTS));
    RESERVE(s->facts, rows.count);
    run->dynamics->delassus.scale = run->probe->scale;
    TRY(mg_begin_problem(run, rows.count));
    const mg_real *last_force = run->steppers->moreau->last_force;
    double fall = 0, approach = 0, fastest = 0;
    for (int k = 0; k < rows.count; k++) {
        TRY(add_cone(run, rows.member[k]));
        const mg_cone_facts *facts = &s->facts[k];
        const int row = p->cones[k].row + facts->is_switch;
        const double u = mg_value(p->before[row]), closing = -u - facts->gap / h;
        fall = larger(facts->fall, fall);
        approach = larger(facts->is_switch                ? fabs(u)
                          : facts->gap > 0 && closing > 0 ? -u
                                                          : closing,
                          approach);
        for (int i = row; i <= p->cones[k].row + p->cones[k].tangents; i++) {
            const double force = facts->is_switch ? 1 : mg_size(last_force[p->rows[i]]),
                         pushed = h * force * run->dynamics->delassus.diagonal[i];
            fastest = larger(mg_size(p->before[i]) + pushed, fastest);
        }
    }
    /* The finest miss must stay above the rounding of the rows' speeds and of their pushes. */
    s->fall =
        fall + APPROACH_PART * approach + ROUNDING / FOLLOWING_MISS * fastest + SMALLEST_FLOOR;
    s->has_impact = approach > SHORTEST_HOP * fall;
    const double miss = p->size <= MOST_EXACT_ROWS ? FOLLOWING_MISS : SWEPT_MISS * SWEPT_MISS;
    run->steppers->moreau->miss = larger(miss, run->steppers->moreau->miss);
    if (run->active->has_stiction)
        mg_grip_at_start(run);
    return MG_OK;
}

/* The first step is solved in full. Sweeps would leave a miss that set any stack rocking. */
static mg_status solve(mg_run *run, mg_real *x, double swept_miss) {
    const double miss = run->steppers->moreau->has_last_forces ? swept_miss : 0;
    return mg_sweep_euler_step(run, x, island_of(run)->fall, miss, island_of(run)->has_impact);
}

/* The last step's forces, over this time. */
static void guess(mg_run *run, double time) {
    mg_contact_problem *p = &run->contacts->problem;
    for (int i = 0; i < p->size; i++)
        p->P[i] = time * (p->rows[i] < 0 ? 1 : run->steppers->moreau->last_force[p->rows[i]]);
}

/* Straight steps drift off a wall that curves away. A contact that pushed in the last step still
 * touches across that gap, or it would hop, and its force would flicker. Notes what is `left`. */
static double drift(mg_run *run, int cone, double left, double h) {
    const mg_contact_problem *p = &run->contacts->problem;
    const int n = p->cones[cone].row;
    mg_contact *c = contact_at(run, p->contact[cone]);
    const double drifted = c->past.gap_left + 2 * h * larger(mg_value(p->before[n]), 0);
    c->past.gap_left = larger(left, 0);
    return run->steppers->moreau->last_force[p->rows[n]] == 0 ? 0 : drifted;
}

static mg_status move(mg_run *run, double h, bool mends_overlaps) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_island_step *s = island_of(run);
    mg_real *x = run->steppers->moreau->moved;
    for (int i = 0; i < p->size; i++)
        p->given[i] = (p->before[i] + p->unforced[i]) / 2;
    for (int k = 0; k < p->count; k++)
        p->given[p->cones[k].row] += (mends_overlaps || s->facts[k].gap > 0) * s->facts[k].gap / h;
    guess(run, h / 2);
    const mg_status status = solve(run, x, ROUGH_MISS);
    /* Bodies that fit a gap exactly have no room for that. */
    if (status == MG_CONTACTS_UNSOLVED && mends_overlaps) {
        for (int e = 0; e < run->dynamics->delassus.responses.used; e++)
            x[run->dynamics->delassus.responses.column[e]] = 0;
        return move(run, h, false);
    }
    COPY(s->moving, p->P, p->size);
    for (int k = 0; k < p->count; k++) {
        mg_cone_facts *facts = &s->facts[k];
        const int n = p->cones[k].row;
        const double left = mg_value(p->P[n]) > 0 ? 0 : h * mg_value(mg_end_velocity(run, n, x));
        const double slop = p->size <= MOST_EXACT_ROWS ? facts->fall : ROUGH_MISS * facts->fall;
        facts->touches =
            !facts->is_switch && left <= h * slop + facts->error + drift(run, k, left, h);
        facts->gap = larger(facts->gap - larger(left, 0), 0); /* as much as it has closed */
    }
    return status;
}

/* The contacts that touch obey this law. Any other has no load, and so no impulse. */
static void impose(mg_run *run, mg_cone_law law) {
    mg_contact_problem *p = &run->contacts->problem;
    for (int k = 0; k < p->count; k++)
        p->cones[k].law = island_of(run)->facts[k].touches ? law : MG_CONE_LOADED;
}

static mg_status stop(mg_run *run, double h) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_island_step *s = island_of(run);
    COPY(p->given, p->unforced, p->size);
    guess(run, h);
    impose(run, MG_CONE_COULOMB);
    for (int k = 0; k < p->count; k++) {
        if (!s->facts[k].touches && !s->facts[k].is_switch)
            CLEAR(p->P + p->cones[k].row, 1 + p->cones[k].tangents);
    }
    mg_real *x = run->steppers->moreau->kicked;
    TRY(solve(run, x, SWEPT_MISS));
    if (run->active->has_stiction && mg_revise_grip(run, h)) {
        mg_add_speed_response(run, -1, p->P, x);
        TRY(solve(run, x, SWEPT_MISS));
    }
    COPY(p->compression, p->P, p->size);
    COPY(p->total, p->P, p->size);
    return MG_OK;
}

/* Marks the contacts that have been struck. The impulses also hold what the forces have added
 * since. Returns the part of them that is the impact's, as at the hardest. */
static double part_of_impact(mg_run *run, double h) {
    const mg_contact_problem *p = &run->contacts->problem;
    double part = 0, hardest = 0;
    for (int k = 0; k < p->count; k++) {
        mg_cone_facts *facts = &island_of(run)->facts[k];
        const int n = p->cones[k].row;
        const double u = mg_value(p->before[n]), unheld = mg_value(p->unforced[n]);
        if (!facts->touches || u >= 0 || p->compression[n] == 0)
            continue;
        const double at_wall = sqrt(larger(u * u + 2 * (u - unheld) * facts->gap / h, 0)),
                     energy = at_wall * mg_value(p->compression[n]);
        facts->is_struck = at_wall > SHORTEST_HOP * facts->fall + facts->error / h;
        if (facts->is_struck && energy > hardest)
            hardest = energy, part = at_wall / larger(-unheld, at_wall / 2);
    }
    return part;
}

/* The most of the rebound that leaves the contacts' work in the whole step no more than zero. */
static double part_without_gain(const mg_run *run) {
    const mg_contact_problem *p = &run->contacts->problem;
    const mg_island_step *s = island_of(run);
    double work = 0, slope = 0, curvature = 0; /* by that part, and all doubled */
    for (int k = 0; k < p->count; k++) {
        for (int a = 0, i = p->cones[k].row; !s->facts[k].is_switch && a <= p->cones[k].tangents;
             a++, i++) {
            const double speeds = mg_value(p->unforced[i] + s->earlier[i]),
                         P = mg_value(p->compression[i]), more = mg_value(s->rebound[i]),
                         gained = mg_value(mg_end_velocity(run, i, run->steppers->moreau->kicked) -
                                           s->earlier[i]);
            work += P * speeds - 2 * mg_value((p->unforced[i] - p->before[i]) * s->moving[i]);
            slope += more * speeds + P * gained;
            curvature += more * gained;
        }
    }
    const double room = larger(-work, 0);
    if (slope + curvature <= room)
        return 1;
    return (sqrt(slope * slope + 4 * curvature * room) - slope) / (2 * curvature);
}

/* The last two stages of Poisson's law, as in contact/impact.c. */
static mg_status rebound(mg_run *run, double h) {
    mg_contact_problem *p = &run->contacts->problem;
    mg_moreau *moreau = run->steppers->moreau;
    mg_island_step *s = island_of(run);
    const double part = part_of_impact(run, h);
    bool is_elastic = false;
    CLEAR(p->P, p->size);
    for (int k = 0; part > 0 && k < p->count; k++) {
        const int n = p->cones[k].row, i = p->contact[k];
        if (!s->facts[k].touches)
            continue;
        TRY(mg_require_restitution(run, run->now, i));
        const mg_real back = run->now->w.restitution[i] * part *
                             (p->compression[n] - h * moreau->last_force[p->rows[n]]);
        if (mg_value(back) * run->dynamics->delassus.diagonal[n] > SHORTEST_HOP * s->facts[k].fall)
            p->P[n] = back, is_elastic = s->facts[k].is_struck = true;
    }
    if (!is_elastic)
        return MG_OK;
    for (int i = 0; i < p->size; i++)
        s->earlier[i] = mg_end_velocity(run, i, moreau->kicked);
    impose(run, MG_CONE_LOADED);
    TRY(solve(run, moreau->kicked, ROUGH_MISS));
    COPY(s->rebound, p->P, p->size);
    CLEAR(p->P, p->size);
    impose(run, MG_CONE_COULOMB);
    TRY(solve(run, moreau->kicked, ROUGH_MISS));
    for (int i = 0; i < p->size; i++)
        s->rebound[i] += p->P[i];
    const double kept = larger(part_without_gain(run), 0);
    if (kept < 1)
        mg_add_speed_response(run, kept - 1, s->rebound, moreau->kicked);
    for (int i = 0; i < p->size; i++)
        p->total[i] += kept * s->rebound[i];
    return MG_OK;
}

static void record_forces(mg_run *run, double h) {
    const mg_contact_problem *p = &run->contacts->problem;
    const mg_sparse_rows *responses = &run->dynamics->delassus.responses;
    mg_moreau *moreau = run->steppers->moreau;
    bool is_any_struck = false;
    for (int k = 0; k < p->count; k++) {
        const mg_cone_facts *facts = &island_of(run)->facts[k];
        is_any_struck |= facts->is_struck;
        if (!facts->is_switch)
            contact_at(run, p->contact[k])->past.was_struck = facts->is_struck;
        for (int a = facts->is_switch; a <= p->cones[k].tangents; a++) {
            const int i = p->cones[k].row + a, row = p->rows[i];
            moreau->force[row] = p->total[i] / h;
            moreau->next_force[row] = facts->is_struck ? 0 : p->compression[i] / h;
            if (run->model->constraints)
                mg_add_row(moreau->impulse, p->total[i],
                           (facts->is_switch ? mg_push_of : mg_row_of)(run, run->now, row));
        }
    }
    moreau->has_impact |= is_any_struck;
    for (int e = 0; is_any_struck && e < responses->used; e++)
        moreau->is_struck[responses->column[e]] = true;
}

static mg_status explain(mg_run *run) {
    mg_contact_problem *p = &run->contacts->problem;
    const mg_status status = mg_explain_unsolved(run, MG_STEP_UNSOLVED);
    const int i = p->contact[p->work.culprit];
    FAIL_IF(island_of(run)->facts[p->work.culprit].is_switch, MG_CHATTER,
            switch_guard(run->model, i), 0);
    return fail(run, status, i, 0);
}

mg_status mg_step_island(mg_run *run, mg_island rows, double h) {
    TRY(pose(run, rows, h));
    mg_status status = move(run, h, true);
    status = status == MG_OK ? stop(run, h) : status;
    if (run->active->has_stiction)
        mg_release_grip(run);
    status = status == MG_OK ? rebound(run, h) : status;
    TRY(status == MG_CONTACTS_UNSOLVED && run->contacts->problem.is_formed ? explain(run) : status);
    record_forces(run, h);
    return MG_OK;
}
