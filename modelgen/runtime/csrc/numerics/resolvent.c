#include "resolvent.h"

/* Unknown j's real part is unknown 2j, and its imaginary part 2j + 1. The entries are J's, each
 * twice, and then the shift's four for each unknown. */
static bool analyse(mg_sparse *sparse, const mg_columns *J, int count) {
    int *rows = mg_take(sparse->arena, 2 * (size_t)count * sizeof *rows), place = 0;
    if (!rows)
        return false;
    int *columns = rows + count;
    for (int j = 0; j < J->size; j++) {
        for (int e = 2 * J->start[j]; e < 2 * J->start[j + 1]; e++, place++)
            rows[place] = 2 * J->row[e / 2] + e % 2, columns[place] = 2 * j + e % 2;
    }
    for (int e = 0; e < 4 * J->size; e++, place++)
        rows[place] = e / 2, columns[place] = e / 4 * 2 + e % 2;
    return mg_sparse_analyse(sparse, 2 * J->size, count, rows, columns);
}

bool mg_lay_out_resolvent(mg_resolvent *r, const mg_columns *J, bool is_sparse, mg_arena *arena) {
    const size_t n = r->size = J->size;
    if (is_sparse) {
        const int count = 2 * J->start[n] + 4 * J->size;
        r->sparse.arena = arena;
        r->sparse_entries = mg_take(arena, count * sizeof(mg_real));
        return r->sparse_entries && analyse(&r->sparse, J, count);
    }
    r->dense = mg_take(arena, n * n * sizeof(mg_complex));
    r->pivot_row = mg_take(arena, n * sizeof(int));
    return r->dense && r->pivot_row;
}

static mg_outcome factor_sparse(mg_resolvent *r, const mg_columns *J, mg_complex shift) {
    mg_real *entry = r->sparse_entries;
    for (int e = 0; e < J->start[J->size]; e++, entry += 2)
        entry[0] = entry[1] = -mg_value(J->entries[e]);
    for (int j = 0; j < J->size; j++, entry += 4)
        entry[0] = entry[3] = shift.real, entry[1] = -shift.imaginary, entry[2] = shift.imaginary;
    return mg_sparse_factor(&r->sparse, r->sparse_entries, 0);
}

MG_INLINE double size_of(mg_complex a) { return fabs(a.real) + fabs(a.imaginary); }

/* Gaussian elimination with partial pivoting. Rows are swapped only from the pivot's column on. */
static mg_outcome factor_dense(mg_complex *restrict a, int n, int *pivot_row) {
    for (int k = 0; k < n; k++) {
        mg_complex *restrict column = a + (size_t)k * n;
        int best = k;
        double largest = size_of(column[k]);
        for (int i = k + 1; i < n; i++) {
            if (size_of(column[i]) > largest)
                largest = size_of(column[i]), best = i;
        }
        if (!(largest > 0 && largest < INFINITY))
            return MG_UNSOLVED;
        const mg_complex inverse = mg_complex_inverse(column[best]);
        pivot_row[k] = best;
        column[best] = column[k];
        column[k] = inverse;
        for (int j = k + 1; j < n; j++) {
            mg_complex *restrict other = a + (size_t)j * n;
            const mg_complex top = mg_complex_product(other[best], inverse);
            other[best] = other[k];
            other[k] = top;
            if (size_of(top) == 0)
                continue;
            for (int i = k + 1; i < n; i++) {
                const mg_complex product = mg_complex_product(column[i], top);
                other[i].real -= product.real, other[i].imaginary -= product.imaginary;
            }
        }
    }
    return MG_SOLVED;
}

mg_outcome mg_factor_resolvent(mg_resolvent *r, const mg_columns *J, mg_complex shift) {
    if (!r->dense)
        return factor_sparse(r, J, shift);
    const size_t n = r->size;
    CLEAR(r->dense, n * n);
    for (size_t j = 0; j < n; j++) {
        mg_complex *column = r->dense + j * n;
        column[j] = shift;
        for (int e = J->start[j]; e < J->start[j + 1]; e++)
            column[J->row[e]].real -= mg_value(J->entries[e]);
    }
    return factor_dense(r->dense, r->size, r->pivot_row);
}

MG_INLINE mg_phasor times(mg_complex a, mg_phasor x) {
    return (mg_phasor){a.real * x.real - a.imaginary * x.imaginary,
                       a.real * x.imaginary + a.imaginary * x.real};
}

MG_INLINE void subtract_multiple(mg_phasor *restrict b, const mg_complex *restrict column,
                                 mg_phasor x, int first, int end) {
    for (int i = first; i < end; i++) {
        const mg_phasor product = times(column[i], x);
        b[i].real -= product.real, b[i].imaginary -= product.imaginary;
    }
}

void mg_apply_resolvent(const mg_resolvent *r, mg_phasor *b) {
    const int n = r->size;
    if (!r->dense) {
        mg_sparse_solve(&r->sparse, 0, r->sparse.size, &b->real);
        return;
    }
    for (int k = 0; k < n; k++) {
        const mg_complex *column = r->dense + (size_t)k * n;
        const mg_phasor x = times(column[k], b[r->pivot_row[k]]);
        b[r->pivot_row[k]] = b[k];
        b[k] = x;
        subtract_multiple(b, column, x, k + 1, n);
    }
    for (int k = n - 1; k > 0; k--)
        subtract_multiple(b, r->dense + (size_t)k * n, b[k], 0, k);
}
