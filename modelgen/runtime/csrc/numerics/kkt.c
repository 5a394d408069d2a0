/* With N for the null vectors of the rows, the LU is of this regular matrix:
 *
 *     [ 0    G   N ]     The rows have unit length, and the speeds unit mass. Each island's M is
 *     [ -B  a M  0 ]     scaled by its rows' least pivot a, which keeps the condition number near
 *     [ -N'  0   0 ]     that of G, and not its square. So very unequal masses cost few digits.
 *
 * Where M's inverse is known and the rows are clearly independent, that square does no harm. A few
 * such rows are "reduced" to the much smaller Schur complement G M^-1 B, with the same border. */
#include "kkt.h"

/* What an unknown's equation is multiplied by, and what the unknown itself is, to undo that. */
typedef struct mg_kkt_unknown {
    double in, out;
    int island;
} unknown;

static bool reserve(mg_kkt *k, int speeds) {
    mg_arena *arena = k->lu.arena;
    const int most = speeds + 2 * k->G.count + 2;
    return MG_RESERVE(arena, k->speed, speeds) && MG_RESERVE(arena, k->place, speeds) &&
           MG_RESERVE(arena, k->inverse_mass, speeds) && MG_RESERVE(arena, k->unknown, most) &&
           MG_RESERVE(arena, k->first_step, most) && MG_RESERVE(arena, k->x, most + DENSE_BLOCK) &&
           MG_RESERVE(arena, k->by_speed, most + DENSE_BLOCK);
}

static int mass_entries(const mg_metric *m, int j) {
    return !m->mass ? 1 : m->start ? m->start[j + 1] - m->start[j] : m->size;
}

static int mass_column(const mg_metric *m, int j, int e) {
    return !m->mass ? j : m->start ? m->column[m->start[j] + e] : e;
}

/* Numbers the coupled speeds. Returns another that has no mass, or -1. */
static int find_coupled(mg_kkt *k, const mg_metric *m) {
    for (int j = 0; j < m->size; j++)
        k->place[j] = mass_entries(m, j) > 1;
    for (int e = 0; e < k->G.used; e++)
        k->place[k->G.column[e]] = 1;
    for (int e = 0; e < k->sideways.used; e++)
        k->place[k->sideways.column[e]] = 1;
    k->coupled = 0;
    for (int j = 0; j < m->size; j++) {
        const bool is_free = m->scale[j] != 0, is_coupled = is_free && k->place[j];
        k->place[j] = is_coupled ? k->G.count + k->coupled : -1;
        k->speed[k->coupled] = j;
        k->coupled += is_coupled;
        const double square = m->scale[j] * m->scale[j];
        k->inverse_mass[j] = is_free && m->mass ? 1 / m->mass[(size_t)j * (m->stride + 1)] : square;
        if (!is_coupled && !(mg_size(k->inverse_mass[j]) < INFINITY))
            return j;
        k->is_reduced &=
            m->inverse || (mass_entries(m, j) == 1 && mg_size(k->inverse_mass[j]) <= 2 * square);
    }
    return -1;
}

static void scale_and_join(mg_kkt *k, const mg_metric *m, mg_sparse_rows *rows) {
    for (int i = 0; i < rows->count; i++) {
        for (int e = rows->start[i]; e < rows->start[i + 1]; e++) {
            const int j = rows->column[e];
            rows->entry[e] *= m->scale[j] * k->unknown[i].in;
            if (k->place[j] >= 0)
                mg_join(&k->islands, i, k->place[j]);
        }
    }
}

static void find_islands(mg_kkt *k, const mg_metric *m) {
    for (int i = 0; i < k->G.count; i++)
        k->unknown[i].in = 1 / k->row[i].length;
    scale_and_join(k, m, &k->G);
    scale_and_join(k, m, &k->sideways);
    for (const int *j = k->speed; j < k->speed + k->coupled; j++) {
        for (int e = 0, count = mass_entries(m, *j); e < count; e++) {
            const int own = k->place[*j], other = k->place[mass_column(m, *j, e)];
            if (other >= 0 && k->islands.island_of[other] != k->islands.island_of[own])
                mg_join(&k->islands, own, other);
        }
    }
    mg_end_partition(&k->islands);
}

/* Finds an island's redundancies, and from them the scales of its unknowns. */
static bool rank_island(mg_kkt *k, const mg_metric *m, int island) {
    const mg_island all = mg_island_at(&k->islands, island);
    mg_island rows = {0, all.member};
    while (rows.count < all.count && all.member[rows.count] < k->G.count)
        rows.count++;
    const int first = k->ranking.null.count;
    if (!mg_reveal_rank(&k->ranking, k->lu.arena, &k->G, rows, k->row))
        return false;
    const double a = k->ranking.least_pivot;
    for (const int *u = all.member; u < all.member + all.count; u++) {
        const bool is_row = *u < k->G.count;
        const double scale = is_row ? k->unknown[*u].in : m->scale[k->speed[*u - k->G.count]];
        k->unknown[*u] = (unknown){is_row ? scale : scale * a, is_row ? scale / a : scale, island};
    }
    for (int d = first; d < k->ranking.null.count; d++)
        k->unknown[k->islands.size + d].island = island;
    k->is_reduced &= a >= CLEARLY_INDEPENDENT;
    return true;
}

