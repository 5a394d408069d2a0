/* The equations of motion at one instant, in given modes.
 *
 * Only this layer reads the kernels' matrices (mass, inverse and gradients) and their factors, so
 * only it knows how they are stored. */
#pragma once

#include "active_set.h"
#include "kkt.h"
#include "roots.h"
#include "slots.h"

#define UNSET (-DBL_MAX) /* a kernel gives no value; NaN is one that failed to compute */

/* A void row's gradient is nothing but error, as is that of cos(q) - 1 where q is held at zero. */
typedef enum { INDEPENDENT, REDUNDANT, VOID } mg_row_rank;

/* The model at one instant, and its polynomials from there. Lengths of steps are in `unit`s. */
typedef struct mg_expansion {
    mg_work w;
    double unit; /* negative in a run backwards */
    int order;
    double natural; /* the step that the series' last terms allow */
    double force_reach; /* the step in which the contacts' forces keep their order of size */
    bool is_series; /* its polynomials are Taylor's, and no fit */
    bool is_mean; /* it has only a whole step's mean rates and forces, which no solve could give */
    bool has_rows, has_mass, has_scales, has_inverse;
    bool is_damped; /* for the moment, its mass matrix has a step's damping in it */
    double *scale; /* for each speed: 1 / sqrt(mass) */

    /* Of the active rows. */
    mg_row_rank *row_rank;
    double *row_length;
    bool *is_in_redundancy; /* as the redundant row, or as one of those that imply it */
    int rank, weakest_row;
    double pivot; /* about the constraints' least singular value: 0 at a singular position */

    bool may_jam; /* friction may have taken an island's determinant to zero, or below */
} mg_expansion;

/* Off the rows, redundant ones part a little. So within a step, rows of the kinds named here keep
 * the rank that they had at its start, unless they are clearly independent. */
enum { KEEP_CONSTRAINTS = 1, KEEP_CONTACTS = 2, KEEP_ALL = 3 };

/* Rows to hold, and the metric in which the speeds or the coordinates then change least. */
typedef struct {
    const int *rows; /* constraints first */
    int count, rank_rule;
    const double *scale; /* for each unknown, where 0 holds it; null for the expansion's own */
    bool is_diagonal; /* the metric is that of the scales alone, and not the mass matrix */
    bool by_coordinates;
    bool has_friction; /* of the contacts that slip */
} mg_system;

/* The Delassus matrix W = G M^-1 G^T of some rows, which it numbers from 0. */
typedef struct {
    mg_sparse_rows W, G;
    mg_sparse_rows responses, by_speed; /* of the speeds to a unit impulse; their transpose */
    double *diagonal;
    double *compliance; /* a row's squared length, by mass; tangents share the largest of theirs */
    mg_accumulator sum;
    const double *scale; /* of the speeds, which is given */
} mg_delassus;

/* The next singular position of the constraints. */
typedef struct {
    double time_to; /* or 0 if none is near */
    double step; /* the length, in time, of the step that can cross it */
    bool is_crossing; /* that step is under way, so only its series can be trusted */
} mg_singularity;

/* What stands for atol by default. The arrays have an entry for each state. */
typedef struct mg_scales {
    double *size; /* the largest that it has been, or lately been */
    double *floor, *noise; /* as in mg_accuracy */
    bool *is_touched; /* by a contact or a sliding switch, which leave it no more exact than its
                         error */
    bool *was_held; /* by one of those; a coordinate, in the present modes */
    double longest_step; /* in time */
    bool is_noisy; /* whether rounding limits any state's tolerance, */
    long long measured_at; /* as found at this count of steps */
    mg_real *given, *rate_error, *carried; /* scratch */
} mg_scales;

/* Each keeps its analysis for as long as its pattern stays. The active rows have a set of their own
 * at the probe, so that samples leave the steps' alone. */
enum { ACTIVE_FACTORS, PROBE_FACTORS, OTHER_FACTORS, DIAGONAL_FACTORS, MASS_FACTORS, FACTOR_SETS };

