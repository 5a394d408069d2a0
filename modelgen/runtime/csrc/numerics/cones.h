/* Signorini's and Coulomb's laws at many contacts at once: finds impulses or forces P in the
 * friction cones, with u = W P + w complementary to them. W is the Delassus matrix, and may be
 * singular. */
#pragma once

#include "numerics.h"

#define MG_MAX_TANGENTS 3 /* a slip in space, whose three components span a plane */

typedef enum {
    MG_CONE_COULOMB, /* it separates, sticks or slides, as the laws decide */
    MG_CONE_SLIDING, /* it is known to slide: its tangents' w is the unit direction of slip */
    MG_CONE_LOADED /* its normal P is given, and only friction is found */
} mg_cone_law;

typedef enum { MG_CONE_SEPARATES, MG_CONE_STICKS, MG_CONE_SLIDES } mg_cone_mode;

/* A contact has the rows from `row` on: its normal, then its tangents. */
typedef struct {
    int row, tangents;
    mg_cone_law law;
    mg_real friction;
    mg_cone_mode mode; /* a result */
} mg_cone;

typedef struct {
    int count, rows;
    mg_cone *cones;
    const int *start, *column; /* row i of W has the entries from start[i] up to start[i + 1] */
    const mg_real *W, *w;
    double tolerance; /* of the residual, as a part of the largest w; both are mass-weighted */
    int newton_steps; /* at most, for each island */
    bool least_norm; /* redundant contacts take the least weighted sum of P^2, whatever the guess */
    /* Rows that are all but dependent can put the tolerance out of reach. Then this residual will
     * do, as u / sqrt(W's diagonal). */
    double tolerable;
    /* Contacts that others touch give way by this part of W's diagonal. 0 keeps them rigid. */
    double softness;
} mg_cone_problem;

/* Start from a zeroed struct with an arena. */
typedef struct {
    mg_arena *arena;
    int islands, newton_steps; /* of the last problem, over all its islands */
    double residual; /* the worst island's, in the units of `tolerance` */
    int culprit; /* a cone of that island */
    struct mg_cone_scratch *scratch;
} mg_cone_work;

/* P holds a first guess. If the problem is unsolved, P holds the best that was found. */
mg_outcome mg_solve_cones(const mg_cone_problem *problem, mg_cone_work *work, mg_real *P);
