/* The loops of a step that run in SIMD. They are inlined, so their sizes are constants. */
#ifndef MG_VECTORS_H
#define MG_VECTORS_H

#include "model.h"

/* As many mg_reals as one instruction takes. The variants' numbers are wide already. */
#if defined(MG_DUAL) || defined(MG_LANES)
#define MG_PACK 1
typedef mg_real mg_pack;
#else
#define MG_PACK MG_SIMD_WIDTH
typedef mg_simd mg_pack;
#endif
#define MG_PACKS(count) (((count) + MG_PACK - 1) / MG_PACK)
#define MG_AT(pointer) (*(mg_pack *)(pointer))
#define MG_ALIGNED __attribute__((aligned(64)))
#define MG_UNROLLED _Pragma("GCC unroll 8")
#define MG_BLOCK                                                                                   \
    8 /* packs summed at once: enough to hide the latency, few enough for registers                \
       */

static const double mg_one_over[MG_MAX_ORDER + 1] __attribute__((unused)) = {
    0,        1.0,      1.0 / 2,  1.0 / 3,  1.0 / 4,  1.0 / 5,  1.0 / 6,  1.0 / 7,
    1.0 / 8,  1.0 / 9,  1.0 / 10, 1.0 / 11, 1.0 / 12, 1.0 / 13, 1.0 / 14, 1.0 / 15,
    1.0 / 16, 1.0 / 17, 1.0 / 18, 1.0 / 19, 1.0 / 20, 1.0 / 21, 1.0 / 22, 1.0 / 23,
    1.0 / 24, 1.0 / 25, 1.0 / 26, 1.0 / 27, 1.0 / 28, 1.0 / 29, 1.0 / 30};

MG_INLINE void mg_convolve_block(const mg_real *left, int width, int packs, int k, mg_real *sum) {
    const mg_real *right = left + width;
    mg_pack total[MG_BLOCK];
    MG_UNROLLED for (int i = 0; i < packs; i++) total[i] = (mg_pack){0};
    /* From the middle outwards, so that the order just stored is needed last. */
    int low = k / 2 * 2 * width, high = (k + 1) / 2 * 2 * width;
    if (low == high) {
        MG_UNROLLED for (int i = 0; i < packs; i++) total[i] =
            MG_AT(left + low + i * MG_PACK) * MG_AT(right + low + i * MG_PACK);
        low -= 2 * width, high += 2 * width;
    }
    for (; low > 0; low -= 2 * width, high += 2 * width) {
        MG_UNROLLED for (int i = 0; i < packs; i++) {
            total[i] += MG_AT(left + low + i * MG_PACK) * MG_AT(right + high + i * MG_PACK);
            total[i] += MG_AT(left + high + i * MG_PACK) * MG_AT(right + low + i * MG_PACK);
        }
    }
    MG_UNROLLED for (int i = 0; i < packs; i++) MG_AT(sum + i * MG_PACK) = total[i];
}

/* sum[i] = the sum over 0 < j < k of left[j][i] * right[k - j][i]. Each order of `history` holds
 * the padded `count` left operands, then the right ones. */
MG_INLINE void mg_convolve(const mg_real *history, int count, int k, mg_real *sum) {
    const int packs = MG_PACKS(count), whole = packs / MG_BLOCK * MG_BLOCK * MG_PACK;
    for (int i = 0; i < whole; i += MG_BLOCK * MG_PACK)
        mg_convolve_block(history + i, MG_PAD(count), MG_BLOCK, k, sum + i);
    if (packs % MG_BLOCK)
        mg_convolve_block(history + whole, MG_PAD(count), packs % MG_BLOCK, k, sum + whole);
}

/* x = the sum of columns[j] * r[slots[j]], or of columns[j] * r[j] without slots. */
MG_INLINE void mg_combine(const mg_real *columns, int length, int count, const int *slots,
                          const mg_real *r, mg_real *x) {
    mg_pack even[MG_PACKS(length)], odd[MG_PACKS(length)];
    MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) even[i] = odd[i] = (mg_pack){0};
    int j = 0;
    for (; j + 1 < count; j += 2, columns += 2 * MG_PAD(length)) {
        const mg_real first = r[slots ? slots[j] : j], second = r[slots ? slots[j + 1] : j + 1];
        MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) {
            even[i] += MG_AT(columns + i * MG_PACK) * first;
            odd[i] += MG_AT(columns + MG_PAD(length) + i * MG_PACK) * second;
        }
    }
    if (j < count) {
        MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) even[i] +=
            MG_AT(columns + i * MG_PACK) * r[slots ? slots[j] : j];
    }
    MG_UNROLLED for (int i = 0; i < MG_PACKS(length); i++) MG_AT(x + i * MG_PACK) =
        even[i] + odd[i];
}

