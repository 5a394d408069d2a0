/* The number that kernels and the engine compute with: a double, unless a variant is chosen.
 *
 * MG_DUAL: a dual number, for exact derivatives. C has arithmetic for complex numbers, so the
 * derivative rides in the imaginary part, scaled so far down that its square is exactly zero.
 * MG_LANES: a SIMD vector, with one run in each lane.
 * MG_DUAL_LANES: one value, with a derivative in each lane. Only kernels compile with it. */
#pragma once

#include <float.h>
#include <math.h>

#define MG_INLINE static inline __attribute__((always_inline, unused))

#if defined(__AVX512F__)
#define MG_SIMD_WIDTH 8
#elif defined(__AVX__)
#define MG_SIMD_WIDTH 4
#else
#define MG_SIMD_WIDTH 2
#endif
typedef double mg_simd __attribute__((vector_size(8 * MG_SIMD_WIDTH), aligned(8), may_alias));
typedef long long mg_mask __attribute__((vector_size(8 * MG_SIMD_WIDTH), aligned(8), may_alias));

#define MG_DUAL_SCALE 0x1p-600

#if defined(MG_DUAL)
typedef double _Complex mg_real;
MG_INLINE double mg_value(mg_real x) { return __real__ x; }
MG_INLINE double mg_tangent(mg_real x) { return __imag__ x; }
MG_INLINE mg_real mg_dual(double value, double tangent) {
    mg_real x;
    __real__ x = value;
    __imag__ x = tangent;
    return x;
}
#elif defined(MG_LANES)
typedef mg_simd mg_real;
#elif defined(MG_DUAL_LANES)
typedef struct {
    double value;
    mg_simd tangent;
} mg_real;
MG_INLINE double mg_value(mg_real x) { return x.value; }
MG_INLINE mg_simd mg_tangent(mg_real x) { return x.tangent; }
MG_INLINE mg_real mg_dual(double value, mg_simd tangent) { return (mg_real){value, tangent}; }
#else
typedef double mg_real;
MG_INLINE double mg_value(mg_real x) { return x; }
MG_INLINE double mg_tangent(mg_real x) { return (void)x, 0.0; }
MG_INLINE mg_real mg_dual(double value, double tangent) { return (void)tangent, value; }
#endif

#ifdef MG_LANES
MG_INLINE mg_real mg_number(double x) { return x - (mg_simd){0}; }
MG_INLINE mg_real mg_size(mg_real x) { return (mg_simd)((mg_mask)x & 0x7fffffffffffffffLL); }
#elif defined(MG_DUAL_LANES)
MG_INLINE mg_real mg_number(double x) { return (mg_real){x, {0}}; }
MG_INLINE mg_real mg_size(mg_real x) { return mg_number(fabs(x.value)); }
#else
MG_INLINE mg_real mg_number(double x) { return x; }
MG_INLINE double mg_size(mg_real x) { return fabs(mg_value(x)); }
#endif

/* Twice a double's digits, so that a run that starts at t = 1.7e9 loses none. */
typedef struct {
    mg_real high, low;
} mg_wide;

#ifndef MG_DUAL_LANES
MG_INLINE mg_wide mg_wide_add(mg_wide a, mg_real b) {
    const mg_real sum = a.high + b, part = sum - a.high;
    const mg_real low = a.low + ((a.high - (sum - part)) + (b - part)), high = sum + low;
    return (mg_wide){high, low - (high - sum)};
}
#endif
