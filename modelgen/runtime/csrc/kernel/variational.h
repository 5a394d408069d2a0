/* The variational equations of a smooth run: its tangents, several to a SIMD register.
 *
 * The engine makes the run. This follows it step by step, from the engine's own state each time, so
 * the tangents belong to that very trajectory. It splits a step where the tangents need that, and
 * gives up at any trouble: the engine in dual numbers then carries them. */
#include <stdlib.h>

#include "batch.h"
#include "tolerances.h"

#define GROSS_MISS 1e3 /* tolerances: tangents in lanes have missed what the engine saw */
#define SPARE_STEPS 1000 /* that they may add to a run's; more is a sign of stiffness */
#define STEPS_PER_STEP 4 /* and as many again for each of the run's */
#define WIDEST_STRETCH 1e6 /* in one step, of one tangent over another: more loses digits */
#define STRIDE MG_PAD(MG_STATES)
#define EACH_STATE(i) for (int i = 0; i < MG_STATES; i++)

/* As many directions as there are lanes. */
typedef struct {
    mg_real y[MG_STATES], p[MG_PARAMS + 1], constants[MG_CONSTANTS + 1];
    mg_simd rate[MG_STATES]; /* the tangents', as the last step left them */
    double length; /* of that step, in time; 0 before the first */
    long long sampled, spare_steps;
} bundle;

typedef struct {
    mg_real series[MG_ORDERS * STRIDE], probe[2 * STRIDE],
        history[MG_ORDERS * MG_HISTORY_WIDTH + 1];
    mg_real values[MG_VALUES + 1], guards[MG_ORDERS * MG_PAD(MG_GUARDS) + 1],
        outputs[MG_OUTPUT_COUNT];
    mg_real mass[MG_SPEEDS * MG_PAD(MG_SPEEDS) + 1], inverse[MG_SPEEDS * MG_PAD(MG_SPEEDS) + 1],
        margin[MG_SPEEDS + 1];
    mg_real scratch[MG_SCRATCH + 1];
    double mode[MG_SWITCHES + 1], first_mode[MG_SWITCHES + 1];
    double t;
    mg_tangent_job job;
    mg_work w;
    int bundle_count;
    bundle bundles[];
} follower;

MG_INLINE double atol_of(const follower *f, int i) {
    return f->job.atol ? f->job.atol[i] : TANGENT_ATOL;
}
MG_INLINE mg_simd magnitude(mg_simd x) { return (mg_simd)((mg_mask)x & 0x7fffffffffffffffLL); }
MG_INLINE mg_simd greater(mg_simd a, mg_simd b) { return mg_choose(a > b, a, b); }

/* NaN if any lane is. */
MG_INLINE double greatest(mg_simd x) {
    double found = 0, poison = 0;
    for (int lane = 0; lane < MG_SIMD_WIDTH; lane++)
        found = x[lane] > found ? x[lane] : found, poison += 0 * x[lane];
    return found + poison;
}

/* Expands the motion from the state in `y`. Returns whether the modes and the mass matrix hold. */
static int expand(follower *f, mg_real *y, double t, int order, double unit) {
    mg_work *w = &f->w;
    w->y = y, w->time.high = mg_number(t);
    for (int i = 0; i < MG_SWITCHES; i++)
        f->mode[i] = NAN;
    values(w);
    if (MG_NEEDS_INVERSE)
        mass(w), invert(w);
    free_series(w, order, mg_number(unit));
    int holds = 1;
    for (int i = 0; i < MG_SPEEDS; i++)
        holds &= f->margin[i].value > 0;
    for (int i = 0; i < MG_SWITCHES; i++) {
        if (isnan(f->first_mode[i]))
            f->first_mode[i] = f->mode[i];
        holds &= f->mode[i] == f->first_mode[i] && f->mode[i] != 0;
    }
    return holds;
}

/* The step that the tangents' series allow, in units, or NaN. It also checks the last step against
 * the fresh rates. A tangent's tolerance is its state's, and grows with the tangent's norm. */
static double allowed_step(const follower *f, const bundle *b, int order, double unit) {
    mg_simd norm = {0}, last = {0}, before = {0}, miss = {0}, poison = {0};
    EACH_STATE(i) {
        const mg_real *y = f->series + i;
        const double weight = 1 / (atol_of(f, i) + f->job.rtol * fabs(y->value));
        const mg_simd top = y[order * STRIDE].tangent, rate = y[STRIDE].tangent * (1 / unit);
        norm = greater(weight * (magnitude(y->tangent) + magnitude(y[STRIDE].tangent)), norm);
        last = greater(weight * magnitude(top), last);
        before = greater(weight * magnitude(y[(order - 1) * STRIDE].tangent), before);
        miss = greater(weight * b->length * magnitude(rate - b->rate[i]), miss);
        poison += 0 * (top + rate + y->tangent);
    }
    const mg_simd scale = 1 / (TANGENT_SLACK * (1 + (f->job.rtol + ROUNDING) * norm));
    if (!(greatest(miss * scale + poison) < GROSS_MISS))
        return NAN;
    return mg_step_within((mg_tail){greatest(last * scale), greatest(before * scale)}, order);
}

