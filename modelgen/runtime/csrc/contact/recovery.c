/* What is done when modes change and the run makes no progress. Only this file escalates.
 *
 * A crossing changes its own contact. If anything then goes wrong at once, the modes of its whole
 * island are chosen together. If that fails or goes round in circles, or if friction jams or the
 * steps collapse, the island takes a bridge, without modes. A lone contact or a switch cannot,
 * so their crossings are taken late, and their impacts without rebound. At last the run fails. */
#include "contact.h"

#define PATIENCE 12 /* crossings at one instant that make a stall, or collapses in a row */
#define PATIENCE_PER_ROW 4 /* more, for each mode that can change */
#define LONGEST_STALL 60 /* times that, before the run fails */
#define MOST_CHOICES 4 /* futile ones, within an island's time scale */
#define JAMMING 1e-3 /* of its frictionless value: a determinant that is vanishing */

static int patience(const mg_run *run) {
    return PATIENCE +
           PATIENCE_PER_ROW * (run->active->count + run->model->switches + run->model->events);
}

bool mg_is_stalled(const mg_run *run) { return run->contacts->stalls >= patience(run); }

static bool is_hopeless(const mg_run *run) {
    return run->contacts->stalls > LONGEST_STALL * patience(run);
}

void mg_note_progress(mg_run *run) {
    run->contacts->stalls = 0;
    run->contacts->instant++;
}

mg_status mg_count_crossing(mg_run *run, const mg_crossing *x) {
    if (run->contacts->stalls++ == 0)
        run->contacts->stalled_at = time_of(run->now);
    const int guard = x->trigger == BLEND ? switch_guard(run->model, x->index) : x->index;
    const bool is_switch = x->trigger == GUARD && guard >= switch_guard(run->model, 0) &&
                           guard < run->model->free_guards;
    if (is_switch && x->at == 0 && mg_is_stalled(run) && mg_lacks_size(run->now, guard))
        mg_size_unmoved(run);
    return is_hopeless(run) ? fail(run, MG_CHATTER, guard, 0) : MG_OK;
}

/* Adds to an island's futile choices, which start afresh after its time scale. Returns them. */
static int count_choices(mg_run *run, mg_island island, int more) {
    const double now = time_of(run->now);
    struct mg_contact_history most = {.choices_at = now};
    EACH_IN(c, island) {
        if (c->past.choices > most.choices && fabs(now - c->past.choices_at) <= c->past.time_scale)
            most = c->past;
    }
    EACH_IN(c, island) {
        c->past.choices = most.choices + more;
        c->past.choices_at = most.choices_at;
    }
    return most.choices + more;
}

static mg_status bridge_over(mg_run *run, int contact, bool *done) {
    TRY(mg_start_bridge(run, contact, done));
    const mg_island island = mg_island_of(run, contact);
    count_choices(run, island, *done ? -count_choices(run, island, 0) : 0);
    return MG_OK;
}

