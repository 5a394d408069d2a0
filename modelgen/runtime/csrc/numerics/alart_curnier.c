/* Semi-smooth Newton on the Alart-Curnier function, F = P - projection(P - u).
 *
 * Redundant contacts make its Jacobian singular, so each solve adds a spring that pulls P towards a
 * centre. Centred on zero and weakened by stages, that is Tikhonov's regularisation, which ends at
 * the solution of least norm. Centred on the last P, it is the proximal point method, which ends at
 * any solution. Gauss-Seidel sweeps move P on wherever Newton's method stalls. */
#include "alart_curnier.h"

#define WEAKEST_SPRING RANK /* about sqrt(rounding), which is how well the least norm is found */
#define WEAKEST_PROXIMAL 1e-9 /* of the diagonal: it keeps Newton's matrix regular */
#define STEPS_PER_SOLVE 8 /* of Newton's method, between sweeps */
#define SWEEPS_AT_STALL 5 /* of Gauss-Seidel, when Newton's method stalls */
#define SHORTEST_STEP (1.0 / 64) /* of Newton's full step, in the line search */
#define FIRST_PROXIMAL 1e-2 /* of the diagonal: the spring that the proximal method starts with */
#define STIFFEST_SPRING 10.0 /* of the diagonal: it outweighs the coupling of the contacts */
#define SPRING_RATIO 100.0 /* the most that Tikhonov's spring is weakened by in one stage */
#define LEAST_SPRING_RATIO 1.5 /* if even such stages fail, the least norm is given up */
#define STAGE_RESIDUAL 1e-3 /* of a spring's own bias: a stage is solved no more exactly */
#define PROXIMAL_RATIO 10.0 /* by which the proximal spring changes in one round */
#define REFINEMENTS 4 /* of a solution that has been found */
#define STEPS_TO_HALVE 12 /* a tolerable residual that shrinks more slowly is left */
#define LARGEST_P 1e7 /* sizes: beyond this, rounding in P excuses no more residual */
#define COPY_ROWS(to, from) COPY(to, from, s->rows)

typedef struct {
    double stiffness;
    const mg_real *centre; /* null for zero */
} spring;

static const spring no_spring = {0, NULL};

static double stiffness_at(const mg_cone_island *s, spring k, int row) {
    return s->compliance && !k.centre ? k.stiffness * s->compliance[row] : k.stiffness;
}

/* z = P - u for one contact. */
static inline void trial(const mg_cone_island *s, const mg_scaled_cone *c, spring k, mg_real *z) {
    for (int a = 0; a < c->rows; a++) {
        const int i = c->row + a;
        const mg_real *W = c->W + a * c->width;
        mg_real u = s->w[i];
        for (int e = 0; e < c->width; e++)
            u += W[e] * s->P[c->column[e]];
        if (k.stiffness != 0)
            u += stiffness_at(s, k, i) * (k.centre ? s->P[i] - k.centre[i] : s->P[i]);
        z[a] = s->P[i] - u;
    }
}

static mg_real tangential_length(const mg_real *z, int rows) {
    if (rows == 2)
        return mg_value(z[1]) < 0 ? -z[1] : z[1];
    return mg_length(z + 1, rows - 1);
}

/* Replaces z by its projection, and notes the mode. With `keep_mode`, follows the mode that is
 * noted instead. D, if given, gets the derivative. */
