/* The polynomials of contacts that can slip two ways. */
#include "detect.h"

void mg_slip_polynomial(const mg_run *run, const mg_crossing *x, mg_real *p) {
    const mg_expansion *f = run->now;
    const mg_contact *c = contact_at(run, x->index);
    const mg_real *slip = f->w.guard + c->slip_guard, speed = mg_length(slip, c->tangents);
    const int side = x->side > 0 ? 1 : -1, part = side * x->side - 1;
    mg_real direction[MG_MAX_TANGENTS] = {0};
    for (int a = 0; a < c->tangents; a++)
        direction[a] = c->turning ? slip[a] / speed : c->direction[a];
    for (int k = 0; k <= f->order; k++) {
        p[k] = mg_dot(direction, slip + k * MG_PAD(run->model->guards), c->tangents);
        if (x->trigger == SLIP_SWAY)
            p[k] = slip[k * MG_PAD(run->model->guards) + part] - direction[part] * p[k];
        p[k] *= -side;
    }
    /* A slip may fade in a straight line while its derivative does not. So in dual numbers a step
     * keeps clear of zero slip, where that has no series. */
    const double faded = larger(c->creep, MG_IS_DUAL ? mg_value(speed) / 2 : 0);
    p[0] += x->trigger == SLIP_SWAY ? c->sway : side > 0 ? 3 * c->creep : c->turning ? -faded : 0;
}

void mg_cone_polynomial(const mg_run *run, const mg_crossing *x, mg_real *p) {
    const mg_expansion *f = run->now;
    const mg_contact *c = contact_at(run, x->index);
    const int stride = MG_PAD(run->model->solved_rows);
    mg_real friction[MG_MAX_TANGENTS] = {0};
    for (int a = 0; a < c->tangents; a++)
        friction[a] = mg_force_at(run, f, c->tangent_row + a, x->at);
    const double size = larger(mg_value(mg_length(friction, c->tangents)), DBL_MIN);
    p[f->order] = 0;
    for (int k = 0; k < f->order; k++) {
        const mg_real *force = f->w.force + k * stride;
        p[k] = run->active->friction[x->index] * force[c->normal_row];
        for (int a = 0; a < c->tangents; a++)
            p[k] -= mg_value(friction[a]) / size * force[c->tangent_row + a];
    }
}

/* The product is kept whole: cut at the series' order, it would be less accurate than they are. */
int mg_squared_cone_polynomial(const mg_run *run, const mg_crossing *x, double *p) {
    const mg_expansion *f = run->now;
    const mg_contact *c = contact_at(run, x->index);
    const int stride = MG_PAD(run->model->solved_rows), terms = f->order;
    const double mu = mg_value(run->active->friction[x->index]);
    const double scale = mu * mg_size(f->w.force[c->normal_row]) + DEEP * x->error +
                         mg_value(mg_length(f->w.force + c->tangent_row, c->tangents));
    CLEAR(p, 2 * terms - 1);
    for (int a = -1; a < c->tangents; a++) {
        const mg_real *series = f->w.force + (a < 0 ? c->normal_row : c->tangent_row + a);
        const double weight = (a < 0 ? mu * mu : -1) / scale;
        for (int i = 0; i < terms; i++)
            for (int j = 0; j < terms; j++)
                p[i + j] += weight * mg_value(series[i * stride]) * mg_value(series[j * stride]);
    }
    return 2 * terms - 2;
}
