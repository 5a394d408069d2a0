#include "sweeps.h"

static double velocity(const mg_unformed_problem *p, int row, const mg_real *x) {
    return mg_value(p->w[row] + mg_row_times(mg_row_at(p->G, row), x));
}

/* Returns the size of the change. */
static double replace(const mg_unformed_problem *p, int row, double by, mg_real *P, mg_real *x) {
    const double change = by - mg_value(P[row]);
    if (change != 0)
        mg_add_row(x, change, mg_row_at(p->R, row));
    P[row] = by;
    return fabs(change);
}

static double press(const mg_unformed_problem *p, int row, mg_real *P, mg_real *x) {
    const double u = velocity(p, row, x), W = p->diagonal[row];
    return W > 0 ? W * replace(p, row, larger(mg_value(P[row]) - u / W, 0), P, x) : -u;
}

/* The tangents share one step, which keeps the cone round. They span at most a plane, so two thirds
 * of their trace is more than half of their largest eigenvalue. */
static double rub(const mg_unformed_problem *p, const mg_cone *c, mg_real *P, mg_real *x) {
    const int first = c->row + 1;
    const double limit = mg_value(c->friction * P[c->row]);
    double z[MG_MAX_TANGENTS], W = 0, squared = 0, change = 0;
    for (int a = 0; a < c->tangents; a++)
        W += p->diagonal[first + a];
    W *= c->tangents > 1 ? 2.0 / 3 : 1;
    for (int a = 0; a < c->tangents; a++) {
        const double u = limit > 0 ? velocity(p, first + a, x) : 0;
        z[a] = W > 0 ? mg_value(P[first + a]) - u / W : limit * ((u < 0) - (u > 0));
        squared += z[a] * z[a];
    }
    const double part = squared > limit * limit ? limit / sqrt(squared) : 1;
    for (int a = 0; a < c->tangents; a++)
        change += replace(p, first + a, part * z[a], P, x);
    return W * change;
}

double mg_sweep_speeds(const mg_unformed_problem *p, mg_real *P, mg_real *x) {
    double miss = 0, poison = 0;
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        if (c->law != MG_CONE_LOADED)
            miss = larger(press(p, c->row, P, x), miss);
        else if (P[c->row] == 0)
            continue;
        if (c->tangents)
            miss = larger(rub(p, c, P, x), miss);
        poison += 0 * mg_value(P[c->row + c->tangents]);
    }
    return miss + poison;
}
