/* The loop, for every stepper: plan, step, sample, and react. */
#include "drive.h"

/* Wakes the members that may touch within the step. */
static mg_status look_ahead(mg_run *run, const mg_stepper *stepper, mg_step *step) {
    const bool is_free = stepper->rejudge && !run->dynamics->singular.time_to;
    const double length = is_free ? mg_length_to_cover(run, step->window) : step->window;
    bool extended;
    step->covered = length < step->window ? length : INFINITY;
    TRY(mg_wake_along(run, run->now->order, length, stepper->rejudge, &extended));
    if (extended)
        stepper->rejudge(run, step);
    return MG_OK;
}

/* Time is exact but for its rounding, which guards inherit as they do the states' errors. */
static void update_time_error(mg_run *run, double step) {
    run->accuracy.time_error = ROUNDING * (fabs(time_of(run->now) - run->start) + step);
}

static double blur_of(const mg_run *run, const mg_crossing *x) {
    return x->error / mg_size(mg_slopes_at_crossing(run, x).slope);
}

/* A switch's next branch may have no value until its operand is clearly past zero. */
static void allow_nudge(mg_run *run, const mg_crossing *x, mg_real length, double reach) {
    if (x->trigger == GUARD && run->model->guard[x->index].kind == MG_GUARD_SIGN &&
        blur_of(run, x) < reach)
        mg_allow_nudge(run, length + blur_of(run, x));
}

/* Acts on all that happens at the present instant, and finds the first crossing after it. */
static mg_status find_crossing(mg_run *run, const mg_stepper *stepper, mg_step *step) {
    mg_crossing *x = &step->crossing;
    for (;;) {
        TRY(stepper->polynomial(run, step));
        run->typical_step = step->window * fabs(run->now->unit);
        step->covered = INFINITY;
        if (!stepper->solves_contacts) {
            if (run->slots)
                TRY(look_ahead(run, stepper, step));
            if (run->active->is_expanded)
                TRY(mg_decide_modes(run, step->window));
            if (!run->active->is_expanded)
                continue;
            run->now->is_series = stepper == &mg_taylor_stepper;
            *x = mg_first_crossing(run, step->window, mg_is_stalled(run));
            if (x->at > 0)
                mg_find_jumped_events(run, x);
        }
        if (x->at > 0)
            return MG_OK;
        mg_mark_due_events(run, x, run->now);
        allow_nudge(run, x, 0, INFINITY);
        TRY(mg_react(run, x));
    }
}

/* The modes then hold for a while, so this logs how they changed, and looks for rest. */
static mg_status plan(mg_run *run, const mg_stepper *stepper, mg_step *step) {
    const mg_crossing *x = &step->crossing;
    TRY(find_crossing(run, stepper, step));
    if (MG_VALIDATES && stepper == &mg_taylor_stepper)
        mg_validate_modes(run);
    if (stepper->settles_modes) {
        run->active->is_settled = true;
        mg_note_regularity(run);
    }
    if (x->grazed && x->trigger != SLIP_SWAY) /* which only turns friction a little */
        return MG_OK;
    if (stepper->settles_modes && !stepper->solves_contacts && !step->is_brief)
        TRY(mg_log_contact_changes(run));
    const bool may_rest = run->options.until_rest && !run->active->bridging_count &&
                          run->events->inputs_taken == run->options.input_count;
    return may_rest ? mg_look_for_rest(run, step->window) : MG_OK;
}

/* Whether a clock fires at the end of the step. */
static bool ticks(const mg_run *run) {
    return mg_has_reached(run, time_of(run->next), run->report.next_tick);
}

/* Makes a tick the step's crossing. In dual numbers its time has a derivative too. */
static void end_at_tick(mg_run *run, mg_step *step) {
    const int guard = run->model->contacts + run->events->ticking;
    step->crossing = (mg_crossing){run->events->ticking < 0 ? INPUT : GUARD, guard,
                                   .at = mg_value(step->length)};
    const mg_real delay = mg_dual(0, mg_tangent(run->events->tick));
    if (delay == 0)
        return;
    step->length += delay / run->now->unit;
    run->next->w.time.high += delay;
    mg_states_at(run, run->now->order, step->length, run->next->w.y);
    mg_compute_values(run, run->next);
}