static inline void project(const mg_cone_island *s, mg_scaled_cone *c, bool keep_mode, mg_real *z,
                           double D[MG_CONE_ROWS][MG_CONE_ROWS]) {
    const bool is_loaded = c->law == MG_CONE_LOADED, is_sliding = c->law == MG_CONE_SLIDING;
    if (is_loaded)
        z[0] = c->load;
    const mg_real radius = c->friction * z[0], length = tangential_length(z, c->rows);
    if (!keep_mode)
        c->mode = !(mg_value(z[0]) > 0)                               ? MG_CONE_SEPARATES
                  : is_sliding || mg_value(length) > mg_value(radius) ? MG_CONE_SLIDES
                                                                      : MG_CONE_STICKS;
    if (D)
        memset(D, 0, sizeof(double[MG_CONE_ROWS][MG_CONE_ROWS]));
    for (int a = 0; a < c->rows && c->mode == MG_CONE_SEPARATES; a++)
        z[a] = 0;
    for (int a = is_loaded; D && a < c->rows && c->mode != MG_CONE_SEPARATES; a++)
        D[a][a] = a == 0 || c->mode == MG_CONE_STICKS;
    if (c->mode != MG_CONE_SLIDES)
        return;
    double e[MG_CONE_ROWS];
    for (int a = 1; a < c->rows; a++) {
        const mg_real direction = is_sliding ? -s->w[c->row + a] : z[a] / length;
        e[a] = mg_value(direction);
        z[a] = radius * direction;
    }
    for (int a = 1; D && a < c->rows; a++) {
        D[a][0] = is_loaded ? 0 : mg_value(c->friction) * e[a];
        for (int b = 1; b < c->rows && !is_sliding; b++)
            D[a][b] = mg_value(radius) / mg_value(length) * ((a == b) - e[a] * e[b]);
    }
}

/* Fills F. Returns its largest entry, and its sum of squares in `merit`. */
static double evaluate(mg_cone_island *s, spring k, bool keep_modes, double *merit) {
    double largest = 0, squares = 0;
    for (mg_scaled_cone *c = s->cones; c < s->cones + s->count; c++) {
        mg_real z[MG_CONE_ROWS] = {0};
        trial(s, c, k, z);
        project(s, c, keep_modes, z, NULL);
        for (int a = 0; a < c->rows; a++) {
            const double miss = mg_size(s->F[c->row + a] = s->P[c->row + a] - z[a]) / s->size;
            largest = miss > largest ? miss : largest;
            squares += miss * miss;
        }
    }
    if (merit)
        *merit = squares;
    return isfinite(squares) ? largest : INFINITY;
}

/* The residual that rounding alone leaves. */
static double noise(const mg_cone_island *s) {
    double largest = s->size;
    for (int i = 0; i < s->rows; i++)
        largest = larger(mg_size(s->P[i]), largest);
    return ROUNDING * fmin(largest / s->size, LARGEST_P);
}

/* The residual of the problem itself, beyond rounding. */
static double residual(mg_cone_island *s) {
    return fmax(evaluate(s, no_spring, false, NULL) - noise(s), 0);
}

static void sweep(mg_cone_island *s, spring k) {
    for (mg_scaled_cone *c = s->cones; c < s->cones + s->count; c++) {
        mg_real z[MG_CONE_ROWS] = {0}, *P = s->P + c->row;
        trial(s, c, k, z);
        for (int a = 0; a < c->rows && k.stiffness != 0; a++)
            z[a] = P[a] + (z[a] - P[a]) / (1 + stiffness_at(s, k, c->row + a));
        /* The tangents see the normal's change. Its own column comes first. */
        const mg_real normal = c->law == MG_CONE_LOADED ? c->load : mg_value(z[0]) > 0 ? z[0] : 0;
        for (int a = 1; a < c->rows; a++)
            z[a] -= c->W[a * c->width] * (normal - P[0]);
        project(s, c, false, z, NULL);
        COPY(P, z, c->rows);
    }
}

static bool analyse(mg_cone_island *s) {
    int entries = 0;
    for (const mg_scaled_cone *c = s->cones; c < s->cones + s->count; c++) {
        for (int i = c->row; i < c->row + c->rows; i++) {
            for (int e = 0; e < c->width; e++, entries++)
                s->jacobian_row[entries] = i, s->jacobian_column[entries] = c->column[e];
        }
    }
    return mg_sparse_analyse(&s->lu, s->rows, entries, s->jacobian_row, s->jacobian_column);
}

