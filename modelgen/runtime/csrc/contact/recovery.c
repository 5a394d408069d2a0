/* What is done when modes change and the run makes no progress. Only this file escalates.
 *
 * A crossing changes its own contact. If anything then goes wrong at once, the modes of its whole
 * island are chosen together. If that fails or goes round in circles, or if friction jams or the
 * steps collapse, the island takes a time step without modes. A lone contact or a switch cannot,
 * so their crossings are retried in another order and with wider errors. At last the run fails. */
#include "contact.h"

#define PATIENCE 12 /* crossings at one instant for each retry level, or collapses in a row */
#define PATIENCE_PER_ROW 4 /* more, for each mode that can change */
#define ROUNDS_OF_PATIENCE 60 /* the retry level above which the run fails */
#define MOST_CHOICES 4 /* futile ones, within an island's time scale */
#define JAMMING 1e-3 /* of its frictionless value: a determinant that is vanishing */

int mg_retry_level(const mg_run *run) {
    const int stalls = run->contacts->stalls;
    if (stalls < PATIENCE)
        return 0;
    const int changeable = run->active->count + run->model->switches + run->model->events;
    return stalls / (PATIENCE + PATIENCE_PER_ROW * changeable);
}

void mg_note_progress(mg_run *run) {
    run->contacts->stalls = 0;
    run->contacts->instant++;
}

mg_status mg_count_crossing(mg_run *run, const mg_crossing *x, bool is_of_contact) {
    mg_contacts *contacts = run->contacts;
    if (contacts->stalls++ == 0)
        contacts->stalled_at = time_of(run->now);
    if (mg_retry_level(run) <= ROUNDS_OF_PATIENCE)
        return MG_OK;
    /* Contacts that rattle within their errors while time passes are only slow. */
    if (!is_of_contact || !(fabs(time_of(run->now) - contacts->stalled_at) > SHORTEST_WINDOW * run->typical_step))
        return fail(run, MG_CHATTER, x->trigger == BLEND ? switch_guard(run->model, x->index) : x->index, 0);
    mg_note_progress(run);
    return MG_OK;
}

/* Adds to an island's futile choices, which start afresh after its time scale. Returns them. */
static int count_choices(mg_run *run, mg_island island, int more) {
    const double now = time_of(run->now);
    struct mg_contact_history most = {.choices_since = now};
    for (int k = 0; k < island.count; k++) {
        const struct mg_contact_history *past = &run->active->contact[island.member[k]].past;
        if (past->choices > most.choices && fabs(now - past->choices_since) <= past->time_scale)
            most = *past;
    }
    for (int k = 0; k < island.count; k++) {
        run->active->contact[island.member[k]].past.choices = most.choices + more;
        run->active->contact[island.member[k]].past.choices_since = most.choices_since;
    }
    return most.choices + more;
}

static mg_status step_over(mg_run *run, int contact, bool *done) {
    TRY(mg_start_time_step(run, contact, done));
    const mg_island island = mg_island_of(run, contact);
    count_choices(run, island, *done ? -count_choices(run, island, 0) : 0);
    return MG_OK;
}

mg_status mg_change_contact(mg_run *run, const mg_crossing *x) {
    const int contact = mg_contact_of(run, x);
    const mg_contact *c = &run->active->contact[contact];
    const bool is_gap = mg_is_gap(run, x), is_futile = x->at == 0 || (x->grazed && !is_gap);
    if (is_gap && c->state == OPEN && !is_futile && !x->grazed && !run->active->stepping_count)
        return mg_make_jump(run, &(mg_jump){.crossing = x});
    TRY(mg_find_touching(run, is_gap || x->trigger == STEP_END ? contact : -1));
    const mg_island island = mg_island_of(run, contact);
    const bool was_stepping = mg_is_stepping(run, island);
    TRY(mg_end_time_step(run, island, x->trigger == STEP_END));
    if (x->trigger == STEP_END)
        return MG_OK;
    bool done = false;
    if (count_choices(run, island, is_futile) > MOST_CHOICES && (x->at == 0 || x->grazed))
        TRY(step_over(run, contact, &done));
    if (!done && x->trigger == FRICTION_CONE && is_round(c))
        TRY(mg_share_friction(run, x, mg_island_of(run, contact), &done));
    if (!done && x->at == 0 && !was_stepping) {
        const mg_status status = mg_choose_together(run, x, mg_island_of(run, contact), &done);
        TRY(status == MG_CONTACTS_UNSOLVED ? step_over(run, contact, &done) : status);
    }
    mg_crossing retried = *x;
    retried.is_retried = mg_retry_level(run) > 0;
    return done ? MG_OK : mg_follow_crossing(run, &retried, mg_island_of(run, contact));
}

