/* A crossing of a gap, a slip or a force changes its own contact. */
#include "contact.h"

static mg_status change_mode(mg_run *run, const mg_crossing *x, mg_island island) {
    mg_contact *c = contact_at(run, mg_contact_of(run, x));
    if (x->trigger == SLIP_SPEED || x->trigger == SLIP_SWAY)
        return mg_turn_friction(run, x, island);
    if (x->trigger == GUARD && !mg_is_gap(run, x)) {
        mg_real along[MG_MAX_TANGENTS] = {0};
        along[x->index - c->slip_guard] = x->side;
        /* One that was closed with no force has no direction from that, and may have the wrong. */
        if (!mg_follow_slip(run, c)) {
            if (c->slip)
                c->slip = 0;
            else
                mg_let_slip(run, c, 1, along);
        }
        return mg_close_rows(run);
    }
    if (x->trigger != FRICTION_CONE)
        c->state = OPEN;
    else if (is_round(c))
        mg_let_slip(run, c, -1, run->now->w.force + c->tangent_row);
    else
        c->slip = x->side;
    mg_update_rows(run);
    return MG_OK;
}

mg_status mg_follow_crossing(mg_run *run, const mg_crossing *x, mg_island island) {
    const mg_contact *c = contact_at(run, mg_contact_of(run, x));
    if (mg_is_gap(run, x) && c->state <= CLOSED && x->side < 0)
        return mg_make_jump(run, &(mg_jump){.crossing = x, .is_plastic = x->is_retried});
    /* A sharing of the forces that was not the least is the likeliest to suit the new modes too. */
    const bool keeps_forces = c->has_prescribed && !mg_is_gap(run, x);
    if (keeps_forces)
        TRY(mg_solve_rates(run, run->now));
    mg_prescribe_forces(run, island, keeps_forces);
    TRY(change_mode(run, x, island));
    mg_relax_sharing(run, island);
    return MG_OK;
}