/* Horner's rule for every state, and for its tangents' slopes. */
MG_INLINE void sum_series(const follower *f, int order, double at, mg_real *y, mg_simd *slope) {
    enum { block = 3 };
    for (int first = 0; first < MG_STATES; first += block) {
        const int count = MG_STATES - first < block ? MG_STATES - first : block;
        double value[block] = {0};
        mg_simd sum[block] = {{0}}, derivative[block] = {{0}};
        for (const mg_real *c = f->series + order * STRIDE + first; c >= f->series; c -= STRIDE) {
            /* Rows are padded, so a last short block reads only zeros and the next row. */
            MG_UNROLLED for (int i = 0; i < block; i++) {
                derivative[i] = derivative[i] * at + sum[i];
                sum[i] = sum[i] * at + c[i].tangent;
                value[i] = value[i] * at + c[i].value;
            }
        }
        for (int i = 0; i < count; i++)
            y[first + i] = mg_dual(value[i], sum[i]), slope[first + i] = derivative[i];
    }
}

/* Writes the bundle's tangents of `count` numbers into an array [direction][sample][count]. */
static void store(const follower *f, const bundle *b, const mg_real *from, int count, double *to) {
    const int first = (int)(b - f->bundles) * MG_SIMD_WIDTH;
    for (int lane = 0; lane < MG_SIMD_WIDTH && first + lane < f->job.directions; lane++) {
        double *row = to + ((first + lane) * f->job.sample_count + b->sampled) * count;
        for (int i = 0; i < count; i++)
            row[i] = from[i].tangent[lane];
    }
}

/* Takes the samples of the series' step, which runs from t to `end`. */
static int take_samples(follower *f, bundle *b, int order, double t, double end, double unit) {
    for (; b->sampled < f->job.sample_count; b->sampled++) {
        const double time = f->job.times[b->sampled];
        if ((time - end) / unit > 0)
            break;
        mg_simd slope[MG_STATES];
        sum_series(f, order, (time - t) / unit, f->probe, slope);
        store(f, b, f->probe, MG_STATES, f->job.y);
        if (!f->job.rates)
            continue;
        if (!expand(f, f->probe, time, 0, 1))
            return 0;
        mg_model_outputs(&f->w, f->outputs);
        store(f, b, f->probe + STRIDE, MG_STATES, f->job.rates);
        store(f, b, f->outputs, MG_OUTPUT_COUNT, f->job.outputs);
    }
    return 1;
}

/* It tries the low `order` first. */
static int carry(follower *f, bundle *b, double to, int order, int full_order) {
    f->w.p = b->p, f->w.constants = b->constants;
    b->spare_steps += STEPS_PER_STEP;
    double t = f->t;
    do {
        const double unit = to == t ? 1 : to - t;
        EACH_STATE(i) f->series[i] = b->y[i];
        if (b->spare_steps-- == 0 || !expand(f, f->series, t, order, unit))
            return 0;
        const double allowed = allowed_step(f, b, order, unit);
        if (isnan(allowed))
            return 0;
        if (allowed < 1 && order < full_order)
            return carry(f, b, to, full_order, full_order);
        const double end = allowed >= 1 || t == to ? to : t + unit / ceil(1 / allowed);
        sum_series(f, order, (end - t) / unit, b->y, b->rate);
        EACH_STATE(i) b->rate[i] *= 1 / unit;
        b->length = fabs(end - t);
        if (!take_samples(f, b, order, t, end, unit))
            return 0;
        t = end;
    } while (t != to);
    return 1;
}

/* Modified Gram-Schmidt, to the length that the job gives. Adds up the logs of the stretches.
 * Returns whether those were near enough to each other for every direction to keep its digits. */