mg_status mg_change_contact(mg_run *run, const mg_crossing *x) {
    const int contact = mg_contact_of(run, x);
    const mg_contact *c = contact_at(run, contact);
    const bool is_gap = mg_is_gap(run, x), is_futile = x->at == 0 || (x->grazed && !is_gap);
    if (x->trigger == BREAKAWAY) {
        mg_break_loose(run, x);
        return MG_OK;
    }
    if (is_gap && c->state == OPEN && !is_futile && !x->grazed && !run->active->bridging_count)
        return mg_make_jump(run, &(mg_jump){.crossing = x});
    TRY(mg_find_touching(run, is_gap || x->trigger == BRIDGE_END ? contact : -1));
    const mg_island island = mg_island_of(run, contact);
    const bool was_bridging = mg_is_bridging(run, island);
    /* A bridge that is cut short has made progress too, if it has outlasted the shortest. */
    if (c->is_bridging && is_gap &&
        time_of(run->now) > c->bridge_end - c->past.bridge + c->past.time_scale)
        mg_note_progress(run);
    TRY(mg_end_bridge(run, island, x->trigger == BRIDGE_END));
    if (x->trigger == BRIDGE_END) {
        mg_relax_sharing(run, island);
        return MG_OK;
    }
    bool done = false;
    /* A body can also rock from foot to foot without end, by hops within the gaps' errors. */
    const bool rocks = is_gap && x->at > 0 && mg_is_stalled(run) && !MG_IS_DUAL;
    if ((count_choices(run, island, is_futile) > MOST_CHOICES || rocks) &&
        (x->at == 0 || x->grazed))
        TRY(bridge_over(run, contact, &done));
    if (!is_futile && (x->trigger == FRICTION_CONE || x->trigger == NORMAL_FORCE))
        TRY(mg_review_modes(run, x, island, &done));
    if (!done && x->trigger == FRICTION_CONE && is_round(c))
        TRY(mg_share_friction(run, x, mg_island_of(run, contact), &done));
    if (!done && x->at == 0 && !was_bridging) {
        const mg_status status = mg_choose_together(run, x, mg_island_of(run, contact), &done);
        TRY(status == MG_CONTACTS_UNSOLVED ? bridge_over(run, contact, &done) : status);
    }
    return done ? MG_OK : mg_follow_crossing(run, x, mg_island_of(run, contact));
}

/* The gaps of the contacts that must close again will cross at once, and so be chosen anew. */
static void open_slipping_contacts(mg_run *run, mg_island island) {
    EACH_IN(c, island) {
        c->state = slips(c) ? OPEN : c->state;
        c->past.jammed_at = run->contacts->instant;
    }
    mg_prescribe_forces(run, island, false);
    mg_update_rows(run);
}

/* A lone slipping contact that can neither hold nor lift off is Painleve's paradox. Several may
 * have lawful forces though their determinant is negative, but not where it vanishes. */
static mg_status unjam(mg_run *run, int contact, bool is_singular) {
    const mg_contact *c = contact_at(run, contact);
    const double determinant = mg_friction_determinant(run, run->now, c->normal_row);
    if (determinant > WEDGE_ANGLE)
        return MG_OK;
    TRY(mg_find_touching(run, -1));
    const mg_island island = mg_island_of(run, contact);
    int closed = 0;
    EACH_IN(other, island) closed += holds(other);
    const bool is_again = c->past.jammed_at == run->contacts->instant,
               is_paradox = closed == 1 && determinant <= 0 && mg_has_slip(run, c);
    if (!is_paradox && determinant < -WEDGE_ANGLE)
        return MG_OK;
    run->contacts->stalls++;
    FAIL_IF(is_paradox ? is_again : is_hopeless(run), MG_PAINLEVE, contact, 0);
    bool done = false;
    if (is_again)
        TRY(bridge_over(run, contact, &done));
    if (!done && (!is_again || is_singular))
        open_slipping_contacts(run, mg_island_of(run, contact));
    return MG_OK;
}

mg_status mg_avoid_jam(mg_run *run, mg_status status) {
    if (status == MG_OK ? !run->now->may_jam : status != MG_SINGULAR_MASS)
        return status;
    const int culprit = run->report.culprit;
    run->active->is_expanded = true;
    for (int i = 0; i < run->model->contacts && run->active->is_expanded; i++)
        TRY(slips(contact_at(run, i)) ? unjam(run, i, status != MG_OK) : MG_OK);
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
        if (holds(contact_at(run, i)))
            TRY(bridge_over(run, i, &done));
        *recovered |= done;
    }
    for (int i = 0; !*recovered && i < run->model->contacts; i++) {
        const int row = contact_at(run, i)->normal_row;
        if (slips(contact_at(run, i)))
            FAIL_IF(fabs(mg_friction_determinant(run, run->now, row)) < JAMMING, MG_PAINLEVE, i, 0);
    }
    return MG_OK;
}
