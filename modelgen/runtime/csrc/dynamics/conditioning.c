/* Notices where rounding, and not the tolerance, may decide a run's answer. */
#include "dynamics.h"

#define HALTING 0.2 /* of each speed's largest so far */
#define DOUBTFUL_PIVOT 0.01 /* of its largest: a halt here may end on either branch */
#define BRANCH_LOSS 1e-3 /* of the speeds, by a bound that overstates it: more fails the run */
#define STEPS_PER_MASS_CHECK 64
#define MOST_CHECKED_SPEEDS 64 /* beyond these the check would cost too much */
#define DOUBTFUL_LOSS 1e3 /* times rtol: rounding that the masses magnify to this is told of, */
#define SMALLEST_LOSS 1e-8 /* if it is also above this */
#define RUINOUS_LOSS 1e-5 /* and above this too, it fails the run */
#define CRAWL 1e-5 /* of the time so far: less progress than this between checks is a crawl */
#define CRAWLING_CHECKS 128 /* in a row, at a doubtful mass matrix, before the run fails */

static void doubt(mg_run *run, mg_doubt kind, int culprit, double t) {
    if (run->report.doubt == MG_NO_DOUBT)
        run->report.doubt = kind, run->report.doubted = culprit, run->report.doubt_time = t;
}

/* Of the mechanism that has the weakest row. */
static bool is_halting(const mg_run *run) {
    const mg_row G = mg_row_of(run, run->now, run->now->weakest_row);
    const mg_island speeds =
        mg_island_at(&run->dynamics->mechanisms, G.count ? mg_mechanism_of(run, *G.column) : 0);
    for (const int *j = speeds.member; j < speeds.member + speeds.count; j++) {
        const int i = run->model->speed_state[*j];
        const double peak = larger(-run->report.lowest[i], run->report.highest[i]);
        if (mg_size(run->now->w.y[i]) > HALTING * peak + run->atol[i])
            return false;
    }
    return true;
}

/* Only its speed carries a mechanism through a singular position on the right branch. */
static void watch_branch(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    const mg_expansion *f = run->now;
    if (run->active->count > run->model->constraints)
        return;
    if (f->rank > d->halt.rank && d->halt.rank >= 0)
        doubt(run, MG_DOUBT_BRANCH, f->weakest_row, d->halt.rank_time);
    if (d->halt.rank < 0)
        d->halt.rank = f->rank, d->halt.rank_time = time_of(f);
    if (f->pivot < d->halt.pivot && is_halting(run))
        d->halt.pivot = f->pivot, d->halt.row = f->weakest_row, d->halt.time = time_of(f);
    if (d->halt.pivot < DOUBTFUL_PIVOT * d->largest_pivot)
        doubt(run, MG_DOUBT_BRANCH, d->halt.row, d->halt.time);
}

/* About the condition number of the present mass matrix, scaled; or 1 if that is not checked. */
static double mass_condition(mg_run *run, int *worst) {
    const mg_model *m = run->model;
    mg_expansion *f = run->now;
    *worst = 0;
    if (m->mass_is_constant || m->constraints || m->speeds < 2 || m->speeds > MOST_CHECKED_SPEEDS)
        return 1;
    const int culprit = run->report.culprit;
    const mg_status status = mg_compute_inverse(run, f);
    run->report.culprit = culprit;
    double condition = 1;
    for (int j = 0; j < m->speeds && status == MG_OK; j++) {
        const int diagonal = j * (MG_PAD(m->speeds) + 1);
        const double product = mg_size(f->w.mass[diagonal] * f->w.inverse[diagonal]);
        if (product > condition)
            condition = product, *worst = j;
    }
    return condition;
}

mg_status mg_blame_mass(mg_run *run) {
    int worst;
    FAIL_IF(ROUNDING * mass_condition(run, &worst) > RUINOUS_LOSS, MG_NEARLY_SINGULAR, worst, 0);
    return MG_OK;
}

static mg_status watch_mass(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    const double t = time_of(run->now);
    int worst;
    const double lost = DBL_EPSILON * mass_condition(run, &worst);
    const bool is_doubtful = lost > larger(DOUBTFUL_LOSS * run->rtol, SMALLEST_LOSS);
    FAIL_IF(is_doubtful && lost > RUINOUS_LOSS, MG_NEARLY_SINGULAR, worst, 0);
    if (is_doubtful)
        doubt(run, MG_DOUBT_MASS, worst, t);
    const bool crawls = is_doubtful && fabs(t - d->crawl.time) < CRAWL * fabs(t - run->start);
    d->crawl.count = crawls ? d->crawl.count + 1 : 0, d->crawl.time = t;
    return d->crawl.count < CRAWLING_CHECKS ? MG_OK : fail(run, MG_NEARLY_SINGULAR, worst, 0);
}

/* A step from too near a singular position could leave it along either branch. The pivot tells
 * how near that is only once the rows' usual lengths are known. */
static mg_status watch_speeds(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    const bool is_far = d->knows_rows && run->now->pivot > DOUBTFUL_PIVOT * d->largest_pivot;
    d->knows_rows = true;
    FAIL_IF(!is_far && mg_speeds_lost_to_rounding(run, run->now) > BRANCH_LOSS, MG_TOGGLE,
            run->now->weakest_row, 0);
    return MG_OK;
}

mg_status mg_watch_rounding(mg_run *run) {
    if (run->model->constraints) {
        watch_branch(run);
        TRY(run->now->is_mean ? MG_OK : watch_speeds(run));
    }
    return (run->report.steps + 1) % STEPS_PER_MASS_CHECK ? MG_OK : watch_mass(run);
}

void mg_restart_conditioning(mg_run *run) {
    mg_dynamics *d = run->dynamics;
    run->report.doubt = MG_NO_DOUBT;
    d->crawl.time = run->start, d->crawl.count = 0;
}
