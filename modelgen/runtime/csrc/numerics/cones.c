/* Cuts a cone problem into islands. A lone planar contact has a closed form; alart_curnier.c solves
 * the others. */
#include "alart_curnier.h"

#include <stdlib.h>

#include "numerics.h"

struct mg_cone_scratch {
    mg_sparse lu;
    char *memory;
    size_t capacity;
};

/* The problem's cones, island by island, and what is needed to copy one island out. */
typedef struct {
    int *owner, *local_row, *place; /* for each row: its cone; its row in the island; a column's */
    double *scale;                  /* for each row */
    int *parent, *next;             /* for each cone: a union-find forest; its island's next cone */
    int *column;
    mg_real *W;
    double *compliance;
    mg_cone_island island;
} partition;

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
    if (c->law != MG_CONE_BILATERAL && (is_loaded ? mg_value(P[n]) <= 0 : mg_value(wn) >= 0)) {
        memset(P + n, 0, (size_t)(1 + c->tangents) * sizeof *P);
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
        if (!(mg_value(determinant) > DEGENERATE_PAIR * mg_value(Wnn * Wtt)) ||
            !isfinite(mg_value(wt)))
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

static void *take(char *memory, size_t *used, size_t bytes) {
    *used += (bytes + 15) / 16 * 16;
    return memory ? memory + *used - (bytes + 15) / 16 * 16 : NULL;
}

/* Returns the bytes needed. With null memory it only measures. */
static size_t lay_out(const mg_cone_problem *p, partition *all, char *memory) {
    size_t used = 0, entries = 0;
    for (const mg_cone *c = p->cones; c < p->cones + p->count; c++) {
        const int rows = 1 + c->tangents, given = p->start[c->row + rows] - p->start[c->row];
        entries += (size_t)rows * (size_t)(rows + given < p->rows ? rows + given : p->rows);
    }
    mg_cone_island *s = &all->island;
#define TAKE(array, count) ((array) = take(memory, &used, (size_t)(count) * sizeof *(array)))
    TAKE(all->owner, p->rows), TAKE(all->local_row, p->rows), TAKE(all->place, p->rows);
    TAKE(all->scale, p->rows), TAKE(all->compliance, p->rows);
    TAKE(all->parent, p->count), TAKE(all->next, p->count), TAKE(s->cones, p->count);
    TAKE(all->column, entries), TAKE(all->W, entries);
    TAKE(s->w, p->rows), TAKE(s->P, p->rows), TAKE(s->centre, p->rows), TAKE(s->best, p->rows);
    TAKE(s->from, p->rows), TAKE(s->F, p->rows), TAKE(s->change, p->rows);
    TAKE(s->jacobian, entries + MG_DENSE_ISLAND * MG_DENSE_ISLAND);
    TAKE(s->jacobian_row, entries), TAKE(s->jacobian_column, entries);
#undef TAKE
    return used;
}

static bool reserve(const mg_cone_problem *p, mg_cone_work *work, partition *all) {
    if (!work->scratch && !(work->scratch = calloc(1, sizeof *work->scratch)))
        return false;
    struct mg_cone_scratch *scratch = work->scratch;
    const size_t needed = lay_out(p, all, NULL);
    if (needed > scratch->capacity) {
        free(scratch->memory);
        scratch->memory = malloc(needed + needed / 2);
        scratch->capacity = scratch->memory ? needed + needed / 2 : 0;
    }
    lay_out(p, all, scratch->memory);
    all->island.lu = &scratch->lu;
    return scratch->memory != NULL;
}

/* Each island's root is its first cone, from which `next` lists the others in order. */
static void find_islands(const mg_cone_problem *p, partition *all) {
    for (int k = 0; k < p->count; k++) {
        all->parent[k] = k, all->next[k] = -1;
        for (int a = 0; a <= p->cones[k].tangents; a++)
            all->owner[p->cones[k].row + a] = k, all->place[p->cones[k].row + a] = -1;
    }
    for (int k = 0; k < p->count; k++) {
        const mg_cone *c = &p->cones[k];
        int root = mg_root_of(all->parent, k);
        for (int e = p->start[c->row]; e < p->start[c->row + 1 + c->tangents]; e++) {
            const int other =
                p->W[e] == 0 ? root : mg_root_of(all->parent, all->owner[p->column[e]]);
            if (other < root)
                all->parent[root] = other, root = other;
            else
                all->parent[other] = root;
        }
    }
    for (int k = p->count - 1; k >= 0; k--) {
        const int root = mg_root_of(all->parent, k);
        if (root != k)
            all->next[k] = all->next[root], all->next[root] = k;
    }
}

/* Numbers a cone's rows in its island, and scales them. Tangents share a scale, which keeps the
 * cone round. A row that nothing can move has no scale of its own. */
static void add_cone(const mg_cone_problem *p, partition *all, const mg_cone *c, const mg_real *P) {
    mg_cone_island *s = &all->island;
    double normal = mg_value(entry(p, c->row, c->row)), tangent = 0;
    for (int i = c->row + 1; i <= c->row + c->tangents; i++)
        tangent += mg_value(entry(p, i, i));
    normal = normal > 0 ? normal : tangent > 0 ? tangent : 1;
    const double scales[] = {1 / sqrt(normal), 1 / sqrt(tangent > 0 ? tangent : normal)};
    s->cones[s->count++] = (mg_scaled_cone){
        .row = s->rows,
        .rows = 1 + c->tangents,
        .law = c->law,
        .friction = c->friction * (scales[0] / scales[1]),
        .load = P[c->row] / scales[0],
    };
    for (int a = 0; a <= c->tangents; a++, s->rows++) {
        const int i = c->row + a;
        const bool is_direction = a > 0 && c->law == MG_CONE_SLIDING,
                   is_given = a == 0 && c->law == MG_CONE_LOADED;
        const double scale = all->scale[i] = scales[a > 0];
        all->local_row[i] = s->rows;
        s->w[s->rows] = is_direction ? p->w[i] : p->w[i] * scale;
        s->P[s->rows] = isfinite(mg_value(P[i])) ? P[i] / scale : 0;
        all->compliance[s->rows] = scale * scale;
        const double size = is_direction                           ? 0
                            : is_given                             ? mg_value(P[i]) / scale
                            : a > 0 || c->law == MG_CONE_BILATERAL ? mg_size(s->w[s->rows])
                                                                   : -mg_value(s->w[s->rows]);
        s->size = size <= s->size || isnan(s->size) ? s->size : size;
    }
}

/* Copies a cone's rows of W into the island, its own columns first. */
static void add_entries(const mg_cone_problem *p, partition *all, const mg_cone *c,
                        mg_scaled_cone *local, int *column, mg_real *W) {
    const int first = p->start[c->row], last = p->start[c->row + local->rows];
    int width = 0;
    for (; width < local->rows; width++)
        all->place[c->row + width] = width, column[width] = c->row + width;
    for (int e = first; e < last; e++) {
        if (p->W[e] != 0 && all->place[p->column[e]] < 0)
            all->place[p->column[e]] = width, column[width++] = p->column[e];
    }
    memset(W, 0, (size_t)(width * local->rows) * sizeof *W);
    for (int a = 0, i = c->row; a < local->rows; a++, i++) {
        for (int e = p->start[i]; e < p->start[i + 1]; e++) {
            const int j = p->column[e];
            if (p->W[e] != 0)
                W[a * width + all->place[j]] += p->W[e] * (all->scale[i] * all->scale[j]);
        }
    }
    for (int a = 0; a < local->rows; a++)
        W[a * width + a] += p->softness;
    for (int e = 0; e < width; e++)
        all->place[column[e]] = -1, column[e] = all->local_row[column[e]];
    local->width = width, local->column = column, local->W = W;
}

static bool needs_no_impulse(const mg_cone_problem *p, const partition *all, int root,
                             const mg_real *P) {
    for (int k = root; k >= 0; k = all->next[k]) {
        const mg_cone *c = &p->cones[k];
        const mg_real wn = p->w[c->row];
        if (c->law == MG_CONE_BILATERAL ? wn != 0
            : c->law == MG_CONE_LOADED  ? mg_value(P[c->row]) > 0
                                        : !(mg_value(wn) >= 0))
            return false;
    }
    return true;
}

/* Returns the residual. */
static double solve_together(const mg_cone_problem *p, partition *all, int root, mg_real *P) {
    mg_cone_island *s = &all->island;
    s->count = s->rows = s->sweeps = s->newton_steps = 0;
    s->size = DBL_MIN, s->is_analysed = s->is_factored = false;
    for (int k = root; k >= 0; k = all->next[k])
        add_cone(p, all, &p->cones[k], P);
    double heaviest = 0;
    for (int i = 0; i < s->rows; i++)
        heaviest = all->compliance[i] > heaviest ? all->compliance[i] : heaviest;
    for (int i = 0; i < s->rows; i++)
        all->compliance[i] =
            all->compliance[i] > LIGHTEST * heaviest ? all->compliance[i] / heaviest : LIGHTEST;
    const bool is_idle = needs_no_impulse(p, all, root, P);
    size_t columns = 0, entries = 0;
    mg_scaled_cone *local = s->cones;
    for (int k = root; k >= 0 && !is_idle; k = all->next[k], local++) {
        add_entries(p, all, &p->cones[k], local, all->column + columns, all->W + entries);
        columns += (size_t)local->width, entries += (size_t)(local->width * local->rows);
    }
    const double residual = is_idle ? 0 : mg_solve_island(s, p->sweeps);
    local = s->cones;
    for (int k = root; k >= 0; k = all->next[k], local++) {
        mg_cone *c = &p->cones[k];
        c->mode = is_idle ? MG_CONE_SEPARATES : local->mode;
        for (int a = c->law == MG_CONE_LOADED; a < local->rows; a++)
            P[c->row + a] = is_idle ? 0 : s->P[local->row + a] * all->scale[c->row + a];
    }
    return residual;
}

mg_cone_status mg_solve_cones(const mg_cone_problem *p, mg_cone_work *work, mg_real *P) {
    *work = (mg_cone_work){.scratch = work->scratch};
    if (p->count == 0 || (p->count == 1 && solve_alone(p, p->cones, P)))
        return work->islands = p->count, MG_CONES_SOLVED;
    partition all;
    if (!reserve(p, work, &all))
        return MG_CONES_NO_MEMORY;
    mg_cone_island *s = &all.island;
    s->compliance = p->least_norm ? all.compliance : NULL;
    s->tolerance = p->tolerance, s->newton_budget = p->newton_steps, s->lacks_memory = false;
    s->tolerable = p->tolerable;
    bool solved = true;
    find_islands(p, &all);
    for (int root = 0; root < p->count; root++) {
        if (all.parent[root] != root)
            continue;
        work->islands++;
        if (all.next[root] < 0 && solve_alone(p, &p->cones[root], P))
            continue;
        const double residual = solve_together(p, &all, root, P);
        work->sweeps += s->sweeps, work->newton_steps += s->newton_steps;
        solved &= residual <= p->tolerance || residual * s->size <= p->tolerable;
        if (residual > work->residual)
            work->residual = residual, work->culprit = root;
    }
    return s->lacks_memory ? MG_CONES_NO_MEMORY : solved ? MG_CONES_SOLVED : MG_CONES_UNSOLVED;
}

void mg_free_cone_work(mg_cone_work *work) {
    if (work->scratch) {
        mg_sparse_free(&work->scratch->lu);
        free(work->scratch->memory);
    }
    free(work->scratch);
    *work = (mg_cone_work){0};
}
