/* Forces that resist the speeds, taken linearly implicit: with D for their slopes, a step of length
 * h has the mass matrix M + h D. */
#include "dynamics.h"

mg_status mg_factor_damped(mg_run *run, mg_expansion *f, double h, const mg_real *lag,
                           mg_real *impulse) {
    const mg_model *m = run->model;
    const mg_system constraints = mg_constraints_of(run);
    const int count = m->damping_entries, stride = MG_PAD(m->speeds);
    RESERVE(run->dynamics->damping, count + 1);
    mg_real *entry = run->dynamics->damping;
    mg_compute_scales(run, f);
    if (count)
        m->damping(&f->w, entry);
    for (int e = 0; e < count; e++) {
        const int place = m->damping_place[e];
        const mg_real added = isfinite(mg_value(entry[e])) ? h * entry[e] : 0;
        impulse[place / stride] += added * lag[place % stride];
        entry[e] = f->w.mass[place];
        f->w.mass[place] += added;
    }
    f->has_inverse &= !(f->is_damped = count);
    const mg_status status = mg_factor(run, f, &constraints);
    f->has_inverse &= !f->is_damped;
    f->is_damped = false;
    for (int e = 0; e < count; e++)
        f->w.mass[m->damping_place[e]] = entry[e];
    return status;
}
