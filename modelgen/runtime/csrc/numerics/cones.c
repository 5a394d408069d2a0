/* Cuts a cone problem into islands. A lone planar contact has a closed form; alart_curnier.c solves
 * the others. */
#include "alart_curnier.h"

#include "partition.h"

#define LIGHTEST 1e-3 /* of the heaviest: lighter contacts share their forces as if this heavy */

/* The problem's cones, island by island, and what is needed to copy one island out. */
typedef struct mg_cone_scratch {
    mg_partition islands;
    int *owner, *local_row, *place; /* for each row: its cone; its row in the island; a column's */
    double *scale, *compliance; /* for each row */
    int *column;
    mg_real *W;
    mg_cone_island island;
} scratch;

static mg_real entry(const mg_cone_problem *p, int row, int column) {
    mg_real sum = 0;
    for (int e = p->start[row]; e < p->start[row + 1]; e++)
        sum += p->column[e] == column ? p->W[e] : 0;
    return sum;
}

/* Returns false if the contact needs the general method. */
static bool solve_alone(const mg_cone_problem *p, mg_cone *c, mg_real *P) {
    const int n = c->row, t = n + 1;
    const mg_real Wnn = entry(p, n, n), wn = p->w[n];
    const bool is_loaded = c->law == MG_CONE_LOADED;
    if (is_loaded ? mg_value(P[n]) <= 0 : mg_value(wn) >= 0) {
        CLEAR(P + n, 1 + c->tangents);
        return c->mode = MG_CONE_SEPARATES, true;
    }
    if (c->tangents > 1 || !(mg_value(Wnn) > 0) || !isfinite(mg_value(wn)))
        return false;
    if (c->tangents == 0) {
        P[n] = is_loaded ? P[n] : -wn / Wnn;
        return c->mode = MG_CONE_STICKS, true;
    }
    const mg_real Wnt = entry(p, n, t), Wtn = entry(p, t, n), Wtt = entry(p, t, t), wt = p->w[t];
    const mg_real determinant = Wnn * Wtt - Wnt * Wtn;
    mg_real drag = -c->friction * wt; /* friction over the normal P */
    if (c->law != MG_CONE_SLIDING) {
        if (!(mg_value(determinant - SAME_DIRECTION * Wnn * Wtt) > 0) || !isfinite(mg_value(wt)))
            return false;
        const mg_real normal = is_loaded ? P[n] : (Wnt * wt - Wtt * wn) / determinant,
                      holding = -(wt + Wtn * normal) / Wtt;
        if (mg_value(normal) > 0 && mg_size(holding) <= mg_value(c->friction * normal)) {
            P[n] = normal, P[t] = holding;
            return c->mode = MG_CONE_STICKS, true;
        }
        drag = mg_value(holding) > 0 ? c->friction : -c->friction;
    }
    if (!is_loaded && !(mg_value(Wnn + drag * Wnt) > 0))
        return false;
    P[n] = is_loaded ? P[n] : -wn / (Wnn + drag * Wnt);
    P[t] = drag * P[n];
    return c->mode = MG_CONE_SLIDES, true;
}

static bool reserve(const mg_cone_problem *p, mg_arena *arena, scratch *all) {
    size_t entries = 0;
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        const int rows = 1 + c->tangents, given = p->start[c->row + rows] - p->start[c->row];
        entries += (size_t)rows * (size_t)(rows + given < p->rows ? rows + given : p->rows);
    }
    mg_cone_island *s = &all->island;
    s->lu.arena = arena;
#define BY_ROW(array) MG_RESERVE(arena, array, p->rows)
#define BY_ENTRY(array) MG_RESERVE(arena, array, entries)
    return BY_ROW(all->owner) && BY_ROW(all->local_row) && BY_ROW(all->place) &&
           BY_ROW(all->scale) && BY_ROW(all->compliance) && BY_ROW(s->cones) && BY_ROW(s->w) &&
           BY_ROW(s->P) && BY_ROW(s->centre) && BY_ROW(s->best) && BY_ROW(s->from) &&
           BY_ROW(s->F) && BY_ROW(s->change) && BY_ENTRY(all->column) && BY_ENTRY(all->W) &&
           BY_ENTRY(s->jacobian) && BY_ENTRY(s->jacobian_row) && BY_ENTRY(s->jacobian_column) &&
           mg_begin_partition(&all->islands, arena, p->count);
}

