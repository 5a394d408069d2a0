/* Gaussian elimination row by row, each on its largest entry. Rows that are nearly dependent wait
 * for the others, so the independent ones are a well-conditioned set. */
#include "rank.h"

typedef struct mg_rank_step {
    int row, column;
    mg_real inverse_pivot, weight;
} step;

/* Takes the rows so far out of another. Their multiples begin the next row of L. Returns the size
 * of the remainder, and the column in which it is largest. */
static double reduce(mg_rank *r, mg_row row, int *pivot_column) {
    mg_accumulator *x = &r->remainder;
    int first = r->U.count;
    for (int e = 0; e < row.count; e++) {
        const int own = r->step_of_column[row.column[e]];
        first = own && own <= first ? own - 1 : first;
    }
    mg_accumulate(x, 1, row);
    for (int k = first; k < r->U.count; k++) {
        const mg_real multiple = x->sum[r->step[k].column];
        if (multiple == 0)
            continue;
        x->sum[r->step[k].column] = 0;
        mg_put_entry(&r->L, k, multiple);
        mg_accumulate(x, -multiple, mg_row_at(&r->U, k));
    }
    double size = 0;
    for (const int *column = x->column; column < x->column + x->count; column++) {
        *pivot_column = mg_size(x->sum[*column]) > size ? *column : *pivot_column;
        size = larger(mg_size(x->sum[*column]), size);
    }
    return size;
}

static bool is_within_angle(const mg_rank *r, const mg_row_facts *row, double size) {
    const mg_accumulator *x = &r->remainder;
    bool is_within = size < row->least_angle;
    for (const int *j = x->column; is_within && j < x->column + x->count; j++)
        is_within = mg_size(x->sum[*j]) * row->length <=
                    row->least_angle * row->unscaled_length * r->scale[*j];
    return is_within;
}

static void take_pivot(mg_rank *r, int row, int column) {
    const mg_real inverse = 1 / r->remainder.sum[column];
    r->step[r->U.count] = (step){row, column, inverse, 0};
    r->step_of_column[column] = r->U.count + 1;
    r->remainder.sum[column] = 0;
    mg_flush_sums(&r->remainder, inverse, &r->U);
    mg_end_row(&r->L);
}

/* Substitutes the next row of L back through the others. */
static void add_null_vector(mg_rank *r, int row) {
    const mg_sparse_rows *L = &r->L;
    for (int e = L->start[L->count]; e < L->used; e++)
        r->step[L->column[e]].weight = L->entry[e];
    mg_put_entry(&r->null, row, 1);
    for (int k = L->count - 1; k >= 0; k--) {
        const mg_real part = r->step[k].weight * r->step[k].inverse_pivot;
        r->step[k].weight = 0;
        if (mg_size(part) < RANK * RANK && mg_tangent(part) == 0)
            continue;
        mg_put_entry(&r->null, r->step[k].row, -part);
        for (int e = L->start[k]; e < L->start[k + 1]; e++)
            r->step[L->column[e]].weight -= part * L->entry[e];
    }
    mg_end_row(&r->null);
}

bool mg_reveal_rank(mg_rank *r, mg_arena *arena, const mg_sparse_rows *G, mg_island rows,
                    mg_row_facts *facts) {
    const int columns = r->columns;
    if (!MG_RESERVE(arena, r->step, rows.count) || !MG_RESERVE(arena, r->waiting, rows.count) ||
        !MG_RESERVE(arena, r->step_of_column, columns) ||
        !mg_reserve_sums(&r->remainder, arena, columns))
        return false;
    int expected = 0, left = rows.count;
    double usual = 0; /* a shorter row waits too, or it would swamp the others' null vectors */
    for (int k = 0; k < rows.count; k++) {
        expected += !facts[r->waiting[k] = rows.member[k]].is_redundant;
        usual = larger(CLEARLY_INDEPENDENT * facts[rows.member[k]].unscaled_length, usual);
    }
    mg_clear_rows(&r->L);
    mg_clear_rows(&r->U);
    r->least_pivot = 1;
    for (double wanted = CLEARLY_INDEPENDENT, best = 0; left; wanted = best / 2, best = 0) {
        const int count = left;
        left = 0;
        for (int k = 0, column = 0; k < count; k++) {
            const int row = r->waiting[k], rank = r->U.count;
            if (!mg_reserve_row(&r->L, arena, rank) || !mg_reserve_row(&r->U, arena, columns) ||
                !mg_reserve_row(&r->null, arena, rank + 1))
                return false;
            const double size = reduce(r, mg_row_at(G, row), &column),
                         merit = size * smaller(facts[row].unscaled_length / usual, 1);
            facts[row].is_redundant = size < (rank < expected ? RANK : CLEARLY_INDEPENDENT) ||
                                      is_within_angle(r, &facts[row], size);
            if (facts[row].is_redundant) {
                add_null_vector(r, row);
            } else if (merit >= wanted) {
                take_pivot(r, row, column);
                r->least_pivot = smaller(size, r->least_pivot);
            } else {
                r->waiting[left++] = row;
                best = larger(merit, best);
            }
            r->L.used = r->L.start[r->L.count];
            mg_flush_sums(&r->remainder, 0, NULL);
        }
    }
    for (int k = 0; k < r->U.count; k++)
        r->step_of_column[r->step[k].column] = 0;
    return true;
}
