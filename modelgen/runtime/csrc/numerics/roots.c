/* Roots are isolated by subdivision in Bernstein form, so none is missed, and then found by
 * Newton's method inside their brackets. */
#include "roots.h"

#include "model.h"

#define QUICK_ROOT_STEPS 10 /* of Newton's method with no bracket */
#define ROOT_CONVERGED 1e-10 /* relative: Newton's next change would be its square */
#define PAST_PARABOLA 1.5 /* times the root of the first three terms: a bracket to try first */
#define NONE (-1.0)
#define TERMS (2 * MG_MAX_ORDER + 1) /* of a product of two series */

double mg_polynomial_at(const double *c, int order, double x, double *slope) {
    /* Even and odd terms apart: two short chains are quicker than one long one. */
    const double square = x * x;
    double even = 0, odd = 0, even_slope = 0, odd_slope = 0;
    int k = order;
    if (!(k & 1))
        even = c[k--];
    for (; k > 0; k -= 2) {
        even_slope = even_slope * square + even;
        odd_slope = odd_slope * square + odd;
        odd = odd * square + c[k];
        even = even * square + c[k - 1];
    }
    *slope = odd + 2 * x * (even_slope + x * odd_slope);
    return even + x * odd;
}

/* The polynomial is above zero at `low`, and not at `high`. */
static double newton(const double *c, int order, double low, double high, double x) {
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        double slope;
        const double value = mg_polynomial_at(c, order, x, &slope), change = value / slope;
        if (value == 0)
            return x;
        *(value > 0 ? &low : &high) = x;
        if (x - change >= low && x - change <= high) {
            x -= change;
            if (fabs(change) <= ROOT_CONVERGED * x)
                break; /* the next change would be its square */
        } else {
            x = low + (high - low) / 2;
            if (high - low <= DBL_EPSILON * high)
                break;
        }
    }
    return x;
}

mg_outcome mg_root_near(const double *c, int order, double end, double *root) {
    double x = *root, slope;
    for (int iteration = 0; iteration < QUICK_ROOT_STEPS; iteration++) {
        const double change = mg_polynomial_at(c, order, x, &slope) / slope;
        x -= change;
        if (!(slope < 0 && x > 0 && x <= end))
            break;
        if (fabs(change) <= ROOT_CONVERGED * x) {
            *root = x;
            return MG_SOLVED;
        }
    }
    return MG_UNSOLVED;
}

static void to_bernstein(const double *c, int order, double end, double *b) {
    double weight = 1; /* end^k over the binomial coefficient */
    for (int k = 0; k <= order; k++) {
        b[k] = c[k] == 0 ? 0 : c[k] * weight;
        if (k < order)
            weight *= end * (k + 1) / (order - k);
    }
    /* Pascal's triangle, two rows at a time. */
    int pass = 1;
    for (; pass < order; pass += 2) {
        double below = b[pass], sum = below + b[pass - 1];
        b[pass] = sum;
        for (int k = pass + 1; k <= order; k++) {
            const double next = b[k] + below;
            below = b[k];
            b[k] = next + sum;
            sum = next;
        }
    }
    if (pass == order)
        b[order] += b[order - 1];
}

typedef struct {
    const double *c;
    int order;
    bool last;
} search;

/* The first or last fall through zero in (low, high]. */
static double isolate(const search *s, const double *b, double low, double high, int depth) {
    const int n = s->order;
    int changes = 0, fall = 0;
    for (int k = 0; k < n; k++) {
        changes += (b[k] > 0) != (b[k + 1] > 0);
        if (b[k] > 0 && !(b[k + 1] > 0))
            fall = k + 1;
    }
    if (!fall)
        return NONE;
    if (changes == 1) {
        const double part = (fall - 1 + b[fall - 1] / (b[fall - 1] - b[fall])) / n;
        return newton(s->c, n, low, high, low + part * (high - low));
    }
    const double middle = low + (high - low) / 2;
    if (depth == MOST_ITERATIONS || high - low <= 2 * DBL_EPSILON * high)
        return b[n] > 0 ? NONE : middle;
    double left[TERMS], right[TERMS];
    COPY(right, b, n + 1);
    for (int pass = 0; pass <= n; pass++) {
        left[pass] = right[0];
        for (int k = 0; k < n - pass; k++)
            right[k] = (right[k] + right[k + 1]) / 2;
    }
    const double found = s->last ? isolate(s, right, middle, high, depth + 1)
                                 : isolate(s, left, low, middle, depth + 1);
    if (found != NONE)
        return found;
    return s->last ? isolate(s, left, low, middle, depth + 1)
                   : isolate(s, right, middle, high, depth + 1);
}

static double fall(const double *c, int order, double end, bool last) {
    double b[TERMS];
    to_bernstein(c, order, end, b);
    return isolate(&(search){c, order, last}, b, 0, end, 0);
}

/* A root far nearer than `end` would take many halvings; the parabola often shows where it is. */
static double nearer_end(const double *c, int order, double end, double depth) {
    const double discriminant = c[1] * c[1] - 4 * c[2] * (c[0] + depth);
    if (!(discriminant > 0))
        return end;
    const double root = sqrt(discriminant);
    const double guess = PAST_PARABOLA * (c[1] < 0 ? 2 * (c[0] + depth) / (root - c[1])
                                                   : (c[1] + root) / (-2 * c[2]));
    double slope;
    const bool is_within = guess > 0 && guess < end;
    return is_within && mg_polynomial_at(c, order, guess, &slope) < -depth ? guess : end;
}

double mg_exit_time(const double *c, int order, double end, double error, bool late) {
    while (order > 2 && c[order] == 0)
        order--;
    const double depth = c[0] > error ? 0 : DEEP * error;
    if (c[0] < -depth)
        return 0;
    end = nearer_end(c, order, end, depth);
    if (c[0] > error)
        return fall(c, order, end, false);
    double shifted[TERMS];
    COPY(shifted, c, order + 1);
    shifted[0] = larger(c[0] + depth, DBL_MIN);
    const double deep = fall(shifted, order, end, false);
    if (deep == NONE || late)
        return deep;
    double at = fall(c, order, deep, true);
    if (at == NONE && c[0] < 0) {
        shifted[0] = 0;
        at = fall(shifted, order, deep, true);
    }
    return larger(at, 0);
}
