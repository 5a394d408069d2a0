/* The equations of motion at one instant, in given modes.
 *
 * Only this layer reads the kernels' matrices (mass, inverse, gradients and solver) and their
 * factors, so only it knows how they are stored. */
#ifndef MG_DYNAMICS_H
#define MG_DYNAMICS_H

#include "active_set.h"
#include "linear.h"
#include "slots.h"

#define ORDERS (MG_MAX_ORDER + 1) /* the terms that a series has room for */

/* The model at one instant, and its polynomials from there. Lengths of steps are in `unit`s. */
typedef struct mg_expansion {
    mg_work w;
    double unit; /* negative in a run backwards */
    int order;
    double natural;                   /* the step that the series' last terms allow */
    double *force_error, *row_length; /* for each row */
    mg_real *loaded;                  /* room for that of `w` */
    double *scale;                    /* for each speed: 1 / sqrt(mass) */
    bool has_rows, has_mass, has_inverse;
    bool *is_redundant;    /* for each active row, where they are solved by islands */
    int rank, weakest_row; /* of the active rows */
    double pivot; /* about their least singular value: 1 if orthogonal, 0 at a singular position */
    double determinant; /* of the scaled system; friction can make it negative */
} mg_expansion;

/* W = G M^-1 G^T for some rows, which it numbers from 0. Row i has the entries from start[i] up to
 * start[i + 1]. */
typedef struct {
    int *start, *column;
    mg_real *entry;
    double *diagonal;
    /* A row's squared length, weighted by mass. A contact's tangents share the largest of theirs.
     */
    double *compliance;
} mg_delassus_matrix;

/* A row's gradient: its entries, and the speed or coordinate of each. Any others are zero. */
typedef struct {
    int count;
    const int *column;
    const mg_real *entry;
} mg_row;

/* Speeds that the mass matrix couples to each other, and to no others. */
typedef struct {
    int count;
    const int *speed;
} mg_speed_block;

/* Row i has the entries from start[i] up to start[i + 1]. */
typedef struct {
    int *start, *column;
    mg_real *entry;
    size_t capacity;
} mg_sparse_rows;

/* A Delassus matrix, and what it is made of. It starts zeroed, and grows as needed. */
typedef struct {
    mg_delassus_matrix W;
    mg_sparse_rows gradients, responses; /* G, and the change of the speeds under a unit impulse */
    mg_sparse_rows by_speed, product;    /* the responses' transpose, and W's entries */
    mg_real *speed_sum, *row_sum;
    bool *speed_is_listed, *row_is_listed;
    int capacity; /* in rows */
} mg_delassus_space;

/* Which rows count as independent: all that are, those that were as the step began, or only those
 * that clearly are. */
typedef enum { FULL_RANK, KEPT_RANK, CLEAR_RANK } mg_rank_rule;

/* The next singular position of the constraints. */
typedef struct {
    double time_to;   /* or 0 if none is near */
    double step;      /* the length, in time, of the step that can cross it */
    bool is_crossing; /* that step is under way, so only its series can be trusted */
} mg_singularity;

typedef struct mg_dynamics {
    mg_expansion expansions[3];
    bool has_constants;
    mg_singularity singular;
    double largest_pivot, *longest_row; /* so far in the run */
    struct {
        double pivot, time; /* the smallest at which the mechanism has come to a halt */
        int row, rank;      /* rank: at the start, or -1 */
    } halt;
    struct {
        double time; /* of the last check of the mass matrix */
        int count;   /* of checks in a row between which time hardly moved */
    } crawl;
    mg_basis basis;     /* of the rows last orthonormalised */
    mg_pivots pivots;   /* of the matrix last inverted */
    bool is_by_islands; /* the rows last factored are there, and not in `kkt` */
    struct mg_islands *islands;
    int *counting; /* 0, 1, 2...: the columns of a dense row */

    /* Scratch, by the file that uses it. */
    mg_real *unused_slope, *speed_change, *multipliers;
    struct {
        mg_real *state, *shifted_diagonal, *block;
        double *scale, *force;
    } mass;
    struct {
        int capacity; /* in rows, of these and of `basis` */
        mg_real *scaled, *half_unscaled, *inverse, *given;
        mg_real *dense_rows; /* with slots, those given to `basis` */
        bool *joined;
    } kkt;
    struct {
        int *rows;
        double *scale;
        mg_real *residual, *change;
    } projection;
    struct {
        int *rows;
        bool *fixed;
        double *scale;
        mg_real *residual, *change, *from, *guess, *own_start;
    } assembly;
    mg_delassus_space delassus;
    struct {
        mg_real *columns, *solved;
    } jacobian;
} mg_dynamics;

MG_INLINE double time_of(const mg_expansion *f) { return mg_value(f->w.time.high + f->w.time.low); }

/* The time from the expansion to t, in its units. */
MG_INLINE mg_real units_to(const mg_expansion *f, double t) {
    return ((t - f->w.time.high) - f->w.time.low) / f->unit;
}

