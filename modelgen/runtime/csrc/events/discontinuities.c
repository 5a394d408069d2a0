/* Switches across which the Lagrangian can jump: steps in a potential, and corners in a track. The
 * motion passes one with the energy that it has, or else reflects. */
#include "events.h"

/* Whether a guard at the end of the last step, `at` units long, dips past a bound by less than its
 * polynomial can tell, as floor(sin x) does at each crest. That is no crossing. */
static bool only_touches(const mg_run *run, int guard, int side, double at) {
    const mg_slopes s = mg_guard_at(run, run->next, guard, at);
    const double depth = -4 * side * run->next->w.guard_tolerance[guard];
    return at != 0 && mg_value(s.slope * s.slope) < mg_value(s.half_curvature) * depth;
}

/* Whether `after` is of the same surface as `before`. */
static bool is_same_surface(const mg_run *run) {
    const mg_sides *s = run->events->sides;
    for (int j = 0; j < run->model->speeds; j++) {
        const mg_real left = s->before.normal[j] * s->after.rate,
                      right = s->after.normal[j] * s->before.rate;
        if (mg_size(left - right) > SAME_DIRECTION * (mg_size(left) + mg_size(right)))
            return false;
    }
    return true;
}

/* Turns all other discontinuities that lie on the same surface, as the knots of x(s) and y(s) do.
 * Between their turns the Lagrangian would mean nothing. */
static void turn_alike(mg_run *run, int crossed, double at) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    mg_side *after = &run->events->sides->after;
    mg_refresh_switches(run);
    for (int k = 0; k < m->discontinuities; k++) {
        const int index = m->discontinuity[k], g = switch_guard(m, index);
        const double u = mg_value(w->guard[g]), slack = DEEP * mg_value(w->error[g]);
        const bool on_zero = mg_is_undecided(run, w->mode, index);
        const bool at_lower = on_zero || u <= w->lower[g] + slack,
                   at_upper = on_zero || u >= w->upper[g] - slack;
        if (k == crossed || !(at_lower || at_upper))
            continue;
        m->side(w, k, after);
        const double rate = run->options.direction * mg_value(after->rate);
        if (rate == 0 && k > crossed &&
            (u == w->lower[g] || u == w->upper[g] || (on_zero && u == 0)))
            w->mode[index] = NAN; /* it has jumped onto its bound, as floor(t) > 0 does */
        else if (rate != 0 && (rate < 0 ? at_lower : at_upper) && is_same_surface(run) &&
                 !only_touches(run, g, rate < 0 ? -1 : 1, at))
            mg_turn(run, index, rate < 0 ? -1 : 1);
        mg_refresh_switches(run);
    }
}

/* Whether a start or a reset at this crossing stands in for the rule. It does so only if
 * it acts on a mechanism that the rule would. */
static bool is_replaced(const mg_run *run) {
    const mg_sides *s = run->events->sides;
    for (int j = 0; j < run->model->speeds; j++) {
        const int mechanism = mg_mechanism_of(run, j);
        const bool crosses = s->before.normal[j] != 0;
        if ((crosses || s->after.momentum[j] != s->before.momentum[j]) &&
            run->events->moved_at[mechanism] == run->contacts->instant)
            return true;
    }
    return false;
}

/* Whether L changes by no more than the errors of the terms that change. A crossing may be taken
 * this many errors late. */
static bool is_step_an_error(const mg_run *run) {
    const mg_sides *s = run->events->sides;
    double step = 0, error = 0;
    for (int k = 0; k < run->model->terms; k++) {
        step += mg_value(s->after.term[k] - s->before.term[k]);
        if (mg_value(s->after.term[k]) != mg_value(s->before.term[k]))
            error += mg_value(s->before.term_error[k] + s->after.term_error[k]);
    }
    return fabs(step) <= DEEP * APART * error;
}

static bool differ(const mg_real *before, const mg_real *after, int count, const mg_crossing *x) {
    for (int i = 0; i < count; i++) {
        const mg_real jump = after[i] - before[i];
        if (mg_size(jump) > ROUNDING * mg_size(before[i]) || (mg_tangent(jump) != 0 && !x->grazed))
            return true;
    }
    return false;
}

/* At a switch on a speed there is no rule by which a momentum could jump. */
static mg_status check_momenta(mg_run *run, const mg_crossing *x) {
    const mg_sides *s = run->events->sides;
    for (int j = 0; j < run->model->speeds; j++) {
        const double error = mg_value(s->before.momentum_error[j] + s->after.momentum_error[j]);
        if (mg_size(s->after.momentum[j] - s->before.momentum[j]) > JUMPED * error)
            return fail(run, MG_MOMENTUM_JUMPS, x->index, 0);
    }
    return MG_OK;
}