/* Takes the step's samples, but none within the blur of its crossing's time. */
static void sample(mg_run *run, const mg_step *step) {
    const mg_crossing *x = &step->crossing;
    double sampled = mg_value(step->length);
    if (!mg_has_sample_before(run, sampled))
        return;
    if (ticks(run)) {
        sampled -= ROUNDING * sampled + TICK_ROUNDING * fabs(time_of(run->next) / run->now->unit);
    } else if (run->now->is_mean && x->trigger == NOTHING) {
        /* Rounding must not decide which step's forces a sample between two shows. */
        sampled -= AT_EVENT_PART + ROUNDING * fabs(time_of(run->next) / run->now->unit);
    } else if (x->trigger != NOTHING) {
        sampled -=
            ROUNDING * sampled + smaller(AT_EVENT * blur_of(run, x), AT_EVENT_PART * sampled);
    } else if (isfinite(run->end)) {
        /* The sample at the end waits for any event there, however the step's length rounds. */
        sampled = smaller(sampled, mg_value(units_to(run->now, run->end)));
    }
    mg_take_samples(run, sampled, false);
}

/* A derivative has two sides where the motion stays on a switch, and its tangent does not. */
static void note_tangents_off_switches(mg_run *run) {
    for (int i = 0; i < run->compiled->switches; i++) {
        const int g = switch_guard(run->model, i);
        run->report.is_on_switch |= mg_is_on_switch(run, run->now, i) &&
                                    guard_of(run->now, g) == guard_of(run->next, g) &&
                                    mg_tangent(run->next->w.guard[g]) != 0;
    }
}

/* How far short of its crossing the model has a guard, whatever the polynomial says. */
static double room_at(const mg_run *run, const mg_expansion *f, const mg_crossing *x) {
    if (x->trigger != GUARD || run->model->guard[x->index].kind > MG_GUARD_STAIR ||
        run->model->guard[x->index].kind == MG_GUARD_BASE || run->now->is_mean ||
        run->dynamics->singular.time_to)
        return 0;
    const double bound = (x->side < 0 ? f->w.lower : f->w.upper)[x->index];
    return x->side * (bound - guard_of(f, x->index));
}

/* Records the step, makes its end the present, and acts on the crossing there. */
static mg_status commit(mg_run *run, mg_step *step) {
    const mg_crossing *x = &step->crossing;
    mg_expansion *from = run->now, *to = run->next;
    if (step->arrives)
        to->w.time = (mg_wide){mg_dual(step->to, mg_tangent(to->w.time.high + to->w.time.low)), 0};
    if (x->trigger == NOTHING && ticks(run))
        end_at_tick(run, step);
    sample(run, step);
    allow_nudge(run, x, step->length, mg_value(step->length));
    if (MG_IS_DUAL && mg_value(step->length) > 0)
        note_tangents_off_switches(run);
    if (run->options.until_rest)
        mg_watch_anchor(run, step);
    if (run->options.keep_steps)
        TRY(mg_log_step(run));
    if (x->trigger != NOTHING)
        mg_mark_due_events(run, x, to);
    const double duration = mg_size(step->length * from->unit), room = room_at(run, to, x);
    if (run->slots)
        mg_tune_boxes(run, duration, mg_value(step->length) >= step->covered);
    run->report.steps++;
    run->now = to, run->next = from;
    TRY(mg_note_extremes(run));
    mg_note_step(run, mg_value(step->length), x->trigger == NOTHING && !step->arrives,
                 room > 0 ? smaller(room / error_of(to, x->index), 1) : 0);
    if (!x->grazed && duration > ROUNDING * fabs(time_of(from) - run->start))
        mg_note_progress(run);
    return x->trigger == NOTHING ? MG_OK : mg_react(run, x);
}