/* The gaps of the contacts that must close again will cross at once, and so be chosen anew. */
static void open_slipping_contacts(mg_run *run, mg_island island) {
    for (int k = 0; k < island.count; k++) {
        mg_contact *c = &run->active->contact[island.member[k]];
        c->state = rubs(c) && c->slip ? OPEN : c->state;
        c->past.jammed_at = run->contacts->instant;
    }
    mg_prescribe_forces(run, island, false);
    mg_update_rows(run);
}

/* A lone slipping contact that can neither hold nor lift off is Painleve's paradox. Several may
 * have lawful forces though their determinant is negative, but not where it vanishes. */
static mg_status unjam(mg_run *run, int contact, bool is_singular) {
    const mg_contact *c = &run->active->contact[contact];
    const double determinant = mg_friction_determinant(run, run->now, c->normal_row);
    if (determinant > WEDGE_ANGLE)
        return MG_OK;
    TRY(mg_find_touching(run, -1));
    const mg_island island = mg_island_of(run, contact);
    int closed = 0;
    for (int k = 0; k < island.count; k++)
        closed += holds(&run->active->contact[island.member[k]]);
    const bool is_again = c->past.jammed_at == run->contacts->instant,
               is_paradox = closed == 1 && determinant <= 0 && mg_has_slip(run, c);
    if (!is_paradox && determinant < -WEDGE_ANGLE)
        return MG_OK;
    run->contacts->stalls++;
    if (is_paradox ? is_again : mg_retry_level(run) > ROUNDS_OF_PATIENCE)
        return fail(run, MG_PAINLEVE, contact, 0);
    bool done = false;
    if (is_again)
        TRY(step_over(run, contact, &done));
    if (!done && (!is_again || is_singular))
        open_slipping_contacts(run, mg_island_of(run, contact));
    return MG_OK;
}

static bool slips(const mg_run *run, int contact) {
    return rubs(&run->active->contact[contact]) && run->active->contact[contact].slip;
}

mg_status mg_avoid_jam(mg_run *run, mg_status status) {
    if (status == MG_OK ? !run->now->may_jam : status != MG_SINGULAR_MASS)
        return status;
    const int culprit = run->report.culprit;
    run->active->is_expanded = true;
    for (int i = 0; i < run->model->contacts && run->active->is_expanded; i++)
        TRY(slips(run, i) ? unjam(run, i, status != MG_OK) : MG_OK);
    if (!run->active->is_expanded || status == MG_OK)
        return MG_OK;
    run->active->is_expanded = false;
    return fail(run, status, culprit, 0);
}

mg_status mg_recover_from_collapse(mg_run *run, bool *recovered) {
    if ((*recovered = run->contacts->collapses++ < PATIENCE && mg_force_switch(run)))
        return MG_OK;
    for (int i = 0; i < run->model->contacts; i++) {
        bool done = false;
        if (holds(&run->active->contact[i]))
            TRY(step_over(run, i, &done));
        *recovered |= done;
    }
    for (int i = 0; !*recovered && i < run->model->contacts; i++) {
        const int row = run->active->contact[i].normal_row;
        if (slips(run, i) && fabs(mg_friction_determinant(run, run->now, row)) < JAMMING)
            return fail(run, MG_PAINLEVE, i, 0);
    }
    return MG_OK;
}
