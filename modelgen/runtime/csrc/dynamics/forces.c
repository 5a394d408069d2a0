/* The active rows' multipliers, and the accelerations that go with them. */
#include "dynamics.h"

#define SUSPECT_PIVOT 0.01 /* an island with none so small is far from a jam */

mg_system mg_active_rows(const mg_run *run, const mg_expansion *f, bool has_friction) {
    /* A step's end is on the constraints. A probe may be a little off them. */
    const int rule = f == run->now ? 0 : f == run->next ? KEEP_CONTACTS : KEEP_ALL;
    return (mg_system){run->active->rows, run->active->count, rule, .has_friction = has_friction};
}

static bool may_jam(const mg_kkt *k) {
    for (int island = 0; k->sideways.used && island < k->islands.count; island++) {
        const mg_determinant found = mg_island_determinant(k, island, false);
        if (found.sign <= 0 || found.least_pivot < SUSPECT_PIVOT)
            return true;
    }
    return false;
}

mg_status mg_factor_active(mg_run *run, mg_expansion *f) {
    const mg_system system = mg_active_rows(run, f, true);
    const mg_status status = mg_factor(run, f, &system);
    if (status != MG_OK && status != MG_SINGULAR_MASS)
        return status;
    mg_note_rank(run, f, &system);
    f->may_jam = (f == run->now || MG_IS_DUAL) && may_jam(run->dynamics->factored);
    f->pivot = 1;
    if (status == MG_OK && run->model->constraints && f != run->probe)
        f->pivot = mg_measure_pivot(run, f, &f->weakest_row);
    return status;
}

double mg_friction_determinant(mg_run *run, mg_expansion *f, int row) {
    mg_determinant found[2];
    int a = 0;
    while (run->active->rows[a] != row)
        a++;
    for (int has_friction = 0; has_friction < 2; has_friction++) {
        const mg_system system = mg_active_rows(run, f, has_friction);
        const mg_status status = mg_factor(run, f, &system);
        if (status != MG_OK && (status != MG_SINGULAR_MASS || !has_friction))
            return 1;
        const mg_kkt *k = run->dynamics->factored;
        found[has_friction] = mg_island_determinant(k, k->islands.island_of[a], true);
    }
    return found[0].sign * found[1].sign * exp(found[1].logarithm - found[0].logarithm);
}

mg_status mg_prepare_solve(mg_run *run, mg_expansion *f) {
    if (is_held(run))
        return mg_factor_active(run, f);
    f->pivot = 1;
    f->rank = f->may_jam = 0;
    if (!run->model->series_needs_inverse && mg_mass_looks_regular(run, f))
        return MG_OK;
    return mg_compute_inverse(run, f);
}

mg_status mg_solve_rates(mg_run *run, mg_expansion *f) {
    TRY(mg_prepare_solve(run, f));
    mg_compute_series(run, f, 0, 1);
    return mg_check_rates(run, f);
}

mg_status mg_probe_rates(mg_run *run) {
    mg_expansion *f = run->probe;
    f->w.time = run->now->w.time;
    COPY(f->w.y, run->now->w.y, run->model->states);
    mg_compute_values(run, f);
    return mg_solve_rates(run, f);
}

static void prescribe(mg_run *run, mg_expansion *f, int row, mg_real force, mg_real unit) {
    mg_add_row(f->w.residual, unit * force, mg_row_of(run, f, row));
    f->w.force[row] = force;
}

/* Friction that slips follows its normal force. */
static void add_prescribed(mg_run *run, mg_expansion *f, mg_real unit) {
    const mg_real *given = run->active->prescribed;
    for (int row = 0; row < run->model->constraints; row++)
        prescribe(run, f, row, given[row], unit);
    EACH_CONTACT(c) {
        if (!c->has_prescribed)
            continue;
        prescribe(run, f, c->normal_row, given[c->normal_row], unit);
        for (int a = 0, row = c->tangent_row; c->has_friction && a < c->tangents; a++, row++) {
            const bool follows = c->slip && !c->is_bridging;
            const mg_real ratio = follows ? mg_friction_per_normal(run, f, c, a) : 0;
            prescribe(run, f, row, follows ? ratio * given[c->normal_row] : given[row], unit);
        }
    }
}