/* The next tick, or the time asked for if that comes first or within rounding of it. */
static double stop_time(const mg_run *run, double to) {
    const double tick = run->report.next_tick;
    return isinf(tick) || mg_has_reached(run, tick, to) ? to : tick;
}

static mg_status extend_endless_span(mg_run *run) {
    run->span = larger(run->span, fabs(time_of(run->now) - run->start));
    return run->span < LAST_TIME ? MG_OK : fail(run, MG_NEVER_ENDS, 0, 0);
}

/* If the step's end misses its crossing by more than the error, gives the part of it from which to
 * look again; or else 0. Near the bound the miss is only rounding, and it may be past but not
 * short. */
static double part_to_approach(const mg_run *run, const mg_crossing *x) {
    const double room = room_at(run, run->next, x);
    if (room == 0 || !(fabs(room) > error_of(run->next, x->index)))
        return 0;
    if (fabs(room_at(run, run->now, x)) > APART * fabs(room))
        return 1 - DEEPEST_CUT;
    return room > 0 && !mg_is_gap(run, x) && !x->is_retried;
}

static mg_status take_step(mg_run *run, const mg_stepper *stepper, double to) {
    mg_step step = {.to = stop_time(run, to)};
    TRY(plan(run, stepper, &step));
    update_time_error(run, run->typical_step);
    TRY(mg_watch_rounding(run));
    if (isinf(run->end))
        TRY(extend_endless_span(run));
    TRY(stepper->attempt(run, &step));
    const double part = step.ready ? part_to_approach(run, &step.crossing) : 0;
    if (part) {
        step.crossing.trigger = APPROACH;
        step.crossing.at *= part;
        step.ready = false;
        TRY(stepper->attempt(run, &step));
    }
    if (run->dynamics->singular.is_crossing) {
        run->drive->singular_step = step;
        run->drive->singular_step.arrives = false;
    }
    if (!step.ready)
        return MG_OK;
    if (step.repeatable && mg_take_early_samples(run, mg_value(step.length)))
        return MG_PAUSED;
    if (stepper->accept)
        TRY(stepper->accept(run, &step));
    return commit(run, &step);
}

static mg_status take_native_step(mg_run *run, double to) {
    if (run->options.method == MG_MOREAU)
        return take_step(run, &mg_moreau_stepper, to);
    if (mg_needs_settling(run))
        TRY(find_crossing(run, &mg_taylor_stepper, &(mg_step){.to = to}));
    const bool is_implicit = mg_takes_implicit_step(run, stop_time(run, to));
    const mg_status status =
        take_step(run, is_implicit ? &mg_implicit_stepper : &mg_taylor_stepper, to);
    return status == MG_RESTART ? MG_OK : status;
}

/* The step across a singular position cannot be cut short. So a time within it is only reported,
 * and the step is committed once the run is asked to go past its end. */
static mg_status continue_singular_step(mg_run *run, double to) {
    mg_step *step = &run->drive->singular_step;
    const mg_real wanted = units_to(run->now, to);
    if (mg_value(wanted) < mg_value(step->length)) {
        mg_take_samples(run, mg_value(wanted), true);
        mg_states_at(run, run->now->order, wanted, run->report.y);
        run->report.t = to;
        return MG_OK;
    }
    const mg_status status = commit(run, step);
    mg_note_change(run);
    run->dynamics->singular = (mg_singularity){0};
    return status;
}

mg_status mg_finish_call(mg_run *run, mg_status status) {
    const bool has_ended = status == MG_STOPPED || status == MG_NEVER_ENDS ||
                           (status == MG_OK && time_of(run->now) == run->end);
    if (run->options.until_rest && has_ended && mg_return_to_anchor(run))
        status = MG_AT_REST;
    if ((status == MG_CRUSHED || status == MG_CONTACTS_UNSOLVED || status == MG_CHATTER) &&
        mg_blame_mass(run))
        status = MG_NEARLY_SINGULAR;
    if (!run->dynamics->singular.is_crossing) {
        run->report.t = time_of(run->now);
        COPY(run->report.y, run->now->w.y, run->model->states);
    }
    run->report.closed_contacts = run->active->closed_count + run->active->bridging_count;
    if (status == MG_STOPPED || status == MG_AT_REST || status >= MG_NO_MEMORY)
        mg_take_last_sample(run);
    return mg_publish_culprit(run, status);
}

