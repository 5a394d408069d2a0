#include "radau.h"

#define FINEST_IMPLICIT_RTOL (32 * DBL_EPSILON) /* the slopes of a polynomial magnify rounding */
#define STAGE_ERROR 0.01 /* tolerances: what Newton's method may leave in the stages */
#define STAGE_ITERATIONS 10 /* of that method, at most */
#define DIVERGING 0.9 /* the ratio of two corrections at which it is given up */
#define SLOW_CONTRACTION 0.001 /* the ratio above which the next step gets a new Jacobian */
#define STAGE_ROUNDING (4 * ROUNDING) /* in the stages, as their slopes magnify it */
#define POWER_ITERATIONS 6 /* for each estimate of the fastest decay */

enum { S = MG_STAGES };

#define TAKE(array, count) ((array) = mg_take(arena, (size_t)(count) * sizeof *(array)))

bool mg_lay_out_radau(mg_radau *r, int n, const int *start, const int *row, bool is_sparse,
                      mg_arena *arena) {
    r->size = n;
    r->jacobian = (mg_columns){n, start, row, NULL};
    mg_compute_collocation(&r->method);
    bool done = TAKE(r->jacobian.entries, start[n]) && TAKE(r->polynomial, n) &&
                TAKE(r->previous, n) && TAKE(r->error, n) && TAKE(r->change, n) &&
                TAKE(r->state, n) && TAKE(r->rates, S * n) && TAKE(r->correction, MG_POLES * n) &&
                TAKE(r->rounding, n) && TAKE(r->weight, n);
    for (int k = 0; k < MG_POLES; k++)
        done = done && mg_lay_out_resolvent(&r->resolvent[k], &r->jacobian, is_sparse, arena);
    return done;
}

void mg_restart_radau(mg_radau *r) {
    r->has_jacobian = false;
    r->previous_step = r->factorisations = 0;
    CLEAR(r->rounding, r->size);
}

/* product = J x, without derivatives. */
static void multiply(const mg_columns *J, const mg_real *x, mg_real *product) {
    CLEAR(product, J->size);
    for (int j = 0; j < J->size; j++) {
        for (int e = J->start[j]; e < J->start[j + 1]; e++)
            product[J->row[e]] += mg_value(J->entries[e]) * mg_value(x[j]);
    }
}

/* What a force of `rates`, kept up for about a step, does to the states. */
static void respond(mg_radau *r, const mg_real *rates, mg_real *response) {
    for (int i = 0; i < r->size; i++)
        r->correction[i] = (mg_phasor){rates[i], 0};
    mg_apply_resolvent(&r->resolvent[0], r->correction);
    for (int i = 0; i < r->size; i++)
        response[i] = r->correction[i].real;
}

/* A stiff spring makes a large force of the rounding in its ends. No step can do better. */
static void find_rounding(mg_radau *r, const mg_radau_problem *p) {
    const int shift = r->factorisations++ % 2; /* either set of signs may happen to cancel */
    for (int i = 0; i < r->size; i++)
        r->state[i] = STAGE_ROUNDING * mg_irregular(i << shift) * mg_size(p->y[i]);
    multiply(&r->jacobian, r->state, r->rates);
    for (int i = 0; i < r->size; i++)
        r->rates[i] += copysign(p->noise[i], mg_value(r->rates[i]));
    respond(r, r->rates, r->rates);
    for (int i = 0; i < r->size; i++)
        r->rounding[i] = larger(mg_size(r->rates[i]), r->rounding[i] / 2);
}

static mg_outcome factor(mg_radau *r, const mg_radau_problem *p) {
    r->factored_step = 0;
    for (int k = 0; k < MG_POLES; k++) {
        const mg_complex pole = r->method.pole[k],
                         shift = {pole.real / r->step, pole.imaginary / r->step};
        const mg_outcome status = mg_factor_resolvent(&r->resolvent[k], &r->jacobian, shift);
        if (status != MG_SOLVED)
            return status;
    }
    r->factored_step = r->step;
    find_rounding(r, p);
    return MG_SOLVED;
}

