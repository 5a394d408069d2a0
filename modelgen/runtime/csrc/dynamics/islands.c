/* The active rows of many bodies, solved by their Schur complement G M^-1 B, island by island. An
 * island is a set of rows that act on each other, so work follows the size of each pile. */
#include "dynamics.h"
#include "redundant.h"

typedef struct mg_islands {
    mg_delassus_space delassus;
    int count, listed; /* rows; and with the tangents of those that slip, which come after */
    int islands;
    /* For each row listed. A tangent that slips pushes with `ratio` times the row `follows`. */
    int *rows, *follows;
    mg_real *ratio;
    /* For each of the `count` rows. */
    int *leader; /* its parent in a union-find forest */
    int *first,
        *sorted; /* island i has the rows from sorted[first[i]] up to sorted[first[i + 1]] */
    int *place;  /* its index within its island */
    double *scale;
    mg_real *lacking;
    int capacity;
    mg_real *inverses; /* the islands', in turn */
    size_t inverse_capacity;
    mg_redundant_system system;
    int system_capacity;
    mg_real *free_motion;
} mg_islands;

static mg_status reserve_rows(mg_run *run, int count) {
    if (!run->dynamics->islands) {
        TAKE(run->dynamics->islands, 1);
        TAKE(run->dynamics->islands->free_motion, run->model->speeds);
    }
    mg_islands *s = run->dynamics->islands;
    if (count < s->capacity)
        return MG_OK;
    const int size = 2 * count + 1, listed = size * (1 + MG_MAX_TANGENTS);
    TAKE(s->rows, listed);
    TAKE(s->follows, listed);
    TAKE(s->ratio, listed);
    TAKE(s->leader, size);
    TAKE(s->first, size + 1);
    TAKE(s->sorted, size);
    TAKE(s->place, size);
    TAKE(s->scale, size);
    TAKE(s->lacking, size);
    s->capacity = size;
    return MG_OK;
}

static mg_status reserve_matrices(mg_run *run, mg_islands *s) {
    size_t entries = 0;
    int largest = 0;
    for (int i = 0; i < s->islands; i++) {
        const int size = s->first[i + 1] - s->first[i];
        entries += (size_t)size * size;
        largest = size > largest ? size : largest;
    }
    if (entries > s->inverse_capacity) {
        TAKE(s->inverses, 2 * entries);
        s->inverse_capacity = 2 * entries;
    }
    if (largest <= s->system_capacity)
        return MG_OK;
    const size_t size = largest + largest / 2;
    TAKE(s->system.W, size * size);
    TAKE(s->system.null, size * size);
    TAKE(s->system.scaled_null, size);
    TAKE(s->system.order, size);
    TAKE(s->system.pivots, size);
    s->system_capacity = (int)size;
    return MG_OK;
}

static void list_rows(mg_run *run, const mg_expansion *f, const int *rows, int count,
                      bool friction) {
    mg_islands *s = run->dynamics->islands;
    s->listed = s->count = count;
    for (int i = 0; i < count; i++) {
        s->rows[i] = rows[i], s->follows[i] = i, s->ratio[i] = 1;
        const mg_contact *c = friction ? mg_slipping_contact(run, rows[i]) : NULL;
        for (int t = 0; c && t < c->tangents; t++, s->listed++) {
            s->rows[s->listed] = c->tangent_row + t, s->follows[s->listed] = i;
            s->ratio[s->listed] = mg_friction_per_normal(run, f, c, t);
        }
    }
}

/* By union-find. An island's leader is its first row. */
static void find_islands(mg_islands *s) {
    const mg_delassus_matrix *W = &s->delassus.W;
    for (int i = 0; i < s->count; i++)
        s->leader[i] = i, s->place[i] = 0;
    for (int i = 0; i < s->count; i++) {
        for (int e = W->start[i]; e < W->start[i + 1]; e++) {
            const int a = mg_root_of(s->leader, i),
                      b = mg_root_of(s->leader, s->follows[W->column[e]]);
            s->leader[a > b ? a : b] = a > b ? b : a;
        }
    }
    for (int i = 0; i < s->count; i++)
        s->place[s->leader[i] = mg_root_of(s->leader, i)]++;
    s->islands = 0;
    for (int i = 0, next = 0; i < s->count; i++) {
        if (s->leader[i] == i) {
            s->first[s->islands++] = next;
            next += s->place[i];
            s->place[i] = next - s->place[i];
        }
    }
    s->first[s->islands] = s->count;
    for (int i = 0; i < s->count; i++)
        s->sorted[s->place[s->leader[i]]++] = i;
    for (int island = 0; island < s->islands; island++)
        for (int k = s->first[island]; k < s->first[island + 1]; k++)
            s->place[s->sorted[k]] = k - s->first[island];
}