mg_status mg_publish_culprit(mg_run *run, mg_status status) {
    if (status == MG_STOPPED || status >= MG_GUARD_NOT_FINITE)
        run->report.culprit = mg_public_guard(run, run->report.culprit);
    return status;
}

static mg_status begin_call(mg_run *run, double to) {
    const bool is_first = run->span == 0 || run->end == run->start;
    const double span = fabs(to - run->start);
    run->end = to;
    run->span = larger(is_first ? 0 : run->span, span < INFINITY ? span : 0);
    if (run->span < SMALLEST_FLOOR)
        run->span = 1; /* a guess, which steps soon correct */
    if (is_first)
        update_time_error(run, FIRST_UNIT * run->span);
    return run->contacts->is_starting ? mg_begin_motion(run, false) : MG_OK;
}

/* In dual numbers an event's time has a derivative, and the time asked for has none. */
static void take_back_delay(mg_run *run, double to) {
    const mg_real delay = mg_dual(0, mg_tangent(units_to(run->now, to)));
    if (delay == 0)
        return;
    mg_states_at(run, run->now->order, delay, run->next->w.y);
    COPY(run->now->w.y, run->next->w.y, run->model->states);
    run->now->w.time.high += delay * run->now->unit;
    mg_compute_values(run, run->now);
    run->active->is_expanded = false;
}

static mg_status advance(mg_run *run, double to, long budget) {
    const mg_singularity *singular = &run->dynamics->singular;
    TRY(begin_call(run, to));
    const long long sampled = run->report.samples.count;
    for (; budget > 0 && run->report.samples.count - sampled < SAMPLES_PER_PAUSE; budget--) {
        if (singular->is_crossing) {
            TRY(continue_singular_step(run, to));
            if (singular->is_crossing)
                return MG_OK;
        } else if (run->active->is_settled && mg_value(units_to(run->now, to)) <= 0) {
            mg_take_samples(run, 0, true);
            take_back_delay(run, to);
            return MG_OK;
        } else {
            TRY(take_native_step(run, to));
        }
    }
    return MG_PAUSED;
}

mg_status mg_advance(mg_run *run, double to, long budget) {
    return mg_finish_call(run, advance(run, to, budget));
}

/* Settles the modes by the series, for a stepper that cannot. */
static mg_status settle(mg_run *run, double end) {
    mg_step step = {.to = end};
    TRY(begin_call(run, end));
    if (run->dynamics->singular.is_crossing)
        return MG_HAND_OVER;
    TRY(plan(run, &mg_taylor_stepper, &step));
    mg_restart_external(run, smaller(step.window, step.crossing.at));
    for (int i = 0; run->options.opens_idle && i < run->model->contacts; i++) {
        mg_contact *c = contact_at(run, i);
        if (holds(c) &&
            mg_value(run->now->w.force[c->normal_row]) <= run->now->w.force_error[c->normal_row])
            c->state = OPEN;
    }
    if (run->options.opens_idle)
        mg_update_rows(run);
    run->active->is_settled = false; /* so that mg_advance looks for an event at the very end */
    return mg_is_near_pole(run) || mg_is_nearing_singular(run, step.window) ? MG_HAND_OVER : MG_OK;
}

mg_status mg_settle(mg_run *run, double end) { return mg_finish_call(run, settle(run, end)); }

static mg_status follow(mg_run *run, double to, const mg_real *states) {
    TRY(mg_load_external_step(run, to, states));
    while (mg_has_part_left(run))
        TRY(take_step(run, &mg_external_stepper, to));
    return mg_end_external_step(run);
}

mg_status mg_follow(mg_run *run, double to, const mg_real *states) {
    const mg_status status = follow(run, to, states);
    run->active->is_expanded = false;
    return mg_finish_call(run, status);
}
