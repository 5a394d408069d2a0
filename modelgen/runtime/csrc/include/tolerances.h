/* Every threshold and limit of the engine and the SIMD lanes, each with one use and its reason.
 *
 * None but LAST_TIME has a unit: each multiplies a scale that comes from the model and from the
 * user's rtol and atol. A state's "tolerance" is atol + rtol |y|. A guard's "error" is how far atol
 * and rounding in the states can move it. */
#ifndef MG_TOLERANCES_H
#define MG_TOLERANCES_H

#include <float.h>

/* clang-format off */
#define ROUNDING (8 * DBL_EPSILON) /* relative noise in a value after a few operations */
#define SMALLEST_RTOL DBL_EPSILON /* below this, steps would only chase rounding */
#define SMALLEST_ATOL 1e-100 /* stands in for 0, which allows no step from a zero state */
#define DEFAULT_TOLERANCE 1e-10 /* rtol and atol, for callers in C; the same as in Python */
#define DEFAULT_MAX_EVENTS 10000000 /* ends a run before its log can fill the memory */

/* --- The loop --- */
#define TIME_ERROR 1e-10 /* of recent steps, or rtol if less: how well a crossing's time is known */
/* The part of it that one much shorter step leaves. Steps that close in on a pole must not take it
 * down with them. */
#define TIME_ERROR_DECAY 0.9
#define LAST_TIME 1e30 /* from the start: an endless run that gets this far will never end */
#define SAMPLES_PER_PAUSE 20000 /* some milliseconds' worth, so that Ctrl-C is heard */

/* --- Rest --- */
#define AT_REST 10.0 /* tolerances: motion smaller than this has ceased */
#define STRAYING 2.0 /* times that: a state that goes further has moved again */
#define BALANCED 1e-13 /* of the largest so far, or of the forces that balance: less is rounding */
#define MID_STEP 0.382 /* of a step: where else it is looked at. No period divides this evenly. */
#define STEPS_AT_REST 64 /* that a state out of balance must stay, besides doubling the run */
#define MOST_STEPS_AT_REST 200000 /* on an endless span, before the run gives up */
#define TAKEN_UP 1e-9 /* of a force's free effect: rows that leave less have taken it up */

/* --- Clocks --- */
#define TICK_ROUNDING (4 * DBL_EPSILON) /* of the time: a tick this near counts as reached */
#define SHORTEST_PERIOD (8 * TICK_ROUNDING) /* of the time: shorter ones cannot be told apart */

/* --- Samples --- */
#define AT_EVENT 0.01 /* errors: a sample this close before an event shows the state after */
#define AT_EVENT_PART 1e-9 /* of the step: but never one further from it than this */
#define CLEAR_OF_END 0.999 /* of the step: later samples wait until it is committed */

/* --- Taylor steps --- */
#define STEP_SAFETY 0.9 /* of the step that the last terms allow */
/* The most that a step may grow: a series that ends in zeros says nothing of how far it holds. */
#define STEP_GROWTH 8.0
#define TRIVIAL_STEP (1.0 / 16) /* of the span: a longer first step looks trivial */
/* Of the span: the first step in its place. It is not a round number, so that steps do not land on
 * the zeros of a periodic force. */
#define FIRST_STEP 5.9e-7
#define FIRST_UNIT (1.0 / 64) /* of the span: the unit of time of the first series */
#define SHORTEST_WINDOW 1e-3 /* of the span: modes are judged over this much, if the series holds */
#define END_CHECK 10.0 /* tolerances: the mismatch allowed at a step's end */
#define TANGENT_CHECK 0.1 /* the weight of derivatives there, to catch only gross errors */
#define TANGENT_SLACK 30.0 /* tolerances for a tangent, whose series converges more slowly */
#define GROSS_MISS 1e3 /* tolerances: tangents in lanes have missed what the engine saw */
#define SPARE_STEPS 1000 /* that they may add to a run's; more is a sign of stiffness */
#define STEPS_PER_STEP 4 /* and as many again for each of the run's */
#define WIDEST_STRETCH 1e6 /* in one step, of one tangent over another: more loses digits */
#define FORCE_CHECK 1e-2 /* over sqrt(rtol), in errors: the same for forces */
#define FORCE_CHECK_STEP 1e-3 /* of the natural step: shorter ones skip the check of forces */
#define DEEPEST_CUT (1.0 / 16) /* a rejected step keeps at least this part of its length */
#define MAX_REJECTIONS 120 /* each at least halves the step */
#define MAX_TINY_STEPS 400 /* below the time's rounding: enough to leave a root's singular point */
#define ORDINARY_STEP 1e-6 /* of the time so far: steps this long have got past a collapse */
#define OVERFLOWING 1e60 /* a term this large before an infinite one asks for a smaller unit */
#define SMALLER_UNIT 0x1p-24 /* by this factor */
#define MAX_RESCALINGS 12 /* at most this often */