/* Carries the last step's polynomial on, or else the slope. */
static void guess(mg_radau *r, const mg_radau_problem *p) {
    if (r->previous_step == 0) {
        for (int i = 0; i < r->size; i++)
            MG_EACH_STAGE for (int j = 0; j < S; j++) r->change[i][j] =
                p->slope ? p->slope[i] * mg_radau_nodes[j + 1] * r->step : 0;
        return;
    }
    const double ratio = r->step / r->previous_step;
    for (int i = 0; i < r->size; i++) {
        mg_real c[S + 1];
        MG_EACH_STAGE for (int k = 0; k <= S; k++) c[k] = r->previous[i][k];
        MG_EACH_STAGE for (int pass = 0; pass < S; pass++) {
            MG_EACH_STAGE for (int k = S - 1; k >= pass; k--) c[k] += c[k + 1];
        }
        MG_EACH_STAGE for (int j = 0; j < S; j++) {
            const double x = ratio * mg_radau_nodes[j + 1];
            mg_real sum = 0;
            MG_EACH_STAGE for (int k = S; k > 0; k--) sum = (sum + c[k]) * x;
            r->change[i][j] = sum;
        }
    }
}

MG_INLINE void weigh(mg_radau *r, const mg_radau_problem *p, int i) {
    const double rtol = larger(p->rtol, FINEST_IMPLICIT_RTOL);
    const mg_real start = p->y[i], end = start + r->change[i][S - 1];
    const double tolerance =
        p->atol[i] + r->rounding[i] + rtol * larger(mg_size(start), mg_size(end));
    const double of_tangent = (tolerance + p->tangent_atol) * p->tangent_scale + DBL_MIN +
                              rtol * larger(fabs(mg_tangent(start)), fabs(mg_tangent(end)));
    r->weight[i] = mg_dual(1 / tolerance, 1 / of_tangent);
}

MG_INLINE double in_tolerances(mg_real x, mg_real weight) {
    const double size = mg_size(x) * mg_value(weight);
    return MG_IS_DUAL ? larger(fabs(mg_tangent(x)) * mg_tangent(weight), size) : size;
}

/* y = the sum of matrix[j] * x[j] */
MG_INLINE void combine(const double (*matrix)[S], const mg_real *restrict x, mg_real *restrict y) {
    MG_EACH_STAGE for (int i = 0; i < S; i++) y[i] = matrix[0][i] * x[0];
    MG_EACH_STAGE for (int j = 1; j < S; j++) {
        MG_EACH_STAGE for (int i = 0; i < S; i++) y[i] += matrix[j][i] * x[j];
    }
}

/* One iteration. Returns the correction's size in tolerances, or NaN. */
static double correct(mg_radau *r, const mg_radau_problem *p) {
    const int n = r->size;
    const mg_collocation *method = &r->method;
    for (int j = 0; j < S; j++) {
        for (int i = 0; i < n; i++)
            r->state[i] = p->y[i] + r->change[i][j];
        if (!p->rates(p->context, mg_radau_nodes[j + 1] * r->step, r->state, r->rates + j * n))
            return NAN;
    }
    const double over_step = 1 / r->step;
    for (int i = 0; i < n; i++) {
        mg_real residual[S], by_pole[S];
        combine(method->slope, r->change[i], residual);
        MG_EACH_STAGE for (int j = 0; j < S; j++) residual[j] =
            r->rates[j * n + i] - residual[j] * over_step;
        combine(method->to_poles, residual, by_pole);
        MG_EACH_STAGE for (int k = 0; k < MG_POLES; k++) r->correction[k * n + i] =
            (mg_phasor){by_pole[2 * k], by_pole[2 * k + 1]};
    }
    for (int k = 0; k < MG_POLES; k++)
        mg_apply_resolvent(&r->resolvent[k], r->correction + k * n);
    double worst = 0, poison = 0;
    for (int i = 0; i < n; i++) {
        mg_real by_pole[S], correction[S];
        MG_EACH_STAGE for (int k = 0; k < MG_POLES; k++) {
            by_pole[2 * k] = r->correction[k * n + i].real;
            by_pole[2 * k + 1] = r->correction[k * n + i].imaginary;
        }
        combine(method->from_poles, by_pole, correction);
        MG_EACH_STAGE for (int j = 0; j < S; j++) r->change[i][j] += correction[j];
        weigh(r, p, i);
        MG_EACH_STAGE for (int j = 0; j < S; j++) worst =
            larger(in_tolerances(correction[j], r->weight[i]), worst);
        poison += 0 * (mg_value(correction[0]) + mg_tangent(correction[0]));
    }
    return worst + poison;
}

