/* Taylor steps for a model without rows or switches, with one run in each SIMD lane.
 *
 * Each lane has steps of its own, and takes the next run when it is done, so a run's result does
 * not depend on its neighbours. A run that meets any trouble is left to the engine. The lanes also
 * evaluate the rates and their Jacobian at many points. */
#include <stdlib.h>

#include "batch.h"
#include "error_norms.h"
#include "tolerances.h"

#define STEPS_PER_LANE_LOOK 256 /* for stiffness, which is left to the engine's implicit steps */
#define LANE_RESTART 4.0 /* but only if the span is this many times what the engine must redo */
#define MAX_LANE_REJECTIONS 16 /* then the run is left to the engine */
#define STEPS_PER_LANE_REJECTION 8 /* one more is allowed for this many steps */
#define STRIDE MG_PAD(MG_STATES)
#define EACH_LANE(lane) for (int lane = 0; lane < MG_SIMD_WIDTH; lane++)

typedef struct {
    long long run; /* or -1 */
    long long steps, sampled;
    int rejections, is_new, arrives;
    double natural, step_limit;
} lane_state;

typedef struct {
    mg_real series[2][MG_ORDERS * STRIDE], slope[STRIDE], history[MG_ORDERS * MG_HISTORY_WIDTH + 1];
    mg_real p[MG_PARAMS + 1], constants[MG_CONSTANTS + 1], values[MG_VALUES + 1],
        scratch[MG_SCRATCH + 1];
    mg_real mass[MG_SPEEDS * MG_PAD(MG_SPEEDS) + 1], inverse[MG_SPEEDS * MG_PAD(MG_SPEEDS) + 1],
        margin[MG_SPEEDS + 1];
    mg_real floor[MG_STATES], tolerance[MG_STATES], newborn;
    mg_real guards[MG_ORDERS * MG_PAD(MG_GUARDS) + 1], denominator[MG_GUARDS + 1];
    mg_real unit; /* of `now` */
    mg_real *now;
    mg_wide time;
    mg_work next;
    lane_state lane[MG_SIMD_WIDTH];
    long long started;
    const mg_batch *batch;
} lanes;

static double horizon(const lanes *s, int lane, double t) {
    return ((t - s->time.high[lane]) - s->time.low[lane]) / s->unit[lane];
}

/* In units of `now`. A lane that is idle or new takes no step. */
static mg_real choose_steps(lanes *s) {
    mg_real length = {0};
    EACH_LANE(lane) {
        lane_state *l = &s->lane[lane];
        if (l->run < 0)
            continue;
        const double step_limit = l->step_limit / fabs(s->unit[lane]),
                     allowed = l->natural < step_limit ? l->natural : step_limit;
        const double left = horizon(s, lane, s->batch->t1);
        l->arrives = allowed >= left;
        length[lane] = l->arrives ? left : allowed;
    }
    return length;
}

/* Gives idle lanes their next runs. Returns whether any lane has one. */
static int refill(lanes *s, mg_real *unit) {
    const mg_batch *b = s->batch;
    int busy = 0, filled = 0;
    EACH_LANE(lane) {
        if (s->lane[lane].run < 0 && s->started < b->runs) {
            const long long run = s->started++;
            s->lane[lane] = (lane_state){.run = run, .is_new = filled = 1};
            double largest = 0;
            for (int i = 0; i < MG_STATES; i++) {
                s->next.y[i][lane] = b->y[run * MG_STATES + i];
                s->floor[i][lane] = SMALLEST_FLOOR;
                largest = fmax(fabs(s->next.y[i][lane]), largest);
            }
            s->newborn[lane] = mg_newborn_floor(largest);
            for (int i = 0; i < MG_PARAMS; i++)
                s->p[i][lane] = b->p[run * MG_PARAMS + i];
            s->next.time.high[lane] = b->t0, s->next.time.low[lane] = 0;
            (*unit)[lane] = FIRST_UNIT * (b->t1 - b->t0);
        }
        busy |= s->lane[lane].run >= 0;
    }
    if (filled)
        mg_model_constants(&s->next);
    return busy;
}

typedef struct {
    mg_real last, before_last, mismatch; /* in tolerances; `last` is NaN in a lane with trouble */
} verdict;

/* As dynamics/scales.c has it, but for the rounding: a run that this limits goes to the engine. */
static mg_real find_tolerance(lanes *s, int i, mg_real reach) {
    const mg_batch *b = s->batch;
    const mg_real *y = s->next.y + i, own = b->rtol * mg_size(*y);
    if (b->atol)
        return (s->floor[i] = mg_number(b->atol[i])) + own;
    mg_real terms = {0};
    for (int k = b->order / 2; k > 0; k--)
        terms = mg_max(mg_size(y[k * STRIDE]), terms) * reach;
    const mg_real least = mg_number(SMALLEST_FLOOR),
                  at_zero = mg_choose(terms == 0, least + s->newborn, least);
    s->floor[i] = mg_choose(own == 0, at_zero, mg_choose(own > s->floor[i], least, s->floor[i]));
    return s->floor[i] + mg_max(b->rtol * TERM_WEIGHT * terms, own);
}