/* Fills the system of one island. */
static void pose(mg_islands *s, const int *members) {
    const mg_delassus_matrix *W = &s->delassus.W;
    mg_redundant_system *system = &s->system;
    const int n = system->size;
    CLEAR(system->W, n * n);
    CLEAR(system->A, n * n);
    for (int a = 0; a < n; a++) {
        const int i = members[a];
        s->scale[a] = W->compliance[i] > 0 ? 1 / sqrt(W->compliance[i]) : 1;
        for (int e = W->start[i]; e < W->start[i + 1]; e++) {
            const int column = W->column[e], j = s->follows[column];
            const mg_real entry = W->entry[e];
            system->A[a * n + s->place[j]] += entry * s->ratio[column];
            if (column == j)
                system->W[a * n + s->place[j]] = entry;
        }
    }
}

bool mg_suit_islands(const mg_run *run, const int *rows, int count) {
    bool suit = run->slots && !run->model->constraints;
    for (int i = 0; suit && i < count; i++)
        suit = run->model->row[rows[i]].kind != MG_ROW_SLIDING;
    return suit;
}

mg_status mg_factor_islands(mg_run *run, mg_expansion *f, const int *rows, int count, bool friction,
                            mg_rank_rule rule) {
    TRY(reserve_rows(run, count));
    mg_islands *s = run->dynamics->islands;
    mg_redundant_system *system = &s->system;
    list_rows(run, f, rows, count, friction);
    TRY(mg_fill_delassus(run, f, s->rows, s->listed, &s->delassus));
    find_islands(s);
    TRY(reserve_matrices(run, s));
    system->scale = s->scale, system->least = run->active->wedge_angle;
    f->rank = 0, f->pivot = f->determinant = 1, f->weakest_row = count ? rows[0] : 0;
    system->A = s->inverses;
    for (int island = 0; island < s->islands; island++) {
        const int *members = s->sorted + s->first[island],
                  n = s->first[island + 1] - s->first[island];
        system->size = n, system->known_rank = rule == CLEAR_RANK ? 0 : n;
        for (int a = 0; rule == KEPT_RANK && a < n; a++)
            system->known_rank -= run->now->is_redundant[rows[members[a]]];
        pose(s, members);
        const mg_outcome outcome = mg_invert_redundant(system);
        f->rank += system->rank;
        for (int k = 0; friction && k < n; k++)
            f->is_redundant[rows[members[system->order[k]]]] = k >= system->rank;
        /* The expansion takes the smallest determinant, and a negative sign if any has one. */
        const double size = smaller(fabs(f->determinant), fabs(system->determinant));
        f->determinant = f->determinant < 0 || system->determinant < 0 ? -size : size;
        if (outcome != MG_SOLVED)
            return fail(run, MG_SINGULAR_MASS, mg_row_of(run, f, rows[members[0]]).column[0], 0);
        system->A += n * n;
    }
    return MG_OK;
}

void mg_solve_islands(mg_run *run, const mg_expansion *f, mg_real *speeds, mg_real *multipliers) {
    mg_islands *s = run->dynamics->islands;
    COPY(s->free_motion, speeds, run->model->speeds);
    mg_divide_by_mass(run, f, s->free_motion, speeds);
    const mg_sparse_rows *G = &s->delassus.gradients, *response = &s->delassus.responses;
    for (int k = 0; k < s->count; k++) {
        const int i = s->sorted[k];
        mg_real lacking = multipliers[i];
        for (int e = G->start[i]; e < G->start[i + 1]; e++)
            lacking -= G->entry[e] * speeds[G->column[e]];
        s->lacking[k] = lacking;
    }
    const mg_real *inverse = s->inverses;
    for (int island = 0; island < s->islands; island++) {
        const int first = s->first[island], n = s->first[island + 1] - first;
        for (int a = 0; a < n; a++, inverse += n) {
            const int i = s->sorted[first + a];
            multipliers[i] = mg_dot(inverse, s->lacking + first, n);
        }
    }
    for (int i = 0; i < s->listed; i++) {
        const mg_real push = multipliers[s->follows[i]] * s->ratio[i];
        for (int e = response->start[i]; e < response->start[i + 1]; e++)
            speeds[response->column[e]] += response->entry[e] * push;
    }
}
