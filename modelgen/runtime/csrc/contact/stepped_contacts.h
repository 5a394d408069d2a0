/* Contacts under fixed steps. They have no events and never close: in each step, one cone problem
 * gives the impulses of all that touch by its end. Each call takes the expansion at that end. */
#ifndef MG_STEPPED_CONTACTS_H
#define MG_STEPPED_CONTACTS_H

#include "contact.h"

mg_status mg_lay_out_stepped_contacts(mg_run *run);
/* The speeds have jumped, so the last step's impulses say nothing of the next. */
void mg_release_contacts(mg_run *run);
/* How far free motion moved any contact towards its wall in the last step, of length h. */
double mg_fall_distance(const mg_run *run, double h);
/* The part of that motion that the last step's impulses may have left. */
double mg_step_tolerance(const mg_run *run);
/* The overlap that a given state may have, since the steps themselves can leave as much. */
double mg_tolerated_overlap(mg_run *run);
/* After a jump of the present expansion, which has its values and errors. */
mg_status mg_check_overlaps(mg_run *run);

/* The expansion has coasted through a step of length h at its old speeds, and has its values and
 * errors. Notes how fast each contact approaches, and follows its `when`. */
mg_status mg_note_approaches(mg_run *run, mg_expansion *f, double h);
/* The expansion now has the speeds of free motion, and its values. Adds the impulses to the speeds,
 * and to `force` as their means over the step. With `is_trial`, later steps are not affected. */
mg_status mg_add_step_impulses(mg_run *run, mg_expansion *f, double h, bool is_trial,
                               mg_real *force);
/* Adds the least speeds that would undo every overlap in the time h. Sets `overlaps` to false, and
 * adds none, if there is none that matters in this `round`. */
mg_status mg_push_apart(mg_run *run, mg_expansion *f, double h, int round, bool *overlaps);

#endif
