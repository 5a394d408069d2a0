/* The thresholds and limits that several files share. Any other stands in the file that uses it.
 *
 * Each multiplies a scale that comes from the model and from the user's rtol and atol. A state's
 * "tolerance" is atol + rtol |y|. A guard's "error" is how far atol and rounding in the states can
 * move it. dynamics/scales.c says what stands for atol by default. */
#pragma once

#include "real.h"

#define ROUNDING (8 * DBL_EPSILON) /* relative noise in a value after a few operations */
#define SMALLEST_ATOL 1e-100 /* stands in for 0, which allows no step from a zero state */
#define SMALLEST_FLOOR 1e-290 /* of a tolerance without atol: smaller numbers soon underflow */
#define TERM_WEIGHT (1.0 / 16) /* of a series' terms in its state's size: they overstate it */
#define NEWBORN 1e-30 /* of the largest state: the floor of one whose series starts too late */
#define TANGENT_ATOL 1e-10 /* it only adds steps to those of the values, which have no unit */
#define MOST_ITERATIONS 100 /* of a search that converges long before, if it ever does */

#define LAST_TIME 1e30 /* from the start: an endless run that gets this far will never end */
#define SAMPLES_PER_PAUSE 20000 /* some milliseconds' worth, so that Ctrl-C is heard */
#define AT_REST 10.0 /* tolerances: motion smaller than this has ceased */
#define TICK_ROUNDING (4 * DBL_EPSILON) /* of the time: a tick this near counts as reached */

#define AT_EVENT 0.04 /* errors: a sample or a stop this close before an event is at it, */
#define AT_EVENT_PART 1e-9 /* unless that is further than this part of the step */

#define STEP_SAFETY 0.9 /* of the step that the last terms allow */
#define STEP_GROWTH 8.0 /* at most, since a series that ends in zeros hides how far it holds */
#define DEEPEST_CUT (1.0 / 16) /* a rejected step keeps at least this part of its length */
#define TRIVIAL_STEP (1.0 / 16) /* of the span: a longer first step looks trivial */
#define FIRST_STEP 5.9e-7 /* of the span, in its place; a round one could hit a wave's zeros */
#define FIRST_UNIT (1.0 / 64) /* of the span: the unit of time of the first series */
#define SHORTEST_WINDOW 1e-3 /* of the span: modes are judged over this, if the series holds */
#define END_CHECK 10.0 /* tolerances: the mismatch allowed at a step's end */
#define TANGENT_SLACK 30.0 /* tolerances for a tangent, whose series converges more slowly */

#define TRIAL_TERM 1e4 /* tolerances: smaller third-order terms hint at stiffness */
#define STIFF_PART 1e-3 /* of the state: the same, for a coarse rtol */
#define STEPS_PER_REVIEW 1024 /* of progress; rare enough to cost nothing */
#define STIFF_STEPS 1e7 /* still to go; fewer take seconds, and are simply done */

#define DEEP 2.0 /* errors: a guard that starts on its bound fires only this far past it */
#define FLAT 4.0 /* errors: a gap or a slip that stays within this is at rest */
#define APART 16.0 /* errors: a guard that never got this far inside has made no progress */
#define JUMPED 100.0 /* errors: no integration takes a guard this far past its bound */
#define FORCE_ERROR 10.0 /* times rtol, of the largest force in its island */

/* Where redundant rows share a load, friction's square counts this many times. So it carries only
 * what the others cannot, and a crate's weight stays on the floor, and off the ram that pushes it.
 */
#define FRICTION_COMPLIANCE 1e4

#define SINGULAR 1e-13 /* pivots of the scaled mass matrix below this are rounding */
#define RANK 1e-7 /* a row this close to the span of others is redundant: about sqrt(rounding) */
#define SAME_DIRECTION 1e-6 /* radians: normals, slips or rows that agree so well are one */
#define WEDGE_ANGLE 1e-4 /* the gaps' errors hide such an angle between bodies that just fit */
#define CONSISTENT 1e-9 /* relative: start values typed to ten digits agree with a constraint */
#define SINGULAR_MARGIN 0.4 /* of a step: a singular position is crossed from this far before */
#define SINGULAR_WARNING 4.0 /* steps ahead: where another integrator hands over */
#define NEAR_SINGULAR 0.05 /* of its size before: such a pivot amplifies rounding too much */

/* The engine and the SIMD lanes share these rules. */
MG_INLINE double mg_newborn_floor(double largest_state) {
    return NEWBORN * (largest_state > 0 && largest_state < 1 ? largest_state : 1);
}

MG_INLINE double mg_first_step(double natural, double span) {
    return natural > TRIVIAL_STEP * span ? FIRST_STEP * span : natural;
}

/* In tolerances. With smaller third-order terms than this, an implicit step is worth a trial. */
MG_INLINE double mg_stiff_term(double rtol) {
    return fmax(fmin(TRIAL_TERM, STIFF_PART / rtol), END_CHECK);
}