/* Element i is 1 if `first + i` is `index`, and otherwise 0. */
MG_INLINE mg_pack mg_unit(int index, int first) {
#if MG_PACK == 1
    return mg_number(index == first);
#else
    static const double ramp[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0};
    const int place = index - first;
    return MG_AT(ramp + (place >= 0 && place < MG_PACK ? 8 - place : 0));
#endif
}

/* Gauss-Jordan without pivoting, which suits a mass matrix. `margin` tells if it did not. */
MG_INLINE void mg_invert(const mg_real *restrict mass, int n, double vanishing, double negligible,
                         mg_real *restrict a, mg_real *restrict margin) {
    const int stride = MG_PAD(n);
    mg_real trace = mg_number(0);
    for (int i = 0; i < n; i++) {
        trace += mg_size(mass[i * stride + i]);
        MG_UNROLLED for (int j = 0; j < n; j += MG_PACK) MG_AT(a + i * stride + j) =
            MG_AT(mass + i * stride + j);
    }
    for (int k = 0; k < n; k++) {
        const mg_real pivot = a[k * stride + k], reciprocal = 1 / pivot;
        margin[k] = mg_size(pivot) - vanishing * mg_size(mass[k * stride + k]) - negligible * trace;
        mg_pack row[MG_PACKS(n)], keep[MG_PACKS(n)];
        MG_UNROLLED for (int j = 0; j < MG_PACKS(n); j++) {
            const mg_pack unit = mg_unit(k, j * MG_PACK);
            keep[j] = 1 - unit;
            row[j] = (MG_AT(a + k * stride + j * MG_PACK) * keep[j] + unit) * reciprocal;
        }
        for (int i = 0; i < n; i++) {
            mg_real *target = a + i * stride;
            const mg_real factor = target[k];
            MG_UNROLLED for (int j = 0; j < MG_PACKS(n); j++) MG_AT(target + j * MG_PACK) =
                MG_AT(target + j * MG_PACK) * keep[j] - factor * row[j];
        }
        MG_UNROLLED for (int j = 0; j < MG_PACKS(n); j++) MG_AT(a + k * stride + j * MG_PACK) =
            row[j];
    }
}

/* The values and derivatives of `count` series at one point. */
MG_INLINE void mg_horner(const mg_real *series, int count, int order, mg_real at, mg_real *value,
                         mg_real *slope) {
    for (int i = 0; i < count; i += MG_PACK) {
        mg_pack sum = MG_AT(series + order * MG_PAD(count) + i), derivative = {0};
        for (int k = order - 1; k >= 0; k--) {
            derivative = derivative * at + sum;
            sum = sum * at + MG_AT(series + k * MG_PAD(count) + i);
        }
        MG_AT(value + i) = sum;
        MG_AT(slope + i) = derivative;
    }
}

#ifndef MG_LANES
MG_INLINE mg_pack mg_negative_part(mg_pack x) {
#if MG_PACK == 1
    return mg_value(x) < 0 ? x : 0;
#else
    return (mg_pack)((mg_mask)x & (x < 0));
#endif
}

/* The values of `count` series at `end`, and bounds on them from 0 to there. */
MG_INLINE void mg_enclose(const mg_real *series, int count, int order, double end, mg_real *last,
                          mg_real *lowest, mg_real *highest) {
    for (int i = 0; i < count; i += MG_PACK) {
        mg_pack sum = MG_AT(series + order * MG_PAD(count) + i), low = sum, minus_high = -sum;
        for (int k = order - 1; k >= 0; k--) {
            const mg_pack coefficient = MG_AT(series + k * MG_PAD(count) + i);
            sum = sum * end + coefficient;
            low = mg_negative_part(low) * end + coefficient;
            minus_high = mg_negative_part(minus_high) * end - coefficient;
        }
        MG_AT(last + i) = sum;
        MG_AT(lowest + i) = low;
        MG_AT(highest + i) = -minus_high;
    }
}
#endif

#endif