static verdict expand(lanes *s, mg_real length, mg_real unit) {
    const mg_batch *b = s->batch;
    mg_work *w = &s->next;
    values(w);
    if (MG_NEEDS_INVERSE)
        mass(w), invert(w);
    free_series(w, b->order, unit);
    verdict v = {{0}, {0}, {0}};
    mg_real poison = {0};
    const mg_real ratio = s->unit / unit,
                  reach = mg_choose(length > 0, mg_number(1), mg_number(FIRST_STEP / FIRST_UNIT));
    const double per_change = ROUNDING + (b->atol ? 0 : TERM_WEIGHT * b->rtol);
    for (int i = 0; i < MG_STATES; i++) {
        const mg_real *y = w->y + i, fresh = y[STRIDE] * ratio;
        const mg_real allowed = s->floor[i] + per_change * length * mg_size(fresh) +
                                b->rtol * mg_max(mg_size(*y), mg_size(s->now[i])),
                      weight = 1 / (s->tolerance[i] = find_tolerance(s, i, reach));
        v.last = mg_max(mg_size(y[b->order * STRIDE]) * weight, v.last);
        v.before_last = mg_max(mg_size(y[(b->order - 1) * STRIDE]) * weight, v.before_last);
        v.mismatch = mg_max(mg_size(s->slope[i] - fresh) * length / allowed, v.mismatch);
        poison += 0 * (y[b->order * STRIDE] + y[(b->order - 1) * STRIDE] + y[STRIDE] + y[0]);
    }
    for (int i = 0; i < MG_SPEEDS; i++)
        poison = mg_choose(w->margin[i] > 0, poison, mg_number(NAN));
    /* The only guards are denominators. One that has changed its sign is the engine's affair. */
    for (int g = 0; g < MG_GUARDS; g++) {
        poison = mg_choose(w->guard[g] * s->denominator[g] * length < 0, mg_number(NAN), poison);
        s->denominator[g] = w->guard[g];
    }
    v.last += poison;
    return v;
}

static void take_samples(lanes *s, int lane, double length) {
    const mg_batch *b = s->batch;
    lane_state *l = &s->lane[lane];
    for (; l->sampled < b->sample_count; l->sampled++) {
        const double t = b->times[l->sampled], at = horizon(s, lane, t);
        if (at >= length && !l->arrives)
            break;
        double *y = b->samples + (l->run * b->sample_count + l->sampled) * MG_STATES;
        for (int i = 0; i < MG_STATES; i++)
            y[i] = t == b->t1 ? s->next.y[i][lane] : 0;
        for (int k = b->order; k >= 0 && t != b->t1; k--)
            for (int i = 0; i < MG_STATES; i++)
                y[i] = y[i] * at + s->now[k * STRIDE + i][lane];
    }
}

/* Puts the lane's present back where its future was. */
static void reject(lanes *s, int lane, double length, mg_real *unit) {
    lane_state *l = &s->lane[lane];
    for (int i = 0; i < (s->batch->order + 1) * STRIDE; i++)
        s->next.y[i][lane] = s->now[i][lane];
    s->next.time.high[lane] = s->time.high[lane], s->next.time.low[lane] = s->time.low[lane];
    (*unit)[lane] = s->unit[lane];
    l->step_limit = DEEPEST_CUT * length * fabs(s->unit[lane]);
    if (++l->rejections > MAX_LANE_REJECTIONS + l->steps / STEPS_PER_LANE_REJECTION)
        l->run = -1;
}

/* Whether the low terms show next to no motion over the step that the last terms allow. */
static int looks_stiff(const lanes *s, int lane, double natural) {
    const mg_batch *b = s->batch;
    int is_stiff = 1;
    for (int i = 0; i < MG_STATES; i++) {
        const double third = fabs(s->next.y[3 * STRIDE + i][lane]) * natural * natural * natural;
        is_stiff &= third < mg_stiff_term(b->rtol) * s->tolerance[i][lane];
    }
    return is_stiff;
}

