/* How far the errors of the states can move the rows and their forces. Each is judged by the states
 * and the forces that act on it, and never by another part of the model. */
#include "dynamics.h"

#define LOW_TERMS 3 /* of a force's series: they give its size, though it passes through zero */

double mg_velocity_error(const mg_run *run, const mg_expansion *f, int row) {
    const mg_model *m = run->model;
    const mg_row G = mg_row_of(run, f, row);
    double error = ROUNDING * mg_size(f->w.velocity[row]);
    for (int e = 0; e < G.count; e++)
        error += mg_size(G.entry[e]) * mg_value(f->w.state_error[m->speed_state[G.column[e]]]);
    return DEEP * error;
}

double mg_slip_error(const mg_run *run, const mg_expansion *f, const mg_contact *c) {
    double error = 0;
    for (int a = 0; a < c->tangents; a++)
        error = larger(mg_velocity_error(run, f, c->tangent_row + a), error);
    return error;
}

static double force_term(const mg_run *run, const mg_expansion *f, int row, int k) {
    return k && k >= f->order ? 0 : mg_size(f->w.force[k * MG_PAD(run->model->solved_rows) + row]);
}

/* Over this many units. Its low terms count only as far as its series reaches. With friction that
 * turns in a slow slip, that is a tiny part of the unit of time. */
static double force_size(const mg_run *run, const mg_expansion *f, int row, double units) {
    double c[LOW_TERMS + 1];
    for (int k = 0; k <= LOW_TERMS; k++)
        c[k] = force_term(run, f, row, k);
    const double reach = c[3] * units > c[1] + c[2] ? (c[1] + c[2]) / c[3] : units;
    return c[0] + reach * (c[1] + reach * c[2]);
}

/* The factors have the islands of the active rows and of the speeds. */
static const double *largest_by_island(mg_run *run, const mg_expansion *f, double units,
                                       double *largest) {
    const mg_model *m = run->model;
    const mg_kkt *k = mg_active_factors(run, f);
    const int *island_of = k->islands.island_of, count = run->active->count;
    MG_ASSERT(k->G.count == count);
    CLEAR(largest, k->islands.count);
    for (int u = 0; u < count + k->coupled; u++) {
        const int index = u < count ? run->active->rows[u] : k->speed[u - count];
        double size = 0;
        if (u < count)
            size = force_size(run, f, index, units) * f->row_length[index];
        else if (!run->dynamics->is_driven[index]) /* whose mass is a mere convention */
            size = mg_size(rates_of(run, f)[m->speed_state[index]]) /
                   (fabs(f->unit) * f->scale[index]);
        if (u < count && m->row[index].kind == MG_ROW_SLIDING)
            size *= mg_scaled_length(mg_push_of(run, f, index), f->scale) / f->row_length[index];
        largest[island_of[u]] = larger(size, largest[island_of[u]]);
    }
    return largest;
}

double mg_island_force(mg_run *run, const mg_expansion *f, int speed) {
    const mg_kkt *k = mg_active_factors(run, f);
    const int u = k->place[speed];
    return u < 0 ? 0 : largest_by_island(run, f, 1, run->dynamics->sizes)[k->islands.island_of[u]];
}

/* Bodies that have never moved have no speed to judge one by. They take that which their forces
 * would give them over the lengths in their gaps; or, with no lengths, those forces' rounding. */
static void note_resting_speeds(mg_run *run, mg_expansion *f, const double *largest) {
    const mg_kkt *k = mg_active_factors(run, f);
    const double time = mg_time_so_far(run, f);
    bool is_any_first = false;
    for (int a = run->model->constraints; a < run->active->count; a++) {
        const mg_row_info *info = &run->model->row[run->active->rows[a]];
        const bool is_contact = info->kind != MG_ROW_SLIDING;
        /* Friction that turns is stiff in a slow slip, and could never start from mere rounding. */
        const bool must_creep =
            is_contact && is_round(contact_at(run, info->owner)) && mg_lacks_size(f, info->owner);
        const mg_row G = mg_row_of(run, f, run->active->rows[a]);
        bool is_first = false; /* later forces may be a wedge's, which move nothing */
        for (const int *j = G.column; j < G.column + G.count; j++)
            is_first |= !run->scales->was_held[run->model->speed_state[*j]];
        if (!is_first && !must_creep)
            continue;
        is_any_first |= is_first;
        const int island = k->islands.island_of[a];
        /* The forces' later terms may span a unit of time that a long rest has left. */
        const double length = is_contact
                                  ? error_of(f, info->owner) / f->row_length[run->active->rows[a]]
                                  : 0,
                     present = run->dynamics->present_forces[island],
                     force = present > 0 ? present : largest[island],
                     fallen = sqrt(run->accuracy.resolution * length * force),
                     gained = (must_creep ? run->accuracy.resolution : ROUNDING) * force * time;
        mg_note_touch(run, f, run->active->rows[a], fallen + gained);
        /* Holding the normal leaves its rounding in a slip too. */
        const mg_contact *c = mg_slipping_contact(run, run->active->rows[a]);
        for (int t = 0; c && t < c->tangents; t++)
            mg_note_touch(run, f, c->tangent_row + t, fallen + gained);
    }
    if (is_any_first) { /* or this very series' rounding would be taken for a slip */
        mg_note_sizes(run);
        mg_compute_errors(run, f);
    }
}

