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
        double largest = 0; /* so that no square overflows */
        for (int i = 0; i < 4; i++)
            largest = larger(mg_size(q[i]), largest);
        for (int i = 0; largest > 0 && i < 4; i++)
            q[i] /= largest;
        const mg_real length = mg_length(q, 4);
        for (int i = 0; largest > 0 && i < 4; i++)
            q[i] /= length;
    }
}
