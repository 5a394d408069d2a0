/* Every jump of the speeds: at an impact, a start, a reset, a kink or a discontinuity.
 *
 * A jump is one problem in the kinetic metric. The rows that must hold are met first, and the
 * contacts' cone problem is then solved along those rows, which comes to the same. */
#include "contact.h"

#define LEAST_IMPULSE 1e-10 /* of an island's largest: less is rounding, and is not logged */

static bool is_forced(const mg_jump *jump) { return jump->event || jump->named || jump->impulse; }

static int fired(const mg_jump *jump) { return jump->crossing ? jump->crossing->index : -1; }

/* A reset is itself an impulse on the speeds that it names. They hold only while the constraints of
 * their own mechanism, which `user` marks, follow them. */
static const double *hold_named(mg_run *run, const bool *named) {
    mg_contacts *contacts = run->contacts;
    mg_compute_scales(run, run->now);
    for (int j = 0; j < run->model->speeds; j++) {
        const bool is_named = named[run->model->speed_state[j]];
        contacts->scale[j] =
            is_named && contacts->user[mg_mechanism_of(run, j)] ? 0 : run->now->scale[j];
    }
    return contacts->scale;
}

/* Lists the rows that must hold, and what each lacks. Returns whether any is beyond errors. */
static bool list_rows(mg_run *run, const mg_jump *jump, mg_system *held) {
    const mg_model *m = run->model;
    mg_contacts *contacts = run->contacts;
    bool is_any_broken = false;
    mg_compute_rows(run, run->now);
    CLEAR(contacts->user, jump->named ? m->speeds : 0);
    held->rows = jump->event ? contacts->held_rows : held->rows;
    held->count = 0;
    for (int row = 0; row < (jump->event ? first_invariant(run) : m->constraints); row++) {
        const bool is_struck =
            m->row[row].kind == MG_ROW_IMPACT && m->event + m->row[row].owner == jump->event;
        if (row >= m->constraints && !is_struck)
            continue;
        const bool is_broken = is_struck || mg_row_miss(run, run->now, row, false, 0) > 1;
        const mg_row G = mg_row_of(run, run->now, row);
        if (is_broken && G.count)
            contacts->user[mg_mechanism_of(run, *G.column)] = true;
        contacts->multipliers[held->count] = is_broken ? -run->now->w.velocity[row] : 0;
        contacts->held_rows[held->count++] = row;
        is_any_broken |= is_broken;
    }
    return is_any_broken;
}

/* Leaves the speeds' `change`. Rows that disagree beyond their errors fail the run. */
static mg_status meet_held_rows(mg_run *run, const mg_jump *jump, mg_system *held) {
    mg_contacts *contacts = run->contacts;
    mg_expansion *f = run->now;
    held->scale = jump->named ? hold_named(run, jump->named) : NULL;
    TRY(mg_factor(run, f, held));
    if (!jump->impulse)
        mg_forget_regularity(run);
    for (int j = 0; j < run->model->speeds; j++)
        contacts->change[j] = jump->impulse ? jump->impulse[j] : 0;
    mg_solve(run, contacts->change, contacts->multipliers);
    mg_add_to_speeds(run, f, contacts->change);
    mg_compute_values(run, f);
    mg_measure_constraints(run, f, NULL);
    mg_compute_rows(run, f);
    for (int row = 0; !jump->event && row < run->model->constraints; row++) {
        const double lacked = mg_size(mg_row_times(mg_row_of(run, f, row), contacts->change));
        const double left = mg_value(f->w.velocity[row]);
        if (mg_row_miss(run, f, row, false, RANK) > 1 && fabs(left) > RANK * lacked &&
            !mg_is_leftover(run, f, row, false))
            return fail(run, MG_VELOCITIES_CONFLICT, row, left);
    }
    return MG_OK;
}