/* --- The order of the series --- */
#define ORDER_WITHOUT_RTOL 1e-12 /* the rtol whose order serves a run with none */
#define LOWEST_ORDER 6
#define FEWER_ORDERS 4 /* how far it may fall below the first */
#define ORDER_CHANGE 2 /* at once, since a series may have only odd or only even terms */
#define STEPS_PER_ORDER 8 /* between reviews */
#define WORTH_A_CHANGE 0.03 /* the gain from the last two orders at which two more are tried */
#define FINEST_RTOL 5e-14 /* below this it is fixed: a long step's cancellation would show */
/* Costs, in operations of the series. They are the same on every CPU, and so are the steps. */
#define STEP_COST 1000.0
#define VALUE_COST 4.0
#define SERIES_COST 2.0 /* of a state or a guard, for each order */
#define GUARD_COST 50.0
#define SUM_COST 0.25 /* for each order squared */

/* --- Implicit steps --- */
#define FINEST_IMPLICIT_RTOL (32 * DBL_EPSILON) /* the slopes of a polynomial magnify rounding */
#define STAGE_ERROR 0.01 /* tolerances: what Newton's method may leave in the stages */
#define STAGE_ITERATIONS 10 /* of that method, at most */
#define DIVERGING 0.9 /* the ratio of two corrections at which it is given up */
#define SLOW_CONTRACTION 0.001 /* the ratio above which the next step gets a new Jacobian */
#define STAGE_ROUNDING (4 * ROUNDING) /* in the stages, as their slopes magnify it */
#define CEILING 0.6 /* of a step that had no solution: later ones stay below it for a while */
#define CEILING_RISE 1.05 /* in each step that takes more than QUICK_ITERATIONS */
#define QUICK_ITERATIONS 3
#define EASY_ITERATIONS 5 /* after more, the next step grows by no more than HARD_GROWTH */
#define HARD_GROWTH 1.2
#define START_DEFECT 0.2 /* of the response to the defect at a step's start: about its error */
#define IMPLICIT_SAFETY 0.85 /* of the step that the error allows */
#define IMPLICIT_GROWTH 5.0 /* the most that a step may grow: its guess is an extrapolation */
#define KEEP_FACTORS 1.2 /* a step that would grow by less keeps its length, and so its LU */
#define LEAST_TREND_ERROR 0.01 /* tolerances: smaller errors show no trend */
#define DIVERGED_CUT 0.4 /* the part of a step with no solution that is tried next */
#define TRANSIENT_ERROR 1e3 /* tolerances: a miss after a change of mode that shows fast motion */
#define LARGEST_PROJECTION 1e3 /* tolerances: a step's end that is moved further is refused */
#define IMPLICIT_REJECTIONS 30 /* of one step; then the series go on */
#define IMPLICIT_STALLS 6 /* changes of mode at one instant; likewise */

