/* Acts on a crossing: first the events that are due, then the contact or switch that crossed. */
#include "events.h"

mg_status mg_begin_motion(mg_run *run, bool has_sides) {
    const mg_model *m = run->model;
    for (int i = 0; m->contacts && !has_sides && i < m->switches; i++) {
        if (mg_is_undecided(run, run->now->w.mode, i) || is_stair(run, i))
            return MG_OK;
    }
    if (m->contacts)
        mg_excuse_leftovers(run);
    const mg_status status =
        m->contacts ? mg_make_jump(run, &(mg_jump){.is_general = true}) : MG_OK;
    run->contacts->is_starting = false;
    return status;
}

mg_status mg_decide_modes(mg_run *run, double window) {
    if (run->model->switches && (mg_decide_switches(run, window) || mg_arm_contacts(run)))
        return MG_OK;
    if (run->contacts->is_starting)
        return mg_begin_motion(run, true);
    if (run->model->events)
        mg_decide_events(run, window);
    return MG_OK;
}

static mg_status settle_after_jump(mg_run *run) {
    mg_forget_event_sides(run);
    if (!run->model->contacts || !run->contacts->has_jumped)
        return MG_OK;
    mg_refresh_switches(run);
    mg_turn_after_jump(run);
    return mg_meet_rows(run);
}

mg_status mg_impose(mg_run *run, const mg_real *y, const mg_real *p) {
    bool has_nan = false;
    run->events->changed_at = run->contacts->instant;
    for (int i = 0; i < run->model->states; i++)
        has_nan |= isnan(mg_value(y[i]));
    for (int i = 0; i < run->model->states; i++) {
        const bool is_named = has_nan ? !isnan(mg_value(y[i])) : y[i] != run->now->w.y[i];
        run->events->new_state[i] = is_named ? y[i] : UNSET;
    }
    TRY(mg_load_state(run, p));
    if (run->contacts->is_starting)
        TRY(mg_start_contacts(run, mg_tolerated_overlap(run)));
    if (run->contacts->has_jumped)
        TRY(mg_make_jump(run, &(mg_jump){.named = run->events->named}));
    return run->contacts->is_starting ? MG_OK : settle_after_jump(run);
}

/* Any jump that the new branch needs of the rows is made on the way to the next expansion. */
static mg_status cross_switch(mg_run *run, const mg_crossing *x) {
    bool reflected = false;
    if (run->events->sides && x->trigger == GUARD)
        TRY(mg_cross_discontinuity(run, x, &reflected));
    if (!reflected && is_held(run))
        mg_turn_simultaneous(run, x);
    return reflected ? MG_OK : mg_flip(run, x);
}

static mg_status hold_inputs(mg_run *run) {
    TRY(mg_retime(run, 0));
    for (int i = 0; i < run->model->states; i++)
        run->events->new_state[i] = UNSET;
    TRY(mg_load_state(run, run->events->new_parameters));
    return run->contacts->has_jumped ? mg_make_jump(run, &(mg_jump){.named = run->events->named})
                                     : MG_OK;
}

/* A contact that lifts off at the very start never held, so it takes nothing from the tangents. */
static void restore_start_tangents(mg_run *run, const mg_crossing *x) {
    if (x->trigger != NORMAL_FORCE || time_of(run->now) != run->start || run->report.events)
        return;
    mg_real *y = run->now->w.y;
    for (int i = 0; i < run->model->states; i++)
        y[i] = mg_dual(mg_value(y[i]), mg_tangent(run->report.y[i]));
    mg_compute_values(run, run->now);
}

mg_status mg_react(mg_run *run, const mg_crossing *x) {
    const mg_model *m = run->model;
    const mg_guard_kind kind = x->trigger == GUARD   ? m->guard[x->index].kind
                               : x->trigger == BLEND ? MG_GUARD_SIGN
                                                     : MG_GUARD_SLIP;
    const bool is_of_contact = kind == MG_GUARD_GAP || kind == MG_GUARD_SLIP;
    bool jumped = false;
    run->events->changed_at = run->contacts->instant;
    mg_note_change(run);
    TRY(mg_count_crossing(run, x));
    if (MG_IS_DUAL)
        restore_start_tangents(run, x);
    if ((jumped = mg_take_inputs(run)))
        TRY(hold_inputs(run));
    if (m->events)
        TRY(mg_fire_events(run, x, &jumped));
    TRY(mg_retime(run, run->events->time_tangent));
    if (jumped)
        return settle_after_jump(run);
    if (x->trigger == APPROACH || kind == MG_GUARD_EVENT || kind == MG_GUARD_SATURATION ||
        kind == MG_GUARD_POWER)
        return MG_OK;
    return is_of_contact ? mg_change_contact(run, x) : cross_switch(run, x);
}