static void strike(mg_run *run) {
    mg_expansion *f = run->now;
    mg_contacts *contacts = run->contacts;
    const mg_contact_problem *p = &contacts->problem;
    const int direction = run->options.direction;
    mg_apply_impulses(run, f, p->total, direction);
    for (int i = 0; i < p->size; i++)
        f->w.velocity[p->rows[i]] = direction * p->after[i];
    const bool has_closed_form = p->count == 1 && p->size <= 2;
    const double largest = has_closed_form ? 0 : mg_largest_impulse(p, p->total);
    for (int i = 0; is_unit_free(run) && i < p->size; i++)
        mg_note_touch(run, f, p->rows[i], p->solver.tolerance * largest);
    if (is_unit_free(run) && largest > 0) {
        /* Or the solver's rounding, in speeds that had been zero, would be taken for a slip. */
        mg_note_sizes(run);
        mg_compute_errors(run, f);
    }
    for (int k = 0; k < p->count; k++) {
        const int normal = p->cones[k].row, tangents = p->cones[k].tangents;
        const mg_real *P = p->total + normal;
        const mg_real friction = tangents == 1 ? P[1] : tangents ? mg_length(P + 1, tangents) : 0;
        const bool is_felt = mg_value(*P) * sqrt(p->compliance[normal]) > LEAST_IMPULSE * largest;
        contacts->impulse[p->contact[k]] = is_felt ? (mg_impulse){*P, friction} : (mg_impulse){0};
        contacts->role[p->contact[k]] = STRUCK;
    }
}

static bool was_moved(const mg_run *run, mg_island island) {
    const mg_real *change = run->contacts->change;
    bool any = false;
    EACH_IN(c, island) any |= mg_row_times(mg_row_of(run, run->now, c->normal_row), change) != 0;
    return any;
}

static bool has_crossed(const mg_jump *jump, mg_island island) {
    bool any = false;
    for (int k = 0; k < island.count; k++)
        any |= island.member[k] == fired(jump);
    return any;
}

/* The pull that would keep a contact's hop within its gap's error. */
static double pull_to_hold(const mg_run *run, int contact) {
    const double speed = mg_value(run->now->w.velocity[contact_at(run, contact)->normal_row]);
    return speed * speed / (2 * error_of(run->now, contact));
}

/* A contact's speed away from its wall, in errors. It counts as none for one that its crossing
 * captures, and for any beside it that would hop no higher. That is how a Zeno sequence ends. */
static double uncaptured_speed(const mg_run *run, int contact, bool is_captured) {
    const bool is_held = is_captured && pull_to_hold(run, contact) <= run->contacts->captured_pull;
    return is_held ? 0 : mg_separation(run, contact_at(run, contact));
}

static bool captures(const mg_jump *jump, mg_island island) {
    return has_crossed(jump, island) && jump->crossing->captured;
}

/* Whether a closed contact no longer moves as its mode says. */
static bool is_disturbed(const mg_run *run, const mg_contact *c) {
    if (!holds(c) || fabs(mg_separation(run, c)) > 1)
        return holds(c);
    mg_real along = 0;
    for (int a = 0; slips(c) && !c->turning && a < c->tangents; a++)
        along += mg_slip_direction(run->now, c, a) * run->now->w.velocity[c->tangent_row + a];
    return mg_has_slip(run, c) && (!c->slip || mg_value(along) < 0);
}

/* A switch leaves most islands as they were. Their open contacts are left to their own crossings,
 * which can tell a hop that is only an error. */
static bool takes_part(const mg_run *run, const mg_jump *jump, mg_island island, bool has_moved) {
    if (mg_is_bridging(run, island))
        return false;
    if (has_moved && was_moved(run, island))
        return true;
    if (!jump->is_general || run->contacts->has_jumped || run->contacts->is_starting)
        return !is_forced(jump);
    bool any = false;
    EACH_IN(c, island) any |= is_disturbed(run, c);
    return any;
}

static mg_status strike_island(mg_run *run, const mg_jump *jump, const mg_system *held,
                               mg_island island) {
    const bool has_grazed = has_crossed(jump, island) && jump->crossing->grazed;
    TRY(mg_pose_contacts(run, run->now, island, held, !jump->is_frictionless));
    TRY(mg_find_impact(run, run->now, jump->is_plastic, has_grazed ? jump->crossing : NULL));
    strike(run);
    return MG_OK;
}