typedef struct mg_dynamics {
    mg_expansion expansions[3];
    bool has_constants, refines; /* the second as mg_needs_refining last found */
    mg_partition mechanisms; /* of the speeds, as the mass matrix and the constraints join them */
    bool *is_driven; /* for each speed: whether constraints alone fix it, one by one */
    mg_kkt factors[FACTOR_SETS], *factored;
    const mg_expansion *held_at; /* where the active rows were last factored; null after a change */
    bool has_constant_factors; /* the other ones are those of a constant mass matrix alone */
    mg_delassus delassus;
    int *counting; /* 0, 1, 2... */
    double *ones;

    mg_noise *noise, *rounding; /* for each constraint: as last measured; and scratch */
    mg_singularity singular;
    double largest_pivot, *longest_row; /* so far in the run */
    bool knows_rows; /* a step has added to those */
    struct {
        double pivot, time; /* the smallest at which the mechanism has come to a halt */
        int row;
        int rank; /* with which the present constraints began, at `rank_time`; or -1 */
        double rank_time;
    } halt;
    struct {
        double time; /* of the last check of the mass matrix */
        int count; /* of checks in a row between which time hardly moved */
    } crawl;

    /* Scratch, for any one call of this layer. */
    mg_real *change, *multipliers, *spare;
    double *sizes, *present_forces; /* the second by island */
    int *rows;
    /* Scratch that lasts longer, by what uses it. */
    struct {
        bool *fixed;
        double *scale;
        mg_real *from, *guess;
    } assembly;
    mg_real *jacobian_sums, *damping;
} mg_dynamics;

MG_INLINE double time_of(const mg_expansion *f) { return mg_value(f->w.time.high + f->w.time.low); }

/* Since the start, or a part of the span if that is more. */
MG_INLINE double mg_time_so_far(const mg_run *run, const mg_expansion *f) {
    return larger(fabs(time_of(f) - run->start), SHORTEST_WINDOW * run->span);
}

/* The time from the expansion to t, in its units. */
MG_INLINE mg_real units_to(const mg_expansion *f, double t) {
    return ((t - f->w.time.high) - f->w.time.low) / f->unit;
}

/* The states `at` units along the present polynomials, cut off at `order`. */
MG_INLINE void mg_states_at(mg_run *run, int order, mg_real at, mg_real *y) {
    run->model->states_at(&run->now->w, order, at, y, run->dynamics->spare);
}

MG_INLINE double guard_of(const mg_expansion *f, int g) { return mg_value(f->w.guard[g]); }
MG_INLINE double error_of(const mg_expansion *f, int g) { return mg_value(f->w.error[g]); }

/* Whether the terms of a gap have always been zero, as for a particle that rests at y = 0. */
MG_INLINE bool mg_lacks_size(const mg_expansion *f, int gap) {
    return error_of(f, gap) <= APART * NEWBORN;
}

/* What atol and a `relative` error allow in a state. */
MG_INLINE double mg_allowance(const mg_run *run, const mg_expansion *f, int i, double relative) {
    return run->atol[i] + (relative + ROUNDING) * mg_size(f->w.y[i]);
}

/* The states' first terms, which are their rates in the expansion's unit. */
MG_INLINE mg_real *rates_of(const mg_run *run, const mg_expansion *f) {
    return f->w.y + MG_PAD(run->model->states);
}

MG_INLINE mg_slopes mg_guard_at(const mg_run *run, const mg_expansion *f, int guard, mg_real at) {
    return mg_series_at(f->w.guard + guard, MG_PAD(run->model->guards), f->order, at);
}

MG_INLINE mg_kkt *mg_active_factors(const mg_run *run, const mg_expansion *f) {
    return &run->dynamics->factors[f == run->probe ? PROBE_FACTORS : ACTIVE_FACTORS];
}

MG_INLINE mg_real mg_force_at(const mg_run *run, const mg_expansion *f, int row, mg_real at) {
    return mg_series_at(f->w.force + row, MG_PAD(run->model->solved_rows), f->order - 1, at).value;
}

/* These copy between states and an array by speed. */
MG_INLINE void mg_get_speeds(const mg_run *run, const mg_real *states, mg_real *speeds) {
    for (int j = 0; j < run->model->speeds; j++)
        speeds[j] = states[run->model->speed_state[j]];
}

