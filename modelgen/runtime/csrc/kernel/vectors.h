/* Sums over series, in SIMD. They are inlined, so their sizes are constants. */
#pragma once

#include "model.h"

/* As many mg_reals as one instruction takes. The variants' numbers are wide already. */
#if defined(MG_DUAL) || defined(MG_LANES) || defined(MG_DUAL_LANES)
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
#define MG_FULLY_UNROLLED _Pragma("GCC unroll 16")
/* Packs summed at once: enough to hide the latency, few enough for registers. */
#define MG_BLOCK 8

static const double mg_one_over[MG_ORDERS] __attribute__((unused)) = {
    0,        1.0,      1.0 / 2,  1.0 / 3,  1.0 / 4,  1.0 / 5,  1.0 / 6,  1.0 / 7,
    1.0 / 8,  1.0 / 9,  1.0 / 10, 1.0 / 11, 1.0 / 12, 1.0 / 13, 1.0 / 14, 1.0 / 15,
    1.0 / 16, 1.0 / 17, 1.0 / 18, 1.0 / 19, 1.0 / 20, 1.0 / 21, 1.0 / 22, 1.0 / 23,
    1.0 / 24, 1.0 / 25, 1.0 / 26, 1.0 / 27, 1.0 / 28, 1.0 / 29, 1.0 / 30};

MG_INLINE mg_simd mg_choose(mg_mask which, mg_simd a, mg_simd b) {
    return (mg_simd)(((mg_mask)a & which) | ((mg_mask)b & ~which));
}

#ifndef MG_DUAL_LANES
/* Stores numbers as whole packs. A pack that was stored in pieces is slow to read back soon. */
MG_INLINE void mg_put(mg_real *to, int count, const mg_real *x) {
    MG_FULLY_UNROLLED for (int i = 0; i < count; i += MG_PACK) {
#if MG_PACK == 8
        MG_AT(to + i) =
            (mg_pack){x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4], x[i + 5], x[i + 6], x[i + 7]};
#elif MG_PACK == 4
        MG_AT(to + i) = (mg_pack){x[i], x[i + 1], x[i + 2], x[i + 3]};
#elif MG_PACK == 2
        MG_AT(to + i) = (mg_pack){x[i], x[i + 1]};
#else
        to[i] = x[i];
#endif
    }
}

MG_INLINE void mg_convolve_block(const mg_real *left, const mg_real *right, int width, int packs,
                                 int k, mg_real *sum) {
    /* Each sum is a chain of additions. With few packs, two chains for each hide the latency. */
    const int second = packs <= MG_BLOCK / 2 ? packs : 0;
    mg_pack total[MG_BLOCK];
    MG_UNROLLED for (int i = 0; i < packs + second; i++) total[i] = (mg_pack){0};
    /* From the middle outwards, so that the order just stored is needed last. */
    int low = k / 2 * width, high = (k + 1) / 2 * width;
    if (low == high) {
        MG_UNROLLED for (int i = 0; i < packs; i++) total[i] =
            MG_AT(left + low + i * MG_PACK) * MG_AT(right + low + i * MG_PACK);
        low -= width, high += width;
    }
    for (; low > 0; low -= width, high += width) {
        MG_UNROLLED for (int i = 0; i < packs; i++) {
            total[i] += MG_AT(left + low + i * MG_PACK) * MG_AT(right + high + i * MG_PACK);
            total[second + i] +=
                MG_AT(left + high + i * MG_PACK) * MG_AT(right + low + i * MG_PACK);
        }
    }
    MG_UNROLLED for (int i = 0; i < packs; i++) {
        if (second)
            total[i] += total[second + i];
        MG_AT(sum + i * MG_PACK) = total[i];
    }
}

/* sum[i] = the sum over 0 < j < k of left[j][i] * right[k - j][i]. The orders are `width` apart.
 * Past the first `full`, the left ones are polynomials of at most the given degree. */
MG_INLINE void mg_convolve(const mg_real *left, const mg_real *right, int width, int count,
                           int full, int degree, int k, mg_real *sum) {
    const int packs = MG_PACKS(full), whole = packs / MG_BLOCK * MG_BLOCK * MG_PACK;
    for (int i = 0; i < whole; i += MG_BLOCK * MG_PACK)
        mg_convolve_block(left + i, right + i, width, MG_BLOCK, k, sum + i);
    if (packs % MG_BLOCK)
        mg_convolve_block(left + whole, right + whole, width, packs % MG_BLOCK, k, sum + whole);
    MG_UNROLLED for (int i = packs * MG_PACK; i < count; i += MG_PACK) {
        mg_pack total = {0};
        MG_UNROLLED for (int j = degree; j > 0; j--) {
            if (j < k)
                total += MG_AT(left + j * width + i) * MG_AT(right + (k - j) * width + i);
        }
        MG_AT(sum + i) = total;
    }
}

MG_INLINE void mg_horner_block(const mg_real *series, int stride, int packs, int order, mg_real at,
                               mg_real *value, mg_real *slope) {
    mg_pack sum[MG_BLOCK], derivative[MG_BLOCK];
    MG_UNROLLED for (int i = 0; i < packs; i++) sum[i] =
        MG_AT(series + order * stride + i * MG_PACK),
                                                derivative[i] = (mg_pack){0};
    for (int k = order - 1; k >= 0; k--) {
        MG_UNROLLED for (int i = 0; i < packs; i++) {
            derivative[i] = derivative[i] * at + sum[i];
            sum[i] = sum[i] * at + MG_AT(series + k * stride + i * MG_PACK);
        }
    }
    MG_UNROLLED for (int i = 0; i < packs; i++) MG_AT(value + i * MG_PACK) = sum[i],
                                                                  MG_AT(slope + i * MG_PACK) =
                                                                      derivative[i];
}

/* The values and derivatives of `count` series at one point. */
MG_INLINE void mg_horner(const mg_real *series, int count, int order, mg_real at, mg_real *value,
                         mg_real *slope) {
    const int block = MG_BLOCK / 2, packs = MG_PACKS(count),
              whole = packs / block * block * MG_PACK;
    for (int i = 0; i < whole; i += block * MG_PACK)
        mg_horner_block(series + i, MG_PAD(count), block, order, at, value + i, slope + i);
    if (packs % block)
        mg_horner_block(series + whole, MG_PAD(count), packs % block, order, at, value + whole,
                        slope + whole);
}
#endif