/* The states `at` units along the present expansion's polynomials, cut off at `order`. */
MG_INLINE void mg_states_at(mg_run *run, int order, mg_real at, mg_real *y) {
    run->model->states_at(&run->now->w, order, at, y, run->dynamics->unused_slope);
}

/* dynamics.c */
mg_status mg_lay_out_dynamics(mg_run *run, const double *tables);
void mg_restart_dynamics(mg_run *run, double t);

/* expansion.c: the kernels. Values come first, and each of the others is computed once after them.
 */
bool mg_set_parameters(mg_run *run, const mg_real *p); /* returns whether any changed */
void mg_compute_values(mg_run *run, mg_expansion *f);
/* The same, with each switch on the side where it now is. Corners keep theirs. */
void mg_compute_fresh_values(mg_run *run, mg_expansion *f);
void mg_compute_errors(mg_run *run, mg_expansion *f);
void mg_compute_rows(mg_run *run, mg_expansion *f);
void mg_compute_series(mg_run *run, mg_expansion *f, int order, double unit);
mg_status mg_check_rates(mg_run *run, const mg_expansion *f);
/* How far atol and rounding in the speeds can move a row's velocity. */
double mg_velocity_error(const mg_run *run, const mg_expansion *f, int row);
double mg_slip_error(const mg_run *run, const mg_expansion *f, const mg_contact *c);
/* Sets `force_error` for the active rows, from the expansion's series. */
void mg_compute_force_errors(mg_run *run, mg_expansion *f);

/* members.c */
void mg_connect_members(mg_run *run, mg_work *shared);
mg_row mg_slot_row(const mg_run *run, const mg_expansion *f, int row, bool by_coordinates);
/* Marks the slots that have an active row. */
void mg_note_closed_slots(mg_run *run);
/* Runs the kernels again for the groups in which a member came or went. */
void mg_refresh_stale_groups(mg_run *run, mg_expansion *f);
/* Of every contact, asleep or not, as callers number them. */
void mg_compute_all_gaps(mg_run *run, mg_expansion *f, mg_real *gaps);

/* By the speeds. */
MG_INLINE mg_row mg_row_of(const mg_run *run, const mg_expansion *f, int row) {
    const int n = run->model->speeds;
    return row < run->compiled->rows
               ? (mg_row){n, run->dynamics->counting, f->w.gradient + row * MG_PAD(n)}
               : mg_slot_row(run, f, row, false);
}

/* mass.c */
MG_INLINE mg_speed_block mg_block_of(const mg_run *run, int speed) {
    const mg_model *m = run->model;
    return m->block ? (mg_speed_block){m->block_end[speed] - m->block_start[speed],
                                       m->block + m->block_start[speed]}
                    : (mg_speed_block){m->speeds, run->dynamics->counting};
}
/* x = M^-1 b, at an expansion that has its inverse. */
void mg_divide_by_mass(const mg_run *run, const mg_expansion *f, const mg_real *b, mg_real *x);
void mg_compute_mass(mg_run *run, mg_expansion *f);
bool mg_mass_looks_regular(const mg_run *run, const mg_expansion *f);
mg_status mg_compute_inverse(mg_run *run, mg_expansion *f);
/* The mass matrix of the coordinates, dense and by rows. */
void mg_copy_mass(mg_run *run, mg_expansion *f, mg_real *out);
/* For each speed, |M^-1| |M| |rates|: the scale of the rounding in its rate. */
void mg_rate_rounding(mg_run *run, const mg_expansion *f, double *rounding);

/* constraints.c */
/* The contact whose normal row this is, if it slips under friction; or null. */
const mg_contact *mg_slipping_contact(const mg_run *run, int row);
/* For a closed contact that slips: one component of the slip's unit vector, and of the friction. */
mg_real mg_slip_direction(const mg_expansion *f, const mg_contact *c, int tangent);
mg_real mg_friction_per_normal(const mg_run *run, const mg_expansion *f, const mg_contact *c,
                               int tangent);
/* Factors the KKT system of some rows, with or without the friction of slipping contacts. */
mg_status mg_factor(mg_run *run, mg_expansion *f, const int *rows, int count, bool friction);
mg_status mg_factor_active(mg_run *run, mg_expansion *f);
/* Solves the system last factored: turns what the speeds and its `count` rows lack into the speeds'
 * changes and the multipliers. */
void mg_solve_factored(mg_run *run, const mg_expansion *f, int count, mg_real *speeds,
                       mg_real *multipliers);
/* Makes room for this many rows in `basis` and `kkt`. */
mg_status mg_reserve_dense_rows(mg_run *run, int count);
/* Some rows as `basis` takes them, by the speeds or the coordinates. There is room for them. */
mg_scaled_rows mg_dense_rows(mg_run *run, const mg_expansion *f, const double *scale,
                             const int *rows, int count, bool by_coordinates);