MG_INLINE void mg_set_speeds(const mg_run *run, mg_real *states, const mg_real *speeds) {
    for (int j = 0; j < run->model->speeds; j++)
        states[run->model->speed_state[j]] = speeds[j];
}

/* A row's gradient by the speeds; or, if it has a position, by the coordinates. */
MG_INLINE mg_row mg_gradient_of(const mg_run *run, const mg_expansion *f, int row, bool by_q) {
    const bool is_apart = by_q && !run->model->speeds_are_velocities;
    if (row < run->compiled->rows) {
        const mg_pattern *p = is_apart ? &run->model->by_coordinates : &run->model->by_speeds;
        const mg_real *entries = is_apart ? f->w.position_gradient : f->w.gradient;
        const int first = p->start[row];
        return (mg_row){p->start[row + 1] - first, p->column + first, entries + first};
    }
    const mg_place at = run->slots->row_place[row];
    const mg_family *family = at.group->family;
    const mg_real *G = mg_slot_gradients(&f->w, at.group, at.lane);
    if (!is_apart)
        return (mg_row){family->speeds, at.group->speed[at.lane], G + at.index * family->speeds};
    return (mg_row){family->coordinates, at.group->state[at.lane],
                    G + family->rows * family->speeds + at.index * family->coordinates};
}

MG_INLINE mg_row mg_row_of(const mg_run *run, const mg_expansion *f, int row) {
    return mg_gradient_of(run, f, row, false);
}

/* The force of a sliding row's unit multiplier: what its switch's other side would add. */
MG_INLINE mg_row mg_push_of(const mg_run *run, const mg_expansion *f, int row) {
    const mg_row G = mg_row_of(run, f, row);
    return (mg_row){G.count, G.column, f->w.push + (G.entry - f->w.gradient)};
}

MG_INLINE mg_real mg_position_of(const mg_run *run, const mg_expansion *f, int row) {
    const mg_row_info *info = &run->model->row[row];
    return info->kind == MG_ROW_NORMAL ? f->w.guard[info->owner] : f->w.position[row];
}

MG_INLINE double mg_scaled_length(mg_row row, const double *scale) {
    double squared = 0;
    for (int e = 0; e < row.count; e++) {
        const double scaled = mg_value(row.entry[e]) * scale[row.column[e]];
        squared += scaled * scaled;
    }
    return sqrt(squared);
}

MG_INLINE int mg_mechanism_of(const mg_run *run, int speed) {
    return run->dynamics->mechanisms.island_of[speed];
}

MG_INLINE void mg_add_to_speeds(const mg_run *run, mg_expansion *f, const mg_real *change) {
    for (int j = 0; j < run->model->speeds; j++)
        f->w.y[run->model->speed_state[j]] += change[j];
}

MG_INLINE mg_system mg_constraints_of(const mg_run *run) {
    return (mg_system){.rows = run->dynamics->counting, .count = run->model->constraints};
}

/* For a closed contact that slips: one component of the slip's unit vector, and of the friction. */
MG_INLINE mg_real mg_slip_direction(const mg_expansion *f, const mg_contact *c, int tangent) {
    const mg_real *slip = f->w.velocity + c->tangent_row;
    return c->tangents == 1 ? c->slip
           : c->turning     ? slip[tangent] / mg_length(slip, c->tangents)
                            : c->direction[tangent];
}

MG_INLINE mg_real mg_friction_per_normal(const mg_run *run, const mg_expansion *f,
                                         const mg_contact *c, int tangent) {
    return -run->active->friction[c - run->active->contact] * mg_slip_direction(f, c, tangent);
}

/* quaternions.c: those of free frames. */
/* Where `given` has any part of one (is not NaN), zeroes all its parts in `defaults`. */
void mg_complete_quaternions(const mg_model *m, const mg_real *given, mg_real *defaults);
/* Scales each to unit length. One that is all zeros stays so. */
void mg_normalise_quaternions(const mg_model *m, mg_real *y);

/* dynamics.c */
mg_status mg_lay_out_dynamics(mg_run *run, const double *tables);
void mg_restart_dynamics(mg_run *run, double t);

