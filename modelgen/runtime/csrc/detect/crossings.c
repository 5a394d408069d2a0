/* Which of the guards and forces fires first within a step. */
#include "detect.h"

#define EXACT_TIE 1e-3 /* errors: a gap at rest this near zero may sink no further unseen */

typedef struct {
    mg_crossing first;
    double window, end;
    bool is_late;
} race;

static void plain_polynomial(const mg_run *run, const mg_crossing *x, double *c) {
    mg_real series[MG_ORDERS];
    mg_crossing_polynomial(run, x, series);
    for (int k = 0; k <= run->now->order; k++)
        c[k] = mg_value(series[k]);
}

static bool stays_above(const double *c, int order, double end, double level) {
    double lowest = c[order];
    for (int k = order - 1; k >= 0; k--)
        lowest = smaller(lowest, 0) * end + c[k];
    return lowest >= level;
}

/* Whether a gap within its error of zero is clearly on its way through. Short steps would each
 * leave it short of DEEP, and pushing it out after they had let it sink would add energy. */
static bool is_falling_through(mg_run *run, const mg_crossing *x, const double *c) {
    if (!(c[1] < 0 && c[1] * c[1] > 4 * c[2] * (c[0] + DEEP * x->error)))
        return false;
    const mg_contact *contact = contact_at(run, x->index);
    mg_compute_rows(run, run->now);
    return contact->state == OPEN &&
           -c[1] >
               DEEP * mg_velocity_error(run, run->now, contact->normal_row) * fabs(run->now->unit);
}

static void lead(race *r, mg_crossing x) {
    r->first = x;
    r->end = x.at;
}

/* A guard's error may be far smaller where it turns than at the step's start, as a product's is. So
 * one that comes within its tolerance of its bound gets another look from there. */
static void enter_near_miss(mg_run *run, race *r, mg_crossing x, double *c) {
    const double tolerance = run->now->w.guard_tolerance[x.index];
    if (x.index >= switch_guard(run->model, 0) || !(c[0] > APART * tolerance))
        return;
    c[0] -= tolerance;
    x.trigger = APPROACH;
    if ((x.at = mg_exit_time(c, run->now->order, r->end, x.error, false)) > 0)
        lead(r, x);
}

static void enter(mg_run *run, race *r, mg_trigger trigger, int index, int side, double error) {
    if (r->first.at == 0)
        return;
    mg_crossing x = {trigger, index, side, .error = error, .is_retried = r->is_late};
    int order = run->now->order;
    double c[2 * MG_MAX_ORDER + 1], slope;
    if (trigger == FRICTION_CONE && is_round(contact_at(run, index)))
        order = mg_squared_cone_polynomial(run, &x, c);
    else
        plain_polynomial(run, &x, c);
    const bool late = r->is_late, is_gap = trigger == GUARD && index < run->model->contacts &&
                                           !late && (side < 0 || holds(contact_at(run, index)));
    double blur = is_gap && c[0] <= error && is_falling_through(run, &x, c) ? 0 : error;
    if (is_gap && fabs(c[0]) + fabs(c[1]) * r->window <= EXACT_TIE * blur)
        blur *= EXACT_TIE;
    /* One that starts on its bound may take the whole window to show which way it goes. */
    const double end = c[0] > blur ? r->end : r->window;
    if (stays_above(c, order, end, c[0] > blur ? DBL_MIN : -DEEP * blur) ||
        (x.at = mg_exit_time(c, order, end, blur, late)) < 0) {
        if (trigger == GUARD)
            enter_near_miss(run, r, x, c);
        return;
    }
    x.grazed = c[0] < APART * error && mg_polynomial_at(c, order, x.at / 2, &slope) < APART * error;
    x.pull = -2 * c[2] / (run->now->unit * run->now->unit);
    /* The curvature of a fit to a short step may be only rounding. */
    x.captured = is_gap && run->now->is_series && c[0] <= error &&
                 c[1] * c[1] <= -4 * c[2] * error && x.grazed;
    x.at = x.captured ? 0 : x.at;
    if (x.at == 0 && run->active->closed_count)
        x.clear_at = mg_exit_time(c, order, end, x.error, true);
    if (x.at <= r->end)
        lead(r, x);
}