/* Factors F's Jacobian, I - D (I - W - spring), in the modes that are noted. */
static bool factor(mg_cone_island *s, spring k) {
    mg_real *restrict row = s->jacobian;
    for (mg_scaled_cone *c = s->cones; c < s->cones + s->count; c++) {
        mg_real z[MG_CONE_ROWS] = {0};
        double D[MG_CONE_ROWS][MG_CONE_ROWS];
        if (c->mode == MG_CONE_SLIDES)
            trial(s, c, k, z);
        project(s, c, true, z, D);
        CLEAR(row, c->rows * c->width);
        for (int a = 0; a < c->rows; a++, row += c->width) {
            for (int b = 0; b < c->rows; b++) {
                row[b] += (a == b) - D[a][b] + D[a][b] * stiffness_at(s, k, c->row + b);
                for (int e = 0; e < (D[a][b] != 0) * c->width; e++)
                    row[e] += D[a][b] * mg_value(c->W[b * c->width + e]);
            }
        }
    }
    s->newton_steps++;
    s->is_analysed = s->is_analysed || analyse(s);
    const mg_outcome outcome =
        s->is_analysed ? mg_sparse_factor(&s->lu, s->jacobian, 0) : MG_OUT_OF_MEMORY;
    s->lacks_memory |= outcome == MG_OUT_OF_MEMORY;
    return s->is_factored = outcome == MG_SOLVED;
}

/* Solves for the change that takes F to zero, with the last factors. */
static void find_change(mg_cone_island *s) {
    COPY_ROWS(s->from, s->P);
    COPY_ROWS(s->change, s->F);
    mg_sparse_solve(&s->lu, 0, s->rows, s->change);
}

static void move(mg_cone_island *s, double part) {
    for (int i = 0; i < s->rows; i++)
        s->P[i] = s->from[i] - part * s->change[i];
}

/* Returns whether F got within `wanted`. Full steps change many modes at once, and are quickest
 * when they work; `damped` ones are halved until F shrinks. */
static bool newton(mg_cone_island *s, spring k, double wanted, bool damped) {
    double merit, largest = evaluate(s, k, false, &merit);
    for (int step = 0; !(largest <= wanted + noise(s)); step++) {
        if (step == STEPS_PER_SOLVE || !isfinite(largest) || !factor(s, k))
            return false;
        find_change(s);
        const double before = merit;
        for (double part = 1;; part /= 2) {
            move(s, part);
            largest = evaluate(s, k, false, &merit);
            if (!damped || merit < before || part <= SHORTEST_STEP)
                break;
        }
    }
    return true;
}

static bool has_budget(const mg_cone_island *s) {
    return s->newton_steps < s->newton_budget && !s->lacks_memory;
}

/* Takes P to the solution with a `weakest` spring towards zero. Returns whether it got there. */
static bool find_least_norm(mg_cone_island *s, double weakest) {
    CLEAR(s->P, s->rows);
    if (newton(s, (spring){weakest, NULL}, 0, false))
        return true;
    CLEAR(s->P, s->rows);
    COPY_ROWS(s->best, s->P);
    double solved = STIFFEST_SPRING, ratio = SPRING_RATIO;
    while (has_budget(s) && ratio > LEAST_SPRING_RATIO) {
        const spring k = {fmax(solved / ratio, weakest), NULL};
        const double wanted = k.stiffness == weakest ? 0 : STAGE_RESIDUAL * k.stiffness;
        bool reached = newton(s, k, wanted, false);
        if (!reached) {
            COPY_ROWS(s->P, s->best);
            for (int i = 0; i < SWEEPS_AT_STALL; i++)
                sweep(s, k);
            reached = newton(s, k, wanted, true);
        }
        if (reached && k.stiffness == weakest)
            return true;
        if (reached)
            solved = k.stiffness, ratio = fmin(ratio * ratio, SPRING_RATIO),
            COPY_ROWS(s->best, s->P);
        else
            ratio = sqrt(ratio), COPY_ROWS(s->P, s->best);
    }
    return false;
}

/* Iterative refinement with the last factors takes out the spring's bias. It keeps the modes, so
 * that a contact on its cone's edge stays there. */
static void refine(mg_cone_island *s) {
    double before = INFINITY;
    for (int round = 0; round < MOST_ITERATIONS; round++) {
        const double miss = evaluate(s, no_spring, true, NULL);
        /* Under a heavy load the bias is large, and takes more rounds. */
        if (miss <= noise(s) || (round >= REFINEMENTS && !(miss < before / 2)))
            return;
        before = miss;
        find_change(s);
        move(s, 1);
    }
}