static void begin(mg_run *run) {
    mg_contacts *contacts = run->contacts;
    if (!contacts->is_jumping)
        COPY(contacts->state_before, run->now->w.y, run->model->states);
    contacts->is_jumping = true;
    for (int k = 0; k < contacts->islands.size; k++)
        contacts->role[contacts->touching[k]] = IDLE;
}

mg_status mg_solve_jump(mg_run *run, const mg_jump *jump) {
    mg_contacts *contacts = run->contacts;
    mg_system held = mg_constraints_of(run);
    const bool must_meet = (!jump->crossing && list_rows(run, jump, &held)) || jump->impulse;
    contacts->has_jumped |= is_forced(jump);
    if (is_forced(jump) && !must_meet)
        return MG_OK;
    if (must_meet)
        TRY(mg_end_bridges(run));
    /* The next fixed step makes the contacts' part of a jump, but it would let them bounce. */
    TRY(contacts->modeless_step && jump->is_plastic ? mg_find_loaded(run)
                                                    : mg_find_touching(run, fired(jump)));
    begin(run);
    if (must_meet) {
        list_rows(run, jump, &held);
        TRY(meet_held_rows(run, jump, &held));
    }
    if (jump->crossing && jump->crossing->captured)
        contacts->captured_pull = DEEP * pull_to_hold(run, fired(jump));
    for (int k = 0, together = 0; k < contacts->islands.count; k++) {
        const mg_island island = mg_touching_island(run, k);
        if (!takes_part(run, jump, island, must_meet))
            continue;
        if (jump->is_general || has_crossed(jump, island))
            contacts->role[*island.member] = TAKES_MODES;
        const bool is_captured = captures(jump, island);
        int count = 0;
        EACH_IN(c, island) {
            const bool strikes = uncaptured_speed(run, *member, is_captured) < -1;
            count += strikes;
            together +=
                strikes && guard_of(run->now, *member) <= DEEP * error_of(run->now, *member);
        }
        if (MG_IS_DUAL && together > 1 && contacts->stalls <= 1 && !must_meet)
            return fail(run, MG_SIMULTANEOUS, *island.member, 0);
        mg_status status = count ? strike_island(run, jump, &held, island) : MG_OK;
        /* Named speeds that leave a contact no room then strike it, as any others would. */
        if (status == MG_CRUSHED && held.scale)
            status = strike_island(run, jump, NULL, island);
        TRY(status);
    }
    return MG_OK;
}

/* Closes the contacts that are pressed, and do not part. */
static void take_modes(mg_run *run, const mg_jump *jump, mg_island island, bool is_struck) {
    const mg_contacts *contacts = run->contacts;
    const bool is_captured = captures(jump, island);
    bool has_changed = is_struck;
    for (const int *i = island.member; i < island.member + island.count; i++) {
        mg_contact *c = contact_at(run, *i);
        const mg_contact_state state = c->state;
        const int slip = c->slip;
        const double speed = mg_separation(run, c);
        const bool is_pressed = state == CLOSED || *i == fired(jump) || fabs(speed) > 1 ||
                                contacts->is_starting ||
                                (is_struck && mg_value(contacts->impulse[*i].normal) > 0);
        /* Friction at its limit may go with no slip, where contacts are redundant. */
        if (!mg_follow_slip(run, c) && (is_struck || state != CLOSED || c->turning))
            c->slip = 0;
        c->state = is_pressed && !(uncaptured_speed(run, *i, is_captured) > 1) ? CLOSED : OPEN;
        c->turning &= c->state == CLOSED;
        run->contacts->has_hop |= !is_struck && state == OPEN && holds(c) && speed != 0;
        has_changed |= c->state != state || (state == CLOSED && c->slip != slip);
    }
    if (has_changed)
        mg_prescribe_forces(run, island, false);
}