/* Makes an expansion that has its values ready for mg_compute_series. */
mg_status mg_prepare_solve(mg_run *run, mg_expansion *f);
/* Brings the velocities of the rows just factored to zero, as a plastic impact would. */
void mg_stop_rows(mg_run *run, mg_expansion *f, const int *rows, int count);
/* Leaves a basis of the rows' gradients by the speeds in `basis`. */
void mg_find_row_basis(mg_run *run, const mg_expansion *f, const double *scale, const int *rows,
                       int count, int known_rank);

/* Three components of slip span a plane. As that turns, loads and series leave friction a part
 * along its normal, which moves nothing. This takes it out of the forces of an expansion with rows.
 */
mg_status mg_drop_idle_friction(mg_run *run, mg_expansion *f);

/* islands.c */
/* Whether these rows can be solved by islands, and are best so. */
bool mg_suit_islands(const mg_run *run, const int *rows, int count);
mg_status mg_factor_islands(mg_run *run, mg_expansion *f, const int *rows, int count, bool friction,
                            mg_rank_rule rule);
void mg_solve_islands(mg_run *run, const mg_expansion *f, mg_real *speeds, mg_real *multipliers);

/* projection.c */
/* A holonomic row's gradient by the coordinates. */
mg_row mg_position_row(const mg_run *run, const mg_expansion *f, int row);
const mg_real *mg_position_gradient(const mg_run *run, const mg_expansion *f, int *stride);
/* Newton's method on the holonomic ones among `rows`. */
mg_status mg_project_positions(mg_run *run, mg_expansion *f, const int *rows, int count,
                               int known_rank);
/* Undoes the drift of one step, and leaves the expansion ready for its series. */
mg_status mg_project(mg_run *run, mg_expansion *f, int known_rank);

/* delassus.c */
/* The Delassus matrix of some rows, along the constraints. It lasts until the next call. */
mg_status mg_delassus(mg_run *run, mg_expansion *f, const int *rows, int count,
                      mg_delassus_matrix *W);
mg_status mg_fill_delassus(mg_run *run, mg_expansion *f, const int *rows, int count,
                           mg_delassus_space *space);
/* Changes the speeds by `sign` times an impulse on each of the rows last given to mg_delassus. */
void mg_apply_impulses(mg_run *run, mg_expansion *f, const mg_real *impulses, int count, int sign);
/* Adds to `reactions` what each constraint takes of the same impulses, times a factor. */
void mg_add_reactions(mg_run *run, const mg_expansion *f, const mg_real *impulses, int count,
                      double factor, mg_real *reactions);

/* response.c: the change of the speeds under a generalised impulse, with some rows held. `moves`,
 * unless null, is told whether that is more than rounding. */
mg_status mg_respond(mg_run *run, mg_expansion *f, const int *rows, int count, const mg_real *force,
                     mg_real *change, bool *moves);

/* jacobian.c. The expansion has its values. */
/* Leaves the rates as order 1 of the expansion's states. */
mg_status mg_solve_rates(mg_run *run, mg_expansion *f);
/* The rates' derivatives by the states, dense and by rows. */
mg_status mg_compute_jacobian(mg_run *run, mg_expansion *f, mg_real *J);
/* The same by columns, in the model's pattern or a full one. */
mg_status mg_compute_jacobian_entries(mg_run *run, mg_expansion *f, const int *start,
                                      const int *row, mg_real *entries);

/* assemble.c */
/* Solves the constraints for the states that are not `fixed`. */
mg_status mg_assemble(mg_run *run, mg_expansion *f, const bool *fixed);
/* NaN in `initial` stands for the model's own start value or guess. */
mg_status mg_complete_start(mg_run *run, mg_expansion *f, const mg_real *initial);

/* conditioning.c */
void mg_restart_doubts(mg_run *run);
/* Before each step: notes a doubt in the report, or fails a run that a singular mass holds up. */
mg_status mg_watch_rounding(mg_run *run);
/* About the condition number of the present mass matrix, scaled; or 1 if that is not checked. */
double mg_mass_condition(mg_run *run, int *worst);

/* singular.c */
/* Notes the present rows' sizes, against which later ones are judged. */
void mg_note_regularity(mg_run *run);
/* Whether the constraints alone are regular at an expansion, so that only closed contacts can make
 * the rows dependent there. That is no singular position, since contacts may be redundant. */
bool mg_are_contacts_to_blame(mg_run *run, const mg_expansion *f);
bool mg_is_at_toggle(mg_run *run);
/* Whether a singular position is within a few steps of `window`. */
bool mg_is_nearing_singular(mg_run *run, double window);
/* Whether a step of `length` ends too near a singular position. If so, notes where that is. */
bool mg_find_singular(mg_run *run, double length, double end_pivot, double step_limit);
int mg_crossing_order(const mg_run *run, double length);

#endif