static void accept(lanes *s, int lane, double length, double natural, double unit) {
    const mg_batch *b = s->batch;
    lane_state *l = &s->lane[lane];
    const double span = fabs(b->t1 - b->t0), elapsed = fabs(s->next.time.high[lane] - b->t0);
    l->natural = natural;
    if (l->is_new) {
        l->step_limit = mg_first_step(natural * unit, span);
    } else {
        take_samples(s, lane, length);
        l->step_limit = STEP_GROWTH * length * fabs(s->unit[lane]);
        l->steps++;
    }
    l->step_limit = l->step_limit < b->max_step ? l->step_limit : b->max_step;
    l->is_new = 0;
    if (l->arrives) {
        for (int i = 0; i < MG_STATES; i++)
            b->y[l->run * MG_STATES + i] = s->next.y[i][lane];
        b->steps[l->run] = l->steps;
    }
    /* So slow that it may be stiff, or about to blow up. */
    const int crawls =
        natural * unit < ROUNDING * elapsed ||
        (l->steps > STEPS_PER_REVIEW && (double)l->steps * span > STIFF_STEPS * elapsed);
    const int is_stiff = l->steps % STEPS_PER_LANE_LOOK == STEPS_PER_LANE_LOOK - 1 &&
                         span > LANE_RESTART * elapsed && looks_stiff(s, lane, natural);
    if (l->arrives || crawls || is_stiff)
        l->run = -1;
}

static void run_lanes(lanes *s) {
    const mg_batch *b = s->batch;
    while (!*b->cancelled) {
        const mg_real length = choose_steps(s);
        mg_real unit = mg_choose(length > 0, length * s->unit, s->unit);
        mg_horner(s->now, MG_STATES, b->order, length, s->next.y, s->slope);
        s->next.time = mg_wide_add(s->time, length * s->unit);
        if (!refill(s, &unit))
            return;
        const verdict v = expand(s, length, unit);
        EACH_LANE(lane) {
            if (s->lane[lane].run < 0)
                continue;
            const double natural =
                STEP_SAFETY *
                mg_step_within((mg_tail){v.last[lane], v.before_last[lane]}, b->order);
            if (isnan(natural))
                s->lane[lane].run = -1;
            else if (v.mismatch[lane] > END_CHECK && !s->lane[lane].is_new)
                reject(s, lane, length[lane], &unit);
            else
                accept(s, lane, length[lane], natural, fabs(unit[lane]));
        }
        mg_real *spare = s->now;
        s->now = s->next.y, s->next.y = spare;
        s->time = s->next.time, s->unit = unit;
    }
}

/* Lays out the lanes in zeroed memory, with room to align them. Windows has no aligned_alloc. */
static lanes *lay_out(char *memory) {
    lanes *s = (lanes *)(memory + 64 - (size_t)memory % 64);
    s->next = (mg_work){.y = s->series[1],
                        .guard = s->guards,
                        .history = s->history,
                        .scratch = s->scratch,
                        .p = s->p,
                        .constants = s->constants,
                        .values = s->values,
                        .mass = s->mass,
                        .inverse = s->inverse,
                        .margin = s->margin};
    return s;
}

static void run_batch(const mg_batch *batch) {
    char *memory = calloc(1, sizeof(lanes) + 64);
    if (!memory)
        return;
    lanes *s = lay_out(memory);
    s->batch = batch, s->now = s->series[0], s->unit = mg_number(1);
    EACH_LANE(lane) s->lane[lane].run = -1;
    run_lanes(s);
    free(memory);
}

/* The last pack of points overlaps the one before it. */
static int evaluate(const mg_points *points) {
    const long long count = points->count, last = count - MG_SIMD_WIDTH;
    const int is_jacobian = points->is_jacobian, columns = is_jacobian ? MG_STATES : 1;
    char *memory = last >= 0 && MG_COLOURS >= columns
                       ? calloc(1, sizeof(lanes) + 64 + columns * STRIDE * sizeof(mg_real))
                       : NULL;
    if (!memory)
        return 0;
    lanes *s = lay_out(memory);
    mg_work *w = &s->next;
    mg_real poison = {0}, *found = is_jacobian ? (mg_real *)(s + 1) : w->y + STRIDE;
    for (int i = 0; i < MG_PARAMS; i++)
        s->p[i] = mg_number(points->p[i]);
    mg_model_constants(w);
    for (long long next = 0; next < count; next += MG_SIMD_WIDTH) {
        const long long first = next < last ? next : last;
        w->time.high = MG_AT(points->t + first);
        for (int i = 0; i < MG_STATES; i++)
            w->y[i] = MG_AT(points->y + i * count + first);
        values(w);
        if (MG_NEEDS_INVERSE || (is_jacobian && MG_SPEEDS))
            mass(w), invert(w);
        free_series(w, 0, mg_number(1));
        if (is_jacobian)
            mg_model_jacobian(w, found), accelerate(w, found);
        for (int i = 0; i < MG_SPEEDS; i++)
            poison = mg_choose(w->margin[i] > 0, poison, mg_number(NAN));
        for (int i = 0; i < MG_STATES; i++) {
            mg_real sum = w->y[STRIDE + i];
            for (int j = 0; j < columns; j++)
                sum += MG_AT(points->out + (i * columns + j) * count + first) =
                    found[is_jacobian ? i * STRIDE + j : i];
            poison += 0 * sum;
        }
    }
    free(memory);
    return mg_total(poison) == 0;
}

static const mg_lanes entry = {MG_ABI, run_batch, evaluate};

const void *mg_entry(void) { return &entry; }
