/* One run: what all layers of the engine share, and a pointer to the state of each.
 *
 * From the top, the layers are drive, steppers, events, contact, record, detect, broadphase,
 * dynamics and numerics. A file includes the headers of its own layer and of those below, so it can
 * neither call upwards nor see the state above it. */
#pragma once

#include "engine.h"
#include "numerics.h"

struct mg_run {
    const mg_model *compiled;
    const mg_model *model; /* the same, with the slots of any families */
    mg_options options;
    mg_report report;
    mg_accuracy accuracy;
    double rtol,
        *atol; /* in force, which are never quite zero; by default atol follows the motion */
    double start, span; /* span: the length of the run, as far as it is known */
    double end; /* the time asked for in the present call, which may be infinite */
    double typical_step; /* in time: the last window in which the modes were judged */
    mg_arena arena; /* all memory but the logs' */

    /* The model at the start of the step, at its end, and at any other point. */
    struct mg_expansion *now, *next, *probe;
    struct mg_active_set *active;
    struct mg_scales *scales;
    struct mg_slots *slots; /* null without families */
    struct mg_dynamics *dynamics;
    struct mg_boxes *boxes; /* null without families */
    struct mg_detector *detector;
    struct mg_recorder *recorder;
    struct mg_contacts *contacts;
    struct mg_events *events;
    struct mg_steppers *steppers;
    struct mg_drive *drive;
};

/* Returns from the calling function if `call` gives any status but MG_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const mg_status failure = (call);                                                          \
        if (failure != MG_OK)                                                                      \
            return failure;                                                                        \
    } while (0)

/* Points `array` at `count` zeroed elements, or returns MG_NO_MEMORY from the calling function. */
#define TAKE(array, count) NEED((array) = mg_take(&run->arena, (size_t)(count) * sizeof *(array)))
/* The same for several arrays of mg_real, given by their addresses. */
#define TAKE_EACH(count, ...)                                                                      \
    for (mg_real ***each = (mg_real * *[]){__VA_ARGS__, NULL}; *each; each++)                      \
    TAKE(**each, count)
#define RESERVE(array, count) NEED(MG_RESERVE(&run->arena, array, count))
#define NEED(memory) TRY((memory) ? MG_OK : MG_NO_MEMORY)

#define FAIL_IF(condition, ...) TRY((condition) ? fail(run, __VA_ARGS__) : MG_OK)

MG_INLINE mg_status fail(mg_run *run, mg_status status, int culprit, double amount) {
    run->report.culprit = culprit;
    run->report.amount = amount;
    return status;
}

MG_INLINE int first_invariant(const mg_run *run) {
    return run->compiled->rows - run->compiled->invariants;
}

MG_INLINE bool is_unit_free(const mg_run *run) { return run->accuracy.resolution > 0; }

MG_INLINE int switch_guard(const mg_model *m, int index) { return m->contacts + m->events + index; }