static double cone_error(const mg_run *run, int i) {
    const double *error = run->now->w.force_error, mu = mg_value(run->active->friction[i]);
    return error[contact_at(run, i)->tangent_row] + mu * error[contact_at(run, i)->normal_row];
}

static void enter_round_cone(mg_run *run, race *r, int index) {
    const mg_contact *c = contact_at(run, index);
    const double error = error_of(run->now, c->slip_guard);
    if (!c->slip) {
        enter(run, r, FRICTION_CONE, index, 1, cone_error(run, index));
        return;
    }
    enter(run, r, SLIP_SPEED, index, -1, error);
    for (int side = -c->tangents; !c->turning && side <= c->tangents; side++) {
        if (side)
            enter(run, r, SLIP_SWAY, index, side, error);
    }
    /* A slip may stay straight while its derivative does not. */
    if (MG_IS_DUAL && !c->turning)
        enter(run, r, SLIP_SPEED, index, 1, error);
}

static void enter_forces(mg_run *run, race *r) {
    const mg_model *m = run->model;
    const double *error = run->now->w.force_error;
    for (int a = m->constraints; a < run->active->count; a++) {
        const int row = run->active->rows[a], owner = m->row[row].owner;
        if (m->row[row].kind == MG_ROW_SLIDING) {
            for (int side = -1; side <= 1; side += 2)
                enter(run, r, BLEND, owner, side, error[row]);
        } else if (m->row[row].kind == MG_ROW_NORMAL) {
            const mg_contact *c = contact_at(run, owner);
            if (is_round(c)) {
                enter_round_cone(run, r, owner);
            } else if (c->has_friction && !c->slip) {
                /* Outside both edges, the edge that friction itself points at is the one. */
                const int likely = mg_value(run->now->w.force[c->tangent_row]) > 0 ? -1 : 1;
                enter(run, r, FRICTION_CONE, owner, likely, cone_error(run, owner));
                enter(run, r, FRICTION_CONE, owner, -likely, cone_error(run, owner));
            }
            enter(run, r, NORMAL_FORCE, owner, 0, error[row]);
        }
    }
}

/* These wait for any crossing that shows the modes not to hold, since the modes on the way to those
 * that do may slip too. */
static void enter_breakaways(mg_run *run, race *r) {
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = contact_at(run, i);
        if (slips(c) && run->active->friction[i] != run->active->coefficients[i].sliding)
            enter(run, r, BREAKAWAY, i, 0, error_of(run->now, c->slip_guard));
    }
}

/* The crossing that the control points put first, among guards that get well clear before it. */
static mg_crossing likely_crossing(const mg_run *run) {
    const mg_work *w = &run->now->w;
    const int stride = MG_PAD(run->model->guards), count = watched_guards(run);
    mg_crossing first = {.trigger = NOTHING, .at = MG_HULL_DEGREE + 1};
    for (int g = 0; g < count; g++) {
        if (run->detector->hull.room[g] > 0)
            continue;
        const double *b = run->detector->hull.control + g, error = mg_value(w->error[g]);
        for (int k = 1; k < first.at + 1 && k <= MG_HULL_DEGREE; k++) {
            const double before = b[(k - 1) * stride], after = b[k * stride];
            const int side = (after >= w->upper[g]) - (after <= w->lower[g]);
            if (!side)
                continue;
            const double inside = side * ((side < 0 ? w->lower[g] : w->upper[g]) - before),
                         at = k - 1 + inside / fabs(after - before);
            if (inside > APART * error && at < first.at)
                first = (mg_crossing){GUARD, g, side, at, .error = error};
            break;
        }
    }
    first.at *= run->detector->hull.end / MG_HULL_DEGREE;
    return first;
}

/* Most crossings need no search: Newton's method finds one, and the hull up to there shows that
 * nothing comes before it. Returns whether that held for the guard itself. */