static int orthonormalise(follower *f) {
    const double length = f->job.length;
    double least = 1, most = 1;
    for (int direction = 0; direction < f->job.directions; direction++) {
        const int own = direction / MG_SIMD_WIDTH, lane = direction % MG_SIMD_WIDTH;
        double column[MG_STATES], rate[MG_STATES], squared = 0;
        EACH_STATE(i) {
            column[i] = f->bundles[own].y[i].tangent[lane], rate[i] = f->bundles[own].rate[i][lane];
            squared += column[i] * column[i];
        }
        const double stretch = sqrt(squared) / length, reciprocal = 1 / squared;
        f->job.growth[direction] += log(stretch);
        least = stretch > least ? least : stretch, most = stretch < most ? most : stretch;
        if (!(most < WIDEST_STRETCH * least))
            return 0;
        for (bundle *b = f->bundles + own; b < f->bundles + f->bundle_count; b++) {
            mg_simd part = {0}, index = {0};
            EACH_STATE(i) part += column[i] * b->y[i].tangent;
            MG_UNROLLED for (int each = 0; each < MG_SIMD_WIDTH; each++) index[each] = each;
            index += (double)((b - f->bundles) * MG_SIMD_WIDTH - direction);
            const mg_simd zero = {0}, keep = mg_choose(index == 0, zero + 1 / stretch, zero + 1);
            part = mg_choose(index > 0, part * reciprocal, zero);
            EACH_STATE(i) {
                b->y[i].tangent = b->y[i].tangent * keep - part * column[i];
                b->rate[i] = b->rate[i] * keep - part * rate[i];
            }
        }
    }
    return 1;
}

/* The terms fall off faster over a step that was cut short. Two more are kept, to judge it by. */
static int order_for(const follower *f, int order, double step_part) {
    const double digits = log(f->job.rtol),
                 needed =
                     step_part < 1 ? 2 + order * digits / (digits + order * log(step_part)) : order;
    return needed > 2 && needed < order ? (int)ceil(needed) : order;
}

static int follow(void *self, double t, const double *y, int order, double step_part) {
    follower *f = self;
    for (bundle *b = f->bundles; b < f->bundles + f->bundle_count; b++) {
        if (!carry(f, b, t, order_for(f, order, step_part), order))
            return 0;
        EACH_STATE(i) {
            const double tolerance = atol_of(f, i) + (f->job.rtol + ROUNDING) * fabs(y[i]);
            if (!(fabs(b->y[i].value - y[i]) <= GROSS_MISS * tolerance))
                return 0;
            b->y[i].value = y[i];
        }
    }
    f->t = t;
    return !f->job.growth || orthonormalise(f);
}

/* Reads the bundle's tangents of one number from an array [direction][count]. */
static mg_simd gather(const follower *f, const bundle *b, const double *from, int count) {
    const int first = (int)(b - f->bundles) * MG_SIMD_WIDTH;
    mg_simd tangent = {0};
    for (int lane = 0; lane < MG_SIMD_WIDTH && first + lane < f->job.directions; lane++)
        tangent[lane] = from[(first + lane) * count];
    return tangent;
}

static void start_bundle(follower *f, bundle *b, const double *initial, const double *y) {
    const mg_tangent_job *job = &f->job;
    f->w.p = b->p, f->w.constants = b->constants;
    for (int i = 0; i < MG_PARAMS; i++)
        b->p[i] = mg_dual(job->p[i], gather(f, b, job->p_tangents + i, MG_PARAMS));
    mg_model_constants(&f->w);
    mg_model_start(&f->w, b->y, b->y, NULL);
    EACH_STATE(i) {
        if (!isnan(initial[i]))
            b->y[i].tangent = (mg_simd){0};
        b->y[i] = mg_dual(y[i], b->y[i].tangent + gather(f, b, job->y_tangents + i, MG_STATES));
    }
    b->spare_steps = SPARE_STEPS;
}

static void *create(const mg_tangent_job *job, double t, const double *initial, const double *y) {
    const int count = (job->directions + MG_SIMD_WIDTH - 1) / MG_SIMD_WIDTH;
    follower *f = calloc(1, sizeof *f + (size_t)count * sizeof(bundle));
    if (!f)
        return NULL;
    f->job = *job, f->t = t, f->bundle_count = count;
    f->w = (mg_work){.time = {mg_number(t), mg_number(0)},
                     .y = f->series,
                     .guard = f->guards,
                     .history = f->history,
                     .scratch = f->scratch,
                     .values = f->values,
                     .mass = f->mass,
                     .inverse = f->inverse,
                     .margin = f->margin,
                     .mode = f->mode,
                     .tables = job->tables};
    for (int i = 0; i < MG_SWITCHES; i++)
        f->first_mode[i] = NAN;
    for (int i = 0; i < count; i++)
        start_bundle(f, f->bundles + i, initial, y);
    return f;
}

static const mg_dual_lanes entry = {MG_ABI, create, follow, free};

const void *mg_entry(void) { return &entry; }