/* --- The hand-over between Taylor and implicit steps --- */
#define STEPS_PER_LOOK 12 /* Taylor steps between looks for stiffness */
/* Tolerances: with smaller third-order terms than this, a trial is worth its cost. */
#define TRIAL_TERM(rtol) ((rtol) < 1e-7 ? 1e4 : (rtol) < 1e-4 ? 1e-3 / (rtol) : 10.0)
#define TRIAL_GAIN 2.0 /* a trial is this many times as long as would just pay */
#define BLIND_TRIAL 300.0 /* Taylor work, in trials, before one is made with no sign of stiffness */
#define RENEWED_TRIAL 30.0 /* the same, in a run that has been stiff */
#define LONGEST_BACKOFF 1e9 /* steps: it only keeps the count in range */
#define PROVEN_STREAK 6 /* implicit steps in a row that make up for earlier failures */
#define STABLE_STEP 0.37 /* 1 / e: how a stable Taylor step grows with the order, in decay times */
#define STEPS_PER_RATE 4 /* implicit steps between estimates of the fastest decay */
#define POWER_ITERATIONS 6 /* for each estimate */
/* Costs of an implicit step, in the same operations as a Taylor step's. */
#define IMPLICIT_STEP_COST 4000.0
#define IMPLICIT_STATE_COST 1000.0
#define EVALUATIONS 20.0 /* of the rates */
#define CALL_COST 100.0 /* of each, beyond its kernels */
#define DENSE_SOLVE_COST 100.0 /* times the states squared */
#define DENSE_FACTOR_COST 8.0 /* times their cube */
#define SPARSE_COST 300.0 /* for each entry of the Jacobian */

/* --- Moreau's fixed steps. A "fall" is the speed that free motion adds to a contact in one. --- */
#define GRID_SLACK 1e-6 /* of a step: a stop time this near its end is its end */
#define EVENT_ITERATIONS 80 /* of the search for an event within a step */
#define ARMING_REACH 2.0 /* steps of travel: a contact armed deeper than this is behind its wall */
#define SHORTEST_HOP 2.0 /* falls: a slower bounce is dropped, which ends a Zeno sequence */
#define MOST_EXACT_ROWS 48 /* a step's problem with no more is solved in full, by Newton's method */
#define EXACT_STEP_TOLERANCE 1e-11
#define FEW_SWEEPS 10 /* of Gauss-Seidel, before that method */
#define EXACT_NEWTON_STEPS 20
#define STEP_TOLERANCE 1e-3 /* of a larger problem, which is left to sweeps */
#define STEP_SWEEPS 15
#define WORST_STEP_RESIDUAL 0.1 /* more than this is not left for later steps to make up */
#define RESCUE_SWEEPS 500 /* to get below it; then Newton's method */
#define RESCUE_NEWTON_STEPS 300
#define OVERLAP_SLOP 0.1 /* of a fall's distance: what one round of pushing apart may leave */
#define PILE_SLOP 10.0 /* falls' distances: in a large problem, such an overlap is left */
#define OVERLAP_NEAR 0.1 /* of that: the overlaps that are undone along with a deeper one */
#define OVERLAP_TOLERANCE 1e-2 /* of the deepest, in each round of pushing apart */
#define OVERLAP_SWEEPS 20
#define OVERLAP_ROUNDS 8
#define GIVEN_OVERLAP 0.1 /* of a step's travel: a state that is given may overlap by this much */
#define BOX_SLACK 30.0 /* falls' distances around each box, so that a pile's jitter stays inside */
#define UNSTABLE_GROWTH 1.01 /* in each step, of an acceleration that keeps turning round */
#define UNSTABLE_STEPS 12 /* in a row */

/* --- Stiffness and chatter --- */
#define STEPS_PER_REVIEW 1024 /* rare enough to cost nothing */
#define STIFF_REVIEWS 4 /* in a row, so that a short transient passes */
#define STIFF_TERM 1e3 /* tolerances: with smaller third-order terms, accuracy is not the limit */
#define STIFF_PART 1e-3 /* of the state: the same, for a coarse rtol */
#define STIFF_STEPS 1e7 /* still to go; fewer take seconds, and are simply done */
#define CHATTER_TROUBLES 128 /* rejected steps and futile flips in one review */
#define CHATTER_STEPS 1e6 /* still to go */
#define CREEPING 100.0 /* over sqrt(rtol), in tolerances: switching that moves less is chatter */