/* The LU's first unknown that is a redundancy's. */
static int border(const mg_kkt *k) { return k->is_reduced ? k->G.count : k->islands.size; }

static int size_of(const mg_kkt *k) { return border(k) + k->ranking.null.count; }

static int island_in_lu(const mg_kkt *k, int u) {
    return k->unknown[u < border(k) ? u : u - border(k) + k->islands.size].island;
}

/* The last analysis serves for as long as the entries come in the same places, and the last factors
 * for as long as they are the same, as for bodies at rest. */
static void put(mg_kkt *k, int *count, int row, int column, mg_real entry) {
    if (row < 0 || column < 0)
        return;
    k->is_analysed &= k->entry_row[*count] == row && k->entry_column[*count] == column;
    k->is_factored &= k->entry[*count] == entry;
    k->entry_row[*count] = row;
    k->entry_column[*count] = column;
    k->entry[(*count)++] = entry;
}

/* The least sum of squares is that of the multipliers as they are given, and not as scaled. */
static double weight_of(const mg_kkt *k, int row) {
    return k->unknown[row].in * k->unknown[row].in * k->row[row].compliance;
}

static void put_null_vector(mg_kkt *k, int *count, int d) {
    const mg_row null = mg_row_at(&k->ranking.null, d);
    double largest = 0;
    for (int e = 0; e < null.count; e++)
        largest = larger(mg_size(null.entry[e]) * weight_of(k, null.column[e]), largest);
    for (int e = 0; e < null.count; e++) {
        const mg_real entry = null.entry[e] * (weight_of(k, null.column[e]) / largest);
        put(k, count, null.column[e], border(k) + d, entry);
        put(k, count, border(k) + d, null.column[e], -entry);
    }
}

/* x = M^-1 b, by the inverse. */
static void respond_by_inverse(const mg_kkt *k, mg_row b, mg_real *restrict x) {
    for (int i = 0; i < k->size; i += DENSE_BLOCK) {
        mg_real sum[DENSE_BLOCK] = {0};
        for (int e = 0; e < b.count; e++) {
            const mg_real *column = k->inverse + (b.column ? b.column[e] : e) * k->stride + i;
            for (int j = 0; j < DENSE_BLOCK; j++)
                sum[j] += b.entry[e] * column[j];
        }
        COPY(x + i, sum, DENSE_BLOCK);
    }
}

/* Takes the speeds' scales back out of G, and keeps each row's response M^-1 B. */
static bool put_schur_complement(mg_kkt *k, const mg_metric *m, int *count) {
    mg_accumulator *push = &k->ranking.remainder;
    mg_clear_rows(&k->responses);
    for (mg_sparse_rows *B = &k->G; B; B = B == &k->G ? &k->sideways : NULL)
        for (int e = 0; e < B->used; e++)
            B->entry[e] *= m->scale[B->column[e]] ? 1 / m->scale[B->column[e]] : 0;
    for (int i = 0; i < k->G.count; i++) {
        mg_accumulate(push, 1, mg_row_at(&k->G, i));
        mg_accumulate(push, 1, mg_row_at(&k->sideways, i));
        for (int e = 0; e < push->count; e++)
            k->by_speed[e] = push->sum[push->column[e]] *=
                k->inverse ? 1 : k->inverse_mass[push->column[e]];
        if (k->inverse) {
            respond_by_inverse(k, (mg_row){push->count, push->column, k->by_speed}, k->x);
            mg_flush_sums(push, 0, NULL);
            for (int j = 0; j < k->size; j++)
                mg_accumulate(push, 1, (mg_row){k->x[j] != 0, &j, k->x + j});
        }
        for (int row = 0; row < k->G.count; row++) {
            const mg_real entry = mg_row_times(mg_row_at(&k->G, row), push->sum);
            put(k, count, entry != 0 ? row : -1, i, entry);
        }
        if (!mg_reserve_row(&k->responses, k->lu.arena, push->count))
            return false;
        mg_flush_sums(push, 1, &k->responses);
    }
    return true;
}