/* Whether P solves the problem. The modes stay as they are. */
static bool is_solved(mg_cone_island *s, double *miss) {
    *miss = 0;
    for (const mg_scaled_cone *c = s->cones; c < s->cones + s->count; c++) {
        mg_scaled_cone afresh = *c;
        mg_real z[MG_CONE_ROWS] = {0};
        trial(s, c, no_spring, z);
        project(s, &afresh, false, z, NULL);
        for (int a = 0; a < c->rows; a++) {
            const double part = mg_size(s->P[c->row + a] - z[a]) / s->size;
            *miss = part <= *miss || isnan(*miss) ? *miss : part;
        }
    }
    *miss = isnan(*miss) ? INFINITY : fmax(*miss - noise(s), 0);
    return *miss <= s->tolerance;
}

static double find_any_solution(mg_cone_island *s, double stiffness) {
    double least = INFINITY, halved = INFINITY;
    int halved_at = 0;
    COPY_ROWS(s->best, s->P);
    for (int round = 0, stalls = 0;; round++) {
        const double miss = residual(s);
        if (miss < least)
            least = miss, COPY_ROWS(s->best, s->P);
        if (miss <= s->tolerance)
            return miss;
        if (miss < halved / 2)
            halved = miss, halved_at = s->newton_steps + round;
        if (least * s->size <= s->tolerable && s->newton_steps + round > halved_at + STEPS_TO_HALVE)
            break;
        if (!has_budget(s) || round > s->newton_budget || !isfinite(miss))
            break;
        COPY_ROWS(s->centre, s->P);
        const double wanted = fmax(STAGE_RESIDUAL * miss * fmin(1, PROXIMAL_RATIO * stiffness),
                                   s->tolerance / PROXIMAL_RATIO);
        if (newton(s, (spring){stiffness, s->centre}, wanted, true)) {
            stiffness = fmax(stiffness / PROXIMAL_RATIO, WEAKEST_PROXIMAL);
            continue;
        }
        stiffness = fmin(PROXIMAL_RATIO * stiffness, STIFFEST_SPRING);
        COPY_ROWS(s->P, s->centre);
        for (int i = SWEEPS_AT_STALL * ++stalls; i > 0; i--)
            sweep(s, no_spring);
    }
    COPY_ROWS(s->P, s->best);
    return residual(s);
}

/* In dual numbers, P's derivative follows from F = 0 in the modes found, not from the way there. */
static void differentiate(mg_cone_island *s) {
    for (int i = 0; i < s->rows; i++)
        s->P[i] = mg_value(s->P[i]);
    const bool is_regular = factor(s, (spring){WEAKEST_PROXIMAL, s->P});
    for (int round = 0; round < REFINEMENTS; round++) {
        evaluate(s, no_spring, true, NULL);
        if (is_regular)
            find_change(s);
        for (int i = 0; i < s->rows; i++)
            s->P[i] -= mg_dual(0, is_regular ? mg_tangent(s->change[i]) : NAN);
    }
}

static double solve_values(mg_cone_island *s) {
    double miss;
    if (!s->compliance || !find_least_norm(s, WEAKEST_SPRING))
        return find_any_solution(s, FIRST_PROXIMAL);
    COPY_ROWS(s->best, s->P);
    if (s->is_factored)
        refine(s);
    if (is_solved(s, &miss))
        return miss;
    /* If refinement failed in its own modes, their rows are all but dependent, and disagree. A
     * smaller miss is the spring's own, which gives slight friction the wrong mode. */
    const bool is_wedged = miss > WEAKEST_SPRING && evaluate(s, no_spring, true, NULL) > miss / 2;
    COPY_ROWS(s->P, s->best);
    if (is_wedged && (is_solved(s, &miss) || miss * s->size <= s->tolerable))
        return miss;
    return find_any_solution(s, WEAKEST_SPRING);
}

double mg_solve_island(mg_cone_island *s) {
    const double miss = solve_values(s);
    if (MG_IS_DUAL)
        differentiate(s);
    return miss;
}