static bool converge(mg_radau *r, const mg_radau_problem *p) {
    double before = INFINITY;
    r->contraction = 0;
    for (r->iterations = 1; r->iterations <= STAGE_ITERATIONS; r->iterations++) {
        const double size = correct(r, p), rate = size / before;
        if (size <= STAGE_ERROR)
            return true;
        if (r->iterations > 1) {
            r->contraction = rate;
            if (rate < 1 && size * rate <= STAGE_ERROR * (1 - rate))
                return true;
        }
        if (!(rate < DIVERGING))
            return size <= 1; /* it has come down to rounding */
        before = size;
    }
    return false;
}

mg_outcome mg_solve_radau_step(mg_radau *r, const mg_radau_problem *p, double step) {
    r->step = step;
    guess(r, p);
    if (!r->has_jacobian) {
        r->factored_step = 0;
        if (!p->jacobian(p->context, 0, p->y, r->jacobian.entries))
            return MG_UNSOLVED;
        r->has_jacobian = r->jacobian_is_fresh = true;
    }
    const mg_outcome status = step == r->factored_step ? MG_SOLVED : factor(r, p);
    if (status == MG_OUT_OF_MEMORY)
        return MG_OUT_OF_MEMORY;
    if (status != MG_SOLVED || !converge(r, p)) {
        r->has_jacobian = r->jacobian_is_fresh;
        return MG_UNSOLVED;
    }
    for (int i = 0; i < r->size; i++) {
        mg_real c[S + 1] = {0};
        MG_EACH_STAGE for (int j = 0; j < S; j++) c[j + 1] = r->change[i][j];
        mg_interpolate_nodes(c);
        COPY(r->polynomial[i], c, S + 1);
    }
    return MG_SOLVED;
}

void mg_radau_states_at(const mg_radau *r, const mg_radau_problem *p, double part, mg_real *y) {
    mg_real slope;
    for (int i = 0; i < r->size; i++)
        y[i] = p->y[i] + mg_collocation_at(r->polynomial[i], part, &slope);
}

/* The defect is how far the polynomial's slope is from the rates. The response to it is about the
 * polynomial's error, in slow and stiff states alike. */
double mg_radau_error_at(mg_radau *r, const mg_radau_problem *p, double part) {
    const double over_step = 1 / r->step;
    for (int i = 0; i < r->size; i++)
        r->state[i] = p->y[i] + mg_collocation_at(r->polynomial[i], part, &r->error[i]);
    if (!p->rates(p->context, part * r->step, r->state, r->rates))
        return INFINITY;
    for (int i = 0; i < r->size; i++)
        r->rates[i] -= r->error[i] * over_step;
    respond(r, r->rates, r->error);
    double worst = 0, poison = 0;
    for (int i = 0; i < r->size; i++) {
        worst = larger(in_tolerances(r->error[i], r->weight[i]), worst);
        poison += 0 * mg_value(r->error[i]);
    }
    return poison == 0 ? worst : INFINITY;
}

void mg_accept_radau_step(mg_radau *r) {
    mg_radau_polynomial *spare = r->previous;
    r->previous = r->polynomial, r->polynomial = spare;
    r->previous_step = r->step;
    r->has_jacobian = r->contraction <= SLOW_CONTRACTION;
    r->jacobian_is_fresh = false;
}

/* The power method. The growth is taken over two products, as eigenvalues may come in pairs. */
double mg_fastest_rate(mg_radau *r) {
    double growth[2] = {0, 0};
    for (int i = 0; i < r->size; i++)
        r->state[i] = mg_irregular(i) / mg_value(r->weight[i]);
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        multiply(&r->jacobian, r->state, r->rates);
        double largest = 0;
        for (int i = 0; i < r->size; i++)
            largest = larger(mg_size(r->rates[i]) * mg_value(r->weight[i]), largest);
        if (!(largest > 0))
            return 0;
        for (int i = 0; i < r->size; i++)
            r->state[i] = mg_value(r->rates[i]) / largest;
        growth[iteration % 2] = largest;
    }
    return sqrt(growth[0] * growth[1]);
}
