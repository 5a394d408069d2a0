/* The mass matrix in SIMD. These are inlined, so their sizes are constants. */
#pragma once

#include "vectors.h"

/* x = the sum of columns[j] * r[j], for a square matrix. */
MG_INLINE void mg_combine(const mg_real *columns, int length, const mg_real *r, mg_real *x) {
    mg_pack even[MG_PACKS(length)], odd[MG_PACKS(length)];
    MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) even[i] = odd[i] = (mg_pack){0};
    int j = 0;
    for (; j + 1 < length; j += 2, columns += 2 * MG_PAD(length)) {
        const mg_real first = r[j], second = r[j + 1];
        MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) {
            even[i] += MG_AT(columns + i * MG_PACK) * first;
            odd[i] += MG_AT(columns + MG_PAD(length) + i * MG_PACK) * second;
        }
    }
    if (j < length) {
        MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) even[i] +=
            MG_AT(columns + i * MG_PACK) * r[j];
    }
    MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) MG_AT(x + i * MG_PACK) =
        even[i] + odd[i];
}

/* Multiplies some rows of a matrix with padded `columns` by one that is stored by columns. */
MG_INLINE void mg_multiply_rows(const mg_real *restrict a, int n, const int *rows, int columns,
                                mg_real *restrict x) {
    enum { block = 4 }; /* of rows, whose sums hide each other's latency */
    for (int column = 0; column < columns; column += MG_PACK) {
        mg_pack given[n + 1];
        for (int j = 0; j < n; j++)
            given[j] = MG_AT(x + rows[j] * MG_PAD(columns) + column);
        for (int i = 0; i < n; i += block) {
            mg_pack sum[block] = {0};
            for (int j = 0; j < n; j++)
                MG_UNROLLED for (int k = 0; k < block; k++) sum[k] +=
                    given[j] * a[j * MG_PAD(n) + i + k];
            for (int k = 0; k < block && i + k < n; k++)
                MG_AT(x + rows[i + k] * MG_PAD(columns) + column) = sum[k];
        }
    }
}

MG_INLINE mg_pack mg_pack_of(const double *numbers) {
#if MG_PACK == 1
    return mg_number(*numbers);
#else
    return MG_AT(numbers);
#endif
}

/* Element i is 1 if `first + i` is `index`, and otherwise 0. */
MG_INLINE mg_pack mg_unit(int index, int first) {
    static const double ramp[16] = {[8] = 1};
    const int place = index - first;
    return mg_pack_of(ramp + (place >= 0 && place < MG_PACK ? 8 - place : 0));
}

/* Gauss-Jordan without pivoting, which suits a mass matrix. `margin` tells if it did not. For a
 * sparse one, `plan` lists each pivot, how many other rows it changes, and those rows. */
MG_INLINE void mg_invert(const mg_real *restrict mass, int n, const int *plan, double vanishing,
                         double negligible, mg_real *restrict a, mg_real *restrict margin) {
    const int stride = MG_PAD(n);
    mg_real trace = mg_number(0);
    for (int i = 0; i < n; i++) {
        trace += mg_size(mass[i * stride + i]);
        MG_UNROLLED for (int j = 0; j < n; j += MG_PACK) MG_AT(a + i * stride + j) =
            MG_AT(mass + i * stride + j);
    }
    for (int done = 0; done < n; done++) {
        const int k = plan ? *plan++ : done, changed = plan ? *plan++ : n;
        const mg_real pivot = a[k * stride + k], reciprocal = 1 / pivot;
        margin[k] = mg_size(pivot) - vanishing * mg_size(mass[k * stride + k]) - negligible * trace;
        mg_pack row[MG_PACKS(n)], keep[MG_PACKS(n)];
        MG_UNROLLED for (int j = 0; j < MG_PACKS(n); j++) {
            const mg_pack unit = mg_unit(k, j * MG_PACK);
            keep[j] = 1 - unit;
            row[j] = (MG_AT(a + k * stride + j * MG_PACK) * keep[j] + unit) * reciprocal;
        }
        for (int i = 0; i < changed; i++) {
            mg_real *target = a + (plan ? *plan++ : i) * stride;
            const mg_real factor = target[k];
            MG_UNROLLED for (int j = 0; j < MG_PACKS(n); j++) MG_AT(target + j * MG_PACK) =
                MG_AT(target + j * MG_PACK) * keep[j] - factor * row[j];
        }
        MG_UNROLLED for (int j = 0; j < MG_PACKS(n); j++) MG_AT(a + k * stride + j * MG_PACK) =
            row[j];
    }
}

#ifndef MG_LANES
typedef struct {
    int n;
    const mg_real *mass;
    mg_real *upper, *x, *pivot, *reciprocal;
} mg_elimination;

/* Takes all earlier rows out of row i, in registers from pack `first` on. The pivot has a sum of
 * its own, since the next row waits for it. */
MG_INLINE void mg_eliminate(const mg_elimination e, int first, int i) {
    const int stride = MG_PAD(e.n), packs = MG_PACKS(e.n);
    mg_pack row[packs];
    MG_UNROLLED for (int j = first; j < packs; j++) row[j] =
        MG_AT(e.mass + i * stride + j * MG_PACK);
    mg_real rest = e.x[i], pivot = e.mass[i * stride + i];
    for (int k = 0; k < i; k++) {
        const mg_real above = e.upper[k * stride + i], factor = above * e.reciprocal[k];
        pivot -= factor * above;
        rest -= factor * e.x[k];
        MG_UNROLLED for (int j = first; j < packs; j++) row[j] -=
            factor * MG_AT(e.upper + k * stride + j * MG_PACK);
    }
    MG_UNROLLED for (int j = first; j < packs; j++) MG_AT(e.upper + i * stride + j * MG_PACK) =
        row[j];
    e.x[i] = rest, e.pivot[i] = pivot, e.reciprocal[i] = 1 / pivot;
}

/* Solves a symmetric system by elimination on its upper triangle. `x` comes in as the right-hand
 * side. Returns whether the pivots were sound, as mg_invert judges them. */
MG_INLINE int mg_solve(const mg_real *restrict mass, int n, double vanishing, double negligible,
                       mg_real *restrict upper, mg_real *restrict x) {
    const int stride = MG_PAD(n);
    mg_real pivot[n], reciprocal[n];
    const mg_elimination e = {n, mass, upper, x, pivot, reciprocal};
    if (n <= 16) {
        MG_FULLY_UNROLLED for (int i = 0; i < n; i++) mg_eliminate(e, i / MG_PACK, i);
    } else {
        MG_UNROLLED for (int first = 0; first < MG_PACKS(n); first++) {
            for (int i = first * MG_PACK; i < n && i < (first + 1) * MG_PACK; i++)
                mg_eliminate(e, first, i);
        }
    }
    MG_FULLY_UNROLLED for (int i = n - 1; i >= 0; i--) {
        mg_real rest = x[i];
        MG_FULLY_UNROLLED for (int j = n - 1; j > i; j--) rest -= upper[i * stride + j] * x[j];
        x[i] = rest * reciprocal[i];
    }
    double trace = 0;
    int sound = 1;
    for (int i = 0; i < n; i++)
        trace += mg_size(mass[i * stride + i]);
    for (int i = 0; i < n; i++)
        sound &= mg_size(pivot[i]) > vanishing * mg_size(mass[i * stride + i]) + negligible * trace;
    return sound;
}
#endif
