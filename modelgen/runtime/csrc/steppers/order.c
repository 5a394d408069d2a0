/* The order of the series. It starts at the best one for a motion with a pole, -log(rtol) / 2, and
 * then follows the cost: series of sines repay more terms, and steps cut by events fewer. */
#include "taylor.h"

#define LOWEST_ORDER 5 /* which it never starts at */
#define FEWER_ORDERS 4 /* how far it may fall below the first */
#define ORDER_CHANGE 2 /* at once, since a series may have only odd or only even terms */
#define WORTH_A_CHANGE 0.03 /* the gain from the last two orders at which two more are tried */
#define FINEST_RTOL 5e-14 /* below this it is fixed: a long step's cancellation would show */
/* Costs, in the units of STEP_COST. */
#define VALUE_COST 4.0
#define SERIES_COST 2.0 /* of a state or a guard, for each order */
#define SOLVE_COST 60.0 /* of a speed or an active row, for each order */
#define GUARD_COST 50.0
#define SUM_COST 0.25 /* for each order squared */

void mg_choose_order(mg_run *run, double tolerance) {
    mg_taylor *taylor = run->steppers->taylor;
    const int usual = smaller(larger(ceil(1 - log(tolerance) / 2), LOWEST_ORDER + 1), MG_MAX_ORDER);
    /* Singular positions are crossed at a low order, so constraints keep to short steps. */
    const bool is_fine = tolerance < FINEST_RTOL, may_rise = !run->model->constraints && !is_fine;
    run->report.order = usual;
    taylor->lowest_order = is_fine ? usual : (int)larger(usual - FEWER_ORDERS, LOWEST_ORDER);
    taylor->highest_order = may_rise ? (int)smaller(2 * usual, MG_MAX_ORDER) : usual;
    taylor->step_use = taylor->order_gain = 0;
}

double mg_step_cost(const mg_run *run, int order) {
    const mg_model *m = run->model;
    const mg_series_size *size = run->active->count ? &m->held_size : &m->free_size;
    const double n = m->speeds, rows = run->active->count;
    const bool inverts = m->series_needs_inverse && !m->mass_is_constant;
    const double solving = rows ? SOLVE_COST * order * (n + rows) : inverts * n * n * n / 2;
    return STEP_COST + GUARD_COST * m->free_guards + VALUE_COST * m->value_count + solving +
           order * (size->operations + SERIES_COST * (m->states + m->free_guards) +
                    SUM_COST * order * size->sums);
}

/* Compares the present order with the one below it, on the series just used. */
void mg_review_order(mg_run *run) {
    mg_taylor *taylor = run->steppers->taylor;
    const int order = run->now->order;
    const double use = taylor->step_use / STEPS_PER_ORDER,
                 longer = run->now->natural / mg_natural_step(run, run->now, order - ORDER_CHANGE);
    taylor->step_use = 0;
    if (order != run->report.order || !(longer > 0 && longer < INFINITY))
        return;
    /* Only the part of a step that was used would have taken more steps. */
    const double cheaper = mg_step_cost(run, order - ORDER_CHANGE) / mg_step_cost(run, order);
    const double gain = (1 + use * (smaller(longer, 2) - 1)) * cheaper - 1;
    taylor->order_gain = (taylor->order_gain + gain) / 2;
    const int way = (taylor->order_gain > WORTH_A_CHANGE) - (taylor->order_gain < 0);
    const int wanted = order + way * ORDER_CHANGE;
    if (wanted >= taylor->lowest_order && wanted <= taylor->highest_order)
        run->report.order = wanted;
}
