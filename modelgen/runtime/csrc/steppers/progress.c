/* Notices steps that are too short for the run ever to end, and says why. */
#include "taylor.h"

#define STIFF_TERM 1e3 /* tolerances: with smaller third-order terms, accuracy is not the limit */
#define CREEPING 100.0 /* over sqrt(rtol), in tolerances: switching that moves less is chatter */

double mg_steps_to_go(const mg_run *run, double to, double step) {
    return isinf(to) ? (double)run->report.steps : fabs(to - time_of(run->now)) / step;
}

double mg_largest_term(const mg_run *run, int k, double length) {
    const mg_work *w = &run->now->w;
    const int n = run->model->states;
    double largest = 0;
    for (int i = 0; i < n; i++)
        largest = larger(mg_size(w->y[k * MG_PAD(n) + i]) / w->tolerance[i], largest);
    return largest * pow(length, k);
}

bool mg_is_limited_by_states(const mg_run *run, double length) {
    const mg_expansion *f = run->now;
    const mg_tail tail = run->model->tail(&f->w, f->order, 0);
    return length > STEP_SAFETY * mg_step_within(tail, f->order) / 2;
}

/* Steps are failing. Gives MG_OK unless a singular position or mass matrix is why. */
static mg_status blame_singularity(mg_run *run) {
    FAIL_IF(mg_is_at_toggle(run), MG_TOGGLE, run->now->weakest_row, 0);
    return mg_blame_mass(run);
}

mg_status mg_review_progress(mg_run *run, double length, double to) {
    mg_taylor *taylor = run->steppers->taylor;
    const mg_expansion *f = run->now;
    const double step = fabs(time_of(f) - taylor->review.time) / STEPS_PER_REVIEW,
                 to_go = mg_steps_to_go(run, to, step);
    taylor->review.time = time_of(f);
    const double third = mg_largest_term(run, 3, length);
    const bool is_stiff = length > f->natural / 2 &&
                          third < smaller(STIFF_TERM, STIFF_PART / run->rtol) &&
                          !run->model->is_linkage && mg_is_limited_by_states(run, length) &&
                          run->report.steps >= taylor->review.excused_until;
    double moved = 0;
    for (int i = 0; i < run->model->states; i++)
        moved = larger(mg_size(rates_of(run, f)[i]) * length / mg_allowance(run, f, i, run->rtol),
                       moved);
    /* An impact may well turn a switch back, as in a pile that settles, so each excuses one. */
    const long long troubles =
        run->report.rejected + run->events->futile_flips - run->contacts->impacts;
    const bool chatters =
        troubles - taylor->review.troubles > CHATTER_TROUBLES && moved < CREEPING / sqrt(run->rtol);
    taylor->review.troubles = troubles;
    const bool is_slow = (is_stiff && to_go > STIFF_STEPS) || (chatters && to_go > CHATTER_STEPS);
    taylor->review.slow = is_slow ? taylor->review.slow + 1 : 0;
    if (taylor->review.slow < STIFF_REVIEWS)
        return MG_OK;
    TRY(blame_singularity(run));
    FAIL_IF(chatters && run->events->futile_flips, MG_CHATTER, run->events->last_flipped, 0);
    return fail(run, chatters ? MG_ROUGH : MG_STIFF, 0, step);
}

mg_status mg_explain_collapse(mg_run *run, mg_status last) {
    mg_taylor *taylor = run->steppers->taylor;
    FAIL_IF(mg_is_at_toggle(run), MG_TOGGLE, run->now->weakest_row, 0);
    bool recovered;
    TRY(mg_recover_from_collapse(run, &recovered));
    if (recovered) {
        taylor->step_limit = taylor->tiny_steps = 0;
        return MG_OK;
    }
    return last == MG_OK ? mg_explain_blow_up(run) : last;
}

mg_status mg_explain_blow_up(mg_run *run) {
    const mg_expansion *f = run->now;
    TRY(blame_singularity(run));
    int wildest = 0;
    const mg_real *rate = rates_of(run, f);
    for (int i = 1; i < run->model->states; i++) {
        if (mg_size(rate[i] / f->w.tolerance[i]) > mg_size(rate[wildest] / f->w.tolerance[wildest]))
            wildest = i;
    }
    return fail(run, MG_STEP_TOO_SMALL, wildest, mg_value(f->w.y[wildest]));
}