/* An event may stop the run, but not before the jump is whole. */
static mg_status log_impulses(mg_run *run, mg_island island, mg_status status) {
    mg_contacts *contacts = run->contacts;
    EACH_IN(c, island) {
        const mg_impulse *P = &contacts->impulse[*member];
        if (status > MG_STOPPED || mg_value(P->normal) <= 0)
            continue;
        c->past.as_started = false;
        contacts->impacts++;
        const mg_status logged = mg_log_event(run, *member, MG_IMPACT, contacts->state_before, P);
        status = logged == MG_OK ? status : logged;
    }
    return status;
}

static void note_rows_met(mg_run *run) {
    run->contacts->has_jumped = false;
    COPY(run->contacts->met_modes, run->now->w.mode, run->model->switches);
}

mg_status mg_finish_jump(mg_run *run, const mg_jump *jump) {
    mg_contacts *contacts = run->contacts;
    mg_status status = MG_OK;
    /* Before the jump and after it. */
    bool is_in_flight = jump->crossing && !run->active->bridging_count &&
                        run->active->count == run->model->constraints;
    const bool has_modes = contacts->is_jumping && !contacts->modeless_step;
    for (int k = 0; has_modes && k < contacts->islands.count; k++) {
        const mg_island island = mg_touching_island(run, k);
        const bool is_struck = contacts->role[*island.member] == STRUCK;
        if (is_struck)
            status = log_impulses(run, island, status);
        if (contacts->role[*island.member] != IDLE)
            take_modes(run, jump, island, is_struck);
        EACH_IN(c, island) is_in_flight &= c->state == OPEN;
    }
    contacts->is_jumping = false;
    if (jump->is_general)
        note_rows_met(run);
    mg_note_change(run);
    TRY(is_in_flight ? MG_OK : mg_close_rows(run));
    return status;
}

mg_status mg_make_jump(mg_run *run, const mg_jump *jump) {
    TRY(mg_solve_jump(run, jump));
    return mg_finish_jump(run, jump);
}

mg_status mg_make_found_jump(mg_run *run) {
    begin(run);
    strike(run);
    return mg_finish_jump(run, &(mg_jump){0});
}

static void swap_modes(mg_run *run) {
    for (int i = 0; i < run->model->switches; i++) {
        const double mode = run->now->w.mode[i];
        run->now->w.mode[i] = run->contacts->met_modes[i];
        run->contacts->met_modes[i] = mode;
    }
    mg_compute_values(run, run->now);
    mg_compute_rows(run, run->now);
}

/* Most switches leave the contacts of a bridge as they were, and then it goes on. */
static bool has_turned_bridge(mg_run *run) {
    mg_real *before = run->contacts->multipliers;
    const mg_real *after = run->now->w.velocity;
    bool has_turned = false;
    swap_modes(run);
    COPY(before, after, run->model->rows);
    swap_modes(run);
    EACH_CONTACT(c) {
        const int row = c->normal_row;
        has_turned |= c->is_bridging &&
                      !(mg_size(after[row] - before[row]) <= mg_velocity_error(run, run->now, row));
    }
    return has_turned;
}

mg_status mg_meet_rows(mg_run *run) {
    for (int round = 0; mg_must_meet_rows(run); round++) {
        /* With no row held, a contact that approaches is found as a crossing. */
        if (!(run->contacts->has_jumped ? run->model->rows : is_held(run)))
            break;
        FAIL_IF(round > MOST_ITERATIONS, MG_CHATTER, switch_guard(run->model, 0), 0);
        run->dynamics->halt.rank = -1; /* a constraint may have been switched on */
        mg_arm_contacts(run);
        if (run->active->bridging_count && has_turned_bridge(run))
            TRY(mg_end_bridges(run));
        TRY(mg_follow_constraints(run, NULL, NULL));
        TRY(mg_make_jump(run, &(mg_jump){.is_general = true}));
        if (run->model->constraints)
            mg_note_jump(run);
        mg_refresh_switches(run);
    }
    note_rows_met(run);
    return MG_OK;
}
