/* Sines and cosines of many angles at once, to about one unit in the last place. */
#pragma once

#include "vectors.h"

/* Below this, whole quarter turns times the first parts of pi / 2 are exact. */
#define MG_LARGEST_REDUCED_ANGLE 1e6

MG_INLINE void mg_simd_sincos(mg_simd angle, mg_simd *sine, mg_simd *cosine) {
    /* Adding this rounds to a whole number, which is then the low bits. */
    const double rounder = 0x1.8p52;
    const mg_simd shifted = angle * 0x1.45f306dc9c883p-1 + rounder, turns = shifted - rounder;
    const mg_simd x = ((angle - turns * 0x1.921fb544p+0) - turns * 0x1.0b4611a6p-34) -
                      turns * 0x1.3198a2e037073p-69;
    /* Taylor's series, which reach rounding within an eighth of a turn, summed as trees. */
    const mg_simd z = x * x, z2 = z * z, z4 = z2 * z2;
    const mg_simd odd = (z * (1.0 / 120) - 1.0 / 6) + z2 * (z * (1.0 / 362880) - 1.0 / 5040) +
                        z4 * ((z * (1.0 / 6227020800) - 1.0 / 39916800) +
                              z2 * (z * (1.0 / 355687428096000) - 1.0 / 1307674368000));
    const mg_simd even = (z * (1.0 / 24) - 0.5) + z2 * (z * (1.0 / 40320) - 1.0 / 720) +
                         z4 * ((z * (1.0 / 479001600) - 1.0 / 3628800) +
                               z2 * (z * (1.0 / 20922789888000) - 1.0 / 87178291200));
    const mg_simd s = x + x * z * odd, c = 1 + z * even;
    const mg_mask quarter = (mg_mask)shifted & 3, swap = -(quarter & 1),
                  sign = (mg_mask) - (mg_simd){0};
    *sine = (mg_simd)((mg_mask)mg_choose(swap, c, s) ^ (-(quarter >> 1) & sign));
    *cosine = (mg_simd)((mg_mask)mg_choose(swap, s, c) ^ (-((quarter + 1) >> 1 & 1) & sign));
}

static __attribute__((noinline, unused)) void mg_far_sincos(const double *angle, int count,
                                                            double *sine, double *cosine) {
    for (int i = 0; i < count; i++) {
        if (fabs(angle[i]) > MG_LARGEST_REDUCED_ANGLE)
            sine[i] = sin(angle[i]), cosine[i] = cos(angle[i]);
    }
}

/* The arrays are padded. */
MG_INLINE void mg_sincos(const mg_real *angle, int count, mg_real *sine, mg_real *cosine) {
#if defined(MG_DUAL) || defined(MG_DUAL_LANES)
    double plain[MG_PAD(count)], s[MG_PAD(count)], c[MG_PAD(count)];
    for (int i = 0; i < MG_PAD(count); i++)
        plain[i] = i < count ? mg_value(angle[i]) : 0;
    for (int i = 0; i < count; i += MG_SIMD_WIDTH)
        mg_simd_sincos(*(mg_simd *)(plain + i), (mg_simd *)(s + i), (mg_simd *)(c + i));
    mg_far_sincos(plain, count, s, c);
    for (int i = 0; i < count; i++) {
        sine[i] = mg_dual(s[i], c[i] * mg_tangent(angle[i]));
        cosine[i] = mg_dual(c[i], -s[i] * mg_tangent(angle[i]));
    }
#else
    mg_mask far = {0};
    for (int i = 0; i < count; i += MG_PACK) {
        const mg_simd each = MG_AT(angle + i);
        mg_simd_sincos(each, (mg_simd *)(sine + i), (mg_simd *)(cosine + i));
        far |= each * each > MG_LARGEST_REDUCED_ANGLE * MG_LARGEST_REDUCED_ANGLE;
    }
    long long any = 0;
    MG_UNROLLED for (int i = 0; i < MG_SIMD_WIDTH; i++) any |= far[i];
    if (any)
        mg_far_sincos((const double *)angle, count * (MG_SIMD_WIDTH / MG_PACK), (double *)sine,
                      (double *)cosine);
#endif
}