/* --- SIMD lanes --- */
#define STEPS_PER_LANE_LOOK 256 /* for stiffness, which is left to the engine's implicit steps */
#define LANE_RESTART 4.0 /* but only if the span is this many times what the engine must redo */
#define LANE_CUT 0.25 /* the part of a rejected step that is tried next */
#define MAX_LANE_REJECTIONS 16 /* then the run is left to the engine */
#define STEPS_PER_LANE_REJECTION 8 /* one more is allowed for this many steps */

/* --- Following another integrator --- */
#define MAX_FIT_HALVINGS 24 /* of one part of its step */
#define SMALLEST_PART 0x1p-40 /* of its step */
#define FORCE_FIT 10.0 /* errors: how well a force's polynomial must fit */
#define ERROR_SPREAD 100.0 /* a switch's error counts as at most this many of the part's end's */
#define RESTART_DRIFT 0.25 /* tolerances: a larger projection restarts the integrator */

/* --- Guards --- */
#define DEEP 2.0 /* errors: a guard that starts on its bound fires only if it goes this far past */
#define APART 16.0 /* errors: a guard that never got this far inside has made no progress */
#define JUMPED 100.0 /* errors: a guard this far past its bound did not get there by integration */
#define MOST_ITERATIONS 100 /* of a search that converges long before, if it ever does */
#define SMALL_PART 1e-3
#define LOW_TERMS 3
#define FLAT 4.0 /* errors: a gap or a slip that stays within this is logged as at rest */
#define UNBOUNDED_ERROR 1e-10 /* of its value: the error of a guard whose slope is infinite */

/* --- Pulses --- */
/* Of its level: how far an exponential's argument may come in at once. */
#define SATURATION_STEP 0.2
#define SATURATION_RATIO 1e-6 /* and never to less than this part of itself, which rounding hides */
#define POWER_STEP 8.0 /* the logarithm of how much a power may grow at once */
#define FLAT_POWER 32.0 /* minus the logarithm of a power that is as good as zero */
#define POLE_STEP 0.25 /* the part of itself that a denominator may shrink to at once */

/* --- Roots of polynomials --- */
#define MAX_SUBDIVISIONS 100
#define MAX_ROOT_STEPS 100 /* of Newton's method or bisection, in a bracket */
#define QUICK_ROOT_STEPS 10 /* of Newton's method with no bracket */
#define ROOT_CONVERGED 1e-10 /* relative: Newton's next change would be its square */
#define PAST_PARABOLA 1.5 /* times the root of the first three terms: a bracket to try first */

/* --- Crossings that make no progress --- */
#define LATE_RETRY_LEVEL 2 /* above it, a guard fires where it gets DEEP, not where it leaves */

/* --- The mass matrix --- */
#define SINGULAR 1e-13 /* pivots of the scaled mass matrix below this are rounding */
#define UNSTEADY_MASS 0.1 /* a mass that changes by this part is itself rounding */

/* --- Constraints --- */
#define RANK 1e-7 /* a row this close to the span of others is redundant: about sqrt(rounding) */
#define DRIFT 0.25 /* errors: closed contacts are projected back from this far */

/* --- Assembly --- */
#define CONSISTENT 1e-9 /* relative: start values typed to ten digits agree with a constraint */

/* --- Singular positions --- */
#define SINGULAR_MARGIN 0.4 /* of a step: a singular position is crossed from this far before */
#define SINGULAR_ORDER 13 /* higher orders see the false pole that rounding puts there */
#define SINGULAR_RTOL 1e-11 /* that pole is weaker than this; a real near miss is not */
#define SINGULAR_DEPTH 3e-3 /* a pivot that falls by this factor in a straight line is vanishing */
#define SINGULAR_WARNING 4.0 /* steps ahead: where another integrator hands over */
#define SECANT_STEPS 4 /* towards the pivot's zero; twice as many are allowed */
#define SECANT_APPROACH 0.85 /* of the way to the predicted zero, so as to stay on this side */
#define NEAR_SINGULAR 0.05 /* of its size before: a pivot this small amplifies rounding too much */
#define TOGGLE 1e-3 /* of its largest: steps that fail at such a pivot have met a toggle */
#define TOGGLE_ERROR 1e-6 /* relative: so has a step across that misses by more than this, */
#define TOGGLE_MISMATCH 100.0 /* and by this many times what END_CHECK allows */