/* A cone that is given no load takes no impulse, and so its rows have no owner. */
static bool couples(const mg_cone_problem *p, const scratch *all, int entry) {
    return p->W[entry] != 0 && all->owner[p->column[entry]] >= 0;
}

static void find_islands(const mg_cone_problem *p, scratch *all, const mg_real *P) {
    for (int k = 0; k < p->count; k++) {
        for (int i = p->cones[k].row; i <= p->cones[k].row + p->cones[k].tangents; i++) {
            all->owner[i] =
                p->cones[k].law == MG_CONE_LOADED && mg_value(P[p->cones[k].row]) <= 0 ? -1 : k;
            all->place[i] = -1;
        }
    }
    for (int i = 0; i < p->rows; i++) {
        for (int e = p->start[i]; e < p->start[i + 1]; e++) {
            if (all->owner[i] >= 0 && couples(p, all, e))
                mg_join(&all->islands, all->owner[i], all->owner[p->column[e]]);
        }
    }
    mg_end_partition(&all->islands);
}

/* Numbers a cone's rows in its island, and scales them. Tangents share a scale, which keeps the
 * cone round. A row that nothing can move has no scale of its own. */
static void add_cone(const mg_cone_problem *p, scratch *all, const mg_cone *c, const mg_real *P) {
    mg_cone_island *s = &all->island;
    double normal = mg_value(entry(p, c->row, c->row)), tangent = 0;
    for (int i = c->row + 1; i <= c->row + c->tangents; i++)
        tangent += mg_value(entry(p, i, i));
    normal = normal > 0 ? normal : tangent > 0 ? tangent : 1;
    const double scales[] = {1 / sqrt(normal), 1 / sqrt(tangent > 0 ? tangent : normal)};
    mg_scaled_cone *scaled = &s->cones[s->count++];
    *scaled = (mg_scaled_cone){s->rows, 1 + c->tangents, .law = c->law};
    scaled->friction = c->friction * (scales[0] / scales[1]);
    scaled->load = P[c->row] / scales[0];
    for (int a = 0; a <= c->tangents; a++, s->rows++) {
        const int i = c->row + a;
        const bool is_direction = a > 0 && c->law == MG_CONE_SLIDING,
                   is_given = a == 0 && c->law == MG_CONE_LOADED;
        const double scale = all->scale[i] = scales[a > 0];
        all->local_row[i] = s->rows;
        s->w[s->rows] = is_direction ? p->w[i] : p->w[i] * scale;
        s->P[s->rows] = isfinite(mg_value(P[i])) ? P[i] / scale : 0;
        all->compliance[s->rows] = scale * scale;
        const double size = is_direction ? 0
                            : is_given   ? mg_value(P[i]) / scale
                            : a > 0      ? mg_size(s->w[s->rows])
                                         : -mg_value(s->w[s->rows]);
        s->size = size <= s->size || isnan(s->size) ? s->size : size;
    }
}

/* Copies a cone's rows of W into the island, its own columns first. */
static void add_entries(const mg_cone_problem *p, scratch *all, const mg_cone *c,
                        mg_scaled_cone *local, int *column, mg_real *W) {
    const int first = p->start[c->row], last = p->start[c->row + local->rows];
    int width = 0;
    for (; width < local->rows; width++)
        all->place[c->row + width] = width, column[width] = c->row + width;
    for (int e = first; e < last; e++) {
        if (couples(p, all, e) && all->place[p->column[e]] < 0)
            all->place[p->column[e]] = width, column[width++] = p->column[e];
    }
    memset(W, 0, (size_t)(width * local->rows) * sizeof *W);
    for (int a = 0, i = c->row; a < local->rows; a++, i++) {
        for (int e = p->start[i]; e < p->start[i + 1]; e++) {
            const int j = p->column[e];
            if (couples(p, all, e))
                W[a * width + all->place[j]] += p->W[e] * (all->scale[i] * all->scale[j]);
        }
    }
    for (int a = 0; a < local->rows; a++)
        W[a * width + a] += p->softness;
    for (int e = 0; e < width; e++)
        all->place[column[e]] = -1, column[e] = all->local_row[column[e]];
    local->width = width, local->column = column, local->W = W;
}

