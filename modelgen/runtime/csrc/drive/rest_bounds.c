/* Whether time can still set a model at rest in motion, by interval arithmetic over the rest of the
 * span. A force may vary, as long as the active rows take it up within their limits. */
#include "drive.h"

#define TAKEN_UP 1e-9 /* of a force's free effect: rows that leave less have taken it up */

/* Scratch. */
typedef struct mg_rest_bounds {
    mg_interval *box, *change;
    mg_real *speeds, *multipliers;
    double *middle, *radius; /* of each row's force */
} mg_rest_bounds;

mg_status mg_lay_out_rest_bounds(mg_run *run) {
    const mg_model *m = run->model;
    mg_rest_bounds *s;
    TAKE(s, 1);
    TAKE(s->box, 1 + m->states);
    TAKE(s->change, m->states);
    TAKE_EACH(m->speeds + m->rows, &s->speeds, &s->multipliers);
    TAKE(s->middle, m->rows);
    TAKE(s->radius, m->rows);
    run->drive->rest_bounds = s;
    return MG_OK;
}

static bool varies(mg_interval change) { return change.low != 0 || change.high != 0; }

/* Fills `change`. A first-order state may be anything, unless its rate is slow and fixed. */
static bool bound_changes(mg_run *run, const bool *is_slow) {
    const mg_model *m = run->model;
    const mg_rest_bounds *s = run->drive->rest_bounds;
    const double now = time_of(run->now),
                 end = isinf(run->end) ? run->start + run->options.direction * LAST_TIME : run->end;
    const mg_interval any = {NAN, NAN};
    mg_interval *state = s->box + 1;
    s->box[0] = (mg_interval){smaller(now, end), larger(now, end)};
    for (int i = m->mechanical_states; i < m->states; i++) {
        const double y = mg_value(run->now->w.y[i]);
        state[i] = is_slow[i] ? (mg_interval){y, y} : any;
    }
    for (bool widened = true; widened;) {
        CLEAR(s->change, m->states);
        if (!m->rest_bounds(&run->now->w, s->box, s->change))
            return false;
        widened = false;
        for (int i = m->mechanical_states; i < m->states; i++) {
            if (varies(s->change[i]) && !isnan(state[i].low))
                state[i] = any, widened = true;
        }
    }
    return true;
}

/* Adds what a change of one speed's force does to the rows' forces. Returns whether they take up
 * all of it. */
static bool take_up(mg_run *run, int speed, mg_interval change) {
    const mg_rest_bounds *s = run->drive->rest_bounds;
    const mg_expansion *f = run->now;
    const int n = run->model->speeds, count = run->active->count;
    CLEAR(s->speeds, n);
    CLEAR(s->multipliers, count);
    s->speeds[speed] = 1;
    mg_solve(run, s->speeds, s->multipliers);
    for (int j = 0; j < n; j++) {
        if (!(mg_size(s->speeds[j]) <= TAKEN_UP * f->scale[j] * f->scale[speed]))
            return false;
    }
    for (int a = 0; a < count; a++) {
        const int row = run->active->rows[a];
        if (s->multipliers[a] == 0)
            continue;
        s->middle[row] += mg_value(s->multipliers[a]) * (change.high + change.low) / 2;
        s->radius[row] += mg_size(s->multipliers[a]) * (change.high - change.low) / 2;
    }
    return true;
}

static bool stays_within_limits(const mg_run *run, int row) {
    const mg_rest_bounds *s = run->drive->rest_bounds;
    const mg_row_info *info = &run->model->row[row];
    const double least = s->middle[row] - s->radius[row] + run->now->w.force_error[row];
    if (info->kind == MG_ROW_SLIDING)
        return least >= 0 && s->middle[row] + s->radius[row] <= 1;
    if (info->kind != MG_ROW_NORMAL)
        return true;
    const mg_contact *c = contact_at(run, info->owner);
    double middle = 0, radius = 0;
    for (int a = 0; c->has_friction && !c->slip && a < c->tangents; a++) {
        middle += s->middle[c->tangent_row + a] * s->middle[c->tangent_row + a];
        radius += s->radius[c->tangent_row + a] * s->radius[c->tangent_row + a];
    }
    return least >= 0 &&
           sqrt(middle) + sqrt(radius) <= mg_value(run->active->friction[info->owner]) * least;
}

bool mg_time_changes_nothing(mg_run *run, const bool *is_slow) {
    const mg_model *m = run->model;
    const mg_active_set *active = run->active;
    const mg_rest_bounds *s = run->drive->rest_bounds;
    if (!bound_changes(run, is_slow))
        return false;
    int unheld = 0;
    for (int i = 0; i < m->mechanical_states; i++)
        unheld += varies(s->change[i]);
    if (!unheld)
        return true;
    if (!active->count || mg_factor_active(run, run->now) != MG_OK)
        return false;
    for (int a = 0; a < active->count; a++) {
        s->middle[active->rows[a]] = mg_value(run->now->w.force[active->rows[a]]);
        s->radius[active->rows[a]] = 0;
    }
    for (int j = 0; j < m->speeds; j++) {
        const int state = m->speed_state[j];
        if (state < m->mechanical_states && varies(s->change[state]))
            unheld -= take_up(run, j, s->change[state]);
    }
    bool holds = !unheld;
    for (int a = 0; a < active->count; a++)
        holds &= stays_within_limits(run, active->rows[a]);
    return holds;
}