/* expansion.c: the kernels. Values come first, and each other is computed once after them. */
bool mg_set_parameters(mg_run *run, const mg_real *p); /* returns whether any changed */
void mg_compute_values(mg_run *run, mg_expansion *f);
/* The same, with each switch on the side where it now is. Discontinuities keep theirs. */
void mg_compute_fresh_values(mg_run *run, mg_expansion *f);
/* Likewise, but without the members of families, on which only gaps and slips depend. */
void mg_compute_own_values(mg_run *run, mg_expansion *f);
/* Those, and the values and gradients of one row, whoever has it. */
void mg_compute_one_row(mg_run *run, mg_expansion *f, int row);
/* Puts an expansion `at` units along the present polynomials, with its values. */
void mg_move_along(mg_run *run, mg_expansion *f, int order, mg_real at);
/* If guards use the forces, this takes those `at` units along the present polynomials. */
void mg_move_forces(const mg_run *run, mg_expansion *f, mg_real at);
void mg_compute_errors(mg_run *run, mg_expansion *f);
void mg_compute_rows(mg_run *run, mg_expansion *f);
void mg_compute_series(mg_run *run, mg_expansion *f, int order, double unit);
mg_status mg_check_rates(mg_run *run, const mg_expansion *f);

/* scales.c */
mg_status mg_lay_out_scales(mg_run *run);
void mg_restart_scales(mg_run *run, const double *atol);
/* These learn from the present state, and from the step to it, whose expansion is now `next`. */
void mg_note_sizes(mg_run *run);
void mg_note_jump(mg_run *run);
/* What has moved the coordinates from `before` only removed errors, so they have errors that large.
 */
void mg_note_correction(mg_run *run, const mg_real *before);
/* A crossing at the step's end has `used` a part of the errors, which they keep. Or it would seem
 * not to have happened yet. */
void mg_note_step(mg_run *run, double length, bool is_series_limited, double used);
/* A row has acted on its states, and left an error in the speeds, given in the kinetic metric. */
void mg_note_touch(mg_run *run, const mg_expansion *f, int row, double by_mass);
/* These set the floors of the states that active rows hold, and of those that are zero. */
void mg_floor_held(mg_run *run, mg_expansion *f);
void mg_floor_newborn(mg_run *run, const mg_expansion *f);
/* The same for the states of gaps that are about to be pushed out. */
void mg_note_pushed(mg_run *run, const int *rows, int count);
/* The rounding in the rates of an expansion that has them, for a step of that duration. */
const mg_real *mg_find_rate_errors(mg_run *run, mg_expansion *f, double duration);
/* After that: whether the terms of any rate or force cancel, to a small part of their size. */
bool mg_is_losing_digits(mg_run *run, mg_expansion *f);
/* These keep it as `noise` where it counts: at such an expansion, or at the present state. */
void mg_measure_noise(mg_run *run, mg_expansion *f, double duration);
void mg_probe_noise(mg_run *run, double duration);
void mg_forget_noise(mg_run *run);
bool mg_is_noise_stale(const mg_run *run);

/* leftovers.c */
/* Whether all of a row's terms, in a state that the caller gave, are too small to be meant. */
bool mg_is_leftover(const mg_run *run, const mg_expansion *f, int row, bool by_q);
/* Whether a start inside a wall is only imprecise. If so, the gap's error grows to cover it. */
bool mg_excuse_overlap(mg_run *run, int contact);
/* The same for gaps and speeds of contacts that are no more than another run's rounding. */
void mg_excuse_leftovers(mg_run *run);
/* Gives a size to coordinates that have none, and that the present series accelerates. */
void mg_size_unmoved(mg_run *run);

/* errors.c */
/* How far atol and rounding in the speeds can move a row's velocity. */
double mg_velocity_error(const mg_run *run, const mg_expansion *f, int row);
double mg_slip_error(const mg_run *run, const mg_expansion *f, const mg_contact *c);
/* The largest force in a speed's island of the active rows, weighted by mass. */
double mg_island_force(mg_run *run, const mg_expansion *f, int speed);
/* Sets the errors of the active rows' forces, and of the slips that are watched. */
void mg_compute_force_errors(mg_run *run, mg_expansion *f);
/* Sets the constraints' noise, at an expansion that has its values. `plain` is in the metric of
 * these scales. */
