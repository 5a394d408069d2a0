/* The polynomials of guards and forces. */
#include "detect.h"

static mg_status lay_out_hull(mg_run *run, mg_hull *hull) {
    const size_t guards = MG_PAD(run->model->guards);
    TAKE(hull->control, (MG_HULL_DEGREE + 1) * guards);
    TAKE(hull->low, guards);
    TAKE(hull->high, guards);
    TAKE(hull->room, guards);
    return MG_OK;
}

mg_status mg_lay_out_detector(mg_run *run) {
    TAKE(run->detector, 1);
    TRY(lay_out_hull(run, &run->detector->hull));
    return lay_out_hull(run, &run->detector->step_hull);
}

void mg_crossing_polynomial(const mg_run *run, const mg_crossing *x, mg_real *c) {
    const mg_model *m = run->model;
    const mg_expansion *f = run->now;
    if (x->trigger == GUARD || x->trigger == APPROACH) {
        for (int k = 0; k <= f->order; k++)
            c[k] = -x->side * f->w.guard[k * MG_PAD(m->guards) + x->index];
        const double limit = (x->side < 0 ? f->w.lower : f->w.upper)[x->index];
        c[0] += isinf(limit) ? 0 : x->side * limit;
        return;
    }
    if (x->trigger == BRIDGE_END) {
        CLEAR(c, f->order + 1);
        c[0] = units_to(f, contact_at(run, x->index)->bridge_end), c[1] = -1;
        return;
    }
    if (x->trigger == BREAKAWAY) {
        const mg_contact *contact = contact_at(run, x->index);
        CLEAR(c, f->order + 1);
        for (int a = 0; a < contact->tangents; a++)
            for (int k = 0; k <= f->order; k++)
                c[k] -= mg_slip_direction(f, contact, a) *
                        f->w.guard[k * MG_PAD(m->guards) + contact->slip_guard + a];
        return;
    }
    if (x->trigger == SLIP_SPEED || x->trigger == SLIP_SWAY) {
        mg_slip_polynomial(run, x, c);
        return;
    }
    if (x->trigger == FRICTION_CONE && is_round(contact_at(run, x->index))) {
        mg_cone_polynomial(run, x, c);
        return;
    }
    c[f->order] = 0;
    for (int k = 0; k < f->order; k++) {
        const mg_real *force = f->w.force + k * MG_PAD(m->solved_rows);
        if (x->trigger == BLEND) {
            c[k] = x->side * force[run->active->switches[x->index].row] + (k == 0 && x->side < 0);
            continue;
        }
        const mg_contact *contact = contact_at(run, x->index);
        c[k] = force[contact->normal_row];
        if (x->trigger == FRICTION_CONE)
            c[k] = run->active->friction[x->index] * c[k] + x->side * force[contact->tangent_row];
    }
}

int mg_leading_sign(const mg_run *run, int guard, double window) {
    const mg_expansion *f = run->now;
    double power = 1;
    for (int k = 0; k <= f->order; k++, power *= window) {
        const double c = mg_value(f->w.guard[k * MG_PAD(run->model->guards) + guard]);
        if (fabs(c) * power > (k ? 1 : DEEP) * error_of(f, guard))
            return c > 0 ? 1 : -1;
    }
    return 0;
}

const double *mg_guards_at(mg_run *run, double length) {
    mg_detector *d = run->detector;
    mg_hull *hull = length == d->hull.end ? &d->hull : &d->step_hull;
    if (length != hull->end) {
        hull->end = length;
        run->model->enclose(&run->now->w, run->now->order, run->model->free_guards, hull);
    }
    return hull_ends(run, hull);
}