static bool needs_no_impulse(const mg_cone_problem *p, mg_island cones, const mg_real *P) {
    for (int k = 0; k < cones.count; k++) {
        const mg_cone *c = &p->cones[cones.member[k]];
        if (c->law == MG_CONE_LOADED ? mg_value(P[c->row]) > 0 : !(mg_value(p->w[c->row]) >= 0))
            return false;
    }
    return true;
}

/* Returns the residual. */
static double solve_together(const mg_cone_problem *p, scratch *all, mg_island cones, mg_real *P) {
    mg_cone_island *s = &all->island;
    s->count = s->rows = s->newton_steps = 0;
    s->size = DBL_MIN;
    s->is_analysed = s->is_factored = false;
    for (int k = 0; k < cones.count; k++)
        add_cone(p, all, &p->cones[cones.member[k]], P);
    double heaviest = 0;
    for (int i = 0; i < s->rows; i++)
        heaviest = larger(all->compliance[i], heaviest);
    for (const mg_scaled_cone *c = s->cones; c < s->cones + s->count; c++) {
        for (int i = c->row; i < c->row + c->rows; i++)
            all->compliance[i] = larger(all->compliance[i] / heaviest, LIGHTEST) *
                                 (i > c->row ? FRICTION_COMPLIANCE : 1);
    }
    const bool is_idle = needs_no_impulse(p, cones, P);
    for (size_t k = 0, columns = 0, entries = 0; k < (size_t)cones.count && !is_idle; k++) {
        mg_scaled_cone *c = &s->cones[k];
        add_entries(p, all, &p->cones[cones.member[k]], c, all->column + columns, all->W + entries);
        columns += (size_t)c->width;
        entries += (size_t)(c->width * c->rows);
    }
    const double residual = is_idle ? 0 : mg_solve_island(s);
    for (int k = 0; k < cones.count; k++) {
        mg_cone *c = &p->cones[cones.member[k]];
        c->mode = is_idle ? MG_CONE_SEPARATES : s->cones[k].mode;
        for (int a = c->law == MG_CONE_LOADED; a <= c->tangents; a++)
            P[c->row + a] = is_idle ? 0 : s->P[s->cones[k].row + a] * all->scale[c->row + a];
    }
    return residual;
}

mg_outcome mg_solve_cones(const mg_cone_problem *p, mg_cone_work *work, mg_real *P) {
    *work = (mg_cone_work){.arena = work->arena, .islands = p->count, .scratch = work->scratch};
    if (p->count == 0 || (p->count == 1 && solve_alone(p, p->cones, P)))
        return MG_SOLVED;
    if (!MG_RESERVE(work->arena, work->scratch, 1) || !reserve(p, work->arena, work->scratch))
        return MG_OUT_OF_MEMORY;
    scratch *all = work->scratch;
    mg_cone_island *s = &all->island;
    s->compliance = p->least_norm ? all->compliance : NULL;
    s->tolerance = p->tolerance;
    s->tolerable = p->tolerable;
    s->newton_budget = p->newton_steps;
    s->lacks_memory = false;
    bool solved = true;
    find_islands(p, all, P);
    work->islands = all->islands.count;
    for (int island = 0; island < work->islands; island++) {
        const mg_island cones = mg_island_at(&all->islands, island);
        if (cones.count == 1 && solve_alone(p, &p->cones[*cones.member], P))
            continue;
        const double residual = solve_together(p, all, cones, P);
        work->newton_steps += s->newton_steps;
        solved &= residual <= p->tolerance || residual * s->size <= p->tolerable;
        work->culprit = residual > work->residual ? *cones.member : work->culprit;
        work->residual = larger(residual, work->residual);
    }
    return s->lacks_memory ? MG_OUT_OF_MEMORY : solved ? MG_SOLVED : MG_UNSOLVED;
}