static bool enter_likely(mg_run *run, race *r) {
    const mg_expansion *f = run->now;
    mg_hull *hull = &run->detector->step_hull;
    mg_crossing x = likely_crossing(run);
    if (x.trigger == NOTHING)
        return false;
    double c[MG_ORDERS];
    plain_polynomial(run, &x, c);
    if (mg_root_near(c, f->order, r->end, &x.at) != MG_SOLVED || c[0] < -x.error)
        return false;
    hull->end = x.at;
    run->model->enclose(&f->w, f->order, watched_guards(run), hull);
    const int g = x.index;
    const double clear = APART * x.error;
    if (!(hull->low[g] > f->w.lower[g] + clear && hull->high[g] < f->w.upper[g] - clear))
        return false;
    lead(r, x);
    return true;
}

static void enter_guards(mg_run *run, race *r) {
    const mg_work *w = &run->now->w;
    const int found = !r->is_late && enter_likely(run, r) ? r->first.index : -1;
    for (int g = 0, count = watched_guards(run); g < count; g++) {
        if (run->detector->hull.room[g] > 0 || g == found ||
            (found >= 0 && run->detector->step_hull.room[g] > 0))
            continue;
        /* However vague its argument, a stair must not be left whole steps behind. */
        const double error =
            run->model->guard[g].kind == MG_GUARD_STAIR
                ? smaller(error_of(run->now, g), (w->upper[g] - w->lower[g]) / JUMPED)
                : error_of(run->now, g);
        if (w->lower[g] > -INFINITY)
            enter(run, r, GUARD, g, -1, error);
        if (w->upper[g] < INFINITY)
            enter(run, r, GUARD, g, 1, error);
    }
}

/* Rows that are redundant at this instant alone cannot all hold after it. */
static void enter_redundant(mg_run *run, race *r, int side) {
    const mg_model *m = run->model;
    const mg_expansion *f = run->now;
    for (int a = m->constraints; a < run->active->count; a++) {
        const int row = run->active->rows[a], owner = m->row[row].owner;
        if (!f->is_in_redundancy[row])
            continue;
        const mg_row_kind kind = m->row[row].kind;
        const mg_contact *c = kind == MG_ROW_TANGENT ? contact_at(run, owner) : NULL;
        const int g = c                       ? c->slip_guard + row - c->tangent_row
                      : kind == MG_ROW_NORMAL ? owner
                                              : switch_guard(m, owner);
        /* A long enough window makes a distance even of the rounding in a gap's acceleration. */
        const double reach = kind == MG_ROW_NORMAL ? f->row_length[row] * r->window * f->unit : 0,
                     rounding = ROUNDING * f->w.force_error[row] * reach * reach;
        enter(run, r, GUARD, g, side, FLAT * error_of(f, g) + rounding);
    }
}

static void enter_bridge_ends(mg_run *run, race *r) {
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = contact_at(run, i);
        const double at = larger(mg_value(units_to(run->now, c->bridge_end)), 0);
        if (c->is_bridging && at <= r->end)
            lead(r, (mg_crossing){BRIDGE_END, i, .at = at});
    }
}

mg_crossing mg_first_crossing(mg_run *run, double window, bool is_late) {
    const mg_model *m = run->model;
    const mg_expansion *f = run->now;
    race r = {NO_CROSSING, window, window, is_late};
    if (!m->guards)
        return r.first;
    if (run->active->bridging_count)
        enter_bridge_ends(run, &r);
    if (switch_guard(m, m->switches) < m->free_guards)
        mg_limit_pulses(run);
    mg_detector *d = run->detector;
    d->hull.end = window;
    d->step_hull.end = -1;
    if ((d->any_near = m->enclose(&f->w, f->order, watched_guards(run), &d->hull)))
        enter_guards(run, &r);
    /* One gap sinks because another is rising and still pushes, so those that rise go first. */
    for (int side = 1; side >= -1 && run->active->count > larger(m->constraints, f->rank);
         side -= 2)
        enter_redundant(run, &r, side);
    enter_forces(run, &r);
    const bool is_of_contact =
        r.first.trigger != GUARD || r.first.index < m->contacts || r.first.index >= m->free_guards;
    if (run->active->has_stiction && !(r.first.grazed && (is_of_contact || r.first.at == 0)))
        enter_breakaways(run, &r);
    return r.first;
}