void mg_measure_constraints(mg_run *run, mg_expansion *f, const double *plain);
/* The largest part of a mechanism's speeds that the constraints' rounding can decide. */
double mg_speeds_lost_to_rounding(mg_run *run, mg_expansion *f);
/* A row's position (`by_q`) or velocity, over what atol and this rtol allow. */
double mg_row_miss(const mg_run *run, const mg_expansion *f, int row, bool by_q, double rtol);
/* The largest of those among some rows, and the row `at` which it is. */
double mg_worst_miss(const mg_run *run, mg_expansion *f, const mg_system *s, double rtol, int *at);

/* branches.c: the switches' modes and the contacts' `when`, as the present values have them. */
void mg_bound_switches(mg_run *run);
/* Computes values and errors, with every mode that a jump has left behind set afresh. */
void mg_refresh_switches(mg_run *run);
bool mg_force_switch(mg_run *run);
/* Whether one lies exactly on zero, or on a knot. */
bool mg_is_on_switch(const mg_run *run, const mg_expansion *f, int index);
/* One that comes on is on the far side of its wall if it has one, and is more than `depth` in. */
bool mg_arm_contact(mg_run *run, const mg_expansion *f, int contact, double depth);
bool mg_arm_contacts(mg_run *run); /* these two return whether a state changed */
bool mg_can_close(const mg_run *run, int contact); /* within a step that watches no `when` */

/* mass.c */
void mg_compute_scales(mg_run *run, mg_expansion *f);
mg_metric mg_mass_metric(const mg_run *run, const mg_expansion *f, const double *scale);
bool mg_mass_looks_regular(const mg_run *run, const mg_expansion *f);
mg_status mg_compute_inverse(mg_run *run, mg_expansion *f);
/* That inverse, if it is small and no speed is nearly a sum of others; or else null. */
const mg_real *mg_sound_inverse(mg_run *run, mg_expansion *f);
void mg_multiply_by_mass(mg_run *run, mg_expansion *f, const mg_real *x, mg_real *product);
/* The mass matrix of the coordinates, dense and by rows. */
void mg_copy_mass(mg_run *run, mg_expansion *f, mg_real *out);
/* For each speed, |M^-1| |M| |rates|: the scale of the rounding in its rate. */
void mg_rate_rounding(mg_run *run, const mg_expansion *f, double *rounding);

/* factors.c: the one pair through which any rows are held. */
mg_status mg_factor(mg_run *run, mg_expansion *f, const mg_system *system);
/* Turns what the unknowns and the rows last factored lack into changes and multipliers. */
MG_INLINE void mg_solve(mg_run *run, mg_real *change, mg_real *multipliers) {
    mg_solve_kkt(run->dynamics->factored, change, multipliers);
}
/* Keeps which of those rows were redundant, for the steps that start at the expansion. */
void mg_note_rank(mg_run *run, mg_expansion *f, const mg_system *system);
/* The pivot of the constraints among them. */
double mg_measure_pivot(mg_run *run, const mg_expansion *f, int *weakest_row);

/* forces.c: the multipliers of the active rows. */
mg_system mg_active_rows(const mg_run *run, const mg_expansion *f, bool has_friction);
mg_status mg_factor_active(mg_run *run, mg_expansion *f);
/* Makes an expansion that has its values ready for mg_compute_series. */
mg_status mg_prepare_solve(mg_run *run, mg_expansion *f);
/* Leaves the rates as order 1 of its states. */
mg_status mg_solve_rates(mg_run *run, mg_expansion *f);
/* The same for the present state, in the probe, so that the present polynomials stay. */
mg_status mg_probe_rates(mg_run *run);
void mg_solve_order(mg_work *w, int k, mg_real unit);
/* Whether a contact's force alone would move it, in this time, so far that rounding counts. */
bool mg_needs_refining(const mg_run *run, const mg_expansion *f, double time);
/* What friction makes of the determinant of an active row's island: 1 if no contact slips. */
double mg_friction_determinant(mg_run *run, mg_expansion *f, int row);
/* Three components of slip span a plane. As that turns, prescribed forces and series leave friction
 * a part along its normal, which moves nothing. This takes it out of an expansion's forces. */