static void put_rows_and_masses(mg_kkt *k, const mg_metric *m, int *count) {
    for (int i = 0; i < k->G.count; i++) {
        for (int e = k->G.start[i]; e < k->G.start[i + 1]; e++) {
            put(k, count, i, k->place[k->G.column[e]], k->G.entry[e]);
            put(k, count, k->place[k->G.column[e]], i, -k->G.entry[e]);
        }
        for (int e = k->sideways.start[i]; e < k->sideways.start[i + 1]; e++)
            put(k, count, k->place[k->sideways.column[e]], i, -k->sideways.entry[e]);
    }
    for (const int *j = k->speed; j < k->speed + k->coupled; j++) {
        const double in = k->unknown[k->place[*j]].in;
        for (int e = 0, entries = mass_entries(m, *j); e < entries; e++) {
            const int column = mass_column(m, *j, e);
            put(k, count, k->place[*j], k->place[column],
                m->mass ? m->mass[(size_t)*j * m->stride + column] * (in * m->scale[column])
                        : in / m->scale[column]);
        }
    }
}

static bool assemble(mg_kkt *k, const mg_metric *m) {
    size_t most = 2 * ((size_t)k->G.used + k->ranking.null.used) + k->sideways.used +
                  (k->is_reduced ? k->G.count * k->G.count : 0);
    for (int u = 0; u < k->coupled; u++)
        most += mass_entries(m, k->speed[u]);
    if (!MG_RESERVE(k->lu.arena, k->entry, most) || !MG_RESERVE(k->lu.arena, k->entry_row, most) ||
        !MG_RESERVE(k->lu.arena, k->entry_column, most))
        return false;
    int count = 0;
    if (!k->is_reduced)
        put_rows_and_masses(k, m, &count);
    else if (!put_schur_complement(k, m, &count))
        return false;
    for (int d = 0; d < k->ranking.null.count; d++)
        put_null_vector(k, &count, d);
    k->is_analysed &=
        count == k->entries && k->lu.size == size_of(k) && k->analysed_islands == k->islands.count;
    k->entries = count;
    return true;
}

/* Orders the LU, and then sorts its steps by island, so that each can be solved alone. */
static bool analyse(mg_kkt *k) {
    const int size = size_of(k);
    if (!mg_sparse_analyse(&k->lu, size, k->entries, k->entry_row, k->entry_column))
        return false;
    int *order = k->lu.path, *next = k->first_step + 1; /* the path is idle until it is factored */
    COPY(order, k->lu.order, size);
    CLEAR(k->first_step, k->islands.count + 2);
    for (int u = 0; u < size; u++)
        next[island_in_lu(k, u) + 1]++;
    for (int island = 1; island < k->islands.count; island++)
        next[island] += next[island - 1];
    for (int step = 0; step < size; step++)
        k->lu.order[next[island_in_lu(k, order[step])]++] = order[step];
    k->analysed_islands = k->islands.count;
    return true;
}

/* The speed of the failed step, or else the lightest in its island. */
static int likely_culprit(const mg_kkt *k, const mg_metric *m) {
    const int failed = k->lu.order[k->lu.last_step];
    const mg_island island = mg_island_at(&k->islands, island_in_lu(k, failed));
    int found = 0;
    for (const int *u = island.member; m->mass && u < island.member + island.count; u++) {
        const int j = *u < k->G.count ? -1 : k->speed[*u - k->G.count];
        if (j >= 0 && m->mass[(size_t)j * (m->stride + 1)] == 0)
            return j;
        found = j >= 0 && *u <= failed ? j : found;
    }
    return found;
}

mg_outcome mg_factor_kkt(mg_kkt *k, const mg_metric *m, int *culprit) {
    if (!reserve(k, m->size + 1))
        return MG_OUT_OF_MEMORY;
    k->islands.count = k->lu.last_step = k->rank = 0;
    k->size = m->size;
    k->stride = m->stride;
    if ((k->inverse = m->inverse) && !k->G.count)
        return MG_SOLVED;
    k->is_reduced = k->may_reduce && k->G.count && k->G.count <= MOST_REDUCED_ROWS;
    if ((*culprit = find_coupled(k, m)) >= 0)
        return MG_UNSOLVED;
    if (!k->G.count && !k->coupled)
        return MG_SOLVED;
    if (!mg_begin_partition(&k->islands, k->lu.arena, k->G.count + k->coupled))
        return MG_OUT_OF_MEMORY;
    find_islands(k, m);
    mg_clear_rows(&k->ranking.null);
    k->ranking.columns = m->size;
    k->ranking.scale = m->scale;
    double least = SINGULAR;
    for (int island = 0; island < k->islands.count; island++) {
        if (!rank_island(k, m, island))
            return MG_OUT_OF_MEMORY;
        least = smaller(SINGULAR * k->ranking.least_pivot, least);
    }
    k->rank = k->G.count - k->ranking.null.count;
    k->inverse = k->is_reduced ? k->inverse : NULL;
    if (!assemble(k, m))
        return MG_OUT_OF_MEMORY;
    if ((k->is_factored &= k->is_analysed)) {
        k->lu.last_step = k->lu.size;
        return MG_SOLVED;
    }
    if (!(k->is_analysed = k->is_analysed || analyse(k)))
        return MG_OUT_OF_MEMORY;
    k->lu.has_pivots = false; /* old ones would let a sample change the run's last bits */
    /* A sideways push has units of its own, so its pivot may be of any size. */
    const mg_outcome outcome = mg_sparse_factor(&k->lu, k->entry, k->sideways.used ? 0 : least);
    k->is_factored = outcome == MG_SOLVED;
    if (outcome == MG_UNSOLVED)
        *culprit = likely_culprit(k, m);
    return outcome;
}