bool mg_needs_refining(const mg_run *run, const mg_expansion *f, double time) {
    bool any = false;
    for (int i = 0; run->active->closed_count && i < run->model->contacts; i++) {
        const int row = contact_at(run, i)->normal_row;
        const double reach = holds(contact_at(run, i)) ? f->row_length[row] * time : 0;
        any |= reach && mg_size(f->w.force[row]) * reach * reach * run->rtol > error_of(f, i);
    }
    return any;
}

/* Forces that balance leave their rounding in the accelerations. Over a long step that would tilt
 * a body on its contacts, or take it off a wall at zero. One round of refinement takes it out along
 * the rows. */
static void refine(mg_run *run, mg_expansion *f, mg_real *rates) {
    mg_dynamics *d = run->dynamics;
    const int speeds = run->model->speeds;
    CLEAR(d->change, speeds);
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        d->multipliers[a] = rates[speeds + row] - mg_row_times(mg_row_of(run, f, row), rates);
    }
    mg_solve_kkt(mg_active_factors(run, f), d->change, d->multipliers);
    for (int j = 0; j < speeds; j++)
        rates[j] += d->change[j];
}

void mg_solve_order(mg_work *w, int k, mg_real unit) {
    mg_run *run = w->run;
    mg_expansion *f = (mg_expansion *)w;
    const mg_model *m = run->model;
    const int *rows = run->active->rows, count = run->active->count;
    EACH_GROUP(g) {
        if (g->closed)
            g->family->add_residuals(w, g, k, unit);
    }
    mg_real *force = w->force + (k - 1) * MG_PAD(m->solved_rows),
            *multipliers = run->dynamics->multipliers;
    CLEAR(force, m->solved_rows);
    if (k == 1 && run->active->has_prescribed)
        add_prescribed(run, f, unit);
    mg_real *wanted = w->residual + m->speeds;
    for (int a = 0; k == 1 && run->report.row_accelerations && a < count; a++)
        wanted[rows[a]] += unit * run->report.row_accelerations[mg_public_row(run, rows[a])];
    for (int a = 0; a < count; a++)
        multipliers[a] = wanted[rows[a]];
    const mg_kkt *factors = mg_active_factors(run, f);
    mg_solve_kkt(factors, w->residual, multipliers);
    const mg_real over_step = k / unit;
    for (int a = 0; a < count; a++) {
        force[rows[a]] += multipliers[a] * over_step;
        /* Friction that turns is in the kernels already. */
        const mg_contact *c = factors->sideways.used ? mg_slipping_contact(run, rows[a]) : NULL;
        for (int t = 0; c && t < c->tangents; t++)
            force[c->tangent_row + t] =
                c->turning ? 0 : mg_friction_per_normal(run, f, c, t) * force[rows[a]];
    }
    if (run->dynamics->refines)
        refine(run, f, w->residual);
}

/* It finds the friction of least size that has the same effect. */
mg_status mg_drop_idle_friction(mg_run *run, mg_expansion *f) {
    mg_dynamics *d = run->dynamics;
    EACH_CONTACT(c) {
        if (!rubs(c) || !is_round(c) || c->slip)
            continue;
        TRY(mg_factor(
            run, f, &(mg_system){d->counting + c->tangent_row, c->tangents, .is_diagonal = true}));
        mg_real *friction = f->w.force + c->tangent_row;
        CLEAR(d->change, run->model->speeds);
        for (int a = 0; a < c->tangents; a++)
            mg_add_row(d->change, -friction[a], mg_row_of(run, f, c->tangent_row + a));
        CLEAR(friction, c->tangents);
        mg_solve(run, d->change, friction);
    }
    return MG_OK;
}
