/* Sparse matrices that are built row by row. The calls that take an arena give false if memory is
 * short. */
#pragma once

#include "numerics.h"

/* Some entries, and the column of each. Any others are zero. */
typedef struct {
    int count;
    const int *column;
    const mg_real *entry;
} mg_row;

/* It starts zeroed. Row i has the entries from start[i] up to start[i + 1]. */
typedef struct {
    int count, used; /* rows that are ended; entries, with those of the next row */
    int *start, *column;
    mg_real *entry;
} mg_sparse_rows;

/* A row that is being added up: its columns so far, and their sums in a dense array. */
typedef struct {
    int count, *column;
    mg_real *sum;
    bool *is_listed;
} mg_accumulator;

MG_INLINE mg_row mg_row_at(const mg_sparse_rows *rows, int i) {
    const int first = rows->start[i];
    return (mg_row){rows->start[i + 1] - first, rows->column + first, rows->entry + first};
}

MG_INLINE mg_real mg_row_times(mg_row row, const mg_real *x) {
    mg_real sum = 0;
    for (int e = 0; e < row.count; e++)
        sum += row.entry[e] * x[row.column[e]];
    return sum;
}

/* x += factor * row. */
MG_INLINE void mg_add_row(mg_real *x, mg_real factor, mg_row row) {
    for (int e = 0; e < row.count; e++)
        x[row.column[e]] += factor * row.entry[e];
}

MG_INLINE void mg_clear_rows(mg_sparse_rows *rows) { rows->count = rows->used = 0; }

/* Makes room for `more` entries in the next row, and for its end. */
MG_INLINE bool mg_reserve_row(mg_sparse_rows *rows, mg_arena *arena, int more) {
    return MG_RESERVE(arena, rows->start, rows->count + 2) &&
           MG_RESERVE(arena, rows->column, (size_t)rows->used + more) &&
           MG_RESERVE(arena, rows->entry, (size_t)rows->used + more);
}

MG_INLINE void mg_put_entry(mg_sparse_rows *rows, int column, mg_real entry) {
    rows->column[rows->used] = column;
    rows->entry[rows->used++] = entry;
}

/* Adds a multiple of a row's entries to the next row. */
MG_INLINE bool mg_put_entries(mg_sparse_rows *rows, mg_arena *arena, mg_real factor, mg_row row) {
    if (!mg_reserve_row(rows, arena, row.count))
        return false;
    for (int e = 0; e < row.count; e++)
        mg_put_entry(rows, row.column[e], factor * row.entry[e]);
    return true;
}

MG_INLINE void mg_end_row(mg_sparse_rows *rows) { rows->start[++rows->count] = rows->used; }

/* Ends a row, which has room, with the entries of another that are not zero. Returns it. Null
 * columns are 0, 1, 2... */
MG_INLINE mg_row mg_put_nonzeros(mg_sparse_rows *rows, mg_row row) {
    int *column = rows->column + rows->used, count = 0;
    mg_real *entry = rows->entry + rows->used;
    for (int e = 0; e < row.count; e++) {
        column[count] = row.column ? row.column[e] : e;
        entry[count] = row.entry[e];
        count += row.entry[e] != 0;
    }
    rows->start[++rows->count] = rows->used += count;
    return (mg_row){count, column, entry};
}

MG_INLINE bool mg_reserve_sums(mg_accumulator *a, mg_arena *arena, int columns) {
    return MG_RESERVE(arena, a->column, columns) && MG_RESERVE(arena, a->sum, columns) &&
           MG_RESERVE(arena, a->is_listed, columns);
}

MG_INLINE void mg_accumulate(mg_accumulator *a, mg_real factor, mg_row row) {
    for (int e = 0; e < row.count; e++) {
        const int column = row.column[e];
        if (!a->is_listed[column])
            a->column[a->count++] = column;
        a->is_listed[column] = true;
        a->sum[column] += factor * row.entry[e];
    }
}

/* Empties it. With `rows`, which has room, its sums times a factor end the next row there. */
MG_INLINE void mg_flush_sums(mg_accumulator *a, mg_real factor, mg_sparse_rows *rows) {
    for (const int *column = a->column; column < a->column + a->count; column++) {
        if (rows && a->sum[*column] != 0)
            mg_put_entry(rows, *column, factor * a->sum[*column]);
        a->is_listed[*column] = false;
        a->sum[*column] = 0;
    }
    a->count = 0;
    if (rows)
        mg_end_row(rows);
}