/* --- Doubts --- */
#define HALTING 0.2 /* of each speed's largest so far */
#define DOUBTFUL_PIVOT 0.01 /* of its largest: a halt here may end on either branch */
#define STEPS_PER_MASS_CHECK 64
#define MOST_CHECKED_SPEEDS 64 /* beyond these the check would cost too much */
#define DOUBTFUL_LOSS 1e3 /* times rtol: a mass matrix that magnifies rounding to this is told of, */
#define SMALLEST_LOSS 1e-8 /* if it is also above this */
#define CRAWL 1e-5 /* of the time so far: less progress than this between checks is a crawl */
#define CRAWLING_CHECKS 128 /* in a row, at a doubtful mass matrix, before the run fails */
#define BLAMED_CONDITION 1e10 /* steps that fail at such a mass matrix fail because of it */

/* --- Corners in the Lagrangian --- */

/* --- Contacts --- */
#define FORCE_ERROR 10.0 /* times rtol, of the largest force */

/* --- Bridges. A "blink" is the time in which a contact could fall through its gap's error. --- */

/* --- The cone solver --- */
/* Bodies that fit a gap exactly wedge at an angle that the errors of their gaps hide. What this
 * leaves of their speeds cannot be told from zero. */
#define WEDGE_ANGLE 1e-4

/* --- Islands of a cone problem --- */
#define MG_DENSE_ISLAND 40 /* rows: up to here a dense LU beats a sparse one */
#define WEAKEST_SPRING 1e-7 /* about sqrt(rounding), which is how well the least norm is found */
#define WEAKEST_PROXIMAL 1e-9 /* of the diagonal: it keeps Newton's matrix regular */
#define STEPS_PER_SOLVE 8 /* of Newton's method, between sweeps */
#define SWEEPS_AT_STALL 5 /* of Gauss-Seidel, when Newton's method stalls */
#define SHORTEST_STEP (1.0 / 64) /* of Newton's full step, in the line search */
#define FIRST_PROXIMAL 1e-2 /* of the diagonal: the spring that the proximal method starts with */
#define STIFFEST_SPRING 10.0 /* of the diagonal: it outweighs the coupling of the contacts */
#define SPRING_RATIO 100.0 /* the most that Tikhonov's spring is weakened by in one stage */
#define LEAST_SPRING_RATIO 1.5 /* if even such stages fail, the least norm is given up */
#define STAGE_RESIDUAL 1e-3 /* of a spring's own bias: a stage is solved no more exactly */
#define REFINEMENTS 4 /* of a solution that has been found */
#define STEPS_TO_HALVE 12 /* a tolerable residual that shrinks more slowly is left */
#define LARGEST_P 1e5 /* sizes: beyond this, rounding in P excuses no more residual */

/* --- Round cones --- */

/* --- Impacts --- */

/* --- Sparse LU --- */

/* --- Members that sleep --- */
#define BOX_MARGIN 200.0 /* tolerances: more than a touching gap, or a projection's change */
#define BOX_SPARE 0.125 /* of a box's width, for the terms that its forecast leaves out */
#define STEPS_COVERED 6.0 /* usual steps: few flights between impacts are longer */
#define STEP_MEMORY 0.1 /* the weight of the last step in the usual one */
/* A box is made to last for this many times the length covered. */
#define FIRST_FORESIGHT 4.0
#define LEAST_FORESIGHT 1.5
#define MOST_FORESIGHT 256.0
#define FORESIGHT_CHANGE 1.2
#define STEPS_PER_TUNING 32 /* between such changes */
#define OVERSIZED_BOX 8.0 /* times longer than it should last: steps have shrunk since */
#define AWAKE_COST 4.0 /* of keeping a member awake for a step, over that of looking at one */
#define SPARE_GROUPS 1 /* empty ones, which save making them again */
/* clang-format on */

#endif