/* After a long rest, a load that starts to rise has a series that holds for far longer than the
 * modes can. Judged over all of that, the present forces would be lost in its errors. Forces may
 * be nothing yet, so they always get the time in which they would move a body by its own size. */
static double find_force_reach(mg_run *run, const mg_expansion *f) {
    const int *island_of = mg_active_factors(run, f)->islands.island_of;
    const double *present = largest_by_island(run, f, 0, run->dynamics->present_forces);
    double reach = INFINITY;
    for (int a = run->model->constraints; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        const double force = present[island_of[a]], most = JUMPED * force / f->row_length[row];
        if (run->model->row[row].kind == MG_ROW_SLIDING || !(force > 0))
            continue;
        const double size = error_of(f, run->model->row[row].owner) / CONSISTENT,
                     fall = sqrt(size / (f->row_length[row] * force)) / fabs(f->unit),
                     growth = smaller(most / force_term(run, f, row, 1),
                                      sqrt(most / force_term(run, f, row, 2)));
        reach = smaller(larger(growth, fall), reach);
    }
    return reach;
}

void mg_compute_force_errors(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    const mg_kkt *k = mg_active_factors(run, f);
    if (m->senses_forces)
        CLEAR(f->w.force_error, m->solved_rows);
    f->force_reach = run->active->count > m->constraints ? find_force_reach(run, f) : INFINITY;
    if (!run->active->count)
        return;
    const double relative = FORCE_ERROR * larger(run->rtol, SINGULAR),
                 *largest =
                     largest_by_island(run, f, smaller(f->force_reach, 1), run->dynamics->sizes);
    for (int a = 0; a < run->active->count; a++) {
        const int row = run->active->rows[a];
        const double error = relative * largest[k->islands.island_of[a]] / f->row_length[row];
        /* A force is only rounding if in all the span it would move its gap by that of its error.
         */
        const double reach = f->row_length[row] * run->span,
                     idle = m->row[row].kind == MG_ROW_NORMAL
                                ? ROUNDING * error_of(f, m->row[row].owner) / (reach * reach)
                                : 0;
        f->w.force_error[row] =
            m->row[row].kind == MG_ROW_SLIDING ? relative : larger(error, idle + SMALLEST_ATOL);
    }
    /* A ball's friction is an island of its own, and may be only rounding. Its scale is its cone.
     */
    EACH_CONTACT(c) {
        if (!rubs(c))
            continue;
        double *error = f->w.force_error + c->tangent_row;
        const double of_cone = mg_value(run->active->friction[c - run->active->contact]) *
                               f->w.force_error[c->normal_row];
        for (int a = 0; a < c->tangents; a++)
            error[a] = c->slip ? of_cone : larger(of_cone, error[a]);
    }
    if (m->senses_forces)
        m->errors(&f->w);
    if (is_unit_free(run) && f == run->now)
        note_resting_speeds(run, f, largest);
    for (int g = m->free_guards; g < m->guards; g++) {
        const mg_contact *c = contact_at(run, m->guard[g].owner);
        f->w.error[g] = rubs(c) ? mg_slip_error(run, f, c) : INFINITY;
    }
}

/* Size cannot tell a short gradient from one that is only error, but a bound on that error can.
 * The constraints hold to rounding, so a coarse atol does not count in it. */