/* The modes are those of the far side, and `after` has its values at the old speeds. */
static mg_status pass_or_reflect(mg_run *run, const mg_crossing *x, bool *reflected) {
    const mg_model *m = run->model;
    const mg_sides *s = run->events->sides;
    const bool is_error = is_step_an_error(run), is_stalled = mg_is_stalled(run);
    /* A body that lies in a valley's corner crosses it again and again, within its errors. */
    if (is_replaced(run) || (is_error && is_stalled) ||
        !(differ(s->before.term, s->after.term, m->terms, x) ||
          differ(s->before.momentum, s->after.momentum, m->speeds, x)))
        return MG_OK;
    const int heading = run->options.direction * x->side;
    bool is_barred;
    run->dynamics->singular.time_to = 0;
    TRY(mg_solve_passage(run, heading, &is_barred));
    if (is_barred && is_error) { /* that must not stop the motion dead */
        mg_set_speeds(run, run->now->w.y, s->old_speeds);
        run->contacts->is_jumping = false;
    } else if ((*reflected = is_barred)) {
        FAIL_IF(is_stalled, MG_RESTS_ON_STEP, x->index, 0);
        COPY(run->now->w.mode, s->old_modes, m->switches);
        TRY(mg_solve_passage(run, -heading, &is_barred));
    }
    return mg_finish_jump(run, &(mg_jump){0});
}

mg_status mg_cross_discontinuity(mg_run *run, const mg_crossing *x, bool *reflected) {
    const mg_model *m = run->model;
    mg_sides *s = run->events->sides;
    const int index = m->guard[x->index].owner;
    s->index = run->active->switches[index].discontinuity;
    if (s->index < 0 || x->index != switch_guard(m, index))
        return MG_OK;
    const bool is_on_speeds = s->index >= m->discontinuities;
    if (!is_on_speeds && (*reflected = only_touches(run, x->index, x->side, x->at)))
        return MG_OK;
    TRY(mg_end_bridges(run));
    TRY(mg_find_touching(run, -1));
    /* An impact here comes first. If the body still goes through, it then crosses again. */
    const mg_island touching = {run->contacts->islands.size, run->contacts->touching};
    if (!run->contacts->is_starting && !mg_is_stalled(run) && mg_is_approaching(run, touching)) {
        *reflected = run->contacts->has_jumped = true;
        return mg_make_jump(run, &(mg_jump){.is_general = true});
    }
    if (!mg_evaluate_side(run, s->index))
        return MG_OK;
    const mg_side spare = s->before;
    s->before = s->after;
    s->after = spare;
    mg_get_speeds(run, run->now->w.y, s->old_speeds);
    COPY(s->old_modes, run->now->w.mode, m->switches);
    mg_turn(run, index, x->side);
    if (!is_on_speeds)
        turn_alike(run, s->index, x->at);
    const mg_status status = !mg_evaluate_side(run, s->index) ? MG_OK
                             : is_on_speeds                   ? check_momenta(run, x)
                                                              : pass_or_reflect(run, x, reflected);
    run->now->w.mode[index] = s->old_modes[index];
    return status;
}

/* Puts a switch back on its table's level first piece, if time is just leaving that. */
static bool step_back(mg_run *run, int k) {
    const mg_model *m = run->model;
    mg_work *w = &run->now->w;
    const mg_side *after = &run->events->sides->after;
    const int index = m->discontinuity[k], g = switch_guard(m, index);
    if (m->guard[g].kind != MG_GUARD_STAIR || w->mode[index] != 1 ||
        guard_of(run->now, g) != w->lower[g])
        return false;
    w->mode[index] = 0;
    const bool leaves = mg_evaluate_side(run, k) && w->lower[g] == -INFINITY &&
                        mg_length(after->normal, m->speeds) == 0 && mg_value(after->rate) > 0;
    w->mode[index] = !leaves;
    mg_compute_values(run, run->now);
    return leaves;
}

mg_status mg_start_discontinuities(mg_run *run) {
    const mg_model *m = run->model;
    mg_crossing x = {.trigger = GUARD, .index = -1, .side = 1};
    for (int k = 0; k < m->discontinuities && run->options.direction > 0; k++) {
        if (step_back(run, k))
            x.index = switch_guard(m, m->discontinuity[k]);
    }
    bool reflected = false;
    if (x.index >= 0) {
        TRY(mg_cross_discontinuity(run, &x, &reflected));
        TRY(mg_flip(run, &x));
        mg_refresh_switches(run);
    }
    for (int j = 0; j < m->speeds; j++)
        run->events->moved_at[j] = run->contacts->instant;
    return MG_OK;
}
