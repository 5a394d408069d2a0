/* The unit quaternions of free frames. */
#include "dynamics.h"

void mg_complete_quaternions(const mg_model *m, const mg_real *given, mg_real *defaults) {
    for (int k = 0; k < m->quaternions; k++) {
        const int first = m->quaternion_state[k];
        for (int i = first; i < first + 4; i++) {
            if (!isnan(mg_value(given[i])))
                CLEAR(defaults + first, 4);
        }
    }
}

void mg_normalise_quaternions(const mg_model *m, mg_real *y) {
    for (int k = 0; k < m->quaternions; k++) {
        mg_real *q = y + m->quaternion_state[k];
        double length = 0;
        for (int i = 0; i < 4; i++)
            length = hypot(length, mg_value(q[i]));
        if (length == 0)
            continue;
        for (int i = 0; i < 4; i++)
            q[i] /= length;
        const mg_real squared = mg_dot(q, q, 4);
        /* A Newton step from 1 towards 1 / sqrt(squared), which carries the derivatives. */
        for (int i = 0; i < 4; i++)
            q[i] *= (3 - squared) / 2;
    }
}
