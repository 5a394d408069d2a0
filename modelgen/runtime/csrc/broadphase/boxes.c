/* Boxes around the states that members of families depend on. A member that cannot touch within its
 * states' boxes sleeps, and is looked at again only when one of those is replaced. */
#include "broadphase.h"

#define BOX_SLACK 30.0 /* falls' distances around each box, to hold a pile's jitter */
#define BOX_MARGIN 200.0 /* tolerances: more than a touching gap, or a projection's change */
#define BOX_SPARE 0.125 /* of a box's width, for the terms that its forecast leaves out */
#define STEPS_COVERED 6.0 /* usual steps: few flights between impacts are longer */
#define STEP_MEMORY 0.1 /* the weight of the last step in the usual one */
/* A box is made to last for this many times the length covered. */
#define LEAST_FORESIGHT 1.5
#define MOST_FORESIGHT 256.0
#define FORESIGHT_CHANGE 1.2
#define STEPS_PER_TUNING 32 /* between such changes */
#define OVERSIZED_BOX 8.0 /* times longer than it should last: steps have shrunk since */
#define AWAKE_COST 4.0 /* of keeping a member awake for a step, over that of looking at one */

/* Adds a member to the users of each box that it watches. The first pass only counts them. */
static void enlist(mg_run *run, mg_member member, bool is_counting) {
    mg_boxes *b = run->boxes;
    const mg_family *family = &run->model->family[member.family];
    const int width = family->coordinates + family->speeds;
    for (int j = 0; j <= width; j++) {
        if (!(j < width ? family->watched >> j & 1 : (unsigned)family->watches_time))
            continue;
        const int box = j < width ? family->state[member.index * width + j] : run->model->states;
        if (is_counting)
            b->first_user[box]++;
        else
            b->users[--b->first_user[box]] = member;
    }
}

static void enlist_all(mg_run *run, bool is_counting) {
    for (int f = run->model->families - 1; f >= 0; f--)
        for (int i = run->model->family[f].members - 1; i >= 0; i--)
            enlist(run, (mg_member){f, i}, is_counting);
}

mg_status mg_lay_out_boxes(mg_run *run) {
    const mg_model *m = run->model;
    TAKE(run->boxes, 1);
    mg_boxes *b = run->boxes;
    TAKE(b->box, m->states + 1);
    TAKE(b->expiry, m->states + 1);
    TAKE(b->made_at, m->states + 1);
    TAKE(b->first_user, m->states + 2);
    TAKE(b->listed_at, m->families);
    int members = 0;
    for (int f = 0; f < m->families; f++) {
        TAKE(b->listed_at[f], m->family[f].members);
        members += m->family[f].members;
    }
    TAKE(b->due, members);
    enlist_all(run, true);
    for (int i = 0; i <= m->states; i++)
        b->first_user[i + 1] += b->first_user[i];
    TAKE(b->users, b->first_user[m->states]);
    enlist_all(run, false);
    return MG_OK;
}

void mg_restart_boxes(mg_run *run) {
    mg_boxes *b = run->boxes;
    b->slack = b->usual_step = b->excess_work = b->steps = 0;
    b->foresight = STEPS_COVERED;
    mg_forget_boxes(run);
}

void mg_forget_boxes(mg_run *run) {
    for (int i = 0; run->slots && i <= run->model->states; i++)
        run->boxes->box[i] = (mg_interval){INFINITY, -INFINITY};
}

/* The range of a polynomial from 0 to `length`. Its coefficients are `stride` apart. */
static mg_interval range_of(const mg_real *c, int stride, int order, double length) {
    double low = 0, high = 0;
    for (int k = order; k >= 0; k--) {
        low = smaller(low, 0) * length + mg_value(c[k * stride]);
        high = larger(high, 0) * length + mg_value(c[k * stride]);
    }
    return (mg_interval){low, high};
}

static void list_users(mg_boxes *b, int box) {
    for (int u = b->first_user[box]; u < b->first_user[box + 1]; u++) {
        const mg_member member = b->users[u];
        if (b->listed_at[member.family][member.index] == b->round)
            continue;
        b->listed_at[member.family][member.index] = b->round;
        b->due[b->due_count++] = member;
    }
}

void mg_move_boxes(mg_run *run, const mg_expansion *f, int order, double length) {
    const mg_model *m = run->model;
    mg_boxes *b = run->boxes;
    const double t = time_of(f), elapsed = fabs(t - run->start), unit = fabs(f->unit),
                 further = length * b->foresight;
    const mg_real clock[3] = {t, f->unit, 0};
    b->due_count = 0;
    b->round++;
    for (int i = 0; i <= m->states; i++) {
        if (b->first_user[i] == b->first_user[i + 1])
            continue;
        const bool is_time = i == m->states;
        const mg_real *c = is_time ? clock : f->w.y + i;
        const int stride = is_time ? 1 : MG_PAD(m->states), first_terms = order < 2 ? order : 2;
        const mg_interval needed = range_of(c, stride, is_time ? first_terms : order, length);
        /* Projection may move the state a little, and a contact touches within its error. */
        const double error = is_time ? ROUNDING * fabs(t) : mg_allowance(run, f, i, run->rtol),
                     margin = b->slack + BOX_MARGIN * error;
        const double left = (b->expiry[i] - elapsed) / unit;
        /* One that is less than half motion, and otherwise slack, would only be made again. */
        const bool is_least = (b->box[i].high - b->box[i].low) / 2 < 2 * BOX_SLACK * b->slack;
        const bool timely = !order || is_least || b->made_at[i] == run->report.steps ||
                            (left >= length && left <= OVERSIZED_BOX * further);
        if (timely && needed.low - margin >= b->box[i].low &&
            needed.high + margin <= b->box[i].high)
            continue;
        const mg_interval likely = range_of(c, stride, first_terms, further);
        const double low = smaller(likely.low, needed.low), high = larger(likely.high, needed.high),
                     spare = 2 * margin + BOX_SLACK * b->slack + BOX_SPARE * (high - low);
        b->box[i] = (mg_interval){low - spare, high + spare};
        b->made_at[i] = run->report.steps;
        b->expiry[i] = elapsed + further * unit;
        list_users(b, i);
    }
    b->excess_work += b->due_count;
}

double mg_length_to_cover(const mg_run *run, double longest) {
    const double usual = run->boxes->usual_step / fabs(run->now->unit);
    return usual > 0 ? smaller(STEPS_COVERED * usual, longest) : longest;
}

void mg_tune_boxes(mg_run *run, double step, bool was_limited) {
    mg_boxes *b = run->boxes;
    b->usual_step += (step - b->usual_step) * (was_limited || !b->usual_step ? 1 : STEP_MEMORY);
    /* Larger boxes last longer, and keep more members awake. */
    b->excess_work -= AWAKE_COST * run->slots->awake;
    if (++b->steps % STEPS_PER_TUNING)
        return;
    b->foresight *= b->excess_work > 0 ? FORESIGHT_CHANGE : 1 / FORESIGHT_CHANGE;
    b->foresight = larger(smaller(b->foresight, MOST_FORESIGHT), LEAST_FORESIGHT);
    b->excess_work = 0;
}
