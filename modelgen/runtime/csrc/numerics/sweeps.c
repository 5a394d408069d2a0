#include "sweeps.h"

/* Of the tangents' trace. Above a half, it is more than half of their largest eigenvalue, and so
 * the sweeps converge. At a half it is exact for a sphere. */
#define SHARED_STEP 0.55

MG_INLINE double velocity(const mg_unformed_problem *p, int row, const mg_real *x) {
    return mg_value(p->w[row] + mg_row_times(mg_row_at(p->G, row), x));
}

/* Returns the size of the change. */
MG_INLINE double replace(const mg_unformed_problem *p, int row, double by, mg_real *P, mg_real *x) {
    const double change = by - mg_value(P[row]);
    if (change != 0)
        mg_add_row(x, change, mg_row_at(p->R, row));
    P[row] = by;
    return fabs(change);
}

static double press(const mg_unformed_problem *p, int row, mg_real *P, mg_real *x) {
    const double W = p->diagonal[row], step = 1 / W, u = velocity(p, row, x);
    return W > 0 ? W * replace(p, row, larger(mg_value(P[row]) - u * step, 0), P, x) : -u;
}

/* The tangents share one step, which keeps the cone round. */
MG_INLINE double rub(const mg_unformed_problem *p, const mg_cone *c, int tangents, mg_real *P,
                     mg_real *x) {
    const int first = c->row + 1;
    const double limit = mg_value(c->friction * P[c->row]);
    double z[MG_MAX_TANGENTS], W = 0, squared = 0, change = 0;
    for (int a = 0; a < tangents; a++)
        W += p->diagonal[first + a];
    W *= tangents > 1 ? SHARED_STEP : 1;
    const double step = 1 / W;
    for (int a = 0; a < tangents; a++) {
        const double u = limit > 0 ? velocity(p, first + a, x) : 0;
        z[a] = W > 0 ? mg_value(P[first + a]) - u * step : limit * ((u < 0) - (u > 0));
        squared += z[a] * z[a];
    }
    if (tangents == 1)
        return W * replace(p, first, larger(smaller(z[0], limit), -limit), P, x);
    const double part = squared > limit * limit ? limit / sqrt(squared) : 1;
    for (int a = 0; a < tangents; a++)
        change += replace(p, first + a, part * z[a], P, x);
    return W * change;
}

double mg_sweep_speeds(const mg_unformed_problem *p, mg_real *P, mg_real *x) {
    double miss = 0, poison = 0;
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        const bool was_open = P[c->row] == 0;
        if (c->law != MG_CONE_LOADED)
            miss = larger(press(p, c->row, P, x), miss);
        if (c->tangents && !(was_open && P[c->row] == 0))
            miss =
                larger(c->tangents == 1 ? rub(p, c, 1, P, x) : rub(p, c, c->tangents, P, x), miss);
        poison += 0 * mg_value(P[c->row + c->tangents]);
    }
    return miss + poison;
}
