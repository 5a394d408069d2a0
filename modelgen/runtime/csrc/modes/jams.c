/* Where friction leaves contacts no way to go on as they are.
 *
 * A lone slipping contact that can neither hold nor lift off is Painleve's paradox, and an error.
 * Where several contacts have no lawful forces, a bridge goes on, or an impulse ends the slip. */
#include "contacts.h"

static int first_slipping_contact(const mg_run *run) {
    for (int i = 0; i < run->model->contacts; i++) {
        if (rubs(&run->active->contact[i]) && run->active->contact[i].slip)
            return i;
    }
    return -1;
}

/* Whether friction takes the effective inverse mass to less than `part` of its own value. */
static bool is_jamming(mg_run *run, double part) {
    mg_expansion *f = run->now;
    if (first_slipping_contact(run) < 0)
        return false;
    const double with_friction = f->determinant;
    const bool regular = mg_factor(run, f, run->active->rows, run->active->count, false) == MG_OK;
    const double without = f->determinant;
    f->determinant = with_friction;
    return regular && fabs(with_friction) < part * without;
}

/* The gaps of the contacts that must close again will cross at once, and so be chosen anew. */
static void open_slipping_contacts(mg_run *run) {
    for (int i; (i = first_slipping_contact(run)) >= 0;)
        run->active->contact[i].state = OPEN;
    run->modes->contacts->jammed_at = run->modes->instant;
    mg_update_rows(run);
}

mg_status mg_avoid_jam(mg_run *run, mg_status status) {
    const mg_expansion *f = run->now;
    if (status == MG_OK ? f->determinant > DEGENERATE : status != MG_SINGULAR_MASS)
        return status;
    const int slipping = first_slipping_contact(run);
    if (slipping < 0)
        return status;
    const bool again = run->modes->contacts->jammed_at == run->modes->instant;
    if (run->active->closed_count == 1 && f->determinant <= 0 &&
        mg_has_slip(run, &run->active->contact[slipping])) {
        if (again)
            return fail(run, MG_PAINLEVE, slipping, 0);
        return open_slipping_contacts(run), MG_OK;
    }
    if (f->determinant < -DEGENERATE || !is_jamming(run, DEGENERATE))
        return status;
    run->modes->stalls++;
    if (retry_level(run) > ROUNDS_OF_PATIENCE)
        return fail(run, MG_PAINLEVE, slipping, 0);
    bool bridged = false;
    if (again)
        TRY(mg_bridge(run, 1, &bridged));
    if (!bridged && (!again || status != MG_OK))
        open_slipping_contacts(run);
    return MG_OK;
}

double mg_pile_blink(const mg_run *run) {
    return run->active->closed_count > 1 ? run->modes->contacts->blink : 0;
}

bool mg_end_jam(mg_run *run, mg_status *status) {
    if (!run->active->closed_count)
        return false;
    bool bridged = false;
    mg_suspect_wedge(run);
    const mg_status found = mg_bridge(run, 1, &bridged);
    if (found != MG_OK || bridged)
        return *status = found, true;
    if (!is_jamming(run, JAMMING))
        return false;
    return *status = fail(run, MG_PAINLEVE, first_slipping_contact(run), 0), true;
}