mg_status mg_drop_idle_friction(mg_run *run, mg_expansion *f);

/* projection.c */
/* Leaves in `change` the least that zeroes the rows that miss by more than `ignored` tolerances. */
mg_status mg_find_least_change(mg_run *run, mg_expansion *f, const mg_system *s, double ignored);
/* Newton's method on the holonomic ones among `rows`. */
mg_status mg_project_positions(mg_run *run, mg_expansion *f, const int *rows, int count);
/* Takes the errors out of the active rows' velocities. */
mg_status mg_project_speeds(mg_run *run, mg_expansion *f);
/* Whether contacts or switches have left their active rows by enough to be worth that. */
bool mg_has_drifted(mg_run *run, mg_expansion *f, bool in_position);
/* Undoes the drift of one step, and leaves the expansion ready for its series. */
mg_status mg_project(mg_run *run, mg_expansion *f);

/* delassus.c */
mg_status mg_begin_delassus(mg_run *run, int most_rows);
/* Adds a cone's rows, with the rows last factored held. A first row of -1 is a switch's load. */
mg_status mg_add_delassus_rows(mg_run *run, const mg_expansion *f, const int *rows, int count);
mg_status mg_form_delassus(mg_run *run);
/* Changes the speeds by `sign` times an impulse on each of those rows. */
void mg_apply_impulses(mg_run *run, mg_expansion *f, const mg_real *impulses, int sign);
/* Adds to `reactions` what each constraint takes of the same impulses, times a factor. */
void mg_add_reactions(mg_run *run, const mg_real *impulses, double factor, mg_real *reactions);

/* damping.c: factors M + h D along the constraints, and adds h D `lag` to `impulse`. */
mg_status mg_factor_damped(mg_run *run, mg_expansion *f, double h, const mg_real *lag,
                           mg_real *impulse);

/* jacobian.c: the rates' derivatives by the states, at an expansion that has its values. */
mg_status mg_compute_jacobian(mg_run *run, mg_expansion *f, mg_real *by_rows);
/* The same by columns, in the model's pattern or a full one. */
mg_status mg_compute_jacobian_entries(mg_run *run, mg_expansion *f, mg_pattern p, mg_real *entries);

/* assemble.c */
/* Solves the constraints for the coordinates that are not `fixed`, from near a solution. */
mg_status mg_assemble_nearby(mg_run *run, mg_expansion *f, const bool *fixed);
mg_status mg_check_assumptions(mg_run *run, mg_expansion *f, bool is_start);
/* NaN in `initial` stands for the model's own start value or guess. */
mg_status mg_complete_start(mg_run *run, mg_expansion *f, const mg_real *initial,
                            const double *guess);

/* conditioning.c */
void mg_restart_conditioning(mg_run *run);
/* Before each step: notes a doubt in the report, or fails a run that a singular mass holds up. */
mg_status mg_watch_rounding(mg_run *run);
/* Gives MG_OK unless the mass matrix is so nearly singular that it is why the run has failed. */
mg_status mg_blame_mass(mg_run *run);

/* singular.c */
/* The constraints are new, so what was learned of their sizes and singular positions is void. */
void mg_forget_regularity(mg_run *run);
/* Notes the present rows' sizes, against which later ones are judged. */
void mg_note_regularity(mg_run *run);
/* Whether the constraints alone are regular at an expansion, so that only closed contacts can make
 * the rows dependent there. That is no singular position, since contacts may be redundant. */
bool mg_are_contacts_to_blame(mg_run *run, mg_expansion *f);
bool mg_is_at_toggle(mg_run *run);
/* Whether a singular position is within a few steps of `window`. */
bool mg_is_nearing_singular(mg_run *run, double window);
/* Whether a step of `length` ends too near a singular position. If so, notes where that is. */
bool mg_find_singular(mg_run *run, double length, double end_pivot, double step_limit);
int mg_crossing_order(const mg_run *run, double length);
