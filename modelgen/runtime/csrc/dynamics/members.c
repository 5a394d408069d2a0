/* Calls the families' kernels for the groups of slots, and gives any row in sparse form. */
#include "dynamics.h"

mg_row mg_slot_row(const mg_run *run, const mg_expansion *f, int row, bool by_coordinates) {
    const mg_place at = run->slots->row_place[row];
    const mg_family *family = at.group->family;
    const mg_real *G = mg_slot_gradients(&f->w, at.group, at.lane);
    if (!by_coordinates)
        return (mg_row){family->speeds, at.group->speed[at.lane], G + at.index * family->speeds};
    return (mg_row){family->coordinates, at.group->state[at.lane],
                    G + family->rows * family->speeds + at.index * family->coordinates};
}

void mg_note_closed_slots(mg_run *run) {
    EACH_GROUP(g) g->closed = 0;
    const mg_work *w = &run->now->w;
    for (int i = run->compiled->contacts; is_held(run) && i < run->model->contacts; i++) {
        /* The choice of modes needs the slips of the open contacts that touch, too. */
        const mg_contact *c = &run->active->contact[i];
        if (c->state != CLOSED && !(c->state == OPEN && c->has_friction &&
                                    mg_value(w->guard[i]) <= TOUCHING_GAP * mg_value(w->error[i])))
            continue;
        const mg_place at = run->slots->row_place[c->normal_row];
        run->slots->groups[at.group - run->slots->groups].closed |= 1u << at.lane;
    }
}

static void solve_order(mg_work *w, int k, mg_real unit) {
    mg_run *run = w->members->run;
    const mg_model *m = run->model;
    const mg_members *members = w->members;
    EACH_GROUP(g) {
        if (g->closed)
            g->family->add_residuals(w, g, k, unit);
    }
    mg_real *force = w->force + (k - 1) * MG_PAD(m->rows),
            *multipliers = run->dynamics->multipliers;
    const int *rows = run->active->rows, count = run->active->count;
    for (int a = 0; a < count; a++)
        multipliers[a] = members->residual[m->speeds + rows[a]];
    COPY(members->solved, members->residual, m->speeds);
    mg_solve_factored(run, (mg_expansion *)w, count, members->solved, multipliers);
    CLEAR(force, m->rows);
    const mg_real over_step = k / unit;
    for (int a = 0; a < count; a++) {
        force[rows[a]] = multipliers[a] * over_step;
        /* Friction that turns is in the kernels already. */
        const mg_contact *c = mg_slipping_contact(run, rows[a]);
        for (int t = 0; c && !c->turning && t < c->tangents; t++)
            force[c->tangent_row + t] =
                mg_friction_per_normal(run, (mg_expansion *)w, c, t) * force[rows[a]];
    }
    if (k > 1 || !w->loaded || !is_held(run))
        return;
    mg_subtract_multiple(members->solved, -unit, w->loaded, m->speeds);
    mg_subtract_multiple(force, -1, w->loaded + m->speeds, m->rows);
}

static void finish_order(mg_work *w, int k, mg_real unit) {
    mg_run *run = w->members->run;
    EACH_GROUP(g) {
        if (g->closed)
            g->family->finish_order(w, g, k, unit);
    }
}

void mg_connect_members(mg_run *run, mg_work *shared) {
    mg_members *members = &run->slots->members;
    members->run = run;
    members->solve_order = solve_order, members->finish_order = finish_order;
    shared->members = members;
}

void mg_refresh_stale_groups(mg_run *run, mg_expansion *f) {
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

void mg_compute_all_gaps(mg_run *run, mg_expansion *f, mg_real *gaps) {
    const mg_model *own = run->compiled;
    for (int i = 0; i < own->contacts; i++)
        gaps[mg_public_guard(run, i)] = f->w.guard[i];
    for (int index = 0; index < own->families; index++)
        for (int member = 0; member < own->family[index].members; member++)
            own->family[index].gaps(&f->w, member, gaps);
}
