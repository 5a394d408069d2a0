/* Every threshold of the engine, with its reason. None has a unit: each multiplies a scale that
 * comes from the model and from the user's rtol and atol.
 *
 * A guard's "error" is how far atol and rounding in the states can move it. */
#ifndef MG_TOLERANCES_H
#define MG_TOLERANCES_H

#include <float.h>

/* --- Steps --- */
#define ROUNDING (8 * DBL_EPSILON) /* relative noise in a state after a few operations */
#define SMALLEST_RTOL DBL_EPSILON  /* below this, steps would only chase rounding */
#define SMALLEST_ATOL 1e-100 /* stands in for 0, which would allow no step from a zero state */
#define STEP_SAFETY 0.9
#define STEP_GROWTH 8.0 /* a series that ends in zeros says nothing of how far it holds */
/* For the same reason a run that looks trivial starts with this part of its span. It is not a
 * round number, so that steps do not land on the zeros of a periodic force. */
#define FIRST_STEP 5.9e-7
#define TRIVIAL_STEP (1.0 / 16) /* the part of the span beyond which a first step looks trivial */
#define SHORTEST_WINDOW                                                                            \
    1e-3                   /* modes are judged over this part of the span, if the series holds     \
                            */
#define END_CHECK 10.0     /* the mismatch allowed at a step's end, in tolerances */
#define MAX_REJECTIONS 120 /* each at least halves the step */
#define MAX_TINY_STEPS                                                                             \
    400 /* below the time's own rounding: enough to leave a root's singular point */
#define OVERFLOWING                                                                                \
    1e60 /* a coefficient this large before an infinite one asks for a smaller unit */

#define SAMPLES_PER_PAUSE 20000 /* some milliseconds' worth, so that Ctrl-C is heard */
#define STEPS_PER_ORDER 8       /* between reviews of the order */
#define WORTH_A_CHANGE 0.03     /* the gain from the last two orders at which two more are tried */

/* --- Stiffness --- */
#define STEPS_PER_REVIEW 1024
#define STIFF_REVIEWS 4 /* in a row, so that a short transient passes */
#define STIFF_TERM                                                                                 \
    1e3 /* if third-order terms are within this many tolerances, accuracy is not what limits */
#define STIFF_STEPS 1e7   /* still to go; fewer take seconds, and are simply done */
#define CHATTER_STEPS 1e6 /* still to go */
#define CREEPING 100.0    /* over sqrt(rtol), in tolerances: switching that moves less is chatter */

/* --- Guards --- */
#define DEEP                                                                                       \
    2.0 /* errors: a guard that starts on its bound fires only if it goes this far past            \
         */
#define GRAZED 16.0   /* errors: a guard that never got this far inside has made no progress */
#define FLAT 4.0      /* errors: a gap or a slip that stays within this is at rest */
#define JUMPED 100.0  /* errors: a gap this far below zero did not get there by integration */
#define AT_EVENT 0.01 /* errors: a sample this close before an event shows the state after it */
#define SATURATION_STEP                                                                            \
    0.2 /* of its level: how far an exponential's argument may come in at once */
#define SATURATION_RATIO                                                                           \
    1e-6 /* and never to less than this part of itself, which rounding hides                       \
          */

#define POWER_STEP 8.0  /* the logarithm of how much a power may grow at once */
#define FLAT_POWER 32.0 /* minus the logarithm of a power that is as good as zero */
#define POLE_STEP 0.25  /* the part of itself that a denominator may shrink to at once */

/* --- Events that make no progress --- */
#define PATIENCE 12 /* mode changes at one instant, before the engine tries other ways */
#define PATIENCE_PER_ROW 4
#define ROUNDS_OF_PATIENCE 60 /* then it gives up */
#define SHAKE_ODDS 3          /* one in this many changes is followed by a random one */
#define JAM_PATIENCE 12       /* rounds, after which no mode is taken to exist */
#define MAX_WIDENING 16.0     /* of errors, while it tries; well below JUMPED */
#define ZENO_EVENTS 3         /* resets in a row that never leave the guard's error */

/* --- Constraints --- */
#define RANK 1e-7 /* a row this close to the span of others is redundant: about sqrt(rounding) */
#define CLEARLY_INDEPENDENT 0.1 /* off the constraints, redundant rows part by less than this */
#define PIVOT_PREFERENCE 3.0    /* in squared length, for an earlier row */
#define MASS_RANGE                                                                                 \
    1e-12               /* lighter coordinates are scaled as if this heavy, beside the heaviest    \
                         */
#define SINGULAR 1e-13  /* pivots of the scaled mass matrix below this are rounding */
#define DRIFT 0.25      /* errors: closed contacts are projected back from this far */
#define CONVERGED 1e-4  /* tolerances: Newton's next correction would be below rounding */
#define CONSISTENT 1e-9 /* relative: start values typed to ten digits agree with a constraint */
#define SINGULAR_MARGIN                                                                            \
    0.4                     /* of a step: a singular position is crossed from this far before it   \
                             */
#define SINGULAR_ORDER 13   /* higher orders see the false pole that rounding puts there */
#define SINGULAR_RTOL 1e-11 /* that pole is weaker than this; a real near miss is not */
#define SINGULAR_DEPTH                                                                             \
    3e-3 /* a pivot that falls by this factor along a straight line is vanishing */
#define NEAR_SINGULAR                                                                              \
    0.05            /* of its size before: a pivot this small amplifies rounding too much          \
                     */
#define TOGGLE 1e-3 /* of its largest: steps that fail at such a pivot have met a toggle */

/* --- Contacts --- */
#define FORCE_ERROR 10.0     /* times rtol, of the largest force */
#define FORCE_ROUNDING 1e-13 /* stands in for a smaller rtol */
#define REGULARISATION                                                                             \
    1e-11                   /* makes redundant impulses unique; refinement then removes its bias   \
                             */
#define IMPULSE_ERROR 1e-12 /* of the largest velocity in an impact */
#define JAMMING 1e-3    /* of its frictionless value: an effective inverse mass that is vanishing */
#define DEGENERATE 1e-6 /* the same, for one that is zero but for the errors of the contacts */
#define AT_REST 10.0    /* tolerances: motion smaller than this has stopped */

#endif