void mg_measure_constraints(mg_run *run, mg_expansion *f, const double *plain) {
    const mg_model *m = run->model;
    mg_real *given = run->dynamics->spare, *noise = &run->dynamics->noise->by_mass;
    if (!m->constraints)
        return;
    mg_compute_rows(run, f);
    mg_compute_scales(run, f);
    CLEAR(given, m->states);
    /* A solve spills the rounding of one state's rounding into the others. */
    const double spill = ROUNDING * mg_value(mg_length(f->w.y, m->states));
    for (int row = 0; row < m->constraints; row++) {
        const mg_row G = mg_gradient_of(run, f, row, true);
        double size = 0;
        for (int e = 0; m->row[row].holonomic && e < G.count; e++)
            size = larger(mg_size(f->w.y[G.column[e]]), size);
        for (const int *j = G.column; j < G.column + G.count; j++)
            given[*j] = larger(is_unit_free(run) ? run->accuracy.resolution * size
                                                 : smaller(run->atol[*j], CONSISTENT * size),
                               mg_value(given[*j]));
    }
    for (int i = 0; i < m->states; i++)
        given[i] += ROUNDING * (mg_size(f->w.y[i]) + spill);
    for (int j = 0; j < m->speeds; j++) {
        given[m->states + j] = f->scale[j];
        given[2 * m->states + j] = plain ? plain[j] : 1;
    }
    m->constraint_errors(&f->w, given, noise);
    for (; noise < (mg_real *)(run->dynamics->noise + m->constraints); noise++)
        *noise = mg_value(*noise) < INFINITY ? *noise : 0;
}

/* Leaves in `change` what would mend the constraints, if each missed by its noise. */
static void answer_noise(mg_run *run, mg_expansion *f, const mg_real *given, bool by_q) {
    mg_dynamics *d = run->dynamics;
    const mg_noise *noise = d->rounding;
    run->model->constraint_errors(&f->w, given, &d->rounding->by_mass);
    for (int row = 0; row < run->model->constraints; row++) {
        const double miss = mg_value(by_q ? noise[row].position : noise[row].velocity);
        d->multipliers[row] = miss < INFINITY ? miss * mg_irregular(row) : 0;
    }
    CLEAR(d->change, run->model->speeds);
    mg_solve(run, d->change, d->multipliers);
}

/* Rounding moves the coordinates along the weakest rows, and there the rows allow other speeds. */
double mg_speeds_lost_to_rounding(mg_run *run, mg_expansion *f) {
    const mg_model *m = run->model;
    mg_real *given = run->dynamics->spare, *change = run->dynamics->change;
    const mg_system constraints = mg_constraints_of(run);
    if (mg_factor(run, f, &constraints) != MG_OK)
        return 0;
    CLEAR(given, 3 * m->states);
    for (int i = 0; i < m->coordinates; i++)
        given[i] = DBL_EPSILON * mg_size(f->w.y[i]);
    answer_noise(run, f, given, true);
    m->displacement(&f->w, change, given);
    for (int i = 0; i < m->coordinates; i++)
        given[i] = mg_size(given[i]);
    answer_noise(run, f, given, false);
    double worst = 0;
    for (int k = 0; k < run->dynamics->mechanisms.count; k++) {
        const mg_island speeds = mg_island_at(&run->dynamics->mechanisms, k);
        double lost = 0, speed = DBL_MIN;
        for (const int *j = speeds.member; j < speeds.member + speeds.count; j++) {
            lost = larger(mg_size(change[*j]) / f->scale[*j], lost);
            speed = larger(mg_size(f->w.y[m->speed_state[*j]]) / f->scale[*j], speed);
        }
        worst = larger(lost / speed, worst);
    }
    return worst;
}

double mg_row_miss(const mg_run *run, const mg_expansion *f, int row, bool by_q, double rtol) {
    const mg_row G = mg_gradient_of(run, f, row, by_q);
    const mg_noise *noise = row < run->model->constraints ? &run->dynamics->noise[row] : NULL;
    const double miss = mg_size(by_q ? mg_position_of(run, f, row) : f->w.velocity[row]);
    double allowed = noise ? mg_value(by_q ? noise->position : noise->velocity) : 0;
    for (int e = 0; e < G.count; e++) {
        const int i = by_q ? G.column[e] : run->model->speed_state[G.column[e]];
        allowed += mg_size(G.entry[e]) * mg_allowance(run, f, i, rtol);
    }
    return miss == 0 ? 0 : isnan(miss / allowed) ? INFINITY : miss / allowed;
}

double mg_worst_miss(const mg_run *run, mg_expansion *f, const mg_system *s, double rtol, int *at) {
    double worst = *at = 0;
    for (const int *row = s->rows; row < s->rows + s->count; row++) {
        const mg_row_info *info = &run->model->row[*row];
        const bool lacks_position =
            s->by_coordinates && info->kind == MG_ROW_CONSTRAINT && !info->holonomic;
        const double miss = lacks_position ? 0 : mg_row_miss(run, f, *row, s->by_coordinates, rtol);
        *at = miss > worst ? *row : *at;
        worst = larger(miss, worst);
    }
    return worst;
}
