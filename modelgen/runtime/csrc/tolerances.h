/* Every threshold of the engine, with its reason. None has a unit: each multiplies a scale that
 * comes from the model and from the user's rtol and atol.
 *
 * A guard's "error" is how far atol and rounding in the states can move it. */
#ifndef MG_TOLERANCES_H
#define MG_TOLERANCES_H

#include <float.h>

/* --- Steps --- */
/* relative noise in a state after a few operations */
#define ROUNDING (8 * DBL_EPSILON)
#define SMALLEST_RTOL DBL_EPSILON /* below this, steps would only chase rounding */
/* stands in for 0, which would allow no step from a zero state */
#define SMALLEST_ATOL 1e-100
#define STEP_SAFETY 0.9 /* of the step that the last terms allow */
/* a series that ends in zeros says nothing of how far it holds */
#define STEP_GROWTH 8.0
/* For the same reason a run that looks trivial starts with this part of its span. It is not a
 * round number, so that steps do not land on the zeros of a periodic force. */
#define FIRST_STEP 5.9e-7
/* the part of the span beyond which a first step looks trivial */
#define TRIVIAL_STEP (1.0 / 16)
/* modes are judged over this part of the span, if the series holds */
#define SHORTEST_WINDOW 1e-3
#define ORDINARY_STEP 1e-6 /* of the time so far: steps this long have got past a collapse */
#define END_CHECK 10.0     /* the mismatch allowed at a step's end, in tolerances */
#define MAX_REJECTIONS 120 /* each at least halves the step */
/* below the time's own rounding: enough to leave a root's singular point */
#define MAX_TINY_STEPS 400
/* a coefficient this large before an infinite one asks for a smaller unit */
#define OVERFLOWING 1e60

#define SAMPLES_PER_PAUSE 20000 /* some milliseconds' worth, so that Ctrl-C is heard */
#define STEPS_PER_ORDER 8       /* between reviews of the order */
/* the gain from the last two orders at which two more are tried */
#define WORTH_A_CHANGE 0.03

/* --- Stiffness --- */
#define STEPS_PER_REVIEW 1024 /* rare enough to cost nothing */
#define STIFF_REVIEWS 4       /* in a row, so that a short transient passes */
/* if third-order terms are within this many tolerances, accuracy is not what limits */
#define STIFF_TERM 1e3
#define STIFF_STEPS 1e7   /* still to go; fewer take seconds, and are simply done */
#define CHATTER_STEPS 1e6 /* still to go */
/* over sqrt(rtol), in tolerances: switching that moves less is chatter */
#define CREEPING 100.0

/* --- Guards --- */
/* errors: a guard that starts on its bound fires only if it goes this far past */
#define DEEP 2.0
/* errors: a guard that never got this far inside has made no progress */
#define GRAZED 16.0
#define FLAT 4.0 /* errors: a gap or a slip that stays within this is at rest */
/* errors: a gap this far below zero did not get there by integration */
#define JUMPED 100.0
/* errors: a sample this close before an event shows the state after it */
#define AT_EVENT 0.01
/* of its level: how far an exponential's argument may come in at once */
#define SATURATION_STEP 0.2
/* and never to less than this part of itself, which rounding hides */
#define SATURATION_RATIO 1e-6

#define POWER_STEP 8.0  /* the logarithm of how much a power may grow at once */
#define FLAT_POWER 32.0 /* minus the logarithm of a power that is as good as zero */
#define POLE_STEP 0.25  /* the part of itself that a denominator may shrink to at once */

/* --- Events that make no progress --- */
/* mode changes at one instant, before the engine tries other ways */
#define PATIENCE 12
#define PATIENCE_PER_ROW 4    /* more, for each mode that can change */
#define ROUNDS_OF_PATIENCE 60 /* then it gives up */
#define RATTLE 0.01           /* of a step: unless time has moved on by this much */
#define SHAKE_ODDS 3          /* one in this many changes is followed by a random one */
#define JAM_PATIENCE 12       /* rounds, after which no mode is taken to exist */
#define MAX_WIDENING 16.0     /* of errors, while it tries; well below JUMPED */
#define ZENO_EVENTS 3         /* resets in a row that never leave the guard's error */

/* --- Constraints --- */
/* a row this close to the span of others is redundant: about sqrt(rounding) */
#define RANK 1e-7
/* off the constraints, redundant rows part by less than this */
#define CLEARLY_INDEPENDENT 0.1
#define PIVOT_PREFERENCE 3.0 /* in squared length, for an earlier row */
/* lighter coordinates are scaled as if this heavy, beside the heaviest */
#define MASS_RANGE 1e-12
#define SINGULAR 1e-13 /* pivots of the scaled mass matrix below this are rounding */
#define DRIFT 0.25     /* errors: closed contacts are projected back from this far */
/* tolerances: Newton's next correction would be below rounding */
#define CONVERGED 1e-4
/* relative: start values typed to ten digits agree with a constraint */
#define CONSISTENT 1e-9
/* of a step: a singular position is crossed from this far before it */
#define SINGULAR_MARGIN 0.4
/* higher orders see the false pole that rounding puts there */
#define SINGULAR_ORDER 13
#define SINGULAR_RTOL 1e-11 /* that pole is weaker than this; a real near miss is not */
/* a pivot that falls by this factor along a straight line is vanishing */
#define SINGULAR_DEPTH 3e-3
/* of its size before: a pivot this small amplifies rounding too much */
#define NEAR_SINGULAR 0.05
/* of its largest: steps that fail at such a pivot have met a toggle */
#define TOGGLE 1e-3

/* --- Contacts --- */
#define FORCE_ERROR 10.0     /* times rtol, of the largest force */
#define FORCE_ROUNDING 1e-13 /* stands in for a smaller rtol */
/* makes redundant impulses unique; refinement then removes its bias */
#define REGULARISATION 1e-11
#define IMPULSE_ERROR 1e-12 /* of the largest velocity in an impact */
/* of its frictionless value: an effective inverse mass that is vanishing */
#define JAMMING 1e-3
/* the same, for one that is zero but for the errors of the contacts */
#define DEGENERATE 1e-4
#define AT_REST 10.0 /* tolerances: motion smaller than this has stopped */

#endif