static void solve_reduced(const mg_kkt *k, mg_real *b, mg_real *r) {
    if (k->inverse)
        respond_by_inverse(k, (mg_row){k->size, NULL, b}, k->x);
    for (int j = 0; j < k->size; j++)
        b[j] = k->inverse ? k->x[j] : b[j] * k->inverse_mass[j];
    if (!k->G.count)
        return;
    for (int i = 0, rows = k->G.count; i < k->lu.size; i++)
        k->x[i] = i < rows ? r[i] * k->unknown[i].in - mg_row_times(mg_row_at(&k->G, i), b) : 0;
    mg_sparse_solve(&k->lu, 0, k->lu.size, k->x);
    for (int i = 0; i < k->G.count; i++) {
        r[i] = k->x[i] * k->unknown[i].in;
        mg_add_row(b, k->x[i], mg_row_at(&k->responses, i));
    }
}

void mg_solve_kkt(const mg_kkt *k, mg_real *b, mg_real *r) {
    if (k->inverse || k->is_reduced)
        return solve_reduced(k, b, r);
    const int rows = k->G.count, size = k->islands.count ? k->lu.size : 0;
    mg_real *x = k->x;
    for (int i = 0; i < rows; i++)
        x[i] = r[i] * k->unknown[i].in;
    for (int u = rows; u < size; u++)
        x[u] = u < rows + k->coupled ? b[k->speed[u - rows]] * k->unknown[u].in : 0;
    mg_sparse_solve(&k->lu, 0, size, x);
    for (int j = 0; k->coupled < k->size && j < k->size; j++)
        b[j] *= k->inverse_mass[j];
    for (int i = 0; i < rows; i++)
        r[i] = x[i] * k->unknown[i].out;
    for (int u = rows; u < rows + k->coupled; u++)
        b[k->speed[u - rows]] = x[u] * k->unknown[u].out;
}

static int island_of_speed(const mg_kkt *k, int j) {
    return k->place[j] < 0 ? -1 : k->unknown[k->place[j]].island;
}

static void respond_in_island(const mg_kkt *k, mg_row b, int island, mg_sparse_rows *responses) {
    const int first = k->first_step[island], end = k->first_step[island + 1];
    for (int step = first; step < end; step++)
        k->x[k->lu.order[step]] = 0;
    for (int e = 0; e < b.count; e++) {
        if (island_of_speed(k, b.column[e]) == island)
            k->x[k->place[b.column[e]]] += b.entry[e] * k->unknown[k->place[b.column[e]]].in;
    }
    mg_sparse_solve(&k->lu, first, end, k->x);
    const mg_island all = mg_island_at(&k->islands, island);
    for (const int *u = all.member; u < all.member + all.count; u++) {
        const int j = *u < k->G.count ? -1 : k->speed[*u - k->G.count];
        if (j >= 0)
            mg_put_entry(responses, j, k->by_speed[j] = k->x[*u] * k->unknown[*u].out);
    }
}

bool mg_respond_kkt(const mg_kkt *k, mg_row b, mg_sparse_rows *responses) {
    if (!mg_reserve_row(responses, k->lu.arena, k->inverse ? k->size : b.count + k->coupled))
        return false;
    if (k->inverse) {
        respond_by_inverse(k, b, k->by_speed);
        mg_put_nonzeros(responses, (mg_row){k->size, NULL, k->by_speed});
        return true;
    }
    mg_sparse_rows out = *responses; /* a copy stays in registers */
    for (int e = 0; e < b.count; e++) {
        const int j = b.column[e];
        if (k->place[j] < 0)
            mg_put_entry(&out, j, k->by_speed[j] = b.entry[e] * k->inverse_mass[j]);
    }
    responses->used = out.used;
    for (int e = 0; k->coupled && e < b.count; e++) {
        const int island = island_of_speed(k, b.column[e]);
        bool is_new = island >= 0;
        for (int earlier = 0; earlier < e && is_new; earlier++)
            is_new = island_of_speed(k, b.column[earlier]) != island;
        if (is_new)
            respond_in_island(k, b, island, responses);
    }
    mg_end_row(responses);
    return true;
}
