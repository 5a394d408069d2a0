/* What is taken for rounding in a state that the caller gave. */
#include "dynamics.h"

/* Where another run has ended, states that it had brought to zero are nothing but its rounding.
 * They have no digits to go by, so they take them from a unit. */
bool mg_is_leftover(const mg_run *run, const mg_expansion *f, int row, bool by_q) {
    const mg_row G = mg_gradient_of(run, f, row, by_q);
    double terms = mg_size(by_q ? mg_position_of(run, f, row) : f->w.velocity[row]);
    for (int e = 0; e < G.count; e++)
        terms +=
            mg_size(G.entry[e] * f->w.y[by_q ? G.column[e] : run->model->speed_state[G.column[e]]]);
    return terms < SINGULAR * mg_scaled_length(G, run->dynamics->ones);
}

static void widen_gap_error(mg_run *run, int contact, double error) {
    const mg_row G = mg_gradient_of(run, run->now, contact_at(run, contact)->normal_row, true);
    const double size =
        error / (run->accuracy.resolution * mg_scaled_length(G, run->dynamics->ones));
    for (const int *j = G.column; j < G.column + G.count; j++)
        run->scales->size[*j] = larger(size, run->scales->size[*j]);
    mg_note_sizes(run);
    mg_refresh_switches(run);
    mg_compute_rows(run, run->now);
}

/* How far the present rates would change a row's velocity in the span, were they all along it. */
static double speed_in_span(const mg_run *run, const mg_expansion *f, mg_row G) {
    double rate = 0;
    for (const int *j = G.column; j < G.column + G.count; j++)
        rate = larger(mg_size(rates_of(run, f)[run->model->speed_state[*j]]) / f->scale[*j], rate);
    return rate * mg_scaled_length(G, f->scale) * run->span;
}

/* Taken at their word, these would break a contact's static hold, or set it hopping without end. A
 * model may really be that small, so they must also be as nothing to what the forces could do. */
void mg_excuse_leftovers(mg_run *run) {
    mg_expansion *f = run->now;
    const double resolution = run->accuracy.resolution;
    if (!is_unit_free(run) || mg_solve_rates(run, f) != MG_OK)
        return;
    mg_compute_rows(run, f);
    mg_compute_scales(run, f);
    for (int i = 0; i < run->model->contacts; i++) {
        const mg_contact *c = contact_at(run, i);
        const double gap = guard_of(f, i),
                     slight = resolution * speed_in_span(run, f, mg_row_of(run, f, c->normal_row));
        if (c->state != OPEN)
            continue;
        if (gap > error_of(f, i) && gap < slight * run->span &&
            mg_is_leftover(run, f, c->normal_row, true))
            widen_gap_error(run, i, gap);
        for (int a = -1; gap <= DEEP * error_of(f, i) && a < c->has_friction * c->tangents; a++) {
            const int row = a < 0 ? c->normal_row : c->tangent_row + a;
            const mg_row G = mg_row_of(run, f, row);
            const double speed = mg_size(f->w.velocity[row]),
                         most =
                             smaller(slight, resolution * mg_scaled_length(G, run->dynamics->ones));
            /* Its error must also cover the rounding that the first solve will spill into it. */
            if (speed > mg_velocity_error(run, f, row) && speed < most)
                mg_note_touch(run, f, row,
                              larger(speed, most * ROUNDING / resolution) /
                                  mg_scaled_length(G, f->scale));
        }
    }
    mg_note_sizes(run);
    mg_refresh_switches(run);
}

/* A start may be typed to ten digits, or be where another run ended. A gap with no other terms has
 * no digits to go by, so it takes them from a unit. */
bool mg_excuse_overlap(mg_run *run, int contact) {
    const mg_expansion *f = run->now;
    const int row = contact_at(run, contact)->normal_row;
    const mg_row G = mg_gradient_of(run, f, row, true);
    const double depth = -guard_of(f, contact),
                 terms = error_of(f, contact) / run->accuracy.resolution,
                 slope = mg_scaled_length(G, run->dynamics->ones);
    const bool is_typed = depth < CONSISTENT * (terms > DEEP * depth ? APART * terms : slope);
    if (!is_unit_free(run) || !(is_typed || mg_is_leftover(run, f, row, true)))
        return false;
    widen_gap_error(run, contact, depth / APART);
    return true;
}

/* A body that lies in a valley's corner hops across it by its errors. At zero it has none, and time
 * would stand still. So it takes its size from a unit, or from what its forces could do if less. */
void mg_size_unmoved(mg_run *run) {
    const mg_expansion *f = run->now;
    const double units = run->span / f->unit;
    for (int i = 0; is_unit_free(run) && i < run->model->coordinates; i++) {
        const double reach = mg_size(f->w.y[2 * MG_PAD(run->model->states) + i]) * units * units;
        if (run->atol[i] <= APART * NEWBORN)
            run->scales->size[i] = larger(smaller(reach, 1), run->scales->size[i]);
    }
}
